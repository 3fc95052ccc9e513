#include "daemon/serving/client_ca.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "base/log.h"
#include "client/client_parts.h"
#include "client/timer.h"
#include "daemon/serving/pem_file.h"
#include "document/json_build.h"

#define CONFIG_MAP "extension-apiserver-authentication"
#define FILE_PERIOD SECOND
#define LOOKUP_PERIOD MINUTE
#define LOOKUP_RETRY (5 * SECOND)
#define LOOKUP_TIMEOUT (10 * SECOND)

struct client_ca {
    X509_STORE *store; /* NULL while no authority is known. */
    struct pem_file file;
    struct http *http; /* Only for the lookup. */
    struct event *refresh;
    bool failing; /* And has said so. */
};

/* On error the old authorities stay. */
static int trust(struct client_ca *ca, const char *pem, const char *source, struct error *err)
{
    STACK_OF(X509) *certificates = pem_certificates(pem);
    if (!certificates)
        return error_set(err, "%s is not a list of PEM certificates", source);
    X509_STORE_free(ca->store);
    ca->store = X509_STORE_new();
    X509_STORE_set_flags(ca->store, X509_V_FLAG_PARTIAL_CHAIN); /* As in Go, an authority need not be a root. */
    for (int i = 0; i < sk_X509_num(certificates); i++)
        X509_STORE_add_cert(ca->store, sk_X509_value(certificates, i));
    sk_X509_pop_free(certificates, X509_free);
    return 0;
}

static void note_result(struct client_ca *ca, int result, const struct error *err)
{
    if (result < 0 && !ca->failing)
        log_warning(ca->store ? "Keeping the old authorities for client certificates"
                              : "Client certificates are not accepted for now; bearer tokens are",
                    LOG_TEXT("err", err->message));
    ca->failing = result < 0;
}

static int load_file(struct client_ca *ca, struct error *err)
{
    int changed = pem_file_read(&ca->file, err);
    if (changed < 0 || (changed > 0 && trust(ca, ca->file.text, ca->file.path, err) < 0))
        return error_wrap(err, "--client-ca-file");
    return 0;
}

static int read_config_map(struct client_ca *ca, const struct http_response *response, struct error *err)
{
    if (response->status == 403)
        return error_set(err, "Berth needs the Role " CONFIG_MAP "-reader in kube-system, or --client-ca-file");
    if (response->failure)
        return error_set(err, "get ConfigMap kube-system/" CONFIG_MAP ": %s", response->failure);
    if (response->status != 200)
        return error_set(err, "get ConfigMap kube-system/" CONFIG_MAP ": HTTP %d", response->status);
    cleanup_arena struct arena arena = { 0 };
    const struct value *map = document_read_json(&arena, CONFIG_MAP, response->body, response->length, err);
    if (!map)
        return -1;
    const struct value *pem = value_get(value_get(map, "data"), "client-ca-file");
    if (pem)
        return trust(ca, pem->text, "client-ca-file in ConfigMap kube-system/" CONFIG_MAP, err);
    X509_STORE_free(take_ptr(&ca->store));
    return 0;
}

static void on_looked_up(void *context, const struct http_response *response)
{
    struct client_ca *ca = context;
    struct error err;
    note_result(ca, read_config_map(ca, response, &err), &err);
    timer_set(ca->refresh, ca->failing && response->status != 403 ? LOOKUP_RETRY : LOOKUP_PERIOD);
}

static void refresh(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct client_ca *ca = context;
    if (ca->http) {
        http_start(ca->http, &(struct http_request){ .method = "GET",
                                                     .accept = MEDIA_JSON,
                                                     .path = "/api/v1/namespaces/kube-system/configmaps/" CONFIG_MAP,
                                                     .timeout = LOOKUP_TIMEOUT,
                                                     .on_done = on_looked_up,
                                                     .context = ca });
        return;
    }
    struct error err;
    note_result(ca, load_file(ca, &err), &err);
    timer_set(ca->refresh, FILE_PERIOD);
}

struct client_ca *client_ca_create(const struct serving_config *config, struct client *client, struct error *err)
{
    struct client_ca *ca = xmalloc(sizeof(*ca));
    *ca = (struct client_ca){ .file = { .path = string_or(config->client_ca_file, NULL) },
                              .refresh = evtimer_new(client->loop, refresh, ca) };
    if (!ca->file.path && config->skips_ca_lookup)
        return ca;
    if (!ca->file.path)
        ca->http = client_create_http(client, err);
    if (ca->file.path ? load_file(ca, err) < 0 : !ca->http) {
        client_ca_destroy(ca);
        return NULL;
    }
    timer_set(ca->refresh, 0);
    return ca;
}

void client_ca_destroy(struct client_ca *ca)
{
    if (!ca)
        return;
    http_destroy(ca->http);
    event_free(ca->refresh);
    X509_STORE_free(ca->store);
    pem_file_free(&ca->file);
    free(ca);
}

bool client_ca_applies(const struct client_ca *ca, const SSL *session)
{
    return ca->store && session && SSL_get0_peer_certificate(session);
}

static bool is_trusted(const struct client_ca *ca, const SSL *session)
{
    X509_STORE_CTX *check = X509_STORE_CTX_new();
    bool trusted = check &&
                   X509_STORE_CTX_init(check, ca->store, SSL_get0_peer_certificate(session),
                                       SSL_get_peer_cert_chain(session)) == 1 &&
                   X509_STORE_CTX_set_purpose(check, X509_PURPOSE_SSL_CLIENT) == 1 && X509_verify_cert(check) == 1;
    X509_STORE_CTX_free(check);
    return trusted;
}

/* Leaves out a name with a NUL in it, which C would read as a shorter one. */
static json_object *names_of(const X509_NAME *subject, int attribute)
{
    json_object *names = json_object_new_array();
    for (int at = -1; (at = X509_NAME_get_index_by_NID(subject, attribute, at)) >= 0;) {
        unsigned char *name = NULL;
        int length = ASN1_STRING_to_UTF8(&name, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at)));
        if (length > 0 && !memchr(name, 0, (size_t)length))
            json_object_array_add(names, json_object_new_string_len((const char *)name, length));
        OPENSSL_free(name);
    }
    return names;
}

json_object *client_ca_identify(struct client_ca *ca, const SSL *session)
{
    const X509_NAME *subject = X509_get_subject_name(SSL_get0_peer_certificate(session));
    json_object *user = NULL, *common_names = names_of(subject, NID_commonName);
    size_t count = json_object_array_length(common_names);
    if (count > 0 && is_trusted(ca, session)) {
        user = json_object_new_object();
        json_set(user, "username", json_object_get(json_object_array_get_idx(common_names, count - 1)));
        json_object *groups = json_set(user, "groups", names_of(subject, NID_organizationName));
        json_object_array_add(groups, json_object_new_string("system:authenticated"));
    }
    json_object_put(common_names);
    ERR_clear_error();
    return user;
}
