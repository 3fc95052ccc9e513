/* replay.h: the input's jobs, played in the sandbox's virtual time, and what came of that. */
#pragma once
#include "simulate/outcome.h"

/* A gang; or else the pods of one controller; or a lone pod. Times count from the start of the replay. */
struct replayed_job {
    const char *ns, *name;
    const char *quota; /* May be NULL. */
    double size;       /* What its pods request of the main resource. */
    int64_t created;
    int64_t started, ended; /* NEVER if it has not. It starts with its first pod, and ends with its last. */
    size_t n_evictions;
    size_t n_unplaced;   /* Pods that were still waiting at the end, or at their Job's deadline. */
    const char *message; /* Why the first of those was. */
    bool was_running;    /* Before the replay, so that its wait is not the replay's doing. */
};

/* The jobs of more than half of `most`, and up to it. The waits are of those that started. */
struct size_class {
    double most;
    size_t n_jobs, n_started;
    int64_t median, p95, longest;
};

/* Integrals over time, in seconds: of the main resource, but for `backlogged`. */
struct usage_sums {
    double used, share, waiting;
    double backlogged; /* The time for which some pod was waiting. */
};

/* Of the cluster, whose share is its capacity, or of a quota. */
struct usage_history {
    const char *kind, *name;
    struct usage_sums total, while_backlogged;
    struct usage_sums *intervals;
};

struct resource_history {
    const char *resource;
    double capacity;
    double used, used_while_backlogged; /* Integrals. */
};

/* Amounts are in cores or units. It points into the snapshot. */
struct replay {
    struct arena arena;
    const char *strategy;
    int64_t start;    /* Wall time; 0 if the input has no times. */
    int64_t duration; /* Until the last pod came, started or went. */
    int64_t interval;
    size_t n_intervals; /* The last may be cut short. */

    struct resource_history *resources; /* The main one first. */
    size_t n_resources;
    struct usage_history cluster, *quotas; /* By kind and name. */
    size_t n_quotas;
    struct replayed_job *jobs; /* In the order of the input. */
    size_t n_jobs;
    struct size_class *sizes; /* Smallest first. */
    size_t n_sizes;

    size_t n_never_started, n_unplaced_pods, n_endless_pods, n_timed_out_pods, n_evictions;
    double lost; /* What evicted pods had used, as an integral. */
    uint64_t n_attempts;
};

void replay_run(struct replay *replay, const char *strategy, const struct manifests *manifests,
                const struct config *config);

/* In seconds. */
double replay_interval_length(const struct replay *replay, size_t index);

static inline double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

/* The reports, on one replay for each strategy. */
struct replay_report {
    const struct replay *replays;
    size_t count;
    const struct manifests *manifests;
    bool is_wide;
    const struct page_preface *preface;
};

void replay_print(const struct replay_report *report, FILE *out);
void replay_print_json(const struct replay_report *report, FILE *out);
void replay_print_html(const struct replay_report *report, FILE *out);

/* ---- tables.c: what the reports for people share. The first row of each table is its heading. */

enum {
    N_WAIT_CELLS = 4,
    N_QUOTA_CELLS = 4
};

/* With a cell for each strategy. */
struct summary_row *replay_summary(const struct replay_report *report, struct arena *arena);
struct summary_row *replay_waits(const struct replay *replay, struct arena *arena);
/* The first `most`. */
struct summary_row *replay_quotas(const struct replay *replay, size_t most, struct arena *arena);
/* A line for each of the first `most` jobs with pods that were not placed. NULL ends them. */
const char **replay_unplaced(const struct replay *replay, size_t most, struct arena *arena);
/* "45s", "3h20m", "2d4h" */
const char *span_describe(int64_t duration, struct arena *arena);
