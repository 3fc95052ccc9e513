/* PodTopologySpread: a domain may hold at most maxSkew more matching pods than the emptiest domain. */
#include "plugins/topology/spread.h"

#include <inttypes.h>

#include "plugins/topology/reserved_domains.h"

#define NO_LABEL UNRESOLVABLE("node(s) didn't match pod topology spread constraints (missing required label)")
#define TOO_SKEWED UNSCHEDULABLE("node(s) didn't match pod topology spread constraints")

struct skew {
    int64_t lowest, second_lowest; /* Of the domains' sums. */
    bool too_few_domains;          /* The emptiest then counts as 0. */
    int64_t allowance;             /* How far above the emptiest a domain may be before the pod joins it. */
    int64_t in_trial;              /* What a trial has added to the node that is being filtered. */
    const char *emptiest;          /* That domain's name, once it has been asked for. */
};

struct hard_rules {
    struct spread_rules rules;
    struct bitset reserved;
    struct skew skews[];
};

static void note_sum(struct skew *skew, int64_t sum)
{
    if (sum < skew->lowest) {
        skew->second_lowest = skew->lowest;
        skew->lowest = sum;
    } else if (sum < skew->second_lowest) {
        skew->second_lowest = sum;
    }
}

static struct skew measure(struct cycle *cycle, struct spread_rule *rule)
{
    domain_sums_add(cycle, &rule->sums, spread_count_pods(cycle, rule), 1, &rule->eligible);
    uint32_t n_domains = count_domains(cycle, &rule->sums, rule->eligible);
    struct skew skew = {
        .lowest = INT32_MAX,
        .second_lowest = INT32_MAX,
        .too_few_domains = (int64_t)n_domains < rule->constraint->min_domains,
        .allowance = rule->constraint->max_skew - cache_pod_matches(cycle->cache, rule->matcher, cycle->pod),
    };
    for (uint32_t i = 0; i < n_domains && i < rule->sums.n_touched + 2; i++)
        note_sum(&skew, i < rule->sums.n_touched ? rule->sums.of[rule->sums.touched[i]] : 0);
    return skew;
}

static bool has_hard_defaults(const struct spread_args *args, const struct pod *pod)
{
    for (size_t i = 0; spread_constraints_of(args, pod) == &args->defaults && i < args->defaults.count; i++)
        if (args->defaults.items[i].is_hard)
            return true;
    return false;
}

static struct verdict pre_filter(struct plugin_run *self, struct cycle *cycle)
{
    struct verdict readable = has_hard_defaults(self->args, cycle->pod) ? cycle_require(cycle, SPREAD_KINDS) : OK;
    if (readable.code != VERDICT_OK)
        return readable;
    struct spread_rules rules = spread_rules_for(cycle, self->args, true);
    struct bitset reserved = nodes_reserved_by_spread(cycle);
    if (rules.count == 0 && !reserved.words)
        return SKIP;
    struct hard_rules *hard = self->state =
        arena_alloc(cycle->scratch, sizeof(*hard) + rules.count * sizeof(struct skew));
    hard->rules = rules;
    hard->reserved = reserved;
    for (size_t i = 0; i < rules.count; i++)
        hard->skews[i] = measure(cycle, &rules.items[i]);
    return OK;
}

static void add_or_remove_pod(struct plugin_run *self, struct cycle *cycle, const struct pod *pod,
                              const struct node_info *node, int delta)
{
    struct hard_rules *hard = self->state;
    for (size_t i = 0; !pod->meta.deleting && i < hard->rules.count; i++)
        if (bitset_has(hard->rules.items[i].eligible, node->slot) &&
            cache_pod_matches(cycle->cache, hard->rules.items[i].matcher, pod))
            hard->skews[i].in_trial += delta;
}

static int64_t emptiest_but(const struct skew *skew, int64_t own_sum)
{
    return skew->too_few_domains ? 0 : own_sum == skew->lowest ? skew->second_lowest : skew->lowest;
}

static struct verdict judge(const struct hard_rules *hard, size_t rule, const struct node_info *node)
{
    const struct domain_sums *sums = &hard->rules.items[rule].sums;
    const struct skew *skew = &hard->skews[rule];
    if (domain_of(sums, node->slot) == 0)
        return NO_LABEL;
    int64_t sum = domain_sum_at(sums, node->slot);
    return sum + skew->in_trial - emptiest_but(skew, sum) > skew->allowance ? TOO_SKEWED : OK;
}

static struct verdict filter(struct plugin_run *self, UNUSED struct cycle *cycle, const struct node_info *node)
{
    const struct hard_rules *hard = self->state;
    struct verdict verdict = OK;
    for (size_t i = 0; i < hard->rules.count && verdict.code == VERDICT_OK; i++)
        verdict = judge(hard, i, node);
    return verdict.code == VERDICT_OK && is_reserved_in(hard->reserved, node) ? DOMAIN_RESERVED : verdict;
}

static bool minds_pod(struct plugin_run *self, struct cycle *cycle, const struct pod *reserved)
{
    const struct hard_rules *hard = self->state;
    for (size_t i = 0; i < hard->rules.count; i++)
        if (cache_pod_matches(cycle->cache, hard->rules.items[i].matcher, reserved))
            return true;
    return false;
}

/* Of the domains that count, one with that sum. */
static const char *domain_with(const struct spread_rule *rule, int64_t sum)
{
    const char *first = NULL;
    map_for_each (const struct domain, domain, &rule->sums.topology->domains)
        if (domain_sum(&rule->sums, domain->id) == sum && (!first || strcmp(domain->value, first) < 0) &&
            slot_set_meets(&domain->nodes, rule->eligible))
            first = domain->value;
    return string_or(first, "another");
}

static struct obstacle *add_skew(struct obstacles *obstacles, const struct spread_rule *rule, struct skew *skew,
                                 const struct node_info *node, const char *domain)
{
    if (!skew->emptiest)
        skew->emptiest = skew->too_few_domains ? "a domain that minDomains calls for" : domain_with(rule, skew->lowest);
    int64_t sum = domain_sum_at(&rule->sums, node->slot) + skew->in_trial;
    return obstacles_add(obstacles, arena_printf(obstacles->arena, "spread over %s", rule->sums.key),
                         "%s=%s has %" PRId64 " matching pod%s, %s has %" PRId64 ", and maxSkew is %d", rule->sums.key,
                         domain, sum, sum == 1 ? "" : "s", skew->emptiest, skew->too_few_domains ? 0 : skew->lowest,
                         rule->constraint->max_skew);
}

static void describe(struct plugin_run *self, UNUSED struct cycle *cycle, const struct node_info *node,
                     struct obstacles *obstacles)
{
    struct hard_rules *hard = self->state;
    for (size_t i = 0; i < hard->rules.count && !obstacles_are_full(obstacles); i++) {
        const struct spread_rule *rule = &hard->rules.items[i];
        struct skew *skew = &hard->skews[i];
        struct verdict verdict = judge(hard, i, node);
        if (verdict.code == VERDICT_OK)
            continue;
        const char *key = rule->sums.key, *value = labels_get(node->object->meta.labels, key);
        struct obstacle *obstacle;
        if (value) {
            obstacle = add_skew(obstacles, rule, skew, node, value);
        } else {
            obstacle = obstacles_add(obstacles, arena_printf(obstacles->arena, "no label %s", key),
                                     "has no label %s to spread over", key);
        }
        obstacle->reason = verdict.reason;
        obstacle->remedy = (struct remedy){ REMEDY_SOFTEN_SPREAD, .subject = key };
    }
}

static void filter_set(struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered)
{
    const struct hard_rules *hard = self->state;
    for (size_t i = 0; i < hard->rules.count; i++) {
        const struct domain_sums *sums = &hard->rules.items[i].sums;
        const struct skew *skew = &hard->skews[i];
        filter_result_keep(filtered, nodes_with_key(cycle, sums), NO_LABEL);
        filter_result_reject(
            filtered, nodes_with_sum_above(cycle, sums, (skew->too_few_domains ? 0 : skew->lowest) + skew->allowance),
            TOO_SKEWED);
    }
    if (hard->reserved.words)
        filter_result_reject(filtered, hard->reserved, DOMAIN_RESERVED);
}

/* A default constraint's selector is not worked out here, so any pod of the namespace may count for it. */
static bool may_count(const struct spread_constraint *constraint, bool by_default, const struct pod *pod,
                      const struct pod *other)
{
    return other && other->meta.ns == pod->meta.ns && !other->meta.deleting &&
           (by_default || selector_matches(constraint->selector, other->meta.labels));
}

static bool has_key(const struct node *node, const char *key)
{
    return node && labels_get(node->meta.labels, key);
}

static bool queueing_hint(struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    const struct spread_constraints *constraints = spread_constraints_of(self->args, pod);
    bool by_default = constraints != &pod->constraints->spread;
    if (!change->node)
        return by_default && (change->after ? change->after : change->before)->ns == pod->meta.ns;
    /* A reserved domain is given up when its pod is placed or its reservation ends, and moves with the node. */
    if (change->what & CHANGES_OF_NODES
            ? self->cache->reservations.count > 0
            : counts_for_spread_of(pod, change->pod_before ? change->pod_before : change->pod_after))
        return true;
    for (const struct spread_constraint *each = constraints->items; each < constraints->items + constraints->count;
         each++) {
        if (!each->is_hard || (change->what == CHANGE_NODE_TAINTS && !each->honours_taints))
            continue;
        if (change->what & CHANGES_OF_NODES
                ? has_key(change->node_before, each->topology_key) || has_key(change->node_after, each->topology_key)
                : may_count(each, by_default, pod, change->pod_before) ||
                      may_count(each, by_default, pod, change->pod_after))
            return true;
    }
    return false;
}

const struct plugin pod_topology_spread_plugin = {
    .name = "PodTopologySpread",
    .reads = SPREAD_KINDS,
    .configure = spread_configure,
    .pre_filter = pre_filter,
    .add_or_remove_pod = add_or_remove_pod,
    .filter = filter,
    .minds_pod = minds_pod,
    .describe = describe,
    .filter_set = filter_set,
    .pre_score = spread_pre_score,
    .score = spread_score,
    .score_set = spread_score_set,
    .split_nodes = spread_split_nodes,
    .normalize = spread_normalize,
    .wakes_on = CHANGE_NODE_ADDED | CHANGE_NODE_REMOVED | CHANGE_NODE_LABELS | CHANGE_NODE_TAINTS | CHANGE_POD_PLACED |
                CHANGE_POD_REMOVED | CHANGE_POD_LABELS | CHANGE_POD_TERMINATING | CHANGE_KINDS(SPREAD_KINDS),
    .queueing_hint = queueing_hint,
};
