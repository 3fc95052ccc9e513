#include "api/topology.h"

#include "api/gangs/adapter.h"

#define ANNOTATION_MODE "volcano.sh/network-topology-mode"
#define ANNOTATION_HIGHEST_TIER "volcano.sh/network-topology-highest-tier"

uint64_t topology_hash(struct topology topology)
{
    const uint64_t parts[] = { map_key(topology.required), map_key(topology.preferred), topology.network.mode,
                               (uint64_t)topology.network.highest_tier, map_key(topology.network.tier_name) };
    return hash_bytes(parts, sizeof(parts));
}

static const char *first_key(const char *a, const char *b)
{
    return a && (!b || strcmp(a, b) < 0) ? a : b;
}

struct topology topology_merge(struct topology a, struct topology b)
{
    bool is_stricter = a.network.mode != b.network.mode ? a.network.mode > b.network.mode
                                                        : a.network.highest_tier < b.network.highest_tier;
    return (struct topology){ first_key(a.required, b.required), first_key(a.preferred, b.preferred),
                              is_stricter ? a.network : b.network };
}

NetworkTopology *network_topology_from_annotations(const ObjectMeta *meta, char **problem, struct arena *scratch)
{
    NetworkTopology topology = NETWORK_TOPOLOGY__INIT;
    topology.mode = annotation_of(meta, ANNOTATION_MODE);
    const char *given = annotation_of(meta, ANNOTATION_HIGHEST_TIER);
    int64_t tier = 0;
    if (given && (!string_to_int64(given, &tier) || tier < 0 || tier > INT32_MAX))
        *problem = arena_printf(scratch, "the annotation %s is \"%.63s\", not a whole number from 0 to %d",
                                ANNOTATION_HIGHEST_TIER, given, INT32_MAX);
    topology.has_highest_tier_allowed = given != NULL;
    topology.highest_tier_allowed = (int32_t)tier;
    return given || topology.mode ? arena_copy(scratch, &topology, sizeof(topology)) : NULL;
}

struct network_topology network_topology_from_message(const NetworkTopology *message, const char **problem,
                                                      struct arena *arena)
{
    if (!message)
        return (struct network_topology){ 0 };
    const char *mode = string_or(message->mode, "hard");
    if (!string_equals(mode, "hard") && !string_equals(mode, "soft"))
        *problem = "the mode of its network topology is neither hard nor soft";
    bool has_tier = message->has_highest_tier_allowed;
    return (struct network_topology){ string_equals(mode, "soft") ? TIERS_SOFT : TIERS_HARD,
                                      has_tier ? message->highest_tier_allowed : INT32_MAX,
                                      arena_atom_nonempty(arena, message->highest_tier_name) };
}

void hyper_node_convert(struct object *object, const void *message, struct arena *arena, UNUSED struct arena *scratch)
{
    struct hyper_node *hyper_node = (struct hyper_node *)object;
    const HyperNodeSpec *spec = OR_EMPTY(((const HyperNode *)message)->spec);
    hyper_node->tier = spec->tier;
    hyper_node->tier_name = arena_atom_nonempty(arena, spec->tier_name);
    hyper_node->members = arena_array(arena, struct hyper_member, spec->n_members);
    for (size_t i = 0; i < spec->n_members; i++) {
        const MemberSelector *selector = OR_EMPTY(spec->members[i]->selector);
        bool is_node = string_equals(spec->members[i]->type, "Node");
        if (is_node || string_equals(spec->members[i]->type, "HyperNode"))
            hyper_node->members[hyper_node->n_members++] = (struct hyper_member){
                is_node, arena_atom_nonempty(arena, OR_EMPTY(selector->exact_match)->name),
                arena_atom_nonempty(arena, OR_EMPTY(selector->regex_match)->pattern),
                is_node && selector->label_match ? selector_from_message(selector->label_match, arena) : NULL
            };
    }
}
