#include "api/selector.h"
#include "unit.h"

static const struct row {
    const char *name, *parsed, *error;
} rows[] = {
    { "pool=batch", "pool=batch", NULL },
    { " a.io/b == c , !spot,gpu ", "a.io/b=c,!spot,gpu", NULL },
    { "tier in (a, b),zone notin (c,d),x!=", "tier in (a,b),zone notin (c,d),x!=", NULL },
    { "cores>8,cores<64", "cores>8,cores<64", NULL },
    { "pool:batch", NULL, "expected an operator or \",\" at column 5" },
    { "a=b,", NULL, "expected a label's name at column 5" },
    { "a in (b", NULL, "expected \",\" or \")\" at column 8" },
    { "a in b", NULL, "expected \"(\" at column 6" },
    { "a>b", NULL, "expected a whole number to end at column 4" },
    { "a=-b", NULL, "expected a valid label value to end at column 5" },
};

static void check(void **state)
{
    const struct row *row = *state;
    cleanup_arena struct arena arena = { 0 };
    struct error err = { "" };
    const struct selector *selector = selector_parse(row->name, &arena, &err);
    assert_string_equal(selector ? selector->text : err.message, row->parsed ? row->parsed : row->error);
}

int main(void)
{
    return run_rows(rows, check);
}
