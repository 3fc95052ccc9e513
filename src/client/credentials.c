#include "client/credentials.h"

#include <sys/param.h>

#include "base/log.h"
#include "base/text.h"
#include "client/oidc.h"
#include "client/pacing.h"
#include "client/secrets.h"
#include "client/subprocess.h"
#include "document/document.h"

#define PLUGIN_TIME_LIMIT MINUTE
#define PLUGIN_MIN_INTERVAL SECOND

struct credentials {
    struct event_base *loop;
    const struct user *user;
    struct identity identity;
    int64_t refresh_at;
    struct log_limit warnings;

    /* With a plugin: */
    struct subprocess *plugin;
    int64_t valid_until;
    int64_t rest_until; /* No run starts before this. */
    struct backoff backoff;
    struct error failure; /* Of the last run; empty if it went well. */
};

static void replace(struct credentials *credentials, char **slot, const char *text)
{
    if (string_equals(*slot, text))
        return;
    free(*slot);
    *slot = xstrdup(text);
    credentials->identity.generation++;
}

static void set_authorization(struct credentials *credentials, const char *scheme, const char *secret)
{
    cleanup_text struct text lines = { 0 };
    if (secret)
        text_printf(&lines, "Authorization: %s %s\n", scheme, secret);
    text_add(&lines, string_or(credentials->user->impersonation, ""));
    replace(credentials, &credentials->identity.headers, lines.bytes);
}

static int set_token(struct credentials *credentials, const char *token, struct error *err)
{
    if (token && !fits_in_header(token))
        return error_set(err, "the token holds a control character or a second line");
    set_authorization(credentials, "Bearer", token);
    return 0;
}

static int set_key_pair(struct credentials *credentials, const char *certificate, const char *key, struct error *err)
{
    struct identity *identity = &credentials->identity;
    if (string_equals(identity->certificate, certificate) && string_equals(identity->key, key))
        return 0;
    if (certificate && secret_check_key_pair(certificate, key, err) < 0)
        return -1;
    replace(credentials, &identity->certificate, certificate);
    replace(credentials, &identity->key, key);
    return 0;
}

static int read_token_file(struct credentials *credentials, struct error *err)
{
    const char *path = credentials->user->token_file;
    if (!path)
        return 0;
    cleanup_arena struct arena arena = { 0 };
    const char *token = secret_read(path, &arena, err);
    if (!token)
        return -1;
    return set_token(credentials, token, err) < 0 ? error_wrap(err, "%s", path) : 0;
}

static int read_key_pair(struct credentials *credentials, struct error *err)
{
    const struct user *user = credentials->user;
    cleanup_arena struct arena arena = { 0 };
    const char *certificate =
        user->certificate_file ? secret_read(user->certificate_file, &arena, err) : user->certificate;
    const char *key = user->key_file ? secret_read(user->key_file, &arena, err) : user->key;
    if ((user->certificate_file && !certificate) || (user->key_file && !key))
        return -1;
    if (set_key_pair(credentials, certificate, key, err) < 0)
        return error_wrap(err, "%s", string_or(user->certificate_file, string_or(user->key_file, "credentials")));
    return 0;
}

/* A file that is missing or half written leaves the credentials as they were. */
static void reread_files(struct credentials *credentials, int64_t now)
{
    struct error err;
    bool token_failed = read_token_file(credentials, &err) < 0;
    bool pair_failed = read_key_pair(credentials, &err) < 0;
    if ((token_failed || pair_failed) && log_limit_allows(&credentials->warnings, now))
        log_warning("Keeping the previous credentials", LOG_TEXT("error", err.message));
    credentials->refresh_at = now + SECRET_REREAD_INTERVAL;
}

static const char *text_in(const struct value *map, const char *key)
{
    const struct value *value = value_get(map, key);
    return value && value->type == VALUE_STRING ? string_or(value->text, NULL) : NULL;
}

static int accept_output(struct credentials *credentials, const char *output, int64_t now, struct error *err)
{
    cleanup_arena struct arena arena = { 0 };
    const char *version = credentials->user->exec->api_version;
    const struct value *reply = document_read_json(&arena, "output", output, strlen(output), err);
    if (!string_equals(text_in(reply, "kind"), "ExecCredential") ||
        !string_equals(text_in(reply, "apiVersion"), version))
        return error_set(err, "did not print an ExecCredential of %s in JSON", version);

    const struct value *status = value_get(reply, "status");
    const char *token = text_in(status, "token"), *expiry = text_in(status, "expirationTimestamp");
    const char *certificate = text_in(status, "clientCertificateData"), *key = text_in(status, "clientKeyData");
    if (!certificate != !key || (!token && !certificate))
        return error_set(err, "must print a token, or both a certificate and a key");
    int64_t expires = 0;
    if (expiry && !timestamp_parse(expiry, &expires))
        return error_set(err, "printed an expirationTimestamp that is not an RFC 3339 time");
    if (set_key_pair(credentials, certificate, key, err) < 0 || set_token(credentials, token, err) < 0)
        return -1;

    /* Renewing early keeps a slow plugin from holding up any request. */
    int64_t lifetime = MAX(expires - clock_wall(), PLUGIN_MIN_INTERVAL);
    credentials->valid_until = expiry ? now + lifetime : NEVER;
    credentials->refresh_at = expiry ? now + lifetime / 5 * 4 : NEVER;
    credentials->identity.generation++;
    return 0;
}

static void plugin_failed(struct credentials *credentials, const char *cause, int64_t now)
{
    error_format(&credentials->failure, "credential plugin %s: %s", credentials->user->exec->argv[0], cause);
    credentials->rest_until = now + MAX(backoff_next(&credentials->backoff, BACKOFF_CAP), PLUGIN_MIN_INTERVAL);
    if (log_limit_allows(&credentials->warnings, now))
        log_warning("Cannot get credentials", LOG_TEXT("error", credentials->failure.message));
}

static void on_plugin_exit(void *context, const char *output, const char *failure)
{
    struct credentials *credentials = context;
    int64_t now = clock_steady();
    struct error err;
    credentials->plugin = NULL;
    if (failure || accept_output(credentials, output, now, &err) < 0) {
        plugin_failed(credentials, failure ? failure : err.message, now);
        return;
    }
    credentials->backoff.failures = 0;
    credentials->rest_until = now + PLUGIN_MIN_INTERVAL;
}

static void run_plugin(struct credentials *credentials, int64_t now)
{
    const struct exec_config *exec = credentials->user->exec;
    const struct subprocess_options options = { .argv = exec->argv,
                                                .environment = exec->environment,
                                                .time_limit = exec->attended ? 0 : PLUGIN_TIME_LIMIT,
                                                .output_limit = SECRET_MAX_SIZE,
                                                .on_exit = on_plugin_exit,
                                                .context = credentials,
                                                .foreground = exec->attended,
                                                .shares_input = exec->interactive };
    struct error err;
    log_detail(2, "Running the credential plugin", LOG_TEXT("command", exec->argv[0]));
    *credentials->failure.message = '\0';
    credentials->plugin = subprocess_start(credentials->loop, &options, &err);
    if (credentials->plugin)
        return;
    cleanup_free char *cause =
        xasprintf("%s%s%s", err.message, exec->install_hint ? ". " : "", string_or(exec->install_hint, ""));
    plugin_failed(credentials, cause, now);
}

struct credentials *credentials_create(struct event_base *loop, const struct user *user, struct error *err)
{
    struct credentials *credentials = xmalloc(sizeof(*credentials));
    *credentials = (struct credentials){ .loop = loop, .user = user, .backoff = backoff_create() };
    if (user->username) {
        cleanup_arena struct arena arena = { 0 };
        const char *pair = arena_printf(&arena, "%s:%s", user->username, string_or(user->password, ""));
        set_authorization(credentials, "Basic", base64_encode(pair, &arena));
    } else {
        set_authorization(credentials, "Bearer", user->token);
    }
    if ((read_token_file(credentials, err) < 0 && !user->token) || read_key_pair(credentials, err) < 0) {
        credentials_destroy(credentials);
        return NULL;
    }
    return credentials;
}

void credentials_destroy(struct credentials *credentials)
{
    if (!credentials)
        return;
    subprocess_kill(credentials->plugin);
    free(credentials->identity.headers);
    free(credentials->identity.certificate);
    free(credentials->identity.key);
    free(credentials);
}

enum credentials_state credentials_get(struct credentials *credentials, int64_t now, const struct identity **identity,
                                       struct error *err)
{
    *identity = &credentials->identity;
    if (credentials->user->id_token_expiry && clock_wall() >= credentials->user->id_token_expiry) {
        error_format(err, "the kubeconfig's id-token has expired: " OIDC_ADVICE);
        return CREDENTIALS_FAILED;
    }
    bool due = now >= credentials->refresh_at;
    if (!credentials->user->exec) {
        if (due)
            reread_files(credentials, now);
        return CREDENTIALS_READY;
    }
    if (due && !credentials->plugin && now >= credentials->rest_until)
        run_plugin(credentials, now);
    if (now < credentials->valid_until)
        return CREDENTIALS_READY;
    if (!*credentials->failure.message)
        return CREDENTIALS_PENDING;
    *err = credentials->failure;
    return CREDENTIALS_FAILED;
}

bool credentials_plugin_is_running(const struct credentials *credentials)
{
    return credentials->plugin != NULL;
}

void credentials_rejected(struct credentials *credentials, uint64_t generation)
{
    if (generation == credentials->identity.generation)
        credentials->refresh_at = credentials->valid_until = 0;
}
