/* compare.c: equality and order, and the searches of lists and maps that rest on them. */
#include <math.h>

#include "cel/functions.h"

static double as_double(struct cel_value value)
{
    return value.kind == KIND_DOUBLE ? value.real
           : value.kind == KIND_INT  ? (double)value.number
                                     : (double)value.natural;
}

static __int128 as_integer(struct cel_value value)
{
    return value.kind == KIND_INT ? (__int128)value.number : (__int128)value.natural;
}

/* Beside a double, an integer is rounded to a double, as cel-go does. */
static struct cel_value order_numbers(struct cel_value a, struct cel_value b)
{
    if (a.kind != KIND_DOUBLE && b.kind != KIND_DOUBLE)
        return cel_int(CEL_ORDER(as_integer(a), as_integer(b)));
    double left = as_double(a), right = as_double(b);
    return isunordered(left, right) ? cel_fixed_error("NaN values cannot be ordered") : cel_int(CEL_ORDER(left, right));
}

struct cel_value cel_order(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    if (cel_is_number(a) && cel_is_number(b))
        return order_numbers(a, b);
    if (a.kind == KIND_BOOL && b.kind == KIND_BOOL)
        return cel_int(a.number - b.number);
    if (a.kind != b.kind || (a.kind != KIND_STRING && a.kind != KIND_BYTES))
        return cel_no_overload();
    size_t shared = a.length < b.length ? a.length : b.length;
    if (!cel_charge(run, shared / CEL_BYTES_PER_COST))
        return cel_stopped(run);
    int order = memcmp(a.text, b.text, shared);
    return cel_int(order ? CEL_ORDER(order, 0) : CEL_ORDER(a.length, b.length));
}

/* Inside a list or map, cel-go takes elements that cannot be compared as equal. */
static bool differ(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    if (!cel_charge(run, 1))
        return true;
    struct cel_value equal = cel_equal(run, a, b);
    return equal.kind == KIND_BOOL && !equal.number;
}

static bool lists_equal(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    for (size_t i = 0; i < a.length; i++)
        if (differ(run, a.items[i], b.items[i]))
            return false;
    return true;
}

static bool maps_equal(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    static const struct cel_value empty = { .kind = KIND_MAP };
    for (size_t i = 0; i < a.length; i++) {
        const struct cel_value *other = cel_map_find(run, b, a.items[2 * i]);
        other = !other && b.has_every_key ? &empty : other;
        if (!other || differ(run, a.items[2 * i + 1], *other))
            return false;
    }
    return true;
}

struct cel_value cel_equal(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    if (cel_is_number(a) && cel_is_number(b)) {
        struct cel_value order = order_numbers(a, b);
        return cel_bool(!cel_failed(order) && order.number == 0);
    }
    if (a.kind != b.kind)
        return (a.kind == KIND_QUANTITY || a.kind == KIND_SEMVER) && b.kind != KIND_NULL ? cel_no_overload()
                                                                                         : cel_bool(false);
    switch (a.kind) {
    case KIND_STRING:
    case KIND_BYTES:
        return cel_bool(a.length == b.length && cel_charge(run, a.length / CEL_BYTES_PER_COST) &&
                        memcmp(a.text, b.text, a.length) == 0);
    case KIND_LIST:
        return cel_bool(a.length == b.length && lists_equal(run, a, b));
    case KIND_MAP:
        return cel_bool(a.length == b.length && maps_equal(run, a, b));
    case KIND_OPTIONAL:
        if (a.length && b.length)
            return cel_charge(run, 1) ? cel_equal(run, *a.items, *b.items) : cel_stopped(run);
        return cel_bool(a.length == b.length);
    case KIND_QUANTITY:
        return cel_bool(cel_quantity_order(a, b) == 0);
    case KIND_SEMVER:
        return cel_bool(cel_charge(run, (a.length + b.length) / CEL_BYTES_PER_COST) && cel_semver_order(a, b) == 0);
    default:
        return cel_bool(a.number == b.number);
    }
}

int64_t cel_list_find(struct cel_run *run, struct cel_value list, struct cel_value wanted)
{
    for (uint32_t i = 0; i < list.length && cel_charge(run, 1); i++)
        if (cel_is_true(cel_equal(run, wanted, list.items[i])))
            return i;
    return -1;
}

const struct cel_value *cel_map_find(struct cel_run *run, struct cel_value map, struct cel_value key)
{
    const size_t keys_per_cost = 8;
    if (!cel_charge(run, map.length / keys_per_cost))
        return NULL;
    for (size_t i = 0; i < map.length; i++)
        if (key.length == map.items[2 * i].length && cel_is_true(cel_equal(run, key, map.items[2 * i])))
            return &map.items[2 * i + 1];
    return NULL;
}

bool cel_map_put(struct cel_run *run, struct cel_value *entries, size_t *count, struct cel_value key,
                 struct cel_value value)
{
    if (!cel_is_key(key))
        cel_abort(run, cel_error(run, "Berth does not support map keys of type %s", cel_kind_name(key.kind)));
    const struct cel_value *found = cel_map_find(run, cel_collection(KIND_MAP, entries, *count), key);
    if (found && found[-1].kind != key.kind)
        cel_abort(run, cel_fixed_error("Berth does not support equal map keys of different types"));
    size_t position = found ? (size_t)(found - entries) - 1 : 2 * (*count)++;
    entries[position] = key;
    entries[position + 1] = value;
    return !found;
}
