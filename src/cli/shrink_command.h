/* shrink_command.h: berth shrink. */
#pragma once
#include "cli/flags.h"

extern const struct command shrink_syntax;

/* `arguments` ends with NULL. Returns the exit status. */
int shrink_command(char *const *arguments);
