/* extenders.h: the plugin that calls a configuration's HTTP extenders. No file names it. */
#pragma once
#include "api/extender.h"
#include "framework/profile.h"

/* Call this before enabling any other plugin, so that an extender that binds is asked first. The profile borrows the
 * list, which all of a scheduler's profiles must share. */
void profile_add_extenders(struct profile *profile, const struct extender_list *list);
