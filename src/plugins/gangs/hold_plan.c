/* Planning a hold: whom it waits for, by when it is sure to start, and how much room it may keep idle if it is not. */
#include <sys/param.h>

#include "plugins/gangs/gangs.h"

#define SHORTEST_CHOICE_INTERVAL MINUTE
#define LONGEST_CHOICE_INTERVAL (24 * 60 * MINUTE)

struct waiting {
    const struct holds *holds;
    struct map half_started;
    int64_t avoids_since; /* The pods that have outlasted a hold that began by then. */
};

static const struct gang_args *args_of(const struct hold_request *request)
{
    return request->self->args;
}

bool pod_is_expected_to_finish(const struct pod *pod)
{
    return pod->owner_kind == OWNER_NONE || pod->owner_kind == OWNER_OTHER || pod->owner_kind == OWNER_JOB;
}

/* The members of a gang that is waiting itself are not waited for, unless they have a limit. */
static bool will_finish(const struct victim_policy *policy, const struct pod_info *entry)
{
    const struct waiting *waiting = policy->context;
    if (entry == policy->preemptor) /* The trial has placed it. */
        return false;
    if (cache_latest_end(policy->cache, entry) != NEVER)
        return true;
    const struct map *outlasting = &waiting->holds->outlasting;
    int64_t since = outlasting->count > 0 ? (intptr_t)map_get(outlasting, pod_key(entry->pod)) : 0;
    if (since != 0 && since <= waiting->avoids_since)
        return false;
    const struct gang *gang = gang_of(entry);
    return entry->pod->meta.deleting ||
           (pod_is_expected_to_finish(entry->pod) && !(gang && map_get(&waiting->half_started, map_key(gang))));
}

/* Worked out before the plan, whose trial would make any gang that it waits for seem half started. */
static struct map find_half_started_gangs(struct cache *cache)
{
    struct map found = { 0 };
    map_for_each (const struct gang, gang, &cache->gangs)
        if (gang->members.count > gang->root.n_placed && gang_is_half_started(gang))
            map_put(&found, map_key(gang), (void *)gang);
    cache->work += cache->gangs.count;
    return found;
}

static bool is_for_quota(const struct hold_request *request)
{
    return request->refusal->code == REFUSAL_OVER_QUOTA;
}

static bool asks_for_more(const struct pod *pod, const struct pod *than)
{
    if (pod_asks_for_devices(pod) != pod_asks_for_devices(than))
        return pod_asks_for_devices(pod);
    return pod_main_request(pod)->amount > pod_main_request(than)->amount;
}

static struct holder *holder_for(const struct hold_request *request, uint64_t key, int64_t now)
{
    struct holds *holds = holds_of(request->self);
    struct holder *holder = map_get(&holds->by_key, key);
    if (!holder) {
        holder = xmalloc(sizeof(*holder));
        *holder = (struct holder){ .key = key, .is_gang = request->gang != NULL, .first_wanted = now };
        map_put(&holds->by_key, key, holder);
        list_append(&holds->resting, &holder->link);
        scheduler_set_timer(request->self, 0);
    }
    const struct pod *largest = request->weakest->pod;
    vec_for_each (member, &request->members->members)
        largest = asks_for_more((*member)->entry->pod, largest) ? (*member)->entry->pod : largest;
    object_ref(largest);
    object_unref(holder->pod);
    holder->pod = largest;
    holder->pool = is_for_quota(request) ? map_key(request->weakest->quota)
                                         : hash_combine(map_key(pod_main_request(largest)->resource),
                                                        map_key(largest->common->node_rules));
    return holder;
}

/* Twice the longest wait that it has seen come to an end. */
static int64_t idle_limit(const struct hold_request *request, const struct holder *holder)
{
    return MAX(args_of(request)->max_idle, 2 * holder->longest_wait);
}

static void lapse(const struct hold_request *request, struct holder *holder, int64_t now)
{
    struct holds *holds = holds_of(request->self);
    struct cache *cache = request->cycle->cache;
    cache->work += 4 * (int64_t)cache->pods.count;
    map_for_each (const struct pod_info, entry, &cache->pods) {
        uint64_t key = pod_key(entry->pod);
        if (entry->node && map_get(&holder->awaited, key) && !map_get(&holds->outlasting, key) &&
            cache_latest_end(cache, entry) == NEVER)
            map_put(&holds->outlasting, key, (void *)(intptr_t)holder->began);
    }
    holder->is_deterred = true;
    holder->resumes_at = now + args_of(request)->max_idle;
    holder_set_state(request->self, holder, HOLDER_RESTING);
}

/* Room may be free because of pods that it never waited for, so the nodes tell how much. */
static double measure_idle_room(const struct hold_request *request, struct holder *holder, const char *resource)
{
    const struct column *column = columns_find(&request->cycle->cache->columns, resource);
    cleanup(map_free) struct map counted = { 0 };
    double size = 0, idle = 0;
    vec_for_each (member, &request->members->members) {
        const struct node_info *node = reserved_node((*member)->entry);
        int64_t amount = requests_amount((*member)->entry->pod->requests, resource);
        if (!node || amount == 0 || !column_is_offered(column, node->slot))
            continue;
        int64_t before = (intptr_t)map_get(&counted, map_key(node));
        int64_t more = MIN(amount, MAX(column_free(column, node->slot), 0) - before);
        if (more > 0)
            map_put(&counted, map_key(node), (void *)(intptr_t)(before + more));
        holder->largest_idle = MAX(holder->largest_idle, column_free(column, node->slot));
        size += (double)amount;
        idle += (double)more;
    }
    return size > 0 ? idle / size : 1;
}

static double measure_idle_quota(struct holder *holder, const char *resource, pod_list awaited)
{
    double size = (double)holder->size, busy = 0;
    vec_for_each (entry, &awaited)
        busy += (double)requests_amount((*entry)->pod->requests, resource);
    holder->largest_idle = (int64_t)MIN(MAX(size - busy, 0), 1e18);
    return size > 0 ? MAX(1 - busy / size, 0) : 1;
}

static void note_awaited(const struct hold_request *request, struct holder *holder, pod_list awaited)
{
    int64_t latest = 0;
    map_free(&holder->awaited);
    vec_for_each (entry, &awaited) {
        const struct pod *pod = (*entry)->pod;
        latest = MAX(latest, cache_latest_end(request->cycle->cache, *entry));
        map_put(&holder->awaited, pod_key(pod), holder);
        if (pod->owner_kind == OWNER_JOB)
            map_put(&holder->awaited, name_key(pod->meta.ns, pod->common->owner_name), holder);
    }
    vec_for_each (member, &request->members->members)
        if (reserved_node((*member)->entry))
            map_put(&holder->awaited, map_key(reserved_node((*member)->entry)), holder);
    holder->terms.latest_start = latest == NEVER ? 0 : latest;
    holder->terms.lends = holder->terms.latest_start && args_of(request)->backfills;
    holder->is_outdated = false;
}

/* Pods without a limit may never finish, so it chooses again from time to time, at ever longer intervals. */
static void arrange_next_try(const struct hold_request *request, struct holder *holder, int64_t now)
{
    struct cycle *cycle = request->cycle;
    if (holder->terms.latest_start) {
        cycle_retry_within(cycle, holder->terms.latest_start - cycle->cache->now);
        holder->chooses_again_at = NEVER;
        return;
    }
    int64_t least = MAX(MIN(args_of(request)->hold_after, LONGEST_CHOICE_INTERVAL), SHORTEST_CHOICE_INTERVAL);
    if (holder->choice_interval == 0 || holder->chooses_again_at <= now || holder->chooses_again_at == NEVER) {
        holder->choice_interval = MIN(2 * MAX(holder->choice_interval, least), LONGEST_CHOICE_INTERVAL);
        holder->chooses_again_at = now + holder->choice_interval;
    }
    double left = (double)(holder->chooses_again_at - now);
    if (holder->idle_fraction > 0)
        left = MIN(left, (double)(idle_limit(request, holder) - holder->idled) / holder->idle_fraction + MILLISECOND);
    cycle_retry_within(cycle, (int64_t)left);
}

/* The plan made room beside such a hold, which gives way from now on. */
static bool has_joined_a_later_hold(const struct hold_request *request, const struct holder *holder)
{
    vec_for_each (member, &request->members->members) {
        const struct node_info *node = reserved_node((*member)->entry);
        if (node && !map_get(&holder->awaited, map_key(node)))
            vec_for_each (held, &node->reservations)
                if (reservation_is_hold(*held) && (*held)->hold.sequence > holder->terms.sequence)
                    return true;
    }
    return false;
}

static void note_hold(const struct hold_request *request, struct holder *holder, int64_t now)
{
    struct holds *holds = holds_of(request->self);
    struct cycle *cycle = request->cycle;
    if (holder->state != HOLDER_HOLDING) {
        holder_set_state(request->self, holder, HOLDER_HOLDING);
        holder->terms.sequence = ++holds->last_sequence;
        holder->began = holder->measured_at = now;
        holder->idled = 0;
    }
    holder->terms.priority = request->weakest->pod->priority;
    if (has_joined_a_later_hold(request, holder))
        cycle_retry_after_backoff(cycle);
    int64_t start_before = holder->terms.latest_start, idle_before = holder->largest_idle;
    pod_list awaited = plan_awaited_pods(request->plan);
    note_awaited(request, holder, awaited);
    const char *resource = pod_main_request(holder->pod)->resource;
    holder->largest_idle = 0;
    holder->size = 0;
    vec_for_each (member, &request->members->members)
        holder->size += (*member)->entry->reservation ? requests_amount((*member)->entry->pod->requests, resource) : 0;
    double idle = is_for_quota(request) ? measure_idle_quota(holder, resource, awaited)
                                        : measure_idle_room(request, holder, resource);
    vec_free(&awaited);
    holder->idle_fraction = holder->terms.latest_start ? 0 : idle;
    holder_weigh_share(request->self, holder, cache_find_pod(cycle->cache, holder->pod->meta.uid));
    vec_for_each (member, &request->members->members)
        if ((*member)->entry->reservation)
            cache_set_hold_terms(cycle->cache, (*member)->entry, holder->terms);
    if (holder->terms.latest_start != start_before || holder->largest_idle > idle_before) {
        holds->are_notices_stale = true;
        scheduler_set_timer(request->self, 0);
    }
    arrange_next_try(request, holder, now);
}

static void remark_on_hold(const struct hold_request *request, const struct holder *holder)
{
    struct arena *arena = &request->cycle->arena;
    int64_t start = holder->terms.latest_start;
    const char *what = is_for_quota(request) ? "It holds the quota that frees up." : "It holds the room that frees up.";
    request->refusal->preemption = request->gang ? NULL : request->refusal->preemption;
    request->refusal->remarks = request->gang ? NULL : request->refusal->remarks;
    if (start)
        what = arena_printf(arena, "%s The pods that it waits for end by %s.", what, timestamp_format(start).text);
    refusal_add_remark(request->refusal, what, arena);
}

static struct verdict run_plan(const struct hold_request *request, const struct holder *holder, int64_t now)
{
    struct cache *cache = request->cycle->cache;
    struct waiting waiting = { holds_of(request->self), find_half_started_gangs(cache), now - holder->longest_wait };
    struct victim_policy policy = { cache,
                                    request->weakest,
                                    request->quota,
                                    will_finish,
                                    &waiting,
                                    INT32_MAX,
                                    .prefers_young = holder->choice_interval > 0 && now >= holder->chooses_again_at };
    struct verdict verdict =
        plan_run(request->plan, &(struct plan_request){ .members = request->members,
                                                        .need = request->need,
                                                        .gang = request->gang,
                                                        .means = AWAIT_VICTIMS,
                                                        .victims = policy,
                                                        .reserves_quota_only = is_for_quota(request) });
    map_free(&waiting.half_started);
    return verdict;
}

struct verdict hold_room(const struct hold_request *request, uint64_t key)
{
    int64_t now = scheduler_now(request->cycle->scheduler);
    struct holder *holder = holder_for(request, key, now);
    holder->idled += (int64_t)((double)(now - holder->measured_at) * holder->idle_fraction);
    holder->measured_at = now;
    if (holder->idle_fraction > 0 && holder->idled >= idle_limit(request, holder))
        lapse(request, holder, now);
    if (holder->resumes_at > now) {
        cycle_retry_within(request->cycle, holder->resumes_at - now);
        refusal_add_remark(
            request->refusal,
            "Its hold has lapsed, since the pods that it waited for have no time limit and did not finish.",
            &request->cycle->arena);
        return UNSCHEDULABLE(NULL);
    }
    /* A gang that is half started keeps room idle whether it holds more or not. */
    bool needs_turn = holder->state < HOLDER_WOKEN && !(request->gang && request->gang->root.n_placed > 0);
    if (needs_turn && !holder_take_turn(request->self, holder))
        return UNSCHEDULABLE(NULL);
    struct verdict verdict = run_plan(request, holder, now);
    if (verdict.code == VERDICT_OK) {
        note_hold(request, holder, now);
        remark_on_hold(request, holder);
    } else if (verdict_rejects(verdict) && holds_of(request->self)->outlasting.count > 0) {
        holder->is_deterred = true;
        holder_set_state(request->self, holder, HOLDER_RESTING);
    } else if (verdict_rejects(verdict)) {
        holds_drop(request->self, key);
    }
    return verdict;
}
