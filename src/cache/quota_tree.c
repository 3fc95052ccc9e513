/* The shape of the trees of quotas, and which quota each pod is in. */
#include "base/atom.h"
#include "base/text.h"
#include "cache/internal.h"

const struct quota *cache_find_queue(const struct cache *cache, const char *name)
{
    return map_get(&cache->queues, map_key(name));
}

const struct quota *cache_root_queue(const struct cache *cache)
{
    return cache->queues.count > 0 ? quota_root(cache->queues.entries->value) : NULL;
}

static struct quota *create_quota(const char *name, struct quota *parent, bool is_queue)
{
    struct quota *quota = xmalloc(sizeof(*quota));
    *quota = (struct quota){ .parent = parent,
                             .name = atom_ref(name),
                             .is_queue = is_queue,
                             .lowest_priority = INT32_MAX,
                             .knows_lowest_priority = true };
    if (parent)
        vec_push(&parent->children, quota);
    return quota;
}

/* The copy of a pod that has left is in no index. */
static void destroy_quota(struct cache *cache, struct quota *quota)
{
    list_for_each (struct reservation, held, &cache->reservations, link)
        if (held->pod->quota == quota)
            held->pod->quota = NULL;
    cache->reservations_version++;
    cleanup_free void **left = map_values(&quota->usage);
    for (void **usage = left; *usage; usage++)
        quota_add_alone(
            quota, &(struct usage){ ((struct usage *)*usage)->resource, .min = ((struct usage *)*usage)->min }, -1);
    if (quota->parent)
        vec_remove_value(&quota->parent->children, quota);
    vec_free(&quota->children);
    atom_unref(quota->name);
    free(quota);
}

static struct quota *find_or_add_queue(struct cache *cache, const char *name)
{
    struct quota *queue = map_get(&cache->queues, map_key(name));
    if (queue)
        return queue;
    const char *root = atom_get(ROOT_QUEUE);
    queue = create_quota(name, name == root ? NULL : find_or_add_queue(cache, root), true);
    atom_unref(root);
    map_put(&cache->queues, map_key(name), queue);
    return queue;
}

void queues_drop_unused(struct cache *cache)
{
    for (uint32_t i = cache->queues.count; i-- > 0;) {
        struct quota *queue = i < cache->queues.count ? cache->queues.entries[i].value : NULL;
        for (struct quota *parent; queue && !queue->queue && queue->pods.count + queue->children.count == 0;
             queue = parent) {
            parent = queue->parent;
            destroy_quota(cache, map_remove(&cache->queues, map_key(queue->name)));
        }
    }
}

/* ---- Pods */

static const char *queue_named_by(const struct cache *cache, const struct pod *pod)
{
    const struct membership *membership = pod->constraints->membership;
    bool may_have_one = membership && membership->kind == KIND_VOLCANO_POD_GROUP;
    return string_or(may_have_one ? cache_terms_named_by(cache, pod).queue : NULL, pod->constraints->queue);
}

bool pod_needs_its_queue(const struct pod *pod)
{
    const struct membership *membership = pod->constraints->membership;
    return pod->constraints->needs_queue || (membership && membership->kind == KIND_VOLCANO_POD_GROUP);
}

/* The default Queue is where pods land that nobody has assigned, so their namespace's quota says more. */
static const char *deciding_queue(const struct cache *cache, const struct pod *pod)
{
    const char *name = queue_named_by(cache, pod);
    return name && cache_find_quota(cache, pod->meta.ns) && string_equals(name, DEFAULT_QUEUE) ? NULL : name;
}

const struct quota *cache_quota_of(const struct cache *cache, const struct pod *pod)
{
    const char *name = deciding_queue(cache, pod);
    return name ? cache_find_queue(cache, name) : cache_find_quota(cache, pod->meta.ns);
}

static struct quota *choose_quota(struct cache *cache, const struct pod *pod)
{
    const char *name = deciding_queue(cache, pod);
    return name ? find_or_add_queue(cache, name) : (struct quota *)cache_find_quota(cache, pod->meta.ns);
}

static void count_in_queue(struct cache *cache, struct pod_info *entry, int sign)
{
    if (!entry->quota || !entry->quota->is_queue)
        return;
    if (sign > 0)
        map_put(&entry->quota->pods, map_key(entry), entry);
    else
        map_remove(&entry->quota->pods, map_key(entry));
    const struct pod *pod = entry->pod;
    for (size_t i = 0; !pod->meta.deleting && pod->constraints->n_gates == 0 && i < pod->requests->count; i++)
        quota_add(entry->quota,
                  &(struct usage){ pod->requests->items[i].resource, .demand = pod->requests->items[i].amount }, sign);
    cache->are_shares_stale = true;
}

void quotas_leave(struct cache *cache, struct pod_info *entry)
{
    count_in_queue(cache, entry, -1);
}

/* A pod keeps its Queue while it terminates, and if its group goes before it does. */
void quotas_join(struct cache *cache, struct pod_info *entry)
{
    const struct membership *membership = entry->pod->constraints->membership;
    bool has_lost_group = membership && membership->kind == KIND_VOLCANO_POD_GROUP && entry->pod->node_name &&
                          !cache_terms_named_by(cache, entry->pod).queue;
    if (!has_lost_group || !entry->quota || !entry->quota->is_queue)
        entry->quota = choose_quota(cache, entry->pod);
    count_in_queue(cache, entry, +1);
}

static void take_out(struct pod_info *entry, void *cache)
{
    if (entry->node && entry->quota)
        quotas_charge(cache, entry, -1);
    quotas_leave(cache, entry);
}

static void put_back(struct pod_info *entry, void *context)
{
    struct cache *cache = context;
    const struct quota *before = entry->quota;
    quotas_join(cache, entry);
    if (entry->node && entry->quota)
        quotas_charge(cache, entry, +1);
    cache->reservations_version += entry->reservation != NULL;
    if (entry->pending && entry->quota != before)
        cache_notify(cache, (struct change){ .what = CHANGE_QUOTA_MOVED, .pod_after = entry->pod });
}

void quotas_follow_gang(struct cache *cache, const struct gang *gang)
{
    const char *name = gang->root.terms.queue;
    const struct pod *moved = NULL;
    map_for_each (struct pod_info, entry, &gang->members) {
        if (!name || (entry->quota && entry->quota->is_queue && entry->quota->name == name))
            continue;
        const struct quota *before = entry->quota;
        take_out(entry, cache);
        put_back(entry, cache);
        moved = entry->node && before && entry->quota != before ? entry->pod : moved;
    }
    cache->are_shares_stale |= name && gang->root.terms.room.count > 0;
    if (moved)
        cache_notify(cache, (struct change){ .what = CHANGE_QUOTA_RELEASED, .pod_before = moved });
}

struct visit {
    const char *ns;
    void (*each)(struct pod_info *entry, void *context);
    void *context;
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

void quota_visit_pods(const struct cache *cache, const struct quota *quota,
                      void (*each)(struct pod_info *entry, void *context), void *context)
{
    if (!quota->is_queue)
        visit_namespace(cache, (struct visit){ quota->name, each, context });
    map_for_each (struct pod_info, entry, &quota->pods)
        each(entry, context);
}

/* ---- ElasticQuotas */

static const struct elastic_quota *object_in_force(const struct cache *cache, const char *ns)
{
    const struct elastic_quota *oldest = NULL;
    map_for_each (const struct elastic_quota, each, cache_find_group(cache, KIND_ELASTIC_QUOTA, name_key(ns, NULL)))
        if (!oldest || each->meta.created < oldest->meta.created ||
            (each->meta.created == oldest->meta.created && strcmp(each->meta.name, oldest->meta.name) < 0))
            oldest = each;
    return oldest;
}

static void add_min(struct quota *quota, int sign)
{
    for (size_t i = 0; quota->object && i < quota->object->min.count; i++)
        quota_add(quota,
                  &(struct usage){ quota->object->min.items[i].resource, .min = quota->object->min.items[i].amount },
                  sign);
}

/* Gives the namespace that quota, or none. */
static void move_namespace(struct cache *cache, const char *ns, struct quota *quota)
{
    visit_namespace(cache, (struct visit){ ns, take_out, cache });
    if (quota)
        map_put(&cache->quotas, map_key(ns), quota);
    else
        map_remove(&cache->quotas, map_key(ns));
    visit_namespace(cache, (struct visit){ ns, put_back, cache });
    list_for_each (struct reservation, held, &cache->reservations, link)
        if (held->pod->pod->meta.ns == ns)
            quotas_choose_for_copy(cache, held->pod);
}

void quotas_choose_for_copy(struct cache *cache, struct pod_info *entry)
{
    if (!entry->pending && cache_find_pod(cache, entry->pod->meta.uid) != entry)
        entry->quota = (struct quota *)cache_quota_of(cache, entry->pod);
}

void quotas_follow_objects(struct cache *cache, const char *ns)
{
    struct quota *quota = map_get(&cache->quotas, map_key(ns));
    bool is_new = !quota;
    quota = is_new ? create_quota(ns, &cache->root_quota, false) : quota;
    add_min(quota, -1);
    quota->object = object_in_force(cache, ns);
    add_min(quota, +1);
    if (is_new || !quota->object)
        move_namespace(cache, ns, quota->object ? quota : NULL);
    if (!quota->object)
        destroy_quota(cache, quota);
}

/* ---- Queues */

static size_t height_of(const struct quota *quota)
{
    size_t height = 0;
    vec_for_each (child, &quota->children) {
        size_t own = height_of(*child) + 1;
        height = own > height ? own : height;
    }
    return height;
}

static bool can_adopt(const struct quota *parent, const struct quota *child)
{
    size_t depth = height_of(child);
    for_each_upwards (each, parent)
        if (each == child || ++depth >= DEEPEST_QUEUE)
            return false;
    return true;
}

static void count_above(struct quota *queue, int sign)
{
    map_for_each (const struct usage, usage, &queue->usage)
        quota_add(queue->parent, &(struct usage){ usage->resource, 0, usage->used, usage->leaving, usage->demand, 0 },
                  sign);
    for_each_upwards (above, queue->parent)
        above->n_borrowers += sign * (queue->n_borrowers + (queue->n_borrowed > 0));
}

static void move_under_parent(struct cache *cache, struct quota *queue)
{
    struct quota *root = (struct quota *)quota_root(queue);
    struct quota *parent = queue->queue ? find_or_add_queue(cache, queue->queue->parent) : root;
    cache->n_misplaced_queues -= queue->is_misplaced;
    queue->is_misplaced = queue != root && !can_adopt(parent, queue);
    cache->n_misplaced_queues += queue->is_misplaced;
    parent = queue->is_misplaced ? root : parent;
    if (queue == root || parent == queue->parent)
        return;
    count_above(queue, -1);
    vec_remove_value(&queue->parent->children, queue);
    queue->parent = parent;
    vec_push(&parent->children, queue);
    count_above(queue, +1);
}

void queues_follow_object(struct cache *cache, const struct object *before, const struct object *after)
{
    struct quota *queue = find_or_add_queue(cache, (after ? after : before)->name);
    queue->queue = (const struct volcano_queue *)after;
    if (queue_terms_equal((const struct volcano_queue *)before, queue->queue))
        return;
    queue->knows_share_used = false;
    move_under_parent(cache, queue);
    for (uint32_t i = 0; cache->n_misplaced_queues > 0 && i < cache->queues.count; i++)
        if (((struct quota *)cache->queues.entries[i].value)->is_misplaced)
            move_under_parent(cache, cache->queues.entries[i].value);
    cache->are_shares_stale = true;
}

const char *queue_problem(const struct quota *queue, bool must_exist, struct arena *arena)
{
    if (queue->children.count > 0 && (queue->queue || must_exist))
        return arena_printf(arena, "queue %s has queues below it, and only the lowest take jobs", queue->name);
    for_each_upwards (each, queue) {
        bool is_implied = !each->parent || string_equals(each->name, DEFAULT_QUEUE) || (each == queue && !must_exist);
        if (!each->queue && !is_implied)
            return arena_printf(arena, "queue %.253s does not exist", each->name);
        if (each->is_misplaced)
            return arena_printf(arena, "the parents of queue %s form a cycle, or more than %d levels", each->name,
                                DEEPEST_QUEUE);
        if (each->queue && !each->queue->is_open)
            return arena_printf(arena, "queue %s is not open", each->name);
        if (each->queue && each->queue->unsupported)
            return arena_printf(arena, "queue %s has %s, which Berth does not support", each->name,
                                each->queue->unsupported);
    }
    return NULL;
}
