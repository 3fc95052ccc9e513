/* gangs.h: the members of each gang, whatever their scheduler. Trials keep the counts in step. */
#pragma once
#include "cache/info.h"

struct cache;

enum part_kind {
    PART_ROLE,
    PART_SUBGROUP,
    PART_KINDS
};

/* A role or a subgroup. It lives while it has members, Succeeded ones included. */
struct gang_part {
    uint64_t key;
    const char *name; /* An atom. */
    int policy;       /* A subgroup's index in the gang's terms; -1 for a role. */
    uint32_t minimum, n_placed, n_succeeded;
    struct topology topology; /* A role's. Read it through part_topology(). */
    struct map members;       /* struct pod_info */
};

/* Members hang from the leaves, one for each set of terms that they state and of parts that they are in. */
struct group {
    const struct pod *source;            /* In a leaf: a reference, which keeps its terms alive. */
    struct gang_part *parts[PART_KINDS]; /* In a leaf; either may be NULL. */
    struct group *parent;
    VEC(struct group *) children;
    /* At the root: those of the gang's own object, completed from the children's. If those disagree, the largest
     * minimum and the first key count. */
    struct gang_terms terms;
    uint32_t n_members, n_placed; /* Placed ones are bound or assumed. Both count the children's too. */
};

/* It lives while it has members. */
struct gang {
    struct group root;
    const char *ns, *name;                 /* Atoms. */
    enum kind kind;                        /* As in struct membership. */
    const char *object, *part;             /* The same. */
    const struct pod *unused;              /* Requests the part of its minResources that is kept for it; may be NULL. */
    uint32_t n_succeeded;                  /* Read it through gang_succeeded(). */
    struct map members;                    /* struct pod_info; none is terminating. */
    struct map parts[PART_KINDS];          /* struct gang_part */
    struct map n_whole;                    /* Counts of subgroups that have their minimum, by policy. */
    VEC(struct role_minimum) stated_roles; /* By its members. Its terms may point here. */
    bool has_parts;                        /* It asks something of a role or of subgroups. */
    bool confines_parts;                   /* Some of those require a topology. */
    bool uses_tiers;                       /* It or some subgroups have a network topology. */
};

/* NULL outside a gang. A terminating pod has left its gang. */
static inline const struct membership *pod_membership(const struct pod *pod)
{
    return pod->meta.deleting ? NULL : pod->constraints->membership;
}

static inline bool pods_share_a_gang(const struct pod *a, const struct pod *b)
{
    const struct membership *first = pod_membership(a), *second = first ? pod_membership(b) : NULL;
    return second && first->gang == second->gang && first->kind == second->kind && a->meta.ns == b->meta.ns;
}

/* NULL outside a gang. */
static inline const struct gang *gang_of(const struct pod_info *entry)
{
    const struct group *group = entry->group;
    while (group && group->parent)
        group = group->parent;
    return group ? CONTAINER_OF(group, struct gang, root) : NULL;
}

/* 0 if it is unknown. */
static inline uint32_t gang_minimum(const struct gang *gang)
{
    return gang->root.terms.minimum;
}

/* The members of this run that have Succeeded; see gang_runs.h. */
static inline uint32_t gang_succeeded(const struct gang *gang)
{
    return gang->n_succeeded;
}

/* Those that count towards its minimum. */
static inline uint32_t gang_counted(const struct gang *gang)
{
    return gang->root.n_placed + gang_succeeded(gang);
}

/* NULL if it has none of that kind. */
static inline const struct gang_part *part_of(const struct pod_info *entry, enum part_kind kind)
{
    return entry->group ? entry->group->parts[kind] : NULL;
}

/* It accepts NULL. */
static inline uint32_t part_shortfall(const struct gang_part *part)
{
    uint32_t counted = part ? part->n_placed + part->n_succeeded : 0;
    return part && counted < part->minimum ? part->minimum - counted : 0;
}

struct topology part_topology(const struct gang *gang, const struct gang_part *part);
/* Members that one role lacks, and that all do. */
uint32_t gang_role_shortfall(const struct gang *gang, const struct role_minimum *role);
uint32_t gang_roles_shortfall(const struct gang *gang);
/* How many more subgroups of that policy must be whole. */
uint32_t gang_subgroups_lacking(const struct gang *gang, size_t policy);
uint32_t gang_parts_shortfall(const struct gang *gang);

/* How many more members must be placed together. With subgroups it may take more, but not if this is 0. */
static inline uint32_t gang_shortfall(const struct gang *gang)
{
    uint32_t in_all = gang_counted(gang) < gang_minimum(gang) ? gang_minimum(gang) - gang_counted(gang) : 0;
    uint32_t in_parts = gang->has_parts ? gang_parts_shortfall(gang) : 0;
    return in_all > in_parts ? in_all : in_parts;
}

/* A minimum that a member counts towards, and below which other members are of no use. */
struct quorum {
    const void *of;
    uint32_t counted, minimum;
};

enum {
    MOST_QUORUMS = 1 + PART_KINDS
};

size_t member_quorums(const struct pod_info *entry, struct quorum quorums[MOST_QUORUMS]);

static inline bool gang_is_half_started(const struct gang *gang)
{
    return gang->root.n_placed > 0 && gang_shortfall(gang) > 0;
}

/* The gangs that take their terms from the object, or would if it existed. */
const struct map *cache_gangs_of_object(const struct cache *cache, const struct object *object);
/* What the object that the member names asks, with its PriorityClass looked up. The minimum is 0 if there is none. */
struct gang_terms cache_terms_named_by(const struct cache *cache, const struct pod *member);
const struct gang *cache_find_gang(const struct cache *cache, uint64_t key);
/* NULL outside a gang. */
const struct gang *cache_gang_of(const struct cache *cache, const struct pod *pod);
