#include "client/trust.h"

#include <dirent.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "client/endpoint.h"
#include "client/secrets.h"

/* Go reads every file, while OpenSSL would look only for names that are hashes. */
static void load_folder(X509_STORE *roots, const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        cleanup_free char *file = xasprintf("%s/%s", path, entry->d_name);
        struct stat status;
        if (stat(file, &status) == 0 && S_ISREG(status.st_mode))
            X509_STORE_load_file(roots, file);
    }
    closedir(folder);
}

static void release_roots(const void *roots)
{
    X509_STORE_free((X509_STORE *)roots);
}

/* Each variable replaces only its own half of the system's roots. */
static X509_STORE *load_roots(struct arena *arena)
{
    const char *file = string_or(getenv("SSL_CERT_FILE"), NULL), *folders = string_or(getenv("SSL_CERT_DIR"), NULL);
    if (!file && !folders)
        return NULL;
    const curl_version_info_data *defaults = curl_version_info(CURLVERSION_NOW);
    X509_STORE *roots = X509_STORE_new();
    arena_defer(arena, release_roots, roots);
    X509_STORE_set_flags(roots, X509_V_FLAG_PARTIAL_CHAIN);
    if (file && !X509_STORE_load_file(roots, file))
        log_warning("Cannot read certificates from $SSL_CERT_FILE", LOG_TEXT("path", file));
    if (!file && defaults->cainfo)
        X509_STORE_load_file(roots, defaults->cainfo);
    for (char *rest = arena_strdup(arena, folders); rest;)
        load_folder(roots, strsep(&rest, ":"));
    if (!folders && defaults->capath)
        X509_STORE_load_path(roots, defaults->capath);
    ERR_clear_error();
    return roots;
}

struct trust trust_create(const struct endpoint *endpoint, struct arena *arena)
{
    bool needs_roots = endpoint_is_secure(endpoint) && !endpoint->authority && !endpoint->insecure;
    return (struct trust){ .endpoint = endpoint,
                           .arena = arena,
                           .authority = endpoint->authority,
                           .roots = needs_roots ? load_roots(arena) : NULL };
}

void trust_refresh(struct trust *trust, int64_t now)
{
    const char *path = trust->endpoint->authority_file;
    if (!path || now < trust->reread_at)
        return;
    trust->reread_at = now + SECRET_REREAD_INTERVAL;
    cleanup_arena struct arena scratch = { 0 };
    struct error err;
    const char *pem = secret_read(path, &scratch, &err);
    if (string_equals(pem, trust->authority))
        return;
    if (pem && secret_check_authority(pem, &err) == 0) {
        trust->authority = arena_strdup(trust->arena, pem);
        log_detail(2, "Read a new certificate authority", LOG_TEXT("path", path));
    } else if (log_limit_allows(&trust->warnings, now)) {
        log_warning("Keeping the previous certificate authority", LOG_TEXT("path", path),
                    LOG_TEXT("error", err.message));
    }
}

/* All connections share one store, because parsing a system's roots takes tens of milliseconds. */
static CURLcode use_roots(UNUSED CURL *easy, void *tls, void *roots)
{
    SSL_CTX_set1_cert_store(tls, roots);
    return CURLE_OK;
}

void trust_apply(const struct trust *trust, CURL *easy)
{
    if (trust->endpoint->insecure) {
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
        curl_easy_setopt(easy, CURLOPT_PROXY_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(easy, CURLOPT_PROXY_SSL_VERIFYHOST, 0L);
    }
    if (trust->authority) {
        struct curl_blob pem = { (void *)trust->authority, strlen(trust->authority), CURL_BLOB_NOCOPY };
        curl_easy_setopt(easy, CURLOPT_CAINFO_BLOB, &pem);
        curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO_BLOB, &pem); /* Beside the system's folder of roots. */
    }
    if (trust->roots) {
        curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, use_roots);
        curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, trust->roots);
    }
    bool needs_default_roots = !trust->authority && !trust->roots && !trust->endpoint->insecure;
    if (!needs_default_roots)
        curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
    /* With a folder of roots, libcurl would trust them beside the cluster's CA and load them for each connection. */
    if (!needs_default_roots || curl_version_info(CURLVERSION_NOW)->cainfo)
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_PROXY_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
}
