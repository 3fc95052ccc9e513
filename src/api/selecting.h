/* selecting.h: the kinds that select pods in their namespace. */
#pragma once
#include "api/object.h"
#include "api/selector.h"

/* A Service, ReplicationController, ReplicaSet or StatefulSet. */
struct selecting_object {
    struct object meta;
    const struct selector *selector;   /* Of a ReplicaSet or StatefulSet, read it through owner_selector(). */
    const struct labels *match_labels; /* They stand for `selector` until it is needed; may be NULL. */
};

/* Most owners never have a pod for us to place, so a selector is built on first use. May be NULL. */
const struct selector *owner_selector(const struct selecting_object *owner);

/* What a budget's spec asks for. */
struct budget_terms {
    enum {
        BUDGET_UNSTATED,
        BUDGET_MIN_AVAILABLE,
        BUDGET_MAX_UNAVAILABLE
    } bound;
    int32_t number;
    bool is_percentage;
};

struct disruption_budget {
    struct selecting_object base;
    struct budget_terms terms;
    bool always_evicts_unready;
    bool has_status; /* It gives the members below. */
    bool is_met;     /* It needs some pods to be ready, and that many are. */
    int32_t allowed;
    const char **disrupted; /* Names of pods that `allowed` already accounts for, sorted. */
    size_t n_disrupted;
};

object_converter selecting_convert_plain, selecting_convert, disruption_budget_convert;

bool disruption_budget_accounts_for(const struct disruption_budget *budget, const char *pod_name);
