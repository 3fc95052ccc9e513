/* refusal.h: why a pod is not placed, in parts, so that no code has to search a message. */
#pragma once
#include <stdint.h>

#include "base/arena.h"

enum refusal_code {
    REFUSAL_NO_FIT,
    REFUSAL_CUT_SHORT, /* The search ran out of work, so it might fit all the same. */
    REFUSAL_OVER_QUOTA,
    REFUSAL_ERROR
};

struct refusal {
    enum refusal_code code;
    uint64_t topic;         /* If `cause` names the pod: equal for pods whose causes differ in that alone. Else 0. */
    const char *cause;      /* "0/3 nodes are available: ..." */
    const char *remarks;    /* What came of trying to make room; may be NULL. */
    const char *hold;       /* The one of the remarks that says whose hold is in the way; may be NULL. */
    uint64_t kept_by;       /* A hash of that hold, or 0. */
    const char *preemption; /* The remark of preemption, without its heading; may be NULL. */
};

/* The reason and the message of the pod's condition. */
const char *refusal_reason(enum refusal_code code);
const char *refusal_message(struct refusal refusal, struct arena *arena);
struct refusal refusal_copy(struct refusal refusal, struct arena *arena);
/* Sets `preemption`, and returns it as a remark. NULL gives NULL. */
const char *refusal_note_preemption(struct refusal *refusal, const char *clause, struct arena *arena);
