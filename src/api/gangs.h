/* gangs.h: pods that start together. The rest of Berth knows only this model, not how an API spells it. */
#pragma once
#include "api/object.h"
#include "api/resources.h"
#include "api/topology.h"

#define LABEL_POD_GROUP "scheduling.x-k8s.io/pod-group"
#define LABEL_GANG_NAME "pod-group.scheduling.sigs.k8s.io/name"
#define LABEL_GANG_MINIMUM "pod-group.scheduling.sigs.k8s.io/min-available"
#define LABEL_X_GANG_NAME "pod-group.scheduling.x-k8s.io/name"
#define LABEL_X_GANG_MINIMUM "pod-group.scheduling.x-k8s.io/min-available"
#define ANNOTATION_REQUIRED_TOPOLOGY "berth/required-topology"
#define ANNOTATION_PREFERRED_TOPOLOGY "berth/preferred-topology"
#define ANNOTATION_ROLE "berth/role"
#define ANNOTATION_ROLE_REQUIRED_TOPOLOGY "berth/role-required-topology"
#define ANNOTATION_ROLE_PREFERRED_TOPOLOGY "berth/role-preferred-topology"
#define KEY_OF_VOLCANO_ROLE "volcano.sh/task-spec"

/* The kinds of object that give a gang its terms. */
#define GANG_KINDS                                                                                 \
    (KIND_BIT(KIND_POD_GROUP) | KIND_BIT(KIND_NATIVE_POD_GROUP) | KIND_BIT(KIND_NATIVE_WORKLOAD) | \
     KIND_BIT(KIND_LEADER_WORKER_SET) | KIND_BIT(KIND_VOLCANO_POD_GROUP))
/* Those that can give it a priority. */
#define PRIORITY_GANG_KINDS (KIND_BIT(KIND_NATIVE_POD_GROUP) | KIND_BIT(KIND_VOLCANO_POD_GROUP))
/* The kinds of struct finished_member. A pod is of one at most. */
#define FINISHED_KINDS \
    (KIND_BIT(KIND_FINISHED_MEMBER) | KIND_BIT(KIND_FINISHED_BY_LABEL) | KIND_BIT(KIND_FINISHED_OTHER))
/* These are read only once some object calls for them, and no decision waits for their lists. */
#define ON_DEMAND_KINDS (FINISHED_KINDS | KIND_BIT(KIND_JOB))

struct role_minimum {
    const char *role; /* An atom. */
    uint32_t minimum;
};

/* By role, without repeats or zeros. */
struct role_minimums {
    const struct role_minimum *items;
    size_t count;
};

/* The members that it selects form a subgroup for each combination of values of its keys. */
struct subgroup_policy {
    const char *name;                /* An atom. */
    const struct selector *selector; /* May be NULL. */
    const char **keys;               /* Atoms. */
    size_t n_keys;
    uint32_t size, minimum; /* The members that start a subgroup, and the subgroups that start the gang. */
    struct network_topology network;
};

/* A member belongs to the first that selects it. */
struct subgroup_policies {
    const struct subgroup_policy *items;
    size_t count;
};

/* What a gang asks as a whole. */
struct gang_terms {
    uint32_t minimum;                                   /* Of members; 0 if it is not given. */
    const char *required_topology, *preferred_topology; /* As in struct topology, */
    struct network_topology network;                    /* and so is this. */
    struct role_minimums roles;
    struct subgroup_policies subgroups;
    struct amounts room;        /* What must be free before it starts. */
    const char *problem;        /* Why it cannot be scheduled: static, or NULL. */
    const char *scheduler_name; /* An atom, if all members must have the same. */
    const char *queue;          /* An atom, or NULL. */
    const char *priority_class; /* An atom, or NULL. It stands in for a missing priority. */
    int32_t priority;           /* If it has one, that replaces its members' own. */
    bool has_priority, never_preempts;
    bool is_disrupted_whole; /* Its members are evicted all together or not at all. */
    bool is_created_at_once; /* None of its members waits for another to start, so `size` is its minimum. */
    uint32_t size;           /* How many members are to come, if that may exceed the minimum; else 0. */
};

static inline struct topology gang_topology(const struct gang_terms *terms)
{
    return (struct topology){ terms->required_topology, terms->preferred_topology, terms->network };
}

/* A pod's part in a gang of its namespace. */
struct membership {
    const char *gang;              /* An atom. */
    enum kind kind;                /* Of the object that gives the terms; KIND_POD if the members do. */
    const char *object, *part;     /* Atoms: its name, and which of its sets of terms applies, or NULL if it has one. */
    struct gang_terms terms;       /* As the pod gives them. */
    const char *role;              /* An atom, or NULL. */
    struct topology role_topology; /* What it asks of all members of that role. */
    const char *problem;           /* Why those cannot be used, or NULL. */
    int32_t own_priority;          /* The pod's spec.priority, if the kind is one of PRIORITY_GANG_KINDS. */
    enum kind finished_kind;       /* Which of the FINISHED_KINDS the pod would become. */
};

struct group_status {
    const char *phase, *occupied_by; /* NULL if empty. */
    int32_t running, succeeded, failed;
    int64_t schedule_start; /* Wall time, or 0. */
};

/* How each kind that gives one gang its terms begins. */
struct gang_object {
    struct object meta;
    struct gang_terms terms;
};

/* scheduler-plugins'. */
struct pod_group {
    struct object meta;
    struct gang_terms terms;
    struct group_status status;
};

_Static_assert(offsetof(struct pod_group, terms) == offsetof(struct gang_object, terms), "it begins as a gang_object");

/* A pod's controller, or the pod itself if it has none, as hashes. */
struct owner_id {
    uint64_t name; /* With its kind. */
    uint64_t uid;  /* 0 if it has none. */
};

/* A Succeeded or Failed pod that names a gang. */
struct finished_member {
    struct object meta;
    const char *gang, *role, *owner_name, *scheduler_name; /* Atoms; all but the last may be NULL. */
    enum kind gang_kind;                                   /* As in struct membership. */
    struct owner_id owner;
    int64_t finished; /* Wall time; that of its creation if no container tells. */
    bool succeeded;
};

/* Gangs of one name but different kinds are different gangs. `ns` and `name` are atoms. */
uint64_t gang_key(const char *ns, const char *name, enum kind kind);

/* NULL if the pod is in no gang. */
MembershipShape *membership_shape(const ObjectMeta *meta, const PodSpec *spec, struct arena *scratch);
const struct membership *membership_from_shape(const MembershipShape *shape, struct arena *arena);
/* Moves a member to a gang of its own with the same terms, whose name ends in `suffix`. */
void membership_move(Pod *pod, const char *suffix, struct arena *arena);
/* Names a label or annotation by which a pod binds its gang, or is NULL. */
const char *find_gang_term(const ObjectMeta *meta);

/* What an object of a membership's kind asks of its gang. NULL if there is no such object or part. */
const struct gang_terms *gang_terms_in(const struct object *object, const char *part);
/* Why a gang of that kind has no minimum, although the kind can be read. */
const char *gang_describe_no_minimum(enum kind kind);
/* The field of a pod's spec that names a gang of that kind, or NULL if a label does. */
const char *gang_spec_field(enum kind kind);
bool gang_terms_equal(const struct gang_terms *a, const struct gang_terms *b);
struct role_minimums role_minimums_from_entries(CountEntry *const *entries, size_t count, struct arena *arena);
/* Sorts the items in place. Of repeats, the largest counts. */
struct role_minimums role_minimums_in_order(struct role_minimum *items, size_t count);
uint64_t role_minimums_sum(struct role_minimums roles);
/* 0 if it has none. */
uint32_t role_minimum(struct role_minimums roles, const char *role);
uint64_t subgroup_policies_hash(struct subgroup_policies policies);
/* Of its minimums by role, its subgroups and its topology. */
uint64_t gang_structure_hash(const struct gang_terms *terms);
object_converter pod_group_convert, leader_worker_set_convert;

/* One of the FINISHED_KINDS, or KIND_POD unless it is a finished member. */
enum kind finished_member_kind(const Pod *pod);
/* Which of the FINISHED_KINDS the object makes worth reading, or KIND_POD if none. */
enum kind finished_kind_needed_by(const struct object *object);
/* The kinds whose objects a watch of this one shows. */
kind_set kinds_shown_by(enum kind kind);
/* A watch of finished pods also shows some that are in no gang, or are for another watch. Nothing of them is kept. */
bool is_finished_non_member(const struct object *object);
object_converter finished_member_convert;
/* Files it under its gang_key(). */
object_grouper finished_member_group;
