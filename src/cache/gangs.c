#include "base/atom.h"
#include "cache/internal.h"

uint64_t gang_key(const char *ns, const char *name, bool has_pod_group)
{
    return hash_combine(name_key(ns, name), has_pod_group);
}

static uint64_t key_of(const struct pod *pod)
{
    return gang_key(pod->meta.ns, pod->constraints->membership->gang, pod->constraints->membership->has_pod_group);
}

const struct gang *cache_find_gang(const struct cache *cache, uint64_t key)
{
    return map_get(&cache->gangs, key);
}

const struct gang *cache_gang_of(const struct cache *cache, const struct pod *pod)
{
    return pod_membership(pod) ? cache_find_gang(cache, key_of(pod)) : NULL;
}

const struct pod_group *gang_pod_group(const struct cache *cache, const struct gang *gang)
{
    return gang->has_pod_group ? cache_find_object(cache, KIND_POD_GROUP, gang->ns, gang->name) : NULL;
}

static const char *first_key(const char *a, const char *b)
{
    return a && (!b || strcmp(a, b) < 0) ? a : b;
}

struct gang_terms gang_terms(const struct cache *cache, const struct gang *gang)
{
    struct gang_terms terms = { 0 };
    for (uint32_t i = 0; i < gang->spellings.capacity; i++) {
        if (!gang->spellings.entries[i].value)
            continue;
        const struct gang_terms *own = &((const struct membership *)(uintptr_t)gang->spellings.entries[i].key)->terms;
        terms.minimum = own->minimum > terms.minimum ? own->minimum : terms.minimum;
        terms.required_topology = first_key(terms.required_topology, own->required_topology);
        terms.preferred_topology = first_key(terms.preferred_topology, own->preferred_topology);
    }
    const struct pod_group *group = gang_pod_group(cache, gang);
    if (!group)
        return terms;
    return (
        struct gang_terms){ group->terms.minimum, string_or(group->terms.required_topology, terms.required_topology),
                            string_or(group->terms.preferred_topology, terms.preferred_topology), group->terms.room };
}

uint32_t gang_minimum(const struct cache *cache, const struct gang *gang)
{
    return gang_terms(cache, gang).minimum;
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
                               .has_pod_group = membership->has_pod_group };
        map_put(&cache->gangs, key_of(entry->pod), gang);
    }
    map_put(&gang->members, map_key(entry), entry);
    map_count(&gang->spellings, map_key(membership), +1);
}

void gangs_leave(struct cache *cache, struct pod_info *entry)
{
    struct gang *gang = (struct gang *)cache_gang_of(cache, entry->pod);
    if (!gang)
        return;
    map_remove(&gang->members, map_key(entry));
    map_count(&gang->spellings, map_key(entry->pod->constraints->membership), -1);
    if (gang->members.count > 0)
        return;
    map_remove(&cache->gangs, key_of(entry->pod));
    atom_unref(gang->ns);
    atom_unref(gang->name);
    free(gang);
}

void gangs_count_placed(struct cache *cache, const struct pod_info *entry, int delta)
{
    struct gang *gang = (struct gang *)cache_gang_of(cache, entry->pod);
    if (gang && map_get(&gang->members, map_key(entry))) /* A stand-in for a lost member is none. */
        gang->n_placed += delta;
}

bool finished_member_counts(const struct cache *cache, const struct finished_member *member)
{
    return !member->meta.deleting && !cache_find_pod(cache, member->meta.uid);
}

uint32_t cache_count_succeeded(const struct cache *cache, const struct pod *member)
{
    const struct membership *membership = member->constraints->membership;
    if (!membership || !membership->has_pod_group || !member->owner_name)
        return 0;
    const struct map *finished =
        cache_find_group(cache, KIND_FINISHED_MEMBER, name_key(member->meta.ns, membership->gang));
    uint32_t count = 0;
    map_for_each (const struct finished_member, each, finished)
        count += each->succeeded && each->owner_name == member->owner_name && finished_member_counts(cache, each);
    return count;
}
