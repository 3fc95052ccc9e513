#include "document/scalar.h"

#include <ctype.h>
#include <errno.h>

#include "base/text.h"

static bool is_among(const char *text, const char *const *words)
{
    for (; *words; words++)
        if (**words == *text && strcmp(*words, text) == 0)
            return true;
    return false;
}

bool scalar_is_true(const char *text)
{
    return is_among(text, NAMES("true", "True", "TRUE", "y", "Y", "yes", "Yes", "YES", "on", "On", "ON"));
}

static bool is_false(const char *text)
{
    return is_among(text, NAMES("false", "False", "FALSE", "n", "N", "no", "No", "NO", "off", "Off", "OFF"));
}

static const char *without_underscores(const char *text, struct arena *arena)
{
    if (!strchr(text, '_'))
        return text;
    char *bare = arena_alloc(arena, strlen(text)), *end = bare;
    for (; *text; text++)
        if (*text != '_')
            *end++ = *text;
    return bare;
}

/* NULL unless the text is an integer of at most 64 bits. */
static const char *integer_in_decimal(const char *text, struct arena *arena)
{
    const char *digits = text + (*text == '-' || *text == '+');
    int base = 10;
    if (digits[0] == '0' && digits[1]) {
        int prefix = tolower((unsigned char)digits[1]);
        base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : 8;
        digits += base != 8 || prefix == 'o' ? 2 : 1;
    }
    if (!*digits || digits[strspn(digits, "0123456789abcdefABCDEF")])
        return NULL;
    char *end;
    errno = 0;
    unsigned long long magnitude = strtoull(digits, &end, base);
    return errno || *end ? NULL : arena_printf(arena, "%s%llu", *text == '-' ? "-" : "", magnitude);
}

static bool is_float(const char *text)
{
    if (text[strspn(text, "0123456789+-.eE")])
        return false;
    char *end;
    return __builtin_isfinite(strtod(text, &end)) && end != text && !*end;
}

void scalar_resolve(struct value *value, struct arena *arena)
{
    const char *text = value->text;
    value->type = VALUE_STRING;
    if (is_among(text, NAMES("", "~", "null", "Null", "NULL"))) {
        value->type = VALUE_NULL;
        value->text = "";
    } else if (scalar_is_true(text) || is_false(text)) {
        value->type = VALUE_BOOL;
    } else if (strchr("0123456789+-.", *text)) {
        const char *bare = without_underscores(text, arena), *integer = integer_in_decimal(bare, arena);
        if (integer || is_float(bare)) {
            value->type = VALUE_NUMBER;
            value->text = integer ? integer : bare;
        }
    }
}
