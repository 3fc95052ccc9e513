/* Kubeconfigs. Loading one runs no plugin and opens no connection, and the linker diverts its only read of another
 * file. Whatever it accepts must be safe to put in a header, and no credential may be kept for plain HTTP. */
#include "base/text.h"
#include "client/endpoint.h"
#include "client/kubeconfig.h"
#include "client/secrets.h"
#include "input_file.h"

const char *refuse_to_read(const char *path, struct arena *arena, struct error *err) __asm__("__wrap_secret_read");

const char *refuse_to_read(const char *path, UNUSED struct arena *arena, struct error *err)
{
    error_format(err, "open %s: not while fuzzing", path);
    return NULL;
}

static void check(const struct access *access, struct arena *arena)
{
    const struct user *user = &access->user;
    assert(fits_in_header(string_or(user->token, "")));
    assert(!strchr(string_or(user->impersonation, ""), '\r'));
    if (!endpoint_is_secure(&access->endpoint))
        assert(!user->token && !user->token_file && !user->password && !user->key && !user->exec);
    struct route route = { 0 };
    struct error err;
    if (route_init(&route, &access->endpoint, arena, &err) == 0)
        assert(fits_in_header(route.base_url) && fits_in_header(string_or(route.host_header, "")));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cleanup_arena struct arena arena = { 0 };
    struct access access = { 0 };
    struct error err = { "" };
    const char *path = input_file(data, size);
    if (kubeconfig_load(&access, NAMES(path), &(struct client_options){ 0 }, &arena, &err) == 0)
        check(&access, &arena);
    else
        assert(string_starts_with(err.message, path));
    return 0;
}
