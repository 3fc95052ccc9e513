/* NodeResourcesFit: a node must have room for what the pod requests. */
#include "plugins/resources/fit.h"

#include <inttypes.h>

#include "base/vector.h"
#include "cache/device_claims.h"

/* A message names this many resources, and counts the nodes that lack any others. */
enum {
    MOST_NAMED = 24
};

#define LACKS_OTHERS "Insufficient other resources"

struct need {
    const char *resource;
    int64_t amount;
    const char *reason; /* Spelled when first needed. */
    bool has_class;     /* So on a node that does not offer it, devices may meet it. */
};

struct needs {
    bool leaves_devices; /* To a plugin that allocates them. */
    size_t count;
    struct need items[];
};

static bool is_ignored(const struct fit_args *args, const char *resource)
{
    if (args->ignored_resources.count + args->ignored_groups.count == 0 || !resource_is_extended(resource))
        return false;
    for (size_t i = 0; i < args->ignored_resources.count; i++)
        if (args->ignored_resources.items[i] == resource)
            return true;
    for (size_t i = 0; i < args->ignored_groups.count; i++)
        if (string_starts_with(resource, args->ignored_groups.items[i]) &&
            resource[strlen(args->ignored_groups.items[i])] == '/')
            return true;
    return false;
}

/* A request of zero fits even an overcommitted node. */
static bool counts(const struct fit_args *args, const struct request *request)
{
    return request->amount > 0 && !is_ignored(args, request->resource);
}

static bool has_class(const struct cache *cache, const struct requests *requests, size_t index)
{
    return index >= N_FIXED_REQUESTS && cache_class_for_resource(cache, requests->items[index].resource);
}

/* NULL where the column counts devices. */
static const struct column *column_on(const struct cache *cache, const char *resource, const struct node_info *node)
{
    const struct column *column = columns_find(&cache->columns, resource);
    return column_counts_devices(column, node->slot) ? NULL : column;
}

static bool is_left_to_devices(const struct needs *needs, const struct need *need, const struct column *column,
                               const struct node_info *node)
{
    return need->has_class && needs->leaves_devices && !column_is_offered(column, node->slot);
}

static struct verdict pre_filter(struct plugin_run *self, struct cycle *cycle)
{
    const struct requests *requests = cycle->pod->requests;
    struct needs *needs = self->state =
        arena_alloc(cycle->scratch, sizeof(*needs) + (requests->count + 1) * sizeof(struct need));
    needs->items[needs->count++] = (struct need){ cycle->cache->columns.pods->resource, 1, "Too many pods", false };
    needs->leaves_devices = requests->count > N_FIXED_REQUESTS && cycle_allocates_devices(cycle);
    for (size_t i = 0; i < requests->count; i++)
        if (counts(self->args, &requests->items[i]))
            needs->items[needs->count++] = (struct need){ requests->items[i].resource, requests->items[i].amount, NULL,
                                                          has_class(cycle->cache, requests, i) };
    return OK;
}

static const char *reason_for(struct need *need, struct cycle *cycle)
{
    if (!need->reason)
        need->reason = arena_printf(cycle->scratch, "Insufficient %s", need->resource);
    return need->reason;
}

static struct verdict filter(struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    struct needs *needs = self->state;
    struct verdict verdict = OK;
    size_t n_lacking = 0;
    cycle->cache->work += (int64_t)needs->count;
    for (struct need *need = needs->items; need < needs->items + needs->count; need++) {
        const struct column *column = column_on(cycle->cache, need->resource, node);
        if (need->amount <= column_free(column, node->slot) || is_left_to_devices(needs, need, column, node))
            continue;
        bool never_fits =
            !column || (column != cycle->cache->columns.pods && need->amount > column->allocatable[node->slot]);
        if (n_lacking++ <= MOST_NAMED) {
            verdict.also = verdict.reason ? arena_copy(cycle->scratch, &verdict, sizeof(verdict)) : NULL;
            verdict.reason = n_lacking <= MOST_NAMED ? reason_for(need, cycle) : LACKS_OTHERS;
        }
        verdict.code =
            never_fits || verdict.code == VERDICT_UNRESOLVABLE ? VERDICT_UNRESOLVABLE : VERDICT_UNSCHEDULABLE;
    }
    return verdict;
}

static void describe(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                     struct obstacles *obstacles)
{
    struct needs *needs = self->state;
    struct arena *arena = obstacles->arena;
    for (struct need *need = needs->items; need < needs->items + needs->count && !obstacles_are_full(obstacles);
         need++) {
        const struct column *column = column_on(cycle->cache, need->resource, node);
        int64_t room = clamp_to_int64(column_free(column, node->slot)),
                whole = column ? column->allocatable[node->slot] : 0;
        if (need->amount <= room || is_left_to_devices(needs, need, column, node))
            continue;
        struct obstacle *obstacle;
        if (need == needs->items) {
            obstacle = obstacles_add(obstacles, "too many pods", "holds its limit of %" PRId64 " pod%s", whole,
                                     whole == 1 ? "" : "s");
        } else {
            const char *name = column == cycle->cache->columns.cpu ? "CPU" : need->resource;
            obstacle =
                obstacles_add(obstacles, arena_printf(arena, "%s %s", whole > 0 ? "too little" : "no", name),
                              "needs %s %s, %s free", amount_describe(need->resource, need->amount, false, arena), name,
                              amount_describe(need->resource, room, false, arena));
            obstacle->remedy =
                (struct remedy){ room > 0 ? REMEDY_ASK_LESS : REMEDY_NONE, need->resource, .amount = room };
        }
        obstacle->reason = arena_strdup(arena, reason_for(need, cycle));
        obstacle->shortfall = shortfall_of(need->amount, room);
    }
}

/* Of `nodes`, those with less than `amount` free, and those of them that offer less than that in all. */
VECTORISED(find_short,
           (const struct column *column, int64_t amount, struct bitset nodes, struct bitset full, struct bitset small),
           (column, amount, nodes, full, small))
{
    for (uint32_t word = 0; word < nodes.n_words; word++) {
        const int64_t *allocatable = column->allocatable + word * 64, *requested = column->requested + word * 64;
        uint64_t is_full = 0, is_small = 0;
        if (nodes.words[word])
            for (uint64_t i = 0; i < 64; i++)
                is_full |= (uint64_t)(amount > allocatable[i] - requested[i]) << i;
        if (is_full & nodes.words[word])
            for (uint64_t i = 0; i < 64; i++)
                is_small |= (uint64_t)(amount > allocatable[i]) << i;
        full.words[word] = is_full & nodes.words[word];
        small.words[word] = is_small & nodes.words[word];
    }
}

/* In a ranking, a node's number has these bits for one need. */
enum {
    BIT_FULL,
    BIT_SMALL
};

struct shortage {
    struct bitset nodes;
    const struct column *column;
    int64_t amount;
};

static void rank_shortage(const void *context, struct ranking *ranking)
{
    const struct shortage *shortage = context;
    find_short(shortage->column, shortage->amount, shortage->nodes, ranking_bit(ranking, BIT_FULL),
               ranking_bit(ranking, BIT_SMALL));
}

static int64_t shortage_on(const void *context, const struct node_info *node)
{
    const struct shortage *shortage = context;
    return (shortage->amount > column_free(shortage->column, node->slot)) << BIT_FULL |
           (shortage->amount > shortage->column->allocatable[node->slot]) << BIT_SMALL;
}

/* The same as find_short(). A pass that is for one node leaves the rankings alone. */
static void look_up_short(struct cycle *cycle, const struct column *column, int64_t amount, struct bitset full,
                          struct bitset small)
{
    struct bitset nodes = cycle->filtered->nodes;
    struct ranking_source source = { hash_combine(map_key(column->resource), (uint64_t)amount),
                                     1 << BIT_FULL | 1 << BIT_SMALL, rank_shortage, shortage_on,
                                     &(struct shortage){ cycle->cache->nodes, column, amount } };
    const struct ranking *ranking = cycle->filtered->n_nodes > 1 ? cache_find_ranking(cycle->cache, &source) : NULL;
    if (!ranking) {
        find_short(column, amount, nodes, full, small);
        return;
    }
    bitset_copy(full, ranking_bit(ranking, BIT_FULL));
    bitset_intersect(full, nodes);
    bitset_copy(small, ranking_bit(ranking, BIT_SMALL));
    bitset_intersect(small, nodes);
}

static void note_short(struct filter_result *filtered, struct bitset full, struct bitset small, const char *reason)
{
    bitset_subtract(full, small);
    filter_result_note(filtered, full, UNSCHEDULABLE(reason));
    filter_result_note(filtered, small, UNRESOLVABLE(reason));
}

VECTORISED(find_taken,
           (const struct column *column, const int64_t *reserved, int64_t amount, struct bitset nodes,
            struct bitset full),
           (column, reserved, amount, nodes, full))
{
    for (uint32_t word = 0; word < nodes.n_words; word++, reserved += 64) {
        const int64_t *allocatable = column->allocatable + word * 64, *requested = column->requested + word * 64;
        uint64_t open = nodes.words[word] & ~full.words[word], is_taken = 0;
        if (open) /* Unsigned, since the difference may overflow on the nodes that are full. */
            for (uint64_t i = 0; i < 64; i++)
                is_taken |=
                    (uint64_t)((uint64_t)reserved[i] > (uint64_t)(allocatable[i] - requested[i]) - (uint64_t)amount)
                    << i;
        full.words[word] |= is_taken & open;
    }
}

/* Adds those of `nodes` that have the amount free, but not beside what is reserved. */
static void add_reserved(struct cycle *cycle, const struct column *column, int64_t amount, struct bitset nodes,
                         struct bitset full)
{
    const int64_t *reserved = cache_reserved_amounts(cycle->cache, cycle_claimant(cycle), column);
    if (reserved)
        find_taken(column, reserved, amount, nodes, full);
}

/* The nodes that do not offer the resource either all pass, or all lack it. */
static void correct_for_devices(const struct column *column, bool do_pass, struct bitset nodes, struct bitset full,
                                struct bitset small)
{
    bitset_for_each (slot, nodes) {
        if (column_is_offered(column, slot))
            continue;
        (do_pass ? bitset_remove : bitset_add)(full, slot);
        (do_pass ? bitset_remove : bitset_add)(small, slot);
    }
}

static void filter_set(struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered)
{
    struct needs *needs = self->state;
    struct bitset full = cycle_node_set(cycle), small = cycle_node_set(cycle);
    struct bitset others_full = cycle_node_set(cycle), others_small = cycle_node_set(cycle);
    size_t n_lacking = 0;
    for (struct need *need = needs->items; need < needs->items + needs->count; need++) {
        const struct column *column = columns_find(&cycle->cache->columns, need->resource);
        if (column) {
            look_up_short(cycle, column, need->amount, full, small);
            add_reserved(cycle, column, need->amount, filtered->nodes, full);
        } else {
            bitset_copy(full, filtered->nodes);
            bitset_copy(small, filtered->nodes);
        }
        if (need->has_class || (column && column->claimed))
            correct_for_devices(column, need->has_class && needs->leaves_devices, filtered->nodes, full, small);
        if (bitset_is_empty(full))
            continue;
        if (column == cycle->cache->columns.pods)
            bitset_clear(small);
        if (n_lacking++ < MOST_NAMED) {
            note_short(filtered, full, small, reason_for(need, cycle));
        } else {
            bitset_unite(others_full, full);
            bitset_unite(others_small, small);
        }
    }
    if (n_lacking > MOST_NAMED)
        note_short(filtered, others_full, others_small, LACKS_OTHERS);
    filter_result_settle(filtered);
}

/* What a pod takes of a resource; of the node's pod count if that is NULL. */
static int64_t taken_by(const struct pod *pod, const char *resource)
{
    return resource ? requests_amount(pod->requests, resource) : 1;
}

/* A parked nominee evicts nobody else while it waits for its victims. */
static bool may_evict_on(struct cache *cache, const struct pod_info *entry, const struct node_info *node)
{
    return !entry->pod->never_preempts && !nominated_node_name(entry) &&
           cache_holds_lower_priority(cache, node, entry->pod->priority);
}

/* Whether the amount is there, or could be made by eviction, beside what is reserved. */
static bool could_have(struct cache *cache, const struct pod_info *parked, const struct node_info *node,
                       const char *resource, __int128 lacking)
{
    if (lacking > 0 && !may_evict_on(cache, parked, node))
        return false;
    vec_for_each (held, &node->reservations)
        if (reservation_blocks(cache, *held, claimant_of_parked(parked), CONTESTED_ROOM))
            lacking += taken_by((*held)->pod->pod, resource);
    if (lacking > 0 && may_evict_on(cache, parked, node))
        vec_for_each (entry, &node->pods)
            lacking -= (*entry)->pod->priority < parked->pod->priority ? taken_by((*entry)->pod, resource) : 0;
    return lacking <= 0;
}

static bool could_use(struct plugin_run *self, const struct pod_info *entry, const struct node_info *node)
{
    const struct columns *columns = &self->cache->columns;
    const struct pod *pod = entry->pod;
    for (size_t i = pod->requests->count; i-- > 0;) { /* Devices come last, and are the likeliest to be short. */
        const struct request *request = &pod->requests->items[i];
        const struct column *column = i == REQUEST_CPU      ? columns->cpu
                                      : i == REQUEST_MEMORY ? columns->memory
                                                            : columns_find(columns, request->resource);
        if (!counts(self->args, request) ||
            (has_class(self->cache, pod->requests, i) && !column_is_offered(column, node->slot)))
            continue;
        __int128 lacking = (__int128)request->amount - column_free(column, node->slot);
        if (!column || request->amount > column->allocatable[node->slot] ||
            !could_have(self->cache, entry, node, request->resource, lacking))
            return false;
    }
    return could_have(self->cache, entry, node, NULL, 1 - (__int128)column_free(columns->pods, node->slot));
}

const struct plugin node_resources_fit_plugin = {
    .name = "NodeResourcesFit",
    .configure = fit_configure,
    .pre_filter = pre_filter,
    .filter = filter,
    .minds_pod = minds_no_pod,
    .describe = describe,
    .filter_set = filter_set,
    .pre_score = fit_pre_score,
    .score = fit_score,
    .score_set = fit_score_set,
    .score_key = gauges_key,
    .narrow_tie = fit_narrow_tie,
    /* Labels and taints too: room that another rule kept from a pod is offered again when that rule may relent. */
    .wakes_on = (CHANGES_OF_NODES & ~CHANGE_NODE_REMOVED) | CHANGE_POD_REMOVED | CHANGE_POD_REQUESTS,
    .could_use = could_use,
    .rations_wakes = true,
};
