/* What the API server would refuse in slices, classes, taint rules and claims, where taking it would give a wrong
 * answer in silence. The types of the fields have been checked already. A limit is the highest that any version has. */
#include "api/quantity.h"
#include "api/resources.h"
#include "snapshot/intake.h"

enum {
    MOST_ITEMS = 32, /* Of requests, selectors, constraints, attributes, capacities, counters and their sets. */
    MOST_ALTERNATIVES = 8,
    MOST_TAINTS = 16, /* Or tolerations. */
    MOST_VALID_VALUES = 10,
    MOST_CONDITIONS = 4,
    MOST_POD_CLAIMS = 1000
};

typedef int item_check(const struct value *item, struct error *err);

static bool is_set(const struct value *member)
{
    return member && !(member->type == VALUE_STRING && !*member->text) &&
           !(member->type == VALUE_LIST && !member->count) &&
           !(member->type == VALUE_BOOL && strcasecmp(member->text, "false") == 0);
}

static int require(const struct value *map, const char *const *keys, struct error *err)
{
    for (; *keys; keys++)
        if (!is_set(value_get(map, *keys)))
            return value_error(map, err, "has no %s", *keys);
    return 0;
}

static int require_one(const struct value *map, const char *const *keys, struct error *err)
{
    cleanup_text struct text choices = { 0 };
    int count = 0;
    for (; *keys; keys++) {
        const struct value *member = value_get(map, *keys);
        count += is_set(member);
        text_join(&choices, keys[1] ? ", " : " and ", *keys);
    }
    return count == 1 ? 0 : value_error(map, err, "needs exactly one of %s", choices.bytes);
}

/* `items` is a list or a map, or NULL. Without `check`, they are only counted. */
static int check_each(const struct value *items, size_t most, item_check *check, struct error *err)
{
    if (items && items->count > most)
        return value_error(items, err, "has %zu items, and the limit is %zu", items->count, most);
    for (size_t i = 0; check && items && i < items->count; i++)
        if (check(items->items[i], err) < 0)
            return -1;
    return 0;
}

/* The first item of the list that has that name under the key, or NULL. */
static const struct value *find_named(const struct value *list, const char *key, const char *name, size_t length)
{
    for (size_t i = 0; list && i < list->count; i++) {
        const struct value *own = value_get(list->items[i], key);
        if (own && strlen(own->text) == length && strncmp(own->text, name, length) == 0)
            return list->items[i];
    }
    return NULL;
}

static int check_unique(const struct value *item, const char *key, struct error *err)
{
    if (require(item, NAMES(key), err) < 0)
        return -1;
    const struct value *name = value_get(item, key);
    if (find_named(item->parent, key, name->text, strlen(name->text)) != item)
        return value_error(name, err, "\"%.63s\" is given twice", name->text);
    return 0;
}

static int check_name(const struct value *item, struct error *err)
{
    return check_unique(item, "name", err);
}

static int check_attribute(const struct value *attribute, struct error *err)
{
    int count = 0;
    for (const char *const *type = NAMES("bool", "int", "string", "version"); *type; type++)
        count += value_get(attribute, *type) != NULL;
    for (const char *const *type = NAMES("bools", "ints", "strings", "versions"); *type; type++)
        count += is_set(value_get(attribute, *type));
    return count == 1 ? 0
                      : value_error(attribute, err,
                                    "needs exactly one of bool, int, string and version, or a list of one of them");
}

static quantity_t quantity_of(const struct value *value)
{
    quantity_t quantity = 0;
    return quantity_parse(value->text, &quantity) ? quantity : 0;
}

static int check_policy(const struct value *policy, struct error *err)
{
    const struct value *values = value_get(policy, "validValues"), *range = value_get(policy, "validRange");
    if (!is_set(values) && !range)
        return 0;
    if (require_one(policy, NAMES("validValues", "validRange"), err) < 0 ||
        require(policy, NAMES("default"), err) < 0 || (range && require(range, NAMES("min"), err) < 0))
        return -1;
    for (size_t i = 1; values && i < values->count; i++)
        if (values->items[i]->text && values->items[i - 1]->text &&
            quantity_of(values->items[i]) < quantity_of(values->items[i - 1]))
            return value_error(values, err, "must be in ascending order");
    return check_each(values, MOST_VALID_VALUES, NULL, err);
}

static int check_capacity(const struct value *capacity, struct error *err)
{
    const struct value *policy = value_get(capacity, "requestPolicy"), *device = capacity->parent->parent;
    if (policy && !is_set(value_get(device, "allowMultipleAllocations")))
        return value_error(policy, err, "needs allowMultipleAllocations on the device");
    return require(capacity, NAMES("value"), err) < 0 ? -1 : check_policy(policy, err);
}

static int check_counter(const struct value *counter, struct error *err)
{
    return require(counter, NAMES("value"), err);
}

static int check_counters(const struct value *owner, struct error *err)
{
    return require(owner, NAMES("counters"), err) < 0
               ? -1
               : check_each(value_get(owner, "counters"), MOST_ITEMS, check_counter, err);
}

static int check_counter_set(const struct value *set, struct error *err)
{
    return check_name(set, err) < 0 ? -1 : check_counters(set, err);
}

static int check_consumption(const struct value *consumption, struct error *err)
{
    return check_unique(consumption, "counterSet", err) < 0 ? -1 : check_counters(consumption, err);
}

static bool is_from_a_cluster(const struct value *value)
{
    while (value && !value_get(value, "kind") && !value_get(value_get(value, "metadata"), "uid"))
        value = value->parent;
    return is_set(value_get(value_get(value, "metadata"), "uid"));
}

/* A later server may have more effects. In a manifest, an unknown one is more likely a slip. */
static int check_effect(const struct value *owner, struct error *err)
{
    const struct value *effect = value_get(owner, "effect");
    int choice;
    return !is_set(effect) || is_from_a_cluster(owner)
               ? 0
               : value_to_choice(effect, NAMES("NoSchedule", "NoExecute", "None"), &choice, err);
}

static int check_taint(const struct value *taint, struct error *err)
{
    return require(taint, NAMES("key", "effect"), err) < 0 ? -1 : check_effect(taint, err);
}

static int check_toleration(const struct value *toleration, struct error *err)
{
    const struct value *comparison = value_get(toleration, "operator"), *value = value_get(toleration, "value");
    int is_exists = 0;
    if (is_set(comparison) && value_to_choice(comparison, NAMES("Equal", "Exists"), &is_exists, err) < 0)
        return -1;
    if (is_exists && is_set(value))
        return value_error(value, err, "must be empty when the operator is Exists");
    return check_effect(toleration, err);
}

static int check_device_nodes(const struct value *device, struct error *err)
{
    const char *const *keys = NAMES("nodeName", "nodeSelector", "allNodes");
    if (is_set(value_get(device->parent->parent, "perDeviceNodeSelection")))
        return require_one(device, keys, err);
    for (; *keys; keys++)
        if (is_set(value_get(device, *keys)))
            return value_error(value_get(device, *keys), err, "needs perDeviceNodeSelection on the slice");
    return 0;
}

static int check_device(const struct value *device, struct error *err)
{
    if (check_name(device, err) < 0 || check_device_nodes(device, err) < 0 ||
        check_each(value_get(device, "taints"), MOST_TAINTS, check_taint, err) < 0 ||
        check_each(value_get(device, "consumesCounters"), MOST_ITEMS, check_consumption, err) < 0 ||
        check_each(value_get(device, "bindingConditions"), MOST_CONDITIONS, NULL, err) < 0 ||
        check_each(value_get(device, "bindingFailureConditions"), MOST_CONDITIONS, NULL, err) < 0 ||
        check_each(value_get(device, "attributes"), MOST_ITEMS, check_attribute, err) < 0)
        return -1;
    return check_each(value_get(device, "capacity"), MOST_ITEMS, check_capacity, err);
}

static int check_slice(const struct value *spec, struct error *err)
{
    const struct value *pool = value_get(spec, "pool");
    int64_t count;
    if (require(spec, NAMES("driver", "pool"), err) < 0 ||
        require(pool, NAMES("name", "resourceSliceCount"), err) < 0 ||
        value_to_integer(value_get(pool, "resourceSliceCount"), 1, INT32_MAX, &count, err) < 0 ||
        require_one(spec, NAMES("nodeName", "nodeSelector", "allNodes", "perDeviceNodeSelection"), err) < 0 ||
        check_each(value_get(spec, "sharedCounters"), MOST_ITEMS, check_counter_set, err) < 0)
        return -1;
    return check_each(value_get(spec, "devices"), SLICE_MOST_DEVICES, check_device, err);
}

static int check_selector(const struct value *selector, struct error *err)
{
    return require(selector, NAMES("cel"), err) < 0 ? -1
                                                    : require(value_get(selector, "cel"), NAMES("expression"), err);
}

static int check_selectors(const struct value *owner, struct error *err)
{
    return check_each(value_get(owner, "selectors"), MOST_ITEMS, check_selector, err);
}

static int check_ask(const struct value *ask, struct error *err)
{
    int mode;
    int64_t count;
    if (require(ask, NAMES("deviceClassName"), err) < 0 ||
        value_to_choice(value_get(ask, "allocationMode"), NAMES("ExactCount", "All"), &mode, err) < 0 ||
        value_to_integer(value_get(ask, "count"), 0, INT64_MAX, &count, err) < 0 ||
        check_each(value_get(ask, "tolerations"), MOST_TAINTS, check_toleration, err) < 0)
        return -1;
    return check_selectors(ask, err);
}

static int check_alternative(const struct value *alternative, struct error *err)
{
    return check_name(alternative, err) < 0 ? -1 : check_ask(alternative, err);
}

static int check_request(const struct value *request, struct error *err)
{
    if (check_name(request, err) < 0 || require_one(request, NAMES("exactly", "firstAvailable"), err) < 0)
        return -1;
    const struct value *exact = value_get(request, "exactly");
    return exact ? check_ask(exact, err)
                 : check_each(value_get(request, "firstAvailable"), MOST_ALTERNATIVES, check_alternative, err);
}

/* "request" or "request/alternative", in a constraint's list. */
static int check_request_name(const struct value *name, struct error *err)
{
    const struct value *constraint = name->parent->parent, *devices = constraint->parent->parent;
    size_t length = strcspn(name->text, "/");
    const struct value *found = find_named(value_get(devices, "requests"), "name", name->text, length);
    if (found && name->text[length])
        found = find_named(value_get(found, "firstAvailable"), "name", name->text + length + 1,
                           strlen(name->text + length + 1));
    return found ? 0 : value_error(name, err, "the claim has no request \"%.127s\"", name->text);
}

static int check_constraint(const struct value *constraint, struct error *err)
{
    const struct value *attribute = value_get(constraint, "matchAttribute");
    if (require_one(constraint, NAMES("matchAttribute", "distinctAttribute"), err) < 0)
        return -1;
    attribute = is_set(attribute) ? attribute : value_get(constraint, "distinctAttribute");
    if (!strchr(attribute->text, '/'))
        return value_error(attribute, err, "needs a domain, as in gpu.example.com/%.32s", attribute->text);
    return check_each(value_get(constraint, "requests"), MOST_ITEMS, check_request_name, err);
}

static int check_claim(const struct value *spec, struct error *err)
{
    const struct value *devices = value_get(spec, "devices");
    if (check_each(value_get(devices, "requests"), MOST_ITEMS, check_request, err) < 0)
        return -1;
    return check_each(value_get(devices, "constraints"), MOST_ITEMS, check_constraint, err);
}

static int check_class(const struct value *spec, struct error *err)
{
    const struct value *resource = value_get(spec, "extendedResourceName");
    if (is_set(resource) && !resource_is_extended(resource->text))
        return value_error(resource, err, "must be an extended resource, such as example.com/gpu");
    return check_selectors(spec, err);
}

static int check_taint_rule(const struct value *spec, struct error *err)
{
    if (require(spec, NAMES("taint"), err) < 0 || check_taint(value_get(spec, "taint"), err) < 0)
        return -1;
    return check_selectors(value_get(spec, "deviceSelector"), err);
}

int check_device_object(enum kind kind, const struct value *object, struct error *err)
{
    const struct value *spec = value_get(object, "spec");
    if (kind == KIND_DEVICE_CLASS)
        return check_class(spec, err);
    if (require(object, NAMES("spec"), err) < 0)
        return -1;
    if (kind == KIND_DEVICE_TAINT_RULE)
        return check_taint_rule(spec, err);
    if (kind == KIND_CLAIM_TEMPLATE)
        return require(spec, NAMES("spec"), err) < 0 ? -1 : check_claim(value_get(spec, "spec"), err);
    return kind == KIND_RESOURCE_SLICE ? check_slice(spec, err) : check_claim(spec, err);
}

static int check_reference(const struct value *entry, struct error *err)
{
    return check_name(entry, err) < 0
               ? -1
               : require_one(entry, NAMES("resourceClaimName", "resourceClaimTemplateName"), err);
}

int check_claim_references(const struct value *pod_spec, struct error *err)
{
    return check_each(value_get(pod_spec, "resourceClaims"), MOST_POD_CLAIMS, check_reference, err);
}
