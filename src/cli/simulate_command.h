/* simulate_command.h: berth simulate. */
#pragma once
#include "cli/flags.h"

extern const struct command simulate_syntax;

/* `arguments` ends with NULL. Returns the exit status. */
int simulate_command(char *const *arguments);
