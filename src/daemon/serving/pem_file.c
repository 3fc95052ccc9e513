#include "daemon/serving/pem_file.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/text.h"
#include "client/secrets.h"

/* Given as the passphrase, so that OpenSSL never prompts for one. */
static char no_passphrase[] = "";

int pem_file_read(struct pem_file *file, struct error *err)
{
    cleanup_arena struct arena arena = { 0 };
    const char *text = secret_read(file->path, &arena, err);
    if (!text)
        return -1;
    if (string_equals(text, file->text))
        return 0;
    free(file->text);
    file->text = xstrdup(text);
    return 1;
}

void pem_file_free(struct pem_file *file)
{
    free(take_ptr(&file->text));
}

STACK_OF(X509) * pem_certificates(const char *pem)
{
    STACK_OF(X509) *certificates = sk_X509_new_null();
    BIO *source = BIO_new_mem_buf(pem, -1);
    for (X509 *next; (next = PEM_read_bio_X509(source, NULL, NULL, no_passphrase));)
        sk_X509_push(certificates, next);
    bool reached_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
    BIO_free(source);
    ERR_clear_error();
    if (reached_end && sk_X509_num(certificates) > 0)
        return certificates;
    sk_X509_pop_free(certificates, X509_free);
    return NULL;
}

EVP_PKEY *pem_key(const char *pem)
{
    BIO *source = BIO_new_mem_buf(pem, -1);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(source, NULL, NULL, no_passphrase);
    BIO_free(source);
    ERR_clear_error();
    return key;
}
