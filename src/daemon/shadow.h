/* shadow.h: comparing other schedulers' decisions with those that Berth would make, for `--shadow`. The scheduler must
 * serve all pods, and stand by. */
#pragma once
#include "framework/scheduler.h"

/* The caller owns the result and releases it with shadow_destroy(), which accepts NULL. */
struct shadow *shadow_create(struct scheduler *scheduler, int64_t interval);
void shadow_destroy(struct shadow *shadow);

void shadow_judge_binding(struct shadow *shadow, struct pod_info *entry);
/* Looks at the unschedulable pods for one slice of work, and logs a summary after the last of them. Returns the steady
 * time at which to call it again. */
int64_t shadow_advance(struct shadow *shadow, int64_t now);
void shadow_write_metrics(const struct shadow *shadow, struct text *out);
