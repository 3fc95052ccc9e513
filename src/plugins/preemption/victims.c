/* The dry run on one node: remove every pod of lower priority, then put back as many as possible. */
#include "plugins/preemption/preemption.h"

int64_t time_until_overdue(const struct plugin_run *self, const struct pod *pod)
{
    const struct preemption_args *args = self->args;
    return args->exit_margin + (pod->meta.deleting ? pod->gone_by - scheduler_wall_time(self->scheduler) : 0);
}

/* Higher priority first, then the one that has run for longer. */
static int compare_importance(const void *first, const void *second)
{
    const struct pod *a = (*(struct pod_entry *const *)first)->pod, *b = (*(struct pod_entry *const *)second)->pod;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    if (pod_start_time(a) != pod_start_time(b))
        return pod_start_time(a) < pod_start_time(b) ? -1 : 1;
    int by_name = strcmp(a->meta.name, b->meta.name);
    return by_name != 0 ? by_name : strcmp(a->meta.ns, b->meta.ns);
}

/* Pods that a budget protects get the first chance to stay. */
static struct verdict reprieve(struct plugin_run *self, struct cycle *cycle, struct trial *trial,
                               struct pod_entry **lower, size_t count, struct candidate *candidate)
{
    bool *violates = arena_array(cycle->scratch, bool, count), *evicted = arena_array(cycle->scratch, bool, count);
    qsort(lower, count, sizeof(*lower), compare_importance);
    mark_violations(self, lower, count, violates);
    for (int guarded = 1; guarded >= 0; guarded--) {
        for (size_t i = 0; i < count; i++) {
            if (violates[i] != guarded)
                continue;
            cycle_trial_add(cycle, trial, lower[i], candidate->host);
            struct verdict verdict = cycle_filter_node(cycle, candidate->host);
            if (verdict.code == VERDICT_ERROR)
                return verdict;
            evicted[i] = verdict.code != VERDICT_OK;
            if (evicted[i])
                cycle_trial_undo(cycle, trial);
            candidate->n_violations += evicted[i] && guarded;
        }
    }
    for (size_t i = 0; i < count; i++)
        if (evicted[i])
            lower[candidate->n_victims++] = lower[i];
    return candidate->n_victims > 0 ? OK : NO_VICTIMS;
}

struct verdict find_victims(struct plugin_run *self, struct cycle *cycle, struct host *host,
                            struct candidate *candidate)
{
    struct pod_entry **lower = arena_array(cycle->scratch, struct pod_entry *, host->pods.count);
    size_t count = 0;
    vec_for_each (entry, &host->pods)
        if ((*entry)->pod->priority < cycle->pod->priority && time_until_overdue(self, (*entry)->pod) > 0)
            lower[count++] = *entry;
    if (count == 0)
        return NO_VICTIMS;

    *candidate = (struct candidate){ .host = host, .victims = lower };
    struct trial trial = { .cache = cycle->cache };
    for (size_t i = 0; i < count; i++)
        cycle_trial_remove(cycle, &trial, lower[i]);
    struct verdict verdict = cycle_filter_node(cycle, host);
    if (verdict.code == VERDICT_OK)
        verdict = reprieve(self, cycle, &trial, lower, count, candidate);
    cycle_trial_roll_back(cycle, &trial);

    /* Above, pods that were spared drew on the budgets too. A veto goes by those that really leave. */
    if (verdict.code == VERDICT_OK && ((const struct preemption_args *)self->args)->budgets_veto) {
        candidate->n_violations =
            mark_violations(self, lower, candidate->n_victims, arena_array(cycle->scratch, bool, count));
        if (candidate->n_violations > 0)
            return VETOED;
    }
    return verdict;
}
