#include "api/gangs.h"

#include "api/gangs/adapter.h"

/* A pod belongs to the gang of the first that reads it, so a gang that it names comes before one that is inferred. */
static const struct gang_adapter *const adapters[] = {
    &native_pod_group_adapter, &native_workload_adapter, &scheduler_plugins_adapter, &volcano_adapter, &labels_adapter,
    &yunikorn_adapter,         &owner_adapter,           &leader_worker_set_adapter,
};

static const struct gang_adapter *adapter_of(enum kind kind)
{
    size_t i = 0;
    while (i + 1 < ARRAY_LEN(adapters) && adapters[i]->kind != kind)
        i++;
    return adapters[i];
}

/* Members that ask for a role's topology and name no role share one. */
static void read_role(const ObjectMeta *meta, MembershipShape *shape)
{
    shape->role_required_topology = annotation_of(meta, ANNOTATION_ROLE_REQUIRED_TOPOLOGY);
    shape->role_preferred_topology = annotation_of(meta, ANNOTATION_ROLE_PREFERRED_TOPOLOGY);
    const char *unnamed = shape->role_required_topology || shape->role_preferred_topology ? "default" : NULL;
    shape->role = (char *)string_or(shape->role, string_or(annotation_of(meta, ANNOTATION_ROLE), unnamed));
}

void read_minimum(const char *source, const char *given, MembershipShape *shape, struct arena *scratch)
{
    int64_t minimum = 0;
    if (string_to_int64(given, &minimum) && minimum >= 1 && minimum <= INT32_MAX)
        shape->minimum = (int32_t)minimum;
    else
        shape->problem =
            arena_printf(scratch, "the %s is \"%.63s\", not a whole number from 1 to %d", source, given, INT32_MAX);
}

MembershipShape *membership_shape(const ObjectMeta *meta, const PodSpec *spec, struct arena *scratch)
{
    MembershipShape shape = MEMBERSHIP_SHAPE__INIT;
    shape.finished_kind = KIND_FINISHED_OTHER;
    for (size_t i = 0; i < ARRAY_LEN(adapters); i++) {
        if (!adapters[i]->read(meta, spec, &shape, scratch))
            continue;
        shape.kind = (int32_t)adapters[i]->kind;
        shape.required_topology = annotation_of(meta, ANNOTATION_REQUIRED_TOPOLOGY);
        shape.preferred_topology = annotation_of(meta, ANNOTATION_PREFERRED_TOPOLOGY);
        shape.network_topology = network_topology_from_annotations(meta, &shape.problem, scratch);
        read_role(meta, &shape);
        return arena_copy(scratch, &shape, sizeof(shape));
    }
    return NULL;
}

void membership_move(Pod *pod, const char *suffix, struct arena *arena)
{
    MembershipShape shape = MEMBERSHIP_SHAPE__INIT;
    for (size_t i = 0; i < ARRAY_LEN(adapters); i++) {
        if (adapters[i]->read(pod->metadata, pod->spec, &shape, arena)) {
            adapters[i]->move(pod, suffix, arena);
            return;
        }
    }
}

const char *find_gang_term(const ObjectMeta *meta)
{
    if (entries_get(meta->labels, meta->n_labels, LABEL_GANG_MINIMUM))
        return "the label " LABEL_GANG_MINIMUM;
    if (entries_get(meta->labels, meta->n_labels, LABEL_X_GANG_MINIMUM))
        return "the label " LABEL_X_GANG_MINIMUM;
    if (annotation_of(meta, ANNOTATION_ROLE_REQUIRED_TOPOLOGY))
        return "the annotation " ANNOTATION_ROLE_REQUIRED_TOPOLOGY;
    return annotation_of(meta, ANNOTATION_REQUIRED_TOPOLOGY) ? "the annotation " ANNOTATION_REQUIRED_TOPOLOGY : NULL;
}

const struct membership *membership_from_shape(const MembershipShape *shape, struct arena *arena)
{
    if (!shape)
        return NULL;
    struct membership *membership = arena_new(arena, struct membership);
    *membership = (struct membership){
        .gang = arena_atom(arena, shape->gang),
        .kind = (enum kind)shape->kind,
        .object = arena_atom(arena, shape->object ? shape->object : shape->gang),
        .part = arena_atom(arena, shape->part),
        .terms = { .minimum = (uint32_t)shape->minimum,
                   .required_topology = arena_atom(arena, shape->required_topology),
                   .preferred_topology = arena_atom(arena, shape->preferred_topology),
                   .roles = role_minimums_from_entries(shape->role_minimums, shape->n_role_minimums, arena),
                   .scheduler_name = arena_atom(arena, shape->scheduler_name),
                   .room = amounts_from_entries(shape->room, shape->n_room, arena),
                   .size = (uint32_t)shape->size,
                   .never_preempts = shape->never_preempts },
        .role = arena_atom(arena, shape->role),
        .role_topology = { .required = arena_atom(arena, shape->role_required_topology),
                           .preferred = arena_atom(arena, shape->role_preferred_topology) },
        .problem = arena_atom(arena, shape->problem),
        .own_priority = shape->priority,
        .finished_kind = (enum kind)shape->finished_kind,
    };
    membership->terms.network = network_topology_from_message(shape->network_topology, &membership->problem, arena);
    return membership;
}

uint64_t gang_key(const char *ns, const char *name, enum kind kind)
{
    return hash_combine(name_key(ns, name), kind);
}

const struct gang_terms *gang_terms_in(const struct object *object, const char *part)
{
    if (!object)
        return NULL;
    const struct gang_adapter *adapter = adapter_of(object->kind);
    return adapter->terms_in ? adapter->terms_in(object, part) : &((const struct gang_object *)object)->terms;
}

const char *gang_describe_no_minimum(enum kind kind)
{
    return adapter_of(kind)->missing;
}

const char *gang_spec_field(enum kind kind)
{
    return adapter_of(kind)->field;
}

bool gang_terms_equal(const struct gang_terms *a, const struct gang_terms *b)
{
    return a->minimum == b->minimum && gang_structure_hash(a) == gang_structure_hash(b) &&
           amounts_equal(a->room, b->room) && a->problem == b->problem && a->queue == b->queue &&
           a->scheduler_name == b->scheduler_name && a->priority_class == b->priority_class &&
           a->priority == b->priority && a->has_priority == b->has_priority && a->never_preempts == b->never_preempts &&
           a->is_disrupted_whole == b->is_disrupted_whole && a->is_created_at_once == b->is_created_at_once &&
           a->size == b->size;
}
