/* dump.h: writes a cluster as one JSON List, with only the kinds and fields that Berth reads. */
#pragma once
#include "snapshot/live.h"

/* Failing to list pods or nodes is an error, and so is any list that breaks off; what was written then does not parse.
 * Other kinds that the user may not list give a warning. */
int dump_write(struct live *live, FILE *out, struct error *err);
