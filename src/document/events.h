/* events.h: the parser events of a stream of YAML or JSON. yajl reads for as long as the input is JSON, and libyaml
 * reads the rest. The choice cannot be made beforehand: YAML may start as JSON does, and a pipe cannot be read twice.
 */
#pragma once
#include "document/json_events.h"

struct events {
    yaml_event_t current; /* The line of its start_mark is that in the file, from 0. */
    struct source source;
    char hint[80]; /* The first thing seen that often explains a syntax error, to add to one. */

    struct json_events json;
    bool is_yaml;
    yaml_parser_t yaml;
    size_t n_prefix_lines; /* That libyaml was given before the file's own. */
};

/* The caller closes the stream. The struct may not move. */
void events_open(struct events *events, FILE *stream);
void events_close(struct events *events);
/* Moves on. `file` is for the error. */
int events_next(struct events *events, const char *file, struct error *err);
