/* How each kind of workload replaces its pods, with the defaults of its API. */
#include "base/text.h"
#include "snapshot/updates.h"

static int read_share(const struct value *value, struct pod_share *share, struct error *err)
{
    if (!value)
        return 0;
    share->is_percentage = value->type == VALUE_STRING;
    if (!share->is_percentage)
        return value_to_integer(value, 0, INT32_MAX, &share->number, err);
    bool has_sign = string_ends_with(value->text, "%");
    cleanup_free char *digits = xstrndup(value->text, strlen(value->text) - has_sign);
    if (!has_sign || !string_to_int64(digits, &share->number) || share->number < 0 || share->number > INT32_MAX)
        return value_error(value, err, "expected a number of pods or a percentage, such as 1 or 25%%");
    return 0;
}

static int read_shares(const struct value *rolling, struct update_strategy *strategy, struct error *err)
{
    if (read_share(value_get(rolling, "maxSurge"), &strategy->surge, err) < 0 ||
        read_share(value_get(rolling, "maxUnavailable"), &strategy->unavailable, err) < 0)
        return -1;
    if (strategy->surge.number == 0 && strategy->unavailable.number == 0)
        return value_error(rolling, err, "maxSurge and maxUnavailable may not both be 0");
    return 0;
}

/* `other` is the kind's one alternative to RollingUpdate. */
static int read_type(const struct value *given, const char *other, enum update_type meaning,
                     struct update_strategy *strategy, struct error *err)
{
    const struct value *type = value_get(given, "type");
    int choice = 0;
    if (type && *type->text && value_to_choice(type, NAMES("RollingUpdate", other), &choice, err) < 0)
        return -1;
    if (choice != 0 && meaning == UPDATE_RECREATE && value_get(given, "rollingUpdate"))
        return value_error(value_get(given, "rollingUpdate"), err, "may not be given with the type %s", other);
    strategy->type = choice == 0 ? UPDATE_ROLLING : meaning;
    return 0;
}

/* Where traffic is switched or routed, the old pods all stay until the new ones are ready. */
static int read_argo_strategy(const struct value *given, struct update_strategy *strategy, struct error *err)
{
    const struct value *canary = value_get(given, "canary");
    bool shrinks_stable = false;
    strategy->type = UPDATE_ROLLING;
    if (value_to_bool(value_get(canary, "dynamicStableScale"), &shrinks_stable, err) < 0)
        return -1;
    if (!value_get(given, "blueGreen") && (!value_get(canary, "trafficRouting") || shrinks_stable))
        return read_shares(canary, strategy, err);
    strategy->keeps_old_pods = true;
    strategy->surge = (struct pod_share){ .number = INT32_MAX };
    strategy->unavailable.number = 0;
    return 0;
}

int update_strategy_read(const char *kind, const struct value *spec, struct update_strategy *strategy,
                         struct error *err)
{
    *strategy = (struct update_strategy){ .surge = { 25, true }, .unavailable = { 25, true } };
    bool is_deployment = string_equals(kind, "Deployment"), is_rollout = string_equals(kind, "Rollout");
    const struct value *given = value_get(spec, is_deployment || is_rollout ? "strategy" : "updateStrategy"),
                       *rolling = value_get(given, "rollingUpdate");
    if (is_rollout)
        return read_argo_strategy(given, strategy, err);
    if (is_deployment) {
        bool is_paused = false;
        if (read_type(given, "Recreate", UPDATE_RECREATE, strategy, err) < 0 ||
            value_to_bool(value_get(spec, "paused"), &is_paused, err) < 0)
            return -1;
        strategy->type = is_paused ? UPDATE_NONE : strategy->type;
        return read_shares(rolling, strategy, err);
    }
    if (!string_equals(kind, "StatefulSet") && !string_equals(kind, "DaemonSet"))
        return 0;
    const struct value *policy = value_get(spec, "podManagementPolicy");
    strategy->is_ordered = !policy || !string_equals(policy->text, "Parallel");
    strategy->surge = (struct pod_share){ 0 };
    strategy->unavailable = (struct pod_share){ .number = 1 };
    if (read_type(given, "OnDelete", UPDATE_NONE, strategy, err) < 0 ||
        value_to_integer(value_get(rolling, "partition"), 0, INT32_MAX, &strategy->partition, err) < 0 ||
        read_shares(rolling, strategy, err) < 0)
        return -1;
    if (strategy->type == UPDATE_ROLLING && strategy->surge.number > 0 && strategy->unavailable.number > 0)
        return value_error(rolling, err, "maxSurge is only for a DaemonSet whose maxUnavailable is set to 0");
    return 0;
}
