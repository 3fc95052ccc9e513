/* Under required pod affinity, the first member to be placed picks the rack for those that follow it. If they do not
 * fit there, trying their other nodes is of no use, so the search goes straight back to that member. */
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

bool dead_ends_leave(struct plan *plan)
{
    vec_for_each (class, &plan->classes) {
        const struct plan_step *first = lacks_members(plan, *class) ? find_first_match(plan, *class) : NULL;
        if (!first)
            continue;
        const struct planned_member *member = first->member;
        struct bitset nodes = nodes_beside(plan, (*class)->sample->entry->pod, first->node),
                      *known = &member->class->dead_ends;
        if (known->n_words != nodes.n_words)
            *known = bitset_in(&plan->arena, nodes.n_words);
        bitset_unite(*known, nodes);
        plan->has_dead_ends = true;
        while (first > plan->steps.items && first[-1].member == member)
            first--;
        steps_undo_to(plan, (size_t)(first - plan->steps.items));
        return true;
    }
    return false;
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
