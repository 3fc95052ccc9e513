/* A cycle's state, and the line of cycles that wait for each extender. */
#include "plugins/extenders/consultation.h"

#include "base/log.h"

struct line {
    struct heap newcomers, retries;
    bool busy, last_was_retry;
};

struct lines {
    uint64_t n_tickets;
    struct log_limit warnings;
    size_t count;
    struct line items[]; /* By the extender's index. */
};

static bool goes_before(const struct heap_link *a, const struct heap_link *b, UNUSED const void *context)
{
    const struct consultation *first = CONTAINER_OF(a, struct consultation, link),
                              *second = CONTAINER_OF(b, struct consultation, link);
    return first->priority != second->priority ? first->priority > second->priority : first->ticket < second->ticket;
}

void *consultations_start(struct plugin_run *self)
{
    size_t count = extenders_of(self)->count;
    struct lines *lines = xcalloc(1, sizeof(*lines) + count * sizeof(lines->items[0]));
    lines->count = count;
    for (size_t i = 0; i < count; i++)
        lines->items[i].newcomers = lines->items[i].retries = (struct heap){ .before = goes_before };
    return lines;
}

void consultations_stop(void *shared)
{
    struct lines *lines = shared;
    for (size_t i = 0; i < lines->count; i++) {
        heap_free(&lines->items[i].newcomers);
        heap_free(&lines->items[i].retries);
    }
    free(lines);
}

static struct line *line_of(const struct consultation *consultation)
{
    struct lines *lines = consultation->run->shared;
    return &lines->items[consultation->extender->index];
}

static struct heap *heap_for(struct line *line, const struct consultation *consultation)
{
    return consultation->is_retry ? &line->retries : &line->newcomers;
}

/* Retries can keep an extender busy for ever, so they get every second turn at most while a newcomer waits. */
static struct consultation *next_in(struct line *line)
{
    struct heap_link *next = heap_first(&line->newcomers), *retry = heap_first(&line->retries);
    if (!next || (retry && !line->last_was_retry && goes_before(retry, next, NULL)))
        next = retry;
    return next ? CONTAINER_OF(next, struct consultation, link) : NULL;
}

void consultation_end_turn(struct consultation *consultation)
{
    if (!consultation->extender)
        return;
    struct line *line = line_of(consultation);
    consultation->extender = NULL;
    if (!consultation->has_turn) {
        heap_remove(heap_for(line, consultation), &consultation->link);
        return;
    }
    consultation->has_turn = false;
    line->last_was_retry = consultation->is_retry;
    struct consultation *next = next_in(line);
    line->busy = next != NULL;
    if (!line->busy)
        return;
    heap_remove(heap_for(line, next), &next->link);
    next->has_turn = true;
    cycle_resume(next->cycle, next->run, OK);
}

struct verdict consultation_take_turn(struct consultation *consultation, const struct extender *extender)
{
    if (consultation->extender == extender && consultation->has_turn)
        return OK;
    consultation_end_turn(consultation);
    consultation->extender = extender;
    struct line *line = line_of(consultation);
    if (line->busy) {
        heap_push(heap_for(line, consultation), &consultation->link);
        return cycle_wait(consultation->cycle, consultation->run, NEVER, OK);
    }
    line->busy = consultation->has_turn = true;
    return OK;
}

static void release(const void *state)
{
    struct consultation *consultation = (struct consultation *)state;
    consultation_end_turn(consultation);
    for (size_t i = 0; i < extenders_of(consultation->run)->count; i++) {
        map_free(&consultation->answers[i].verdicts);
        map_free(&consultation->answers[i].offers);
    }
    map_free(&consultation->scores);
}

/* The API server gives a gated pod its condition. */
static bool was_tried(const struct pod *pod)
{
    return pod->verdict_reason && !string_equals(pod->verdict_reason, "SchedulingGated");
}

struct consultation *consultation_of(struct plugin_run *self, struct cycle *cycle)
{
    if (self->state)
        return self->state;
    struct lines *lines = self->shared;
    struct consultation *consultation = self->state = arena_new(&cycle->arena, struct consultation);
    *consultation = (struct consultation){ .cycle = cycle,
                                           .run = self,
                                           .answers = arena_array(&cycle->arena, struct answers, lines->count),
                                           .is_retry = was_tried(cycle->pod),
                                           .priority = cycle->pod->priority,
                                           .ticket = lines->n_tickets++ };
    arena_defer(&cycle->arena, release, consultation);
    return consultation;
}

void consultation_warn_of_failure(struct plugin_run *self, struct cycle *cycle, const struct extender *extender,
                                  const char *failure)
{
    struct lines *lines = self->shared;
    if (log_limit_allows(&lines->warnings, scheduler_now(cycle->scheduler)))
        log_warning("Going on without an extender that failed", LOG_POD("pod", cycle->pod),
                    LOG_TEXT("extender", extender->url->text), LOG_TEXT("err", failure));
}
