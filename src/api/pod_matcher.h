/* pod_matcher.h: a label selector together with the namespaces in which it applies. */
#pragma once
#include "api/selector.h"

/* Interned, so equal matchers are the same pointer. */
struct pod_matcher {
    const struct selector *selector;
    const struct selector *namespace_selector; /* NULL selects none, leaving only those that are listed. */
    size_t n_namespaces;
    const char *namespaces[]; /* Atoms, ordered as in an atom_set. */
};

/* Returns a reference that `arena` holds. `namespaces` are atoms. */
const struct pod_matcher *pod_matcher_create(const struct selector *selector, const struct selector *namespace_selector,
                                             const char *const *namespaces, size_t n_namespaces, struct arena *arena);

/* "Every tenant but mine" differs for each tenant, and matches nearly all pods. It is the difference between "every
 * tenant", which they share, and "mine", which matches few. */
struct matcher_split {
    const struct pod_matcher *whole, *excluded; /* NULL if the matcher is not split. */
};

/* Splits a short matcher at its last NotIn requirement, which is where mismatchLabelKeys puts one. `arena` holds the
 * references. */
struct matcher_split pod_matcher_split(const struct pod_matcher *matcher, struct arena *arena);

/* Whether its answer can depend on a namespace's labels. */
static inline bool pod_matcher_reads_namespaces(const struct pod_matcher *matcher)
{
    return matcher->namespace_selector && matcher->namespace_selector->count > 0;
}

/* The one namespace to which it is confined, or NULL. */
static inline const char *pod_matcher_namespace(const struct pod_matcher *matcher)
{
    return !matcher->namespace_selector && matcher->n_namespaces == 1 ? matcher->namespaces[0] : NULL;
}

static inline struct atom_set pod_matcher_listed(const struct pod_matcher *matcher)
{
    return (struct atom_set){ matcher->namespaces, matcher->n_namespaces };
}

static inline bool pod_matcher_lists(const struct pod_matcher *matcher, const char *ns)
{
    return atom_set_has(pod_matcher_listed(matcher), ns);
}
