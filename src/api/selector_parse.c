/* Label selectors as kubectl's --selector spells them. */
#include <ctype.h>

#include "api/selector.h"

struct parser {
    const char *next;
    struct arena *arena;
    size_t most_values;
};

static bool take(struct parser *parser, const char *token)
{
    parser->next += strspn(parser->next, " \t");
    bool found = string_starts_with(parser->next, token);
    parser->next += found ? strlen(token) : 0;
    return found;
}

static const char *take_word(struct parser *parser)
{
    take(parser, "");
    const char *start = parser->next;
    while (isalnum((unsigned char)*parser->next) || (*parser->next && strchr("-_./", *parser->next)))
        parser->next++;
    return arena_strndup(parser->arena, start, parser->next - start);
}

/* Each of these returns what it expected, if it did not find that. */
static const char *take_values(struct parser *parser, struct requirement *requirement, bool in_brackets)
{
    if (in_brackets && !take(parser, "("))
        return "\"(\"";
    requirement->values = arena_array(parser->arena, const char *, in_brackets ? parser->most_values : 1);
    do {
        const char *value = requirement->values[requirement->n_values++] = take_word(parser);
        if (!label_value_is_valid(value))
            return "a valid label value to end";
    } while (in_brackets && take(parser, ","));
    return !in_brackets || take(parser, ")") ? NULL : "\",\" or \")\"";
}

static const char *take_requirement(struct parser *parser, struct requirement *requirement)
{
    static const struct {
        const char *sign;
        enum match_operator op;
    } operators[] = { { "==", MATCH_IN },  { "=", MATCH_IN },  { "!=", MATCH_NOT_IN },   { ">", MATCH_GREATER },
                      { "<", MATCH_LESS }, { "in", MATCH_IN }, { "notin", MATCH_NOT_IN } };
    requirement->op = take(parser, "!") ? MATCH_DOES_NOT_EXIST : MATCH_EXISTS;
    requirement->key = take_word(parser);
    if (!*requirement->key)
        return "a label's name";
    for (size_t i = 0; i < ARRAY_LEN(operators) && requirement->op == MATCH_EXISTS; i++) {
        if (!take(parser, operators[i].sign))
            continue;
        requirement->op = operators[i].op;
        const char *expected = take_values(parser, requirement, isalpha((unsigned char)operators[i].sign[0]));
        if (!expected && requirement->op >= MATCH_GREATER &&
            !string_to_int64(requirement->values[0], &requirement->bound))
            return "a whole number to end";
        return expected;
    }
    return NULL;
}

const struct selector *selector_parse(const char *text, struct arena *arena, struct error *err)
{
    enum {
        LONGEST = 4096
    };
    if (strlen(text) > LONGEST) {
        error_format(err, "a selector may be %d bytes long at most", LONGEST);
        return NULL;
    }
    cleanup_arena struct arena scratch = { 0 };
    struct parser parser = { text, &scratch, strlen(text) + 1 };
    struct requirement *requirements = arena_array(&scratch, struct requirement, parser.most_values);
    size_t count = 0;
    const char *expected;
    do
        expected = take_requirement(&parser, &requirements[count++]);
    while (!expected && take(&parser, ","));
    if (!expected && !*parser.next)
        return selector_from_requirements(requirements, count, arena);
    error_format(err, "expected %s at column %td", string_or(expected, "an operator or \",\""), parser.next - text + 1);
    return NULL;
}
