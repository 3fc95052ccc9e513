/* self_signed.h: a serving certificate for localhost that exists only in memory. */
#pragma once
#include <openssl/ssl.h>

#include "base/error.h"

int self_signed_install(SSL_CTX *context, struct error *err);
