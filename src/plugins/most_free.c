/* MostFree: prefers the node with the largest sum of free cores and free GiB. */
#include "framework/cycle.h"

static __int128 spare(const struct column *column, const struct node_info *node)
{
    return clamp_to_int64(column_free(column, node->slot));
}

/* In 2^-27ths of a thousandth, which is exact for both millicores and bytes: 1000 / 2^30 is 125 / 2^27. */
static int64_t score(UNUSED struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    const struct columns *columns = &cycle->cache->columns;
    return clamp_to_int64((spare(columns->cpu, node) << 27) + spare(columns->memory, node) * 125);
}

/* Scaling truncates, so only the very largest gets 100. */
static void normalize(UNUSED struct plugin_run *self, UNUSED struct cycle *cycle, struct scores *scores)
{
    scores_scale_to_highest(scores);
}

const struct plugin most_free_plugin = {
    .name = "MostFree",
    .score = score,
    .normalize = normalize,
};
