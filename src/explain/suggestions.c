/* The smallest changes that would let a pod fit. Each near miss proposes the remedies for all its obstacles; they are
 * applied to a copy of the pod and of the cluster, and kept only if the scheduler then finds that the pod fits there.
 * A change to a member of a gang is made to its like members too, and the gang must then start. */
#include <inttypes.h>

#include "api/pod_defaults.h"
#include "cache/trial.h"
#include "explain/explanation.h"

enum {
    MOST_TRIED = 40,
    MOST_CHANGES = 4
};

struct proposal {
    struct explanation *explanation;
    struct node_info *node;
    Pod *pod;
    bool uncordons;
    struct suggestion_for_pod suggestion;
};

struct made {
    uint64_t signature;
    bool asks_less;
};

static void drop_request(ResourceRequirements *resources, const char *resource)
{
    for (size_t i = 0; resources && i < resources->n_requests; i++)
        if (string_equals(resources->requests[i]->key, resource))
            resources->requests[i] = resources->requests[--resources->n_requests];
}

/* Rounded down to what a person would write. */
static const char *spell_limit(const char *resource, int64_t amount, struct arena *arena)
{
    const int64_t mebibyte = 1 << 20;
    bool is_bytes = string_equals(resource, RESOURCE_MEMORY) || string_equals(resource, RESOURCE_EPHEMERAL);
    return amount_describe(resource, is_bytes && amount > mebibyte ? amount - amount % mebibyte : amount, true, arena);
}

static int64_t overhead_of(const PodSpec *spec, const char *resource)
{
    for (size_t i = 0; i < spec->n_overhead; i++) {
        quantity_t overhead = quantity_from_message(spec->overhead[i]->value, 0);
        if (string_equals(spec->overhead[i]->key, resource))
            return string_equals(resource, RESOURCE_CPU) ? quantity_to_millis(overhead) : quantity_to_units(overhead);
    }
    return 0;
}

/* How the containers share it makes no difference to the scheduler, so the first gets all of it. */
static const char *ask_less(PodSpec *spec, const char *resource, int64_t room, struct arena *arena)
{
    int64_t most = room - overhead_of(spec, resource);
    if (spec->n_containers == 0 || most <= 0)
        return NULL;
    for (size_t i = 0; i < spec->n_containers + spec->n_init_containers; i++)
        drop_request(
            (i < spec->n_containers ? spec->containers[i] : spec->init_containers[i - spec->n_containers])->resources,
            resource);
    drop_request(spec->resources, resource);
    QuantityEntry *request = message_create(&quantity_entry__descriptor, arena);
    request->key = (char *)resource;
    request->value = message_create(&quantity__descriptor, arena);
    request->value->text = (char *)spell_limit(resource, most, arena);
    Container *first = spec->containers[0];
    first->resources = first->resources ? first->resources : message_create(&resource_requirements__descriptor, arena);
    message_append(first->resources, requests, request, arena);
    return arena_printf(arena, "ask for at most %s %s", request->value->text,
                        string_equals(resource, RESOURCE_CPU) ? "CPU" : resource);
}

static void drop_port(Container *const *containers, size_t count, int64_t number)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < containers[i]->n_ports; j++)
            if (containers[i]->ports[j]->host_port == number)
                containers[i]->ports[j]->host_port = 0;
}

static const char *drop_selector(PodSpec *spec, const char *key, struct arena *arena)
{
    for (size_t i = 0; i < spec->n_node_selector; i++)
        if (string_equals(spec->node_selector[i]->key, key))
            spec->node_selector[i] = spec->node_selector[--spec->n_node_selector];
    return arena_printf(arena, "drop the nodeSelector on %s", key);
}

static const char *soften_spread(PodSpec *spec, const char *key, struct arena *arena)
{
    for (size_t i = 0; i < spec->n_topology_spread_constraints; i++)
        if (string_equals(spec->topology_spread_constraints[i]->topology_key, key))
            spec->topology_spread_constraints[i]->when_unsatisfiable = "ScheduleAnyway";
    return arena_printf(arena, "make the spread over %s ScheduleAnyway", key);
}

/* Returns what it did, in words; NULL if there is no remedy. */
static const char *apply(struct proposal *proposal, const struct remedy *remedy, struct arena *arena)
{
    PodSpec *spec = proposal->pod->spec;
    switch (remedy->type) {
    case REMEDY_ASK_LESS:
        return ask_less(spec, remedy->subject, remedy->amount, arena);
    case REMEDY_TOLERATE:
        pod_spec_tolerate(spec, remedy->taint->key, remedy->taint->value, taint_effect_name(remedy->taint), arena);
        return arena_printf(arena, "tolerate %s", taint_describe(remedy->taint, arena));
    case REMEDY_UNCORDON:
        proposal->uncordons = true;
        return arena_printf(arena, "uncordon %s", proposal->node->name);
    case REMEDY_DROP_SELECTOR:
        return drop_selector(spec, remedy->subject, arena);
    case REMEDY_DROP_NODE_AFFINITY:
        spec->affinity->node_affinity = NULL;
        return "drop the required node affinity";
    case REMEDY_DROP_PORT:
        drop_port(spec->containers, spec->n_containers, remedy->amount);
        drop_port(spec->init_containers, spec->n_init_containers, remedy->amount);
        return arena_printf(arena, "give up host port %" PRId64, remedy->amount);
    case REMEDY_SOFTEN_SPREAD:
        return soften_spread(spec, remedy->subject, arena);
    case REMEDY_DROP_AFFINITY:
        spec->affinity->pod_affinity = NULL;
        return "drop the required pod affinity";
    case REMEDY_DROP_ANTI_AFFINITY:
        spec->affinity->pod_anti_affinity = NULL;
        return "drop the required pod anti-affinity";
    case REMEDY_MOVE_POD:
        return arena_printf(arena, "move " POD_NAME_FORMAT " away", POD_NAME(remedy->other->pod));
    default:
        return NULL;
    }
}

static bool gather(struct proposal *proposal, const struct obstacles *obstacles, struct arena *arena)
{
    struct suggestion_for_pod *suggestion = &proposal->suggestion;
    cleanup_text struct text text = { 0 };
    suggestion->changes = arena_array(arena, const char *, obstacles->count);
    for (const struct obstacle *each = obstacles->first; each; each = each->next) {
        const char *change = apply(proposal, &each->remedy, arena);
        if (!change)
            return false;
        size_t same = 0;
        while (same < suggestion->n_changes && !string_equals(suggestion->changes[same], change))
            same++;
        if (same == suggestion->n_changes)
            text_join(&text, ", and ", suggestion->changes[suggestion->n_changes++] = change);
    }
    suggestion->text = arena_strdup(arena, text.bytes);
    return suggestion->n_changes > 0 && suggestion->n_changes <= MOST_CHANGES;
}

static bool verify(struct proposal *proposal, const struct obstacles *obstacles)
{
    struct explanation *explanation = proposal->explanation;
    struct scheduler *scheduler = explanation->sandbox->scheduler;
    const struct node *original = proposal->node->object; /* The snapshot keeps it alive. */
    struct node *uncordoned = proposal->uncordons ? node_clone(original, original->meta.name, false) : NULL;
    if (uncordoned)
        scheduler_put(scheduler, &uncordoned->meta);
    object_list twins = explanation_find_twins(explanation);
    explanation_submit(explanation, proposal->pod);
    explanation_change_twins(explanation, &twins);
    struct trial moved = { .cache = explanation->sandbox->cache };
    for (const struct obstacle *each = obstacles->first; each; each = each->next)
        if (each->remedy.type == REMEDY_MOVE_POD && each->remedy.other->node)
            trial_remove(&moved, each->remedy.other);
    bool fits = scheduler_would_fit(scheduler, explanation->entry, proposal->node);
    trial_roll_back(&moved);
    explanation_submit(explanation, explanation->message);
    vec_for_each (twin, &twins) {
        scheduler_put(scheduler, *twin);
        object_unref(*twin);
    }
    vec_free(&twins);
    if (uncordoned)
        scheduler_put(scheduler, &original->meta);
    object_unref(uncordoned);
    return fits;
}

/* A bit for each of the remedies, whatever its amount or node, so that a proposal is not made twice. */
static uint64_t signature_of(const struct obstacles *obstacles, struct map *bits)
{
    uint64_t signature = 0;
    for (const struct obstacle *each = obstacles->first; each; each = each->next) {
        const struct remedy *remedy = &each->remedy;
        if (remedy->type == REMEDY_NONE)
            return 0;
        uint64_t key = hash_combine(name_key(remedy->subject, remedy->taint ? remedy->taint->key : NULL), remedy->type);
        if (!map_get(bits, key))
            map_put(bits, key, (void *)((uintptr_t)bits->count + 1));
        signature |= UINT64_C(1) << (uintptr_t)map_get(bits, key) % 64;
    }
    return signature;
}

static bool asks_less(const struct obstacles *obstacles)
{
    for (const struct obstacle *each = obstacles->first; each; each = each->next)
        if (each->remedy.type == REMEDY_ASK_LESS)
            return true;
    return false;
}

/* Adding to changes that are enough gains nothing, unless it lets the pod ask for more. */
static bool repeats(uint64_t signature, const struct made *earlier)
{
    return earlier->asks_less ? signature == earlier->signature
                              : (signature & earlier->signature) == earlier->signature;
}

void explanation_suggest(struct explanation *explanation)
{
    cleanup(map_free) struct map bits = { 0 };
    struct made kept[MOST_SUGGESTIONS] = { 0 };
    size_t n_tried = 0;
    for (size_t i = 0; i < explanation->diagnosis->n_nodes && n_tried < MOST_TRIED &&
                       explanation->suggestions.count < MOST_SUGGESTIONS;
         i++) {
        const struct node_finding *node = explanation->ranked[i];
        uint64_t signature = explanation_remedies_harm(explanation, node) ? 0 : signature_of(&node->obstacles, &bits);
        bool is_new = signature != 0;
        for (size_t j = 0; j < explanation->suggestions.count; j++)
            is_new &= !repeats(signature, &kept[j]);
        if (!is_new)
            continue;
        n_tried++;
        struct proposal proposal = { explanation, node->node, message_copy(explanation->message, &explanation->arena),
                                     .suggestion = { .node = node->node->name } };
        if (proposal.pod->spec && gather(&proposal, &node->obstacles, &explanation->arena) &&
            verify(&proposal, &node->obstacles)) {
            kept[explanation->suggestions.count] = (struct made){ signature, asks_less(&node->obstacles) };
            vec_push(&explanation->suggestions, proposal.suggestion);
        }
    }
}
