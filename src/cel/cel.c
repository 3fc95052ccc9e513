#include "cel/cel.h"

#include "cel/tree.h"
#include "cel/utf8.h"

enum {
    CONSTANTS_MOST_COST = 16384, /* Which bounds the memory that a program keeps for them. */
    SCRATCH_VALUES = 256
};

struct cel_program {
    const struct cel_node *root;
    size_t n_slots;
    struct arena arena;
};

bool cel_reject(const struct cel_compiler *compiler, size_t offset, const char *format, ...)
{
    size_t line = 1, line_start = 0;
    for (size_t i = 0; i < offset; i++)
        if (compiler->source[i] == '\n') {
            line++;
            line_start = i + 1;
        }
    va_list arguments;
    va_start(arguments, format);
    cleanup_free char *cause = xvasprintf(format, arguments);
    va_end(arguments);
    error_format(compiler->err, "line %zu, column %zu: %s", line,
                 utf8_count(compiler->source + line_start, offset - line_start) + 1, cause);
    return false;
}

static bool check_text(const struct cel_compiler *compiler)
{
    size_t length = strnlen(compiler->source, CEL_LONGEST + 1);
    if (length > CEL_LONGEST)
        return cel_reject(compiler, CEL_LONGEST, "the expression is longer than %d bytes", CEL_LONGEST);
    size_t valid = utf8_valid_length(compiler->source, length);
    return valid == length || cel_reject(compiler, valid, "the expression is not UTF-8");
}

struct cel_program *cel_compile(const char *expression, struct error *err)
{
    struct cel_compiler compiler = { .source = expression, .run.most_cost = CONSTANTS_MOST_COST, .err = err };
    struct cel_node *root = check_text(&compiler) ? cel_parse(&compiler) : NULL;
    if (!root || !cel_check(&compiler, root)) {
        arena_free(&compiler.run.arena);
        return NULL;
    }
    struct cel_program *program = arena_new(&compiler.run.arena, struct cel_program);
    *program = (struct cel_program){ root, compiler.n_slots, compiler.run.arena };
    return program;
}

void cel_destroy(struct cel_program *program)
{
    if (program)
        arena_free(&program->arena);
}

enum cel_outcome cel_evaluate(const struct cel_program *program, const struct device *device, int64_t *cost,
                              struct error *err)
{
    struct cel_value scratch[SCRATCH_VALUES];
    struct cel_run run = {
        .device = device, .most_cost = CEL_MOST_COST, .scratch = (char *)scratch, .scratch_left = sizeof(scratch)
    };
    run.variables = cel_allocate_values(&run, program->n_slots);
    struct cel_value result = program->root->evaluate(program->root, &run);
    result = run.fatal ? cel_stopped(&run) : result;
    if (cel_failed(result))
        error_format(err, "%s", result.text);
    else if (result.kind != KIND_BOOL)
        error_format(err, "CEL result of type %s could not be converted to bool", cel_kind_name(result.kind));
    *cost += run.cost < CEL_MOST_COST ? run.cost : CEL_MOST_COST;
    if (run.arena.block)
        arena_free(&run.arena);
    return result.kind != KIND_BOOL ? CEL_ERROR : result.number ? CEL_TRUE : CEL_FALSE;
}
