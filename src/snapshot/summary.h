/* summary.h: the state of a gang or a quota, for reports. The results live in the arena, and outlast the cache. */
#pragma once
#include "cache/cache.h"
#include "document/json_report.h"

struct gang_summary {
    const char *ns, *name;
    uint32_t minimum; /* 0 if it is unknown. */
    uint32_t n_members, n_placed, n_succeeded;
    bool has_started;
};

/* Succeeded pods count if they have the controller of `member`. */
struct gang_summary gang_summary_of(const struct cache *cache, const struct pod *member, struct arena *arena);
json_object *gang_summary_to_json(const struct gang_summary *gang);

struct quota_line {
    const char *resource;
    int64_t used, asked;
    int64_t min;       /* Or a Queue's share. */
    int64_t max;       /* Or a Queue's capability. INT64_MAX for none. */
    int64_t idle;      /* What all ElasticQuotas together are guaranteed and do not use. */
    int64_t waiting;   /* What a Queue's waiting pods request; for an ElasticQuota, what is asked. */
    int64_t guarantee; /* A Queue's. */
};

/* Of an ElasticQuota or a Queue. */
struct quota_summary {
    const char *ns, *name;    /* Atoms. A Queue has no namespace. */
    struct quota_line *lines; /* By name: what it names, and what is asked for or, if nobody asks, what a Queue uses. */
    size_t n_lines;
    bool is_queue, has_object;

    /* The rest is for a Queue. */
    const char *parent;
    uint32_t depth;
    int32_t weight, priority;
    const char *problem; /* Why it starts nothing, or NULL. */
};

struct quota_summary quota_summary_of(const struct cache *cache, const struct quota *quota,
                                      const struct pod *const *askers, size_t n_askers, struct arena *arena);
/* One for each of cache->queues: every Queue ahead of those below it, and siblings by name. */
struct quota_summary *queue_summaries(const struct cache *cache, struct arena *arena);

/* What users know it by. */
static inline const char *quota_summary_key(const struct quota_summary *quota)
{
    return quota->is_queue ? quota->name : quota->ns;
}

static inline int64_t quota_line_borrowed(const struct quota_line *line)
{
    return line->used > line->min ? line->used - line->min : 0;
}

/* In an ElasticQuota's terms; and in a Queue's, which serve for both. */
json_object *quota_summary_to_json(const struct quota_summary *quota, bool has_askers);
json_object *queue_summary_to_json(const struct quota_summary *queue, bool has_askers);
/* In cores, bytes or units. */
void json_set_amount(json_object *map, const char *key, const char *resource, int64_t amount);
/* "min 4, max 8", or "share 4, capability 8" */
const char *quota_line_limits(const struct quota_summary *quota, const struct quota_line *line, struct arena *arena);
