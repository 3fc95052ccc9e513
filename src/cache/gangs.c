#include <sys/param.h>

#include "base/atom.h"
#include "cache/internal.h"

static uint64_t key_of(const struct pod *pod)
{
    return gang_key(pod->meta.ns, pod->constraints->membership->gang, pod->constraints->membership->kind);
}

const struct gang *cache_find_gang(const struct cache *cache, uint64_t key)
{
    return map_get(&cache->gangs, key);
}

const struct gang *cache_gang_of(const struct cache *cache, const struct pod *pod)
{
    return pod_membership(pod) ? cache_find_gang(cache, key_of(pod)) : NULL;
}

static const char *first_key(const char *a, const char *b)
{
    return a && (!b || strcmp(a, b) < 0) ? a : b;
}

void gangs_follow_run(const struct cache *cache, uint64_t key)
{
    struct gang *gang = map_get(&cache->gangs, key);
    if (gang)
        gang->n_succeeded = cache_count_finished(cache, key, gang_minimum(gang)).succeeded;
}

static void settle_terms(const struct cache *cache, struct gang *gang)
{
    struct gang_terms terms = { 0 };
    vec_for_each (child, &gang->root.children) {
        terms.minimum = MAX(terms.minimum, (*child)->terms.minimum);
        terms.required_topology = first_key(terms.required_topology, (*child)->terms.required_topology);
        terms.preferred_topology = first_key(terms.preferred_topology, (*child)->terms.preferred_topology);
    }
    const struct gang_terms *own = gang_terms_in(cache_find_object(cache, gang->kind, gang->ns, gang->name));
    gang->root.terms = own ? *own : terms;
    gang->root.terms.required_topology = string_or(gang->root.terms.required_topology, terms.required_topology);
    gang->root.terms.preferred_topology = string_or(gang->root.terms.preferred_topology, terms.preferred_topology);
    gangs_follow_run(cache, gang_key(gang->ns, gang->name, gang->kind));
}

void gangs_follow_object(struct cache *cache, const struct object *object)
{
    struct gang *gang = map_get(&cache->gangs, gang_key(object->ns, object->name, object->kind));
    if (gang)
        settle_terms(cache, gang);
}

/* Its members keep the atoms of its terms alive. */
static struct group *leaf_for(const struct cache *cache, struct gang *gang, const struct gang_terms *terms)
{
    vec_for_each (child, &gang->root.children)
        if (gang_terms_equal(&(*child)->terms, terms))
            return *child;
    struct group *leaf = xmalloc(sizeof(*leaf));
    *leaf = (struct group){ .parent = &gang->root, .terms = *terms };
    vec_push(&gang->root.children, leaf);
    settle_terms(cache, gang);
    return leaf;
}

void gangs_join(struct cache *cache, struct pod_info *entry)
{
    const struct membership *membership = pod_membership(entry->pod);
    if (!membership)
        return;
    struct gang *gang = map_get(&cache->gangs, key_of(entry->pod));
    if (!gang) {
        gang = xmalloc(sizeof(*gang));
        *gang = (struct gang){ .ns = atom_ref(entry->pod->meta.ns),
                               .name = atom_ref(membership->gang),
                               .kind = membership->kind };
        map_put(&cache->gangs, key_of(entry->pod), gang);
    }
    map_put(&gang->members, map_key(entry), entry);
    entry->group = leaf_for(cache, gang, &membership->terms);
    for (struct group *group = entry->group; group; group = group->parent)
        group->n_members++;
}

void gangs_leave(struct cache *cache, struct pod_info *entry)
{
    struct gang *gang = (struct gang *)gang_of(entry);
    if (!gang)
        return;
    struct group *leaf = take_ptr(&entry->group);
    map_remove(&gang->members, map_key(entry));
    for (struct group *group = leaf; group; group = group->parent)
        group->n_members--;
    if (leaf->n_members > 0)
        return;
    vec_remove_value(&gang->root.children, leaf);
    free(leaf);
    settle_terms(cache, gang);
    if (gang->members.count > 0)
        return;
    map_remove(&cache->gangs, key_of(entry->pod));
    vec_free(&gang->root.children);
    atom_unref(gang->ns);
    atom_unref(gang->name);
    free(gang);
}
