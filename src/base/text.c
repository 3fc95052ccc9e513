#include "base/text.h"

#include <ctype.h>
#include <errno.h>

void text_add_bytes(struct text *text, const void *bytes, size_t length)
{
    if (text->length + length >= text->capacity) {
        text->capacity = (text->length + length) * 3 / 2 + 64;
        text->bytes = xreallocarray(text->bytes, text->capacity, 1);
    }
    if (length > 0)
        memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_printf(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    cleanup_free char *string = xvasprintf(format, arguments);
    va_end(arguments);
    text_add(text, string);
}

void text_join(struct text *text, const char *separator, const char *string)
{
    if (text->length > 0)
        text_add(text, separator);
    text_add(text, string);
}

/* The length of the well-formed multi-byte UTF-8 sequence at `bytes`, or 0. */
static size_t utf8_length(const unsigned char *bytes)
{
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    for (size_t i = 1; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    bool overlong = (bytes[0] == 0xe0 && bytes[1] < 0xa0) || (bytes[0] == 0xf0 && bytes[1] < 0x90);
    bool out_of_range = (bytes[0] == 0xed && bytes[1] > 0x9f) || (bytes[0] == 0xf4 && bytes[1] > 0x8f);
    return overlong || out_of_range ? 0 : length;
}

/* The character, if YAML refuses it or takes it for a line break, or a terminal may obey it; else 0. */
static unsigned unprintable(const unsigned char *bytes, size_t length)
{
    unsigned character = length > 1 ? bytes[0] & (0x7fU >> length) : bytes[0];
    for (size_t i = 1; i < length; i++)
        character = character << 6 | (bytes[i] & 0x3fU);
    bool control = character < ' ' || (character >= 0x7f && character <= 0x9f);
    bool special = character == 0x2028 || character == 0x2029 || character == 0xfffe || character == 0xffff;
    return control || special ? character : 0;
}

void text_add_quoted(struct text *text, const char *string)
{
    text_add(text, "\"");
    for (const unsigned char *next = (const unsigned char *)string; *next;) {
        size_t length = *next < 0x80 ? 1 : utf8_length(next);
        if (*next == '"' || *next == '\\')
            text_printf(text, "\\%c", *next);
        else if (*next == '\n')
            text_add(text, "\\n");
        else if (length == 0)
            text_add(text, "\\ufffd");
        else if (unprintable(next, length))
            text_printf(text, "\\u%04x", unprintable(next, length));
        else
            text_add_bytes(text, next, length);
        next += length ? length : 1;
    }
    text_add(text, "\"");
}

void text_add_url_part(struct text *text, const char *string)
{
    for (const unsigned char *next = (const unsigned char *)string; *next; next++) {
        if (isalnum(*next) || strchr("-._~", *next))
            text_add_bytes(text, next, 1);
        else
            text_printf(text, "%%%02X", *next);
    }
}

void text_clear(struct text *text)
{
    text->length = 0;
    if (text->bytes)
        text->bytes[0] = '\0';
}

char *text_take(struct text *text)
{
    char *string = text->bytes ? text->bytes : xstrdup("");
    *text = (struct text){ 0 };
    return string;
}

void text_free(struct text *text)
{
    free(text->bytes);
    *text = (struct text){ 0 };
}

int string_compare_indirect(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool string_to_int64(const char *string, int64_t *value)
{
    if (!isdigit((unsigned char)string[*string == '-' || *string == '+']))
        return false;
    char *end;
    errno = 0;
    *value = strtoll(string, &end, 10);
    return errno == 0 && *end == '\0';
}
