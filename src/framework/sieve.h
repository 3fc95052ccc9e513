/* sieve.h: the nodes still in the running for a pod, and a tally of why the others are not. */
#pragma once
#include "base/bitset.h"
#include "framework/verdict.h"

struct tally {
    const char *reason;
    uint32_t count;
    struct tally *next;
};

/* It lives in the arena given to sieve_create(). */
struct sieve {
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

struct sieve *sieve_create(struct bitset nodes, struct arena *arena);

/* Rejects those of `nodes` that are still in the running. */
void sieve_reject(struct sieve *sieve, struct bitset nodes, struct verdict verdict);
/* Rejects all but `nodes`. */
void sieve_keep(struct sieve *sieve, struct bitset nodes, struct verdict verdict);
/* For a filter that gives a node several reasons: the nodes stay in the running until sieve_settle(). */
void sieve_note(struct sieve *sieve, struct bitset nodes, struct verdict verdict);
void sieve_settle(struct sieve *sieve);
/* Applies a filter's verdict, whatever it is, to one node. */
void sieve_apply(struct sieve *sieve, uint32_t slot, struct verdict verdict);
/* A reason that has nothing to do with any node; it alone makes the message. */
void sieve_reject_all(struct sieve *sieve, struct verdict verdict);

/* "0/3 nodes are available: 1 Too many pods, 2 Insufficient cpu." */
const char *sieve_message(const struct sieve *sieve);
