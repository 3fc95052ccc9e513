/* The checks of evictions: that the preemptor has the right, needs them, would then fit, and does start. */
#include <assert.h>
#include <sys/param.h>

#include "core/audit.h"

static bool has_eviction(const struct rig *rig, uint32_t first, uint32_t end, const struct head *head)
{
    for (uint32_t i = first; i < end; i++) {
        const struct action *action = rig->outbox.items[i];
        if ((action->type == ACTION_MARK_VICTIM || action->type == ACTION_DELETE) &&
            string_equals(action->pod->meta.uid, head->pod->meta.uid))
            return true;
    }
    return false;
}

static bool is_victim(const struct attempt *attempt, const struct head *head)
{
    const struct rig *rig = attempt->after.rig;
    return has_eviction(rig, attempt->first_action, rig->outbox.count, head);
}

/* The scheduler has every reason to expect that it will go. */
static bool was_leaving(const struct attempt *attempt, const struct head *head)
{
    return head->pod->meta.deleting ? !head->is_overdue
                                    : has_eviction(attempt->after.rig, 0, attempt->first_action, head);
}

/* Its eviction has been carried out, though the watch has yet to show it, and the reply may have been lost. */
static bool may_be_leaving(const struct head *head)
{
    return !head->pod->meta.deleting && head->stored->is_victim && (head->stored->gone_by || head->stored->gone);
}

/* Takes the victims and those that were leaving off their nodes, and puts the preemptors on theirs. */
static void play_out(struct attempt *attempt, const struct head *preemptor)
{
    vec_for_each (head, &attempt->after.heads) {
        if (attempt_has_tried(attempt, head))
            head->node = head->nominated;
        else if ((is_victim(attempt, head) || was_leaving(attempt, head) || may_be_leaving(head)) &&
                 !are_siblings(head, preemptor))
            head->node = NULL;
    }
    vec_for_each (head, &attempt->before.heads)
        if (head->pod->meta.deleting && !head->is_overdue)
            head->node = NULL;
}

static bool is_half_started(struct roster gang)
{
    return gang.n_placed > 0 && roster_shortfall(gang) > 0;
}

/* The pods that start together are judged together, so it is enough that one of them asks for a GPU. */
static bool preemptors_are_entitled(const struct attempt *attempt, const struct head *preemptor, int resource)
{
    struct head all = { .pod = preemptor->pod };
    vec_for_each (head, &attempt->after.heads)
        for (int each = 0; head->node && attempt_has_tried(attempt, head) && each < RESOURCES; each++)
            all.wants[each] += head->wants[each];
    return census_is_entitled(&attempt->after, &all, resource);
}

/* Returns whether it is a reclaim. */
static bool check_right(struct attempt *attempt, const struct head *victim, const struct head *preemptor)
{
    const struct census *before = &attempt->before;
    const struct pod *pod = victim->pod, *winner = preemptor->pod;
    bool is_foreign = pod->meta.ns != winner->meta.ns, reclaims = false, is_entitled = false;
    for (int resource = 0; resource < RESOURCES; resource++) {
        bool in_this = preemptors_are_entitled(attempt, preemptor, resource);
        is_entitled |= in_this;
        reclaims |=
            in_this && is_foreign && pod->priority < CRITICAL_PRIORITY && census_borrows(before, victim, resource);
    }
    bool is_unprotected =
        !census_quota(before, pod->meta.ns) && (is_entitled || !census_quota(before, winner->meta.ns));
    bool outranks =
        pod->priority < winner->priority && (!is_foreign || is_unprotected || winner->priority >= CRITICAL_PRIORITY);
    bool breaks_deadlock = pod->priority <= winner->priority && is_half_started(census_gang(before, victim)) &&
                           is_half_started(census_gang(before, preemptor));
    bool is_immune = are_siblings(victim, preemptor) || strstr(victim->stored->metadata, "kind: Node");
    if (is_immune || !(outranks || reclaims || breaks_deadlock))
        census_fail(before, "evicted without the right: %s for %s", pod->meta.name, winner->meta.name);
    return reclaims && !outranks;
}

static void check_fit(const struct attempt *attempt, const struct head *head)
{
    const struct census *after = &attempt->after;
    if (!census_fits_node(after, head) || !census_fits_quota(after, head))
        census_fail(after, "evicts, but would not fit: %s", head->pod->meta.name);
    /* A pod that preempts alone counts on the company of terminating pods, as it does in kube-scheduler. */
    bool is_alone = roster_shortfall(census_gang(&attempt->before, head)) <= 1;
    if (!is_alone && !census_keeps_rules(after, &attempt->before, head))
        census_fail(after, "evicts, but would break its rules: %s", head->pod->meta.name);
    if (!census_keeps_domain(after, &attempt->before, head))
        census_fail(after, "evicts outside its gang's domain: %s", head->pod->meta.name);
}

/* With the victims back, the leaving pods gone and every reservation taken up, the same pods must not fit anywhere. */
static void check_need(const struct attempt *attempt, const struct head *preemptor)
{
    cleanup_census struct census census = census_take(attempt->after.rig);
    unsigned need = 0;
    for (uint32_t i = 0; i < census.heads.count; i++) {
        struct head *head = &census.heads.items[i];
        const struct head *before = &attempt->before.heads.items[i], *after = &attempt->after.heads.items[i];
        if (attempt_has_tried(attempt, after)) {
            head->is_set_aside = !after->node;
            need += after->node != NULL;
        } else if (was_leaving(attempt, before) && !are_siblings(before, preemptor)) {
            head->node = NULL;
            head->is_set_aside = true;
        } else {
            head->node = string_or(before->node, before->nominated);
            head->is_set_aside = true;
        }
    }
    if (census_can_pack(&census, preemptor, need))
        census_fail(&census, "evicts, but the pods that are leaving make room enough: %s", preemptor->pod->meta.name);
}

/* A reservation that is for no pod of the census keeps room that the census cannot see. */
static bool shows_all_reservations(const struct census *census)
{
    const struct cache *cache = census->rig->cache;
    list_for_each (struct reservation, held, &cache->reservations, link)
        if (cache_find_pod(cache, held->pod->pod->meta.uid) != held->pod)
            return false;
    size_t count = 0;
    vec_for_each (head, &census->heads)
        count += head->nominated != NULL;
    return count == census->n_reservations;
}

void excuse_gang(const struct census *census, const struct head *member)
{
    vec_for_each (head, &census->heads)
        if (head == member || are_siblings(head, member))
            audit_record(census->rig, head->stored)->is_owed = false;
}

static const struct chosen_victim *add_victims(const struct attempt *attempt, const struct chosen_victim *list)
{
    vec_for_each (head, &attempt->after.heads)
        if (is_victim(attempt, head))
            list = arena_copy(&attempt->after.rig->arena, &(struct chosen_victim){ head->stored, list }, sizeof(*list));
    return list;
}

static void note_owed(const struct attempt *attempt, bool has_reclaimed)
{
    int32_t lowest = INT32_MAX;
    vec_for_each (head, &attempt->after.heads)
        if (attempt_has_tried(attempt, head) && head->node)
            lowest = MIN(lowest, head->pod->priority);
    vec_for_each (head, &attempt->after.heads) {
        if (!attempt_has_tried(attempt, head))
            continue;
        struct record *record = audit_record(attempt->after.rig, head->stored);
        *record = (struct record){ .is_owed = head->node != NULL,
                                   .has_reclaimed = has_reclaimed,
                                   .priority = lowest,
                                   .is_for_gang = roster_shortfall(census_gang(&attempt->before, head)) > 0,
                                   .victims = add_victims(attempt, record->victims) };
    }
}

void check_evictions(struct attempt *attempt)
{
    struct census *after = &attempt->after;
    const struct head *preemptor = NULL;
    bool has_evicted = false, has_reclaimed = false;
    vec_for_each (head, &after->heads) {
        has_evicted |= is_victim(attempt, head);
        if (attempt_has_tried(attempt, head) && (!preemptor || head->pod->priority > preemptor->pod->priority))
            preemptor = head;
    }
    if (!has_evicted)
        return;
    assert(preemptor);
    play_out(attempt, preemptor);
    struct roster gang = census_gang(after, preemptor);
    if (gang.n_members > 0 ? roster_is_short(gang) : !preemptor->node)
        census_fail(after, "evicts, but too few would start: %s", preemptor->pod->meta.name);
    vec_for_each (head, &after->heads) {
        if (is_victim(attempt, head)) {
            has_reclaimed |= check_right(attempt, head, preemptor);
            excuse_gang(after, head);
        }
        if (attempt_has_tried(attempt, head) && head->node)
            check_fit(attempt, head);
    }
    /* A search that has paused does not start again for a pod that has begun to leave since. */
    if (attempt->audit->is_plain && !attempt_earlier(attempt, preemptor)->is_in_attempt &&
        shows_all_reservations(&attempt->before) && shows_all_reservations(after))
        check_need(attempt, preemptor);
    note_owed(attempt, has_reclaimed);
    attempt->audit->n_reclaims += has_reclaimed;
    attempt->audit->n_gang_evictions += gang.terms.minimum > 1;
}

void excuse_those_outranked(const struct census *census, struct head *head)
{
    const char *node = head->node;
    head->node = string_or(node, head->nominated);
    vec_for_each (other, &census->heads) {
        const struct record *record =
            head->node && !other->pod->node_name ? audit_record(census->rig, other->stored) : NULL;
        if (!record || !record->is_owed || other == head || (are_siblings(head, other) && record->is_for_gang))
            continue;
        if (are_siblings(head, other)) { /* Past the minimum, members compete as any pods do. */
            audit_record(census->rig, other->stored)->is_owed = head->pod->priority <= record->priority;
            continue;
        }
        bool is_foreign = head->pod->meta.ns != other->pod->meta.ns;
        bool is_entitled = is_foreign && census_is_entitled(census, head, GPU);
        bool borrows = is_foreign && census_is_borrowing(census, head) && head->pod->priority < CRITICAL_PRIORITY;
        /* A pod that reclaims a GPU has no right to the cpu that it borrows. */
        struct head cpu_alone = { .pod = other->pod, .wants[CPU] = other->wants[CPU] };
        if (is_foreign && census_is_entitled(census, head, CPU) && census_quota(census, other->pod->meta.ns) &&
            !census_would_be_entitled(census, &cpu_alone))
            excuse_gang(census, other);
        if (record->has_reclaimed ? head->pod->priority > record->priority && (is_entitled || !borrows)
                                  : head->pod->priority > record->priority || is_entitled)
            excuse_gang(census, other);
    }
    head->node = node;
}

void audit_excuse_all(struct rig *rig)
{
    map_for_each (struct record, record, &((struct audit *)rig->context)->records)
        record->is_owed = false;
}

/* A restart drops the deletions that have not been sent, and those victims run on. */
static bool has_deleted_a_victim(const struct record *record)
{
    for (const struct chosen_victim *victim = record->victims; victim; victim = victim->next)
        if (victim->pod->gone_by || victim->pod->gone)
            return true;
    return false;
}

void assert_no_eviction_was_wasted(struct rig *rig)
{
    cleanup_census struct census census = census_take(rig);
    vec_for_each (head, &census.heads) {
        const struct record *record = audit_record(rig, head->stored);
        if (!record->is_owed || !has_deleted_a_victim(record))
            continue;
        ((struct audit *)rig->context)->n_owed++;
        /* A gang is one preemptor. It has its due once it has started, whichever of its members did. */
        bool has_started = record->is_for_gang && roster_shortfall(census_gang(&census, head)) == 0;
        if (head_is_waiting(head) && !has_started && !census_depends_on_company(&census, head))
            census_fail(&census, "has evicted in vain: %s", head->pod->meta.name);
    }
}
