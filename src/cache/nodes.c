/* Hosts, their slots, and the pods charged to them. */
#include "base/atom.h"
#include "base/hash.h"
#include "cache/internal.h"

struct host *host_hold(struct cache *cache, const char *name)
{
    struct host *host = map_get(&cache->hosts_by_name, map_key(name));
    if (!host) {
        host = xcalloc(1, sizeof(*host));
        host->name = atom_ref(name);
        map_put(&cache->hosts_by_name, map_key(name), host);
    }
    host->holds++;
    return host;
}

void host_release(struct cache *cache, struct host *host)
{
    if (!host || --host->holds > 0)
        return;
    map_remove(&cache->hosts_by_name, map_key(host->name));
    atom_unref(host->name);
    vec_free(&host->pods);
    vec_free(&host->port_users);
    vec_free(&host->volume_users);
    vec_free(&host->nominees);
    free(host);
}

static void count_pod(struct cache *cache, struct pod_entry *entry, int delta)
{
    if (entry->pod->constraints->membership)
        gangs_count_placed(cache, entry, delta);
    if (cache->ledgers.count > 0)
        ledgers_charge(cache, entry, delta);
    if (!entry->host->node)
        return;
    counters_update(cache, entry, delta);
    term_index_update(&cache->terms, entry, delta);
    priorities_update(cache, entry, delta);
    if (entry->pod->volumes)
        volume_users_update(cache, entry, delta);
}

void host_add_pod(struct cache *cache, struct host *host, struct pod_entry *entry)
{
    entry->host = host;
    entry->position = host->pods.count;
    vec_push(&host->pods, entry);
    if (entry->pod->constraints->n_ports > 0)
        vec_push(&host->port_users, entry);
    cache->n_placed++;
    count_pod(cache, entry, +1);
    if (host->node)
        columns_add_pod(&cache->columns, host, entry->pod->requests);
}

void host_remove_pod(struct cache *cache, struct pod_entry *entry)
{
    count_pod(cache, entry, -1);
    struct host *host = take_ptr(&entry->host);
    vec_swap_remove(&host->pods, entry->position);
    host->pods.items[entry->position]->position = entry->position;
    if (entry->pod->constraints->n_ports > 0)
        vec_remove_value(&host->port_users, entry);
    cache->n_placed--;
    if (host->node)
        columns_remove_pod(&cache->columns, host, entry->pod->requests);
}

static void add_word(struct bitset *set)
{
    set->words = xgrow(set->words, set->n_words, set->n_words + 1, sizeof(*set->words));
    set->n_words++;
}

static uint32_t take_slot(struct cache *cache)
{
    if (cache->n_nodes == cache->n_slots) {
        uint32_t n_slots = cache->n_slots + 64;
        add_word(&cache->nodes);
        add_word(&cache->stale_priorities);
        cache->lowest_priorities = xgrow(cache->lowest_priorities, cache->n_slots, n_slots, sizeof(int32_t));
        cache->hosts = xgrow(cache->hosts, cache->n_slots, n_slots, sizeof(*cache->hosts));
        cache->name_hashes = xgrow(cache->name_hashes, cache->n_slots, n_slots, sizeof(*cache->name_hashes));
        columns_grow(&cache->columns, n_slots);
        node_index_grow(&cache->index, n_slots);
        cache->n_slots = n_slots;
    }
    uint32_t word = 0;
    while (cache->nodes.words[word] == UINT64_MAX)
        word++;
    return word * 64 + (uint32_t)__builtin_ctzll(~cache->nodes.words[word]);
}

/* Makes the node exist or cease to. Its pods count only while it exists, so they step off and on again. */
static void switch_existence(struct cache *cache, struct host *host, const struct node *node)
{
    uint32_t count = host->pods.count;
    cleanup_free struct pod_entry **pods = xcalloc(count, sizeof(*pods));
    for (uint32_t i = count; i-- > 0;)
        host_remove_pod(cache, pods[i] = host->pods.items[i]);
    if (node) {
        host->slot = take_slot(cache);
        cache->name_hashes[host->slot] = hash_string(host->name);
        cache->lowest_priorities[host->slot] = INT32_MAX;
    }
    (node ? bitset_add : bitset_remove)(cache->nodes, host->slot);
    cache->hosts[host->slot] = node ? host : NULL;
    cache->n_nodes += node ? 1 : -1;
    host->node = node;
    for (uint32_t i = 0; i < count; i++)
        host_add_pod(cache, host, pods[i]);
}

static uint64_t what_changed(const struct node *before, const struct node *after)
{
    if (!before || !after)
        return after ? CHANGE_NODE_ADDED : CHANGE_NODE_REMOVED;
    return (before->meta.labels != after->meta.labels ? CHANGE_NODE_LABELS : 0) |
           (before->taints != after->taints || before->unschedulable != after->unschedulable ? CHANGE_NODE_TAINTS : 0) |
           (before->allocatable != after->allocatable ? CHANGE_NODE_ALLOCATABLE : 0);
}

static void replace_node(struct cache *cache, struct host *host, const struct node *after)
{
    const struct node *before = host->node;
    uint64_t what = what_changed(before, after);
    if (!before || !after)
        switch_existence(cache, host, after);
    host->node = object_ref(after);
    if (what & (CHANGE_NODE_ADDED | CHANGE_NODE_REMOVED | CHANGE_NODE_ALLOCATABLE))
        columns_set_allocatable(&cache->columns, host->slot, before ? before->allocatable : NULL,
                                after ? after->allocatable : NULL);
    node_index_update(&cache->index, host->slot, before, after);
    cache_notify(cache, (struct change){ .what = what, .host = host, .node_before = before, .node_after = after });
    object_unref(before);
}

void cache_put_node(struct cache *cache, const struct node *node)
{
    struct host *host = cache_find_node(cache, node->meta.name);
    if (!host)
        host = host_hold(cache, node->meta.name);
    host->listed = true;
    replace_node(cache, host, node);
}

void cache_remove_node(struct cache *cache, const char *name)
{
    struct host *host = cache_find_node(cache, name);
    if (!host)
        return;
    replace_node(cache, host, NULL);
    host_release(cache, host);
}

struct host *cache_find_node(const struct cache *cache, const char *name)
{
    struct host *host = map_get(&cache->hosts_by_name, map_key(name));
    return host && host->node ? host : NULL;
}
