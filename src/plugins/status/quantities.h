/* quantities.h: amounts as a status shows them. */
#pragma once
#include <inttypes.h>

#include "api/resources.h"
#include "base/text.h"

/* Exactly, and as Kubernetes would write it. */
static inline const char *quantity_for_status(struct amount used, struct arena *arena)
{
    if (string_equals(used.resource, RESOURCE_CPU) && used.amount % 1000 != 0)
        return arena_printf(arena, "%" PRId64 "m", used.amount);
    return amount_describe(used.resource, used.amount, true, arena);
}
