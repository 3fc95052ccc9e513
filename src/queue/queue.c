#include "queue/queue.h"

#include "base/bitset.h"
#include "base/clock.h"
#include "queue/equivalence_classes.h"

#define PROBED "ForceActivate"

enum {
    MOST_WITHOUT_PROBE = 16,  /* Up to this many replicas are all woken, which keeps each one's message current. */
    MOST_RETRIES_AHEAD = 1000 /* Of a new pod: about a tenth of a second's worth. */
};

/* The pods of one quota, or of none, that could be tried now. */
struct ready_pods {
    struct heap active;
    struct heap impatient; /* Backing off, but free to go early. */
};

struct queue {
    struct queue_options options;
    struct ready_pods without_quota;
    struct map by_quota; /* Only those that have any. */
    struct heap timers;  /* Backing off or unschedulable, by `due`. */
    struct equivalence_classes parked;
    size_t lengths[PLACE_COUNT];
    size_t n_active_retries;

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

static bool takes_turn_before(const struct queue *queue, const struct queued_pod *a, const struct queued_pod *b)
{
    int order = a->tree == b->tree && a->quota != b->quota ? queue->options.compare_turns(a, b) : 0;
    return order != 0 ? order < 0 : queue->options.comes_before(a, b);
}

static bool link_takes_turn_before(const struct heap_link *a, const struct heap_link *b, const void *queue)
{
    return takes_turn_before(queue, CONTAINER_OF(a, struct queued_pod, order),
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
    queue->without_quota.active = queue->without_quota.impatient =
        (struct heap){ .before = sorts_before, .context = queue };
    queue->timers = (struct heap){ .before = due_before };
    return queue;
}

static void free_heaps(struct ready_pods *ready)
{
    heap_free(&ready->active);
    heap_free(&ready->impatient);
}

void queue_destroy(struct queue *queue)
{
    if (!queue)
        return;
    free_heaps(&queue->without_quota);
    map_for_each (struct ready_pods, ready, &queue->by_quota) {
        free_heaps(ready);
        free(ready);
    }
    map_free(&queue->by_quota);
    heap_free(&queue->timers);
    equivalence_classes_free(&queue->parked);
    vec_free(&queue->entries);
    free(queue);
}

static bool is_ready(const struct queued_pod *item)
{
    return item->place == PLACE_ACTIVE || (item->place == PLACE_BACKOFF && item->may_skip_backoff);
}

static bool has_any(const struct ready_pods *ready)
{
    return heap_first(&ready->active) || heap_first(&ready->impatient);
}

/* These two do nothing unless the pod is ready. */
static void add_to_order(struct queue *queue, struct queued_pod *item)
{
    if (!is_ready(item))
        return;
    struct ready_pods *ready = item->quota ? map_get(&queue->by_quota, map_key(item->quota)) : &queue->without_quota;
    if (!ready) {
        ready = xmalloc(sizeof(*ready));
        ready->active = ready->impatient = (struct heap){ .before = sorts_before, .context = queue };
        map_put(&queue->by_quota, map_key(item->quota), ready);
    }
    heap_push(item->place == PLACE_ACTIVE ? &ready->active : &ready->impatient, &item->order);
}

static void remove_from_order(struct queue *queue, struct queued_pod *item)
{
    if (!is_ready(item))
        return;
    struct ready_pods *ready = item->quota ? map_get(&queue->by_quota, map_key(item->quota)) : &queue->without_quota;
    heap_remove(item->place == PLACE_ACTIVE ? &ready->active : &ready->impatient, &item->order);
    if (item->quota && !has_any(ready)) {
        free_heaps(ready);
        free(map_remove(&queue->by_quota, map_key(item->quota)));
    }
}

static bool has_timer(const struct queued_pod *item)
{
    return item->place == PLACE_BACKOFF || item->place == PLACE_UNSCHEDULABLE;
}

static bool is_parked(const struct queued_pod *item)
{
    return item->place == PLACE_UNSCHEDULABLE || item->place == PLACE_GATED;
}

void queue_remove(struct queue *queue, struct queued_pod *item)
{
    if (item->place == PLACE_NONE)
        return;
    queue->lengths[item->place]--;
    queue->n_active_retries -= item->place == PLACE_ACTIVE && item->attempts > 0;
    remove_from_order(queue, item);
    if (has_timer(item))
        heap_remove(&queue->timers, &item->timer);
    if (is_parked(item))
        equivalence_classes_remove(&queue->parked, item);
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
    queue->n_active_retries += place == PLACE_ACTIVE && item->attempts > 0;
    add_to_order(queue, item);
    if (has_timer(item))
        heap_push(&queue->timers, &item->timer);
    if (is_parked(item))
        equivalence_classes_add(&queue->parked, item);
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
    item->pod = pod;
    remove_from_order(queue, item);
    add_to_order(queue, item);
}

void queue_move(struct queue *queue, struct queued_pod *item, enum quota_tree tree, const void *quota, double job_share)
{
    remove_from_order(queue, item);
    item->tree = tree;
    item->quota = quota;
    item->job_share = job_share;
    add_to_order(queue, item);
}

/* Either may be NULL. Room that wakes several pods goes by priority, not by whose back-off happens to be over.
 * A pod that has never been tried still comes first, so that pods that keep failing cannot starve it. */
static const struct queued_pod *earlier_of(const struct queue *queue, const struct queued_pod *a,
                                           const struct queued_pod *b)
{
    if (!a || !b)
        return a ? a : b;
    if (a->place == b->place)
        return takes_turn_before(queue, a, b) ? a : b;
    const struct queued_pod *next = a->place == PLACE_ACTIVE ? a : b, *early = next == a ? b : a;
    /* Among equals, a share is not lost for having had to wait for it. */
    bool are_equals =
        next->tree == early->tree && (next->tree == TREE_OF_QUEUES || next->pod->priority == early->pod->priority);
    if (are_equals && (next->quota != early->quota || next->tree == TREE_OF_QUEUES))
        return takes_turn_before(queue, early, next) ? early : next;
    return next->attempts > 0 && early->pod->priority > next->pod->priority ? early : next;
}

static const struct queued_pod *head_of(const struct queue *queue, const struct ready_pods *ready)
{
    return earlier_of(queue, first_of(&ready->active), first_of(&ready->impatient));
}

const struct queued_pod *queue_peek(const struct queue *queue)
{
    const struct queued_pod *heads[TREE_COUNT] = { [TREE_NONE] = head_of(queue, &queue->without_quota) };
    map_for_each (const struct ready_pods, ready, &queue->by_quota) {
        const struct queued_pod *head = head_of(queue, ready);
        heads[head->tree] = earlier_of(queue, heads[head->tree], head);
    }
    return earlier_of(queue, heads[TREE_NONE], earlier_of(queue, heads[TREE_OF_ELASTIC_QUOTAS], heads[TREE_OF_QUEUES]));
}

struct queued_pod *queue_pop(struct queue *queue)
{
    struct queued_pod *next = (struct queued_pod *)queue_peek(queue);
    if (next && next->place == PLACE_BACKOFF)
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

static bool is_crowded(const struct queue *queue)
{
    return queue->n_active_retries + queue->lengths[PLACE_BACKOFF] >= MOST_RETRIES_AHEAD;
}

/* It goes when no other pod is ready, or ahead of retries of lower priority, and else after the longest back-off. */
static void wake_behind_new_pods(struct queue *queue, struct queued_pod *item, int64_t now, const char *cause)
{
    queue_remove(queue, item);
    item->due = now + queue->options.max_backoff;
    insert(queue, item, PLACE_BACKOFF, cause);
}

static struct queued_pod *next_probed(const struct queue *queue, const struct queued_pod *probe)
{
    const struct equivalence_class *class =
        probe->probes_for ? map_get(&queue->parked.by_key, probe->probes_for) : NULL;
    return class ? list_first(&class->members, struct queued_pod, class_link) : NULL;
}

void queue_pass_probe_on(struct queue *queue, struct queued_pod *item, int64_t now)
{
    struct queued_pod *next = next_probed(queue, item);
    if (next) {
        next->probes_for = item->probes_for;
        queue_wake(queue, next, now, PROBED);
    }
    item->probes_for = 0;
}

void queue_reject(struct queue *queue, struct queued_pod *item, uint64_t rejected_by, int64_t now, int64_t retry_by)
{
    start_backoff(queue, item, ++item->rejections, now);
    item->errors_in_a_row = 0;
    item->may_skip_backoff = true;
    /* A probe keeps its class's blockers, so that causes that come and go do not wake them all each time. */
    const struct queued_pod *peer = next_probed(queue, item);
    item->blocked_by = rejected_by | (peer ? peer->blocked_by : 0);
    item->due = retry_by - now < queue->options.max_parked ? retry_by : now + queue->options.max_parked;
    insert(queue, item, PLACE_UNSCHEDULABLE, "ScheduleAttemptFailure");
    /* Refused for a new reason, it shows that the others' records are out of date, though they will not fit either. */
    for (struct queued_pod *replica; item->probes_for != item->class->key && (replica = next_probed(queue, item));)
        wake_behind_new_pods(queue, replica, now, PROBED);
    item->probes_for = 0;
}

void queue_retry_later(struct queue *queue, struct queued_pod *item, int64_t now)
{
    queue_pass_probe_on(queue, item, now);
    start_backoff(queue, item, ++item->errors_in_a_row, now);
    item->may_skip_backoff = false;
    item->due = item->backoff_ends;
    insert(queue, item, PLACE_BACKOFF, "ScheduleAttemptFailure");
}

void queue_postpone(struct queue *queue, struct queued_pod *item, int64_t now, int64_t due)
{
    queue_pass_probe_on(queue, item, now);
    item->attempts--;
    item->may_skip_backoff = false;
    item->due = due;
    insert(queue, item, PLACE_BACKOFF, "Postponed");
}

void queue_wake(struct queue *queue, struct queued_pod *item, int64_t now, const char *cause)
{
    if (item->place != PLACE_UNSCHEDULABLE)
        return;
    if (item->precedence != PRECEDENCE_NONE) {
        queue_add(queue, item, cause);
        return;
    }
    if (is_crowded(queue)) {
        wake_behind_new_pods(queue, item, now, cause);
        return;
    }
    queue_remove(queue, item);
    item->due = item->backoff_ends;
    insert(queue, item, item->backoff_ends > now ? PLACE_BACKOFF : PLACE_ACTIVE, cause);
}

void queue_retry_by(struct queue *queue, struct queued_pod *item, int64_t time)
{
    if (item->place != PLACE_UNSCHEDULABLE || item->due <= time)
        return;
    heap_remove(&queue->timers, &item->timer);
    item->due = time;
    heap_push(&queue->timers, &item->timer);
}

static bool is_concerned(const struct parked_query *query, const struct class_entry *entry)
{
    return (entry->blocked_by & query->plugins) &&
           query->concerns(query->context, list_first(&entry->class->members, struct queued_pod, class_link));
}

void queue_visit_parked(struct queue *queue, const struct parked_query *query,
                        void (*visit)(void *context, struct queued_pod *item))
{
    /* Gathered first, since a pod that is visited may leave its class, or join it again. */
    VEC(struct queued_pod *) concerned = { 0 };
    for (size_t i = queue_query_cost(queue, query->plugins); i-- > 0;) {
        const struct equivalence_class *class = queue->parked.all.items[i].class;
        if (!is_concerned(query, &queue->parked.all.items[i]))
            continue;
        list_for_each (struct queued_pod, item, &class->members, class_link) {
            vec_push(&concerned, item);
            if (item->place == PLACE_UNSCHEDULABLE && class->members.count > MOST_WITHOUT_PROBE) {
                item->probes_for = class->key;
                break;
            }
        }
    }
    vec_for_each (item, &concerned)
        visit(query->context, *item);
    vec_free(&concerned);
}

bool queue_wake_first(struct queue *queue, const struct parked_query *query, uint64_t arrived_by, size_t most,
                      int64_t now, const char *cause)
{
    struct heap concerned = { .before = link_takes_turn_before, .context = queue };
    vec_for_each (entry, &queue->parked.all) {
        struct link *link = is_concerned(query, entry) ? entry->class->members.first : NULL;
        for (size_t taken = 0; link && taken <= most; taken++, link = link->next) {
            struct queued_pod *item = CONTAINER_OF(link, struct queued_pod, class_link);
            if (item->arrival <= arrived_by)
                heap_push(&concerned, &item->order);
        }
    }
    for (struct queued_pod *item; most > 0 && (item = first_of(&concerned)); most--) {
        heap_remove(&concerned, &item->order);
        queue_wake(queue, item, now, cause);
    }
    bool are_left = heap_first(&concerned) != NULL;
    heap_free(&concerned);
    return are_left;
}

uint64_t queue_latest_arrival(const struct queue *queue)
{
    return queue->arrivals;
}

size_t queue_query_cost(const struct queue *queue, uint64_t plugins)
{
    return plugins & queue->parked.blocking_plugins ? queue->parked.all.count : 0;
}

bool queue_has_next(const struct queue *queue)
{
    return has_any(&queue->without_quota) || queue->by_quota.count > 0;
}

void queue_flush(struct queue *queue, int64_t now)
{
    while (queue_next_flush(queue) <= now) {
        struct queued_pod *item = CONTAINER_OF(heap_first(&queue->timers), struct queued_pod, timer);
        if (item->place == PLACE_BACKOFF)
            queue_add(queue, item, "BackoffComplete");
        else if (is_crowded(queue))
            wake_behind_new_pods(queue, item, now, "UnschedulableTimeout");
        else
            queue_add(queue, item, "UnschedulableTimeout");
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
    vec_for_each (entry, &queue->parked.all) {
        struct bitset plugins = { &entry->blocked_by, 1 };
        if (list_first(&entry->class->members, struct queued_pod, class_link)->pod->common->scheduler_name ==
            scheduler_name)
            bitset_for_each (bit, plugins)
                counts[bit] += entry->class->members.count;
    }
}

const struct queue_entries *queue_entries(const struct queue *queue, size_t *count)
{
    *count = queue->entries.count;
    return queue->entries.items;
}
