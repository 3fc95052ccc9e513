/* Which nodes the pod and the foreign pods together could overfill. It errs towards caution: it takes every foreign pod
 * that could go to a node to be going there. A node with room for all of them at once is safe. The others are examined
 * group by group, in batches, and those that the work limit leaves unexamined count as contested. */
#include <sys/param.h>

#include "api/daemon_set.h"
#include "cache/device_claims.h"
#include "plugins/yield/foreign_pods.h"

#define LAST_BATCH_STARTS_BY (2 * WORK_MILLISECOND)
#define MOST_WORK (10 * WORK_MILLISECOND)

enum {
    PAIRS_A_BATCH = 50000, /* Of a group and a node. */
    SMALLEST_BATCH = 16
};

/* One resource that the pod needs, and how much of it the foreign pods could take on each node. */
struct contested_resource {
    const struct column *column;
    int64_t needed;
    int64_t *claimed; /* By slot, from the batch's first. */
};

struct contest {
    const struct foreign_pods *foreign_pods;
    struct cycle *cycle;
    int64_t now, window, work_before;
    uint32_t most_each;
    struct contested_resource *resources;
    size_t n_resources;
    struct bitset freed, admitting; /* The second are open to DaemonSets. */

    struct bitset batch; /* Its nodes that are safe so far. */
    uint32_t first_slot, n_safe;
    struct arena batch_arena, scratch;
};

typedef VEC(const struct foreign_group *) foreign_groups;

static int64_t work_spent(const struct contest *contest)
{
    return contest->cycle->cache->work - contest->work_before;
}

static void add_resource(struct contest *contest, const struct column *column, int64_t needed)
{
    if (column && needed > 0)
        contest->resources[contest->n_resources++] = (struct contested_resource){ column, needed, NULL };
}

static uint32_t count_active(const struct contest *contest, const struct foreign_group *group)
{
    return foreign_scheduler_is_active(group->scheduler, contest->now, contest->window) ? group->n_fresh : 0;
}

/* Those of `nodes` that the foreign pod's node rules and tolerations allow. It lasts until the next call. */
static struct bitset open_to(struct contest *contest, const struct pod *foreign, struct bitset nodes)
{
    struct cache *cache = contest->cycle->cache;
    arena_reset(&contest->scratch);
    if (foreign->exceeds_limit)
        return bitset_in(&contest->scratch, nodes.n_words);
    struct bitset open = bitset_clone(&contest->scratch, nodes), tainted = bitset_in(&contest->scratch, nodes.n_words);
    cache_narrow_to_rules(cache, foreign->common->node_rules, open, &contest->scratch);
    node_index_add_untolerated(&cache->index, foreign->constraints->tolerations, TAINT_REPELS, tainted);
    bitset_subtract(open, tainted);
    cache->work += 5 + nodes.n_words / 4 + cache->index.taints.count;
    return open;
}

/* ---- Node by node */

/* Devices that serve many nodes are in no column. So a class that has no others may serve any node. */
static bool may_come_from_elsewhere(const struct cache *cache, const char *resource, const struct column *column,
                                    uint32_t slot)
{
    return !column_is_offered(column, slot) && !(column && column->claimed) &&
           cache_class_for_resource(cache, resource);
}

static int64_t how_many_fit(const struct cache *cache, const struct pod *foreign, uint32_t slot, int64_t most)
{
    most = foreign->constraints->n_ports > 0 ? 1 : most;
    for (size_t i = 0; i <= foreign->requests->count && most > 0; i++) {
        const struct request *request = i < foreign->requests->count ? &foreign->requests->items[i] : NULL;
        int64_t amount = request ? request->amount : 1;
        const struct column *column = request ? columns_find(&cache->columns, request->resource) : cache->columns.pods;
        int64_t room = column_free(column, slot);
        if (amount > 0 && (__int128)amount * most > room &&
            !(request && may_come_from_elsewhere(cache, request->resource, column, slot)))
            most = room / amount;
    }
    return most;
}

static void claim(struct contest *contest, const struct pod *foreign, uint32_t slot, int64_t count)
{
    const struct columns *columns = &contest->cycle->cache->columns;
    contest->cycle->cache->work += 1 + (int64_t)foreign->requests->count;
    count = how_many_fit(contest->cycle->cache, foreign, slot, count);
    if (count <= 0)
        return;
    bool is_safe = !constraints_share_a_port(contest->cycle->pod->constraints, foreign->constraints);
    for (size_t i = 0; i < contest->n_resources && is_safe; i++) {
        const struct contested_resource *resource = &contest->resources[i];
        int64_t *claimed = &resource->claimed[slot - contest->first_slot];
        int64_t taken = count * column_charge(columns, resource->column, foreign);
        is_safe = taken == 0 || taken <= (__int128)column_free(resource->column, slot) - resource->needed - *claimed;
        *claimed += is_safe ? taken : 0;
    }
    if (!is_safe) {
        bitset_remove(contest->batch, slot);
        contest->n_safe--;
    }
}

static void add_group(struct contest *contest, const struct foreign_group *group, bool is_freed)
{
    struct bitset open = open_to(contest, group->sample, contest->batch);
    const struct pod_info *ours = contest->cycle->entry;
    /* To give up room that preemption made, to a pod that would then be preempted too, could go on for ever. */
    if (reserved_node(ours) && group->sample->priority < ours->pod->priority)
        bitset_remove(open, reserved_node(ours)->slot);
    uint32_t count = count_active(contest, group) + (is_freed ? group->n_refused : 0);
    bitset_for_each (slot, open)
        claim(contest, group->sample, slot, MIN(count, contest->most_each));
}

static bool runs_on(const struct daemon_set *set, const struct node_info *node)
{
    vec_for_each (entry, &node->pods) {
        const struct pod *pod = (*entry)->pod;
        if (pod->owner_kind == OWNER_DAEMON_SET && pod->common->owner_name == set->meta.name &&
            pod->meta.ns == set->meta.ns)
            return true;
    }
    return false;
}

/* Their pods may not even exist yet. */
static void add_daemon_sets(struct contest *contest)
{
    struct cache *cache = contest->cycle->cache;
    struct bitset admitting = bitset_clone(&contest->batch_arena, contest->admitting);
    bitset_intersect(admitting, contest->batch);
    const struct daemon_set *set;
    for (uint32_t cursor = 0;
         !bitset_is_empty(admitting) && (set = cache_next_object(cache, KIND_DAEMON_SET, &cursor));) {
        if (set->meta.deleting || set->sample->common->scheduler_name == contest->cycle->pod->common->scheduler_name)
            continue;
        struct bitset open = open_to(contest, set->sample, admitting);
        bitset_for_each (slot, open) {
            cache->work += cache->by_slot[slot]->pods.count / 2;
            if (bitset_has(contest->batch, slot) && !runs_on(set, cache->by_slot[slot]))
                claim(contest, set->sample, slot, 1);
        }
    }
}

/* Moves up to that many of `nodes` into the batch. */
static void start_batch(struct contest *contest, struct bitset nodes, uint32_t size)
{
    arena_reset(&contest->batch_arena);
    contest->batch = bitset_in(&contest->batch_arena, nodes.n_words);
    contest->first_slot = bitset_first(nodes);
    uint32_t slot = contest->first_slot;
    struct bitset_cursor cursor = { 0 };
    contest->n_safe = 0;
    for (uint32_t next; contest->n_safe < size && (next = bitset_next(nodes, &cursor)) != BITSET_END;
         contest->n_safe++) {
        slot = next;
        bitset_add(contest->batch, slot);
    }
    bitset_subtract(nodes, contest->batch);
    for (size_t i = 0; i < contest->n_resources; i++)
        contest->resources[i].claimed = arena_array(&contest->batch_arena, int64_t, slot + 1 - contest->first_slot);
}

/* Adds to `safe` those of `nodes` that prove so. It uses up `nodes`. */
static void examine(struct contest *contest, struct bitset nodes, bool is_freed, struct bitset safe)
{
    if (bitset_is_empty(nodes))
        return;
    struct cache *cache = contest->cycle->cache;
    foreign_groups groups = { 0 };
    list_for_each (struct foreign_group, group, &contest->foreign_pods->group_list, link)
        if (count_active(contest, group) > 0 || (is_freed && group->n_refused > 0))
            vec_push(&groups, group);
    cache->work += (int64_t)contest->foreign_pods->group_list.count;
    uint32_t n_groups = 1 + groups.count + (is_freed ? cache->objects[KIND_DAEMON_SET].count : 0);
    do {
        start_batch(contest, nodes, MAX(SMALLEST_BATCH, PAIRS_A_BATCH / n_groups));
        add_daemon_sets(contest);
        uint32_t n_added = 0;
        while (n_added < groups.count && contest->n_safe > 0 && work_spent(contest) < MOST_WORK)
            add_group(contest, groups.items[n_added++], is_freed);
        if (n_added == groups.count)
            bitset_unite(safe, contest->batch);
    } while (!bitset_is_empty(nodes) && work_spent(contest) < LAST_BATCH_STARTS_BY);
    vec_free(&groups);
}

/* ---- By sums */

static __int128 total_charge(const struct columns *columns, const struct column *column,
                             const struct foreign_totals *totals)
{
    return column == columns->pods ? totals->n_pods : foreign_totals_amount(totals, column->resource);
}

/* Narrows `nodes` to those that have room for the pod and every foreign pod at once. */
static void keep_room_for_all(struct contest *contest, struct bitset nodes, bool is_freed)
{
    struct cache *cache = contest->cycle->cache;
    const struct map *schedulers = &contest->foreign_pods->schedulers;
    for (size_t i = 0; i < contest->n_resources; i++) {
        const struct contested_resource *resource = &contest->resources[i];
        __int128 total = 0;
        uint32_t n_with_ports = 0;
        map_for_each (const struct foreign_scheduler, scheduler, schedulers) {
            bool is_active = foreign_scheduler_is_active(scheduler, contest->now, contest->window);
            total += (is_active ? total_charge(&cache->columns, resource->column, &scheduler->fresh) : 0) +
                     (is_freed ? total_charge(&cache->columns, resource->column, &scheduler->refused) : 0);
            n_with_ports +=
                (is_active ? scheduler->fresh.n_with_ports : 0) + (is_freed ? scheduler->refused.n_with_ports : 0);
        }
        cache->work += 2 * schedulers->count + bitset_count(nodes) / 4;
        if (n_with_ports > 0 && contest->cycle->pod->constraints->n_ports > 0)
            bitset_clear(nodes);
        if (total == 0)
            continue;
        bitset_for_each (slot, nodes)
            if (total + resource->needed > column_free(resource->column, slot))
                bitset_remove(nodes, slot);
    }
}

/* Refused pods contest only freed nodes, so those are taken apart from the others. */
static void add_safe_nodes(struct contest *contest, struct bitset nodes, bool is_freed, struct bitset safe)
{
    if (bitset_is_empty(nodes))
        return;
    struct bitset with_room = bitset_clone(contest->cycle->scratch, nodes);
    bitset_subtract(with_room, contest->admitting);
    keep_room_for_all(contest, with_room, is_freed);
    bitset_unite(safe, with_room);
    bitset_subtract(nodes, with_room);
    examine(contest, nodes, is_freed, safe);
}

/* What a foreign pod's claims will take is not worked out: any node that it could go to is contested. */
static void remove_device_contests(struct contest *contest, struct bitset nodes)
{
    bool are_devices_open = contest->now < contest->foreign_pods->devices_open_until;
    contest->cycle->cache->work += (int64_t)contest->foreign_pods->group_list.count;
    list_for_each (struct foreign_group, group, &contest->foreign_pods->group_list, link) {
        if (!group->uses_devices || !(count_active(contest, group) > 0 || (group->n_refused > 0 && are_devices_open)))
            continue;
        bitset_subtract(nodes, work_spent(contest) < MOST_WORK ? open_to(contest, group->sample, nodes) : nodes);
        if (bitset_is_empty(nodes))
            return;
    }
}

static void note_freed(struct contest *contest, const struct freed_node *freed, const struct node_info *node)
{
    contest->cycle->cache->work += 2;
    if (!freed || !node || contest->now - freed->time >= contest->window)
        return;
    bitset_add(contest->freed, node->slot);
    if (freed->admitting_since && contest->now - freed->admitting_since < contest->window &&
        contest->cycle->cache->objects[KIND_DAEMON_SET].count > 0)
        bitset_add(contest->admitting, node->slot);
}

/* It goes through whichever are fewer: the nodes, or those that were freed. */
static void find_freed_nodes(struct contest *contest, struct bitset nodes)
{
    const struct cache *cache = contest->cycle->cache;
    const struct foreign_pods *foreign_pods = contest->foreign_pods;
    if (!foreign_pods_have_freed_nodes(foreign_pods, contest->now, contest->window))
        return;
    if (foreign_pods->freed_nodes.count < bitset_count(nodes))
        list_for_each (struct freed_node, freed, &foreign_pods->freed_nodes, link)
            note_freed(contest, freed, cache_find_node(cache, freed->node_name));
    else
        bitset_for_each (slot, nodes)
            note_freed(contest, map_get(&foreign_pods->freed_by_name, map_key(cache->by_slot[slot]->name)),
                       cache->by_slot[slot]);
    bitset_intersect(contest->freed, nodes);
}

struct bitset find_safe_nodes(const struct foreign_pods *foreign_pods, struct cycle *cycle, int64_t window,
                              uint32_t most_each)
{
    const struct columns *columns = &cycle->cache->columns;
    const struct requests *requests = cycle->pod->requests;
    struct contest contest = { .foreign_pods = foreign_pods,
                               .cycle = cycle,
                               .now = scheduler_now(cycle->scheduler),
                               .window = window,
                               .work_before = cycle->cache->work,
                               .most_each = most_each,
                               .resources = arena_array(cycle->scratch, struct contested_resource, requests->count + 1),
                               .freed = cycle_node_set(cycle),
                               .admitting = cycle_node_set(cycle) };
    add_resource(&contest, columns->pods, 1);
    for (size_t i = 0; i < requests->count; i++)
        add_resource(&contest, columns_find(columns, requests->items[i].resource), requests->items[i].amount);

    struct bitset nodes = bitset_clone(cycle->scratch, cycle->filtered->nodes), safe = cycle_node_set(cycle);
    if (pod_needs_devices(cycle->cache, cycle->pod) &&
        foreign_pods_may_want_devices(foreign_pods, contest.now, window)) {
        cycle->is_contested = true;
        if (most_each == UINT32_MAX)
            remove_device_contests(&contest, nodes);
    }
    find_freed_nodes(&contest, nodes);
    bitset_subtract(nodes, contest.freed);
    add_safe_nodes(&contest, nodes, false, safe);
    add_safe_nodes(&contest, contest.freed, true, safe);
    arena_free(&contest.batch_arena);
    arena_free(&contest.scratch);
    return safe;
}
