#include "framework/refusal.h"

/* Cluster autoscalers act on exactly "Unschedulable", and must add no node for a pod that its quota holds. */
const char *refusal_reason(enum refusal_code code)
{
    return code == REFUSAL_ERROR ? "SchedulerError" : code == REFUSAL_OVER_QUOTA ? "QuotaExceeded" : "Unschedulable";
}

const char *refusal_message(struct refusal refusal, struct arena *arena)
{
    return refusal.remarks ? arena_printf(arena, "%s %s", refusal.cause, refusal.remarks) : refusal.cause;
}

struct refusal refusal_copy(struct refusal refusal, struct arena *arena)
{
    refusal.cause = arena_strdup(arena, refusal.cause);
    refusal.remarks = arena_strdup(arena, refusal.remarks);
    refusal.preemption = arena_strdup(arena, refusal.preemption);
    refusal.hold = arena_strdup(arena, refusal.hold);
    return refusal;
}

const char *refusal_note_preemption(struct refusal *refusal, const char *clause, struct arena *arena)
{
    refusal->preemption = arena_strdup(arena, clause);
    return clause ? arena_printf(arena, "preemption: %s", clause) : NULL;
}
