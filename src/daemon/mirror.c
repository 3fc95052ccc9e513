#include "daemon/mirror.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "client/watcher.h"

/* How long pods wait for a list of another kind, once pods and nodes are known. */
#define LIST_PATIENCE (5 * SECOND)

struct mirror {
    struct client *client;
    struct watch_handlers handlers;
    struct scheduler *scheduler;
    struct watcher *watchers[KIND_COUNT];
    kind_set watched;           /* By a watcher of their own, or by one that shows them too. */
    char *problems[KIND_COUNT]; /* What was last logged of each kind, so that it is said once. */
    bool refused[KIND_COUNT];
    int64_t stale_since[KIND_COUNT]; /* 0 while it is current. */
    int64_t essentials_since;        /* When pods or nodes last became current. */
    uint64_t n_objects;
};

static void note_stale(struct mirror *mirror, enum kind kind)
{
    if (!mirror->stale_since[kind])
        mirror->stale_since[kind] = clock_steady();
}

static void on_list(void *context, enum kind kind)
{
    struct mirror *mirror = context;
    note_stale(mirror, kind);
    for (enum kind shown = 0; shown < KIND_COUNT; shown++)
        if (KIND_BIT(shown) & kinds_shown_by(kind))
            scheduler_view_listing(mirror->scheduler, shown);
}

static void stop_watching(struct mirror *mirror, enum kind kind)
{
    watcher_destroy(take_ptr(&mirror->watchers[kind]));
    free(take_ptr(&mirror->problems[kind]));
}

static void start_watching(struct mirror *mirror, enum kind kind)
{
    if ((mirror->watched & KIND_BIT(kind)) || !(scheduler_kinds(mirror->scheduler) & KIND_BIT(kind)))
        return;
    for (enum kind narrower = 0; narrower < KIND_COUNT; narrower++)
        if (KIND_BIT(narrower) & mirror->watched & kinds_shown_by(kind))
            stop_watching(mirror, narrower);
    mirror->watched |= kinds_shown_by(kind);
    mirror->watchers[kind] = watcher_create(mirror->client, kind, &mirror->handlers);
    on_list(mirror, kind);
}

/* A finished pod's kind follows from its labels and annotations, which can change. */
static void forget_finished(struct mirror *mirror, const struct object *object, kind_set kept)
{
    kind_set kinds = mirror->watchers[KIND_FINISHED_OTHER] ? FINISHED_KINDS : KIND_BIT(object->kind);
    for (enum kind each = KIND_FINISHED_MEMBER; each <= KIND_FINISHED_OTHER; each++)
        if (KIND_BIT(each) & kinds & ~kept)
            scheduler_delete(mirror->scheduler,
                             &(struct object){ .kind = (uint8_t)each, .ns = object->ns, .name = object->name });
}

static void on_put(void *context, const struct object *object)
{
    struct mirror *mirror = context;
    mirror->n_objects++;
    bool is_kept = !is_finished_non_member(object);
    if (KIND_BIT(object->kind) & FINISHED_KINDS)
        forget_finished(mirror, object, is_kept ? KIND_BIT(object->kind) : 0);
    if (is_kept)
        scheduler_put(mirror->scheduler, object);
    enum kind needed = finished_kind_needed_by(object);
    if (needed != KIND_POD)
        start_watching(mirror, needed);
    if (object->kind == KIND_POD && ((const struct pod *)object)->owner_kind == OWNER_JOB)
        start_watching(mirror, KIND_JOB);
}

static void on_delete(void *context, const struct object *object)
{
    struct mirror *mirror = context;
    mirror->n_objects++;
    scheduler_delete(mirror->scheduler, object);
}

static void on_current(void *context, enum kind kind)
{
    struct mirror *mirror = context;
    if (mirror->problems[kind])
        log_info("Watching again", LOG_TEXT("resource", kind_title(kind)));
    free(take_ptr(&mirror->problems[kind]));
    mirror->refused[kind] = false;
    mirror->stale_since[kind] = 0;
    if (KIND_BIT(kind) & ESSENTIAL_KINDS)
        mirror->essentials_since = clock_steady();
    for (enum kind shown = 0; shown < KIND_COUNT; shown++)
        if (KIND_BIT(shown) & kinds_shown_by(kind))
            scheduler_view_current(mirror->scheduler, shown);
}

/* Pods' conditions repeat this, so it leaves out the server's words, which change from try to try. */
static char *describe_problem(enum kind kind, int status)
{
    const struct kind_info *info = kind_info(kind);
    if (status == REPLY_FORBIDDEN)
        return xasprintf("the scheduler may not read %s: it needs the RBAC rule {apiGroups: [\"%s\"], resources: [%s], "
                         "verbs: [list, watch]}",
                         info->resource, info->group, info->resource);
    if (status == REPLY_NOT_FOUND)
        return kind_describe_absence(kind);
    return xasprintf("the scheduler cannot read %s at present", info->resource);
}

static void on_stale(void *context, enum kind kind, int status, const char *message)
{
    struct mirror *mirror = context;
    if (status == REPLY_NOT_FOUND && kind_info(kind)->is_empty_if_absent) {
        on_list(mirror, kind);
        on_current(mirror, kind);
        return;
    }
    char *problem = describe_problem(kind, status);
    bool is_refused = status == REPLY_FORBIDDEN || status == REPLY_NOT_FOUND;
    bool is_done_without = is_refused && kind_info(kind)->is_dispensable;
    bool is_ordinary = is_done_without || (status == REPLY_NOT_FOUND && kind_info(kind)->is_optional);
    if (is_done_without && !string_equals(problem, mirror->problems[kind]))
        log_info("Doing without", LOG_TEXT("resource", kind_title(kind)), LOG_TEXT("problem", problem));
    if (!is_ordinary && !string_equals(problem, mirror->problems[kind]))
        log_warning("Cannot watch", LOG_TEXT("resource", kind_title(kind)), LOG_TEXT("problem", problem),
                    LOG_TEXT("err", message));
    free(mirror->problems[kind]);
    mirror->problems[kind] = problem;
    mirror->refused[kind] = is_refused && !is_ordinary;
    if (is_ordinary)
        mirror->stale_since[kind] = 0;
    else
        note_stale(mirror, kind);
    for (enum kind shown = 0; shown < KIND_COUNT; shown++)
        if (KIND_BIT(shown) & kinds_shown_by(kind))
            scheduler_view_unavailable(mirror->scheduler, shown, problem, is_refused);
}

struct mirror *mirror_create(struct client *client, struct scheduler *scheduler)
{
    struct mirror *mirror = xcalloc(1, sizeof(*mirror));
    mirror->scheduler = scheduler;
    mirror->client = client;
    mirror->handlers = (struct watch_handlers){ on_list, on_put, on_delete, on_current, on_stale, mirror };
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (!(KIND_BIT(kind) & ON_DEMAND_KINDS))
            start_watching(mirror, kind);
    return mirror;
}

void mirror_relist(struct mirror *mirror)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (mirror->watchers[kind]) {
            watcher_relist(mirror->watchers[kind]);
            on_list(mirror, kind);
        }
    }
}

int64_t mirror_excuse_slow_lists(struct mirror *mirror)
{
    int64_t next = NEVER;
    if (mirror->stale_since[KIND_POD] || mirror->stale_since[KIND_NODE])
        return next;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (!mirror->stale_since[kind] || mirror->problems[kind] || (KIND_BIT(kind) & ON_DEMAND_KINDS))
            continue;
        int64_t due = MAX(mirror->stale_since[kind], mirror->essentials_since) + LIST_PATIENCE;
        if (due <= clock_steady())
            on_stale(mirror, kind, 0, "its list is taking a long time");
        next = MIN(next, due);
    }
    return next;
}

void mirror_write_metrics(const struct mirror *mirror, struct text *out)
{
    const char *name = "berth_watch_stale_seconds";
    metric_head(out, name, "gauge", "How long the view of a resource has been out of date; 0 while it is current.");
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (mirror->watchers[kind])
            metric_sample(out, name, LABELS("resource", kind_title(kind)),
                          mirror->stale_since[kind] ? in_seconds(clock_steady() - mirror->stale_since[kind]) : 0);
    name = "berth_api_missing";
    metric_head(out, name, "gauge", "1 if a resource is forbidden to Berth, or a required one is not served.");
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (mirror->watchers[kind])
            metric_sample(out, name, LABELS("resource", kind_title(kind)), mirror->refused[kind]);
}

void mirror_destroy(struct mirror *mirror)
{
    if (!mirror)
        return;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (mirror->watchers[kind])
            watcher_destroy(mirror->watchers[kind]);
        free(mirror->problems[kind]);
    }
    free(mirror);
}

uint64_t mirror_objects_read(const struct mirror *mirror)
{
    return mirror->n_objects;
}

const char *mirror_pod_version(const struct mirror *mirror)
{
    return watcher_version(mirror->watchers[KIND_POD]);
}
