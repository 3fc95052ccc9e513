/* A cycle's state, and the queue of cycles that wait for each extender. */
#include "plugins/extenders/extender_state.h"

#include "base/log.h"

struct extender_queue {
    struct heap first_tries, retries;
    bool busy, last_was_retry;
};

struct extender_queues {
    uint64_t n_arrivals;
    struct log_limit warnings;
    size_t count;
    struct extender_queue items[]; /* By the extender's index. */
};

static bool goes_before(const struct heap_link *a, const struct heap_link *b, UNUSED const void *context)
{
    const struct extender_state *first = CONTAINER_OF(a, struct extender_state, link),
                                *second = CONTAINER_OF(b, struct extender_state, link);
    return first->priority != second->priority ? first->priority > second->priority : first->arrival < second->arrival;
}

void *extender_queues_start(struct plugin_run *self)
{
    size_t count = extenders_of(self)->count;
    struct extender_queues *queues = xcalloc(1, sizeof(*queues) + count * sizeof(queues->items[0]));
    queues->count = count;
    for (size_t i = 0; i < count; i++)
        queues->items[i].first_tries = queues->items[i].retries = (struct heap){ .before = goes_before };
    return queues;
}

void extender_queues_stop(void *shared)
{
    struct extender_queues *queues = shared;
    for (size_t i = 0; i < queues->count; i++) {
        heap_free(&queues->items[i].first_tries);
        heap_free(&queues->items[i].retries);
    }
    free(queues);
}

static struct extender_queue *queue_of(const struct extender_state *state)
{
    struct extender_queues *queues = state->run->shared;
    return &queues->items[state->extender->index];
}

static struct heap *heap_for(struct extender_queue *queue, const struct extender_state *state)
{
    return state->is_retry ? &queue->retries : &queue->first_tries;
}

/* Retries can keep an extender busy for ever, so they get every second turn at most while a first try waits. */
static struct extender_state *next_in(struct extender_queue *queue)
{
    struct heap_link *next = heap_first(&queue->first_tries), *retry = heap_first(&queue->retries);
    if (!next || (retry && !queue->last_was_retry && goes_before(retry, next, NULL)))
        next = retry;
    return next ? CONTAINER_OF(next, struct extender_state, link) : NULL;
}

void extender_state_end_turn(struct extender_state *state)
{
    if (!state->extender)
        return;
    struct extender_queue *queue = queue_of(state);
    state->extender = NULL;
    if (!state->has_turn) {
        heap_remove(heap_for(queue, state), &state->link);
        return;
    }
    state->has_turn = false;
    queue->last_was_retry = state->is_retry;
    struct extender_state *next = next_in(queue);
    queue->busy = next != NULL;
    if (!queue->busy)
        return;
    heap_remove(heap_for(queue, next), &next->link);
    next->has_turn = true;
    cycle_resume(next->cycle, next->run, OK);
}

struct verdict extender_state_take_turn(struct extender_state *state, const struct extender *extender)
{
    if (state->extender == extender && state->has_turn)
        return OK;
    extender_state_end_turn(state);
    state->extender = extender;
    struct extender_queue *queue = queue_of(state);
    if (queue->busy) {
        heap_push(heap_for(queue, state), &state->link);
        return cycle_wait(state->cycle, state->run, NEVER, OK);
    }
    queue->busy = state->has_turn = true;
    return OK;
}

static void release(const void *context)
{
    struct extender_state *state = (struct extender_state *)context;
    extender_state_end_turn(state);
    for (size_t i = 0; i < extenders_of(state->run)->count; i++) {
        map_free(&state->answers[i].verdicts);
        map_free(&state->answers[i].sent_candidates);
    }
    map_free(&state->scores);
}

struct extender_state *extender_state_of(struct plugin_run *self, struct cycle *cycle)
{
    if (self->state)
        return self->state;
    struct extender_queues *queues = self->shared;
    struct extender_state *state = self->state = arena_new(&cycle->arena, struct extender_state);
    *state = (struct extender_state){ .cycle = cycle,
                                      .run = self,
                                      .answers = arena_array(&cycle->arena, struct answers, queues->count),
                                      .is_retry = pod_was_refused(cycle->pod),
                                      .priority = cycle->pod->priority,
                                      .arrival = queues->n_arrivals++ };
    arena_defer(&cycle->arena, release, state);
    return state;
}

void extender_warn_of_failure(struct plugin_run *self, struct cycle *cycle, const struct extender *extender,
                              const char *failure)
{
    struct extender_queues *queues = self->shared;
    if (log_limit_allows(&queues->warnings, scheduler_now(cycle->scheduler)))
        log_warning("Going on without an extender that failed", LOG_POD("pod", cycle->pod),
                    LOG_TEXT("extender", extender->url->text), LOG_TEXT("err", failure));
}
