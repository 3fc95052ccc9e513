/* Who may hold room. Each hold keeps some room idle, so only a few may compete for the same nodes at one time. */
#include "plugins/gangs/gangs.h"

/* How long a holder whose turn has come may take to begin. It is longer than a gang's rest between attempts. */
#define TURN_TIMEOUT (30 * SECOND)
#define LONG_WAIT (60 * MINUTE)

/* All are summed afresh, since a job may have moved to another quota. */
void holder_count_as_held(struct plugin_run *self, struct holder *holder, amount_sum amount)
{
    if (holder->counted == amount)
        return;
    holder->counted = amount;
    cache_clear_held(self->cache);
    list_for_each (struct holder, each, &holds_of(self)->active, link)
        if (each->counted > 0)
            quota_add_held(cache_quota_of(self->cache, each->pod), pod_main_request(each->pod)->resource,
                           each->counted);
}

/* A backlogged quota's use swings about its share by the size of its jobs. If a large job gave way at every swing, it
 * would never gather its room. */
void holder_weigh_share(struct plugin_run *self, struct holder *holder, const struct pod_info *entry)
{
    bool has_waited_long = scheduler_now(self->scheduler) - holder->first_wanted >= LONG_WAIT;
    amount_sum swing = has_waited_long ? 2 * holder->size : 0;
    holder->terms.is_over_share =
        entry->quota && quota_idle(entry->quota, pod_main_request(holder->pod)->resource) + swing <= 0;
    holder_count_as_held(self, holder, entry->quota && !holder->terms.is_over_share ? holder->size : 0);
}

/* Holds that would give way to it do not count. For the first job of a quota that is within its share, nor do the
 * further holds of any one quota. */
static bool has_vacancy(struct plugin_run *self, const struct holder *holder, const struct pod_info *entry)
{
    struct holds *holds = holds_of(self);
    bool is_within_share = pod_is_within_share(entry);
    int64_t n_rivals = 0;
    cleanup(map_free) struct map quotas = { 0 };
    self->cache->work += 10 + (int64_t)holds->active.count;
    list_for_each (struct holder, other, &holds->active, link) {
        if (other->pool != holder->pool || other->pod->priority < holder->pod->priority)
            continue;
        const struct quota *quota = cache_quota_of(self->cache, other->pod);
        if (is_within_share && quota != entry->quota && other->terms.is_over_share)
            continue;
        n_rivals++;
        map_put(&quotas, map_key(quota), holds);
    }
    bool is_first = is_within_share && !map_get(&quotas, map_key(entry->quota));
    return (is_first ? quotas.count : n_rivals) < gang_args_for(self, holder->pod)->max_holds;
}

/* By the turns of their quotas, and then by priority and age. */
static bool comes_before(const struct pod_info *a, const struct pod_info *b)
{
    bool in_one_tree = a->quota && b->quota && a->quota != b->quota && quota_common_ancestor(a->quota, b->quota);
    bool takes_turns = in_one_tree && (a->quota->is_queue || a->pod->priority == b->pod->priority);
    int order = takes_turns ? quota_compare_turns(a->quota, b->quota) : 0;
    return (order != 0 ? order : pod_compare_arrivals(a->pod, b->pod)) < 0;
}

bool holder_take_turn(struct plugin_run *self, struct holder *holder)
{
    struct holds *holds = holds_of(self);
    const struct pod_info *entry = cache_find_pod(self->cache, holder->pod->meta.uid);
    bool may_begin = has_vacancy(self, holder, entry);
    if (may_begin) {
        self->cache->work += 4 * (int64_t)holds->in_line.count;
        list_for_each (struct holder, other, &holds->in_line, link) {
            const struct pod_info *rival = other->pool == holder->pool ? holder_find_pod(self->cache, other) : NULL;
            if (rival && rival != entry && comes_before(rival, entry) && has_vacancy(self, other, rival)) {
                may_begin = false;
                holds->must_wake_next = true;
                scheduler_set_timer(self, 0);
                break;
            }
        }
    }
    holder_set_state(self, holder, may_begin ? HOLDER_WOKEN : HOLDER_IN_LINE);
    holder->turn_ends = scheduler_now(self->scheduler) + TURN_TIMEOUT;
    return may_begin;
}

static struct holder *find_next(struct plugin_run *self)
{
    struct holder *next = NULL;
    const struct pod_info *first = NULL;
    cleanup(map_free) struct map full = { 0 };
    list_for_each (struct holder, holder, &holds_of(self)->in_line, link) {
        const struct pod_info *entry = holder_find_pod(self->cache, holder);
        self->cache->work += 10;
        if (!entry) {
            holds_drop(self, holder->key);
            continue;
        }
        uint64_t kind = hash_combine(hash_combine(holder->pool, map_key(entry->quota)), (uint64_t)entry->pod->priority);
        if (map_get(&full, kind) || (first && !comes_before(entry, first)))
            continue;
        if (has_vacancy(self, holder, entry)) {
            next = holder;
            first = entry;
        } else {
            map_put(&full, kind, holder);
        }
    }
    return next;
}

void holds_wake_next(struct plugin_run *self)
{
    struct holds *holds = holds_of(self);
    list_for_each (struct holder, holder, &holds->resting, link)
        if (!holder_find_pod(self->cache, holder))
            holds_drop(self, holder->key);
    for (struct holder *next; (next = find_next(self));) {
        holder_set_state(self, next, HOLDER_WOKEN);
        next->turn_ends = scheduler_now(self->scheduler) + TURN_TIMEOUT;
        scheduler_set_timer(self, next->turn_ends);
        holder_wake(self, next);
    }
    holds->must_wake_next = false;
    holds->n_after_sweep = holds->by_key.count;
}
