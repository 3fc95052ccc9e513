/* queue.h: pods that wait for an attempt. It owns none of them, and is told the time.
 *
 *   active    ready to be tried: in QueueSort order, but quotas take turns by how much of their share they use
 *   back-off  worth another try once a delay has run out, or sooner if there is nothing better to do
 *   parked    unschedulable or gated: woken by a change that could help, or by the flush of pods parked too long */
#pragma once
#include "api/pod.h"
#include "base/heap.h"
#include "base/list.h"

enum queue_place {
    PLACE_NONE,
    PLACE_ACTIVE,
    PLACE_BACKOFF,
    PLACE_UNSCHEDULABLE,
    PLACE_GATED,
    PLACE_COUNT
};

enum {
    QUEUE_MAX_PLUGINS = 64
};

/* Among pods of one priority. A pod that has any is woken without a back-off. */
enum precedence {
    PRECEDENCE_NONE,
    PRECEDENCE_STARVING,
    PRECEDENCE_HALF_STARTED
};

enum quota_tree {
    TREE_NONE,
    TREE_OF_ELASTIC_QUOTAS,
    TREE_OF_QUEUES,
    TREE_COUNT
};

/* Zero it and set `pod`. Call queue_update() to change `pod`, and after changing `precedence`. */
struct queued_pod {
    const struct pod *pod;
    uint64_t arrival;    /* Rises each time a pod is added or put back. The pods of one list share a value. */
    uint64_t blocked_by; /* While parked: a bit for each plugin that rejected or gates it. */
    uint32_t attempts;
    enum queue_place place;
    uint64_t distinction; /* Set it before queue_reject(): replicas with another might get another verdict. */
    uint8_t precedence;
    bool may_skip_backoff;
    /* Change these through queue_move(). */
    enum quota_tree tree;
    const void *quota;
    double job_share; /* In a Queue: what its job's earlier pods request. */

    int64_t backoff_ends, due;
    uint32_t rejections, errors_in_a_row;
    struct heap_link order, timer;
    struct equivalence_class *class; /* While parked. */
    struct link class_link;
    uint64_t probes_for; /* The key of the class for which it was woken, or 0. */
};

struct queue_options {
    bool (*comes_before)(const struct queued_pod *a, const struct queued_pod *b);
    /* For pods of different quotas in one tree. Negative if the first goes first; 0 leaves it to comes_before(). */
    int (*compare_turns)(const struct queued_pod *a, const struct queued_pod *b);
    int64_t initial_backoff, max_backoff;
    int64_t max_parked;
};

struct queue;

struct queue *queue_create(const struct queue_options *options);
void queue_destroy(struct queue *queue);

/* Pods added while `listing` is on count as having arrived together. */
void queue_set_listing(struct queue *queue, bool listing);

/* These take a pod from wherever it is. A `cause` is a static name for what happened, for queue_entries(). */
void queue_add(struct queue *queue, struct queued_pod *item, const char *cause);
void queue_gate(struct queue *queue, struct queued_pod *item, uint64_t gated_by);
void queue_remove(struct queue *queue, struct queued_pod *item);
/* Also restores the order after the pod's priority changed. */
void queue_update(struct queue *queue, struct queued_pod *item, const struct pod *pod);

/* Files the pod under another quota, wherever it is. */
void queue_move(struct queue *queue, struct queued_pod *item, enum quota_tree tree, const void *quota,
                double job_share);

/* The next pod to try, which leaves the queue; or NULL. */
struct queued_pod *queue_pop(struct queue *queue);

/* After a failed attempt. A rejected pod is parked, until `retry_by` at the latest. After an error, it sits out the
 * whole of its back-off. */
void queue_reject(struct queue *queue, struct queued_pod *item, uint64_t rejected_by, int64_t now, int64_t retry_by);
void queue_retry_later(struct queue *queue, struct queued_pod *item, int64_t now);
/* Backs a pod that was just popped off until `due`, as if it had not been tried: it keeps its place in the order. */
void queue_postpone(struct queue *queue, struct queued_pod *item, int64_t now, int64_t due);

/* Moves an unschedulable pod to back-off or active. */
void queue_wake(struct queue *queue, struct queued_pod *item, int64_t now, const char *cause);
/* Brings the flush of an unschedulable pod forward. */
void queue_retry_by(struct queue *queue, struct queued_pod *item, int64_t time);
/* A question to the parked pods that one of `plugins` blocks. Replicas that the same plugins block are asked as one. */
struct parked_query {
    uint64_t plugins;
    bool (*concerns)(void *context, const struct queued_pod *item);
    void *context;
};

/* Offers each pod that is concerned to `visit`, which must wake it or leave it gated. Of many unschedulable replicas it
 * offers only one, as a probe: if that is refused as before, so would the others be. */
void queue_visit_parked(struct queue *queue, const struct parked_query *query,
                        void (*visit)(void *context, struct queued_pod *item));
/* Call this when a pod gets a node, or goes. If it was a probe, the next replica takes over. */
void queue_pass_probe_on(struct queue *queue, struct queued_pod *item, int64_t now);
/* Wakes the first `most` of them in the order of their turns, leaving out those whose `arrival` is past `arrived_by`.
 * True if some may be left. */
bool queue_wake_first(struct queue *queue, const struct parked_query *query, uint64_t arrived_by, size_t most,
                      int64_t now, const char *cause);
uint64_t queue_latest_arrival(const struct queue *queue);
/* How many sets of replicas a query has to go through; 0 if none of the plugins blocks a pod. */
size_t queue_query_cost(const struct queue *queue, uint64_t plugins);
/* What queue_pop() would return; and whether that is a pod. */
const struct queued_pod *queue_peek(const struct queue *queue);
bool queue_has_next(const struct queue *queue);

/* The two flushes: pods whose back-off has run out, and pods parked for too long, become active. */
void queue_flush(struct queue *queue, int64_t now);
int64_t queue_next_flush(const struct queue *queue);

size_t queue_length(const struct queue *queue, enum queue_place place);
/* Adds, for each plugin's bit, the parked pods with that schedulerName that it blocks. */
void queue_count_blocked(const struct queue *queue, const char *scheduler_name, size_t counts[QUEUE_MAX_PLUGINS]);

/* How many pods have entered a place for one cause. */
struct queue_entries {
    enum queue_place place;
    const char *cause;
    uint64_t count;
};

const struct queue_entries *queue_entries(const struct queue *queue, size_t *count);
