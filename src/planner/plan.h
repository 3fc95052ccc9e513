/* plan.h: the one search for placing several pods, or making room for them. A request goes in and a plan comes out, as
 * data; a separate commit checks it again and carries it out.
 *
 * A search works for one slice of a turn and then pauses. Between turns a plan is only its steps, its best result and a
 * cursor. The cluster may change meanwhile: steps that no longer hold are dropped, and the search goes on. */
#pragma once
#include "framework/group_cycle.h"
#include "planner/victims.h"

enum plan_means {
    USE_FREE_ROOM,
    EVICT_VICTIMS,
    AWAIT_VICTIMS
};

/* It is made afresh in each turn, since it points into the cache. Only `victims` may differ from turn to turn. */
struct plan_request {
    struct group_cycle *members; /* A lone pod is a group of one. */
    size_t need;                 /* How many of them; more, if the gang's subgroups take that. */
    const struct gang *gang;     /* Whose terms the plan keeps to; NULL for a lone pod. */
    enum plan_means means;
    struct victim_policy victims; /* Unless it uses free room. */
    bool reserves_quota_only;     /* Room that the members could not use yet is left to others. */
};

/* Why there is no plan. */
struct plan_failure {
    enum refusal_code code;
    bool is_cut_short;    /* So there may be one all the same. */
    bool is_resource_gap; /* Its members fit, but not its minResources. */
    const char *reason;   /* May be NULL if it was cut short. */
    size_t most_placed;   /* In free room. */
};

struct plan;

/* It lasts as long as the cycle, whose group cycle must keep its members meanwhile. */
struct plan *plan_create(struct cycle *cycle);
/* Frees what it holds, and makes it as good as new. */
void plan_reset(struct plan *plan);

/* Searches on for as long as the slice lasts, and commits the plan that it finds. One for free room is left in the
 * group cycle's trial for the framework to bind; any other reserves, and evicts. A rejection means that there is none.
 */
struct verdict plan_run(struct plan *plan, const struct plan_request *request);

/* Of a plan to wait that has been committed: the pods that it waits for. The caller frees the list. */
pod_list plan_awaited_pods(const struct plan *plan);
const struct plan_failure *plan_failure(const struct plan *plan);
/* The same in words, for a plan to evict. */
const char *plan_describe_lack_of_victims(const struct plan *plan);

/* The minimum is filled by the pods' `rank`: it takes all members above this one, and none below. */
int32_t lowest_priority_needed(const struct group_cycle *members, size_t need);
/* The domain that the gang's placed members are in, or NULL. `key` may be NULL. */
const struct domain *gang_domain(struct cache *cache, const struct gang *gang, const char *key);
/* Keeps the nodes that share the narrowest preferred level with the placed ones of those members, if any do. */
void narrow_to_nearest(struct cycle *cycle, const struct map *members, const struct levels *levels,
                       struct bitset nodes);

static inline const char *part_noun(const struct gang_part *part)
{
    return part->policy < 0 ? "role" : "subgroup";
}

/* What it takes to start a gang that has roles or subgroups. */
struct gang_need {
    size_t count;     /* At least so many, */
    size_t n_waiting; /* of these. */
    int32_t lowest_priority;
    const char *lack; /* What it has too few pods for, or NULL. It is NULL too if they are only too few in all. */
};

struct gang_need gang_need_of(const struct group_cycle *members, const struct gang *gang, struct arena *arena);
