/* Under required pod affinity, the first member to be placed picks the rack for those that follow it. If they do not
 * fit there, trying their other nodes is of no use, so the search goes straight back to that member. The first member
 * of a role or subgroup picks its domain likewise. */
#include "planner/internal.h"

/* The first placement that the class's affinity asks for, or NULL. */
static const struct plan_step *find_first_match(const struct plan *plan, const struct member_class *class)
{
    const struct pod *pod = class->sample->entry->pod;
    if (pod->constraints->terms[TERM_ATTRACTS].count == 0)
        return NULL;
    vec_for_each (step, &plan->steps) {
        plan->cache->work += WORK_SELECTOR_MATCH;
        if (!step->victim && cache_affinity_matches(plan->cache, pod, step->member->member->entry->pod))
            return step;
    }
    return NULL;
}

/* The nodes that are as good as that one to the pod's affinity. */
static struct bitset nodes_beside(const struct plan *plan, const struct pod *pod, const struct node_info *node)
{
    struct bitset nodes = bitset_clone(plan->cycle->scratch, plan->cache->nodes), inside = cycle_node_set(plan->cycle);
    struct pod_terms terms = pod->constraints->terms[TERM_ATTRACTS];
    for (const struct pod_term *term = terms.items; term < terms.items + terms.count; term++) {
        const struct label_key *topology = node_index_topology(&plan->cache->index, term->topology_key);
        bitset_clear(inside);
        if (topology && topology->domain_of[node->slot])
            slot_set_add_to(&topology->by_id.items[topology->domain_of[node->slot]]->nodes, inside);
        bitset_intersect(nodes, inside);
    }
    bitset_add(nodes, node->slot);
    return nodes;
}

static bool lacks_members(const struct plan *plan, const struct member_class *class)
{
    for (uint32_t i = class->first; i < class->first + class->count; i++)
        if (!plan->members[i].member->entry->node)
            return !plan_passes_over(plan, &plan->members[i]);
    return false;
}

static void rule_out(struct plan *plan, struct member_class *class, struct bitset nodes)
{
    if (class->dead_ends.n_words != nodes.n_words)
        class->dead_ends = bitset_in(&plan->arena, nodes.n_words);
    bitset_unite(class->dead_ends, nodes);
    plan->has_dead_ends = true;
}

/* With the member's victims, and all that came after. */
static void take_back(struct plan *plan, const struct plan_step *placement)
{
    const struct plan_step *first = placement;
    while (first > plan->steps.items && first[-1].member == placement->member)
        first--;
    steps_undo_to(plan, (size_t)(first - plan->steps.items));
}

static bool is_held_up_by(const struct plan *plan, const struct member_class *class, enum part_kind kind)
{
    const struct gang_part *part = part_of(class->sample->entry, kind);
    if (kind == PART_SUBGROUP && plan->selects_by_parts && subgroup_is_open(class))
        return true;
    return part && class->placed_before[kind] == 0 && part->n_placed > 0 &&
           topology_is_required(part_topology(plan->request->gang, part)) && lacks_members(plan, class);
}

/* A subgroup that has no other domain to try is given up, so that another may start in its place. */
static bool leave_domain_of_part(struct plan *plan, enum part_kind kind)
{
    const struct gang_part *part = NULL;
    vec_for_each (class, &plan->classes)
        part = !part && is_held_up_by(plan, *class, kind) ? part_of((*class)->sample->entry, kind) : part;
    plan->cache->work += 2 * (int64_t)plan->classes.count + plan->steps.count;
    vec_for_each (step, &plan->steps) {
        if (!part || step->victim || part_of(step->member->member->entry, kind) != part)
            continue;
        struct bitset nodes = part_domain_nodes(plan, step->member->member->entry, kind);
        bitset_add(nodes, step->node->slot);
        vec_for_each (class, &plan->classes)
            if (part_of((*class)->sample->entry, kind) == part)
                rule_out(plan, *class, nodes);
        take_back(plan, step);
        return true;
    }
    return false;
}

bool dead_ends_leave(struct plan *plan)
{
    vec_for_each (class, &plan->classes) {
        const struct plan_step *first = lacks_members(plan, *class) ? find_first_match(plan, *class) : NULL;
        if (!first)
            continue;
        rule_out(plan, first->member->class, nodes_beside(plan, (*class)->sample->entry->pod, first->node));
        take_back(plan, first);
        return true;
    }
    return plan->has_parts && (leave_domain_of_part(plan, PART_SUBGROUP) || leave_domain_of_part(plan, PART_ROLE));
}

void dead_ends_avoid(const struct planned_member *member)
{
    struct filter_result *filtered = member->member->cycle->filtered;
    struct bitset nodes = member->class->dead_ends;
    bitset_subtract((struct bitset){ filtered->nodes.words, nodes.n_words }, nodes);
    bitset_unite((struct bitset){ filtered->unresolvable.words, nodes.n_words }, nodes);
}

void dead_ends_forget(struct plan *plan)
{
    for (uint32_t i = 0; plan->has_dead_ends && i < plan->classes.count; i++)
        plan->classes.items[i]->dead_ends = (struct bitset){ 0 };
    plan->has_dead_ends = false;
}
