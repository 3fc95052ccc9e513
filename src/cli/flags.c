#include "cli/flags.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/vec.h"
#include "document/document.h"

struct parser {
    const struct flag_group *groups;
    void *options;
    char *const *next;
    struct flag_remainder *remainder;
    size_t n_arguments, n_ignored;
    struct arena *arena;
    struct error *err;
};

struct match {
    const struct flag_group *group;
    const struct flag *flag; /* NULL if there is none. */
};

static struct match find_flag(const struct flag_group *groups, const char *name, char letter)
{
    for (const struct flag_group *group = groups; group->title; group++)
        for (const struct flag *flag = group->flags; flag->name; flag++)
            if (name ? string_equals(flag->name, name) : flag->letter == letter)
                return (struct match){ group, flag };
    return (struct match){ 0 };
}

static int fail_unknown(const struct parser *parser, const char *dashes, const char *name)
{
    VEC(const char *) names = { 0 };
    for (const struct flag_group *group = parser->groups; group->title; group++)
        for (const struct flag *flag = group->flags; flag->name; flag++)
            vec_push(&names, arena_printf(parser->arena, "--%s", flag->name));
    vec_push(&names, NULL);
    struct suggestion hint = suggest(arena_printf(parser->arena, "--%s", name), names.items);
    vec_free(&names);
    return error_set(parser->err, "unknown flag %s%.100s; %s", dashes, name, hint.text);
}

static int convert(const struct flag *flag, struct flag_value *value, struct error *err)
{
    const char *text = value->text;
    char *end;
    switch (flag->type) {
    case FLAG_SWITCH:
        if (flag->choices && name_index(text, flag->choices) >= 0)
            break;
        value->on = name_index(text, NAMES("1", "t", "T", "true", "True", "TRUE")) >= 0;
        if (!value->on && name_index(text, NAMES("0", "f", "F", "false", "False", "FALSE")) < 0)
            return error_set(err, "expected true or false");
        break;
    case FLAG_INTEGER:
        if (!string_to_int64(text, &value->number) || value->number < flag->least || value->number > flag->most)
            return error_set(err, "expected a whole number from %" PRId64 " to %" PRId64, flag->least, flag->most);
        break;
    case FLAG_REAL:
        value->real = strtod(text, &end);
        if (end == text || *end || !__builtin_isfinite(value->real))
            return error_set(err, "expected a number");
        break;
    case FLAG_DURATION:
        if (!duration_parse(text, &value->number))
            return error_set(err, "expected a duration with a unit, such as 15s, 1m30s or 500ms");
        if (value->number <= 0 && flag->effect == FLAG_STORED)
            return error_set(err, "expected a duration above zero");
        break;
    case FLAG_CHOICE:
        value->number = name_index(text, flag->choices);
        if (value->number < 0)
            return error_set(err, "%s", suggest(text, flag->choices).text);
        break;
    case FLAG_TEXT:
        if (!*text && flag->least > 0)
            return error_set(err, "it may not be empty");
        break;
    }
    return 0;
}

static void store(const struct parser *parser, struct flag_value *stored, struct flag_value value)
{
    value.all = stored->all ? stored->all : arena_array(parser->arena, const char *, parser->n_arguments + 1);
    size_t count = 0;
    while (value.all[count])
        count++;
    value.all[count] = value.text;
    *stored = value;
}

/* `attached` is the value that came in the same argument as the flag, or NULL. */
static int take_flag(struct parser *parser, struct match match, const char *attached)
{
    const struct flag *flag = match.flag;
    if (flag->effect == FLAG_REFUSED)
        return error_set(parser->err, "--%s is not supported: %s", flag->name, flag->help);
    struct flag_value value = { .given = true, .text = attached };
    if (!attached)
        value.text = flag->type == FLAG_SWITCH ? "true" : *parser->next++;
    if (!value.text)
        return error_set(parser->err, "--%s needs a value", flag->name);
    if (convert(flag, &value, parser->err) < 0)
        return error_wrap(parser->err, "invalid value \"%.100s\" for --%s", value.text, flag->name);
    if (flag->effect == FLAG_IGNORED)
        parser->remainder->ignored[parser->n_ignored++] = flag;
    else
        store(parser, (struct flag_value *)(void *)((char *)parser->options + match.group->offset + flag->offset),
              value);
    return 0;
}

static const char *name_in(struct arena *arena, const char *argument)
{
    return arena_strndup(arena, argument, strcspn(argument, "="));
}

static int parse_long(struct parser *parser, const char *argument)
{
    const char *name = name_in(parser->arena, argument), *equals = strchr(argument, '=');
    struct match match = find_flag(parser->groups, name, 0);
    return match.flag ? take_flag(parser, match, equals ? equals + 1 : NULL) : fail_unknown(parser, "--", name);
}

/* -v=4, -v 4 and -v4. A long name after one dash is a slip, and not a letter with a value. */
static int parse_short(struct parser *parser, const char *argument)
{
    const char *name = name_in(parser->arena, argument), *rest = argument + 1;
    struct match match = find_flag(parser->groups, NULL, *argument);
    if (!match.flag ||
        (strlen(name) > 1 && (match.flag->type == FLAG_SWITCH || find_flag(parser->groups, name, 0).flag)))
        return fail_unknown(parser, "-", name);
    return take_flag(parser, match, *rest == '=' ? rest + 1 : *rest ? rest : NULL);
}

int flags_parse(const struct flag_group *groups, void *options, char *const *arguments,
                struct flag_remainder *remainder, struct arena *arena, struct error *err)
{
    size_t count = 0, n_operands = 0;
    while (arguments[count])
        count++;
    remainder->operands = arena_array(arena, const char *, count + 1);
    remainder->ignored = arena_array(arena, const struct flag *, count + 1);

    struct parser parser = { .groups = groups,
                             .options = options,
                             .next = arguments,
                             .n_arguments = count,
                             .remainder = remainder,
                             .arena = arena,
                             .err = err };
    bool flags_ended = false;
    while (*parser.next) {
        const char *argument = *parser.next++;
        if (flags_ended || argument[0] != '-' || !argument[1])
            remainder->operands[n_operands++] = argument;
        else if (string_equals(argument, "--"))
            flags_ended = true;
        else if ((argument[1] == '-' ? parse_long(&parser, argument + 2) : parse_short(&parser, argument + 1)) < 0)
            return -1;
    }
    return 0;
}

enum {
    HELP_WIDTH = 100,
    HELP_COLUMN = 32
};

/* Continues a line that has reached `column`, and ends it. */
static void print_wrapped(FILE *out, const char *text, int column, int indent)
{
    if (column >= indent) {
        fputc('\n', out);
        column = 0;
    }
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > HELP_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        column += fprintf(out, "%*s%.*s", column < indent ? indent - column : 1, "", length, text);
        text += length + (text[length] == ' ');
    }
    fputc('\n', out);
}

static void print_flag(FILE *out, const struct flag *flag)
{
    int column = flag->letter ? fprintf(out, "  -%c, ", flag->letter) : fprintf(out, "      ");
    column += fprintf(out, "--%s", flag->name);
    if (flag->placeholder)
        column += fprintf(out, " %s", flag->placeholder);
    print_wrapped(out, flag->help, column, HELP_COLUMN);
}

char *flags_name_ignored(const struct flag_group *group)
{
    struct text names = { 0 };
    for (const struct flag *flag = group->flags; flag->name; flag++)
        if (flag->effect == FLAG_IGNORED)
            text_printf(&names, "%s--%s", names.length ? ", " : "", flag->name);
    return text_take(&names);
}

static void print_group(FILE *out, const struct flag_group *group)
{
    fprintf(out, "\n%s:\n", group->title);
    for (const struct flag *flag = group->flags; flag->name; flag++)
        if (flag->effect == FLAG_STORED)
            print_flag(out, flag);
    cleanup_free char *ignored = flags_name_ignored(group);
    if (*ignored)
        print_wrapped(out, ignored, 0, 2);
}

void command_print_help(const struct command *command, FILE *out)
{
    for (const char *const *line = command->description; *line; line++)
        fprintf(out, "%s\n", *line);
    for (const char *const *line = command->usage; *line; line++)
        fprintf(out, "%s %s\n", line == command->usage ? "\nUsage:" : "      ", *line);
    fputs(command->subcommands ? "\nCommands:\n" : "", out);
    for (const struct command *const *each = command->subcommands; each && *each; each++)
        fprintf(out, "  %-9s %s\n", (*each)->name, (*each)->summary);
    for (const struct flag_group *group = command->groups; group->title; group++)
        print_group(out, group);
}
