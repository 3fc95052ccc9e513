/* What the API server would refuse in slices, classes and claims, where taking it would give a wrong answer in silence.
 * The types of the fields have been checked already. */
#include "api/device_claims.h"
#include "snapshot/intake.h"

enum {
    MOST_ITEMS = 32, /* Of requests, selectors, constraints, and a device's attributes and capacities. */
    MOST_ALTERNATIVES = 8,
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

/* `items` is a list or a map, or NULL. */
static int check_each(const struct value *items, size_t most, item_check *check, struct error *err)
{
    if (items && items->count > most)
        return value_error(items, err, "has %zu items, and the limit is %zu", items->count, most);
    for (size_t i = 0; items && i < items->count; i++)
        if (check(items->items[i], err) < 0)
            return -1;
    return 0;
}

/* The first item of the list that has that name, or NULL. */
static const struct value *find_named(const struct value *list, const char *name, size_t length)
{
    for (size_t i = 0; list && i < list->count; i++) {
        const struct value *own = value_get(list->items[i], "name");
        if (own && strlen(own->text) == length && strncmp(own->text, name, length) == 0)
            return list->items[i];
    }
    return NULL;
}

static int check_name(const struct value *item, struct error *err)
{
    if (require(item, NAMES("name"), err) < 0)
        return -1;
    const struct value *name = value_get(item, "name");
    if (find_named(item->parent, name->text, strlen(name->text)) != item)
        return value_error(name, err, "\"%.63s\" is given twice", name->text);
    return 0;
}

static int check_attribute(const struct value *attribute, struct error *err)
{
    int count = 0;
    for (const char *const *type = NAMES("bool", "int", "string", "version"); *type; type++)
        count += value_get(attribute, *type) != NULL;
    return count == 1 ? 0 : value_error(attribute, err, "needs exactly one of bool, int, string and version");
}

static int check_capacity(const struct value *capacity, struct error *err)
{
    return require(capacity, NAMES("value"), err);
}

static int check_device(const struct value *device, struct error *err)
{
    if (check_name(device, err) < 0 ||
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
        require_one(spec, NAMES("nodeName", "nodeSelector", "allNodes", "perDeviceNodeSelection"), err) < 0)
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
        value_to_integer(value_get(ask, "count"), 0, INT64_MAX, &count, err) < 0)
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
    const struct value *found = find_named(value_get(devices, "requests"), name->text, length);
    if (found && name->text[length])
        found =
            find_named(value_get(found, "firstAvailable"), name->text + length + 1, strlen(name->text + length + 1));
    return found ? 0 : value_error(name, err, "the claim has no request \"%.127s\"", name->text);
}

static int check_constraint(const struct value *constraint, struct error *err)
{
    const struct value *attribute = value_get(constraint, "matchAttribute");
    if (require_one(constraint, NAMES("matchAttribute", "distinctAttribute"), err) < 0)
        return -1;
    if (attribute && !strchr(attribute->text, '/'))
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

int check_device_object(enum kind kind, const struct value *object, struct error *err)
{
    const struct value *spec = value_get(object, "spec");
    if (kind == KIND_DEVICE_CLASS)
        return check_selectors(spec, err);
    if (require(object, NAMES("spec"), err) < 0)
        return -1;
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
