#include "snapshot/volcano_checks.h"

#include "snapshot/intake.h"

static int check_count(const struct value *value, int64_t least, struct error *err)
{
    int64_t count;
    return value_to_integer(value, least, INT32_MAX, &count, err);
}

int check_queue(const struct value *spec, struct error *err)
{
    int64_t weight;
    if (value_to_integer(value_get(spec, "weight"), 1, UINT16_MAX, &weight, err) < 0 ||
        refuse_negative_members(value_get(spec, "deserved"), err) < 0 ||
        refuse_negative_members(value_get(spec, "capability"), err) < 0)
        return -1;
    return refuse_negative_members(value_get(value_get(spec, "guarantee"), "resource"), err);
}

static int check_topology(const struct value *holder, struct error *err)
{
    const struct value *topology = value_get(holder, "networkTopology");
    int mode;
    if (value_to_choice(value_get(topology, "mode"), NAMES("hard", "soft"), &mode, err) < 0)
        return -1;
    return check_count(value_get(topology, "highestTierAllowed"), 0, err);
}

int check_volcano_pod_group(const struct value *spec, struct error *err)
{
    const struct value *policies = value_get(spec, "subGroupPolicy");
    for (size_t i = 0; policies && i < policies->count; i++)
        if (check_count(value_get(policies->items[i], "subGroupSize"), 1, err) < 0 ||
            check_count(value_get(policies->items[i], "minSubGroups"), 0, err) < 0 ||
            check_topology(policies->items[i], err) < 0)
            return -1;
    if (check_count(value_get(spec, "minMember"), 0, err) < 0 ||
        refuse_negative_members(value_get(spec, "minTaskMember"), err) < 0 ||
        refuse_negative_members(value_get(spec, "minResources"), err) < 0)
        return -1;
    return check_topology(spec, err);
}
