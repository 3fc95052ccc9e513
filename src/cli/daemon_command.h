/* daemon_command.h: `berth` with no subcommand, which schedules. */
#pragma once

/* `arguments` ends with NULL and does not include the program's name. Returns the exit status. */
int daemon_command(char *const *arguments);
