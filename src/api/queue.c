#include "api/queue.h"

#include "api/gangs/adapter.h"

static bool requires_node_groups(const NodeGroupRule *rule)
{
    return rule && rule->n_required_during_scheduling_ignored_during_execution > 0;
}

void volcano_queue_convert(struct object *object, const void *message, struct arena *arena,
                           UNUSED struct arena *scratch)
{
    struct volcano_queue *queue = (struct volcano_queue *)object;
    const VolcanoQueue *wire = message;
    const VolcanoQueueSpec *spec = OR_EMPTY(wire->spec);
    const QueueGuarantee *guarantee = OR_EMPTY(spec->guarantee);
    const QueueAffinity *affinity = OR_EMPTY(spec->affinity);
    queue->parent = arena_atom(arena, string_or(spec->parent, ROOT_QUEUE));
    queue->deserved = amounts_from_entries(spec->deserved, spec->n_deserved, arena);
    queue->capability = amounts_from_entries(spec->capability, spec->n_capability, arena);
    queue->guarantee = amounts_from_entries(guarantee->resource, guarantee->n_resource, arena);
    queue->weight = spec->weight > 1 ? spec->weight : 1;
    queue->priority = spec->priority;
    queue->is_reclaimable = !spec->has_reclaimable || spec->reclaimable;
    if (requires_node_groups(affinity->node_group_affinity) || requires_node_groups(affinity->node_group_anti_affinity))
        queue->unsupported = "a required affinity to node groups";
    queue->status =
        wire->status ? message_copy(wire->status, arena) : message_create(&volcano_queue_status__descriptor, arena);
    queue->is_open = string_equals(string_or(queue->status->state, "Open"), "Open");
}

bool queue_terms_equal(const struct volcano_queue *a, const struct volcano_queue *b)
{
    if (!a || !b)
        return a == b;
    return a->parent == b->parent && amounts_equal(a->deserved, b->deserved) &&
           amounts_equal(a->capability, b->capability) && amounts_equal(a->guarantee, b->guarantee) &&
           a->weight == b->weight && a->priority == b->priority && a->is_reclaimable == b->is_reclaimable &&
           a->is_open == b->is_open && a->unsupported == b->unsupported;
}

/* It is a path, such as root.a.b. The plain label is too common a word to count on other pods. */
static char *yunikorn_queue(const ObjectMeta *meta, const PodSpec *spec)
{
    const char *key = "yunikorn.apache.org/queue";
    bool is_yunikorns =
        string_equals(spec->scheduler_name, "yunikorn") || annotation_of(meta, "yunikorn.apache.org/task-group-name");
    const char *path = string_or(label_of(meta, key), annotation_of(meta, key));
    path = path || !is_yunikorns ? path : label_of(meta, "queue");
    return (char *)(path && strrchr(path, '.') ? string_or(strrchr(path, '.') + 1, NULL) : path);
}

/* KAI and YuniKorn keep their queues elsewhere, so their names may have no Queue. */
void queue_shape_from_pod(const ObjectMeta *meta, const PodSpec *spec, ConstraintsShape *shape)
{
    shape->queue = annotation_of(meta, "scheduling.volcano.sh/queue-name");
    shape->has_needs_queue = shape->needs_queue = shape->queue != NULL;
    if (!shape->queue)
        shape->queue = (char *)string_or(label_of(meta, "kai.scheduler/queue"), yunikorn_queue(meta, spec));
    if (!shape->queue && string_equals(spec->scheduler_name, "volcano"))
        shape->queue = DEFAULT_QUEUE;
    const char *key = "volcano.sh/preemptable";
    shape->has_is_unpreemptable = shape->is_unpreemptable =
        string_equals(string_or(annotation_of(meta, key), label_of(meta, key)), "false");
}
