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
    int64_t used, asked, min;
    int64_t max;  /* INT64_MAX for none. */
    int64_t idle; /* What all quotas together are guaranteed and do not use. */
};

struct quota_summary {
    const char *ns, *name;
    struct quota_line *lines; /* By name: what the quota names, and what is asked for. */
    size_t n_lines;
};

struct quota_summary quota_summary_of(const struct cache *cache, const struct quota *quota,
                                      const struct pod *const *askers, size_t n_askers, struct arena *arena);
json_object *quota_summary_to_json(const struct quota_summary *quota, bool has_askers);
/* "min 4, max 8" */
const char *quota_line_limits(const struct quota_line *line, struct arena *arena);
