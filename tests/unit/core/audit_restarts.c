/* The checks that a restart, or a refused Binding, changes no reservation. */
#include <inttypes.h>

#include "core/audit.h"
#include "framework/internal.h"
#include "plugins/preemption/preemption.h"

static const char *reserved_node_of(const struct stored_pod *pod)
{
    const struct reservation *reservation = pod->entry->reservation;
    return reservation && reservation->node ? reservation->node->name : NULL;
}

static bool could_be_nominated(const struct stored_pod *pod)
{
    return !pod->gone && !pod->gone_by && !pod->node;
}

static void assert_reserved(struct rig *rig, const struct stored_pod *pod, const char *node)
{
    if (string_equals(reserved_node_of(pod), node)) {
        ((struct audit *)rig->context)->n_kept_nominations++;
        return;
    }
    cleanup_census struct census census = census_take(rig);
    census_fail(&census, "has lost its nomination: %s had %s", pod->name, node);
}

/* Or the replacements of its victims, whatever their priority, would return to the room. */
static void assert_guaranteed_nominations_reclaim(struct rig *rig)
{
    cleanup_census struct census census = census_take(rig);
    vec_for_each (head, &census.heads) {
        if (!head->node && head->nominated && head->pod->common->nominated_node &&
            census_is_guaranteed(&census, head) && head->entry->reservation->why != RESERVED_RECLAIMED)
            census_fail(&census, "a restart has made a reclaim an ordinary nomination: %s", head->pod->meta.name);
    }
}

void assert_refusal_keeps_nomination(struct rig *rig, struct action *binding)
{
    const struct stored_pod *pod = rig->pods.items[strtoul(binding->pod->meta.name + 1, NULL, 10)];
    const char *node =
        rig_shown(pod) && could_be_nominated(pod) ? arena_strdup(&rig->arena, nominated_node_name(pod->entry)) : NULL;
    bool is_sent = !action_is_cancelled(binding);
    rig_answer(binding, is_sent ? 403 : 0);
    scheduler_continue(rig->scheduler);
    if (node && is_sent)
        assert_reserved(rig, pod, node);
}

void assert_restart_keeps_shown_nominations(struct rig *rig, bool backwards)
{
    /* What was decided, but not written yet, is lost. */
    if (rig->outbox.count > 0)
        vec_for_each (pod, &rig->pods)
            if (rig_shown(*pod) && could_be_nominated(*pod) &&
                !string_equals((*pod)->nominated, reserved_node_of(*pod)))
                audit_excuse_all(rig);
    rig_restart(rig, backwards);
    vec_for_each (pod, &rig->pods)
        if (could_be_nominated(*pod) && (*pod)->nominated)
            assert_reserved(rig, *pod, (*pod)->nominated);
    scheduler_continue(rig->scheduler);
    assert_guaranteed_nominations_reclaim(rig);
}

static bool waits_for_volume(const struct census *census, const struct head *head)
{
    const struct volume_claim *claim = census_unbound_claim(census, head);
    return head->entry->assumed && claim && claim->selected_node == head->node;
}

void assert_restart_keeps_nominations(struct rig *rig, bool backwards)
{
    const char **nodes = arena_array(&rig->arena, const char *, rig->pods.count);
    cleanup_census struct census census = census_take(rig);
    vec_for_each (head, &census.heads) {
        if (waits_for_volume(&census, head))
            nodes[head->number] = arena_strdup(&rig->arena, head->node);
        else if (!head->node && audit_record(rig, head->stored)->is_owed)
            nodes[head->number] = arena_strdup(&rig->arena, nominated_node_name(head->entry));
    }
    assert_restart_keeps_shown_nominations(rig, backwards);
    for (uint32_t i = 0; i < rig->pods.count; i++)
        if (nodes[i])
            assert_reserved(rig, rig->pods.items[i], nodes[i]);
}

/* Which members hold room, and where, is the planner's choice, and need not be the same twice. */
static const char *describe_holds(struct rig *rig, bool only_of_started)
{
    VEC(const char *) lines = { 0 };
    list_for_each (struct reservation, held, &rig->cache->reservations, link) {
        const struct gang *gang = cache_gang_of(rig->cache, held->pod->pod);
        /* What is kept for a half-started gang is less by its members' holds. */
        if (only_of_started && (!reservation_is_of_started_gang(held) || (gang && gang_is_half_started(gang))))
            continue;
        const struct pod *pod = held->pod->pod;
        const struct membership *membership = pod_membership(pod);
        vec_push(&lines, arena_printf(&rig->arena, "%s/%s:%" PRId64, pod->meta.ns,
                                      membership ? membership->gang : pod->meta.name,
                                      held->is_anywhere ? pod->requests->items[REQUEST_CPU].amount : 0));
    }
    vec_sort(&lines, string_compare_indirect);
    cleanup_text struct text text = { 0 };
    vec_for_each (line, &lines)
        text_join(&text, " ", *line);
    vec_free(&lines);
    return arena_strdup(&rig->arena, text_string(&text));
}

/* The API shows neither which of two gangs came to hold first, nor how long one had waited before a member was
 * replaced. */
static bool holds_follow_from_the_api(struct rig *rig)
{
    int64_t hold_after = ((struct audit *)rig->context)->hold_after;
    cleanup_census struct census census = census_take(rig);
    const struct head *holder = NULL;
    vec_for_each (head, &census.heads) {
        struct roster gang = census_gang(&census, head);
        bool may_hold = roster_shortfall(gang) == 0 ? head->wants[GPU] > 0 : gang.n_waiting >= roster_shortfall(gang);
        if (!head_is_waiting(head) || !may_hold)
            continue;
        bool is_young = sandbox_wall_time(&rig->sandbox) - head->pod->meta.created < hold_after;
        if ((holder && (!are_siblings(holder, head) || roster_shortfall(gang) == 0)) ||
            (is_young && hold_after != NEVER && gang.n_placed == 0))
            return false;
        if (census_depends_on_company(&census, head))
            return false;
        holder = head;
    }
    return true;
}

static bool any_member_holds(struct rig *rig)
{
    list_for_each (struct reservation, held, &rig->cache->reservations, link)
        if (!reservation_is_of_started_gang(held))
            return true;
    return false;
}

/* A restart forgets those, as the manual says. */
static bool has_suspended_rights(const struct rig *rig)
{
    vec_for_each (run, &rig->scheduler->plugins)
        if (string_equals((*run)->plugin->name, "DefaultPreemption"))
            return ((const struct preemption_shared *)(*run)->shared)->evictions.n_suspended > 0;
    return false;
}

void assert_restart_keeps_holds(struct rig *rig, bool backwards)
{
    bool may_differ = !holds_follow_from_the_api(rig), had_holds = any_member_holds(rig);
    const char *before = describe_holds(rig, may_differ);
    bool had_suspensions = has_suspended_rights(rig);
    size_t n_bindings = rig->sandbox.n_bindings;
    text_clear(&rig->events);
    rig_restart(rig, backwards);
    rig_pass(rig, SECOND);
    const char *after = describe_holds(rig, may_differ);
    cleanup_census struct census census = census_take(rig);
    bool has_acted = rig->sandbox.n_bindings > n_bindings || scheduler_open_cycles(rig->scheduler) > 0;
    vec_for_each (head, &census.heads)
        has_acted |= head->pod->meta.deleting && !head->is_overdue;
    if (has_acted && !had_holds && !had_suspensions)
        census_fail(&census, "slept while it could place or evict, as a restart shows");
    /* A hold that has moved leaves room that was not free. */
    if (!has_acted && !string_equals(before, after))
        census_fail(&census, "a restart has changed the holds from [%s] to [%s]", before, after);
    if (has_acted && !may_differ && !any_member_holds(rig))
        census_fail(&census, "a restart has given away what was held: %s", before);
    ((struct audit *)rig->context)->n_kept_holds += *before && !has_acted;
}
