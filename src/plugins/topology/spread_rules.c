/* Which spread constraints apply to a pod, whom they count, and where. */
#include "plugins/topology/spread.h"

const struct spread_constraints *spread_constraints_of(const struct spread_args *args, const struct pod *pod)
{
    return pod->constraints->spread.count > 0 ? &pod->constraints->spread : &args->defaults;
}

static const struct selector *narrow(const struct selector *so_far, const struct selector *further, struct arena *arena)
{
    if (!further || further->count == 0 || further == so_far)
        return so_far;
    return so_far ? selector_and(so_far, further, arena) : further;
}

static bool mentions(const struct selector *selector, const char *key)
{
    for (size_t i = 0; selector && i < selector->count; i++)
        if (selector->requirements[i].key == key)
            return true;
    return false;
}

static const struct selector *without_keys_of(const struct selector *selector, const struct selector *other,
                                              struct arena *arena)
{
    struct requirement *kept = arena_array(arena, struct requirement, selector->count);
    size_t count = 0;
    for (size_t i = 0; i < selector->count; i++)
        if (!mentions(other, selector->requirements[i].key))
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
    const struct selector *selector = NULL;
    selecting_list services = cache_find_selecting(cycle->cache, KIND_SERVICE, pod);
    vec_for_each (service, &services)
        selector = narrow(selector, (*service)->selector, cycle->scratch);
    vec_free(&services);
    enum kind kind = owner_kinds[pod->owner_kind];
    const struct selecting_object *owner =
        KIND_BIT(kind) & SPREAD_KINDS ? cache_find_object(cycle->cache, kind, pod->meta.ns, pod->owner_name) : NULL;
    /* kube-scheduler merges these two as maps, so where they conflict the controller wins. */
    if (selector && owner && kind == KIND_REPLICATION_CONTROLLER)
        selector = without_keys_of(selector, owner->selector, cycle->scratch);
    return owner ? narrow(selector, owner->selector, cycle->scratch) : selector;
}

/* API servers before 1.34 leave matchLabelKeys to the scheduler. */
static const struct selector *own_selector(struct cycle *cycle, const struct spread_constraint *constraint)
{
    const struct selector *selector = constraint->selector;
    for (size_t i = 0; i < constraint->n_match_label_keys; i++) {
        const char *value = labels_get(cycle->pod->meta.labels, constraint->match_label_keys[i]);
        struct requirement same_value = {
            .op = MATCH_IN, .key = constraint->match_label_keys[i], .values = &value, .n_values = 1
        };
        if (value)
            selector =
                selector_and(selector, selector_from_requirements(&same_value, 1, cycle->scratch), cycle->scratch);
    }
    return selector;
}

static struct bitset eligible_nodes(struct cycle *cycle, const struct spread_constraint *constraint,
                                    struct bitset labelled)
{
    struct bitset eligible = bitset_clone(cycle->scratch, labelled);
    if (constraint->honours_affinity)
        cache_narrow_to_rules(cycle->cache, cycle->pod->node_rules, eligible, cycle->scratch);
    if (constraint->honours_taints) {
        struct bitset tainted = cycle_node_set(cycle);
        node_index_add_untolerated(&cycle->cache->index, cycle->pod->constraints->tolerations, TAINT_REPELS, tainted);
        bitset_subtract(eligible, tainted);
    }
    return eligible;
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
    for (size_t i = 0; i < rules.count; i++)
        rules.items[i].eligible = eligible_nodes(cycle, rules.items[i].constraint, rules.labelled);
    return rules;
}

const struct node_counts *spread_count_pods(struct cycle *cycle, const struct spread_rule *rule)
{
    return cache_count_pods(cycle->cache, &rule->matcher, 1, TERMINATING_DO_NOT_COUNT);
}
