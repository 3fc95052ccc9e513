/* Use over time. The end is not known beforehand, so the intervals are merged into longer ones as they run out. */
#include <sys/param.h>

#include "simulate/replay/internal.h"

enum {
    MOST_INTERVALS = 288
};

#define HOUR (60 * MINUTE)

static struct meter *meter_at(struct player *player, const char *name, bool is_queue)
{
    uint64_t key = map_key(name) + is_queue;
    struct meter *meter = map_get(&player->meters, key);
    if (!meter) {
        struct arena *arena = &player->replay->arena;
        map_put(&player->meters, key, meter = arena_new(&player->arena, struct meter));
        meter->history = (struct usage_history){ is_queue ? "Queue" : "ElasticQuota", arena_atom(arena, name),
                                                 .intervals = arena_array(arena, struct usage_sums, MOST_INTERVALS) };
    }
    return meter;
}

void meters_start(struct player *player, const struct selector *pool)
{
    struct replay *replay = player->replay;
    const struct cache *cache = player->sandbox.cache;
    sandbox_run(&player->sandbox, NULL); /* Devices are counted by a timer. */
    player->usable = cache_usable_nodes(cache, pool, &player->arena);
    player->in_use = arena_array(&player->arena, double, replay->n_resources);
    for (struct resource_history *each = replay->resources; each < replay->resources + replay->n_resources; each++)
        bitset_for_each (slot, player->usable)
            each->capacity += replay_amount(
                each->resource, (double)columns_at(&cache->columns, each->resource, (uint32_t)slot).allocatable);
    player->cluster.share = replay->resources->capacity;
    player->cluster.history.intervals = arena_array(&replay->arena, struct usage_sums, MOST_INTERVALS);
    player->metered_until = REPLAY_START;
    replay->interval = SECOND;
}

static void add_waiting(struct meter *meter, double amount, int delta)
{
    meter->n_waiting += delta;
    meter->waiting = meter->n_waiting > 0 ? meter->waiting + delta * amount : 0;
}

static void note_quotas(struct player *player, struct replayed_pod *pod)
{
    const struct pod_info *entry = cache_find_pod(player->sandbox.cache, pod->shown->meta.uid);
    const struct quota *quotas[] = { entry->quota, cache_find_quota(player->sandbox.cache, pod->shown->meta.ns) };
    pod->waits_in[0] = quotas[0] && quotas[0]->is_queue ? meter_at(player, quotas[0]->name, true)->history.name : NULL;
    pod->waits_in[1] = quotas[1] ? meter_at(player, quotas[1]->name, false)->history.name : NULL;
    pod->job->result->quota = string_or(pod->waits_in[0], pod->waits_in[1]);
}

void meters_count_waiting(struct player *player, struct replayed_pod *pod, int delta)
{
    double amount = pod_amount(pod->shown, player->replay->resources->resource);
    if (delta > 0)
        note_quotas(player, pod);
    add_waiting(&player->cluster, amount, delta);
    if (pod->waits_in[1])
        add_waiting(meter_at(player, pod->waits_in[1], false), amount, delta);
    if (pod->waits_in[0])
        for_each_upwards (queue, cache_find_queue(player->sandbox.cache, pod->waits_in[0]))
            if (queue->parent)
                add_waiting(meter_at(player, queue->name, true), amount, delta);
}

void meters_count_placed(struct player *player, const struct replayed_pod *pod, int delta)
{
    const struct node_info *node = cache_find_node(player->sandbox.cache, pod->node);
    if (!node || !bitset_has(player->usable, node->slot))
        return;
    for (size_t i = 0; i < player->replay->n_resources; i++)
        player->in_use[i] =
            MAX(0, player->in_use[i] + delta * pod_amount(pod->shown, player->replay->resources[i].resource));
    player->cluster.used = player->in_use[0];
}

static void read_quotas(struct player *player, const struct map *quotas)
{
    const char *resource = player->replay->resources->resource;
    map_for_each (const struct quota, quota, quotas) {
        if (!quota->parent)
            continue;
        struct meter *meter = meter_at(player, quota->name, quota->is_queue);
        meter->used = replay_amount(resource, (double)quota_used(quota, resource));
        meter->share = replay_amount(resource, (double)quota_min(quota, resource));
    }
}

void meters_read(struct player *player)
{
    map_for_each (struct meter, meter, &player->meters) /* A Queue that is only named goes with its last pod. */
        meter->used = meter->share = 0;
    read_quotas(player, &player->sandbox.cache->queues);
    read_quotas(player, &player->sandbox.cache->quotas);
}

static void add_sums(struct usage_sums *sums, struct usage_sums more, double times)
{
    sums->used += times * more.used;
    sums->share += times * more.share;
    sums->waiting += times * more.waiting;
    sums->backlogged += times * more.backlogged;
}

static void merge_intervals(struct usage_sums *intervals, int64_t factor)
{
    for (int64_t i = 1; i < MOST_INTERVALS; i++) {
        struct usage_sums moved = intervals[i];
        intervals[i] = (struct usage_sums){ 0 };
        add_sums(&intervals[i / factor], moved, 1);
    }
}

static void lengthen_intervals(struct player *player)
{
    static const int64_t round[] = { 5 * SECOND, 15 * SECOND, MINUTE,   5 * MINUTE, 15 * MINUTE,
                                     HOUR,       3 * HOUR,    6 * HOUR, 24 * HOUR };
    int64_t *interval = &player->replay->interval, longer = 2 * *interval;
    for (size_t i = ARRAY_LEN(round); i-- > 0;)
        longer = round[i] > *interval ? round[i] : longer;
    merge_intervals(player->cluster.history.intervals, longer / *interval);
    map_for_each (struct meter, meter, &player->meters)
        merge_intervals(meter->history.intervals, longer / *interval);
    *interval = longer;
}

static void advance(struct meter *meter, int64_t from, int64_t to, int64_t interval)
{
    struct usage_sums level = { meter->used, meter->share, meter->waiting, meter->n_waiting > 0 };
    add_sums(&meter->history.total, level, in_seconds(to - from));
    add_sums(&meter->history.while_backlogged, level, level.backlogged * in_seconds(to - from));
    for (int64_t i = from / interval; i * interval < to; i++)
        add_sums(&meter->history.intervals[i], level,
                 in_seconds(MIN(to, (i + 1) * interval) - MAX(from, i * interval)));
}

void meters_advance(struct player *player)
{
    struct replay *replay = player->replay;
    int64_t from = player->metered_until - REPLAY_START, to = player->sandbox.now - REPLAY_START;
    if (from == to)
        return;
    while (to > replay->interval * MOST_INTERVALS)
        lengthen_intervals(player);
    advance(&player->cluster, from, to, replay->interval);
    map_for_each (struct meter, meter, &player->meters)
        advance(meter, from, to, replay->interval);
    for (size_t i = 0; i < replay->n_resources; i++) {
        double used = player->in_use[i] * in_seconds(to - from);
        replay->resources[i].used += used;
        replay->resources[i].used_while_backlogged += player->cluster.n_waiting > 0 ? used : 0;
    }
    player->metered_until = player->sandbox.now;
}

static int compare_histories(const void *first, const void *second)
{
    const struct usage_history *a = first, *b = second;
    return string_equals(a->kind, b->kind) ? strcmp(a->name, b->name) : strcmp(b->kind, a->kind);
}

void meters_stop(struct player *player)
{
    struct replay *replay = player->replay;
    replay->duration = player->metered_until - REPLAY_START;
    replay->n_intervals = (size_t)((replay->duration + replay->interval - 1) / replay->interval);
    replay->cluster = player->cluster.history;
    replay->quotas = arena_array(&replay->arena, struct usage_history, player->meters.count);
    map_for_each (const struct meter, meter, &player->meters)
        replay->quotas[replay->n_quotas++] = meter->history;
    qsort(replay->quotas, replay->n_quotas, sizeof(*replay->quotas), compare_histories);
    map_free(&player->meters);
}

double replay_interval_length(const struct replay *replay, size_t index)
{
    return in_seconds(MIN(replay->interval, replay->duration - (int64_t)index * replay->interval));
}
