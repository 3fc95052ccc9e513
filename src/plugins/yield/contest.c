/* Which nodes the pod and the foreign pods together could overfill. It errs towards caution: it takes every foreign pod
 * that could go to a node to be going there. */
#include "api/daemon_set.h"
#include "plugins/yield/foreign_pods.h"

/* One resource that the pod needs, and how much of it the foreign pods could take on each node. */
struct contested_resource {
    const struct column *column;
    int64_t needed;
    int64_t *claimed; /* By slot. */
};

struct contest {
    struct cycle *cycle;
    struct bitset safe; /* So far. */
    struct contested_resource *resources;
    size_t n_resources;
    struct arena scratch;
};

static void add_resource(struct contest *contest, const struct column *column, int64_t needed)
{
    if (column && needed > 0)
        contest->resources[contest->n_resources++] = (struct contested_resource){
            column, needed, arena_array(contest->cycle->scratch, int64_t, contest->cycle->cache->n_slots)
        };
}

static int64_t how_many_fit(const struct columns *columns, const struct pod *foreign, uint32_t slot, int64_t most)
{
    most = foreign->constraints->n_ports > 0 ? 1 : most;
    for (size_t i = 0; i <= foreign->requests->count && most > 0; i++) {
        const struct request *request = i < foreign->requests->count ? &foreign->requests->items[i] : NULL;
        int64_t amount = request ? request->amount : 1;
        int64_t room = column_free(request ? columns_find(columns, request->resource) : columns->pods, slot);
        if (amount > 0 && (__int128)amount * most > room)
            most = room / amount;
    }
    return most;
}

static void claim(struct contest *contest, const struct pod *foreign, uint32_t slot, int64_t count)
{
    const struct columns *columns = &contest->cycle->cache->columns;
    count = how_many_fit(columns, foreign, slot, count);
    if (count <= 0)
        return;
    bool is_safe = !constraints_share_a_port(contest->cycle->pod->constraints, foreign->constraints);
    for (struct contested_resource *resource = contest->resources;
         resource < contest->resources + contest->n_resources && is_safe; resource++) {
        int64_t taken = count * column_charge(columns, resource->column, foreign);
        is_safe = taken == 0 ||
                  taken <= (__int128)column_free(resource->column, slot) - resource->needed - resource->claimed[slot];
        resource->claimed[slot] += is_safe ? taken : 0;
    }
    if (!is_safe)
        bitset_remove(contest->safe, slot);
}

/* Those of `nodes` that are still safe, and that the foreign pod's node rules and tolerations allow. */
static struct bitset open_to(struct contest *contest, const struct pod *foreign, struct bitset nodes)
{
    const struct cache *cache = contest->cycle->cache;
    arena_reset(&contest->scratch);
    struct bitset open = bitset_clone(&contest->scratch, nodes), tainted = bitset_in(&contest->scratch, nodes.n_words);
    bitset_intersect(open, contest->safe);
    if (foreign->exceeds_limit)
        bitset_clear(open);
    if (bitset_is_empty(open))
        return open;
    cache_narrow_to_rules(cache, foreign->node_rules, open, &contest->scratch);
    node_index_add_untolerated(&cache->index, foreign->constraints->tolerations, TAINT_REPELS, tainted);
    bitset_subtract(open, tainted);
    return open;
}

static void add_group(struct contest *contest, const struct foreign_group *group, uint32_t n_fresh,
                      struct bitset freed_set, uint32_t most)
{
    struct bitset open = open_to(contest, group->sample, n_fresh > 0 ? contest->safe : freed_set);
    const struct pod_info *ours = contest->cycle->entry;
    /* To give up room that preemption made, to a pod that would then be preempted too, could go on for ever. */
    if (ours->nominated && ours->nominated->object && group->sample->priority < ours->pod->priority)
        bitset_remove(open, ours->nominated->slot);
    bitset_for_each (slot, open) {
        uint32_t count = n_fresh + (bitset_has(freed_set, slot) ? group->n_refused : 0);
        claim(contest, group->sample, slot, count < most ? count : most);
    }
}

/* What a foreign pod's claims will take is not worked out: any node that it could go to is contested. */
static void add_device_group(struct contest *contest, const struct foreign_group *group, bool keeps_off)
{
    contest->cycle->is_contested = true;
    if (keeps_off)
        bitset_subtract(contest->safe, open_to(contest, group->sample, contest->safe));
}

static bool runs_on(const struct daemon_set *set, const struct node_info *node)
{
    vec_for_each (entry, &node->pods) {
        const struct pod *pod = (*entry)->pod;
        if (pod->owner_kind == OWNER_DAEMON_SET && pod->owner_name == set->meta.name && pod->meta.ns == set->meta.ns)
            return true;
    }
    return false;
}

/* Their pods may not even exist yet. */
static void add_daemon_sets(struct contest *contest, struct bitset admitting)
{
    const struct cache *cache = contest->cycle->cache;
    const struct daemon_set *set;
    for (uint32_t cursor = 0;
         !bitset_is_empty(admitting) && (set = cache_next_object(cache, KIND_DAEMON_SET, &cursor));) {
        if (set->meta.deleting || set->sample->scheduler_name == contest->cycle->pod->scheduler_name)
            continue;
        struct bitset open = open_to(contest, set->sample, admitting);
        bitset_for_each (slot, open)
            if (!runs_on(set, cache->by_slot[slot]))
                claim(contest, set->sample, slot, 1);
    }
}

struct bitset find_safe_nodes(const struct foreign_pods *foreign_pods, struct cycle *cycle, uint32_t most_each)
{
    const struct columns *columns = &cycle->cache->columns;
    const struct requests *requests = cycle->pod->requests;
    struct contest contest = { .cycle = cycle,
                               .safe = bitset_clone(cycle->scratch, cycle->filtered->nodes),
                               .resources =
                                   arena_array(cycle->scratch, struct contested_resource, requests->count + 1) };
    add_resource(&contest, columns->pods, 1);
    for (size_t i = 0; i < requests->count; i++)
        add_resource(&contest, columns_find(columns, requests->items[i].resource), requests->items[i].amount);

    int64_t now = scheduler_now(cycle->scheduler);
    struct bitset freed_set = cycle_node_set(cycle), admitting = cycle_node_set(cycle);
    list_for_each (struct freed_node, freed, &foreign_pods->freed_nodes, link) {
        const struct node_info *node = cache_find_node(cycle->cache, freed->node_name);
        if (node)
            bitset_add(freed_set, node->slot);
        if (node && freed->admitting_since && now - freed->admitting_since < foreign_pods->window)
            bitset_add(admitting, node->slot);
    }
    add_daemon_sets(&contest, admitting);
    bool needs_devices = pod_needs_devices(cycle->cache, cycle->pod);
    map_for_each (const struct foreign_group, group, &foreign_pods->groups) {
        uint32_t n_fresh = foreign_group_active(foreign_pods, group, now);
        if (n_fresh > 0 || (group->n_refused > 0 && foreign_pods->freed_nodes.count > 0))
            add_group(&contest, group, n_fresh, freed_set, most_each);
        if (needs_devices && foreign_group_wants_devices(foreign_pods, group, now))
            add_device_group(&contest, group, most_each == UINT32_MAX);
    }
    arena_free(&contest.scratch);
    return contest.safe;
}
