/* Which spread constraints apply to a pod, whom they count, and where. */
#include "plugins/topology/spread.h"

const struct spread_constraints *spread_constraints_of(const struct spread_args *args, const struct pod *pod)
{
    return pod->constraints->spread.count > 0 ? &pod->constraints->spread : &args->defaults;
}

static const struct selector *without_keys_of(const struct selector *selector, const struct selector *other,
                                              struct arena *arena)
{
    struct requirement *kept = arena_array(arena, struct requirement, selector->count);
    size_t count = 0;
    for (size_t i = 0; i < selector->count; i++)
        if (!selector_mentions(other, selector->requirements[i].key))
            kept[count++] = selector->requirements[i];
    return selector_from_requirements(kept, count, arena);
}

/* What the pod's Services and its owner all select; NULL if it has none of them. */
static const struct selector *default_selector(struct cycle *cycle)
{
    static const enum kind owner_kinds[OWNER_KINDS] = {
        [OWNER_REPLICATION_CONTROLLER] = KIND_REPLICATION_CONTROLLER,
        [OWNER_REPLICA_SET] = KIND_REPLICA_SET,
        [OWNER_STATEFUL_SET] = KIND_STATEFUL_SET,
    };
    const struct pod *pod = cycle->pod;
    selecting_list services = cache_find_selecting(cycle->cache, KIND_SERVICE, pod);
    const struct selector **parts = arena_array(cycle->scratch, const struct selector *, services.count);
    for (uint32_t i = 0; i < services.count; i++)
        parts[i] = services.items[i]->selector;
    const struct selector *selector = services.count > 0 ? selector_and(parts, services.count, cycle->scratch) : NULL;
    vec_free(&services);
    enum kind kind = owner_kinds[pod->owner_kind];
    const struct selecting_object *owner =
        KIND_BIT(kind) & SPREAD_KINDS ? cache_find_object(cycle->cache, kind, pod->meta.ns, pod->common->owner_name)
                                      : NULL;
    const struct selector *owned = owner ? owner_selector(owner) : NULL;
    /* kube-scheduler merges these two as maps, so where they conflict the controller wins. */
    if (selector && owner && kind == KIND_REPLICATION_CONTROLLER)
        selector = without_keys_of(selector, owned, cycle->scratch);
    if (!owned || owned->count == 0)
        return selector;
    return selector ? selector_and((const struct selector *[]){ selector, owned }, 2, cycle->scratch) : owned;
}

/* API servers before 1.34 leave matchLabelKeys to the scheduler. */
static const struct selector *own_selector(struct cycle *cycle, const struct spread_constraint *constraint)
{
    struct requirement *same = arena_array(cycle->scratch, struct requirement, constraint->n_match_label_keys);
    const char **values = arena_array(cycle->scratch, const char *, constraint->n_match_label_keys);
    size_t count = 0;
    for (size_t i = 0; i < constraint->n_match_label_keys; i++) {
        values[i] = labels_get(cycle->pod->meta.labels, constraint->match_label_keys[i]);
        if (values[i])
            same[count++] = (struct requirement){
                .op = MATCH_IN, .key = constraint->match_label_keys[i], .values = &values[i], .n_values = 1
            };
    }
    if (count == 0 || !constraint->selector)
        return constraint->selector;
    const struct selector *parts[] = { constraint->selector, selector_from_requirements(same, count, cycle->scratch) };
    return selector_and(parts, ARRAY_LEN(parts), cycle->scratch);
}

/* The pod's node rules and tolerations are applied once, however many constraints honour them. */
static void find_eligible_nodes(struct cycle *cycle, const struct spread_rules *rules)
{
    struct bitset admitted = { 0 }, tainted = { 0 };
    for (struct spread_rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        if (rule->constraint->honours_affinity && !admitted.words) {
            admitted = bitset_clone(cycle->scratch, rules->labelled);
            cycle->cache->work += (int64_t)cycle->pod->common->node_rules->n_required_items;
            cache_narrow_to_rules(cycle->cache, cycle->pod->common->node_rules, admitted, cycle->scratch);
        }
        if (rule->constraint->honours_taints && !tainted.words) {
            tainted = cycle_node_set(cycle);
            cycle->cache->work += cycle->cache->index.taints.count;
            node_index_add_untolerated(&cycle->cache->index, cycle->pod->constraints->tolerations, TAINT_REPELS,
                                       tainted);
        }
        rule->eligible = bitset_clone(cycle->scratch, rule->constraint->honours_affinity ? admitted : rules->labelled);
        if (rule->constraint->honours_taints)
            bitset_subtract(rule->eligible, tainted);
    }
}

struct spread_rules spread_rules_for(struct cycle *cycle, const struct spread_args *args, bool hard)
{
    const struct spread_constraints *constraints = spread_constraints_of(args, cycle->pod);
    bool by_default = constraints == &args->defaults;
    struct spread_rules rules = { .strict = !by_default || !args->defaults_are_systems };
    rules.items = arena_array(cycle->scratch, struct spread_rule, constraints->count);
    const struct selector *selector = NULL;
    for (size_t i = 0; i < constraints->count; i++) {
        const struct spread_constraint *constraint = &constraints->items[i];
        if (constraint->is_hard != hard)
            continue;
        selector = !by_default ? own_selector(cycle, constraint) : selector ? selector : default_selector(cycle);
        if (by_default && !selector)
            return rules;
        rules.items[rules.count++] = (struct spread_rule){
            .constraint = constraint,
            .matcher = pod_matcher_create(selector, NULL, &cycle->pod->meta.ns, 1, cycle->scratch),
            .sums = domain_sums_create(cycle, constraint->topology_key),
        };
    }
    rules.labelled = bitset_clone(cycle->scratch, cycle->cache->nodes);
    for (size_t i = 0; rules.strict && i < rules.count; i++)
        bitset_intersect(rules.labelled, nodes_with_key(cycle, &rules.items[i].sums));
    find_eligible_nodes(cycle, &rules);
    return rules;
}

const struct node_counts *spread_count_pods(struct cycle *cycle, const struct spread_rule *rule)
{
    return cache_count_pods(cycle->cache, &rule->matcher, 1, TERMINATING_DO_NOT_COUNT);
}
