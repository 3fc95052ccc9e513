/* Coscheduling: a gang's minimum is placed as one transaction, or not at all. Members past it are ordinary pods, but
 * for their gang's topology. */
#include <sys/param.h>

#include "plugins/gangs/gangs.h"

#define READS (GANG_KINDS | KIND_BIT(KIND_JOB) | FINISHED_KINDS)

static int read_wait(const struct value *value, int64_t *duration, struct error *err)
{
    if (value_to_duration(value, duration, err) < 0)
        return -1;
    return *duration < 0 ? value_error(value, err, "must not be negative") : 0;
}

/* Or `never`. Any other is short enough to be added to a time. */
static int read_limit(const struct value *value, int64_t least, int64_t *duration, struct error *err)
{
    if (!value)
        return 0;
    *duration = NEVER;
    if (string_equals(value->text, "never"))
        return 0;
    if (read_wait(value, duration, err) < 0)
        return -1;
    *duration = MIN(*duration, NEVER / 8);
    return *duration < least ? value_error(value, err, "must be at least %s, or never", duration_format(least).text)
                             : 0;
}

/* Nothing waits in Permit and nothing is rejected by share, so two of scheduler-plugins' args are only checked. */
static const void *configure(const struct value *args, struct arena *arena, struct error *err)
{
    struct gang_args parsed = { .hold_after = 2 * MINUTE,
                                .replacement_wait = 15 * SECOND,
                                .backfills = true,
                                .max_holds = 4,
                                .evict_incomplete_after = NEVER };
    const struct value *hold_after = value_get(args, "holdAfter");
    bool never_holds = hold_after && string_equals(hold_after->text, "never");
    int64_t backoff = 0, unused = 0;
    if (value_check_keys(args,
                         NAMES("apiVersion", "kind", "holdAfter", "backfill", "maxHolds", "maxIdleHold",
                               "evictIncompleteAfter", "replacementWait", "permitWaitingTimeSeconds",
                               "podGroupBackoffSeconds", "podGroupRejectPercentage"),
                         err) < 0 ||
        read_wait(never_holds ? NULL : hold_after, &parsed.hold_after, err) < 0 ||
        value_to_integer(value_get(args, "maxHolds"), 1, INT32_MAX, &parsed.max_holds, err) < 0 ||
        read_limit(value_get(args, "maxIdleHold"), SECOND, &parsed.max_idle, err) < 0 ||
        read_limit(value_get(args, "evictIncompleteAfter"), SECOND, &parsed.evict_incomplete_after, err) < 0 ||
        value_to_bool(value_get(args, "backfill"), &parsed.backfills, err) < 0 ||
        read_wait(value_get(args, "replacementWait"), &parsed.replacement_wait, err) < 0 ||
        value_to_integer(value_get(args, "podGroupBackoffSeconds"), 0, INT32_MAX, &backoff, err) < 0 ||
        value_to_integer(value_get(args, "permitWaitingTimeSeconds"), 0, INT64_MAX, &unused, err) < 0 ||
        value_to_integer(value_get(args, "podGroupRejectPercentage"), 0, 100, &unused, err) < 0)
        return NULL;
    parsed.hold_after = never_holds ? NEVER : parsed.hold_after;
    if (parsed.max_idle == 0)
        parsed.max_idle = MAX(5 * MIN(parsed.hold_after, NEVER / 64), MINUTE);
    parsed.replacement_wait = MIN(parsed.replacement_wait, NEVER / 2);
    parsed.backoff = backoff * SECOND;
    return arena_copy(arena, &parsed, sizeof(parsed));
}

const struct gang_args *gang_args_for(const struct plugin_run *self, const struct pod *pod)
{
    const struct plugin_run *own = scheduler_run_for(self, pod);
    return (own ? own : self)->args;
}

struct gang_state *gang_state_of(struct plugin_run *self, struct cycle *cycle)
{
    self->state = self->state ? self->state : arena_new(&cycle->arena, struct gang_state);
    return self->state;
}

static struct verdict pre_filter(struct plugin_run *self, struct cycle *cycle)
{
    if (self->state)
        *gang_state_of(self, cycle) = (struct gang_state){ .attempt = gang_state_of(self, cycle)->attempt,
                                                           .lone_plan = gang_state_of(self, cycle)->lone_plan };
    struct verdict verdict = extra_member_pre_filter(self, cycle);
    if (((const struct gang_trackers *)self->shared)->with_unused.count == 0 || !verdict_passes(verdict))
        return verdict;
    /* A plan that has to make room does so for the sum at its end. */
    if ((cycle->part_of && cycle->part_of->is_dry_run) || !min_resources_keep_out(cycle->cache, cycle_claimant(cycle)))
        return verdict;
    gang_state_of(self, cycle)->kept = cache_worker_nodes(cycle->cache, cycle->scratch);
    cycle->lacks_in_total = true;
    return OK;
}

static struct verdict filter(struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    struct bitset kept = gang_state_of(self, cycle)->kept;
    if (kept.words && bitset_has(kept, node->slot))
        return UNSCHEDULABLE("node(s) had no room beyond what is kept for a gang's minResources");
    return OK;
}

static bool may_have_spare_room_now(struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    bool was_kept =
        ((const struct gang_trackers *)self->shared)->with_unused.count > 0 || change->what == CHANGE_QUOTA_RELEASED;
    if (!was_kept || pod->constraints->stray_gang_term)
        return false;
    const struct pod_info *entry = cache_find_pod(self->cache, pod->meta.uid);
    return !min_resources_keep_out(self->cache, claimant_of_parked(entry)) ||
           (change->what & (CHANGE_QUOTA_RELEASED | CHANGE_NODE_ADDED) && !pod->never_preempts);
}

/* What the filters' own wake-ups miss: domains, minResources, and what kept a hold from being planned. */
static bool queueing_hint(struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    const struct gang *gang = cache_gang_of(self->cache, pod);
    if (change->what == CHANGE_OBJECT(KIND_HYPER_NODE))
        return gang && gang->uses_tiers;
    if (may_have_spare_room_now(self, pod, change))
        return true;
    bool may_unblock_hold =
        !(change->what & CHANGES_OF_NODES) && (change->is_nominee || !pod_is_expected_to_finish(change->pod_before));
    if (!gang)
        return may_unblock_hold && pod_asks_for_devices(pod);
    const struct gang_tracker *tracker = gang_tracker_of(self->shared, gang);
    struct gang_terms terms = gang->root.terms;
    bool is_of_node = change->what & CHANGES_OF_NODES;
    if (terms.minimum > 0 && gang_shortfall(gang) == 0)
        return gang->confines_parts || (topology_is_required(gang_topology(&terms)) &&
                                        (is_of_node || change->pod_before->constraints->membership));
    if (!tracker->refused_since || is_of_node || gang->confines_parts || terms.room.count > 0)
        return tracker->refused_since != 0;
    return tracker->wants_to_hold && may_unblock_hold;
}

static void write_metrics(const void *shared, struct text *out)
{
    const struct gang_trackers *trackers = shared;
    const char *name = "berth_gang_attempts_total";
    metric_head(out, name, "counter", "Attempts to start a gang that has all its members, by how they ended.");
    metric_sample(out, name, LABELS("result", "placed"), (double)trackers->n_started);
    metric_sample(out, name, LABELS("result", "unschedulable"), (double)trackers->n_refused);
    metric_single(out, "berth_gangs_holding", "gauge", "Gangs that hold the room that frees up.",
                  (double)trackers->holds.n_gangs);
}

const struct plugin coscheduling_plugin = {
    .name = "Coscheduling",
    .also_named_at = POINT_BIT(POINT_QUEUE_SORT) | POINT_BIT(POINT_POST_FILTER) | POINT_BIT(POINT_RESERVE) |
                     POINT_BIT(POINT_PERMIT) | POINT_BIT(POINT_PRE_BIND) | POINT_BIT(POINT_POST_BIND),
    .reads = READS | KIND_BIT(KIND_HYPER_NODE),
    .configure = configure,
    .start = gang_trackers_start,
    .stop = gang_trackers_stop,
    .observes = CHANGE_TOOK_OVER | CHANGE_POD_TERMINATING | CHANGE_MEMBERSHIP | CHANGE_POD_PLACED | CHANGE_POD_REMOVED |
                CHANGE_POD_REQUESTS | CHANGE_POD_DEADLINE | CHANGE_QUOTA_RELEASED | CHANGE_KINDS(READS) |
                CHANGES_OF_QUOTAS,
    .observe = gang_trackers_observe,
    .on_timer = gang_trackers_update,
    .write_metrics = write_metrics,
    .plan_group = gang_plan,
    .post_group = gang_conclude,
    .hold_room = lone_pod_hold,
    .pre_filter = pre_filter,
    .filter = filter,
    .minds_pod = minds_no_pod,
    .review = extra_member_review,
    .wakes_on = CHANGE_OBJECT(KIND_HYPER_NODE) | CHANGES_OF_NODES | CHANGE_POD_REMOVED | CHANGE_POD_REQUESTS |
                CHANGE_QUOTA_RELEASED,
    .queueing_hint = queueing_hint,
};
