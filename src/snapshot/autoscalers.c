/* How many replicas a workload has once its autoscaler has seen it. No load is known, so only the bounds count. */
#include <sys/param.h>

#include "snapshot/intake.h"

bool is_autoscaler(const char *api_version, const char *kind)
{
    return (string_starts_with(api_version, "autoscaling/") && string_equals(kind, "HorizontalPodAutoscaler")) ||
           (string_starts_with(api_version, "keda.sh/") && string_equals(kind, "ScaledObject"));
}

int autoscaler_read(struct manifests *manifests, const char *kind, const ObjectMeta *meta, const struct value *object,
                    struct error *err)
{
    const struct value *spec = value_get(object, "spec"), *target = value_get(spec, "scaleTargetRef");
    bool is_keda = string_equals(kind, "ScaledObject");
    const char *target_kind = "Deployment", *target_name = NULL;
    int64_t least = !is_keda, most = INT32_MAX;
    if (value_to_string(value_get(target, "kind"), &target_kind, err) < 0 ||
        value_to_string(value_get(target, "name"), &target_name, err) < 0 ||
        value_to_integer(value_get(spec, is_keda ? "minReplicaCount" : "minReplicas"), 0, INT32_MAX, &least, err) < 0 ||
        value_to_integer(value_get(spec, is_keda ? "maxReplicaCount" : "maxReplicas"), least, INT32_MAX, &most, err) <
            0)
        return -1;
    if (string_is_empty(target_name))
        return value_error(object, err, "this %s has no spec.scaleTargetRef.name", kind);
    struct arena *arena = &manifests->arena;
    uint64_t key = recipe_key(target_kind, meta->namespace_, target_name);
    const struct autoscaler *other = map_get(&manifests->autoscalers, key);
    if (other && !other->is_stored && !string_is_empty(meta->uid))
        return 0;
    struct autoscaler autoscaler = {
        .self = { arena_strdup(arena, kind), arena_strdup(arena, meta->namespace_), arena_strdup(arena, meta->name) },
        .target_kind = arena_strdup(arena, target_kind),
        .target_name = arena_strdup(arena, target_name),
        .least = least,
        .most = most,
        .is_stored = !string_is_empty(meta->uid),
        .starts_from_zero = is_keda,
    };
    map_put(&manifests->autoscalers, key, arena_copy(arena, &autoscaler, sizeof(autoscaler)));
    return 0;
}

int64_t recipe_replicas(const struct manifests *manifests, const struct recipe *recipe, const WorkloadSpec *spec)
{
    int64_t replicas = spec->has_replicas ? spec->replicas : recipe->unstated_replicas;
    const struct autoscaler *autoscaler =
        map_get(&manifests->autoscalers, recipe_key(recipe->kind_name, recipe->ns, recipe->name));
    if (!autoscaler || (replicas == 0 && !autoscaler->starts_from_zero))
        return replicas;
    return MIN(MAX(replicas, autoscaler->least), autoscaler->most);
}
