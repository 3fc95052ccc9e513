/* Keeping track of rivals. Without any, a change costs a few comparisons. */
#include "plugins/yield/rivals.h"

#include "base/atom.h"

/* A pod that an otherwise busy scheduler leaves this long is waiting for something other than its turn. */
#define FRESH_FOR MINUTE
/* Pods come in bursts, and the next of one may be decided before the other scheduler has seen our Binding. */
#define LINGER_FOR (100 * MILLISECOND)
/* Devices that appear wake both schedulers. The other has written its choice by then. */
#define DEVICES_OPEN_FOR SECOND

struct rival_scheduler {
    const char *name;
    int64_t silent_since; /* Its last answer, or when it last got work after having none. */
    uint32_t n_groups, n_unanswered;
};

enum standing {
    STANDING_NONE,
    STANDING_FRESH,
    STANDING_LINGERING,
    STANDING_REFUSED
};

struct rival {
    struct link link;
    const struct pod *pod;
    struct rival_group *group;
    enum standing standing;
    int64_t expires;
};

static uint64_t group_key(const struct pod *pod)
{
    uint64_t hash = hash_combine(name_key(pod->scheduler_name, NULL) + (pod->claims != NULL), (uint64_t)pod->priority);
    return hash_combine(hash_combine(hash_combine(hash, map_key(pod->requests)), map_key(pod->node_rules)),
                        map_key(pod->constraints));
}

static struct rival_group *join_group(struct rivals *rivals, const struct pod *pod)
{
    struct rival_group *group = map_get(&rivals->groups, group_key(pod));
    if (group)
        return group;
    struct rival_scheduler *scheduler = map_get(&rivals->schedulers, map_key(pod->scheduler_name));
    if (!scheduler) {
        scheduler = xcalloc(1, sizeof(*scheduler));
        scheduler->name = pod->scheduler_name; /* Its groups' samples keep it alive. */
        map_put(&rivals->schedulers, map_key(scheduler->name), scheduler);
    }
    scheduler->n_groups++;
    group = xmalloc(sizeof(*group));
    *group = (struct rival_group){ .key = group_key(pod), .sample = object_ref(pod), .scheduler = scheduler };
    map_put(&rivals->groups, group->key, group);
    return group;
}

static void drop_group_if_empty(struct rivals *rivals, struct rival_group *group)
{
    if (group->n_fresh + group->n_refused > 0)
        return;
    if (--group->scheduler->n_groups == 0)
        free(map_remove(&rivals->schedulers, map_key(group->scheduler->name)));
    map_remove(&rivals->groups, group->key);
    object_unref(group->sample);
    free(group);
}

static void count(struct rivals *rivals, struct rival *rival, int delta)
{
    if (rival->standing == STANDING_REFUSED) {
        rival->group->n_refused += delta;
        rivals->n_refused += delta;
        return;
    }
    rival->group->n_fresh += delta;
    rival->group->scheduler->n_unanswered += rival->standing == STANDING_FRESH ? delta : 0;
    (delta > 0 ? list_append : list_remove)(rival->standing == STANDING_FRESH ? &rivals->fresh : &rivals->lingering,
                                            &rival->link);
}

static void add(struct rivals *rivals, const struct pod *pod, enum standing standing, int64_t now)
{
    struct rival *rival = xmalloc(sizeof(*rival));
    *rival = (struct rival){ .pod = object_ref(pod),
                             .group = join_group(rivals, pod),
                             .standing = standing,
                             .expires = now + (standing == STANDING_FRESH ? FRESH_FOR : LINGER_FOR) };
    if (standing != STANDING_FRESH || rival->group->scheduler->n_unanswered == 0)
        rival->group->scheduler->silent_since = now;
    count(rivals, rival, +1);
    map_add(&rivals->by_uid, hash_string(pod->meta.uid), rival);
}

static void drop(struct rivals *rivals, struct rival *rival)
{
    count(rivals, rival, -1);
    drop_group_if_empty(rivals, rival->group);
    map_drop(&rivals->by_uid, hash_string(rival->pod->meta.uid), rival);
    object_unref(rival->pod);
    free(rival);
}

static bool has_uid(const void *rival, const void *uid)
{
    return string_equals(((const struct rival *)rival)->pod->meta.uid, uid);
}

static struct rival *find_rival(const struct rivals *rivals, const struct pod *pod)
{
    return map_find(&rivals->by_uid, hash_string(pod->meta.uid), has_uid, pod->meta.uid);
}

static enum standing standing_of(const struct pod *pod)
{
    if (!pod || pod->meta.deleting || pod->constraints->n_gates > 0)
        return STANDING_NONE;
    if (pod->node_name)
        return STANDING_LINGERING;
    /* The API server's mark of a gated pod stays until the first verdict. After an error, a scheduler tries again. */
    return string_equals(pod->verdict_reason, "Unschedulable") ? STANDING_REFUSED : STANDING_FRESH;
}

static void observe_rival(struct rivals *rivals, struct scheduler *scheduler, const struct pod *before,
                          const struct pod *after)
{
    enum standing was = standing_of(before), is = standing_of(after);
    if (was == is && (is == STANDING_NONE || group_key(before) == group_key(after)))
        return;
    struct rival *rival = find_rival(rivals, before ? before : after);
    if (rival)
        drop(rivals, rival);
    bool is_long_ignored = is == STANDING_FRESH && !before && !scheduler_is_ready(scheduler) &&
                           after->meta.created < scheduler_wall_time(scheduler) - FRESH_FOR;
    if (is != STANDING_NONE && !is_long_ignored)
        add(rivals, after, is, scheduler_now(scheduler));
}

static void close_opening(struct rivals *rivals, struct opening *opening)
{
    list_remove(&rivals->openings, &opening->link);
    map_remove(&rivals->openings_by_node, map_key(opening->node_name));
    atom_unref(opening->node_name);
    free(opening);
}

static void open_room(struct rivals *rivals, const struct change *change, int64_t now)
{
    struct opening *opening = map_get(&rivals->openings_by_node, map_key(change->node->name));
    if (opening) {
        list_remove(&rivals->openings, &opening->link);
    } else {
        opening = xcalloc(1, sizeof(*opening));
        opening->node_name = atom_ref(change->node->name);
        map_put(&rivals->openings_by_node, map_key(opening->node_name), opening);
    }
    opening->time = now;
    if (change->what & (CHANGE_NODE_ADDED | CHANGE_NODE_LABELS | CHANGE_NODE_TAINTS))
        opening->admitting_since = now;
    list_append(&rivals->openings, &opening->link);
}

/* A pod that is deleted as soon as it is bound is no sign of a burst. */
static void stop_lingering(struct rivals *rivals, const struct pod *pod)
{
    struct rival *rival = find_rival(rivals, pod);
    if (rival && rival->standing == STANDING_LINGERING)
        drop(rivals, rival);
}

static bool frees_devices(const struct change *change)
{
    if (change->what != CHANGE_OBJECT(KIND_RESOURCE_CLAIM))
        return change->after != NULL;
    const struct resource_claim *before = (const struct resource_claim *)change->before,
                                *after = (const struct resource_claim *)change->after;
    return before && before->allocation && !(after && after->allocation);
}

void rivals_observe(struct rivals *rivals, struct plugin_run *run, const struct change *change)
{
    if (change->what & CHANGE_KINDS(DEVICE_KINDS)) {
        if (rivals->n_refused > 0 && frees_devices(change) && scheduler_is_ready(run->scheduler))
            rivals->devices_open_until = scheduler_now(run->scheduler) + DEVICES_OPEN_FOR;
        return;
    }
    if (change->what == CHANGE_POD_REMOVED && !change->is_nominee && rivals->lingering.count > 0)
        stop_lingering(rivals, change->pod_before);
    bool of_node = change->what & CHANGES_OF_NODES;
    bool has_takers = rivals->groups.count > 0 || (of_node && run->cache->objects[KIND_DAEMON_SET].count > 0);
    if (change->what != CHANGE_RIVAL && !has_takers)
        return;
    int64_t now = scheduler_now(run->scheduler);
    rivals_expire(rivals, now);
    /* The room of a pod that was never bound was never taken, as far as the other scheduler knows. */
    if (change->what == CHANGE_RIVAL)
        observe_rival(rivals, run->scheduler, change->pod_before, change->pod_after);
    else if ((of_node || change->pod_before->node_name) && scheduler_is_ready(run->scheduler))
        open_room(rivals, change, now);
}

void rivals_expire(struct rivals *rivals, int64_t now)
{
    struct list *const lists[] = { &rivals->fresh, &rivals->lingering };
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        for (struct rival *rival; (rival = list_first(lists[i], struct rival, link)) && rival->expires <= now;)
            drop(rivals, rival);
    for (struct opening *opening;
         (opening = list_first(&rivals->openings, struct opening, link)) && opening->time <= now - rivals->window;)
        close_opening(rivals, opening);
}

uint32_t rival_group_active(const struct rivals *rivals, const struct rival_group *group, int64_t now)
{
    return now - group->scheduler->silent_since < rivals->window ? group->n_fresh : 0;
}

bool rival_group_wants_devices(const struct rivals *rivals, const struct rival_group *group, int64_t now)
{
    return group->sample->claims &&
           (rival_group_active(rivals, group, now) > 0 || (group->n_refused > 0 && now < rivals->devices_open_until));
}

bool rivals_may_want_devices(const struct rivals *rivals, int64_t now)
{
    map_for_each (const struct rival_group, group, &rivals->groups)
        if (rival_group_wants_devices(rivals, group, now))
            return true;
    return false;
}

int64_t rivals_choosing_devices_since(const struct rivals *rivals, int64_t now)
{
    int64_t since = NEVER;
    map_for_each (const struct rival_group, group, &rivals->groups)
        if (group->sample->claims && group->n_refused > 0 && now < rivals->devices_open_until)
            since = rivals->devices_open_until - DEVICES_OPEN_FOR;
    list_for_each (struct rival, rival, &rivals->fresh, link)
        if (rival->pod->claims && rival_group_active(rivals, rival->group, now) > 0)
            return rival->expires - FRESH_FOR < since ? rival->expires - FRESH_FOR : since;
    return since;
}

void rivals_free(struct rivals *rivals)
{
    rivals_expire(rivals, NEVER);
    cleanup_free void **refused = map_values(&rivals->by_uid);
    for (void **each = refused; *each; each++)
        drop(rivals, *each);
}
