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
    const char **disrupted; /* Names of pods that `allowed` already accounts for. */
    size_t n_disrupted;
};

void selecting_convert_plain(struct object *object, const void *message, struct arena *arena, struct arena *scratch);
void selecting_convert(struct object *object, const void *message, struct arena *arena, struct arena *scratch);
void disruption_budget_convert(struct object *object, const void *message, struct arena *arena, struct arena *scratch);
