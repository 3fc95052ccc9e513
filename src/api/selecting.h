/* selecting.h: the kinds that select pods in their namespace. */
#pragma once
#include "api/object.h"
#include "api/selector.h"

/* A Service, ReplicationController, ReplicaSet or StatefulSet. */
struct selecting_object {
    struct object meta;
    const struct selector *selector;
};

struct disruption_budget {
    struct selecting_object base;
    int32_t allowed;
    const char **disrupted; /* Names of pods that `allowed` already accounts for, sorted. */
    size_t n_disrupted;
};

object_converter selecting_convert_plain, selecting_convert, disruption_budget_convert;

bool disruption_budget_accounts_for(const struct disruption_budget *budget, const char *pod_name);
