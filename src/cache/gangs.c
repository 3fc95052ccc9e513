#include <sys/param.h>

#include "api/priority_class.h"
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

static struct gang_terms terms_of(const struct cache *cache, const struct object *object, const char *part)
{
    const struct gang_terms *given = gang_terms_in(object, part);
    struct gang_terms terms = given ? *given : (struct gang_terms){ 0 };
    const struct priority_class *class = terms.priority_class && !terms.has_priority
                                             ? cache_find_object(cache, KIND_PRIORITY_CLASS, NULL, terms.priority_class)
                                             : NULL;
    if (class) {
        terms.has_priority = true;
        terms.priority = class->value;
        terms.never_preempts |= class->never_preempts;
    }
    return terms;
}

struct gang_terms cache_terms_named_by(const struct cache *cache, const struct pod *member)
{
    const struct membership *membership = member->constraints->membership;
    return terms_of(cache, cache_find_object(cache, membership->kind, member->meta.ns, membership->object),
                    membership->part);
}

static void settle_terms(const struct cache *cache, struct gang *gang)
{
    struct gang_terms terms = { 0 };
    vec_for_each (child, &gang->root.children) {
        terms.minimum = MAX(terms.minimum, (*child)->terms.minimum);
        terms.required_topology = first_key(terms.required_topology, (*child)->terms.required_topology);
        terms.preferred_topology = first_key(terms.preferred_topology, (*child)->terms.preferred_topology);
        terms.never_preempts |= (*child)->terms.never_preempts;
        if ((*child)->terms.scheduler_name != gang->root.children.items[0]->terms.scheduler_name)
            terms.problem = "its members differ in spec.schedulerName";
    }
    struct gang_terms own = terms_of(cache, cache_find_object(cache, gang->kind, gang->ns, gang->object), gang->part);
    gang->root.terms = own.minimum > 0 ? own : terms;
    gang->root.terms.problem = string_or(own.problem, terms.problem);
    gang->root.terms.never_preempts |= terms.never_preempts;
    gang->root.terms.required_topology = string_or(gang->root.terms.required_topology, terms.required_topology);
    gang->root.terms.preferred_topology = string_or(gang->root.terms.preferred_topology, terms.preferred_topology);
    gangs_follow_run(cache, gang_key(gang->ns, gang->name, gang->kind));
}

const struct map *cache_gangs_of_object(const struct cache *cache, const struct object *object)
{
    static const struct map none;
    const struct map *gangs = map_get(&cache->gangs_by_object, gang_key(object->ns, object->name, object->kind));
    return gangs ? gangs : &none;
}

static void file_by_object(struct cache *cache, struct gang *gang)
{
    uint64_t key = gang_key(gang->ns, gang->object, gang->kind);
    struct map *gangs = map_get(&cache->gangs_by_object, key);
    if (!gangs)
        map_put(&cache->gangs_by_object, key, gangs = xcalloc(1, sizeof(*gangs)));
    map_put(gangs, map_key(gang), gang);
}

static void unfile_by_object(struct cache *cache, const struct gang *gang)
{
    uint64_t key = gang_key(gang->ns, gang->object, gang->kind);
    struct map *gangs = map_get(&cache->gangs_by_object, key);
    map_remove(gangs, map_key(gang));
    if (gangs->count == 0)
        free(map_remove(&cache->gangs_by_object, key));
}

void gangs_follow_object(struct cache *cache, const struct object *object)
{
    map_for_each (struct gang, gang, cache_gangs_of_object(cache, object)) {
        settle_terms(cache, gang);
        quotas_follow_gang(cache, gang);
    }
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
                               .kind = membership->kind,
                               .object = atom_ref(membership->object),
                               .part = atom_ref(membership->part) };
        file_by_object(cache, gang);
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
    unfile_by_object(cache, gang);
    atom_unref(gang->object);
    atom_unref(gang->part);
    atom_unref(gang->ns);
    atom_unref(gang->name);
    free(gang);
}
