/* Under spread or affinity, members may fit their nominated nodes only in the order in which that was planned. A gang
 * that lost the order would give up the room that it had evicted for, and then evict for it again. */
#include "plugins/gangs/gangs.h"

struct turn {
    uint64_t rank;
    struct member *member;
};

static int compare_turns(const void *first, const void *second)
{
    const struct turn *a = first, *b = second;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

void lineup_adopt(struct lineup *lineup, struct clearing *clearing)
{
    const struct clearing_plan *plan = &clearing->plan;
    map_free(&lineup->record->turns);
    if (order_matters(lineup))
        for (const struct landing *each = plan->landings; each < plan->landings + plan->n_landings; each++)
            map_put(&lineup->record->turns, hash_string(each->entry->pod->meta.uid),
                    (void *)((uintptr_t)each->turn + 1));
    clearing_carry_out(clearing);
}

struct member **lineup_planned_order(const struct lineup *lineup)
{
    const struct group_cycle *group_cycle = lineup->group_cycle;
    if (lineup->record->turns.count == 0)
        return group_cycle->members.items;
    struct turn *turns = arena_array(lineup->first_pod->scratch, struct turn, group_cycle->members.count);
    for (uint32_t i = 0; i < group_cycle->members.count; i++) {
        struct member *member = group_cycle->members.items[i];
        uintptr_t turn = (uintptr_t)map_get(&lineup->record->turns, hash_string(member->entry->pod->meta.uid));
        turns[i] = (struct turn){ turn ? turn : (uint64_t)UINT32_MAX + i, member };
    }
    qsort(turns, group_cycle->members.count, sizeof(*turns), compare_turns);
    struct member **order = arena_array(lineup->first_pod->scratch, struct member *, group_cycle->members.count);
    for (uint32_t i = 0; i < group_cycle->members.count; i++)
        order[i] = turns[i].member;
    return order;
}

struct verdict place_as_planned(struct lineup *lineup, size_t need)
{
    struct group_cycle *group_cycle = lineup->group_cycle;
    struct member **order = lineup_planned_order(lineup);
    for (uint32_t i = 0; i < group_cycle->members.count && group_cycle->n_placed < need; i++) {
        struct node_info *node = order[i]->entry->nominated;
        if (!node || !node->object)
            continue;
        struct verdict verdict = group_cycle_place_if_it_fits(group_cycle, order[i], node);
        if (verdict.code != VERDICT_OK)
            return verdict;
    }
    return group_cycle->n_placed < need ? UNSCHEDULABLE(NULL) : OK;
}
