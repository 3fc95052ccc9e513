#include "document/json_events.h"

#include <json-c/json.h>
#include <yajl/yajl_parse.h>

#define SPACE " \t\r\n"

/* ---- yajl's callbacks, which fill the queue. Returning 0 stops yajl. */

/* Where the token that yajl has just read ends, in the source's rest. */
static size_t token_end(const struct json_events *json)
{
    return json->n_fed + yajl_get_bytes_consumed(json->parser);
}

static int enqueue(struct json_events *json, yaml_event_t event)
{
    if (json->is_replaying) {
        yaml_event_delete(&event);
        return 1;
    }
    event.end_mark.index = token_end(json) - json->n_queued;
    json->n_queued = token_end(json);
    vec_push(&json->queue, event);
    return json->parser_depth > 0 && json->parser_depth <= DOCUMENT_DEEPEST;
}

static int on_scalar(void *json, const void *text, size_t length, yaml_scalar_style_t style)
{
    yaml_event_t event;
    bool is_plain = style == YAML_PLAIN_SCALAR_STYLE;
    return yaml_scalar_event_initialize(&event, NULL, NULL, text, (int)length, is_plain, !is_plain, style) &&
           enqueue(json, event);
}

static int on_number(void *json, const char *text, size_t length)
{
    return on_scalar(json, text, length, YAML_PLAIN_SCALAR_STYLE);
}

static int on_null(void *json)
{
    return on_scalar(json, "null", strlen("null"), YAML_PLAIN_SCALAR_STYLE);
}

static int on_boolean(void *json, int flag)
{
    const char *text = flag ? "true" : "false";
    return on_scalar(json, text, strlen(text), YAML_PLAIN_SCALAR_STYLE);
}

static bool escapes_surrogate(const char *text, const char *second_digits)
{
    return strncasecmp(text, "\\ud", 3) == 0 && strchr(second_digits, text[3]);
}

static bool has_half_pair(const char *next, const char *end)
{
    for (; (next = memchr(next, '\\', end - next)); next += 2) {
        if (escapes_surrogate(next, "89abAB") && escapes_surrogate(next + 6, "cdefCDEF"))
            next += 6;
        else if (escapes_surrogate(next, "89abcdefABCDEF"))
            return true;
    }
    return false;
}

/* yajl garbles half a surrogate pair, so json-c decodes such a string. It gives U+FFFD, as Go does. */
static int on_string(void *context, const unsigned char *text, size_t length)
{
    struct json_events *json = context;
    const char *written = source_rest(json->source) + json->n_queued;
    size_t n_written = json->is_replaying ? 0 : token_end(json) - json->n_queued;
    if (!has_half_pair(written, written + n_written))
        return on_scalar(json, text, length, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    size_t before = strcspn(written, "\"");
    cleanup_free char *quoted = xstrndup(written + before, n_written - before);
    json_object *string = json_tokener_parse(quoted);
    int status = string && on_scalar(json, json_object_get_string(string), json_object_get_string_len(string),
                                     YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    json_object_put(string);
    return status;
}

static int on_bracket(struct json_events *json, yaml_event_type_t type, int deeper)
{
    json->parser_depth += deeper;
    return enqueue(json, (yaml_event_t){ .type = type });
}

static int on_map_start(void *json)
{
    return on_bracket(json, YAML_MAPPING_START_EVENT, 1);
}

static int on_map_end(void *json)
{
    return on_bracket(json, YAML_MAPPING_END_EVENT, -1);
}

static int on_list_start(void *json)
{
    return on_bracket(json, YAML_SEQUENCE_START_EVENT, 1);
}

static int on_list_end(void *json)
{
    return on_bracket(json, YAML_SEQUENCE_END_EVENT, -1);
}

/* ---- Feeding yajl */

void json_events_describe_levels(const struct json_events *json, const char *key, struct text *out)
{
    for (int i = 0; i < json->depth; i++) {
        const struct json_level *level = &json->levels[i];
        bool in_child = i + 1 < json->depth, after_key = level->is_map && level->n_children % 2 == 1;
        text_add(out, level->is_map ? "{" : "[");
        if (level->is_map && level->n_children > 0)
            text_printf(out, after_key ? "%s" : "%s: ", key);
        text_add(out, level->n_children > 0 && !after_key && !in_child ? "\"\"\n" : "\n");
    }
}

/* Forgets the queue, and starts a parser from the end of the last event given. */
static void start_parser(struct json_events *json)
{
    static const yajl_callbacks callbacks = { .yajl_null = on_null,
                                              .yajl_boolean = on_boolean,
                                              .yajl_number = on_number,
                                              .yajl_string = on_string,
                                              .yajl_start_map = on_map_start,
                                              .yajl_map_key = on_string,
                                              .yajl_end_map = on_map_end,
                                              .yajl_start_array = on_list_start,
                                              .yajl_end_array = on_list_end };
    json_events_free(json);
    json->parser = yajl_alloc(&callbacks, NULL, json);
    yajl_config(json->parser, yajl_dont_validate_strings, 1); /* The source has. */
    json->n_given = json->n_fed = json->n_queued = 0;
    json->parser_depth = 0;
    json->has_stopped = false;
    cleanup_text struct text levels = { 0 };
    json_events_describe_levels(json, "\"\"", &levels);
    json->is_replaying = true;
    yajl_parse(json->parser, (const unsigned char *)text_string(&levels), levels.length);
    json->is_replaying = false;
}

/* A long token is scanned again with each piece of it, so the pieces grow with it. */
static bool read_more(struct source *source)
{
    size_t length = source_rest_length(source);
    while (source_fill(source) && source_rest_length(source) <= length + length / 32)
        continue;
    return source_rest_length(source) > length && !*source->fault.message;
}

/* Of the white space, with one document marker at most, that the source's rest starts with. */
static size_t gap_length(const struct json_events *json)
{
    const char *rest = source_rest(json->source);
    size_t length = strspn(rest, SPACE);
    bool starts_line = length > 0 ? rest[length - 1] == '\n' || rest[length - 1] == '\r' : !json->has_document;
    return starts_line && string_starts_with(rest + length, "---") ? length + 3 + strspn(rest + length + 3, SPACE)
                                                                   : length;
}

/* False unless a list or a map is next. */
static bool start_document(struct json_events *json)
{
    text_add(&json->source->text, "");
    while (strnlen(source_rest(json->source) + gap_length(json), 3) < 3 && read_more(json->source))
        continue;
    char *rest = source_rest(json->source);
    size_t gap = gap_length(json);
    for (char *tab = rest; (tab = memchr(tab, '\t', rest + gap - tab));)
        *tab = ' '; /* If YAML follows, it could not start a line with one. */
    if (rest[gap] != '{' && rest[gap] != '[')
        return false;
    start_parser(json);
    json->has_document = true;
    json->n_fed = json->n_queued = gap;
    vec_push(&json->queue, (yaml_event_t){ .type = YAML_DOCUMENT_START_EVENT, .end_mark.index = gap });
    return true;
}

/* False once yajl will add nothing more. */
static bool feed(struct json_events *json)
{
    struct source *source = json->source;
    if (json->n_fed == source_rest_length(source) && !read_more(source))
        return false;
    yajl_status status = yajl_parse(json->parser, (const unsigned char *)source_rest(source) + json->n_fed,
                                    source_rest_length(source) - json->n_fed);
    json->n_fed = source_rest_length(source);
    return status == yajl_status_ok;
}

/* People leave one behind when they edit JSON. YAML allows it, and the rest of the file may still need yajl. */
static bool drop_trailing_comma(struct json_events *json)
{
    char *comma = source_rest(json->source) + json->n_queued;
    comma += strspn(comma, SPACE);
    const struct json_level *level = &json->levels[json->depth - 1];
    size_t n_children = level->n_children + json->queue.count - json->n_given;
    if (*comma != ',' || comma[1 + strspn(comma + 1, SPACE)] != (level->is_map ? '}' : ']') || n_children == 0)
        return false;
    *comma = ' ';
    start_parser(json);
    return true;
}

/* ---- Giving events */

/* YAML may read the queue's last scalar differently once more follows: the 500 of 500m, or the "a" of ["a": 1]. */
static bool may_give(const struct json_events *json)
{
    if (json->n_given + 1 != json->queue.count)
        return json->n_given < json->queue.count;
    const yaml_event_t *last = &json->queue.items[json->n_given];
    if (last->type != YAML_SCALAR_EVENT)
        return true;
    const char *after = source_rest(json->source) + json->n_queued;
    return json->has_stopped && !last->data.scalar.plain_implicit &&
           (json->levels[json->depth - 1].is_map || after[strspn(after, SPACE)] != ':');
}

static void give(struct json_events *json, yaml_event_t *event)
{
    *event = json->queue.items[json->n_given++];
    size_t length = event->end_mark.index;
    const char *text = source_rest(json->source);
    for (size_t i = 0; i < length; i++)
        json->line += text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n');
    event->start_mark.line = json->line;
    json->source->n_taken += length;
    json->n_fed -= length;
    json->n_queued -= length;

    if (event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT)
        json->depth--;
    else if (json->depth > 0)
        json->levels[json->depth - 1].n_children++;
    if (event->type == YAML_MAPPING_START_EVENT || event->type == YAML_SEQUENCE_START_EVENT)
        json->levels[json->depth++] = (struct json_level){ event->type == YAML_MAPPING_START_EVENT, json->line, 0 };
}

bool json_events_next(struct json_events *json, yaml_event_t *event)
{
    while (!may_give(json)) {
        if (json->parser && !json->has_stopped) {
            json->queue.count -= (uint32_t)json->n_given;
            if (json->queue.count > 0)
                json->queue.items[0] = json->queue.items[json->n_given];
            json->n_given = 0;
            json->has_stopped = !feed(json);
        } else if (json->depth == 0 ? !start_document(json) : !drop_trailing_comma(json)) {
            return false;
        }
    }
    give(json, event);
    return true;
}

void json_events_free(struct json_events *json)
{
    for (size_t i = json->n_given; i < json->queue.count; i++)
        yaml_event_delete(&json->queue.items[i]);
    vec_free(&json->queue);
    if (json->parser)
        yajl_free(take_ptr(&json->parser));
}
