#include "moves/layout.h"

#include <math.h>

#include "cache/device_claims.h"
#include "cache/min_resources.h"

#define LESSER_WEIGHT 0.1

/* Returns the fraction of the resource that is requested. */
static double measure(struct layout *layout, const struct column *column)
{
    double offered = 0, requested = 0, n_nodes = 0;
    bitset_for_each (slot, layout->cache->nodes) {
        offered += (double)column->allocatable[slot];
        requested += (double)column->requested[slot];
        n_nodes += column->allocatable[slot] > 0;
    }
    if (offered == 0 || layout->n_columns == MOST_MEASURED)
        return -1;
    layout->columns[layout->n_columns] = column;
    layout->weights[layout->n_columns++] = LESSER_WEIGHT * n_nodes / offered;
    return requested / offered;
}

static void choose_weights(struct layout *layout)
{
    const struct columns *columns = &layout->cache->columns;
    VEC(const struct column *) all = { 0 };
    vec_push(&all, columns->cpu);
    vec_push(&all, columns->memory);
    vec_push(&all, columns->pods);
    map_for_each (const struct column, column, &columns->by_resource)
        if (column->n_offers > 0 && resource_is_extended(column->resource))
            vec_push(&all, column);
    double highest = -1;
    size_t scarcest = 0;
    vec_for_each (column, &all) {
        double use = measure(layout, *column);
        scarcest = use > highest ? layout->n_columns - 1 : scarcest;
        highest = fmax(highest, use);
    }
    layout->weights[scarcest] /= LESSER_WEIGHT;
    vec_free(&all);
}

static void measure_room(struct layout *layout, uint32_t slot)
{
    layout->room[slot] = 0;
    for (size_t i = 0; i < layout->n_columns; i++)
        layout->room[slot] += layout->weights[i] * (double)column_free(layout->columns[i], slot);
}

/* Some pods tolerate every taint. */
static bool is_being_removed(const struct node *node)
{
    for (size_t i = 0; i < node->taints->count; i++)
        if (string_equals(node->taints->items[i].key, "ToBeDeletedByClusterAutoscaler") ||
            string_equals(node->taints->items[i].key, "karpenter.sh/disrupted"))
            return true;
    return node->meta.deleting;
}

void layout_init(struct layout *layout, struct scheduler *scheduler, const struct move_rules *rules)
{
    struct cache *cache = scheduler_cache(scheduler);
    *layout = (struct layout){ scheduler, cache, *rules, .trial.cache = cache, .swap_work_left = rules->swap_work };
    layout->open = cache_worker_nodes(cache, &layout->arena);
    bitset_intersect(layout->open, rules->destinations);
    cache->work += 20 * (int64_t)cache->n_nodes;
    layout->room = arena_array(&layout->arena, double, cache->n_slots);
    choose_weights(layout);
    bitset_for_each (slot, cache->nodes) {
        measure_room(layout, slot);
        if (is_being_removed(cache->by_slot[slot]->object))
            bitset_remove(layout->open, slot);
    }
}

void layout_free(struct layout *layout)
{
    map_for_each (struct movable, pod, &layout->movables)
        arena_free(&pod->devices);
    trial_roll_back(&layout->trial);
    map_free(&layout->movables);
    arena_free(&layout->scratch);
    arena_free(&layout->arena);
}

struct movable *layout_movable(struct layout *layout, struct pod_info *entry)
{
    struct movable *pod = map_get(&layout->movables, map_key(entry));
    if (pod || pod_goes_with_its_node(entry->pod))
        return pod;
    pod = arena_new(&layout->arena, struct movable);
    *pod =
        (struct movable){ entry, entry->node, entry->node, .blockers = pod_move_blockers(layout->cache, entry->pod) };
    pod->blockers |= layout->rules.further_blockers(layout->rules.context, entry->pod);
    for (size_t i = 0; i < layout->n_columns; i++) {
        pod->amounts[i] = column_charge(&layout->cache->columns, layout->columns[i], entry->pod);
        pod->size += layout->weights[i] * (double)pod->amounts[i];
    }
    map_put(&layout->movables, map_key(entry), pod);
    return pod;
}

/* A pod with required affinity may have to follow another. */
static int compare_turns(const void *first, const void *second)
{
    const struct movable *a = *(struct movable *const *)first, *b = *(struct movable *const *)second;
    bool a_follows = a->entry->pod->constraints->terms[TERM_ATTRACTS].count > 0,
         b_follows = b->entry->pod->constraints->terms[TERM_ATTRACTS].count > 0;
    if (a_follows != b_follows)
        return a_follows ? -1 : 1;
    return a->size != b->size ? (a->size < b->size ? -1 : 1) : strcmp(b->entry->pod->meta.uid, a->entry->pod->meta.uid);
}

void movables_sort(movable_list *pods)
{
    vec_sort(pods, compare_turns);
}

movable_list layout_movables_on(struct layout *layout, const struct node_info *node)
{
    movable_list pods = { 0 };
    vec_for_each (entry, &node->pods) {
        struct movable *pod = layout_movable(layout, *entry);
        if (pod)
            vec_push(&pods, pod);
    }
    layout->cache->work += 5 * (int64_t)node->pods.count;
    return pods;
}

double layout_node_size(const struct layout *layout, const struct node_info *node)
{
    double size = 0;
    for (size_t i = 0; i < layout->n_columns; i++)
        size += layout->weights[i] * (double)layout->columns[i]->allocatable[node->slot];
    return size;
}

/* After a lift or a placement. */
static void note_step(struct layout *layout, const struct movable *pod, const struct node_info *node)
{
    if (node == pod->origin && movable_is_running(pod))
        layout->n_moves += pod->entry->node ? -1 : +1;
    measure_room(layout, node->slot);
}

/* Before it. On the node that it came from, a pod has its own devices. */
static bool follow_with_devices(struct layout *layout, struct movable *pod, struct node_info *node)
{
    arena_free(&pod->devices);
    return !node || node == pod->origin || !pod_may_use_devices(layout->cache, pod->entry->pod) ||
           replacement_reserve_devices(layout->scheduler, pod->entry, node, &pod->devices);
}

void layout_lift(struct layout *layout, struct movable *pod)
{
    const struct node_info *node = pod->entry->node;
    follow_with_devices(layout, pod, NULL);
    trial_remove(&layout->trial, pod->entry);
    note_step(layout, pod, node);
}

bool layout_put(struct layout *layout, struct movable *pod, struct node_info *node)
{
    if (!follow_with_devices(layout, pod, node))
        return false;
    trial_add(&layout->trial, pod->entry, node);
    note_step(layout, pod, node);
    return true;
}

bool layout_put_if_it_fits(struct layout *layout, struct movable *pod, struct node_info *node)
{
    return replacement_fits(layout->scheduler, pod->entry, node) && layout_put(layout, pod, node);
}

/* Devices are chosen anew for a move that comes back. That may fail only in the search, whose result is checked. */
void layout_undo_to(struct layout *layout, size_t n_steps)
{
    while (layout->trial.steps.count > n_steps) {
        struct trial_step step = layout->trial.steps.items[layout->trial.steps.count - 1];
        struct movable *pod = layout_movable(layout, step.entry);
        follow_with_devices(layout, pod, step.added ? NULL : step.node);
        trial_undo(&layout->trial);
        note_step(layout, pod, step.node);
    }
}

const struct filter_result *layout_filter(struct layout *layout, const struct movable *pod, struct bitset nodes)
{
    arena_reset(&layout->scratch);
    return replacement_filter(layout->scheduler, pod->entry, nodes, &layout->scratch);
}

struct node_info *layout_fullest(const struct layout *layout, struct bitset nodes)
{
    struct node_info *fullest = NULL;
    double least = INFINITY;
    bitset_for_each (slot, nodes) {
        if (layout->room[slot] < least) {
            least = layout->room[slot];
            fullest = layout->cache->by_slot[slot];
        }
    }
    return fullest;
}
