#include "cache/trial.h"

#include <assert.h>

#include "cache/internal.h"

void trial_add(struct trial *trial, struct pod_entry *entry, struct host *host)
{
    assert(!entry->host && host->node);
    vec_push(&trial->steps, (struct trial_step){ entry, host, true });
    host_add_pod(trial->cache, host, entry);
}

void trial_remove(struct trial *trial, struct pod_entry *entry)
{
    vec_push(&trial->steps, (struct trial_step){ entry, entry->host, false });
    host_remove_pod(trial->cache, entry);
}

void trial_lift_nomination(struct trial *trial, struct pod_entry *entry)
{
    if (!entry->nominated)
        return;
    vec_push(&trial->lifted, entry);
    host_remove_nominee(trial->cache, entry->nominated, entry);
}

struct trial_step trial_undo(struct trial *trial)
{
    struct trial_step step = trial->steps.items[--trial->steps.count];
    if (step.added)
        host_remove_pod(trial->cache, step.entry);
    else
        host_add_pod(trial->cache, step.host, step.entry);
    return step;
}

void trial_roll_back(struct trial *trial)
{
    while (trial->steps.count > 0)
        trial_undo(trial);
    vec_free(&trial->steps);
    vec_for_each (entry, &trial->lifted)
        host_add_nominee(trial->cache, (*entry)->nominated, *entry);
    vec_free(&trial->lifted);
}

void trial_commit(struct trial *trial)
{
    VEC(struct trial_step) kept = { 0 };
    vec_for_each (step, &trial->steps)
        if (step->added && step->entry->host == step->host)
            vec_push(&kept, *step);
    trial_roll_back(trial);
    vec_for_each (step, &kept)
        if (!step->entry->host)
            cache_assume(trial->cache, step->entry, step->host);
    vec_free(&kept);
}
