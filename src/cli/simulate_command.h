/* simulate_command.h: berth simulate. */
#pragma once

/* `arguments` ends with NULL. Returns the exit status. */
int simulate_command(char *const *arguments);
