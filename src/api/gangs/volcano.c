#include "api/gangs/volcano.h"

#include "api/gangs/adapter.h"
#include "api/queue.h"

enum {
    MOST_PARTS = 256
};

static bool read_member(const ObjectMeta *meta, const PodSpec *spec, MembershipShape *shape,
                        UNUSED struct arena *scratch)
{
    char *name = annotation_of(meta, ANNOTATION_VOLCANO_GROUP);
    if (!name)
        return false;
    shape->gang = name;
    shape->role = volcano_role_of(meta);
    shape->priority = spec->priority;
    return true;
}

static void move_member(Pod *pod, const char *suffix, struct arena *arena)
{
    message_set(pod->metadata, annotations, ANNOTATION_VOLCANO_GROUP,
                arena_printf(arena, "%s%s", annotation_of(pod->metadata, ANNOTATION_VOLCANO_GROUP), suffix), arena);
}

static void read_structure(struct gang_terms *terms, const VolcanoPodGroupSpec *spec, struct arena *arena)
{
    if (spec->n_min_task_member > MOST_PARTS || spec->n_sub_group_policy > MOST_PARTS) {
        terms->problem = "its PodGroup has more than 256 entries in spec.minTaskMember or spec.subGroupPolicy";
        return;
    }
    struct role_minimums roles = role_minimums_from_entries(spec->min_task_member, spec->n_min_task_member, arena);
    if ((int64_t)role_minimums_sum(roles) <= spec->min_member)
        terms->roles = roles;
    terms->network = network_topology_from_message(spec->network_topology, &terms->problem, arena);
    struct subgroup_policy *policies = arena_array(arena, struct subgroup_policy, spec->n_sub_group_policy);
    for (size_t i = 0; i < spec->n_sub_group_policy; i++) {
        const SubGroupPolicy *wire = spec->sub_group_policy[i];
        policies[i] = (struct subgroup_policy){
            .name = arena_atom(arena, wire->name),
            .selector = wire->label_selector ? selector_from_message(wire->label_selector, arena) : NULL,
            .keys = arena_atoms(arena, wire->match_label_keys, wire->n_match_label_keys),
            .n_keys = wire->n_match_label_keys,
            .size = wire->sub_group_size > 1 ? (uint32_t)wire->sub_group_size : 1,
            .minimum = wire->min_sub_groups > 0 ? (uint32_t)wire->min_sub_groups : 0,
            .network = network_topology_from_message(wire->network_topology, &terms->problem, arena),
        };
    }
    terms->subgroups = (struct subgroup_policies){ policies, spec->n_sub_group_policy };
}

/* Volcano's controllers add the keys that a ResourceQuota counts, which no node offers. */
static struct amounts read_min_resources(const VolcanoPodGroupSpec *spec, struct arena *arena)
{
    struct amounts all = amounts_from_entries(spec->min_resources, spec->n_min_resources, arena);
    struct amounts kept = { all.items, 0 };
    for (const struct amount *each = all.items; each < all.items + all.count; each++)
        if (!string_starts_with(each->resource, "count/") && !string_starts_with(each->resource, "requests.") &&
            !string_starts_with(each->resource, "limits."))
            kept.items[kept.count++] = *each;
    return kept;
}

void volcano_pod_group_convert(struct object *object, const void *message, struct arena *arena,
                               UNUSED struct arena *scratch)
{
    struct volcano_pod_group *group = (struct volcano_pod_group *)object;
    const VolcanoPodGroup *wire = message;
    const VolcanoPodGroupSpec *spec = OR_EMPTY(wire->spec);
    group->base.terms = (struct gang_terms){
        .minimum = spec->min_member > 1 ? (uint32_t)spec->min_member : 1,
        .required_topology = arena_atom(arena, annotation_of(wire->metadata, ANNOTATION_REQUIRED_TOPOLOGY)),
        .preferred_topology = arena_atom(arena, annotation_of(wire->metadata, ANNOTATION_PREFERRED_TOPOLOGY)),
        .priority_class = arena_atom(arena, string_or(spec->priority_class_name, NULL)),
        .room = read_min_resources(spec, arena),
        .queue = arena_atom(arena, string_or(spec->queue, DEFAULT_QUEUE)),
    };
    read_structure(&group->base.terms, spec, arena);
    group->status =
        wire->status ? message_copy(wire->status, arena) : message_create(&volcano_pod_group_status__descriptor, arena);
}

uint64_t volcano_pod_group_queue(const struct object *object)
{
    return name_key(NULL, ((const struct gang_object *)object)->terms.queue);
}

const struct gang_adapter volcano_adapter = {
    .kind = KIND_VOLCANO_POD_GROUP,
    .missing = "PodGroup not found in scheduling.volcano.sh",
    .read = read_member,
    .move = move_member,
};
