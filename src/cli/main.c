#include "base/text.h"
#include "cli/daemon_command.h"
#include "cli/dump_command.h"
#include "cli/explain_command.h"
#include "cli/queue_command.h"
#include "cli/shrink_command.h"
#include "cli/simulate_command.h"

int main(int argc, char **argv)
{
    char **arguments = argv + (argc > 0);
    if (string_equals(*arguments, "dump"))
        return dump_command(arguments + 1);
    if (string_equals(*arguments, "explain"))
        return explain_command(arguments + 1);
    if (string_equals(*arguments, "queue"))
        return queue_command(arguments + 1);
    if (string_equals(*arguments, "shrink"))
        return shrink_command(arguments + 1);
    if (string_equals(*arguments, "simulate"))
        return simulate_command(arguments + 1);
    return daemon_command(arguments);
}

/* Debian's libcurl loads GnuTLS for LDAP and RTMP, and its start-up alone keeps 0.8 MiB resident. This is what its
 * GNUTLS_SKIP_GLOBAL_INIT defines; a library that does use GnuTLS starts it itself. */
// NOLINTBEGIN(bugprone-reserved-identifier)
int _gnutls_global_init_skip(void);
int _gnutls_global_init_skip(void)
{
    return 1;
}
// NOLINTEND(bugprone-reserved-identifier)
