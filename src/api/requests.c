/* What a pod requests, added up over its containers as the kubelet and kube-scheduler do. */
#include "api/resources.h"
#include "base/atom.h"
#include "base/atom_set.h"
#include "base/name_index.h"
#include "base/vec.h"

#define DEFAULT_CPU (QUANTITY_UNIT / 10)
#define DEFAULT_MEMORY (QUANTITY_UNIT * 200 * 1024 * 1024)
#define ABSENT ((quantity_t)-1)

typedef VEC(const char *) name_list;

/* The containers that keep running, and the most that is needed while an init container runs. */
struct container_sum {
    quantity_t running, startup;
};

/* What the spec asks for, what the kubelet has admitted, and what it has put into effect. */
enum resize_stage {
    DESIRED,
    ALLOCATED,
    ACTUATED,
    RESIZE_STAGES
};

/* One resource, added up over a pod. */
struct total {
    const char *resource;
    quantity_t fallback; /* What scores count for a container that does not name the resource. */
    bool is_named;
    struct container_sum charged, scored_when_placed, scored_when_incoming;
    struct container_sum charged_at[RESIZE_STAGES], scored_at[RESIZE_STAGES];
    quantity_t pod_level, overhead;

    quantity_t noted[RESIZE_STAGES]; /* Of the container that is being added; in the end, of the pod's own status. */
    bool is_listed;
    struct total *next; /* Among cpu, memory and what that container names. */
};

struct totals {
    struct total *items; /* In the order of struct requests. */
    size_t count;
    struct total *listed;
    struct map statuses; /* A name index of ContainerStatus. */
    bool resize_is_infeasible;
};

static bool may_be_pod_level(const char *name)
{
    return string_equals(name, RESOURCE_CPU) || string_equals(name, RESOURCE_MEMORY) ||
           string_starts_with(name, "hugepages-");
}

static quantity_t larger(quantity_t a, quantity_t b)
{
    return a > b ? a : b;
}

/* An unreadable request counts as the largest, since guessing low could overfill a node. */
static quantity_t quantity_of(const QuantityEntry *entry)
{
    return larger(0, quantity_from_message(entry->value, QUANTITY_MAX));
}

static bool resize_is_infeasible(const PodStatus *status)
{
    for (size_t i = 0; i < status->n_conditions; i++)
        if (string_equals(status->conditions[i]->type, "PodResizePending"))
            return string_equals(status->conditions[i]->reason, "Infeasible");
    return false;
}

/* NULL for a resource that is not tracked. */
static struct total *find_total(const struct totals *totals, const char *resource)
{
    for (size_t i = 0; i < N_FIXED_REQUESTS; i++)
        if (string_equals(resource, totals->items[i].resource))
            return &totals->items[i];
    return bsearch(&resource, totals->items + N_FIXED_REQUESTS, totals->count - N_FIXED_REQUESTS, sizeof(struct total),
                   string_compare_indirect);
}

static void list_total(struct totals *totals, struct total *total)
{
    if (total->is_listed)
        return;
    total->is_listed = true;
    total->noted[DESIRED] = total->noted[ALLOCATED] = total->noted[ACTUATED] = ABSENT;
    total->next = totals->listed;
    totals->listed = total;
}

static void note_entries(struct totals *totals, QuantityEntry *const *entries, size_t count, enum resize_stage stage)
{
    for (size_t i = 0; i < count; i++) {
        struct total *total = find_total(totals, entries[i]->key);
        if (!total)
            continue;
        list_total(totals, total);
        total->noted[stage] = larger(total->noted[stage], quantity_of(entries[i]));
    }
}

static void add_to_sum(struct container_sum *sum, quantity_t request, quantity_t fallback, bool keeps_running)
{
    quantity_t with_it = sum->running + (request == ABSENT ? fallback : request);
    if (keeps_running)
        sum->running = with_it;
    else
        sum->startup = larger(sum->startup, with_it);
}

/* Touches only cpu, memory and the resources that the container names. */
static void add_container(struct totals *totals, const Container *container, bool keeps_running)
{
    list_total(totals, &totals->items[REQUEST_CPU]);
    list_total(totals, &totals->items[REQUEST_MEMORY]);
    const ResourceRequirements *resources = OR_EMPTY(container->resources);
    note_entries(totals, resources->requests, resources->n_requests, DESIRED);
    char **name = name_index_find(&totals->statuses, container->name);
    const ContainerStatus *status = name ? CONTAINER_OF(name, ContainerStatus, name) : NULL;
    status = OR_EMPTY(status);
    const ResourceRequirements *actuated = OR_EMPTY(status->resources);
    note_entries(totals, status->allocated_resources, status->n_allocated_resources, ALLOCATED);
    note_entries(totals, actuated->requests, actuated->n_requests, ACTUATED);
    bool has_grants = keeps_running && status->resources;
    for (struct total *total = take_ptr(&totals->listed); total; total = total->next) {
        quantity_t *noted = total->noted;
        quantity_t granted = has_grants ? larger(noted[ALLOCATED], noted[ACTUATED]) : ABSENT;
        quantity_t request = has_grants && totals->resize_is_infeasible ? granted : larger(noted[DESIRED], granted);
        add_to_sum(&total->charged, request, 0, keeps_running);
        add_to_sum(&total->scored_when_placed, request, total->fallback, keeps_running);
        add_to_sum(&total->scored_when_incoming, noted[DESIRED], total->fallback, keeps_running);
        total->is_named |= request != ABSENT;
        total->is_listed = false;

        if (status->n_allocated_resources == 0 && !totals->resize_is_infeasible)
            noted[ALLOCATED] = noted[DESIRED];
        if (actuated->n_requests == 0)
            noted[ACTUATED] = noted[ALLOCATED];
        for (enum resize_stage stage = 0; stage < RESIZE_STAGES; stage++) {
            add_to_sum(&total->charged_at[stage], noted[stage], 0, keeps_running);
            add_to_sum(&total->scored_at[stage], noted[stage], total->fallback, keeps_running);
        }
    }
}

/* What the kubelet reports of the pod as a whole. */
static void add_pod_status(struct totals *totals, const PodStatus *status)
{
    for (size_t i = 0; i < totals->count; i++)
        list_total(totals, &totals->items[i]);
    note_entries(totals, status->allocated_resources, status->n_allocated_resources, ALLOCATED);
    note_entries(totals, status->resources->requests, status->resources->n_requests, ACTUATED);
    bool has_both = status->n_allocated_resources > 0 && status->resources->n_requests > 0;
    for (struct total *total = totals->items; total < totals->items + totals->count; total++) {
        quantity_t granted = larger(total->noted[ALLOCATED], total->noted[ACTUATED]);
        if (total->pod_level != ABSENT)
            total->pod_level = totals->resize_is_infeasible ? granted : larger(total->pod_level, granted);
        for (enum resize_stage stage = ALLOCATED; has_both && stage < RESIZE_STAGES; stage++)
            total->charged_at[stage] = total->scored_at[stage] =
                (struct container_sum){ .running = larger(0, total->noted[stage]) };
    }
}

static void add_pod(struct totals *totals, const PodSpec *spec, const PodStatus *status)
{
    for (size_t i = 0; i < status->n_init_container_statuses; i++)
        name_index_add(&totals->statuses, &status->init_container_statuses[i]->name);
    for (size_t i = 0; i < status->n_container_statuses; i++)
        name_index_add(&totals->statuses, &status->container_statuses[i]->name);
    totals->resize_is_infeasible = resize_is_infeasible(status);
    for (size_t i = 0; i < spec->n_init_containers; i++)
        add_container(totals, spec->init_containers[i],
                      string_equals(spec->init_containers[i]->restart_policy, "Always"));
    for (size_t i = 0; i < spec->n_containers; i++)
        add_container(totals, spec->containers[i], true);
    map_free(&totals->statuses);
    for (size_t i = 0; spec->resources && i < spec->resources->n_requests; i++)
        if (may_be_pod_level(spec->resources->requests[i]->key))
            find_total(totals, spec->resources->requests[i]->key)->pod_level =
                quantity_of(spec->resources->requests[i]);
    for (size_t i = 0; i < spec->n_overhead; i++)
        if (resource_is_tracked(spec->overhead[i]->key))
            find_total(totals, spec->overhead[i]->key)->overhead = quantity_of(spec->overhead[i]);
    if (status->resources && !string_is_empty(spec->node_name))
        add_pod_status(totals, status);
}

/* max(containers + sidecars, each init container + the sidecars before it) + overhead. A pod-level request, unless it
 * is ABSENT, replaces the containers' part. */
static int64_t amount_of(const struct total *total, struct container_sum sum, quantity_t pod_level)
{
    return amount_from_quantity(total->resource, (pod_level != ABSENT ? pod_level : larger(sum.running, sum.startup)) +
                                                     larger(0, total->overhead));
}

static bool has_pod_level_requests(const PodSpec *spec)
{
    for (size_t i = 0; spec->resources && i < spec->resources->n_requests; i++)
        if (may_be_pod_level(spec->resources->requests[i]->key))
            return true;
    return false;
}

static struct request request_for(const struct total *total, bool has_pod_level)
{
    bool is_named = total->is_named || total->pod_level != ABSENT || total->overhead != ABSENT;
    return (struct request){
        .resource = atom_get(total->resource),
        .amount = amount_of(total, total->charged, total->pod_level),
        .scored_when_placed =
            amount_of(total, is_named && has_pod_level ? total->charged : total->scored_when_placed, total->pod_level),
        .scored_when_incoming = amount_of(total, total->scored_when_incoming, ABSENT),
    };
}

static struct container_sum largest_total(const struct container_sum *stages, bool resize_is_infeasible)
{
    struct container_sum largest = { 0 };
    for (enum resize_stage stage = resize_is_infeasible ? ALLOCATED : DESIRED; stage < RESIZE_STAGES; stage++)
        largest.running = larger(largest.running, larger(stages[stage].running, stages[stage].startup));
    return largest;
}

static void add_total(struct totals *totals, const char *resource, quantity_t fallback)
{
    totals->items[totals->count++] =
        (struct total){ .resource = resource, .fallback = fallback, .pod_level = ABSENT, .overhead = ABSENT };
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
    pool_ref(requests->by_totals);
}

static void release_requests(const void *value)
{
    const struct requests *requests = value;
    for (size_t i = 0; i < requests->count; i++)
        atom_unref(requests->items[i].resource);
    pool_unref(requests->by_totals);
}

/* It takes over the draft's references. */
static const struct requests *intern_requests(const struct requests *draft)
{
    static struct pool pool = { .build = retain_requests, .destroy = release_requests };
    const struct requests *requests =
        pool_intern(&pool, draft, sizeof(*draft) + draft->count * sizeof(draft->items[0]), NULL);
    release_requests(draft);
    return requests;
}

const struct requests *requests_from_amounts(struct amounts amounts, struct arena *scratch)
{
    struct requests *draft =
        arena_alloc(scratch, sizeof(*draft) + (N_FIXED_REQUESTS + amounts.count) * sizeof(draft->items[0]));
    draft->items[REQUEST_CPU].resource = atom_get(RESOURCE_CPU);
    draft->items[REQUEST_MEMORY].resource = atom_get(RESOURCE_MEMORY);
    draft->count = N_FIXED_REQUESTS;
    for (const struct amount *each = amounts.items; each < amounts.items + amounts.count; each++)
        if (each->resource == draft->items[REQUEST_CPU].resource)
            draft->items[REQUEST_CPU].amount = each->amount;
        else if (each->resource == draft->items[REQUEST_MEMORY].resource)
            draft->items[REQUEST_MEMORY].amount = each->amount;
        else
            draft->items[draft->count++] = (struct request){ atom_ref(each->resource), .amount = each->amount };
    return intern_requests(draft);
}

static struct requests *draft_requests(const struct totals *totals, bool has_pod_level, struct arena *scratch)
{
    struct requests *draft = arena_alloc(scratch, sizeof(*draft) + totals->count * sizeof(draft->items[0]));
    for (size_t i = 0; i < totals->count; i++)
        draft->items[draft->count++] = request_for(&totals->items[i], has_pod_level);
    return draft;
}

/* False if that changes nothing. */
static bool switch_to_largest_totals(struct totals *totals)
{
    bool differs = false;
    for (struct total *total = totals->items; total < totals->items + totals->count; total++) {
        struct container_sum charged = largest_total(total->charged_at, totals->resize_is_infeasible);
        struct container_sum scored = largest_total(total->scored_at, totals->resize_is_infeasible);
        differs |= charged.running != larger(total->charged.running, total->charged.startup) ||
                   scored.running != larger(total->scored_when_placed.running, total->scored_when_placed.startup);
        total->charged = charged;
        total->scored_when_placed = scored;
    }
    return differs;
}

const struct requests *requests_from_pod(const PodSpec *spec, const PodStatus *status, struct arena *scratch)
{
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

    cleanup_free struct total *items = xcalloc(N_FIXED_REQUESTS + others.count, sizeof(*items));
    struct totals totals = { .items = items };
    add_total(&totals, RESOURCE_CPU, DEFAULT_CPU);
    add_total(&totals, RESOURCE_MEMORY, DEFAULT_MEMORY);
    for (uint32_t i = 0; i < others.count; i++)
        if (i == 0 || !string_equals(others.items[i], others.items[i - 1]))
            add_total(&totals, others.items[i], 0);
    vec_free(&others);
    add_pod(&totals, spec, status);

    bool has_pod_level = has_pod_level_requests(spec);
    struct requests *draft = draft_requests(&totals, has_pod_level, scratch);
    if (switch_to_largest_totals(&totals))
        draft->by_totals = intern_requests(draft_requests(&totals, has_pod_level, scratch));
    return intern_requests(draft);
}

const struct request *requests_find(const struct requests *requests, const char *resource)
{
    const struct request *fixed = find_by_atom(requests->items, N_FIXED_REQUESTS, sizeof(*fixed), resource);
    return fixed ? fixed
                 : find_by_atom(requests->items + N_FIXED_REQUESTS, requests->count - N_FIXED_REQUESTS, sizeof(*fixed),
                                resource);
}

int64_t requests_amount(const struct requests *requests, const char *resource)
{
    const struct request *request = requests_find(requests, resource);
    return request ? request->amount : 0;
}
