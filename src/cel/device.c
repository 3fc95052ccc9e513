/* device.c: the variable `device`. It is a map of maps, of which only the part that an expression names is built. */
#include "cel/tree.h"

static size_t count_entries(const struct device *device, bool in_capacity)
{
    return in_capacity ? device->n_capacities : device->n_attributes;
}

static const char *domain_at(const struct device *device, bool in_capacity, size_t index)
{
    return in_capacity ? device->capacities[index].domain : device->attributes[index].domain;
}

static const char *name_at(const struct device *device, bool in_capacity, size_t index)
{
    return in_capacity ? device->capacities[index].name : device->attributes[index].name;
}

static struct cel_value attribute_value(struct cel_run *run, const struct attribute *attribute)
{
    switch (attribute->type) {
    case ATTRIBUTE_BOOL:
        return cel_bool(attribute->number);
    case ATTRIBUTE_INT:
        return cel_int(attribute->number);
    case ATTRIBUTE_STRING:
        return cel_string(attribute->text);
    case ATTRIBUTE_VERSION:
        return cel_semver_parse(run, cel_string(attribute->text));
    default:
        return cel_fixed_error("unsupported attribute value");
    }
}

static struct cel_value value_at(struct cel_run *run, bool in_capacity, size_t index)
{
    const struct device *device = run->device;
    struct cel_value value = in_capacity ? cel_quantity_parse(run, cel_string(device->capacities[index].quantity))
                                         : attribute_value(run, &device->attributes[index]);
    if (cel_failed(value))
        return cel_abort(run, cel_error(run, "%s %s: %s", in_capacity ? "capacity" : "attribute",
                                        name_at(device, in_capacity, index), value.text));
    return value;
}

static struct cel_value build_domain(struct cel_run *run, bool in_capacity, const char *domain)
{
    size_t total = count_entries(run->device, in_capacity), count = 0;
    for (size_t i = 0; i < total; i++)
        count += domain_at(run->device, in_capacity, i) == domain;
    struct cel_value *entries = cel_allocate_values(run, 2 * count), *next = entries;
    if (!entries)
        return cel_stopped(run);
    for (size_t i = 0; i < total; i++)
        if (domain_at(run->device, in_capacity, i) == domain) {
            *next++ = cel_string(name_at(run->device, in_capacity, i));
            *next++ = value_at(run, in_capacity, i);
        }
    return run->fatal ? cel_stopped(run) : cel_collection(KIND_MAP, entries, count);
}

static struct cel_value build_domains(struct cel_run *run, bool in_capacity)
{
    size_t total = count_entries(run->device, in_capacity);
    struct cel_value *entries = cel_allocate_values(run, 2 * total);
    struct cel_value map = { .kind = KIND_MAP, .has_every_key = true, .items = entries };
    for (size_t i = 0; entries && i < total && !run->fatal; i++) {
        const char *domain = domain_at(run->device, in_capacity, i);
        if (!cel_map_find(run, map, cel_string(domain))) {
            entries[2 * map.length] = cel_string(domain);
            entries[2 * map.length++ + 1] = build_domain(run, in_capacity, domain);
        }
    }
    return run->fatal ? cel_stopped(run) : map;
}

struct cel_value cel_evaluate_device(UNUSED const struct cel_node *node, struct cel_run *run)
{
    const struct cel_value fields[] = {
        cel_string("driver"),
        cel_string(run->device->driver),
        cel_string("attributes"),
        build_domains(run, false),
        cel_string("capacity"),
        build_domains(run, true),
        cel_string("allowMultipleAllocations"),
        cel_bool(run->device->is_shareable),
    };
    struct cel_value *entries = cel_allocate(run, sizeof(fields));
    return entries ? cel_collection(KIND_MAP, memcpy(entries, fields, sizeof(fields)), ARRAY_LEN(fields) / 2)
                   : cel_stopped(run);
}

static struct cel_value evaluate_driver(UNUSED const struct cel_node *node, struct cel_run *run)
{
    return cel_string(run->device->driver);
}

static struct cel_value evaluate_domains(const struct cel_node *node, struct cel_run *run)
{
    return build_domains(run, node->in_capacity);
}

static struct cel_value evaluate_domain(const struct cel_node *node, struct cel_run *run)
{
    return build_domain(run, node->in_capacity, node->domain);
}

static struct cel_value evaluate_entry(const struct cel_node *node, struct cel_run *run)
{
    bool in_capacity = node->in_capacity;
    struct cel_value key = node->operands[1]->constant;
    for (size_t i = 0; i < count_entries(run->device, in_capacity); i++)
        if (name_at(run->device, in_capacity, i) == node->entry &&
            domain_at(run->device, in_capacity, i) == node->domain) {
            struct cel_value value = value_at(run, in_capacity, i);
            return cel_lookup_result(run, node->lookup, key, &value);
        }
    return cel_lookup_result(run, node->lookup, key, NULL);
}

static struct cel_value evaluate_is_shareable(UNUSED const struct cel_node *node, struct cel_run *run)
{
    return cel_bool(run->device->is_shareable);
}

static bool shorten_field(const struct cel_compiler *compiler, struct cel_node *lookup, const char *field)
{
    bool is_driver = string_equals(field, "driver"), is_flag = string_equals(field, "allowMultipleAllocations");
    lookup->in_capacity = string_equals(field, "capacity");
    if (!is_driver && !is_flag && !lookup->in_capacity && !string_equals(field, "attributes"))
        return cel_reject(compiler, lookup->offset, "undefined field '%s'", field);
    if (lookup->lookup == LOOKUP_REQUIRED) {
        lookup->evaluate = is_driver ? evaluate_driver : is_flag ? evaluate_is_shareable : evaluate_domains;
        lookup->type.kind = is_driver ? KIND_STRING : is_flag ? KIND_BOOL : KIND_MAP;
    }
    return true;
}

bool cel_shorten_device_lookup(struct cel_compiler *compiler, struct cel_node *lookup)
{
    const struct cel_node *container = lookup->operands[0], *key = lookup->operands[1];
    if (key->form != FORM_CONSTANT || key->constant.kind != KIND_STRING ||
        memchr(key->constant.text, '\0', key->constant.length))
        return true;
    cleanup_free char *name = xstrndup(key->constant.text, key->constant.length);
    if (container->evaluate == cel_evaluate_device)
        return shorten_field(compiler, lookup, name);
    if (container->evaluate == evaluate_domains && lookup->lookup == LOOKUP_REQUIRED) {
        lookup->evaluate = evaluate_domain;
        lookup->in_capacity = container->in_capacity;
        lookup->domain = arena_atom(&compiler->run.arena, name);
        lookup->type.kind = KIND_MAP;
    } else if (container->evaluate == evaluate_domain) {
        lookup->evaluate = evaluate_entry;
        lookup->in_capacity = container->in_capacity;
        lookup->domain = container->domain;
        lookup->entry = arena_atom(&compiler->run.arena, name);
        if (lookup->in_capacity && lookup->lookup == LOOKUP_REQUIRED)
            lookup->type.kind = KIND_QUANTITY;
    }
    return true;
}
