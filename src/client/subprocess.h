/* subprocess.h: runs a program beside the loop and collects what it prints. It gets no input, Berth's standard error,
 * no other descriptor, default signal handling and a process group of its own. */
#pragma once
#include "base/error.h"

struct event_base;
struct subprocess;

struct subprocess_options {
    const char *const *argv;        /* NULL-terminated. A name without a slash is looked up in $PATH. */
    const char *const *environment; /* NULL-terminated NAME=VALUE strings that add to or replace Berth's own. */
    int64_t time_limit;
    size_t output_limit;
    /* `failure` is NULL if it exited with 0. The subprocess is gone afterwards. */
    void (*on_exit)(void *context, const char *output, const char *failure);
    void *context;
};

/* NULL on error. */
struct subprocess *subprocess_start(struct event_base *loop, const struct subprocess_options *options,
                                    struct error *err);
/* Ends it without a call to on_exit(). Lets NULL pass. */
void subprocess_kill(struct subprocess *child);
