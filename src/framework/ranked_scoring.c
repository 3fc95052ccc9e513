/* Finding the top-scored nodes without scoring them all. The scores that rest on a node alone come from a ranking.
 * The others are worked out for one node of each class, which is enough to normalise them too. */
#include "framework/internal.h"

struct ranked_plugins {
    struct cycle *cycle;
    uint64_t bits;
};

struct scored_class {
    struct bitset nodes;
    uint32_t first;
    int64_t score; /* From the plugins that are not ranked. */
};

static void build(const void *context, struct ranking *ranking)
{
    const struct ranked_plugins *ranked = context;
    struct cycle *cycle = ranked->cycle;
    struct totals totals;
    cycle_add_up_scores(cycle, ranked->bits, cycle->cache->nodes, &totals);
    for (uint32_t slot = 0; totals.common != 0 && slot < cycle->cache->n_slots; slot++)
        totals.of[slot] += totals.common;
    ranking_set_all(ranking, totals.of);
}

static int64_t total_of(const void *context, const struct node_info *node)
{
    const struct ranked_plugins *ranked = context;
    int64_t total = 0;
    for_each_run (run, ranked->cycle, POINT_SCORE)
        if (ranked->bits & run->bit)
            total += run->weight * run->plugin->score(run, ranked->cycle, node);
    return total;
}

/* NULL if there is none yet, or if some score can be neither ranked nor split by. */
static const struct ranking *find_ranking(struct ranked_plugins *ranked)
{
    struct cycle *cycle = ranked->cycle;
    struct ranking_source source = { hash_combine(map_key(cycle->profile), (uint64_t)cycle->cache->kubernetes_minor), 0,
                                     build, total_of, ranked };
    for_each_run (run, cycle, POINT_SCORE) {
        if (cycle->skipped_scores & run->bit)
            continue;
        uint64_t key = run->plugin->score_key ? run->plugin->score_key(run, cycle) : 0;
        if (!key && !run->plugin->split_nodes)
            return NULL;
        if (!key)
            continue;
        ranked->bits |= run->bit;
        source.key = hash_combine(hash_combine(source.key, run->bit), key);
        source.highest += (int64_t)run->weight * MAX_SCORE;
    }
    return cache_find_ranking(cycle->cache, &source);
}

static void score_classes(struct cycle *cycle, uint64_t plugins, struct scored_class *classes, uint32_t count)
{
    struct bitset firsts = cycle_node_set(cycle);
    int64_t *raw = arena_alloc_raw(cycle->scratch, cycle->cache->n_slots * sizeof(*raw));
    for (uint32_t i = 0; i < count; i++) {
        bitset_add(firsts, classes[i].first = bitset_first(classes[i].nodes));
        memset(&raw[classes[i].first / 64 * 64], 0, 64 * sizeof(*raw)); /* `normalize` works on whole words. */
    }
    for_each_run (run, cycle, POINT_SCORE) {
        if (!(plugins & run->bit))
            continue;
        struct scores scores = { .nodes = firsts, .of = raw };
        for (uint32_t i = 0; i < count; i++)
            raw[classes[i].first] = run->plugin->score(run, cycle, cycle->cache->by_slot[classes[i].first]);
        if (run->plugin->normalize)
            run->plugin->normalize(run, cycle, &scores);
        for (uint32_t i = 0; i < count; i++)
            classes[i].score += run->weight * (scores.uniform ? scores.common : raw[classes[i].first]);
    }
}

static int highest_first(const void *first, const void *second)
{
    const struct scored_class *a = first, *b = second;
    return (a->score < b->score) - (a->score > b->score);
}

/* `nodes` are those of all the classes. */
static void keep_best(const struct ranking *ranking, struct scored_class *classes, uint32_t count, struct bitset nodes)
{
    int64_t bound = ranking_keep_highest(ranking, nodes), best = INT64_MIN;
    qsort(classes, count, sizeof(*classes), highest_first);
    for (uint32_t i = 0; i < count && classes[i].score + bound >= best; i++) {
        int64_t total = classes[i].score + ranking_keep_highest(ranking, classes[i].nodes);
        if (total > best)
            bitset_copy(nodes, classes[i].nodes);
        else if (total == best)
            bitset_unite(nodes, classes[i].nodes);
        best = total > best ? total : best;
    }
}

bool cycle_keep_best_by_ranking(struct cycle *cycle, struct bitset nodes)
{
    struct ranked_plugins ranked = { .cycle = cycle };
    const struct ranking *ranking = find_ranking(&ranked);
    if (!ranking)
        return false;
    uint64_t others = ~(cycle->skipped_scores | ranked.bits);
    struct node_classes classes = { cycle->scratch, { bitset_clone(cycle->scratch, nodes) }, .count = 1 };
    for_each_run (run, cycle, POINT_SCORE)
        if (others & run->bit)
            run->plugin->split_nodes(run, cycle, &classes);
    if (classes.are_too_many)
        return false;
    if (classes.count == 1) {
        ranking_keep_highest(ranking, nodes);
        return true;
    }
    struct scored_class scored[MOST_NODE_CLASSES];
    for (uint32_t i = 0; i < classes.count; i++)
        scored[i] = (struct scored_class){ .nodes = classes.items[i] };
    score_classes(cycle, others, scored, classes.count);
    keep_best(ranking, scored, classes.count, nodes);
    return true;
}
