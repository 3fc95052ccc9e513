#include <sys/param.h>

#include "framework/internal.h"

#define BUSY_RETRY (100 * MILLISECOND)

enum {
    MOST_WAITS_EACH = 64
};

struct joint *joint_open(struct cycle *lead, struct plugin_run *owner)
{
    if (!lead->joint) {
        lead->joint = xmalloc(sizeof(*lead->joint));
        *lead->joint = (struct joint){ .lead = lead, .trial = { .cache = lead->cache } };
    }
    struct joint *joint = lead->joint;
    joint->owner = owner;
    joint->members.count = 0;
    joint->rejected_by = 0;
    binding_unreserve(lead);
    return joint;
}

bool joint_can_take(const struct pod_entry *entry)
{
    return entry->pending && !entry->host && !pending_gate_reason(entry->pending);
}

int64_t joint_can_take_at(const struct cycle *lead, const struct pod_entry *entry)
{
    const struct pending *pending = entry->pending;
    if (entry == lead->entry || (pending->member && pending->member->joint == lead->joint))
        return 0;
    if (pending->cycle || pending->member)
        return scheduler_now(lead->scheduler) + BUSY_RETRY;
    return pending->queued.place == PLACE_BACKOFF && pending->queued.errors_in_a_row > 0 ? pending->queued.backoff_ends
                                                                                         : 0;
}

void joint_add(struct joint *joint, struct pod_entry *entry)
{
    struct pending *pending = entry->pending;
    if (!pending->member) {
        pending->member = xmalloc(sizeof(*pending->member));
        *pending->member = (struct member){ .entry = entry, .joint = joint };
        map_put(&joint->taken, map_key(entry), pending->member);
        pending->queued.attempts += pending->queued.place != PLACE_NONE;
        queue_remove(joint->lead->scheduler->queue, &pending->queued);
    }
    vec_push(&joint->members, pending->member);
}

void joint_begin(struct joint *joint)
{
    joint_end(joint);
    vec_for_each (member, &joint->members)
        trial_lift_nomination(&joint->trial, (*member)->entry);
}

void joint_undo_to(struct joint *joint, size_t n_steps)
{
    while (joint->trial.steps.count > n_steps) {
        const struct member *member = map_get(&joint->taken, map_key(trial_undo(&joint->trial).entry));
        if (!member)
            continue;
        binding_unreserve(member->cycle);
        member->cycle->host = NULL;
        joint->n_placed--;
    }
}

void joint_end(struct joint *joint)
{
    joint_undo_to(joint, 0);
    trial_roll_back(&joint->trial);
    joint->area = (struct area){ 0 };
    joint->is_rehearsal = joint->only_waits = joint->waives_quota = false;
}

/* A member that was filtered but not placed may hold an extender's turn, for which the next would wait for ever. One
 * that has waited for its turn keeps it until another has to wait. */
static struct cycle *turn_to(struct joint *joint, struct member *member)
{
    struct member *previous = joint->current;
    if (previous && previous != member && previous != joint->last_to_wait && !previous->entry->host)
        binding_unreserve(previous->cycle);
    joint->current = member;
    if (!member->cycle) {
        struct scheduler *scheduler = joint->lead->scheduler;
        member->cycle = cycle_create(scheduler, member->entry->pending->profile, member->entry);
        list_remove(&scheduler->open_cycles, &member->cycle->open_link);
        member->cycle->part_of = joint;
        member->cycle->scratch = &joint->scratch;
    }
    cycle_follow_pod(member->cycle);
    arena_reset(&joint->scratch);
    member->cycle->reason = NULL;
    member->cycle->point_started = scheduler_now(joint->lead->scheduler);
    return member->cycle;
}

/* Makes a member's verdict the lead's. */
static struct verdict pass_on(struct joint *joint, struct cycle *cycle, struct verdict verdict)
{
    struct cycle *lead = joint->lead;
    lead->retry_by = MIN(lead->retry_by, cycle->retry_by);
    cycle->retry_by = NEVER;
    if (verdict.code == VERDICT_ERROR)
        return FAILED(arena_strdup(lead->scratch, verdict.reason));
    if (verdict.code != VERDICT_WAIT)
        return verdict;
    if (++joint->n_waits > MOST_WAITS_EACH * (size_t)joint->members.count)
        return FAILED("the nodes kept changing while an extender looked at them");
    if (joint->last_to_wait && joint->last_to_wait != joint->current)
        binding_unreserve(joint->last_to_wait->cycle);
    joint->last_to_wait = joint->current;
    cycle_suspend(cycle);
    return cycle_wait(lead, joint->owner, NEVER, OK);
}

void joint_resume(struct cycle *cycle)
{
    cycle_resume(cycle->part_of->lead, cycle->part_of->owner, cycle->outcome);
    cycle->outcome = OK;
}

struct verdict joint_filter(struct joint *joint, struct member *member)
{
    struct cycle *cycle = turn_to(joint, member);
    struct verdict verdict = pass_on(joint, cycle, cycle_filter(cycle));
    joint->work++;
    joint->rejected_by |= cycle->sieve->rejected_by;
    return verdict.code == VERDICT_OK && bitset_is_empty(cycle->sieve->nodes) ? UNSCHEDULABLE(NULL) : verdict;
}

struct verdict joint_review_victims(struct joint *joint, struct member *member, struct candidates *candidates)
{
    return pass_on(joint, member->cycle, cycle_review_victims(member->cycle, candidates));
}

struct verdict joint_brief(struct joint *joint)
{
    vec_for_each (each, &joint->members) {
        struct member *member = *each;
        if (joint->n_waits == 0 || member->is_briefed)
            continue;
        struct host *host;
        struct verdict verdict = joint_filter(joint, member);
        if (verdict.code == VERDICT_OK)
            verdict = pass_on(joint, member->cycle, cycle_choose(member->cycle, &host));
        if (verdict.code != VERDICT_OK && !verdict_rejects(verdict))
            return verdict;
        member->is_briefed = true;
    }
    return OK;
}

struct verdict joint_place(struct joint *joint, struct member *member, struct host *host)
{
    struct cycle *cycle = member->cycle;
    struct verdict verdict = host ? OK : pass_on(joint, cycle, cycle_choose(cycle, &host));
    if (verdict.code != VERDICT_OK)
        return verdict;
    trial_add(&joint->trial, member->entry, host);
    joint->n_placed++;
    cycle->host = host;
    struct plugin_run *objector = NULL;
    verdict = binding_reserve(cycle, &objector);
    return verdict_passes(verdict) ? OK : pass_on(joint, cycle, cycle_blame(cycle, POINT_RESERVE, objector, verdict));
}

struct verdict joint_place_if_it_fits(struct joint *joint, struct member *member, struct host *host)
{
    struct verdict verdict = joint_filter(joint, member);
    if (verdict.code != VERDICT_OK)
        return verdict;
    return bitset_has(member->cycle->sieve->nodes, host->slot) ? joint_place(joint, member, host) : UNSCHEDULABLE(NULL);
}

struct verdict joint_plan(struct cycle *lead, struct plugin_run **planner)
{
    for_each_run (run, lead, POINT_PRE_FILTER) {
        struct verdict verdict = run->plugin->plan_joint ? run->plugin->plan_joint(run, lead) : SKIP;
        *planner = run;
        if (verdict.code != VERDICT_SKIP)
            return verdict;
    }
    if (lead->joint && lead->joint->owner->plugin->plan_joint) /* During a wait, the pod ceased to need others. */
        joint_destroy(lead->joint);
    if (lead->joint && lead->joint->last_to_wait) /* The lead is filtered next, and may need the extender's turn. */
        binding_unreserve(lead->joint->last_to_wait->cycle);
    return SKIP;
}

/* Returns its cycle, or NULL. */
static struct cycle *dismiss(struct member *member)
{
    struct joint *joint = member->joint;
    struct cycle *cycle = member->cycle;
    map_remove(&joint->taken, map_key(member->entry));
    if (joint->current == member)
        joint->current = NULL;
    if (joint->last_to_wait == member)
        joint->last_to_wait = NULL;
    member->entry->pending->member = NULL;
    free(member);
    return cycle;
}

void joint_drop(struct member *member)
{
    struct joint *joint = member->joint;
    if (member->cycle && member->cycle->suspended)
        cycle_resume(joint->lead, joint->owner, OK);
    vec_remove_value(&joint->members, member);
    struct cycle *cycle = dismiss(member);
    if (cycle)
        cycle_destroy(cycle);
}

int compare_member_names(const void *first, const void *second)
{
    return strcmp((*(struct member *const *)first)->entry->pod->meta.name,
                  (*(struct member *const *)second)->entry->pod->meta.name);
}

void joint_destroy(struct joint *joint)
{
    joint_end(joint);
    cleanup_free void **members = map_values(&joint->taken);
    qsort(members, joint->taken.count, sizeof(*members), compare_member_names); /* Not in the order of addresses. */
    for (void **member = members; *member; member++) {
        struct pending *pending = ((struct member *)*member)->entry->pending;
        struct cycle *cycle = dismiss(*member);
        if (cycle)
            cycle_destroy(cycle);
        if (pending->queued.place == PLACE_NONE && pending->cycle != joint->lead)
            queue_add(joint->lead->scheduler->queue, &pending->queued, "ForceActivate");
    }
    joint->lead->joint = NULL;
    vec_free(&joint->members);
    arena_free(&joint->scratch);
    free(joint);
}

void joint_commit(struct joint *joint)
{
    struct cycle *lead = joint->lead;
    struct scheduler *scheduler = lead->scheduler;
    VEC(struct cycle *) placed = { 0 };
    lead->entry->pending->cycle = NULL;
    trial_commit(&joint->trial);
    vec_for_each (member, &joint->members) {
        if (!(*member)->entry->host) {
            cache_nominate(lead->cache, (*member)->entry, NULL);
            continue;
        }
        struct cycle *cycle = dismiss(*member);
        cycle->part_of = NULL;
        cycle->scratch = &scheduler->scratch;
        cycle->sieve = NULL;
        cycle->entry->pending->cycle = cycle;
        list_append(&scheduler->open_cycles, &cycle->open_link);
        vec_push(&placed, cycle);
    }
    cycle_destroy(lead);
    vec_for_each (cycle, &placed)
        binding_start_reserved(*cycle);
    vec_free(&placed);
}
