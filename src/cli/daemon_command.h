/* daemon_command.h: `berth` with no subcommand, which schedules. */
#pragma once
#include "cli/flags.h"

extern const struct command daemon_syntax;

/* `arguments` ends with NULL and does not include the program's name. Returns the exit status. */
int daemon_command(char *const *arguments);
