/* PrioritySort: higher priority first, then gangs with precedence, then earlier arrival. Pods of one list go by age
 * and name. */
#include "framework/cycle.h"

static bool queue_sort(const struct queued_pod *a, const struct queued_pod *b)
{
    if (a->pod->priority != b->pod->priority)
        return a->pod->priority > b->pod->priority;
    if (a->precedence != b->precedence)
        return a->precedence > b->precedence;
    /* In a Queue, jobs that have least go first, and then the oldest, however often it has been tried. */
    bool are_in_queues = a->tree == TREE_OF_QUEUES && b->tree == TREE_OF_QUEUES;
    if (are_in_queues && a->job_share != b->job_share)
        return a->job_share < b->job_share;
    if (a->arrival != b->arrival && (!are_in_queues || a->pod->meta.created == b->pod->meta.created))
        return a->arrival < b->arrival;
    if (a->pod->meta.created != b->pod->meta.created)
        return a->pod->meta.created < b->pod->meta.created;
    int by_name = strcmp(a->pod->meta.name, b->pod->meta.name);
    return (by_name != 0 ? by_name : strcmp(a->pod->meta.ns, b->pod->meta.ns)) < 0;
}

const struct plugin priority_sort_plugin = {
    .name = "PrioritySort",
    .queue_sort = queue_sort,
};
