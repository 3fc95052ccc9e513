/* pod.h: Pod. What replicas have in common is interned, so comparing pointers shows what an update changed.
 * Strings outside `meta` are atoms, and NULL if empty. */
#pragma once
#include "api/constraints.h"
#include "api/device_claims.h"
#include "api/node_rules.h"
#include "api/object.h"
#include "api/pod_volumes.h"
#include "api/resources.h"
#include "base/text.h"

enum owner_kind {
    OWNER_NONE,
    OWNER_OTHER,
    OWNER_REPLICATION_CONTROLLER,
    OWNER_REPLICA_SET,
    OWNER_STATEFUL_SET,
    OWNER_DAEMON_SET,
    OWNER_JOB,
    OWNER_NODE, /* A mirror of a static pod. */
    OWNER_KINDS
};

struct owner_name {
    const char *api_version, *kind; /* NULL for OWNER_NONE and OWNER_OTHER. */
};

const struct owner_name *owner_kind_name(enum owner_kind kind);

/* The fields that a pod usually has in common with its replicas, or lacks. Interned, so it must have no padding. */
struct pod_common {
    const struct node_rules *node_rules;
    const struct pod_volumes *volumes; /* NULL if it has none that matter. */
    const struct pod_claims *claims;   /* For devices. NULL if it has none. */
    const char *scheduler_name;
    const char *priority_class;
    const char *owner_name; /* Of its controller. */
    uint64_t owner_uid;     /* The same, as in struct owner_id. */

    /* Only while it has no node: the nomination, and the condition PodScheduled=False. */
    const char *nominated_node;
    const char *verdict_reason, *verdict_message;

    int64_t generation;
    int64_t gone_by; /* Wall time at which a deleted pod's grace period ends. */

    int32_t deadline_seconds; /* Its own activeDeadlineSeconds, or 0. See cache/time_limits.h. */
    int32_t grace_seconds;
};

/* There may be a million, so a new field belongs in struct pod_common unless replicas differ in it. */
struct pod {
    struct object meta; /* A pod without a uid gets "NAMESPACE/NAME" for one. */
    const struct requests *requests;
    const struct constraints *constraints;
    const struct pod_common *common;
    const char *node_name;
    int64_t started; /* Wall time; 0 if it has not started. */

    int32_t rank; /* Orders the members of a gang. It is the priority, but under Volcano the pod's own. */
    /* Where the spec lacks these two, the cache fills them in from the PriorityClass. */
    int32_t priority;
    bool never_preempts;
    bool has_priority : 1, has_preemption_policy : 1;
    bool has_uid : 1;       /* Of its own. */
    bool finished : 1;      /* Succeeded or Failed. */
    bool running : 1;       /* Its phase is Running. */
    bool ready : 1;         /* So says its condition. */
    bool unready : 1;       /* Its condition says otherwise. One that was written by hand may have none. */
    bool starting : 1;      /* Its phase is Pending. */
    bool preempted : 1;     /* A scheduler has marked it as a DisruptionTarget. */
    bool exceeds_limit : 1; /* Looking for its nodes would cost too much; see pod_limits.h. */
    uint8_t owner_kind;
    uint8_t guards; /* See eviction_guards.h. */
    char strings[]; /* Name, uid and version. */
};

/* For object.c alone; others use object_from_message() and object_unref(). */
struct pod *pod_create(const Pod *message, const char *ns, struct arena *scratch);
void pod_destroy(struct pod *pod);

/* A pod like it that has no node or status; with NULL for `name`, under the same name and uid. The caller owns it,
 * and may change it until it is shared. */
struct pod *pod_clone(const struct pod *pod, const char *name);
/* For a pod that is not shared yet. It takes its own references to what `common` points to. */
void pod_set_common(struct pod *pod, const struct pod_common *common);

struct owner_id pod_owner_id(const struct pod *pod);
struct owner_id owner_id_from_meta(const ObjectMeta *meta);

/* Negative if the first has a higher priority, or else is older, or else comes first by name. */
int pod_compare_arrivals(const struct pod *a, const struct pod *b);
/* By an extended resource or a claim. */
bool pod_asks_for_devices(const struct pod *pod);

/* From the priority of system-cluster-critical up. */
#define CRITICAL_PRIORITY 2000000000

/* A pod that has not started counts as the youngest. */
static inline int64_t pod_start_time(const struct pod *pod)
{
    return pod->started ? pod->started : INT64_MAX;
}

/* A scheduler has tried it and found no node. The condition that the API server gives a gated pod does not count. */
static inline bool pod_was_refused(const struct pod *pod)
{
    return pod->common->verdict_reason && !string_equals(pod->common->verdict_reason, "SchedulingGated");
}

#define LOG_POD(key, pod) LOG_NAME((key), (pod)->meta.ns, (pod)->meta.name)
