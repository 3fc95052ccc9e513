/* conflict_waits.h: a pod whose devices have just been written waits for the foreign pods that may have chosen before
 * they could see that. If one chose the same device, its claim shows so before it is bound, and our pod can still back
 * out. */
#pragma once
#include "plugins/yield/foreign_pods.h"

/* PreBind. `waits` starts as an empty list. */
struct verdict conflict_wait_start(struct list *waits, struct foreign_pods *foreign_pods, struct plugin_run *self,
                                   struct cycle *cycle, int64_t longest);
void conflict_waits_check(struct list *waits, struct foreign_pods *foreign_pods, struct plugin_run *self);
