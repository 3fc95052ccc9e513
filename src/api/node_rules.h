/* node_rules.h: node selectors and node affinity. */
#pragma once
#include "api/selector.h"

struct node_term {
    struct requirement *on_labels;
    size_t n_on_labels;
    struct requirement *on_name; /* matchFields */
    size_t n_on_name;
    bool malformed; /* Such a term matches nothing, as an empty one does. */
    int32_t weight; /* Of a preferred term. */
};

/* A node matches if it matches any term. */
struct node_selector {
    struct node_term *terms;
    size_t count;
};

/* A pod's nodeSelector and node affinity. Interned: release it with pool_unref(). */
struct node_rules {
    struct arena arena;
    const struct selector *labels;        /* NULL if there is no nodeSelector. */
    const struct node_selector *required; /* NULL if there is no required affinity. */
    struct node_selector preferred;       /* Without the terms that are empty or weigh nothing. */
    size_t n_required_items; /* The terms, requirements and values of `labels` and `required`: the cost of applying
                                them. */
};

/* Lives in `arena`. NULL gives NULL. */
const struct node_selector *node_selector_from_message(const NodeSelector *message, struct arena *arena);
const struct node_rules *node_rules_from_messages(StringEntry **node_selector, size_t count, NodeAffinity *affinity,
                                                  struct arena *scratch);

/* How many terms, requirements and values it has. NULL has none. */
size_t node_selector_size(const struct node_selector *selector);

/* `name` is the node's name, an atom. With NULL, requirements on the name count as met. */
bool node_term_matches(const struct node_term *term, const char *name, const struct labels *labels);
bool node_selector_matches(const struct node_selector *selector, const char *name, const struct labels *labels);
/* The nodeSelector and the required affinity both hold. */
bool node_rules_admit(const struct node_rules *rules, const char *name, const struct labels *labels);

static inline bool node_rules_restrict(const struct node_rules *rules)
{
    return rules->labels || rules->required;
}

static inline bool node_term_can_match(const struct node_term *term)
{
    return !term->malformed && term->n_on_labels + term->n_on_name > 0;
}
