/* Which members start a gang that has roles or subgroups. No count settles that, so the search goes on until the gang
 * lacks nothing, and passes over the members that would bring it no nearer. */
#include <sys/param.h>

#include "planner/internal.h"

/* The members that would start the gang if all of them fitted. */
struct selection {
    const struct gang *gang;
    struct arena *arena;
    struct map parts; /* struct selected_part, by struct gang_part */
    struct selected {
        const struct pod_info *entry;
        size_t order;
        bool is_taken;
    } * members; /* By priority. */
    size_t n_members, n_taken;
    uint32_t *lacking; /* Subgroups, by policy. */
    struct gang_need need;
    int32_t lowest_unbound; /* The priority of the last that no role or subgroup asked for; or INT32_MAX. */
};

struct selected_part {
    uint32_t n_waiting, n_taken;
    int32_t lowest_priority;
};

static int32_t priority_of(const struct pod_info *entry)
{
    return entry->pod->rank;
}

static struct selected_part *selected_part(struct selection *selection, const struct gang_part *part)
{
    struct selected_part *found = map_get(&selection->parts, map_key(part));
    if (!found)
        map_put(&selection->parts, map_key(part), found = arena_new(selection->arena, struct selected_part));
    return found;
}

static bool can_be_whole(struct selection *selection, const struct gang_part *subgroup)
{
    return selected_part(selection, subgroup)->n_waiting >= part_shortfall(subgroup);
}

static int compare_selected(const void *first, const void *second)
{
    const struct selected *a = first, *b = second;
    if (priority_of(a->entry) != priority_of(b->entry))
        return priority_of(a->entry) > priority_of(b->entry) ? -1 : 1;
    uint32_t one = part_shortfall(part_of(a->entry, PART_SUBGROUP)),
             other = part_shortfall(part_of(b->entry, PART_SUBGROUP));
    return one != other ? (one > other) - (one < other) : (a->order > b->order) - (a->order < b->order);
}

static void take(struct selection *selection, struct selected *member)
{
    const struct gang_part *subgroup = part_of(member->entry, PART_SUBGROUP);
    if (part_shortfall(subgroup) > 0 && selected_part(selection, subgroup)->n_taken == 0)
        selection->lacking[subgroup->policy] -= selection->lacking[subgroup->policy] > 0;
    for (enum part_kind kind = 0; kind < PART_KINDS; kind++) {
        struct selected_part *part = selected_part(selection, part_of(member->entry, kind));
        part->lowest_priority = MIN(part->n_taken > 0 ? part->lowest_priority : INT32_MAX, priority_of(member->entry));
        part->n_taken++;
    }
    member->is_taken = true;
    selection->n_taken++;
    selection->need.lowest_priority = MIN(selection->need.lowest_priority, priority_of(member->entry));
}

enum purpose {
    FOR_SUBGROUPS,
    FOR_ROLES,
    FOR_TOTAL
};

static uint32_t total_shortfall(const struct gang *gang)
{
    return gang_minimum(gang) - MIN(gang_minimum(gang), gang_counted(gang));
}

static void take_for(struct selection *selection, enum purpose purpose)
{
    for (struct selected *each = selection->members; each < selection->members + selection->n_members; each++) {
        const struct gang_part *role = part_of(each->entry, PART_ROLE), *subgroup = part_of(each->entry, PART_SUBGROUP);
        if (each->is_taken)
            continue;
        uint32_t n_taken = selected_part(selection, subgroup)->n_taken;
        bool lacks = n_taken < part_shortfall(subgroup);
        if ((lacks && (n_taken > 0 || selection->lacking[subgroup->policy] > 0)) ||
            (purpose == FOR_ROLES && selected_part(selection, role)->n_taken < part_shortfall(role))) {
            take(selection, each);
        } else if (purpose == FOR_TOTAL && selection->n_taken < total_shortfall(selection->gang)) {
            take(selection, each);
            selection->lowest_unbound = priority_of(each->entry);
        }
    }
}

static const char *describe_lack(struct selection *selection)
{
    const struct gang *gang = selection->gang;
    const struct gang_terms *terms = &gang->root.terms;
    for (size_t i = 0; i < terms->subgroups.count; i++) {
        const struct subgroup_policy *policy = &terms->subgroups.items[i];
        if (selection->lacking[i] > 0)
            return arena_printf(selection->arena, "it has %u of the %u subgroups \"%.63s\", of %u pods each,",
                                policy->minimum - selection->lacking[i], policy->minimum, policy->name, policy->size);
    }
    for (size_t i = 0; i < terms->roles.count; i++) {
        const struct role_minimum *role = &terms->roles.items[i];
        const struct gang_part *part = map_get(&gang->parts[PART_ROLE], map_key(role->role));
        uint32_t n_taken = part ? selected_part(selection, part)->n_taken : 0;
        if (n_taken < gang_role_shortfall(gang, role))
            return arena_printf(selection->arena, "it has %u of the %u pods of role \"%.63s\"",
                                role->minimum - gang_role_shortfall(gang, role) + n_taken, role->minimum, role->role);
    }
    if (selection->n_taken >= total_shortfall(gang) || selection->n_members == selection->need.n_waiting)
        return NULL;
    return arena_printf(selection->arena, "without those whose subgroups lack members, it has %zu of the %u",
                        gang_counted(gang) + selection->n_taken, gang_minimum(gang));
}

/* The caller frees its `parts`. */
static struct selection select_members(const struct group_cycle *group, const struct gang *gang, struct arena *arena)
{
    struct selection selection = { gang,
                                   arena,
                                   .members = arena_array(arena, struct selected, group->members.count),
                                   .lacking = arena_array(arena, uint32_t, gang->root.terms.subgroups.count),
                                   .need = { .n_waiting = group->members.count, .lowest_priority = INT32_MAX },
                                   .lowest_unbound = INT32_MAX };
    for (size_t i = 0; i < gang->root.terms.subgroups.count; i++)
        selection.lacking[i] = gang_subgroups_lacking(gang, i);
    vec_for_each (member, &group->members)
        selected_part(&selection, part_of((*member)->entry, PART_SUBGROUP))->n_waiting++;
    for (size_t i = 0; i < group->members.count; i++)
        if (can_be_whole(&selection, part_of(group->members.items[i]->entry, PART_SUBGROUP)))
            selection.members[selection.n_members++] = (struct selected){ group->members.items[i]->entry, i, false };
    qsort(selection.members, selection.n_members, sizeof(*selection.members), compare_selected);
    take_for(&selection, FOR_SUBGROUPS);
    selection.need.count = MAX(selection.n_taken, gang_shortfall(gang));
    take_for(&selection, FOR_ROLES);
    take_for(&selection, FOR_TOTAL);
    group->first_pod->cache->work += 40 * (int64_t)group->members.count;
    return selection;
}

struct gang_need gang_need_of(const struct group_cycle *members, const struct gang *gang, struct arena *arena)
{
    struct selection selection = select_members(members, gang, arena);
    selection.need.lack = describe_lack(&selection);
    map_free(&selection.parts);
    return selection.need;
}

void part_members_classify(struct plan *plan)
{
    cleanup_arena struct arena arena = { 0 };
    struct selection selection = select_members(plan->group, plan->request->gang, &arena);
    plan->n_usable = selection.n_members;
    vec_for_each (each, &plan->classes) {
        struct member_class *class = *each;
        const struct pod_info *entry = class->sample->entry;
        const struct gang_part *subgroup = part_of(entry, PART_SUBGROUP);
        int32_t priority = priority_of(entry);
        class->is_unusable = !can_be_whole(&selection, subgroup);
        class->is_outranked = priority < selection.need.lowest_priority;
        class->serves_role = priority >= selected_part(&selection, part_of(entry, PART_ROLE))->lowest_priority;
        class->serves_total = priority >= selection.lowest_unbound || selection.lowest_unbound == INT32_MAX;
        class->is_required = !subgroup && priority > selection.lowest_unbound;
    }
    map_free(&selection.parts);
}

bool subgroup_is_open(const struct member_class *class)
{
    const struct gang_part *subgroup = part_of(class->sample->entry, PART_SUBGROUP);
    return part_shortfall(subgroup) > 0 && subgroup->n_placed > class->placed_before[PART_SUBGROUP];
}

static bool has_open_subgroup(const struct plan *plan)
{
    plan->cache->work += plan->classes.count;
    vec_for_each (class, &plan->classes)
        if (subgroup_is_open(*class))
            return true;
    return false;
}

bool plan_is_complete(const struct plan *plan)
{
    return plan->group->n_placed >= plan->subset->need &&
           (!plan->selects_by_parts || (gang_shortfall(plan->request->gang) == 0 && !has_open_subgroup(plan)));
}

uint32_t class_count_unplaced(const struct plan *plan, const struct member_class *class)
{
    uint32_t count = 0;
    for (uint32_t i = class->first; i < class->first + class->count; i++)
        count += !plan->members[i].member->entry->node;
    plan->cache->work += class->count / 2;
    return count;
}

/* The places in the minimum that only certain members can take. */
static size_t count_bound_places(const struct plan *plan)
{
    const struct gang *gang = plan->request->gang;
    size_t in_subgroups = 0, by_priority = 0;
    for (size_t i = 0; i < gang->root.terms.subgroups.count; i++)
        in_subgroups += (size_t)gang_subgroups_lacking(gang, i) * gang->root.terms.subgroups.items[i].size;
    vec_for_each (class, &plan->classes)
        if ((*class)->is_required && part_shortfall(part_of((*class)->sample->entry, PART_ROLE)) == 0)
            by_priority += class_count_unplaced(plan, *class);
    return MAX(in_subgroups, gang_roles_shortfall(gang)) + by_priority;
}

/* Subgroups are placed one after another, so that one that does not fit can be taken back. */
bool part_members_pass_over(const struct plan *plan, const struct member_class *class)
{
    const struct gang_part *subgroup = part_of(class->sample->entry, PART_SUBGROUP);
    bool takes_all = plan->subset->need > plan->request->need;
    if (class->is_unusable || (class->is_outranked && !takes_all))
        return true;
    if (subgroup_is_open(class) || class->is_required)
        return false;
    if (subgroup && has_open_subgroup(plan))
        return true;
    if (takes_all || (class->serves_role && part_shortfall(part_of(class->sample->entry, PART_ROLE)) > 0) ||
        (part_shortfall(subgroup) > 0 && gang_subgroups_lacking(plan->request->gang, (size_t)subgroup->policy) > 0))
        return false;
    return !class->serves_total || plan->group->n_placed + count_bound_places(plan) >= plan->subset->need;
}

bool part_members_need_more_of(const struct plan *plan, const struct member_class *class)
{
    for (enum part_kind kind = 0; plan->selects_by_parts && kind < PART_KINDS; kind++) {
        const struct gang_part *part = part_of(class->sample->entry, kind);
        uint32_t n_later = 0, n_lacking = kind == PART_ROLE || subgroup_is_open(class) ? part_shortfall(part) : 0;
        vec_for_each (other, &plan->classes)
            if ((*other)->first > class->first && part_of((*other)->sample->entry, kind) == part)
                n_later += (*other)->count;
        plan->cache->work += plan->classes.count;
        if (n_later < n_lacking)
            return true;
    }
    return false;
}
