/* Whether the space that drivers report suffices for the claims that have to be provisioned. */
#include "plugins/volumes/binding.h"

/* Claims of one class on one node, of which none is smaller than `smallest`. */
struct demand {
    int64_t smallest, count;
    __int128 bytes;
};

static const struct class_index *capacities_for(struct plugin_run *self, const struct volume_claim *claim)
{
    return storage_index_find(&((struct volumes *)self->shared)->index, self->cache, KIND_STORAGE_CAPACITY,
                              &claim->terms);
}

static bool has_space(const struct storage_group *group, const struct volume_claim *claim)
{
    return group->items.items[group->items.count - 1].bytes >= claim->terms.bytes;
}

void remove_nodes_with_space(struct plugin_run *self, const struct volume_claim *claim, struct bitset nodes)
{
    const struct class_index *class = capacities_for(self, claim);
    if (!class)
        return;
    vec_for_each (group, &class->wide)
        if (has_space(*group, claim))
            bitset_subtract(nodes, (*group)->nodes);
    self->cache->work += class->wide.count * (1 + (int64_t)nodes.n_words / 16) + bitset_count(nodes);
    bitset_for_each (slot, nodes)
        vec_for_each (group, &class->by_slot[slot])
            if (has_space(*group, claim))
                bitset_remove(nodes, slot);
}

static const struct storage_item *first_with_space(struct cache *cache, const struct storage_group *group,
                                                   const struct volume_claim *claim, const struct storage_item *first)
{
    cache->work += group->items.count;
    vec_for_each (item, &group->items)
        if (item->bytes >= claim->terms.bytes && (!first || strcmp(item->name, first->name) < 0))
            first = item;
    return first;
}

const struct storage_capacity *find_capacity(struct plugin_run *self, const struct volume_claim *claim, uint32_t slot)
{
    const struct class_index *class = capacities_for(self, claim);
    const struct storage_item *first = NULL;
    if (!class)
        return NULL;
    vec_for_each (group, &class->by_slot[slot])
        first = first_with_space(self->cache, *group, claim, first);
    vec_for_each (group, &class->wide)
        if (bitset_has((*group)->nodes, slot))
            first = first_with_space(self->cache, *group, claim, first);
    self->cache->work += 4 + class->wide.count / 4;
    return first ? (const struct storage_capacity *)first->object : NULL;
}

static bool is_met(const struct demand *demand)
{
    return demand->count <= 0 && demand->bytes <= 0;
}

static void draw_on(struct cache *cache, const struct storage_group *group, struct demand *demand)
{
    for (uint32_t i = group->items.count;
         i-- > 0 && group->items.items[i].bytes >= demand->smallest && !is_met(demand);) {
        int64_t total = ((const struct storage_capacity *)group->items.items[i].object)->total;
        demand->bytes -= total;
        demand->count -= demand->count > 0 ? total / demand->smallest : 0;
        cache->work += 2;
    }
}

/* A node may reach several pools. This adds up their bytes and how many of the smallest claim each holds, so it is
 * exact for one pool or one size, and otherwise never refuses claims that fit. */
static bool can_meet(struct cache *cache, const struct class_index *class, uint32_t slot, struct demand demand)
{
    vec_for_each (group, &class->by_slot[slot])
        draw_on(cache, *group, &demand);
    vec_for_each (group, &class->wide)
        if (bitset_has((*group)->nodes, slot))
            draw_on(cache, *group, &demand);
    cache->work += 1 + class->by_slot[slot].count + class->wide.count / 4;
    return is_met(&demand);
}

/* The claims are of one class, largest first. */
static void check_class(struct plugin_run *self, struct delayed_claim **claims, size_t count, struct bitset nodes)
{
    const struct binding_state *state = self->state;
    const struct class_index *class = capacities_for(self, claims[0]->claim);
    bitset_for_each (slot, nodes) {
        struct demand demand = { 0 };
        self->cache->work += 1 + (int64_t)count / 4;
        for (size_t i = 0; i < count && !bitset_has(state->out_of_space, slot); i++) {
            if (bitset_has(claims[i]->drawing_on_space, slot)) {
                demand.smallest = claims[i]->claim->terms.bytes;
                demand.bytes += demand.smallest;
                demand.count++;
            }
            bool is_last_of_its_size = i + 1 == count || claims[i + 1]->claim->terms.bytes != demand.smallest;
            if (demand.count > 1 && is_last_of_its_size && !can_meet(self->cache, class, slot, demand)) {
                bitset_add(state->out_of_space, slot);
                bitset_add(claims[0]->class_without_space, slot);
            }
        }
    }
}

static int compare_class_and_size(const void *first, const void *second)
{
    const struct delayed_claim *a = *(struct delayed_claim *const *)first, *b = *(struct delayed_claim *const *)second;
    if (a->class != b->class)
        return strcmp(a->class->meta.name, b->class->meta.name);
    if (a->claim->terms.bytes != b->claim->terms.bytes)
        return a->claim->terms.bytes > b->claim->terms.bytes ? -1 : 1;
    return (a > b) - (a < b);
}

void check_space_together(struct plugin_run *self, struct bitset nodes, struct arena *scratch)
{
    const struct binding_state *state = self->state;
    struct delayed_claim **claims = arena_array(scratch, struct delayed_claim *, state->n_delayed);
    size_t count = 0;
    for (size_t i = 0; i < state->n_delayed; i++)
        if (!bitset_is_empty(state->delayed[i].drawing_on_space))
            claims[count++] = &state->delayed[i];
    if (count < 2)
        return;
    qsort(claims, count, sizeof(*claims), compare_class_and_size);
    struct bitset open = bitset_clone(scratch, nodes);
    bitset_subtract(open, state->unbindable);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && claims[end]->class == claims[first]->class)
            end++;
        if (end - first > 1)
            check_class(self, claims + first, end - first, open);
    }
}
