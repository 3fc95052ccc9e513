/* re2.c: the structure of a pattern: alternatives, groups, flags, anchors and repetition. */
#include "cel/re2.h"

#include <ctype.h>

enum {
    UNBOUNDED = -1
};

struct piece {
    bool may_be_empty;
    int repeats; /* The largest product of nested counts. */
};

static struct piece alternatives(struct re2_reader *reader);

void re2_invalid(struct re2_reader *reader, const char *problem)
{
    if (!reader->result.problem)
        reader->result.problem = problem;
    reader->at = reader->end;
}

void re2_unsupported(struct re2_reader *reader, const char *what)
{
    reader->result.is_valid |= !reader->result.problem;
    re2_invalid(reader, what);
}

static void put(struct re2_reader *reader, const char *text)
{
    text_add(&reader->result.pattern, text);
}

static bool read_count(struct re2_reader *reader, int *count)
{
    const char *start = reader->at;
    for (*count = 0; reader->at < reader->end && isdigit((unsigned char)*reader->at); reader->at++)
        *count = *count > RE2_MOST_REPEATS ? *count : *count * 10 + (*reader->at - '0');
    return reader->at > start && (*start != '0' || reader->at == start + 1);
}

/* A brace that starts no well-formed count is a literal. */
static bool read_repetition(struct re2_reader *reader, int *least, int *most)
{
    const char *start = reader->at;
    *least = re2_sees(reader, "+");
    *most = re2_sees(reader, "?") ? 1 : UNBOUNDED;
    if (reader->quoting)
        return false;
    if (re2_take(reader, "*") || re2_take(reader, "+") || re2_take(reader, "?"))
        return true;
    if (re2_take(reader, "{") && read_count(reader, least)) {
        if (re2_take(reader, ",}"))
            return true;
        *most = *least;
        if ((!re2_take(reader, ",") || read_count(reader, most)) && re2_take(reader, "}"))
            return true;
    }
    reader->at = start;
    return false;
}

static void repeat(struct re2_reader *reader, struct piece *piece)
{
    int least, most;
    if (!read_repetition(reader, &least, &most))
        return;
    int count = most == UNBOUNDED ? least : most;
    piece->repeats *= count > 1 ? count : 1;
    if (count < least || piece->repeats > RE2_MOST_REPEATS) {
        re2_invalid(reader, "invalid repeat count");
        piece->repeats = 1;
    }
    reader->result.most_repeats = count > reader->result.most_repeats ? count : reader->result.most_repeats;
    reader->result.loops_on_empty |= piece->may_be_empty && most == UNBOUNDED;
    piece->may_be_empty |= least == 0;
    text_printf(&reader->result.pattern, "{%d,", least);
    if (most != UNBOUNDED)
        text_printf(&reader->result.pattern, "%d", most);
    put(reader, re2_take(reader, "?") != ((reader->flags & RE2_UNGREEDY) != 0) ? "}?" : "}");
}

/* Reads what follows "(?". True if a group follows, and false if the flags hold for the rest of the present one. */
static bool read_flags(struct re2_reader *reader)
{
    static const char letters[] = "imsU";
    bool clearing = false, incomplete = false;
    while (reader->at < reader->end) {
        char letter = *reader->at++;
        const char *known = letter ? strchr(letters, letter) : NULL;
        if ((letter == ':' || letter == ')') && !incomplete)
            return letter == ':';
        if (!known && (letter != '-' || clearing))
            break;
        int flag = known ? 1 << (known - letters) : 0;
        reader->flags = clearing ? reader->flags & ~flag : reader->flags | flag;
        incomplete = !known;
        clearing |= incomplete;
    }
    re2_invalid(reader, "invalid or unsupported Perl syntax");
    return false;
}

static void skip_name(struct re2_reader *reader)
{
    const char *start = reader->at;
    while (reader->at < reader->end && (isalnum((unsigned char)*reader->at) || *reader->at == '_'))
        reader->at++;
    if (reader->at == start || !re2_take(reader, ">"))
        re2_invalid(reader, "invalid named capture");
}

/* False if it only sets flags. No function returns what a group captures, so none does. */
static bool group(struct re2_reader *reader, struct piece *piece)
{
    int outer_flags = reader->flags;
    if (re2_take(reader, "?P<") || re2_take(reader, "?<"))
        skip_name(reader);
    else if (re2_take(reader, "?") && !read_flags(reader))
        return false;
    if (++reader->depth > RE2_DEEPEST)
        re2_unsupported(reader, "groups nested more than 100 deep");
    put(reader, "(?:");
    *piece = alternatives(reader);
    put(reader, ")");
    if (!re2_take(reader, ")"))
        re2_invalid(reader, "missing closing )");
    reader->depth--;
    reader->flags = outer_flags;
    return true;
}

static bool anchor(struct re2_reader *reader)
{
    static const char *const anchors[][3] = {
        /* As written, translated, and translated under (?m). */
        { "^", "\\A", "(?<![^\\n])" }, { "$", "\\z", "(?![^\\n])" }, { "\\A", "\\A", "\\A" },
        { "\\z", "\\z", "\\z" },       { "\\b", "\\b", "\\b" },      { "\\B", "\\B", "\\B" },
    };
    for (size_t i = 0; i < ARRAY_LEN(anchors); i++)
        if (re2_take(reader, anchors[i][0])) {
            text_printf(&reader->result.pattern, "(?:%s)", anchors[i][reader->flags & RE2_MULTILINE ? 2 : 1]);
            return true;
        }
    return false;
}

static void character(struct re2_reader *reader)
{
    const char *opening = reader->flags & RE2_CASELESS ? "(?i:" : reader->single_pass ? "(?:" : "";
    put(reader, opening);
    if (!reader->quoting && re2_take(reader, "."))
        put(reader, reader->flags & RE2_DOT_ALL ? "\\p{Any}" : "[^\\n]");
    else
        re2_character(reader);
    put(reader, *opening ? ")" : "");
    reader->quoting = reader->quoting && !re2_take(reader, "\\E");
}

/* False if what it read matches nothing by itself. */
static bool atom(struct re2_reader *reader, struct piece *piece)
{
    *piece = (struct piece){ .repeats = 1 };
    if (!reader->quoting && re2_take(reader, "("))
        return group(reader, piece);
    if (!reader->quoting && re2_take(reader, "\\Q")) {
        reader->quoting = !re2_take(reader, "\\E");
        return false;
    }
    piece->may_be_empty = !reader->quoting && anchor(reader);
    if (!piece->may_be_empty)
        character(reader);
    return true;
}

static struct piece sequence(struct re2_reader *reader)
{
    struct piece whole = { .may_be_empty = true, .repeats = 1 }, piece;
    bool follows_nothing = false;
    while (reader->at < reader->end && (reader->quoting || (!re2_sees(reader, "|") && !re2_sees(reader, ")")))) {
        int least, most;
        if (read_repetition(reader, &least, &most)) {
            if (follows_nothing)
                re2_unsupported(reader, "repetition right after flags or \\Q\\E");
            re2_invalid(reader, "missing argument to repetition operator");
            break;
        }
        follows_nothing = !atom(reader, &piece);
        if (follows_nothing)
            continue;
        repeat(reader, &piece);
        whole.may_be_empty &= piece.may_be_empty;
        whole.repeats = piece.repeats > whole.repeats ? piece.repeats : whole.repeats;
    }
    return whole;
}

static struct piece alternatives(struct re2_reader *reader)
{
    struct piece whole = sequence(reader);
    while (re2_take(reader, "|")) {
        put(reader, "|");
        struct piece next = sequence(reader);
        whole.may_be_empty |= next.may_be_empty;
        whole.repeats = next.repeats > whole.repeats ? next.repeats : whole.repeats;
    }
    return whole;
}

struct re2_translation re2_translate(const char *pattern, size_t length, bool single_pass)
{
    struct re2_reader reader = { .at = pattern, .end = pattern + length, .single_pass = single_pass };
    put(&reader, single_pass ? "\\A(?s:.)*(?:" : "");
    alternatives(&reader);
    put(&reader, single_pass ? ")" : "");
    if (reader.at < reader.end)
        re2_invalid(&reader, "unexpected )");
    return reader.result;
}
