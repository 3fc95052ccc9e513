/* gangs.h: the members of each gang, whatever their scheduler. Trials keep the counts in step. */
#pragma once
#include "cache/info.h"

struct cache;

/* A gang, or a part of one. Members hang from the leaves, one for each set of terms that they state. */
struct group {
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
    const char *ns, *name;     /* Atoms. */
    enum kind kind;            /* As in struct membership. */
    const char *object, *part; /* The same. */
    const struct pod *unused;  /* Requests the part of its minResources that is kept for it; may be NULL. */
    uint32_t n_succeeded;      /* Read it through gang_succeeded(). */
    struct map members;        /* struct pod_info; none is terminating. */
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

/* How many more members must be placed together. */
static inline uint32_t gang_shortfall(const struct gang *gang)
{
    return gang_counted(gang) < gang_minimum(gang) ? gang_minimum(gang) - gang_counted(gang) : 0;
}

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
