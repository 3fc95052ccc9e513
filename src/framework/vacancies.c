/* Offering room to parked pods. One freed slot could wake thousands, all but one to no purpose. So the best few are
 * woken, and once they have had their turn, more, if the node still has room for any. */
#include "base/atom.h"
#include "framework/internal.h"

enum {
    FIRST_BATCH = 2,
    BATCH_GROWTH = 8,
    CLASSES_PER_TURN = 10000 /* Under a millisecond's worth. */
};

struct vacancy {
    struct link link;
    const char *node_name; /* An atom. */
    const char *cause;
    uint64_t arrived_by; /* Pods that were refused later have seen the room. */
    size_t batch;
    uint64_t due_at_attempt;
    size_t n_pods; /* On the node, when the last batch was woken. */
    bool is_worked;
};

static struct list *list_of(struct scheduler *scheduler, const struct vacancy *vacancy)
{
    return vacancy->is_worked ? &scheduler->worked_vacancies : &scheduler->vacancies;
}

void vacancies_note(struct scheduler *scheduler, const struct node_info *node, const char *cause)
{
    if (queue_query_cost(scheduler->queue, scheduler->rationing) == 0)
        return;
    struct vacancy *vacancy = map_get(&scheduler->vacancies_by_node, map_key(node->name));
    if (!vacancy) { /* One that is open keeps its batch, so that a run of changes cannot keep it to the first few. */
        vacancy = xmalloc(sizeof(*vacancy));
        *vacancy = (struct vacancy){ .node_name = atom_ref(node->name), .batch = FIRST_BATCH };
        map_put(&scheduler->vacancies_by_node, map_key(node->name), vacancy);
        list_append(&scheduler->vacancies, &vacancy->link);
    }
    vacancy->cause = cause;
    vacancy->arrived_by = queue_latest_arrival(scheduler->queue);
}

static void close_vacancy(struct scheduler *scheduler, struct vacancy *vacancy)
{
    map_remove(&scheduler->vacancies_by_node, map_key(vacancy->node_name));
    atom_unref(vacancy->node_name);
    free(vacancy);
}

static struct vacancy *next_due(const struct scheduler *scheduler)
{
    struct vacancy *worked = list_first(&scheduler->worked_vacancies, struct vacancy, link);
    if (worked && (worked->due_at_attempt <= scheduler->n_attempts || !queue_has_next(scheduler->queue)))
        return worked;
    return list_first(&scheduler->vacancies, struct vacancy, link);
}

bool vacancies_are_due(const struct scheduler *scheduler)
{
    return next_due(scheduler) != NULL;
}

/* Room comes first, since it rules out the most. */
static bool could_use(void *context, const struct queued_pod *item)
{
    const struct pending *pending = CONTAINER_OF(item, struct pending, queued);
    for (int rations = 1; rations >= 0; rations--)
        for_each_run (run, pending->profile, POINT_FILTER)
            if (run->plugin->could_use && run->plugin->rations_wakes == rations &&
                !run->plugin->could_use(run, pending->entry, context))
                return false;
    return true;
}

void vacancies_offer(struct scheduler *scheduler)
{
    struct vacancy *vacancy;
    for (size_t work = 0; work < CLASSES_PER_TURN && (vacancy = next_due(scheduler));) {
        list_remove(list_of(scheduler, vacancy), &vacancy->link);
        work += 1 + queue_query_cost(scheduler->queue, scheduler->rationing);
        struct node_info *node = cache_find_node(scheduler->cache, vacancy->node_name);
        /* Whose turn it is changes with each pod that a quota gets, so a batch that was of use is not outgrown. */
        bool was_of_use = node && node->pods.count > vacancy->n_pods && cache_has_quotas(scheduler->cache);
        vacancy->batch *= vacancy->is_worked && !was_of_use ? BATCH_GROWTH : 1;
        struct parked_query query = { scheduler->rationing, could_use, node };
        if (!node || !queue_wake_first(scheduler->queue, &query, vacancy->arrived_by, vacancy->batch,
                                       scheduler_now(scheduler), vacancy->cause)) {
            close_vacancy(scheduler, vacancy);
            continue;
        }
        vacancy->due_at_attempt = scheduler->n_attempts + vacancy->batch;
        vacancy->n_pods = node->pods.count;
        vacancy->is_worked = true;
        list_append(&scheduler->worked_vacancies, &vacancy->link);
    }
}

void vacancies_free(struct scheduler *scheduler)
{
    cleanup_free void **all = map_values(&scheduler->vacancies_by_node);
    for (void **each = all; *each; each++)
        close_vacancy(scheduler, *each);
}
