/* outcome.h: what came of scheduling a snapshot under one configuration. */
#pragma once
#include <stdio.h>

#include "simulate/applying.h"
#include "simulate/drain.h"
#include "simulate/page.h"
#include "snapshot/device_summary.h"
#include "snapshot/manifests.h"
#include "snapshot/summary.h"

enum {
    MOST_FILL = 1000000
};

struct scenario {
    struct manifests *manifests; /* Its snapshot is the cluster. */
    struct map origins;          /* The nodes of displaced pods, by their places in the snapshot. */
    const struct recipe *filler; /* Count how many more of these fit; may be NULL. */
    struct drain drain;
};

struct pod_outcome {
    const struct pod *pod;
    const char *node;                  /* NULL if it is pending. */
    const char *previous;              /* Where it was, if anywhere. */
    const char *message;               /* Why it is pending, or that it was preempted; else NULL. */
    uint64_t topic;                    /* Equal for pending pods whose messages differ at most in their own names. */
    bool is_scheduled;                 /* The simulation had to find it a node. */
    const struct pod_devices *devices; /* NULL unless it has a node, and claims or devices. */
};

struct resource_use {
    const char *resource;
    int64_t requested, allocatable;
};

struct node_outcome {
    const struct node *node;
    size_t n_pods;
    bool is_usable;            /* Not cordoned, and in the pool. */
    bool is_in_use;            /* It holds more than DaemonSet pods and static pods. */
    struct resource_use *uses; /* Of what it offers, or has devices for, and pods take. */
    size_t n_uses;
};

/* Over the usable nodes, in cores, bytes or units. */
struct capacity {
    const char *resource;
    double allocatable, free;
};

/* It points into the snapshot. */
struct outcome {
    struct arena arena;
    const char *strategy;
    struct pod_outcome *pods; /* In the order of the input; without those that have finished. */
    size_t n_pods, n_scheduled, n_pending, n_moved, n_preempted;
    size_t n_kept, n_preferring_apart; /* Of a repack: the pods that it left in place, and those that may spread out. */
    struct node_outcome *nodes;        /* By name. */
    size_t n_nodes, n_in_use;
    struct capacity *capacities; /* cpu, memory, then by name. */
    size_t n_capacities;
    struct driver_summary *drivers; /* By name. */
    size_t n_drivers;
    struct gang_summary *gangs; /* Both by namespace and name. */
    struct quota_summary *quotas;
    struct quota_summary *queues; /* Each ahead of those below it. */
    size_t n_gangs, n_quotas, n_queues;

    const char *filler; /* NULL if there is none. */
    size_t n_filled;
    size_t fill_gang_size;    /* 0 unless they came in gangs. */
    const char *fill_message; /* Why no more fit. */

    uint64_t n_attempts;
    int64_t cpu_time; /* Spent on those attempts. */
};

void outcome_simulate(struct outcome *outcome, const struct scenario *scenario, const struct config *config);
/* The snapshot as it is, with nothing scheduled. */
void outcome_observe(struct outcome *outcome, const struct snapshot *snapshot, const struct config *config);
/* The last step of outcome_simulate(). */
void outcome_fill(struct outcome *outcome, const struct scenario *scenario, struct applying *applying);
const char *outcome_why_pending(const struct pod_info *entry, const struct sandbox *sandbox, struct arena *arena);

/* The reports, on one outcome for each strategy. */
struct report {
    const struct outcome *outcomes;
    size_t count;
    const struct manifests *manifests;
    bool lists_every_pod;
    const struct drain *drain;
    const struct outcome *today; /* What a repack is measured from; else NULL. */
    const struct page_preface *preface;
};

void report_print(const struct report *report, FILE *out);
void report_print_json(const struct report *report, FILE *out);
void report_print_html(const struct report *report, FILE *out);

/* "12.5", "64Gi" */
const char *capacity_describe(const char *resource, double amount, struct arena *arena);

/* The pending pods that have the same message. */
struct pending_group {
    const struct pod_outcome *first;
    size_t count;
};

/* Largest first, ending with one whose count is 0. */
struct pending_group *outcome_pending_groups(const struct outcome *outcome, struct arena *arena);

struct summary_row {
    const char *label;  /* NULL ends the rows. */
    const char **cells; /* One for each column. */
};

/* Sentences on why a repack may use more nodes than it needs. NULL ends them. */
const char **report_repack_notes(const struct report *report, struct arena *arena);

static inline size_t report_n_columns(const struct report *report)
{
    return report->count + (report->today != NULL);
}

/* Today's figures come first, if there are any. */
const struct outcome *report_column(const struct report *report, size_t index);
/* With several columns, the first row names them. */
struct summary_row *report_summary(const struct report *report, struct arena *arena);
void summary_print(const struct summary_row *rows, size_t n_cells, bool has_heading, FILE *out);
