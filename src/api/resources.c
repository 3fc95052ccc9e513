#include "api/resources.h"

#include <inttypes.h>

#include "base/atom.h"
#include "base/text.h"
#include "base/vec.h"

#define DEFAULT_CPU (QUANTITY_UNIT / 10)
#define DEFAULT_MEMORY (QUANTITY_UNIT * 200 * 1024 * 1024)
#define ABSENT ((quantity_t)-1)

typedef VEC(const char *) name_list;

/* How to add up one resource over a pod. */
struct reckoning {
    const PodSpec *spec;
    const PodStatus *status;
    const char *resource;
    bool pod_level;      /* spec.resources replaces the containers' sum. */
    bool resize;         /* What the kubelet has granted counts too. */
    quantity_t fallback; /* For a container that does not name the resource. */
};

bool resource_is_extended(const char *name)
{
    return strchr(name, '/') && !strstr(name, "kubernetes.io/") && !string_starts_with(name, "requests.");
}

bool resource_is_scalar(const char *name)
{
    return resource_is_extended(name) || strstr(name, "kubernetes.io/") || string_starts_with(name, "hugepages-") ||
           string_starts_with(name, "attachable-volumes-");
}

static bool is_tracked(const char *name)
{
    return string_equals(name, RESOURCE_CPU) || string_equals(name, RESOURCE_MEMORY) ||
           string_equals(name, RESOURCE_EPHEMERAL) || resource_is_scalar(name);
}

static bool may_be_pod_level(const char *name)
{
    return string_equals(name, RESOURCE_CPU) || string_equals(name, RESOURCE_MEMORY) ||
           string_starts_with(name, "hugepages-");
}

static quantity_t larger(quantity_t a, quantity_t b)
{
    return a > b ? a : b;
}

static int64_t round_up(const char *resource, quantity_t quantity)
{
    return string_equals(resource, RESOURCE_CPU) ? quantity_to_millis(quantity) : quantity_to_units(quantity);
}

/* An unreadable request counts as the largest, since guessing low could overfill a node. */
static quantity_t find(QuantityEntry *const *entries, size_t count, const char *resource)
{
    for (size_t i = 0; i < count; i++)
        if (string_equals(entries[i]->key, resource))
            return larger(0, quantity_from_message(entries[i]->value, QUANTITY_MAX));
    return ABSENT;
}

static quantity_t find_request(const ResourceRequirements *resources, const char *resource)
{
    return resources ? find(resources->requests, resources->n_requests, resource) : ABSENT;
}

static const ContainerStatus *find_status(const PodStatus *status, const char *name)
{
    for (size_t i = 0; i < status->n_init_container_statuses; i++)
        if (string_equals(status->init_container_statuses[i]->name, name))
            return status->init_container_statuses[i];
    for (size_t i = 0; i < status->n_container_statuses; i++)
        if (string_equals(status->container_statuses[i]->name, name))
            return status->container_statuses[i];
    return NULL;
}

static bool resize_is_infeasible(const PodStatus *status)
{
    for (size_t i = 0; i < status->n_conditions; i++)
        if (string_equals(status->conditions[i]->type, "PodResizePending"))
            return string_equals(status->conditions[i]->reason, "Infeasible");
    return false;
}

/* Sets *named if the container names the resource. */
static quantity_t container_request(const struct reckoning *how, const Container *container, bool keeps_running,
                                    bool *named)
{
    quantity_t request = find_request(container->resources, how->resource);
    const ContainerStatus *status = how->resize && keeps_running ? find_status(how->status, container->name) : NULL;
    if (status && status->resources) {
        quantity_t granted = larger(find_request(status->resources, how->resource),
                                    find(status->allocated_resources, status->n_allocated_resources, how->resource));
        request = resize_is_infeasible(how->status) ? granted : larger(request, granted);
    }
    *named |= request != ABSENT;
    return request == ABSENT ? how->fallback : request;
}

/* max(containers + sidecars, each init container + the sidecars before it) + overhead. */
static int64_t reckon(struct reckoning how, bool *named)
{
    quantity_t running = 0, startup = 0;
    for (size_t i = 0; i < how.spec->n_init_containers; i++) {
        const Container *container = how.spec->init_containers[i];
        if (string_equals(container->restart_policy, "Always"))
            running += container_request(&how, container, true, named);
        else
            startup = larger(startup, running + container_request(&how, container, false, named));
    }
    for (size_t i = 0; i < how.spec->n_containers; i++)
        running += container_request(&how, how.spec->containers[i], true, named);
    quantity_t whole = how.pod_level ? find_request(how.spec->resources, how.resource) : ABSENT;
    quantity_t overhead = find(how.spec->overhead, how.spec->n_overhead, how.resource);
    *named |= whole != ABSENT || overhead != ABSENT;
    return round_up(how.resource, (whole != ABSENT ? whole : larger(running, startup)) + larger(0, overhead));
}

static bool has_pod_level_requests(const PodSpec *spec)
{
    for (size_t i = 0; spec->resources && i < spec->resources->n_requests; i++)
        if (may_be_pod_level(spec->resources->requests[i]->key))
            return true;
    return false;
}

static struct request request_for(const PodSpec *spec, const PodStatus *status, const char *resource,
                                  quantity_t fallback)
{
    struct reckoning how = { spec, status, resource, .pod_level = may_be_pod_level(resource), .resize = true };
    bool named = false;
    struct request request = { .resource = atom_get(resource), .amount = reckon(how, &named) };
    how.fallback = fallback;
    bool defaults_apply = fallback > 0 && !(named && has_pod_level_requests(spec));
    request.scored_when_placed = defaults_apply ? reckon(how, &named) : request.amount;
    how.pod_level = how.resize = false;
    request.scored_when_incoming = reckon(how, &named);
    return request;
}

static void collect_names(name_list *names, QuantityEntry *const *entries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (string_equals(entries[i]->key, RESOURCE_EPHEMERAL) || resource_is_scalar(entries[i]->key))
            vec_push(names, entries[i]->key);
}

static void collect_requested(name_list *names, const ResourceRequirements *resources)
{
    if (resources)
        collect_names(names, resources->requests, resources->n_requests);
}

static void collect_granted(name_list *names, ContainerStatus *const *statuses, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        collect_requested(names, statuses[i]->resources);
        collect_names(names, statuses[i]->allocated_resources, statuses[i]->n_allocated_resources);
    }
}

static void retain_requests(void *value, UNUSED const void *source)
{
    const struct requests *requests = value;
    for (size_t i = 0; i < requests->count; i++)
        atom_ref(requests->items[i].resource);
}

static void release_requests(const void *value)
{
    const struct requests *requests = value;
    for (size_t i = 0; i < requests->count; i++)
        atom_unref(requests->items[i].resource);
}

const struct requests *requests_from_pod(const PodSpec *spec, const PodStatus *status, struct arena *scratch)
{
    static struct pool pool = { .build = retain_requests, .destroy = release_requests };
    name_list others = { 0 };
    for (size_t i = 0; i < spec->n_init_containers; i++)
        collect_requested(&others, spec->init_containers[i]->resources);
    for (size_t i = 0; i < spec->n_containers; i++)
        collect_requested(&others, spec->containers[i]->resources);
    collect_granted(&others, status->init_container_statuses, status->n_init_container_statuses);
    collect_granted(&others, status->container_statuses, status->n_container_statuses);
    collect_requested(&others, spec->resources);
    collect_names(&others, spec->overhead, spec->n_overhead);
    vec_sort(&others, string_compare_indirect);

    struct requests *draft = arena_alloc(scratch, sizeof(*draft) + (2 + others.count) * sizeof(draft->items[0]));
    draft->items[draft->count++] = request_for(spec, status, RESOURCE_CPU, DEFAULT_CPU);
    draft->items[draft->count++] = request_for(spec, status, RESOURCE_MEMORY, DEFAULT_MEMORY);
    for (uint32_t i = 0; i < others.count; i++)
        if (i == 0 || !string_equals(others.items[i], others.items[i - 1]))
            draft->items[draft->count++] = request_for(spec, status, others.items[i], 0);
    vec_free(&others);
    const struct requests *requests =
        pool_intern(&pool, draft, sizeof(*draft) + draft->count * sizeof(draft->items[0]), NULL);
    release_requests(draft);
    return requests;
}

const struct request *requests_find(const struct requests *requests, const char *resource)
{
    for (size_t i = 0; i < requests->count; i++)
        if (requests->items[i].resource == resource)
            return &requests->items[i];
    return NULL;
}

int64_t requests_amount(const struct requests *requests, const char *resource)
{
    const struct request *request = requests_find(requests, resource);
    return request ? request->amount : 0;
}

static void retain_allocatable(void *value, UNUSED const void *source)
{
    const struct allocatable *allocatable = value;
    for (size_t i = 0; i < allocatable->count; i++)
        atom_ref(allocatable->items[i].resource);
}

static void release_allocatable(const void *value)
{
    const struct allocatable *allocatable = value;
    for (size_t i = 0; i < allocatable->count; i++)
        atom_unref(allocatable->items[i].resource);
}

const struct allocatable *allocatable_from_node(const NodeStatus *status, struct arena *scratch)
{
    static struct pool pool = { .build = retain_allocatable, .destroy = release_allocatable };
    struct allocatable *draft = arena_alloc(scratch, sizeof(*draft) + status->n_allocatable * sizeof(draft->items[0]));
    for (size_t i = 0; i < status->n_allocatable; i++) {
        const char *name = status->allocatable[i]->key;
        int64_t amount = round_up(name, quantity_from_message(status->allocatable[i]->value, 0));
        if (amount > 0 && (is_tracked(name) || string_equals(name, RESOURCE_PODS)))
            draft->items[draft->count++] = (struct amount){ atom_get(name), amount - (amount == AMOUNT_TOO_LARGE) };
    }
    qsort(draft->items, draft->count, sizeof(draft->items[0]), string_compare_indirect);
    const struct allocatable *allocatable =
        pool_intern(&pool, draft, sizeof(*draft) + draft->count * sizeof(draft->items[0]), NULL);
    release_allocatable(draft);
    return allocatable;
}

int64_t allocatable_amount(const struct allocatable *allocatable, const char *resource)
{
    for (size_t i = 0; i < allocatable->count; i++)
        if (allocatable->items[i].resource == resource)
            return allocatable->items[i].amount;
    return 0;
}

struct amounts amounts_from_entries(QuantityEntry *const *entries, size_t count, struct arena *arena)
{
    struct amounts amounts = { arena_array(arena, struct amount, count), count };
    for (size_t i = 0; i < count; i++)
        amounts.items[i] = (struct amount){ arena_atom(arena, entries[i]->key),
                                            round_up(entries[i]->key, quantity_from_message(entries[i]->value, 0)) };
    qsort(amounts.items, count, sizeof(*amounts.items), string_compare_indirect);
    return amounts;
}

const struct amount *amounts_find(struct amounts amounts, const char *resource)
{
    for (size_t i = 0; i < amounts.count; i++)
        if (amounts.items[i].resource == resource)
            return &amounts.items[i];
    return NULL;
}

bool amounts_equal(struct amounts a, struct amounts b)
{
    return a.count == b.count && (a.count == 0 || memcmp(a.items, b.items, a.count * sizeof(*a.items)) == 0);
}

const char *amount_describe(const char *resource, int64_t amount, bool exact, struct arena *arena)
{
    if (string_equals(resource, RESOURCE_CPU))
        return amount < 1000 && amount > 0 ? arena_printf(arena, "%" PRId64 "m", amount)
                                           : arena_printf(arena, "%.15g", (double)amount / 1000);
    bool is_bytes = string_equals(resource, RESOURCE_MEMORY) || string_equals(resource, RESOURCE_EPHEMERAL) ||
                    string_equals(resource, "storage") || string_starts_with(resource, "hugepages-");
    int power = 0;
    while (is_bytes && power < 6 && amount >> (10 * power + 10) > 0 &&
           !(exact && amount % (INT64_C(1) << (10 * power + 10))))
        power++;
    if (power == 0)
        return arena_printf(arena, "%" PRId64, amount);
    int64_t hundredths = (int64_t)((__int128)amount * 100 >> 10 * power);
    return arena_printf(arena, "%.15g%ci", (double)hundredths / 100, "KMGTPE"[power - 1]);
}
