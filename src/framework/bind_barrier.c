/* Members that have to prepare, by having a volume made or a claim written, can fail at that. So no member of their
 * gang is bound until all of its minimum is ready, and if one of those drops out, the others give up their nodes. */
#include "framework/internal.h"

struct bind_barrier {
    uint64_t key;
    struct list cycles;
    size_t n_unready; /* Of the minimum. */
    uint64_t changes_seen;
    struct link broken_link;
    bool is_broken;
};

static bool has_to_prepare(const struct cycle *cycle)
{
    const struct pod *pod = cycle->pod;
    return pod->common->claims || cycle->has_new_devices ||
           (pod->common->volumes && pod->common->volumes->n_claims > 0);
}

/* 0 outside a gang. */
static uint64_t key_of(const struct cycle *cycle)
{
    const struct gang *gang = gang_of(cycle->entry);
    return gang ? gang_key(gang->ns, gang->name, gang->kind) : 0;
}

void bind_barrier_join(struct cycle *cycle)
{
    const struct map *barriers = &cycle->scheduler->barriers;
    cycle->barrier = barriers->count > 0 && cycle->entry->group ? map_get(barriers, key_of(cycle)) : NULL;
    if (cycle->barrier)
        list_append(&cycle->barrier->cycles, &cycle->barrier_link);
}

static struct bind_barrier *barrier_at(struct scheduler *scheduler, uint64_t key)
{
    struct bind_barrier *barrier = map_get(&scheduler->barriers, key);
    if (!barrier) {
        barrier = xmalloc(sizeof(*barrier));
        *barrier = (struct bind_barrier){ key, .changes_seen = scheduler->n_changes };
        map_put(&scheduler->barriers, key, barrier);
    }
    return barrier;
}

static void add_to_minimum(struct bind_barrier *barrier, struct cycle *cycle)
{
    if (!cycle->barrier)
        bind_barrier_join(cycle);
    cycle->is_of_minimum = true;
    barrier->n_unready++;
}

/* A member that was placed past the minimum has become part of it, now that the gang has lost others. */
static bool is_preparing_alone(const struct cycle *cycle)
{
    return cycle->stage == STAGE_PRE_BIND && !cycle->is_at_barrier && !(cycle->barrier && cycle->is_of_minimum);
}

void bind_barrier_create(struct cycle *const *cycles, size_t count)
{
    struct scheduler *scheduler = cycles[0]->scheduler;
    const struct gang *gang = gang_of(cycles[0]->entry);
    uint64_t key = key_of(cycles[0]);
    /* Not by the gang's members, whose order differs from run to run. */
    if (gang && gang->root.n_placed > count)
        list_for_each (struct cycle, cycle, &scheduler->open_cycles, open_link)
            if (gang_of(cycle->entry) == gang && is_preparing_alone(cycle))
                add_to_minimum(barrier_at(scheduler, key), cycle);
    struct bind_barrier *barrier = map_get(&scheduler->barriers, key);
    for (size_t i = 0; i < count && !barrier; i++)
        barrier = has_to_prepare(cycles[i]) ? barrier_at(scheduler, key) : NULL;
    for (size_t i = 0; i < count && barrier; i++)
        add_to_minimum(barrier, cycles[i]);
}

static void set_broken(struct scheduler *scheduler, struct bind_barrier *barrier)
{
    if (!barrier->is_broken)
        list_append(&scheduler->broken_barriers, &barrier->broken_link);
    barrier->is_broken = true;
}

void bind_barrier_leave(struct cycle *cycle)
{
    struct bind_barrier *barrier = take_ptr(&cycle->barrier);
    if (!barrier)
        return;
    list_remove(&barrier->cycles, &cycle->barrier_link);
    if (barrier->n_unready > 0 && cycle->is_of_minimum)
        set_broken(cycle->scheduler, barrier);
    if (barrier->cycles.count > 0)
        return;
    if (barrier->is_broken)
        list_remove(&cycle->scheduler->broken_barriers, &barrier->broken_link);
    map_remove(&cycle->scheduler->barriers, barrier->key);
    free(barrier);
}

/* Members that were ready early may have lost their room since, and the gang its other members. */
static bool still_holds(const struct bind_barrier *barrier, const struct scheduler *scheduler)
{
    if (barrier->changes_seen == scheduler->n_changes)
        return true;
    const struct gang *gang = cache_find_gang(scheduler->cache, barrier->key);
    list_for_each (struct cycle, cycle, &barrier->cycles, barrier_link) {
        cycle->must_recheck = true;
        if (cycle->is_of_minimum && (gang_of(cycle->entry) != gang || !binding_holds(cycle)))
            return false;
    }
    return gang && gang_shortfall(gang) == 0;
}

bool bind_barrier_arrive(struct cycle *cycle)
{
    struct bind_barrier *barrier = cycle->barrier;
    if (!barrier)
        return true;
    barrier->n_unready -= cycle->is_of_minimum;
    if (barrier->n_unready == 0 && !still_holds(barrier, cycle->scheduler))
        set_broken(cycle->scheduler, barrier);
    if (barrier->is_broken || barrier->n_unready > 0) {
        cycle->is_at_barrier = true;
        cycle_wait_for_framework(cycle);
        return false;
    }
    list_for_each (struct cycle, other, &barrier->cycles, barrier_link) {
        if (other->is_at_barrier)
            cycle_resume_from_framework(other);
        bind_barrier_leave(other);
    }
    return true;
}

void bind_barriers_retract_broken(struct scheduler *scheduler)
{
    for (const struct bind_barrier *barrier;
         (barrier = list_first(&scheduler->broken_barriers, struct bind_barrier, broken_link));)
        binding_retract(list_first(&barrier->cycles, struct cycle, barrier_link),
                        "another member of its gang could not prepare");
}
