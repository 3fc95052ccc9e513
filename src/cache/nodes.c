/* Nodes, their slots, and the pods charged to them. */
#include "base/atom.h"
#include "base/hash.h"
#include "cache/internal.h"

struct node_info *node_info_hold(struct cache *cache, const char *name)
{
    struct node_info *node = map_get(&cache->nodes_by_name, map_key(name));
    if (!node) {
        node = xcalloc(1, sizeof(*node));
        node->name = atom_ref(name);
        map_put(&cache->nodes_by_name, map_key(name), node);
    }
    node->holds++;
    return node;
}

void node_info_release(struct cache *cache, struct node_info *node)
{
    if (!node || --node->holds > 0)
        return;
    map_remove(&cache->nodes_by_name, map_key(node->name));
    atom_unref(node->name);
    vec_free(&node->pods);
    vec_free(&node->port_users);
    vec_free(&node->volume_users);
    vec_free(&node->reservations);
    free(node);
}

static void count_movable(struct cache *cache, const struct pod_info *entry, int delta)
{
    if (entry->pod->owner_kind == OWNER_DAEMON_SET || entry->pod->owner_kind == OWNER_NODE)
        return;
    entry->node->n_movable += (uint32_t)delta;
    if (entry->node->n_movable > 0)
        bitset_add(cache->nodes_in_use, entry->node->slot);
    else
        bitset_remove(cache->nodes_in_use, entry->node->slot);
}

static void count_pod(struct cache *cache, struct pod_info *entry, int delta)
{
    cache->work += 4 + 2 * (int64_t)entry->pod->requests->count;
    if (entry->group)
        gangs_count_placed(entry, delta);
    if (entry->quota)
        quotas_charge(cache, entry, delta);
    if (!entry->node->object)
        return;
    count_movable(cache, entry, delta);
    counters_update(cache, entry, delta);
    term_index_update(cache, entry, delta);
    priorities_update(cache, entry, delta);
    if (entry->pod->common->volumes)
        volume_users_update(cache, entry, delta);
}

void node_info_add_pod(struct cache *cache, struct node_info *node, struct pod_info *entry)
{
    entry->node = node;
    entry->position = node->pods.count & POSITION_MASK;
    vec_push(&node->pods, entry);
    if (entry->pod->constraints->n_ports > 0)
        vec_push(&node->port_users, entry);
    cache->n_placed++;
    count_pod(cache, entry, +1);
    if (node->object)
        columns_add_pod(&cache->columns, node, entry->pod->requests);
}

void node_info_remove_pod(struct cache *cache, struct pod_info *entry)
{
    count_pod(cache, entry, -1);
    struct node_info *node = take_ptr(&entry->node);
    vec_swap_remove(&node->pods, entry->position);
    node->pods.items[entry->position]->position = entry->position;
    if (entry->pod->constraints->n_ports > 0)
        vec_remove_value(&node->port_users, entry);
    cache->n_placed--;
    if (node->object)
        columns_remove_pod(&cache->columns, node, entry->pod->requests);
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
        add_word(&cache->nodes_in_use);
        add_word(&cache->stale_priorities);
        cache->lowest_priorities = xgrow(cache->lowest_priorities, cache->n_slots, n_slots, sizeof(int32_t));
        cache->by_slot = xgrow(cache->by_slot, cache->n_slots, n_slots, sizeof(*cache->by_slot));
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
static void switch_existence(struct cache *cache, struct node_info *node, const struct node *object)
{
    uint32_t count = node->pods.count;
    cleanup_free struct pod_info **pods = xcalloc(count, sizeof(*pods));
    for (uint32_t i = count; i-- > 0;)
        node_info_remove_pod(cache, pods[i] = node->pods.items[i]);
    if (object) {
        node->slot = take_slot(cache);
        cache->name_hashes[node->slot] = hash_string(node->name);
        cache->lowest_priorities[node->slot] = INT32_MAX;
    }
    (object ? name_buckets_add : name_buckets_remove)(cache, node->slot);
    (object ? bitset_add : bitset_remove)(cache->nodes, node->slot);
    cache->by_slot[node->slot] = object ? node : NULL;
    cache->n_nodes += object ? 1 : -1;
    node->object = object;
    for (uint32_t i = 0; i < count; i++)
        node_info_add_pod(cache, node, pods[i]);
}

static uint64_t what_changed(const struct node *before, const struct node *after)
{
    if (!before || !after)
        return after ? CHANGE_NODE_ADDED : CHANGE_NODE_REMOVED;
    return (before->meta.labels != after->meta.labels ? CHANGE_NODE_LABELS : 0) |
           (before->taints != after->taints || before->unschedulable != after->unschedulable ? CHANGE_NODE_TAINTS : 0) |
           (before->allocatable != after->allocatable ? CHANGE_NODE_ALLOCATABLE : 0) |
           (before->features != after->features ? CHANGE_NODE_FEATURES : 0);
}

static void replace_node(struct cache *cache, struct node_info *node, const struct node *after)
{
    const struct node *before = node->object;
    uint64_t what = what_changed(before, after);
    if (!before || !after)
        switch_existence(cache, node, after);
    node->object = object_ref(after);
    if (what & (CHANGE_NODE_ADDED | CHANGE_NODE_REMOVED | CHANGE_NODE_ALLOCATABLE))
        columns_set_allocatable(&cache->columns, node->slot, before ? before->allocatable : NULL,
                                after ? after->allocatable : NULL);
    else if (before->images != after->images) /* A ranking may rest on them. */
        columns_note_change(&cache->columns, node->slot);
    cache->are_shares_stale |= what != 0;
    node_index_update(&cache->index, node->slot, before, after);
    if (what & (CHANGE_NODE_ADDED | CHANGE_NODE_REMOVED | CHANGE_NODE_LABELS))
        topology_follow_node(cache, node->slot);
    cache_notify(cache, (struct change){ .what = what, .node = node, .node_before = before, .node_after = after });
    object_unref(before);
}

void cache_put_node(struct cache *cache, const struct node *node)
{
    struct node_info *info = cache_find_node(cache, node->meta.name);
    if (!info)
        info = node_info_hold(cache, node->meta.name);
    info->listed = true;
    replace_node(cache, info, node);
}

void cache_remove_node(struct cache *cache, const char *name)
{
    struct node_info *node = cache_find_node(cache, name);
    if (!node)
        return;
    replace_node(cache, node, NULL);
    node_info_release(cache, node);
}

struct node_info *cache_find_node(const struct cache *cache, const char *name)
{
    struct node_info *node = map_get(&cache->nodes_by_name, map_key(name));
    return node && node->object ? node : NULL;
}
