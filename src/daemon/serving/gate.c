#include "daemon/serving/gate.h"

#include <ctype.h>
#include <event2/http.h>

#include "base/clock.h"
#include "daemon/serving/client_ca.h"
#include "daemon/serving/connections.h"
#include "daemon/serving/reply.h"
#include "daemon/serving/reviews.h"
#include "document/json_build.h"

#define DEFAULT_OPEN_PATHS "/healthz,/readyz,/livez"
#define DEFAULT_TTL (10 * SECOND)

struct gate {
    const char *open_paths;
    struct client *authentication_client, *authorization_client; /* NULL where Berth's own serves. */
    struct client_ca *client_ca;
    struct reviews *tokens, *permissions;
    void (*admit)(struct evhttp_request *request, void *context);
    void *context;
};

/* A request on its way through. */
struct visit {
    struct review_waiter waiter;
    struct gate *gate;
    struct evhttp_request *request;
    char *user_name;
};

const char *request_path(const struct evhttp_request *request)
{
    return string_or(evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)), "/");
}

bool path_is_listed(const char *list, const char *path)
{
    cleanup_free char *copy = xstrdup(list);
    path += *path == '/';
    for (char *rest = copy; !string_is_empty(rest);) {
        const char *entry = strsep(&rest, ",");
        entry += *entry == '/';
        size_t length = strlen(entry);
        if (length > 0 && entry[length - 1] == '*' ? strncmp(entry, path, length - 1) == 0 : string_equals(entry, path))
            return true;
    }
    return false;
}

static const char *verb_of(const struct visit *visit)
{
    return evhttp_request_get_command(visit->request) == EVHTTP_REQ_HEAD ? "head" : "get";
}

static void end(struct visit *visit)
{
    free(visit->user_name);
    free(visit);
}

static void refuse(struct visit *visit, int status, const char *reason, const char *message)
{
    reply_failure(visit->request, status, reason, message);
    end(visit);
}

static void refuse_as_unknown(struct visit *visit)
{
    refuse(visit, 401, "Unauthorized", "Unauthorized");
}

static void refuse_as_busy(struct visit *visit)
{
    evhttp_add_header(evhttp_request_get_output_headers(visit->request), "Retry-After", "1");
    refuse(visit, 429, "TooManyRequests", "Too many requests are being checked");
}

static void on_permission(struct review_waiter *waiter, enum review_outcome outcome, UNUSED json_object *user)
{
    struct visit *visit = CONTAINER_OF(waiter, struct visit, waiter);
    if (outcome == REVIEW_GRANTED) {
        visit->gate->admit(visit->request, visit->gate->context);
        end(visit);
    } else if (outcome == REVIEW_DENIED) {
        cleanup_free char *message = xasprintf("forbidden: User \"%s\" cannot %s path \"%s\"", visit->user_name,
                                               verb_of(visit), request_path(visit->request));
        refuse(visit, 403, "Forbidden", message);
    } else if (outcome == REVIEW_BUSY) {
        refuse_as_busy(visit);
    } else {
        refuse(visit, 500, "InternalError", "The API server could not be asked for authorisation");
    }
}

static bool is_master(json_object *user)
{
    static const char masters[] = "system:masters";
    json_object *groups = json_object_object_get(user, "groups");
    for (size_t i = 0; json_object_is_type(groups, json_type_array) && i < json_object_array_length(groups); i++) {
        json_object *group = json_object_array_get_idx(groups, i);
        if (json_object_get_string_len(group) == sizeof(masters) - 1 &&
            string_equals(json_object_get_string(group), masters))
            return true;
    }
    return false;
}

static json_object *permission_question(const struct visit *visit, json_object *user)
{
    static const char *const copied[] = { "uid", "groups", "extra" };
    json_object *spec = json_object_new_object();
    json_set(spec, "user", json_object_get(json_object_object_get(user, "username")));
    for (size_t i = 0; i < ARRAY_LEN(copied); i++)
        json_set(spec, copied[i], json_object_get(json_object_object_get(user, copied[i])));
    json_object *attributes = json_set_map(spec, "nonResourceAttributes");
    json_set_text(attributes, "path", request_path(visit->request));
    json_set_text(attributes, "verb", verb_of(visit));
    return spec;
}

static void authorize(struct visit *visit, json_object *user)
{
    visit->user_name = xstrdup(json_object_get_string(json_object_object_get(user, "username")));
    visit->waiter.on_outcome = on_permission;
    if (string_is_empty(visit->user_name))
        refuse_as_unknown(visit);
    else if (is_master(user))
        on_permission(&visit->waiter, REVIEW_GRANTED, NULL);
    else
        reviews_ask(visit->gate->permissions, permission_question(visit, user), &visit->waiter);
}

static void on_token_reviewed(struct review_waiter *waiter, enum review_outcome outcome, json_object *user)
{
    struct visit *visit = CONTAINER_OF(waiter, struct visit, waiter);
    if (outcome == REVIEW_GRANTED)
        authorize(visit, user);
    else if (outcome == REVIEW_BUSY)
        refuse_as_busy(visit);
    else
        refuse_as_unknown(visit);
}

static void review_token(struct visit *visit, const char *token)
{
    for (const char *at = token; *at; at++) {
        if (!isgraph((unsigned char)*at)) {
            refuse_as_unknown(visit);
            return;
        }
    }
    json_object *spec = json_object_new_object();
    json_set_text(spec, "token", token);
    visit->waiter.on_outcome = on_token_reviewed;
    reviews_ask(visit->gate->tokens, spec, &visit->waiter);
}

static const char *bearer_token(struct evhttp_request *request)
{
    static const char scheme[] = "bearer ";
    const char *header = evhttp_find_header(evhttp_request_get_input_headers(request), "Authorization");
    return header && strncasecmp(header, scheme, strlen(scheme)) == 0 ? string_or(header + strlen(scheme), NULL) : NULL;
}

static json_object *anonymous_user(void)
{
    json_object *user = json_object_new_object();
    json_set_text(user, "username", "system:anonymous");
    json_append(json_set_list(user, "groups"), json_new_text("system:unauthenticated"));
    return user;
}

/* Upstream's order: a good certificate, else a token, else anonymous unless the certificate was bad. */
void gate_check(struct gate *gate, struct evhttp_request *request)
{
    if (path_is_listed(gate->open_paths, request_path(request))) {
        gate->admit(request, gate->context);
        return;
    }
    struct visit *visit = xmalloc(sizeof(*visit));
    *visit = (struct visit){ .gate = gate, .request = request };
    const SSL *session = connection_session(request);
    const char *token = bearer_token(request);
    json_object *user = NULL;
    if (client_ca_applies(gate->client_ca, session))
        user = client_ca_identify(gate->client_ca, session);
    else if (!token)
        user = anonymous_user();

    if (user)
        authorize(visit, user);
    else if (token)
        review_token(visit, token);
    else
        refuse_as_unknown(visit);
    json_object_put(user);
}

static int connect_through(struct client **client, struct event_base *loop, const char *kubeconfig, const char *flag,
                           struct error *err)
{
    if (string_is_empty(kubeconfig))
        return 0;
    *client = client_create(loop, &(struct client_options){ .kubeconfig = kubeconfig }, err);
    return *client ? 0 : error_wrap(err, "%s", flag);
}

static int64_t ttl_or_default(int64_t ttl)
{
    return ttl ? ttl : DEFAULT_TTL;
}

static int start_authentication(struct gate *gate, const struct serving_config *config, struct client *own,
                                struct error *err)
{
    struct client *client = gate->authentication_client ? gate->authentication_client : own;
    struct review_kind kind = { "authentication.k8s.io/v1",
                                "TokenReview",
                                "/apis/authentication.k8s.io/v1/tokenreviews",
                                "authenticated",
                                ttl_or_default(config->token_ttl),
                                ttl_or_default(config->token_ttl) };
    gate->client_ca = client_ca_create(config, client, err);
    gate->tokens = gate->client_ca ? reviews_create(client, &kind, err) : NULL;
    return gate->tokens ? 0 : -1;
}

static int start_authorization(struct gate *gate, const struct serving_config *config, struct client *own,
                               struct error *err)
{
    struct review_kind kind = { "authorization.k8s.io/v1",
                                "SubjectAccessReview",
                                "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                                "allowed",
                                ttl_or_default(config->allowed_ttl),
                                ttl_or_default(config->denied_ttl) };
    gate->permissions = reviews_create(gate->authorization_client ? gate->authorization_client : own, &kind, err);
    return gate->permissions ? 0 : -1;
}

struct gate *gate_create(struct event_base *loop, const struct serving_config *config, struct client *client,
                         void (*admit)(struct evhttp_request *request, void *context), void *context, struct error *err)
{
    struct gate *gate = xmalloc(sizeof(*gate));
    *gate = (struct gate){ .open_paths = config->open_paths ? config->open_paths : DEFAULT_OPEN_PATHS,
                           .admit = admit,
                           .context = context };
    if (connect_through(&gate->authentication_client, loop, config->authentication_kubeconfig,
                        "--authentication-kubeconfig", err) == 0 &&
        connect_through(&gate->authorization_client, loop, config->authorization_kubeconfig,
                        "--authorization-kubeconfig", err) == 0 &&
        start_authentication(gate, config, client, err) == 0 && start_authorization(gate, config, client, err) == 0)
        return gate;
    gate_destroy(gate);
    return NULL;
}

void gate_destroy(struct gate *gate)
{
    if (!gate)
        return;
    reviews_destroy(gate->tokens);
    reviews_destroy(gate->permissions);
    client_ca_destroy(gate->client_ca);
    client_destroy(gate->authentication_client);
    client_destroy(gate->authorization_client);
    free(gate);
}
