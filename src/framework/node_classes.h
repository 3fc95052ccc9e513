/* node_classes.h: dividing the feasible nodes into a few classes, within each of which a score is the same. One node
 * then stands for its class. */
#pragma once
#include "base/bitset.h"

enum {
    MOST_NODE_CLASSES = 32
};

struct node_classes {
    struct arena *arena;
    struct bitset items[MOST_NODE_CLASSES]; /* None is empty. */
    uint32_t count;
    bool are_too_many; /* Or a plugin cannot tell. The items then mean nothing. */

    struct {
        int64_t value;
        struct bitset nodes;
    } marked[MOST_NODE_CLASSES];
    uint32_t n_marked;
};

/* Parts the members of `nodes` from the rest. */
void node_classes_split(struct node_classes *classes, struct bitset nodes);
/* The same for a value that some nodes have: add each node to the set for its value, and then split by them all. */
struct bitset node_classes_mark(struct node_classes *classes, int64_t value);
void node_classes_split_marked(struct node_classes *classes);
