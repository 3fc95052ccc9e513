/* internal.h: what the cache's own files share. */
#pragma once
#include "cache/cache.h"

struct stored_object {
    const struct object *object;
    struct filing filing; /* If its kind's selectors are indexed. */
    bool listed;
};

void cache_notify(struct cache *cache, struct change change);

/* Finds or makes the host, and keeps it alive until the matching release. */
struct host *host_hold(struct cache *cache, const char *name);
void host_release(struct cache *cache, struct host *host);

/* Put a pod on a host and take it off, with every sum and count. They neither hold the host nor notify. */
void host_add_pod(struct cache *cache, struct host *host, struct pod_entry *entry);
void host_remove_pod(struct cache *cache, struct pod_entry *entry);
void host_add_nominee(struct cache *cache, struct host *host, struct pod_entry *entry);
void host_remove_nominee(struct cache *cache, struct host *host, struct pod_entry *entry);

/* The pod is on a node that exists, and has just come (+1) or is about to go (-1). */
void counters_update(struct cache *cache, const struct pod_entry *entry, int delta);
void term_index_update(struct term_index *index, const struct pod_entry *entry, int delta);
void priorities_update(struct cache *cache, const struct pod_entry *entry, int delta);
void volume_users_update(struct cache *cache, struct pod_entry *entry, int delta);
/* Counters that are dropped are seeded again when they are next asked for. */
void counters_forget(struct cache *cache, bool only_by_namespace_labels);

/* A pod joins and leaves its gang, if it has one, while it has no host. */
void gangs_join(struct cache *cache, struct pod_entry *entry);
void gangs_leave(struct cache *cache, struct pod_entry *entry);
/* These count a pod whether or not its node exists. */
void gangs_count_placed(struct cache *cache, const struct pod_entry *entry, int delta);
void ledgers_charge(struct cache *cache, struct pod_entry *entry, int delta);
/* An ElasticQuota of the namespace came, changed or went. */
void ledgers_follow_quotas(struct cache *cache, const char *ns);
