#include "cel/utf8.h"

#include <ctype.h>
#include <unistr.h>

int32_t utf8_next(const char **text, const char *end)
{
    ucs4_t code;
    int length = u8_mbtoucr(&code, (const uint8_t *)*text, end - *text);
    *text += length < 0 ? 1 : length;
    return length < 0 ? -1 : (int32_t)code;
}

size_t utf8_put(char *out, int32_t code)
{
    return u8_uctomb((uint8_t *)out, code, UTF8_LONGEST);
}

size_t utf8_valid_length(const char *text, size_t length)
{
    const char *fault = (const char *)u8_check((const uint8_t *)text, length);
    return fault ? (size_t)(fault - text) : length;
}

size_t utf8_count(const char *text, size_t length)
{
    return u8_mbsnlen((const uint8_t *)text, length);
}

size_t utf8_offset(const char *text, size_t length, size_t index)
{
    const char *next = text, *end = text + length;
    for (; index > 0 && next < end; index--)
        utf8_next(&next, end);
    return next - text;
}

int64_t utf8_escaped_code(const char **text, const char *end, size_t count, int base)
{
    int64_t code = 0;
    for (; count > 0; count--, (*text)++) {
        int letter = *text < end ? tolower((unsigned char)**text) : 0;
        int digit = isdigit(letter) ? letter - '0' : isxdigit(letter) ? letter - 'a' + 10 : base;
        if (digit >= base || code > INT32_MAX)
            return -1;
        code = code * base + digit;
    }
    return code;
}
