/* The pods of a copy of a cluster, with the kubelet's and the controllers' part in an eviction. */
#include "base/atom.h"
#include "base/log.h"
#include "sandbox/internal.h"

/* Pods that evict each other in turn would go on for ever while the clock stands still. */
enum {
    MOST_REPLACEMENTS = 32
};

static const struct pod_info *find_by_name(const struct cache *cache, const char *ns, const char *name)
{
    map_for_each (const struct pod_info, entry, &cache->pods)
        if (string_equals(entry->pod->meta.name, name) && string_equals(entry->pod->meta.ns, ns))
            return entry;
    return NULL;
}

static bool read_pod(struct sandbox *sandbox, const char *ns, const char *name, const char *uid,
                     struct pod_state *state)
{
    const struct pod_info *entry = uid ? cache_find_pod(sandbox->cache, uid) : find_by_name(sandbox->cache, ns, name);
    if (entry)
        *state = (struct pod_state){ .uid = entry->pod->meta.uid,
                                     .version = entry->pod->meta.version,
                                     .node = entry->node && !entry->pending ? entry->node->name : NULL };
    return entry != NULL;
}

static void replace(struct sandbox *sandbox, const struct pod *pod)
{
    if (pod->owner_kind == OWNER_NONE || pod->owner_kind == OWNER_NODE || pod->meta.deleting)
        return;
    uint64_t key = hash_string(pod->meta.uid);
    map_count(&sandbox->n_replacements, key, +1);
    if ((uintptr_t)map_get(&sandbox->n_replacements, key) > MOST_REPLACEMENTS) {
        log_warning("A pod is preempted again and again, so it is not scheduled any more", LOG_POD("pod", pod));
        return;
    }
    struct pod *replacement = pod_clone(pod, NULL);
    scheduler_put(sandbox->scheduler, &replacement->meta);
    object_unref(replacement);
}

static void write_pod(struct sandbox *sandbox, const struct action *action, const struct pod_state *state)
{
    if (!state->gone_by)
        return;
    if (action->preemptor && state->node)
        vec_push(&sandbox->preemptions,
                 (struct preemption){ object_ref(action->pod), object_ref(action->preemptor), atom_ref(state->node) });
    scheduler_delete(sandbox->scheduler, &action->pod->meta);
    sandbox_release_claims(sandbox, action->pod);
    replace(sandbox, action->pod);
}

const struct pod_store cached_pods = { read_pod, write_pod };
