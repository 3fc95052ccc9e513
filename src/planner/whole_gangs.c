/* Gangs that can only be disrupted whole. Their placed members are one unit, and any other pod is a unit by itself. */
#include "planner/victims.h"

/* The pods of a node that has been deleted are lost already. */
static bool is_in_unit(const struct pod_info *member)
{
    return member->node && member->node->object;
}

pod_list victim_unit(const struct victim_policy *policy, struct pod_info *victim)
{
    pod_list unit = { 0 };
    vec_push(&unit, victim);
    const struct gang *gang = whole_gang_of(policy, victim);
    if (!gang)
        return unit;
    policy->cache->work += 2 * (int64_t)gang->members.count;
    map_for_each (struct pod_info, member, &gang->members)
        if (member != victim && is_in_unit(member))
            vec_push(&unit, member);
    return unit;
}

bool victim_policy_allows_unit(const struct victim_policy *policy, const struct pod_info *victim)
{
    if (victim_policy_allows(policy, victim))
        return true;
    const struct gang *gang = whole_gang_of(policy, victim);
    if (gang)
        map_for_each (const struct pod_info, member, &gang->members)
            if (is_in_unit(member) && victim_policy_allows(policy, member))
                return true;
    return false;
}

struct pod_info **complete_units(const struct victim_policy *policy, struct pod_info **pods, size_t *count,
                                 struct arena *arena)
{
    cleanup(map_free) struct map gangs = { 0 }, given = { 0 };
    size_t most = *count;
    for (size_t i = 0; policy->cache->gangs.count > 0 && i < *count; i++) {
        const struct gang *gang = whole_gang_of(policy, pods[i]);
        if (!gang)
            continue;
        map_put(&given, map_key(pods[i]), pods[i]);
        most += map_put(&gangs, map_key(gang), (void *)gang) ? 0 : gang->members.count;
    }
    if (gangs.count == 0)
        return pods;
    policy->cache->work += 4 * (int64_t)most;
    struct pod_info **all = memcpy(arena_array(arena, struct pod_info *, most), pods, *count * sizeof(*pods));
    map_for_each (const struct gang, gang, &gangs)
        map_for_each (struct pod_info, member, &gang->members)
            if (is_in_unit(member) && !map_get(&given, map_key(member)))
                all[(*count)++] = member;
    return all;
}
