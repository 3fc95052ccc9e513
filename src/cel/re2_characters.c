/* re2_characters.c: literals, escapes and classes. Classes are spelt out as ranges, since PCRE2's own differ. */
#include <ctype.h>

#include "cel/re2.h"
#include "cel/utf8.h"

enum {
    LAST_CODE = 0x10FFFF
};

/* `ranges` has the first and last character of each, in order. \1 as a first character stands for NUL. */
static const struct named_class {
    const char *name, *negated_name, *ranges;
} classes[] = {
    { "\\d", "\\D", "09" },
    { "\\s", "\\S", "\t\n\f\r  " },
    { "\\w", "\\W", "09AZ__az" },
    { "[:alnum:]", "[:^alnum:]", "09AZaz" },
    { "[:alpha:]", "[:^alpha:]", "AZaz" },
    { "[:ascii:]", "[:^ascii:]", "\1\177" },
    { "[:blank:]", "[:^blank:]", "\t\t  " },
    { "[:cntrl:]", "[:^cntrl:]", "\1\37\177\177" },
    { "[:digit:]", "[:^digit:]", "09" },
    { "[:graph:]", "[:^graph:]", "!~" },
    { "[:lower:]", "[:^lower:]", "az" },
    { "[:print:]", "[:^print:]", " ~" },
    { "[:punct:]", "[:^punct:]", "!/:@[`{~" },
    { "[:space:]", "[:^space:]", "\t\r  " },
    { "[:upper:]", "[:^upper:]", "AZ" },
    { "[:word:]", "[:^word:]", "09AZ__az" },
    { "[:xdigit:]", "[:^xdigit:]", "09AFaf" },
};

static void put_range(struct re2_reader *reader, int32_t first, int32_t last)
{
    if (!utf8_encodes(first) || !utf8_encodes(last))
        re2_unsupported(reader, "surrogates");
    if (reader->flags & RE2_CASELESS && last >= first)
        reader->result.n_folded += (size_t)(last - first) + 1;
    text_printf(&reader->result.pattern, "\\x{%x}", (unsigned)first);
    if (last != first)
        text_printf(&reader->result.pattern, "-\\x{%x}", (unsigned)last);
}

static void put_ranges(struct re2_reader *reader, const char *ranges, bool negated)
{
    int32_t gap = 0;
    for (const unsigned char *range = (const unsigned char *)ranges; *range; range += 2) {
        int32_t first = range[0] == 1 ? 0 : range[0];
        if (!negated)
            put_range(reader, first, range[1]);
        else if (gap < first)
            put_range(reader, gap, first - 1);
        gap = range[1] + 1;
    }
    if (negated)
        put_range(reader, gap, LAST_CODE);
}

static bool named_class(struct re2_reader *reader, bool in_brackets)
{
    for (const struct named_class *class = classes; class < classes + ARRAY_LEN(classes); class ++) {
        bool negated = re2_take(reader, class->negated_name);
        if (!negated && !re2_take(reader, class->name))
            continue;
        /* RE2 folds case before it negates, and PCRE2 would fold the gaps. */
        if (in_brackets && negated && reader->flags & RE2_CASELESS)
            re2_unsupported(reader, "a negated class inside brackets under (?i)");
        text_add(&reader->result.pattern, in_brackets ? "" : negated ? "[^" : "[");
        put_ranges(reader, class->ranges, negated && in_brackets);
        text_add(&reader->result.pattern, in_brackets ? "" : "]");
        return true;
    }
    return false;
}

static bool unicode_class(struct re2_reader *reader)
{
    static const char *const categories[] = { "Cc", "Cf", "Co", "L",  "Ll", "Lm", "Lo", "Lt", "Lu", "M",  "Mc", "Me",
                                              "Mn", "N",  "Nd", "Nl", "No", "P",  "Pc", "Pd", "Pe", "Pf", "Pi", "Po",
                                              "Ps", "S",  "Sc", "Sk", "Sm", "So", "Z",  "Zl", "Zp", "Zs" };
    bool negated = re2_take(reader, "\\P");
    if (!negated && !re2_take(reader, "\\p"))
        return false;
    if (reader->flags & RE2_CASELESS)
        re2_unsupported(reader, "\\p under (?i)");
    bool braced = re2_take(reader, "{");
    negated ^= braced && re2_take(reader, "^");
    for (size_t i = 0; i < ARRAY_LEN(categories); i++) {
        const char *start = reader->at;
        if (re2_take(reader, categories[i]) && (braced ? re2_take(reader, "}") : !categories[i][1])) {
            text_printf(&reader->result.pattern, "\\%c{%s}", negated ? 'P' : 'p', categories[i]);
            return true;
        }
        reader->at = start;
    }
    re2_unsupported(reader, "\\p with anything but a general category");
    return true;
}

static size_t count_digits(const struct re2_reader *reader, int base, size_t most)
{
    size_t count = 0;
    for (const char *at = reader->at; count < most && utf8_escaped_code(&at, reader->end, 1, base) >= 0;)
        count++;
    return count;
}

/* What follows a backslash, or -1. */
static int64_t escaped_code(struct re2_reader *reader)
{
    static const char letters[] = "afnrtv", meanings[] = "\a\f\n\r\t\v";
    size_t n_octal = count_digits(reader, 8, 3);
    if (n_octal > 1 || re2_sees(reader, "0"))
        return utf8_escaped_code(&reader->at, reader->end, n_octal, 8);
    if (re2_take(reader, "x{")) {
        size_t n_hex = count_digits(reader, 16, SIZE_MAX);
        int64_t code = utf8_escaped_code(&reader->at, reader->end, n_hex, 16);
        return n_hex > 0 && re2_take(reader, "}") ? code : -1;
    }
    if (re2_take(reader, "x"))
        return utf8_escaped_code(&reader->at, reader->end, 2, 16);
    if (reader->at == reader->end)
        return -1;
    unsigned char letter = (unsigned char)*reader->at++;
    const char *known = letter ? strchr(letters, letter) : NULL;
    return known ? meanings[known - letters] : isalnum(letter) || !isascii(letter) ? -1 : letter;
}

static int32_t read_code(struct re2_reader *reader)
{
    int64_t code = reader->at == reader->end                    ? -1
                   : !reader->quoting && re2_take(reader, "\\") ? escaped_code(reader)
                                                                : utf8_next(&reader->at, reader->end);
    if (code >= 0 && code <= LAST_CODE)
        return (int32_t)code;
    re2_invalid(reader, "invalid escape sequence");
    return 0;
}

static void bracket_member(struct re2_reader *reader)
{
    if (named_class(reader, true) || unicode_class(reader))
        return;
    if (re2_sees(reader, "[:") && memmem(reader->at + 2, (size_t)(reader->end - reader->at) - 2, ":]", 2))
        re2_invalid(reader, "invalid character class range");
    int32_t first = read_code(reader),
            last = !re2_sees(reader, "-]") && re2_take(reader, "-") ? read_code(reader) : first;
    if (last < first)
        re2_invalid(reader, "invalid character class range");
    put_range(reader, first, last);
}

static void brackets(struct re2_reader *reader)
{
    text_add(&reader->result.pattern, re2_take(reader, "^") ? "[^" : "[");
    do {
        if (reader->at == reader->end) {
            re2_invalid(reader, "missing closing ]");
            return;
        }
        bracket_member(reader);
    } while (!re2_take(reader, "]"));
    text_add(&reader->result.pattern, "]");
}

void re2_character(struct re2_reader *reader)
{
    if (!reader->quoting && re2_take(reader, "[")) {
        brackets(reader);
    } else if (reader->quoting || (!named_class(reader, false) && !unicode_class(reader))) {
        int32_t code = read_code(reader);
        put_range(reader, code, code);
    }
}
