/* A gang's roles and subgroups, and what they lack. */
#include <sys/param.h>

#include "base/atom.h"
#include "cache/internal.h"

static struct gang_part *part_at(struct map *parts, uint64_t key, const char *name, int policy, uint32_t minimum)
{
    struct gang_part *part = map_get(parts, key);
    if (!part) {
        part = xmalloc(sizeof(*part));
        *part = (struct gang_part){ .key = key, .name = atom_get(name), .policy = policy, .minimum = minimum };
        map_put(parts, key, part);
    }
    return part;
}

static struct gang_part *role_at(struct gang *gang, const char *role)
{
    return role ? part_at(&gang->parts[PART_ROLE], map_key(role), role, -1, role_minimum(gang->root.terms.roles, role))
                : NULL;
}

/* A pod that lacks one of a policy's keys is in none of its subgroups. */
static bool is_selected(const struct subgroup_policy *policy, const struct labels *labels)
{
    for (size_t i = 0; i < policy->n_keys; i++)
        if (!labels_get(labels, policy->keys[i]))
            return false;
    return policy->selector ? selector_matches(policy->selector, labels) : policy->n_keys > 0;
}

static struct gang_part *subgroup_at(struct gang *gang, const struct labels *labels)
{
    struct subgroup_policies policies = gang->root.terms.subgroups;
    for (const struct subgroup_policy *policy = policies.items; policy && policy < policies.items + policies.count;
         policy++) {
        if (!is_selected(policy, labels))
            continue;
        cleanup_text struct text name = { 0 };
        text_add(&name, policy->name);
        for (size_t i = 0; i < policy->n_keys; i++)
            text_printf(&name, "/%s", labels_get(labels, policy->keys[i]));
        int index = (int)(policy - policies.items);
        return part_at(&gang->parts[PART_SUBGROUP], hash_combine(hash_string(text_string(&name)), (uint64_t)index),
                       text_string(&name), index, policy->size);
    }
    return NULL;
}

void gang_parts_find(struct gang *gang, const char *role, const struct labels *labels,
                     struct gang_part *parts[PART_KINDS])
{
    parts[PART_ROLE] = role_at(gang, role);
    parts[PART_SUBGROUP] = subgroup_at(gang, labels);
}

void gang_part_count(struct gang *gang, struct gang_part *part, int placed, int succeeded)
{
    bool was_whole = part_shortfall(part) == 0;
    part->n_placed += placed;
    part->n_succeeded += succeeded;
    if (part->policy >= 0 && was_whole != (part_shortfall(part) == 0))
        map_count(&gang->n_whole, (uint64_t)part->policy, was_whole ? -1 : +1);
}

void gang_part_drop_if_unused(struct gang *gang, struct gang_part *part)
{
    if (part->members.count > 0 || part->n_succeeded > 0)
        return;
    map_remove(&gang->parts[part->policy < 0 ? PART_ROLE : PART_SUBGROUP], part->key);
    atom_unref(part->name);
    free(part);
}

void gang_parts_forget_succeeded(struct gang *gang)
{
    for (enum part_kind kind = 0; kind < PART_KINDS; kind++) {
        cleanup_free void **parts = gang->parts[kind].count > 0 ? map_values(&gang->parts[kind]) : NULL;
        for (void **each = parts; each && *each; each++) {
            struct gang_part *part = *each;
            gang_part_count(gang, part, 0, -(int)part->n_succeeded);
            gang_part_drop_if_unused(gang, part);
        }
    }
}

void gang_parts_count_succeeded(struct cache *cache, struct gang *gang, const struct finished_member *member, int delta)
{
    struct gang_part *parts[PART_KINDS];
    gang_parts_find(gang, member->role, member->meta.labels, parts);
    for (enum part_kind kind = 0; kind < PART_KINDS; kind++) {
        if (!parts[kind])
            continue;
        gang_part_count(gang, parts[kind], 0, delta);
        gang_part_drop_if_unused(gang, parts[kind]);
    }
    cache->work += 20;
}

uint32_t gang_role_shortfall(const struct gang *gang, const struct role_minimum *role)
{
    const struct gang_part *part = map_get(&gang->parts[PART_ROLE], map_key(role->role));
    return part ? part_shortfall(part) : role->minimum;
}

uint32_t gang_roles_shortfall(const struct gang *gang)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < gang->root.terms.roles.count; i++)
        sum += gang_role_shortfall(gang, &gang->root.terms.roles.items[i]);
    return (uint32_t)MIN(sum, INT32_MAX);
}

static uint32_t count_whole(const struct gang *gang, size_t policy)
{
    return (uint32_t)(uintptr_t)map_get(&gang->n_whole, policy);
}

uint32_t gang_subgroups_lacking(const struct gang *gang, size_t policy)
{
    uint32_t minimum = gang->root.terms.subgroups.items[policy].minimum;
    return minimum - MIN(minimum, count_whole(gang, policy));
}

uint32_t gang_parts_shortfall(const struct gang *gang)
{
    uint64_t subgroups = 0;
    for (size_t i = 0; i < gang->root.terms.subgroups.count; i++)
        subgroups += gang_subgroups_lacking(gang, i);
    return MAX(gang_roles_shortfall(gang), (uint32_t)MIN(subgroups, INT32_MAX));
}

struct topology part_topology(const struct gang *gang, const struct gang_part *part)
{
    return part->policy < 0 ? part->topology
                            : (struct topology){ .network = gang->root.terms.subgroups.items[part->policy].network };
}

size_t member_quorums(const struct pod_info *entry, struct quorum quorums[MOST_QUORUMS])
{
    const struct gang *gang = gang_of(entry);
    size_t count = 0;
    if (gang && gang_minimum(gang) > 1)
        quorums[count++] = (struct quorum){ gang, gang_counted(gang), gang_minimum(gang) };
    for (enum part_kind kind = 0; gang && kind < PART_KINDS; kind++) {
        const struct gang_part *part = part_of(entry, kind);
        const struct subgroup_policy *policy =
            part && part->policy >= 0 ? &gang->root.terms.subgroups.items[part->policy] : NULL;
        if (policy && policy->size == 1 && policy->minimum > 1)
            quorums[count++] = (struct quorum){ policy, count_whole(gang, (size_t)part->policy), policy->minimum };
        else if (part && part->minimum > (policy || gang_minimum(gang) == 1 ? 1U : 0U))
            quorums[count++] = (struct quorum){ part, part->n_placed + part->n_succeeded, part->minimum };
    }
    return count;
}
