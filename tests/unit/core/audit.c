/* The checks of one attempt, from a census before it and one after. */
#include "core/audit.h"

#include <assert.h>

#include "base/atom.h"
#include "framework/internal.h"
#include "plugins/preemption/preemption.h"

struct attempt {
    struct census before, after; /* Of the same pods, in the same order. */
    uint32_t first_action;
    struct audit *audit;
};

static struct head *earlier(const struct attempt *attempt, const struct head *head)
{
    return &attempt->before.heads.items[head - attempt->after.heads.items];
}

static bool was_sent(const struct attempt *attempt, enum action_type type, const struct head *head)
{
    const struct rig *rig = attempt->after.rig;
    for (uint32_t i = attempt->first_action; i < rig->outbox.count; i++)
        if (rig->outbox.items[i]->type == type && rig->outbox.items[i]->pod == head->pod)
            return true;
    return false;
}

/* Members that were there before may have been scattered by a change of labels; then any of their domains will do. */
static void check_domain(const struct attempt *attempt, const struct head *head, const char *key)
{
    const struct census *after = &attempt->after;
    const char *domain = census_domain(after, head->node, key);
    bool is_apart = !domain, has_matching_pods = false, could_have = false;
    vec_for_each (other, &after->heads) {
        const char *its = are_siblings(head, other) && other->node ? census_domain(after, other->node, key) : NULL;
        if (its && !earlier(attempt, other)->node) {
            is_apart |= its != domain;
        } else if (its) {
            could_have = true;
            has_matching_pods |= its == domain;
        }
    }
    if (is_apart || has_matching_pods != could_have)
        census_fail(after, "outside its gang's domain: %s", head->pod->meta.name);
}

static bool has_rule(const struct head *head, const char *rule)
{
    return strstr(head->stored->spec, rule) != NULL;
}

/* Every term in these worlds selects app=a in its own namespace. */
static bool selects(const struct head *head, const struct head *other)
{
    return head->pod->meta.ns == other->pod->meta.ns &&
           string_equals(labels_get(other->pod->meta.labels, atom_find("app")), "a");
}

static bool keeps_its_rules(const struct attempt *attempt, const struct head *head)
{
    const struct census *after = &attempt->after;
    const char *key = atom_find("zone"), *zone = census_domain(after, head->node, key);
    bool has_matching_pods = false, is_first = selects(head, head);
    vec_for_each (other, &after->heads) {
        const char *its = other != head && other->node ? census_domain(after, other->node, key) : NULL;
        if (its && other->node == head->node &&
            ((has_rule(head, "podAntiAffinity") && selects(head, other)) ||
             (has_rule(other, "podAntiAffinity") && selects(other, head))))
            return false;
        has_matching_pods |= its == zone && selects(head, other);
        is_first &= !(its && earlier(attempt, other)->node && selects(head, other));
    }
    return (!has_rule(head, "podAffinity") || has_matching_pods || is_first) &&
           (!has_rule(head, "nodeSelector") || string_equals(zone, "x"));
}

static void check_placement(const struct attempt *attempt, const struct head *head)
{
    const struct census *after = &attempt->after;
    const char *name = head->pod->meta.name;
    struct roster gang = census_gang(after, head);
    if (!was_sent(attempt, ACTION_BIND, head))
        census_fail(after, "placed without a Binding: %s", name);
    if (!census_fits_node(after, head))
        census_fail(after, "overfills its node: %s", name);
    if (!keeps_its_rules(attempt, head))
        census_fail(after, "placed against its rules: %s", name);
    if (!census_fits_quota(after, head))
        census_fail(after, "placed beyond its quota: %s", name);
    if (gang.n_members > 0 && (gang.terms.minimum == 0 || gang.n_placed < gang.terms.minimum))
        census_fail(after, "placed with too few of its gang: %s", name);
    if (gang.terms.required_topology)
        check_domain(attempt, head, gang.terms.required_topology);
    attempt->audit->n_starts += census_gang(&attempt->before, head).n_placed + 1 < gang.terms.minimum;
}

static bool is_half_started(struct roster gang)
{
    return gang.n_placed > 0 && gang.n_placed < gang.terms.minimum;
}

static bool was_tried(const struct attempt *attempt, const struct head *head)
{
    const struct head *before = earlier(attempt, head);
    return !head->is_in_attempt && (head->attempts != before->attempts || before->is_in_attempt);
}

static bool is_on_its_way_out(const struct attempt *attempt, const struct head *head)
{
    vec_for_each (run, &attempt->after.rig->scheduler->plugins)
        if (string_equals((*run)->plugin->name, "DefaultPreemption"))
            return is_leaving(&((struct preemption_shared *)(*run)->shared)->evictions, (*run)->args, head->pod);
    return false;
}

/* Takes the victims and those that were leaving off their nodes, and puts the preemptors on theirs. */
static void play_out(struct attempt *attempt, const struct head *preemptor)
{
    vec_for_each (head, &attempt->after.heads) {
        if (was_tried(attempt, head))
            head->node = head->nominated;
        else if (is_on_its_way_out(attempt, head) && !are_siblings(head, preemptor))
            head->node = NULL;
    }
}

static void check_victim(struct attempt *attempt, struct head *victim, const struct head *preemptor)
{
    struct census *after = &attempt->after;
    const struct pod *pod = victim->pod;
    const struct elastic_quota *own = census_quota(after, preemptor->pod->meta.ns);
    bool is_lower = pod->priority < preemptor->pod->priority && census_quota(after, pod->meta.ns) == own;
    bool breaks_deadlock = pod->priority <= preemptor->pod->priority &&
                           is_half_started(census_gang(&attempt->before, victim)) &&
                           is_half_started(census_gang(&attempt->before, preemptor));
    bool reclaims = own && pod->meta.ns != own->meta.ns && census_is_borrowing(&attempt->before, victim);
    vec_for_each (head, &after->heads)
        reclaims &= !was_tried(attempt, head) || !head->node || !census_is_borrowing(after, head);
    if (are_siblings(victim, preemptor) || !(is_lower || reclaims || breaks_deadlock))
        census_fail(&attempt->before, "evicted without the right: %s for %s", pod->meta.name,
                    preemptor->pod->meta.name);
    attempt->audit->n_reclaims += reclaims;
}

static void check_evictions(struct attempt *attempt)
{
    struct census *after = &attempt->after;
    const struct head *preemptor = NULL;
    vec_for_each (head, &after->heads)
        if (was_tried(attempt, head) && (!preemptor || head->pod->priority > preemptor->pod->priority))
            preemptor = head;
    assert(preemptor);
    play_out(attempt, preemptor);
    struct roster gang = census_gang(after, preemptor);
    if (gang.n_members > 0 ? gang.terms.minimum == 0 || gang.n_placed < gang.terms.minimum : !preemptor->node)
        census_fail(after, "evicts, but too few would start: %s", preemptor->pod->meta.name);
    vec_for_each (head, &after->heads) {
        if (was_sent(attempt, ACTION_MARK_VICTIM, head))
            check_victim(attempt, head, preemptor);
        if (!was_tried(attempt, head) || !head->node)
            continue;
        if (!census_fits_node(after, head) || !census_fits_quota(after, head))
            census_fail(after, "evicts, but would not fit: %s", head->pod->meta.name);
        /* A pod that preempts alone counts on terminating pods, as it does in kube-scheduler. */
        bool is_alone = census_gang(&attempt->before, head).n_placed + 1 >= gang.terms.minimum;
        if (!is_alone && !keeps_its_rules(attempt, head))
            census_fail(after, "evicts, but would break its rules: %s", head->pod->meta.name);
        if (gang.terms.required_topology)
            check_domain(attempt, head, gang.terms.required_topology);
    }
    attempt->audit->n_gang_evictions += gang.terms.minimum > 1;
}

static bool decide(struct rig *rig)
{
    struct attempt attempt = { .before = census_take(rig), .first_action = rig->outbox.count, .audit = rig->context };
    bool has_decided = scheduler_decide_next(rig->scheduler), has_evicted = false;
    if (has_decided || rig->outbox.count > attempt.first_action)
        attempt.after = census_take(rig);
    vec_for_each (head, &attempt.after.heads) {
        if (head->node && !earlier(&attempt, head)->node)
            check_placement(&attempt, head);
        has_evicted |= was_sent(&attempt, ACTION_MARK_VICTIM, head);
    }
    if (has_evicted)
        check_evictions(&attempt);
    census_free(&attempt.before);
    census_free(&attempt.after);
    return has_decided;
}

void audit_attach(struct rig *rig, struct audit *audit)
{
    rig->decide = decide;
    rig->context = audit;
}
