/* upstream_flags.h: kube-scheduler's flags that Berth has no use for. Each is ignored or refused, with the reason. */
#pragma once
#include "cli/flags.h"

/* It needs no target. */
extern const struct flag upstream_flags[];
