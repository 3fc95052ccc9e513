/* log.h: structured log lines on standard error, as text or JSON. A message is a fixed phrase; whatever came from
 * outside goes in a field, where it is quoted. Never pass a credential. */
#pragma once
#include "base/alloc.h"

enum log_format {
    LOG_FORMAT_TEXT,
    LOG_FORMAT_JSON
};
enum log_severity {
    SEVERITY_INFO,
    SEVERITY_WARNING,
    SEVERITY_ERROR
};

struct log_field {
    const char *key;
    const char *scope; /* A namespace, printed as "scope/text". */
    const char *text;
    int64_t number; /* Used if text is NULL. */
};

#define LOG_TEXT(name, value) ((struct log_field){ .key = (name), .text = log_text_or_empty(value) })
#define LOG_NUMBER(name, value) ((struct log_field){ .key = (name), .number = (int64_t)(value) })
#define LOG_NAME(name, space, value) ((struct log_field){ .key = (name), .scope = (space), .text = (value) })

void log_configure(enum log_format format, int verbosity);
/* Leaves the time out of text lines. */
void log_for_a_person(void);
bool log_enabled(int verbosity);
/* `fields` ends with one whose key is NULL. */
void log_write(enum log_severity severity, int verbosity, const char *message, const struct log_field *fields);

#define log_line(severity, verbosity, message, ...) \
    log_write((severity), (verbosity), (message), (const struct log_field[]){ __VA_ARGS__ })
#define log_info(...) log_line(SEVERITY_INFO, 0, __VA_ARGS__, { 0 })
#define log_warning(...) log_line(SEVERITY_WARNING, 0, __VA_ARGS__, { 0 })
#define log_error(...) log_line(SEVERITY_ERROR, 0, __VA_ARGS__, { 0 })
/* Shown from -v=verbosity on; the fields are not evaluated below it. */
#define log_detail(verbosity, ...) \
    (log_enabled(verbosity) ? log_line(SEVERITY_INFO, (verbosity), __VA_ARGS__, { 0 }) : (void)0)

/* Lets a warning that could repeat without end through ten times a minute. A zeroed struct is ready. */
struct log_limit {
    int64_t window_start;
    int used;
};
bool log_limit_allows(struct log_limit *limit, int64_t now);

static inline const char *log_text_or_empty(const char *text)
{
    return text ? text : "";
}
