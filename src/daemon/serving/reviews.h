/* reviews.h: TokenReviews or SubjectAccessReviews, on connections of their own. Equal questions share one request, and
 * answers are remembered for a while under a digest of the question, so the cache holds no token. */
#pragma once
#include <json-c/json.h>

#include "base/list.h"
#include "client/client.h"

struct reviews;

struct review_kind {
    const char *api_version, *kind, *path;
    const char *verdict_field; /* A boolean in the status. */
    int64_t granted_ttl, denied_ttl;
};

enum review_outcome {
    REVIEW_GRANTED,
    REVIEW_DENIED,
    REVIEW_FAILED, /* The API server gave no answer. */
    REVIEW_BUSY    /* Too many are under way. */
};

struct review_waiter {
    struct link link;
    /* `user` is the status's, if it has one, and is borrowed. */
    void (*on_outcome)(struct review_waiter *waiter, enum review_outcome outcome, json_object *user);
};

/* Copies `kind` and borrows `client`. NULL on error. */
struct reviews *reviews_create(struct client *client, const struct review_kind *kind, struct error *err);
/* Those who still wait are told that the review failed. Takes NULL. */
void reviews_destroy(struct reviews *reviews);

/* Takes over `spec`. Calls the waiter exactly once, perhaps before it returns. */
void reviews_ask(struct reviews *reviews, json_object *spec, struct review_waiter *waiter);
