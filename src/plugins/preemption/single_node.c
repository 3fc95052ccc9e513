/* Making room for a pod by evicting pods of lower priority from one node. */
#include "cache/device_claims.h"
#include "cache/signature.h"
#include "plugins/preemption/preemption.h"

enum {
    MOST_HOPELESS = 1024
};

struct hopeless {
    const char *reason;
    uint64_t rejected_by;
};

bool is_awaited_by(const struct plugin_run *self, const struct pod *pod, const struct pod *nominee)
{
    const struct preemption_shared *preemption = self->shared;
    return pod->priority < nominee->priority && (pod->preempted || !pod->meta.deleting) &&
           is_leaving(&preemption->evictions, self->args, pod);
}

bool awaits_victims(struct plugin_run *self, struct cycle *cycle)
{
    const struct preemption_shared *preemption = self->shared;
    const struct node_info *node = reserved_node(cycle->entry);
    if (!node || reservation_is_hold(cycle->entry->reservation) ||
        bitset_has(cycle->filtered->unresolvable, node->slot))
        return false;
    bool awaits = false;
    vec_for_each (entry, &node->pods) {
        if (is_awaited_by(self, (*entry)->pod, cycle->pod)) {
            cycle_retry_within(cycle, time_until_overdue(&preemption->evictions, self->args, (*entry)->pod));
            awaits = true;
        }
    }
    return awaits;
}

void forget_hopeless(struct preemption_shared *preemption)
{
    map_free(&preemption->hopeless);
    arena_free(&preemption->hopeless_arena);
}

/* 0 if the answer rests on more than the cache, or on which pod it is. */
static uint64_t signature_of(struct cycle *cycle, const struct victim_policy *policy)
{
    if (cycle->entry->reservation || pod_may_use_devices(cycle->cache, cycle->pod) || budgets_are_veto(policy) ||
        cycle_has_victim_review(cycle))
        return 0;
    cleanup(selectors_in_use_free) struct selectors_in_use selectors = { 0 };
    selectors_in_use_add(&selectors, cycle->pod);
    return hash_combine(cache_pod_signature(cycle->cache, cycle->pod, &selectors), cycle->distinction) | 1;
}

static const struct hopeless *find_hopeless(struct preemption_shared *preemption, const struct cache *cache,
                                            uint64_t signature)
{
    if (preemption->hopeless_version != cache->version || preemption->hopeless.count == MOST_HOPELESS)
        forget_hopeless(preemption);
    preemption->hopeless_version = cache->version;
    return map_get(&preemption->hopeless, signature);
}

/* What holds for one replica holds for the next, unless the cache has changed since the search began. */
static void note_hopeless(struct preemption_shared *preemption, struct cycle *cycle, uint64_t signature,
                          const char *reason)
{
    if (!signature || cycle->budget.missed || preemption->hopeless_version != cycle->cache->version)
        return;
    struct hopeless *hopeless = arena_new(&preemption->hopeless_arena, struct hopeless);
    *hopeless = (struct hopeless){ arena_strdup(&preemption->hopeless_arena, reason), cycle->filtered->rejected_by };
    map_put(&preemption->hopeless, signature, hopeless);
}

/* Strikes the nodes where the pod lacks a resource, and all of it that is being freed is reserved for others. In a wave
 * of preemptions nearly all are such, and trying them first would cost each pod as much as the whole wave. */
static void drop_nodes_spoken_for(struct cycle *cycle, const pod_list *leaving, struct bitset nodes)
{
    struct cache *cache = cycle->cache;
    const struct requests *requests = cycle->pod->requests;
    for (const struct request *request = requests->items; request < requests->items + requests->count; request++) {
        const struct column *column = request->amount > 0 ? columns_find(&cache->columns, request->resource) : NULL;
        const int64_t *reserved = column ? cache_reserved_amounts(cache, cycle_claimant(cycle), column) : NULL;
        if (!reserved)
            continue;
        int64_t *freed = arena_array(cycle->scratch, int64_t, cache->n_slots);
        vec_for_each (entry, leaving) {
            if (!(*entry)->node->object)
                continue;
            int64_t *sum = &freed[(*entry)->node->slot];
            *sum = clamp_to_int64((__int128)*sum + column_charge(&cache->columns, column, (*entry)->pod));
        }
        bitset_for_each (slot, nodes)
            if (reserved[slot] > 0 && freed[slot] <= reserved[slot] && column_free(column, slot) < request->amount)
                bitset_remove(nodes, slot);
        cache->work += (int64_t)leaving->count;
    }
}

/* Those that may need fewer victims for it, and so are tried first. Adds all to `nodes`. */
static struct bitset find_nodes_being_left(const struct victim_policy *policy, struct cycle *cycle, struct bitset nodes)
{
    struct bitset first = cycle_node_set(cycle);
    pod_list leaving = evictions_find_leaving(policy->evictions, policy->rules);
    vec_for_each (entry, &leaving)
        if ((*entry)->node->object)
            bitset_add(first, (*entry)->node->slot);
    bitset_unite(nodes, first);
    if (leaving.count > 0)
        drop_nodes_spoken_for(cycle, &leaving, first);
    vec_free(&leaving);
    return first;
}

/* Rejects if no dry run is needed to know that there is no way. */
static struct verdict begin(struct preemption_shared *preemption, const struct victim_policy *policy,
                            struct cycle *cycle, struct candidate_list *list)
{
    struct bitset nodes = victim_policy_nodes(policy, cycle), first = { 0 };
    bitset_subtract(nodes, cycle->filtered->unresolvable);
    if (!bitset_is_empty(nodes) || cycle->entry->reservation) { /* A pod that can evict nobody only waits. */
        first = find_nodes_being_left(policy, cycle, nodes);
        bitset_subtract(nodes, cycle->filtered->unresolvable);
    }
    uint32_t n_to_try = bitset_count(nodes), n_unresolvable = bitset_count(cycle->filtered->unresolvable);
    list->rejections = filter_result_create(cycle->cache->nodes, n_to_try > 0 ? &list->arena : cycle->scratch);
    filter_result_count(list->rejections, UNRESOLVABLE("Preemption is not helpful for scheduling"), n_unresolvable);
    filter_result_count(list->rejections, NO_VICTIMS, cycle->cache->n_nodes - n_unresolvable - n_to_try);
    if (n_to_try == 0)
        return UNSCHEDULABLE(filter_result_message(list->rejections));
    struct verdict verdict = victim_policy_check_budgets(policy, cycle);
    if (verdict.code != VERDICT_OK)
        return verdict;
    const struct hopeless *hopeless = find_hopeless(preemption, cycle->cache, signature_of(cycle, policy));
    if (hopeless) {
        cycle->filtered->rejected_by |= hopeless->rejected_by;
        return UNSCHEDULABLE(hopeless->reason);
    }
    candidate_list_open(list, policy, cycle, nodes, first);
    candidate_list_next_pod(list, 0);
    return OK;
}

/* A pod that is leaving satisfies an affinity or evens out a spread only until the room is free, and then the victims
 * have gone in vain. */
static bool counts_on_leaving_pods(const struct victim_policy *policy, struct cycle *cycle,
                                   const struct candidate *chosen)
{
    bool takes_unbound = false;
    for (size_t i = 0; i < chosen->n_victims; i++)
        takes_unbound |= chosen->victims[i]->assumed;
    const struct constraints *constraints = cycle->pod->constraints;
    if (constraints->terms[TERM_ATTRACTS].count == 0 && !(takes_unbound && constraints->spread.count > 0))
        return false;
    pod_list leaving = evictions_find_leaving(policy->evictions, policy->rules);
    struct trial trial = { .cache = cycle->cache };
    vec_for_each (entry, &leaving)
        trial_remove(&trial, *entry);
    for (size_t i = 0; i < chosen->n_victims; i++)
        if (chosen->victims[i]->node)
            trial_remove_victim(&trial, chosen->victims[i]);
    bool counts_on_them = (leaving.count > 0 || takes_unbound) && !cycle_would_fit(cycle, chosen->node);
    for (size_t i = 0; i < chosen->n_victims && has_evicted_before(cycle->entry); i++)
        counts_on_them |= would_follow_replacement(cycle, cycle->pod, chosen->victims[i]->pod);
    trial_roll_back(&trial);
    vec_free(&leaving);
    return counts_on_them;
}

static struct verdict choose(const struct victim_policy *policy, struct cycle *cycle, struct candidate_list *list,
                             struct candidate *chosen)
{
    struct node_info *own = nominated_node_name(cycle->entry) ? reserved_node(cycle->entry) : NULL;
    *chosen = (struct candidate){ 0 };
    if (own && !bitset_has(cycle->filtered->unresolvable, own->slot) &&
        find_victims(policy, cycle, own, chosen).code == VERDICT_OK && chosen->n_victims == 0 &&
        !counts_on_leaving_pods(policy, cycle, chosen))
        return OK;
    for (;;) {
        struct verdict verdict = candidate_list_choose(list, policy, cycle, chosen);
        if (verdict.code != VERDICT_OK || !counts_on_leaving_pods(policy, cycle, chosen))
            return verdict;
        candidate_list_reject(list, chosen->node);
        filter_result_count(list->rejections,
                            UNRESOLVABLE("node(s) matched pod affinity only with pods that are leaving"), 1);
        if (cycle_slice_is_spent(cycle))
            return PAUSED;
    }
}

static void make_room(const struct victim_policy *policy, struct cycle *cycle, const struct candidate *chosen)
{
    struct node_info *node = chosen->node;
    if (chosen->n_victims > 0 || nominated_node_name(cycle->entry) != node->name)
        nominate(cycle->scheduler, cycle->entry, node, RESERVED_NOMINATED);
    if (chosen->n_victims > 0)
        evictions_begin_round(policy->evictions, chosen->n_victims);
    uint32_t n_residents = node->pods.count;
    for (size_t i = 0; i < chosen->n_victims; i++)
        evict(policy->evictions, policy->rules, cycle->pod, chosen->victims[i]);
    vec_for_each (entry, &node->pods)
        if (is_leaving(policy->evictions, policy->rules, (*entry)->pod))
            cycle_retry_within(cycle, time_until_overdue(policy->evictions, policy->rules, (*entry)->pod));
    /* A victim that was not bound yet has left already, too early to wake this pod. */
    if (node->pods.count < n_residents)
        cycle_retry_within(cycle, 0);
}

struct verdict preempt_on_one_node(struct plugin_run *self, struct cycle *cycle, struct candidate_list *list)
{
    struct victim_policy policy = victim_policy_for(cycle, cycle->entry, NULL);
    struct verdict verdict = list->cache ? OK : begin(self->shared, &policy, cycle, list);
    if (verdict.code != VERDICT_OK)
        return verdict;
    if (cycle_is_out_of_work(cycle, 0))
        return UNSCHEDULABLE(VICTIM_SEARCH_CUT_SHORT);
    cycle_extend_slice(cycle);
    cycle->filtered->rejected_by |= list->rejections->rejected_by;
    struct candidate chosen;
    verdict = choose(&policy, cycle, list, &chosen);
    list->rejections->rejected_by = cycle->filtered->rejected_by; /* The next turn filters afresh. */
    if (verdict_rejects(verdict) && !verdict.reason) {
        verdict.reason = filter_result_message(list->rejections);
        note_hopeless(self->shared, cycle, signature_of(cycle, &policy), verdict.reason);
    }
    if (verdict.code == VERDICT_OK && chosen.n_victims > 0)
        verdict = evictions_check_backoff(cycle, cycle->entry);
    if (verdict.code != VERDICT_OK)
        return verdict;
    make_room(&policy, cycle, &chosen);
    if (cycle->cache->kubernetes_minor >= 37)
        verdict.reason =
            arena_printf(cycle->scratch, "found a potential placement for pod on node %s, preempting %zu victims",
                         chosen.node->name, (size_t)chosen.n_victims);
    return verdict;
}
