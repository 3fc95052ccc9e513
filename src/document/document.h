/* document.h: YAML and JSON as trees whose values know their file, line and path. */
#pragma once
#include <stdio.h>

#include "base/arena.h"
#include "base/error.h"

/* Input past any of these is refused. */
enum {
    DOCUMENT_MOST_BYTES = 16 << 20, /* Of a file, and again of the text that its aliases repeat. */
    DOCUMENT_MOST_VALUES = 1000000, /* In a file, with aliases expanded. */
    DOCUMENT_DEEPEST = 100
};

enum value_type {
    VALUE_NULL,
    VALUE_BOOL,
    VALUE_NUMBER,
    VALUE_STRING,
    VALUE_LIST,
    VALUE_MAP
};

/* Anchors, aliases and merge keys are already resolved. A map's keys are unique and keep their order. */
struct value {
    enum value_type type;
    int line; /* From 1; for a map's member, the line of its key. */
    const char *file;
    const struct value *parent;
    const char *key;            /* If the parent is a map. */
    const char *text;           /* A scalar as written, unquoted; integers are in decimal. "" for other types. */
    const struct value **items; /* A list's elements or a map's members. */
    size_t count;
};

/* The documents in a file or in memory, as a list; empty documents are left out. It lives in `arena`.
 * `name` stands for the file in messages. NULL on error. */
const struct value *document_read_file(struct arena *arena, const char *path, struct error *err);
const struct value *document_read_text(struct arena *arena, const char *name, const char *text, size_t length,
                                       struct error *err);

struct document_visitor {
    /* Gets each document, or each element of one's `items`; `list` then has the members that came before those.
     * Both last only for the call. A document that had items follows them, without them. */
    int (*visit)(void *context, const struct value *value, const struct value *list, struct error *err);
    void *context;
};

/* Reads input of any length. The limits on bytes and values hold for each thing visited. */
int document_stream(FILE *stream, const char *name, const struct document_visitor *visitor, struct error *err);

/* A map's member. NULL if it is absent or null, or if `map` is NULL or no map. */
const struct value *value_get(const struct value *map, const char *key);
/* A map's `count` members in the order of their keys. */
const struct value **value_sorted_members(const struct value *map, struct arena *arena);

/* Sets "FILE:LINE: path.to[2].field: cause" and returns -1. */
int value_error(const struct value *value, struct error *err, const char *format, ...) PRINTF_LIKE(3, 4);

/* These accept NULL for `value`, meaning absent: they then succeed and leave *result as it was. */
int value_expect(const struct value *value, enum value_type type, struct error *err);
int value_to_string(const struct value *value, const char **result, struct error *err);
int value_to_bool(const struct value *value, bool *result, struct error *err);
int value_to_integer(const struct value *value, int64_t least, int64_t most, int64_t *result, struct error *err);
int value_to_double(const struct value *value, double *result, struct error *err);
/* In microseconds, from "1m30s" and the like. */
int value_to_duration(const struct value *value, int64_t *result, struct error *err);
/* The index of the string among the NULL-terminated `choices`; an error offers the nearest. */
int value_to_choice(const struct value *value, const char *const *choices, int *result, struct error *err);
/* Fails unless `map` is a map whose keys are all among the NULL-terminated `known`; an error offers the nearest. */
int value_check_keys(const struct value *map, const char *const *known, struct error *err);

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A JSON reply from a server, read by json-c. Its values have no lines. NULL on error. */
const struct value *document_read_json(struct arena *arena, const char *name, const char *text, size_t length,
                                       struct error *err);
