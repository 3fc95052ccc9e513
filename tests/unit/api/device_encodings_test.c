/* Every encoding of a slice, class, claim or template gives the same struct. JSON goes by names and protobuf by
 * numbers, so their agreement on every field also checks the numbers in kubernetes.proto. */
#include "api/device_claims.h"
#include "api/to_json.h"
#include "api/wire.h"
#include "base/atom.h"
#include "base/text.h"
#include "captures.h"

/* The types of the messages that were compared, and the fields that were set in them. */
struct coverage {
    const ProtobufCMessageDescriptor *types[256];
    uint64_t fields[256];
    size_t count;
};

static uint64_t *fields_seen(struct coverage *coverage, const ProtobufCMessageDescriptor *type)
{
    size_t i = 0;
    while (i < coverage->count && coverage->types[i] != type)
        i++;
    coverage->count += i == coverage->count;
    coverage->types[i] = type;
    return &coverage->fields[i];
}

static size_t size_of(const ProtobufCFieldDescriptor *field)
{
    return field->type == PROTOBUF_C_TYPE_BOOL || field->type == PROTOBUF_C_TYPE_INT32 ? 4 : 8;
}

/* The values of a field, of which there are `*count`. */
static const char *values_of(const void *message, const ProtobufCFieldDescriptor *field, size_t *count)
{
    const char *member = (const char *)message + field->offset;
    const void *quantifier = (const char *)message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        *count = *(const size_t *)quantifier;
        return *(const char *const *)member;
    }
    const void *pointer = field->quantifier_offset ? NULL : *(const void *const *)member;
    *count = field->quantifier_offset ? *(const protobuf_c_boolean *)quantifier != 0
                                      : pointer && pointer != field->default_value;
    return member;
}

static void compare_json(const char *ours, const char *wire)
{
    cleanup_arena struct arena arena = { 0 };
    cleanup_free char *respelt = json_finish(value_to_json(yaml_value(&arena, wire)));
    assert_string_equal(ours, respelt);
}

/* Protobuf may have more, since it does not leave out empty values. */
static void compare_messages(const ProtobufCMessage *named, const ProtobufCMessage *numbered, struct coverage *coverage)
{
    const ProtobufCMessageDescriptor *type = named->descriptor;
    for (unsigned f = 0; f < type->n_fields; f++) {
        const ProtobufCFieldDescriptor *field = &type->fields[f];
        size_t count, wire_count, size = size_of(field);
        const char *ours = values_of(named, field, &count), *wire = values_of(numbered, field, &wire_count);
        if (count > 0 && count != wire_count)
            fail_msg("%s.%s has %zu values in protobuf, not %zu", type->name, field->name, wire_count, count);
        *fields_seen(coverage, type) |= (uint64_t)(count > 0) << f;
        for (size_t i = 0; i < count; i++, ours += size, wire += size) {
            if (type == &raw_extension__descriptor)
                compare_json(*(const char *const *)ours, *(const char *const *)wire);
            else if (field->type == PROTOBUF_C_TYPE_MESSAGE)
                compare_messages(*(const void *const *)ours, *(const void *const *)wire, coverage);
            else if (field->type == PROTOBUF_C_TYPE_STRING)
                assert_string_equal(*(const char *const *)ours, *(const char *const *)wire);
            else
                assert_memory_equal(ours, wire, size);
        }
    }
}

/* The server of the captures drops these. Berth only notices them, to refuse what has them. */
static bool is_of_a_later_api(const char *field)
{
    const char *const later[] = { "ints",
                                  "bools",
                                  "strings",
                                  "versions",
                                  "compatibility_groups",
                                  "derived_attributes",
                                  "node_allocatable_resource_mappings",
                                  "node_allocatable_resources" };
    for (size_t i = 0; i < ARRAY_LEN(later); i++)
        if (string_equals(field, later[i]))
            return true;
    return false;
}

static void require_coverage(const ProtobufCMessageDescriptor *type, struct coverage *coverage)
{
    if (type == &object_meta__descriptor || type == &node_selector__descriptor) /* Other kinds have these too. */
        return;
    for (unsigned f = 0; f < type->n_fields; f++) {
        if (is_of_a_later_api(type->fields[f].name))
            continue;
        if (!(*fields_seen(coverage, type) >> f & 1))
            fail_msg("no capture sets %s.%s", type->name, type->fields[f].name);
        if (type->fields[f].type == PROTOBUF_C_TYPE_MESSAGE)
            require_coverage(type->fields[f].descriptor, coverage);
    }
}

static void check_numbers(struct arena *arena, const char *encoding)
{
    static const struct {
        const char *name;
        const ProtobufCMessageDescriptor *type;
    } captures[] = { { "Pod", &pod__descriptor },
                     { "ResourceSlice", &resource_slice__descriptor },
                     { "ResourceSlice-selected", &resource_slice__descriptor },
                     { "ResourceSlice-everywhere", &resource_slice__descriptor },
                     { "ResourceSlice-per-device", &resource_slice__descriptor },
                     { "DeviceTaintRule", &device_taint_rule__descriptor },
                     { "DeviceClass", &device_class__descriptor },
                     { "ResourceClaim", &resource_claim__descriptor },
                     { "ResourceClaimTemplate", &resource_claim_template__descriptor } };
    struct coverage coverage = { 0 };
    struct error err;
    for (size_t i = 0; i < ARRAY_LEN(captures); i++) {
        struct bytes bytes = captured_protobuf(arena, captures[i].name);
        const struct value *value = captured_value(arena, captures[i].name, encoding);
        const void *numbered =
            wire_read_message(captures[i].type, (struct span){ (const char *)bytes.start, bytes.size }, arena);
        if (!numbered)
            fail_msg("%s is malformed", captures[i].name);
        compare_messages(message_from_value(captures[i].type, value, UNKNOWN_FIELDS_IGNORED, arena, &err), numbered,
                         &coverage);
    }
    for (size_t i = 1; i < ARRAY_LEN(captures); i++)
        require_coverage(captures[i].type, &coverage);
    require_coverage(&pod_resource_claim__descriptor, &coverage);
    require_coverage(&pod_resource_claim_status__descriptor, &coverage);
    require_coverage(&extended_claim_status__descriptor, &coverage);
}

static void check_slice(const struct resource_slice *slice)
{
    assert_string_equal(slice->pool, "pool");
    assert_string_equal(slice->reach.node_name, "n1");
    assert_true(slice->generation == 7 && slice->n_slices_in_pool == 2 && !slice->reach.is_everywhere);
    const struct device *plain = slice->devices;
    const struct attribute *ecc = device_attribute(plain, slice->driver, atom_find("ecc"));
    const struct attribute *firmware = device_attribute(plain, atom_find("other.example.test"), atom_find("firmware"));
    assert_int_equal(device_attribute(plain, slice->driver, atom_find("cores"))->number, -4);
    assert_string_equal(device_attribute(plain, slice->driver, atom_find("model"))->text, "0123");
    assert_true(ecc->type == ATTRIBUTE_BOOL && ecc->number == 1 && firmware->type == ATTRIBUTE_VERSION);
    assert_string_equal(firmware->text, "1.2.3");
    assert_string_equal(plain->capacities[0].quantity, "80Gi");
    assert_null(plain->unsupported);
    assert_int_equal(slice->n_devices, 6);
    assert_string_equal(slice->devices[1].taints[0].key, "hot");
    assert_true(slice->counters.items[0].amount == 4 * slice->devices[2].counters.items[0].amount);
    assert_string_equal(slice->devices[3].binding_conditions.items[0], "Attached");
    assert_string_equal(slice->devices[3].failure_conditions.items[0], "Failed");
    assert_true(slice->devices[4].binds_to_node && slice->devices[5].is_shareable);
    assert_string_equal(slice->devices[5].capacities[0].policy->step.text, "2");
    assert_int_equal(slice->devices[5].capacities[1].policy->n_valid_values, 2);
}

static void check_claim(const struct resource_claim *claim)
{
    const struct device_ask *some = claim->terms->requests[0].asks, *watch = claim->terms->requests[1].asks;
    assert_string_equal(some[0].name, "some/two");
    assert_true(some[0].count == 2 && some[1].takes_all && watch->count == 3 && watch->is_admin);
    assert_string_equal(watch->selectors.expressions[0], "1 < 2");
    assert_string_equal(claim->terms->constraints[0].attribute, "model");
    assert_null(claim->terms->unsupported);
    assert_string_equal(claim->allocation->devices[0].name, "plain");
    const struct allocated_device *share = &claim->allocation->devices[1];
    assert_true(share->share != 0 && claim->allocation->time > 0 && !claim->awaits_binding);
    assert_string_equal(share->consumed.items[0].amount.text, "4Gi");
    assert_int_equal(claim->allocation->reach->terms[0].n_on_name, 1);
    assert_true(claim->allocation->devices[0].is_admin && claim->has_finalizer && claim_is_reserved_for(claim, "1"));
    assert_string_equal(claim->controller_uid, "1");
}

static const struct row {
    const char *name;
} encodings[] = { { "json" }, { "yaml" }, { "reply" } };

static void check_encoding(void **state)
{
    const char *encoding = ((const struct row *)*state)->name;
    struct arena arena = { 0 };
    check_numbers(&arena, encoding);

    const struct resource_slice *wire_slice;
    check_slice(captured_both(&arena, KIND_RESOURCE_SLICE, encoding, &wire_slice));
    check_slice(wire_slice);

    const struct resource_claim *wire_claim, *claim = captured_both(&arena, KIND_RESOURCE_CLAIM, encoding, &wire_claim);
    check_claim(claim);
    check_claim(wire_claim);
    assert_true(allocations_equal(claim->allocation, wire_claim->allocation));

    const struct device_class *wire_class, *class = captured_both(&arena, KIND_DEVICE_CLASS, encoding, &wire_class);
    assert_ptr_equal(class->selectors.expressions[0], wire_class->selectors.expressions[0]);
    assert_string_equal(class->message->config[0]->inline_config->opaque->parameters->raw, "{\"mode\":\"fast\"}");
    assert_string_equal(wire_class->extended_resource, "example.com/gpu");

    const struct device_taint_rule *wire_rule,
        *rule = captured_both(&arena, KIND_DEVICE_TAINT_RULE, encoding, &wire_rule);
    assert_string_equal(rule->device, "plain");
    assert_true(rule->device == wire_rule->device && rule->taint.effect == wire_rule->taint.effect);

    const struct verbatim_object *wire, *template = captured_both(&arena, KIND_CLAIM_TEMPLATE, encoding, &wire);
    compare_messages(template->message, wire->message, &(struct coverage){ 0 });

    arena_free(&arena);
    assert_int_equal(atom_count(), 0);
}

int main(void)
{
    return run_rows(encodings, check_encoding);
}
