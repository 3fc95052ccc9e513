#include "framework/node_classes.h"

void node_classes_split(struct node_classes *classes, struct bitset nodes)
{
    for (uint32_t i = classes->count; i-- > 0 && !classes->are_too_many;) {
        struct bitset class = classes->items[i];
        if (!bitset_meets(class, nodes) || bitset_is_within(class, nodes))
            continue;
        classes->are_too_many = classes->count == MOST_NODE_CLASSES;
        if (classes->are_too_many)
            return;
        struct bitset members = classes->items[classes->count++] = bitset_clone(classes->arena, class);
        bitset_intersect(members, nodes);
        bitset_subtract(class, nodes);
    }
}

struct bitset node_classes_mark(struct node_classes *classes, int64_t value)
{
    for (uint32_t i = 0; i < classes->n_marked; i++)
        if (classes->marked[i].value == value)
            return classes->marked[i].nodes;
    if (classes->n_marked == MOST_NODE_CLASSES) {
        classes->are_too_many = true;
        return classes->marked[0].nodes;
    }
    classes->marked[classes->n_marked].value = value;
    return classes->marked[classes->n_marked++].nodes = bitset_in(classes->arena, classes->items[0].n_words);
}

void node_classes_split_marked(struct node_classes *classes)
{
    while (classes->n_marked > 0)
        node_classes_split(classes, classes->marked[--classes->n_marked].nodes);
}
