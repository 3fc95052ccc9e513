/* secrets.h: reading and checking tokens, certificates and keys. No message quotes them. */
#pragma once
#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"

#define SECRET_REREAD_INTERVAL (10 * SECOND)

enum {
    SECRET_MAX_SIZE = 1 << 20
};

/* A file's text, without a byte order mark or white space around it. NULL on error, or if that leaves nothing. */
const char *secret_read(const char *path, struct arena *arena, struct error *err);

/* White space is ignored. NULL if it is not base64. */
const char *base64_decode(const char *encoded, struct arena *arena);
const char *base64_encode(const char *plain, struct arena *arena);

bool fits_in_header(const char *value);
int secret_check_authority(const char *pem, struct error *err);
int secret_check_key_pair(const char *certificate_pem, const char *key_pem, struct error *err);
