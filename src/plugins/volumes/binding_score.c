/* VolumeBinding's score: how much of a node's volumes, or else of its reported space, the pod's claims would use. */
#include "plugins/volumes/binding.h"

struct class_use {
    int64_t requested, capacity;
    bool counts;
};

/* kube-scheduler accepts a shape only where it scores, so a file that has one asks for the score on any version. */
struct verdict volumes_pre_score(struct plugin_run *self, struct cycle *cycle, UNUSED struct bitset feasible)
{
    const struct binding_args *args = self->args;
    const struct binding_state *state = self->state;
    if ((cycle->cache->kubernetes_minor < 37 && !args->has_shape) || !state || state->n_delayed == 0)
        return SKIP;
    cleanup(map_free) struct map numbers = { 0 }; /* Plus 1, by class. */
    for (struct delayed_claim *each = state->delayed; each < state->delayed + state->n_delayed; each++) {
        if (!map_get(&numbers, map_key(each->class)))
            map_put(&numbers, map_key(each->class), (void *)((uintptr_t)numbers.count + 1));
        each->class_number = (uintptr_t)map_get(&numbers, map_key(each->class)) - 1;
    }
    return OK;
}

/* False if the pod would get no existing volume there. */
static bool add_existing_volumes(struct plugin_run *self, const struct node_info *node, struct class_use *uses,
                                 struct arena *arena)
{
    const struct binding_state *state = self->state;
    const struct volume **matches = match_on_node(self, node, arena);
    bool any = false;
    for (size_t i = 0; i < state->n_delayed; i++) {
        if (!matches[i])
            continue;
        struct class_use *use = &uses[state->delayed[i].class_number];
        use->requested = clamp_to_int64((__int128)use->requested + state->delayed[i].claim->terms.bytes);
        use->capacity = clamp_to_int64((__int128)use->capacity + matches[i]->terms.bytes);
        use->counts = any = true;
    }
    return any;
}

static void add_reported_space(struct plugin_run *self, const struct node_info *node, struct class_use *uses)
{
    const struct binding_state *state = self->state;
    for (const struct delayed_claim *each = state->delayed; each < state->delayed + state->n_delayed; each++) {
        const struct storage_capacity *space =
            bitset_has(each->drawing_on_space, node->slot) ? find_capacity(self, each->claim, node->slot) : NULL;
        if (!space)
            continue;
        struct class_use *use = &uses[each->class_number];
        use->requested = clamp_to_int64((__int128)use->requested + each->claim->terms.bytes);
        use->capacity = space->total == INT64_MAX ? 0 : space->total;
        use->counts = true;
    }
}

static int percentage_used(const struct class_use *use)
{
    if (use->capacity <= 0 || use->requested >= use->capacity)
        return MAX_SCORE;
    return use->requested > 0 ? (int)((__int128)MAX_SCORE * use->requested / use->capacity) : 0;
}

int64_t volumes_score(struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    const struct binding_args *args = self->args;
    const struct binding_state *state = self->state;
    struct arena *arena = &((struct volumes *)self->shared)->check_arena;
    check_node(self, cycle, node);
    arena_reset(arena);
    cycle->cache->work += 4 * (int64_t)state->n_delayed;
    struct class_use *uses = arena_array(arena, struct class_use, state->n_delayed);
    if (!add_existing_volumes(self, node, uses, arena))
        add_reported_space(self, node, uses);
    int64_t sum = 0, count = 0;
    for (const struct class_use *use = uses; use < uses + state->n_delayed; use++) {
        if (!use->counts)
            continue;
        sum += args->shape[percentage_used(use)];
        count++;
    }
    return count > 0 ? (2 * sum + count) / (2 * count) : 0;
}
