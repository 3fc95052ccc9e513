/* taints.h: taints and tolerations. All strings are atoms, and NULL if empty. */
#pragma once
#include "api/schema.h"

enum {
    TAINT_NO_SCHEDULE = 1,
    TAINT_PREFER_NO_SCHEDULE = 2,
    TAINT_NO_EXECUTE = 4,
    TAINT_UNKNOWN_EFFECT = 8
};
enum {
    TAINT_REPELS = TAINT_NO_SCHEDULE | TAINT_NO_EXECUTE
};

#define ROLE_CONTROL_PLANE "node-role.kubernetes.io/control-plane" /* A label, and a taint. */
#define TAINT_CORDON "node.kubernetes.io/unschedulable"

struct taint {
    const char *key, *value;
    uint64_t effect;
};

/* Interned: release it with pool_unref(). */
struct taints {
    size_t count;
    struct taint items[];
};

struct toleration {
    const char *key, *value;
    bool any_value;
    unsigned effects;
};

/* A toleration with Gt or Lt. */
struct comparing_toleration {
    const char *key;
    int64_t bound;
    bool wants_greater;
    unsigned effects;
};

struct tolerations {
    struct toleration *items; /* Sorted for searching, with one for each key and value. */
    size_t count;
    struct comparing_toleration *comparing;
    size_t n_comparing;
};

struct taint taint_from_message(const Taint *message, struct arena *arena);
const struct taints *taints_from_messages(Taint *const *messages, size_t count, struct arena *scratch);
const struct taints *taints_without(const struct taints *taints, const char *key, struct arena *scratch);
struct tolerations tolerations_from_messages(Toleration *const *messages, size_t count, struct arena *arena);
bool toleration_compares(const Toleration *message);

bool tolerates(struct tolerations tolerations, const struct taint *taint);
/* The first taint that keeps such a pod off the node, or NULL. */
const struct taint *taints_first_repelling(const struct taints *taints, struct tolerations tolerations);

/* Whether it tells of one machine's health, start or removal, and not of its pool. */
bool taint_is_transient(const struct taint *taint);
const char *taint_effect_name(const struct taint *taint);
/* As kubectl spells it: "key=value:NoSchedule". */
const char *taint_describe(const struct taint *taint, struct arena *arena);
