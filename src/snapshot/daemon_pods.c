/* What the DaemonSet controller would add. */
#include "api/daemon_set.h"
#include "snapshot/snapshot.h"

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
    const struct node_selector *required = pod->node_rules->required;
    bool is_pinned =
        required && required->count > 0 && !required->terms[0].malformed && required->terms[0].n_on_name > 0;
    return pod->node_name ? pod->node_name : is_pinned ? required->terms[0].on_name[0].values[0] : NULL;
}

static uint64_t post_key(const struct pod *pod, const char *node_name)
{
    return hash_combine(name_key(pod->meta.ns, pod->owner_name), map_key(node_name));
}

static void add_pod(struct snapshot *snapshot, const struct pod *sample, const struct node *node)
{
    cleanup_arena struct arena scratch = { 0 };
    const char *name = arena_printf(&scratch, "%s-%s", sample->meta.name, node->meta.name);
    while (snapshot_find(snapshot, KIND_POD, sample->meta.ns, name))
        name = arena_printf(&scratch, "%s-x", name);
    struct pod *pod = pod_clone(sample, name);
    pool_unref(pod->node_rules);
    pod->node_rules = pinned_to(node->meta.name, &scratch);
    pod->meta.created = INT64_MIN; /* Ahead of other pods of its priority, as on a node that has just joined. */
    snapshot_put(snapshot, &pod->meta);
}

int snapshot_add_daemon_pods(struct snapshot *snapshot, struct error *err)
{
    cleanup(map_free) struct map manned = { 0 };
    snapshot_for_each (struct pod, pod, snapshot, KIND_POD)
        if (pod->owner_kind == OWNER_DAEMON_SET && !pod->finished)
            map_count(&manned, post_key(pod, node_of(pod)), +1);
    snapshot_for_each (struct daemon_set, set, snapshot, KIND_DAEMON_SET) {
        const struct pod *sample = set->sample;
        snapshot_for_each (struct node, node, snapshot, KIND_NODE)
            if (!set->meta.deleting && !map_get(&manned, post_key(sample, node->meta.name)) &&
                node_rules_admit(sample->node_rules, node->meta.name, node->meta.labels) &&
                !taints_first_repelling(node->taints, sample->constraints->tolerations))
                add_pod(snapshot, sample, node);
        if (snapshot->objects[KIND_POD].count > SNAPSHOT_MOST_PODS)
            return error_set(err, "DaemonSet %s/%s takes the pods past the limit of %d", set->meta.ns, set->meta.name,
                             SNAPSHOT_MOST_PODS);
    }
    return 0;
}
