#include "snapshot/held_items.h"

/* The key, the text and the items follow it. */
struct header {
    int line;
    unsigned type : 3;
    unsigned count : 29;
};

_Static_assert(DOCUMENT_MOST_VALUES < 1 << 29, "a header's count is too narrow");

static void pack(struct text *out, const struct value *value)
{
    struct header header = { value->line, value->type & 7, value->count & ((1 << 29) - 1) };
    const char *key = string_or(value->key, "");
    text_add_bytes(out, &header, sizeof(header));
    text_add_bytes(out, key, strlen(key) + 1);
    text_add_bytes(out, value->text, strlen(value->text) + 1);
    for (size_t i = 0; i < value->count; i++)
        pack(out, value->items[i]);
}

static const struct value *unpack(const char **next, const struct value *parent, struct arena *arena)
{
    struct header header;
    memcpy(&header, *next, sizeof(header));
    const char *key = *next + sizeof(header), *text = key + strlen(key) + 1;
    *next = text + strlen(text) + 1;
    struct value *value = arena_new(arena, struct value);
    *value = (struct value){ .type = (enum value_type)header.type,
                             .line = header.line,
                             .file = parent->file,
                             .parent = parent,
                             .key = parent->type == VALUE_MAP ? key : NULL,
                             .text = text,
                             .items = arena_array(arena, const struct value *, header.count),
                             .count = header.count };
    for (size_t i = 0; i < value->count; i++)
        value->items[i] = unpack(next, value, arena);
    return value;
}

void held_items_add(struct held_items *held, const struct value *item)
{
    if (held->packed.length == 0)
        held->first_index = item->parent->count;
    pack(&held->packed, item);
}

int held_items_release(struct held_items *held, const struct value *list, const struct document_visitor *visitor,
                       struct error *err)
{
    cleanup_text struct text packed = held->packed;
    held->packed = (struct text){ 0 };
    cleanup_arena struct arena arena = { 0 };
    /* As in a list that is being read, its count is the current item's index. */
    struct value items = { .type = VALUE_LIST, .file = list->file, .parent = list, .key = "items", .text = "" };
    items.count = held->first_index;
    for (const char *start = text_string(&packed), *next = start; next < start + packed.length; items.count++) {
        if (visitor->visit(visitor->context, unpack(&next, &items, &arena), list, err) < 0)
            return -1;
        arena_reset(&arena);
    }
    return 0;
}
