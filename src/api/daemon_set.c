#include "api/daemon_set.h"

#include "api/pod_defaults.h"

/* The controller gives these to each of its pods. */
static void add_tolerations(PodSpec *spec, struct arena *arena)
{
    static const char *const keys[] = { "not-ready",    "unreachable",   "disk-pressure",      "memory-pressure",
                                        "pid-pressure", "unschedulable", "network-unavailable" };
    for (size_t i = 0; i < ARRAY_LEN(keys) - !spec->host_network; i++)
        pod_spec_tolerate(spec, arena_printf(arena, "node.kubernetes.io/%s", keys[i]), NULL,
                          i < 2 ? "NoExecute" : "NoSchedule", arena);
}

void daemon_set_convert(struct object *object, const void *message, struct arena *arena, struct arena *scratch)
{
    const DaemonSet *wire = message;
    const Pod *given = OR_EMPTY(wire->spec)->template_, *template = OR_EMPTY(given);
    ObjectMeta meta = *OR_EMPTY(template->metadata);
    meta.name = wire->metadata->name;
    meta.namespace_ = wire->metadata->namespace_;
    meta.owner_references = (OwnerReference *[]){ &(OwnerReference){
        .api_version = "apps/v1", .kind = "DaemonSet", .name = meta.name, .controller = true } };
    meta.n_owner_references = 1;
    Pod sample = { .metadata = &meta, .spec = template->spec };
    if (sample.spec) {
        pod_spec_apply_defaults(sample.spec, scratch);
        add_tolerations(sample.spec, scratch);
    }
    struct error err;
    const struct object *pod =
        object_from_message(KIND_POD, &sample, scratch, &err); /* It has the name that it needs. */
    ((struct daemon_set *)object)->sample = (const struct pod *)pod;
    arena_defer(arena, object_unref, pod);
}
