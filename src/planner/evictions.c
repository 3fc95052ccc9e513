/* Evicting a victim: mark it as a DisruptionTarget, then delete it. This outlives the cycle that chose it. */
#include <sys/param.h>

#include "base/atom.h"
#include "base/hash.h"
#include "base/log.h"
#include "planner/evictions.h"

/* A victim that was not healthy never changes its budget's status. The disruption controller waits as long. */
#define DEBIT_LIFETIME (2 * MINUTE)
#define RETRY_DELAY (2 * SECOND)
/* Whatever makes a pod lose the room that it evicts for, it must not cost others their work for ever. */
#define FIRST_BACKOFF MINUTE

enum {
    ROUNDS_BEFORE_BACKOFF = 4,
    MOST_DOUBLINGS = 10
};

struct eviction {
    struct evictions *evictions;
    const struct pod *victim, *preemptor;
    const char *node;           /* An atom. */
    const char *reason, *cause; /* Static, and an atom. Both are NULL for a preemption. */
    struct action *action;
    uint64_t round;
    bool seen_leaving, debits_budgets;
};

/* A victim that has left, and one version of a budget that does not count it yet. */
struct debit {
    struct link link;
    const struct disruption_budget *budget;
    int64_t since;
};

static bool is_of_victim(const void *eviction, const void *uid)
{
    return string_equals(((const struct eviction *)eviction)->victim->meta.uid, uid);
}

static struct eviction *find(const struct evictions *evictions, const struct pod *pod)
{
    return evictions->under_way.count > 0
               ? map_find(&evictions->under_way, hash_string(pod->meta.uid), is_of_victim, pod->meta.uid)
               : NULL;
}

bool eviction_is_under_way(const struct evictions *evictions, const struct pod *pod)
{
    return find(evictions, pod) != NULL;
}

bool eviction_is_under_way_in_gang(const struct evictions *evictions, const struct pod *pod)
{
    if (!pod_membership(pod))
        return false;
    evictions->cache->work += 8 * (int64_t)evictions->under_way.count;
    map_for_each (const struct eviction, eviction, &evictions->under_way) {
        const struct pod_info *victim = cache_find_pod(evictions->cache, eviction->victim->meta.uid);
        if (victim && pods_share_a_gang(victim->pod, pod))
            return true;
    }
    return false;
}

static void forget(struct eviction *eviction)
{
    if (eviction->action)
        action_cancel(eviction->action);
    map_drop(&eviction->evictions->under_way, hash_string(eviction->victim->meta.uid), eviction);
    object_unref(eviction->victim);
    object_unref(eviction->preemptor);
    atom_unref(eviction->node);
    atom_unref(eviction->cause);
    free(eviction);
}

static void drop_debits_until(struct evictions *evictions, int64_t now)
{
    for (struct debit *debit;
         (debit = list_first(&evictions->debits, struct debit, link)) && debit->since <= now - DEBIT_LIFETIME;) {
        list_remove(&evictions->debits, &debit->link);
        object_unref(debit->budget);
        free(debit);
    }
}

bool evictions_have_debits(struct evictions *evictions)
{
    drop_debits_until(evictions, scheduler_now(evictions->scheduler));
    return evictions->debits.count > 0;
}

static bool is_outstanding(const struct debit *debit, const struct disruption_budget *budget, int64_t now)
{
    const struct object *debited = &debit->budget->base.meta, *current = &budget->base.meta;
    return debited == current || (now - debit->since < BUDGET_LAG && debited->ns == current->ns &&
                                  string_equals(debited->name, current->name));
}

int64_t evictions_debited_to(struct evictions *evictions, const struct disruption_budget *budget)
{
    int64_t count = 0, now = scheduler_now(evictions->scheduler);
    drop_debits_until(evictions, now);
    list_for_each (struct debit, debit, &evictions->debits, link)
        count += is_outstanding(debit, budget, now);
    for (uint32_t cursor = 0; evictions->any_debits_budgets && cursor < evictions->under_way.count;) {
        const struct eviction *eviction = map_next(&evictions->under_way, &cursor);
        count += eviction->debits_budgets && !eviction->seen_leaving &&
                 eviction->victim->meta.ns == budget->base.meta.ns &&
                 selector_matches(budget->base.selector, eviction->victim->meta.labels);
    }
    return count;
}

static void debit_budgets(struct evictions *evictions, const struct pod *victim)
{
    selecting_list budgets = cache_find_selecting(evictions->cache, KIND_DISRUPTION_BUDGET, victim);
    vec_for_each (budget, &budgets) {
        struct debit *debit = xmalloc(sizeof(*debit));
        *debit = (struct debit){ .budget = object_ref(*budget), .since = scheduler_now(evictions->scheduler) };
        list_append(&evictions->debits, &debit->link);
    }
    vec_free(&budgets);
}

void evictions_observe(struct evictions *evictions, const struct change *change)
{
    struct eviction *eviction =
        change->what & CHANGES_OF_NODES || change->is_nominee ? NULL : find(evictions, change->pod_before);
    if (!eviction || eviction->seen_leaving)
        return;
    eviction->seen_leaving = true;
    if (eviction->debits_budgets)
        debit_budgets(evictions, eviction->victim);
    if (!eviction->action)
        forget(eviction);
}

static void send(struct eviction *eviction, struct action *action, void (*done)(struct action *, const struct reply *))
{
    eviction->action = action;
    action->done = done;
    action->context = eviction;
    scheduler_send(eviction->evictions->scheduler, action);
}

/* Ends the eviction unless the call worked. A victim that is gone already has made its room; after any other failure
 * the preemptor chooses again. */
static bool goes_on(struct eviction *eviction, const struct reply *reply)
{
    struct evictions *evictions = eviction->evictions;
    eviction->action = NULL;
    if (reply_succeeded(reply))
        return true;
    bool is_gone = reply->status == REPLY_NOT_FOUND || reply->status == REPLY_CONFLICT;
    if (!is_gone && log_limit_allows(&evictions->warnings, scheduler_now(evictions->scheduler)))
        log_warning("Cannot preempt pod", LOG_POD("victim", eviction->victim),
                    LOG_POD("preemptor", eviction->preemptor), LOG_TEXT("err", reply->message));
    struct pod_info *preemptor = cache_find_pod(evictions->cache, eviction->preemptor->meta.uid);
    if (preemptor)
        scheduler_retry_pod_within(evictions->scheduler, preemptor, RETRY_DELAY);
    forget(eviction);
    return false;
}

static void count_round(const struct eviction *eviction)
{
    const struct pod_info *preemptor = cache_find_pod(eviction->evictions->cache, eviction->preemptor->meta.uid);
    struct eviction_history *history = preemptor ? scheduler_eviction_history(preemptor) : NULL;
    if (history && history->last_round < eviction->round)
        *history = (struct eviction_history){ eviction->round, history->n_rounds + 1,
                                              scheduler_now(eviction->evictions->scheduler) };
}

struct verdict evictions_check_backoff(struct cycle *cycle, const struct pod_info *preemptor)
{
    const struct eviction_history *history = scheduler_eviction_history(preemptor);
    if (!history || history->n_rounds < ROUNDS_BEFORE_BACKOFF)
        return OK;
    int64_t backoff = FIRST_BACKOFF << MIN(history->n_rounds - ROUNDS_BEFORE_BACKOFF, MOST_DOUBLINGS);
    int64_t left = history->last_time + backoff - scheduler_now(cycle->scheduler);
    if (left <= 0)
        return OK;
    cycle_retry_within(cycle, left);
    return UNSCHEDULABLE(arena_printf(
        cycle->scratch, "it has evicted pods %u times and not started, so it waits %s before it does again.",
        history->n_rounds, duration_format(backoff).text));
}

static void report_preemption(const struct eviction *eviction)
{
    count_round(eviction);
    cleanup_free char *note =
        xasprintf("Preempted by pod %s on node %s", eviction->preemptor->meta.uid, eviction->node);
    log_detail(2, "Preemptor Pod preempted victim Pod", LOG_POD("preemptor", eviction->preemptor),
               LOG_POD("victim", eviction->victim), LOG_TEXT("node", eviction->node));
    scheduler_record(eviction->evictions->scheduler,
                     &(struct pod_event){ .type = EVENT_NORMAL,
                                          .reason = "Preempted",
                                          .action = "Preempting",
                                          .reporter = eviction->preemptor->common->scheduler_name,
                                          .pod = eviction->victim,
                                          .related = eviction->preemptor,
                                          .note = note });
}

static void report_cause(const struct eviction *eviction)
{
    cleanup_free char *note = xasprintf("Evicted, since %s", eviction->cause);
    log_info("Evicted pod", LOG_POD("pod", eviction->victim), LOG_TEXT("cause", eviction->cause));
    scheduler_record(eviction->evictions->scheduler,
                     &(struct pod_event){ .type = EVENT_WARNING,
                                          .reason = eviction->reason,
                                          .action = "Evicting",
                                          .reporter = eviction->victim->common->scheduler_name,
                                          .pod = eviction->victim,
                                          .note = note });
}

static void on_deleted(struct action *action, const struct reply *reply)
{
    struct eviction *eviction = action->context;
    if (!goes_on(eviction, reply))
        return;
    (eviction->cause ? report_cause : report_preemption)(eviction);
    if (eviction->seen_leaving)
        forget(eviction);
}

static void on_marked(struct action *action, const struct reply *reply)
{
    struct eviction *eviction = action->context;
    if (!goes_on(eviction, reply))
        return;
    struct action *deletion = action_create(ACTION_DELETE, eviction->victim, NULL);
    deletion->preemptor = object_ref(eviction->preemptor);
    send(eviction, deletion, on_deleted);
}

void evictions_begin_round(struct evictions *evictions, size_t n_victims)
{
    evictions->n_rounds++;
    histogram_observe(&evictions->victims, VICTIM_BUCKETS, (double)n_victims);
}

static const char *purpose_of(const struct cache *cache, const struct pod *preemptor, const struct pod_info *victim)
{
    if (victim->pod->priority < preemptor->priority)
        return "accommodate a higher priority pod";
    if (!victim->quota || victim->quota == cache_quota_of(cache, preemptor))
        return "let an older gang that is half started go on";
    return victim->quota->is_queue ? "take back what its queue borrowed" : "take back what its namespace borrowed";
}

/* It completes `draft`, and takes its own references. */
static void begin(const struct pod_info *victim, struct eviction draft, const char *message)
{
    struct evictions *evictions = draft.evictions;
    const struct pod *pod = victim->pod;
    if (pod->meta.deleting || find(evictions, pod))
        return;
    struct eviction *eviction = xmalloc(sizeof(*eviction));
    *eviction = draft;
    eviction->victim = object_ref(pod);
    eviction->preemptor = object_ref(draft.preemptor);
    eviction->node = atom_ref(victim->node->name);
    eviction->cause = atom_get(draft.cause);
    eviction->round = evictions->n_rounds;
    evictions->cache->version++; /* Plans that have paused must see that it is leaving. */
    evictions->any_debits_budgets |= eviction->debits_budgets;
    map_add(&evictions->under_way, hash_string(pod->meta.uid), eviction);
    struct action *mark = action_create(ACTION_MARK_VICTIM, pod, NULL);
    mark->reason = atom_get("PreemptionByScheduler");
    mark->message = atom_get(message);
    send(eviction, mark, on_marked);
}

void evict(struct evictions *evictions, const struct eviction_rules *rules, const struct pod *preemptor,
           struct pod_info *victim)
{
    if (!victim->node) /* Its gang was still preparing, and gave up all its nodes with an earlier victim. */
        return;
    if (scheduler_recall_pod(victim, "preempted"))
        return;
    cache_release(evictions->cache, victim); /* Its Binding is under way, and may yet be refused. */
    cleanup_free char *message = xasprintf("%s: preempting to %s", preemptor->common->scheduler_name,
                                           purpose_of(evictions->cache, preemptor, victim));
    begin(victim, (struct eviction){ evictions, .preemptor = preemptor, .debits_budgets = rules->budgets_veto },
          message);
}

void evict_for_cause(struct evictions *evictions, struct pod_info *victim, const char *reason, const char *cause)
{
    cleanup_free char *message = xasprintf("%s: evicting, since %s", victim->pod->common->scheduler_name, cause);
    begin(victim, (struct eviction){ evictions, .preemptor = victim->pod, .reason = reason, .cause = cause }, message);
}

void nominate(struct scheduler *scheduler, struct pod_info *entry, struct node_info *node, enum reservation_reason why)
{
    cache_reserve(scheduler_cache(scheduler), entry, why, node->name);
    for (uint32_t i = node->reservations.count; i-- > 0;)
        if (!reservation_blocks(scheduler_cache(scheduler), node->reservations.items[i],
                                (struct claimant){ .pod = entry }, CONTESTED_RESERVATION))
            scheduler_withdraw_reservation(scheduler, node->reservations.items[i]->pod);
}

int64_t time_until_overdue(const struct evictions *evictions, const struct eviction_rules *rules, const struct pod *pod)
{
    return rules->exit_margin +
           (pod->meta.deleting ? pod->common->gone_by - scheduler_wall_time(evictions->scheduler) : 0);
}

bool is_leaving(const struct evictions *evictions, const struct eviction_rules *rules, const struct pod *pod)
{
    return (pod->meta.deleting || eviction_is_under_way(evictions, pod)) &&
           time_until_overdue(evictions, rules, pod) > 0;
}

pod_list evictions_find_leaving(const struct evictions *evictions, const struct eviction_rules *rules)
{
    struct cache *cache = evictions->cache;
    pod_list leaving = { 0 };
    map_for_each (struct pod_info, entry, &cache->terminating)
        if (entry->node && is_leaving(evictions, rules, entry->pod))
            vec_push(&leaving, entry);
    map_for_each (const struct eviction, eviction, &evictions->under_way) {
        struct pod_info *entry = cache_find_pod(cache, eviction->victim->meta.uid);
        if (entry && entry->node && !entry->pod->meta.deleting)
            vec_push(&leaving, entry);
    }
    cache->work += 8 * (int64_t)(cache->terminating.count + evictions->under_way.count);
    return leaving;
}

void evictions_free(struct evictions *evictions)
{
    cleanup_free void **all = map_values(&evictions->under_way);
    for (void **each = all; *each; each++)
        forget(*each);
    drop_debits_until(evictions, NEVER);
    map_for_each (void, recent, &evictions->recent_reclaims)
        free(recent);
    map_free(&evictions->recent_reclaims);
}
