#include "document/events.h"

#include <sys/param.h>
#include <unistr.h>

enum {
    NO_BREAK_SPACE = 0xa0
};

static void note_likely_mistake(struct events *events, const char *position, const char *mistake)
{
    if (!*events->hint)
        snprintf(events->hint, sizeof(events->hint), "; line %d has %s", source_line_at(&events->source, position),
                 mistake);
}

static bool yaml_allows(ucs4_t character)
{
    return (character < 0x7f || character > 0x9f || character == 0x85) && character != 0xfffe && character != 0xffff;
}

/* libyaml refuses the same characters, but without a line. */
static void check_characters(struct events *events)
{
    const char *next = source_rest(&events->source), *end = next + source_rest_length(&events->source);
    while (next < end) {
        ucs4_t character;
        int length = u8_mbtouc(&character, (const uint8_t *)next, end - next);
        if (!yaml_allows(character)) {
            source_fail(&events->source, next, SOURCE_CONTROL_CHARACTER);
            return;
        }
        if (character == NO_BREAK_SPACE)
            note_likely_mistake(events, next, "a no-break space");
        next += length;
    }
}

static int read_for_yaml(void *context, unsigned char *buffer, size_t size, size_t *n_read)
{
    struct events *events = context;
    struct source *source = &events->source;
    while (source_rest_length(source) == 0 && source_fill(source))
        check_characters(events);
    *n_read = MIN(size, source_rest_length(source));
    memcpy(buffer, source_rest(source), *n_read);
    source->n_taken += *n_read;
    return !*source->fault.message;
}

/* From libyaml's count of lines to the file's. */
static size_t line_in_file(const struct events *events, yaml_mark_t mark)
{
    if (mark.line < (size_t)events->json.depth)
        return events->json.levels[mark.line].line;
    return events->json.line + MAX(mark.line, events->n_prefix_lines) - events->n_prefix_lines;
}

/* A prefix puts libyaml where yajl stopped: inside the same lists and maps, or after a document. */
static bool start_yaml(struct events *events)
{
    struct source *source = &events->source;
    const char *rest = source_rest(source), *token = rest + strspn(rest, " \t\r\n,:0123456789");
    if (*token == '/')
        note_likely_mistake(events, token, "a comment, which JSON does not allow");
    if (!*source->fault.message)
        check_characters(events);

    struct text text = { 0 };
    if (events->json.has_document) {
        json_events_describe_levels(&events->json, "? \"\"",
                                    &text); /* With "?", a key's colon may be on a later line. */
        text_add(&text, events->json.depth > 0 ? " " : "--- []\n ");
        events->n_prefix_lines = MAX(events->json.depth, 1);
    }
    text_add(&text, rest);
    text_free(&source->text);
    source->text = text;
    source->n_taken = 0;

    events->is_yaml = true;
    if (!yaml_parser_initialize(&events->yaml))
        return false;
    yaml_parser_set_input(&events->yaml, read_for_yaml, events);
    yaml_parser_set_encoding(&events->yaml, YAML_UTF8_ENCODING);
    return true;
}

static int syntax_error(const struct events *events, const char *file, struct error *err)
{
    const yaml_parser_t *parser = &events->yaml;
    if (*events->source.fault.message)
        return error_set(err, "%s:%d: %s", file, events->source.fault_line, events->source.fault.message);
    const char *problem = string_or(parser->problem, "out of memory");
    if (string_starts_with(problem, "found character that cannot start"))
        problem = "found a tab in the indentation, or a value that starts with @, ` or % and needs quotes";
    size_t line = line_in_file(events, parser->problem_mark) + 1,
           start = line_in_file(events, parser->context_mark) + 1;
    if (!parser->context || start == line)
        return error_set(err, "%s:%zu: %s%s", file, line, problem, events->hint);
    return error_set(err, "%s:%zu: %s, %s that starts on line %zu%s", file, line, problem, parser->context, start,
                     events->hint);
}

int events_next(struct events *events, const char *file, struct error *err)
{
    yaml_event_t *event = &events->current;
    yaml_event_delete(event);
    if (!events->is_yaml && json_events_next(&events->json, event))
        return 0;
    if (!events->is_yaml && !start_yaml(events))
        return syntax_error(events, file, err);
    do {
        yaml_event_delete(event);
        if (!yaml_parser_parse(&events->yaml, event))
            return syntax_error(events, file, err);
    } while (event->start_mark.line < events->n_prefix_lines);
    event->start_mark.line = line_in_file(events, event->start_mark);
    return 0;
}

void events_open(struct events *events, FILE *stream)
{
    *events = (struct events){ .source.stream = stream, .json.source = &events->source };
}

void events_close(struct events *events)
{
    yaml_event_delete(&events->current);
    yaml_parser_delete(&events->yaml);
    json_events_free(&events->json);
    text_free(&events->source.text);
    pod_logs_free(&events->source.logs);
}
