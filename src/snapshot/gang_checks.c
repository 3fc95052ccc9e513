#include "snapshot/gang_checks.h"

static int check_policy(const struct value *holder, const char *key, struct error *err)
{
    const struct value *policy = value_get(holder, key), *gang = value_get(policy, "gang");
    if (!policy)
        return value_error(holder, err, "has no %s", key);
    if (!gang == !value_get(policy, "basic"))
        return value_error(policy, err, "needs exactly one of basic and gang");
    if (gang && !value_get(gang, "minCount"))
        return value_error(gang, err, "has no minCount");
    int64_t count;
    return value_to_integer(value_get(gang, "minCount"), 1, INT32_MAX, &count, err);
}

static int check_workload(const struct value *spec, struct error *err)
{
    const struct value *groups = value_get(spec, "podGroups");
    if (!groups)
        return value_error(spec, err, "has no podGroups");
    for (size_t i = 0; i < groups->count; i++) {
        if (!value_get(groups->items[i], "name"))
            return value_error(groups->items[i], err, "has no name");
        if (check_policy(groups->items[i], "policy", err) < 0)
            return -1;
    }
    return 0;
}

static int check_disruption_mode(const struct value *mode, struct error *err)
{
    int choice;
    if (!mode || mode->type != VALUE_MAP)
        return value_to_choice(mode, NAMES("Pod", "PodGroup"), &choice, err);
    return !value_get(mode, "single") == !value_get(mode, "all")
               ? value_error(mode, err, "needs exactly one of single and all")
               : 0;
}

static int check_pod_group(const struct value *spec, struct error *err)
{
    const struct value *topology = value_get(value_get(spec, "schedulingConstraints"), "topology");
    for (size_t i = 0; topology && i < topology->count; i++)
        if (!value_get(topology->items[i], "key"))
            return value_error(topology->items[i], err, "has no key");
    return check_policy(spec, "schedulingPolicy", err) < 0
               ? -1
               : check_disruption_mode(value_get(spec, "disruptionMode"), err);
}

int check_native_gang(enum kind kind, const struct value *object, struct error *err)
{
    if (kind != KIND_NATIVE_POD_GROUP && kind != KIND_NATIVE_WORKLOAD)
        return 0;
    const struct value *spec = value_get(object, "spec");
    if (!spec)
        return value_error(object, err, "has no spec");
    return kind == KIND_NATIVE_WORKLOAD ? check_workload(spec, err) : check_pod_group(spec, err);
}
