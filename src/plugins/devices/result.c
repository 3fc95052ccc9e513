/* From the devices that were chosen to a claim's status.allocation. */
#include "plugins/devices/devices.h"

static AllocatedConfig *add_config(DeviceAllocation *devices, const char *source, const DeviceConfig *config,
                                   struct arena *arena)
{
    AllocatedConfig *added = message_create(&allocated_config__descriptor, arena);
    added->source = (char *)source;
    added->inline_config = config ? message_copy(config, arena) : NULL;
    message_append(devices, config, added, arena);
    return added;
}

static bool is_first_of_its_request(struct chosen_devices chosen, size_t index)
{
    return index == 0 || chosen.items[index - 1].request != chosen.items[index].request;
}

/* Each class's entries once, for all the requests that use it. */
static void add_class_configs(DeviceAllocation *devices, struct chosen_devices chosen, struct arena *arena)
{
    for (size_t i = 0; i < chosen.count; i++) {
        const struct device_class *class = chosen.items[i].request->class;
        bool is_first = true;
        for (size_t j = 0; j < i; j++)
            is_first &= chosen.items[j].request->class != class;
        for (size_t k = 0; is_first && k < class->message->n_config; k++) {
            AllocatedConfig *added = add_config(devices, "FromClass", class->message->config[k]->inline_config, arena);
            for (size_t j = i; j < chosen.count; j++)
                if (chosen.items[j].request->class == class && is_first_of_its_request(chosen, j))
                    message_append(added, requests, arena_strdup(arena, chosen.items[j].request->ask->name), arena);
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
static void add_claim_configs(DeviceAllocation *devices, const DeviceClaim *claim, struct chosen_devices chosen,
                              struct arena *arena)
{
    for (size_t i = 0; i < claim->n_config; i++) {
        const DeviceClaimConfig *config = claim->config[i];
        size_t copies = config->n_requests == 0;
        for (size_t j = 0; j < chosen.count; j++)
            copies += is_first_of_its_request(chosen, j) && names(config, chosen.items[j].request->ask);
        for (; copies > 0; copies--) {
            AllocatedConfig *added = add_config(devices, "FromClaim", config->inline_config, arena);
            for (size_t j = 0; j < config->n_requests; j++)
                message_append(added, requests, arena_strdup(arena, config->requests[j]), arena);
        }
    }
}

static bool has_value(const Requirement *requirement, const char *value)
{
    for (size_t i = 0; i < requirement->n_values; i++)
        if (string_equals(requirement->values[i], value))
            return true;
    return false;
}

static bool requirements_equal(const Requirement *a, const Requirement *b)
{
    bool are_equal = string_equals(a->key, b->key) && string_equals(a->operator_, b->operator_);
    for (size_t i = 0; i < a->n_values; i++)
        are_equal &= has_value(b, a->values[i]);
    for (size_t i = 0; i < b->n_values; i++)
        are_equal &= has_value(a, b->values[i]);
    return are_equal;
}

static void merge(Requirement ***into, size_t *n_into, Requirement *const *from, size_t n_from, struct arena *arena)
{
    for (size_t i = 0; i < n_from; i++) {
        bool is_new = true;
        for (size_t j = 0; j < *n_into; j++)
            is_new &= !requirements_equal((*into)[j], from[i]);
        if (is_new) {
            *into = pointers_with(*into, *n_into, message_copy(from[i], arena), arena);
            ++*n_into;
        }
    }
}

/* This node alone if any device is its own; else what the slices ask, in one term. NULL for every node. */
static NodeSelector *reach_of(struct chosen_devices chosen, const struct node_info *node, struct arena *arena)
{
    NodeSelectorTerm *term = message_create(&node_selector_term__descriptor, arena);
    for (const struct chosen_device *choice = chosen.items; choice < chosen.items + chosen.count; choice++) {
        const NodeSelector *selector = choice->info->slice->node_selector_message;
        if (choice->info->slice->node_name || (selector && selector->n_node_selector_terms != 1)) {
            Requirement *name = message_create(&requirement__descriptor, arena);
            name->key = "metadata.name";
            name->operator_ = "In";
            message_append(name, values, arena_strdup(arena, node->name), arena);
            term = message_create(&node_selector_term__descriptor, arena);
            message_append(term, match_fields, name, arena);
            break;
        }
        if (selector) {
            const NodeSelectorTerm *own = selector->node_selector_terms[0];
            merge(&term->match_fields, &term->n_match_fields, own->match_fields, own->n_match_fields, arena);
            merge(&term->match_expressions, &term->n_match_expressions, own->match_expressions,
                  own->n_match_expressions, arena);
        }
    }
    if (term->n_match_fields + term->n_match_expressions == 0)
        return NULL;
    NodeSelector *reach = message_create(&node_selector__descriptor, arena);
    message_append(reach, node_selector_terms, term, arena);
    return reach;
}

const AllocationResult *result_from_chosen(struct chosen_devices chosen, uint32_t use,
                                           const struct resource_claim *claim, const struct node_info *node,
                                           struct arena *arena)
{
    for (; chosen.count > 0 && chosen.items[0].request->use < use; chosen.count--)
        chosen.items++;
    while (chosen.count > 0 && chosen.items[chosen.count - 1].request->use > use)
        chosen.count--;
    AllocationResult *result = message_create(&allocation_result__descriptor, arena);
    DeviceAllocation *devices = result->devices = message_create(&device_allocation__descriptor, arena);
    for (const struct chosen_device *choice = chosen.items; choice < chosen.items + chosen.count; choice++) {
        DeviceResult *device = message_create(&device_result__descriptor, arena);
        device->request = arena_strdup(arena, choice->request->ask->name);
        device->driver = arena_strdup(arena, choice->device->driver);
        device->pool = arena_strdup(arena, choice->info->pool->name);
        device->device = arena_strdup(arena, choice->device->name);
        device->has_admin_access = device->admin_access = choice->request->ask->is_admin;
        message_append(devices, results, device, arena);
    }
    add_class_configs(devices, chosen, arena);
    add_claim_configs(devices, claim->terms->message, chosen, arena);
    result->node_selector = reach_of(chosen, node, arena);
    return result;
}
