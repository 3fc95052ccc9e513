/* tls.h: the server's side of TLS: its certificate, kept current, and the versions and ciphers on offer. */
#pragma once
#include <openssl/ssl.h>

#include "config/config.h"

struct tls;

/* Borrows `config`. NULL on error. */
struct tls *tls_create(const struct serving_config *config, struct error *err);
void tls_destroy(struct tls *tls);

/* For one connection; the caller frees it. The handshake accepts any client certificate: client_ca.h judges it. */
SSL *tls_new_session(struct tls *tls);
