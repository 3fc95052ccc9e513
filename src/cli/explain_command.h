/* explain_command.h: berth explain. */
#pragma once
#include "cli/flags.h"

extern const struct command explain_syntax;

/* `arguments` ends with NULL. Returns the exit status. */
int explain_command(char *const *arguments);
