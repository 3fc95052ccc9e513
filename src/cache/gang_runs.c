/* The sums are kept as pods come and go, so that a change costs the same in a gang of any size. */
#include "cache/gang_runs.h"

#include <sys/param.h>

#include "base/atom.h"
#include "base/heap.h"
#include "cache/internal.h"

enum owner_state {
    OWNER_OVERLAPPED, /* It has no members, and its last pod finished after the run began. */
    OWNER_PRECEDED,   /* It has no members, and its pods had finished by then. */
    OWNER_LIVE,       /* It has members. */
    OWNER_ASSUMED,    /* It has a live owner's name, and one of them lacks a uid, as a manifest does. */
    OWNER_REPLACED,   /* A live owner has its name, with another uid. */
    OWNER_STATES,
};

struct owner {
    uint64_t uid;
    enum owner_state state;
    struct heap_link link;
    uint32_t n_members;
    struct finished_counts finished;
    struct map succeeded;                 /* struct finished_member */
    bool is_in_parts;                     /* The gang's roles and subgroups count those. */
    int64_t first_created, last_finished; /* Wall times. Deleting some of its pods does not move them. */
};

typedef VEC(struct owner) owner_list;

/* It lives while the gang has members or finished pods. */
struct gang_run {
    struct map namesakes; /* An owner_list for each owner_id.name. */
    struct heap owners[OWNER_STATES];
    struct finished_counts finished[OWNER_STATES];
    uint32_t n_members;
    struct gang *gang;        /* Good while `states_in_parts` is not 0. */
    unsigned states_in_parts; /* A bit for each state whose owners count in the gang's parts. */
};

/* What one pod adds to its owner, or takes away. */
struct contribution {
    int members, succeeded, failed;
    int64_t created, finished;
    const struct finished_member *member; /* If it has finished. */
};

static struct owner *owner_at(const struct heap_link *link)
{
    return link ? CONTAINER_OF(link, struct owner, link) : NULL;
}

/* First comes the live owner that began the run, and in other states the one that is nearest to that time. */
static bool is_before(const struct heap_link *first, const struct heap_link *second, UNUSED const void *context)
{
    const struct owner *a = owner_at(first), *b = owner_at(second);
    if (a->state == OWNER_LIVE)
        return a->first_created < b->first_created;
    return a->state == OWNER_PRECEDED ? a->last_finished > b->last_finished : a->last_finished < b->last_finished;
}

static struct owner *first_owner(const struct gang_run *run, enum owner_state state)
{
    return owner_at(heap_first(&run->owners[state]));
}

static void update_parts(struct cache *cache, const struct gang_run *run, struct owner *owner)
{
    bool counts = run->states_in_parts >> owner->state & 1;
    if (counts == owner->is_in_parts)
        return;
    owner->is_in_parts = counts;
    map_for_each (const struct finished_member, member, &owner->succeeded)
        gang_parts_count_succeeded(cache, run->gang, member, counts ? +1 : -1);
}

static void attach(struct cache *cache, struct gang_run *run, struct owner *owner, enum owner_state state)
{
    owner->state = state;
    update_parts(cache, run, owner);
    heap_push(&run->owners[state], &owner->link);
    run->finished[state].succeeded += owner->finished.succeeded;
    run->finished[state].failed += owner->finished.failed;
}

static void detach(struct gang_run *run, struct owner *owner)
{
    heap_remove(&run->owners[owner->state], &owner->link);
    run->finished[owner->state].succeeded -= owner->finished.succeeded;
    run->finished[owner->state].failed -= owner->finished.failed;
}

/* By name alone. Where that does not decide, it stays on its side of the run's beginning. */
static enum owner_state state_among(const struct owner *owner, const owner_list *namesakes)
{
    if (owner->n_members > 0)
        return OWNER_LIVE;
    vec_for_each (other, namesakes)
        if (other->n_members > 0)
            return other->uid && owner->uid ? OWNER_REPLACED : OWNER_ASSUMED;
    return owner->state == OWNER_PRECEDED || owner->state == OWNER_REPLACED ? OWNER_PRECEDED : OWNER_OVERLAPPED;
}

static void move(struct cache *cache, struct gang_run *run, struct owner *owner, enum owner_state state)
{
    cache->work += 10;
    detach(run, owner);
    attach(cache, run, owner, state);
}

/* Once the last member has gone, the last run stays the present one. */
static void split_by_time(struct cache *cache, struct gang_run *run)
{
    const struct owner *oldest = first_owner(run, OWNER_LIVE);
    if (!oldest)
        return;
    struct owner *owner;
    while ((owner = first_owner(run, OWNER_OVERLAPPED)) && owner->last_finished <= oldest->first_created)
        move(cache, run, owner, OWNER_PRECEDED);
    while ((owner = first_owner(run, OWNER_PRECEDED)) && owner->last_finished > oldest->first_created)
        move(cache, run, owner, OWNER_OVERLAPPED);
}

static void add_to_owner(struct cache *cache, const struct gang_run *run, owner_list *namesakes, uint64_t uid,
                         struct contribution pod)
{
    uint32_t index = 0;
    while (index < namesakes->count && namesakes->items[index].uid != uid)
        index++;
    if (index == namesakes->count)
        vec_push(namesakes, (struct owner){ .uid = uid, .first_created = pod.created });
    struct owner *owner = &namesakes->items[index];
    owner->n_members += pod.members;
    owner->finished.succeeded += pod.succeeded;
    owner->finished.failed += pod.failed;
    if (pod.succeeded > 0)
        map_put(&owner->succeeded, map_key(pod.member), (void *)pod.member);
    else if (pod.succeeded < 0)
        map_remove(&owner->succeeded, map_key(pod.member));
    if (pod.succeeded != 0 && owner->is_in_parts)
        gang_parts_count_succeeded(cache, run->gang, pod.member, pod.succeeded);
    owner->first_created = MIN(owner->first_created, pod.created);
    owner->last_finished = MAX(owner->last_finished, pod.finished);
    if (owner->n_members + owner->finished.succeeded + owner->finished.failed == 0)
        vec_swap_remove(namesakes, index);
}

static struct gang_run *run_at(struct cache *cache, uint64_t key)
{
    struct gang_run *run = map_get(&cache->gang_runs, key);
    if (!run) {
        map_put(&cache->gang_runs, key, run = xcalloc(1, sizeof(*run)));
        for (enum owner_state state = 0; state < OWNER_STATES; state++)
            run->owners[state].before = is_before;
    }
    return run;
}

static void add_to_run(struct cache *cache, uint64_t key, struct owner_id id, struct contribution pod)
{
    struct gang_run *run = run_at(cache, key);
    owner_list *namesakes = map_get(&run->namesakes, id.name);
    if (!namesakes)
        map_put(&run->namesakes, id.name, namesakes = xcalloc(1, sizeof(*namesakes)));
    vec_for_each (owner, namesakes)
        detach(run, owner);
    add_to_owner(cache, run, namesakes, id.uid, pod);
    vec_for_each (owner, namesakes)
        attach(cache, run, owner, state_among(owner, namesakes));
    cache->work += 10 * (int64_t)namesakes->count;
    run->n_members += pod.members;
    split_by_time(cache, run);
    if (namesakes->count == 0) {
        vec_free(namesakes);
        free(map_remove(&run->namesakes, id.name));
    }
    if (run->namesakes.count == 0) {
        for (enum owner_state state = 0; state < OWNER_STATES; state++)
            heap_free(&run->owners[state]);
        free(map_remove(&cache->gang_runs, key));
    }
    gangs_follow_run(cache, key);
}

static void add_member(struct cache *cache, const struct pod *pod, int delta)
{
    const struct membership *membership = pod ? pod_membership(pod) : NULL;
    if (membership)
        add_to_run(cache, gang_key(pod->meta.ns, membership->gang, membership->kind), pod_owner_id(pod),
                   (struct contribution){ .members = delta, .created = pod->meta.created });
}

bool finished_member_counts(const struct cache *cache, const struct finished_member *member)
{
    return member->gang && !member->meta.deleting && !cache_find_pod(cache, member->meta.uid);
}

static void add_finished(struct cache *cache, const struct finished_member *member, int delta)
{
    if (member && finished_member_counts(cache, member))
        add_to_run(cache, finished_member_group(&member->meta), member->owner,
                   (struct contribution){ .succeeded = member->succeeded ? delta : 0,
                                          .failed = member->succeeded ? 0 : delta,
                                          .created = member->meta.created,
                                          .finished = member->finished,
                                          .member = member });
}

/* In a file, pods of different names or namespaces may have one uid. */
static bool count_alike(const struct pod *a, const struct pod *b)
{
    if (pod_membership(a) != pod_membership(b))
        return false;
    if (!pod_membership(a))
        return true;
    struct owner_id first = pod_owner_id(a), second = pod_owner_id(b);
    return a->meta.ns == b->meta.ns && first.name == second.name && first.uid == second.uid;
}

void gang_runs_follow_member(struct cache *cache, const struct pod *before, const struct pod *after)
{
    if (before && after && count_alike(before, after))
        return;
    add_member(cache, after, 1);
    add_member(cache, before, -1);
}

void gang_runs_follow_finished(struct cache *cache, const struct object *before, const struct object *after)
{
    add_finished(cache, (const struct finished_member *)after, 1);
    add_finished(cache, (const struct finished_member *)before, -1);
}

void gang_runs_count_as_finished(struct cache *cache, const struct pod *pod, int delta)
{
    for (enum kind kind = KIND_FINISHED_MEMBER; kind <= KIND_FINISHED_OTHER; kind++) {
        const char *name = cache->objects[kind].count > 0 ? atom_find(pod->meta.name) : NULL;
        const struct finished_member *member = name ? cache_find_object(cache, kind, pod->meta.ns, name) : NULL;
        if (member && string_equals(member->meta.uid, pod->meta.uid))
            add_finished(cache, member, delta);
    }
}

static struct finished_counts sum(struct finished_counts a, struct finished_counts b)
{
    return (struct finished_counts){ a.succeeded + b.succeeded, a.failed + b.failed };
}

struct finished_counts cache_count_finished(const struct cache *cache, uint64_t key, uint32_t minimum)
{
    const struct gang_run *run = map_get(&cache->gang_runs, key);
    if (!run)
        return (struct finished_counts){ 0 };
    const struct finished_counts *by_state = run->finished;
    struct finished_counts present =
                               sum(sum(by_state[OWNER_LIVE], by_state[OWNER_ASSUMED]), by_state[OWNER_OVERLAPPED]),
                           preceding = by_state[OWNER_PRECEDED], earlier = sum(preceding, by_state[OWNER_REPLACED]);
    if (earlier.succeeded + earlier.failed >= minimum)
        return present;
    /* Too few to have been a run: more likely, every other member has since been deleted and replaced. In case they
     * are what is left of one, they stand in only for members that do not exist. */
    uint32_t n_absent = minimum - MIN(minimum, run->n_members + present.succeeded);
    preceding.succeeded = MIN(preceding.succeeded, n_absent);
    return sum(present, preceding);
}

void gang_runs_count_in_parts(struct cache *cache, struct gang *gang, uint64_t key)
{
    struct gang_run *run = map_get(&cache->gang_runs, key);
    if (!run)
        return;
    unsigned states = gang->has_parts ? 1U << OWNER_LIVE | 1U << OWNER_ASSUMED | 1U << OWNER_OVERLAPPED : 0;
    if (gang->has_parts && gang->n_succeeded > cache_count_finished(cache, key, 0).succeeded)
        states |= 1U << OWNER_PRECEDED;
    if (states == run->states_in_parts)
        return;
    run->gang = gang;
    run->states_in_parts = states;
    map_for_each (owner_list, namesakes, &run->namesakes)
        vec_for_each (owner, namesakes)
            update_parts(cache, run, owner);
    cache->work += run->namesakes.count;
}

void gang_runs_forget_parts(struct cache *cache, struct gang *gang)
{
    gang_parts_forget_succeeded(gang);
    struct gang_run *run = map_get(&cache->gang_runs, gang_key(gang->ns, gang->name, gang->kind));
    if (!run || run->states_in_parts == 0)
        return;
    run->states_in_parts = 0;
    map_for_each (owner_list, namesakes, &run->namesakes)
        vec_for_each (owner, namesakes)
            owner->is_in_parts = false;
    cache->work += run->namesakes.count;
}
