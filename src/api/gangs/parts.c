/* What a gang asks of its roles and subgroups. */
#include <sys/param.h>

#include "api/gangs.h"

static int compare_roles(const void *a, const void *b)
{
    return strcmp(((const struct role_minimum *)a)->role, ((const struct role_minimum *)b)->role);
}

struct role_minimums role_minimums_from_entries(CountEntry *const *entries, size_t count, struct arena *arena)
{
    if (count == 0)
        return (struct role_minimums){ 0 };
    struct role_minimum *items = arena_array(arena, struct role_minimum, count);
    for (size_t i = 0; i < count; i++)
        items[i] = (struct role_minimum){ arena_atom(arena, entries[i]->key), (uint32_t)MAX(entries[i]->value, 0) };
    return role_minimums_in_order(items, count);
}

struct role_minimums role_minimums_in_order(struct role_minimum *items, size_t count)
{
    if (count > 1)
        qsort(items, count, sizeof(*items), compare_roles);
    size_t n_kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (n_kept > 0 && items[n_kept - 1].role == items[i].role)
            items[n_kept - 1].minimum = MAX(items[n_kept - 1].minimum, items[i].minimum);
        else if (items[i].minimum > 0)
            items[n_kept++] = items[i];
    }
    return (struct role_minimums){ items, n_kept };
}

uint64_t role_minimums_sum(struct role_minimums roles)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < roles.count; i++)
        sum += roles.items[i].minimum;
    return sum;
}

uint32_t role_minimum(struct role_minimums roles, const char *role)
{
    const struct role_minimum wanted = { role, 0 };
    const struct role_minimum *found =
        roles.count > 0 ? bsearch(&wanted, roles.items, roles.count, sizeof(wanted), compare_roles) : NULL;
    return found ? found->minimum : 0;
}

uint64_t subgroup_policies_hash(struct subgroup_policies policies)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < policies.count; i++) {
        const struct subgroup_policy *policy = &policies.items[i];
        const uint64_t parts[] = { hash,
                                   map_key(policy->name),
                                   map_key(policy->selector),
                                   hash_bytes(policy->keys, policy->n_keys * sizeof(*policy->keys)),
                                   policy->size,
                                   policy->minimum,
                                   topology_hash((struct topology){ .network = policy->network }) };
        hash = hash_bytes(parts, sizeof(parts));
    }
    return hash;
}

uint64_t gang_structure_hash(const struct gang_terms *terms)
{
    uint64_t hash = hash_combine(topology_hash(gang_topology(terms)), subgroup_policies_hash(terms->subgroups));
    for (size_t i = 0; i < terms->roles.count; i++)
        hash = hash_combine(hash_combine(hash, map_key(terms->roles.items[i].role)), terms->roles.items[i].minimum);
    return hash;
}
