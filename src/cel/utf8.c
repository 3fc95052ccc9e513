#include "cel/utf8.h"

#include <ctype.h>

int32_t utf8_next(const char **text, const char *end)
{
    static const int32_t smallest[] = { 0, 0x80, 0x800, 0x10000 };
    unsigned char first = (unsigned char)*(*text)++;
    if (first < 0x80)
        return first;
    int more = first >= 0xF0 ? 3 : first >= 0xE0 ? 2 : 1;
    if (first < 0xC0 || first > 0xF4 || end - *text < more)
        return -1;
    int32_t code = first & (0x3F >> more);
    for (int i = 0; i < more; i++) {
        if (!utf8_continues((*text)[i]))
            return -1;
        code = code << 6 | ((*text)[i] & 0x3F);
    }
    if (code < smallest[more] || !utf8_encodes(code))
        return -1;
    *text += more;
    return code;
}

size_t utf8_put(char *out, int32_t code)
{
    static const int marks[] = { 0, 0xC0, 0xE0, 0xF0 };
    size_t more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = more; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3F));
    *out = (char)(marks[more] | code);
    return more + 1;
}

size_t utf8_valid_length(const char *text, size_t length)
{
    const char *valid = text, *end = text + length;
    for (const char *next = text; next < end && utf8_next(&next, end) >= 0;)
        valid = next;
    return (size_t)(valid - text);
}

size_t utf8_count(const char *text, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += !utf8_continues(text[i]);
    return count;
}

size_t utf8_offset(const char *text, size_t length, size_t index)
{
    for (size_t i = 0; i < length; i++)
        if (!utf8_continues(text[i]) && index-- == 0)
            return i;
    return length;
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
