#include "snapshot/live.h"

#include <signal.h>

#include "api/from_document.h"
#include "client/client_parts.h"
#include "client/decoder.h"
#include "client/timer.h"
#include "client/version.h"
#include "client/watcher.h"
#include "snapshot/live_list.h"

#define GET_TIMEOUT (30 * SECOND)
#define VERSION_TIMEOUT (5 * SECOND)

enum {
    MOST_TRIES = 3
};

struct live {
    struct event_base *loop;
    struct client *client;
};

struct listing {
    struct snapshot *snapshot;
    object_list listed[KIND_COUNT];
    bool is_done[KIND_COUNT];
    int failures[KIND_COUNT];
    size_t n_objects;
    kind_set needed;                /* Finished pods are listed only if some gang could use them. */
    struct http_call *version_call; /* NULL once it has ended. */
    bool has_failed;
    struct error *err;
};

struct getting {
    bool is_done, is_absent;
    const struct value *found;
    const char *name;
    struct arena *arena;
    struct error *err;
};

struct live *live_connect(const struct connection_config *connection, struct error *err)
{
    struct client_options options = { .kubeconfig = connection->kubeconfig,
                                      .context = connection->context,
                                      .server = connection->server,
                                      .qps = connection->qps,
                                      .burst = connection->burst,
                                      .is_command = true };
    struct live *live = xcalloc(1, sizeof(*live));
    signal(SIGPIPE, SIG_IGN);
    live->loop = event_base_new();
    if (!live->loop)
        error_format(err, "cannot create an event loop");
    else
        live->client = client_create(live->loop, &options, err);
    if (!live->client)
        live_disconnect(&live);
    return live;
}

void live_disconnect(struct live **live)
{
    cleanup_free struct live *ended = take_ptr(live);
    if (!ended || !ended->loop)
        return;
    client_destroy(ended->client);
    event_base_free(ended->loop);
    signal(SIGPIPE, SIG_DFL);
}

struct client *live_client(const struct live *live)
{
    return live->client;
}

const char *live_namespace(const struct live *live)
{
    return client_namespace(live->client);
}

static void on_list(void *context, enum kind kind)
{
    struct listing *listing = context;
    vec_for_each (object, &listing->listed[kind])
        object_unref(*object);
    vec_free(&listing->listed[kind]);
}

static void on_put(void *context, const struct object *object)
{
    struct listing *listing = context;
    if (!listing->is_done[object->kind] && !is_finished_non_member(object))
        vec_push(&listing->listed[object->kind], object_ref(object));
    listing->n_objects++;
}

static void on_delete(UNUSED void *context, UNUSED const struct object *object)
{
}

static void on_current(void *context, enum kind kind)
{
    struct listing *listing = context;
    vec_for_each (object, &listing->listed[kind]) {
        listing->needed |= KIND_BIT(finished_kind_needed_by(*object));
        snapshot_put(listing->snapshot, *object);
    }
    vec_free(&listing->listed[kind]);
    listing->is_done[kind] = true;
}

static void on_stale(void *context, enum kind kind, int status, const char *message)
{
    struct listing *listing = context;
    bool may_pass = status == 0 || status == 410 || status == 429 || status >= 500;
    if (listing->is_done[kind] || (may_pass && ++listing->failures[kind] < MOST_TRIES))
        return;
    listing->is_done[kind] = true;
    const char *resource = kind_title(kind);
    if (KIND_BIT(kind) & ESSENTIAL_KINDS) {
        listing->has_failed = true;
        error_format(listing->err, "cannot list %s in all namespaces: %s", resource, message);
    } else if (status == REPLY_NOT_FOUND && kind_info(kind)->is_optional && !kind_info(kind)->is_empty_if_absent) {
        listing->snapshot->problems[kind] = kind_describe_absence(kind);
    } else if (status != REPLY_NOT_FOUND && !kind_info(kind)->is_dispensable) {
        /* Where another kind is not served, there are none. */
        listing->snapshot->problems[kind] = xasprintf("cannot list %s: %s", resource, message);
    }
}

static void on_version(void *context, const struct http_response *response)
{
    struct listing *listing = context;
    struct kubernetes_version version;
    listing->version_call = NULL;
    if (version_from_response(response, &version))
        listing->snapshot->server_minor = version_as_minor(version);
}

int live_read(struct live *live, struct snapshot *snapshot, void (*on_progress)(size_t n_objects), struct error *err)
{
    struct listing listing = { .snapshot = snapshot, .err = err };
    struct watch_handlers handlers = { on_list, on_put, on_delete, on_current, on_stale, &listing };
    struct watcher *watchers[KIND_COUNT] = { 0 };
    listing.version_call = version_ask(live->client, VERSION_TIMEOUT, on_version, &listing);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (!(KIND_BIT(kind) & FINISHED_KINDS))
            watchers[kind] = watcher_create_for_one_list(live->client, kind, &handlers);
    for (enum kind awaited = 0; awaited < KIND_COUNT && !listing.has_failed;) {
        if (!watchers[awaited] && (listing.needed & KIND_BIT(awaited)))
            watchers[awaited] = watcher_create_for_one_list(live->client, awaited, &handlers);
        if (listing.is_done[awaited] || !watchers[awaited])
            awaited++;
        else if (event_base_loop(live->loop, EVLOOP_ONCE) == 0 && on_progress && !client_is_logging_in(live->client))
            on_progress(listing.n_objects);
    }
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        watcher_destroy(watchers[kind]);
        on_list(&listing, kind);
    }
    while (listing.version_call && !listing.has_failed)
        event_base_loop(live->loop, EVLOOP_ONCE);
    http_abort(listing.version_call);
    return listing.has_failed ? error_wrap(err, "%s", client_server(live->client)) : 0;
}

static void on_document(void *context, const struct http_response *response)
{
    struct getting *getting = context;
    getting->is_done = true;
    if (response->failure)
        error_format(getting->err, "%s", response->failure);
    else if (response->status == REPLY_NOT_FOUND)
        getting->is_absent = true;
    else if (response->status != 200)
        decode_refusal(response->status, response->content_type, (struct span){ response->body, response->length },
                       getting->err);
    else
        getting->found =
            document_read_json(getting->arena, getting->name, response->body, response->length, getting->err);
}

/* `name` stands for the reply in messages. */
static int get(struct live *live, const char *path, const char *name, const struct value **found, struct arena *arena,
               struct error *err)
{
    struct getting getting = { .name = name, .arena = arena, .err = err };
    http_start(live->client->http, &(struct http_request){ .method = "GET",
                                                           .path = path,
                                                           .accept = MEDIA_JSON,
                                                           .timeout = GET_TIMEOUT,
                                                           .on_done = on_document,
                                                           .context = &getting });
    while (!getting.is_done)
        event_base_loop(live->loop, EVLOOP_ONCE);
    *found = getting.found;
    return getting.found || getting.is_absent ? 0 : -1;
}

int live_get_document(struct live *live, const char *path, const struct value **found, struct arena *arena,
                      struct error *err)
{
    return get(live, path, arena_strdup(arena, path), found, arena, err);
}

static Pod *get_pod(struct live *live, const char *ns, const char *name, struct arena *arena, struct error *err)
{
    cleanup_free char *path = object_path(KIND_POD, ns, name);
    const struct value *found;
    if (get(live, path, "pod", &found, arena, err) < 0)
        return NULL;
    if (!found) {
        error_format(err, "there is no pod \"%s\" in the namespace \"%s\"", name, ns);
        return NULL;
    }
    Pod *pod = message_from_value(&pod__descriptor, found, UNKNOWN_FIELDS_IGNORED, arena, err);
    if (pod && string_is_empty(OR_EMPTY(pod->metadata)->name)) {
        error_format(err, "the reply is not a pod");
        return NULL;
    }
    return pod;
}

Pod *live_get_pod(struct live *live, const char *ns, const char *name, struct arena *arena, struct error *err)
{
    Pod *pod = get_pod(live, ns, name, arena, err);
    if (!pod)
        error_prefix(err, "%s", client_server(live->client));
    return pod;
}

struct visiting {
    struct pod_visitor visitor;
    bool has_failed;
    struct error err;
};

static void visit_pod(void *context, const struct value *item)
{
    struct visiting *visiting = context;
    cleanup_arena struct arena arena = { 0 };
    const Pod *pod = message_from_value(&pod__descriptor, item, UNKNOWN_FIELDS_IGNORED, &arena, &visiting->err);
    const ObjectMeta *meta = pod ? pod->metadata : NULL;
    if (meta && !string_is_empty(meta->name) && !string_is_empty(meta->namespace_)) {
        visiting->visitor.visit(visiting->visitor.context, pod);
        return;
    }
    visiting->has_failed = true;
    if (pod)
        error_format(&visiting->err, "an item is not a pod");
}

int live_visit_pending_and_failed(struct live *live, const char *ns, struct pod_visitor visitor, struct error *err)
{
    struct visiting visiting = { .visitor = visitor };
    cleanup_free char *collection = object_path(KIND_POD, ns, NULL);
    cleanup_text struct text path = { 0 };
    text_printf(&path, "%s?fieldSelector=", collection);
    text_add_url_part(&path, "status.phase!=Running,status.phase!=Succeeded");
    int status = live_list(live->client, path.bytes, (struct list_visitor){ visit_pod, &visiting }, err);
    if (visiting.has_failed)
        *err = visiting.err;
    return status == 200 && !visiting.has_failed ? 0
                                                 : error_wrap(err, "%s: cannot list pods", client_server(live->client));
}
