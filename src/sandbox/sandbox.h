/* sandbox.h: a driver for the core that needs no cluster. It has a virtual clock, and it stands in for the API server
 * and for the controllers that a scheduler waits for. Objects other than pods are stored in the scheduler's own cache,
 * so a write to one is seen at once. */
#pragma once
#include "api/storage.h"
#include "config/config.h"
#include "framework/cycle.h"

struct sandbox;

typedef VEC(struct action *) action_list;

/* What the scheduler's writes depend on, or change, in a pod. The strings are borrowed. */
struct pod_state {
    const char *uid, *version;
    const char *node, *nominated;
    const char *reason, *message; /* Of PodScheduled=False. */
    int64_t gone_by;              /* Wall time; not 0 once it has been deleted. */
    bool is_victim;
};

/* Keeps the pods, and decides when the scheduler sees a write and when a deleted pod is gone. */
struct pod_store {
    /* False if there is no such pod. `uid` may be NULL. */
    bool (*read)(struct sandbox *sandbox, const char *ns, const char *name, const char *uid, struct pod_state *state);
    void (*write)(struct sandbox *sandbox, const struct action *action, const struct pod_state *state);
};

/* How a claim gets bound once the scheduler has chosen its node or its volume. */
struct provisioner {
    int64_t delay; /* NEVER leaves it to sandbox_bind_claim(). */
    bool declines; /* It makes no volume, and asks for another node. */
};

struct preemption {
    const struct pod *victim, *preemptor; /* References. */
    const char *node;                     /* A reference to an atom. */
};

struct binding_claim {
    const struct volume_claim *claim; /* A reference. */
    int64_t due;
};

struct sandbox {
    struct scheduler *scheduler;
    struct cache *cache;
    int64_t now;        /* Steady time. It moves only when its owner moves it. */
    action_list outbox; /* Sent, and not yet answered; oldest first. */
    unsigned n_attempts;
    int64_t work_limit; /* sandbox_run() stops once cache->work has passed it. 0 for none. */

    int64_t wall_at_zero;
    const struct pod_store *pod_store;
    void (*record)(void *sandbox, const struct pod_event *event); /* NULL turns events off. */
    struct provisioner provisioner;

    unsigned n_writes; /* Numbers the versions of objects. */
    size_t n_bindings;
    VEC(struct binding_claim) binding_claims;
    VEC(struct preemption) preemptions; /* These two are kept by `cached_pods`. */
    struct map n_replacements;          /* By the hash of a pod's uid. */
};

/* The store for a copy of a cluster, which takes no room for a pod's versions: the scheduler sees only deletions. A
 * victim leaves at once. If it has a controller it comes back as a pending pod, but only so many times. */
extern const struct pod_store cached_pods;

/* Starts a scheduler that has seen nothing yet. The sandbox is zeroed, or stopped, and has a `pod_store`. */
void sandbox_start(struct sandbox *sandbox, const struct scheduler_options *options);
/* Ends the scheduler. What it had yet to send is lost. */
void sandbox_stop(struct sandbox *sandbox);
/* Also frees what the sandbox holds. */
void sandbox_free(struct sandbox *sandbox);

/* Started, for a copy of a cluster: it takes every pending pod, whatever its schedulerName, and waits for nothing. It
 * keeps pointers into `config`. */
struct sandbox *sandbox_create(const struct config *config);
void sandbox_destroy(struct sandbox **sandbox);

/* ---- Time and work */

static inline int64_t sandbox_wall_time(const struct sandbox *sandbox)
{
    return sandbox->wall_at_zero + sandbox->now;
}

/* Like their namesakes in the scheduler, but for the controllers too. */
void sandbox_continue(struct sandbox *sandbox);
int64_t sandbox_next_deadline(const struct sandbox *sandbox);
/* Moves the clock to the next deadline, or to `end` if that comes first. False if the clock is at `end` already. */
bool sandbox_advance(struct sandbox *sandbox, int64_t end);

/* Schedules, with every write answered before the next decision, until nothing is left to do at the present time.
 * It gives up, with a warning, on a scheduler that keeps working and binds nothing. `on_progress` may be NULL. */
void sandbox_run(struct sandbox *sandbox, void (*on_progress)(size_t n_attempts));
/* Lets the pods that have a node get their claims bound and allocated. It decides nothing, and writes to no pod. */
void sandbox_complete_claims(struct sandbox *sandbox);

/* ---- The API server */

/* Carries out a write without answering it. Returns the HTTP status. */
int sandbox_apply(struct sandbox *sandbox, const struct action *action);
/* Carries out and answers an action that has been taken from the outbox. */
void sandbox_serve(struct sandbox *sandbox, struct action *action);

/* ---- The controllers */

/* What the volume controller or the provisioner does when the delay is over. */
void sandbox_bind_claim(struct sandbox *sandbox, const struct volume_claim *claim);
/* What the claim controller does once the pod has gone. */
void sandbox_release_claims(struct sandbox *sandbox, const struct pod *pod);
/* If one of the pod's claims cannot be made for want of its template, says so; else NULL. */
const char *sandbox_missing_template(const struct sandbox *sandbox, const struct pod *pod, struct arena *arena);

/* The claim once the pod has gone, which the caller owns. NULL if `claim` is NULL, or is not reserved for the pod. */
struct resource_claim *claim_without_pod(const struct resource_claim *claim, const struct pod *pod);
/* A new volume of the class, which the caller owns. It is on the node with that host name or, with NULL, reachable
 * throughout the class's topologies. */
struct volume *volume_provision(const struct storage_class *class, const char *name, const char *hostname);
