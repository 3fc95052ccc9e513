/* action.h: what the core asks its driver to do, and what comes back. */
#pragma once
#include "api/extender.h"
#include "api/pod.h"
#include "base/vec.h"

enum action_type {
    /* Post a Binding of `pod` to `node`, with the pod's uid. */
    ACTION_BIND,
    /* Patch `pod`'s status: PodScheduled=False with `reason` and `message`, and `node` as the nomination, NULL clearing
     * it. The pod's uid and resourceVersion are preconditions, so a late patch cannot land on a bound pod. */
    ACTION_VERDICT,
    /* Patch `pod`'s status, given its uid: DisruptionTarget=True with `reason` and `message`. */
    ACTION_MARK_VICTIM,
    /* Delete `pod`, given its uid, with its own grace period. */
    ACTION_DELETE,
    /* Any other call, in JSON: `method` on `path`, with `body` of `content_type` if there is one. */
    ACTION_REQUEST,
    /* Post `json`, with its `insertions`, to `extender`'s `verb`. It is about `pod`. */
    ACTION_EXTENDER,
};

/* What a patch of a ResourceClaim does. See client/claim_update.h. */
enum claim_edit {
    CLAIM_EDIT_NONE,
    CLAIM_EDIT_ADD_FINALIZER, /* These two are conditional on the claim's version. */
    CLAIM_EDIT_DROP_FINALIZER,
    CLAIM_EDIT_JOIN, /* These two change the entry of `pod` in reservedFor. */
    CLAIM_EDIT_LEAVE
};

/* The HTTP statuses that call for something of their own. */
enum {
    REPLY_FORBIDDEN = 403,
    REPLY_NOT_FOUND = 404,
    REPLY_CONFLICT = 409
};

struct reply {
    int status; /* The HTTP status, or 0 if no answer came. */
    /* The request failed but may have taken effect all the same: a try that was sent met a transport error, a 5xx or
     * a dead connection. If false, a failure is known to have changed nothing. */
    bool uncertain;
    bool unasked;        /* Of a call to an extender: the failure is on our side, so it says nothing of the extender. */
    const char *message; /* Why it failed, in the server's or the transport's words; never NULL. */
    const char *body;    /* JSON, NUL-terminated; never NULL. */
    size_t length;
};

/* The JSON of a whole pod or node belongs in place of a value. */
struct insertion {
    struct json_object *placeholder; /* Part of the action's `json`. */
    const struct object *object;     /* A reference. */
};

struct action {
    enum action_type type;
    const struct pod *pod;               /* A reference, or NULL. */
    const struct pod *preemptor;         /* A reference, in an ACTION_DELETE. */
    const char *node, *reason, *message; /* References to atoms, or NULL. */
    const char *method, *content_type;   /* Static. */
    char *path, *body;                   /* Owned. */
    bool is_minor;                       /* A request that may be repeated, and that waits behind Bindings. */
    enum claim_edit claim_edit;
    const struct object *claim; /* A reference, with a `claim_edit`. */
    const struct extender *extender;
    enum extender_verb verb;
    struct json_object *json;
    VEC(struct insertion) insertions;

    /* Gets the reply; may be NULL. The action is freed afterwards. */
    void (*done)(struct action *action, const struct reply *reply);
    void *context;
    /* May be NULL. If it says no, the action counts as cancelled, but `done` is still called. */
    bool (*is_wanted)(struct action *action);
    bool cancelled; /* Nobody waits for it any more: a driver that has not sent it yet finishes it unsent. */
};

enum event_type {
    EVENT_NORMAL,
    EVENT_WARNING
};

/* A Kubernetes Event about a pod. The driver copies what it keeps. */
struct pod_event {
    enum event_type type;
    const char *reason, *action; /* Static. */
    const char *reporter;        /* An atom: the profile's name. */
    const struct pod *pod;
    const struct pod *related; /* May be NULL. */
    /* One of these is set. `bound_to` stands for "Successfully assigned NS/NAME to NODE", and takes less room. */
    const char *note;
    const char *bound_to; /* An atom. */
};

/* Takes its own references. */
struct action *action_create(enum action_type type, const struct pod *pod, const char *node);
/* Takes over `path` and `body`. */
struct action *action_create_request(const char *method, char *path, const char *content_type, char *body);
void action_cancel(struct action *action);
/* A driver asks this at the last moment before each try, since a decision goes stale while it waits. */
bool action_is_cancelled(struct action *action);
/* The driver calls this exactly once for each action, and never from inside the call that handed it over. */
void action_finish(struct action *action, const struct reply *reply);

static inline bool claim_edit_is_of_finalizer(enum claim_edit edit)
{
    return edit == CLAIM_EDIT_ADD_FINALIZER || edit == CLAIM_EDIT_DROP_FINALIZER;
}

static inline bool reply_succeeded(const struct reply *reply)
{
    return reply->status >= 200 && reply->status < 300;
}
