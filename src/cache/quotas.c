#include <sys/param.h>

#include "base/atom.h"
#include "cache/internal.h"

const struct quota *cache_find_quota(const struct cache *cache, const char *ns)
{
    return cache->quotas.count > 0 ? map_get(&cache->quotas, map_key(ns)) : NULL;
}

amount_sum quota_used(const struct quota *quota, const char *resource)
{
    const struct usage *usage = map_get(&quota->usage, map_key(resource));
    return usage ? usage->used : 0;
}

amount_sum quota_idle(const struct quota *quota, const char *resource)
{
    const struct usage *usage = map_get(&quota->usage, map_key(resource));
    return usage ? usage->min - usage->used : 0;
}

amount_sum quota_soon_idle(const struct quota *quota, const char *resource)
{
    const struct usage *usage = map_get(&quota->usage, map_key(resource));
    return usage ? usage->min - usage->used + usage->leaving : 0;
}

bool quota_has_borrowing_sibling(const struct quota *quota)
{
    return quota->parent->n_borrowers > (quota->n_borrowed > 0);
}

bool quota_borrows_for(const struct quota *quota, const struct pod *pod)
{
    for (size_t i = 0; quota->n_borrowed > 0 && i < pod->requests->count; i++)
        if (pod->requests->items[i].amount > 0 && quota_idle(quota, pod->requests->items[i].resource) < 0)
            return true;
    return false;
}

/* To the quota and all above it. */
static void add(struct quota *quota, const char *resource, amount_sum min, amount_sum used, bool is_leaving)
{
    for (; quota && (min != 0 || used != 0); quota = quota->parent) {
        struct usage *usage = map_get(&quota->usage, map_key(resource));
        if (!usage) {
            usage = xmalloc(sizeof(*usage));
            *usage = (struct usage){ .resource = atom_ref(resource) };
            map_put(&quota->usage, map_key(resource), usage);
        }
        bool was_borrower = quota->n_borrowed > 0;
        quota->n_borrowed -= usage->used > usage->min;
        usage->min += min;
        usage->used += used;
        usage->leaving += is_leaving ? used : 0;
        quota->n_borrowed += usage->used > usage->min;
        if (quota->parent)
            quota->parent->n_borrowers += (quota->n_borrowed > 0) - was_borrower;
        if (usage->min == 0 && usage->used == 0) {
            free(map_remove(&quota->usage, map_key(resource)));
            atom_unref(resource);
        }
    }
}

void quotas_charge(const struct pod_info *entry, int delta)
{
    const struct requests *requests = entry->pod->requests;
    for (size_t i = 0; i < requests->count && !entry->is_overdue; i++)
        add(entry->quota, requests->items[i].resource, 0, (amount_sum)delta * requests->items[i].amount,
            entry->pod->meta.deleting);
    if (delta > 0 && entry->pod->priority < entry->quota->lowest_priority) {
        entry->quota->lowest_priority = entry->pod->priority;
        entry->quota->knows_lowest_priority = false; /* A trial may take it away again. */
    }
}

void cache_set_overdue(struct cache *cache, struct pod_info *entry)
{
    if (entry->quota)
        quotas_charge(entry, -1);
    entry->is_overdue = true;
    if (entry->quota)
        cache_notify(cache, (struct change){ .what = CHANGE_QUOTA_RELEASED, .pod_before = entry->pod });
}

struct visit {
    const char *ns;
    void *context;
    void (*each)(struct pod_info *entry, void *context);
};

static void visit_group(void *context, const struct label_group *group)
{
    const struct visit *visit = context;
    if (group->ns == visit->ns)
        list_for_each (struct pod_info, entry, &group->entries, group_link)
            visit->each(entry, visit->context);
}

static void visit_namespace(const struct cache *cache, struct visit visit)
{
    cleanup_arena struct arena arena = { 0 };
    const struct selector *everything = selector_from_requirements(NULL, 0, &arena);
    pod_index_visit(&cache->pod_index, pod_matcher_create(everything, NULL, &visit.ns, 1, &arena), visit_group, &visit);
}

static void note_priority(struct pod_info *entry, void *context)
{
    struct quota *quota = context;
    if (entry->node)
        quota->lowest_priority = MIN(quota->lowest_priority, entry->pod->priority);
}

bool quota_holds_lower_priority(struct cache *cache, const struct quota *quota, int32_t priority)
{
    struct quota *kept = (struct quota *)quota;
    /* A pod that left can only have raised the lowest, but a PriorityClass can have lowered it. */
    if ((!quota->knows_lowest_priority && quota->lowest_priority < priority) || cache->n_by_class > 0) {
        kept->lowest_priority = INT32_MAX;
        visit_namespace(cache, (struct visit){ quota->object->meta.ns, kept, note_priority });
        kept->knows_lowest_priority = true;
    }
    return quota->lowest_priority < priority;
}

struct summing {
    struct cache *cache;
    int32_t below;
    const struct map *sums;
};

static void add_if_lower(struct pod_info *entry, void *context)
{
    const struct summing *summing = context;
    const struct pod *pod = entry->pod;
    summing->cache->work += 2;
    if (!entry->node || pod->priority >= summing->below || pod->meta.deleting)
        return;
    for (size_t i = 0; i < pod->requests->count; i++) {
        amount_sum *sum = map_get(summing->sums, map_key(pod->requests->items[i].resource));
        if (sum)
            *sum += pod->requests->items[i].amount;
    }
}

void quota_sum_lower_priority(struct cache *cache, const struct quota *quota, int32_t priority, const struct map *sums)
{
    visit_namespace(cache,
                    (struct visit){ quota->object->meta.ns, &(struct summing){ cache, priority, sums }, add_if_lower });
}

static void move_to(struct pod_info *entry, void *quota)
{
    if (entry->node && entry->quota)
        quotas_charge(entry, -1);
    entry->quota = quota;
    if (entry->node && entry->quota)
        quotas_charge(entry, +1);
}

/* The copy of a pod that has left is in no index. */
static void move_namespace(struct cache *cache, const char *ns, struct quota *quota)
{
    visit_namespace(cache, (struct visit){ ns, quota, move_to });
    list_for_each (struct reservation, held, &cache->reservations, link)
        if (held->pod->pod->meta.ns == ns)
            held->pod->quota = quota;
}

static const struct elastic_quota *object_in_force(const struct cache *cache, const char *ns)
{
    const struct elastic_quota *oldest = NULL;
    map_for_each (const struct elastic_quota, each, cache_find_group(cache, KIND_ELASTIC_QUOTA, name_key(ns, NULL)))
        if (!oldest || each->meta.created < oldest->meta.created ||
            (each->meta.created == oldest->meta.created && strcmp(each->meta.name, oldest->meta.name) < 0))
            oldest = each;
    return oldest;
}

static void add_guarantee(struct quota *quota, int sign)
{
    for (size_t i = 0; quota->object && i < quota->object->min.count; i++)
        add(quota, quota->object->min.items[i].resource, (amount_sum)sign * quota->object->min.items[i].amount, 0,
            false);
}

void quotas_follow_objects(struct cache *cache, const char *ns)
{
    struct quota *quota = map_get(&cache->quotas, map_key(ns)), *root = &cache->root_quota;
    if (!quota) {
        quota = xmalloc(sizeof(*quota));
        *quota = (struct quota){ .parent = root, .lowest_priority = INT32_MAX, .knows_lowest_priority = true };
        map_put(&cache->quotas, map_key(ns), quota);
        vec_push(&root->children, quota);
        move_namespace(cache, ns, quota);
    }
    add_guarantee(quota, -1);
    quota->object = object_in_force(cache, ns);
    add_guarantee(quota, +1);
    if (quota->object)
        return;
    move_namespace(cache, ns, NULL);
    vec_remove_value(&root->children, quota);
    free(map_remove(&cache->quotas, map_key(ns)));
}
