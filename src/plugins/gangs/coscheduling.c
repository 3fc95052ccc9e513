/* Coscheduling: a gang's minimum is placed as one transaction, or not at all. Members past it are ordinary pods, but
 * for their gang's topology. */
#include <sys/param.h>

#include "base/atom.h"
#include "plugins/gangs/gangs.h"

#define READS (KIND_BIT(KIND_POD_GROUP) | KIND_BIT(KIND_FINISHED_MEMBER))

/* A failed attempt is followed by a rest of about ten times what it took, unless it took next to nothing. */
#define REST_PER_WORK (MILLISECOND / 5)
#define LONGEST_REST (10 * SECOND)

enum {
    HARMLESS_SHIFTS = 8,
    NEGLIGIBLE_WORK = 250,
    MOST_ALWAYS_TOLD = 16
};

static int read_wait(const struct value *value, int64_t *duration, struct error *err)
{
    if (value_to_duration(value, duration, err) < 0)
        return -1;
    return *duration < 0 ? value_error(value, err, "must not be negative") : 0;
}

/* Nothing waits in Permit and nothing is rejected by share, so two of scheduler-plugins' args are only checked. */
static const void *configure(const struct value *args, struct arena *arena, struct error *err)
{
    struct gang_args parsed = { .hold_after = 2 * MINUTE, .replacement_wait = 15 * SECOND };
    const struct value *hold_after = value_get(args, "holdAfter");
    bool never_holds = hold_after && string_equals(hold_after->text, "never");
    int64_t backoff = 0, unused = 0;
    if (value_check_keys(args,
                         NAMES("apiVersion", "kind", "holdAfter", "replacementWait", "permitWaitingTimeSeconds",
                               "podGroupBackoffSeconds", "podGroupRejectPercentage"),
                         err) < 0 ||
        read_wait(never_holds ? NULL : hold_after, &parsed.hold_after, err) < 0 ||
        read_wait(value_get(args, "replacementWait"), &parsed.replacement_wait, err) < 0 ||
        value_to_integer(value_get(args, "podGroupBackoffSeconds"), 0, INT32_MAX, &backoff, err) < 0 ||
        value_to_integer(value_get(args, "permitWaitingTimeSeconds"), 0, INT64_MAX, &unused, err) < 0 ||
        value_to_integer(value_get(args, "podGroupRejectPercentage"), 0, 100, &unused, err) < 0)
        return NULL;
    parsed.hold_after = never_holds ? NEVER : parsed.hold_after;
    parsed.replacement_wait = MIN(parsed.replacement_wait, NEVER / 2);
    parsed.backoff = backoff * SECOND;
    return arena_copy(arena, &parsed, sizeof(parsed));
}

/* NULL if its terms are known. */
static const char *problem_with(const struct lineup *lineup)
{
    struct cycle *first_pod = lineup->first_pod;
    const char *problem = first_pod->pod->constraints->membership->problem;
    if (problem || lineup->terms.minimum > 0)
        return problem;
    if (!lineup->gang->has_pod_group)
        return "none of its pods has the label " LABEL_GANG_MINIMUM;
    return string_or(scheduler_view_problem(first_pod->scheduler, KIND_POD_GROUP), "PodGroup not found");
}

static struct verdict check_quota(struct lineup *lineup)
{
    struct cycle *first_pod = lineup->first_pod;
    const struct plugin_run *quotas =
        cache_find_quota(first_pod->cache, lineup->gang->ns) ? quotas_in_force(first_pod) : NULL;
    if (!quotas)
        return OK;
    lineup->group_cycle->rejected_by |= quotas->bit;
    lineup->demand = lineup_least_demand(lineup);
    lineup_begin(lineup);
    struct shortage shortage = demand_shortage(lineup->demand);
    group_cycle_end(lineup->group_cycle);
    if (!shortage.resource)
        return OK;
    first_pod->reason = REASON_OVER_QUOTA;
    const char *who = arena_printf(first_pod->scratch, "gang %s", lineup->name);
    return UNSCHEDULABLE(
        arena_printf(first_pod->scratch, "%s.", shortage_describe(lineup->demand, shortage, who, first_pod->scratch)));
}

static struct verdict place(struct lineup *lineup)
{
    struct verdict verdict = pack_by_topology(lineup);
    if (!verdict_rejects(verdict))
        return verdict;
    struct arena *arena = lineup->first_pod->scratch;
    size_t needed = lineup->n_placed_before + lineup->need;
    const char *key = lineup->terms.required_topology;
    return UNSCHEDULABLE(arena_printf(arena, "gang %s: %zu of %zu pods would fit%s, and all must start together. %s",
                                      lineup->name, lineup->n_placed_before + MIN(lineup->most_placed, lineup->need),
                                      needed, key ? arena_printf(arena, " in one %s", key) : "", lineup->miss));
}

static struct verdict plan_group(struct plugin_run *self, struct cycle *cycle)
{
    const struct gang *gang = cache_gang_of(cycle->cache, cycle->pod);
    self->state = NULL;
    if (!gang)
        return SKIP;
    struct lineup *lineup = self->state = arena_new(cycle->scratch, struct lineup);
    *lineup = (struct lineup){ .self = self,
                               .first_pod = cycle,
                               .gang = gang,
                               .record = record_of(self->shared, gang),
                               .name = arena_printf(cycle->scratch, "%s/%s", gang->ns, gang->name),
                               .terms = gang_terms(cycle->cache, gang),
                               .n_placed_before = gang->n_placed };
    const char *problem = problem_with(lineup);
    if (problem)
        return UNRESOLVABLE(arena_printf(cycle->scratch, "gang %s: %s.", lineup->name, problem));
    if (gang->n_placed >= lineup->terms.minimum ||
        (lineup->terms.minimum == 1 && !lineup->terms.required_topology && !lineup->terms.preferred_topology &&
         lineup->terms.room.count == 0)) {
        self->state = NULL;
        return SKIP;
    }
    struct verdict verdict = lineup_gather(lineup);
    if (verdict.code == VERDICT_OK)
        verdict = lineup_arrange(lineup);
    if (verdict.code == VERDICT_OK)
        verdict = check_quota(lineup);
    if (verdict.code == VERDICT_OK)
        verdict = place(lineup);
    if (verdict.code == VERDICT_OK) {
        cycle->reason = NULL;
        muster_call(lineup);
        ((struct records *)self->shared)->n_started++;
    }
    return verdict;
}

/* The members of a large gang keep their message for a while, and are told the latest afterwards. */
static const char *pace(struct lineup *lineup, const char *message, int64_t now)
{
    struct record *record = lineup->record;
    struct cycle *first_pod = lineup->first_pod;
    if (string_equals(message, record->message))
        return message;
    if (now < record->quiet_until) {
        cycle_retry_within(first_pod, record->quiet_until - now);
        first_pod->reason = record->reason;
        return record->message;
    }
    uint32_t n_members = lineup->group_cycle->members.count;
    atom_assign(&record->message, arena_atom(first_pod->scratch, message));
    record->reason = first_pod->reason;
    record->quiet_until =
        n_members > MOST_ALWAYS_TOLD ? now + n_members * scheduler_waits(first_pod->scheduler)->between_messages : 0;
    return message;
}

static uint64_t hash_nominations(const struct group_cycle *group_cycle)
{
    uint64_t hash = 0;
    vec_for_each (member, &group_cycle->members)
        hash = hash_combine(hash, map_key((*member)->entry->nominated));
    return hash;
}

/* After a costly attempt; and once its nominations keep moving, as two gangs' can for ever, each waking the other. */
static int64_t rest_after(const struct lineup *lineup)
{
    uint64_t work = lineup->group_cycle->work;
    unsigned n_shifts = lineup->record->n_shifts;
    int64_t for_work = work > NEGLIGIBLE_WORK ? (int64_t)work * REST_PER_WORK : 0;
    int64_t for_shifts = n_shifts > HARMLESS_SHIFTS ? MILLISECOND << MIN(n_shifts, 20) : 0;
    return MAX(MIN(MAX(for_work, for_shifts), LONGEST_REST), ((const struct gang_args *)lineup->self->args)->backoff);
}

static struct verdict post_group(struct plugin_run *self, struct cycle *cycle, struct verdict rejection)
{
    struct lineup *lineup = self->state;
    struct record *record = lineup->record;
    int64_t now = scheduler_now(self->scheduler);
    record->is_refused = true;
    if (!lineup->group_cycle) {
        cache_nominate(cycle->cache, cycle->entry, NULL);
        return rejection;
    }
    record->refused_since = lineup->need == 0 ? 0 : record->refused_since ? record->refused_since : now;
    uint64_t nominations = hash_nominations(lineup->group_cycle);
    struct verdict remedy = make_room_for_gang(lineup);
    record->n_shifts = hash_nominations(lineup->group_cycle) != nominations ? record->n_shifts + 1 : 0;
    if (remedy.code != VERDICT_OK && !verdict_rejects(remedy))
        return remedy;
    if (lineup->need > 0) {
        record->rests_until =
            now + MIN(rest_after(lineup), scheduler_waits(lineup->first_pod->scheduler)->longest_rest);
        stand_ins_dismiss(self->shared, record, 0);
        ((struct records *)self->shared)->n_refused++;
    }
    record_set_precedence(self, record, lineup->gang);
    const char *message =
        remedy.reason ? arena_printf(cycle->scratch, "%s %s", rejection.reason, remedy.reason) : rejection.reason;
    return UNSCHEDULABLE(pace(lineup, message, now));
}

/* What the filters' own wake-ups miss: domains, minResources, and what kept a hold from being planned. */
static bool queueing_hint(struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    const struct gang *gang = cache_gang_of(self->cache, pod);
    if (!gang)
        return false;
    const struct record *record = record_of(self->shared, gang);
    struct gang_terms terms = gang_terms(self->cache, gang);
    bool is_of_node = change->what & CHANGES_OF_NODES;
    if (terms.minimum > 0 && gang->n_placed >= terms.minimum)
        return terms.required_topology && (is_of_node || change->pod_before->constraints->membership);
    if (!record->refused_since || is_of_node || terms.room.count > 0)
        return record->refused_since != 0;
    return record->wants_to_hold && (change->is_nominee || !pod_is_expected_to_finish(change->pod_before));
}

static void write_metrics(const void *shared, struct text *out)
{
    const struct records *records = shared;
    const char *name = "berth_gang_attempts_total";
    metric_head(out, name, "counter", "Attempts to start a gang that has all its members, by how they ended.");
    metric_sample(out, name, LABELS("result", "placed"), (double)records->n_started);
    metric_sample(out, name, LABELS("result", "unschedulable"), (double)records->n_refused);
    metric_single(out, "berth_gangs_holding", "gauge", "Gangs that hold the room that frees up.",
                  records->holders.count);
}

const struct plugin coscheduling_plugin = {
    .name = "Coscheduling",
    .also_named_at = POINT_BIT(POINT_QUEUE_SORT) | POINT_BIT(POINT_POST_FILTER) | POINT_BIT(POINT_RESERVE) |
                     POINT_BIT(POINT_PERMIT) | POINT_BIT(POINT_POST_BIND),
    .reads = READS,
    .configure = configure,
    .start = records_start,
    .stop = records_stop,
    .observes = CHANGE_TOOK_OVER | CHANGE_MEMBERSHIP | CHANGE_POD_PLACED | CHANGE_POD_REMOVED | CHANGE_KINDS(READS),
    .observe = records_observe,
    .on_timer = records_tend,
    .write_metrics = write_metrics,
    .plan_group = plan_group,
    .post_group = post_group,
    .pre_filter = followers_pre_filter,
    .filter = followers_filter,
    .review = followers_review,
    .pre_bind = muster_report,
    .wakes_on = CHANGES_OF_NODES | CHANGE_POD_REMOVED | CHANGE_POD_REQUESTS,
    .queueing_hint = queueing_hint,
};
