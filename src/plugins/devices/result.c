/* From the devices that were chosen to a claim's status.allocation. */
#include <inttypes.h>

#include "plugins/devices/devices.h"

typedef VEC(AllocatedConfig *) config_list;

static AllocatedConfig *create_config(const char *source, const DeviceConfig *config, size_t most_requests,
                                      struct arena *arena)
{
    AllocatedConfig *created = message_create(&allocated_config__descriptor, arena);
    created->source = (char *)source;
    created->inline_config = config ? message_copy(config, arena) : NULL;
    created->requests = arena_array(arena, char *, most_requests);
    return created;
}

static bool is_first_of_its_request(struct chosen_devices chosen, size_t index)
{
    return index == 0 || chosen.items[index - 1].request != chosen.items[index].request;
}

/* Each class's entries once, for all the requests that use it. */
static void add_class_configs(config_list *configs, struct chosen_devices chosen, struct arena *arena)
{
    for (size_t i = 0; i < chosen.count; i++) {
        const struct device_class *class = chosen.items[i].request->class;
        bool is_first = true;
        for (size_t j = 0; j < i; j++)
            is_first &= chosen.items[j].request->class != class;
        for (size_t k = 0; is_first && k < class->message->n_config; k++) {
            AllocatedConfig *added =
                create_config("FromClass", class->message->config[k]->inline_config, chosen.count, arena);
            vec_push(configs, added);
            for (size_t j = i; j < chosen.count; j++)
                if (chosen.items[j].request->class == class && is_first_of_its_request(chosen, j))
                    added->requests[added->n_requests++] = arena_strdup(arena, chosen.items[j].request->ask->name);
        }
    }
}

static bool names(const DeviceClaimConfig *config, const struct device_ask *ask)
{
    for (size_t i = 0; i < config->n_requests; i++)
        if (string_equals(config->requests[i], ask->name) || string_equals(config->requests[i], ask->request))
            return true;
    return false;
}

/* As kube-scheduler writes them: an entry that names requests comes once for each of those that was met. */
static void add_claim_configs(config_list *configs, const DeviceClaim *claim, struct chosen_devices chosen,
                              struct arena *arena)
{
    for (size_t i = 0; i < claim->n_config; i++) {
        const DeviceClaimConfig *config = claim->config[i];
        size_t copies = config->n_requests == 0;
        for (size_t j = 0; j < chosen.count; j++)
            copies += is_first_of_its_request(chosen, j) && names(config, chosen.items[j].request->ask);
        AllocatedConfig *added = create_config("FromClaim", config->inline_config, config->n_requests, arena);
        for (size_t j = 0; j < config->n_requests; j++)
            added->requests[added->n_requests++] = arena_strdup(arena, config->requests[j]);
        for (; copies > 0; copies--)
            vec_push(configs, added);
    }
}

/* Requirements without repeats, in the order in which they came. */
struct requirement_set {
    VEC(Requirement *) items;
    struct map spellings; /* By atom. */
    struct arena arena;
};

static void requirement_set_free(struct requirement_set *set)
{
    vec_free(&set->items);
    map_free(&set->spellings);
    arena_free(&set->arena);
}

/* An atom that is the same for requirements that differ only in the order of their values, or in repeats. */
static const char *spelling_of(const Requirement *requirement, struct arena *arena)
{
    cleanup_arena struct arena scratch = { 0 };
    const char **values = arena_copy(&scratch, requirement->values, requirement->n_values * sizeof(*values));
    qsort(values, requirement->n_values, sizeof(*values), string_compare_indirect);
    cleanup_text struct text text = { 0 };
    text_add_quoted(&text, string_or(requirement->key, ""));
    text_add_quoted(&text, string_or(requirement->operator_, ""));
    for (size_t i = 0; i < requirement->n_values; i++)
        if (i == 0 || !string_equals(values[i - 1], values[i]))
            text_add_quoted(&text, values[i]);
    return arena_atom(arena, text.bytes);
}

static void merge(struct requirement_set *set, Requirement *const *from, size_t count, struct arena *arena)
{
    for (size_t i = 0; i < count; i++)
        if (!map_put(&set->spellings, map_key(spelling_of(from[i], &set->arena)), set))
            vec_push(&set->items, message_copy(from[i], arena));
}

static NodeSelector *selector_of(NodeSelectorTerm *term, struct arena *arena)
{
    NodeSelector *selector = message_create(&node_selector__descriptor, arena);
    message_append(selector, node_selector_terms, term, arena);
    return selector;
}

static NodeSelector *only_node(const struct node_info *node, struct arena *arena)
{
    Requirement *name = message_create(&requirement__descriptor, arena);
    name->key = "metadata.name";
    name->operator_ = "In";
    message_append(name, values, arena_strdup(arena, node->name), arena);
    NodeSelectorTerm *term = message_create(&node_selector_term__descriptor, arena);
    message_append(term, match_fields, name, arena);
    return selector_of(term, arena);
}

/* This node alone if any device is its own; else what their selectors ask, in one term. NULL for every node. */
static NodeSelector *reach_of(struct chosen_devices chosen, const struct node_info *node, struct arena *arena)
{
    cleanup(requirement_set_free) struct requirement_set fields = { 0 }, expressions = { 0 };
    for (const struct chosen_device *choice = chosen.items; choice < chosen.items + chosen.count; choice++) {
        const struct device_reach *reach = choice->device->reach;
        const NodeSelector *selector = reach->selector_message;
        if (reach->node_name || choice->device->binds_to_node || (selector && selector->n_node_selector_terms != 1))
            return only_node(node, arena);
        if (selector && (choice == chosen.items || choice[-1].device->reach != reach)) {
            const NodeSelectorTerm *own = selector->node_selector_terms[0];
            merge(&fields, own->match_fields, own->n_match_fields, arena);
            merge(&expressions, own->match_expressions, own->n_match_expressions, arena);
        }
    }
    if (fields.items.count + expressions.items.count == 0)
        return NULL;
    NodeSelectorTerm *term = message_create(&node_selector_term__descriptor, arena);
    term->n_match_fields = fields.items.count;
    term->match_fields = arena_copy(arena, fields.items.items, fields.items.count * sizeof(Requirement *));
    term->n_match_expressions = expressions.items.count;
    term->match_expressions =
        arena_copy(arena, expressions.items.items, expressions.items.count * sizeof(Requirement *));
    return selector_of(term, arena);
}

uint64_t devices_draw(struct devices *devices, const struct object *object)
{
    uint64_t now = (uint64_t)scheduler_wall_time(devices->run.scheduler);
    return hash_combine(hash_combine(hash_string(object->uid), now), ++devices->n_draws);
}

static char *draw_uuid(struct devices *devices, const struct object *claim, struct arena *arena)
{
    uint64_t high = devices_draw(devices, claim), low = devices_draw(devices, claim);
    return arena_printf(arena, "%08" PRIx64 "-%04" PRIx64 "-4%03" PRIx64 "-%04" PRIx64 "-%012" PRIx64, high >> 32,
                        high >> 16 & 0xffff, high & 0xfff, 0x8000 | low >> 50, low & 0xffffffffffff);
}

static void add_consumed_capacity(DeviceResult *result, const struct chosen_device *choice, struct arena *arena)
{
    for (size_t i = 0; i < choice->device->n_capacities; i++) {
        const struct device_capacity *capacity = &choice->device->capacities[i];
        QuantityEntry *entry = message_create(&quantity_entry__descriptor, arena);
        entry->key = arena_strdup(arena, capacity->written_name);
        entry->value = message_create(&quantity__descriptor, arena);
        entry->value->text =
            (char *)written_quantity_text(capacity_consumed(capacity, choice->request->ask->capacity), arena);
        message_append(result, consumed_capacity, entry, arena);
    }
}

static DeviceResult *result_of(struct devices *devices, const struct chosen_device *choice, struct arena *arena)
{
    const struct device_ask *ask = choice->request->ask;
    const struct device *device = choice->device;
    DeviceResult *result = message_create(&device_result__descriptor, arena);
    result->request = arena_strdup(arena, ask->name);
    result->driver = arena_strdup(arena, device->driver);
    result->pool = arena_strdup(arena, choice->info->pool->name);
    result->device = arena_strdup(arena, device->name);
    result->has_admin_access = result->admin_access = ask->is_admin;
    for (size_t i = 0; i < ask->n_toleration_messages; i++) /* The controller that evicts reads them here. */
        message_append(result, tolerations, message_copy(ask->toleration_messages[i], arena), arena);
    for (size_t i = 0; i < device->binding_conditions.count; i++)
        message_append(result, binding_conditions, arena_strdup(arena, device->binding_conditions.items[i]), arena);
    for (size_t i = 0; i < device->failure_conditions.count; i++)
        message_append(result, binding_failure_conditions, arena_strdup(arena, device->failure_conditions.items[i]),
                       arena);
    if (device->is_shareable) {
        result->share_id = draw_uuid(devices, &choice->request->claim->meta, arena);
        add_consumed_capacity(result, choice, arena);
    }
    return result;
}

const AllocationResult *result_from_chosen(struct devices *devices, struct chosen_devices chosen, uint32_t use,
                                           const struct resource_claim *claim, const struct node_info *node,
                                           struct arena *arena)
{
    for (; chosen.count > 0 && chosen.items[0].request->use < use; chosen.count--)
        chosen.items++;
    while (chosen.count > 0 && chosen.items[chosen.count - 1].request->use > use)
        chosen.count--;
    AllocationResult *result = message_create(&allocation_result__descriptor, arena);
    DeviceAllocation *given = result->devices = message_create(&device_allocation__descriptor, arena);
    for (const struct chosen_device *choice = chosen.items; choice < chosen.items + chosen.count; choice++)
        message_append(given, results, result_of(devices, choice, arena), arena);
    result->allocation_timestamp = message_create(&time__descriptor, arena);
    result->allocation_timestamp->has_seconds = true;
    result->allocation_timestamp->seconds = scheduler_wall_time(devices->run.scheduler) / SECOND;
    config_list configs = { 0 };
    add_class_configs(&configs, chosen, arena);
    add_claim_configs(&configs, claim->terms->message, chosen, arena);
    given->n_config = configs.count;
    given->config = arena_copy(arena, configs.items, configs.count * sizeof(*configs.items));
    vec_free(&configs);
    result->node_selector = reach_of(chosen, node, arena);
    return result;
}
