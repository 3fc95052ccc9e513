#include "core/gang_rest.h"

#include "core/audit.h"
#include "core/gang_world.h"
#include "framework/internal.h"

enum {
    MOST_ROUNDS_OF_EVICTION = 12,
    MOST_ROUNDS_FOR_ONE_POD = 3
};

/* A pod that is stuck counts until the scheduler has had time to give up on it. */
static bool any_pod_is_leaving(const struct rig *rig)
{
    int64_t long_ago = sandbox_wall_time(&rig->sandbox) - EXIT_MARGIN - CALM;
    vec_for_each (pod, &rig->pods)
        if (!(*pod)->gone && (*pod)->gone_by && (!(*pod)->is_stuck || (*pod)->gone_by > long_ago))
            return true;
    return false;
}

unsigned count_stuck(const struct rig *rig)
{
    unsigned count = 0;
    vec_for_each (pod, &rig->pods)
        count += !(*pod)->gone && (*pod)->gone_by && (*pod)->is_stuck;
    return count;
}

/* The back-off from evicting would hide a loop, so no pod may come to need it while the cluster is left alone. */
static void assert_no_pod_evicts_in_vain(struct rig *rig, const struct map *rounds_before)
{
    map_for_each (const struct pod_info, entry, &rig->cache->pods) {
        const struct eviction_history *history = scheduler_eviction_history(entry);
        uintptr_t before = (uintptr_t)map_get(rounds_before, hash_string(entry->pod->meta.uid));
        if (history && history->n_rounds > before + MOST_ROUNDS_FOR_ONE_POD + count_stuck(rig)) {
            cleanup_census struct census census = census_take(rig);
            census_fail(&census, "evicts again and again: %s", entry->pod->meta.name);
        }
    }
}

void come_to_rest(struct world *world)
{
    struct rig *rig = world->rig;
    cleanup(map_free) struct map rounds_before = { 0 };
    map_for_each (const struct pod_info, entry, &rig->cache->pods)
        if (scheduler_eviction_history(entry))
            map_count(&rounds_before, hash_string(entry->pod->meta.uid),
                      (int)scheduler_eviction_history(entry)->n_rounds);
    rig->sandbox.provisioner.declines = false; /* Or its pods would be tried for ever. */
    for (unsigned round = 0; round == 0 || any_pod_is_leaving(rig) || scheduler_open_cycles(rig->scheduler) > 0;
         round++) {
        if (round == MOST_ROUNDS_OF_EVICTION + 4 * count_stuck(rig)) {
            cleanup_census struct census census = census_take(rig);
            census_fail(&census, "the evictions never end");
        }
        gang_world_reap(world);
        rig_pass(rig, CALM);
        assert_no_pod_evicts_in_vain(rig, &rounds_before);
    }
}

void check_at_rest(struct world *world)
{
    assert_every_pod_is_answered(world->rig);
    assert_only_whole_overdue_gangs_hold_room(world->rig);
    if (world->is_plain)
        assert_nothing_that_waits_could_be_packed(world->rig);
}

static char *holds(struct rig *rig)
{
    cleanup_census struct census census = census_take(rig);
    struct text text = { 0 };
    vec_for_each (head, &census.heads)
        text_printf(&text, "%s ", string_or(head->nominated, "-"));
    return text_take(&text);
}

/* A gang that holds room reconsiders only from time to time. If that moves its hold, room is free that was not. */
void assert_another_try_places_nothing(struct rig *rig)
{
    cleanup_free char *before = holds(rig);
    bool any_held = rig->cache->reservations.count > 0;
    text_clear(&rig->events);
    scheduler_wake_all(rig->scheduler);
    rig_settle(rig);
    cleanup_free char *after = holds(rig);
    if (any_held && !string_equals(before, after))
        return;
    const char *placed = strstr(text_string(&rig->events), "Scheduled ");
    if (placed) {
        cleanup_census struct census census = census_take(rig);
        census_fail(&census, "slept while it would fit, as another try shows: %.20s", placed);
    }
}

void assert_stays_quiet(struct world *world)
{
    struct rig *rig = world->rig;
    for (int i = 0; i < 10; i++) /* Past holdAfter. */
        come_to_rest(world);
    check_at_rest(world);
    uint64_t n_before = rig->scheduler->n_attempts;
    rig_pass(rig, 2 * MINUTE);
    unsigned n_attempts = (unsigned)(rig->scheduler->n_attempts - n_before);
    if (n_attempts > 4 * rig->cache->pods.count) {
        cleanup_census struct census census = census_take(rig);
        census_fail(&census, "the attempts never end: %u", n_attempts);
    }
}
