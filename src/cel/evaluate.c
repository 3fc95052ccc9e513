/* evaluate.c: the nodes that are not calls: variables, lookups, literals of lists and maps, and logic. */
#include <inttypes.h>
#include <math.h>

#include "cel/tree.h"

struct cel_value cel_evaluate_constant(const struct cel_node *node, UNUSED struct cel_run *run)
{
    return node->constant;
}

struct cel_value cel_evaluate_variable(const struct cel_node *node, struct cel_run *run)
{
    return run->variables[node->slot];
}

struct cel_value cel_lookup_result(struct cel_run *run, enum cel_lookup lookup, struct cel_value key,
                                   const struct cel_value *found)
{
    if (lookup == LOOKUP_PRESENCE)
        return cel_bool(found);
    if (lookup == LOOKUP_OPTIONAL)
        return found ? cel_some(run, *found) : cel_none();
    if (found)
        return *found;
    struct cel_value shown = cel_to_string(run, key);
    return cel_failed(shown) ? shown : cel_error(run, "no such key: %.*s", CEL_SHOWN(shown));
}

static struct cel_value look_in_list(struct cel_run *run, enum cel_lookup lookup, struct cel_value list,
                                     struct cel_value key)
{
    if (key.kind == KIND_DOUBLE && key.real == trunc(key.real) && fabs(key.real) < 0x1p63)
        key = cel_int((int64_t)key.real);
    if (key.kind != KIND_INT && (key.kind != KIND_UINT || key.natural > INT64_MAX))
        return cel_error(run, "unsupported index of type '%s' in list", cel_kind_name(key.kind));
    if (key.natural >= list.length && lookup == LOOKUP_REQUIRED)
        return cel_error(run, "index out of bounds: %" PRId64, key.number);
    return cel_lookup_result(run, lookup, key, key.natural < list.length ? &list.items[key.natural] : NULL);
}

struct cel_value cel_evaluate_lookup(const struct cel_node *node, struct cel_run *run)
{
    static const struct cel_value empty = { .kind = KIND_MAP };
    struct cel_value container = cel_operand(node, 0, run);
    enum cel_lookup lookup = node->lookup;
    if (cel_failed(container))
        return container;
    if (container.kind == KIND_OPTIONAL) { /* One question mark holds for the rest of a chain. */
        lookup = lookup == LOOKUP_PRESENCE ? LOOKUP_PRESENCE : LOOKUP_OPTIONAL;
        if (container.length == 0)
            return cel_lookup_result(run, lookup, container, NULL);
        container = *container.items;
    }
    struct cel_value key = cel_operand(node, 1, run);
    if (cel_failed(key))
        return key;
    if (!cel_is_key(key))
        return cel_error(run, "invalid qualifier type: %s", cel_kind_name(key.kind));
    if (container.kind == KIND_LIST)
        return look_in_list(run, lookup, container, key);
    const struct cel_value *found = container.kind == KIND_MAP ? cel_map_find(run, container, key) : NULL;
    return cel_lookup_result(run, lookup, key, !found && container.has_every_key ? &empty : found);
}

/* False if it is an empty optional that is to be left out. */
static bool evaluate_element(const struct cel_node *node, size_t index, struct cel_run *run, struct cel_value *element)
{
    *element = cel_operand(node, index, run);
    if (!node->operands[index]->if_present)
        return true;
    if (element->kind == KIND_OPTIONAL && element->length == 0)
        return false;
    *element = element->kind == KIND_OPTIONAL ? *element->items : cel_misfit(*element);
    return true;
}

struct cel_value cel_evaluate_list(const struct cel_node *node, struct cel_run *run)
{
    struct cel_value *items = cel_allocate_values(run, node->n_operands);
    if (!items)
        return cel_stopped(run);
    size_t count = 0;
    for (size_t i = 0; i < node->n_operands; i++)
        if (evaluate_element(node, i, run, &items[count]) && cel_failed(items[count++]))
            return items[count - 1];
    return cel_collection(KIND_LIST, items, count);
}

struct cel_value cel_evaluate_map(const struct cel_node *node, struct cel_run *run)
{
    struct cel_value *entries = cel_allocate_values(run, node->n_operands);
    if (!entries)
        return cel_stopped(run);
    size_t count = 0;
    for (size_t i = 0; i < node->n_operands; i += 2) {
        struct cel_value key = cel_operand(node, i, run), value;
        if (cel_failed(key))
            return key;
        if (evaluate_element(node, i + 1, run, &value)) {
            if (cel_failed(value))
                return value;
            cel_map_put(run, entries, &count, key, value);
            continue;
        }
        /* An empty optional removes an earlier entry. */
        const struct cel_value *earlier = cel_map_find(run, cel_collection(KIND_MAP, entries, count), key);
        if (earlier)
            memmove(&entries[earlier - entries - 1], &entries[2 * --count], 2 * sizeof(*entries));
    }
    return cel_collection(KIND_MAP, entries, count);
}

struct cel_value cel_evaluate_logic(const struct cel_node *node, struct cel_run *run)
{
    bool decisive = node->form == FORM_OR;
    struct cel_value result = cel_bool(!decisive);
    size_t i = 0;
    while (i < node->n_operands && !cel_decides(cel_operand(node, i, run), decisive, &result))
        i++;
    cel_charge(run, i / 4); /* Constants are free, but not thousands of them. */
    return result;
}

struct cel_value cel_evaluate_choice(const struct cel_node *node, struct cel_run *run)
{
    struct cel_value condition = cel_operand(node, 0, run);
    return condition.kind == KIND_BOOL ? cel_operand(node, condition.number ? 1 : 2, run) : cel_misfit(condition);
}
