/* What the DaemonSet controller would add. */
#include "api/daemon_set.h"
#include "base/atom.h"
#include "snapshot/device_claims.h"
#include "snapshot/limits.h"
#include "snapshot/node_pods.h"

static const struct node_rules *pinned_to(const char *node_name, struct arena *scratch)
{
    Requirement *name = message_create(&requirement__descriptor, scratch);
    name->key = "metadata.name";
    name->operator_ = "In";
    message_append(name, values, node_name, scratch);
    NodeSelectorTerm *term = message_create(&node_selector_term__descriptor, scratch);
    message_append(term, match_fields, name, scratch);
    NodeAffinity *affinity = message_create(&node_affinity__descriptor, scratch);
    NodeSelector *required = affinity->required_during_scheduling_ignored_during_execution =
        message_create(&node_selector__descriptor, scratch);
    message_append(required, node_selector_terms, term, scratch);
    return node_rules_from_messages(NULL, 0, affinity, scratch);
}

static const char *node_of(const struct pod *pod)
{
    const struct node_selector *required = pod->common->node_rules->required;
    bool is_pinned =
        required && required->count > 0 && !required->terms[0].malformed && required->terms[0].n_on_name > 0;
    return pod->node_name ? pod->node_name : is_pinned ? required->terms[0].on_name[0].values[0] : NULL;
}

static uint64_t daemon_pod_key(const struct pod *pod, const char *node_name)
{
    return hash_combine(name_key(pod->meta.ns, pod->common->owner_name), map_key(node_name));
}

/* The snapshot owns the result. */
static struct pod *add_pod(struct snapshot *snapshot, const struct pod *sample, const struct node *node)
{
    cleanup_arena struct arena scratch = { 0 };
    const char *name =
        arena_printf(&scratch, "%s-%s",
                     sample->owner_kind == OWNER_DAEMON_SET ? string_or(sample->common->owner_name, sample->meta.name)
                                                            : sample->meta.name,
                     node->meta.name);
    while (snapshot_find(snapshot, KIND_POD, sample->meta.ns, name))
        name = arena_printf(&scratch, "%s-x", name);
    struct pod *pod = pod_clone(sample, name);
    struct pod_common common = *pod->common;
    common.node_rules = pinned_to(node->meta.name, &scratch);
    pod_set_common(pod, &common);
    pool_unref(common.node_rules);
    pod->meta.created = INT64_MIN; /* Ahead of other pods of its priority, as on a node that has just joined. */
    snapshot_put(snapshot, &pod->meta);
    return pod;
}

static struct map existing_daemon_pods(const struct snapshot *snapshot)
{
    struct map existing = { 0 };
    snapshot_for_each (struct pod, pod, snapshot, KIND_POD)
        if (pod->owner_kind == OWNER_DAEMON_SET && !pod->finished)
            map_count(&existing, daemon_pod_key(pod, node_of(pod)), +1);
    return existing;
}

static bool belongs_on(const struct pod *sample, const struct node *node)
{
    return node_rules_admit(sample->common->node_rules, node->meta.name, node->meta.labels) &&
           !taints_first_repelling(node->taints, sample->constraints->tolerations);
}

const struct pod *snapshot_add_daemon_pod(struct snapshot *snapshot, const struct pod *sample, const char *node_name)
{
    const struct node *node = snapshot_find(snapshot, KIND_NODE, NULL, node_name);
    return node && belongs_on(sample, node) ? add_pod(snapshot, sample, node) : NULL;
}

static bool lacks_pod(const struct daemon_set *set, const struct node *node, const struct map *existing)
{
    const struct pod *sample = set->sample;
    return !set->meta.deleting && !map_get(existing, daemon_pod_key(sample, node->meta.name)) &&
           belongs_on(sample, node);
}

/* The pods of a DaemonSet share all but the list of their claims. */
static struct snapshot_size daemon_pod_size(const struct pod *sample)
{
    struct snapshot_size size = { .pods = 1, .objects = 1 };
    for (size_t i = 0; sample->common->claims && i < sample->common->claims->count; i++) {
        size.objects += sample->common->claims->items[i].is_from_template;
        size.copied_bytes += (int64_t)sizeof(sample->common->claims->items[i]);
    }
    return size;
}

int snapshot_count_daemon_pods(const struct snapshot *snapshot, struct snapshot_size *total, struct error *err)
{
    cleanup(map_free) struct map existing = existing_daemon_pods(snapshot);
    snapshot_for_each (struct daemon_set, set, snapshot, KIND_DAEMON_SET) {
        int64_t count = 0;
        snapshot_for_each (struct node, node, snapshot, KIND_NODE)
            count += lacks_pod(set, node, &existing);
        cleanup_free char *subject = xasprintf("DaemonSet %s/%s", set->meta.ns, set->meta.name);
        if (snapshot_size_add(total, daemon_pod_size(set->sample), count, subject, err) < 0)
            return -1;
    }
    return 0;
}

void snapshot_add_daemon_pods(struct snapshot *snapshot)
{
    cleanup(map_free) struct map existing = existing_daemon_pods(snapshot);
    snapshot_for_each (struct daemon_set, set, snapshot, KIND_DAEMON_SET)
        snapshot_for_each (struct node, node, snapshot, KIND_NODE)
            if (lacks_pod(set, node, &existing))
                add_pod(snapshot, set->sample, node);
}

object_list snapshot_node_pods(const struct snapshot *snapshot, const char *node_name)
{
    object_list found = { 0 };
    cleanup(map_free) struct map owners = { 0 };
    snapshot_for_each (struct pod, pod, snapshot, KIND_POD) {
        if ((pod->owner_kind != OWNER_DAEMON_SET && pod->owner_kind != OWNER_NODE) || pod->finished ||
            node_of(pod) != node_name)
            continue;
        if (pod->owner_kind == OWNER_NODE ||
            (!snapshot_find(snapshot, KIND_DAEMON_SET, pod->meta.ns, pod->common->owner_name) &&
             !map_put(&owners, daemon_pod_key(pod, node_name), &owners)))
            vec_push(&found, &pod->meta);
    }
    return found;
}

int snapshot_copy_node_pod(struct snapshot *snapshot, const struct pod *model, const struct node *node,
                           struct snapshot_size *total, struct error *err)
{
    bool is_static = model->owner_kind == OWNER_NODE;
    const struct selector *wanted = model->common->node_rules->labels;
    if (!is_static && ((wanted && !selector_matches(wanted, node->meta.labels)) ||
                       taints_first_repelling(node->taints, model->constraints->tolerations)))
        return 0;
    if (snapshot_size_add(total, daemon_pod_size(model), 1, "it", err) < 0)
        return -1;
    struct pod *pod = add_pod(snapshot, model, node);
    pod_forget_made_claims(pod);
    if (is_static) /* Its kubelet starts it, and asks no scheduler. */
        pod->node_name = atom_ref(node->meta.name);
    return 0;
}
