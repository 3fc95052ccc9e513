#include "plugins/volumes/storage_index.h"

enum {
    MOST_LISTED_NODES = 128 /* Of a group. A set takes less memory for more. */
};

/* Where an object belongs in the index. */
struct place {
    uint64_t class_key, group_key;
    unsigned access_modes;
    struct storage_item item;
};

static uint64_t class_key(enum kind kind, const struct storage_terms *terms)
{
    bool is_volume = kind == KIND_VOLUME;
    return hash_combine(name_key(terms->class_name, is_volume ? terms->attributes_class : NULL),
                        is_volume ? 1 + terms->is_block : 0);
}

static uint64_t hash_requirements(uint64_t hash, const struct requirement *requirements, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        hash = hash_combine(hash_combine(hash, map_key(requirements[i].key)), requirements[i].op);
        hash = hash_combine(hash, hash_bytes(requirements[i].values, requirements[i].n_values * sizeof(char *)));
    }
    return hash_combine(hash, count);
}

static uint64_t hash_affinity(const struct node_selector *affinity)
{
    uint64_t hash = affinity != NULL;
    for (size_t i = 0; affinity && i < affinity->count; i++) {
        const struct node_term *term = &affinity->terms[i];
        hash = hash_requirements(hash_combine(hash, term->malformed), term->on_labels, term->n_on_labels);
        hash = hash_requirements(hash, term->on_name, term->n_on_name);
    }
    return hash;
}

/* False if no claim could choose it. */
static bool find_place(const struct object *object, struct place *place)
{
    if (object->kind == KIND_STORAGE_CAPACITY) {
        const struct storage_capacity *capacity = (const struct storage_capacity *)object;
        *place = (struct place){ .class_key = class_key(object->kind,
                                                        &(struct storage_terms){ .class_name = capacity->class_name }),
                                 .group_key = map_key(capacity->nodes),
                                 .item = { capacity->largest_volume, object->name, object, 0 } };
        return true;
    }
    const struct volume *volume = (const struct volume *)object;
    *place = (struct place){ .class_key = class_key(object->kind, &volume->terms),
                             .group_key = hash_combine(hash_affinity(volume->affinity), volume->terms.access_modes),
                             .access_modes = volume->terms.access_modes,
                             .item = { volume->terms.bytes, object->name, object, 0 } };
    return !volume->claim_name && volume->is_available && !object->deleting;
}

int storage_item_compare(const void *first, const void *second)
{
    const struct storage_item *a = first, *b = second;
    if (a->bytes != b->bytes)
        return a->bytes < b->bytes ? -1 : 1;
    return a->name != b->name ? strcmp(a->name, b->name)
                              : strcmp(string_or(a->object->ns, ""), string_or(b->object->ns, ""));
}

/* Of the first item that does not come before that one. */
static uint32_t position_of(const struct storage_group *group, const struct storage_item *item)
{
    uint32_t low = 0, high = group->items.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (storage_item_compare(&group->items.items[middle], item) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void attach(struct class_index *class, struct storage_group *group, struct cache *cache, struct arena *scratch)
{
    const struct object *sample = group->items.items[0].object;
    arena_reset(scratch);
    struct bitset nodes = bitset_clone(scratch, cache->nodes);
    if (sample->kind == KIND_VOLUME)
        cache_narrow_to_selector(cache, ((const struct volume *)sample)->affinity, nodes, scratch);
    else
        cache_narrow_to_labels(cache, ((const struct storage_capacity *)sample)->nodes, nodes, scratch);
    cache->work += 20 + nodes.n_words / 2;
    if (bitset_count(nodes) > MOST_LISTED_NODES) {
        group->nodes = (struct bitset){ xcalloc(nodes.n_words, sizeof(*nodes.words)), nodes.n_words };
        bitset_copy(group->nodes, nodes);
        vec_push(&class->wide, group);
        return;
    }
    bitset_for_each (slot, nodes) {
        vec_push(&group->slots, slot);
        vec_push(&class->by_slot[slot], group);
    }
}

static void free_node_lists(struct storage_group *group)
{
    free(take_ptr(&group->nodes.words));
    vec_free(&group->slots);
}

static void detach(struct class_index *class, struct storage_group *group)
{
    vec_for_each (slot, &group->slots)
        vec_remove_value(&class->by_slot[*slot], group);
    if (group->nodes.words)
        vec_remove_value(&class->wide, group);
    free_node_lists(group);
}

static void detach_all(struct class_index *class)
{
    if (!class->is_resolved)
        return;
    map_for_each (struct storage_group, group, &class->groups)
        free_node_lists(group);
    for (uint32_t slot = 0; slot < class->n_slots; slot++)
        vec_free(&class->by_slot[slot]);
    free(take_ptr(&class->by_slot));
    vec_free(&class->wide);
    class->is_resolved = false;
}

/* A group that has never been read is not sorted, so that a long list loads in linear time. */
static void sort_once(struct storage_group *group, struct cache *cache)
{
    if (group->is_sorted)
        return;
    vec_sort(&group->items, storage_item_compare);
    group->is_sorted = true;
    cache->work += 10 * (int64_t)group->items.count;
}

static void add_item(struct storage_index *index, struct cache *cache, const struct place *place)
{
    struct class_index *class = map_get(&index->classes, place->class_key);
    if (!class)
        map_put(&index->classes, place->class_key, class = xcalloc(1, sizeof(*class)));
    struct storage_group *group = map_get(&class->groups, place->group_key);
    if (!group) {
        group = xmalloc(sizeof(*group));
        *group = (struct storage_group){ .access_modes = place->access_modes, .is_sorted = class->is_resolved };
        map_put(&class->groups, place->group_key, group);
    }
    uint32_t position = group->is_sorted ? position_of(group, &place->item) : group->items.count;
    vec_push(&group->items, place->item);
    struct storage_item *item = &group->items.items[position];
    memmove(item + 1, item, (group->items.count - 1 - position) * sizeof(*item));
    *item = place->item;
    object_ref(item->object);
    cleanup_arena struct arena scratch = { 0 };
    if (group->items.count == 1 && class->is_resolved)
        attach(class, group, cache, &scratch);
}

static void remove_item(struct storage_index *index, struct cache *cache, const struct place *place)
{
    struct class_index *class = map_get(&index->classes, place->class_key);
    struct storage_group *group = map_get(&class->groups, place->group_key);
    sort_once(group, cache);
    uint32_t position = position_of(group, &place->item);
    struct storage_item *item = &group->items.items[position];
    object_unref(item->object);
    memmove(item, item + 1, (--group->items.count - position) * sizeof(*item));
    if (group->items.count > 0)
        return;
    detach(class, group);
    vec_free(&group->items);
    free(map_remove(&class->groups, place->group_key));
    if (class->groups.count > 0)
        return;
    detach_all(class);
    free(map_remove(&index->classes, place->class_key));
}

void storage_index_replace(struct storage_index *index, struct cache *cache, const struct object *before,
                           const struct object *after)
{
    struct place place;
    if (before && find_place(before, &place))
        remove_item(index, cache, &place);
    if (after && find_place(after, &place))
        add_item(index, cache, &place);
}

void storage_index_forget_nodes(struct storage_index *index)
{
    map_for_each (struct class_index, class, &index->classes)
        detach_all(class);
}

const struct class_index *storage_index_find(struct storage_index *index, struct cache *cache, enum kind kind,
                                             const struct storage_terms *terms)
{
    struct class_index *class = map_get(&index->classes, class_key(kind, terms));
    if (!class || class->is_resolved)
        return class;
    class->is_resolved = true;
    class->n_slots = cache->n_slots;
    class->by_slot = xcalloc(class->n_slots + 1, sizeof(*class->by_slot));
    cleanup_arena struct arena scratch = { 0 };
    map_for_each (struct storage_group, group, &class->groups) {
        sort_once(group, cache);
        attach(class, group, cache, &scratch);
    }
    return class;
}

void storage_index_free(struct storage_index *index)
{
    map_for_each (struct class_index, class, &index->classes) {
        detach_all(class);
        map_for_each (struct storage_group, group, &class->groups) {
            vec_for_each (item, &group->items)
                object_unref(item->object);
            vec_free(&group->items);
            free(group);
        }
        map_free(&class->groups);
        free(class);
    }
    map_free(&index->classes);
}
