#include <inttypes.h>

#include "base/text.h"
#include "cli/flags.h"
#include "unit.h"

struct options {
    struct flag_value level, elect, name, rate, wait, mode;
};

#define INTO(member) .offset = offsetof(struct options, member)

static const char *const modes[] = { "spread", "pack", NULL };
static const struct flag flags[] = {
    { "v", FLAG_INTEGER, "LEVEL", "Detail.", INTO(level), .letter = 'v', .most = 10 },
    { "elect", FLAG_SWITCH, NULL, "Vote.", INTO(elect), .letter = 'e' },
    { "name", FLAG_TEXT, "NAME", "Who.", INTO(name), .letter = 'n', .least = 1 },
    { "rate", FLAG_REAL, "N", "Pace.", INTO(rate) },
    { "wait", FLAG_DURATION, "DURATION", "Pause.", INTO(wait) },
    { "mode", FLAG_CHOICE, "NAME", "How.", INTO(mode), .choices = modes },
    { "spare", FLAG_SWITCH, NULL, "harmless", .effect = FLAG_IGNORED },
    { "gates", FLAG_TEXT, NULL, "there are none", .effect = FLAG_REFUSED },
    { 0 },
};

static const struct row {
    const char *name; /* The command line. */
    const char *want; /* What was understood, or the error. */
} rows[] = {
    { "-v=4", "v=4" },
    { "-v 4", "v=4" },
    { "-v4", "v=4" },
    { "--v=4", "v=4" },
    { "--v 1 -v 4", "v=4" },
    { "--elect", "elect=1" },
    { "-e --elect=False", "elect=0" },
    { "--elect false", "elect=1 [false]" },
    { "--name=a=b", "name=a=b" },
    { "--name --elect", "name=--elect" },
    { "--rate 2.5 --wait=1m30s --mode pack", "rate=2.5 wait=90000000 mode=1" },
    { "a -v 1 - -- --elect", "v=1 [a] [-] [--elect]" },
    { "--spare --spare=0", "(spare) (spare)" },
    { "--spare=maybe", "invalid value \"maybe\" for --spare: expected true or false" },
    { "--gates=A=true", "--gates is not supported: there are none" },
    { "--nmae=a", "unknown flag --nmae; did you mean \"--name\"?" },
    { "-name=a", "unknown flag -name; did you mean \"--name\"?" },
    { "-elect", "unknown flag -elect; did you mean \"--elect\"?" },
    { "--name", "--name needs a value" },
    { "--name=", "invalid value \"\" for --name: it may not be empty" },
    { "-v 11", "invalid value \"11\" for --v: expected a whole number from 0 to 10" },
    { "--rate=nan", "invalid value \"nan\" for --rate: expected a number" },
    { "--wait=0s", "invalid value \"0s\" for --wait: expected a duration above zero" },
    { "--mode=pak", "invalid value \"pak\" for --mode: did you mean \"pack\"?" },
};

static void describe(struct text *out, const struct options *options, const struct flag_remainder *rest)
{
    for (const struct flag *flag = flags; flag->effect == FLAG_STORED; flag++) {
        const struct flag_value *value = (const void *)((const char *)options + flag->offset);
        if (!value->given)
            continue;
        text_join(out, " ", flag->name);
        if (flag->type == FLAG_TEXT)
            text_printf(out, "=%s", value->text);
        else if (flag->type == FLAG_REAL)
            text_printf(out, "=%g", value->real);
        else
            text_printf(out, "=%" PRId64, flag->type == FLAG_SWITCH ? value->on : value->number);
    }
    for (const char **operand = rest->operands; *operand; operand++)
        text_printf(out, "%s[%s]", out->length ? " " : "", *operand);
    for (const struct flag **ignored = rest->ignored; *ignored; ignored++)
        text_printf(out, "%s(%s)", out->length ? " " : "", (*ignored)->name);
}

static void check_row(void **state)
{
    const struct row *row = *state;
    cleanup_arena struct arena arena = { 0 };
    char *arguments[10] = { 0 }, *line = arena_strdup(&arena, row->name);
    for (size_t i = 0; line; i++)
        arguments[i] = strsep(&line, " ");

    struct options options = { 0 };
    struct flag_remainder rest;
    struct error err;
    cleanup_text struct text got = { 0 };
    if (flags_parse((struct flag_group[]){ { "All", flags, 0 }, { 0 } }, &options, arguments, &rest, &arena, &err) < 0)
        text_add(&got, err.message);
    else
        describe(&got, &options, &rest);
    assert_string_equal(text_string(&got), row->want);
}

int main(void)
{
    return run_rows(rows, check_row);
}
