#include "cache/admissions.h"

#include "base/text.h"
#include "cache/internal.h"

const struct admission *cache_find_admission(const struct cache *cache, const char *ns, const char *name)
{
    return map_get(&cache->admissions, name_key(ns, name));
}

const struct admission *gang_awaited_admission(const struct cache *cache, const struct gang *gang)
{
    const struct admission *admission =
        gang->kind == KIND_VOLCANO_POD_GROUP ? cache_find_admission(cache, gang->ns, gang->object) : NULL;
    return admission && admission->obstacle ? admission : NULL;
}

void cache_announce_admission(struct cache *cache, const struct admission *admission)
{
    cache_notify(cache, (struct change){ .what = CHANGE_ADMISSION, .after = &admission->group->base.meta });
}

static uint64_t key_of(const struct volcano_pod_group *group)
{
    return gang_key(group->base.meta.ns, group->base.meta.name, KIND_VOLCANO_POD_GROUP);
}

struct finished_counts cache_group_finished(const struct cache *cache, const struct volcano_pod_group *group)
{
    struct finished_counts counts = { 0 };
    map_for_each (const struct finished_member, member, cache_find_group(cache, KIND_FINISHED_OTHER, key_of(group)))
        if (finished_member_counts(cache, member))
            ++*(member->succeeded ? &counts.succeeded : &counts.failed);
    return counts;
}

struct group_progress cache_group_progress(const struct cache *cache, const struct volcano_pod_group *group)
{
    uint32_t minimum = group->base.terms.minimum;
    struct group_progress progress = { cache_find_gang(cache, key_of(group)),
                                       .run = cache_count_finished(cache, key_of(group), minimum) };
    if (progress.gang)
        return progress;
    struct finished_counts all = cache_group_finished(cache, group);
    /* The outcome stays on record while the finished pods are cleared away. */
    progress.is_completed = all.succeeded + all.failed >= minimum || string_equals(group->status->phase, "Completed");
    return progress;
}

const char *volcano_group_name_of(const struct object *member)
{
    if (member && member->kind == KIND_FINISHED_OTHER)
        return ((const struct finished_member *)member)->gang;
    const struct membership *membership =
        member && member->kind == KIND_POD ? ((const struct pod *)member)->constraints->membership : NULL;
    return membership && membership->kind == KIND_VOLCANO_POD_GROUP ? membership->object : NULL;
}
