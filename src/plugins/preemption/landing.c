/* Placing the members of a clearing in its trial, with their victims gone. */
#include "plugins/preemption/clearing.h"

#define SELF_DEFEATING UNSCHEDULABLE("Evicting pods would break its own affinity or spread.")

/* Only pods that stay within their namespace's min may take back what others borrowed. */
static bool would_borrow(const struct clearing *clearing, const struct member *member)
{
    if (!clearing->hunt.reclaims)
        return false;
    struct demand demand = demand_of(clearing->demand->cache, member->entry, clearing->group_cycle->first_pod->scratch);
    return !demand_is_guaranteed(&demand);
}

/* First, so that no member takes the room that another already holds, and a plan is repeated while it is good. */
static struct verdict place_nominees(struct clearing *clearing)
{
    struct group_cycle *group_cycle = clearing->group_cycle;
    struct member **order = clearing->planned_order ? clearing->planned_order : group_cycle->members.items;
    for (struct member **each = order; each < order + group_cycle->members.count; each++) {
        struct node_info *node = (*each)->entry->nominated;
        if (!node || !node->object || group_cycle->n_placed == clearing->need || would_borrow(clearing, *each))
            continue;
        struct verdict verdict = group_cycle_place_if_it_fits(group_cycle, *each, node);
        if (verdict.code != VERDICT_OK && !verdict_rejects(verdict))
            return verdict;
    }
    return OK;
}

static struct verdict place_others(struct clearing *clearing)
{
    struct group_cycle *group_cycle = clearing->group_cycle;
    cleanup(shortlist_reset) struct shortlist list = { 0 };
    const struct member *last = NULL;
    bool last_failed = false;
    vec_for_each (each, &group_cycle->members) {
        struct member *member = *each;
        bool is_like_last = last && members_are_alike(last, member);
        if (member->entry->node || group_cycle->n_placed == clearing->need || (is_like_last && last_failed) ||
            would_borrow(clearing, member))
            continue;
        if (!is_like_last)
            shortlist_reset(&list);
        struct verdict verdict = group_cycle_filter(group_cycle, member);
        if (verdict.code == VERDICT_OK)
            verdict = group_cycle_place(group_cycle, member, NULL);
        else if (verdict_rejects(verdict) && !(clearing->hunt.self && member->entry->pod->never_preempts))
            verdict = shortlist_place(&list, clearing, member);
        if (verdict.code != VERDICT_OK && !verdict_rejects(verdict))
            return verdict;
        last = member;
        last_failed = verdict.code != VERDICT_OK;
    }
    return OK;
}

static bool any_counts_on_other_pods(const struct group_cycle *group_cycle)
{
    vec_for_each (member, &group_cycle->members) {
        const struct constraints *constraints = (*member)->entry->pod->constraints;
        if ((*member)->entry->node && (constraints->terms[TERM_ATTRACTS].count > 0 || constraints->spread.count > 0))
            return true;
    }
    return false;
}

static void remove_all_that_leave(struct clearing *clearing)
{
    const struct cache *cache = clearing->group_cycle->first_pod->cache;
    VEC(struct pod_info *) leaving = { 0 };
    bitset_for_each (slot, cache->nodes)
        vec_for_each (entry, &cache->by_slot[slot]->pods)
            if (is_leaving(clearing->hunt.self, (*entry)->pod))
                vec_push(&leaving, *entry);
    vec_for_each (entry, &leaving)
        trial_remove(&clearing->group_cycle->trial, *entry);
    vec_free(&leaving);
    clearing->group_cycle->work += cache->n_nodes / 16;
}

/* With no company left, members may start anywhere; but a victim's replacement would draw them away again. */
static bool would_chase_a_replacement(const struct clearing *clearing)
{
    const struct cycle *first_pod = clearing->group_cycle->first_pod;
    const struct constraints *last = NULL;
    vec_for_each (member, &clearing->group_cycle->members) {
        const struct pod *pod = (*member)->entry->pod;
        if (pod->constraints == last)
            continue;
        last = pod->constraints;
        vec_for_each (victim, &clearing->victims)
            if ((*victim)->pod->owner_kind != OWNER_NONE && !(*victim)->node &&
                cache_was_last_match(first_pod->cache, pod, (*victim)->pod, first_pod->scratch))
                return true;
    }
    return false;
}

/* A member may have counted on a pod that became a victim later, or is leaving anyway. So they are placed again, with
 * all of those gone. */
static struct verdict replay(struct clearing *clearing)
{
    struct group_cycle *group_cycle = clearing->group_cycle;
    struct arena *arena = group_cycle->first_pod->scratch;
    size_t n_steps = group_cycle->trial.steps.count, n_kept = 0;
    struct trial_step *steps = arena_array(arena, struct trial_step, n_steps);
    vec_for_each (step, &group_cycle->trial.steps)
        if (step->added ? map_get(&group_cycle->taken, map_key(step->entry)) != NULL : !step->entry->node)
            steps[n_kept++] = *step;
    group_cycle_undo_to(group_cycle, 0);
    for (size_t i = 0; i < n_kept; i++)
        if (!steps[i].added)
            trial_remove(&group_cycle->trial, steps[i].entry);
    if (clearing->need > 1) { /* A pod that preempts alone does as in kube-scheduler. */
        remove_all_that_leave(clearing);
        if (would_chase_a_replacement(clearing))
            return SELF_DEFEATING;
    }
    for (size_t i = 0; i < n_kept; i++) {
        struct member *member = map_get(&group_cycle->taken, map_key(steps[i].entry));
        struct verdict verdict = member ? group_cycle_place_if_it_fits(group_cycle, member, steps[i].node) : OK;
        if (verdict.code != VERDICT_OK)
            return verdict_rejects(verdict) ? SELF_DEFEATING : verdict;
    }
    return OK;
}

static struct verdict place_one_by_one(struct clearing *clearing)
{
    struct group_cycle *group_cycle = clearing->group_cycle;
    struct verdict verdict = place_nominees(clearing);
    /* A member may need the company of one that comes after it. */
    for (size_t before = SIZE_MAX;
         verdict.code == VERDICT_OK && group_cycle->n_placed < clearing->need && group_cycle->n_placed != before;) {
        before = group_cycle->n_placed;
        verdict = place_others(clearing);
    }
    return verdict;
}

static struct verdict place_on_targets(struct clearing *clearing)
{
    struct group_cycle *group_cycle = clearing->group_cycle;
    for (uint32_t i = 0; i < group_cycle->members.count; i++) {
        if (!clearing->targets[i] || would_borrow(clearing, group_cycle->members.items[i]))
            continue;
        struct verdict verdict = group_cycle_filter(group_cycle, group_cycle->members.items[i]);
        if (verdict.code == VERDICT_OK || verdict_rejects(verdict))
            verdict = shortlist_place_on(clearing, group_cycle->members.items[i], clearing->targets[i]);
        if (verdict.code != VERDICT_OK)
            return verdict_rejects(verdict) ? OK : verdict;
    }
    return OK;
}

struct verdict clearing_land(struct clearing *clearing)
{
    struct group_cycle *group_cycle = clearing->group_cycle;
    struct verdict verdict = clearing->targets ? place_on_targets(clearing) : place_one_by_one(clearing);
    if (verdict.code == VERDICT_OK && group_cycle->n_placed < clearing->need)
        return TOO_LITTLE_ROOM;
    if (verdict.code == VERDICT_OK && clearing->demand)
        verdict = clearing_free_quota(clearing);
    if (verdict.code == VERDICT_OK && clearing->hunt.self && clearing->victims.count > 0 &&
        any_counts_on_other_pods(group_cycle))
        verdict = replay(clearing);
    return verdict.code == VERDICT_OK && clearing->check ? clearing->check(clearing->context) : verdict;
}
