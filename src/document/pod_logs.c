#include "document/pod_logs.h"

#define LOG_START "==== START logs for container "
#define LOG_END "==== END logs for container "
#define LAST_LINE "Cluster info dumped to "

enum {
    LONGEST_MARKER = 1024 /* Names of containers, namespaces and pods add up to less. */
};

_Static_assert(sizeof(LOG_START) <= POD_LOGS_MOST_HELD && sizeof(LAST_LINE) <= POD_LOGS_MOST_HELD, "too long to hold");

static void add_to_line(struct text *line, ucs4_t character)
{
    if (line->length == (size_t)2 * LONGEST_MARKER) {
        memmove(line->bytes, line->bytes + LONGEST_MARKER, LONGEST_MARKER + 1);
        line->length = LONGEST_MARKER;
    }
    char byte = (char)(character > 0 && character < 0x80 ? character : '?');
    if (byte != '\r')
        text_add_bytes(line, &byte, 1);
}

/* A log may lack its last line feed, and may quote the markers of other containers. */
static void end_line(struct pod_logs *logs)
{
    const char *line = text_string(&logs->line);
    if (pod_logs_are_open(logs) && string_ends_with(line, logs->closing.bytes))
        text_clear(&logs->closing);
    else if (!pod_logs_are_open(logs) && string_starts_with(line, LOG_START))
        text_printf(&logs->closing, LOG_END "%s", line + strlen(LOG_START));
    text_clear(&logs->line);
    logs->opening = NULL;
}

bool pod_logs_filter(struct pod_logs *logs, ucs4_t character, bool starts_line, uint8_t **out)
{
    if (!pod_logs_are_open(logs)) {
        if (starts_line)
            logs->opening = character == (ucs4_t)LOG_START[0]   ? LOG_START
                            : character == (ucs4_t)LAST_LINE[0] ? LAST_LINE
                                                                : NULL;
        if (!logs->opening)
            return true;
        if (logs->line.length < strlen(logs->opening) && character != (ucs4_t)logs->opening[logs->line.length]) {
            *out = mempcpy(*out, logs->opening, logs->line.length);
            text_clear(&logs->line);
            logs->opening = NULL;
            return true;
        }
    }
    if (character == '\n')
        end_line(logs);
    else
        add_to_line(&logs->line, character);
    return character == '\n';
}

void pod_logs_free(struct pod_logs *logs)
{
    text_free(&logs->line);
    text_free(&logs->closing);
}
