/* optionals.c: the functions that make and open optionals. */
#include "cel/functions.h"

static struct cel_value of(const struct cel_call *call)
{
    return call->n_args ? cel_some(call->run, call->args[0]) : cel_none();
}

static struct cel_value of_non_zero(const struct cel_call *call)
{
    struct cel_value value = call->args[0];
    bool is_zero = strchr("sylm", value.kind)  ? value.length == 0
                   : value.kind == KIND_DOUBLE ? value.real == 0
                                               : strchr("biun", value.kind) && value.number == 0;
    return is_zero ? cel_none() : of(call);
}

static struct cel_value has_value(const struct cel_call *call)
{
    return cel_bool(call->args[0].length);
}

static struct cel_value value(const struct cel_call *call)
{
    return call->args[0].length ? *call->args[0].items : cel_fixed_error("optional.none() dereference");
}

/* The variant says whether it is the last. */
static struct cel_value end_of_list(const struct cel_call *call)
{
    struct cel_value list = call->args[0];
    return list.length ? cel_collection(KIND_OPTIONAL, &list.items[call->variant ? list.length - 1 : 0], 1)
                       : cel_none();
}

static struct cel_value unwrap(const struct cel_call *call)
{
    struct cel_value list = call->args[0], *items = cel_allocate_values(call->run, list.length);
    if (!items)
        return cel_stopped(call->run);
    size_t count = 0;
    for (size_t i = 0; i < list.length; i++) {
        if (list.items[i].kind != KIND_OPTIONAL)
            return cel_no_overload();
        if (list.items[i].length)
            items[count++] = *list.items[i].items;
    }
    return cel_collection(KIND_LIST, items, count);
}

const struct cel_overload cel_optional_functions[] = {
    { "optional.of", "*", of, KIND_OPTIONAL, 0 },
    { "optional.none", "", of, KIND_OPTIONAL, 0 },
    { "optional.ofNonZeroValue", "*", of_non_zero, KIND_OPTIONAL, 0 },
    { ".hasValue", "o", has_value, KIND_BOOL, 0 },
    { ".value", "o", value, KIND_ANY, 0 },
    { ".first", "l", end_of_list, KIND_OPTIONAL, false },
    { ".last", "l", end_of_list, KIND_OPTIONAL, true },
    { "optional.unwrap", "l", unwrap, KIND_LIST, 0 },
    { ".unwrapOpt", "l", unwrap, KIND_LIST, 0 },
    { 0 },
};
