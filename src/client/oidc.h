/* oidc.h: the ID token of kubectl's oidc auth provider. Berth does not refresh it: an issuer may replace the refresh
 * token as well, and kubectl would be logged out unless the kubeconfig were rewritten. */
#pragma once
#include "base/clock.h"

#define OIDC_ADVICE                                                                                              \
    "run a kubectl command, such as \"kubectl version\", to refresh it, and start Berth again. An exec plugin, " \
    "such as kubelogin, needs no such help"

/* On the wall clock. 0 if the token does not say, which leaves it to the server. */
int64_t oidc_token_expiry(const char *token);
