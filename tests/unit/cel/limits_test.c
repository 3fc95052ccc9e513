/* Expressions at and beyond the limits on size, depth, cost and memory. */
#include "base/text.h"
#include "cel/cel.h"
#include "sample_device.h"
#include "unit.h"

#define TEN "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"
#define TOO_COSTLY "cost limit exceeded"

/* The expression is `start`, `open` so many times, `middle`, `close` as many times, and `end`. */
static const struct row {
    const char *name, *start, *open;
    int times;
    const char *middle, *close, *end;
    const char *error; /* NULL if it is true. */
} rows[] = {
    { "the longest", "", " ", CEL_LONGEST - 4, "true", "", "", NULL },
    { "too long", "", " ", CEL_LONGEST - 3, "true", "", "", "longer than 10240 bytes" },
    { "not UTF-8", "'", "\xff", 1, "' == ''", "", "", "column 2: the expression is not UTF-8" },
    { "empty", "", "", 0, "", "", "", "ends too soon" },
    { "the deepest", "", "(", 249, "true", ")", "", NULL },
    { "too deep", "", "(", 250, "true", ")", "", "nested more than 250 deep" },
    { "only brackets", "", "[{", 5000, "", "", "", "nested more than 250 deep" },
    { "many choices", "", "true?true:", 1000, "true", "", "", "nested more than 250 deep" },
    { "many signs", "", "!", 10000, "true", "", "", NULL },
    { "a long sum", "size(device.driver)", "+1", 490, " == 505", "", "", NULL },
    { "too long a sum", "1", "+1", 5000, " > 0", "", "", "more than 500 operations" },
    { "too many fields", "device", ".a", 5000, "", "", "", "more than 500 operations" },
    { "many alternatives", "", "false||", 1400, "true", "", "", NULL },
    { "loops within the cost", "", TEN ".all(x, ", 5, "x >= 0", ")", "", NULL },
    { "loops beyond the cost", "", TEN ".all(x, ", 30, "true", ")", "", TOO_COSTLY },
    { "the cost is not discarded", "", TEN ".all(x, ", 30, "true", ")", " || true", TOO_COSTLY },
    { "a string that doubles", "['a']", ".map(x, x + x)", 70, " != []", "", "", TOO_COSTLY },
    { "a list that doubles", "[[1]]", ".map(x, x + x)", 70, " != []", "", "", TOO_COSTLY },
    { "a string that squares", "['aa']", ".map(x, x.replace('', x))", 9, " != []", "", "", TOO_COSTLY },
    { "a tree that doubles", "[1]", ".map(x, [x, x])", 70, ".all(x, x == x)", "", "", TOO_COSTLY },
    { "a deep value", "[1]", ".map(x,[[[[[[[[[[[[[[[[[[[[x]]]]]]]]]]]]]]]]]]]])", 200, ".all(x, x == x)", "", "",
      NULL },
    { "a costly match", "['a']", ".map(x, x + x)", 16, "[0].matches('a*b')", "", "", TOO_COSTLY },
    { "a costly search", "'", "a", 60, "'.find('(a|aa)+b') == ''", "", "", TOO_COSTLY },
    { "a deep search", "['ab']", ".map(x, x + x)", 14, "[0].find('(a|b)*') != ''", "", "", "so much memory" },
    { "a long match", "['ab']", ".map(x, x + x)", 12, "[0].matches('^(a|b)*$')", "", "", NULL },
    { "much case to fold", "''.matches(r'(?i)[a-\\x{10ffff}]')", "", 0, "", "", "", "65536 code points" },
    { "a hard match", "!['a']", ".map(x, x + x)", 11, "[0].matches('(a+)+b')", "", "", NULL },
    { "a deep pattern", "''.matches('", "(", 101, "", ")", "')", "nested more than 100 deep" },
    { "a long pattern", "''.matches('", "a", 4097, "')", "", "", "more than 4096 bytes" },
    { "a large pattern", "''.matches('(", "a", 100, "){1000}')", "", "", "64 KiB" },
    { "many large patterns", "", "''.matches('(a|b){1000}') || ", 100, "true", "", "", "more than 1 MiB" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    cleanup_text struct text text = { 0 };
    text_add(&text, row->start);
    for (int i = 0; i <= 2 * row->times; i++)
        text_add(&text, i < row->times ? row->open : i == row->times ? row->middle : row->close);
    text_add(&text, row->end);

    cleanup_arena struct arena arena = { 0 };
    struct device device = sample_device(&arena);
    struct error err = { 0 };
    int64_t cost = 0;
    struct cel_program *program = cel_compile(text_string(&text), &err);
    enum cel_outcome outcome = program ? cel_evaluate(program, &device, &cost, &err) : CEL_ERROR;
    cel_destroy(program);
    if (row->error)
        assert_contains(err.message, row->error);
    else
        assert_string_equal(err.message, "");
    assert_int_equal(outcome, row->error ? CEL_ERROR : CEL_TRUE);
    assert_true(cost <= CEL_MOST_COST && (cost == CEL_MOST_COST) == string_equals(row->error, TOO_COSTLY));
}

int main(void)
{
    return run_rows(rows, check_row);
}
