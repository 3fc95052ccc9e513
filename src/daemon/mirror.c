#include "daemon/mirror.h"

#include "base/log.h"
#include "client/watcher.h"

enum {
    FORBIDDEN = 403,
    NOT_FOUND = 404
};

struct mirror {
    struct scheduler *scheduler;
    struct watcher *watchers[KIND_COUNT];
    char *problems[KIND_COUNT]; /* What was last logged of each kind, so that it is said once. */
};

static void on_list(void *context, enum kind kind)
{
    struct mirror *mirror = context;
    scheduler_view_listing(mirror->scheduler, kind);
}

static void on_put(void *context, const struct object *object)
{
    struct mirror *mirror = context;
    scheduler_put(mirror->scheduler, object);
}

static void on_delete(void *context, const struct object *object)
{
    struct mirror *mirror = context;
    scheduler_delete(mirror->scheduler, object);
}

static void on_current(void *context, enum kind kind)
{
    struct mirror *mirror = context;
    if (mirror->problems[kind])
        log_info("Watching again", LOG_TEXT("resource", kind_info(kind)->resource));
    free(take_ptr(&mirror->problems[kind]));
    scheduler_view_current(mirror->scheduler, kind);
}

/* Pods' conditions repeat this, so it leaves out the server's words, which change from try to try. */
static char *describe_problem(enum kind kind, int status)
{
    const struct kind_info *info = kind_info(kind);
    if (status == FORBIDDEN)
        return xasprintf("the scheduler may not read %s: it needs the RBAC rule {apiGroups: [\"%s\"], resources: [%s], "
                         "verbs: [list, watch]}",
                         info->resource, info->group, info->resource);
    if (status == NOT_FOUND)
        return xasprintf("the API server does not serve %s in %s%s%s", info->resource, info->group,
                         *info->group ? "/" : "", info->version);
    return xasprintf("the scheduler cannot read %s at present", info->resource);
}

static void on_stale(void *context, enum kind kind, int status, const char *message)
{
    struct mirror *mirror = context;
    char *problem = describe_problem(kind, status);
    if (!string_equals(problem, mirror->problems[kind]))
        log_warning("Cannot watch", LOG_TEXT("resource", kind_info(kind)->resource), LOG_TEXT("problem", problem),
                    LOG_TEXT("err", message));
    free(mirror->problems[kind]);
    mirror->problems[kind] = problem;
    scheduler_view_unavailable(mirror->scheduler, kind, problem, status == FORBIDDEN || status == NOT_FOUND);
}

struct mirror *mirror_create(struct client *client, struct scheduler *scheduler)
{
    struct mirror *mirror = xcalloc(1, sizeof(*mirror));
    mirror->scheduler = scheduler;
    struct watch_handlers handlers = { on_list, on_put, on_delete, on_current, on_stale, mirror };
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (scheduler_kinds(scheduler) & KIND_BIT(kind))
            mirror->watchers[kind] = watcher_create(client, kind, &handlers);
    return mirror;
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
