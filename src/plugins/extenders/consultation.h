/* consultation.h: what one cycle has asked the extenders, and what they said.
 * A hook that lacks an answer sends a request and waits. The cycle then starts again on the cluster as it has become,
 * and the hook applies the answer to the nodes that are still in the running. */
#pragma once
#include "api/extender.h"
#include "base/text.h"
#include "framework/cycle.h"

/* One extender's. The maps are by node name. */
struct answers {
    struct map verdicts; /* struct verdict */
    bool has_more_to_filter, gave_no_verdicts;
    bool was_asked_for_scores;
    struct map offers; /* struct offer, in preempt.c */
    int n_preempt_calls;
    const char *preempt_failure;
    bool gave_no_victims;
};

struct consultation {
    struct cycle *cycle;
    struct plugin_run *run;
    struct answers *answers; /* By the extender's index. */
    struct map scores;       /* int64_t by node name: the weighted sum. */

    const struct extender *extender; /* Whose turn it has or awaits; may be NULL. */
    bool has_turn;
    bool is_retry; /* The pod already shows why it is pending. */
    int32_t priority;
    uint64_t ticket;
    struct heap_link link;
};

static inline const struct extender_list *extenders_of(const struct plugin_run *self)
{
    return self->args;
}

/* ---- consultation.c */

void *consultations_start(struct plugin_run *self);
void consultations_stop(void *shared);
struct consultation *consultation_of(struct plugin_run *self, struct cycle *cycle);
/* An extender is asked about one pod at a time, highest priority first, as kube-scheduler asks it. OK if it is this
 * pod's turn; otherwise the cycle waits for it. A pod has one turn at most, so that no extender holds up another's. */
struct verdict consultation_take_turn(struct consultation *consultation, const struct extender *extender);
void consultation_end_turn(struct consultation *consultation);
void consultation_warn_of_failure(struct plugin_run *self, struct cycle *cycle, const struct extender *extender,
                                  const char *failure);

/* ---- messages.c */

bool extender_serves(const struct extender *extender, enum extender_verb verb, const struct pod *pod);

/* A request under construction. */
struct question {
    struct action *action;
    struct text body;
};

typedef void answer_reader(struct plugin_run *self, struct cycle *cycle, const struct reply *reply);

struct question question_create(const struct extender *extender, enum extender_verb verb, const struct pod *pod);
/* The driver will put the whole pod or node here. */
void question_add_whole(struct question *question, const struct object *object);
/* The body of a filter or prioritize request. */
void question_add_pod_and_nodes(struct question *question, const struct cycle *cycle, struct bitset nodes);
/* Sends it, and returns the wait. `read` must resume the cycle. */
struct verdict question_ask(struct question *question, struct plugin_run *self, struct cycle *cycle,
                            answer_reader *read);

/* The JSON in a reply; NULL on error, or if its `Error` is set. */
const struct value *answer_parse(const struct extender *extender, enum extender_verb verb, const struct reply *reply,
                                 struct arena *arena, struct error *err);
/* Like value_get(), in any case, as Go reads it. */
const struct value *answer_get(const struct value *map, const char *key);
/* Says whose reply `err` is about, and returns -1. */
int answer_blame(const struct extender *extender, struct error *err);

/* ---- The hooks, each in the file of its verb. */

struct verdict extenders_filter(struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered);
struct verdict extenders_prioritize(struct plugin_run *self, struct cycle *cycle, struct bitset feasible);
int64_t extenders_score(struct plugin_run *self, struct cycle *cycle, const struct node_info *node);
struct verdict extenders_preempt(struct plugin_run *self, struct cycle *cycle, struct candidates *candidates);
struct verdict extenders_bind(struct plugin_run *self, struct cycle *cycle);
