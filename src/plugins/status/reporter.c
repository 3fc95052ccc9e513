#include "plugins/status/reporter.h"

#include <sys/param.h>

#include "base/log.h"

/* A status is written once its changes pause, or have gone on for long enough. */
#define QUIET_TIME (500 * MILLISECOND)
#define LONGEST_BATCH (10 * SECOND)
#define VIEW_POLL SECOND
#define LONGEST_RETRY (30 * SECOND)
/* Between writes of one and the same status, which another writer keeps undoing. */
#define LONGEST_REWRITE_DELAY (10 * MINUTE)

enum {
    MOST_PATCHES = 4, /* In flight, so that they never crowd out pods' conditions. */
};

/* One for each object. */
struct report {
    struct reporter *reporter;
    const struct object *object; /* The cache's. */
    struct action *patch;        /* In flight. */
    bool is_marked;              /* Then it is in the queue, unless a patch is in flight. */
    struct heap_link link;
    int64_t due, first_mark, last_mark;
    int64_t retry_at;
    unsigned failures, repeats;
    bool used_subresource;
    uint64_t patched_version; /* A hash. */
    uint64_t sent, written;   /* Hashes of the last status sent, and of the last that was accepted. */
    int64_t written_at;
};

struct reporter {
    struct plugin_run *run;
    const struct status_source *source;
    struct map reports; /* By name_key(). */
    struct heap queue;
    unsigned n_patches;
    bool said_forbidden, has_subresource;
    struct log_limit warnings;
};

static bool is_due_before(const struct heap_link *a, const struct heap_link *b, UNUSED const void *context)
{
    return CONTAINER_OF(a, struct report, link)->due < CONTAINER_OF(b, struct report, link)->due;
}

static struct report *first_due(const struct reporter *reporter)
{
    struct heap_link *first = heap_first(&reporter->queue);
    return first ? CONTAINER_OF(first, struct report, link) : NULL;
}

static void set_timer(struct reporter *reporter)
{
    const struct report *first = first_due(reporter);
    if (first && reporter->n_patches < MOST_PATCHES)
        scheduler_set_timer(reporter->run, first->due);
}

static void enqueue(struct report *report, int64_t due)
{
    report->is_marked = true;
    report->due = due;
    heap_push(&report->reporter->queue, &report->link);
}

static int64_t end_of_batch(const struct report *report)
{
    return MAX(MIN(report->last_mark + QUIET_TIME, report->first_mark + LONGEST_BATCH), report->retry_at);
}

static int64_t doubled(unsigned times, int64_t most)
{
    return MIN(SECOND << MIN(times, 20), most);
}

static void warn_of_failure(struct report *report, const struct reply *reply, int64_t now)
{
    struct reporter *reporter = report->reporter;
    const struct kind_info *info = kind_info(reporter->source->kind);
    if (reply->status == REPLY_FORBIDDEN && !reporter->said_forbidden) {
        reporter->said_forbidden = true;
        cleanup_free char *problem =
            xasprintf("the scheduler needs the RBAC rule {apiGroups: [\"%s\"], resources: [%s%s], verbs: [patch]}",
                      info->group, info->resource, report->used_subresource ? "/status" : "");
        log_warning("Cannot write a status", LOG_TEXT("err", reply->message), LOG_TEXT("problem", problem));
    }
    /* A first failure most often means that the object has just gone. */
    if (reply->status != REPLY_FORBIDDEN && reply->status != REPLY_CONFLICT && report->failures > 0 &&
        log_limit_allows(&reporter->warnings, now))
        log_warning("Cannot write a status", LOG_TEXT("resource", kind_title(reporter->source->kind)),
                    LOG_NAME("name", report->object->ns, report->object->name), LOG_TEXT("err", reply->message));
}

/* Where there is a subresource, the server accepts a status that is sent to the object itself, and drops it. */
static bool had_no_effect(const struct report *report, const struct reply *reply)
{
    json_object *object = json_tokener_parse(reply->body);
    const char *version =
        json_object_get_string(json_object_object_get(json_object_object_get(object, "metadata"), "resourceVersion"));
    bool is_unchanged = version && hash_string(version) == report->patched_version;
    json_object_put(object);
    return is_unchanged;
}

static void on_reply(struct action *action, const struct reply *reply)
{
    struct report *report = action->context;
    struct reporter *reporter = report->reporter;
    int64_t now = scheduler_now(reporter->run->scheduler);
    report->patch = NULL;
    reporter->n_patches--;
    if (report->used_subresource && reply->status == REPLY_NOT_FOUND) /* The definition may have been replaced. */
        reporter->has_subresource = !reporter->source->may_lack_subresource;
    if (reply_succeeded(reply) && !report->used_subresource && had_no_effect(report, reply)) {
        reporter->has_subresource = report->is_marked = true;
    } else if (reply_succeeded(reply)) {
        report->failures = 0;
        report->repeats = report->sent == report->written ? report->repeats + 1 : 0;
        report->written = report->sent;
        report->written_at = now;
    } else {
        warn_of_failure(report, reply, now);
        report->retry_at = now + doubled(report->failures++, LONGEST_RETRY);
    }
    if (report->is_marked || report->failures > 0)
        enqueue(report, end_of_batch(report));
    set_timer(reporter);
}

static json_object *new_merge_patch(const char *resource_version, json_object *status)
{
    json_object *patch = json_object_new_object();
    json_set_text(json_set_map(patch, "metadata"), "resourceVersion", resource_version);
    json_set(patch, "status", status);
    return patch;
}

/* A status builds on the one before it, so it is written only over the version that it was worked out from. */
static void send_patch(struct report *report, json_object *status)
{
    const struct object *object = report->object;
    static const char *const types[] = { [PATCH_WHOLE] = "application/json-patch+json",
                                         [PATCH_MERGE] = "application/merge-patch+json",
                                         [PATCH_STRATEGIC] = "application/strategic-merge-patch+json" };
    const struct status_source *source = report->reporter->source;
    char *body = json_finish(source->patch == PATCH_WHOLE ? json_new_status_patch(object->version, status)
                                                          : new_merge_patch(object->version, status));
    report->used_subresource = report->reporter->has_subresource;
    report->patched_version = hash_string(object->version);
    cleanup_free char *path = object_path_in(object->kind, object->api_version, object->ns, object->name);
    report->patch = action_create_request("PATCH", xasprintf("%s%s", path, report->used_subresource ? "/status" : ""),
                                          types[source->patch], body);
    report->patch->is_minor = true;
    report->patch->done = on_reply;
    report->patch->context = report;
    report->reporter->n_patches++;
    scheduler_send(report->reporter->run->scheduler, report->patch);
}

/* Without the stamps of its conditions, which differ each time that the same status is written. */
static uint64_t hash_status(json_object *status)
{
    json_object *copy = NULL, *conditions = NULL;
    json_object_deep_copy(status, &copy, NULL);
    json_object_object_get_ex(copy, "conditions", &conditions);
    for (size_t i = 0; conditions && i < json_object_array_length(conditions); i++) {
        json_object_object_del(json_object_array_get_idx(conditions, i), "lastTransitionTime");
        json_object_object_del(json_object_array_get_idx(conditions, i), "transitionID");
    }
    uint64_t hash = hash_string(json_object_to_json_string(copy));
    json_object_put(copy);
    return hash;
}

static void reconcile(struct report *report, int64_t now)
{
    json_object *status = report->reporter->source->describe(report->reporter->run, report->object);
    if (!status) {
        report->failures = 0;
        return;
    }
    report->sent = hash_status(status);
    int64_t rewrite_at = report->written_at + doubled(report->repeats + 1, LONGEST_REWRITE_DELAY);
    if (report->sent == report->written && now < rewrite_at)
        enqueue(report, rewrite_at);
    else
        send_patch(report, json_object_get(status));
    json_object_put(status);
}

static bool may_write(const struct reporter *reporter)
{
    const struct scheduler *scheduler = reporter->run->scheduler;
    kind_set views = reporter->source->needs | KIND_BIT(reporter->source->kind);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if ((views & KIND_BIT(kind)) && !scheduler_view_is_current(scheduler, kind))
            return false;
    return !scheduler_is_standby(scheduler);
}

void reporter_run(struct reporter *reporter)
{
    struct plugin_run *self = reporter->run;
    int64_t now = scheduler_now(self->scheduler);
    if (first_due(reporter) && !may_write(reporter)) {
        scheduler_set_timer(self, now + VIEW_POLL);
        return;
    }
    struct report *report;
    while (reporter->n_patches < MOST_PATCHES && (report = first_due(reporter)) && report->due <= now) {
        heap_remove(&reporter->queue, &report->link);
        report->is_marked = false;
        if (end_of_batch(report) > now)
            enqueue(report, end_of_batch(report));
        else
            reconcile(report, now);
    }
    set_timer(reporter);
}

void reporter_mark(struct reporter *reporter, const char *ns, const char *name)
{
    struct report *report = map_get(&reporter->reports, name_key(ns, name));
    if (!report)
        return;
    report->last_mark = scheduler_now(reporter->run->scheduler);
    if (report->is_marked && !report->patch) {
        if (report->due <= MAX(report->last_mark + QUIET_TIME, report->retry_at))
            return;
        heap_remove(&reporter->queue, &report->link); /* Only the same status again is delayed. */
        report->is_marked = false;
    }
    if (!report->is_marked)
        report->first_mark = report->last_mark;
    report->is_marked = true;
    if (!report->patch) {
        enqueue(report, end_of_batch(report));
        set_timer(reporter);
    }
}

static void discard(struct report *report)
{
    if (report->patch) {
        action_cancel(report->patch);
        report->reporter->n_patches--;
    } else if (report->is_marked) {
        heap_remove(&report->reporter->queue, &report->link);
    }
    free(report);
}

void reporter_follow(struct reporter *reporter, const struct change *change)
{
    const struct object *before = change->before, *after = change->after;
    if (before && !(after && string_equals(before->uid, after->uid))) {
        discard(map_remove(&reporter->reports, name_key(before->ns, before->name)));
        set_timer(reporter);
    }
    if (!after)
        return;
    struct report *report = map_get(&reporter->reports, name_key(after->ns, after->name));
    if (!report) {
        report = xmalloc(sizeof(*report));
        *report = (struct report){ .reporter = reporter };
        map_put(&reporter->reports, name_key(after->ns, after->name), report);
    }
    report->object = after;
    reporter_mark(reporter, after->ns, after->name);
}

struct reporter *reporter_create(struct plugin_run *self, const struct status_source *source)
{
    struct reporter *reporter = xmalloc(sizeof(*reporter));
    *reporter = (struct reporter){ .run = self,
                                   .source = source,
                                   .has_subresource = !source->may_lack_subresource,
                                   .queue = { .before = is_due_before } };
    return reporter;
}

void reporter_destroy(void *shared)
{
    struct reporter *reporter = shared;
    map_for_each (struct report, report, &reporter->reports)
        discard(report);
    map_free(&reporter->reports);
    heap_free(&reporter->queue);
    free(reporter);
}
