/* A pod may request nvidia.com/gpu on a node that has only a DRA driver. If a class answers to that name, the scheduler
 * makes a claim for the pod. Which requests it has depends on what the node offers by itself. */
#include "plugins/devices/devices.h"

#define LEFT_BEHIND "cannot schedule extended resource claim"

const struct resource_claim *find_leftover_claim(const struct cache *cache, const struct pod *pod)
{
    map_for_each (const struct resource_claim, claim, cache_find_extended_claims(cache, pod))
        if (claim->meta.ns == pod->meta.ns && (!claim->meta.deleting || claim->has_finalizer))
            return claim;
    return NULL;
}

/* A pod that has its node is only checked again, and its claim is then like any other. */
struct verdict extended_resources_resume(struct plugin_run *self, struct cycle *cycle)
{
    if (!cycle->pod->constraints->extended_requests || is_for_replacement(cycle))
        return OK;
    const struct in_flight_claim *in_flight = in_flight_of_pod(self->shared, cycle->pod);
    if (cycle->entry->assumed && in_flight) {
        const struct resource_claim *claim = in_flight_current_claim(self->shared, in_flight);
        return devices_add_use(self, cycle, claim ? claim : in_flight->claim, false);
    }
    if (cycle->entry->assumed || (!in_flight && !find_leftover_claim(cycle->cache, cycle->pod)))
        return OK;
    cycle->distinction ^= map_key(cycle->entry);
    return UNRESOLVABLE(LEFT_BEHIND);
}

/* NULL unless some node offers the resource. A column that only pods or devices keep may go during the cycle. */
static const struct column *lasting_column(const struct cache *cache, const char *resource)
{
    const struct column *column = columns_find(&cache->columns, resource);
    return column && column->n_offers > 0 ? column : NULL;
}

void extended_resources_list(struct cycle *cycle, struct device_state *state)
{
    const struct requests *requests = cycle->pod->requests;
    for (const struct request *each = requests->items + N_FIXED_REQUESTS; each < requests->items + requests->count;
         each++) {
        if (each->amount == 0 || !cache_class_for_resource(cycle->cache, each->resource))
            continue;
        if (!state->extended) {
            struct extended_variant *none = arena_new(cycle->scratch, struct extended_variant);
            *none = (struct extended_variant){ .requests = state->requests, .n_requests = state->n_requests };
            state->extended = arena_new(cycle->scratch, struct extended_needs);
            *state->extended =
                (struct extended_needs){ .n_own_uses = state->n_uses, .variants = none, .current = none };
        }
        if (state->extended->count < CLAIM_MOST_DEVICES)
            state->extended->items[state->extended->count] =
                (struct extended_need){ each->resource, lasting_column(cycle->cache, each->resource) };
        state->extended->count++;
    }
}

static struct verdict make_claim(struct devices *devices, struct cycle *cycle, const struct extended_needs *needs,
                                 struct extended_variant *variant)
{
    const ExtendedRequestsShape *shape = cycle->pod->constraints->extended_requests;
    struct extended_claim claim = { 0 };
    for (size_t i = 0; i < needs->count; i++) {
        const char *resource = needs->items[i].resource;
        if (!(variant->resources >> i & 1))
            continue;
        const struct device_class *class = cache_class_for_resource(cycle->cache, resource);
        bool is_requested = shape && extended_claim_add(&claim, shape, resource, class->meta.name, cycle->scratch);
        if (claim.n_devices > CLAIM_MOST_DEVICES)
            return UNRESOLVABLE("node(s) could meet the pod's extended resources only with a claim of over 32 devices");
        if (!is_requested)
            return UNRESOLVABLE(arena_printf(cycle->scratch, "Insufficient %s", resource));
        cycle->cache->work += WORK_MICROSECOND + (int64_t)(shape->n_containers + shape->n_init_containers) * 10;
    }
    const struct object *pod = &cycle->pod->meta;
    variant->message = extended_claim_finish(&claim, pod, devices_draw(devices, pod), cycle->scratch);
    variant->pod_status = claim.status;
    struct error err;
    struct object *made = object_from_message(KIND_RESOURCE_CLAIM, variant->message, cycle->scratch, &err);
    if (!made)
        return FAILED(arena_strdup(cycle->scratch, err.message));
    arena_defer(cycle->scratch, object_unref, made);
    variant->use.claim = (const struct resource_claim *)made;
    return OK;
}

static struct verdict build_variant(struct plugin_run *self, struct cycle *cycle, struct extended_variant *variant,
                                    const struct extended_variant *none)
{
    struct device_state *state = self->state;
    struct verdict verdict = cycle_require(cycle, DEVICE_KINDS);
    verdict = verdict.code == VERDICT_OK ? make_claim(self->shared, cycle, state->extended, variant) : verdict;
    if (verdict.code != VERDICT_OK)
        return verdict;
    state->requests = variant->requests =
        arena_array(cycle->scratch, struct request_info, none->n_requests + variant->use.claim->terms->n_requests);
    for (state->n_requests = 0; state->n_requests < none->n_requests; state->n_requests++)
        state->requests[state->n_requests] = none->requests[state->n_requests];
    state->uses[state->extended->n_own_uses] = variant->use;
    cleanup(map_free) struct map seen = { 0 };
    verdict = devices_add_requests(self->shared, cycle, state, (uint32_t)state->extended->n_own_uses, &seen);
    variant->n_requests = state->n_requests;
    return verdict;
}

static const struct extended_variant *variant_for(struct plugin_run *self, struct cycle *cycle, uint32_t resources)
{
    struct extended_needs *needs = ((struct device_state *)self->state)->extended;
    struct extended_variant *variant = needs->variants;
    for (; variant->resources != resources && variant->next; variant = variant->next)
        cycle->cache->work++;
    if (variant->resources == resources)
        return variant;
    struct extended_variant *added = arena_new(cycle->scratch, struct extended_variant);
    *added = (struct extended_variant){ .next = needs->variants, .resources = resources };
    added->verdict = build_variant(self, cycle, added, variant);
    needs->current = NULL;
    return needs->variants = added;
}

struct verdict devices_turn_to_node(struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    struct device_state *state = self->state;
    struct extended_needs *needs = state->extended;
    if (!needs)
        return OK;
    if (needs->count > CLAIM_MOST_DEVICES)
        return UNRESOLVABLE("pod has more than 32 resources that device classes meet, which Berth does not support");
    uint32_t resources = 0;
    for (size_t i = 0; i < needs->count; i++)
        resources |= (uint32_t)!column_is_offered(needs->items[i].column, node->slot) << i;
    if (cycle->entry->assumed && !cycle->node) {
        const struct in_flight_claim *in_flight = in_flight_of_pod(self->shared, cycle->pod);
        return resources == (in_flight ? in_flight->extended_resources : 0) ? OK : UNRESOLVABLE(LEFT_BEHIND);
    }
    const struct extended_variant *variant = variant_for(self, cycle, resources);
    if (variant != needs->current) {
        bool has_claim = resources != 0 && variant->verdict.code == VERDICT_OK;
        needs->current = variant;
        state->uses[needs->n_own_uses] = variant->use;
        state->n_uses = needs->n_own_uses + has_claim;
        state->requests = variant->requests;
        state->n_requests = variant->verdict.code == VERDICT_OK ? variant->n_requests : 0;
    }
    return variant->verdict;
}

const char *request_resource(const struct device_state *state, const struct request_info *request)
{
    const ExtendedClaimStatus *status =
        request->claim->is_for_extended_resources && state->extended ? state->extended->current->pod_status : NULL;
    for (size_t i = 0; status && i < status->n_request_mappings; i++)
        if (string_equals(status->request_mappings[i]->request_name, request->ask->name))
            return status->request_mappings[i]->resource_name;
    return NULL;
}
