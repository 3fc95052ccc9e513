/* pem_file.h: certificates and keys in PEM, and files of them that change while Berth runs. */
#pragma once
#include <openssl/x509.h>

#include "base/error.h"

struct pem_file {
    const char *path;
    char *text; /* As last read; NULL before that. */
};

/* 1 if the text differs from the last one read, 0 if not, and -1 on error, which keeps the last. */
int pem_file_read(struct pem_file *file, struct error *err);
void pem_file_free(struct pem_file *file);

/* The caller frees the results. NULL if there is none; a damaged certificate spoils the whole list. */
STACK_OF(X509) * pem_certificates(const char *pem);
EVP_PKEY *pem_key(const char *pem);
