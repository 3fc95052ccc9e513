/* report.h: a plan of moves, and what it saves, for people and for programs. */
#pragma once
#include <stdio.h>

#include "moves/plan.h"
#include "simulate/page.h"

/* What some nodes offer and cost. */
struct node_totals {
    size_t n_nodes;
    double cores, memory, gpus; /* Memory is in bytes. */
    double price;
};

struct lifted_blocker {
    enum drain_blocker blocker;
    node_list nodes;
    struct node_totals saving;
};

struct shrink_report {
    const struct cache *cache;
    const double *prices; /* By slot; may be NULL. */
    const struct move_plan *plan;
    size_t n_unplaced; /* Pending pods that fit nowhere today. */
    struct node_totals cluster, saving;
    struct lifted_blocker lifted[BLOCKER_COUNT]; /* Those that would save anything, the costliest first. */
    size_t n_lifted;
};

/* Works out the rest from the first three fields. */
void shrink_report_sum(struct shrink_report *report);
/* "2 nodes, 16 cores, 64 GiB" */
const char *node_totals_describe(const struct shrink_report *report, struct node_totals totals, struct arena *arena);

void shrink_report_print(const struct shrink_report *report, bool is_wide, FILE *out);
void shrink_report_print_json(const struct shrink_report *report, FILE *out);
void shrink_report_print_html(const struct shrink_report *report, const struct page_preface *preface, FILE *out);
