/* SpreadLimit: once the pods that a preference selects are on enough nodes, it opens no more empty ones. The nodes in
 * use then get the whole score, and the other plugins choose among them. */
#include "plugins/topology/affinity.h"
#include "plugins/topology/spread.h"

enum {
    DEFAULT_NODES = 3
};

extern const struct plugin inter_pod_affinity_plugin, pod_topology_spread_plugin;
extern const struct plugin taint_toleration_plugin, node_affinity_plugin, dynamic_resources_plugin;

struct limit_args {
    int64_t nodes;
};

/* A preference whose pods are on too few nodes for the limit to apply. */
struct open_preference {
    const char *topology_key;
    const struct pod_matcher *matcher; /* For one of the pod's own, */
    const struct node_counts *holders; /* or the placed pods whose term it is. */
    bool attracts;
    struct open_preference *next;
};

struct survey {
    struct cycle *cycle;
    int64_t limit;
    bool is_reached; /* By any preference. */
    struct open_preference *open;
};

static const void *configure(const struct value *args, struct arena *arena, struct error *err)
{
    struct limit_args *parsed = arena_new(arena, struct limit_args);
    parsed->nodes = DEFAULT_NODES;
    if ((args && value_check_keys(args, NAMES("apiVersion", "kind", "nodes"), err) < 0) ||
        value_to_integer(value_get(args, "nodes"), 0, INT32_MAX, &parsed->nodes, err) < 0)
        return NULL;
    return parsed;
}

/* Terminating pods are no safeguard against the loss of a node. */
static const struct node_counts *pods_of(struct cycle *cycle, const struct open_preference *preference)
{
    return preference->holders ? preference->holders
                               : cache_count_pods(cycle->cache, &preference->matcher, 1, TERMINATING_DO_NOT_COUNT);
}

static void note(struct survey *survey, struct open_preference preference)
{
    if (pods_of(survey->cycle, &preference)->by_slot.count >= survey->limit) {
        survey->is_reached = true;
        return;
    }
    preference.next = survey->open;
    survey->open = arena_copy(survey->cycle->scratch, &preference, sizeof(preference));
}

static void note_placed_term(void *context, const struct term_holders *holders)
{
    struct survey *survey = context;
    if (cache_matcher_covers(survey->cycle->cache, holders->matcher, survey->cycle->pod->meta.ns))
        note(survey, (struct open_preference){ holders->topology_key, .holders = &holders->counts,
                                               .attracts = holders->weight > 0 });
}

static void note_affinity(struct survey *survey, const struct affinity_args *args)
{
    const struct pod_terms *own = &survey->cycle->pod->constraints->terms[TERM_PREFERS];
    for (size_t i = 0; i < own->count; i++)
        note(survey, (struct open_preference){ own->items[i].topology_key, own->items[i].matcher,
                                               .attracts = own->items[i].weight > 0 });
    if (own->count > 0 || !args->ignore_others_preferences)
        cache_visit_terms(survey->cycle->cache, TERM_PREFERS, survey->cycle->pod, note_placed_term, survey);
}

static void note_spread(struct survey *survey, const struct spread_args *args)
{
    struct spread_rules rules = spread_rules_for(survey->cycle, args, false);
    for (size_t i = 0; i < rules.count; i++)
        note(survey, (struct open_preference){ rules.items[i].sums.key, .matcher = rules.items[i].matcher });
}

/* NULL unless the plugin has a score for this pod. */
static struct plugin_run *run_if_scoring(struct cycle *cycle, const struct plugin *plugin)
{
    struct plugin_run *run = cycle_find_run_at(cycle, POINT_SCORE, plugin);
    return run && !(cycle->skipped_scores & run->bit) ? run : NULL;
}

/* `nodes` are feasible, and are overwritten. */
static bool are_all_empty(const struct cycle *cycle, struct bitset nodes)
{
    bool has_any = !bitset_is_empty(nodes);
    bitset_intersect(nodes, cycle->cache->nodes_in_use);
    return has_any && bitset_is_empty(nodes);
}

static struct bitset nodes_that_meet(struct cycle *cycle, const struct open_preference *preference,
                                     struct bitset feasible)
{
    struct domain_sums sums = domain_sums_create(cycle, preference->topology_key);
    domain_sums_add(cycle, &sums, pods_of(cycle, preference), 1, NULL);
    struct bitset nodes = bitset_clone(cycle->scratch, feasible), beside = nodes_with_sum_above(cycle, &sums, 0);
    if (preference->attracts)
        bitset_intersect(nodes, beside);
    else
        bitset_subtract(nodes, beside);
    return nodes;
}

/* Whether only an empty node meets a preference that is within the limit. */
static bool needs_empty_node(const struct survey *survey, struct bitset feasible)
{
    for (const struct open_preference *each = survey->open; each; each = each->next)
        if (are_all_empty(survey->cycle, nodes_that_meet(survey->cycle, each, feasible)))
            return true;
    return false;
}

static struct verdict pre_score(struct plugin_run *self, struct cycle *cycle, struct bitset feasible)
{
    struct survey survey = { .cycle = cycle, .limit = ((const struct limit_args *)self->args)->nodes };
    const struct plugin_run *affinity = run_if_scoring(cycle, &inter_pod_affinity_plugin);
    const struct plugin_run *spread = run_if_scoring(cycle, &pod_topology_spread_plugin);
    if (affinity)
        note_affinity(&survey, affinity->args);
    if (spread)
        note_spread(&survey, spread->args);
    cycle->cache->work += survey.is_reached ? cycle->cache->n_slots / 4 : 0; /* For normalize(), which may not run. */
    return survey.is_reached && !needs_empty_node(&survey, feasible) ? OK : SKIP;
}

static int64_t score(UNUSED struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    return bitset_has(cycle->cache->nodes_in_use, node->slot) ? MAX_SCORE : 0;
}

static void score_set(UNUSED struct plugin_run *self, struct cycle *cycle, struct scores *scores)
{
    bitset_for_each (slot, cycle->cache->nodes_in_use)
        scores->of[slot] = MAX_SCORE;
}

static void split_nodes(UNUSED struct plugin_run *self, struct cycle *cycle, struct node_classes *classes)
{
    node_classes_split(classes, cycle->cache->nodes_in_use);
}

/* Preferences about nodes and their devices have no limit, so it gives way to one that only an empty node meets best.
 * PreScore is too early to ask those plugins, since a file may put theirs after it. */
static void normalize(UNUSED struct plugin_run *self, struct cycle *cycle, struct scores *scores)
{
    static const struct plugin *const unlimited[] = { &taint_toleration_plugin, &node_affinity_plugin,
                                                      &dynamic_resources_plugin };
    for (size_t i = 0; i < ARRAY_LEN(unlimited); i++) {
        struct plugin_run *run = run_if_scoring(cycle, unlimited[i]);
        if (!run)
            continue;
        struct bitset best = bitset_clone(cycle->scratch, scores->nodes);
        cycle_keep_best_of(cycle, run, best);
        if (are_all_empty(cycle, best)) {
            memset(scores->of, 0, cycle->cache->n_slots * sizeof(*scores->of));
            return;
        }
    }
}

const struct plugin spread_limit_plugin = {
    .name = "SpreadLimit",
    .configure = configure,
    .pre_score = pre_score,
    .score = score,
    .score_set = score_set,
    .split_nodes = split_nodes,
    .normalize = normalize,
};
