/* What a pod shares with others: its gang, its Queue and its namespace's ElasticQuota. */
#include <sys/param.h>

#include "api/signature.h"
#include "base/pool.h"
#include "explain/explanation.h"

static int compare_places(const void *first, const void *second)
{
    return strcmp(((const struct member_place *)first)->name, ((const struct member_place *)second)->name);
}

static void add_place(struct explanation *explanation, const struct pod_info *entry, const struct node_info *node)
{
    vec_push(&explanation->gang->places,
             (struct member_place){ arena_strdup(&explanation->arena, entry->pod->meta.name), node });
}

/* The one value that all those nodes have, or NULL. */
static const char *common_value(struct cache *cache, const struct gang_finding *finding, const struct gang *gang,
                                const char *key)
{
    cleanup(map_free) struct map values = { 0 };
    const char *value = NULL;
    vec_for_each (place, &finding->places)
        map_put(&values, map_key(value = cache_domain_value(cache, key, place->node->slot)), &values);
    map_for_each (const struct pod_info, entry, &gang->members)
        if (entry->node && entry->node->object)
            map_put(&values, map_key(value = cache_domain_value(cache, key, entry->node->slot)), &values);
    return values.count == 1 ? value : NULL;
}

void explanation_find_gang(struct explanation *explanation)
{
    const struct diagnosis *diagnosis = explanation->diagnosis;
    struct cache *cache = explanation->sandbox->cache;
    const struct gang *gang = cache_gang_of(cache, explanation->entry->pod);
    if (!gang || !scheduler_filters_with(explanation->entry, "Coscheduling"))
        return;
    struct gang_finding *finding = explanation->gang = arena_new(&explanation->arena, struct gang_finding);
    finding->summary = gang_summary_of(cache, explanation->entry->pod, &explanation->arena);
    finding->starts =
        !diagnosis->gang_refusal && (diagnosis->n_planned > 0 || gang->root.n_placed > 0 || diagnosis->choice);
    for (size_t i = 0; i < diagnosis->n_planned; i++)
        add_place(explanation, diagnosis->planned[i].entry, diagnosis->planned[i].node);
    if (diagnosis->gang_refusal)
        map_for_each (const struct pod_info, entry, &gang->members)
            if (explanation_nominee_node(entry))
                add_place(explanation, entry, reserved_node(entry));
    vec_sort(&finding->places, compare_places);

    struct levels levels = cache_levels(cache, gang_topology(&gang->root.terms), &explanation->arena);
    for (size_t i = 0; i <= levels.n_preferred && finding->n_domains < ARRAY_LEN(finding->domains); i++) {
        const char *key = i == 0 ? levels.required : levels.preferred[i - 1];
        const char *value = key && (i == 0 || key != levels.required) ? common_value(cache, finding, gang, key) : NULL;
        if (value)
            finding->domains[finding->n_domains++] =
                (struct gang_domain){ key, arena_atom(&explanation->arena, value) };
    }
}

static int compare_pods(const void *first, const void *second)
{
    return strcmp((*(const struct pod *const *)first)->meta.name, (*(const struct pod *const *)second)->meta.name);
}

/* A gang that has yet to start asks for the members that it lacks: this pod, and the others by name. */
void explanation_find_quota(struct explanation *explanation)
{
    const struct cache *cache = explanation->sandbox->cache;
    const struct pod *pod = explanation->entry->pod;
    const struct quota *quota = explanation->entry->quota;
    if (!quota || !scheduler_filters_with(explanation->entry, "CapacityScheduling"))
        return;
    const struct gang *gang = explanation->gang ? cache_gang_of(cache, pod) : NULL;
    const struct pod **askers = arena_array(&explanation->arena, const struct pod *, gang ? gang->members.count : 1);
    size_t count = 0;
    askers[count++] = pod;
    if (gang && gang_minimum(gang) > gang->root.n_placed) {
        map_for_each (const struct pod_info, entry, &gang->members)
            if (!entry->node && entry != explanation->entry)
                askers[count++] = entry->pod;
        qsort(askers + 1, count - 1, sizeof(*askers), compare_pods);
        count = MIN(count, gang_minimum(gang) - gang->root.n_placed);
    }
    if (quota->is_queue) {
        explanation->queues = arena_array(&explanation->arena, struct quota_summary, DEEPEST_QUEUE + 1);
        for_each_upwards (each, quota)
            explanation->queues[explanation->n_queues++] =
                quota_summary_of(cache, each, askers, count, &explanation->arena);
        if (!(quota = cache_second_quota(cache, explanation->entry)))
            return;
    }
    explanation->quota = arena_new(&explanation->arena, struct quota_summary);
    *explanation->quota = quota_summary_of(cache, quota, askers, count, &explanation->arena);
}

static void adopt_rules(struct pod *pod, const struct pod *model)
{
    pool_unref(pod->requests);
    pool_unref(pod->constraints);
    pod->requests = pool_ref(model->requests);
    pod->constraints = pool_ref(model->constraints);
    struct pod_common common = *pod->common;
    common.node_rules = model->common->node_rules;
    pod_set_common(pod, &common);
}

object_list explanation_find_twins(const struct explanation *explanation)
{
    const struct pod *pod = explanation->entry->pod;
    unsigned parts = SIGNATURE_REQUESTS | SIGNATURE_RULES;
    object_list twins = { 0 };
    if (explanation->diagnosis->gang_refusal)
        map_for_each (const struct pod_info, entry, &cache_gang_of(explanation->sandbox->cache, pod)->members)
            if (!entry->node && entry != explanation->entry &&
                pod_signature(entry->pod, parts) == pod_signature(pod, parts))
                vec_push(&twins, object_ref(&entry->pod->meta));
    return twins;
}

void explanation_change_twins(struct explanation *explanation, const object_list *twins)
{
    vec_for_each (twin, twins) {
        struct pod *changed = pod_clone((const struct pod *)*twin, NULL);
        adopt_rules(changed, explanation->entry->pod);
        scheduler_put(explanation->sandbox->scheduler, &changed->meta);
        object_unref(changed);
    }
}
