/* filter_result.h: the nodes still in the running for a pod, and a tally of why the others are not. */
#pragma once
#include "base/bitset.h"
#include "framework/verdict.h"

struct tally {
    const char *reason;
    uint32_t count;
    struct tally *next;
};

/* It lives in the arena given to filter_result_create(). */
struct filter_result {
    struct bitset nodes;
    struct bitset unresolvable; /* Rejected nodes where eviction would not help. */
    struct bitset furthest;     /* The nodes that the last filter to run was given. */
    uint64_t rejected_by;       /* The bits of the plugins that rejected any node. */
    const char *error;          /* A filter failed. */

    struct arena *arena;
    uint32_t n_nodes;
    uint64_t plugin_bit; /* Whose turn it is. */
    struct bitset noted;
    struct tally *tallies;
    uint32_t n_tallies;
    const char *common_reason;
};

struct filter_result *filter_result_create(struct bitset nodes, struct arena *arena);

/* Rejects those of `nodes` that are still in the running. */
void filter_result_reject(struct filter_result *filtered, struct bitset nodes, struct verdict verdict);
/* Rejects all but `nodes`. */
void filter_result_keep(struct filter_result *filtered, struct bitset nodes, struct verdict verdict);
/* For a filter that gives a node several reasons: the nodes stay in the running until filter_result_settle(). */
void filter_result_note(struct filter_result *filtered, struct bitset nodes, struct verdict verdict);
void filter_result_settle(struct filter_result *filtered);
/* Applies a filter's verdict, whatever it is, to one node. */
void filter_result_apply(struct filter_result *filtered, uint32_t slot, struct verdict verdict);
/* Tallies a rejection of that many nodes, whichever they are. It copies the reasons. */
void filter_result_count(struct filter_result *filtered, struct verdict verdict, uint32_t n_nodes);
/* A reason that has nothing to do with any node; it alone makes the message. */
void filter_result_reject_all(struct filter_result *filtered, struct verdict verdict);

/* "0/3 nodes are available: 1 Too many pods, 2 Insufficient cpu." */
const char *filter_result_message(const struct filter_result *filtered);
