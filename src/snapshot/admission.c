/* What the API server does to new pods and nodes, as far as it bears on placement. */
#include "api/pod_defaults.h"
#include "snapshot/intake.h"

#define fill_in(message, field, source, source_field, arena)                                                         \
    quantities_fill_in(&(message)->field, &(message)->n_##field, (source)->source_field, (source)->n_##source_field, \
                       (arena))

/* A missing default falls back on the maximum, and a missing default request on that default, and then the minimum. */
static void apply_limit_range(Container *const *containers, size_t count, const LimitRangeItem *item,
                              struct arena *arena)
{
    for (size_t i = 0; i < count; i++) {
        if (!containers[i]->resources)
            containers[i]->resources = message_create(&resource_requirements__descriptor, arena);
        fill_in(containers[i]->resources, requests, item, default_request, arena);
        fill_in(containers[i]->resources, requests, item, default_, arena);
        fill_in(containers[i]->resources, requests, item, max, arena);
        fill_in(containers[i]->resources, requests, item, min, arena);
        fill_in(containers[i]->resources, limits, item, default_, arena);
        fill_in(containers[i]->resources, limits, item, max, arena);
    }
}

static void apply_limit_ranges(const struct snapshot *snapshot, Pod *pod, struct arena *arena)
{
    snapshot_for_each (struct verbatim_object, range, snapshot, KIND_LIMIT_RANGE) {
        const LimitRangeSpec *spec = OR_EMPTY(((const LimitRange *)range->message)->spec);
        for (size_t i = 0; i < spec->n_limits && string_equals(range->meta.ns, pod->metadata->namespace_); i++) {
            if (!string_equals(spec->limits[i]->type, "Container"))
                continue;
            apply_limit_range(pod->spec->containers, pod->spec->n_containers, spec->limits[i], arena);
            apply_limit_range(pod->spec->init_containers, pod->spec->n_init_containers, spec->limits[i], arena);
        }
    }
}

static bool any_requests(Container *const *containers, size_t count, const char *resource)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; containers[i]->resources && j < containers[i]->resources->n_requests; j++)
            if (string_equals(containers[i]->resources->requests[j]->key, resource))
                return true;
    return false;
}

/* A pod-level limit stands in for the request only if no container has one. */
static void apply_pod_level_limits(PodSpec *spec, struct arena *arena)
{
    ResourceRequirements *whole = spec->resources;
    for (size_t i = 0; whole && i < whole->n_limits; i++)
        if (!any_requests(spec->containers, spec->n_containers, whole->limits[i]->key) &&
            !any_requests(spec->init_containers, spec->n_init_containers, whole->limits[i]->key))
            quantities_fill_in(&whole->requests, &whole->n_requests, &whole->limits[i], 1, arena);
}

static void apply_runtime_class(struct manifests *manifests, PodSpec *spec, struct arena *arena)
{
    if (string_is_empty(spec->runtime_class_name))
        return;
    const struct verbatim_object *found =
        snapshot_find(manifests->snapshot, KIND_RUNTIME_CLASS, NULL, spec->runtime_class_name);
    if (!found) {
        manifests_warn(manifests, "A RuntimeClass is not in the input, so its overhead and node rules are left out",
                       spec->runtime_class_name);
        return;
    }
    const RuntimeClass *class = found->message;
    const RuntimeOverhead *overhead = OR_EMPTY(class->overhead);
    const RuntimeScheduling *scheduling = OR_EMPTY(class->scheduling);
    fill_in(spec, overhead, overhead, pod_fixed, arena);
    for (size_t i = 0; i < scheduling->n_node_selector; i++)
        message_set(spec, node_selector, scheduling->node_selector[i]->key, scheduling->node_selector[i]->value, arena);
    for (size_t i = 0; i < scheduling->n_tolerations; i++)
        message_append(spec, tolerations, scheduling->tolerations[i], arena);
}

static void require_labels(LabelSelector *selector, char *const *keys, size_t count, const char *operator,
                           const ObjectMeta * meta, struct arena *arena)
{
    for (size_t i = 0; selector && i < count; i++) {
        const char *value = entries_get(meta->labels, meta->n_labels, keys[i]);
        if (!value)
            continue;
        Requirement *requirement = message_create(&requirement__descriptor, arena);
        requirement->key = keys[i];
        requirement->operator_ = (char *)operator;
        message_append(requirement, values, value, arena);
        message_append(selector, match_expressions, requirement, arena);
    }
}

static void merge_term_keys(PodAffinityTerm *term, const ObjectMeta *meta, struct arena *arena)
{
    if (!term)
        return;
    require_labels(term->label_selector, term->match_label_keys, term->n_match_label_keys, "In", meta, arena);
    require_labels(term->label_selector, term->mismatch_label_keys, term->n_mismatch_label_keys, "NotIn", meta, arena);
}

/* The scheduler sees to those of spread constraints itself. */
static void merge_label_keys(const PodAffinity *affinity, const ObjectMeta *meta, struct arena *arena)
{
    for (size_t i = 0; affinity && i < affinity->n_required_during_scheduling_ignored_during_execution; i++)
        merge_term_keys(affinity->required_during_scheduling_ignored_during_execution[i], meta, arena);
    for (size_t i = 0; affinity && i < affinity->n_preferred_during_scheduling_ignored_during_execution; i++)
        merge_term_keys(affinity->preferred_during_scheduling_ignored_during_execution[i]->pod_affinity_term, meta,
                        arena);
}

void admit_resources(const struct snapshot *snapshot, Pod *pod, struct arena *arena)
{
    pod_spec_apply_defaults(pod->spec, arena);
    apply_pod_level_limits(pod->spec, arena);
    apply_limit_ranges(snapshot, pod, arena);
}

void admit_pod(struct manifests *manifests, Pod *pod, struct arena *arena)
{
    PodSpec *spec = pod->spec;
    admit_resources(manifests->snapshot, pod, arena);
    apply_runtime_class(manifests, spec, arena);
    pod_spec_tolerate(spec, "node.kubernetes.io/not-ready", NULL, "NoExecute", arena);
    pod_spec_tolerate(spec, "node.kubernetes.io/unreachable", NULL, "NoExecute", arena);
    merge_label_keys(OR_EMPTY(spec->affinity)->pod_affinity, pod->metadata, arena);
    merge_label_keys(OR_EMPTY(spec->affinity)->pod_anti_affinity, pod->metadata, arena);
    if (!spec->has_priority && !string_is_empty(spec->priority_class_name) &&
        !snapshot_find(manifests->snapshot, KIND_PRIORITY_CLASS, NULL, spec->priority_class_name))
        manifests_warn(manifests, "A PriorityClass is not in the input, so it counts as 0", spec->priority_class_name);
}

/* The pod limit and the host name label are what a kubelet would report. */
void admit_node(Node *node, struct arena *arena)
{
    static Quantity usual = { PROTOBUF_C_MESSAGE_INIT(&quantity__descriptor), "110" };
    static QuantityEntry pods = { PROTOBUF_C_MESSAGE_INIT(&quantity_entry__descriptor), "pods", &usual };
    if (!node->status)
        node->status = message_create(&node_status__descriptor, arena);
    if (node->status->n_allocatable == 0)
        fill_in(node->status, allocatable, node->status, capacity, arena);
    quantities_fill_in(&node->status->allocatable, &node->status->n_allocatable, (QuantityEntry *[]){ &pods }, 1,
                       arena);
    if (!entries_get(node->metadata->labels, node->metadata->n_labels, LABEL_HOSTNAME))
        message_set(node->metadata, labels, LABEL_HOSTNAME, node->metadata->name, arena);
}
