/* queue_command.h: berth queue. */
#pragma once
#include "cli/flags.h"

extern const struct command queue_syntax;

/* `arguments` ends with NULL. Returns the exit status. */
int queue_command(char *const *arguments);
