/* listing.h: the Queues and ElasticQuotas as they are now, each with the jobs that wait in it. */
#pragma once
#include <stdio.h>

#include "snapshot/snapshot.h"
#include "snapshot/summary.h"

/* What the scheduler would do with a job now. */
enum job_state {
    JOB_STARTS,
    JOB_PREEMPTS, /* It starts once its victims have gone. */
    JOB_HOLDS,
    JOB_WAITS,
    JOB_NOT_TRIED,   /* The report ran out of work first. */
    JOB_HAS_NO_PODS, /* A PodGroup of Volcano's, whose operator waits for it to be admitted. */
    JOB_GATED
};

/* The unbound members of a gang, or a lone pod. */
struct waiting_job {
    const char *ns, *name;
    bool is_gang;
    uint32_t minimum, n_placed; /* Of a gang. */
    int32_t priority;
    VEC(const struct pod *) pods;
    struct amounts requests; /* Of those pods together; without pods, the minResources. */
    int64_t since;           /* Wall time, or 0 if it has yet to be created. */

    enum job_state state;
    uint32_t n_starting, n_victims;
    const char *message;  /* Why the pods that do not start wait, or NULL. */
    int64_t latest_start; /* Wall time, or 0 if it is not known. */

    const struct pod_info *next; /* The first of its pods in the scheduler's order; NULL once none waits. */
    uint32_t position;           /* Among the jobs of its queue, before any has started. */
};

struct listed_queue {
    struct quota_summary summary;   /* Its name is NULL for the jobs that have no queue. */
    VEC(struct waiting_job *) jobs; /* In the order in which they would be served. */
};

/* A zeroed struct is empty. It points into the snapshot. */
struct queue_listing {
    struct arena arena;
    int64_t now;                       /* Wall time. */
    VEC(struct listed_queue *) queues; /* Queues, each ahead of those below it; then ElasticQuotas. */
    struct listed_queue no_queue;
    VEC(const char *) problems; /* Why a kind could not be read. */
    size_t n_not_tried;
};

void queue_listing_fill(struct queue_listing *listing, const struct snapshot *snapshot, const struct config *config);
/* Keeps the Queues of those names with all below them, and the ElasticQuotas of those namespaces. `names` ends with
 * NULL; if it is empty, all are kept. */
int queue_listing_narrow(struct queue_listing *listing, const char *const *names, struct error *err);
void queue_listing_free(struct queue_listing *listing);

void queue_listing_print(const struct queue_listing *listing, bool lists_every_job, FILE *out);
void queue_listing_print_json(const struct queue_listing *listing, FILE *out);
