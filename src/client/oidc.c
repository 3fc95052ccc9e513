#include "client/oidc.h"

#include "base/text.h"
#include "client/secrets.h"
#include "document/document.h"

int64_t oidc_token_expiry(const char *token)
{
    const char *dot = strchr(token, '.');
    if (!dot)
        return 0;
    cleanup_text struct text encoded = { 0 }; /* A JWT's base64 is the URL kind, with no padding. */
    for (const char *c = dot + 1; *c && *c != '.'; c++)
        text_add_bytes(&encoded, *c == '-' ? "+" : *c == '_' ? "/" : c, 1);
    while (encoded.length % 4 != 0)
        text_add(&encoded, "=");

    cleanup_arena struct arena arena = { 0 };
    struct error ignored;
    const char *claims = string_or(base64_decode(text_string(&encoded), &arena), "");
    const struct value *expiry =
        value_get(document_read_json(&arena, "token", claims, strlen(claims), &ignored), "exp");
    int64_t seconds = 0;
    return value_to_integer(expiry, 0, INT64_MAX / SECOND, &seconds, &ignored) == 0 ? seconds * SECOND : 0;
}
