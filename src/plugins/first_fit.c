/* FirstFit: the first feasible node in name order gets the whole score. */
#include "framework/cycle.h"

static struct verdict pre_score(struct plugin_run *self, struct cycle *cycle, struct bitset feasible)
{
    struct node_info *first = NULL;
    bitset_for_each (slot, feasible)
        if (!first || strcmp(cycle->cache->by_slot[slot]->name, first->name) < 0)
            first = cycle->cache->by_slot[slot];
    self->state = first;
    return OK;
}

static int64_t score(struct plugin_run *self, UNUSED struct cycle *cycle, const struct node_info *node)
{
    return node == self->state ? MAX_SCORE : 0;
}

const struct plugin first_fit_plugin = {
    .name = "FirstFit",
    .pre_score = pre_score,
    .score = score,
};
