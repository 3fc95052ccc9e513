/* The PodGroup of Kubernetes 1.36 and later, which a pod names in spec.schedulingGroup. */
#include "api/gangs/adapter.h"
#include "api/gangs/native.h"

static bool read_member(UNUSED const ObjectMeta *meta, const PodSpec *spec, MembershipShape *shape,
                        UNUSED struct arena *scratch)
{
    if (!spec->scheduling_group)
        return false;
    if (string_is_empty(spec->scheduling_group->pod_group_name))
        shape->problem = "spec.schedulingGroup has no podGroupName";
    else
        shape->gang = spec->scheduling_group->pod_group_name;
    shape->priority = spec->priority;
    native_read_member(spec, shape);
    return true;
}

static void move_member(Pod *pod, const char *suffix, struct arena *arena)
{
    PodSchedulingGroup *reference = pod->spec->scheduling_group;
    reference->pod_group_name = arena_printf(arena, "%s%s", reference->pod_group_name, suffix);
}

static void read_disruption_mode(struct gang_terms *terms, const char *json, struct arena *scratch)
{
    struct error err;
    const struct value *mode = document_read_json(scratch, "disruptionMode", json, strlen(json), &err);
    const char *name = mode && mode->type == VALUE_STRING ? mode->text : NULL;
    terms->is_disrupted_whole = string_equals(name, "PodGroup") || value_get(mode, "all");
    if (!terms->is_disrupted_whole && !string_equals(name, "Pod") && !value_get(mode, "single"))
        terms->problem = "its PodGroup has a spec.disruptionMode that Berth does not know";
}

static const char *find_unsupported(const NativePodGroupSpec *spec)
{
    if (spec->n_resource_claims > 0)
        return "its PodGroup sets spec.resourceClaims, which Berth does not support";
    if (!string_is_empty(spec->parent_composite_pod_group_name))
        return "its PodGroup sets spec.parentCompositePodGroupName, which Berth does not support";
    if (OR_EMPTY(spec->scheduling_constraints)->n_topology > 1)
        return "its PodGroup has several keys in spec.schedulingConstraints.topology, which Berth does not support";
    return NULL;
}

void native_pod_group_convert(struct object *object, const void *message, struct arena *arena, struct arena *scratch)
{
    const NativePodGroup *wire = message;
    const NativePodGroupSpec *spec = OR_EMPTY(wire->spec);
    const GroupConstraints *constraints = OR_EMPTY(spec->scheduling_constraints);
    const char *key = constraints->n_topology > 0 ? constraints->topology[0]->key : NULL;
    struct gang_terms terms = native_terms_from_policy(spec->scheduling_policy);
    terms.required_topology =
        arena_atom(arena, string_or(key, annotation_of(wire->metadata, ANNOTATION_REQUIRED_TOPOLOGY)));
    terms.preferred_topology = arena_atom(arena, annotation_of(wire->metadata, ANNOTATION_PREFERRED_TOPOLOGY));
    terms.priority_class = arena_atom(arena, string_or(spec->priority_class_name, NULL));
    terms.priority = spec->priority;
    terms.has_priority = spec->has_priority;
    terms.never_preempts = string_equals(spec->preemption_policy, "Never");
    if (spec->disruption_mode && spec->disruption_mode->raw)
        read_disruption_mode(&terms, spec->disruption_mode->raw, scratch);
    terms.problem = string_or(find_unsupported(spec), terms.problem);

    struct native_pod_group *group = (struct native_pod_group *)object;
    group->base.terms = terms;
    group->generation = wire->metadata->generation;
    group->status =
        wire->status ? message_copy(wire->status, arena) : message_create(&native_pod_group_status__descriptor, arena);
}

const char *native_pod_group_condition(const struct native_pod_group *group)
{
    const char *version = kind_info(KIND_NATIVE_POD_GROUP)->versions[group->base.meta.api_version];
    return string_equals(version, "v1alpha2") ? "PodGroupScheduled" : "PodGroupInitiallyScheduled";
}

const struct gang_adapter native_pod_group_adapter = {
    .kind = KIND_NATIVE_POD_GROUP,
    .field = "spec.schedulingGroup",
    .missing = "the PodGroup of scheduling.k8s.io that spec.schedulingGroup names was not found",
    .read = read_member,
    .move = move_member,
};
