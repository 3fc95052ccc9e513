/* kubeconfig_user.c: a kubeconfig's user entry. */
#include "base/text.h"
#include "client/endpoint.h"
#include "client/kubeconfig_fields.h"
#include "client/oidc.h"
#include "client/secrets.h"

static int add_header(struct text *lines, const char *name, const struct value *value, struct error *err)
{
    const char *text = NULL;
    if (value_to_string(value, &text, err) < 0)
        return -1;
    if (string_is_empty(text))
        return 0;
    if (!fits_in_header(text))
        return value_error(value, err, "must not hold a control character");
    text_printf(lines, "Impersonate-%s: %s\n", name, text);
    return 0;
}

static int add_headers(struct text *lines, const char *name, const struct value *list, struct error *err)
{
    if (value_expect(list, VALUE_LIST, err) < 0)
        return -1;
    for (size_t i = 0; list && i < list->count; i++)
        if (add_header(lines, name, list->items[i], err) < 0)
            return -1;
    return 0;
}

static int read_impersonation(struct user *user, const struct value *entry, struct arena *arena, struct error *err)
{
    cleanup_text struct text lines = { 0 };
    if (add_header(&lines, "User", value_get(entry, "as"), err) < 0)
        return -1;
    bool has_user = lines.length > 0;
    const struct value *extra = value_get(entry, "as-user-extra");
    if (add_header(&lines, "Uid", value_get(entry, "as-uid"), err) < 0 ||
        add_headers(&lines, "Group", value_get(entry, "as-groups"), err) < 0 || value_expect(extra, VALUE_MAP, err) < 0)
        return -1;
    for (size_t i = 0; extra && i < extra->count; i++) {
        cleanup_text struct text name = { 0 };
        text_add(&name, "Extra-");
        text_add_url_part(&name, extra->items[i]->key);
        if (add_headers(&lines, name.bytes, extra->items[i], err) < 0)
            return -1;
    }
    if (lines.length > 0 && !has_user)
        return value_error(entry, err, "as-uid, as-groups and as-user-extra need a user in \"as\"");
    user->impersonation = arena_strdup(arena, lines.bytes);
    return 0;
}

static int read_static_credentials(struct user *user, const struct value *entry, struct arena *arena, struct error *err)
{
    if (field_text(entry, "token", &user->token, err) < 0 ||
        field_path(entry, "tokenFile", &user->token_file, arena, err) < 0 ||
        field_text(entry, "username", &user->username, err) < 0 ||
        field_text(entry, "password", &user->password, err) < 0 ||
        field_file_or_data(entry, "client-certificate", &user->certificate_file, &user->certificate, arena, err) < 0 ||
        field_file_or_data(entry, "client-key", &user->key_file, &user->key, arena, err) < 0)
        return -1;
    if (user->token) /* A YAML block scalar ends in a newline. */
        user->token = arena_strndup(arena, user->token, strlen(user->token) - (strchr(user->token, 0)[-1] == '\n'));
    if (user->token && !fits_in_header(user->token))
        return value_error(value_get(entry, "token"), err, "must not hold a control character");
    if ((user->token || user->token_file) && (user->username || user->password))
        return value_error(entry, err, "has both a token and a username or password");
    if ((user->certificate || user->certificate_file) != (user->key || user->key_file))
        return value_error(entry, err, "needs both client-certificate and client-key, or neither");
    struct error cause;
    if (user->certificate && user->key && secret_check_key_pair(user->certificate, user->key, &cause) < 0)
        return value_error(entry, err, "%s", cause.message);
    return 0;
}

static int read_provider(struct user *user, const struct value *provider, struct error *err)
{
    const struct value *config = value_get(provider, "config");
    const char *name = NULL, *token = NULL;
    if (field_text(provider, "name", &name, err) < 0 || field_text(config, "id-token", &token, err) < 0)
        return -1;
    if (!string_equals(name, "oidc"))
        return value_error(provider, err, "is not supported unless it is oidc: use the provider's exec plugin");
    if (!token)
        return value_error(provider, err, "has no id-token: " OIDC_ADVICE);
    if (!fits_in_header(token))
        return value_error(value_get(config, "id-token"), err, "must not hold a control character");
    int64_t expiry = oidc_token_expiry(token);
    if (expiry && expiry <= clock_wall())
        return value_error(value_get(config, "id-token"), err, "has expired: " OIDC_ADVICE);
    user->token = token;
    user->id_token_expiry = expiry;
    return 0;
}

int kubeconfig_read_user(struct access *access, const struct value *entry, const struct value *cluster, bool is_command,
                         struct arena *arena, struct error *err)
{
    struct user *user = &access->user;
    if (read_impersonation(user, entry, arena, err) < 0)
        return -1;
    if (!endpoint_is_secure(&access->endpoint)) /* Credentials never travel in the clear. */
        return 0;
    if (read_static_credentials(user, entry, arena, err) < 0)
        return -1;
    if (user->token || user->token_file || user->username)
        return 0;
    const struct value *exec = value_get(entry, "exec"), *provider = value_get(entry, "auth-provider");
    if (user->certificate || user->certificate_file) {
        /* The certificate may be meant for a gateway, so a token is sent too. It may also be enough by itself. */
        struct error ignored;
        if (provider && read_provider(user, provider, &ignored) == 0)
            user->id_token_expiry = 0;
        return 0;
    }
    if (!exec)
        return provider ? read_provider(user, provider, err) : 0;
    user->exec = kubeconfig_read_exec(exec, cluster, &access->endpoint, is_command, arena, err);
    return user->exec ? 0 : -1;
}
