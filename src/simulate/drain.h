/* drain.h: what `kubectl drain --ignore-daemonsets` would do to the pods of some nodes, and where it would stop. */
#pragma once
#include "cache/drain_blockers.h"
#include "snapshot/manifests.h"

enum drain_effect {
    DRAIN_FAILS,
    DRAIN_OVERRIDDEN,       /* It would fail but for a flag. */
    DRAIN_STOPS_AUTOSCALER, /* kubectl takes no notice. */
    DRAIN_EFFECTS
};

struct drain_finding {
    enum drain_blocker blocker;
    enum drain_effect effect;
    const char *node;
    const char *ns, *name; /* NULL if it is about the node itself. */
    const char *message;
};

/* Set `overridden` and `nodes`, and zero the rest. */
struct drain {
    blocker_set overridden;
    struct map nodes; /* A set of names, as atoms. */
    struct arena arena;
    VEC(struct drain_finding) findings;
    size_t counts[DRAIN_EFFECTS];
};

/* Notes the findings, and makes the nodes' pods pending as what_if_displace() does. A pod without a controller stays,
 * or is gone if that blocker is overridden. Other pods move even if they block, to show whether there is room. */
void drain_run(struct drain *drain, struct manifests *manifests, struct map *origins);
void drain_free(struct drain *drain);

/* A heading for the findings with that effect. */
const char *drain_effect_title(enum drain_effect effect);
