/* PreFilter: from a pod's claims to what has to be found for it. */
#include <sys/param.h>

#include "plugins/devices/devices.h"

enum {
    MOST_CLAIMS = 64 /* The search recurses for each device. */
};

const struct resource_claim *claim_of(const struct cache *cache, const struct pod *pod,
                                      const struct claim_reference *reference, const char **why, struct arena *arena)
{
    const struct resource_claim *claim = cache_find_resource_claim(cache, pod, reference);
    if (claim && !claim->meta.deleting &&
        (!reference->is_from_template || string_equals(claim->controller_uid, pod->meta.uid)))
        return claim;
    if (!arena)
        return NULL;
    if (!reference->claim)
        *why = arena_printf(arena, "the ResourceClaim for \"%s\" has not been made from its template yet",
                            reference->entry);
    else if (!claim)
        *why = arena_printf(arena, "could not find ResourceClaim \"%s/%s\"", pod->meta.ns, reference->claim);
    else if (claim->meta.deleting)
        *why = arena_printf(arena, "resourceclaim \"%s\" is being deleted", reference->claim);
    else
        *why = arena_printf(arena, "ResourceClaim %s/%s was not created for pod " POD_NAME_FORMAT " (pod is not owner)",
                            pod->meta.ns, reference->claim, POD_NAME(pod));
    return NULL;
}

bool claim_is_idle(const struct cache *cache, const struct resource_claim *claim, const struct pod *pod)
{
    for (size_t i = 0; i < claim->n_consumers; i++) {
        const struct pod_info *consumer = cache_find_pod(cache, claim->consumers[i]);
        if (!string_equals(claim->consumers[i], pod->meta.uid) &&
            (!consumer || consumer->node || !pods_share_a_gang(consumer->pod, pod)))
            return false;
    }
    return true;
}

bool allocation_reaches(const struct allocation *allocation, const struct node_info *node)
{
    return !allocation->reach || node_selector_matches(allocation->reach, node->name, node->object->meta.labels);
}

static struct verdict refuse(struct cycle *cycle, const struct resource_claim *claim, const char *problem)
{
    return UNRESOLVABLE(
        arena_printf(cycle->scratch, "resource claim %s/%s %s", claim->meta.ns, claim->meta.name, problem));
}

bool claim_has_failed(const struct plugin_run *self, const struct resource_claim *claim)
{
    int64_t since = claim->awaits_binding && claim->allocation ? claim->allocation->time : 0;
    return claim->binding_failure || (since && scheduler_wall_time(self->scheduler) - since >=
                                                   ((const struct device_args *)self->args)->binding_timeout);
}

/* A pod never starts with what another claim had first. If nobody uses the claim yet, it gives way in any case. */
static struct verdict check_for_conflict(struct devices *devices, struct cycle *cycle, struct used_claim *use,
                                         bool is_being_allocated)
{
    struct device_conflict conflict =
        pools_find_conflict(&devices->inventory.pools, use->claim->allocation, NULL, NULL);
    use->is_in_the_way = conflict.device && (is_being_allocated || claim_is_idle(cycle->cache, use->claim, cycle->pod));
    if (!conflict.device || (conflict.came_first && !use->is_in_the_way))
        return OK;
    return refuse(cycle, use->claim,
                  arena_printf(cycle->scratch, "has device %s, which another claim has too", conflict.device->name));
}

static struct verdict check_support(struct cycle *cycle, const struct resource_claim *claim)
{
    if (!claim->terms->unsupported)
        return OK;
    return refuse(cycle, claim,
                  arena_printf(cycle->scratch, "uses %s, which Berth does not support", claim->terms->unsupported));
}

/* A replacement's claim is made from the same template, so it has the same terms. */
static struct verdict renew_claim(struct cycle *cycle, const struct resource_claim *claim,
                                  const struct in_flight_claim *in_flight, struct used_claim *use)
{
    *use = (struct used_claim){ .claim = claim };
    return in_flight ? refuse(cycle, claim, "is still being written") : check_support(cycle, claim);
}

struct verdict devices_add_use(struct plugin_run *self, struct cycle *cycle, const struct resource_claim *claim,
                               bool is_shared)
{
    struct devices *devices = self->shared;
    struct device_state *state = self->state;
    for (size_t i = 0; i < state->n_uses; i++)
        if (state->uses[i].claim == claim)
            return OK;
    const struct in_flight_claim *in_flight = in_flight_find(devices, claim);
    struct used_claim *use = &state->uses[state->n_uses++];
    if (is_for_replacement(cycle) && !is_shared)
        return renew_claim(cycle, claim, in_flight, use);
    *use = (struct used_claim){ claim,
                                claim->allocation ? claim->allocation
                                : in_flight       ? in_flight->pending_allocation
                                                  : NULL,
                                false, claim_has_failed(self, claim), is_shared };
    cycle->distinction =
        hash_combine(cycle->distinction, use->allocation || in_flight ? map_key(cycle->entry) : map_key(claim->terms));
    if (in_flight && in_flight->n_undos > 0 && !cycle->entry->assumed)
        return refuse(cycle, claim, "is in the process of being deallocated");
    if (!claim_is_reserved_for(claim, cycle->pod->meta.uid) && !cycle->entry->assumed &&
        MAX(claim->n_consumers, in_flight ? in_flight->users.count : 0) >= CLAIM_MOST_CONSUMERS)
        return refuse(cycle, claim, "has the 256 consumers that a claim can have");
    if (!use->allocation && claim->terms->unsupported)
        return check_support(cycle, claim);
    return check_for_conflict(devices, cycle, use, in_flight && in_flight->pending_allocation);
}

static uint32_t constraints_on(const struct claim_terms *terms, const struct device_ask *ask)
{
    uint32_t bits = 0;
    for (size_t i = 0; i < terms->n_constraints; i++) {
        bool covers = terms->constraints[i].n_names == 0;
        for (size_t j = 0; j < terms->constraints[i].n_names; j++)
            covers |= terms->constraints[i].names[j] == ask->name || terms->constraints[i].names[j] == ask->request;
        bits |= (uint32_t)covers << i;
    }
    return bits;
}

static struct verdict add_request(struct devices *devices, struct cycle *cycle, struct device_state *state,
                                  struct map *seen, struct request_info request)
{
    request.class = cache_find_object(cycle->cache, KIND_DEVICE_CLASS, NULL, request.ask->class_name);
    if (!request.class)
        return UNRESOLVABLE(arena_printf(cycle->scratch, "request %s: device class %s does not exist",
                                         request.ask->name, request.ask->class_name));
    request.selection = selections_get(&devices->selections, request.class->selectors, request.ask->selectors);
    map_put(seen, map_key(request.selection), (void *)request.selection);
    if (seen->count > MOST_MATCH_CACHES)
        return UNRESOLVABLE("pod has more than 64 different sets of device selectors, which Berth does not support");
    request.constraints = constraints_on(request.claim->terms, request.ask);
    size_t broken = selection_problem(request.selection);
    if (broken < request.selection->count)
        return UNRESOLVABLE(arena_printf(cycle->scratch, "%s: Berth cannot evaluate it: %s",
                                         request_name_selector(&request, broken, cycle->scratch),
                                         request.selection->selectors[broken]->problem));
    state->requests[state->n_requests++] = request;
    return OK;
}

const char *request_name_selector(const struct request_info *request, size_t index, struct arena *arena)
{
    size_t n_of_class = request->selection->n_of_class;
    return index < n_of_class ? arena_printf(arena, "class %s: selector #%zu", request->class->meta.name, index)
                              : arena_printf(arena, "claim %s/%s: selector #%zu", request->claim->meta.ns,
                                             request->claim->meta.name, index - n_of_class);
}

struct verdict devices_add_requests(struct devices *devices, struct cycle *cycle, struct device_state *state,
                                    uint32_t use, struct map *selections_seen)
{
    const struct resource_claim *claim = state->uses[use].claim;
    struct verdict verdict = OK;
    for (size_t i = 0; i < claim->terms->n_requests; i++) {
        const struct device_request *spec = &claim->terms->requests[i];
        uint32_t next = (uint32_t)(state->n_requests + spec->n_asks);
        for (uint32_t j = 0; j < spec->n_asks && verdict.code == VERDICT_OK; j++)
            verdict =
                add_request(devices, cycle, state, selections_seen,
                            (struct request_info){ &spec->asks[j], claim, .use = use, .next = next, .alternative = j });
    }
    return verdict;
}

static struct verdict add_requests(struct devices *devices, struct cycle *cycle, struct device_state *state)
{
    size_t count = 0;
    for (const struct used_claim *use = state->uses; use < state->uses + state->n_uses; use++)
        for (size_t i = 0; !use->allocation && i < use->claim->terms->n_requests; i++)
            count += use->claim->terms->requests[i].n_asks;
    state->requests = arena_array(cycle->scratch, struct request_info, count);
    cleanup(map_free) struct map seen = { 0 };
    struct verdict verdict = OK;
    for (uint32_t use = 0; use < state->n_uses && verdict.code == VERDICT_OK; use++)
        if (!state->uses[use].allocation)
            verdict = devices_add_requests(devices, cycle, state, use, &seen);
    return verdict;
}

struct verdict devices_list_requests(struct plugin_run *self, struct cycle *cycle, const struct map *settled)
{
    const struct pod_claims *claims =
        cycle->pod->common->claims ? cycle->pod->common->claims : &(struct pod_claims){ 0 };
    struct device_state *state = self->state;
    state->uses = arena_array(cycle->scratch, struct used_claim, claims->count + 1);
    struct verdict verdict = claims->count > MOST_CLAIMS
                                 ? UNRESOLVABLE("pod has more than 64 resource claims, which Berth does not support")
                             : claims->count > 0 ? cycle_require(cycle, DEVICE_KINDS)
                                                 : OK;
    for (size_t i = 0; i < claims->count && verdict.code == VERDICT_OK; i++) {
        const char *why = NULL;
        const struct resource_claim *claim =
            claim_of(cycle->cache, cycle->pod, &claims->items[i], &why, cycle->scratch);
        cycle->distinction ^= claim ? 0 : map_key(cycle->entry);
        if (!claim)
            verdict = UNRESOLVABLE(why);
        else if (!map_get(settled, map_key(claim)))
            verdict = devices_add_use(self, cycle, claim, !claims->items[i].is_from_template);
    }
    verdict = verdict.code == VERDICT_OK ? extended_resources_resume(self, cycle) : verdict;
    verdict = verdict.code == VERDICT_OK ? add_requests(self->shared, cycle, state) : verdict;
    if (verdict.code == VERDICT_OK)
        extended_resources_list(cycle, state);
    return verdict;
}

struct verdict devices_pre_filter(struct plugin_run *self, struct cycle *cycle)
{
    struct devices *devices = self->shared;
    if (!devices->is_counting_behind) /* No timer runs between the members of a gang. */
        class_counts_update(devices);
    if (!pod_may_use_devices(cycle->cache, cycle->pod)) {
        self->state = NULL;
        return SKIP;
    }
    struct device_state *state = self->state =
        self->state ? self->state : arena_new(&cycle->arena, struct device_state);
    *state = (struct device_state){ 0 };
    devices_renew_budget(state, cycle);
    if (cycle->part_of) { /* A gang is one attempt. */
        state->steps_left /= cycle->part_of->members.count;
        state->cost_left -= cycle->part_of->selector_cost;
    }
    selections_trim(&devices->selections);
    struct verdict verdict = devices_list_requests(self, cycle, &(struct map){ 0 });
    if (verdict.code == VERDICT_OK && (state->n_requests > 0 || state->extended))
        keep_reserved_devices(self, cycle);
    if (state->extended && cycle->part_of) /* Devices also count towards a gang's minResources. */
        cycle->part_of->rejected_by |= self->bit;
    return verdict;
}
