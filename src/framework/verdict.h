/* verdict.h: a plugin's answer. "Does not fit" is a verdict, not an error. */
#pragma once
#include "base/alloc.h"

enum verdict_code {
    VERDICT_OK,
    VERDICT_SKIP,          /* From PreFilter or PreScore: no need for my Filter or Score. From Bind: not my pod. */
    VERDICT_UNSCHEDULABLE, /* Evicting pods might help. */
    VERDICT_UNRESOLVABLE,  /* Evicting pods would not help. */
    VERDICT_ERROR,         /* The attempt is abandoned, and made again after a back-off. */
    VERDICT_WAIT,          /* Only cycle_wait() makes one. */
    VERDICT_POSTPONE,      /* Only cycle_postpone() makes one. */
    VERDICT_PAUSE,         /* From plan_group, post_group or PostFilter: see cycle_slice_is_spent(). */
    VERDICT_UNKNOWN,       /* From Bind: it failed, but may have bound the pod or may yet. */
    VERDICT_CONFLICT,      /* From Bind: it had no effect, but the pod may be bound already. */
};

struct verdict {
    enum verdict_code code;
    const char *reason;         /* Must last as long as the attempt. */
    const struct verdict *also; /* A filter's further reasons. */
};

#define VERDICT(verdict_code, text) ((struct verdict){ .code = (verdict_code), .reason = (text) })
#define OK VERDICT(VERDICT_OK, NULL)
#define SKIP VERDICT(VERDICT_SKIP, NULL)
#define WAITING VERDICT(VERDICT_WAIT, NULL)
#define PAUSED VERDICT(VERDICT_PAUSE, NULL)
#define UNSCHEDULABLE(reason) VERDICT(VERDICT_UNSCHEDULABLE, reason)
#define UNRESOLVABLE(reason) VERDICT(VERDICT_UNRESOLVABLE, reason)
#define FAILED(reason) VERDICT(VERDICT_ERROR, reason)

static inline bool verdict_rejects(struct verdict verdict)
{
    return verdict.code == VERDICT_UNSCHEDULABLE || verdict.code == VERDICT_UNRESOLVABLE;
}

static inline bool verdict_passes(struct verdict verdict)
{
    return verdict.code == VERDICT_OK || verdict.code == VERDICT_SKIP;
}
