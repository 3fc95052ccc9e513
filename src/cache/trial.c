#include "cache/trial.h"

#include <assert.h>

#include "cache/internal.h"

void trial_add(struct trial *trial, struct pod_info *entry, struct node_info *node)
{
    assert(!entry->node && node->object);
    vec_push(&trial->steps, (struct trial_step){ entry, node, true });
    node_info_add_pod(trial->cache, node, entry);
}

void trial_remove(struct trial *trial, struct pod_info *entry)
{
    vec_push(&trial->steps, (struct trial_step){ entry, entry->node, false });
    node_info_remove_pod(trial->cache, entry);
}

struct trial_step trial_undo(struct trial *trial)
{
    struct trial_step step = trial->steps.items[--trial->steps.count];
    if (step.added)
        node_info_remove_pod(trial->cache, step.entry);
    else
        node_info_add_pod(trial->cache, step.node, step.entry);
    return step;
}

void trial_roll_back(struct trial *trial)
{
    while (trial->steps.count > 0)
        trial_undo(trial);
    vec_free(&trial->steps);
}

void trial_commit(struct trial *trial)
{
    VEC(struct trial_step) kept = { 0 };
    vec_for_each (step, &trial->steps)
        if (step->added && step->entry->node == step->node)
            vec_push(&kept, *step);
    trial_roll_back(trial);
    vec_for_each (step, &kept)
        if (!step->entry->node)
            cache_assume(trial->cache, step->entry, step->node);
    vec_free(&kept);
}
