/* support.h: what the client's tests share. */
#pragma once
#include "api/action.h"
#include "base/text.h"
#include "unit.h"

/* A pod in namespace "team" with uid "u1" and version "7". `status` is JSON. The caller owns it. */
struct pod *pod_named(const char *name, const char *status);

/* A cmocka group fixture: an empty working folder that is also $HOME, no cluster in the environment, and no terminal.
 */
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);
/* Creates the file's folder if need be. */
void put_file(const char *path, const char *content);
