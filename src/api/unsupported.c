#include "api/unsupported.h"

#include "api/gangs/adapter.h"

#define SHARED_DEVICES "to share a GPU, use shared devices (a resource claim with consumable capacity)"

/* The device plugin expects Volcano's scheduler to have chosen a card, so it is no help that nodes offer these. */
static const char *find_fraction(QuantityEntry *const *entries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if ((string_starts_with(entries[i]->key, "volcano.sh/vgpu-") ||
             string_starts_with(entries[i]->key, "volcano.sh/gpu-")) &&
            quantity_from_message(entries[i]->value, 1) > 0)
            return entries[i]->key;
    return NULL;
}

static const char *find_fraction_in(Container *const *containers, size_t count)
{
    const char *found = NULL;
    for (size_t i = 0; !found && i < count; i++) {
        const ResourceRequirements *resources = OR_EMPTY(containers[i]->resources);
        found = string_or(find_fraction(resources->requests, resources->n_requests),
                          find_fraction(resources->limits, resources->n_limits));
    }
    return found;
}

/* What to do instead of the annotation, or NULL if it does no harm to pass it over. */
static const char *alternative_to(const char *key, const ObjectMeta *meta, const MembershipShape *membership)
{
    if (string_equals(key, "gpu-fraction") || string_equals(key, "gpu-memory") ||
        string_equals(key, "gpu-fraction-num-devices"))
        return SHARED_DEVICES;
    if (string_equals(key, ANNOTATION_KAI_REQUIRED_TOPOLOGY) && !annotation_of(meta, ANNOTATION_REQUIRED_TOPOLOGY))
        return "put the pod in a gang, with the annotation " ANNOTATION_REQUIRED_TOPOLOGY;
    if (string_equals(key, "pod-group-name") && !membership)
        return "it names a PodGroup of KAI's, so name one of Volcano's or of scheduler-plugins' instead";
    if (string_equals(key, "volcano.sh/network-topology-highest-tier") && !membership &&
        !string_equals(annotation_of(meta, "volcano.sh/network-topology-mode"), "soft"))
        return "it applies only to a gang, so put the pod in one";
    return NULL;
}

void unsupported_shape_from_pod(const ObjectMeta *meta, const PodSpec *spec, ConstraintsShape *shape,
                                struct arena *scratch)
{
    const char *resource = string_or(find_fraction_in(spec->containers, spec->n_containers),
                                     find_fraction_in(spec->init_containers, spec->n_init_containers));
    if (resource) {
        shape->unsupported = arena_printf(scratch, "the resource %.100s", resource);
        shape->alternative = SHARED_DEVICES;
    }
    for (size_t i = 0; !shape->unsupported && i < meta->n_annotations; i++) {
        const StringEntry *annotation = meta->annotations[i];
        if (!string_is_empty(annotation->value))
            shape->alternative = (char *)alternative_to(annotation->key, meta, shape->membership);
        if (shape->alternative)
            shape->unsupported = arena_printf(scratch, "the annotation %s", annotation->key);
    }
}
