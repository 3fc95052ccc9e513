/* gangs.h: the members of each gang, whatever their scheduler. Trials keep the counts in step. */
#pragma once
#include "cache/info.h"

struct cache;

/* It lives while it has members. */
struct gang {
    const char *ns, *name; /* Atoms. */
    bool has_pod_group;
    struct map members;   /* struct pod_info; none is terminating. */
    uint32_t n_placed;    /* Bound or assumed. */
    struct map spellings; /* How many members have each struct membership. */
};

/* NULL outside a gang. A terminating pod has left its gang. */
static inline const struct membership *pod_membership(const struct pod *pod)
{
    return pod->meta.deleting ? NULL : pod->constraints->membership;
}

static inline bool pods_share_a_gang(const struct pod *a, const struct pod *b)
{
    const struct membership *first = pod_membership(a), *second = first ? pod_membership(b) : NULL;
    return second && first->gang == second->gang && first->has_pod_group == second->has_pod_group &&
           a->meta.ns == b->meta.ns;
}

/* Gangs of one name but different spellings are different gangs. `ns` and `name` are atoms. */
uint64_t gang_key(const char *ns, const char *name, bool has_pod_group);
const struct gang *cache_find_gang(const struct cache *cache, uint64_t key);
/* NULL outside a gang. */
const struct gang *cache_gang_of(const struct cache *cache, const struct pod *pod);
/* NULL if it has none, or that does not exist. */
const struct pod_group *gang_pod_group(const struct cache *cache, const struct gang *gang);
/* Its PodGroup's, completed from its members'. If those disagree, the largest minimum and the first key count. */
struct gang_terms gang_terms(const struct cache *cache, const struct gang *gang);
/* 0 if it is unknown. */
uint32_t gang_minimum(const struct cache *cache, const struct gang *gang);

/* False if it is being deleted, or if the pods' watch has yet to show that it finished. */
bool finished_member_counts(const struct cache *cache, const struct finished_member *member);
/* How many Succeeded pods of the member's PodGroup have the same controller as it; 0 if it has no controller.
 * It walks the group's finished pods. */
uint32_t cache_count_succeeded(const struct cache *cache, const struct pod *member);
