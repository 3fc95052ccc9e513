/* explain_command.h: berth explain. */
#pragma once

/* `arguments` ends with NULL. Returns the exit status. */
int explain_command(char *const *arguments);
