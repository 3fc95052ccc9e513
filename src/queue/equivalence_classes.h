/* equivalence_classes.h: parked pods, grouped so that a change is weighed once for all the replicas that it affects
 * alike. A zeroed struct is empty. */
#pragma once
#include "base/map.h"
#include "queue/queue.h"

/* Pods that ask for the same, and that the same plugins block. */
struct equivalence_class {
    struct list members; /* Oldest first. */
    uint64_t key;
    uint32_t index;
};

struct equivalence_classes {
    VEC(struct class_entry {
        uint64_t blocked_by;
        struct equivalence_class *class;
    })
    all;
    struct map by_key;
    size_t n_blocked_by[QUEUE_MAX_PLUGINS];
    uint64_t blocking_plugins;
};

void equivalence_classes_add(struct equivalence_classes *classes, struct queued_pod *item);
/* A class that this empties is replaced in `all` by the last one. */
void equivalence_classes_remove(struct equivalence_classes *classes, struct queued_pod *item);
void equivalence_classes_free(struct equivalence_classes *classes);
