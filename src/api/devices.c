#include "api/devices.h"

#include "api/resources.h"
#include "base/text.h"

void qualified_name_split(const char *qualified, const char *default_domain, const char **domain, const char **name,
                          struct arena *arena)
{
    const char *slash = strchr(qualified, '/');
    cleanup_free char *prefix = slash ? xstrndup(qualified, (size_t)(slash - qualified)) : NULL;
    *domain = prefix ? arena_atom(arena, prefix) : default_domain;
    *name = arena_atom(arena, slash ? slash + 1 : qualified);
}

static struct attribute attribute_from_entry(const AttributeEntry *entry, const char *driver, struct arena *arena)
{
    const DeviceAttribute *value = OR_EMPTY(entry->value);
    struct attribute attribute = { 0 };
    qualified_name_split(entry->key, driver, &attribute.domain, &attribute.name, arena);
    if (value->has_int_ || value->has_bool_) {
        attribute.type = value->has_int_ ? ATTRIBUTE_INT : ATTRIBUTE_BOOL;
        attribute.number = value->has_int_ ? value->int_ : value->bool_ != 0;
    } else if (value->string || value->version) {
        attribute.type = value->string ? ATTRIBUTE_STRING : ATTRIBUTE_VERSION;
        attribute.text = arena_atom(arena, value->string ? value->string : value->version);
    }
    return attribute;
}

static const char *find_unsupported(const Device *message)
{
    for (size_t i = 0; i < message->n_attributes; i++) {
        const DeviceAttribute *value = OR_EMPTY(message->attributes[i]->value);
        if (value->n_ints + value->n_bools + value->n_strings + value->n_versions > 0)
            return "attributes that are lists";
    }
    for (size_t i = 0; i < message->n_consumes_counters; i++)
        if (message->consumes_counters[i]->n_compatibility_groups > 0)
            return "compatibilityGroups";
    if (message->n_node_allocatable_resource_mappings > 0)
        return "nodeAllocatableResourceMappings";
    return message->n_node_allocatable_resources > 0 ? "nodeAllocatableResources" : NULL;
}

static struct device_capacity capacity_from_entry(const CapacityEntry *entry, const char *driver, struct arena *arena)
{
    const DeviceCapacity *message = OR_EMPTY(entry->value);
    struct device_capacity capacity = { .quantity = arena_atom(arena, string_or(OR_EMPTY(message->value)->text, "0")),
                                        .value = quantity_from_message(message->value, 0),
                                        .policy = capacity_policy_from_message(message->request_policy, arena) };
    qualified_name_split(entry->key, driver, &capacity.domain, &capacity.name, arena);
    capacity.written_name = strchr(entry->key, '/') ? arena_atom(arena, entry->key) : capacity.name;
    return capacity;
}

static struct device_reach reach_from(const char *node_name, const NodeSelector *selector, bool is_everywhere,
                                      struct arena *arena)
{
    return (struct device_reach){ arena_atom_nonempty(arena, node_name), node_selector_from_message(selector, arena),
                                  selector ? message_copy(selector, arena) : NULL, is_everywhere };
}

/* `counters` has room for them. */
static void add_counters(struct device_counters *counters, const char *set, CounterEntry *const *entries, size_t count,
                         quantity_t malformed, struct arena *arena)
{
    for (size_t i = 0; i < count; i++)
        counters->items[counters->count++] = (struct device_counter){
            arena_atom(arena, set), arena_atom(arena, entries[i]->key),
            written_quantity_from_message(OR_EMPTY(entries[i]->value)->value, malformed, arena).value
        };
}

static struct device_counters consumed_counters(const Device *message, struct arena *arena)
{
    size_t count = 0;
    for (size_t i = 0; i < message->n_consumes_counters; i++)
        count += message->consumes_counters[i]->n_counters;
    struct device_counters counters = { arena_array(arena, struct device_counter, count), 0 };
    for (size_t i = 0; i < message->n_consumes_counters; i++) {
        const CounterConsumption *each = message->consumes_counters[i];
        add_counters(&counters, each->counter_set, each->counters, each->n_counters, QUANTITY_MAX, arena);
    }
    return counters;
}

static void read_shared_counters(struct resource_slice *slice, const ResourceSliceSpec *spec, struct arena *arena)
{
    size_t count = 0;
    for (size_t i = 0; i < spec->n_shared_counters; i++)
        count += spec->shared_counters[i]->n_counters;
    slice->counters.items = arena_array(arena, struct device_counter, count);
    slice->counter_sets = arena_array(arena, const char *, spec->n_shared_counters);
    for (size_t i = 0; i < spec->n_shared_counters; i++) {
        const CounterSet *each = spec->shared_counters[i];
        slice->counter_sets[slice->n_counter_sets++] = arena_atom(arena, each->name);
        add_counters(&slice->counters, each->name, each->counters, each->n_counters, 0, arena);
    }
}

static struct device device_from_message(const Device *message, const char *driver, struct arena *arena)
{
    struct device device = {
        .driver = driver,
        .name = arena_atom(arena, message->name),
        .attributes = arena_array(arena, struct attribute, message->n_attributes),
        .n_attributes = message->n_attributes,
        .capacities = arena_array(arena, struct device_capacity, message->n_capacity),
        .n_capacities = message->n_capacity,
        .counters = consumed_counters(message, arena),
        .taints = arena_array(arena, struct taint, message->n_taints),
        .n_taints = message->n_taints,
        .binding_conditions = { arena_atoms(arena, message->binding_conditions, message->n_binding_conditions),
                                message->n_binding_conditions },
        .failure_conditions = { arena_atoms(arena, message->binding_failure_conditions,
                                            message->n_binding_failure_conditions),
                                message->n_binding_failure_conditions },
        .is_shareable = message->allow_multiple_allocations,
        .binds_to_node = message->binds_to_node,
        .unsupported = find_unsupported(message),
    };
    for (size_t i = 0; i < message->n_attributes; i++)
        device.attributes[i] = attribute_from_entry(message->attributes[i], driver, arena);
    for (size_t i = 0; i < message->n_capacity; i++)
        device.capacities[i] = capacity_from_entry(message->capacity[i], driver, arena);
    for (size_t i = 0; i < message->n_taints; i++)
        device.taints[i] = taint_from_message(message->taints[i], arena);
    return device;
}

static const struct device_reach *own_reach(const Device *message, struct arena *arena)
{
    struct device_reach reach = reach_from(message->node_name, message->node_selector, message->all_nodes, arena);
    return arena_copy(arena, &reach, sizeof(reach));
}

void resource_slice_convert(struct object *object, const void *message, struct arena *arena,
                            UNUSED struct arena *scratch)
{
    struct resource_slice *slice = (struct resource_slice *)object;
    const ResourceSliceSpec *spec = OR_EMPTY(((const ResourceSlice *)message)->spec);
    const ResourcePool *pool = OR_EMPTY(spec->pool);
    slice->driver = arena_atom(arena, string_or(spec->driver, ""));
    slice->pool = arena_atom(arena, string_or(pool->name, ""));
    slice->generation = pool->generation;
    slice->n_slices_in_pool = pool->resource_slice_count;
    slice->reach = reach_from(spec->node_name, spec->node_selector, spec->all_nodes, arena);
    read_shared_counters(slice, spec, arena);
    slice->n_devices = spec->n_devices < SLICE_MOST_DEVICES ? spec->n_devices : SLICE_MOST_DEVICES;
    slice->devices = arena_array(arena, struct device, slice->n_devices);
    for (size_t i = 0; i < slice->n_devices; i++) {
        slice->devices[i] = device_from_message(spec->devices[i], slice->driver, arena);
        slice->devices[i].reach = spec->per_device_node_selection ? own_reach(spec->devices[i], arena) : &slice->reach;
    }
}

struct device_selectors device_selectors_from_messages(DeviceSelector *const *messages, size_t count,
                                                       struct arena *arena)
{
    struct device_selectors selectors = { arena_array(arena, const char *, count), count };
    for (size_t i = 0; i < count; i++)
        selectors.expressions[i] = arena_atom(arena, string_or(OR_EMPTY(messages[i]->cel)->expression, ""));
    return selectors;
}

void device_class_convert(struct object *object, const void *message, struct arena *arena, struct arena *scratch)
{
    struct device_class *class = (struct device_class *)object;
    const DeviceClassSpec *spec = ((const DeviceClass *)message)->spec;
    class->message = spec ? message_copy(spec, arena) : message_create(&device_class_spec__descriptor, arena);
    class->selectors = device_selectors_from_messages(class->message->selectors, class->message->n_selectors, arena);
    class->extended_resource = arena_atom_nonempty(arena, class->message->extended_resource_name);
    class->implicit_resource = arena_atom(arena, arena_printf(scratch, RESOURCE_OF_CLASS "%s", object->name));
}

uint64_t device_class_group(const struct object *object)
{
    return map_key(((const struct device_class *)object)->extended_resource);
}

void device_taint_rule_convert(struct object *object, const void *message, struct arena *arena,
                               UNUSED struct arena *scratch)
{
    struct device_taint_rule *rule = (struct device_taint_rule *)object;
    const DeviceTaintRuleSpec *spec = OR_EMPTY(((const DeviceTaintRule *)message)->spec);
    const DeviceTaintSelector *selector = OR_EMPTY(spec->device_selector);
    rule->driver = arena_atom(arena, selector->driver);
    rule->pool = arena_atom(arena, selector->pool);
    rule->device = arena_atom(arena, selector->device);
    rule->class_name = arena_atom(arena, selector->device_class_name);
    rule->selectors = device_selectors_from_messages(selector->selectors, selector->n_selectors, arena);
    rule->taint = taint_from_message(OR_EMPTY(spec->taint), arena);
}

const struct attribute *device_attribute(const struct device *device, const char *domain, const char *name)
{
    for (const struct attribute *each = device->attributes; each < device->attributes + device->n_attributes; each++)
        if (each->name == name && each->domain == domain)
            return each;
    return NULL;
}

bool device_reaches(const struct device_reach *reach, const char *node_name, const struct labels *labels)
{
    return reach->node_name
               ? reach->node_name == node_name
               : reach->is_everywhere || (reach->selector && node_selector_matches(reach->selector, node_name, labels));
}

bool device_has_capacity(const struct device *device, struct named_quantities asked)
{
    size_t n_found = 0;
    for (size_t i = 0; i < device->n_capacities; i++) {
        const struct device_capacity *capacity = &device->capacities[i];
        if (capacity_consumed(capacity, asked).value > capacity->value)
            return false;
        n_found += named_quantities_find(asked, capacity->written_name) != NULL;
    }
    return n_found == asked.count;
}

bool taint_rule_names(const struct device_taint_rule *rule, const struct resource_slice *slice,
                      const struct device *device)
{
    return (!rule->driver || rule->driver == slice->driver) && (!rule->pool || rule->pool == slice->pool) &&
           (!rule->device || rule->device == device->name);
}
