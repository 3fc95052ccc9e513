#include "daemon/serving/self_signed.h"

#include <openssl/rand.h>
#include <openssl/x509v3.h>

#define CLOCK_SKEW_SECONDS 3600L
#define VALID_DAYS 3650

static bool add_extension(X509 *certificate, int id, const char *value)
{
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, id, value);
    bool added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return added;
}

static bool fill_and_sign(X509 *certificate, EVP_PKEY *key)
{
    uint64_t serial;
    X509_NAME *name = X509_get_subject_name(certificate);
    return RAND_bytes((unsigned char *)&serial, sizeof(serial)) == 1 &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial) &&
           X509_set_version(certificate, X509_VERSION_3) &&
           X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const unsigned char *)"berth", -1, -1, 0) &&
           X509_set_issuer_name(certificate, name) &&
           X509_gmtime_adj(X509_getm_notBefore(certificate), -CLOCK_SKEW_SECONDS) &&
           X509_time_adj_ex(X509_getm_notAfter(certificate), VALID_DAYS, 0, NULL) &&
           add_extension(certificate, NID_subject_alt_name, "DNS:localhost,IP:127.0.0.1,IP:::1") &&
           add_extension(certificate, NID_ext_key_usage, "serverAuth") && X509_set_pubkey(certificate, key) &&
           X509_sign(certificate, key, EVP_sha256());
}

int self_signed_install(SSL_CTX *context, struct error *err)
{
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    X509 *certificate = X509_new();
    bool installed = key && certificate && fill_and_sign(certificate, key) &&
                     SSL_CTX_use_cert_and_key(context, certificate, key, NULL, 1) == 1;
    X509_free(certificate);
    EVP_PKEY_free(key);
    return installed ? 0 : error_set(err, "cannot make a self-signed certificate");
}
