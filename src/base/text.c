#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <sys/param.h>
#include <unistr.h>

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

/* YAML refuses these or takes them for line breaks, or a terminal may obey them. */
static bool is_unprintable(ucs4_t character)
{
    return (character >= 0x7f && character <= 0x9f) || character == 0x2028 || character == 0x2029 ||
           character == 0xfffe || character == 0xffff;
}

/* Returns the number of bytes that it took. */
static size_t add_printable_character(struct text *text, const char *next)
{
    ucs4_t character;
    int length = u8_strmbtouc(&character, (const uint8_t *)next);
    if (length < 0)
        text_add(text, "\\ufffd");
    else if (is_unprintable(character))
        text_printf(text, "\\u%04x", character);
    else
        text_add_bytes(text, next, length);
    return length < 0 ? 1 : length;
}

void text_add_printable(struct text *text, const char *json)
{
    while (*json) {
        size_t plain = 0;
        while (json[plain] && (unsigned char)json[plain] < 0x7f)
            plain++;
        text_add_bytes(text, json, plain);
        json += plain;
        if (*json)
            json += add_printable_character(text, json);
    }
}

void text_add_quoted(struct text *text, const char *string)
{
    text_add(text, "\"");
    for (const char *next = string; *next;) {
        if (*next == '"' || *next == '\\' || *next == '\n')
            text_printf(text, "\\%c", *next == '\n' ? 'n' : *next);
        else if ((unsigned char)*next < ' ')
            text_printf(text, "\\u%04x", *next);
        else
            next += add_printable_character(text, next) - 1;
        next++;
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

size_t string_cut_length(const char *string, size_t most)
{
    size_t length = 0, next;
    while (string[length] && (next = length + MAX(u8_strmblen((const uint8_t *)string + length), 1)) <= most)
        length = next;
    return length;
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
