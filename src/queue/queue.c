#include "queue/queue.h"

#include "base/bitset.h"
#include "base/clock.h"

struct queue {
    struct queue_options options;
    struct heap active;
    struct heap impatient; /* Backing off, but free to go early. */
    struct heap timers;    /* Backing off or unschedulable, by `due`. */
    VEC(struct queued_pod *) parked;
    size_t lengths[PLACE_COUNT];
    size_t blocked_by[QUEUE_MAX_PLUGINS];
    uint64_t blocking_plugins;
    uint64_t arrivals;
    VEC(struct queue_entries) entries;
    bool listing;
};

static struct queued_pod *first_of(const struct heap *heap)
{
    return heap_first(heap) ? CONTAINER_OF(heap_first(heap), struct queued_pod, order) : NULL;
}

static bool sorts_before(const struct heap_link *a, const struct heap_link *b, const void *context)
{
    const struct queue *queue = context;
    return queue->options.comes_before(CONTAINER_OF(a, struct queued_pod, order),
                                       CONTAINER_OF(b, struct queued_pod, order));
}

static bool due_before(const struct heap_link *a, const struct heap_link *b, UNUSED const void *context)
{
    return CONTAINER_OF(a, struct queued_pod, timer)->due < CONTAINER_OF(b, struct queued_pod, timer)->due;
}

struct queue *queue_create(const struct queue_options *options)
{
    struct queue *queue = xcalloc(1, sizeof(*queue));
    queue->options = *options;
    queue->active = queue->impatient = (struct heap){ .before = sorts_before, .context = queue };
    queue->timers = (struct heap){ .before = due_before };
    return queue;
}

void queue_destroy(struct queue *queue)
{
    if (!queue)
        return;
    heap_free(&queue->active);
    heap_free(&queue->impatient);
    heap_free(&queue->timers);
    vec_free(&queue->parked);
    vec_free(&queue->entries);
    free(queue);
}

static struct heap *order_of(struct queue *queue, const struct queued_pod *item)
{
    if (item->place == PLACE_ACTIVE)
        return &queue->active;
    return item->place == PLACE_BACKOFF && item->may_skip_backoff ? &queue->impatient : NULL;
}

static bool has_timer(const struct queued_pod *item)
{
    return item->place == PLACE_BACKOFF || item->place == PLACE_UNSCHEDULABLE;
}

static bool is_parked(const struct queued_pod *item)
{
    return item->place == PLACE_UNSCHEDULABLE || item->place == PLACE_GATED;
}

static void count_blockers(struct queue *queue, uint64_t plugins, int delta)
{
    struct bitset bits = { &plugins, 1 }, blocking = { &queue->blocking_plugins, 1 };
    bitset_for_each (bit, bits) {
        queue->blocked_by[bit] += delta;
        (queue->blocked_by[bit] > 0 ? bitset_add : bitset_remove)(blocking, bit);
    }
}

void queue_remove(struct queue *queue, struct queued_pod *item)
{
    if (item->place == PLACE_NONE)
        return;
    queue->lengths[item->place]--;
    struct heap *order = order_of(queue, item);
    if (order)
        heap_remove(order, &item->order);
    if (has_timer(item))
        heap_remove(&queue->timers, &item->timer);
    if (is_parked(item)) {
        vec_swap_remove(&queue->parked, item->parked_at);
        queue->parked.items[item->parked_at]->parked_at = item->parked_at;
        count_blockers(queue, item->blocked_by, -1);
    }

    item->place = PLACE_NONE;
}

static void count_entry(struct queue *queue, enum queue_place place, const char *cause)
{
    vec_for_each (entries, &queue->entries) {
        if (entries->place == place && string_equals(entries->cause, cause)) {
            entries->count++;
            return;
        }
    }
    vec_push(&queue->entries, (struct queue_entries){ place, cause, 1 });
}

/* With no `cause`, it is not counted. */
static void insert(struct queue *queue, struct queued_pod *item, enum queue_place place, const char *cause)
{
    if (cause)
        count_entry(queue, place, cause);
    item->place = place;
    queue->lengths[place]++;
    struct heap *order = order_of(queue, item);
    if (order)
        heap_push(order, &item->order);
    if (has_timer(item))
        heap_push(&queue->timers, &item->timer);
    if (is_parked(item)) {
        item->parked_at = queue->parked.count;
        vec_push(&queue->parked, item);
        count_blockers(queue, item->blocked_by, +1);
    }
}

void queue_set_listing(struct queue *queue, bool listing)
{
    queue->listing = listing;
    queue->arrivals++;
}

static void stamp_arrival(struct queue *queue, struct queued_pod *item)
{
    queue->arrivals += !queue->listing;
    item->arrival = queue->arrivals;
}

void queue_add(struct queue *queue, struct queued_pod *item, const char *cause)
{
    queue_remove(queue, item);
    if (item->arrival == 0)
        stamp_arrival(queue, item);
    insert(queue, item, PLACE_ACTIVE, cause);
}

void queue_gate(struct queue *queue, struct queued_pod *item, uint64_t gated_by)
{
    queue_remove(queue, item);
    if (item->arrival == 0)
        stamp_arrival(queue, item);
    item->blocked_by = gated_by;
    insert(queue, item, PLACE_GATED, NULL);
}

void queue_update(struct queue *queue, struct queued_pod *item, const struct pod *pod)
{
    struct heap *order = order_of(queue, item);
    item->pod = pod;
    if (order) {
        heap_remove(order, &item->order);
        heap_push(order, &item->order);
    }
}

struct queued_pod *queue_pop(struct queue *queue)
{
    struct queued_pod *next = first_of(&queue->active), *early = first_of(&queue->impatient);
    /* Room that wakes several pods goes by priority, not by whose back-off happens to be over.
     * A pod that has never been tried still comes first, so that pods that keep failing cannot starve it. */
    if (early && (!next || (next->attempts > 0 && early->pod->priority > next->pod->priority)))
        next = early;
    if (next && next == early)
        count_entry(queue, PLACE_ACTIVE, "PopFromBackoffQ");
    if (next) {
        queue_remove(queue, next);
        next->attempts++;
    }
    return next;
}

static void start_backoff(struct queue *queue, struct queued_pod *item, uint32_t failures, int64_t now)
{
    int64_t delay = queue->options.initial_backoff;
    for (uint32_t i = 1; i < failures && delay < queue->options.max_backoff; i++)
        delay *= 2;
    queue_remove(queue, item);
    stamp_arrival(queue, item);
    item->backoff_ends = now + (delay < queue->options.max_backoff ? delay : queue->options.max_backoff);
}

void queue_reject(struct queue *queue, struct queued_pod *item, uint64_t rejected_by, int64_t now, int64_t retry_by)
{
    start_backoff(queue, item, ++item->rejections, now);
    item->errors_in_a_row = 0;
    item->may_skip_backoff = true;
    item->blocked_by = rejected_by;
    item->due = retry_by - now < queue->options.max_parked ? retry_by : now + queue->options.max_parked;
    insert(queue, item, PLACE_UNSCHEDULABLE, "ScheduleAttemptFailure");
}

void queue_retry_later(struct queue *queue, struct queued_pod *item, int64_t now)
{
    start_backoff(queue, item, ++item->errors_in_a_row, now);
    item->may_skip_backoff = false;
    item->due = item->backoff_ends;
    insert(queue, item, PLACE_BACKOFF, "ScheduleAttemptFailure");
}

void queue_postpone(struct queue *queue, struct queued_pod *item, int64_t due)
{
    item->attempts--;
    item->may_skip_backoff = false;
    item->due = due;
    insert(queue, item, PLACE_BACKOFF, "Postponed");
}

void queue_wake(struct queue *queue, struct queued_pod *item, int64_t now, const char *cause)
{
    if (item->place != PLACE_UNSCHEDULABLE)
        return;
    queue_remove(queue, item);
    item->due = item->backoff_ends;
    insert(queue, item, item->backoff_ends > now ? PLACE_BACKOFF : PLACE_ACTIVE, cause);
}

void queue_retry_by(struct queue *queue, struct queued_pod *item, int64_t time)
{
    if (item->place != PLACE_UNSCHEDULABLE || item->due <= time)
        return;
    queue_remove(queue, item);
    item->due = time;
    insert(queue, item, PLACE_UNSCHEDULABLE, NULL);
}

void queue_visit_parked(struct queue *queue, uint64_t plugins, void (*visit)(void *context, struct queued_pod *item),
                        void *context)
{
    /* Backwards, so that the pod that fills a gap has been visited already. */
    for (uint32_t i = queue->parked.count; i-- > 0 && (plugins & queue->blocking_plugins);)
        if (queue->parked.items[i]->blocked_by & plugins)
            visit(context, queue->parked.items[i]);
}

void queue_flush(struct queue *queue, int64_t now)
{
    while (queue_next_flush(queue) <= now) {
        struct queued_pod *item = CONTAINER_OF(heap_first(&queue->timers), struct queued_pod, timer);
        queue_add(queue, item, item->place == PLACE_BACKOFF ? "BackoffComplete" : "UnschedulableTimeout");
    }
}

int64_t queue_next_flush(const struct queue *queue)
{
    const struct heap_link *first = heap_first(&queue->timers);
    return first ? CONTAINER_OF(first, struct queued_pod, timer)->due : NEVER;
}

size_t queue_length(const struct queue *queue, enum queue_place place)
{
    return queue->lengths[place];
}

void queue_count_blocked(const struct queue *queue, const char *scheduler_name, size_t counts[QUEUE_MAX_PLUGINS])
{
    vec_for_each (item, &queue->parked) {
        struct bitset plugins = { &(*item)->blocked_by, 1 };
        if ((*item)->pod->scheduler_name == scheduler_name)
            bitset_for_each (bit, plugins)
                counts[bit]++;
    }
}

const struct queue_entries *queue_entries(const struct queue *queue, size_t *count)
{
    *count = queue->entries.count;
    return queue->entries.items;
}
