#include "api/device_claims.h"

#include "base/name_index.h"

enum {
    MOST_ITEMS_OF_AN_ASK = 32
};

/* Device tolerations have no operators that compare. */
static struct tolerations read_tolerations(DeviceToleration *const *messages, size_t count, struct arena *arena)
{
    Toleration **plain = arena_array(arena, Toleration *, count);
    size_t n_plain = 0;
    for (size_t i = 0; i < count; i++) {
        const DeviceToleration *given = messages[i];
        const char *comparison = string_or(given->operator_, "Equal");
        Toleration toleration = {
            .key = given->key, .operator_ = given->operator_, .value = given->value, .effect = given->effect
        };
        if (string_equals(comparison, "Equal") || string_equals(comparison, "Exists"))
            plain[n_plain++] = arena_copy(arena, &toleration, sizeof(toleration));
    }
    return tolerations_from_messages(plain, n_plain, arena);
}

static struct device_ask ask_from_message(struct claim_terms *terms, const ExactRequest *message)
{
    struct arena *arena = &terms->arena;
    const CapacityRequirements *capacity = OR_EMPTY(message->capacity);
    struct device_ask ask = {
        .class_name = arena_atom(arena, string_or(message->device_class_name, "")),
        .selectors = device_selectors_from_messages(message->selectors, message->n_selectors, arena),
        .count = message->count > 0 ? message->count : 1,
        .takes_all = string_equals(message->allocation_mode, "All"),
        .is_admin = message->admin_access,
        .tolerations = read_tolerations(message->tolerations, message->n_tolerations, arena),
        .toleration_messages = message->tolerations,
        .n_toleration_messages = message->n_tolerations,
        .capacity = named_quantities_from_entries(capacity->requests, capacity->n_requests, arena),
    };
    for (size_t i = 0; i < ask.capacity.count; i++) {
        const struct named_quantity *each = &ask.capacity.items[i];
        ask.capacity_hash = hash_combine(ask.capacity_hash + hash_string(each->name),
                                         hash_bytes(&each->amount.value, sizeof(each->amount.value)));
    }
    if (!ask.takes_all && !string_equals(string_or(message->allocation_mode, "ExactCount"), "ExactCount"))
        terms->unsupported = arena_printf(arena, "allocationMode %.63s", message->allocation_mode);
    if (message->n_derived_attributes > 0)
        terms->unsupported = "derivedAttributes";
    if (message->n_tolerations > MOST_ITEMS_OF_AN_ASK || ask.capacity.count > MOST_ITEMS_OF_AN_ASK)
        terms->unsupported = "more than 32 tolerations or capacities in a request";
    return ask;
}

static ExactRequest as_exact(const SubRequest *sub)
{
    return (ExactRequest){ .device_class_name = sub->device_class_name,
                           .n_selectors = sub->n_selectors,
                           .selectors = sub->selectors,
                           .allocation_mode = sub->allocation_mode,
                           .count = sub->count,
                           .n_tolerations = sub->n_tolerations,
                           .tolerations = sub->tolerations,
                           .capacity = sub->capacity,
                           .n_derived_attributes = sub->n_derived_attributes };
}

static struct device_request request_from_message(struct claim_terms *terms, const DeviceRequest *message)
{
    struct arena *arena = &terms->arena;
    const char *name = arena_atom(arena, message->name);
    struct device_request request = { .n_asks = message->exactly ? 1 : message->n_first_available };
    request.asks = arena_array(arena, struct device_ask, request.n_asks);
    if (request.n_asks == 0)
        terms->unsupported = "a request with neither exactly nor firstAvailable";
    for (size_t i = 0; i < request.n_asks; i++) {
        const SubRequest *sub = message->exactly ? NULL : message->first_available[i];
        ExactRequest exact = message->exactly ? *message->exactly : as_exact(message->first_available[i]);
        request.asks[i] = ask_from_message(terms, &exact);
        request.asks[i].name = sub ? arena_atom(arena, arena_printf(arena, "%s/%s", name, sub->name)) : name;
        request.asks[i].request = name;
    }
    return request;
}

static void build_terms(void *value, const void *source)
{
    struct claim_terms *terms = value;
    struct arena *arena = &terms->arena;
    const DeviceClaim *message = terms->message = message_copy(source, arena);
    terms->n_requests = message->n_requests;
    terms->requests = arena_array(arena, struct device_request, message->n_requests);
    for (size_t i = 0; i < message->n_requests; i++)
        terms->requests[i] = request_from_message(terms, message->requests[i]);
    terms->n_constraints = message->n_constraints;
    terms->constraints = arena_array(arena, struct device_constraint, message->n_constraints);
    for (size_t i = 0; i < message->n_constraints; i++) {
        const DeviceConstraint *given = message->constraints[i];
        struct device_constraint *constraint = &terms->constraints[i];
        constraint->names = arena_atoms(arena, given->requests, given->n_requests);
        constraint->n_names = given->n_requests;
        constraint->must_differ = !given->match_attribute;
        const char *attribute = constraint->must_differ ? given->distinct_attribute : given->match_attribute;
        qualified_name_split(string_or(attribute, ""), NULL, &constraint->domain, &constraint->attribute, arena);
        if (!attribute)
            terms->unsupported = "a constraint other than matchAttribute and distinctAttribute";
    }
    if (message->n_requests > CLAIM_MOST_DEVICES || message->n_constraints > CLAIM_MOST_DEVICES)
        terms->unsupported = "more than 32 requests or constraints";
}

/* The value starts with its arena. */
static void destroy_arena(const void *value)
{
    arena_free((struct arena *)value);
}

const struct allocation *allocation_from_message(const AllocationResult *message, struct arena *arena)
{
    if (!message)
        return NULL;
    const DeviceAllocation *devices = OR_EMPTY(message->devices);
    struct allocation *allocation = arena_new(arena, struct allocation);
    *allocation = (struct allocation){ arena_array(arena, struct allocated_device, devices->n_results),
                                       devices->n_results, node_selector_from_message(message->node_selector, arena),
                                       time_from_message(message->allocation_timestamp) };
    for (size_t i = 0; i < devices->n_results; i++) {
        const DeviceResult *result = devices->results[i];
        allocation->devices[i] = (struct allocated_device){
            .driver = arena_atom(arena, result->driver),
            .pool = arena_atom(arena, result->pool),
            .name = arena_atom(arena, result->device),
            .request = arena_atom(arena, result->request),
            .is_admin = result->admin_access,
            .share = string_is_empty(result->share_id) ? 0 : hash_string(result->share_id) | 1,
            .consumed = named_quantities_from_entries(result->consumed_capacity, result->n_consumed_capacity, arena),
        };
    }
    return allocation;
}

/* Of the first entry for the result's device and share; NULL unless that condition is True. */
static const Condition *find_true_condition(const ResourceClaimStatus *status, const DeviceResult *result,
                                            const char *type)
{
    for (size_t i = 0; i < status->n_devices; i++) {
        const DeviceStatus *entry = status->devices[i];
        if (!string_equals(entry->device, result->device) || !string_equals(entry->pool, result->pool) ||
            !string_equals(entry->driver, result->driver) ||
            (entry->share_id && !string_equals(entry->share_id, result->share_id)))
            continue;
        for (size_t j = 0; j < entry->n_conditions; j++)
            if (string_equals(entry->conditions[j]->type, type) && string_equals(entry->conditions[j]->status, "True"))
                return entry->conditions[j];
        return NULL;
    }
    return NULL;
}

static void read_binding_conditions(struct resource_claim *claim, const ResourceClaimStatus *status,
                                    struct arena *arena)
{
    const AllocationResult *allocation = OR_EMPTY(status->allocation);
    const DeviceAllocation *devices = OR_EMPTY(allocation->devices);
    for (size_t i = 0; i < devices->n_results && i < CLAIM_MOST_DEVICES; i++) {
        const DeviceResult *result = devices->results[i];
        for (size_t j = 0; j < result->n_binding_conditions; j++)
            claim->awaits_binding |= !find_true_condition(status, result, result->binding_conditions[j]);
        for (size_t j = 0; result->n_binding_conditions > 0 && j < result->n_binding_failure_conditions; j++) {
            const Condition *failure = find_true_condition(status, result, result->binding_failure_conditions[j]);
            if (failure && !claim->binding_failure)
                claim->binding_failure = arena_printf(arena, "reason=%.128s, message=\"%.512s\"",
                                                      string_or(failure->reason, ""), string_or(failure->message, ""));
        }
    }
}

uint64_t resource_claim_group(const struct object *object)
{
    const struct resource_claim *claim = (const struct resource_claim *)object;
    return claim->is_for_extended_resources ? hash_string(claim->controller_uid) : 0;
}

void resource_claim_convert(struct object *object, const void *message, struct arena *arena, struct arena *scratch)
{
    static struct pool pool = { .build = build_terms,
                                .destroy = destroy_arena,
                                .value_size = sizeof(struct claim_terms) };
    struct resource_claim *claim = (struct resource_claim *)object;
    const ResourceClaim *wire = message;
    const DeviceClaim *devices = OR_EMPTY(wire->spec)->devices;
    claim->terms =
        message_intern(&pool, devices ? &devices->base : message_create(&device_claim__descriptor, scratch), scratch);
    arena_defer(arena, pool_unref, claim->terms);
    const ResourceClaimStatus *status = OR_EMPTY(wire->status);
    claim->allocation = allocation_from_message(status->allocation, arena);
    claim->n_consumers = status->n_reserved_for;
    claim->consumers = arena_array(arena, const char *, status->n_reserved_for);
    for (size_t i = 0; i < status->n_reserved_for; i++)
        claim->consumers[i] = arena_strdup(arena, status->reserved_for[i]->uid);
    claim->controller_uid = arena_strdup(arena, OR_EMPTY(controller_of(wire->metadata))->uid);
    for (size_t i = 0; i < wire->metadata->n_finalizers; i++)
        claim->has_finalizer |= string_equals(wire->metadata->finalizers[i], CLAIM_FINALIZER);
    claim->is_for_extended_resources =
        claim->controller_uid &&
        string_equals(
            entries_get(wire->metadata->annotations, wire->metadata->n_annotations, ANNOTATION_EXTENDED_CLAIM), "true");
    read_binding_conditions(claim, status, arena);
}

bool allocations_equal(const struct allocation *a, const struct allocation *b)
{
    bool are_equal = a && b && a->n_devices == b->n_devices;
    for (size_t i = 0; are_equal && i < a->n_devices; i++)
        are_equal = a->devices[i].name == b->devices[i].name && a->devices[i].pool == b->devices[i].pool &&
                    a->devices[i].driver == b->devices[i].driver && a->devices[i].share == b->devices[i].share &&
                    a->devices[i].is_admin == b->devices[i].is_admin;
    return are_equal;
}

bool claim_is_reserved_for(const struct resource_claim *claim, const char *uid)
{
    for (size_t i = 0; i < claim->n_consumers; i++)
        if (string_equals(claim->consumers[i], uid))
            return true;
    return false;
}

/* Without its allocation, and with room for one more consumer. */
struct resource_claim *resource_claim_deallocated(const struct resource_claim *claim)
{
    cleanup_arena struct arena scratch = { 0 };
    struct error err;
    ObjectMeta meta = { .name = (char *)claim->meta.name,
                        .namespace_ = (char *)claim->meta.ns,
                        .uid = (char *)claim->meta.uid };
    struct resource_claim *changed = (struct resource_claim *)object_from_message(
        KIND_RESOURCE_CLAIM, &(ResourceClaim){ .metadata = &meta }, &scratch, &err);
    struct arena *arena = object_arena(&changed->meta);
    arena_defer(arena, pool_unref, changed->terms = pool_ref(claim->terms));
    changed->meta.deleting = claim->meta.deleting;
    changed->controller_uid = arena_strdup(arena, claim->controller_uid);
    changed->has_finalizer = claim->has_finalizer;
    changed->is_for_extended_resources = claim->is_for_extended_resources;
    return changed;
}

/* It has room for one more consumer. */
struct resource_claim *resource_claim_left(const struct resource_claim *claim, const char *uid)
{
    struct resource_claim *changed = resource_claim_deallocated(claim);
    struct arena *arena = object_arena(&changed->meta);
    changed->allocation = claim->allocation;
    changed->awaits_binding = claim->awaits_binding;
    changed->binding_failure = claim->binding_failure;
    if (claim->allocation)
        arena_defer(arena, object_unref, object_ref(claim));
    changed->consumers = arena_array(arena, const char *, claim->n_consumers + 1);
    for (size_t i = 0; i < claim->n_consumers; i++)
        if (!string_equals(claim->consumers[i], uid))
            changed->consumers[changed->n_consumers++] = arena_strdup(arena, claim->consumers[i]);
    return changed;
}

struct resource_claim *resource_claim_joined(const struct resource_claim *claim, const AllocationResult *allocation,
                                             const char *uid)
{
    struct resource_claim *changed = resource_claim_left(claim, uid);
    struct arena *arena = object_arena(&changed->meta);
    changed->consumers[changed->n_consumers++] = arena_strdup(arena, uid);
    changed->awaits_binding = false;
    if (!claim->allocation)
        changed->allocation = allocation_from_message(allocation, arena);
    return changed;
}

static void build_references(void *value, const void *source)
{
    struct pod_claims *claims = value;
    const ClaimsShape *shape = source;
    claims->items = arena_array(&claims->arena, struct claim_reference, shape->n_claims);
    claims->count = shape->n_claims;
    for (size_t i = 0; i < shape->n_claims; i++) {
        const PodResourceClaim *given = shape->claims[i];
        const char *template = given->resource_claim_template_name;
        claims->items[i] = (struct claim_reference){ arena_atom(&claims->arena, given->name),
                                                     arena_atom_nonempty(&claims->arena, given->resource_claim_name),
                                                     template != NULL, arena_atom_nonempty(&claims->arena, template) };
        claims->likeness = hash_combine(claims->likeness + (template != NULL),
                                        hash_string(string_or(template, string_or(given->resource_claim_name, ""))));
    }
}

const struct pod_claims *pod_claims_from_pod(const PodSpec *spec, const PodStatus *status, struct arena *scratch)
{
    static struct pool pool = { .build = build_references,
                                .destroy = destroy_arena,
                                .value_size = sizeof(struct pod_claims) };
    if (spec->n_resource_claims == 0)
        return NULL;
    cleanup(map_free) struct map statuses = { 0 };
    for (size_t i = 0; i < status->n_resource_claim_statuses; i++)
        name_index_add(&statuses, &status->resource_claim_statuses[i]->name);
    ClaimsShape shape = CLAIMS_SHAPE__INIT;
    shape.claims = arena_array(scratch, PodResourceClaim *, spec->n_resource_claims);
    for (size_t i = 0; i < spec->n_resource_claims; i++) {
        PodResourceClaim *entry = arena_copy(scratch, spec->resource_claims[i], sizeof(*entry));
        char **name = entry->resource_claim_template_name ? name_index_find(&statuses, entry->name) : NULL;
        const PodResourceClaimStatus *made = name ? CONTAINER_OF(name, PodResourceClaimStatus, name) : NULL;
        if (made)
            entry->resource_claim_name = made->resource_claim_name;
        if (!made || made->resource_claim_name)
            shape.claims[shape.n_claims++] = entry;
    }
    return shape.n_claims > 0 ? message_intern(&pool, &shape.base, scratch) : NULL;
}
