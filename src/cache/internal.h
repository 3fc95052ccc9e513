/* internal.h: what the cache's own files share. */
#pragma once
#include "cache/cache.h"

struct stored_object {
    const struct object *object;
    bool listed;
};

void cache_notify(struct cache *cache, struct change change);

/* Finds or makes the host, and keeps it alive until the matching release. */
struct host *host_hold(struct cache *cache, const char *name);
void host_release(struct cache *cache, struct host *host);

/* Put a pod on a host and take it off, with every sum and count. They neither hold the host nor notify. */
void host_add_pod(struct cache *cache, struct host *host, struct pod_entry *entry);
void host_remove_pod(struct cache *cache, struct pod_entry *entry);
