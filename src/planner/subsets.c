/* Keeping a gang within one rack, zone or other domain: which nodes are tried, in what order, and which plan is taken.
 */
#include <sys/param.h>

#include "planner/internal.h"

enum {
    LONG_SHOTS = 3,     /* Domains that are tried although they seem too small, if only to say how near they come. */
    ENOUGH_DOMAINS = 16 /* That would do, to choose the one with the cheapest victims from. */
};

const struct domain *gang_domain(struct cache *cache, const struct gang *gang, const char *key)
{
    return gang->root.n_placed > 0 ? cache_domain_of_pods(cache, &gang->members, key) : NULL;
}

struct sorting {
    size_t need;
    bool needs_all;
};

/* As a multiple of what the gang needs. */
static double room_in(const struct domain_fit *fit, const struct sorting *sorting)
{
    double share = sorting->needs_all ? fit->least_share : fit->n_copies / (double)sorting->need;
    return fit->n_placeable >= (double)sorting->need ? share : MIN(share, fit->n_placeable / (double)sorting->need);
}

/* Those that may hold the gang, by the fewest nodes to avoid and then the tightest; then the others, largest first. */
static int compare_fits(const void *first, const void *second, void *sorting)
{
    const struct domain_fit *one = first, *other = second;
    double a = room_in(one, sorting), b = room_in(other, sorting);
    if ((a >= 1) != (b >= 1))
        return a >= 1 ? -1 : 1;
    if (a >= 1 && one->n_avoided != other->n_avoided)
        return one->n_avoided < other->n_avoided ? -1 : 1;
    if (a != b)
        return (a < b) == (a >= 1) ? -1 : 1;
    return strcmp(one->value, other->value);
}

static const struct domain_fit *sort_fits(struct plan *plan, const struct domain_fits *fits, struct sorting *sorting)
{
    struct domain_fit *sorted = arena_copy(&plan->arena, fits->items, fits->count * sizeof(*sorted));
    if (fits->count > 1)
        qsort_r(sorted, fits->count, sizeof(*sorted), compare_fits, sorting);
    plan->cache->work += 20 * (int64_t)fits->count;
    return sorted;
}

static void add_each_domain(struct plan *plan, const struct domain_fits *fits, size_t need, size_t n_long_shots)
{
    struct sorting sorting = { need, need == plan->n_members };
    const struct domain_fit *sorted = sort_fits(plan, fits, &sorting);
    for (size_t i = 0; i < fits->count; i++) {
        bool may_fit = room_in(&sorted[i], &sorting) >= 1;
        if (!may_fit && n_long_shots-- == 0)
            break;
        vec_push(&plan->subsets, (struct subset){ fits->key, &sorted[i], 1, need, may_fit,
                                                  .is_decisive = fits == &plan->fits[FITS_IN_REQUIRED] &&
                                                                 need == plan->request->need });
    }
}

/* Members past the minimum can only follow into a domain that has room for them, so such a one is looked for first. */
static void add_domains_for_all(struct plan *plan, const struct domain_fits *fits)
{
    if (plan->n_usable > plan->request->need)
        add_each_domain(plan, fits, plan->n_usable, 0);
}

/* No one domain holds it, so it takes as few as seem to. */
static void add_few_domains(struct plan *plan, const struct domain_fits *fits)
{
    struct sorting sorting = { plan->request->need, plan->request->need == plan->n_members };
    struct subset subset = { fits->key, sort_fits(plan, fits, &sorting), 0, sorting.need, .may_fit = true };
    double room = 0;
    while (subset.n_domains < fits->count && room < 1)
        room += room_in(&subset.domains[subset.n_domains++], &sorting);
    if (room >= 1)
        vec_push(&plan->subsets, subset);
}

/* A gang keeps to the domain in which it has room reserved for as long as that would do. */
static void put_reserved_first(struct plan *plan, const char *key)
{
    const struct node_info *reserved = NULL;
    for (size_t i = 0; i < plan->n_members && !reserved && !plan->policy.prefers_young; i++)
        reserved = reserved_node(plan->members[i].member->entry);
    for (size_t i = 0; reserved && i < plan->subsets.count; i++) {
        struct subset subset = plan->subsets.items[i];
        if (subset.domains->value != cache_domain_value(plan->cache, key, reserved->slot))
            continue;
        memmove(plan->subsets.items + 1, plan->subsets.items, i * sizeof(subset));
        subset.is_reserved = true;
        plan->subsets.items[0] = subset;
    }
}

/* Nobody is evicted or waited for to meet a mere preference. */
static void list_subsets(struct plan *plan)
{
    const struct domain_fits *required = &plan->fits[FITS_IN_REQUIRED], *preferred = &plan->fits[FITS_IN_PREFERRED];
    bool uses_free_room = plan->request->means == USE_FREE_ROOM;
    size_t n_levels = 0;
    while (uses_free_room && n_levels < MOST_LEVELS && preferred[n_levels].key)
        add_domains_for_all(plan, &preferred[n_levels++]);
    /* Lower tiers are preferred without being asked for, so they must not cost the gang members. */
    bool has_tiers = required->key && plan->request->gang->root.terms.network.mode == TIERS_HARD;
    if (uses_free_room && has_tiers)
        add_domains_for_all(plan, required);
    for (size_t i = 0; i < n_levels; i++)
        add_each_domain(plan, &preferred[i], plan->request->need, 0);
    if (n_levels > 0 && !required->key)
        add_few_domains(plan, &preferred[n_levels - 1]);
    if (!required->key) {
        vec_push(&plan->subsets, (struct subset){ .need = plan->request->need, .may_fit = true, .is_decisive = true });
    } else if (uses_free_room) {
        if (!has_tiers)
            add_domains_for_all(plan, required);
        add_each_domain(plan, required, plan->request->need, LONG_SHOTS);
    } else {
        add_each_domain(plan, required, plan->request->need, 0);
        put_reserved_first(plan, required->key);
    }
}

static void add_domain(const struct plan *plan, const char *key, const char *value, struct bitset nodes)
{
    const struct label_key *topology = cache_topology(plan->cache, key);
    const struct domain *domain = topology ? map_get(&topology->domains, map_key(value)) : NULL;
    if (domain)
        slot_set_add_to(&domain->nodes, nodes);
}

/* Narrows preferred nodes to one required domain: the gang's, or else the first by name that they meet. */
static void confine(const struct plan *plan, const char *key, struct bitset nodes)
{
    const struct domain *settled = gang_domain(plan->cache, plan->request->gang, key);
    const char *value = settled ? settled->value : NULL;
    if (!settled && cache_topology(plan->cache, key))
        bitset_for_each (slot, nodes) {
            const char *own = cache_domain_value(plan->cache, key, slot);
            value = own && (!value || strcmp(own, value) < 0) ? own : value;
        }
    struct bitset inside = cycle_node_set(plan->cycle);
    add_domain(plan, key, value, inside);
    bitset_intersect(nodes, inside);
}

struct node_subset subset_nodes(const struct plan *plan)
{
    const struct subset *subset = plan->subset;
    const char *required = plan->fits[FITS_IN_REQUIRED].key;
    if (!subset->key)
        return (struct node_subset){ 0 };
    struct node_subset nodes = { cycle_node_set(plan->cycle), "node(s) were outside the preferred domains" };
    for (size_t i = 0; i < subset->n_domains; i++)
        add_domain(plan, subset->key, subset->domains[i].value, nodes.nodes);
    if (required && required != subset->key)
        confine(plan, required, nodes.nodes);
    if (subset->n_domains == 1)
        nodes.outside =
            arena_printf(plan->cycle->scratch, "node(s) were outside %s=%s", subset->key, subset->domains->value);
    return nodes;
}

static struct verdict take_best(struct plan *plan)
{
    steps_free(plan, &plan->steps);
    plan->steps = plan->best.steps;
    plan->subset = plan->best.subset;
    plan->best.steps = (step_list){ 0 };
    plan->best.n_found = 0;
    candidate_list_free(&plan->candidates); /* It is of the last subset. */
    plan->version = 0;                      /* The cache may have changed since, so the victims are checked again. */
    plan_enter(plan, PLAN_FOUND);
    return OK;
}

/* No member was refused. */
static const char *describe_untried(struct plan *plan, const char *key)
{
    if (!key || plan->fits[FITS_IN_REQUIRED].count > 0)
        return "No choice of members meets all its minimums.";
    bool has_tiers = plan->request->gang->root.terms.network.mode == TIERS_HARD;
    return arena_printf(&plan->arena, has_tiers ? "No node is in a %s." : "No node has the label %s.", key);
}

static struct verdict give_up(struct plan *plan)
{
    const char *key = plan->fits[FITS_IN_REQUIRED].key, *reason = plan->failure.reason;
    if (plan->request->means == USE_FREE_ROOM)
        reason = reason || plan->failure.is_cut_short ? reason : describe_untried(plan, key);
    else if (!plan->saw_victims && !plan->candidates.saw_victims)
        reason = "No preemption victims found for incoming pod.";
    else if (key)
        reason = "Evicting pods would not make enough room in any one domain.";
    else if (!reason)
        reason = "No set of victims was found that makes enough room.";
    return plan_fail(plan, reason);
}

struct verdict subsets_conclude(struct plan *plan)
{
    if (plan->best.n_found > 0)
        return take_best(plan);
    if (plan->n_refused_commits > 0 && plan->subsets.count > 1) { /* Earlier subsets may do as things are now. */
        plan->failure.is_cut_short = true;
        cycle_retry_after_backoff(plan->cycle);
    }
    return give_up(plan);
}

struct verdict subsets_next(struct plan *plan)
{
    if (plan->next_subset == 0)
        list_subsets(plan);
    if (plan->next_subset == plan->subsets.count || plan->best.n_found == ENOUGH_DOMAINS)
        return subsets_conclude(plan);
    steps_undo_to(plan, 0);
    dead_ends_forget(plan);
    if (plan->is_reversed)
        classes_reverse(plan);
    plan->saw_victims |= plan->candidates.saw_victims;
    candidate_list_free(&plan->candidates);
    plan->subset = &plan->subsets.items[plan->next_subset++];
    plan->group->subset = subset_nodes(plan);
    plan_enter(plan, PLAN_PLACE_RESERVED);
    return OK;
}

void subsets_accept(struct plan *plan)
{
    bool evicts = plan->request->means == EVICT_VICTIMS && steps_have_victims(plan);
    if (plan->request->means == USE_FREE_ROOM || (plan->subset->is_reserved && !evicts) || plan->subsets.count == 1 ||
        plan->n_refused_commits > 0) {
        plan_enter(plan, PLAN_FOUND);
        return;
    }
    struct candidate victims = steps_victims(plan);
    struct victim_cost cost = victim_cost_of(&plan->policy, &victims, 0);
    if (plan->best.n_found++ == 0 || victim_cost_is_less(&cost, &plan->best.cost)) {
        group_cycle_undo_to(plan->group, plan->n_leaving);
        map_free(&plan->spent);
        steps_free(plan, &plan->best.steps);
        plan->best.steps = plan->steps;
        plan->best.subset = plan->subset;
        plan->best.cost = cost;
        plan->steps = (step_list){ 0 };
    }
    plan_enter(plan, PLAN_NEXT_SUBSET);
}
