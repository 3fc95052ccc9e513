/* Device selectors. Each is refused with a position, or gives the same outcome twice within the limit on cost.
 * Each input is tried as a regular expression too. */
#include "../unit/cel/sample_device.h"
#include "base/text.h"
#include "cel/cel.h"
#include "fuzz.h"

static void try_expression(const char *expression, const struct device *device)
{
    struct error err = { 0 };
    struct cel_program *program = cel_compile(expression, &err);
    if (!program) {
        assert(string_starts_with(err.message, "line "));
        return;
    }
    int64_t cost = 0, cost_again = 0;
    enum cel_outcome outcome = cel_evaluate(program, device, &cost, &err);
    assert(cost >= 0 && cost <= CEL_MOST_COST);
    assert((outcome == CEL_ERROR) == (*err.message != '\0'));
    assert(cel_evaluate(program, device, &cost_again, &err) == outcome && cost_again == cost);
    cel_destroy(program);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cleanup_arena struct arena arena = { 0 };
    struct device device = sample_device(&arena);
    const char *text = arena_strndup(&arena, (const char *)data, size);
    try_expression(text, &device);
    try_expression(arena_printf(&arena, "'aaab É\\n1'.findAll(r'''%s''') == []", text), &device);
    return 0;
}
