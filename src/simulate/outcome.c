#include "simulate/outcome.h"

#include <time.h>

#include "base/clock.h"
#include "framework/diagnosis.h"

static int64_t cpu_time(void)
{
    struct timespec time = { 0 };
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

/* Replicas share their message. */
static const char *keep(struct outcome *outcome, struct map *kept, const char *text)
{
    const char *atom = map_get(kept, hash_string(text));
    if (!atom)
        map_put(kept, hash_string(text), (void *)(atom = arena_atom(&outcome->arena, text)));
    return atom;
}

const char *outcome_why_pending(const struct pod_info *entry, const struct sandbox *sandbox, struct arena *arena)
{
    const char *missing = sandbox_missing_template(sandbox, entry->pod, arena);
    return missing ? missing : string_or(scheduler_pending_message(entry), "it was not tried");
}

static void note_pod(struct outcome *outcome, struct pod_outcome *result, const struct applying *applying,
                     const struct preemption *preemption, struct map *kept)
{
    const struct sandbox *sandbox = applying->sandbox;
    const struct pod_info *entry = cache_find_pod(sandbox->cache, result->pod->meta.uid);
    cleanup_text struct text message = { 0 };
    cleanup_arena struct arena scratch = { 0 };
    if (preemption) {
        text_printf(&message, "Preempted by " POD_NAME_FORMAT " on %s.", POD_NAME(preemption->preemptor),
                    preemption->node);
        outcome->n_preempted++;
    }
    if (entry && entry->node)
        result->node = keep(outcome, kept, entry->node->name);
    else if (entry)
        text_join(&message, " ", outcome_why_pending(entry, sandbox, &scratch));
    if (result->node)
        result->devices = devices_of_pod(sandbox->cache, result->pod, &outcome->arena);
    else
        applying_explain(applying, result->pod, &message);
    result->message = message.length > 0 ? keep(outcome, kept, message.bytes) : NULL;
    struct refusal refusal = entry && !preemption ? scheduler_pending_refusal(entry) : (struct refusal){ 0 };
    result->topic = refusal.topic ? hash_combine(refusal.topic, map_key(refusal.remarks)) : map_key(result->message);
    result->is_scheduled = !result->pod->node_name || preemption || !result->node;
    outcome->n_scheduled += result->is_scheduled;
    outcome->n_pending += !result->node;
    outcome->n_moved += result->node && result->previous && result->node != result->previous;
}

static void note_pods(struct outcome *outcome, const struct snapshot *snapshot, const struct map *origins,
                      const struct applying *applying)
{
    const object_list *pods = &snapshot->objects[KIND_POD];
    cleanup(map_free) struct map preempted = { 0 };
    cleanup(map_free) struct map kept = { 0 };
    vec_for_each (preemption, &applying->sandbox->preemptions)
        map_put(&preempted, hash_string(preemption->victim->meta.uid), preemption);
    outcome->pods = arena_array(&outcome->arena, struct pod_outcome, pods->count);
    for (uint32_t place = 0; place < pods->count; place++) {
        const struct pod *pod = (const struct pod *)pods->items[place];
        const struct pod *successor = applying_successor(applying, pod);
        const char *origin = successor ? NULL : map_get(origins, place);
        pod = successor ? successor : pod;
        const struct preemption *preemption = map_get(&preempted, hash_string(pod->meta.uid));
        if (pod->finished || (pod->meta.deleting && (!pod->node_name || preemption)) ||
            applying_has_left_out(applying, pod))
            continue;
        struct pod_outcome *result = &outcome->pods[outcome->n_pods++];
        *result = (struct pod_outcome){ .pod = pod, .previous = pod->node_name ? pod->node_name : origin };
        note_pod(outcome, result, applying, preemption, &kept);
    }
}

static int compare_nodes(const void *a, const void *b)
{
    return strcmp(((const struct node_outcome *)a)->node->meta.name, ((const struct node_outcome *)b)->node->meta.name);
}

/* Every class stands for a resource, which is of no interest unless some pod requests it. `hidden` is a set of atoms.
 */
static void find_hidden(struct map *hidden, const struct columns *columns, const struct snapshot *snapshot)
{
    map_for_each (const struct column, column, &columns->by_resource)
        if (column_is_of_unused_class(columns, column))
            map_put(hidden, map_key(column->resource), hidden);
    snapshot_for_each (struct pod, pod, snapshot, KIND_POD)
        for (size_t i = N_FIXED_REQUESTS; hidden->count > 0 && i < pod->requests->count; i++)
            map_remove(hidden, map_key(pod->requests->items[i].resource));
}

static void note_uses(struct node_outcome *result, const struct columns *columns, uint32_t slot,
                      const struct map *hidden, struct arena *arena)
{
    const struct allocatable *allocatable = result->node->allocatable;
    VEC(const char *) resources = { 0 };
    for (size_t i = 0; i < allocatable->count; i++)
        vec_push(&resources, allocatable->items[i].resource);
    map_for_each (const struct column, column, &columns->by_resource)
        if (column_counts_devices(column, slot) && !map_get(hidden, map_key(column->resource)))
            vec_push(&resources, arena_atom(arena, column->resource));
    result->uses = arena_array(arena, struct resource_use, resources.count);
    vec_for_each (resource, &resources) {
        struct column_cell cell = columns_at(columns, *resource, slot);
        if (cell.requested > 0 && cell.allocatable > 0)
            result->uses[result->n_uses++] = (struct resource_use){ *resource, cell.requested, cell.allocatable };
    }
    vec_free(&resources);
}

static void note_nodes(struct outcome *outcome, const struct cache *cache, struct bitset usable,
                       const struct map *hidden)
{
    outcome->nodes = arena_array(&outcome->arena, struct node_outcome, cache->n_nodes);
    bitset_for_each (slot, cache->nodes) {
        const struct node_info *node = cache->by_slot[slot];
        struct node_outcome *result = &outcome->nodes[outcome->n_nodes++];
        *result = (struct node_outcome){ .node = node->object,
                                         .n_pods = node->pods.count,
                                         .is_usable = bitset_has(usable, slot) };
        note_uses(result, &cache->columns, slot, hidden, &outcome->arena);
        vec_for_each (entry, &node->pods)
            result->is_in_use |=
                (*entry)->pod->owner_kind != OWNER_DAEMON_SET && (*entry)->pod->owner_kind != OWNER_NODE;
        outcome->n_in_use += result->is_in_use;
    }
    qsort(outcome->nodes, outcome->n_nodes, sizeof(*outcome->nodes), compare_nodes);
}

static int compare_capacities(const void *first, const void *second)
{
    return resource_compare(((const struct capacity *)first)->resource, ((const struct capacity *)second)->resource);
}

static void note_capacities(struct outcome *outcome, const struct columns *columns, struct bitset usable,
                            const struct map *hidden)
{
    outcome->capacities = arena_array(&outcome->arena, struct capacity, columns->by_resource.count);
    map_for_each (const struct column, column, &columns->by_resource) {
        if (map_get(hidden, map_key(column->resource)))
            continue;
        double allocatable = 0;
        bitset_for_each (slot, usable)
            allocatable += (double)column->allocatable[slot];
        outcome->capacities[outcome->n_capacities++] =
            (struct capacity){ arena_atom(&outcome->arena, column->resource),
                               allocatable / (column == columns->cpu ? 1000 : 1),
                               column_total_free(columns, column, usable) };
    }
    qsort(outcome->capacities, outcome->n_capacities, sizeof(*outcome->capacities), compare_capacities);
}

static int compare_gangs(const void *first, const void *second)
{
    const struct gang_summary *a = first, *b = second;
    return a->ns != b->ns ? strcmp(a->ns, b->ns) : strcmp(a->name, b->name);
}

static void note_gangs(struct outcome *outcome, const struct cache *cache)
{
    outcome->gangs = arena_array(&outcome->arena, struct gang_summary, cache->gangs.count);
    map_for_each (const struct gang, gang, &cache->gangs) {
        const struct pod *first = NULL;
        map_for_each (const struct pod_info, entry, &gang->members)
            first = !first || strcmp(entry->pod->meta.name, first->meta.name) < 0 ? entry->pod : first;
        outcome->gangs[outcome->n_gangs++] = gang_summary_of(cache, first, &outcome->arena);
    }
    qsort(outcome->gangs, outcome->n_gangs, sizeof(*outcome->gangs), compare_gangs);
}

static int compare_quotas(const void *first, const void *second)
{
    return strcmp(((const struct quota_summary *)first)->ns, ((const struct quota_summary *)second)->ns);
}

static void note_quotas(struct outcome *outcome, const struct cache *cache)
{
    outcome->quotas = arena_array(&outcome->arena, struct quota_summary, cache->quotas.count);
    map_for_each (const struct quota, quota, &cache->quotas)
        outcome->quotas[outcome->n_quotas++] = quota_summary_of(cache, quota, NULL, 0, &outcome->arena);
    qsort(outcome->quotas, outcome->n_quotas, sizeof(*outcome->quotas), compare_quotas);
    outcome->queues = queue_summaries(cache, &outcome->arena);
    outcome->n_queues = cache->queues.count;
}

static void note_state(struct outcome *outcome, const struct snapshot *snapshot, const struct map *origins,
                       const struct applying *applying, const struct config *config)
{
    const struct sandbox *sandbox = applying->sandbox;
    struct bitset usable = cache_usable_nodes(sandbox->cache, config->scheduler.pool, &outcome->arena);
    note_pods(outcome, snapshot, origins, applying);
    cleanup(map_free) struct map hidden = { 0 };
    find_hidden(&hidden, &sandbox->cache->columns, snapshot);
    note_nodes(outcome, sandbox->cache, usable, &hidden);
    note_capacities(outcome, &sandbox->cache->columns, usable, &hidden);
    outcome->drivers = driver_summaries(sandbox->cache, usable, &outcome->n_drivers, &outcome->arena);
    note_gangs(outcome, sandbox->cache);
    note_quotas(outcome, sandbox->cache);
}

void outcome_observe(struct outcome *outcome, const struct snapshot *snapshot, const struct config *config)
{
    cleanup(sandbox_destroy) struct sandbox *sandbox = snapshot_open_sandbox(snapshot, config);
    note_state(outcome, snapshot, &(struct map){ 0 }, &(struct applying){ .sandbox = sandbox }, config);
}

void outcome_simulate(struct outcome *outcome, const struct scenario *scenario, const struct config *config)
{
    cleanup(sandbox_destroy) struct sandbox *sandbox = snapshot_open_sandbox(scenario->manifests->snapshot, config);
    cleanup(applying_free) struct applying applying = { 0 };
    int64_t started = cpu_time();
    applying_run(&applying, scenario->manifests, sandbox);
    outcome->cpu_time = cpu_time() - started;
    outcome->n_attempts = sandbox->n_attempts;
    note_state(outcome, scenario->manifests->snapshot, &scenario->origins, &applying, config);
    if (scenario->filler)
        outcome_fill(outcome, scenario, &applying);
}

const char *capacity_describe(const char *resource, double amount, struct arena *arena)
{
    double whole = string_equals(resource, RESOURCE_CPU) ? amount * 1000 + 0.5 : amount;
    return amount_describe(resource, whole < 0x1p63 ? (int64_t)whole : INT64_MAX, false, arena);
}

static int compare_groups(const void *first, const void *second)
{
    const struct pending_group *a = first, *b = second;
    return a->count != b->count ? (a->count > b->count ? -1 : 1) : a->first < b->first ? -1 : 1;
}

struct pending_group *outcome_pending_groups(const struct outcome *outcome, struct arena *arena)
{
    struct pending_group *groups = arena_array(arena, struct pending_group, outcome->n_pending + 1);
    cleanup(map_free) struct map by_message = { 0 };
    for (const struct pod_outcome *each = outcome->pods; each < outcome->pods + outcome->n_pods; each++) {
        if (each->node)
            continue;
        uint64_t key = each->topic;
        struct pending_group *group = map_get(&by_message, key);
        if (!group) {
            group = &groups[by_message.count];
            group->first = each;
            map_put(&by_message, key, group);
        }
        group->count++;
    }
    qsort(groups, by_message.count, sizeof(*groups), compare_groups);
    return groups;
}
