#include "api/device_claims.h"

#include "base/name_index.h"

static void read_amount(struct claim_terms *terms, struct device_ask *ask, const char *mode, int64_t count,
                        bool has_capacity)
{
    ask->takes_all = string_equals(mode, "All");
    ask->count = count > 0 ? count : 1;
    if (!ask->takes_all && !string_equals(string_or(mode, "ExactCount"), "ExactCount"))
        terms->unsupported = arena_printf(&terms->arena, "allocationMode %.63s", mode);
    if (has_capacity)
        terms->unsupported = "capacity requests";
}

static struct device_request request_from_message(struct claim_terms *terms, const DeviceRequest *message)
{
    struct arena *arena = &terms->arena;
    const char *name = arena_atom(arena, message->name);
    const ExactRequest *exact = message->exactly;
    struct device_request request = { .n_asks = exact ? 1 : message->n_first_available };
    request.asks = arena_array(arena, struct device_ask, request.n_asks);
    if (request.n_asks == 0)
        terms->unsupported = "a request with neither exactly nor firstAvailable";
    if (exact) {
        request.asks[0] = (struct device_ask){ .name = name,
                                               .request = name,
                                               .class_name = arena_atom(arena, string_or(exact->device_class_name, "")),
                                               .selectors = device_selectors_from_messages(exact->selectors,
                                                                                           exact->n_selectors, arena),
                                               .is_admin = exact->admin_access };
        read_amount(terms, request.asks, exact->allocation_mode, exact->count, exact->capacity != NULL);
    }
    for (size_t i = 0; !exact && i < request.n_asks; i++) {
        const SubRequest *sub = message->first_available[i];
        request.asks[i] =
            (struct device_ask){ .name = arena_atom(arena, arena_printf(arena, "%s/%s", name, sub->name)),
                                 .request = name,
                                 .class_name = arena_atom(arena, string_or(sub->device_class_name, "")),
                                 .selectors = device_selectors_from_messages(sub->selectors, sub->n_selectors, arena) };
        read_amount(terms, &request.asks[i], sub->allocation_mode, sub->count, sub->capacity != NULL);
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
        qualified_name_split(string_or(given->match_attribute, ""), NULL, &constraint->domain, &constraint->attribute,
                             arena);
        if (!given->match_attribute)
            terms->unsupported =
                given->distinct_attribute ? "distinctAttribute" : "a constraint other than matchAttribute";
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
                                       devices->n_results, node_selector_from_message(message->node_selector, arena) };
    for (size_t i = 0; i < devices->n_results; i++) {
        const DeviceResult *result = devices->results[i];
        allocation->devices[i] =
            (struct allocated_device){ arena_atom(arena, result->driver), arena_atom(arena, result->pool),
                                       arena_atom(arena, result->device), result->admin_access };
    }
    return allocation;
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
}

bool allocations_equal(const struct allocation *a, const struct allocation *b)
{
    bool are_equal = a && b && a->n_devices == b->n_devices;
    for (size_t i = 0; are_equal && i < a->n_devices; i++)
        are_equal = a->devices[i].name == b->devices[i].name && a->devices[i].pool == b->devices[i].pool &&
                    a->devices[i].driver == b->devices[i].driver;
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
    return changed;
}

/* It has room for one more consumer. */
struct resource_claim *resource_claim_left(const struct resource_claim *claim, const char *uid)
{
    struct resource_claim *changed = resource_claim_deallocated(claim);
    struct arena *arena = object_arena(&changed->meta);
    changed->allocation = claim->allocation;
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
