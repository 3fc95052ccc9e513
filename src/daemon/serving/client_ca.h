/* client_ca.h: the authorities whose client certificates count, from a file or from the cluster, kept current. */
#pragma once
#include <json-c/json.h>
#include <openssl/ssl.h>

#include "client/client.h"
#include "config/config.h"

struct client_ca;

/* Borrows `client`. The lookup in the cluster goes on in the background. NULL on error. */
struct client_ca *client_ca_create(const struct serving_config *config, struct client *client, struct error *err);
void client_ca_destroy(struct client_ca *ca);

/* Whether the client showed a certificate, and there are authorities to judge it by. */
bool client_ca_applies(const struct client_ca *ca, const SSL *session);
/* If it applies: the certificate's user, shaped like a TokenReview's, for the caller to release; NULL if it is bad. */
json_object *client_ca_identify(struct client_ca *ca, const SSL *session);
