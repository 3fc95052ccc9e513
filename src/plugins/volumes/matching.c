/* Giving existing volumes to a pod's delayed claims: in order of size, each takes the smallest that is left. */
#include <sys/param.h>

#include "plugins/volumes/binding.h"

enum {
    LONGEST_REPEATED_SCAN = 16,
    MOST_CLAIMS_MATCHED_AFRESH = 4 /* With more, nodes that reach the same volumes share one match. */
};

struct matcher {
    struct cache *cache;
    struct volumes *volumes;
    const struct binding_state *state;
    struct map scans; /* Where each long scan ended, plus 1: the next node would repeat it. */
};

static const struct volume *smaller(const struct volume *best, const struct volume *other)
{
    bool is_better = !best || (other->terms.bytes != best->terms.bytes ? other->terms.bytes < best->terms.bytes
                                                                       : strcmp(other->meta.name, best->meta.name) < 0);
    return is_better ? other : best;
}

static const struct volume *find_set_aside(const struct cache *cache, const struct volume_claim *claim,
                                           const struct assumed_binding *assumed)
{
    const struct volume *best = assumed ? cache_find_object(cache, KIND_VOLUME, NULL, assumed->volume_name) : NULL;
    best = best && volume_could_serve(best, claim) ? best : NULL;
    map_for_each (const struct volume, volume,
                  cache_find_group(cache, KIND_VOLUME, name_key(claim->meta.ns, claim->meta.name)))
        if (volume_could_serve(volume, claim))
            best = smaller(best, volume);
    return best;
}

static int compare_claims(const void *first, const void *second)
{
    const struct delayed_claim *a = first, *b = second;
    int64_t a_size = a->selected_node ? INT64_MIN : a->claim->terms.bytes,
            b_size = b->selected_node ? INT64_MIN : b->claim->terms.bytes;
    if (a_size != b_size)
        return a_size < b_size ? -1 : 1;
    return a->position < b->position ? -1 : a->position > b->position;
}

bool find_delayed_claims(struct cycle *cycle, const struct pod *pod, struct binding_state *state, struct map *seen)
{
    size_t n_claims = pod_claim_count(pod);
    bool are_others_bound = true;
    state->delayed = arena_array(cycle->scratch, struct delayed_claim, n_claims);
    cycle->cache->work += 20 * (int64_t)n_claims;
    for (size_t i = 0; i < n_claims; i++) {
        const struct volume_claim *claim = pod_claim(cycle->cache, pod, i);
        if (!claim || claim->is_bound || map_put(seen, map_key(claim), (void *)claim))
            continue;
        const struct storage_class *class = claim_class(cycle->cache, claim);
        if (claim->volume_name || !class || !class->waits_for_consumer)
            are_others_bound = false;
        else
            state->delayed[state->n_delayed++] =
                (struct delayed_claim){ .claim = claim, .class = class, .position = i };
    }
    return are_others_bound;
}

void matching_prepare(struct plugin_run *self, struct cycle *cycle)
{
    struct volumes *volumes = self->shared;
    struct binding_state *state = self->state;
    for (struct delayed_claim *each = state->delayed; each < state->delayed + state->n_delayed; each++) {
        const struct volume_claim *claim = each->claim;
        const struct assumed_binding *assumed = assumed_binding_of_claim(&volumes->assume_cache, claim);
        each->selected_node = assumed && !assumed->volume_name ? assumed->node_name : claim->selected_node;
        /* A gang cannot wait for one member's node to get a volume that all can share. PreBind checks its reach. */
        each->is_pinned = each->selected_node && !(cycle->part_of && claim_is_for_many_nodes(claim));
        each->set_aside = each->selected_node ? NULL : find_set_aside(cycle->cache, claim, assumed);
        if (!each->selected_node && !each->set_aside)
            each->free_volumes = storage_index_find(&volumes->index, cycle->cache, KIND_VOLUME, &claim->terms);
    }
    qsort(state->delayed, state->n_delayed, sizeof(*state->delayed), compare_claims);
}

static bool suits(const struct matcher *matcher, const struct storage_item *item, const struct volume_claim *claim)
{
    matcher->cache->work += claim->selector ? 4 : 1;
    return item->bytes >= claim->terms.bytes && !volume_is_assumed(&matcher->volumes->assume_cache, item->name) &&
           !(matcher->state->reserved && map_get(matcher->state->reserved, map_key(item->name))) &&
           (!claim->selector || selector_matches(claim->selector, item->object->labels));
}

/* The first item from there on that suits the claim, or the count. */
static uint32_t scan(struct matcher *matcher, const struct storage_group *group, const struct volume_claim *claim,
                     uint32_t from)
{
    uint32_t position = from, end = MIN(group->items.count, from + LONGEST_REPEATED_SCAN);
    for (; position < end; position++)
        if (suits(matcher, &group->items.items[position], claim))
            return position;
    if (position == group->items.count)
        return position;
    uint64_t key = hash_combine(
        hash_combine(hash_combine(map_key(group), map_key(claim->selector)), (uint64_t)claim->terms.bytes), from);
    uintptr_t known = (uintptr_t)map_get(&matcher->scans, key);
    if (known)
        return (uint32_t)known - 1;
    while (position < group->items.count && !suits(matcher, &group->items.items[position], claim))
        position++;
    map_put(&matcher->scans, key, (void *)((uintptr_t)position + 1));
    return position;
}

/* The group's best item for the claim, if it is better than `best`. */
static struct storage_item *improve(struct matcher *matcher, struct storage_group *group,
                                    const struct volume_claim *claim, struct storage_item *best)
{
    if (claim->terms.access_modes & ~group->access_modes)
        return best;
    uint64_t match = matcher->volumes->index.n_matches;
    uint32_t position = scan(matcher, group, claim, group->cursor_of == match ? group->cursor : 0);
    while (position < group->items.count && group->items.items[position].taken_in == match)
        position = scan(matcher, group, claim, position + 1);
    if (!claim->selector) { /* What it has passed over is taken, or too small for the later claims too. */
        group->cursor = position;
        group->cursor_of = match;
    }
    struct storage_item *item = position < group->items.count ? &group->items.items[position] : NULL;
    return item && (!best || storage_item_compare(item, best) < 0) ? item : best;
}

static const struct volume *take_free_volume(struct matcher *matcher, const struct delayed_claim *delayed,
                                             uint32_t slot)
{
    const struct class_index *class = delayed->free_volumes;
    struct storage_item *best = NULL;
    vec_for_each (group, &class->by_slot[slot])
        best = improve(matcher, *group, delayed->claim, best);
    vec_for_each (group, &class->wide)
        if (bitset_has((*group)->nodes, slot))
            best = improve(matcher, *group, delayed->claim, best);
    matcher->cache->work += 2 + 3 * class->by_slot[slot].count + class->wide.count / 4;
    if (!best)
        return NULL;
    best->taken_in = matcher->volumes->index.n_matches;
    return (const struct volume *)best->object;
}

/* Equal for nodes that reach the same groups of those classes. */
static uint64_t hash_groups_of(const struct map *classes, uint32_t slot)
{
    uint64_t hash = 0;
    map_for_each (const struct class_index, class, classes) {
        vec_for_each (group, &class->by_slot[slot])
            hash += hash_mix(map_key(*group));
        vec_for_each (group, &class->wide)
            hash += bitset_has((*group)->nodes, slot) ? hash_mix(map_key(*group)) : 0;
    }
    return hash;
}

static void match_free_volumes(struct matcher *matcher, const struct map *classes, struct bitset nodes,
                               struct bitset *matched)
{
    const struct binding_state *state = matcher->state;
    cleanup(map_free) struct map first_slots = { 0 }; /* Plus 1, by hash_groups_of(). */
    bitset_for_each (slot, nodes) {
        uintptr_t alike = 0;
        if (state->n_delayed > MOST_CLAIMS_MATCHED_AFRESH) {
            uint64_t key = hash_groups_of(classes, slot);
            alike = (uintptr_t)map_get(&first_slots, key);
            if (!alike)
                map_put(&first_slots, key, (void *)((uintptr_t)slot + 1));
            matcher->cache->work += 2 + (int64_t)state->n_delayed / 4;
        }
        matcher->volumes->index.n_matches++;
        for (size_t i = 0; i < state->n_delayed; i++)
            if (state->delayed[i].free_volumes && (alike ? bitset_has(matched[i], (uint32_t)alike - 1)
                                                         : take_free_volume(matcher, &state->delayed[i], slot) != NULL))
                bitset_add(matched[i], slot);
    }
}

struct bitset *match_on_nodes(struct plugin_run *self, struct bitset nodes, struct arena *arena)
{
    struct matcher matcher = { .cache = self->cache, .volumes = self->shared, .state = self->state };
    struct bitset *matched = arena_array(arena, struct bitset, matcher.state->n_delayed);
    cleanup(map_free) struct map classes = { 0 };
    for (size_t i = 0; i < matcher.state->n_delayed; i++) {
        const struct delayed_claim *delayed = &matcher.state->delayed[i];
        matched[i] = delayed->set_aside ? bitset_clone(arena, nodes) : bitset_in(arena, nodes.n_words);
        if (delayed->set_aside)
            cache_narrow_to_selector(self->cache, delayed->set_aside->affinity, matched[i], arena);
        if (delayed->free_volumes)
            map_put(&classes, map_key(delayed->free_volumes), (void *)delayed->free_volumes);
    }
    if (classes.count > 0)
        match_free_volumes(&matcher, &classes, nodes, matched);
    map_free(&matcher.scans);
    return matched;
}

const struct volume **match_on_node(struct plugin_run *self, const struct node_info *node, struct arena *arena)
{
    struct matcher matcher = { .cache = self->cache, .volumes = self->shared, .state = self->state };
    const struct volume **matches = arena_array(arena, const struct volume *, matcher.state->n_delayed);
    matcher.volumes->index.n_matches++;
    for (size_t i = 0; i < matcher.state->n_delayed; i++) {
        const struct delayed_claim *delayed = &matcher.state->delayed[i];
        const struct volume *own = delayed->set_aside;
        if (delayed->free_volumes)
            matches[i] = take_free_volume(&matcher, delayed, node->slot);
        else if (own && (!own->affinity || node_selector_matches(own->affinity, node->name, node->object->meta.labels)))
            matches[i] = own;
    }
    map_free(&matcher.scans);
    return matches;
}
