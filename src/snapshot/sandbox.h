/* sandbox.h: the core on a snapshot, with a clock that stands still and nobody to write to. Bindings succeed and
 * victims leave at once. A pod that waits for its claims to be bound counts as placed. */
#pragma once
#include "framework/diagnosis.h"
#include "snapshot/snapshot.h"

struct preemption {
    const struct pod *victim, *preemptor; /* References. */
    const char *node;                     /* A reference to an atom. */
};

struct sandbox {
    struct scheduler *scheduler;
    struct cache *cache;
    VEC(struct action *) outbox;
    VEC(struct preemption) preemptions;
    int64_t wall;
    uint64_t n_attempts;
};

/* It takes every pending pod, whatever its schedulerName. It keeps pointers into `config`. */
struct sandbox *sandbox_create(const struct config *config, const struct snapshot *snapshot);
void sandbox_destroy(struct sandbox **sandbox);
/* Adds or replaces objects. */
void sandbox_load(struct sandbox *sandbox, const struct snapshot *snapshot);
/* What the claim controller does once the pod has gone. */
void sandbox_release_claims(struct sandbox *sandbox, const struct pod *pod);
/* If one of the pod's claims cannot be made for want of its template, says so; else NULL. */
const char *sandbox_missing_template(const struct sandbox *sandbox, const struct pod *pod, struct arena *arena);

/* Schedules until nothing more can be placed. A victim that has a controller comes back as a pending pod.
 * `on_progress` may be NULL. */
void sandbox_run(struct sandbox *sandbox, void (*on_progress)(size_t n_attempts));
