/* read.c: builds trees from parser events. The parser is pulled, and read_value() takes exactly one value's events
 * from it, so no more of the input is held than the value being built. */
#include <errno.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"
#include "document/events.h"
#include "document/lenient.h"
#include "document/scalar.h"

struct reader {
    struct events events;
    const char *file;
    struct arena *arena;
    struct error *err;
    struct map anchors; /* Of the current document. Each is a value whose key is the anchor's name. */
    size_t n_values;
    size_t n_repeated_bytes;

    const struct document_visitor *visitor; /* If the input is read as a stream. */
    bool is_lenient;                        /* Keys are read as kubectl reads them, and not as YAML says. */
    bool has_new_anchor, has_warned;
};

/* The elements of a list or the members of a map, until their number is known. */
struct members {
    VEC(const struct value *) values;
    struct map by_key;
};

static void members_free(struct members *members)
{
    vec_free(&members->values);
    map_free(&members->by_key);
}

static void members_settle(const struct members *members, struct value *parent, struct arena *arena)
{
    parent->count = members->values.count;
    parent->items = arena_array(arena, const struct value *, parent->count);
    for (size_t i = 0; i < parent->count; i++)
        parent->items[i] = members->values.items[i];
}

static bool has_key(const void *value, const void *key)
{
    return string_equals(((const struct value *)value)->key, key);
}

static struct value *find_by_key(const struct map *map, const char *key)
{
    return map_find(map, hash_string(key), has_key, key);
}

static void members_add(struct members *members, struct value *member)
{
    vec_push(&members->values, member);
    if (member->key)
        map_add(&members->by_key, hash_string(member->key), member);
}

static int next_event(struct reader *reader)
{
    return events_next(&reader->events, reader->file, reader->err);
}

static int event_line(const struct reader *reader)
{
    return (int)reader->events.current.start_mark.line + 1;
}

static int fail_at_event(const struct reader *reader, const char *cause, int limit, const char *unit)
{
    return error_set(reader->err, "%s:%d: %s the limit of %d %s", reader->file, event_line(reader), cause, limit, unit);
}

static int check_limits(struct reader *reader, int depth)
{
    if (depth > DOCUMENT_DEEPEST)
        return fail_at_event(reader, "nested deeper than", DOCUMENT_DEEPEST, "levels");
    if (++reader->n_values > DOCUMENT_MOST_VALUES)
        return fail_at_event(reader, "with aliases expanded, holds more than", DOCUMENT_MOST_VALUES, "values");
    if (reader->n_repeated_bytes > DOCUMENT_MOST_BYTES)
        return fail_at_event(reader, "aliases repeat more text than", DOCUMENT_MOST_BYTES >> 20, "MiB");
    return 0;
}

static struct value *new_value(struct reader *reader, const struct value *parent)
{
    struct value *value = arena_new(reader->arena, struct value);
    *value = (struct value){ .line = event_line(reader), .file = reader->file, .parent = parent, .text = "" };
    return value;
}

/* An alias is a copy, so that every value has one path. */
static int copy_contents(struct reader *reader, struct value *to, const struct value *from, int depth)
{
    reader->n_repeated_bytes += 1 + strlen(from->text) + strlen(string_or(to->key, ""));
    if (check_limits(reader, depth) < 0)
        return -1;
    to->type = from->type;
    to->text = from->text;
    to->count = from->count;
    to->items = arena_array(reader->arena, const struct value *, from->count);
    for (size_t i = 0; i < from->count; i++) {
        struct value *item = arena_copy(reader->arena, from->items[i], sizeof(*item));
        item->parent = to;
        to->items[i] = item;
        if (copy_contents(reader, item, from->items[i], depth + 1) < 0)
            return -1;
    }
    return 0;
}

static void define_anchor(struct reader *reader, const char *name, const struct value *value)
{
    struct value *anchor = find_by_key(&reader->anchors, name);
    if (!anchor) {
        anchor = arena_new(reader->arena, struct value);
        map_add(&reader->anchors, hash_string(name), anchor);
    }
    *anchor = *value;
    anchor->key = name;
    reader->has_new_anchor = true;
}

static int read_alias(struct reader *reader, struct value *value, int depth)
{
    const char *name = (const char *)reader->events.current.data.alias.anchor;
    const struct value *anchor = find_by_key(&reader->anchors, name);
    if (!anchor)
        return value_error(value, reader->err, "alias *%s has no anchor that ends before it", name);
    return copy_contents(reader, value, anchor, depth);
}

/* The API server stores a NUL, but a C string cannot. U+FFFD keeps the text apart from what comes before the NUL. */
static const char *replace_nuls(const char *bytes, size_t length, struct arena *arena)
{
    cleanup_text struct text text = { 0 };
    for (size_t i = 0; i < length; i++)
        if (bytes[i])
            text_add_bytes(&text, &bytes[i], 1);
        else
            text_add(&text, "\xef\xbf\xbd");
    return arena_strdup(arena, text.bytes);
}

/* kubectl resolves a key as it does a value, and then prints it: `on` becomes "true", and `0x10` "16". */
static void resolve_key(struct value *key, struct arena *arena)
{
    struct value resolved = *key;
    scalar_resolve(&resolved, arena);
    if (resolved.type == VALUE_BOOL)
        key->text = scalar_is_true(key->text) ? "true" : "false";
    else if (resolved.type == VALUE_NUMBER)
        key->text = resolved.text;
}

static int read_scalar(struct reader *reader, struct value *value, bool is_key)
{
    const char *text = (const char *)reader->events.current.data.scalar.value,
               *tag = (char *)reader->events.current.data.scalar.tag;
    size_t length = reader->events.current.data.scalar.length;
    bool has_nul = strlen(text) != length;
    if (has_nul && !reader->visitor)
        return value_error(value, reader->err, "text may not contain a NUL character");
    value->type = VALUE_STRING;
    value->text = has_nul ? replace_nuls(text, length, reader->arena) : arena_strdup(reader->arena, text);
    bool typed = tag ? string_equals(tag, YAML_INT_TAG) || string_equals(tag, YAML_FLOAT_TAG) ||
                           string_equals(tag, YAML_BOOL_TAG) || string_equals(tag, YAML_NULL_TAG)
                     : reader->events.current.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (typed && !is_key)
        scalar_resolve(value, reader->arena);
    else if (typed && reader->is_lenient)
        resolve_key(value, reader->arena);
    return 0;
}

static int read_value(struct reader *reader, struct value *value, int depth);

static int read_list(struct reader *reader, struct value *list, int depth)
{
    cleanup(members_free) struct members members = { 0 };
    list->type = VALUE_LIST;
    while (next_event(reader) == 0) {
        if (reader->events.current.type == YAML_SEQUENCE_END_EVENT) {
            members_settle(&members, list, reader->arena);
            return 0;
        }
        struct value *item = new_value(reader, list);
        list->count = members.values.count; /* Gives the unfinished item its index in an error. */
        if (read_value(reader, item, depth + 1) < 0)
            return -1;
        members_add(&members, item);
    }
    return -1;
}

/* In a stream the limits on size hold for each piece; only that on aliases holds for the whole. */
static void start_piece(struct reader *reader)
{
    reader->n_values = 0;
    reader->events.source.n_bytes = 0;
}

static bool is_streamed_list(const struct reader *reader, const struct value *member, const struct members *earlier)
{
    const struct value *kind = find_by_key(&earlier->by_key, "kind");
    return reader->visitor && !member->parent->parent && string_equals(member->key, "items") &&
           reader->events.current.type == YAML_SEQUENCE_START_EVENT && (!kind || string_ends_with(kind->text, "List"));
}

/* Hands each item over and forgets it, unless a later one may refer to it. Leaves an empty list. */
static int stream_list(struct reader *reader, struct value *list, const struct members *earlier)
{
    struct value head = { .type = VALUE_MAP };
    members_settle(earlier, &head, reader->arena);
    struct arena *outer = reader->arena, *own = reader->arena = arena_new(outer, struct arena);
    list->type = VALUE_LIST;
    int status;
    while ((status = next_event(reader)) == 0 && reader->events.current.type != YAML_SEQUENCE_END_EVENT) {
        struct value *item = new_value(reader, list);
        reader->has_new_anchor = false;
        if ((status = read_value(reader, item, 3)) < 0 ||
            (status = reader->visitor->visit(reader->visitor->context, item, &head, reader->err)) < 0)
            break;
        list->count++;
        if (reader->has_new_anchor)
            arena_adopt(outer, own);
        arena_reset(own);
        start_piece(reader);
    }
    arena_free(own);
    reader->arena = outer;
    list->count = 0;
    return status;
}

/* Reads a key, and moves on to the first event of its value. */
static int read_key(struct reader *reader, struct value *member, int depth)
{
    struct value *key = new_value(reader, NULL);
    if (reader->events.current.type == YAML_SCALAR_EVENT) {
        if (read_scalar(reader, key, true) < 0)
            return -1;
        if (reader->events.current.data.scalar.anchor)
            define_anchor(reader, arena_strdup(reader->arena, (char *)reader->events.current.data.scalar.anchor), key);
    } else if (reader->events.current.type == YAML_ALIAS_EVENT && read_alias(reader, key, depth) < 0) {
        return -1;
    }
    if (key->type == VALUE_NULL || key->type == VALUE_LIST || key->type == VALUE_MAP) {
        value_error(key, reader->err, "a key must be text; is this a template that was not rendered?");
        return -1;
    }
    member->key = key->text;
    return next_event(reader);
}

/* Adds the keys that the map still lacks. */
static int merge_into(struct reader *reader, struct members *members, const struct value *map, const struct value *from)
{
    if (from->type != VALUE_MAP)
        return value_error(from, reader->err, "only maps can be merged");
    for (size_t i = 0; i < from->count; i++) {
        struct value *member = (struct value *)from->items[i]; /* Read or copied for this merge alone. */
        if (!find_by_key(&members->by_key, member->key)) {
            member->parent = map;
            members_add(members, member);
        }
    }
    return 0;
}

static size_t count_merged(const struct value *merge)
{
    return merge->type == VALUE_LIST ? merge->count : 1;
}

static const struct value *merged_map(const struct value *merge, size_t index)
{
    return merge->type == VALUE_LIST ? merge->items[index] : merge;
}

/* Within one merge the earlier map wins. Between merges, kubectl lets the later one win. */
static int finish_map(struct reader *reader, struct value *map, struct members *members, const struct members *merges)
{
    for (size_t i = 0, count = merges->values.count; i < count; i++) {
        const struct value *merge = merges->values.items[reader->is_lenient ? count - 1 - i : i];
        for (size_t j = 0; j < count_merged(merge); j++)
            if (merge_into(reader, members, map, merged_map(merge, j)) < 0)
                return -1;
    }
    members_settle(members, map, reader->arena);
    return 0;
}

/* Lists that kubectl printed one after another into a file have no marker between them, and each starts so. */
static bool starts_another_list(const struct reader *reader, const struct value *member, const struct members *earlier)
{
    const struct value *kind = find_by_key(&earlier->by_key, "kind");
    return reader->visitor && !member->parent->parent && string_equals(member->key, "apiVersion") && kind &&
           string_ends_with(kind->text, "List") && find_by_key(&earlier->by_key, "apiVersion");
}

static int end_list(struct reader *reader, struct value *list, struct members *members)
{
    members_settle(members, list, reader->arena);
    members_free(members);
    *members = (struct members){ 0 };
    return reader->visitor->visit(reader->visitor->context, list, NULL, reader->err);
}

/* The last one counts, as for kubectl. That may hide a slip, such as a missing ---. */
static void replace_member(struct reader *reader, struct value *first, const struct value *last)
{
    if (!reader->has_warned && (first->count > 0 || last->count > 0 || !string_equals(first->text, last->text))) {
        struct error placed;
        value_error(last, &placed, "first set on line %d", first->line);
        log_warning("A key is repeated, and the last one counts", LOG_TEXT("detail", placed.message));
        reader->has_warned = true;
    }
    *first = *last;
}

/* In YAML a map's own keys always win. For kubectl a merge overrides those that come before it. */
static void override_members(struct reader *reader, const struct members *members, const struct value *merge)
{
    for (size_t i = count_merged(merge); i-- > 0;) {
        const struct value *from = merged_map(merge, i);
        for (size_t j = 0; from->type == VALUE_MAP && j < from->count; j++) {
            struct value *merged = (struct value *)from->items[j]; /* Read or copied for this merge alone. */
            struct value *own = find_by_key(&members->by_key, merged->key);
            if (own) {
                merged->parent = own->parent;
                replace_member(reader, own, merged);
            }
        }
    }
}

static int read_map(struct reader *reader, struct value *map, int depth)
{
    cleanup(members_free) struct members members = { 0 };
    cleanup(members_free) struct members merges = { 0 };
    map->type = VALUE_MAP;
    while (next_event(reader) == 0) {
        if (reader->events.current.type == YAML_MAPPING_END_EVENT)
            return finish_map(reader, map, &members, &merges);
        bool plain =
            reader->events.current.type == YAML_SCALAR_EVENT && reader->events.current.data.scalar.plain_implicit;
        struct value *member = new_value(reader, map);
        if (read_key(reader, member, depth) < 0)
            return -1;
        if (starts_another_list(reader, member, &members) && end_list(reader, map, &members) < 0)
            return -1;
        struct value *first = find_by_key(&members.by_key, member->key);
        /* A list's first items have been handed over, and cannot be taken back. */
        if (first && (!reader->is_lenient || (reader->visitor && !map->parent && string_equals(member->key, "items"))))
            return value_error(member, reader->err, "repeated key, first set on line %d", first->line);
        if ((is_streamed_list(reader, member, &members) ? stream_list(reader, member, &members)
                                                        : read_value(reader, member, depth + 1)) < 0)
            return -1;
        bool is_merge = plain && string_equals(member->key, "<<");
        if (is_merge && reader->is_lenient)
            override_members(reader, &members, member);
        if (first)
            replace_member(reader, first, member);
        else if (is_merge)
            vec_push(&merges.values, member);
        else
            members_add(&members, member);
    }
    return -1;
}

/* Starts on the value's first event and ends on its last. */
static int read_value(struct reader *reader, struct value *value, int depth)
{
    const yaml_event_t *event = &reader->events.current;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader, value, depth);
    if (check_limits(reader, depth) < 0)
        return -1;
    bool is_scalar = event->type == YAML_SCALAR_EVENT, is_list = event->type == YAML_SEQUENCE_START_EVENT;
    const yaml_char_t *name = is_scalar ? event->data.scalar.anchor
                              : is_list ? event->data.sequence_start.anchor
                                        : event->data.mapping_start.anchor;
    const char *anchor = arena_strdup(reader->arena, (const char *)name);
    int status = is_scalar ? read_scalar(reader, value, false)
                 : is_list ? read_list(reader, value, depth)
                           : read_map(reader, value, depth);
    if (status == 0 && anchor)
        define_anchor(reader, anchor, value);
    return status;
}

/* Leaves *root NULL at the end of the input. */
static int read_document(struct reader *reader, struct value **root)
{
    *root = NULL;
    do {
        if (next_event(reader) < 0)
            return -1;
        if (reader->events.current.type == YAML_STREAM_END_EVENT)
            return 0;
    } while (reader->events.current.type != YAML_DOCUMENT_START_EVENT);
    map_free(&reader->anchors);
    if (next_event(reader) < 0)
        return -1;
    *root = new_value(reader, NULL);
    return read_value(reader, *root, 1);
}

static const struct value *read_documents(struct reader *reader)
{
    cleanup(members_free) struct members documents = { 0 };
    struct value *all = new_value(reader, NULL), *root;
    all->type = VALUE_LIST;
    while (read_document(reader, &root) == 0) {
        if (!root) {
            members_settle(&documents, all, reader->arena);
            return all;
        }
        if (root->type != VALUE_NULL)
            members_add(&documents, root);
    }
    return NULL;
}

static void close_reader(struct reader *reader)
{
    events_close(&reader->events);
    map_free(&reader->anchors);
}

int document_stream(FILE *stream, const char *name, const struct document_visitor *visitor, struct error *err)
{
    cleanup_arena struct arena arena = { 0 };
    cleanup(close_reader) struct reader reader = {
        .file = name, .arena = &arena, .err = err, .visitor = visitor, .is_lenient = true
    };
    struct value *root;
    events_open(&reader.events, stream);
    for (int status = 0; status == 0 && read_document(&reader, &root) == 0;) {
        if (!root)
            return 0;
        status = root->type == VALUE_NULL ? 0 : visitor->visit(visitor->context, root, NULL, err);
        if (status < 0 && root->type == VALUE_STRING && *reader.events.hint) /* The slip hid a key's colon. */
            return error_set(err, "%s:%d: expected a map, found a string%s", name, root->line, reader.events.hint);
        arena_reset(&arena);
        start_piece(&reader);
    }
    return -1;
}

/* Closes the stream. `size` is 0 if it is not known beforehand. */
static const struct value *read_stream(struct arena *arena, const char *name, FILE *stream, size_t size,
                                       bool is_lenient, struct error *err)
{
    cleanup(close_reader) struct reader reader = {
        .file = arena_strdup(arena, name), .arena = arena, .err = err, .is_lenient = is_lenient
    };
    events_open(&reader.events, stream);
    const struct value *documents = NULL;
    if (size > DOCUMENT_MOST_BYTES)
        error_format(err, "%s: larger than the limit of %d MiB", name, DOCUMENT_MOST_BYTES >> 20);
    else
        documents = read_documents(&reader);
    fclose(stream);
    return documents;
}

static const struct value *read_file(struct arena *arena, const char *path, bool is_lenient, struct error *err)
{
    struct stat status;
    FILE *stream = NULL;
    if (stat(path, &status) == 0) {
        errno = EISDIR;
        stream = S_ISDIR(status.st_mode) ? NULL : fopen(path, "re");
    }
    if (stream)
        return read_stream(arena, path, stream, (size_t)status.st_size, is_lenient, err);
    error_format(err, "open %s: %s", path, strerror(errno));
    return NULL;
}

const struct value *document_read_file(struct arena *arena, const char *path, struct error *err)
{
    return read_file(arena, path, false, err);
}

const struct value *document_read_file_leniently(struct arena *arena, const char *path, struct error *err)
{
    return read_file(arena, path, true, err);
}

const struct value *document_read_text(struct arena *arena, const char *name, const char *text, size_t length,
                                       struct error *err)
{
    FILE *stream = length > 0 ? fmemopen((void *)text, length, "r") : fmemopen("\n", 1, "r");
    if (stream)
        return read_stream(arena, name, stream, length, false, err);
    error_format(err, "%s: %s", name, strerror(errno));
    return NULL;
}
