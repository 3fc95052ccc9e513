#include "daemon/serving/tls.h"

#include <openssl/err.h>

#include "base/clock.h"
#include "base/log.h"
#include "daemon/serving/pem_file.h"
#include "daemon/serving/self_signed.h"

#define RELOAD_PERIOD SECOND
#define DEFAULT_CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"
#define MOST_CLIENT_CHAIN_BYTES (32L << 10)

struct tls {
    const struct serving_config *config;
    SSL_CTX *context;
    struct text ciphers; /* For TLS 1.2, in OpenSSL's spelling. */
    struct pem_file certificate, key;
    bool files_changed; /* Since `context` was made. */
    int64_t next_reload;
    struct log_limit warnings;
};

/* Go uses the standard names, and also takes those of ChaCha20 without their hash. */
static const char *openssl_cipher_name(const char *standard)
{
    cleanup_free char *longer = xasprintf("%s_SHA256", standard);
    const char *name =
        OPENSSL_cipher_name(strstr(standard, "POLY1305") && !strstr(standard, "_SHA") ? longer : standard);
    bool protects = !strstr(standard, "_NULL_") && !strstr(standard, "_anon_");
    return protects && !string_equals(name, "(NONE)") ? name : NULL;
}

static int translate_ciphers(const char *list, struct text *out, struct error *err)
{
    cleanup_free char *copy = xstrdup(list);
    for (char *rest = copy; !string_is_empty(rest);) {
        const char *standard = strsep(&rest, ","), *name = openssl_cipher_name(standard);
        if (!name)
            return error_set(err, "--tls-cipher-suites: \"%.100s\" is unknown or unsafe", standard);
        if (strstr(standard, "_WITH_")) /* The others belong to TLS 1.3, whose suites are fixed, as in Go. */
            text_join(out, ":", name);
    }
    if (string_is_empty(list))
        text_add(out, DEFAULT_CIPHERS);
    return 0;
}

static int accept_any_chain(UNUSED X509_STORE_CTX *chain, UNUSED void *context)
{
    return 1;
}

static int set_policy(const struct tls *tls, SSL_CTX *context, struct error *err)
{
    bool offers_1_2 = !tls->config->needs_tls_1_3 && tls->ciphers.length > 0;
    SSL_CTX_set_min_proto_version(context, offers_1_2 ? TLS1_2_VERSION : TLS1_3_VERSION);
    if (offers_1_2 && SSL_CTX_set_cipher_list(context, tls->ciphers.bytes) != 1)
        return error_set(err, "--tls-cipher-suites: OpenSSL offers none of them");
    /* No resumption, so that every client shows its whole chain. */
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_cert_verify_callback(context, accept_any_chain, NULL);
    SSL_CTX_set_max_cert_list(context, MOST_CLIENT_CHAIN_BYTES);
    return 0;
}

static int install_files(const struct tls *tls, SSL_CTX *context, struct error *err)
{
    STACK_OF(X509) *chain = pem_certificates(tls->certificate.text);
    X509 *leaf = sk_X509_shift(chain);
    EVP_PKEY *key = pem_key(tls->key.text);
    int result = 0;
    if (!leaf)
        result = error_set(err, "--tls-cert-file: %s is not a list of PEM certificates", tls->certificate.path);
    else if (!key)
        result = error_set(err, "--tls-private-key-file: %s is not an unencrypted PEM key", tls->key.path);
    else if (X509_check_private_key(leaf, key) != 1)
        result =
            error_set(err, "the key in %s does not match the certificate in %s", tls->key.path, tls->certificate.path);
    else if (SSL_CTX_use_cert_and_key(context, leaf, key, chain, 1) != 1)
        result = error_set(err, "--tls-cert-file: %s: %s", tls->certificate.path,
                           string_or(ERR_reason_error_string(ERR_peek_last_error()), "OpenSSL refuses it"));
    EVP_PKEY_free(key);
    X509_free(leaf);
    sk_X509_pop_free(chain, X509_free);
    return result;
}

/* On error the old context stays. */
static int replace_context(struct tls *tls, struct error *err)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    int result = context ? set_policy(tls, context, err) : error_set(err, "cannot set up TLS");
    if (result == 0)
        result = tls->certificate.path ? install_files(tls, context, err) : self_signed_install(context, err);
    ERR_clear_error();
    SSL_CTX_free(result == 0 ? tls->context : context);
    if (result == 0)
        tls->context = context;
    return result;
}

static int read_files(struct tls *tls, struct error *err)
{
    struct pem_file *files[] = { &tls->certificate, &tls->key };
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        int changed = pem_file_read(files[i], err);
        if (changed < 0)
            return error_wrap(err, "%s", i == 0 ? "--tls-cert-file" : "--tls-private-key-file");
        tls->files_changed |= changed > 0;
    }
    return 0;
}

static void reload_if_due(struct tls *tls)
{
    int64_t now = clock_steady();
    if (!tls->certificate.path || now < tls->next_reload)
        return;
    tls->next_reload = now + RELOAD_PERIOD;
    struct error err;
    if (read_files(tls, &err) < 0 || (tls->files_changed && replace_context(tls, &err) < 0)) {
        if (log_limit_allows(&tls->warnings, now))
            log_warning("Keeping the old serving certificate", LOG_TEXT("err", err.message));
    } else if (tls->files_changed) {
        tls->files_changed = false;
        log_info("Loaded a new serving certificate", LOG_TEXT("file", tls->certificate.path));
    }
}

struct tls *tls_create(const struct serving_config *config, struct error *err)
{
    struct tls *tls = xmalloc(sizeof(*tls));
    *tls = (struct tls){ .config = config,
                         .certificate = { .path = string_or(config->certificate_file, NULL) },
                         .key = { .path = config->key_file } };
    if (translate_ciphers(config->cipher_suites, &tls->ciphers, err) < 0 ||
        (tls->certificate.path && read_files(tls, err) < 0) || replace_context(tls, err) < 0) {
        tls_destroy(tls);
        return NULL;
    }
    tls->files_changed = false;
    return tls;
}

void tls_destroy(struct tls *tls)
{
    if (!tls)
        return;
    SSL_CTX_free(tls->context);
    text_free(&tls->ciphers);
    pem_file_free(&tls->certificate);
    pem_file_free(&tls->key);
    free(tls);
}

SSL *tls_new_session(struct tls *tls)
{
    reload_if_due(tls);
    return SSL_new(tls->context);
}
