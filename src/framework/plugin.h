/* plugin.h: the extension points. A plugin is a table of hooks; those that it leaves out are skipped.
 * docs/contribute/writing-a-plugin.md walks through writing one. */
#pragma once
#include "cache/cache.h"
#include "framework/obstacle.h"
#include "framework/verdict.h"
#include "queue/queue.h"

struct candidates;
struct cycle;
struct node_classes;
struct scheduler;
struct scores;
struct victim_policy;
struct filter_result;

/* Those that a configuration file can name, in the order in which they run. */
enum extension_point {
    POINT_PRE_ENQUEUE,
    POINT_QUEUE_SORT,
    POINT_PRE_FILTER,
    POINT_FILTER,
    POINT_POST_FILTER,
    POINT_PRE_SCORE,
    POINT_SCORE,
    POINT_RESERVE,
    POINT_PERMIT,
    POINT_PRE_BIND,
    POINT_BIND,
    POINT_POST_BIND,
    POINT_COUNT,
};

#define POINT_BIT(point) (1U << (point))

/* One plugin's part in one cycle; or, for the hooks that have no cycle, in one profile. */
struct plugin_run {
    const struct plugin *plugin;
    const void *args; /* What `configure` returned. */
    void *shared;     /* What `start` returned. */
    void *state;      /* The plugin's own, for this cycle. NULL at first. */
    struct scheduler *scheduler;
    struct cache *cache;

    /* The framework's. */
    uint64_t bit;
    int32_t weight;
    bool skips_filter, waiting;
    int64_t deadline;
    struct verdict on_timeout;
};

struct plugin {
    const char *name;
    /* Points where kube-scheduler's plugin of this name runs and this one needs no hook; a file may name them. */
    unsigned also_named_at;
    /* It serves no extension point, and only observes and runs timers. A file enables it through multiPoint. */
    bool is_background;
    bool enforces_quotas;   /* Plans heed quotas only in a profile that has such a plugin at PreFilter. */
    bool allocates_devices; /* Also for extended resources that a class meets, which other filters then leave to it. */
    /* The kinds, other than pods and nodes, that it reads from the cache: KIND_BIT()s. */
    kind_set reads;

    /* Checks `args`, which is NULL for the defaults, and returns them in a form that lives in `arena`; NULL on error.
     * Maps of args may also hold apiVersion and kind. A plugin without this hook takes no args. */
    const void *(*configure)(const struct value *args, struct arena *arena, struct error *err);
    /* State that all of a scheduler's profiles and cycles share, and a look at every change in `observes`. */
    void *(*start)(struct plugin_run *self);
    void (*stop)(void *shared);
    change_set observes;
    void (*observe)(struct plugin_run *self, const struct change *change);
    /* Runs between cycles, once the time given to scheduler_set_timer() has come. Unlike `observe`, it may change the
     * cache and the queue. */
    void (*on_timer)(struct plugin_run *self);
    /* Adds its own metric families, with base/metrics.h. */
    void (*write_metrics)(const void *shared, struct text *out);

    /* ---- Queueing */

    /* Anything but OK keeps the pod gated, until it changes or queueing_hint() says so. */
    struct verdict (*pre_enqueue)(struct plugin_run *self, const struct pod *pod);
    bool (*queue_sort)(const struct queued_pod *a, const struct queued_pod *b);
    /* A pod that this plugin rejected is woken by the CHANGE_ bits in `wakes_on`, if queueing_hint() agrees or is
     * missing. It must agree whenever one of its rejections may have ended, or eviction may now end it.
     * One pod is asked for all its replicas, so the answer must not depend on its name. */
    change_set wakes_on;
    bool (*queueing_hint)(struct plugin_run *self, const struct pod *pod, const struct change *change);

    /* For a rule that looks at one node alone: false if it rules the node out for the pod, even with eviction. */
    bool (*could_use)(struct plugin_run *self, const struct pod_info *entry, const struct node_info *node);
    /* What its pods wait for is soon used up. So a change in `wakes_on` wakes only those that every plugin's
     * could_use() allows on that node, a few at a time for as long as they do. */
    bool rations_wakes;
    bool counts_pods_without_a_node; /* It also wakes on pods whose node does not exist. */

    /* ---- The scheduling cycle. It sees one state of the cache, unless it waits; then it starts again from PreFilter
     * with every plugin's `state` kept. */

    /* For pods that must be placed together; see group_cycle.h. It comes before PreFilter, and SKIP leaves the pod to
     * the usual cycle. It changes nothing outside the group cycle, since `explain` asks it too. It may wait, pause or
     * postpone. If it passes or rejects, `post_group` acts on that and has the last word: OK binds the members that are
     * placed in the trial, and a rejection goes for them all, as cycle->refusal words it. */
    struct verdict (*plan_group)(struct plugin_run *self, struct cycle *cycle);
    struct verdict (*post_group)(struct plugin_run *self, struct cycle *cycle, struct verdict planned);
    struct verdict (*pre_filter)(struct plugin_run *self, struct cycle *cycle);
    /* A trial added (+1) or removed (-1) a pod on the node about to be filtered: mend what PreFilter worked out. */
    void (*add_or_remove_pod)(struct plugin_run *self, struct cycle *cycle, const struct pod *pod,
                              const struct node_info *node, int delta);
    /* `filter` defines the rule. `filter_set` is an optional faster form for many nodes, and must agree with it. */
    struct verdict (*filter)(struct plugin_run *self, struct cycle *cycle, const struct node_info *node);
    void (*filter_set)(struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered);
    /* Whether a reserved pod could make the filter reject its node, beyond what the filter counts by itself. If so,
     * that node is filtered in a trial that has the pod on it. Without this hook, any pod could. */
    bool (*minds_pod)(struct plugin_run *self, struct cycle *cycle, const struct pod *reserved);
    /* For a node that `filter` rejects: says all that is in the way. Without it, the filter's reason has to do. */
    void (*describe)(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                     struct obstacles *obstacles);
    /* An upper bound on how many pods like this one the filter could admit to the node; INT64_MAX for no limit. */
    int64_t (*count_copies)(struct plugin_run *self, struct cycle *cycle, const struct node_info *node);
    /* Runs after all filters, on the nodes that passed them, if there are any. It may reject more, fail, wait or
     * postpone. */
    struct verdict (*review)(struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered);
    /* Removes feasible nodes that are only a last resort, even the reserved one. It must leave one if there is any. */
    void (*narrow_choice)(struct plugin_run *self, struct cycle *cycle, struct bitset nodes);
    /* No node fits. OK means that it made room, UNSCHEDULABLE that the next plugin may try, and SKIP that
     * the pod is none of its business. It may wait or pause. */
    struct verdict (*post_filter)(struct plugin_run *self, struct cycle *cycle, const struct filter_result *filtered);
    /* For a PreFilter plugin, once PostFilter has made no room for a lone pod: it may hold what frees up, and adds to
     * cycle->refusal. It may wait or pause. */
    struct verdict (*hold_room)(struct plugin_run *self, struct cycle *cycle);
    /* For a member of a gang that cannot start: gives up what the pod still has from an earlier attempt. */
    void (*release_unused)(struct plugin_run *self, const struct pod *pod);
    /* For a PostFilter plugin that evicts: completes a policy that has its preemptor and quota request, for a plan. */
    void (*allow_evictions)(struct plugin_run *self, struct cycle *cycle, struct victim_policy *policy);
    /* And how long past its grace period a terminating pod is still expected to go. */
    int64_t (*exit_margin)(const void *args);
    /* For a plugin with `review`: preemption has found these candidates. It may drop or amend them, fail or wait. */
    struct verdict (*review_victims)(struct plugin_run *self, struct cycle *cycle, struct candidates *candidates);

    /* It may wait. */
    struct verdict (*pre_score)(struct plugin_run *self, struct cycle *cycle, struct bitset feasible);
    /* Again `score` defines, and `score_set` is faster. After `normalize`, scores are from 0 to 100. */
    int64_t (*score)(struct plugin_run *self, struct cycle *cycle, const struct node_info *node);
    void (*score_set)(struct plugin_run *self, struct cycle *cycle, struct scores *scores);
    void (*normalize)(struct plugin_run *self, struct cycle *cycle, struct scores *scores);
    /* With either of these on every scoring plugin, not all nodes are scored. The first is for a score that has no
     * `normalize`, and that rests only on the node, its pods' requests and what the key stands for; 0 if that is not so
     * for this pod. The second is for any other, and must leave no class whose nodes' scores differ. */
    uint64_t (*score_key)(struct plugin_run *self, struct cycle *cycle);
    void (*split_nodes)(struct plugin_run *self, struct cycle *cycle, struct node_classes *classes);
    /* Narrows the nodes with the highest total before the seed picks one. It must leave at least one. */
    void (*narrow_tie)(struct plugin_run *self, struct bitset tied);

    /* ---- The binding cycle. The pod is charged to cycle->node. Permit, PreBind and Bind may wait while other pods go
     * on; after a wait, the filters check the node again before Bind. */

    struct verdict (*reserve)(struct plugin_run *self, struct cycle *cycle);
    /* Runs for every Reserve plugin, last first, on any later failure; its own `reserve` may not have run. */
    void (*unreserve)(struct plugin_run *self, struct cycle *cycle);
    struct verdict (*permit)(struct plugin_run *self, struct cycle *cycle);
    struct verdict (*pre_bind)(struct plugin_run *self, struct cycle *cycle);
    struct verdict (*bind)(struct plugin_run *self, struct cycle *cycle);
    void (*post_bind)(struct plugin_run *self, struct cycle *cycle);
};

/* Ready-made `minds_pod` hooks. */
bool minds_no_pod(struct plugin_run *self, struct cycle *cycle, const struct pod *reserved);
bool minds_pods_with_volumes(struct plugin_run *self, struct cycle *cycle, const struct pod *reserved);

/* "preFilter", as in a configuration file. */
const char *extension_point_name(enum extension_point point);
/* "PreFilter", as in messages and metrics. */
const char *extension_point_title(enum extension_point point);
/* Whether a configuration may enable the plugin there. */
bool plugin_serves(const struct plugin *plugin, enum extension_point point);
