/* lists.c: Kubernetes' list functions, and the functions that treat lists as sets. */
#include "cel/tree.h"

static bool has_order(struct cel_value value)
{
    return cel_is_key(value) || value.kind == KIND_BYTES;
}

/* Kubernetes passes over a pair of elements that have no order between them. */
static bool is_ordered(struct cel_run *run, struct cel_value a, struct cel_value b, int order)
{
    struct cel_value found = cel_order(run, a, b);
    return !cel_failed(found) && found.number == order;
}

static struct cel_value is_sorted(const struct cel_call *call)
{
    struct cel_value list = call->args[0];
    for (size_t i = 0; i < list.length && cel_charge(call->run, 1); i++) {
        if (!has_order(list.items[i]))
            return cel_no_overload();
        if (i > 0 && is_ordered(call->run, list.items[i - 1], list.items[i], 1))
            return cel_bool(false);
    }
    return cel_bool(true);
}

/* The variant is how the result stands to the other elements. */
static struct cel_value extreme(const struct cel_call *call)
{
    struct cel_value list = call->args[0];
    if (list.length == 0)
        return cel_error(call->run, "%s called on empty list", call->node->name + 1);
    struct cel_value best = *list.items;
    for (size_t i = 0; i < list.length && cel_charge(call->run, 1); i++) {
        if (!has_order(list.items[i]))
            return cel_no_overload();
        best = is_ordered(call->run, list.items[i], best, call->variant) ? list.items[i] : best;
    }
    return best;
}

static struct cel_value sum(const struct cel_call *call)
{
    struct cel_value list = call->args[0], total = { .kind = call->node->operands[0]->type.element };
    if (list.length > 0)
        total.kind = list.items->kind;
    else if (total.kind == KIND_ANY)
        total.kind = KIND_INT;
    for (size_t i = 0; i < list.length && !cel_failed(total) && cel_charge(call->run, 1); i++)
        total = cel_is_number(total) && list.items[i].kind == total.kind ? cel_arithmetic('+', total, list.items[i])
                                                                         : cel_no_overload();
    return cel_is_number(total) ? total : cel_misfit(total);
}

static struct cel_value index_of(const struct cel_call *call)
{
    return cel_int(cel_list_find(call->run, call->args[0], call->args[1]));
}

static struct cel_value last_index_of(const struct cel_call *call)
{
    struct cel_value list = call->args[0];
    int64_t index = (int64_t)list.length - 1;
    while (index >= 0 && cel_charge(call->run, 1) &&
           !cel_is_true(cel_equal(call->run, list.items[index], call->args[1])))
        index--;
    return cel_int(index);
}

/* Whether some element of `wanted` is in `list`, or with `present` false, missing from it. */
static bool some_element(struct cel_run *run, struct cel_value wanted, struct cel_value list, bool present)
{
    for (size_t i = 0; i < wanted.length && cel_charge(run, 1); i++)
        if ((cel_list_find(run, list, wanted.items[i]) >= 0) == present)
            return true;
    return false;
}

static struct cel_value contains(const struct cel_call *call)
{
    return cel_bool(!some_element(call->run, call->args[1], call->args[0], false));
}

static struct cel_value equivalent(const struct cel_call *call)
{
    return cel_bool(cel_is_true(contains(call)) && !some_element(call->run, call->args[0], call->args[1], false));
}

static struct cel_value intersects(const struct cel_call *call)
{
    return cel_bool(some_element(call->run, call->args[0], call->args[1], true));
}

const struct cel_overload cel_list_functions[] = {
    { ".isSorted", "l", is_sorted, KIND_BOOL, 0 },
    { ".min", "l", extreme, KIND_ANY, -1 },
    { ".max", "l", extreme, KIND_ANY, 1 },
    { ".sum", "l", sum, KIND_ANY, 0 },
    { ".indexOf", "l*", index_of, KIND_INT, 0 },
    { ".lastIndexOf", "l*", last_index_of, KIND_INT, 0 },
    { "sets.contains", "ll", contains, KIND_BOOL, 0 },
    { "sets.equivalent", "ll", equivalent, KIND_BOOL, 0 },
    { "sets.intersects", "ll", intersects, KIND_BOOL, 0 },
    { 0 },
};
