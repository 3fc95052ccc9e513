#include <sys/param.h>

#include "framework/internal.h"

#define BUSY_RETRY (100 * MILLISECOND)

enum {
    MOST_WAITS_EACH = 64
};

struct group_cycle *group_cycle_open(struct cycle *first_pod, struct plugin_run *owner)
{
    if (!first_pod->group_cycle) {
        first_pod->group_cycle = xmalloc(sizeof(*first_pod->group_cycle));
        *first_pod->group_cycle =
            (struct group_cycle){ .first_pod = first_pod, .trial = { .cache = first_pod->cache } };
    }
    struct group_cycle *group_cycle = first_pod->group_cycle;
    group_cycle->owner = owner;
    group_cycle->members.count = 0;
    group_cycle->rejected_by = 0;
    group_cycle->is_of_gang = group_cycle->is_past_minimum = group_cycle->has_lost_member = false;
    return group_cycle;
}

bool group_cycle_can_take(const struct pod_info *entry)
{
    return entry->pending && !entry->node && !entry->pod->exceeds_limit && !pending_gate_reason(entry->pending);
}

int64_t group_cycle_can_take_at(const struct cycle *first_pod, const struct pod_info *entry)
{
    const struct pending *pending = entry->pending;
    if (entry == first_pod->entry || (pending->member && pending->member->group_cycle == first_pod->group_cycle))
        return 0;
    if (pending->cycle || pending->member)
        return scheduler_now(first_pod->scheduler) + BUSY_RETRY;
    return pending->queued.place == PLACE_BACKOFF && pending->queued.errors_in_a_row > 0 ? pending->queued.backoff_ends
                                                                                         : 0;
}

void group_cycle_add(struct group_cycle *group_cycle, struct pod_info *entry)
{
    struct pending *pending = entry->pending;
    if (!pending->member) {
        pending->member = xmalloc(sizeof(*pending->member));
        *pending->member = (struct member){ .entry = entry, .group_cycle = group_cycle };
        map_put(&group_cycle->taken, map_key(entry), pending->member);
        pending->queued.attempts += pending->queued.place != PLACE_NONE;
        queue_remove(group_cycle->first_pod->scheduler->queue, &pending->queued);
    }
    vec_push(&group_cycle->members, pending->member);
}

struct claimant group_cycle_claimant(const struct group_cycle *group_cycle, const struct pod_info *member)
{
    const struct gang *gang = group_cycle->is_of_gang ? gang_of(member) : NULL;
    return (struct claimant){ member, gang != NULL,
                              gang && !group_cycle->is_past_minimum && gang->root.n_placed > group_cycle->n_placed,
                              .starts_later = group_cycle->is_dry_run };
}

void group_cycle_begin(struct group_cycle *group_cycle)
{
    group_cycle_end(group_cycle);
    binding_unreserve(group_cycle->first_pod); /* It may hold an extender's turn, which a member needs. */
}

void group_cycle_undo_to(struct group_cycle *group_cycle, size_t n_steps)
{
    while (group_cycle->trial.steps.count > n_steps) {
        const struct member *member = map_get(&group_cycle->taken, map_key(trial_undo(&group_cycle->trial).entry));
        if (!member)
            continue;
        if (member->cycle && take_ptr(&member->cycle->node))
            binding_unreserve(member->cycle);
        group_cycle->n_placed--;
    }
}

void group_cycle_end(struct group_cycle *group_cycle)
{
    group_cycle_undo_to(group_cycle, 0);
    trial_roll_back(&group_cycle->trial);
    group_cycle->subset = (struct node_subset){ 0 };
    group_cycle->is_dry_run = group_cycle->only_waits = group_cycle->reclaims = false;
}

/* A member that was filtered but not placed may hold an extender's turn, for which the next would wait for ever. One
 * that has waited for its turn keeps it until another has to wait. */
static struct cycle *turn_to(struct group_cycle *group_cycle, struct member *member)
{
    struct member *previous = group_cycle->current;
    if (previous && previous != member && previous != group_cycle->last_to_wait && !previous->entry->node)
        binding_unreserve(previous->cycle);
    group_cycle->current = member;
    if (!member->cycle) {
        struct scheduler *scheduler = group_cycle->first_pod->scheduler;
        member->cycle = cycle_create(scheduler, member->entry->pending->profile, member->entry);
        list_remove(&scheduler->open_cycles, &member->cycle->open_link);
        member->cycle->part_of = group_cycle;
        member->cycle->scratch = &group_cycle->scratch;
    }
    cycle_follow_pod(member->cycle);
    arena_reset(&group_cycle->scratch);
    member->cycle->refusal = (struct refusal){ 0 };
    member->cycle->point_started = scheduler_now(group_cycle->first_pod->scheduler);
    return member->cycle;
}

struct verdict group_cycle_pass_on(struct group_cycle *group_cycle, struct member *member, struct verdict verdict)
{
    struct cycle *cycle = member->cycle;
    struct cycle *first_pod = group_cycle->first_pod;
    first_pod->retry_by = MIN(first_pod->retry_by, cycle->retry_by);
    cycle->retry_by = NEVER;
    group_cycle->rejected_by |= cycle->filtered->rejected_by;
    if (verdict.code == VERDICT_ERROR)
        return FAILED(arena_strdup(first_pod->scratch, verdict.reason));
    if (verdict.code != VERDICT_WAIT)
        return verdict;
    if (++group_cycle->n_waits > MOST_WAITS_EACH * (size_t)group_cycle->members.count)
        return FAILED("the nodes kept changing while an extender looked at them");
    if (group_cycle->last_to_wait && group_cycle->last_to_wait != group_cycle->current)
        binding_unreserve(group_cycle->last_to_wait->cycle);
    group_cycle->last_to_wait = group_cycle->current;
    cycle_suspend(cycle);
    return cycle_wait(first_pod, group_cycle->owner, NEVER, OK);
}

void group_cycle_resume(struct cycle *cycle)
{
    cycle_resume(cycle->part_of->first_pod, cycle->part_of->owner, cycle->outcome);
    cycle->outcome = OK;
}

struct verdict group_cycle_filter(struct group_cycle *group_cycle, struct member *member)
{
    struct cycle *cycle = turn_to(group_cycle, member);
    struct verdict verdict = group_cycle_pass_on(group_cycle, member, cycle_filter(cycle));
    return verdict.code == VERDICT_OK && bitset_is_empty(cycle->filtered->nodes) ? UNSCHEDULABLE(NULL) : verdict;
}

void group_cycle_charge(struct group_cycle *group_cycle, struct member *member, struct node_info *node)
{
    trial_add(&group_cycle->trial, member->entry, node);
    group_cycle->n_placed++;
}

struct verdict group_cycle_place(struct group_cycle *group_cycle, struct member *member, struct node_info *node)
{
    struct cycle *cycle = member->cycle;
    struct verdict verdict = node ? OK : group_cycle_pass_on(group_cycle, member, cycle_choose(cycle, &node));
    if (verdict.code != VERDICT_OK)
        return verdict;
    group_cycle_charge(group_cycle, member, node);
    cycle->node = node;
    struct plugin_run *objector = NULL;
    verdict = binding_reserve(cycle, &objector);
    return verdict_passes(verdict)
               ? OK
               : group_cycle_pass_on(group_cycle, member, cycle_blame(cycle, POINT_RESERVE, objector, verdict));
}

struct verdict group_cycle_place_if_it_fits(struct group_cycle *group_cycle, struct member *member,
                                            struct node_info *node)
{
    struct verdict verdict = group_cycle_filter(group_cycle, member);
    if (verdict.code != VERDICT_OK)
        return verdict;
    return bitset_has(member->cycle->filtered->nodes, node->slot) ? group_cycle_place(group_cycle, member, node)
                                                                  : UNSCHEDULABLE(NULL);
}

struct verdict group_cycle_place_again(struct group_cycle *group_cycle, struct member *member, struct node_info *node)
{
    struct cycle *cycle = turn_to(group_cycle, member);
    struct verdict verdict = group_cycle_pass_on(group_cycle, member, cycle_check_node(cycle, node));
    return verdict.code == VERDICT_OK ? group_cycle_place(group_cycle, member, node) : verdict;
}

struct verdict group_cycle_plan(struct cycle *first_pod, struct plugin_run **planner)
{
    for_each_run (run, first_pod, POINT_PRE_FILTER) {
        struct verdict verdict = run->plugin->plan_group ? run->plugin->plan_group(run, first_pod) : SKIP;
        *planner = run;
        if (verdict.code != VERDICT_SKIP)
            return verdict;
    }
    if (first_pod->group_cycle &&
        first_pod->group_cycle->is_of_gang) /* During a wait, the pod ceased to need others. */
        group_cycle_destroy(first_pod->group_cycle);
    if (first_pod->group_cycle &&
        first_pod->group_cycle->last_to_wait) /* The lead is filtered next, and may need the extender's turn. */
        binding_unreserve(first_pod->group_cycle->last_to_wait->cycle);
    return SKIP;
}

/* Returns its cycle, or NULL. */
static struct cycle *dismiss(struct member *member)
{
    struct group_cycle *group_cycle = member->group_cycle;
    struct cycle *cycle = member->cycle;
    map_remove(&group_cycle->taken, map_key(member->entry));
    if (group_cycle->current == member)
        group_cycle->current = NULL;
    if (group_cycle->last_to_wait == member)
        group_cycle->last_to_wait = NULL;
    member->entry->pending->member = NULL;
    free(member);
    return cycle;
}

void group_cycle_drop(struct member *member)
{
    struct group_cycle *group_cycle = member->group_cycle;
    if (member->cycle && member->cycle->suspended)
        cycle_resume(group_cycle->first_pod, group_cycle->owner, OK);
    vec_remove_value(&group_cycle->members, member);
    group_cycle->has_lost_member = true;
    struct cycle *cycle = dismiss(member);
    if (cycle)
        cycle_destroy(cycle);
}

void group_cycle_destroy(struct group_cycle *group_cycle)
{
    group_cycle_end(group_cycle);
    cleanup_free void **members = map_values(&group_cycle->taken);
    for (void **member = members; *member; member++) {
        struct pending *pending = ((struct member *)*member)->entry->pending;
        struct cycle *cycle = dismiss(*member);
        if (cycle)
            cycle_destroy(cycle);
        if (pending->queued.place == PLACE_NONE && pending->cycle != group_cycle->first_pod)
            queue_add(group_cycle->first_pod->scheduler->queue, &pending->queued, "ForceActivate");
    }
    group_cycle->first_pod->group_cycle = NULL;
    vec_free(&group_cycle->members);
    arena_free(&group_cycle->scratch);
    free(group_cycle);
}

void group_cycle_commit(struct group_cycle *group_cycle)
{
    struct cycle *first_pod = group_cycle->first_pod;
    struct scheduler *scheduler = first_pod->scheduler;
    VEC(struct cycle *) placed = { 0 };
    first_pod->entry->pending->cycle = NULL;
    trial_commit(&group_cycle->trial);
    vec_for_each (member, &group_cycle->members) {
        if (!(*member)->entry->node) {
            if (!nominated_node_name((*member)->entry)) /* That is kept for its own attempt, which comes next. */
                cache_release(first_pod->cache, (*member)->entry);
            continue;
        }
        struct cycle *cycle = dismiss(*member);
        cycle->part_of = NULL;
        cycle->scratch = &scheduler->scratch;
        cycle->filtered = NULL;
        cycle->entry->pending->cycle = cycle;
        list_append(&scheduler->open_cycles, &cycle->open_link);
        vec_push(&placed, cycle);
    }
    cycle_destroy(first_pod);
    bind_barrier_create(placed.items, placed.count);
    vec_for_each (cycle, &placed)
        binding_start_reserved(*cycle);
    vec_free(&placed);
}
