/* explanation.h: why one pod is pending, or where it would go. */
#pragma once
#include <stdio.h>

#include "snapshot/sandbox.h"

enum {
    MOST_SUGGESTIONS = 4
};

/* The nodes that have the same causes. */
struct cause_group {
    const char *causes;
    size_t count;
    const struct node_finding *nearest;
};

/* Changes after which the scheduler found that the pod fits `node`. */
struct suggestion_for_pod {
    const char *node;
    const char **changes;
    size_t n_changes;
    const char *text;
};

struct explanation {
    struct arena arena;
    struct sandbox *sandbox;
    const Pod *message;
    struct pod_entry *entry;
    const char *bound_to; /* The pod has a node already, and is explained as if it had none. */

    const struct inquiry *inquiry;
    const struct node_finding **ranked; /* Those that fit, best first; then the others, nearest first. */
    VEC(const char *) causes;           /* Outside the filters. */
    bool is_held;                       /* One of those keeps it from being placed. */
    VEC(struct cause_group) groups;     /* Largest first. */
    VEC(struct suggestion_for_pod) suggestions;

    const char *refusal;     /* If no node fits: its condition's message. */
    const char *preempts_on; /* NULL if it would preempt nobody. */
    VEC(const struct pod *) victims;
};

/* `pod` may be one of the snapshot's, or a new one. Both must outlive the result, as must `config`. */
struct explanation *explanation_create(const struct config *config, const struct snapshot *snapshot, const Pod *pod);
void explanation_destroy(struct explanation **explanation);

static inline bool explanation_fits(const struct explanation *explanation)
{
    return explanation->bound_to || (explanation->inquiry->choice && !explanation->is_held);
}

void explanation_print(const struct explanation *explanation, FILE *out);
void explanation_print_json(const struct explanation *explanation, FILE *out);

/* ---- Among its own files */

/* Puts that version of the pod, less its node, into the sandbox. */
void explanation_submit(struct explanation *explanation, const Pod *message);
void explanation_suggest(struct explanation *explanation);
