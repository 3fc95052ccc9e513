/* Choosing a node and its victims for one member after another. Like members share their dry runs: a node is tried
 * again only when it is about to be chosen, or its victims have become cheaper. */
#include "plugins/preemption/clearing.h"

struct listing {
    struct candidate candidate; /* Its victims are in the lead's scratch. */
    struct harm harm;
    uint64_t round; /* In which it was tried. */
};

void shortlist_reset(struct shortlist *list)
{
    vec_free(&list->listings);
    *list = (struct shortlist){ 0 };
}

static struct listing *find_listing(const struct shortlist *list, const struct node_info *node)
{
    vec_for_each (listing, &list->listings)
        if (listing->candidate.node == node)
            return listing;
    return NULL;
}

static void unlist(struct shortlist *list, const struct node_info *node)
{
    for (const struct listing *listing; (listing = find_listing(list, node));)
        vec_swap_remove(&list->listings, listing - list->listings.items);
}

/* Lists the node if it would do. */
static struct verdict try_node(struct shortlist *list, struct clearing *clearing, struct member *member,
                               struct node_info *node)
{
    struct cycle *cycle = member->cycle, *first_pod = clearing->group_cycle->first_pod;
    if (!node->object || bitset_has(cycle->filtered->unresolvable, node->slot))
        return UNSCHEDULABLE(NULL);
    struct candidate candidate;
    struct verdict verdict = find_victims(&clearing->hunt, cycle, node, &candidate);
    clearing->group_cycle->work++;
    clearing->group_cycle->rejected_by |= cycle->filtered->rejected_by;
    if (verdict.code != VERDICT_OK)
        return VERDICT(verdict.code,
                       verdict.code == VERDICT_ERROR ? arena_strdup(first_pod->scratch, verdict.reason) : NULL);
    candidate.victims =
        arena_copy(first_pod->scratch, candidate.victims, candidate.n_victims * sizeof(*candidate.victims));
    vec_push(&list->listings,
             (struct listing){ candidate,
                               harm_of(&clearing->hunt, &candidate, first_pod->cache->name_hashes[node->slot]),
                               list->round });
    return OK;
}

static const struct listing *best_listing(const struct shortlist *list)
{
    const struct listing *best = NULL;
    vec_for_each (listing, &list->listings)
        if (!best || harm_is_less(&listing->harm, &best->harm))
            best = listing;
    return best;
}

static bool is_harmless(const struct listing *listing)
{
    return listing && listing->candidate.n_violations + listing->candidate.n_broken == 0;
}

/* Tries more nodes, until there are enough to choose from. */
static struct verdict replenish(struct shortlist *list, struct clearing *clearing, struct member *member)
{
    struct cycle *first_pod = clearing->group_cycle->first_pod;
    if (!list->untried) {
        struct bitset nodes = bitset_clone(member->cycle->scratch, clearing->with_prey);
        bitset_subtract(nodes, member->cycle->filtered->unresolvable);
        list->untried = shuffle_nodes(member->cycle, nodes, first_pod->scratch);
    }
    int64_t enough = enough_candidates(&clearing->hunt, first_pod->cache->n_nodes);
    bool any_harmless = is_harmless(best_listing(list));
    for (; *list->untried && !(any_harmless && list->listings.count >= enough); list->untried++) {
        struct verdict verdict = try_node(list, clearing, member, *list->untried);
        if (verdict.code == VERDICT_ERROR)
            return verdict;
        any_harmless |= verdict.code == VERDICT_OK && is_harmless(&list->listings.items[list->listings.count - 1]);
    }
    return OK;
}

static struct verdict retry_node(struct shortlist *list, struct clearing *clearing, struct member *member,
                                 struct node_info *node)
{
    unlist(list, node);
    return try_node(list, clearing, member, node);
}

/* Leaves the best listing one of this round. */
static struct verdict refresh_best(struct shortlist *list, struct clearing *clearing, struct member *member)
{
    for (;;) {
        struct verdict verdict = replenish(list, clearing, member);
        const struct listing *best = best_listing(list);
        if (verdict.code != VERDICT_OK || !best)
            return best || verdict.code != VERDICT_OK ? verdict : UNSCHEDULABLE(NULL);
        if (best->round == list->round)
            return OK;
        verdict = retry_node(list, clearing, member, best->candidate.node);
        if (verdict.code == VERDICT_ERROR)
            return verdict;
    }
}

/* Extenders get their say on the nodes whose dry runs are current. */
static struct verdict review(struct shortlist *list, struct clearing *clearing, struct member *member,
                             struct candidate *chosen)
{
    struct arena *scratch = member->cycle->scratch;
    struct candidates current = { .items = arena_alloc_raw(scratch, list->listings.count * sizeof(struct candidate)) };
    vec_for_each (listing, &list->listings)
        if (listing->round == list->round)
            current.items[current.count++] = listing->candidate;
    struct verdict verdict =
        clearing->hunt.self ? group_cycle_review_victims(clearing->group_cycle, member, &current) : OK;
    if (verdict.code != VERDICT_OK || current.count == 0)
        return verdict.code != VERDICT_OK ? verdict : UNSCHEDULABLE(NULL);
    *chosen = *choose_candidate(&clearing->hunt, member->cycle, &current);
    chosen->victims = arena_copy(clearing->group_cycle->first_pod->scratch, chosen->victims,
                                 chosen->n_victims * sizeof(*chosen->victims));
    bool *violates = arena_array(scratch, bool, chosen->n_victims);
    if (budgets_are_veto(&clearing->hunt) &&
        mark_violations(&clearing->hunt, chosen->victims, chosen->n_victims, violates) > 0)
        unlist(list, take_ptr(&chosen->node));
    return OK;
}

/* A hold stays where it is, or the nodes that it has half emptied would fill up again. */
static bool keeps_its_node(struct shortlist *list, struct clearing *clearing, struct member *member,
                           struct candidate *chosen)
{
    struct node_info *held = member->entry->nominated;
    if (clearing->hunt.self || clearing->hunt.prefers_young || !held ||
        retry_node(list, clearing, member, held).code != VERDICT_OK)
        return false;
    *chosen = find_listing(list, held)->candidate;
    return true;
}

/* Once a gang is broken, its other members cost less than any that break another. */
static void discount_gang_of(struct shortlist *list, const struct cache *cache, const struct pod *victim)
{
    cleanup(map_free) struct map nodes = { 0 };
    map_for_each (const struct pod_info, sibling, &cache_gang_of(cache, victim)->members)
        if (sibling->node)
            map_put(&nodes, map_key(sibling->node), sibling->node);
    vec_for_each (listing, &list->listings)
        if (map_get(&nodes, map_key(listing->candidate.node)))
            listing->harm.by_rule[0] = INT64_MIN; /* It comes first, and so is tried again. */
}

/* Rejects, and leaves the victims where they were, if an extender's filter objects to the node even without them. */
static struct verdict take_node(struct shortlist *list, struct clearing *clearing, struct member *member,
                                const struct candidate *chosen)
{
    struct group_cycle *group_cycle = clearing->group_cycle;
    size_t n_steps = group_cycle->trial.steps.count;
    for (size_t i = 0; i < chosen->n_victims; i++)
        trial_remove(&group_cycle->trial, chosen->victims[i]);
    struct verdict verdict = group_cycle_filter(group_cycle, member);
    group_cycle_undo_to(group_cycle, n_steps);
    if (verdict.code != VERDICT_OK || !bitset_has(member->cycle->filtered->nodes, chosen->node->slot))
        return verdict.code != VERDICT_OK ? verdict : UNSCHEDULABLE(NULL);
    for (size_t i = 0; i < chosen->n_victims; i++) {
        if (clearing->hunt.self && gang_slack(group_cycle->first_pod->cache, chosen->victims[i]->pod) == 0)
            discount_gang_of(list, group_cycle->first_pod->cache, chosen->victims[i]->pod);
        clearing_take(clearing, chosen->victims[i]);
    }
    return group_cycle_place(group_cycle, member, chosen->node);
}

struct verdict shortlist_place(struct shortlist *list, struct clearing *clearing, struct member *member)
{

    list->round++;
    struct candidate chosen = { 0 };
    for (bool is_kept = keeps_its_node(list, clearing, member, &chosen);; is_kept = false) {
        struct verdict verdict = is_kept ? OK : refresh_best(list, clearing, member);
        if (verdict.code == VERDICT_OK && !is_kept)
            verdict = review(list, clearing, member, &chosen);
        if (verdict.code != VERDICT_OK)
            return verdict;
        if (!chosen.node)
            continue;
        verdict = take_node(list, clearing, member, &chosen);
        if (!verdict_rejects(verdict))
            return verdict;
        unlist(list, chosen.node);
        verdict =
            group_cycle_filter(clearing->group_cycle, member); /* For the plugins' state to be that with the victims. */
        if (!verdict_rejects(verdict))
            return verdict.code == VERDICT_OK ? group_cycle_place(clearing->group_cycle, member, NULL) : verdict;
    }
}

struct verdict shortlist_place_on(struct clearing *clearing, struct member *member, struct node_info *node)
{
    if (bitset_has(member->cycle->filtered->nodes, node->slot))
        return group_cycle_place(clearing->group_cycle, member, node);
    if (clearing->hunt.self && member->entry->pod->never_preempts)
        return UNSCHEDULABLE(NULL);
    cleanup(shortlist_reset) struct shortlist list = { 0 };
    struct candidate chosen = { 0 };
    struct verdict verdict = try_node(&list, clearing, member, node);
    if (verdict.code == VERDICT_OK)
        verdict = review(&list, clearing, member, &chosen);
    if (verdict.code != VERDICT_OK)
        return verdict;
    return chosen.node ? take_node(&list, clearing, member, &chosen) : UNSCHEDULABLE(NULL);
}
