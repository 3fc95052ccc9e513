/* Who takes part in an attempt to start a gang, and in what order. */
#include <sys/param.h>

#include "plugins/gangs/gangs.h"

static struct verdict too_few(const struct lineup *lineup, uint32_t n_ready)
{
    uint32_t n_members = lineup->gang->members.count;
    struct arena *arena = lineup->first_pod->scratch;
    const char *others = n_members == n_ready ? ""
                                              : arena_printf(arena, "; %u more are gated or name another scheduler",
                                                             n_members - n_ready);
    return UNRESOLVABLE(
        arena_printf(arena, "gang %s is waiting for more pods: it has %u of the %u that must start together%s.",
                     lineup->name, n_ready, lineup->terms.minimum, others));
}

struct verdict lineup_gather(struct lineup *lineup)
{
    struct cycle *first_pod = lineup->first_pod;
    const struct gang *gang = lineup->gang;
    uint32_t minimum = lineup->terms.minimum;
    uint32_t n_done = cache_count_succeeded(first_pod->cache, first_pod->pod);
    int64_t now = scheduler_now(first_pod->scheduler), ready_at = lineup->record->rests_until;
    if (gang->members.count + n_done < minimum)
        ready_at = lineup->record->last_joined + scheduler_waits(first_pod->scheduler)->for_members;
    if (ready_at > now)
        return cycle_defer(first_pod, ready_at);

    ready_at = 0;
    map_for_each (const struct pod_info, entry, &gang->members)
        if (group_cycle_can_take(entry))
            ready_at = MAX(ready_at, group_cycle_can_take_at(first_pod, entry));
    if (ready_at > now)
        return cycle_defer(first_pod, ready_at);

    struct group_cycle *group_cycle = lineup->group_cycle = group_cycle_open(first_pod, lineup->self);
    map_for_each (struct pod_info, entry, &gang->members)
        if (entry == first_pod->entry || group_cycle_can_take(entry))
            group_cycle_add(group_cycle, entry);
    vec_sort(&group_cycle->members, compare_member_names);
    uint32_t n_ready = gang->n_placed + group_cycle->members.count;
    ready_at = lineup->record->last_joined + scheduler_waits(first_pod->scheduler)->for_claims;
    if (n_ready + n_done < minimum && n_ready < gang->members.count && first_pod->pod->claims && ready_at > now)
        return cycle_defer(first_pod, ready_at);
    if (n_ready + n_done < minimum)
        return too_few(lineup, n_ready);
    lineup->need = MIN(minimum - gang->n_placed, group_cycle->members.count);

    return OK;
}

struct ranked_shape {
    VEC(struct member *) members;
    struct bitset options;
    uint32_t n_options;
    int64_t *device_copies;
    double size;
};

/* The largest share of that node that it takes. */
static double size_of(const struct cache *cache, const struct pod *pod, uint32_t slot)
{
    double size = 0;
    for (size_t i = 0; slot != BITSET_END && i < pod->requests->count; i++) {
        const struct column *column = columns_find(&cache->columns, pod->requests->items[i].resource);
        if (column && column->allocatable[slot] > 0)
            size = MAX(size, (double)pod->requests->items[i].amount / (double)column->allocatable[slot]);
    }
    return size;
}

/* A shape that fits nowhere yet may be waiting for another's company, so it goes last. */
static int compare_shapes(const void *first, const void *second)
{
    const struct ranked_shape *a = first, *b = second;
    if (a->n_options != b->n_options)
        return a->n_options - 1 < b->n_options - 1 ? -1 : 1;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return compare_member_names(a->members.items, b->members.items);
}

static uint64_t shape_key(const struct pod *pod)
{
    const uint64_t parts[] = { map_key(pod->requests), map_key(pod->node_rules),         map_key(pod->constraints),
                               map_key(pod->volumes),  pod_claims_likeness(pod->claims), (uint64_t)pod->priority };
    return hash_bytes(parts, sizeof(parts));
}

static bool has_hold(const struct node_info *node)
{
    vec_for_each (nominee, &node->nominees)
        if ((*nominee)->nomination == NOMINATION_PRIVATE)
            return true;
    return false;
}

static struct verdict survey(struct lineup *lineup, struct ranked_shape *shape)
{
    struct member *sample = shape->members.items[0];
    struct verdict verdict = group_cycle_filter(lineup->group_cycle, sample);
    shape->options = bitset_clone(lineup->first_pod->scratch, sample->cycle->filtered->nodes);
    shape->n_options = bitset_count(shape->options);
    vec_for_each (member, &shape->members) /* A hold may keep the sample from the node that another has evicted for. */
        if (is_nominated_publicly((*member)->entry) && (*member)->entry->nominated->object &&
            has_hold((*member)->entry->nominated))
            bitset_add(shape->options, (*member)->entry->nominated->slot);
    if (sample->entry->pod->claims && (lineup->terms.required_topology || lineup->terms.preferred_topology)) {
        shape->device_copies = arena_array(lineup->first_pod->scratch, int64_t, lineup->first_pod->cache->n_slots);
        bitset_for_each (each, shape->options)
            shape->device_copies[each] = cycle_count_copies(sample->cycle, lineup->first_pod->cache->by_slot[each]);
    }
    uint32_t slot = UINT32_MAX;
    bitset_for_each (each, shape->options) /* By name, so that the order in which nodes came does not matter. */
        if (slot == UINT32_MAX ||
            lineup->first_pod->cache->name_hashes[each] < lineup->first_pod->cache->name_hashes[slot])
            slot = each;
    shape->size = size_of(lineup->first_pod->cache, sample->entry->pod, slot);
    return verdict_rejects(verdict) ? OK : verdict;
}

struct verdict lineup_arrange(struct lineup *lineup)
{
    struct group_cycle *group_cycle = lineup->group_cycle;
    struct ranked_shape *ranked =
        arena_array(lineup->first_pod->scratch, struct ranked_shape, group_cycle->members.count);
    cleanup(map_free) struct map by_key = { 0 };
    size_t count = 0;
    vec_for_each (member, &group_cycle->members) {
        uint64_t key = shape_key((*member)->entry->pod);
        struct ranked_shape *shape = map_get(&by_key, key);
        if (!shape || !members_are_alike(shape->members.items[0], *member))
            map_put(&by_key, key, shape = &ranked[count++]);
        vec_push(&shape->members, *member);
    }
    lineup_begin(lineup);
    group_cycle->is_dry_run = group_cycle->waives_quota = true;
    struct verdict verdict = group_cycle_brief(group_cycle);
    for (size_t i = 0; i < count && verdict.code == VERDICT_OK; i++)
        verdict = survey(lineup, &ranked[i]);
    group_cycle_end(group_cycle);
    qsort(ranked, count, sizeof(*ranked), compare_shapes);

    lineup->shapes = arena_array(lineup->first_pod->scratch, struct shape, count);
    lineup->n_shapes = count;
    group_cycle->members.count = 0;
    for (size_t i = 0; i < count; i++) {
        lineup->shapes[i] = (struct shape){ group_cycle->members.count, ranked[i].members.count, ranked[i].options,
                                            ranked[i].device_copies };
        vec_for_each (member, &ranked[i].members)
            vec_push(&group_cycle->members, *member);
        vec_free(&ranked[i].members);
    }
    return verdict;
}

bool lineup_has_evicted(const struct lineup *lineup)
{
    vec_for_each (member, &lineup->group_cycle->members)
        if (is_nominated_publicly((*member)->entry))
            return true;
    return false;
}

/* The lowest priority has the most nominees before it. One that was evicted for has no holds before it. */
static bool speaks_for_the_gang(const struct pod_info *entry, const struct pod_info *rather_than)
{
    return entry->pod->priority != rather_than->pod->priority
               ? entry->pod->priority < rather_than->pod->priority
               : is_nominated_publicly(entry) && !is_nominated_publicly(rather_than);
}

static int compare_amounts(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

struct demand *lineup_least_demand(const struct lineup *lineup)
{
    struct arena *arena = lineup->first_pod->scratch;
    struct member *const *members = lineup->group_cycle->members.items;
    uint32_t count = lineup->group_cycle->members.count;
    const struct pod_info *asker = members[0]->entry;
    for (uint32_t i = 1; i < count; i++)
        if (speaks_for_the_gang(members[i]->entry, asker))
            asker = members[i]->entry;
    struct demand demand = demand_of(lineup->first_pod->cache, asker, arena);
    demand.is_of_gang = true;
    for (uint32_t i = 0; i < count; i++)
        demand_add(&demand, members[i]->entry->pod, arena);
    int64_t *amounts = arena_array(arena, int64_t, count);
    size_t n_lines = 0;
    for (const struct usage_line *line = demand.lines; line < demand.lines + demand.n_lines; line++) {
        struct usage_line least = { .resource = line->resource };
        for (uint32_t i = 0; i < count; i++)
            amounts[i] = requests_amount(members[i]->entry->pod->requests, line->resource);
        qsort(amounts, count, sizeof(*amounts), compare_amounts);
        for (size_t i = 0; i < lineup->need; i++)
            least.used += amounts[i];
        if (least.used > 0)
            demand.lines[n_lines++] = least;
    }
    demand.n_lines = n_lines;
    return arena_copy(arena, &demand, sizeof(demand));
}

/* A gang that starves must not keep one that is half started from finishing, or it could wait for that one's room. */
static void lift_holds_of_others(const struct lineup *lineup)
{
    const struct cache *cache = lineup->first_pod->cache;
    map_for_each (const struct record, record, &((struct records *)lineup->self->shared)->holders) {
        const struct gang *holder = cache_find_gang(cache, record->key);
        if (!holder || holder == lineup->gang || holder->n_placed > 0)
            continue;
        map_for_each (struct pod_info, entry, &holder->members)
            if (entry->nomination == NOMINATION_PRIVATE && entry->pod->priority <= lineup->first_pod->pod->priority)
                trial_lift_nomination(&lineup->group_cycle->trial, entry);
    }
}

void lineup_begin(void *context)
{
    const struct lineup *lineup = context;
    group_cycle_begin(lineup->group_cycle);
    vec_for_each (stand_in, &lineup->record->stand_ins)
        trial_lift_nomination(&lineup->group_cycle->trial, &(*stand_in)->entry);
    if (lineup->n_placed_before > 0)
        lift_holds_of_others(lineup);
}

/* Nominations hold only the members' share, so victims' replacements may take as much again from the rest. */
static double available(const struct lineup *lineup, const char *resource)
{
    const struct cache *cache = lineup->first_pod->cache;
    const struct column *column = columns_find(&cache->columns, resource);
    const struct group_cycle *group_cycle = lineup->group_cycle;
    if (!column)
        return 0;
    double share = 0, rest = 0;
    bitset_for_each (slot, cache->nodes)
        rest += (double)MAX(column_free(column, slot), 0);
    vec_for_each (member, &group_cycle->members)
        share += (*member)->entry->node ? (double)column_charge(&cache->columns, column, (*member)->entry->pod) : 0;
    if (group_cycle->is_dry_run && !group_cycle->only_waits)
        vec_for_each (step, &group_cycle->trial.steps)
            rest -= step->entry->node ? 0 : (double)column_charge(&cache->columns, column, step->entry->pod);
    return share + MAX(rest, 0);
}

struct verdict lineup_check_room(void *context)
{
    const struct lineup *lineup = context;
    struct amounts room = lineup->n_placed_before == 0 ? lineup->terms.room : (struct amounts){ 0 };
    for (size_t i = 0; i < room.count; i++)
        if (available(lineup, room.items[i].resource) < (double)room.items[i].amount)
            return UNSCHEDULABLE(arena_printf(
                lineup->first_pod->scratch, "resource gap: its minResources ask for %s %s, and less is free.",
                amount_describe(room.items[i].resource, room.items[i].amount, true, lineup->first_pod->scratch),
                room.items[i].resource));
    return OK;
}
