#include "document/json_report.h"

#include <math.h>

enum {
    ONE_LINE = JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE,
    INDENT = 2 /* As json-c indents. */
};

struct lazy_list {
    FILE *out;
    size_t count;
    json_item_maker *make;
    const void *context;
};

void json_set_number(json_object *map, const char *key, double number)
{
    cleanup_free char *digits = xasprintf(number == floor(number) ? "%.0f" : "%.15g", number);
    json_set(map, key, json_object_new_double_s(number, digits));
}

static void put(const char *json, FILE *out)
{
    cleanup_text struct text printable = { 0 };
    text_add_printable(&printable, json);
    fputs(text_string(&printable), out);
}

/* `before` is the report's text up to this list. It goes out first, and json-c carries on with an empty buffer. */
static int print_lazy_list(json_object *json, struct printbuf *before, int level, UNUSED int flags)
{
    const struct lazy_list *list = json_object_get_userdata(json);
    put(before->buf, list->out);
    printbuf_reset(before);
    fputc('[', list->out);
    for (size_t i = 0; i < list->count; i++) {
        json_object *item = list->make(list->context, i);
        fprintf(list->out, "%s\n%*s", i > 0 ? "," : "", INDENT * (level + 1), "");
        put(json_object_to_json_string_ext(item, ONE_LINE), list->out);
        json_object_put(item);
    }
    return sprintbuf(before, "\n%*s]", INDENT * level, "");
}

json_object *json_new_lazy_list(FILE *out, size_t count, json_item_maker *make, const void *context)
{
    json_object *json = json_object_new_array();
    struct lazy_list *list = xmalloc(sizeof(*list));
    *list = (struct lazy_list){ out, count, make, context };
    json_object_set_serializer(json, print_lazy_list, list, json_object_free_userdata);
    return json;
}

void json_print(json_object *root, FILE *out)
{
    put(json_object_to_json_string_ext(root, ONE_LINE | JSON_C_TO_STRING_PRETTY), out);
    fputc('\n', out);
    json_object_put(root);
}
