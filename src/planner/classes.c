/* Which members are alike, and the order in which they are placed: those with the least choice first. */
#include <sys/param.h>

#include "planner/internal.h"

static bool counts_on_pods(const struct pod *pod)
{
    return pod->constraints->terms[TERM_ATTRACTS].count + pod->constraints->spread.count > 0;
}

/* If not, as many like members fit in one order as in any other. */
static bool looks_at_pods(const struct pod *pod)
{
    bool looks = counts_on_pods(pod) || pod->constraints->terms[TERM_REPELS].count > 0;
    looks |= pod->common->volumes != NULL; /* The first may tie a shared claim to its node. */
    for (size_t i = 0; pod->common->claims && i < pod->common->claims->count; i++)
        looks |= !pod->common->claims->items[i].is_from_template;
    return looks;
}

static int highest_first(const void *a, const void *b)
{
    return (*(const int32_t *)a < *(const int32_t *)b) - (*(const int32_t *)a > *(const int32_t *)b);
}

int32_t lowest_priority_needed(const struct group_cycle *members, size_t need)
{
    cleanup_free int32_t *priorities = xcalloc(members->members.count, sizeof(*priorities));
    for (uint32_t i = 0; i < members->members.count; i++)
        priorities[i] = members->members.items[i]->entry->pod->rank;
    qsort(priorities, members->members.count, sizeof(*priorities), highest_first);
    return priorities[need - 1];
}

bool plan_requires(const struct plan *plan, const struct member_class *class)
{
    return plan->selects_by_parts ? class->is_required : class->sample->entry->pod->rank > plan->lowest_priority;
}

struct verdict classes_collect(struct plan *plan)
{
    if (plan->cursor == 0) {
        plan->n_members = plan->n_usable = plan->group->members.count;
        plan->has_parts = plan->order_matters = plan->request->gang && plan->request->gang->has_parts;
        plan->selects_by_parts = plan->has_parts && !plan->group->is_past_minimum;
        plan->members = arena_array(&plan->arena, struct planned_member, plan->n_members);
        plan->lowest_priority = lowest_priority_needed(plan->group, plan->request->need);
    }
    struct member *member = plan->members[plan->cursor].member = plan->group->members.items[plan->cursor];
    if (plan->n_members > 1)
        selectors_in_use_add(&plan->selectors, member->entry->pod);
    plan->n_required += member->entry->pod->rank > plan->lowest_priority;
    plan->counts_on_pods |= counts_on_pods(member->entry->pod);
    plan->order_matters |= plan->n_members > 1 && looks_at_pods(member->entry->pod);
    plan->cache->work += WORK_MICROSECOND / 4;
    if (++plan->cursor == plan->n_members)
        plan_enter(plan, PLAN_CLASSIFY);
    return OK;
}

struct verdict classes_classify(struct plan *plan)
{
    struct planned_member *planned = &plan->members[plan->cursor];
    uint64_t signature =
        plan->n_members > 1 ? cache_pod_signature(plan->cache, planned->member->entry->pod, &plan->selectors) : 0;
    for (enum part_kind kind = 0; plan->has_parts && kind < PART_KINDS; kind++)
        signature = hash_combine(signature, map_key(part_of(planned->member->entry, kind)));
    planned->class = map_get(&plan->classes_by_signature, signature);
    if (!planned->class) {
        planned->class = arena_new(&plan->arena, struct member_class);
        *planned->class = (struct member_class){ .signature = signature, .sample = planned->member };
        for (enum part_kind kind = 0; kind < PART_KINDS; kind++)
            if (part_of(planned->member->entry, kind))
                planned->class->placed_before[kind] = part_of(planned->member->entry, kind)->n_placed;
        map_put(&plan->classes_by_signature, signature, planned->class);
        vec_push(&plan->classes, planned->class);
    }
    planned->class->count++;
    plan->order_matters |= plan->classes.count > 1;
    if (++plan->cursor == plan->n_members)
        plan_enter(plan, PLAN_SURVEY);
    return OK;
}

/* The largest share that it takes of one of the nodes. That one is chosen by name, not by the order of arrival. */
static double size_on(const struct cache *cache, const struct pod *pod, struct bitset nodes)
{
    uint32_t slot = BITSET_END;
    bitset_for_each (each, nodes)
        if (slot == BITSET_END || cache->name_hashes[each] < cache->name_hashes[slot])
            slot = each;
    double size = 0;
    for (size_t i = 0; slot != BITSET_END && i < pod->requests->count; i++) {
        const struct column *column = columns_find(&cache->columns, pod->requests->items[i].resource);
        if (column && column->allocatable[slot] > 0)
            size = MAX(size, (double)pod->requests->items[i].amount / (double)column->allocatable[slot]);
    }
    return size;
}

/* Placing other members may lift a rejection by affinity or spread. */
static void widen(const struct plan *plan, struct member_class *class)
{
    const struct constraints *constraints = class->sample->entry->pod->constraints;
    if (constraints->terms[TERM_ATTRACTS].count > 0) {
        bitset_copy(class->nodes, plan->cache->nodes);
    } else if (constraints->spread.count > 0) {
        bitset_copy(class->nodes, plan->cache->nodes);
        bitset_subtract(class->nodes, class->sample->cycle->filtered->unresolvable);
    }
}

static void count_copies(struct plan *plan, struct member_class *class)
{
    class->most_copies = arena_array(&plan->arena, uint16_t, plan->cache->n_slots);
    bitset_for_each (slot, class->nodes) {
        int64_t copies = cycle_count_copies(class->sample->cycle, plan->cache->by_slot[slot]);
        class->most_copies[slot] = (uint16_t)MIN(copies, UINT16_MAX);
    }
}

static void find_avoided(struct plan *plan, struct member_class *class)
{
    struct cycle *cycle = class->sample->cycle;
    struct bitset preferred = bitset_clone(cycle->scratch, cycle->filtered->nodes);
    cycle_narrow_choice(cycle, preferred);
    if (bitset_count(preferred) == bitset_count(cycle->filtered->nodes))
        return;
    class->avoided = bitset_clone(&plan->arena, cycle->filtered->nodes);
    bitset_subtract(class->avoided, preferred);
}

static struct verdict survey(struct plan *plan, struct member_class *class)
{
    struct group_cycle *group = plan->group;
    bool was_dry_run = group->is_dry_run, uses_free_room = plan->request->means == USE_FREE_ROOM;
    group->is_dry_run = true;
    struct verdict verdict = group_cycle_filter(group, class->sample);
    group->is_dry_run = was_dry_run;
    if (verdict.code != VERDICT_OK && !verdict_rejects(verdict))
        return verdict;
    const struct filter_result *filtered = class->sample->cycle->filtered;
    class->nodes = bitset_clone(&plan->arena, uses_free_room ? filtered->nodes : plan->cache->nodes);
    bitset_subtract(class->nodes, filtered->unresolvable);
    class->n_options = bitset_count(class->nodes);
    class->size = size_on(plan->cache, class->sample->entry->pod, class->nodes);
    plan->cache->work += class->n_options / 4;
    widen(plan, class);
    if (verdict.code == VERDICT_OK)
        find_avoided(plan, class);
    if (pod_may_use_devices(plan->cache, class->sample->entry->pod) && verdict.code == VERDICT_OK &&
        plan->request->means != AWAIT_VICTIMS)
        count_copies(plan, class);
    return OK;
}

/* A class that fits nowhere yet may be waiting for another that its affinity asks for, so it goes last. */
static int compare_classes(const void *first, const void *second)
{
    const struct member_class *a = *(struct member_class *const *)first, *b = *(struct member_class *const *)second;
    if (a->n_options != b->n_options)
        return a->n_options - 1 < b->n_options - 1 ? -1 : 1;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return strcmp(a->sample->entry->pod->meta.name, b->sample->entry->pod->meta.name);
}

/* Subgroups go first, since they need room in one place: those that have begun, then the larger. */
static int compare_by_subgroup(const void *first, const void *second)
{
    const struct member_class *a = *(struct member_class *const *)first, *b = *(struct member_class *const *)second;
    const struct gang_part *one = part_of(a->sample->entry, PART_SUBGROUP),
                           *other = part_of(b->sample->entry, PART_SUBGROUP);
    if (one == other)
        return (a->position > b->position) - (a->position < b->position);
    if (!one || !other)
        return one ? -1 : 1;
    if (one->n_placed != other->n_placed)
        return one->n_placed > other->n_placed ? -1 : 1;
    if (one->minimum != other->minimum)
        return one->minimum > other->minimum ? -1 : 1;
    return one->policy != other->policy ? one->policy - other->policy : strverscmp(one->name, other->name);
}

static void order_by_parts(struct plan *plan)
{
    for (uint32_t i = 0; i < plan->classes.count; i++)
        plan->classes.items[i]->position = i;
    vec_sort(&plan->classes, compare_by_subgroup);
    part_members_classify(plan);
}

/* By their classes. */
static void put_in_order(struct plan *plan)
{
    uint32_t first = 0;
    vec_for_each (class, &plan->classes) {
        (*class)->first = first;
        first += (*class)->count;
        (*class)->count = 0;
    }
    struct planned_member *ordered = arena_array(&plan->arena, struct planned_member, plan->n_members);
    for (const struct planned_member *each = plan->members; each < plan->members + plan->n_members; each++) {
        ordered[each->class->first + each->class->count++] = *each;
        /* A hold may keep the sample from the node that another member has evicted for. */
        const struct node_info *reserved = reserved_node(each->member->entry);
        if (reserved && nominated_node_name(each->member->entry) && reserved->slot / 64 < each->class->nodes.n_words) {
            bitset_add(each->class->nodes, reserved->slot);
            each->class->most_copies = NULL;
        }
    }
    plan->members = ordered;
}

void classes_reverse(struct plan *plan)
{
    for (uint32_t low = 0, high = plan->classes.count - 1; low < high; low++, high--) {
        struct member_class *class = plan->classes.items[low];
        plan->classes.items[low] = plan->classes.items[high];
        plan->classes.items[high] = class;
    }
    put_in_order(plan);
    plan->is_reversed = !plan->is_reversed;
}

/* Only an order or an estimate needs it. */
struct verdict classes_survey(struct plan *plan)
{
    const struct gang *gang = plan->request->gang;
    bool has_topology = gang && (gang->has_parts || topology_is_given(gang_topology(&gang->root.terms)));
    struct verdict verdict = plan->order_matters || has_topology ? survey(plan, plan->classes.items[plan->cursor]) : OK;
    if (verdict.code != VERDICT_OK || ++plan->cursor < plan->classes.count)
        return verdict;
    vec_sort(&plan->classes, compare_classes);
    if (plan->selects_by_parts)
        order_by_parts(plan);
    put_in_order(plan);
    plan_enter(plan, has_topology ? PLAN_MEASURE : PLAN_NEXT_SUBSET);
    return OK;
}
