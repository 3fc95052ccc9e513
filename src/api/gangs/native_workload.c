/* The Workload of Kubernetes 1.35. A pod's spec.workloadRef names one of its pod groups, and a replica of that. */
#include "api/gangs/adapter.h"
#include "api/gangs/native.h"

static bool read_member(UNUSED const ObjectMeta *meta, const PodSpec *spec, MembershipShape *shape,
                        struct arena *scratch)
{
    const WorkloadReference *reference = spec->workload_ref;
    if (!reference)
        return false;
    const char *replica = string_or(reference->pod_group_replica_key, "");
    shape->object = (char *)string_or(reference->name, "");
    shape->part = (char *)string_or(reference->pod_group, "");
    shape->gang = arena_printf(scratch, "%s/%s%s%s", shape->object, shape->part, *replica ? "/" : "", replica);
    if (!*shape->object || !*shape->part)
        shape->problem = "spec.workloadRef needs a name and a podGroup";
    native_read_member(spec, shape);
    return true;
}

static void move_member(Pod *pod, const char *suffix, struct arena *arena)
{
    WorkloadReference *reference = pod->spec->workload_ref;
    reference->pod_group_replica_key =
        arena_printf(arena, "%s%s", string_or(reference->pod_group_replica_key, ""), suffix);
}

static const struct gang_terms *terms_in(const struct object *object, const char *part)
{
    const struct native_workload *workload = (const struct native_workload *)object;
    for (size_t i = 0; i < workload->n_parts; i++)
        if (workload->parts[i].name == part)
            return &workload->parts[i].terms;
    return NULL;
}

void native_workload_convert(struct object *object, const void *message, struct arena *arena,
                             UNUSED struct arena *scratch)
{
    const NativeWorkloadSpec *spec = OR_EMPTY(((const NativeWorkload *)message)->spec);
    struct native_workload *workload = (struct native_workload *)object;
    workload->n_parts = spec->n_pod_groups;
    workload->parts = arena_array(arena, struct workload_part, spec->n_pod_groups);
    for (size_t i = 0; i < spec->n_pod_groups; i++)
        workload->parts[i] = (struct workload_part){ arena_atom(arena, spec->pod_groups[i]->name),
                                                     native_terms_from_policy(spec->pod_groups[i]->policy) };
}

const struct gang_adapter native_workload_adapter = {
    .kind = KIND_NATIVE_WORKLOAD,
    .field = "spec.workloadRef",
    .missing = "the Workload that spec.workloadRef names was not found, or has no such pod group",
    .read = read_member,
    .move = move_member,
    .terms_in = terms_in,
};
