#include "base/log.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

static struct {
    enum log_format format;
    int verbosity;
    bool omits_time;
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

bool log_enabled(int verbosity)
{
    return verbosity <= settings.verbosity;
}

static void add_value(struct text *line, const struct log_field *field)
{
    if (!field->text) {
        text_printf(line, "%" PRId64, field->number);
    } else if (field->scope) {
        cleanup_free char *name = xasprintf("%s/%s", field->scope, field->text);
        text_add_quoted(line, name);
    } else {
        text_add_quoted(line, field->text);
    }
}

void log_write(enum log_severity severity, int verbosity, const char *message, const struct log_field *fields)
{
    cleanup_text struct text line = { 0 };
    bool json = settings.format == LOG_FORMAT_JSON;
    struct timestamp now = timestamp_format_micro(clock_wall());
    if (json)
        text_printf(&line, "{\"ts\":\"%s\",\"level\":\"%s\",\"v\":%d,\"msg\":", now.text, severity_names[severity],
                    verbosity);
    else if (settings.omits_time)
        text_printf(&line, "%s: ", severity_names[severity]);
    else
        text_printf(&line, "%s %s ", now.text, severity_names[severity]);
    (settings.omits_time && !json ? text_add : text_add_quoted)(&line, message);
    for (const struct log_field *field = fields; field->key; field++) {
        text_printf(&line, json ? ",\"%s\":" : " %s=", field->key);
        add_value(&line, field);
    }
    text_add(&line, json ? "}\n" : "\n");
    fwrite(line.bytes, 1, line.length, stderr);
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
