/* One attempt to start a gang: gathering its members, asking the planner for free room, and wording a refusal. */
#include <sys/param.h>

#include "api/signature.h"
#include "cache/admissions.h"
#include "plugins/gangs/gangs.h"

/* A failed attempt is followed by a rest of about ten times what it took, unless it took next to nothing. */
#define REST_FACTOR 10
#define NEGLIGIBLE_WORK (5 * WORK_MILLISECOND)
#define LONGEST_REST (10 * SECOND)

enum {
    HARMLESS_SHIFTS = 8,
    MOST_ALWAYS_TOLD = 16
};

PRINTF_LIKE(3, 4)
static struct verdict refuse(struct gang_attempt *attempt, enum refusal_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    attempt->refusal = (struct refusal){ code, .cause = arena_vprintf(&attempt->cycle->arena, format, arguments) };
    va_end(arguments);
    attempt->cycle->refusal = attempt->refusal;
    return UNSCHEDULABLE(attempt->refusal.cause);
}

/* NULL if its terms are known. */
static const char *problem_with(struct cycle *cycle, const struct gang *gang)
{
    const char *problem = string_or(cycle->pod->constraints->membership->problem, gang->root.terms.problem);
    if (problem || gang_minimum(gang) > 0)
        return problem ? problem : gang_topology_problem(cycle, gang);
    const char *unreadable = scheduler_view_problem(cycle->scheduler, gang->kind),
               *missing = gang_describe_no_minimum(gang->kind);
    if (unreadable && kind_info(gang->kind)->is_optional) /* Its name alone would not tell why the pod needs it. */
        return arena_printf(cycle->scratch, "%s: %s", missing, unreadable);
    return string_or(unreadable, missing);
}

/* Once the gang has started, the member's subgroup if that has yet to; else NULL. */
static const struct gang_part *further_subgroup(const struct pod_info *entry)
{
    const struct gang_part *subgroup = part_of(entry, PART_SUBGROUP);
    return part_shortfall(subgroup) > 0 && subgroup->minimum > 1 && gang_shortfall(gang_of(entry)) == 0 ? subgroup
                                                                                                        : NULL;
}

static bool has_ordinary_pods(const struct gang *gang)
{
    const struct gang_terms *terms = &gang->root.terms;
    bool queue_knows_order = gang->kind != KIND_VOLCANO_POD_GROUP || !terms->has_priority || gang->members.count == 1;
    return gang_shortfall(gang) == 0 || (terms->minimum == 1 && queue_knows_order && !gang->has_parts &&
                                         !topology_is_given(gang_topology(terms)) && terms->room.count == 0);
}

/* In the scratch; may be NULL. */
static const char *required_key(const struct gang_attempt *attempt)
{
    struct cycle *cycle = attempt->cycle;
    return cache_levels(cycle->cache, gang_topology(&attempt->gang->root.terms), cycle->scratch).required;
}

static uint64_t hash_part(const struct gang_part *part)
{
    return part ? hash_combine(hash_combine(topology_hash(part->topology), part->n_placed), part_shortfall(part)) : 0;
}

static uint64_t hash_premises(const struct gang_attempt *attempt)
{
    const struct group *root = &attempt->gang->root;
    const char *key = required_key(attempt);
    const struct domain *domain = gang_domain(attempt->cycle->cache, attempt->gang, key);
    const uint64_t parts[] = {
        attempt->tracker->key,         domain ? map_key(domain->value) : 0, root->n_placed,
        gang_shortfall(attempt->gang), key ? hash_string(key) : 0,          gang_structure_hash(&root->terms),
        map_key(root->terms.problem)
    };
    uint64_t hash = hash_bytes(parts, sizeof(parts));
    vec_for_each (member, &attempt->members->members) {
        hash = hash_combine(hash, pod_signature((*member)->entry->pod, SIGNATURE_ALL));
        for (enum part_kind kind = 0; attempt->gang->has_parts && kind < PART_KINDS; kind++)
            hash = hash_combine(hash, hash_part(part_of((*member)->entry, kind)));
    }
    attempt->cycle->cache->work += 3 * (int64_t)attempt->members->members.count;
    return hash;
}

/* The members that an attempt is for: a gang, or a further subgroup of one that has started. */
struct cohort {
    const struct map *members;
    uint32_t minimum, n_placed, n_succeeded;
};

static struct cohort cohort_of(const struct gang_attempt *attempt)
{
    const struct gang *gang = attempt->gang;
    const struct gang_part *part = further_subgroup(attempt->cycle->entry);
    return part ? (struct cohort){ &part->members, part->minimum, part->n_placed, part->n_succeeded }
                : (struct cohort){ &gang->members, gang_minimum(gang), gang->root.n_placed, gang_succeeded(gang) };
}

/* `lack` may be NULL. */
static struct verdict too_few(struct gang_attempt *attempt, uint32_t n_ready, const char *lack)
{
    struct cohort cohort = cohort_of(attempt);
    uint32_t n_others = cohort.members->count - n_ready;
    lack = lack ? lack : arena_printf(attempt->cycle->scratch, "it has %u of the %u", n_ready, cohort.minimum);
    const char *others =
        n_others ? arena_printf(attempt->cycle->scratch, "; %u more are gated or name another scheduler", n_others)
                 : "";
    return refuse(attempt, REFUSAL_NO_FIT, "gang %s is waiting for more pods: %s that must start together%s.",
                  attempt->name, lack, others);
}

/* While members or their claims are still being created, telling each that there are too few would only slow that down.
 */
static struct verdict gather(struct gang_attempt *attempt)
{
    struct cycle *cycle = attempt->cycle;
    const struct gang *gang = attempt->gang;
    const struct scheduler_waits *waits = scheduler_waits(cycle->scheduler);
    struct cohort cohort = cohort_of(attempt);
    uint32_t minimum = cohort.minimum, n_done = cohort.n_succeeded;
    int64_t now = scheduler_now(cycle->scheduler), last_joined = attempt->tracker->last_joined;
    /* Before a start, what an earlier run left must not stand in for a pod that is about to be created. */
    uint32_t n_known = cohort.members->count + (gang->root.n_placed > 0 ? n_done : 0);
    bool expects_more = n_known < MAX(minimum, gang->root.terms.size);
    int64_t ready_at = expects_more ? last_joined + waits->for_members : 0;
    if (n_known >= minimum)
        ready_at = MAX(ready_at, attempt->tracker->rests_until);
    if (ready_at > now)
        return cycle_defer(cycle, ready_at);
    cycle->cache->work += 20 * (int64_t)gang->members.count;
    map_for_each (const struct pod_info, entry, cohort.members)
        if (group_cycle_can_take(entry))
            ready_at = MAX(ready_at, group_cycle_can_take_at(cycle, entry));
    if (ready_at > now)
        return cycle_defer(cycle, ready_at);

    struct group_cycle *members = attempt->members = group_cycle_open(cycle, attempt->self);
    members->is_of_gang = true;
    members->is_past_minimum = cohort.members != &gang->members;
    cleanup_free void **entries = gang_members_by_name(gang);
    for (void **entry = entries; *entry; entry++)
        if (*entry == cycle->entry || (group_cycle_can_take(*entry) && map_get(cohort.members, map_key(*entry))))
            group_cycle_add(members, *entry);
    uint32_t n_ready = cohort.n_placed + members->members.count;
    bool is_by_parts = gang->has_parts && !members->is_past_minimum;
    struct gang_need need = is_by_parts ? gang_need_of(members, gang, cycle->scratch) : (struct gang_need){ 0 };
    if (n_ready + n_done >= minimum && !need.lack) {
        attempt->need = is_by_parts ? need.count : minimum - cohort.n_placed - n_done;
        attempt->lowest_priority = is_by_parts ? need.lowest_priority : lowest_priority_needed(members, attempt->need);
        attempt->premises = hash_premises(attempt);
        return OK;
    }
    if (need.lack && last_joined + waits->for_members > now)
        return cycle_defer(cycle, last_joined + waits->for_members);
    bool awaits_claims =
        n_ready < cohort.members->count && cycle->pod->common->claims && last_joined + waits->for_claims > now;
    return awaits_claims ? cycle_defer(cycle, last_joined + waits->for_claims) : too_few(attempt, n_ready, need.lack);
}

/* The lowest priority has the most reservations before it. One that was evicted for has no holds before it. */
static bool is_weaker(const struct pod_info *entry, const struct pod_info *than)
{
    return entry->pod->priority != than->pod->priority ? entry->pod->priority < than->pod->priority
                                                       : nominated_node_name(entry) && !nominated_node_name(than);
}

const struct pod_info *gang_weakest_member(const struct gang_attempt *attempt)
{
    const struct pod_info *weakest = NULL;
    vec_for_each (member, &attempt->members->members)
        if ((*member)->entry->pod->rank >= attempt->lowest_priority &&
            (!weakest || is_weaker((*member)->entry, weakest)))
            weakest = (*member)->entry;
    return weakest;
}

const struct quota_request *gang_quota_request(const struct gang_attempt *attempt)
{
    struct cycle *cycle = attempt->cycle;
    const struct plugin_run *enforcer = cycle->entry->quota ? cycle_quota_enforcer(cycle) : NULL;
    if (!enforcer)
        return NULL;
    struct group_cycle *members = attempt->members;
    members->rejected_by |= enforcer->bit;
    const struct pod **pods = arena_array(cycle->scratch, const struct pod *, members->members.count);
    size_t count = 0;
    vec_for_each (member, &members->members)
        if ((*member)->entry->pod->rank >= attempt->lowest_priority)
            pods[count++] = (*member)->entry->pod;
    struct claimant claimant = group_cycle_claimant(members, gang_weakest_member(attempt));
    claimant.starts_later = attempt->phase != GANG_PLACING;
    struct quota_request request = quota_request_for(cycle->cache, claimant, pods, count, attempt->need,
                                                     gang_starting_min_resources(attempt->gang, 0), cycle->scratch);
    return arena_copy(cycle->scratch, &request, sizeof(request));
}

static struct verdict check_quota(struct gang_attempt *attempt)
{
    const struct quota_request *request = gang_quota_request(attempt);
    struct shortage shortage = request ? quota_request_shortage(request) : (struct shortage){ 0 };
    if (!shortage.resource)
        return OK;
    struct arena *scratch = attempt->cycle->scratch;
    return refuse(attempt, REFUSAL_OVER_QUOTA, "%s.",
                  shortage_describe(request, shortage, arena_printf(scratch, "gang %s", attempt->name), scratch));
}

static struct verdict place(struct gang_attempt *attempt)
{
    const struct gang *gang = attempt->gang;
    struct verdict verdict = plan_run(
        attempt->plan, &(struct plan_request){ attempt->members, attempt->need, gang, .means = USE_FREE_ROOM });
    if (!verdict_rejects(verdict))
        return verdict;
    const struct plan_failure *failure = plan_failure(attempt->plan);
    struct arena *scratch = attempt->cycle->scratch;
    const char *key = required_key(attempt), *where = key ? arena_printf(scratch, " in one %s", key) : "";
    const char *reason = failure->reason, *left_out = cache_hyper_node_problem(attempt->cycle->cache);
    if (left_out && gang->uses_tiers)
        reason = arena_printf(scratch, "%s%s%s.", string_or(reason, ""), reason ? " " : "", left_out);
    size_t n_placed = cohort_of(attempt).n_placed, most = n_placed + failure->most_placed;
    /* So many would do, if they were the right ones. */
    bool lacks_parts = gang->has_parts && failure->most_placed >= attempt->need && !failure->is_resource_gap;
    size_t needed = lacks_parts ? most + 1 : n_placed + attempt->need;
    most = MIN(most, needed);
    if (failure->is_cut_short)
        return refuse(attempt, failure->code,
                      "gang %s: the search was cut short, so it may fit all the same. The best try placed %zu of %zu "
                      "pods%s, and all must start together.%s%s",
                      attempt->name, most, needed, where, reason ? " " : "", string_or(reason, ""));
    return refuse(attempt, failure->code, "gang %s: %zu of %zu pods would fit%s, and all must start together. %s",
                  attempt->name, most, needed, where, reason);
}

static struct verdict begin(struct gang_attempt *attempt)
{
    struct cycle *cycle = attempt->cycle;
    plan_reset(attempt->plan);
    *attempt = (struct gang_attempt){ attempt->self,
                                      cycle,
                                      attempt->gang,
                                      attempt->tracker,
                                      arena_printf(&cycle->arena, "%s/%s", attempt->gang->ns, attempt->gang->name),
                                      .plan = attempt->plan };
    const struct gang_part *subgroup = further_subgroup(cycle->entry);
    if (subgroup)
        attempt->name = arena_printf(&cycle->arena, "%s, subgroup %s", attempt->name, subgroup->name);
    const char *problem = problem_with(cycle, attempt->gang);
    if (problem)
        return refuse(attempt, REFUSAL_NO_FIT, "gang %s: %s.", attempt->name, problem);
    const struct admission *awaited = gang_awaited_admission(cycle->cache, attempt->gang);
    if (awaited)
        return refuse(attempt, awaited->lacks_nodes ? REFUSAL_NO_FIT : REFUSAL_OVER_QUOTA, "gang %s: %s.",
                      attempt->name, awaited->obstacle);
    struct verdict verdict = gather(attempt);
    return verdict.code == VERDICT_OK ? check_quota(attempt) : verdict;
}

struct verdict gang_plan(struct plugin_run *self, struct cycle *cycle)
{
    const struct gang *gang = gang_of(cycle->entry);
    if (gang)
        cache_trim_topology(cycle->cache);
    while (gang && gang->uses_tiers && !cache_advance_tiers(cycle->cache))
        if (cycle_slice_is_spent(cycle))
            return PAUSED;
    bool is_awaited = gang && gang_awaited_admission(cycle->cache, gang);
    if (!gang || cycle->pod->exceeds_limit ||
        (!problem_with(cycle, gang) && !is_awaited && has_ordinary_pods(gang) && !further_subgroup(cycle->entry))) {
        if (self->state)
            gang_state_of(self, cycle)->attempt = NULL;
        return SKIP;
    }
    struct gang_state *state = gang_state_of(self, cycle);
    if (!state->attempt) {
        state->attempt = arena_new(&cycle->arena, struct gang_attempt);
        *state->attempt = (struct gang_attempt){ self, cycle, .plan = plan_create(cycle) };
    }
    struct gang_attempt *attempt = state->attempt;
    attempt->gang = gang;
    attempt->tracker = gang_tracker_of(self->shared, gang);
    bool goes_on = !is_awaited && attempt->need > 0 && !attempt->members->has_lost_member &&
                   attempt->premises == hash_premises(attempt);
    struct verdict verdict = goes_on ? OK : begin(attempt);
    if (verdict.code != VERDICT_OK)
        return verdict;
    return attempt->phase == GANG_PLACING ? place(attempt) : UNSCHEDULABLE(attempt->refusal.cause);
}

/* A new message is a patch and an event for every member. So those of a large gang keep theirs for a while, and are
 * told the latest afterwards. */
static struct refusal pace(struct gang_attempt *attempt, int64_t now)
{
    struct gang_tracker *tracker = attempt->tracker;
    struct refusal refusal = attempt->refusal;
    if (string_equals(refusal.cause, tracker->told.cause) && string_equals(refusal.remarks, tracker->told.remarks))
        return refusal;
    if (now < tracker->quiet_until) {
        cycle_retry_within(attempt->cycle, tracker->quiet_until - now);
        return tracker->told;
    }
    uint32_t n_members = attempt->members->members.count;
    arena_free(&tracker->told_arena);
    tracker->told = refusal_copy(refusal, &tracker->told_arena);
    int64_t quiet = n_members * scheduler_waits(attempt->cycle->scheduler)->between_messages;
    tracker->quiet_until = n_members > MOST_ALWAYS_TOLD ? now + quiet : 0;
    return refusal;
}

static uint64_t hash_reservations(const struct group_cycle *members)
{
    uint64_t hash = 0;
    vec_for_each (member, &members->members)
        hash = hash_combine(hash, (*member)->entry->reservation ? map_key((*member)->entry->reservation->node) + 1 : 0);
    return hash;
}

/* After a costly attempt; and once its reservations keep moving, as two gangs' can for ever, each waking the other. */
static int64_t rest_after(const struct gang_attempt *attempt, unsigned n_shifts)
{
    int64_t work = cycle_work(attempt->cycle), backoff = ((const struct gang_args *)attempt->self->args)->backoff;
    int64_t for_work = work > NEGLIGIBLE_WORK ? REST_FACTOR * work / WORK_MICROSECOND : 0;
    int64_t for_shifts = n_shifts > HARMLESS_SHIFTS ? MILLISECOND << MIN(n_shifts, 20) : 0;
    return MIN(MAX(MIN(MAX(for_work, for_shifts), LONGEST_REST), backoff),
               scheduler_waits(attempt->cycle->scheduler)->longest_rest);
}

static void note_refusal(struct gang_attempt *attempt, int64_t now)
{
    struct gang_tracker *tracker = attempt->tracker;
    tracker->refused_since = attempt->need == 0 ? 0 : tracker->refused_since ? tracker->refused_since : now;
    attempt->reserved_before = hash_reservations(attempt->members);
    vec_for_each (member, &attempt->members->members)
        cycle_release_unused(attempt->cycle, (*member)->entry->pod);
}

struct verdict gang_conclude(struct plugin_run *self, struct cycle *cycle, struct verdict planned)
{
    struct gang_trackers *trackers = self->shared;
    if (planned.code == VERDICT_OK) {
        trackers->n_started++;
        return OK;
    }
    struct gang_attempt *attempt = gang_state_of(self, cycle)->attempt;
    struct gang_tracker *tracker = attempt->tracker;
    int64_t now = scheduler_now(self->scheduler);
    tracker->is_refused = true;
    if (!attempt->members) {
        cache_release(cycle->cache, cycle->entry);
        if (!cycle->pod->constraints->membership->problem) /* Then the rest of the gang is refused too. */
            gang_release_holds(self, tracker, attempt->gang);
        return planned;
    }
    if (attempt->phase == GANG_PLACING)
        note_refusal(attempt, now);
    if (attempt->need == 0) {
        gang_release_room(attempt);
    } else {
        struct verdict verdict = gang_make_room(attempt);
        if (verdict.code != VERDICT_OK)
            return verdict;
    }
    bool has_shifted = hash_reservations(attempt->members) != attempt->reserved_before;
    tracker->n_shifts = (now < tracker->rests_until + SECOND ? tracker->n_shifts : 0) + has_shifted;
    if (attempt->need > 0) {
        tracker->rests_until = now + rest_after(attempt, has_shifted ? tracker->n_shifts : 0);
        replacements_drop(trackers, tracker, 0);
        trackers->n_refused++;
    }
    min_resources_reserve(self, tracker, attempt->gang);
    gang_tracker_set_precedence(self, tracker, attempt->gang);
    cycle->refusal = pace(attempt, now);
    return planned;
}
