/* The checks of one attempt's placements, from a census before it and one after, and of the Bindings that follow. */
#include "core/audit.h"

#include <sys/param.h>

#include "framework/internal.h"

enum {
    MOST_PLACED_AT_ONCE = 1000
};

struct record *audit_record(struct rig *rig, const struct stored_pod *pod)
{
    struct audit *audit = rig->context;
    struct record *record = map_get(&audit->records, map_key(pod));
    if (!record) {
        record = arena_new(&rig->arena, struct record);
        map_put(&audit->records, map_key(pod), record);
    }
    return record;
}

static bool is_being_bound(const struct rig *rig, const struct head *head)
{
    vec_for_each (action, &rig->outbox)
        if ((*action)->type == ACTION_BIND && string_equals((*action)->pod->meta.uid, head->pod->meta.uid))
            return true;
    return false;
}

static bool is_ready(const struct census *census, const struct head *head)
{
    return head->entry->assumed && !census_unbound_claim(census, head);
}

/* The first Binding decides for all that are ready: if the server refuses one, that is not the scheduler's doing. Nor
 * is it if a gang that had started loses members while a further one waits for its volume. */
static void check_binding(const struct census *census, const struct head *head)
{
    struct roster gang = census_gang(census, head);
    bool is_starting = false;
    vec_for_each (other, &census->heads) {
        if (!other->entry->assumed || (other != head && !are_siblings(head, other)))
            continue;
        struct record *record = audit_record(census->rig, other->stored);
        is_starting |= record->is_of_minimum && !record->is_released;
        record->is_released |= is_ready(census, other);
        gang.n_placed -= !is_ready(census, other);
    }
    if (!is_ready(census, head) || (is_starting && roster_shortfall(gang) > 0))
        census_fail(census, "bound before enough of its gang can be: %s", head->pod->meta.name);
}

void assert_gangs_are_bound_whole(const struct census *census)
{
    vec_for_each (head, &census->heads)
        if (head->entry->assumed && !audit_record(census->rig, head->stored)->is_released &&
            is_being_bound(census->rig, head))
            check_binding(census, head);
}

/* Or the workers of a job could start without their launcher. One that came during the search is too late. */
static void check_priority(const struct attempt *attempt, const struct head *head)
{
    vec_for_each (other, &attempt->after.heads)
        if (are_siblings(head, other) && head_is_waiting(other) && other->pod->priority > head->pod->priority &&
            attempt_earlier(attempt, other)->is_in_attempt == attempt_earlier(attempt, head)->is_in_attempt)
            census_fail(&attempt->after, "starts its gang without a member of higher priority: %s without %s",
                        head->pod->meta.name, other->pod->meta.name);
}

/* Of the members that are placed together. A lesser one may take what is spare, and a greater one then what is kept. */
static int32_t highest_priority_placed(const struct attempt *attempt)
{
    int32_t highest = INT32_MIN;
    vec_for_each (head, &attempt->after.heads)
        if (head->node && !attempt_earlier(attempt, head)->node)
            highest = MAX(highest, head->pod->priority);
    return highest;
}

static bool has_evicted_ahead_of(const struct attempt *attempt, const struct head *head, const struct head *other)
{
    const struct census *census = &attempt->after;
    int32_t priority = highest_priority_placed(attempt);
    const struct record *record = audit_record(census->rig, head->stored);
    bool reclaims = record->has_reclaimed && head->pod->meta.ns != other->pod->meta.ns &&
                    priority < CRITICAL_PRIORITY && census_is_borrowing(census, other) &&
                    census_is_guaranteed(census, head);
    return record->is_owed && nominated_node_name(head->entry) && !are_siblings(head, other) &&
           (head->pod->priority >= priority || reclaims);
}

static void check_nominated_room(const struct attempt *attempt, const struct head *head)
{
    const struct census *after = &attempt->after;
    const struct node *node = cache_find_node(after->rig->cache, head->node)->object;
    if (attempt_earlier(attempt, head)->nominated == head->node)
        return;
    for (int resource = 0; resource < RESOURCES; resource++) {
        int64_t left = allocatable_amount(node->allocatable, after->resources[resource]);
        vec_for_each (other, &after->heads) {
            bool is_kept = !other->node && other->nominated == head->node && has_evicted_ahead_of(attempt, other, head);
            left -= other->node == head->node || is_kept ? other->wants[resource] : 0;
        }
        if (head->wants[resource] > 0 && left < 0)
            census_fail(after, "takes room that another pod has evicted for: %s", head->pod->meta.name);
    }
}

static bool is_first_member(const struct census *census, const struct head *head)
{
    const struct head *first = census->heads.items;
    while (first < head && !are_siblings(first, head))
        first++;
    return first == head;
}

/* Nothing is kept for a gang that only another scheduler serves. */
static bool has_member_of_ours(const struct census *census, const struct head *member)
{
    vec_for_each (head, &census->heads)
        if (are_siblings(head, member) && pod_is_ours(head->pod))
            return true;
    return false;
}

/* Between quotas, a guarantee may come first. A pod that had its room before keeps it. */
static void check_min_resources(const struct attempt *attempt, const struct head *head)
{
    const struct census *after = &attempt->after;
    struct roster own = census_gang(&attempt->before, head);
    if (own.n_placed == 0 && own.min_cpu > census_free_cpu(&attempt->before))
        census_fail(after, "starts without its minResources: %s", head->pod->meta.name);
    if (attempt_earlier(attempt, head)->nominated || (own.n_placed > 0 && own.min_cpu > 0))
        return;
    const struct elastic_quota *quota = census_quota(after, head->pod->meta.ns);
    int64_t kept = 0, kept_at_home = 0;
    vec_for_each (other, &after->heads) {
        if (are_siblings(head, other) || !pod_membership(other->pod) || !is_first_member(after, other))
            continue;
        struct roster gang = census_gang(after, other);
        if (!has_member_of_ours(after, other) || gang.n_placed == 0 || gang.n_nominated > 0 ||
            gang.lowest_priority < highest_priority_placed(attempt))
            continue;
        bool is_home = other->pod->meta.ns == head->pod->meta.ns;
        kept += is_home || !quota || !census_quota(after, other->pod->meta.ns) ? gang.unused_cpu : 0;
        kept_at_home += is_home ? gang.unused_cpu : 0;
    }
    if (kept > census_free_cpu(after))
        census_fail(after, "takes the room of a gang's minResources: %s", head->pod->meta.name);
    if (quota &&
        census_used(after, quota->meta.ns, CPU) + kept_at_home > elastic_quota_max(quota, after->resources[CPU]))
        census_fail(after, "takes the quota of a gang's minResources: %s", head->pod->meta.name);
    attempt->audit->n_min_resources += kept > 0;
}

static bool gang_has_claims(const struct census *census, const struct head *head)
{
    vec_for_each (other, &census->heads)
        if ((other == head || are_siblings(head, other)) && other->pod->common->volumes)
            return true;
    return false;
}

static void check_placement(const struct attempt *attempt, const struct head *head)
{
    const struct census *after = &attempt->after;
    const char *name = head->pod->meta.name;
    if (!is_being_bound(after->rig, head) && !gang_has_claims(after, head))
        census_fail(after, "placed without a Binding: %s", name);
    if (!census_fits_node(after, head))
        census_fail(after, "overfills its node: %s", name);
    if (!census_keeps_rules(after, &attempt->before, head))
        census_fail(after, "placed against its rules: %s", name);
    if (!census_fits_quota(after, head))
        census_fail(after, "placed beyond its quota: %s", name);
    if (roster_is_short(census_gang(after, head)))
        census_fail(after, "placed with too few of its gang: %s", name);
    if (!census_keeps_domain(after, &attempt->before, head))
        census_fail(after, "outside its gang's domain: %s", name);
    struct audit *audit = attempt->audit;
    audit->n_placed_at_once = audit->placed_at == after->rig->now ? audit->n_placed_at_once + 1 : 1;
    audit->placed_at = after->rig->now;
    if (audit->n_placed_at_once > MOST_PLACED_AT_ONCE)
        census_fail(after, "is placed and recalled without end: %s", name);
    check_nominated_room(attempt, head);
    check_min_resources(attempt, head);
    unsigned shortfall = roster_shortfall(census_gang(&attempt->before, head));
    struct record *record = audit_record(after->rig, head->stored);
    record->is_released = false;
    record->is_of_minimum = shortfall > 0 && !roster_is_ordinary(census_gang(after, head));
    if (record->is_of_minimum)
        check_priority(attempt, head);
    attempt->audit->n_starts += shortfall > 1;
}

static void check_attempt(struct attempt *attempt)
{
    vec_for_each (head, &attempt->after.heads) /* A gang that has lost a member gives up its nodes first. */
        if (head->attempts > attempt_earlier(attempt, head)->attempts)
            attempt_earlier(attempt, head)->node = NULL;
    vec_for_each (head, &attempt->after.heads) {
        const struct head *earlier = attempt_earlier(attempt, head);
        if (head->node && !earlier->node)
            check_placement(attempt, head);
        if (earlier->node && !head->node) /* It was preempted before its Binding was sent. */
            excuse_gang(&attempt->after, head);
        if (head->node != earlier->node || head->nominated != earlier->nominated)
            excuse_those_outranked(&attempt->after, head);
    }
    assert_gangs_are_bound_whole(&attempt->after);
    check_evictions(attempt);
}

static bool decide(struct rig *rig)
{
    bind_barriers_retract_broken(rig->scheduler); /* It is no part of the attempt, and frees room for it. */
    struct attempt attempt = { .before = census_take(rig), .first_action = rig->outbox.count, .audit = rig->context };
    assert_gangs_are_bound_whole(&attempt.before);
    bool has_decided = scheduler_decide_next(rig->scheduler);
    if (has_decided || rig->outbox.count > attempt.first_action) {
        attempt.after = census_take(rig);
        check_attempt(&attempt);
    }
    census_free(&attempt.before);
    census_free(&attempt.after);
    return has_decided;
}

static void forget_records(const void *audit)
{
    map_free(&((struct audit *)audit)->records);
}

void audit_attach(struct rig *rig, struct audit *audit)
{
    forget_records(audit); /* A test that failed has left some. */
    arena_defer(&rig->arena, forget_records, audit);
    audit->n_placed_at_once = 0;
    rig->decide = decide;
    rig->context = audit;
}
