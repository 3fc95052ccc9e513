/* internal.h: what the framework's own files share. */
#pragma once
#include "base/log.h"
#include "framework/group_cycle.h"
#include "framework/statistics.h"

/* Blocks the pods that found no node at all, or some outside the pool. Plugins have the bits below it. */
#define NO_NODES_BIT (UINT64_C(1) << (QUEUE_MAX_PLUGINS - 1))
#define NO_NODES "no nodes available to schedule pods"
#define OUTSIDE_POOL "node(s) didn't match the scheduler's --node-selector"

struct running_profile {
    const struct profile *profile;
    struct plugin_run *runs; /* Each cycle starts from a copy. */
    struct profile_statistics statistics;
};

struct view {
    bool current, was_current;
    bool refused;  /* The problem will last until an operator acts. */
    char *problem; /* If it is neither current nor being listed. */
};

/* One of our pods, until it is bound. */
struct pending {
    struct queued_pod queued;
    uint32_t place_in_gang; /* The members that came before it. */
    struct pod_info *entry;
    struct running_profile *profile;
    struct cycle *cycle;
    struct member *member; /* While a group cycle has taken it out of the queue. */
    bool was_woken;        /* While an attempt had it out of the queue. */
    struct postponement postponement;
    int64_t first_ready; /* When it first left PreEnqueue behind. */

    struct report *report; /* NULL until it first fails or waits, which most pods never do. */
};

/* The condition that a pod should show. */
struct report {
    struct pending *pending;
    const char *reason, *message; /* Atoms; NULL once it has been withdrawn. */
    struct refusal refusal;       /* Its strings are atoms. */
    struct eviction_history evictions;
    struct action *patch;        /* In flight. */
    uint64_t patched_version;    /* A hash of the resourceVersion that the last patch was based on. */
    const char *sent_nomination; /* An atom: what that patch nominated. */
    bool awaits_version;         /* That patch has not failed, so a newer version will come. */
    bool has_failed;             /* It is among those to be sent again. */
    bool is_shown; /* The pod has shown it. If another writer then changes it, it waits for the next attempt. */
    bool is_nomination_only; /* There is no condition to write. */
    int64_t due;             /* 0 unless it is among the delayed ones. */
    struct link failed_link, delayed_link;
    int64_t next_event; /* A repeat of the same failure leaves no event before this time. */
};

struct scheduler {
    bool only_holds; /* See scheduler_plan_holds(). */
    struct scheduler_options options;
    struct driver driver;
    struct cache *cache;
    struct queue *queue;
    struct arena scratch;
    struct running_profile *profiles;
    VEC(struct plugin_run *) plugins; /* One run of each enabled plugin; its index is its bit. */
    kind_set kinds;
    struct view views[KIND_COUNT];
    uint64_t n_changes;
    bool draining, is_standby;
    bool left_doubts; /* The drain dropped a cycle whose Binding may yet land. */
    struct statistics statistics;

    struct list open_cycles, paused_cycles, resumable_cycles;
    struct map barriers; /* By gang_key(). */
    struct list broken_barriers;
    struct heap cycle_timers;
    int64_t plugin_timers[QUEUE_MAX_PLUGINS], next_plugin_timer;

    uint64_t rationing, local;               /* The bits of the plugins with `rations_wakes`, and with `could_use`. */
    struct list vacancies, worked_vacancies; /* New ones; and those whose first pods have been woken. */
    struct map vacancies_by_node;
    uint64_t n_attempts;

    struct list failed_reports, delayed_reports;
    int64_t report_retry_at, report_retry_delay;
    bool report_forbidden; /* That has been said. */
    struct log_limit report_warnings, bind_warnings;
};

/* The plugin at that position in a point's list, or NULL past its end. */
static inline struct plugin_run *run_at(const struct profile *profile, struct plugin_run *runs,
                                        enum extension_point point, uint32_t position)
{
    return position < profile->order[point].count ? &runs[profile->order[point].items[position]] : NULL;
}

/* Declares `struct plugin_run *run` for each plugin that `owner`, a cycle or a running profile, has at the point. */
#define for_each_run(run, owner, point)                                           \
    for (uint32_t run##_position = 0, run##_once = 1; run##_once; run##_once = 0) \
        for (struct plugin_run * run; (run = run_at((owner)->profile, (owner)->runs, (point), run##_position++));)

/* ---- scheduler.c */

/* Passes a change to the plugins, the waiting cycles and the parked pods. */
void scheduler_notify(struct scheduler *scheduler, const struct change *change);
/* Those of the plugins that are due. */
void scheduler_run_timers(struct scheduler *scheduler);

/* ---- cycle.c */

struct cycle *cycle_create(struct scheduler *scheduler, struct running_profile *profile, struct pod_info *entry);
void cycle_destroy(struct cycle *cycle);
/* Moves the cycle on to its pod's newest version. */
void cycle_follow_pod(struct cycle *cycle);
/* Call once a hook has returned VERDICT_WAIT; and the other to take the cycle out of whatever it waits for. */
void cycle_suspend(struct cycle *cycle);
void cycle_stop_waiting(struct cycle *cycle);
/* A suspension that no plugin has asked for, and that has no time limit. */
void cycle_wait_for_framework(struct cycle *cycle);
void cycle_resume_from_framework(struct cycle *cycle);
void cycles_init(struct scheduler *scheduler);
void cycles_expire(struct scheduler *scheduler, int64_t now);
int64_t cycles_next_deadline(const struct scheduler *scheduler);
/* An error whose text says which plugin failed, and where. */
struct verdict cycle_blame(struct cycle *cycle, enum extension_point point, const struct plugin_run *run,
                           struct verdict verdict);

/* ---- budget.c */

void budget_begin_turn(struct cycle *cycle);
/* The cycle is about to wait or pause. */
void budget_end_turn(struct cycle *cycle);
void budget_pause(struct cycle *cycle);
void budget_unpause(struct cycle *cycle);
/* The paused cycle whose turn it is, or NULL if that of the queue's next pod. */
struct cycle *budget_next_paused(const struct scheduler *scheduler);

/* ---- filtering.c, scoring.c and ranked_scoring.c */

/* Leaves the feasible nodes in cycle->filter result. Returns OK even if there are none; else an error or a wait. */
struct verdict cycle_filter(struct cycle *cycle);
/* The same for some nodes, and with no reviews. */
struct verdict cycle_filter_among(struct cycle *cycle, struct bitset nodes);
/* Whether the pod still fits the node to which it is charged. */
bool cycle_still_fits(struct cycle *cycle);
/* PreFilter and Filter for that node alone. There are no reviews, so it never waits. */
struct verdict cycle_check_node(struct cycle *cycle, struct node_info *node);
void cycle_trial_add_reserved(struct cycle *cycle, struct trial *trial, struct node_info *node);

/* Weighted sums of scores. */
struct totals {
    int64_t *of;    /* By slot, in `scratch`. */
    int64_t common; /* What all nodes have beside that. */
};

/* PreScore and Score, for every feasible node. */
struct verdict cycle_score_all(struct cycle *cycle, struct totals *totals);
/* After PreScore: for those plugins' bits. */
struct verdict cycle_add_up_scores(struct cycle *cycle, uint64_t plugins, struct bitset nodes, struct totals *totals);
/* After PreScore: narrows the feasible nodes to the top-scored. False, with no change, if that takes a full pass. */
bool cycle_keep_best_by_ranking(struct cycle *cycle, struct bitset nodes);
/* Sets *best to the feasible node with the highest total. */
struct verdict cycle_score(struct cycle *cycle, struct node_info **best);
/* The same, unless there is no choice to make. */
struct verdict cycle_choose(struct cycle *cycle, struct node_info **chosen);

/* ---- group_cycle.c */

/* Runs the plan_group hooks, and sets *planner to the one that did not skip. */
struct verdict group_cycle_plan(struct cycle *first_pod, struct plugin_run **planner);
/* Starts the binding cycles of the members that were placed, and destroys the lead. */
void group_cycle_commit(struct group_cycle *group_cycle);
/* Members that were given no other place go back to the queue. */
void group_cycle_destroy(struct group_cycle *group_cycle);
/* The wait of a member's cycle is over; and a member's pod is no longer pending. */
void group_cycle_resume(struct cycle *cycle);
void group_cycle_drop(struct member *member);

/* ---- obstacle.c. Both follow PreFilter. */

struct obstacles cycle_find_obstacles(struct cycle *cycle, struct node_info *node, struct arena *arena);
/* A sentence in `scratch`, or NULL. */
const char *cycle_nearest_miss(struct cycle *cycle);

/* ---- diagnosis.c */

void diagnosis_note_scores(struct diagnosis *diagnosis, const struct plugin_run *run, const struct scores *scores);

/* ---- attempt.c: the scheduling cycle. Each of these may destroy the cycle. */

void attempt_start(struct scheduler *scheduler, struct pending *pending);
void attempt_resume(struct cycle *cycle);
/* Runs PostFilter, and completes cycle->refusal unless a plugin waits or pauses. It never destroys the cycle. */
struct verdict attempt_post_filter(struct cycle *cycle);

/* ---- binding.c: the binding cycle. Each of these may destroy the cycle. */

void binding_start(struct cycle *cycle, struct node_info *node);
/* For a pod that is charged to cycle->node, and has been through Reserve. */
void binding_start_reserved(struct cycle *cycle);
void binding_resume(struct cycle *cycle);
/* Ends a cycle at any stage because its pod is bound, to `node_name`, or gone, if that is NULL. */
void binding_overtaken(struct cycle *cycle, const char *node_name);
/* Both give up the chosen node, for which no Binding may be under way: one queues the pod again at once, and the other
 * reports the failure. */
void binding_retract(struct cycle *cycle, const char *why);
void binding_fail(struct cycle *cycle, enum extension_point point, const struct plugin_run *run,
                  struct verdict verdict);
/* Runs the Bind plugins, from the one that binding_plugin() returns. */
void binding_bind(struct cycle *cycle);

/* These never destroy it. */
/* Stops at the first plugin that does not pass, and sets *objector to it. */
struct verdict binding_reserve(struct cycle *cycle, struct plugin_run **objector);
void binding_unreserve(struct cycle *cycle);
struct plugin_run *binding_plugin(struct cycle *cycle);
/* Whether the Binding may be sent now: the view is current, and the pod fits its node despite what has changed. */
bool binding_holds(struct cycle *cycle);
void binding_note_change(const struct cache *cache, const struct change *change);

/* ---- bind_barrier.c */

/* For the members of a plan that has just been committed. */
void bind_barrier_create(struct cycle *const *cycles, size_t count);
/* For a pod that is placed by itself, in case its gang has one. */
void bind_barrier_join(struct cycle *cycle);
/* After PreBind. False if the cycle has been suspended until the others are ready. */
bool bind_barrier_arrive(struct cycle *cycle);
void bind_barrier_leave(struct cycle *cycle);
void bind_barriers_retract_broken(struct scheduler *scheduler);

/* ---- settling.c: after a Bind of unknown outcome. These may destroy the cycle. */

void settling_start(struct cycle *cycle, struct verdict verdict);
void settling_resume(struct cycle *cycle, struct verdict outcome);
/* On shutdown. The pod stays charged. */
void settling_abandon(struct cycle *cycle);

/* ---- pending.c */

/* Brings the queue in line with a pod's new version. `before` is NULL for a new pod. */
void pending_update(struct scheduler *scheduler, struct pod_info *entry, const struct pod *before);
void pending_drop(struct scheduler *scheduler, struct pod_info *entry);
/* Runs PreEnqueue. If a plugin refuses, gates the pod and returns true. */
bool pending_gate(struct scheduler *scheduler, struct pending *pending);
/* Only asks: the refusal, or NULL. */
const char *pending_gate_reason(const struct pending *pending);
void pending_wake(struct scheduler *scheduler, struct pending *pending, const char *cause);
/* NULL if the pod is another scheduler's. */
struct running_profile *pending_profile_for(const struct scheduler *scheduler, const struct pod *pod);
void pending_follow_quota(struct scheduler *scheduler, struct pod_info *entry);
int pending_compare_turns(const struct queued_pod *a, const struct queued_pod *b);
void pending_wake_for(struct scheduler *scheduler, const struct change *change);

/* ---- vacancies.c */

/* The node may have room for pods that a rationing plugin blocks. */
void vacancies_note(struct scheduler *scheduler, const struct node_info *node, const char *cause);
bool vacancies_are_due(const struct scheduler *scheduler);
/* Does a bounded amount of work. */
void vacancies_offer(struct scheduler *scheduler);
void vacancies_free(struct scheduler *scheduler);

/* ---- collisions.c */

/* The API server has just shown the pod bound. */
void collisions_check(struct scheduler *scheduler, const struct pod_info *entry);

/* ---- report.c */

/* Records a failed attempt: the condition, the nomination and an event. */
void report_failure(struct cycle *cycle, struct pending *pending, struct refusal refusal);
/* Sends a status patch if the pod does not show what it should. */
void report_sync(struct scheduler *scheduler, struct pending *pending);
void report_withdraw(struct scheduler *scheduler, struct pending *pending);
/* The same, for good. */
void report_discard(struct scheduler *scheduler, struct pending *pending);
/* For a pod that waits on its chosen node: its status names the node, unless the pod is bound within `delay`. */
void report_nomination(struct scheduler *scheduler, struct pending *pending, int64_t delay);
/* Reports that were delayed, or have failed. */
void report_send_due(struct scheduler *scheduler, int64_t now);
int64_t report_next_due(const struct scheduler *scheduler);
void report_event(struct scheduler *scheduler, const struct pending *pending, struct pod_event event);
