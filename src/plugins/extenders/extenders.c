#include "plugins/extenders/extenders.h"

#include "plugins/extenders/extender_state.h"

/* Having a set form also spares the sums the check that they lie between 0 and 100. */
static void score_set(struct plugin_run *self, struct cycle *cycle, struct scores *scores)
{
    bitset_for_each (slot, scores->nodes)
        scores->of[slot] = extenders_score(self, cycle, cycle->cache->by_slot[slot]);
}

static void end_turn(struct plugin_run *self, UNUSED struct cycle *cycle)
{
    if (self->state)
        extender_state_end_turn(self->state);
}

static struct verdict reserve(struct plugin_run *self, struct cycle *cycle)
{
    end_turn(self, cycle);
    return OK;
}

static const struct plugin extenders_plugin = {
    .name = "Extenders",
    .start = extender_queues_start,
    .stop = extender_queues_stop,
    .wakes_on = CHANGES_OF_NODES | CHANGE_POD_REMOVED,
    .review = extenders_filter,
    .review_victims = extenders_preempt,
    .pre_score = extenders_prioritize,
    .score = extenders_score,
    .score_set = score_set,
    .reserve = reserve,
    .unreserve = end_turn,
    .bind = extenders_bind,
};

void profile_add_extenders(struct profile *profile, const struct extender_list *list)
{
    if (list->count == 0)
        return;
    for (enum extension_point point = 0; point < POINT_COUNT; point++)
        profile_enable(profile, point, &extenders_plugin, 1);
    profile->plugins.items[0].args = list;
}
