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

static struct listing *find_listing(const struct shortlist *list, const struct host *host)
{
    vec_for_each (listing, &list->listings)
        if (listing->candidate.host == host)
            return listing;
    return NULL;
}

static void unlist(struct shortlist *list, const struct host *host)
{
    for (const struct listing *listing; (listing = find_listing(list, host));)
        vec_swap_remove(&list->listings, listing - list->listings.items);
}

/* Lists the node if it would do. */
static struct verdict try_node(struct shortlist *list, struct clearing *clearing, struct member *member,
                               struct host *host)
{
    struct cycle *cycle = member->cycle, *lead = clearing->joint->lead;
    if (!host->node || bitset_has(cycle->sieve->unresolvable, host->slot))
        return UNSCHEDULABLE(NULL);
    struct candidate candidate;
    struct verdict verdict = find_victims(&clearing->hunt, cycle, host, &candidate);
    clearing->joint->work++;
    clearing->joint->rejected_by |= cycle->sieve->rejected_by;
    if (verdict.code != VERDICT_OK)
        return VERDICT(verdict.code,
                       verdict.code == VERDICT_ERROR ? arena_strdup(lead->scratch, verdict.reason) : NULL);
    candidate.victims = arena_copy(lead->scratch, candidate.victims, candidate.n_victims * sizeof(*candidate.victims));
    vec_push(&list->listings,
             (struct listing){ candidate, harm_of(&clearing->hunt, &candidate, lead->cache->name_hashes[host->slot]),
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
    struct cycle *lead = clearing->joint->lead;
    if (!list->untried) {
        struct bitset nodes = bitset_clone(member->cycle->scratch, clearing->with_prey);
        bitset_subtract(nodes, member->cycle->sieve->unresolvable);
        list->untried = shuffle_nodes(member->cycle, nodes, lead->scratch);
    }
    int64_t enough = enough_candidates(&clearing->hunt, lead->cache->n_nodes);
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
                                 struct host *host)
{
    unlist(list, host);
    return try_node(list, clearing, member, host);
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
        verdict = retry_node(list, clearing, member, best->candidate.host);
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
    struct verdict verdict = clearing->hunt.self ? joint_review_victims(clearing->joint, member, &current) : OK;
    if (verdict.code != VERDICT_OK || current.count == 0)
        return verdict.code != VERDICT_OK ? verdict : UNSCHEDULABLE(NULL);
    *chosen = *choose_candidate(&clearing->hunt, member->cycle, &current);
    chosen->victims =
        arena_copy(clearing->joint->lead->scratch, chosen->victims, chosen->n_victims * sizeof(*chosen->victims));
    bool *violates = arena_array(scratch, bool, chosen->n_victims);
    if (budgets_are_veto(&clearing->hunt) &&
        mark_violations(&clearing->hunt, chosen->victims, chosen->n_victims, violates) > 0)
        unlist(list, take_ptr(&chosen->host));
    return OK;
}

/* A hold stays where it is, or the nodes that it has half emptied would fill up again. */
static bool keeps_its_node(struct shortlist *list, struct clearing *clearing, struct member *member,
                           struct candidate *chosen)
{
    struct host *held = member->entry->nominated;
    if (clearing->hunt.self || clearing->hunt.prefers_young || !held ||
        retry_node(list, clearing, member, held).code != VERDICT_OK)
        return false;
    *chosen = find_listing(list, held)->candidate;
    return true;
}

/* Once a gang is broken, its other members cost less than any that break another. */
static void discount_gang_of(struct shortlist *list, const struct cache *cache, const struct pod *victim)
{
    cleanup(map_free) struct map hosts = { 0 };
    map_for_each (const struct pod_entry, sibling, &cache_gang_of(cache, victim)->members)
        if (sibling->host)
            map_put(&hosts, map_key(sibling->host), sibling->host);
    vec_for_each (listing, &list->listings)
        if (map_get(&hosts, map_key(listing->candidate.host)))
            listing->harm.by_rule[0] = INT64_MIN; /* It comes first, and so is tried again. */
}

/* Rejects, and leaves the victims where they were, if an extender's filter objects to the node even without them. */
static struct verdict take_node(struct shortlist *list, struct clearing *clearing, struct member *member,
                                const struct candidate *chosen)
{
    struct joint *joint = clearing->joint;
    size_t n_steps = joint->trial.steps.count;
    for (size_t i = 0; i < chosen->n_victims; i++)
        trial_remove(&joint->trial, chosen->victims[i]);
    struct verdict verdict = joint_filter(joint, member);
    joint_undo_to(joint, n_steps);
    if (verdict.code != VERDICT_OK || !bitset_has(member->cycle->sieve->nodes, chosen->host->slot))
        return verdict.code != VERDICT_OK ? verdict : UNSCHEDULABLE(NULL);
    for (size_t i = 0; i < chosen->n_victims; i++) {
        if (clearing->hunt.self && gang_slack(joint->lead->cache, chosen->victims[i]->pod) == 0)
            discount_gang_of(list, joint->lead->cache, chosen->victims[i]->pod);
        clearing_take(clearing, chosen->victims[i]);
    }
    return joint_place(joint, member, chosen->host);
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
        if (!chosen.host)
            continue;
        verdict = take_node(list, clearing, member, &chosen);
        if (!verdict_rejects(verdict))
            return verdict;
        unlist(list, chosen.host);
        verdict = joint_filter(clearing->joint, member); /* For the plugins' state to be that with the victims. */
        if (!verdict_rejects(verdict))
            return verdict.code == VERDICT_OK ? joint_place(clearing->joint, member, NULL) : verdict;
    }
}

struct verdict shortlist_place_on(struct clearing *clearing, struct member *member, struct host *host)
{
    if (bitset_has(member->cycle->sieve->nodes, host->slot))
        return joint_place(clearing->joint, member, host);
    if (clearing->hunt.self && member->entry->pod->never_preempts)
        return UNSCHEDULABLE(NULL);
    cleanup(shortlist_reset) struct shortlist list = { 0 };
    struct candidate chosen = { 0 };
    struct verdict verdict = try_node(&list, clearing, member, host);
    if (verdict.code == VERDICT_OK)
        verdict = review(&list, clearing, member, &chosen);
    if (verdict.code != VERDICT_OK)
        return verdict;
    return chosen.host ? take_node(&list, clearing, member, &chosen) : UNSCHEDULABLE(NULL);
}
