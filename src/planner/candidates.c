#include "planner/candidates.h"

#include <sys/param.h>

#include "framework/group_cycle.h"

enum {
    MOST_REFRESHED = 32, /* Estimates that one pod corrects before it takes the best that it has seen. */
    ENOUGH_RETRIED = 100
};

struct listed_node {
    struct node_info *node;
    struct ranked_candidate *ranked; /* NULL until a dry run has worked. */
    uint64_t rejected_for;           /* A signature, or 0. */
};

struct ranked_candidate {
    struct heap_link link;
    struct listed_node *listed;
    struct candidate candidate; /* Its victims may be read only in its round. */
    struct victim_cost cost;
    uint64_t round;
    bool is_in_heap;
};

struct draw {
    uint64_t number;
    struct node_info *node;
};

static size_t bucket_of(struct draw draw, size_t n_buckets)
{
    return (size_t)(((unsigned __int128)~draw.number * n_buckets) >> 64);
}

/* Highest first. Draws are uniform, so dealing them into as many buckets leaves little for an insertion sort to do. */
static struct draw *sort_draws(const struct draw *draws, size_t count, struct arena *arena)
{
    uint32_t *starts = arena_array(arena, uint32_t, count + 1);
    for (size_t i = 0; i < count; i++)
        starts[bucket_of(draws[i], count) + 1]++;
    for (size_t i = 1; i < count; i++)
        starts[i] += starts[i - 1];
    struct draw *sorted = arena_alloc_raw(arena, count * sizeof(*sorted));
    for (size_t i = 0; i < count; i++)
        sorted[starts[bucket_of(draws[i], count)]++] = draws[i];
    for (size_t i = 1; i < count; i++) {
        struct draw moving = sorted[i];
        size_t place = i;
        for (; place > 0 && sorted[place - 1].number < moving.number; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = moving;
    }
    return sorted;
}

static bool costs_less(const struct heap_link *a, const struct heap_link *b, UNUSED const void *context)
{
    return victim_cost_is_less(&CONTAINER_OF(a, struct ranked_candidate, link)->cost,
                               &CONTAINER_OF(b, struct ranked_candidate, link)->cost);
}

/* How many nodes that would do are enough to choose from. A hold lasts long, so it looks at them all. */
static size_t count_wanted(const struct victim_policy *policy, const struct cycle *cycle)
{
    int64_t n_nodes = cycle->cache->n_nodes - bitset_count(cycle->filtered->unresolvable);
    const struct eviction_rules *rules = policy->rules;
    return rules ? (size_t)MAX(n_nodes * rules->min_candidates_percentage / 100, rules->min_candidates_absolute)
                 : SIZE_MAX;
}

void candidate_list_open(struct candidate_list *list, const struct victim_policy *policy, struct cycle *cycle,
                         struct bitset nodes, struct bitset first)
{
    struct cache *cache = list->cache = cycle->cache;
    struct draw *draws = arena_array(cycle->scratch, struct draw, bitset_count(nodes));
    bitset_for_each (slot, nodes)
        draws[list->n_nodes++] = (struct draw){ cycle_tie_break(cycle, cache->by_slot[slot]), cache->by_slot[slot] };
    draws = sort_draws(draws, list->n_nodes, cycle->scratch);
    list->nodes = arena_array(&list->arena, struct listed_node, list->n_nodes);
    for (size_t i = 0; first.words && i < list->n_nodes; i++)
        if (bitset_has(first, draws[i].node->slot))
            list->nodes[list->n_first++].node = node_info_ref(take_ptr(&draws[i].node));
    for (size_t i = 0, count = list->n_first; i < list->n_nodes; i++)
        if (draws[i].node)
            list->nodes[count++].node = node_info_ref(draws[i].node);
    list->by_cost = (struct heap){ .before = costs_less };
    list->n_wanted = count_wanted(policy, cycle);
    cache->work += 4 * (int64_t)list->n_nodes;
}

void candidate_list_free(struct candidate_list *list)
{
    for (size_t i = 0; i < list->n_nodes; i++)
        node_info_release(list->cache, list->nodes[i].node);
    heap_free(&list->by_cost);
    vec_free(&list->current);
    arena_free(&list->arena);
    *list = (struct candidate_list){ 0 };
}

static void outdate_all(struct candidate_list *list)
{
    list->round++;
    list->n_refreshed = list->current.count = 0;
}

void candidate_list_next_pod(struct candidate_list *list, uint64_t signature)
{
    list->signature = signature | 1;
    outdate_all(list);
}

static void set_ranked(struct candidate_list *list, struct ranked_candidate *ranked, bool is_in_heap)
{
    if (!ranked || ranked->is_in_heap == is_in_heap)
        return;
    ranked->is_in_heap = is_in_heap;
    (is_in_heap ? heap_push : heap_remove)(&list->by_cost, &ranked->link);
    if (ranked->candidate.n_violations + ranked->candidate.n_broken == 0)
        list->n_harmless += is_in_heap ? 1 : -1;
}

static void reject(struct candidate_list *list, struct listed_node *listed)
{
    set_ranked(list, listed->ranked, false);
    listed->rejected_for = list->signature;
}

static bool is_resolvable(const struct cycle *cycle, const struct node_info *node)
{
    return node->object && !bitset_has(cycle->filtered->unresolvable, node->slot);
}

static struct verdict try_node(struct candidate_list *list, const struct victim_policy *policy, struct cycle *cycle,
                               struct listed_node *listed)
{
    reject(list, listed);
    if (!is_resolvable(cycle, listed->node))
        return OK;
    struct candidate candidate = { 0 };
    struct verdict verdict = find_victims(policy, cycle, listed->node, &candidate);
    list->saw_victims |= candidate.node != NULL;
    if (verdict_rejects(verdict) && list->rejections)
        filter_result_count(list->rejections, verdict, 1);
    if (verdict.code != VERDICT_OK)
        return verdict_rejects(verdict) ? OK : verdict;
    listed->rejected_for = 0;
    listed->ranked = listed->ranked ? listed->ranked : arena_new(&list->arena, struct ranked_candidate);
    candidate.victims = arena_copy(&list->arena, candidate.victims, candidate.n_victims * sizeof(*candidate.victims));
    *listed->ranked =
        (struct ranked_candidate){ .listed = listed,
                                   .candidate = candidate,
                                   .cost = victim_cost_of(policy, &candidate, cycle_tie_break(cycle, listed->node)),
                                   .round = list->round };
    set_ranked(list, listed->ranked, true);
    vec_push(&list->current, listed->ranked);
    return OK;
}

/* An unlike pod may want other nodes. Those that it cannot have go back among the untried. */
static void sweep(struct candidate_list *list, const struct cycle *cycle)
{
    list->swept_for = list->signature;
    list->next = 0;
    list->is_retrying = false;
    list->cache->work += (int64_t)list->n_nodes;
    for (uint32_t i = 0; list->by_cost.links.count > 0 && i < list->n_nodes; i++)
        if (list->nodes[i].ranked && !is_resolvable(cycle, list->nodes[i].node))
            set_ranked(list, list->nodes[i].ranked, false);
}

static struct listed_node *next_unranked(struct candidate_list *list, const struct cycle *cycle)
{
    for (; list->next < list->n_nodes; list->next++) {
        struct listed_node *listed = &list->nodes[list->next];
        bool is_due = list->is_retrying ? listed->rejected_for != list->signature : listed->rejected_for == 0;
        if (is_due && !(listed->ranked && listed->ranked->is_in_heap) && is_resolvable(cycle, listed->node))
            return listed;
    }
    return NULL;
}

static const struct ranked_candidate *cheapest(const struct candidate_list *list)
{
    return heap_first(&list->by_cost) ? CONTAINER_OF(heap_first(&list->by_cost), struct ranked_candidate, link) : NULL;
}

/* NULL once there is nothing more to learn from a dry run. */
static struct listed_node *next_to_try(struct candidate_list *list, const struct cycle *cycle)
{
    size_t n_wanted = list->is_retrying ? MIN(list->n_wanted, ENOUGH_RETRIED) : list->n_wanted;
    const struct ranked_candidate *best = cheapest(list);
    bool has_enough = (best && best->candidate.n_victims == 0) ||
                      (list->n_harmless > 0 && list->by_cost.links.count >= n_wanted && list->next >= list->n_first);
    struct listed_node *listed = has_enough ? NULL : next_unranked(list, cycle);
    if (!listed && !best && !list->is_retrying) {
        list->is_retrying = true;
        list->next = 0;
        listed = next_unranked(list, cycle);
    }
    if (listed || !best)
        return listed;
    return best->round != list->round && list->n_refreshed < MOST_REFRESHED ? best->listed : NULL;
}

static struct verdict choose_among_current(struct candidate_list *list, const struct victim_policy *policy,
                                           struct cycle *cycle, struct candidate *chosen)
{
    const struct ranked_candidate *best = cheapest(list);
    if (best && best->candidate.n_victims == 0 && best->round == list->round) { /* There is nothing to review. */
        *chosen = best->candidate;
        return OK;
    }
    struct candidates current = { arena_alloc_raw(cycle->scratch, list->current.count * sizeof(struct candidate)), 0 };
    vec_for_each (ranked, &list->current)
        if ((*ranked)->is_in_heap)
            current.items[current.count++] = (*ranked)->candidate;
    list->cache->work += 2 * (int64_t)current.count;
    struct verdict verdict = current.count > 0 ? review_candidates(policy, cycle, &current) : UNSCHEDULABLE(NULL);
    if (verdict.code == VERDICT_OK)
        *chosen = *cheapest_candidate(policy, cycle, &current);
    if (verdict_rejects(verdict)) {
        vec_for_each (ranked, &list->current)
            reject(list, (*ranked)->listed);
        outdate_all(list);
    }
    return verdict;
}

struct verdict candidate_list_choose(struct candidate_list *list, const struct victim_policy *policy,
                                     struct cycle *cycle, struct candidate *chosen)
{
    const struct cycle *attempt = cycle->part_of ? cycle->part_of->first_pod : cycle;
    if (list->version != list->cache->version)
        outdate_all(list);
    list->version = list->cache->version;
    if (list->swept_for != list->signature)
        sweep(list, cycle);
    for (bool has_worked = false;;) {
        struct listed_node *listed = next_to_try(list, cycle);
        if (listed && has_worked && cycle_slice_is_spent(attempt))
            return PAUSED;
        bool is_refresh = listed && listed->ranked && listed->ranked->is_in_heap;
        struct verdict verdict =
            listed ? try_node(list, policy, cycle, listed) : choose_among_current(list, policy, cycle, chosen);
        /* After a review that left nothing, only nodes that it has not seen are worth another. */
        if (listed ? verdict.code != VERDICT_OK : !verdict_rejects(verdict) || !heap_first(&list->by_cost))
            return verdict;
        list->n_refreshed += is_refresh && listed->ranked->is_in_heap;
        has_worked = true;
    }
}

void candidate_list_reject(struct candidate_list *list, const struct node_info *node)
{
    vec_for_each (ranked, &list->current)
        if ((*ranked)->candidate.node == node)
            reject(list, (*ranked)->listed);
    list->n_refreshed = 0;
}

void candidate_list_discount(struct candidate_list *list, const struct gang *gang)
{
    if (!heap_first(&list->by_cost))
        return;
    cleanup(map_free) struct map nodes = { 0 };
    map_for_each (const struct pod_info, member, &gang->members)
        if (member->node)
            map_put(&nodes, map_key(member->node), member->node);
    list->cache->work += (int64_t)(gang->members.count + list->n_nodes);
    for (const struct listed_node *listed = list->nodes; listed < list->nodes + list->n_nodes; listed++) {
        if (!listed->ranked || !listed->ranked->is_in_heap || !map_get(&nodes, map_key(listed->node)))
            continue;
        set_ranked(list, listed->ranked, false);
        listed->ranked->cost.by_rule[0] = INT64_MIN; /* It comes first, and so is tried again. */
        set_ranked(list, listed->ranked, true);
    }
}
