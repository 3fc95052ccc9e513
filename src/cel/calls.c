/* calls.c: chooses among a function's overloads, first by the checker's types and then by the values. */
#include "base/vec.h"
#include "cel/tree.h"

static const struct cel_overload *const tables[] = {
    cel_operators,       cel_conversions,        cel_string_functions,   cel_list_functions,
    cel_regex_functions, cel_optional_functions, cel_quantity_functions, cel_semver_functions,
};

#define for_each_overload(overload, wanted)                                                   \
    for (size_t table = 0; table < ARRAY_LEN(tables); table++)                                \
        for (const struct cel_overload *overload = tables[table]; overload->name; overload++) \
            if (string_equals(overload->name, (wanted)))

bool cel_function_exists(const char *name)
{
    for_each_overload(overload, name) return true;
    return false;
}

static bool takes_values(const char *parameters, const struct cel_value *args)
{
    for (; *parameters; parameters++, args++)
        if (*parameters != args->kind && *parameters != KIND_ANY)
            return false;
    return true;
}

static struct cel_value evaluate_call(const struct cel_node *node, struct cel_run *run)
{
    struct cel_call call = { .run = run, .node = node, .n_args = node->n_operands };
    size_t bytes = 0;
    for (size_t i = 0; i < call.n_args; i++) {
        struct cel_value arg = call.args[i] = cel_operand(node, i, run);
        if (cel_failed(arg))
            return arg;
        bytes += arg.kind == KIND_STRING || arg.kind == KIND_BYTES || arg.kind == KIND_SEMVER ? arg.length : 0;
    }
    /* This pays for a pass over the text, so that only functions that do more need to charge. */
    if (!cel_charge(run, bytes / CEL_BYTES_PER_COST))
        return cel_stopped(run);
    for (const struct cel_overload **overload = node->overloads; *overload; overload++)
        if (takes_values((*overload)->parameters, call.args)) {
            call.variant = (*overload)->variant;
            return (*overload)->function(&call);
        }
    return cel_no_overload();
}

static bool kinds_agree(char a, char b)
{
    return a == b || a == KIND_ANY || b == KIND_ANY;
}

static bool takes_types(const struct cel_overload *overload, const struct cel_node *call)
{
    if (strlen(overload->parameters) != call->n_operands)
        return false;
    for (size_t i = 0; i < call->n_operands; i++)
        if (!kinds_agree(overload->parameters[i], call->operands[i]->type.kind))
            return false;
    if (!string_equals(call->name, "==") && !string_equals(call->name, "!="))
        return true;
    char left = call->operands[0]->type.kind, right = call->operands[1]->type.kind;
    return kinds_agree(left, right) || left == KIND_NULL || right == KIND_NULL;
}

static bool reject_types(const struct cel_compiler *compiler, const struct cel_node *call)
{
    cleanup_text struct text types = { 0 };
    for (size_t i = 0; i < call->n_operands; i++)
        text_join(&types, ", ", cel_kind_name(call->operands[i]->type.kind));
    return cel_reject(compiler, call->offset, "found no matching overload for '%s' applied to (%s)",
                      call->name + (*call->name == '.'), text_string(&types));
}

bool cel_resolve_call(struct cel_compiler *compiler, struct cel_node *call)
{
    VEC(const struct cel_overload *) found = { 0 };
    for_each_overload(overload, call->name)
    {
        if (!takes_types(overload, call))
            continue;
        call->type.kind =
            (char)(found.count == 0 || call->type.kind == (char)overload->result ? overload->result : KIND_ANY);
        vec_push(&found, overload);
    }
    if (found.count == 0)
        return reject_types(compiler, call);
    vec_push(&found, NULL);
    call->overloads = arena_copy(&compiler->run.arena, found.items, found.count * sizeof(*found.items));
    call->evaluate = evaluate_call;
    vec_free(&found);
    return true;
}
