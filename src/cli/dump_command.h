/* dump_command.h: berth dump. */
#pragma once
#include "cli/flags.h"

extern const struct command dump_syntax;

/* `arguments` ends with NULL. Returns the exit status. */
int dump_command(char *const *arguments);
