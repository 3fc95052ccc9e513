/* census.h: the pods at one moment, and plain loops over them that owe nothing to the cache's sums and indexes. */
#pragma once
#include "api/quota.h"
#include "core/rig.h"

/* A pod is overdue this long after its grace period, unless it has gone. */
#define EXIT_MARGIN (20 * SECOND)

/* The resources that a world of gangs uses. */
enum {
    CPU,
    GPU,
    RESOURCES
};

struct head {
    const struct stored_pod *stored;
    const struct pod *pod;
    const struct pod_info *entry;
    const char *node, *nominated; /* Atoms, or NULL. */
    int64_t wants[RESOURCES];
    uint32_t number; /* Its place in rig->pods. */
    unsigned attempts;
    bool is_overdue;
    bool is_set_aside;  /* census_can_pack() leaves it out. */
    bool is_in_attempt; /* One that has paused. */
    bool is_apart;      /* It is no longer in the gang of the pod that leads that attempt. */
};

/* It lasts until the scheduler is next shown a change. Checks may move its pods, to ask what would be. */
struct census {
    struct rig *rig;
    const char *resources[RESOURCES]; /* Atoms. */
    size_t n_reservations;
    VEC(struct head) heads;
    VEC(const struct finished_member *) succeeded; /* That the watch of pods shows no more. */
};

struct census census_take(struct rig *rig);
void census_free(struct census *census);
#define cleanup_census cleanup(census_free)
/* Prints the cluster, and fails the test. */
#define census_fail(census, ...) (census_print(census), census_abort(__VA_ARGS__))
void census_print(const struct census *census);
void census_abort(const char *format, ...) PRINTF_LIKE(1, 2);

/* One of ours that is not placed, terminating or gated. */
bool head_is_waiting(const struct head *head);
bool are_siblings(const struct head *a, const struct head *b);

struct roster {
    struct gang_terms terms;
    unsigned n_members, n_placed, n_waiting, n_nominated, n_succeeded;
    int64_t min_cpu, unused_cpu; /* Of its minResources, which lapse once a member has Succeeded. */
    int32_t lowest_priority;
};

/* How many more members it needs. */
static inline unsigned roster_shortfall(struct roster gang)
{
    unsigned n_counted = gang.n_placed + gang.n_succeeded;
    return n_counted < gang.terms.minimum ? gang.terms.minimum - n_counted : 0;
}

/* Its members are placed one by one, like any other pods. */
static inline bool roster_is_ordinary(struct roster gang)
{
    return gang.terms.minimum <= 1 && gang.min_cpu == 0 && !gang.terms.required_topology &&
           !gang.terms.preferred_topology;
}

/* Its members may not run as it stands. */
static inline bool roster_is_short(struct roster gang)
{
    return gang.n_members > 0 && (gang.terms.minimum == 0 || roster_shortfall(gang) > 0);
}

/* Zeroed for a pod outside any gang. */
struct roster census_gang(const struct census *census, const struct head *member);
/* The value of that label on the node, or NULL. */
const char *census_domain(const struct census *census, const char *node_name, const char *key);

/* NULL if the namespace has none. */
const struct elastic_quota *census_quota(const struct census *census, const char *ns);
/* Overdue pods use no quota. */
int64_t census_used(const struct census *census, const char *ns, int resource);

/* The pod's one claim, if it has one that has no volume yet. */
const struct volume_claim *census_unbound_claim(const struct census *census, const struct head *head);
/* Summed over the nodes. */
int64_t census_free_cpu(const struct census *census);

/* Of a pod that is placed, and only in the resources that it asks for. */
bool census_fits_node(const struct census *census, const struct head *head);
bool census_fits_quota(const struct census *census, const struct head *head);
/* Whether the pod asks for the resource, and its namespace uses more of it than its quota guarantees. */
bool census_borrows(const struct census *census, const struct head *head, int resource);
bool census_is_borrowing(const struct census *census, const struct head *head);
/* The pod has a quota and borrows neither that resource nor, if that is CPU or it asks for no GPU, any other. */
bool census_is_entitled(const struct census *census, const struct head *head, int resource);
/* The same of a pod that has reserved room, once it is there, in the highest resource that it asks for. */
bool census_would_be_entitled(const struct census *census, const struct head *head);
/* A gang is guaranteed whole, with its minResources, or not at all. */
bool census_is_guaranteed(const struct census *census, const struct head *nominee);

/* Whether its spec has that field, such as "podAffinity". */
bool head_has_rule(const struct head *head, const char *rule);
/* Its nodeSelector, and affinity both ways. `before` says which pods were placed already. */
bool census_keeps_rules(const struct census *census, const struct census *before, const struct head *head);
/* Whether the pod, or one of its gang, has affinity or spread. No reservation fixes where it then fits, and the
 * planner's search for a place is not exhaustive. */
bool census_depends_on_company(const struct census *census, const struct head *member);
/* Whether it is in the domain that its gang requires, if any. */
bool census_keeps_domain(const struct census *census, const struct census *before, const struct head *head);
/* Whether `need` more of the member's gang, or the pod alone, would fit by resources, quota and the gang's domain. It
 * tries every packing of the waiting pods that their priorities allow. If so, they are left where they fit. */
bool census_can_pack(struct census *census, const struct head *member, unsigned need);
