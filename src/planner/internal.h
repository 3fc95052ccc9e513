/* internal.h: a plan's state, and the stages of its search.
 *
 * Steps name pods by reference and nodes by a record that they keep alive. What is kept by slot is only an estimate,
 * which orders the search or cuts it short, so a slot that has changed hands does no harm. */
#pragma once
#include "cache/device_claims.h"
#include "cache/signature.h"
#include "planner/candidates.h"
#include "planner/plan.h"

/* Each is a function that does a little work and returns OK; or a rejection, if there is no plan; or any other verdict
 * of a member's, after which it is called again. */
enum plan_stage {
    PLAN_COLLECT,        /* classes.c: what the members select, */
    PLAN_CLASSIFY,       /* which of them are alike, */
    PLAN_SURVEY,         /* and where each class could go. */
    PLAN_MEASURE,        /* estimate.c: the room on each node, */
    PLAN_ESTIMATE,       /* and how many members each domain might hold. */
    PLAN_NEXT_SUBSET,    /* subsets.c: the nodes to try next. The remaining stages run for each subset. */
    PLAN_PLACE_RESERVED, /* greedy.c */
    PLAN_PLACE_GREEDILY,
    PLAN_BACKTRACK,             /* backtracking.c */
    PLAN_FIND_SHORTAGE_VICTIMS, /* shortage_victims.c */
    PLAN_TAKE_SHORTAGE_VICTIMS,
    PLAN_CHECK, /* commit.c */
    PLAN_FOUND
};

struct planned_member {
    struct member *member;
    struct member_class *class;
};

/* Members that are alike. */
struct member_class {
    uint64_t signature;
    struct member *sample;
    uint32_t first, count; /* In plan->members, once they are in order. */
    struct bitset nodes;   /* Those that a member might get. */
    struct bitset avoided; /* Those of them that are a last resort; may be empty. */
    uint32_t n_options;
    uint16_t *most_copies; /* By slot, as the plugins limit them; may be NULL. */
    double size;
    struct bitset dead_ends; /* Domains where one of them drew in more members than fit; may be empty. */

    /* In a gang with roles or subgroups, each of which has classes of its own. */
    uint32_t placed_before[PART_KINDS]; /* Members of its parts that were placed before the plan. */
    uint32_t position;                  /* In the order of placing. */
    bool is_unusable;                   /* Its subgroup has too few members to start. */
    bool is_outranked, is_required, serves_role, serves_total; /* By its priority. */
};

/* A member's victims come just before its placement, and those for shortages after all placements. */
struct plan_step {
    struct planned_member *member; /* NULL for a victim that only ends a shortage. */
    const struct pod *victim;      /* A reference; NULL in a placement. */
    struct node_info *node;
    bool overdraws_budget, breaks_gang, is_last_resort;
    uint32_t n_optional; /* Members of the lowest priority needed, up to this step. */
};

typedef VEC(struct plan_step) step_list;

enum {
    MOST_MEASURED = 8
};

/* What each node would have free with every potential victim gone, of some resources that the members request. */
struct room {
    const char *resources[MOST_MEASURED]; /* The first is the pod count. */
    int64_t *amounts[MOST_MEASURED];      /* By slot; INT64_MAX where a node does not offer it. */
    size_t n_resources;
    uint32_t n_slots;
};

/* Upper bounds on what the nodes of one domain hold. */
struct domain_fit {
    const char *value;
    double least_share;           /* Of any class. */
    double n_copies, n_placeable; /* Summed over the classes; the second counts no class beyond its size. */
    double n_avoided;             /* Nodes, for each class that avoids them. */
};

/* For one key. Without a key, the whole cluster is the one domain. */
struct domain_fits {
    const char *key;
    struct domain_fit *items;
    size_t count;
};

enum {
    FITS_IN_CLUSTER,
    FITS_IN_REQUIRED,
    FITS_IN_PREFERRED, /* One for each level, narrowest first. */
    FITS_COUNT = FITS_IN_PREFERRED + MOST_LEVELS
};

/* Nodes to try, and how many members to place there. */
struct subset {
    const char *key; /* NULL for all nodes. */
    const struct domain_fit *domains;
    size_t n_domains, need;
    bool may_fit;     /* As far as the estimate can tell. */
    bool is_decisive; /* It is no mere preference, so failing here is why there is no plan. */
    bool is_reserved; /* The members have room reserved here, and stay if that will do. */
};

/* A node that led nowhere for one member is not tried for the like ones after it. */
struct exclusion {
    const struct member_class *class;
    struct node_info *node;
    size_t n_placed; /* It holds until the search backtracks past that. */
};

struct plan {
    struct cycle *cycle;
    struct cache *cache;
    struct arena arena;
    enum plan_stage stage;
    size_t cursor;    /* The stage's own; 0 when it begins. */
    int64_t began;    /* By cycle_work(). */
    uint64_t version; /* Of the cache, when the steps were last checked. */
    unsigned n_refused_commits;
    struct plan_failure failure;
    bool saw_victims;

    /* For this turn. */
    const struct plan_request *request;
    struct group_cycle *group;
    struct victim_policy policy;
    struct bitset with_victims;
    size_t n_leaving; /* Pods that the trial has removed before the first step. */
    struct map spent; /* By budget. */

    struct selectors_in_use selectors;
    struct map classes_by_signature;
    VEC(struct member_class *) classes;
    struct planned_member *members;
    size_t n_members, n_usable;
    bool has_parts, selects_by_parts; /* The second is false for a further subgroup, which a count describes. */
    int32_t lowest_priority;          /* That is needed; */
    size_t n_required;                /* and the members above it. */
    bool counts_on_pods, order_matters, has_dead_ends, is_reversed;

    struct room room;
    struct domain_fits fits[FITS_COUNT];
    bool is_estimated;

    VEC(struct subset) subsets;
    size_t next_subset;
    const struct subset *subset; /* NULL before the first. */
    step_list steps;

    struct planned_member **reserved_order;
    struct candidate_list candidates;
    const struct planned_member *choosing_for;
    size_t n_passes, n_placed_before_pass, n_missed_in_pass;

    VEC(struct exclusion) exclusions;
    struct {
        int64_t taken, allowed;
    } backtracking;

    struct shortage_victims {
        struct arena arena;
        struct heap least_important;
        VEC(struct shortage_victim *) passed_over;
        struct bitset workers;   /* For this turn. */
        int guards, next_guards; /* Victims may have these; and the least that any that was passed over has. */
        const char *resource;    /* An atom. */
    } shortage_victims;

    struct {
        step_list steps;
        const struct subset *subset;
        struct victim_cost cost;
        size_t n_found;
    } best;
};

/* ---- plan.c */

void plan_enter(struct plan *plan, enum plan_stage stage);
/* Takes in the request of this turn. It rejects if there cannot be any victims. */
struct verdict plan_begin_turn(struct plan *plan, const struct plan_request *request);
/* Whether a plan to make room may do without victims. */
bool plan_may_need_no_victims(const struct plan *plan);
/* Checks the plan against the cluster as it is now. If it holds, a plan for free room is left in the group cycle's
 * trial for the framework to bind; any other reserves, and evicts. If not, it does nothing, and pauses or rejects. */
struct verdict plan_commit(struct plan *plan, const struct plan_request *request);
/* Returns a rejection. The reason must be static, or in the plan's arena. */
struct verdict plan_fail(struct plan *plan, const char *reason);

/* ---- steps.c: the steps, and the trial that mirrors them */

enum replay {
    REPLAY_TRUSTING, /* Only members with claims are filtered, since their Reserve bears on the others. */
    REPLAY_CHECKING, /* Every member is filtered on its node. */
};

/* Starts the trial again and applies the steps. It rejects if it had to drop some. */
struct verdict steps_replay(struct plan *plan, enum replay how);
/* Rejects if the members would not fit once all who are evicted, or leave anyway, have gone. The trial is spoilt. */
struct verdict steps_replay_victims_first(struct plan *plan);
bool steps_have_victims(const struct plan *plan);
uint32_t steps_count_optional(const struct plan *plan);
/* With the rest of its unit, in steps that follow one another. */
void steps_add_victim(struct plan *plan, struct planned_member *member, struct pod_info *victim);
/* Follows a filter pass for the member. With NULL for `node`, the scores choose. */
struct verdict steps_add_placement(struct plan *plan, struct planned_member *member, struct node_info *node);
/* Removes the candidate's victims and places the member there; or rejects, and changes nothing. */
struct verdict steps_add_candidate(struct plan *plan, struct planned_member *member, const struct candidate *candidate);
/* The same with the victims that a dry run finds on that node. It follows a filter pass. */
struct verdict steps_add_evicting(struct plan *plan, struct planned_member *member, struct node_info *node);
void steps_undo_to(struct plan *plan, size_t n_steps);
/* Of steps that the trial does not mirror. */
void step_release(struct plan *plan, const struct plan_step *step);
void steps_free(struct plan *plan, step_list *steps);
/* All the victims in the trial, in the scratch. */
struct candidate steps_victims(const struct plan *plan);

/* ---- The stages, and what else their files offer */

struct verdict classes_collect(struct plan *plan);
struct verdict classes_classify(struct plan *plan);
struct verdict classes_survey(struct plan *plan);
/* The plan must have no steps. */
void classes_reverse(struct plan *plan);

struct verdict estimate_measure(struct plan *plan);
struct verdict estimate_domains(struct plan *plan);
/* Adds (+1) or takes (-1) the requests of every member that the steps place. */
void room_charge_steps(struct plan *plan, int sign);
/* In the order of room->resources. */
void room_requests(const struct room *room, const struct pod *pod, int64_t requests[MOST_MEASURED]);

struct verdict subsets_next(struct plan *plan);
/* In the scratch. */
struct node_subset subset_nodes(const struct plan *plan);
/* Ends the search with the best plan so far, or with none. */
struct verdict subsets_conclude(struct plan *plan);
/* The members are placed, and have their quota. */
void subsets_accept(struct plan *plan);

struct verdict greedy_place_reserved(struct plan *plan);
struct verdict greedy_place(struct plan *plan);
void greedy_begin(struct plan *plan);
/* Filters the member, and notes why it is refused if no plan has come further. */
struct verdict plan_filter(struct plan *plan, struct planned_member *member);
bool plan_may_take_victims_for(const struct plan *plan, const struct planned_member *member);
/* Whether the member is not to be placed after the steps so far: others outrank it, or it would pass the guarantee. */
bool plan_passes_over(const struct plan *plan, const struct planned_member *member);
/* Whether the subset can only be filled with all of that class. */
bool plan_requires(const struct plan *plan, const struct member_class *class);

/* part_members.c */
void part_members_classify(struct plan *plan);
bool part_members_pass_over(const struct plan *plan, const struct member_class *class);
/* Whether its role or subgroup cannot be filled from the classes after it. */
bool part_members_need_more_of(const struct plan *plan, const struct member_class *class);
/* The plan has placed some of the class's subgroup, but too few. */
bool subgroup_is_open(const struct member_class *class);
uint32_t class_count_unplaced(const struct plan *plan, const struct member_class *class);
/* Whether the steps place enough members, and the right ones. */
bool plan_is_complete(const struct plan *plan);

/* part_domains.c. The first two narrow the filter result of a member that has just been filtered: to the domains that
 * could hold its role and subgroup, and to the best of those. */
void part_domains_rule_out(struct plan *plan, const struct planned_member *member);
void part_domains_prefer(struct plan *plan, const struct planned_member *member);
/* False if the subset's domains have room for too few subgroups. The plan must have no steps. */
bool part_domains_may_hold_subgroups(struct plan *plan);
/* In the scratch: the nodes to which that part of a placed member is confined. */
struct bitset part_domain_nodes(const struct plan *plan, const struct pod_info *member, enum part_kind kind);

/* dead_ends.c. After a pass that left members out: takes back the placement that drew them to too small a domain, and
 * rules that out. False if there is none. */
bool dead_ends_leave(struct plan *plan);
/* The member has just been filtered. */
void dead_ends_avoid(const struct planned_member *member);
void dead_ends_forget(struct plan *plan);

/* Goes on to the next subset instead, if backtracking cannot help. */
void backtracking_begin(struct plan *plan);
struct verdict backtracking_step(struct plan *plan);
void backtracking_free(struct plan *plan);

struct verdict shortage_victims_find(struct plan *plan);
struct verdict shortage_victims_take(struct plan *plan);
/* Spares those that turn out not to be needed. It rejects if the steps no longer hold. */
struct verdict shortage_victims_reprieve(struct plan *plan);
void shortage_victims_free(struct plan *plan);
/* With the members placed in the trial: the first total that does not allow for them. */
struct shortage plan_shortage(const struct plan *plan);

struct verdict commit_check(struct plan *plan);
