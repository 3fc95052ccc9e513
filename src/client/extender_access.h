/* extender_access.h: where an extender is and who Berth is to it. Nothing comes from the cluster's credentials. */
#pragma once
#include "api/extender.h"
#include "client/access.h"

/* Fills in a zeroed struct. */
int extender_access_load(struct access *access, const struct extender *extender, struct arena *arena,
                         struct error *err);
