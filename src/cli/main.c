#include "cli/daemon_command.h"

int main(int argc, char **argv)
{
    return daemon_command(argv + (argc > 0));
}
