/* PreScore, Score and NormalizeScore: which of the feasible nodes is best. */
#include "base/hash.h"
#include "framework/internal.h"

enum {
    SCORE_VERBOSITY = 10
};

static uint64_t pod_hash(const struct cycle *cycle)
{
    return hash_combine(cycle->scheduler->options.seed, hash_string(cycle->pod->meta.name));
}

uint64_t cycle_tie_break(const struct cycle *cycle, const struct node_info *node)
{
    return cache_draw_number(cycle->cache, pod_hash(cycle), node->slot);
}

/* True if it wrote to scores->of. */
static bool score_with(struct cycle *cycle, struct plugin_run *run, struct scores *scores)
{
    if (run->plugin->score_set && !cycle->scheduler->options.node_by_node)
        run->plugin->score_set(run, cycle, scores);
    else
        bitset_for_each (slot, scores->nodes)
            scores->of[slot] = run->plugin->score(run, cycle, cycle->cache->by_slot[slot]);
    bool wrote = !scores->uniform;
    if (run->plugin->normalize && wrote)
        run->plugin->normalize(run, cycle, scores);
    return wrote;
}

void cycle_keep_best_of(struct cycle *cycle, struct plugin_run *run, struct bitset nodes)
{
    struct scores scores = { .nodes = nodes, .of = arena_array(cycle->scratch, int64_t, cycle->cache->n_slots) };
    if (score_with(cycle, run, &scores))
        scores_keep_highest(scores.of, nodes);
}

/* Checking costs a pass over the nodes, which is spared the plugins that go to the trouble of a set form. */
static bool is_in_range(const struct scores *scores)
{
    struct score_range range = scores->uniform ? (struct score_range){ scores->common, scores->common }
                                               : scores_range(scores->of, scores->nodes);
    return range.lowest >= 0 && range.highest <= MAX_SCORE;
}

static void log_scores(const struct cycle *cycle, const struct plugin_run *run, const struct scores *scores)
{
    bitset_for_each (slot, scores->nodes)
        log_detail(SCORE_VERBOSITY, "Plugin scored node for pod", LOG_POD("pod", cycle->pod),
                   LOG_TEXT("plugin", run->plugin->name), LOG_TEXT("node", cycle->cache->by_slot[slot]->name),
                   LOG_NUMBER("score", run->weight * (scores->uniform ? scores->common : scores->of[slot])));
}

static void log_totals(const struct cycle *cycle, const int64_t *totals, int64_t common)
{
    bitset_for_each (slot, cycle->filtered->nodes)
        log_detail(SCORE_VERBOSITY, "Calculated node's final score for pod", LOG_POD("pod", cycle->pod),
                   LOG_TEXT("node", cycle->cache->by_slot[slot]->name), LOG_NUMBER("score", totals[slot] + common));
}

/* The work is that of a full pass, or else what a search finds would depend on which rankings happen to be kept. */
static struct verdict run_pre_scores(struct cycle *cycle)
{
    struct bitset feasible = cycle->filtered->nodes;
    cycle->skipped_scores = 0;
    cycle->cache->work += 2 * WORK_MICROSECOND + cycle->cache->n_slots / 2;
    for_each_run (run, cycle, POINT_PRE_SCORE) {
        bool is_idle =
            run->plugin->score && !(cycle->profile->plugins.items[run - cycle->runs].points & POINT_BIT(POINT_SCORE));
        struct verdict verdict = is_idle ? SKIP : run->plugin->pre_score(run, cycle, feasible);
        if (verdict.code == VERDICT_WAIT)
            return verdict;
        if (!verdict_passes(verdict))
            return cycle_blame(cycle, POINT_PRE_SCORE, run, verdict);
        cycle->skipped_scores |= verdict.code == VERDICT_SKIP ? run->bit : 0;
    }
    return statistics_note_point(cycle, POINT_PRE_SCORE, OK);
}

struct verdict cycle_add_up_scores(struct cycle *cycle, uint64_t plugins, struct bitset nodes, struct totals *totals)
{
    *totals = (struct totals){ .of = arena_array(cycle->scratch, int64_t, cycle->cache->n_slots) };
    int64_t *raw = arena_alloc_raw(cycle->scratch, cycle->cache->n_slots * sizeof(*raw));
    bool is_used = true;
    for_each_run (run, cycle, POINT_SCORE) {
        if (!(plugins & run->bit))
            continue;
        if (is_used)
            memset(raw, 0, cycle->cache->n_slots * sizeof(*raw));
        struct scores scores = { .nodes = nodes, .of = raw };
        is_used = score_with(cycle, run, &scores);
        if (!run->plugin->score_set && !is_in_range(&scores))
            return cycle_blame(cycle, POINT_SCORE, run, FAILED("a score is outside 0 to 100"));
        if (scores.uniform)
            totals->common += scores.common * run->weight;
        else
            scores_add_weighted(totals->of, &scores, run->weight);
        if (log_enabled(SCORE_VERBOSITY))
            log_scores(cycle, run, &scores);
        if (cycle->diagnosis)
            diagnosis_note_scores(cycle->diagnosis, run, &scores);
    }
    if (log_enabled(SCORE_VERBOSITY))
        log_totals(cycle, totals->of, totals->common);
    return OK;
}

struct verdict cycle_score_all(struct cycle *cycle, struct totals *totals)
{
    struct verdict verdict = run_pre_scores(cycle);
    return verdict.code == VERDICT_OK
               ? cycle_add_up_scores(cycle, ~cycle->skipped_scores, cycle->filtered->nodes, totals)
               : verdict;
}

static struct verdict keep_best(struct cycle *cycle, struct bitset nodes)
{
    bool needs_all = cycle->diagnosis || log_enabled(SCORE_VERBOSITY) || cycle->scheduler->options.node_by_node;
    bool is_done = !needs_all && cycle_keep_best_by_ranking(cycle, nodes);
    struct totals totals;
    struct verdict verdict = is_done ? OK : cycle_add_up_scores(cycle, ~cycle->skipped_scores, nodes, &totals);
    if (!is_done && verdict.code == VERDICT_OK)
        scores_keep_highest(totals.of, nodes);
    return verdict;
}

struct verdict cycle_score(struct cycle *cycle, struct node_info **best)
{
    struct verdict verdict = run_pre_scores(cycle);
    if (verdict.code != VERDICT_OK)
        return verdict;
    struct bitset tied = bitset_clone(cycle->scratch, cycle->filtered->nodes);
    verdict = keep_best(cycle, tied);
    if (verdict.code != VERDICT_OK)
        return verdict;
    for_each_run (run, cycle, POINT_SCORE)
        if (run->plugin->narrow_tie && !(cycle->skipped_scores & run->bit))
            run->plugin->narrow_tie(run, tied);
    *best = cache_draw_node(cycle->cache, pod_hash(cycle), tied);
    return OK;
}
