/* vigils.h: a pod whose devices have just been written waits for the rivals that may have chosen before they could see
 * that. If one chose the same device, its claim shows so before it is bound, and our pod can still back out. */
#pragma once
#include "plugins/yield/rivals.h"

/* PreBind. `vigils` starts as an empty list. */
struct verdict vigil_start(struct list *vigils, struct rivals *rivals, struct plugin_run *self, struct cycle *cycle,
                           int64_t longest);
void vigils_tend(struct list *vigils, struct rivals *rivals, struct plugin_run *self);
