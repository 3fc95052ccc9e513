/* PrioritySort: higher priority first, then gangs with precedence, then earlier arrival. Pods of one list go by age
 * and name. */
#include "framework/cycle.h"

static bool queue_sort(const struct queued_pod *a, const struct queued_pod *b)
{
    if (a->pod->priority != b->pod->priority)
        return a->pod->priority > b->pod->priority;
    if (a->precedence != b->precedence)
        return a->precedence > b->precedence;
    if (a->arrival != b->arrival)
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
