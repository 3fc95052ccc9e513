/* reading.h: what the commands that only read have in common. */
#pragma once
#include "cli/common_flags.h"
#include "snapshot/live.h"
#include "snapshot/manifests.h"

enum {
    EXIT_DOES_NOT_FIT = 1,
    EXIT_TROUBLE = 2
};

struct reading_options {
    struct common_options common;
    struct flag_value files, ns, validate;
};

/* Their target is a reading_options. */
extern const struct flag input_flags[];

/* A zeroed struct is ready. */
struct reading {
    struct config *config;
    struct live *live; /* NULL until reading_connect(). */
    struct snapshot snapshot;
    struct manifests manifests;
};

void reading_free(struct reading *reading);

/* Loads the configuration, with `strategy` in place of the options' if it is not NULL. NULL on error. */
struct config *reading_load_config(const struct reading_options *options, const char *strategy, struct error *err);
int reading_start(struct reading *reading, const struct reading_options *options, const char *strategy,
                  struct error *err);
int reading_connect(struct reading *reading, const struct reading_options *options, struct error *err);
/* Reads the cluster if there is a connection, and then `paths`, which ends with NULL and may be NULL. */
int reading_gather(struct reading *reading, const char *const *paths, struct error *err);
/* Then reads what the cluster has that bears on applying those files. */
int reading_gather_workloads(struct reading *reading, struct error *err);

struct reading_command {
    const struct command *syntax;
    void *options; /* What its flags fill in. */
    const struct common_options *common;
    /* Returns the exit status, or -1. */
    int (*run)(const void *options, const char *const *operands, struct arena *arena, struct error *err);
};

/* Parses the arguments, prints the help or runs the command, and reports any error. Returns the exit status. */
int reading_run(const struct reading_command *command, char *const *arguments);
