/* Each Queue's share of the cluster, and whose turn it is.
 *
 * A parent divides its share of each resource. A child that says what it deserves gets that. The others divide the
 * rest, the highest priority first and then by weight, each getting at least its guarantee and at most what it wants.
 */
#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "cache/internal.h"
#include "cache/min_resources.h"

enum {
    BISECTIONS = 64
};

static int32_t priority_of(const struct quota *queue)
{
    return queue->queue ? queue->queue->priority : 0;
}

/* Pods that their Queue refuses would only keep others from taking their shares back. */
static amount_sum admissible_demand(const struct quota *queue, const char *resource)
{
    amount_sum demand = quota_demand(queue, resource), used = quota_used(queue, resource);
    if (demand <= used || queue->children.count > 0 || queue->pods.count == 0)
        return demand;
    cleanup_arena struct arena arena = { 0 };
    const struct pod_info *any = queue->pods.entries->value;
    return queue_problem(queue, pod_needs_its_queue(any->pod), &arena) ? used : demand;
}

/* Bottom up: what each could use, and the least that it must be left. */
static void survey(struct quota *queue, const char *resource)
{
    double wanted = (double)admissible_demand(queue, resource), least = 0;
    queue->has_guarantees = queue->queue && queue->queue->guarantee.count > 0;
    vec_for_each (child, &queue->children) {
        survey(*child, resource);
        wanted += (*child)->division.wanted - (double)quota_demand(*child, resource);
        least += (*child)->division.least;
        queue->has_guarantees |= (*child)->has_guarantees;
    }
    const struct amount *deserved = queue_deserved(queue, resource);
    double limit = (double)quota_limit(queue, resource);
    least = deserved ? fmin((double)deserved->amount, wanted) : least;
    queue->division.least = fmin(fmax(least, (double)quota_guarantee(queue, resource)), limit);
    queue->division.wanted = fmax(fmin(wanted, limit), queue->division.least);
}

/* Gives each its part at that amount for each unit of weight. Returns what that takes beyond their least. */
static double give_at(struct quota **queues, size_t count, double level)
{
    double given = 0;
    for (struct quota **each = queues; each < queues + count; each++) {
        double by_weight = level * ((*each)->queue ? (*each)->queue->weight : 1);
        by_weight = by_weight < (*each)->division.wanted ? by_weight : (*each)->division.wanted;
        (*each)->division.given = by_weight > (*each)->division.least ? by_weight : (*each)->division.least;
        given += (*each)->division.given - (*each)->division.least;
    }
    return given;
}

/* Returns what is left. */
static double divide_by_weight(struct cache *cache, struct quota **queues, size_t count, double spare)
{
    double all = give_at(queues, count, INFINITY), low = 0, high = 0;
    if (all <= spare)
        return spare - all;
    for (size_t i = 0; i < count; i++)
        high = fmax(high, queues[i]->division.wanted);
    for (int i = 0; i < BISECTIONS && (high - low) > 1e-9 * high; i++) {
        double middle = (low + high) / 2;
        *(give_at(queues, count, middle) > spare ? &high : &low) = middle;
        cache->work += (int64_t)count / 4;
    }
    give_at(queues, count, high);
    return 0;
}

static int by_priority(const void *first, const void *second)
{
    int32_t a = priority_of(*(struct quota *const *)first), b = priority_of(*(struct quota *const *)second);
    return (a < b) - (a > b);
}

/* A Queue that says what it deserves is never over its share of anything else. */
static amount_sum share_of(const struct quota *queue, const char *resource)
{
    const struct usage *usage = map_get(&queue->usage, map_key(resource));
    bool is_exempt =
        queue->parent && queue->queue && queue->queue->deserved.count > 0 && !queue_deserved(queue, resource);
    amount_sum given = (amount_sum)floor(queue->division.given);
    return is_exempt && usage ? MAX(given, usage->demand + usage->leaving) : given;
}

/* Top down. True if any share has changed. */
static bool divide(struct cache *cache, struct quota *queue, const char *resource)
{
    amount_sum change = share_of(queue, resource) - quota_min(queue, resource);
    quota_add_alone(queue, &(struct usage){ resource, .min = change }, +1);
    VEC(struct quota *) by_weight = { 0 };
    double spare = queue->division.given;
    bool are_alike = true;
    vec_for_each (child, &queue->children) {
        const struct amount *deserved = queue_deserved(*child, resource);
        spare -= (*child)->division.least;
        if (deserved)
            (*child)->division.given =
                fmax(fmin((double)deserved->amount, (double)quota_limit(*child, resource)), (*child)->division.least);
        else
            vec_push(&by_weight, *child);
        are_alike &= priority_of(*child) == priority_of(queue->children.items[0]);
    }
    if (!are_alike)
        vec_sort(&by_weight, by_priority);
    for (size_t first = 0, end = 0; first < by_weight.count; first = end) {
        while (end < by_weight.count && priority_of(by_weight.items[end]) == priority_of(by_weight.items[first]))
            end++;
        spare = divide_by_weight(cache, by_weight.items + first, end - first, fmax(spare, 0));
    }
    vec_free(&by_weight);
    bool has_changed = change != 0;
    vec_for_each (child, &queue->children)
        has_changed |= divide(cache, *child, resource);
    cache->work += 20;
    return has_changed;
}

/* What the Queues have, and what is free on the nodes that jobs are meant for. */
static double capacity_of(struct cache *cache, const struct quota *root, const char *resource, struct bitset nodes)
{
    const struct column *column = columns_find(&cache->columns, resource);
    amount_sum sum = quota_used(root, resource);
    if (column)
        bitset_for_each (slot, nodes)
            sum += MAX(column_free(column, slot), 0);
    cache->work += column ? cache->n_nodes / 8 : 0;
    return (double)sum;
}

static bool has_borrowers(const struct cache *cache, const char *resource)
{
    map_for_each (const struct quota, queue, &cache->queues)
        if (queue->n_borrowed > 0 && quota_idle(queue, resource) < 0)
            return true;
    return false;
}

/* A job that starts with one pod, such as a Spark driver, wants all of its minResources before the others exist. */
static void count_pods_to_come(struct cache *cache, int sign)
{
    map_for_each (const struct gang, gang, &cache->gangs) {
        struct amounts all = gang->root.terms.minimum == 1 ? gang_min_resources(gang) : (struct amounts){ 0 };
        const struct pod_info *any = all.count > 0 && gang->members.count > 0 ? gang->members.entries->value : NULL;
        for (size_t i = 0; any && any->quota && any->quota->is_queue && i < all.count; i++) {
            struct usage left = { all.items[i].resource, .demand = all.items[i].amount };
            for (uint32_t j = 0; left.demand > 0 && j < gang->members.count; j++, cache->work++)
                left.demand -=
                    requests_amount(((struct pod_info *)gang->members.entries[j].value)->pod->requests, left.resource);
            if (left.demand > 0 && !string_equals(left.resource, RESOURCE_PODS))
                quota_add(any->quota, &left, sign);
        }
    }
    cache->work += cache->gangs.count;
}

void cache_update_shares(struct cache *cache)
{
    if (!cache->are_shares_stale)
        return;
    cache->are_shares_stale = false;
    queues_drop_unused(cache);
    struct quota *root = (struct quota *)cache_root_queue(cache);
    if (!root)
        return;
    cleanup_arena struct arena arena = { 0 };
    struct bitset nodes = cache_worker_nodes(cache, &arena);
    count_pods_to_come(cache, +1);
    const char **resources = arena_array(&arena, const char *, root->usage.count);
    size_t count = 0;
    map_for_each (const struct usage, usage, &root->usage)
        if (usage->min > 0 || map_get(&cache->columns.by_resource, map_key(usage->resource)))
            resources[count++] = arena_atom(&arena, usage->resource);
    bool may_matter = false;
    for (size_t i = 0; i < count; i++) {
        double capacity = capacity_of(cache, root, resources[i], nodes);
        bool has_grown = capacity > (double)quota_min(root, resources[i]);
        survey(root, resources[i]);
        root->division.given = capacity;
        bool has_changed = divide(cache, root, resources[i]);
        may_matter |= (has_grown && root->has_guarantees) || (has_changed && has_borrowers(cache, resources[i]));
    }
    count_pods_to_come(cache, -1);
    if (may_matter)
        cache_notify(cache, (struct change){ .what = CHANGE_QUOTA_SHARES });
}

/* A share by weight is cut to demand, so it is used in full wherever the Queue has all that it wants. */
static bool bears_on_turn(const struct quota *quota, const struct usage *usage)
{
    if (quota->queue && quota->queue->deserved.count > 0)
        return queue_deserved(quota, usage->resource) != NULL;
    return !quota->is_queue || usage->used > usage->min || usage->used < usage->demand;
}

static void clear_held(const struct map *quotas)
{
    map_for_each (struct quota, quota, quotas) {
        map_for_each (struct usage, usage, &quota->usage) {
            quota->knows_share_used &= usage->held == 0;
            usage->held = 0;
        }
    }
}

void cache_clear_held(struct cache *cache)
{
    clear_held(&cache->queues);
    clear_held(&cache->quotas);
    cache->work += 2 * (int64_t)(cache->queues.count + cache->quotas.count);
}

void quota_add_held(const struct quota *quota, const char *resource, amount_sum amount)
{
    for (struct quota *each = (struct quota *)quota; each && each->parent; each = each->parent) {
        struct usage *usage = map_get(&each->usage, map_key(resource));
        if (usage)
            usage->held += amount;
        each->knows_share_used = false;
    }
}

amount_sum quota_share_left(const struct quota *quota, const char *resource)
{
    const struct usage *usage = map_get(&quota->usage, map_key(resource));
    return usage ? usage->min - usage->used - usage->held : 0;
}

/* Without any min, the less that it uses the better. */
/* The largest fraction of its min that it uses or holds of any resource. */
static double quota_share_used(const struct quota *quota)
{
    struct quota *kept = (struct quota *)quota;
    if (quota->knows_share_used)
        return quota->share_used;
    kept->share_used = 0;
    map_for_each (const struct usage, usage, &quota->usage)
        if (bears_on_turn(quota, usage))
            kept->share_used =
                fmax(kept->share_used, (double)(usage->used + usage->held) / fmax((double)usage->min, 0.5));
    kept->knows_share_used = true;
    return quota->share_used;
}

static const struct quota *child_towards(const struct quota *ancestor, const struct quota *quota)
{
    while (quota != ancestor && quota->parent != ancestor)
        quota = quota->parent;
    return quota;
}

/* Two teams of different departments are served as their departments are. */
int quota_compare_turns(const struct quota *a, const struct quota *b)
{
    if (priority_of(a) != priority_of(b))
        return priority_of(a) > priority_of(b) ? -1 : 1;
    const struct quota *common = a->parent == b->parent ? a->parent : quota_common_ancestor(a, b);
    const struct quota *first = child_towards(common, a), *second = child_towards(common, b);
    if (priority_of(first) != priority_of(second))
        return priority_of(first) > priority_of(second) ? -1 : 1;
    double one = quota_share_used(first), other = quota_share_used(second);
    if (one == other) {
        one = quota_share_used(a);
        other = quota_share_used(b);
    }
    return (one > other) - (one < other);
}

const struct amount *queue_deserved(const struct quota *queue, const char *resource)
{
    return queue->queue ? amounts_find(queue->queue->deserved, resource) : NULL;
}
