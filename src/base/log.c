#include "base/log.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log_record.h"
#include "base/text.h"

static struct {
    enum log_format format;
    int verbosity;
    bool omits_time;
    struct text *warnings;
} settings;

static const char *const severity_names[] = { "info", "warning", "error" };

void log_configure(enum log_format format, int verbosity)
{
    settings.format = format;
    settings.verbosity = verbosity;
}

void log_for_a_person(void)
{
    settings.omits_time = true;
}

void log_record_warnings(struct text *lines)
{
    settings.warnings = lines;
}

bool log_enabled(int verbosity)
{
    return verbosity <= settings.verbosity;
}

static char *field_text(const struct log_field *field)
{
    return field->scope ? xasprintf("%s/%s", field->scope, field->text) : xstrdup(field->text);
}

static void add_as_json(struct text *line, enum log_severity severity, int verbosity, const char *message,
                        const struct log_field *fields)
{
    json_object *map = json_object_new_object();
    json_object_object_add(map, "ts", json_object_new_string(timestamp_format_micro(clock_wall()).text));
    json_object_object_add(map, "level", json_object_new_string(severity_names[severity]));
    json_object_object_add(map, "v", json_object_new_int(verbosity));
    json_object_object_add(map, "msg", json_object_new_string(message));
    for (const struct log_field *field = fields; field->key; field++) {
        cleanup_free char *text = field->text ? field_text(field) : NULL;
        json_object_object_add(map, field->key,
                               text ? json_object_new_string(text) : json_object_new_int64(field->number));
    }
    text_add_printable(line, json_object_to_json_string_ext(map, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(map);
}

static void add_fields(struct text *line, const struct log_field *fields)
{
    for (const struct log_field *field = fields; field->key; field++) {
        cleanup_free char *text = field->text ? field_text(field) : NULL;
        text_printf(line, " %s=", field->key);
        if (text)
            text_add_quoted(line, text);
        else
            text_printf(line, "%" PRId64, field->number);
    }
}

static void add_as_text(struct text *line, enum log_severity severity, const char *message,
                        const struct log_field *fields)
{
    if (settings.omits_time) {
        text_printf(line, "%s: %s", severity_names[severity], message);
    } else {
        text_printf(line, "%s %s ", timestamp_format_micro(clock_wall()).text, severity_names[severity]);
        text_add_quoted(line, message);
    }
    add_fields(line, fields);
}

void log_write(enum log_severity severity, int verbosity, const char *message, const struct log_field *fields)
{
    cleanup_text struct text line = { 0 };
    if (settings.format == LOG_FORMAT_JSON)
        add_as_json(&line, severity, verbosity, message, fields);
    else
        add_as_text(&line, severity, message, fields);
    text_add(&line, "\n");
    fwrite(line.bytes, 1, line.length, stderr);
    if (settings.warnings && severity == SEVERITY_WARNING) {
        text_add(settings.warnings, message);
        add_fields(settings.warnings, fields);
        text_add(settings.warnings, "\n");
    }
}

bool log_limit_allows(struct log_limit *limit, int64_t now)
{
    enum {
        LINES_A_MINUTE = 10
    };
    if (now - limit->window_start >= MINUTE)
        *limit = (struct log_limit){ .window_start = now };
    if (limit->used == LINES_A_MINUTE)
        return false;
    limit->used++;
    return true;
}
