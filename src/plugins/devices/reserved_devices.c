/* Keeping for reserved pods the devices that their claims would get on their nodes. */
#include "cache/reservation_order.h"
#include "plugins/devices/devices.h"

struct reserved_slice {
    device_mask taken;
    device_mask opened;     /* Those of them that are for the claimant's claims, and so not kept from it. */
    device_mask charged[2]; /* Shared devices whose counters are in each half of `amounts`. */
};

/* Like claimants in a row share one. Its pointers are only compared. */
struct reserved_devices {
    uint32_t n_references;
    uint64_t key;
    struct map slices; /* struct reserved_slice, by struct slice_info. */
    /* By struct device_pool: what all take of each of its amounts, and after those, what is kept from the claimant. */
    struct map amounts;
    uint64_t amounts_key;
    struct map claims;     /* Those that a reservation has settled. */
    struct map tied_nodes; /* By a claim that the claimant shares: the node that its devices must serve. */
    bool is_complete;
};

void reserved_devices_unref(const void *thing)
{
    struct reserved_devices *reserved = (struct reserved_devices *)thing;
    if (!reserved || --reserved->n_references > 0)
        return;
    map_for_each (struct reserved_slice, slice, &reserved->slices)
        free(slice);
    map_free(&reserved->slices);
    map_for_each (device_quantity, amounts, &reserved->amounts)
        free(amounts);
    map_free(&reserved->amounts);
    map_free(&reserved->claims);
    map_free(&reserved->tied_nodes);
    free(reserved);
}

device_mask reserved_devices_in(const struct device_state *state, const struct slice_info *info)
{
    const struct reserved_slice *slice = state->reserved ? map_get(&state->reserved->slices, map_key(info)) : NULL;
    return !slice ? 0 : state->reserved->is_complete ? slice->taken & ~slice->opened : slice->taken;
}

device_mask reserved_shares_in(const struct device_state *state, const struct slice_info *info)
{
    const struct reserved_slice *slice = state->reserved ? map_get(&state->reserved->slices, map_key(info)) : NULL;
    return slice ? slice->charged[state->reserved->is_complete] : 0;
}

const device_quantity *reserved_amounts_in(const struct device_state *state, const struct device_pool *pool,
                                           uint64_t *key)
{
    const struct reserved_devices *reserved = state->reserved;
    const device_quantity *amounts = reserved ? map_get(&reserved->amounts, map_key(pool)) : NULL;
    if (!amounts)
        return NULL;
    *key = reserved->amounts_key + reserved->is_complete;
    return reserved->is_complete ? amounts + pool->n_amounts : amounts;
}

bool shares_a_claim_reserved_elsewhere(const struct device_state *state, const struct node_info *node)
{
    for (size_t i = 0; state->reserved && i < state->n_uses; i++) {
        const struct node_info *tied = map_get(&state->reserved->tied_nodes, map_key(state->uses[i].claim));
        if (tied && tied != node)
            return true;
    }
    return false;
}

static struct reserved_slice *find_or_add_slice(struct reserved_devices *reserved, const struct slice_info *info)
{
    struct reserved_slice *slice = map_get(&reserved->slices, map_key(info));
    if (!slice)
        map_put(&reserved->slices, map_key(info), slice = xcalloc(1, sizeof(*slice)));
    return slice;
}

static void take(struct reserved_devices *reserved, const struct slice_info *info, device_mask mask, bool is_opened)
{
    struct reserved_slice *slice = find_or_add_slice(reserved, info);
    slice->taken |= mask;
    slice->opened |= is_opened ? mask : 0;
}

static void keep_amounts(struct devices *devices, struct reserved_devices *reserved, const struct chosen_device *choice,
                         bool is_opened)
{
    const struct device_pool *pool = choice->info->pool;
    if (!choice->info->amounts)
        return;
    device_quantity *amounts = map_get(&reserved->amounts, map_key(pool));
    if (!amounts)
        map_put(&reserved->amounts, map_key(pool), amounts = xcalloc(2 * pool->n_amounts + 1, sizeof(*amounts)));
    size_t index = (size_t)(choice->device - choice->info->slice->devices);
    device_mask *charged = find_or_add_slice(reserved, choice->info)->charged;
    device_mask uncharged = DEVICE_BIT(index) & ~slice_usage(choice->info, ALL_HOLDERS).held;
    for (size_t kept = 0; kept < (is_opened ? 1 : 2); kept++) {
        device_draw(&choice->info->amounts[index], choice->request->ask->capacity, (uncharged & ~charged[kept]) == 0,
                    -1, amounts + kept * pool->n_amounts);
        charged[kept] |= choice->device->is_shareable ? uncharged : 0;
    }
    reserved->amounts_key = hash_mix(++devices->n_draws);
}

static bool uses(const struct device_state *state, const struct resource_claim *claim)
{
    for (size_t i = 0; i < state->n_uses; i++)
        if (state->uses[i].claim == claim)
            return true;
    return false;
}

/* Whoever allocates a shared claim first chooses for both pods, so the claimant has to join the reserved one. */
static void take_chosen(const struct plugin_run *self, const struct cycle *cycle, const struct reservation *held,
                        struct chosen_devices chosen)
{
    const struct device_state *own = self->state;
    for (const struct chosen_device *each = chosen.items; each < chosen.items + chosen.count; each++) {
        const struct resource_claim *claim = each->request->claim;
        bool is_own = held->pod == cycle->entry || uses(own, claim);
        if (!each->request->ask->is_admin)
            keep_amounts(self->shared, own->reserved, each, is_own);
        if (!each->request->ask->is_admin && !each->device->is_shareable)
            take(own->reserved, each->info, DEVICE_BIT(each->device - each->info->slice->devices), is_own);
        if (is_own && held->pod != cycle->entry &&
            !(each->device->reach->is_everywhere && !each->device->binds_to_node))
            map_put(&own->reserved->tied_nodes, map_key(claim), held->node);
    }
}

/* For a pod that waits for more devices to free up, or whose search was cut short. */
static void take_all_that_may_suit(const struct device_state *own, struct plugin_run *run, struct cycle *stand_in,
                                   const struct node_info *node, bool is_own)
{
    struct device_state *state = run->state;
    const struct node_slices *node_slices = devices_node_slices(run, stand_in, node);
    for (uint32_t first = 0; node_slices && first < state->n_requests; first = state->requests[first].next) {
        bool is_opened = is_own || uses(own, state->requests[first].claim);
        vec_for_each (reached, &node_slices->slices) {
            struct slice_info *info = reached->info;
            struct slice_usage usage = devices_usage_in(stand_in, state, info);
            device_mask suitable = devices_may_accept(stand_in, state, first, info, reached->devices & ~usage.busy);
            take(own->reserved, info, suitable, is_opened);
            mask_for_each (i, suitable & ~usage.held) /* Or other partitions could use their counters up. */
                keep_amounts(run->shared, own->reserved,
                             &(struct chosen_device){ &state->requests[first], info, &info->slice->devices[i], false },
                             is_opened);
        }
    }
}

/* `state` carries the budget from one reservation to the next. */
static void reserve_for(struct plugin_run *self, struct cycle *cycle, const struct reservation *held,
                        struct device_state *state)
{
    const struct device_state *own = self->state;
    struct cycle stand_in = { .pod = held->pod->pod,
                              .entry = held->pod,
                              .cache = cycle->cache,
                              .scheduler = cycle->scheduler,
                              .scratch = cycle->scratch };
    struct plugin_run run = *self;
    run.state = state;
    *state = (struct device_state){ .steps_left = state->steps_left,
                                    .cost_left = state->cost_left,
                                    .reserved = own->reserved };
    cycle->cache->work += WORK_MICROSECOND;
    if (devices_list_requests(&run, &stand_in, &own->reserved->claims).code != VERDICT_OK ||
        devices_turn_to_node(&run, &stand_in, held->node).code != VERDICT_OK || state->n_requests == 0)
        return;
    struct chosen_devices chosen;
    if (devices_search(&run, &stand_in, held->node, &chosen).code == VERDICT_OK)
        take_chosen(self, cycle, held, chosen);
    else if (!reservation_is_nomination(held) || state->failure == SEARCH_REACHED_LIMIT ||
             (held->why == RESERVED_RECLAIMED && state->extended))
        take_all_that_may_suit(own, &run, &stand_in, held->node, held->pod == cycle->entry);
    for (size_t i = 0; i < state->n_uses; i++)
        map_put(&own->reserved->claims, map_key(state->uses[i].claim), (void *)state->uses[i].claim);
    map_put(&((struct devices *)self->shared)->reserving_pods, hash_string(held->pod->pod->meta.uid), self->shared);
}

static bool has_claims(const struct pod *pod)
{
    return pod->common->claims || pod->constraints->extended_requests;
}

/* A plan's trial does not alter the answer, since its members keep clear of what is reserved. */
static uint64_t key_of(const struct cycle *cycle, const struct device_state *state, reservation_list order)
{
    uint64_t key = cycle->cache->version;
    vec_for_each (held, &order)
        key = hash_combine(key, map_key(*held) + ((*held)->pod == cycle->entry));
    for (size_t i = 0; i < state->n_uses; i++)
        key = state->uses[i].is_shared ? hash_combine(key, map_key(state->uses[i].claim)) : key;
    return key;
}

static void work_out(struct plugin_run *self, struct cycle *cycle, reservation_list order, uint64_t key)
{
    struct devices *devices = self->shared;
    struct device_state *own = self->state, state = { 0 };
    reserved_devices_unref(devices->last_reserved);
    own->reserved = devices->last_reserved = xmalloc(sizeof(*own->reserved));
    *own->reserved = (struct reserved_devices){ .n_references = 1, .key = key };
    devices_renew_budget(&state, cycle);
    /* The filter keeps a hold's whole node, which is enough unless slices serve several. */
    for (uint32_t i = 0; i < order.count; i++)
        if (devices->inventory.multi_node.count > 0 || reservation_is_nomination(order.items[i]))
            reserve_for(self, cycle, order.items[i], &state);
    own->reserved->is_complete = true;
}

void keep_reserved_devices(struct plugin_run *self, struct cycle *cycle)
{
    struct devices *devices = self->shared;
    struct device_state *state = self->state;
    reservation_list order = cache_order_reservations(cycle->cache, cycle_claimant(cycle), has_claims);
    if (order.count == 0)
        return;
    uint64_t key = key_of(cycle, state, order);
    if (!devices->last_reserved || devices->last_reserved->key != key)
        work_out(self, cycle, order, key);
    state->reserved = devices->last_reserved;
    state->reserved->n_references++;
    arena_defer(cycle->scratch, reserved_devices_unref, state->reserved);
    vec_free(&order);
}

/* A pod that is placed on its reserved node may take other devices than were kept, and one whose claim goes, none. */
void reserved_devices_follow(struct devices *devices, const struct change *change)
{
    if (devices->reserving_pods.count == 0)
        return;
    bool may_free = change->what == CHANGE_OBJECT(KIND_RESOURCE_CLAIM) && change->before && !change->after;
    if (change->what == CHANGE_POD_PLACED)
        may_free = map_remove(&devices->reserving_pods, hash_string(change->pod_after->meta.uid)) != NULL;
    else if (change->what == CHANGE_POD_REMOVED)
        map_remove(&devices->reserving_pods, hash_string(change->pod_before->meta.uid));
    if (!may_free)
        return;
    devices->has_freed = true;
    scheduler_set_timer(&devices->run, 0);
}
