/* The queues for people: one table, with each queue's jobs under its rows. */
#include <sys/param.h>

#include "base/clock.h"
#include "queue_report/listing.h"
#include "snapshot/terminal.h"

enum {
    MOST_JOBS = 10, /* Of one queue. */
    INDENT = 2
};

struct table {
    const struct queue_listing *listing;
    bool lists_every_job;
    int name_width, resource_width;
    FILE *out;
};

#define FIGURES "%9s%9s%10s%9s%9s"

static const char *title_of(const struct quota_summary *queue, struct arena *arena)
{
    return queue->is_queue ? arena_printf(arena, "%*s%s", INDENT * (int)queue->depth, "", queue->name)
                           : arena_printf(arena, "%s/%s", queue->ns, queue->name);
}

/* Seconds matter only at first. */
static struct timestamp describe_time(int64_t duration)
{
    int64_t unit = duration < 10 * MINUTE ? SECOND : MINUTE;
    return duration_format(MAX(duration, 0) / unit * unit);
}

static void print_job_size(const struct table *table, const struct waiting_job *job)
{
    cleanup_arena struct arena arena = { 0 };
    cleanup_text struct text facts = { 0 };
    if (job->is_gang)
        text_printf(&facts, "gang with " COUNT_FORMAT " waiting", COUNT(job->pods.count, "pod"));
    else
        text_add(&facts, "pod");
    if (job->n_placed > 0)
        text_printf(&facts, " and %u placed", job->n_placed);
    if (job->minimum > 0 && job->minimum != job->pods.count)
        text_printf(&facts, ", minimum %u", job->minimum);
    for (size_t i = 0; i < job->requests.count; i++) {
        const struct amount *each = &job->requests.items[i];
        text_printf(&facts, "%s %s %s", i > 0 ? "," : ";", amount_describe(each->resource, each->amount, false, &arena),
                    each->resource);
    }
    if (job->priority != 0)
        text_printf(&facts, "; priority %d", job->priority);
    if (job->since)
        text_printf(&facts, "; for %s", describe_time(table->listing->now - job->since).text);
    say_line(table->out, TONE_FAINT, "  %s", facts.bytes);
}

static void print_job(const struct table *table, const struct waiting_job *job, int indent)
{
    FILE *out = table->out;
    say(out, TONE_PLAIN, "%*s%3u. %s/%s", indent, "", job->position + 1, job->ns, job->name);
    print_job_size(table, job);
    indent += (int)strlen("  1. ");
    if (job->n_starting > 0) {
        say(out, TONE_GOOD, "%*s", indent, "");
        if (job->message)
            say(out, TONE_GOOD, "%u of its pods would start", job->n_starting);
        else
            say(out, TONE_GOOD, "It would start");
        if (job->n_victims > 0)
            say_line(out, TONE_GOOD, " after evicting " COUNT_FORMAT ".", COUNT(job->n_victims, "pod"));
        else
            say_line(out, TONE_GOOD, " now.");
    }
    if (job->message)
        say_line(out, TONE_PLAIN, "%*s%s%s", indent, "", job->n_starting > 0 ? "The others wait: " : "", job->message);
    if (job->latest_start)
        say_line(out, TONE_GOOD, "%*sLatest start: %s, in %s.", indent, "", timestamp_format(job->latest_start).text,
                 describe_time(job->latest_start - table->listing->now).text);
}

static void print_jobs(const struct table *table, const struct listed_queue *queue)
{
    int indent = INDENT * (int)queue->summary.depth;
    uint32_t shown = table->lists_every_job ? queue->jobs.count : MIN(queue->jobs.count, MOST_JOBS);
    for (uint32_t i = 0; i < shown; i++)
        print_job(table, queue->jobs.items[i], indent);
    if (shown < queue->jobs.count)
        say_line(table->out, TONE_FAINT, "%*s     and %u more; -o wide lists them all", indent, "",
                 queue->jobs.count - shown);
}

static void print_queue(const struct table *table, const struct listed_queue *queue)
{
    cleanup_arena struct arena arena = { 0 };
    const struct quota_summary *summary = &queue->summary;
    const char *title = title_of(summary, &arena);
    if (summary->n_lines == 0)
        say_line(table->out, TONE_HEADING, "%s", title);
    for (const struct quota_line *line = summary->lines; line && line < summary->lines + summary->n_lines; line++) {
        say(table->out, TONE_HEADING, "%-*s", table->name_width, line == summary->lines ? title : "");
        say_line(table->out, TONE_PLAIN, "  %-*s" FIGURES, table->resource_width, line->resource,
                 amount_describe(line->resource, line->min, false, &arena),
                 amount_describe(line->resource, line->used, false, &arena),
                 amount_describe(line->resource, quota_line_borrowed(line), false, &arena),
                 amount_describe(line->resource, line->waiting, false, &arena),
                 line->max == INT64_MAX ? "-" : amount_describe(line->resource, line->max, false, &arena));
    }
    int indent = INDENT * ((int)summary->depth + 1);
    if (summary->problem)
        say_line(table->out, TONE_BAD, "%*sIt starts nothing: %s.", indent, "", summary->problem);
    else if (!summary->has_object && table->listing->problems.count == 0 && !string_equals(summary->name, ROOT_QUEUE) &&
             !string_equals(summary->name, DEFAULT_QUEUE))
        say_line(table->out, TONE_FAINT, "%*sThere is no Queue of this name.", indent, "");
    print_jobs(table, queue);
}

/* Returns whether there are any. */
static bool print_section(const struct table *table, bool of_queues, bool is_first)
{
    bool has_any = false;
    vec_for_each (queue, &table->listing->queues) {
        if ((*queue)->summary.is_queue != of_queues)
            continue;
        if (!has_any && !is_first)
            fputc('\n', table->out);
        if (!has_any)
            say_line(table->out, TONE_HEADING, "%-*s  %-*s" FIGURES, table->name_width,
                     of_queues ? "QUEUE" : "ELASTICQUOTA", table->resource_width, "RESOURCE", "SHARE", "USED",
                     "BORROWED", "WAITING", "LIMIT");
        has_any = true;
        print_queue(table, *queue);
    }
    return has_any;
}

void queue_listing_print(const struct queue_listing *listing, bool lists_every_job, FILE *out)
{
    cleanup_arena struct arena arena = { 0 };
    struct table table = { listing, lists_every_job, (int)strlen("ELASTICQUOTA"), (int)strlen("RESOURCE"), out };
    vec_for_each (queue, &listing->queues) {
        const struct quota_summary *summary = &(*queue)->summary;
        table.name_width = MAX(table.name_width, (int)strlen(title_of(summary, &arena)));
        for (size_t i = 0; i < summary->n_lines; i++)
            table.resource_width = MAX(table.resource_width, (int)strlen(summary->lines[i].resource));
    }
    vec_for_each (problem, &listing->problems)
        say_line(out, TONE_BAD, "This report is incomplete: %s", *problem);
    if (listing->n_not_tried > 0)
        say_line(out, TONE_FAINT,
                 "To save time, " COUNT_FORMAT " in the cluster went untried. berth explain can try any one.",
                 COUNT(listing->n_not_tried, "job"));
    if (listing->queues.count == 0 && listing->problems.count == 0)
        say_line(out, TONE_PLAIN, "There are no Queues or ElasticQuotas.");
    print_section(&table, false, !print_section(&table, true, true));
    if (listing->no_queue.jobs.count == 0)
        return;
    fputc('\n', out);
    say_line(out, TONE_HEADING, "IN NO QUEUE");
    print_jobs(&table, &listing->no_queue);
}
