#include "daemon/shadow.h"

#include "base/log.h"
#include "base/metrics.h"
#include "framework/diagnosis.h"
#include "framework/replacement.h"

#define RANK_BUCKETS ((struct buckets){ 1, 18 })

enum agreement {
    AGREEMENT_BEST,
    AGREEMENT_FEASIBLE,
    AGREEMENT_REJECTED,
    AGREEMENT_UNKNOWN,
    AGREEMENT_COUNT
};

struct rejections {
    const char *plugin;
    uint64_t count;
};

/* One look at each pod that was unschedulable when it began. */
struct round {
    struct arena arena;
    VEC(const char *) uids;
    struct map counted; /* A set of the hashes of uids, since a gang's members are counted together. */
    uint64_t counts[PROSPECT_UNKNOWN + 1];
    const char *example; /* Of a pod that would be placed. */
};

struct shadow {
    struct scheduler *scheduler;
    struct cache *cache;
    int64_t interval, next_round;
    uint64_t bindings[AGREEMENT_COUNT], summarised[AGREEMENT_COUNT];
    VEC(struct rejections) rejections;
    struct histogram ranks;
    struct log_limit rejection_lines;
    struct round round;
    uint64_t unschedulable[PROSPECT_UNKNOWN + 1]; /* By the last whole round. */
};

struct shadow *shadow_create(struct scheduler *scheduler, int64_t interval)
{
    struct shadow *shadow = xmalloc(sizeof(*shadow));
    *shadow = (struct shadow){ scheduler, scheduler_cache(scheduler), .interval = interval };
    return shadow;
}

static void round_clear(struct round *round)
{
    vec_free(&round->uids);
    map_free(&round->counted);
    arena_free(&round->arena);
    *round = (struct round){ 0 };
}

void shadow_destroy(struct shadow *shadow)
{
    if (!shadow)
        return;
    round_clear(&shadow->round);
    vec_free(&shadow->rejections);
    free(shadow);
}

static void count_rejection(struct shadow *shadow, const char *plugin)
{
    vec_for_each (each, &shadow->rejections) {
        if (string_equals(each->plugin, plugin)) {
            each->count++;
            return;
        }
    }
    vec_push(&shadow->rejections, (struct rejections){ plugin, 1 });
}

void shadow_judge_binding(struct shadow *shadow, struct pod_info *entry)
{
    const struct node_info *node = entry->node;
    if (!node->object || !scheduler_is_ready(shadow->scheduler)) {
        shadow->bindings[AGREEMENT_UNKNOWN]++;
        return;
    }
    struct arena arena = { 0 };
    struct trial trial = { .cache = shadow->cache };
    trial_remove(&trial, entry);
    struct node_rank rank = replacement_rank(shadow->scheduler, entry, node, &arena);
    shadow->bindings[rank.rejected_by ? AGREEMENT_REJECTED
                     : rank.problem   ? AGREEMENT_UNKNOWN
                     : rank.n_better  ? AGREEMENT_FEASIBLE
                                      : AGREEMENT_BEST]++;
    if (rank.rejected_by)
        count_rejection(shadow, rank.rejected_by);
    if (!rank.problem) {
        histogram_observe(&shadow->ranks, RANK_BUCKETS, rank.n_better + 1);
        log_detail(2, "Ranked a pod's node", LOG_POD("pod", entry->pod), LOG_TEXT("node", node->name),
                   LOG_NUMBER("rank", rank.n_better + 1), LOG_NUMBER("feasibleNodes", rank.n_feasible));
    } else if (log_enabled(2) || log_limit_allows(&shadow->rejection_lines, scheduler_now(shadow->scheduler))) {
        log_info(rank.rejected_by ? "Would not have bound a pod to its node" : "Could not rank a pod's node",
                 LOG_POD("pod", entry->pod), LOG_TEXT("node", node->name),
                 LOG_TEXT("scheduler", entry->pod->common->scheduler_name), LOG_TEXT("reason", rank.problem));
    }
    arena_free(&arena);
    trial_roll_back(&trial);
}

/* A nominated pod is about to be placed by its own scheduler. */
static bool is_left_pending(const struct pod_info *entry)
{
    return entry && entry->pending && pod_was_refused(entry->pod) && !entry->pod->common->nominated_node;
}

static void begin_round(struct shadow *shadow)
{
    map_for_each (const struct pod_info, entry, &shadow->cache->pods)
        if (is_left_pending(entry))
            vec_push(&shadow->round.uids, arena_strdup(&shadow->round.arena, entry->pod->meta.uid));
}

static bool is_to_be_counted(const struct round *round, const struct pod_info *entry)
{
    return is_left_pending(entry) && !map_get(&round->counted, hash_string(entry->pod->meta.uid));
}

static void count_prospect(void *context, const struct pod_info *entry, enum prospect prospect)
{
    struct round *round = context;
    if (!is_to_be_counted(round, entry))
        return;
    map_put(&round->counted, hash_string(entry->pod->meta.uid), round);
    round->counts[prospect]++;
    if (prospect == PROSPECT_PLACED && !round->example)
        round->example = arena_printf(&round->arena, POD_NAME_FORMAT, POD_NAME(entry->pod));
}

static void end_round(struct shadow *shadow)
{
    uint64_t since[AGREEMENT_COUNT];
    for (int i = 0; i < AGREEMENT_COUNT; i++)
        since[i] = shadow->bindings[i] - shadow->summarised[i];
    const uint64_t *counts = shadow->round.counts;
    log_info("Shadow summary", LOG_NUMBER("best", since[AGREEMENT_BEST]),
             LOG_NUMBER("feasible", since[AGREEMENT_FEASIBLE]), LOG_NUMBER("rejected", since[AGREEMENT_REJECTED]),
             LOG_NUMBER("unknown", since[AGREEMENT_UNKNOWN]),
             LOG_NUMBER("unschedulable", counts[PROSPECT_PLACED] + counts[PROSPECT_PENDING] + counts[PROSPECT_UNKNOWN]),
             LOG_NUMBER("wouldPlace", counts[PROSPECT_PLACED]), LOG_TEXT("example", shadow->round.example));
    memcpy(shadow->summarised, shadow->bindings, sizeof(shadow->bindings));
    memcpy(shadow->unschedulable, counts, sizeof(shadow->unschedulable));
    round_clear(&shadow->round);
}

int64_t shadow_advance(struct shadow *shadow, int64_t now)
{
    struct round *round = &shadow->round;
    if (!scheduler_is_ready(shadow->scheduler))
        return NEVER;
    if (now < shadow->next_round)
        return shadow->next_round;
    if (round->uids.count == 0)
        begin_round(shadow);
    for (int64_t ends = shadow->cache->work + DEFAULT_SLICE; round->uids.count > 0 && shadow->cache->work < ends;) {
        struct pod_info *entry = cache_find_pod(shadow->cache, round->uids.items[--round->uids.count]);
        shadow->cache->work += WORK_MICROSECOND;
        if (is_to_be_counted(round, entry))
            scheduler_find_prospects(shadow->scheduler, entry, count_prospect, round);
    }
    if (round->uids.count > 0)
        return 0;
    end_round(shadow);
    return shadow->next_round = now + shadow->interval;
}

void shadow_write_metrics(const struct shadow *shadow, struct text *out)
{
    static const char *const agreements[AGREEMENT_COUNT] = { "best", "feasible", "rejected", "unknown" };
    static const char *const prospects[] = { "would_place", "would_not_place", "unknown" };
    const char *name = "berth_shadow_bindings_total";
    metric_head(out, name, "counter", "Pods that another scheduler bound, by what Berth makes of their node.");
    for (int i = 0; i < AGREEMENT_COUNT; i++)
        metric_sample(out, name, LABELS("result", agreements[i]), (double)shadow->bindings[i]);
    name = "berth_shadow_rejections_total";
    metric_head(out, name, "counter", "Those whose node Berth's filters reject, by the plugin that does.");
    vec_for_each (each, &shadow->rejections)
        metric_sample(out, name, LABELS("plugin", each->plugin), (double)each->count);
    name = "berth_shadow_node_rank";
    metric_head(out, name, "histogram", "The place of the other scheduler's node in Berth's ranking; 1 is the best.");
    metric_histogram(out, name, NULL, RANK_BUCKETS, &shadow->ranks);
    name = "berth_shadow_unschedulable_pods";
    metric_head(out, name, "gauge", "Pods that another scheduler has left pending, by what Berth would do.");
    for (size_t i = 0; i < ARRAY_LEN(prospects); i++)
        metric_sample(out, name, LABELS("result", prospects[i]), (double)shadow->unschedulable[i]);
}
