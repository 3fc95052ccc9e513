/* The metrics of each Queue and ElasticQuota. Any pod can name a queue or a resource, so the series are limited. */
#include <sys/param.h>

#include "api/gangs/volcano.h"
#include "framework/internal.h"

enum {
    MOST_QUOTAS = 1000,
    MOST_RESOURCES = 8 /* Of each. */
};

enum amount_metric {
    SHARE,
    USAGE,
    BORROWED,
    DEMAND,
    CAPABILITY,
    AMOUNT_METRICS
};

struct row {
    const struct quota *quota;
    uint32_t n_pods, n_jobs;
    int64_t longest_wait;
    const char *resources[MOST_RESOURCES];
    amount_sum waiting[MOST_RESOURCES]; /* Of an ElasticQuota, for which the cache keeps no demand. */
    size_t n_resources;
};

#define ROW_LABELS(row, ...) \
    LABELS("kind", (row)->quota->is_queue ? "Queue" : "ElasticQuota", "queue", (row)->quota->name, __VA_ARGS__)

static bool has_object(const struct quota *quota)
{
    return quota->object || quota->queue || !quota->parent;
}

static int compare_quotas(const void *first, const void *second)
{
    const struct quota *a = *(const struct quota *const *)first, *b = *(const struct quota *const *)second;
    if (has_object(a) != has_object(b))
        return has_object(a) ? -1 : 1;
    return a->is_queue != b->is_queue ? b->is_queue - a->is_queue : strcmp(a->name, b->name);
}

/* Returns its place, or MOST_RESOURCES if there is none left. */
static size_t place_of(struct row *row, const char *resource)
{
    size_t place = 0;
    while (place < row->n_resources && row->resources[place] != resource)
        place++;
    if (place == row->n_resources && place < MOST_RESOURCES)
        row->resources[row->n_resources++] = resource;
    return place;
}

static void add_named(struct row *row, struct amounts amounts)
{
    for (size_t i = 0; i < MIN(amounts.count, MOST_RESOURCES); i++)
        place_of(row, amounts.items[i].resource);
}

/* What the object names comes first, then what is in use, so that a waiting pod's resources displace neither. */
static void choose_resources(struct row *row)
{
    const struct quota *quota = row->quota;
    if (quota->object) {
        add_named(row, quota->object->min);
        add_named(row, quota->object->max);
    } else if (quota->queue) {
        add_named(row, quota->queue->deserved);
        add_named(row, quota->queue->capability);
        add_named(row, quota->queue->guarantee);
    }
    map_for_each (const struct usage, usage, &quota->usage)
        if (usage->used > 0)
            place_of(row, usage->resource);
    map_for_each (const struct usage, usage, &quota->usage)
        if (usage->demand > 0)
            place_of(row, usage->resource);
}

static void count_waiting(const struct map *rows, const struct quota *leaf, bool is_pod, bool is_job, int64_t wait)
{
    for_each_upwards (quota, leaf) {
        struct row *row = map_get(rows, map_key(quota));
        if (!row)
            continue;
        row->n_pods += is_pod;
        row->n_jobs += is_job;
        row->longest_wait = MAX(row->longest_wait, wait);
    }
}

static void add_requests(struct row *row, const struct requests *requests)
{
    for (size_t i = 0; row && i < requests->count; i++) {
        size_t place = requests->items[i].amount > 0 ? place_of(row, requests->items[i].resource) : MOST_RESOURCES;
        if (place < MOST_RESOURCES)
            row->waiting[place] += requests->items[i].amount;
    }
}

static int64_t age_of(const struct object *object, int64_t now)
{
    return object->created > 0 ? now - object->created : 0;
}

static void count_pods(const struct cache *cache, const struct map *rows, int64_t now)
{
    if (cache->pods.count == cache->n_placed)
        return;
    cleanup(map_free) struct map gangs = { 0 };
    map_for_each (const struct pod_info, entry, &cache->pods) {
        if (!entry->pending || entry->node || !entry->quota || entry->pod->constraints->n_gates > 0)
            continue;
        const struct gang *gang = gang_of(entry);
        bool is_job = !gang || !map_put(&gangs, map_key(gang), &gangs);
        const struct quota *second = cache_second_quota(cache, entry);
        count_waiting(rows, entry->quota, true, is_job, age_of(&entry->pod->meta, now));
        count_waiting(rows, second, true, is_job, age_of(&entry->pod->meta, now));
        add_requests(map_get(rows, map_key(entry->quota->is_queue ? second : entry->quota)), entry->pod->requests);
    }
}

/* Operators create no pods until their group is admitted. */
static void count_groups_without_pods(const struct cache *cache, const struct map *rows, int64_t now)
{
    uint32_t cursor = 0;
    for (const struct volcano_pod_group *group; (group = cache_next_object(cache, KIND_VOLCANO_POD_GROUP, &cursor));) {
        const struct object *meta = &group->base.meta;
        if (string_equals(string_or(group->status->phase, "Pending"), "Pending") &&
            !cache_find_gang(cache, gang_key(meta->ns, meta->name, meta->kind)))
            count_waiting(rows, cache_find_queue(cache, group->base.terms.queue), false, true, age_of(meta, now));
    }
}

/* Negative if there is no such limit. */
static amount_sum amount_of(const struct row *row, size_t place, enum amount_metric metric)
{
    const struct quota *quota = row->quota;
    const char *resource = row->resources[place];
    switch (metric) {
    case SHARE:
        return quota_min(quota, resource);
    case USAGE:
        return quota_used(quota, resource);
    case BORROWED:
        return MAX(-quota_idle(quota, resource), 0);
    case DEMAND:
        return quota->is_queue ? quota_demand(quota, resource)
                               : quota_min(quota, resource) - quota_soon_idle(quota, resource) + row->waiting[place];
    default:
        return quota_limit(quota, resource) == INT64_MAX ? -1 : quota_limit(quota, resource);
    }
}

static void write_amounts(const struct row *rows, size_t count, struct text *out)
{
    static const char *const families[AMOUNT_METRICS][2] = {
        [SHARE] = { "berth_queue_share", "A Queue's share or an ElasticQuota's min, in cores, bytes or units." },
        [USAGE] = { "berth_queue_usage", "What its placed pods request." },
        [BORROWED] = { "berth_queue_borrowed", "Its usage beyond its share." },
        [DEMAND] = { "berth_queue_demand", "What its placed and waiting pods request." },
        [CAPABILITY] = { "berth_queue_capability", "A Queue's capability or an ElasticQuota's max, if it has one." },
    };
    for (enum amount_metric metric = 0; metric < AMOUNT_METRICS; metric++) {
        metric_head(out, families[metric][0], "gauge", families[metric][1]);
        for (const struct row *row = rows; row < rows + count; row++) {
            for (size_t i = 0; i < row->n_resources; i++) {
                double amount = (double)amount_of(row, i, metric);
                if (amount >= 0)
                    metric_sample(out, families[metric][0], ROW_LABELS(row, "resource", row->resources[i]),
                                  string_equals(row->resources[i], RESOURCE_CPU) ? amount / 1000 : amount);
            }
        }
    }
}

static void write_counts(const struct row *rows, size_t count, struct text *out)
{
    static const char *const families[][3] = {
        { "berth_queue_waiting_pods", "gauge", "Its pods that have neither a node nor a scheduling gate." },
        { "berth_queue_waiting_jobs", "gauge", "Its gangs and lone pods that wait." },
        { "berth_queue_longest_wait_seconds", "gauge", "The age of its oldest waiting pod or PodGroup." },
        { "berth_queue_reclaimed_pods_total", "counter", "Its pods that were evicted to take back what it borrowed." },
    };
    for (size_t i = 0; i < ARRAY_LEN(families); i++) {
        metric_head(out, families[i][0], families[i][1], families[i][2]);
        for (const struct row *row = rows; row < rows + count; row++) {
            const double values[] = { row->n_pods, row->n_jobs, in_seconds(row->longest_wait),
                                      row->quota->n_reclaimed };
            metric_sample(out, families[i][0], ROW_LABELS(row, NULL), values[i]);
        }
    }
}

void quota_metrics_write(const struct scheduler *scheduler, struct text *out)
{
    const struct cache *cache = scheduler->cache;
    if (!cache_has_quotas(cache))
        return;
    size_t n_quotas = 0;
    cleanup_free const struct quota **quotas = xcalloc(cache->queues.count + cache->quotas.count, sizeof(*quotas));
    map_for_each (const struct quota, quota, &cache->queues)
        quotas[n_quotas++] = quota;
    map_for_each (const struct quota, quota, &cache->quotas)
        quotas[n_quotas++] = quota;
    qsort(quotas, n_quotas, sizeof(*quotas), compare_quotas);
    size_t count = MIN(n_quotas, MOST_QUOTAS);
    cleanup_free struct row *rows = xcalloc(count, sizeof(*rows));
    cleanup(map_free) struct map by_quota = { 0 };
    for (size_t i = 0; i < count; i++) {
        rows[i].quota = quotas[i];
        choose_resources(&rows[i]);
        map_put(&by_quota, map_key(quotas[i]), &rows[i]);
    }
    count_pods(cache, &by_quota, scheduler_wall_time(scheduler));
    count_groups_without_pods(cache, &by_quota, scheduler_wall_time(scheduler));
    write_amounts(rows, count, out);
    write_counts(rows, count, out);
    metric_single(out, "berth_queues_omitted", "gauge", "Queues and ElasticQuotas that are too many to have metrics.",
                  (double)(n_quotas - count));
}
