#include "explain/overview.h"

#include "cache/signature.h"
#include "snapshot/terminal.h"

static int compare_pods(const void *first, const void *second)
{
    return pod_compare_arrivals(((const struct selected_pod *)first)->pod, ((const struct selected_pod *)second)->pod);
}

static int compare_groups(const void *first, const void *second)
{
    const struct like_pods *a = first, *b = second;
    if (a->fits != b->fits)
        return a->fits ? 1 : -1;
    if (a->pods.count != b->pods.count)
        return a->pods.count > b->pods.count ? -1 : 1;
    return compare_pods(a->pods.items[0], b->pods.items[0]);
}

static void form_groups(struct overview *overview, const struct selection *selection, struct cache *cache)
{
    cleanup(selectors_in_use_free) struct selectors_in_use selectors = { 0 };
    cleanup(map_free) struct map places = { 0 };
    cleanup(map_free) struct map seen = { 0 };
    vec_for_each (each, &selection->pods)
        selectors_in_use_add(&selectors, each->pod);
    vec_for_each (each, &selection->pods) {
        if (map_put(&seen, hash_string(each->pod->meta.uid), each)) /* Files may give a pod twice. */
            continue;
        bool is_rejected = pod_was_rejected(each->message);
        uint64_t key = cache_pod_signature(cache, each->pod, &selectors);
        if (is_rejected)
            key = hash_combine(key, hash_string(each->message->status->reason));
        if (!map_get(&places, key)) {
            vec_push(&overview->groups, (struct like_pods){ .is_rejected = is_rejected });
            map_put(&places, key, (void *)(uintptr_t)overview->groups.count);
        }
        struct like_pods *group = &overview->groups.items[(uintptr_t)map_get(&places, key) - 1];
        vec_push(&group->pods, each);
        overview->n_rejected += is_rejected;
        overview->n_pending += !is_rejected;
    }
}

/* That one pod fits says nothing of room for the rest, so all are scheduled. */
static void count_placed(struct overview *overview, struct sandbox *sandbox)
{
    if (overview->n_pending > 0)
        sandbox_run(sandbox, progress_scheduling);
    progress_clear();
    vec_for_each (group, &overview->groups) {
        vec_for_each (each, &group->pods) {
            const struct pod_info *entry = cache_find_pod(sandbox->cache, (*each)->pod->meta.uid);
            group->n_placed += !group->is_rejected && entry && entry->node;
        }
        group->fits = group->is_rejected || group->n_placed == group->pods.count;
    }
}

void overview_fill(struct overview *overview, struct selection *selection)
{
    snapshot_for_each (struct pod, pod, overview->snapshot, KIND_POD)
        overview->n_bound += pod->node_name && !pod->finished && query_matches(&selection->query, pod);
    if (selection->pods.count == 0)
        return;
    vec_sort(&selection->pods, compare_pods);
    cleanup(sandbox_destroy) struct sandbox *sandbox = snapshot_open_sandbox(overview->snapshot, overview->config);
    form_groups(overview, selection, sandbox->cache);
    count_placed(overview, sandbox);
    vec_sort(&overview->groups, compare_groups);
}

bool overview_fits(const struct overview *overview)
{
    vec_for_each (group, &overview->groups)
        if (!group->fits)
            return false;
    return true;
}

void overview_free(struct overview *overview)
{
    vec_for_each (group, &overview->groups)
        vec_free(&group->pods);
    vec_free(&overview->groups);
}
