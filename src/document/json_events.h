/* json_events.h: reads JSON with yajl, and gives the events that libyaml would. libyaml itself refuses some JSON:
 * escaped surrogate pairs, long keys, tabs, and documents with no marker between them. */
#pragma once
#include <yaml.h>

#include "base/vec.h"
#include "document/source.h"

/* A list or map that has started and not ended, by the events given so far. */
struct json_level {
    bool is_map;
    size_t line;       /* From 0. */
    size_t n_children; /* Keys and values both count. */
};

/* Set `source` and zero the rest. The source's text is taken up to the end of the last event given. */
struct json_events {
    struct source *source;
    size_t line; /* Of the end of the last event given, from 0. */
    struct json_level levels[DOCUMENT_DEEPEST + 1];
    int depth;
    bool has_document;

    VEC(yaml_event_t) queue; /* Each end_mark.index is the length of the text since the event before. */
    size_t n_given;
    bool has_stopped;
    struct yajl_handle_t *parser; /* One for each document. */
    int parser_depth;
    size_t n_fed, n_queued; /* Bytes of the source's rest that yajl was given, and that the queue covers. */
    bool is_replaying;
};

/* False where the input ends or stops being JSON, which may be inside a document. The caller deletes the event. */
bool json_events_next(struct json_events *json, yaml_event_t *event);
/* Adds text that leaves a parser inside the same lists and maps, with a line for each. `key` stands for any key. */
void json_events_describe_levels(const struct json_events *json, const char *key, struct text *out);
void json_events_free(struct json_events *json);
