/* internal.h: a replay while it runs. Times are the sandbox's steady time. */
#pragma once
#include "base/clock.h"
#include "base/heap.h"
#include "simulate/replay/replay.h"
#include "snapshot/run_times.h"

#define REPLAY_START SECOND

enum pod_phase {
    PHASE_UNBORN,
    PHASE_WAITING,
    PHASE_BOUND, /* The scheduler has yet to see it so. */
    PHASE_RUNNING,
    PHASE_EVICTED, /* The same. */
    PHASE_TERMINATING,
    PHASE_GONE
};

/* It stands for the pods that replace it too. */
struct replayed_pod {
    const struct pod *original; /* In the snapshot. */
    const struct pod *shown;    /* A reference to what the scheduler has, or NULL. */
    struct job_state *job;
    struct run_times times;
    int64_t *n_later_pods; /* Shared by the pods of its controller; may be NULL. */
    enum pod_phase phase;
    const char *node; /* A reference to an atom, while it has one. */
    int64_t started, gone_by;
    int64_t deadline; /* Its Job's, or NEVER. */
    unsigned n_evictions;
    const char *waits_in[2]; /* While it waits: the names of its Queue and its ElasticQuota, as atoms, or NULL. */

    int64_t due; /* Of its next phase; NEVER while it is not among the events. */
    struct heap_link link;
};

struct job_state {
    struct replayed_job *result;
    size_t n_left;        /* Pods that have not gone for good. */
    object_list finished; /* References to its struct finished_member. */
};

/* The present level of a history. */
struct meter {
    struct usage_history history;
    double used, share, waiting;
    int64_t n_waiting;
};

struct player {
    struct sandbox sandbox;
    struct replay *replay;
    const struct manifests *manifests;
    struct arena arena;
    struct replayed_pod *pods;
    size_t n_pods;
    struct map by_uid;     /* By its hash. */
    struct map companions; /* See companions.c. */
    struct heap events;    /* Of pods, by `due`. */

    struct bitset usable;
    double *in_use; /* For each of the replay's resources. */
    struct meter cluster;
    struct map meters; /* Of quotas. */
    int64_t metered_until;
};

/* ---- jobs.c */

/* Chooses the resources and the start, and makes the pods and the jobs. */
void jobs_gather(struct player *player);
/* Sums the jobs up, once the replay is over. */
void jobs_conclude(struct replay *replay);
/* In cores or units. */
double replay_amount(const char *resource, double amount);
double pod_amount(const struct pod *pod, const char *resource);

/* ---- pods.c: the kubelets' and the controllers' part */

extern const struct pod_store replayed_pods;

/* Gives each pod its first event. */
void pods_start(struct player *player);
/* NEVER if no pod will come, start or go by itself. */
int64_t pods_next_event(const struct player *player);
void pods_run_events(struct player *player);
/* Notes why those that still wait do, and frees them all. */
void pods_stop(struct player *player);

/* ---- companions.c: the objects that come with a job's first pod, and go with its last */

/* Fills in a snapshot of what is there from the start, which borrows its objects. Free only its lists. */
void companions_set_aside(struct player *player, struct snapshot *rest);
void companions_enter(struct player *player, const struct replayed_pod *pod);
void companions_leave(struct player *player, const struct replayed_pod *pod);

/* ---- meters.c */

void meters_start(struct player *player, const struct selector *pool);
/* The pod, which the scheduler has, begins (+1) or ceases (-1) to wait, or to take up its node. */
void meters_count_waiting(struct player *player, struct replayed_pod *pod, int delta);
void meters_count_placed(struct player *player, const struct replayed_pod *pod, int delta);
/* Reads the quotas, once the scheduler has done all that it can at the present time. */
void meters_read(struct player *player);
/* Takes the levels to have lasted until now. */
void meters_advance(struct player *player);
void meters_stop(struct player *player);
