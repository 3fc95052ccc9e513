/* flags.h: command-line flags, spelled as Go's pflag spells them. The tables drive both parsing and help. */
#pragma once
#include <stdio.h>

#include "base/arena.h"
#include "base/error.h"

enum flag_type {
    FLAG_TEXT,
    FLAG_SWITCH, /* Takes a value only as --name=false, or one of its `choices`. */
    FLAG_INTEGER,
    FLAG_REAL,
    FLAG_DURATION, /* Above zero. */
    FLAG_CHOICE
};

enum flag_effect {
    FLAG_STORED,
    FLAG_IGNORED, /* Checked, then dropped. `help` says why that is harmless. */
    FLAG_REFUSED  /* `help` says why. */
};

/* What the command line said of one flag; the last mention wins. All zero if it said nothing. */
struct flag_value {
    bool given;
    const char *text; /* Points into argv. */
    bool on;
    int64_t number; /* An integer, a duration in microseconds, or the index of a choice. */
    double real;
    const char **all; /* The text of every mention, in order; NULL-terminated. */
};

struct flag {
    const char *name; /* NULL ends a table. */
    enum flag_type type;
    const char *placeholder; /* "FILE" */
    const char *help;
    size_t offset; /* Of its flag_value, from the group's offset. */
    char letter;
    enum flag_effect effect;
    int64_t least, most;        /* Of an integer. A text with `least` set may not be empty. */
    const char *const *choices; /* NULL-terminated. */
};

/* A command is a list of groups, ended by one with no title. Commands share a group by sharing its table. */
struct flag_group {
    const char *title;
    const struct flag *flags;
    size_t offset; /* Of the struct that the table fills in, in the command's options. */
};

/* All that the help, the man page and the completions say of a command. Lists end with NULL. */
struct command {
    const char *name, *summary;                    /* Of a subcommand. */
    const char *const *description, *const *usage; /* A line each. */
    const struct command *const *subcommands;      /* May be NULL. */
    const struct flag_group *groups;
};

/* What is left of a command line. Both lists end with NULL and live in the arena. */
struct flag_remainder {
    const char **operands;
    const struct flag **ignored;
};

/* `arguments` ends with NULL and does not include the program's name. */
int flags_parse(const struct flag_group *groups, void *options, char *const *arguments,
                struct flag_remainder *remainder, struct arena *arena, struct error *err);
/* Refused flags are left out, and ignored ones are only named. */
void command_print_help(const struct command *command, FILE *out);
/* "--a, --b", for the caller to free; empty if the group ignores none. */
char *flags_name_ignored(const struct flag_group *group);
