/* Keeping track of foreign pods. Without any, a change costs a few comparisons. */
#include "plugins/yield/foreign_pods.h"

#include "api/signature.h"
#include "base/atom.h"

/* A pod that an otherwise busy scheduler leaves this long is waiting for something other than its turn. */
#define FRESH_FOR MINUTE
/* Pods come in bursts, and the next of one may be decided before the other scheduler has seen our Binding. */
#define JUST_BOUND_FOR (100 * MILLISECOND)
/* Devices that appear wake both schedulers. The other has written its choice by then. */
#define DEVICES_OPEN_FOR SECOND

enum state {
    STATE_NONE,
    STATE_FRESH,
    STATE_JUST_BOUND,
    STATE_REFUSED
};

struct foreign_pod {
    struct link link;
    const struct pod *pod;
    struct foreign_group *group;
    enum state state;
    int64_t expires;
};

/* Of devices, it only matters whether a pod has claims. */
static uint64_t group_key(const struct pod *pod)
{
    return hash_combine(
        pod_signature(pod, SIGNATURE_REQUESTS | SIGNATURE_RULES | SIGNATURE_PRIORITY | SIGNATURE_SCHEDULER),
        pod->common->claims != NULL);
}

static struct foreign_group *join_group(struct foreign_pods *foreign_pods, const struct pod *pod, bool uses_devices)
{
    uint64_t key = group_key(pod) + uses_devices;
    struct foreign_group *group = map_get(&foreign_pods->groups, key);
    if (group)
        return group;
    struct foreign_scheduler *scheduler = map_get(&foreign_pods->schedulers, map_key(pod->common->scheduler_name));
    if (!scheduler) {
        scheduler = xcalloc(1, sizeof(*scheduler));
        scheduler->name = pod->common->scheduler_name; /* Its groups' samples keep it alive. */
        map_put(&foreign_pods->schedulers, map_key(scheduler->name), scheduler);
    }
    scheduler->n_groups++;
    group = xmalloc(sizeof(*group));
    *group = (struct foreign_group){
        .key = key, .uses_devices = uses_devices, .sample = object_ref(pod), .scheduler = scheduler
    };
    map_put(&foreign_pods->groups, group->key, group);
    list_append(&foreign_pods->group_list, &group->link);
    return group;
}

static void drop_group_if_empty(struct foreign_pods *foreign_pods, struct foreign_group *group)
{
    if (group->n_fresh + group->n_refused > 0)
        return;
    if (--group->scheduler->n_groups == 0)
        free(map_remove(&foreign_pods->schedulers, map_key(group->scheduler->name)));
    map_remove(&foreign_pods->groups, group->key);
    list_remove(&foreign_pods->group_list, &group->link);
    object_unref(group->sample);
    free(group);
}

static void add_to_totals(struct foreign_totals *totals, const struct foreign_pod *foreign, int delta)
{
    const struct pod *pod = foreign->pod;
    totals->n_pods += delta;
    totals->n_with_ports += pod->constraints->n_ports > 0 ? delta : 0;
    totals->n_with_claims += foreign->group->uses_devices ? delta : 0;
    for (size_t i = 0; i < pod->requests->count; i++) {
        const struct request *request = &pod->requests->items[i];
        if (request->amount <= 0)
            continue;
        __int128 *sum = map_get(&totals->amounts, map_key(request->resource));
        if (!sum)
            map_put(&totals->amounts, map_key(request->resource), sum = xcalloc(1, sizeof(*sum)));
        *sum += (__int128)delta * request->amount;
        if (*sum == 0)
            free(map_remove(&totals->amounts, map_key(request->resource)));
    }
}

__int128 foreign_totals_amount(const struct foreign_totals *totals, const char *resource)
{
    const __int128 *sum = map_get(&totals->amounts, map_key(resource));
    return sum ? *sum : 0;
}

static void count(struct foreign_pods *foreign_pods, struct foreign_pod *foreign, int delta)
{
    struct foreign_scheduler *scheduler = foreign->group->scheduler;
    add_to_totals(foreign->state == STATE_REFUSED ? &scheduler->refused : &scheduler->fresh, foreign, delta);
    if (foreign->state == STATE_REFUSED) {
        foreign->group->n_refused += delta;
        foreign_pods->n_refused += delta;
        return;
    }
    foreign->group->n_fresh += delta;
    scheduler->n_unanswered += foreign->state == STATE_FRESH ? delta : 0;
    (delta > 0 ? list_append : list_remove)(
        foreign->state == STATE_FRESH ? &foreign_pods->fresh : &foreign_pods->just_bound, &foreign->link);
}

static void add(struct foreign_pods *foreign_pods, struct scheduler *scheduler, const struct pod *pod, enum state state)
{
    int64_t now = scheduler_now(scheduler);
    struct foreign_pod *foreign = xmalloc(sizeof(*foreign));
    *foreign = (struct foreign_pod){ .pod = object_ref(pod),
                                     .group = join_group(foreign_pods, pod,
                                                         pod_may_use_devices(scheduler_cache(scheduler), pod)),
                                     .state = state,
                                     .expires = now + (state == STATE_FRESH ? FRESH_FOR : JUST_BOUND_FOR) };
    if (state != STATE_FRESH || foreign->group->scheduler->n_unanswered == 0)
        foreign->group->scheduler->silent_since = now;
    count(foreign_pods, foreign, +1);
    map_add(&foreign_pods->by_uid, hash_string(pod->meta.uid), foreign);
}

static void drop(struct foreign_pods *foreign_pods, struct foreign_pod *foreign)
{
    count(foreign_pods, foreign, -1);
    drop_group_if_empty(foreign_pods, foreign->group);
    map_drop(&foreign_pods->by_uid, hash_string(foreign->pod->meta.uid), foreign);
    object_unref(foreign->pod);
    free(foreign);
}

static bool has_uid(const void *foreign, const void *uid)
{
    return string_equals(((const struct foreign_pod *)foreign)->pod->meta.uid, uid);
}

static struct foreign_pod *find_pod(const struct foreign_pods *foreign_pods, const struct pod *pod)
{
    return map_find(&foreign_pods->by_uid, hash_string(pod->meta.uid), has_uid, pod->meta.uid);
}

static enum state state_of(const struct pod *pod)
{
    if (!pod || pod->meta.deleting || pod->constraints->n_gates > 0)
        return STATE_NONE;
    if (pod->node_name)
        return STATE_JUST_BOUND;
    /* The API server's mark of a gated pod stays until the first verdict. After an error, a scheduler tries again. */
    return string_equals(pod->common->verdict_reason, "Unschedulable") ? STATE_REFUSED : STATE_FRESH;
}

static void observe_pod(struct foreign_pods *foreign_pods, struct scheduler *scheduler, const struct pod *before,
                        const struct pod *after)
{
    enum state was = state_of(before), is = state_of(after);
    if (was == is && (is == STATE_NONE || group_key(before) == group_key(after)))
        return;
    struct foreign_pod *foreign = find_pod(foreign_pods, before ? before : after);
    if (foreign)
        drop(foreign_pods, foreign);
    bool is_long_ignored = is == STATE_FRESH && !before && !scheduler_is_ready(scheduler) &&
                           after->meta.created < scheduler_wall_time(scheduler) - FRESH_FOR;
    if (is != STATE_NONE && !is_long_ignored)
        add(foreign_pods, scheduler, after, is);
}

static void forget_freed_node(struct foreign_pods *foreign_pods, struct freed_node *freed)
{
    list_remove(&foreign_pods->freed_nodes, &freed->link);
    map_remove(&foreign_pods->freed_by_name, map_key(freed->node_name));
    atom_unref(freed->node_name);
    free(freed);
}

static void note_freed_node(struct foreign_pods *foreign_pods, const struct change *change, int64_t now)
{
    struct freed_node *freed = map_get(&foreign_pods->freed_by_name, map_key(change->node->name));
    if (freed) {
        list_remove(&foreign_pods->freed_nodes, &freed->link);
    } else {
        freed = xcalloc(1, sizeof(*freed));
        freed->node_name = atom_ref(change->node->name);
        map_put(&foreign_pods->freed_by_name, map_key(freed->node_name), freed);
    }
    freed->time = now;
    if (change->what & (CHANGE_NODE_ADDED | CHANGE_NODE_LABELS | CHANGE_NODE_TAINTS))
        freed->admitting_since = now;
    list_append(&foreign_pods->freed_nodes, &freed->link);
}

/* A pod that is deleted as soon as it is bound is no sign of a burst. */
static void forget_just_bound(struct foreign_pods *foreign_pods, const struct pod *pod)
{
    struct foreign_pod *foreign = find_pod(foreign_pods, pod);
    if (foreign && foreign->state == STATE_JUST_BOUND)
        drop(foreign_pods, foreign);
}

static bool frees_devices(const struct change *change)
{
    if (change->what != CHANGE_OBJECT(KIND_RESOURCE_CLAIM))
        return (change->what == CHANGE_OBJECT(KIND_DEVICE_TAINT_RULE) ? change->before : change->after) != NULL;
    const struct resource_claim *before = (const struct resource_claim *)change->before,
                                *after = (const struct resource_claim *)change->after;
    return before && before->allocation && !(after && after->allocation);
}

void foreign_pods_observe(struct foreign_pods *foreign_pods, struct plugin_run *run, const struct change *change)
{
    if (change->what & CHANGE_KINDS(DEVICE_KINDS)) {
        if (foreign_pods->n_refused > 0 && frees_devices(change) && scheduler_is_ready(run->scheduler))
            foreign_pods->devices_open_until = scheduler_now(run->scheduler) + DEVICES_OPEN_FOR;
        return;
    }
    if (change->what == CHANGE_POD_REMOVED && !change->is_nominee && foreign_pods->just_bound.count > 0)
        forget_just_bound(foreign_pods, change->pod_before);
    bool of_node = change->what & CHANGES_OF_NODES;
    bool has_takers = foreign_pods->groups.count > 0 || (of_node && run->cache->objects[KIND_DAEMON_SET].count > 0);
    if (change->what != CHANGE_FOREIGN_POD && !has_takers)
        return;
    int64_t now = scheduler_now(run->scheduler);
    foreign_pods_expire(foreign_pods, now);
    /* The room of a pod that was never bound was never taken, as far as the other scheduler knows. */
    if (change->what == CHANGE_FOREIGN_POD)
        observe_pod(foreign_pods, run->scheduler, change->pod_before, change->pod_after);
    else if ((of_node || change->pod_before->node_name) && scheduler_is_ready(run->scheduler))
        note_freed_node(foreign_pods, change, now);
}

void foreign_pods_expire(struct foreign_pods *foreign_pods, int64_t now)
{
    struct list *const lists[] = { &foreign_pods->fresh, &foreign_pods->just_bound };
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        for (struct foreign_pod *foreign;
             (foreign = list_first(lists[i], struct foreign_pod, link)) && foreign->expires <= now;)
            drop(foreign_pods, foreign);
    for (struct freed_node *freed; (freed = list_first(&foreign_pods->freed_nodes, struct freed_node, link)) &&
                                   freed->time <= now - LONGEST_WINDOW;)
        forget_freed_node(foreign_pods, freed);
}

bool foreign_pods_have_freed_nodes(const struct foreign_pods *foreign_pods, int64_t now, int64_t window)
{
    const struct freed_node *newest = link_owner(foreign_pods->freed_nodes.last, offsetof(struct freed_node, link));
    return newest && now - newest->time < window;
}

bool foreign_pods_may_want_devices(const struct foreign_pods *foreign_pods, int64_t now, int64_t window)
{
    map_for_each (const struct foreign_scheduler, scheduler, &foreign_pods->schedulers)
        if ((scheduler->fresh.n_with_claims > 0 && foreign_scheduler_is_active(scheduler, now, window)) ||
            (scheduler->refused.n_with_claims > 0 && now < foreign_pods->devices_open_until))
            return true;
    return false;
}

int64_t foreign_pods_choosing_devices_since(const struct foreign_pods *foreign_pods, int64_t now, int64_t window)
{
    int64_t since = NEVER;
    map_for_each (const struct foreign_scheduler, scheduler, &foreign_pods->schedulers)
        if (scheduler->refused.n_with_claims > 0 && now < foreign_pods->devices_open_until)
            since = foreign_pods->devices_open_until - DEVICES_OPEN_FOR;
    list_for_each (struct foreign_pod, foreign, &foreign_pods->fresh, link)
        if (foreign->group->uses_devices && foreign_scheduler_is_active(foreign->group->scheduler, now, window))
            return foreign->expires - FRESH_FOR < since ? foreign->expires - FRESH_FOR : since;
    return since;
}

void foreign_pods_free(struct foreign_pods *foreign_pods)
{
    foreign_pods_expire(foreign_pods, NEVER);
    cleanup_free void **refused = map_values(&foreign_pods->by_uid);
    for (void **each = refused; *each; each++)
        drop(foreign_pods, *each);
}
