#include "queue/equivalence_classes.h"

#include "api/signature.h"

#include "base/bitset.h"

static uint64_t key_of(const struct queued_pod *item)
{
    const uint64_t parts[] = { item->blocked_by, item->place, pod_signature(item->pod, SIGNATURE_ALL),
                               item->distinction + map_key(item->quota) };
    return hash_bytes(parts, sizeof(parts));
}

static void count_blockers(struct equivalence_classes *classes, uint64_t plugins, int delta)
{
    struct bitset bits = { &plugins, 1 }, blocking = { &classes->blocking_plugins, 1 };
    bitset_for_each (bit, bits) {
        classes->n_blocked_by[bit] += delta;
        (classes->n_blocked_by[bit] > 0 ? bitset_add : bitset_remove)(blocking, bit);
    }
}

void equivalence_classes_add(struct equivalence_classes *classes, struct queued_pod *item)
{
    uint64_t key = key_of(item);
    struct equivalence_class *class = map_get(&classes->by_key, key);
    if (!class) {
        class = xmalloc(sizeof(*class));
        *class = (struct equivalence_class){ .key = key, .index = classes->all.count };
        map_put(&classes->by_key, key, class);
        vec_push(&classes->all, (struct class_entry){ item->blocked_by, class });
        count_blockers(classes, item->blocked_by, +1);
    }
    item->class = class;
    list_append(&class->members, &item->class_link);
}

void equivalence_classes_remove(struct equivalence_classes *classes, struct queued_pod *item)
{
    struct equivalence_class *class = take_ptr(&item->class);
    list_remove(&class->members, &item->class_link);
    if (class->members.count > 0)
        return;
    count_blockers(classes, classes->all.items[class->index].blocked_by, -1);
    vec_swap_remove(&classes->all, class->index);
    classes->all.items[class->index].class->index = class->index;
    free(map_remove(&classes->by_key, class->key));
}

void equivalence_classes_free(struct equivalence_classes *classes)
{
    vec_for_each (entry, &classes->all)
        free(entry->class);
    vec_free(&classes->all);
    map_free(&classes->by_key);
}
