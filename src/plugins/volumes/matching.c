/* Finding a volume for each delayed claim, on all nodes at once: each volume, smallest first, serves those of its
 * nodes that still lack one. Going node by node would take nodes times volumes where volumes are local. */
#include "plugins/volumes/binding.h"

typedef VEC(const struct volume *) volume_list;

static int compare_volumes(const void *a, const void *b)
{
    const struct volume *first = *(const struct volume *const *)a, *second = *(const struct volume *const *)b;
    if (first->terms.bytes != second->terms.bytes)
        return first->terms.bytes < second->terms.bytes ? -1 : 1;
    return strcmp(first->meta.name, second->meta.name);
}

/* A volume that is set aside for the claim is its only candidate. */
static volume_list find_candidates(struct plugin_run *self, const struct volume_claim *claim)
{
    volume_list found = { 0 };
    const struct assumed_binding *assumed = assumed_binding_of_claim(self->shared, claim);
    const struct volume *assumed_volume =
        assumed ? cache_find_object(self->cache, KIND_VOLUME, NULL, assumed->volume_name) : NULL;
    if (assumed_volume && volume_could_serve(assumed_volume, claim))
        vec_push(&found, assumed_volume);
    const struct map *naming = cache_find_group(self->cache, KIND_VOLUME, name_key(claim->meta.ns, claim->meta.name));
    map_for_each (const struct volume, volume, naming)
        if (volume_could_serve(volume, claim))
            vec_push(&found, volume);
    bool is_set_aside = found.count > 0;
    const struct map *unclaimed = cache_find_group(self->cache, KIND_VOLUME, name_key(NULL, claim->terms.class_name));
    if (!is_set_aside)
        map_for_each (const struct volume, volume, unclaimed)
            if (volume_could_serve(volume, claim) && !assumed_binding_of_volume(self->shared, volume))
                vec_push(&found, volume);
    vec_sort(&found, compare_volumes);
    found.count = is_set_aside ? 1 : found.count;
    return found;
}

static bool is_taken_on(const struct binding_state *state, const struct delayed_claim *later,
                        const struct volume *volume, uint32_t slot)
{
    for (const struct delayed_claim *earlier = state->delayed; earlier < later; earlier++)
        if (earlier->matches[slot] == volume)
            return true;
    return false;
}

/* Takes the nodes for which it finds a volume out of `lacking`. */
static void match(struct plugin_run *self, const struct binding_state *state, const struct delayed_claim *delayed,
                  struct bitset lacking)
{
    cleanup_arena struct arena scratch = { 0 };
    volume_list candidates = find_candidates(self, delayed->claim);
    for (uint32_t i = 0; i < candidates.count && !bitset_is_empty(lacking); i++) {
        const struct volume *volume = candidates.items[i];
        arena_reset(&scratch);
        struct bitset served = bitset_clone(&scratch, lacking);
        cache_narrow_to_selector(self->cache, volume->affinity, served, &scratch);
        bitset_for_each (slot, served) {
            if (!is_taken_on(state, delayed, volume, slot)) {
                delayed->matches[slot] = volume;
                bitset_remove(lacking, slot);
            }
        }
    }
    vec_free(&candidates);
}

/* Takes the nodes that have room for the claim out of `without_space`. */
static void find_space(const struct cache *cache, const struct volume_claim *claim, struct bitset without_space)
{
    cleanup_arena struct arena scratch = { 0 };
    map_for_each (const struct storage_capacity, capacity,
                  cache_find_group(cache, KIND_STORAGE_CAPACITY, name_key(NULL, claim->terms.class_name))) {
        if (capacity->largest_volume < claim->terms.bytes)
            continue;
        arena_reset(&scratch);
        struct bitset with_space = bitset_clone(&scratch, without_space);
        cache_narrow_to_labels(cache, capacity->nodes, with_space, &scratch);
        bitset_subtract(without_space, with_space);
    }
}

/* A node is blamed for the first claim that cannot be provisioned on it, and no other. */
static struct verdict provision(struct cycle *cycle, struct binding_state *state, struct delayed_claim *delayed,
                                struct bitset needing)
{
    const struct volume_claim *claim = delayed->claim;
    const struct storage_class *class = claim_class(cycle->cache, claim);
    bitset_subtract(needing, state->unbindable);
    bitset_subtract(needing, state->out_of_space);
    struct bitset allowed = class->provisioner ? bitset_clone(cycle->scratch, needing) : cycle_node_set(cycle);
    cache_narrow_to_selector(cycle->cache, class->topologies, allowed, cycle->scratch);
    bitset_subtract(needing, allowed);
    bitset_unite(state->unbindable, needing);
    if (bitset_is_empty(allowed) || claim->terms.bytes == 0)
        return OK;

    const struct csi_driver *driver = cache_find_object(cycle->cache, KIND_CSI_DRIVER, NULL, class->provisioner);
    if (!driver || !driver->reports_capacity)
        return cycle_require(cycle, KIND_BIT(KIND_CSI_DRIVER));
    find_space(cycle->cache, claim, allowed);
    bitset_unite(state->out_of_space, allowed);
    delayed->without_space = allowed;
    return cycle_require(cycle, KIND_BIT(KIND_CSI_DRIVER) | KIND_BIT(KIND_STORAGE_CAPACITY));
}

static bool goes_before(const struct delayed_claim *a, const struct delayed_claim *b)
{
    return !b->selected_node && (a->selected_node || a->claim->terms.bytes < b->claim->terms.bytes);
}

/* Claims that have a node already come first, then the others by size; ties keep their order. */
static void sort_claims(struct delayed_claim *claims, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct delayed_claim moved = claims[i];
        size_t gap = i;
        for (; gap > 0 && goes_before(&moved, &claims[gap - 1]); gap--)
            claims[gap] = claims[gap - 1];
        claims[gap] = moved;
    }
}

static void rule_out_all_but(struct cycle *cycle, struct binding_state *state, const char *node_name)
{
    const struct node_info *node = cache_find_node(cycle->cache, node_name);
    struct bitset others = bitset_clone(cycle->scratch, cycle->cache->nodes);
    if (node)
        bitset_remove(others, node->slot);
    bitset_unite(state->unbindable, others);
}

struct verdict match_delayed_claims(struct plugin_run *self, struct cycle *cycle, struct binding_state *state)
{
    for (struct delayed_claim *each = state->delayed; each < state->delayed + state->n_delayed; each++) {
        const struct assumed_binding *assumed = assumed_binding_of_claim(self->shared, each->claim);
        each->selected_node = assumed && !assumed->volume_name ? assumed->node_name : each->claim->selected_node;
        each->matches = arena_array(cycle->scratch, const struct volume *, cycle->cache->n_slots);
        /* A gang cannot wait for one member's node to get a volume that all can share. PreBind checks its reach. */
        if (each->selected_node &&
            !(cycle->part_of && (each->claim->terms.access_modes & (ACCESS_MANY_READERS | ACCESS_MANY_WRITERS))))
            rule_out_all_but(cycle, state, each->selected_node);
    }
    sort_claims(state->delayed, state->n_delayed);
    struct verdict verdict = OK;
    for (size_t i = 0; i < state->n_delayed && verdict.code == VERDICT_OK; i++) {
        struct bitset lacking = bitset_clone(cycle->scratch, cycle->cache->nodes);
        if (!state->delayed[i].selected_node)
            match(self, state, &state->delayed[i], lacking);
        verdict = provision(cycle, state, &state->delayed[i], lacking);
    }
    return verdict;
}
