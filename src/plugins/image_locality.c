/* ImageLocality: prefers nodes that already hold the pod's images. A rare image counts for less, so that its pods do
 * not all go to the few nodes that have it. */
#include "framework/cycle.h"

#define MEBIBYTE (INT64_C(1) << 20)
#define WORTHLESS_BELOW (23 * MEBIBYTE)
#define CEILING_PER_CONTAINER (1000 * MEBIBYTE)

/* Sorted. */
struct image_list {
    const char *const *names;
    size_t count;
};

static struct image_list of_containers(const struct cycle *cycle)
{
    return (struct image_list){ cycle->pod->constraints->images, cycle->pod->constraints->n_images };
}

static struct image_list of_volumes(const struct cycle *cycle)
{
    const struct constraints *own = cycle->pod->constraints;
    return (struct image_list){ own->volume_images, cycle->cache->kubernetes_minor >= 36 ? own->n_volume_images : 0 };
}

static int64_t ceiling_of(const struct cycle *cycle)
{
    size_t count = of_containers(cycle).count + (cycle->cache->kubernetes_minor >= 37 ? of_volumes(cycle).count : 0);
    return CEILING_PER_CONTAINER * (int64_t)count;
}

static const struct image_holders *holders_of(const struct cycle *cycle, const char *name)
{
    return map_get(&cycle->cache->index.images, map_key(name));
}

static int64_t worth(const struct cycle *cycle, const struct image_holders *holders)
{
    double spread = (double)holders->nodes.count / cycle->cache->n_nodes;
    double bytes = (double)holders->image.size * spread;
    return bytes < (double)ceiling_of(cycle) ? (int64_t)bytes : ceiling_of(cycle);
}

static int64_t scale(const struct cycle *cycle, int64_t sum)
{
    int64_t ceiling = ceiling_of(cycle);
    if (sum <= WORTHLESS_BELOW)
        return 0;
    return MAX_SCORE * ((sum < ceiling ? sum : ceiling) - WORTHLESS_BELOW) / (ceiling - WORTHLESS_BELOW);
}

static bool has_image(const struct node *node, const char *name)
{
    return bsearch(&name, node->images->items, node->images->count, sizeof(struct image), string_compare_indirect);
}

static int64_t worth_on(const struct cycle *cycle, struct image_list images, const struct node *node)
{
    int64_t sum = 0;
    for (size_t i = 0; i < images.count; i++)
        if (has_image(node, images.names[i]))
            sum += worth(cycle, holders_of(cycle, images.names[i]));
    return sum;
}

static int64_t score(UNUSED struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    return scale(cycle, worth_on(cycle, of_containers(cycle), node->object) +
                            worth_on(cycle, of_volumes(cycle), node->object));
}

/* False if no node holds any of them. */
static bool credit_holders(const struct cycle *cycle, struct image_list images, int64_t *sums)
{
    bool any = false;
    for (size_t first = 0, end = 0; first < images.count; first = end) {
        while (end < images.count && images.names[end] == images.names[first])
            end++;
        const struct image_holders *holders = holders_of(cycle, images.names[first]);
        if (holders)
            slot_set_credit(&holders->nodes, sums, worth(cycle, holders) * (int64_t)(end - first));
        any |= holders != NULL;
    }
    return any;
}

static void score_set(UNUSED struct plugin_run *self, struct cycle *cycle, struct scores *scores)
{
    bool any = credit_holders(cycle, of_containers(cycle), scores->of);
    any |= credit_holders(cycle, of_volumes(cycle), scores->of);
    if (!any) {
        scores_set_uniform(scores, 0);
        return;
    }
    /* Adjacent nodes mostly hold the same images, which saves the division. */
    int64_t last_sum = 0, last_score = 0;
    bitset_for_each (slot, scores->nodes) {
        if (scores->of[slot] != last_sum) {
            last_sum = scores->of[slot];
            last_score = scale(cycle, last_sum);
        }
        scores->of[slot] = last_score;
    }
}

static uint64_t key_of(const struct cycle *cycle, struct image_list images)
{
    uint64_t key = 0;
    for (size_t i = 0; i < images.count; i++) {
        const struct image_holders *holders = holders_of(cycle, images.names[i]);
        key += holders ? hash_combine(map_key(images.names[i]), (uint64_t)worth(cycle, holders)) : 0;
    }
    return key;
}

static uint64_t score_key(UNUSED struct plugin_run *self, struct cycle *cycle)
{
    uint64_t key = key_of(cycle, of_containers(cycle)) + key_of(cycle, of_volumes(cycle));
    return (key ? hash_combine(key, (uint64_t)ceiling_of(cycle)) : 0) | 1;
}

const struct plugin image_locality_plugin = {
    .name = "ImageLocality",
    .score = score,
    .score_set = score_set,
    .score_key = score_key,
};
