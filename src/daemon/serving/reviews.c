#include "daemon/serving/reviews.h"

#include <openssl/sha.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"
#include "base/text.h"
#include "client/client_parts.h"
#include "document/json_build.h"

#define REVIEW_TIMEOUT (4 * SECOND) /* Two in a row fit in a connection's lifetime. */

enum {
    MOST_IN_FLIGHT = 8,
    MOST_WAITERS = 128, /* For one question. */
    MOST_REMEMBERED = 1024
};

struct digest {
    uint64_t words[SHA256_DIGEST_LENGTH / sizeof(uint64_t)];
};

struct review {
    struct link link;
    struct reviews *owner;
    struct digest digest;
    struct list waiters;
    int64_t expires; /* 0 while it is in flight. */
    enum review_outcome outcome;
    json_object *user;
};

struct reviews {
    struct review_kind kind;
    struct http *http;
    struct map by_digest;
    struct list in_flight, remembered; /* Oldest first. */
    struct log_limit warnings;
};

static bool has_digest(const void *review, const void *digest)
{
    return memcmp(&((const struct review *)review)->digest, digest, sizeof(struct digest)) == 0;
}

static void drop(struct review *review)
{
    struct reviews *owner = review->owner;
    list_remove(review->expires ? &owner->remembered : &owner->in_flight, &review->link);
    map_drop(&owner->by_digest, review->digest.words[0], review);
    json_object_put(review->user);
    free(review);
}

static void tell_waiters(struct review *review)
{
    list_for_each (struct review_waiter, waiter, &review->waiters, link) {
        list_remove(&review->waiters, &waiter->link);
        waiter->on_outcome(waiter, review->outcome, review->user);
    }
}

static void remember(struct review *review)
{
    struct reviews *owner = review->owner;
    if (owner->remembered.count >= MOST_REMEMBERED)
        drop(list_first(&owner->remembered, struct review, link));
    list_remove(&owner->in_flight, &review->link);
    list_append(&owner->remembered, &review->link);
    review->expires =
        clock_steady() + (review->outcome == REVIEW_GRANTED ? owner->kind.granted_ttl : owner->kind.denied_ttl);
}

/* Keeps nothing else of the reply, which repeats the token. */
static void read_verdict(struct review *review, const char *body)
{
    json_object *root = json_tokener_parse(body), *status = NULL, *verdict = NULL, *user = NULL;
    if (json_object_object_get_ex(root, "status", &status) && json_object_is_type(status, json_type_object)) {
        json_object_object_get_ex(status, review->owner->kind.verdict_field, &verdict);
        json_object_object_get_ex(status, "user", &user);
        bool granted = json_object_is_type(verdict, json_type_boolean) && json_object_get_boolean(verdict);
        review->outcome = granted ? REVIEW_GRANTED : REVIEW_DENIED;
        review->user = granted ? json_object_get(user) : NULL;
    }
    json_object_put(root);
}

static void warn_of_failure(struct reviews *reviews, const struct http_response *response)
{
    if (!log_limit_allows(&reviews->warnings, clock_steady()))
        return;
    cleanup_free char *cause =
        response->status == 403
            ? xasprintf("Berth needs the RBAC rule to create %s", strrchr(reviews->kind.path, '/') + 1)
            : xstrdup(string_or(response->failure, "the reply holds no verdict"));
    log_warning("Cannot check a client, so it is refused", LOG_TEXT("review", reviews->kind.kind),
                LOG_NUMBER("status", response->status), LOG_TEXT("err", cause));
}

static void on_reply(void *context, const struct http_response *response)
{
    struct review *review = context;
    if (response->status == 200 || response->status == 201)
        read_verdict(review, response->body);
    tell_waiters(review);
    if (review->outcome == REVIEW_FAILED) {
        warn_of_failure(review->owner, response);
        drop(review);
    } else {
        remember(review);
    }
}

static struct review *start(struct reviews *reviews, const struct digest *digest, const char *body)
{
    struct review *review = xmalloc(sizeof(*review));
    *review = (struct review){ .owner = reviews, .digest = *digest, .outcome = REVIEW_FAILED };
    list_append(&reviews->in_flight, &review->link);
    map_add(&reviews->by_digest, digest->words[0], review);
    http_start(reviews->http, &(struct http_request){ .method = "POST",
                                                      .accept = MEDIA_JSON,
                                                      .content_type = MEDIA_JSON,
                                                      .path = reviews->kind.path,
                                                      .body = body,
                                                      .timeout = REVIEW_TIMEOUT,
                                                      .on_done = on_reply,
                                                      .context = review });
    return review;
}

void reviews_ask(struct reviews *reviews, json_object *spec, struct review_waiter *waiter)
{
    json_object *question = json_new_resource(reviews->kind.api_version, reviews->kind.kind);
    json_set(question, "spec", spec);
    cleanup_free char *body = json_finish(question);
    struct digest digest;
    if (!SHA256((const unsigned char *)body, strlen(body), (unsigned char *)digest.words)) {
        waiter->on_outcome(waiter, REVIEW_FAILED, NULL);
        return;
    }
    struct review *review = map_find(&reviews->by_digest, digest.words[0], has_digest, &digest);
    if (review && review->expires && review->expires <= clock_steady())
        drop(take_ptr(&review));
    if (!review && reviews->in_flight.count < MOST_IN_FLIGHT)
        review = start(reviews, &digest, body);

    if (!review || review->waiters.count >= MOST_WAITERS)
        waiter->on_outcome(waiter, REVIEW_BUSY, NULL);
    else if (review->expires)
        waiter->on_outcome(waiter, review->outcome, review->user);
    else
        list_append(&review->waiters, &waiter->link);
}

struct reviews *reviews_create(struct client *client, const struct review_kind *kind, struct error *err)
{
    struct http *http = client_create_http(client, err);
    if (!http)
        return NULL;
    struct reviews *reviews = xmalloc(sizeof(*reviews));
    *reviews = (struct reviews){ .kind = *kind, .http = http };
    return reviews;
}

void reviews_destroy(struct reviews *reviews)
{
    if (!reviews)
        return;
    http_destroy(reviews->http);
    list_for_each (struct review, review, &reviews->in_flight, link) {
        tell_waiters(review);
        drop(review);
    }
    list_for_each (struct review, review, &reviews->remembered, link)
        drop(review);
    map_free(&reviews->by_digest);
    free(reviews);
}
