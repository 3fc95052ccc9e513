#include "client/secrets.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <unistd.h>

#include "base/text.h"

static int read_bounded(const char *path, struct text *content, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_set(err, "open %s: %s", path, strerror(errno));
    char chunk[4096];
    ssize_t length = 0;
    while (content->length <= SECRET_MAX_SIZE && (length = read(fd, chunk, sizeof(chunk))) > 0)
        text_add_bytes(content, chunk, (size_t)length);
    int cause = errno;
    close(fd);
    if (length < 0)
        return error_set(err, "read %s: %s", path, strerror(cause));
    return length > 0 ? error_set(err, "%s is larger than 1 MiB", path) : 0;
}

const char *secret_read(const char *path, struct arena *arena, struct error *err)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    cleanup_text struct text content = { 0 };
    if (read_bounded(path, &content, err) < 0)
        return NULL;
    const char *start = text_string(&content);
    if (string_starts_with(start, byte_order_mark))
        start += strlen(byte_order_mark);
    while (isspace((unsigned char)*start))
        start++;
    size_t length = strlen(start);
    while (length > 0 && isspace((unsigned char)start[length - 1]))
        length--;
    if (length > 0)
        return arena_strndup(arena, start, length);
    error_format(err, "%s is empty", path);
    return NULL;
}

const char *base64_decode(const char *encoded, struct arena *arena)
{
    unsigned char *compact = arena_alloc(arena, strlen(encoded) + 1);
    int length = 0;
    for (; *encoded; encoded++)
        if (!isspace((unsigned char)*encoded))
            compact[length++] = (unsigned char)*encoded;
    unsigned char *plain = arena_alloc(arena, (size_t)length + 1);
    return EVP_DecodeBlock(plain, compact, length) < 0 ? NULL : (const char *)plain;
}

const char *base64_encode(const char *plain, struct arena *arena)
{
    size_t length = strlen(plain);
    unsigned char *encoded = arena_alloc(arena, (length + 2) / 3 * 4 + 1);
    EVP_EncodeBlock(encoded, (const unsigned char *)plain, (int)length);
    return (const char *)encoded;
}

bool fits_in_header(const char *value)
{
    for (; *value; value++)
        if (iscntrl((unsigned char)*value))
            return false;
    return true;
}

/* Given as the passphrase, so that OpenSSL never prompts for one. */
static char no_passphrase[] = "";

static X509 *parse_certificate(const char *pem)
{
    BIO *source = BIO_new_mem_buf(pem, -1);
    X509 *certificate = PEM_read_bio_X509(source, NULL, NULL, no_passphrase);
    BIO_free(source);
    ERR_clear_error();
    return certificate;
}

int secret_check_authority(const char *pem, struct error *err)
{
    X509 *certificate = parse_certificate(pem);
    if (!certificate)
        return error_set(err, "holds no PEM certificate");
    X509_free(certificate);
    return 0;
}

int secret_check_key_pair(const char *certificate_pem, const char *key_pem, struct error *err)
{
    X509 *certificate = parse_certificate(certificate_pem);
    BIO *source = BIO_new_mem_buf(key_pem, -1);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(source, NULL, NULL, no_passphrase);
    int result = 0;
    if (!certificate)
        result = error_set(err, "the client certificate is not a PEM certificate");
    else if (!key)
        result = error_set(err, "the client key is not an unencrypted PEM key");
    else if (X509_check_private_key(certificate, key) != 1)
        result = error_set(err, "the client key does not match the client certificate");
    EVP_PKEY_free(key);
    BIO_free(source);
    X509_free(certificate);
    ERR_clear_error();
    return result;
}
