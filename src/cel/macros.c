/* macros.c: comprehensions, cel.bind(), and the methods of optionals that evaluate an operand only if they must. */
#include "cel/tree.h"

struct loop {
    const struct cel_node *node;
    struct cel_run *run;
    struct cel_value range; /* An error if it is no list or map. */
    size_t n_variables, next;
};

static struct loop start_loop(const struct cel_node *node, struct cel_run *run)
{
    struct cel_value range = cel_operand(node, 0, run);
    return (struct loop){ .node = node,
                          .run = run,
                          .range = range.kind == KIND_LIST || range.kind == KIND_MAP ? range : cel_misfit(range),
                          .n_variables = strspn(node->macro->operands + 1, "x") };
}

/* One variable takes a list's elements or a map's keys; two take the index or key, and the value. */
static bool bind_next(struct loop *loop)
{
    if (loop->next == loop->range.length || !cel_charge(loop->run, 1))
        return false;
    struct cel_value *variables = &loop->run->variables[loop->node->slot];
    size_t index = loop->next++;
    if (loop->range.kind == KIND_MAP) {
        memcpy(variables, &loop->range.items[2 * index], loop->n_variables * sizeof(*variables));
    } else {
        variables[0] = cel_int((int64_t)index);
        variables[loop->n_variables - 1] = loop->range.items[index];
    }
    return true;
}

/* A boolean or an error. True if the macro has no condition. */
static struct cel_value test(const struct loop *loop)
{
    size_t position = 1 + loop->n_variables;
    if (loop->node->macro->operands[position] != 'b')
        return cel_bool(true);
    struct cel_value verdict = cel_operand(loop->node, position, loop->run);
    return verdict.kind == KIND_BOOL ? verdict : cel_misfit(verdict);
}

static struct cel_value last_operand(const struct cel_node *node, struct cel_run *run)
{
    return cel_operand(node, node->n_operands - 1U, run);
}

static struct cel_value quantify(const struct cel_node *node, struct cel_run *run, bool decisive)
{
    struct loop loop = start_loop(node, run);
    struct cel_value result = cel_failed(loop.range) ? loop.range : cel_bool(!decisive);
    while (bind_next(&loop))
        if (cel_decides(test(&loop), decisive, &result))
            break;
    return result;
}

static struct cel_value all(const struct cel_node *node, struct cel_run *run)
{
    return quantify(node, run, false);
}

static struct cel_value exists(const struct cel_node *node, struct cel_run *run)
{
    return quantify(node, run, true);
}

static struct cel_value exists_one(const struct cel_node *node, struct cel_run *run)
{
    struct loop loop = start_loop(node, run);
    int64_t count = 0;
    while (bind_next(&loop)) {
        struct cel_value verdict = test(&loop);
        if (cel_failed(verdict))
            return verdict;
        count += verdict.number;
    }
    return cel_failed(loop.range) ? loop.range : cel_bool(count == 1);
}

/* What the macro makes of each element that passes its condition. With `keyed`, as the values of a map. */
static struct cel_value collect(const struct cel_node *node, struct cel_run *run, bool keyed)
{
    struct loop loop = start_loop(node, run);
    if (cel_failed(loop.range))
        return loop.range;
    struct cel_value *items = cel_allocate_values(run, loop.range.length << keyed);
    if (!items)
        return cel_stopped(run);
    bool transforms = node->macro->operands[node->n_operands - 1] == 'e';
    size_t count = 0;
    while (bind_next(&loop)) {
        struct cel_value verdict = test(&loop);
        if (cel_failed(verdict))
            return verdict;
        if (!verdict.number)
            continue;
        if (keyed)
            items[count++] = run->variables[node->slot];
        items[count] = transforms ? last_operand(node, run) : run->variables[node->slot];
        if (cel_failed(items[count++]))
            return items[count - 1];
    }
    return cel_collection(keyed ? KIND_MAP : KIND_LIST, items, count >> keyed);
}

static struct cel_value to_list(const struct cel_node *node, struct cel_run *run)
{
    return collect(node, run, false);
}

static struct cel_value to_map(const struct cel_node *node, struct cel_run *run)
{
    return collect(node, run, true);
}

static struct cel_value merge_maps(const struct cel_node *node, struct cel_run *run)
{
    struct cel_value maps = collect(node, run, false);
    if (cel_failed(maps))
        return maps;
    size_t total = 0, count = 0;
    for (size_t i = 0; i < maps.length; i++) {
        if (maps.items[i].kind != KIND_MAP)
            return cel_no_overload();
        total += maps.items[i].length;
    }
    struct cel_value *entries = cel_allocate_values(run, 2 * total);
    if (!entries)
        return cel_stopped(run);
    for (size_t i = 0; i < maps.length; i++)
        for (size_t j = 0; j < maps.items[i].length; j++)
            if (!cel_map_put(run, entries, &count, maps.items[i].items[2 * j], maps.items[i].items[2 * j + 1]))
                return cel_fixed_error("insert failed: key already exists");
    return cel_collection(KIND_MAP, entries, count);
}

/* An error in the value matters only where the variable is used. */
static struct cel_value bind(const struct cel_node *node, struct cel_run *run)
{
    struct cel_value value = cel_operand(node, 1, run);
    run->variables[node->slot] = value;
    return last_operand(node, run);
}

static struct cel_value map_optional(const struct cel_node *node, struct cel_run *run)
{
    struct cel_value optional = cel_operand(node, 0, run);
    if (optional.kind != KIND_OPTIONAL)
        return cel_misfit(optional);
    if (optional.length == 0)
        return optional;
    run->variables[node->slot] = *optional.items;
    struct cel_value mapped = last_operand(node, run);
    return node->macro->operands[2] == 'e' ? cel_some(run, mapped) : mapped;
}

static struct cel_value or_else(const struct cel_node *node, struct cel_run *run)
{
    struct cel_value optional = cel_operand(node, 0, run);
    if (optional.kind != KIND_OPTIONAL)
        return optional;
    if (optional.length == 0)
        return last_operand(node, run);
    return node->macro->operands[1] == 'o' ? optional : *optional.items;
}

static const struct cel_macro macros[] = {
    { ".all", "rxb", KIND_BOOL, all },
    { ".all", "rxxb", KIND_BOOL, all },
    { ".exists", "rxb", KIND_BOOL, exists },
    { ".exists", "rxxb", KIND_BOOL, exists },
    { ".exists_one", "rxb", KIND_BOOL, exists_one },
    { ".exists_one", "rxxb", KIND_BOOL, exists_one },
    { ".existsOne", "rxxb", KIND_BOOL, exists_one },
    { ".filter", "rxb", KIND_LIST, to_list },
    { ".map", "rxe", KIND_LIST, to_list },
    { ".map", "rxbe", KIND_LIST, to_list },
    { ".transformList", "rxxe", KIND_LIST, to_list },
    { ".transformList", "rxxbe", KIND_LIST, to_list },
    { ".transformMap", "rxxe", KIND_MAP, to_map },
    { ".transformMap", "rxxbe", KIND_MAP, to_map },
    { ".transformMapEntry", "rxxe", KIND_MAP, merge_maps },
    { ".transformMapEntry", "rxxbe", KIND_MAP, merge_maps },
    { "cel.bind", "x=*", KIND_ANY, bind },
    { ".optMap", "oxe", KIND_OPTIONAL, map_optional },
    { ".optFlatMap", "oxo", KIND_OPTIONAL, map_optional },
    { ".or", "oo", KIND_OPTIONAL, or_else },
    { ".orValue", "o*", KIND_ANY, or_else },
};

const struct cel_macro *cel_find_macro(const char *name, size_t n_operands)
{
    for (const struct cel_macro *macro = macros; macro < macros + ARRAY_LEN(macros); macro++)
        if (string_equals(macro->name, name) && (n_operands == 0 || strlen(macro->operands) == n_operands))
            return macro;
    return NULL;
}
