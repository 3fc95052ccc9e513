/* Choosing the domain of a role or a subgroup. The first member to be placed decides it, and the gang's plugin keeps
 * the others there. So that member is steered to the tightest domain that seems to hold them all. */
#include <sys/param.h>

#include "planner/internal.h"

static struct levels levels_of(const struct plan *plan, const struct gang_part *part, struct arena *arena)
{
    return part ? cache_levels(plan->cache, part_topology(plan->request->gang, part), arena) : (struct levels){ 0 };
}

static uint32_t count_unplaced(const struct plan *plan, const struct gang_part *part, enum part_kind kind)
{
    uint32_t count = 0;
    vec_for_each (class, &plan->classes)
        count += part_of((*class)->sample->entry, kind) == part ? class_count_unplaced(plan, *class) : 0;
    plan->cache->work += plan->classes.count;
    return count;
}

/* How many such pods each domain could hold on those nodes, by id: in what is free now, or in the plan's room. */
static int64_t *count_copies(struct plan *plan, const struct pod *pod, const struct label_key *topology,
                             struct bitset nodes, bool in_free_room)
{
    const struct room *room = &plan->room;
    const struct column *columns[MOST_MEASURED];
    int64_t requests[MOST_MEASURED], *copies = arena_array(&plan->group->scratch, int64_t, topology->by_id.count);
    room_requests(room, pod, requests);
    for (size_t i = 0; i < room->n_resources; i++)
        columns[i] = columns_find(&plan->cache->columns, room->resources[i]);
    bitset_for_each (slot, nodes) {
        int64_t most = pod->constraints->n_ports > 0 ? 1 : INT32_MAX;
        for (size_t i = 0; i < room->n_resources; i++)
            if (requests[i] > 0 && column_is_offered(columns[i], slot))
                most = MIN(most, (in_free_room ? column_free(columns[i], slot) : room->amounts[i][slot]) / requests[i]);
        copies[topology->domain_of[slot]] += MAX(most, in_free_room ? 1 : 0);
        plan->cache->work += (int64_t)room->n_resources;
    }
    return copies;
}

/* The fewest of the class that its part's domain has to take. */
static int64_t count_unavoidable(const struct plan *plan, const struct member_class *class, enum part_kind kind)
{
    const struct gang_part *part = part_of(class->sample->entry, kind);
    int64_t own = class_count_unplaced(plan, class), n_others = count_unplaced(plan, part, kind) - own;
    int64_t for_part = plan->selects_by_parts || kind == PART_SUBGROUP ? part_shortfall(part) - n_others : 0;
    return MAX(for_part, (int64_t)plan->subset->need - ((int64_t)plan->n_members - own));
}

void part_domains_rule_out(struct plan *plan, const struct planned_member *member)
{
    struct cycle *cycle = member->member->cycle;
    for (enum part_kind kind = 0; kind < PART_KINDS; kind++) {
        const struct gang_part *part = part_of(cycle->entry, kind);
        const struct label_key *topology =
            part && part->n_placed == 0 ? cache_topology(plan->cache, levels_of(plan, part, cycle->scratch).required)
                                        : NULL;
        if (!topology)
            continue;
        int64_t fewest = count_unavoidable(plan, member->class, kind);
        room_charge_steps(plan, -1);
        const int64_t *copies = count_copies(plan, cycle->pod, topology, member->class->nodes, false);
        room_charge_steps(plan, +1);
        struct bitset small = cycle_node_set(cycle);
        map_for_each (const struct domain, domain, &topology->domains)
            if (copies[domain->id] < fewest)
                slot_set_add_to(&domain->nodes, small);
        const char *reason = arena_printf(cycle->scratch, "node(s) were in a %s with too little room for %s %s",
                                          topology->key, part_noun(part), part->name);
        filter_result_reject(cycle->filtered, small, UNRESOLVABLE(reason));
        bitset_unite(cycle->filtered->unresolvable, small);
    }
}

/* An upper bound on how many of the policy's subgroups the subset holds. INT64_MAX unless they are all alike. */
static int64_t count_subgroups_that_fit(struct plan *plan, size_t policy)
{
    const struct pod_info *sample = NULL;
    struct bitset nodes = cycle_node_set(plan->cycle);
    vec_for_each (class, &plan->classes) {
        const struct pod_info *entry = (*class)->sample->entry;
        const struct gang_part *subgroup = part_of(entry, PART_SUBGROUP);
        if ((*class)->is_unusable || part_shortfall(subgroup) == 0 || (size_t)subgroup->policy != policy)
            continue;
        sample = sample ? sample : entry;
        if (part_shortfall(subgroup) != subgroup->minimum || entry->pod->requests != sample->pod->requests ||
            entry->pod->constraints->n_ports != sample->pod->constraints->n_ports)
            return INT64_MAX;
        bitset_unite((struct bitset){ nodes.words, (*class)->nodes.n_words }, (*class)->nodes);
        plan->cache->work += 1 + nodes.n_words / 8;
    }
    const struct gang_part *subgroup = sample ? part_of(sample, PART_SUBGROUP) : NULL;
    const struct label_key *topology =
        cache_topology(plan->cache, levels_of(plan, subgroup, &plan->group->scratch).required);
    if (!sample || !topology)
        return INT64_MAX;
    if (plan->group->subset.nodes.words)
        bitset_intersect(nodes, plan->group->subset.nodes);
    const int64_t *copies = count_copies(plan, sample->pod, topology, nodes, false);
    int64_t count = 0;
    map_for_each (const struct domain, domain, &topology->domains)
        count += copies[domain->id] / subgroup->minimum;
    return count;
}

bool part_domains_may_hold_subgroups(struct plan *plan)
{
    const struct gang *gang = plan->request->gang;
    for (size_t i = 0; plan->selects_by_parts && i < gang->root.terms.subgroups.count; i++)
        if (gang_subgroups_lacking(gang, i) > 0 && count_subgroups_that_fit(plan, i) < gang_subgroups_lacking(gang, i))
            return false;
    return true;
}

/* The tightest that holds that many; or else, with `takes_any`, the largest. */
static const struct domain *choose(struct plan *plan, const struct cycle *cycle, const char *key, int64_t wanted,
                                   bool takes_any)
{
    const struct label_key *topology = cache_topology(plan->cache, key);
    if (!topology)
        return NULL;
    const int64_t *copies = count_copies(plan, cycle->pod, topology, cycle->filtered->nodes, true);
    const struct domain *best = NULL;
    map_for_each (const struct domain, domain, &topology->domains) {
        int64_t own = copies[domain->id], other = best ? copies[best->id] : 0;
        bool is_better = other < wanted ? own > other : own >= wanted && own < other;
        if (is_better || (best && own == other && strcmp(domain->value, best->value) < 0))
            best = domain;
    }
    return best && (takes_any || copies[best->id] >= wanted) ? best : NULL;
}

static struct bitset domain_nodes(struct cycle *cycle, const struct domain *domain)
{
    struct bitset nodes = cycle_node_set(cycle);
    slot_set_add_to(&domain->nodes, nodes);
    return nodes;
}

void part_domains_prefer(struct plan *plan, const struct planned_member *member)
{
    struct cycle *cycle = member->member->cycle;
    for (enum part_kind kind = 0; kind < PART_KINDS; kind++) {
        const struct gang_part *part = part_of(cycle->entry, kind);
        struct levels levels = levels_of(plan, part, cycle->scratch);
        size_t n_levels = levels.n_preferred + (levels.required != NULL);
        if (n_levels == 0 || part->n_placed > 0) {
            if (n_levels > 0)
                narrow_to_nearest(cycle, &part->members, &levels, cycle->filtered->nodes);
            continue;
        }
        int64_t wanted = count_unplaced(plan, part, kind);
        const struct domain *domain = NULL;
        for (size_t i = 0; i < n_levels && !domain; i++)
            domain = choose(plan, cycle, i < levels.n_preferred ? levels.preferred[i] : levels.required, wanted,
                            i + 1 == n_levels);
        if (domain)
            bitset_intersect(cycle->filtered->nodes, domain_nodes(cycle, domain));
    }
}

struct bitset part_domain_nodes(const struct plan *plan, const struct pod_info *member, enum part_kind kind)
{
    for (int each = (int)kind; each >= 0; each--) { /* A subgroup without a domain of its own is within its role's. */
        const struct gang_part *part = part_of(member, (enum part_kind)each);
        const char *key = levels_of(plan, part, plan->cycle->scratch).required;
        const struct domain *domain = key ? cache_domain_of_pods(plan->cache, &part->members, key) : NULL;
        if (domain)
            return domain_nodes(plan->cycle, domain);
    }
    return bitset_clone(plan->cycle->scratch, plan->cache->nodes);
}

void narrow_to_nearest(struct cycle *cycle, const struct map *members, const struct levels *levels, struct bitset nodes)
{
    for (size_t i = 0; i < levels->n_preferred; i++) {
        const struct domain *domain = cache_domain_of_pods(cycle->cache, members, levels->preferred[i]);
        if (domain && slot_set_meets(&domain->nodes, nodes)) {
            bitset_intersect(nodes, domain_nodes(cycle, domain));
            return;
        }
    }
}
