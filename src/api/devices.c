#include "api/devices.h"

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
    for (size_t i = 0; i < message->n_taints; i++)
        if (!string_equals(message->taints[i]->effect, "None"))
            return "taints";
    if (message->n_consumes_counters > 0)
        return "consumesCounters";
    if (message->n_binding_conditions > 0)
        return "bindingConditions";
    if (message->binds_to_node)
        return "bindsToNode";
    return message->allow_multiple_allocations ? "allowMultipleAllocations" : NULL;
}

static struct device device_from_message(const Device *message, const char *driver, struct arena *arena)
{
    struct device device = { .driver = driver,
                             .name = arena_atom(arena, message->name),
                             .attributes = arena_array(arena, struct attribute, message->n_attributes),
                             .n_attributes = message->n_attributes,
                             .capacities = arena_array(arena, struct device_capacity, message->n_capacity),
                             .n_capacities = message->n_capacity,
                             .unsupported = find_unsupported(message) };
    for (size_t i = 0; i < message->n_attributes; i++)
        device.attributes[i] = attribute_from_entry(message->attributes[i], driver, arena);
    for (size_t i = 0; i < message->n_capacity; i++) {
        struct device_capacity *capacity = &device.capacities[i];
        const DeviceCapacity *value = OR_EMPTY(message->capacity[i]->value);
        qualified_name_split(message->capacity[i]->key, driver, &capacity->domain, &capacity->name, arena);
        capacity->quantity = arena_atom(arena, string_or(OR_EMPTY(value->value)->text, "0"));
    }
    return device;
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
    slice->node_name = arena_atom_nonempty(arena, spec->node_name);
    slice->node_selector = node_selector_from_message(spec->node_selector, arena);
    slice->node_selector_message = spec->node_selector ? message_copy(spec->node_selector, arena) : NULL;
    slice->on_all_nodes = spec->all_nodes;
    slice->n_devices = spec->n_devices < SLICE_MOST_DEVICES ? spec->n_devices : SLICE_MOST_DEVICES;
    slice->devices = arena_array(arena, struct device, slice->n_devices);
    for (size_t i = 0; i < slice->n_devices; i++)
        slice->devices[i] = device_from_message(spec->devices[i], slice->driver, arena);
}

struct device_selectors device_selectors_from_messages(DeviceSelector *const *messages, size_t count,
                                                       struct arena *arena)
{
    struct device_selectors selectors = { arena_array(arena, const char *, count), count };
    for (size_t i = 0; i < count; i++)
        selectors.expressions[i] = arena_atom(arena, string_or(OR_EMPTY(messages[i]->cel)->expression, ""));
    return selectors;
}

void device_class_convert(struct object *object, const void *message, struct arena *arena, UNUSED struct arena *scratch)
{
    struct device_class *class = (struct device_class *)object;
    const DeviceClassSpec *spec = ((const DeviceClass *)message)->spec;
    class->message = spec ? message_copy(spec, arena) : message_create(&device_class_spec__descriptor, arena);
    class->selectors = device_selectors_from_messages(class->message->selectors, class->message->n_selectors, arena);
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
