/* Yield: a Binding checks no capacity, so room that another scheduler may be giving away is best left alone. Prefer
 * nodes with room for both; if there are none, wait a little for the other's pods to settle. */
#include <sys/param.h>

#include "base/log.h"
#include "base/metrics.h"
#include "framework/group_cycle.h"
#include "plugins/yield/conflict_waits.h"

#define SOONEST_LOOK (20 * MILLISECOND)
#define LATEST_LOOK (250 * MILLISECOND)

enum {
    SETBACKS_BEFORE_INSISTING = 10,
    WIDEST_MARGIN = 8
};

enum outcome {
    OUTCOME_STEERED,
    OUTCOME_WAITED,
    OUTCOME_GAVE_UP,
    OUTCOME_COUNT
};

struct yield_args {
    int64_t longest_wait, patience;
};

struct yield {
    struct foreign_pods foreign_pods;
    struct list waits;
    /* Postponed pods all come back at one time, so that they go by priority. */
    int64_t next_look;
    int32_t highest_postponed;
    uint64_t outcomes[OUTCOME_COUNT];
};

static int read_duration(const struct value *value, int64_t most, int64_t *duration, struct error *err)
{
    if (value_to_duration(value, duration, err) < 0)
        return -1;
    if (*duration <= 0 || *duration > most)
        return value_error(value, err, "must be above 0 and at most %s", duration_format(most).text);
    return 0;
}

static const void *configure(const struct value *args, struct arena *arena, struct error *err)
{
    struct yield_args parsed = { .longest_wait = 3 * SECOND, .patience = MINUTE };
    if (value_check_keys(args, NAMES("apiVersion", "kind", "maxWait", "patience"), err) < 0 ||
        read_duration(value_get(args, "maxWait"), LONGEST_WINDOW, &parsed.longest_wait, err) < 0 ||
        read_duration(value_get(args, "patience"), 24 * 60 * MINUTE, &parsed.patience, err) < 0)
        return NULL;
    return arena_copy(arena, &parsed, sizeof(parsed));
}

static void *start(UNUSED struct plugin_run *self)
{
    return xcalloc(1, sizeof(struct yield));
}

static void stop(void *shared)
{
    foreign_pods_free(&((struct yield *)shared)->foreign_pods);
    free(shared);
}

static void observe(struct plugin_run *self, const struct change *change)
{
    foreign_pods_observe(&((struct yield *)self->shared)->foreign_pods, self, change);
}

static struct verdict postpone(struct yield *yield, struct cycle *cycle, int64_t now, int64_t deadline)
{
    int64_t since = cycle_postponement(cycle)->since;
    if (yield->next_look <= now) {
        yield->next_look = now + MIN(MAX(since ? (now - since) / 2 : 0, SOONEST_LOOK), LATEST_LOOK);
        yield->highest_postponed = INT32_MIN;
    }
    yield->highest_postponed = MAX(yield->highest_postponed, cycle->pod->priority);
    if (!since) {
        yield->outcomes[OUTCOME_WAITED]++;
        log_detail(3, "Waiting for another scheduler's pods to settle", LOG_POD("pod", cycle->pod));
    }
    return cycle_postpone(cycle, MIN(yield->next_look, deadline));
}

/* When the wait must end. A pod that loses the room time after time stops waiting altogether. */
static int64_t deadline_of(const struct yield_args *args, const struct postponement *postponement, int64_t now)
{
    if (postponement->setbacks >= SETBACKS_BEFORE_INSISTING && now - postponement->first >= args->patience)
        return now;
    return (postponement->since ? postponement->since : now) + args->longest_wait;
}

static struct verdict review(struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered)
{
    struct yield *yield = self->shared;
    struct foreign_pods *foreign_pods = &yield->foreign_pods;
    if ((foreign_pods->groups.count + foreign_pods->freed_nodes.count == 0 && yield->next_look == 0) ||
        (cycle->part_of && cycle->part_of->is_dry_run))
        return OK;
    int64_t now = scheduler_now(self->scheduler), deadline = deadline_of(self->args, cycle_postponement(cycle), now);
    yield->next_look = yield->next_look > now ? yield->next_look : 0;
    if (yield->next_look && cycle->pod->priority < yield->highest_postponed && now < deadline)
        return postpone(yield, cycle, now, deadline);
    foreign_pods_expire(foreign_pods, now);
    int64_t window = ((const struct yield_args *)self->args)->longest_wait;
    if (foreign_pods->fresh.count + foreign_pods->just_bound.count == 0 &&
        !foreign_pods_have_freed_nodes(foreign_pods, now, window) && now >= foreign_pods->devices_open_until)
        return OK;

    struct bitset safe = find_safe_nodes(foreign_pods, cycle, window, UINT32_MAX);
    if (bitset_is_empty(safe) && now < deadline)
        return postpone(yield, cycle, now, deadline);
    if (bitset_count(safe) < bitset_count(filtered->nodes))
        yield->outcomes[bitset_is_empty(safe) ? OUTCOME_GAVE_UP : OUTCOME_STEERED]++;
    /* The foreign pods are unlikely to all pick one node, so some margin is better than none. */
    for (uint32_t margin = WIDEST_MARGIN; margin > 0 && bitset_is_empty(safe); margin /= 2)
        safe = find_safe_nodes(foreign_pods, cycle, window, margin);
    if (!bitset_is_empty(safe))
        bitset_copy(filtered->nodes, safe);
    return OK;
}

static struct verdict pre_bind(struct plugin_run *self, struct cycle *cycle)
{
    struct yield *yield = self->shared;
    return conflict_wait_start(&yield->waits, &yield->foreign_pods, self, cycle,
                               ((const struct yield_args *)self->args)->longest_wait);
}

static void on_timer(struct plugin_run *self)
{
    struct yield *yield = self->shared;
    conflict_waits_check(&yield->waits, &yield->foreign_pods, self);
}

static void write_metrics(const void *shared, struct text *out)
{
    static const char *const outcomes[OUTCOME_COUNT] = { "steered", "waited", "gave_up" };
    metric_head(out, "berth_yields_total", "counter",
                "Times that a pod avoided contested nodes, waited for them to settle, or stopped waiting.");
    for (int i = 0; i < OUTCOME_COUNT; i++)
        metric_sample(out, "berth_yields_total", LABELS("outcome", outcomes[i]),
                      (double)((const struct yield *)shared)->outcomes[i]);
}

const struct plugin yield_plugin = {
    .name = "Yield",
    .reads = KIND_BIT(KIND_DAEMON_SET),
    .configure = configure,
    .start = start,
    .stop = stop,
    .observes = CHANGE_KINDS(DEVICE_KINDS) | CHANGE_FOREIGN_POD | (CHANGES_OF_NODES & ~CHANGE_NODE_REMOVED) |
                CHANGE_POD_REMOVED | CHANGE_POD_REQUESTS,
    .observe = observe,
    .on_timer = on_timer,
    .write_metrics = write_metrics,
    .review = review,
    .pre_bind = pre_bind,
};
