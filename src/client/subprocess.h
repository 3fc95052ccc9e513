/* subprocess.h: runs a program beside the loop and collects what it prints. It gets Berth's standard error,
 * no descriptor above that, and default signal handling. */
#pragma once
#include "base/error.h"

struct event_base;
struct subprocess;

struct subprocess_options {
    const char *const *argv;        /* NULL-terminated. A name without a slash is looked up in $PATH. */
    const char *const *environment; /* NULL-terminated NAME=VALUE strings that add to or replace Berth's own. */
    int64_t time_limit;             /* 0 for none. */
    size_t output_limit;
    /* `failure` is NULL if it exited with 0. The subprocess is gone afterwards. */
    void (*on_exit)(void *context, const char *output, const char *failure);
    void *context;
    /* It stays in Berth's process group, so that it may open the terminal and Ctrl-C reaches it. Otherwise it has a
     * group of its own, all of which is killed with it. */
    bool foreground;
    bool shares_input; /* Otherwise it reads /dev/null. */
};

/* NULL on error. */
struct subprocess *subprocess_start(struct event_base *loop, const struct subprocess_options *options,
                                    struct error *err);
/* Ends it without a call to on_exit(). Lets NULL pass. */
void subprocess_kill(struct subprocess *child);
