/* extender_state.h: what one cycle has asked the extenders, and what they said.
 * A hook that lacks an answer sends a request and waits. The cycle then starts again on the cluster as it has become,
 * and the hook applies the answer to the nodes that still fit. */
#pragma once
#include "api/extender.h"
#include "document/json_build.h"
#include "framework/cycle.h"

/* One extender's. The maps are by node name. */
struct answers {
    struct map verdicts; /* struct verdict */
    bool has_more_to_filter, gave_no_verdicts;
    bool was_asked_for_scores;
    struct map sent_candidates; /* struct sent_candidate, in preempt.c */
    int n_preempt_calls;
    const char *preempt_failure;
    bool gave_no_victims;
};

struct extender_state {
    struct cycle *cycle;
    struct plugin_run *run;
    struct answers *answers; /* By the extender's index. */
    struct map scores;       /* int64_t by node name: the weighted sum. */

    const struct extender *extender; /* Whose turn it has or awaits; may be NULL. */
    bool has_turn;
    bool is_retry; /* The pod already shows why it is pending. */
    int32_t priority;
    uint64_t arrival;
    struct heap_link link;
};

static inline const struct extender_list *extenders_of(const struct plugin_run *self)
{
    return self->args;
}

/* ---- extender_state.c */

void *extender_queues_start(struct plugin_run *self);
void extender_queues_stop(void *shared);
struct extender_state *extender_state_of(struct plugin_run *self, struct cycle *cycle);
/* An extender is asked about one pod at a time, highest priority first, as kube-scheduler asks it. OK if it is this
 * pod's turn; otherwise the cycle waits for it. A pod has one turn at most, so that no extender holds up another's. */
struct verdict extender_state_take_turn(struct extender_state *state, const struct extender *extender);
void extender_state_end_turn(struct extender_state *state);
void extender_warn_of_failure(struct plugin_run *self, struct cycle *cycle, const struct extender *extender,
                              const char *failure);

/* ---- messages.c */

bool extender_serves(const struct extender *extender, enum extender_verb verb, const struct pod *pod);

typedef void answer_reader(struct plugin_run *self, struct cycle *cycle, const struct reply *reply);

/* The action's `json` starts as an empty map. */
struct action *extender_request_create(const struct extender *extender, enum extender_verb verb, const struct pod *pod);
/* A value for the request's `json`, in whose place the driver will put the whole pod or node. */
json_object *extender_request_whole(struct action *request, const struct object *object);
/* The body of a filter or prioritize request. */
void extender_request_set_pod_and_nodes(struct action *request, const struct cycle *cycle, struct bitset nodes);
/* Sends it, and returns the wait. `read` must resume the cycle. */
struct verdict extender_request_send(struct action *request, struct plugin_run *self, struct cycle *cycle,
                                     answer_reader *read);

/* The JSON in a reply; NULL on error, or if its `Error` is set. */
const struct value *answer_parse(const struct extender *extender, enum extender_verb verb, const struct reply *reply,
                                 struct arena *arena, struct error *err);
/* Like value_get(), in any case, as Go reads it. */
const struct value *answer_get(const struct value *map, const char *key);
/* Says whose reply `err` is about, and returns -1. */
int answer_wrap_error(const struct extender *extender, struct error *err);

/* ---- The hooks, each in the file of its verb. */

struct verdict extenders_filter(struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered);
struct verdict extenders_prioritize(struct plugin_run *self, struct cycle *cycle, struct bitset feasible);
int64_t extenders_score(struct plugin_run *self, struct cycle *cycle, const struct node_info *node);
struct verdict extenders_preempt(struct plugin_run *self, struct cycle *cycle, struct candidates *candidates);
struct verdict extenders_bind(struct plugin_run *self, struct cycle *cycle);
