/* NodeAffinity: a pod's nodeSelector and node affinity, and the profile's addedAffinity. */
#include "api/from_document.h"
#include "framework/cycle.h"

#define NOT_ADDED UNRESOLVABLE("node(s) didn't match scheduler-enforced node affinity")
#define NOT_OWN UNRESOLVABLE("node(s) didn't match Pod's node affinity/selector")

/* Rules with more items are applied to all nodes at once in PreFilter, even if only a few nodes will be filtered. */
enum {
    MOST_ITEMS_BY_NODE = 64
};

static bool any_malformed(const struct node_selector *selector)
{
    for (size_t i = 0; selector && i < selector->count; i++)
        if (selector->terms[i].malformed)
            return true;
    return false;
}

/* The args are the added rules themselves. */
static const void *configure(const struct value *args, struct arena *arena, struct error *err)
{
    if (args && value_check_keys(args, NAMES("apiVersion", "kind", "addedAffinity"), err) < 0)
        return NULL;
    cleanup_arena struct arena scratch = { 0 };
    const struct value *added = value_get(args, "addedAffinity");
    NodeAffinity *affinity =
        added ? message_from_value(&node_affinity__descriptor, added, UNKNOWN_FIELDS_REFUSED, &scratch, err) : NULL;
    if (added && !affinity)
        return NULL;
    const struct node_rules *rules = node_rules_from_messages(NULL, 0, affinity, &scratch);
    arena_defer(arena, pool_unref, rules);
    if (any_malformed(rules->required) || any_malformed(&rules->preferred)) {
        value_error(added, err, "a term has an unknown operator, or values that do not suit its operator");
        return NULL;
    }
    return rules;
}

/* The one node that a term allows by name: NULL if it names none, and "" if it names several. */
static const char *pinned_name(const struct node_term *term)
{
    const char *name = NULL;
    for (size_t i = 0; i < term->n_on_name; i++)
        if (term->on_name[i].op == MATCH_IN)
            name = !name || name == term->on_name[i].values[0] ? term->on_name[i].values[0] : "";
    return name;
}

/* DaemonSet pods name their node. The other nodes then get a reason of their own, as in kube-scheduler. */
static struct verdict narrow_to_named_nodes(struct plugin_run *self, struct cycle *cycle,
                                            const struct node_selector *required)
{
    struct bitset named = cycle_node_set(cycle);
    bool any_name = false;
    for (size_t i = 0; i < required->count; i++) {
        const char *name = pinned_name(&required->terms[i]);
        if (!name)
            return OK;
        const struct node_info *node = cache_find_node(cycle->cache, name);
        if (node)
            bitset_add(named, node->slot);
        any_name |= *name != '\0';
    }
    if (!any_name)
        return UNRESOLVABLE("pod affinity terms conflict");
    cycle_narrow(cycle, self, named);
    return OK;
}

static void narrow(struct cycle *cycle, const struct node_rules *rules, struct bitset nodes)
{
    cycle->cache->work += (int64_t)rules->n_required_items * (1 + nodes.n_words / 16);
    cache_narrow_to_rules(cycle->cache, rules, nodes, cycle->scratch);
}

/* The state is NULL, or the nodes that the pod's own rules admit. */
static struct verdict pre_filter(struct plugin_run *self, struct cycle *cycle)
{
    const struct node_rules *own = cycle->pod->common->node_rules;
    self->state = NULL;
    if (own->n_required_items > MOST_ITEMS_BY_NODE) {
        struct bitset admitted = bitset_clone(cycle->scratch, cycle->cache->nodes);
        narrow(cycle, own, admitted);
        self->state = arena_copy(cycle->scratch, &admitted, sizeof(admitted));
    }
    if (own->required && own->required->count > 0)
        return narrow_to_named_nodes(self, cycle, own->required);
    return node_rules_restrict(own) || node_rules_restrict(self->args) ? OK : SKIP;
}

static struct verdict judge(const struct plugin_run *self, const struct pod *pod, const struct node *node)
{
    if (!node_rules_admit(self->args, node->meta.name, node->meta.labels))
        return NOT_ADDED;
    return node_rules_admit(pod->common->node_rules, node->meta.name, node->meta.labels) ? OK : NOT_OWN;
}

static struct verdict filter(struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    const struct bitset *admitted = self->state;
    if (!admitted)
        return judge(self, cycle->pod, node->object);
    if (!node_rules_admit(self->args, node->name, node->object->meta.labels))
        return NOT_ADDED;
    return bitset_has(*admitted, node->slot) ? OK : NOT_OWN;
}

static void filter_set(struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered)
{
    struct bitset admitted = bitset_clone(cycle->scratch, filtered->nodes);
    narrow(cycle, self->args, admitted);
    filter_result_keep(filtered, admitted, NOT_ADDED);
    if (self->state)
        admitted = *(const struct bitset *)self->state;
    else
        narrow(cycle, cycle->pod->common->node_rules, admitted);
    filter_result_keep(filtered, admitted, NOT_OWN);
}

static struct obstacle *add_unmet(struct obstacles *obstacles, const char *whose, const struct requirement *requirement,
                                  const char *value)
{
    const char *cause =
        arena_printf(obstacles->arena, "%s %s", whose, requirement_summary(requirement, obstacles->arena));
    if (!value)
        return obstacles_add(obstacles, cause, "%s, but it has no label %s", cause, requirement->key);
    return obstacles_add(obstacles, cause, "%s, but it has %s=%s", cause, requirement->key, value);
}

/* The term's requirements on labels, then those on the name. Sets *value to what the node has for the nth. */
static const struct requirement *nth_requirement(const struct node_term *term, size_t n, const struct node *node,
                                                 const char **value)
{
    bool on_name = n >= term->n_on_labels;
    *value = on_name ? node->meta.name : labels_get(node->meta.labels, term->on_labels[n].key);
    return on_name ? &term->on_name[n - term->n_on_labels] : &term->on_labels[n];
}

/* Terms are alternatives, so a message tells of the one with the fewest unmet requirements. NULL if none is valid. */
static const struct node_term *closest_term(const struct node_selector *selector, const struct node *node)
{
    const struct node_term *closest = NULL;
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < selector->count && fewest > 1; i++) {
        const struct node_term *term = &selector->terms[i];
        size_t n_unmet = 0;
        for (size_t n = 0; !term->malformed && n < term->n_on_labels + term->n_on_name; n++) {
            const char *value;
            const struct requirement *requirement = nth_requirement(term, n, node, &value);
            n_unmet += !requirement_admits(requirement, value);
        }
        if (n_unmet > 0 && n_unmet < fewest) {
            fewest = n_unmet;
            closest = term;
        }
    }
    return closest;
}

static void blame_required(struct obstacle *obstacle, bool is_own)
{
    obstacle->reason = is_own ? NOT_OWN.reason : NOT_ADDED.reason;
    obstacle->remedy.type = is_own ? REMEDY_DROP_NODE_AFFINITY : REMEDY_NONE;
}

static void describe_required(const struct node_selector *required, bool is_own, const struct node *node,
                              struct obstacles *obstacles)
{
    if (!required || node_selector_matches(required, node->meta.name, node->meta.labels))
        return;
    const char *whose = is_own ? "node affinity wants" : "the scheduler's addedAffinity wants";
    const struct node_term *term = closest_term(required, node);
    if (!term)
        blame_required(
            obstacles_add(obstacles, "no valid node affinity term", "%s only terms that are empty or malformed", whose),
            is_own);
    for (size_t n = 0; term && n < term->n_on_labels + term->n_on_name && !obstacles_are_full(obstacles); n++) {
        const char *value;
        const struct requirement *requirement = nth_requirement(term, n, node, &value);
        if (!requirement_admits(requirement, value))
            blame_required(add_unmet(obstacles, whose, requirement, value), is_own);
    }
}

static void describe(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                     struct obstacles *obstacles)
{
    const struct node_rules *own = cycle->pod->common->node_rules;
    describe_required(((const struct node_rules *)self->args)->required, false, node->object, obstacles);
    for (size_t i = 0; own->labels && i < own->labels->count && !obstacles_are_full(obstacles); i++) {
        const struct requirement *requirement = &own->labels->requirements[i];
        const char *value = labels_get(node->object->meta.labels, requirement->key);
        if (requirement_admits(requirement, value))
            continue;
        struct obstacle *obstacle = add_unmet(obstacles, "nodeSelector wants", requirement, value);
        obstacle->reason = NOT_OWN.reason;
        obstacle->remedy = (struct remedy){ REMEDY_DROP_SELECTOR, .subject = requirement->key };
    }
    describe_required(own->required, true, node->object, obstacles);
}

static struct verdict pre_score(struct plugin_run *self, struct cycle *cycle, struct bitset feasible)
{
    const struct node_rules *added = self->args, *own = cycle->pod->common->node_rules;
    if (any_malformed(&own->preferred))
        return FAILED("a preferred node affinity term has values that do not suit its operator");
    size_t n_terms = added->preferred.count + own->preferred.count;
    cycle->cache->work += (int64_t)(node_selector_size(&added->preferred) + node_selector_size(&own->preferred) +
                                    n_terms * feasible.n_words * 4);
    return n_terms > 0 ? OK : SKIP;
}

static int64_t weigh(const struct node_rules *rules, const struct node *node)
{
    int64_t sum = 0;
    for (size_t i = 0; i < rules->preferred.count; i++)
        if (node_term_matches(&rules->preferred.terms[i], node->meta.name, node->meta.labels))
            sum += rules->preferred.terms[i].weight;
    return sum;
}

static int64_t score(struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    return weigh(self->args, node->object) + weigh(cycle->pod->common->node_rules, node->object);
}

static void weigh_set(const struct node_rules *rules, struct cycle *cycle, struct scores *scores)
{
    struct bitset matching = cycle_node_set(cycle);
    for (size_t i = 0; i < rules->preferred.count; i++) {
        bitset_copy(matching, scores->nodes);
        cache_narrow_to_term(cycle->cache, &rules->preferred.terms[i], matching, cycle->scratch);
        bitset_for_each (slot, matching)
            scores->of[slot] += rules->preferred.terms[i].weight;
    }
}

static void score_set(struct plugin_run *self, struct cycle *cycle, struct scores *scores)
{
    weigh_set(self->args, cycle, scores);
    weigh_set(cycle->pod->common->node_rules, cycle, scores);
}

static void split_by(const struct node_rules *rules, struct cycle *cycle, struct node_classes *classes)
{
    struct bitset matching = cycle_node_set(cycle);
    for (size_t i = 0; i < rules->preferred.count && !classes->are_too_many; i++) {
        bitset_copy(matching, cycle->filtered->nodes);
        cache_narrow_to_term(cycle->cache, &rules->preferred.terms[i], matching, cycle->scratch);
        node_classes_split(classes, matching);
    }
}

static void split_nodes(struct plugin_run *self, struct cycle *cycle, struct node_classes *classes)
{
    split_by(self->args, cycle, classes);
    split_by(cycle->pod->common->node_rules, cycle, classes);
}

static void normalize(UNUSED struct plugin_run *self, UNUSED struct cycle *cycle, struct scores *scores)
{
    scores_scale_to_highest(scores);
}

static bool could_use(struct plugin_run *self, const struct pod_info *entry, const struct node_info *node)
{
    return judge(self, entry->pod, node->object).code == VERDICT_OK;
}

static bool queueing_hint(struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    return judge(self, pod, change->node_after).code == VERDICT_OK &&
           (!change->node_before || judge(self, pod, change->node_before).code != VERDICT_OK);
}

const struct plugin node_affinity_plugin = {
    .name = "NodeAffinity",
    .configure = configure,
    .pre_filter = pre_filter,
    .filter = filter,
    .minds_pod = minds_no_pod,
    .describe = describe,
    .filter_set = filter_set,
    .pre_score = pre_score,
    .score = score,
    .score_set = score_set,
    .split_nodes = split_nodes,
    .normalize = normalize,
    .wakes_on = CHANGE_NODE_ADDED | CHANGE_NODE_LABELS,
    .queueing_hint = queueing_hint,
    .could_use = could_use,
};
