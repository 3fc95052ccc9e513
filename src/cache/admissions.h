/* admissions.h: which of Volcano's PodGroups are admitted. The plugin PodGroupAdmission owns the records, and keeps
 * them in the cache for those who place pods or report. Without that plugin there are none, and no group waits. */
#pragma once
#include "api/gangs/volcano.h"
#include "cache/cache.h"

struct admission {
    const struct volcano_pod_group *group; /* The cache's. */
    bool is_ours;                          /* Or else another scheduler decides, and its phase tells how. */
    bool is_admitted;
    const char *obstacle; /* An atom: what a group of ours waits for. NULL if it does not. */
    bool lacks_nodes;     /* A larger cluster would end that. */
};

/* `ns` and `name` are atoms. NULL if there is no such group. */
const struct admission *cache_find_admission(const struct cache *cache, const char *ns, const char *name);
/* NULL unless the gang's group waits to be admitted. */
const struct admission *gang_awaited_admission(const struct cache *cache, const struct gang *gang);
/* Call it once a record has changed. */
void cache_announce_admission(struct cache *cache, const struct admission *admission);

/* How far a group's pods have come. */
struct group_progress {
    const struct gang *gang;    /* NULL if it has no unfinished member. */
    struct finished_counts run; /* Of the present run. */
    bool is_completed;
};

/* Its finished members, of any run. It walks them. */
struct finished_counts cache_group_finished(const struct cache *cache, const struct volcano_pod_group *group);
struct group_progress cache_group_progress(const struct cache *cache, const struct volcano_pod_group *group);

/* The name, an atom, of the Volcano PodGroup of a pod or a finished member; otherwise NULL. It accepts NULL. */
const char *volcano_group_name_of(const struct object *member);
