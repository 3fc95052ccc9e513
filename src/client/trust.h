/* trust.h: the roots against which a server, and an HTTPS proxy before it, are verified. */
#pragma once
#include <curl/curl.h>
#include <openssl/types.h>

#include "base/log.h"
#include "client/access.h"

struct trust {
    const struct endpoint *endpoint;
    struct arena *arena;   /* Keeps each authority that there has been, since a transfer may still use it. */
    const char *authority; /* The latest PEM, or NULL. The pointer changes only if the text does. */
    X509_STORE *roots;     /* Without an authority: those that $SSL_CERT_FILE and $SSL_CERT_DIR select, or NULL. */
    int64_t reread_at;     /* Set it to 0 when a certificate is refused. */
    struct log_limit warnings;
};

/* The result lives in `arena`, and borrows the endpoint. */
struct trust trust_create(const struct endpoint *endpoint, struct arena *arena);
/* Reads the authority's file if that is due. One that is missing or half written changes nothing. */
void trust_refresh(struct trust *trust, int64_t now);
/* The arena must outlive the handle. */
void trust_apply(const struct trust *trust, CURL *easy);
