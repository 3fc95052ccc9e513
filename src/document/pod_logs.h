/* pod_logs.h: takes out what `kubectl cluster-info dump` prints between its lists, which is neither JSON nor YAML: the
 * containers' logs, and a closing line. Line feeds stay, so that errors give the file's own line numbers. */
#pragma once
#include <unitypes.h>

#include "base/text.h"

enum {
    POD_LOGS_MOST_HELD = 32 /* No more characters than this are held back and then given. */
};

/* A zeroed struct is outside any log. */
struct pod_logs {
    const char *opening; /* What the current line starts as, so far; NULL if it is ordinary. */
    struct text line;    /* The current line, if it may be an opening or is in a log. Only the end of a long one. */
    struct text closing; /* The line that ends the current log; empty outside one. */
};

static inline bool pod_logs_are_open(const struct pod_logs *logs)
{
    return logs->closing.length > 0;
}

/* Takes the next character, and returns whether to keep it. Characters that were held back, and have proved to be
 * ordinary, are first added at *out, which moves past them. */
bool pod_logs_filter(struct pod_logs *logs, ucs4_t character, bool starts_line, uint8_t **out);
void pod_logs_free(struct pod_logs *logs);
