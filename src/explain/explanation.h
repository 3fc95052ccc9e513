/* explanation.h: why one pod is pending, or where it would go. */
#pragma once
#include <stdio.h>

#include "document/json_build.h"
#include "framework/diagnosis.h"
#include "snapshot/device_summary.h"
#include "snapshot/snapshot.h"
#include "snapshot/summary.h"

enum {
    MOST_SUGGESTIONS = 4
};

enum pod_source {
    POD_FROM_CLUSTER,
    POD_FROM_DUMP,
    POD_FROM_MANIFEST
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

struct member_place {
    const char *name;
    const struct node_info *node;
};

struct gang_domain {
    const char *key, *value;
};

struct gang_finding {
    struct gang_summary summary;
    bool starts;                     /* Without preemption; or it has started. */
    VEC(struct member_place) places; /* By name: where waiting members would go, after any preemption. */
    struct gang_domain domains[2];   /* Of its required and preferred topology, where it lies in one. */
    size_t n_domains;
};

struct explanation {
    struct arena arena;
    struct sandbox *sandbox;
    const Pod *message;
    enum pod_source source;
    const struct pod *listed; /* The snapshot's copy, if it is the same version and pending. */
    struct pod_info *entry;
    const char *bound_to; /* The pod has a node already, and is explained as if it had none. */
    bool is_rejected;     /* By the kubelet of that node. */

    const struct diagnosis *diagnosis;
    const struct node_finding **ranked; /* Those that fit, best first; then the others, nearest first. */
    VEC(const char *) causes;           /* Outside the filters. */
    bool is_held;                       /* One of those keeps it from being placed. */
    VEC(struct cause_group) groups;     /* Largest first. */
    VEC(struct suggestion_for_pod) suggestions;

    struct gang_finding *gang;    /* Both may be NULL. */
    struct quota_summary *quota;  /* Its namespace's ElasticQuota. */
    struct quota_summary *queues; /* Its Queue, and each one above that. */
    size_t n_queues;
    const struct pod_devices *devices; /* Those that it would get; NULL without claims or a node. */

    const char *refusal;     /* If it gets no node: its condition's message, */
    const char *preemption;  /* and what that says of preemption, or NULL. */
    const char *preempts_on; /* The node to which it would be nominated, or NULL. */
    VEC(const struct pod *) victims;
    bool reclaims; /* They have borrowed its quota's guarantee. */
};

/* `pod` is one of the snapshot's, or a draft from a file. Both must outlive the result, as must `config`. */
struct explanation *explanation_create(const struct config *config, const struct snapshot *snapshot, const Pod *pod,
                                       enum pod_source source);
void explanation_destroy(struct explanation **explanation);

static inline bool explanation_fits(const struct explanation *explanation)
{
    return explanation->bound_to || (explanation->diagnosis->choice && !explanation->is_held);
}

void explanation_print(const struct explanation *explanation, FILE *out);
void explanation_print_json(const struct explanation *explanation, FILE *out);

/* ---- Among its own files */

/* The tree points into the explanation. Its long lists are for json_print() to `out`, unless that is NULL. */
json_object *explanation_to_json(const struct explanation *explanation, FILE *out);

/* Puts that version of the pod, less its node, into the sandbox. */
void explanation_submit(struct explanation *explanation, const Pod *message);
void explanation_suggest(struct explanation *explanation);
/* The one node on which a DaemonSet's pod or a static pod is of use; NULL for other pods. */
const char *explanation_only_node(const struct explanation *explanation);
/* Whether getting the pod past that node's obstacles would be bad advice. */
bool explanation_remedies_harm(const struct explanation *explanation, const struct node_finding *node);

/* Room that a gang only holds is no nomination. */
static inline const struct node_info *explanation_nominee_node(const struct pod_info *entry)
{
    return nominated_node_name(entry) ? reserved_node(entry) : NULL;
}

/* In this order, after any preemption. */
void explanation_find_gang(struct explanation *explanation);
void explanation_find_quota(struct explanation *explanation);
/* The waiting members of a refused gang that are like the pod. The caller owns the list, and a reference to each. */
object_list explanation_find_twins(const struct explanation *explanation);
/* Makes them like the version that was last submitted. */
void explanation_change_twins(struct explanation *explanation, const object_list *twins);
