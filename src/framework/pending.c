/* Our unbound pods: admitting them to the queue, and waking them. */
#include <sys/param.h>

#include "base/atom.h"
#include "framework/internal.h"

struct waking {
    struct scheduler *scheduler;
    const struct change *change;
    uint64_t plugins; /* Those that wake on it. */
};

struct running_profile *pending_profile_for(const struct scheduler *scheduler, const struct pod *pod)
{
    for (size_t i = 0; i < scheduler->options.n_profiles; i++)
        if (scheduler->profiles[i].profile->name == pod->common->scheduler_name)
            return &scheduler->profiles[i];
    return scheduler->options.serves_all ? scheduler->profiles : NULL;
}

bool pending_gate(struct scheduler *scheduler, struct pending *pending)
{
    for_each_run (run, pending->profile, POINT_PRE_ENQUEUE) {
        struct verdict verdict = run->plugin->pre_enqueue(run, pending->entry->pod);
        if (!verdict_passes(verdict)) {
            log_detail(4, "Pod is gated", LOG_POD("pod", pending->entry->pod), LOG_TEXT("plugin", run->plugin->name),
                       LOG_TEXT("reason", verdict.reason));
            queue_gate(scheduler->queue, &pending->queued, run->bit);
            queue_pass_probe_on(scheduler->queue, &pending->queued, scheduler_now(scheduler));
            return true;
        }
    }
    return false;
}

const char *pending_gate_reason(const struct pending *pending)
{
    for_each_run (run, pending->profile, POINT_PRE_ENQUEUE) {
        struct verdict verdict = run->plugin->pre_enqueue(run, pending->entry->pod);
        if (!verdict_passes(verdict))
            return verdict.reason;
    }
    return NULL;
}

static void enqueue_unless_gated(struct scheduler *scheduler, struct pending *pending, const char *cause)
{
    if (pending_gate(scheduler, pending))
        return;
    pending->first_ready = pending->first_ready ? pending->first_ready : scheduler_now(scheduler);
    queue_add(scheduler->queue, &pending->queued, cause);
}

static bool pending_is_paused(const struct pending *pending)
{
    const struct cycle *cycle = pending->member ? pending->member->group_cycle->first_pod : pending->cycle;
    return cycle && cycle->budget.is_paused;
}

void pending_wake(struct scheduler *scheduler, struct pending *pending, const char *cause)
{
    if (pending->queued.place == PLACE_GATED)
        enqueue_unless_gated(scheduler, pending, cause);
    else if (pending->queued.place == PLACE_NONE)
        pending->was_woken |= pending_is_paused(pending);
    else
        queue_wake(scheduler->queue, &pending->queued, scheduler_now(scheduler), cause);
}

/* Taking its job's earlier pods to be like it, in the scarcest resource that it requests. */
static double job_share_of(const struct pod_info *entry)
{
    const struct gang *gang = gang_of(entry);
    const struct requests *requests = entry->pod->requests;
    double size = (double)requests->items[REQUEST_CPU].amount / 1e6;
    for (size_t i = N_FIXED_REQUESTS; i < requests->count; i++)
        size += resource_may_be_devices(requests->items[i].resource) ? (double)requests->items[i].amount : 0;
    return gang ? size * entry->pending->place_in_gang : 0;
}

void pending_follow_quota(struct scheduler *scheduler, struct pod_info *entry)
{
    enum quota_tree tree = !entry->quota ? TREE_NONE : entry->quota->is_queue ? TREE_OF_QUEUES : TREE_OF_ELASTIC_QUOTAS;
    queue_move(scheduler->queue, &entry->pending->queued, tree, entry->quota,
               tree == TREE_OF_QUEUES ? job_share_of(entry) : 0);
}

/* Between namespaces, priority comes first. */
int pending_compare_turns(const struct queued_pod *a, const struct queued_pod *b)
{
    bool are_unequal = a->pod->priority != b->pod->priority || a->precedence != b->precedence;
    return a->tree == TREE_OF_ELASTIC_QUOTAS && are_unequal ? 0 : quota_compare_turns(a->quota, b->quota);
}

static void admit(struct scheduler *scheduler, struct pod_info *entry, struct running_profile *profile)
{
    struct pending *pending = entry->pending = xcalloc(1, sizeof(*pending));
    pending->queued.pod = entry->pod;
    pending->entry = entry;
    pending->profile = profile;
    pending->place_in_gang = gang_of(entry) ? gang_of(entry)->members.count - 1 : 0;
    pending_follow_quota(scheduler, entry);
    enqueue_unless_gated(scheduler, pending, "UnschedulablePodAdd");
}

void pending_drop(struct scheduler *scheduler, struct pod_info *entry)
{
    struct pending *pending = entry->pending;
    if (!pending)
        return;
    if (pending->cycle)
        binding_overtaken(pending->cycle, NULL);
    if (pending->member)
        group_cycle_drop(pending->member);
    queue_remove(scheduler->queue, &pending->queued);
    queue_pass_probe_on(scheduler->queue, &pending->queued, scheduler_now(scheduler));
    report_discard(scheduler, pending);
    free(take_ptr(&entry->pending));
}

/* Status updates, our own among them, must not wake a pod, or it would loop. */
static bool asks_differently(const struct pod *before, const struct pod *after)
{
    return before->requests != after->requests || before->constraints != after->constraints ||
           before->common->node_rules != after->common->node_rules || before->meta.labels != after->meta.labels ||
           before->common->claims != after->common->claims || before->common->owner_name != after->common->owner_name ||
           before->priority != after->priority || before->common->deadline_seconds != after->common->deadline_seconds;
}

/* For our own pods the nomination in memory is the truth, and the status only echoes it; unless somebody else, such
 * as the previous leader, wrote the status. */
static void follow_nomination(struct scheduler *scheduler, struct pod_info *entry, const struct pod *before)
{
    const struct pending *pending = entry->pending;
    const char *nominated = entry->pod->common->nominated_node;
    bool is_echo = pending && pending->report && pending->report->patched_version != 0 &&
                   nominated == pending->report->sent_nomination;
    bool has_left_its_gang = pending && before && pod_membership(before) && !pods_share_a_gang(before, entry->pod);
    bool is_news = !before || (nominated != before->common->nominated_node && !is_echo);
    if (entry->pod->meta.deleting || has_left_its_gang || (is_news && !nominated))
        cache_release(scheduler->cache, entry);
    else if (is_news)
        cache_reserve(scheduler->cache, entry, RESERVED_NOMINATED, nominated);
    if (!entry->reservation || scheduler_has_profile(scheduler, entry->pod->common->scheduler_name))
        return;
    /* A preemptor is marked Unschedulable as it is nominated. Any other pod has its node, and only waits to be bound.
     */
    bool may_be_preemptor = string_equals(entry->pod->common->verdict_reason, "Unschedulable");
    cache_set_decided(scheduler->cache, entry, nominated && !may_be_preemptor);
    if (entry->reservation->is_decided)
        binding_note_change(scheduler->cache,
                            &(struct change){ .what = CHANGE_FOREIGN_POD, .node = reserved_node(entry) });
}

void pending_update(struct scheduler *scheduler, struct pod_info *entry, const struct pod *before)
{
    const struct pod *pod = entry->pod;
    struct pending *pending = entry->pending;
    if (pending)
        queue_update(scheduler->queue, &pending->queued, pod);
    const struct node_info *reserved = reserved_node(entry);
    follow_nomination(scheduler, entry, before);
    if (pod->meta.deleting) {
        if (pending && !(pending->cycle && pending->cycle->stage >= STAGE_BIND))
            pending_drop(scheduler, entry);
    } else if (pending) {
        bool is_preparing = pending->cycle && pending->cycle->node && pending->cycle->stage < STAGE_BIND;
        if (is_preparing && (pod_membership(before) || pod_membership(pod)) && !pods_share_a_gang(before, pod))
            binding_retract(pending->cycle, "it has changed its gang");
        if (pending->queued.place == PLACE_GATED || asks_differently(before, pod) || reserved_node(entry) != reserved)
            pending_wake(scheduler, pending, "UnschedulablePodUpdate");
        report_sync(scheduler, pending);
    } else if (!entry->node && pending_profile_for(scheduler, pod)) {
        admit(scheduler, entry, pending_profile_for(scheduler, pod));
    }
}

static bool queueing_hint(void *context, const struct queued_pod *item)
{
    const struct waking *waking = context;
    const struct pending *pending = CONTAINER_OF(item, struct pending, queued);
    const struct change *change = waking->change;
    uint64_t plugins = item->blocked_by & waking->plugins;
    if (change->what == CHANGE_NODE_ADDED && (item->blocked_by & waking->scheduler->rationing))
        plugins &= ~waking->scheduler->local; /* The node's vacancy asks them all. */
    if (plugins & NO_NODES_BIT)
        return true;
    bool whole_kind = !change->before && !change->after;
    for (uint32_t i = 0; i < pending->profile->profile->plugins.count; i++) {
        struct plugin_run *run = &pending->profile->runs[i];
        if ((run->bit & plugins) &&
            (whole_kind || !run->plugin->queueing_hint || run->plugin->queueing_hint(run, pending->entry->pod, change)))
            return true;
    }
    return false;
}

/* As kube-scheduler's metrics call it. */
static const char *name_of(const struct change *change)
{
    static const char *const names[] = { "NodeAdd",
                                         "NodeDelete",
                                         "NodeUpdateNodeLabel",
                                         "NodeUpdateNodeTaint",
                                         "NodeUpdateNodeAllocatable",
                                         "AssignedPodAdd",
                                         "AssignedPodDelete",
                                         "AssignedPodUpdatePodLabel",
                                         "AssignedPodUpdatePodScaleDown",
                                         "AssignedPodUpdate" };
    if (change->what >> 64)
        return kind_info(__builtin_ctzll((kind_set)(change->what >> 64)))->name;
    if (change->what == CHANGE_NODE_FEATURES)
        return "NodeUpdateNodeDeclaredFeature";
    size_t bit = (size_t)__builtin_ctzll((uint64_t)change->what);
    return bit < ARRAY_LEN(names) ? names[bit] : "UnschedulablePodUpdate";
}

static void wake(void *context, struct queued_pod *item)
{
    const struct waking *waking = context;
    pending_wake(waking->scheduler, CONTAINER_OF(item, struct pending, queued), name_of(waking->change));
}

void pending_wake_for(struct scheduler *scheduler, const struct change *change)
{
    bool is_on_unknown_node = change->node && !change->node->object && !(change->what & CHANGE_NODE_REMOVED);
    struct waking waking = { scheduler, change, 0 };
    const struct selector *pool = scheduler->options.pool;
    if ((change->what & (CHANGE_NODE_ADDED | CHANGE_NODE_LABELS)) &&
        (!pool || selector_matches(pool, change->node_after->meta.labels)))
        waking.plugins = NO_NODES_BIT;
    vec_for_each (run, &scheduler->plugins)
        if (((*run)->plugin->wakes_on & change->what) &&
            (!is_on_unknown_node || (*run)->plugin->counts_pods_without_a_node))
            waking.plugins |= (*run)->bit;
    if (change->node && (waking.plugins & scheduler->rationing))
        vacancies_note(scheduler, change->node, name_of(change));
    waking.plugins &= ~scheduler->rationing;
    queue_visit_parked(scheduler->queue, &(struct parked_query){ waking.plugins, queueing_hint, &waking }, wake);
}

void scheduler_wake_pod(struct scheduler *scheduler, struct pod_info *entry)
{
    if (entry->pending)
        pending_wake(scheduler, entry->pending, "ForceActivate");
}

void scheduler_retry_pod_within(struct scheduler *scheduler, struct pod_info *entry, int64_t duration)
{
    if (entry->pending)
        queue_retry_by(scheduler->queue, &entry->pending->queued, scheduler_now(scheduler) + duration);
}

void scheduler_withdraw_reservation(struct scheduler *scheduler, struct pod_info *entry)
{
    if (!entry->pending)
        return;
    cache_release(scheduler->cache, entry);
    pending_wake(scheduler, entry->pending, "ForceActivate");
    if (entry->pending->report)
        entry->pending->report->is_shown = false;
    report_sync(scheduler, entry->pending);
}

void scheduler_set_precedence(struct scheduler *scheduler, struct pod_info *entry, enum precedence precedence)
{
    if (!entry->pending || entry->pending->queued.precedence == precedence)
        return;
    entry->pending->queued.precedence = (uint8_t)precedence;
    queue_update(scheduler->queue, &entry->pending->queued, entry->pod);
}

void scheduler_wake_all(struct scheduler *scheduler)
{
    if (queue_length(scheduler->queue, PLACE_UNSCHEDULABLE) == 0)
        return;
    map_for_each (struct pod_info, entry, &scheduler->cache->pods)
        scheduler_wake_pod(scheduler, entry);
}

void scheduler_offer_change(const struct plugin_run *self, const struct change *change)
{
    struct waking waking = { self->scheduler, change, self->bit };
    queue_visit_parked(self->scheduler->queue, &(struct parked_query){ self->bit, queueing_hint, &waking }, wake);
}

void scheduler_wake_rejected_by(const struct plugin_run *self)
{
    scheduler_offer_change(self, &(struct change){ .what = CHANGE_KINDS(self->plugin->reads) });
}

struct eviction_history *scheduler_eviction_history(const struct pod_info *entry)
{
    return entry->pending && entry->pending->report ? &entry->pending->report->evictions : NULL;
}

/* A creation time is rounded down to the second. */
int64_t scheduler_pod_waited(const struct scheduler *scheduler, const struct pod_info *entry)
{
    int64_t created = entry->pod->meta.created, ready = entry->pending->first_ready;
    return MAX(created ? scheduler_wall_time(scheduler) - created - SECOND : 0,
               ready ? scheduler_now(scheduler) - ready : 0);
}

bool scheduler_pod_is_gated(const struct pod_info *entry)
{
    return entry->pending && entry->pending->queued.place == PLACE_GATED;
}

bool scheduler_recall_pod(struct pod_info *entry, const char *why)
{
    struct cycle *cycle = entry->pending ? entry->pending->cycle : NULL;
    if (!cycle || cycle->stage == STAGE_DECIDE || cycle->stage >= STAGE_BIND)
        return false;
    cycle->nomination_ends_with_it = true;
    /* It backs off, or its gang, by the priority of another member, could take the node straight back. */
    binding_fail(cycle, cycle->stage == STAGE_PERMIT ? POINT_PERMIT : POINT_PRE_BIND, NULL, UNSCHEDULABLE(why));
    return true;
}
