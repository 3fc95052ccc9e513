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

uint32_t gang_minimum(const struct cache *cache, const struct gang *gang)
{
    const struct pod_group *group = gang_pod_group(cache, gang);
    uint64_t largest = group ? group->terms.minimum : 0;
    for (uint32_t i = 0; i < gang->minimums.capacity; i++)
        if (gang->minimums.entries[i].value && gang->minimums.entries[i].key > largest)
            largest = gang->minimums.entries[i].key;
    return (uint32_t)largest;
}

void gangs_join(struct cache *cache, struct pod_entry *entry)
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
    map_count(&gang->minimums, membership->terms.minimum, +1);
}

void gangs_leave(struct cache *cache, struct pod_entry *entry)
{
    struct gang *gang = (struct gang *)cache_gang_of(cache, entry->pod);
    if (!gang)
        return;
    map_remove(&gang->members, map_key(entry));
    map_count(&gang->minimums, entry->pod->constraints->membership->terms.minimum, -1);
    if (gang->members.count > 0)
        return;
    map_remove(&cache->gangs, key_of(entry->pod));
    atom_unref(gang->ns);
    atom_unref(gang->name);
    free(gang);
}

void gangs_count_placed(struct cache *cache, const struct pod_entry *entry, int delta)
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
