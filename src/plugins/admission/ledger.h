/* ledger.h: what admitted groups have been promised in each Queue, and whether one more group can be. */
#pragma once
#include "cache/admissions.h"

/* A Queue's sums, those of the Queues below it included. */
struct account;

/* It is good until a Queue's terms change. A zeroed struct is empty, but needs its cache. */
struct ledger {
    struct cache *cache;
    bool limits_to_cluster;
    struct map accounts; /* By name. */
    struct arena arena;
    uint64_t round; /* Raise it after the cluster has changed: sums over nodes and siblings are kept for one round. */
};

struct charge_item {
    const char *resource; /* An atom. */
    amount_sum promised;  /* The part of its minResources that its pods do not use yet. */
    amount_sum elastic;   /* What they use beyond that. */
};

/* One admitted group's part of the sums. A zeroed struct is none. */
struct charge {
    struct account *account;
    VEC(struct charge_item) items;
};

/* Every charge must have been removed. */
void ledger_clear(struct ledger *ledger);
/* Replaces what `charge` held with what the group holds now. */
void ledger_charge(struct ledger *ledger, struct charge *charge, const struct volcano_pod_group *group);
void ledger_remove(struct charge *charge);

struct excess {
    const char *resource; /* NULL if there is none. */
    enum {
        PAST_CAPABILITY,
        PAST_CEILING, /* What the cluster and other Queues' guarantees leave to it. */
        PAST_CLUSTER
    } limit;
    const char *queue;
    int64_t wanted, amount; /* The group's own, and the limit's. */
};

/* The first limit that promising the group its minResources would pass. */
struct excess ledger_check(struct ledger *ledger, const struct volcano_pod_group *group, int32_t priority);
const char *excess_describe(struct excess excess, struct arena *arena);
