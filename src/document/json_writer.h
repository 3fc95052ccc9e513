/* json_writer.h: JSON to a stream, a value at a time, so that a report on a million pods is never held in memory.
 * `key` is NULL inside a list. Set `out` and zero the rest. */
#pragma once
#include <stdio.h>

#include "base/text.h"

struct json_writer {
    FILE *out;
    int depth;
    int inline_from; /* The depth from which members share a line; 0 if they do not. */
    bool has_members;
};

/* `bracket` is { or [. With json_open_line(), all that it holds goes on one line. */
void json_open(struct json_writer *json, const char *key, char bracket);
void json_open_line(struct json_writer *json, const char *key, char bracket);
/* `bracket` is } or ]. */
void json_close(struct json_writer *json, char bracket);

/* NULL gives null. */
void json_text(struct json_writer *json, const char *key, const char *text);
void json_number(struct json_writer *json, const char *key, double number);
void json_bool(struct json_writer *json, const char *key, bool flag);
