/* value.c: typed access to a tree, with errors that say where. */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/suggest.h"
#include "base/text.h"
#include "document/scalar.h"

static const char *const type_names[] = {
    [VALUE_NULL] = "nothing",    [VALUE_BOOL] = "a boolean", [VALUE_NUMBER] = "a number",
    [VALUE_STRING] = "a string", [VALUE_LIST] = "a list",    [VALUE_MAP] = "a map",
};

const struct value *value_get(const struct value *map, const char *key)
{
    for (size_t i = 0; map && map->type == VALUE_MAP && i < map->count; i++)
        if (string_equals(map->items[i]->key, key))
            return map->items[i]->type == VALUE_NULL ? NULL : map->items[i];
    return NULL;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(const struct value *const *)a)->key, (*(const struct value *const *)b)->key);
}

const struct value **value_sorted_members(const struct value *map, struct arena *arena)
{
    const struct value **members = arena_copy(arena, map->items, map->count * sizeof(*members));
    qsort(members, map->count, sizeof(*members), compare_keys);
    return members;
}

static void add_path(struct text *path, const struct value *value)
{
    const struct value *parent = value->parent;
    if (!parent)
        return;
    add_path(path, parent);
    if (value->key) {
        text_printf(path, "%s%.100s", path->length ? "." : "", value->key);
        return;
    }
    size_t index = parent->items ? 0 : parent->count;
    while (index < parent->count && parent->items[index] != value)
        index++;
    text_printf(path, "[%zu]", index);
}

int value_error(const struct value *value, struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    cleanup_free char *cause = xvasprintf(format, arguments);
    va_end(arguments);

    cleanup_text struct text path = { 0 };
    add_path(&path, value);
    text_join(&path, ": ", cause);
    if (value->line > 0)
        error_format(err, "%s:%d: %s", value->file, value->line, text_string(&path));
    else
        error_format(err, "%s: %s", value->file, text_string(&path));
    for (char *next = err->message; *next; next++)
        if ((unsigned char)*next < ' ' || *next == 0x7f)
            *next = '?';
    return -1;
}

/* The message leaves the text out, which may be a credential. */
int value_expect(const struct value *value, enum value_type type, struct error *err)
{
    if (!value || value->type == type)
        return 0;
    bool needs_quotes = type == VALUE_STRING && (value->type == VALUE_BOOL || value->type == VALUE_NUMBER);
    return value_error(value, err, "expected %s, found %s%s", type_names[type], type_names[value->type],
                       needs_quotes ? "; put it in quotes" : "");
}

int value_to_string(const struct value *value, const char **result, struct error *err)
{
    if (value_expect(value, VALUE_STRING, err) < 0)
        return -1;
    if (value)
        *result = value->text;
    return 0;
}

int value_to_bool(const struct value *value, bool *result, struct error *err)
{
    if (value_expect(value, VALUE_BOOL, err) < 0)
        return -1;
    if (value)
        *result = scalar_is_true(value->text);
    return 0;
}

int value_to_double(const struct value *value, double *result, struct error *err)
{
    if (value_expect(value, VALUE_NUMBER, err) < 0)
        return -1;
    if (value)
        *result = strtod(value->text, NULL);
    return 0;
}

/* Kubernetes takes 2.0 and 1e3 for integers too. */
static bool read_integer(const char *text, int64_t *number)
{
    if (string_to_int64(text, number))
        return true;
    double real = strtod(text, NULL);
    if (real != floor(real) || fabs(real) > 0x1p53)
        return false;
    *number = (int64_t)real;
    return true;
}

int value_to_integer(const struct value *value, int64_t least, int64_t most, int64_t *result, struct error *err)
{
    if (!value)
        return 0;
    if (value_expect(value, VALUE_NUMBER, err) < 0)
        return -1;
    int64_t number;
    if (!read_integer(value->text, &number) || number < least || number > most)
        return value_error(value, err, "expected a whole number from %" PRId64 " to %" PRId64 ", found %.40s", least,
                           most, value->text);
    *result = number;
    return 0;
}

int value_to_duration(const struct value *value, int64_t *result, struct error *err)
{
    if (value && (value->type != VALUE_STRING || !duration_parse(value->text, result)))
        return value_error(value, err, "expected a duration with a unit, such as 15s, 1m30s or 500ms");
    return 0;
}

int value_to_choice(const struct value *value, const char *const *choices, int *result, struct error *err)
{
    if (!value)
        return 0;
    if (value_expect(value, VALUE_STRING, err) < 0)
        return -1;
    int index = name_index(value->text, choices);
    if (index < 0)
        return value_error(value, err, "unknown value \"%.100s\"; %s", value->text, suggest(value->text, choices).text);
    *result = index;
    return 0;
}

int value_check_keys(const struct value *map, const char *const *known, struct error *err)
{
    if (value_expect(map, VALUE_MAP, err) < 0)
        return -1;
    for (size_t i = 0; map && i < map->count; i++) {
        const char *key = map->items[i]->key;
        if (name_index(key, known) < 0)
            return value_error(map->items[i], err, "unknown field \"%.100s\"; %s", key, suggest(key, known).text);
    }
    return 0;
}
