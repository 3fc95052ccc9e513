#include "api/daemon_set.h"

#include "api/pod_defaults.h"

void daemon_set_convert(struct object *object, const void *message, struct arena *arena, struct arena *scratch)
{
    const DaemonSet *wire = message;
    const Pod *template = OR_EMPTY(wire->spec)->template_;
    Pod sample = { .metadata = wire->metadata, .spec = OR_EMPTY(template)->spec };
    if (sample.spec)
        pod_spec_apply_defaults(sample.spec, scratch);
    struct error err;
    const struct object *pod =
        object_from_message(KIND_POD, &sample, scratch, &err); /* It has the name that it needs. */
    ((struct daemon_set *)object)->sample = (const struct pod *)pod;
    arena_defer(arena, object_unref, pod);
}
