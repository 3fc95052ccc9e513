/* The small texts that a connection depends on. Each input is tried as all of them, and nothing connects. */
#include "base/text.h"
#include "client/discovery.h"
#include "client/oidc.h"
#include "client/proxy.h"
#include "client/secrets.h"
#include "client/version.h"
#include "fuzz.h"

static void try_as_proxy_setting(const char *text, struct arena *arena)
{
    struct error err = { "" };
    const char *url = proxy_parse(text, arena, &err);
    assert(url ? fits_in_header(url) : *err.message);
    assert(proxy_is_bypassed(text, "localhost", "443"));
    for (const char *const *host = NAMES("api.example.test", "192.0.2.1", "[2001:db8::1]"); *host; host++)
        proxy_is_bypassed(text, *host, "6443");
    proxy_is_bypassed(".example.test,192.0.2.0/24,[2001:db8::1]:6443", text, "6443");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cleanup_arena struct arena arena = { 0 };
    cleanup_free char *text = strndup((const char *)data, size);
    try_as_proxy_setting(text, &arena);
    assert(oidc_token_expiry(text) >= 0);
    const struct http_response response = { .status = 200, .body = text, .length = strlen(text) };
    struct kubernetes_version version;
    version_from_response(&response, &version);
    discovery_read(&response, KIND_NATIVE_POD_GROUP);
    return 0;
}
