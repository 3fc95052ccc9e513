/* selection.h: the pods that a question is about, picked out as a cluster or a dump is read. */
#pragma once
#include "snapshot/snapshot.h"

/* What is NULL leaves no pod out. */
struct pod_query {
    const char *ns;
    const char *name;           /* Of a pod, or of the workload. */
    const char *kind_name;      /* "Deployment" */
    enum owner_kind owner_kind; /* Of the pods' own controller; OWNER_NONE if `name` is a pod's. */
    const struct selector *selector;
};

struct selected_pod {
    const Pod *message;
    const struct pod *pod;
};

/* Set `query`, and zero the rest. */
struct selection {
    struct pod_query query;
    struct arena arena;
    VEC(struct selected_pod) pods; /* The named pod; or else those that are pending, or that a kubelet rejected. */
};

static inline bool query_names_pod(const struct pod_query *query)
{
    return query->name && query->owner_kind == OWNER_NONE;
}

/* Takes kubectl's NAME, KIND/NAME or KIND NAME, or nothing. `operands` ends with NULL. */
int query_parse_operands(struct pod_query *query, const char *const *operands, struct error *err);
bool query_matches(const struct pod_query *query, const struct pod *pod);
/* Says that nothing matches, and returns -1. */
int query_error_no_pods(const struct pod_query *query, struct error *err);

/* A pod_visitor's `visit`, whose context is the selection. */
void selection_offer(void *context, const Pod *message);
void selection_free(struct selection *selection);

/* Whether the kubelet of its node refused to start it. */
bool pod_was_rejected(const Pod *pod);
