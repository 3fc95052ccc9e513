/* obstacle.h: one reason why a pod does not fit a node, in concrete terms, and what would lift it. */
#pragma once
#include "cache/info.h"
#include "framework/refusal.h"

enum remedy_type {
    REMEDY_NONE,
    REMEDY_ASK_LESS, /* Of the resource `subject`: at most `amount`. */
    REMEDY_TOLERATE, /* `taint` */
    REMEDY_UNCORDON,
    REMEDY_DROP_SELECTOR, /* The nodeSelector's key `subject`. */
    REMEDY_DROP_NODE_AFFINITY,
    REMEDY_DROP_PORT,     /* The host port `amount`. */
    REMEDY_SOFTEN_SPREAD, /* Over the key `subject`. */
    REMEDY_DROP_AFFINITY,
    REMEDY_DROP_ANTI_AFFINITY,
    REMEDY_MOVE_POD /* `other` */
};

struct remedy {
    enum remedy_type type;
    const char *subject;
    int64_t amount;
    const struct taint *taint;
    struct pod_info *other;
};

struct clauses {
    const char **items;
    size_t count;
};

struct obstacle {
    enum refusal_code code;
    const char *reason;     /* In kube-scheduler's words; the framework fills in the filter's, if this is NULL. */
    const char *cause;      /* A few words that like nodes share: "too little cpu". */
    const char *detail;     /* "needs 2 CPU, 1.4 free" */
    struct clauses clauses; /* The parts of `detail`, which joins them with "; ". At least one. */
    double shortfall;       /* From 0 to 1: the share of a request that is lacking. 0 for anything but room. */
    struct remedy remedy;
    struct obstacle *next;
};

/* A node's obstacles. They and their strings go in `arena`. */
struct obstacles {
    struct arena *arena;
    struct obstacle *first, *last;
    size_t count;
};

enum {
    MOST_OBSTACLES_LISTED = 16
};

/* A plugin that walks a list which a user controls stops here. A filter that adds none is still given its reason. */
static inline bool obstacles_are_full(const struct obstacles *obstacles)
{
    return obstacles->count > MOST_OBSTACLES_LISTED;
}

/* Returns the new obstacle, for the caller to complete. `format` makes its detail. */
struct obstacle *obstacles_add(struct obstacles *obstacles, const char *cause, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* The same, for a detail of several clauses. Their strings must be in the obstacles' arena. */
struct obstacle *obstacles_add_clauses(struct obstacles *obstacles, const char *cause, struct clauses clauses);
/* Moves `more` to the end of `obstacles`, in the order of their details. */
void obstacles_append_sorted(struct obstacles *obstacles, const struct obstacles *more);
/* Their clauses in order, ending in "and more" where those would be long. */
struct clauses obstacles_clauses(const struct obstacles *obstacles, struct arena *arena);
/* The same, joined with "; ". */
const char *obstacles_describe(const struct obstacles *obstacles, struct arena *arena);

static inline double shortfall_of(int64_t wanted, int64_t room)
{
    return room >= wanted ? 0 : room <= 0 ? 1 : (double)(wanted - room) / (double)wanted;
}

#define POD_NAME_FORMAT "%s/%s"
#define POD_NAME(pod) (pod)->meta.ns, (pod)->meta.name
