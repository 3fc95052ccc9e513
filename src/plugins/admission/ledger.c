#include "plugins/admission/ledger.h"

#include <sys/param.h>

#include "base/text.h"
#include "cache/min_resources.h"

/* Of one resource. */
struct balance {
    const char *resource;
    amount_sum promised, elastic;
    amount_sum guaranteed_below; /* To the children. */

    uint64_t division_round;
    amount_sum deserved_below; /* By the children that use it and say what they deserve. */
    int64_t weight_below;      /* Of the other children that use it. */

    uint64_t size_round; /* The rest is for the root. */
    amount_sum size;     /* Of the cluster. */
    amount_sum capacity; /* Less what pods outside the Queues take. */
};

struct account {
    const char *name;
    struct account *parent;
    struct map balances; /* By resource. */
};

static struct account *account_of(struct ledger *ledger, const char *name)
{
    struct account *account = map_get(&ledger->accounts, map_key(name));
    if (account)
        return account;
    const struct quota *queue = cache_find_queue(ledger->cache, name);
    account = arena_new(&ledger->arena, struct account);
    account->name = arena_atom(&ledger->arena, name);
    if (!string_equals(name, ROOT_QUEUE))
        account->parent = account_of(ledger, queue ? queue->parent->name : arena_atom(&ledger->arena, ROOT_QUEUE));
    map_put(&ledger->accounts, map_key(name), account);
    return account;
}

/* A Queue that has neither an object nor a pod is not in the cache. */
static const struct quota *queue_of(const struct ledger *ledger, const struct account *account)
{
    static const struct quota idle = { .is_queue = true };
    const struct quota *queue = cache_find_queue(ledger->cache, account->name);
    return queue ? queue : &idle;
}

static struct balance *balance_of(struct ledger *ledger, struct account *account, const char *resource)
{
    struct balance *balance = map_get(&account->balances, map_key(resource));
    if (balance)
        return balance;
    balance = arena_new(&ledger->arena, struct balance);
    balance->resource = arena_atom(&ledger->arena, resource);
    vec_for_each (child, &queue_of(ledger, account)->children)
        balance->guaranteed_below += quota_guarantee(*child, resource);
    map_put(&account->balances, map_key(resource), balance);
    return balance;
}

void ledger_clear(struct ledger *ledger)
{
    map_for_each (struct account, account, &ledger->accounts)
        map_free(&account->balances);
    map_free(&ledger->accounts);
    arena_free(&ledger->arena);
}

/* ---- Charges */

void ledger_remove(struct charge *charge)
{
    for_each_upwards (account, charge->account) {
        vec_for_each (item, &charge->items) {
            struct balance *balance = map_get(&account->balances, map_key(item->resource));
            balance->promised -= item->promised;
            balance->elastic -= item->elastic;
        }
    }
    vec_free(&charge->items);
    charge->account = NULL;
}

static struct charge_item *item_of(struct charge *charge, struct map *positions, const char *resource)
{
    if (!map_get(positions, map_key(resource))) {
        vec_push(&charge->items, (struct charge_item){ .resource = resource });
        map_count(positions, map_key(resource), (int)charge->items.count);
    }
    return &charge->items.items[(intptr_t)map_get(positions, map_key(resource)) - 1];
}

static void add_placed_members(struct cache *cache, struct charge *charge, struct map *positions,
                               const struct gang *gang)
{
    map_for_each (const struct pod_info, member, &gang->members) {
        const struct requests *requests = member->pod->requests;
        for (size_t i = 0; member->node && i < requests->count; i++)
            item_of(charge, positions, requests->items[i].resource)->elastic += requests->items[i].amount;
        cache->work += 1 + (int64_t)requests->count;
    }
}

void ledger_charge(struct ledger *ledger, struct charge *charge, const struct volcano_pod_group *group)
{
    ledger_remove(charge);
    struct group_progress progress = cache_group_progress(ledger->cache, group);
    cleanup(map_free) struct map positions = { 0 };
    if (progress.gang)
        add_placed_members(ledger->cache, charge, &positions, progress.gang);
    struct amounts least = group->base.terms.room;
    for (const struct amount *each = least.items; each < least.items + least.count; each++) {
        struct charge_item *item = item_of(charge, &positions, each->resource);
        /* A group that is finishing makes no more pods. */
        item->promised = progress.run.succeeded > 0 ? 0 : MAX(each->amount - item->elastic, 0);
        item->elastic = MAX(item->elastic - each->amount, 0);
    }
    charge->account = account_of(ledger, group->base.terms.queue);
    for_each_upwards (account, charge->account) {
        vec_for_each (item, &charge->items) {
            struct balance *balance = balance_of(ledger, account, item->resource);
            balance->promised += item->promised;
            balance->elastic += item->elastic;
        }
    }
}

/* ---- The rule, in one resource */

struct check {
    struct ledger *ledger;
    const char *resource;
    int64_t wanted;
    const struct balance *cluster;
};

/* Volcano's default, which lets some pods wait for nodes where an autoscaler sees them. */
static amount_sum overcommitted(amount_sum size)
{
    return size + size / 5;
}

static const struct balance *measure_cluster(struct ledger *ledger, struct account *root, const char *resource)
{
    struct balance *balance = balance_of(ledger, root, resource);
    if (balance->size_round == ledger->round)
        return balance;
    cleanup_arena struct arena arena = { 0 };
    const struct column *column = columns_find(&ledger->cache->columns, resource);
    struct bitset nodes = cache_worker_nodes(ledger->cache, &arena);
    balance->size = 0;
    balance->capacity = quota_used(queue_of(ledger, root), resource);
    if (column) {
        bitset_for_each (slot, nodes) {
            balance->size += column->allocatable[slot];
            balance->capacity += MAX(column_free(column, slot), 0);
        }
    }
    balance->size = MAX(balance->size, balance->capacity);
    balance->size_round = ledger->round;
    ledger->cache->work += ledger->cache->n_nodes / 4;
    return balance;
}

/* What its pods use, but for those that are leaving and those beyond their group's minResources. */
static amount_sum firmly_used(const struct check *check, struct account *account)
{
    const struct quota *queue = queue_of(check->ledger, account);
    amount_sum staying = quota_min(queue, check->resource) - quota_soon_idle(queue, check->resource);
    return MAX(staying - balance_of(check->ledger, account, check->resource)->elastic, 0);
}

static amount_sum total_with_group(const struct check *check, struct account *account)
{
    return check->wanted + firmly_used(check, account) + balance_of(check->ledger, account, check->resource)->promised;
}

static amount_sum ceiling_of(const struct check *check, struct account *account)
{
    const struct quota *queue = queue_of(check->ledger, account);
    amount_sum size = check->cluster->size, ceiling = INT64_MAX;
    if (account->parent)
        ceiling = ceiling_of(check, account->parent) + quota_guarantee(queue, check->resource) -
                  balance_of(check->ledger, account->parent, check->resource)->guaranteed_below;
    else if (check->ledger->limits_to_cluster) /* A group that is too large could not wait for others to finish. */
        ceiling = check->wanted > size ? overcommitted(size) : size;
    return MAX(MIN(ceiling, quota_limit(queue, check->resource)), 0);
}

static int32_t weight_of(const struct quota *queue)
{
    return queue->queue ? queue->queue->weight : 1;
}

static const struct balance *survey_children(const struct check *check, struct account *account)
{
    struct balance *balance = balance_of(check->ledger, account, check->resource);
    if (balance->division_round == check->ledger->round)
        return balance;
    balance->division_round = check->ledger->round;
    balance->deserved_below = balance->weight_below = 0;
    vec_for_each (child, &queue_of(check->ledger, account)->children) {
        const struct amount *deserved = queue_deserved(*child, check->resource);
        amount_sum demand = quota_demand(*child, check->resource);
        balance->deserved_below += deserved ? MIN(deserved->amount, demand) : 0;
        balance->weight_below += !deserved && demand > 0 ? weight_of(*child) : 0;
        check->ledger->cache->work += 3;
    }
    return balance;
}

/* The least that its share will be once the group has pods. Shares follow demand, and the group may have none yet. */
static amount_sum share_to_come(const struct check *check, struct account *account)
{
    const struct quota *queue = queue_of(check->ledger, account);
    const struct amount *deserved = queue_deserved(queue, check->resource);
    if (!account->parent || deserved)
        return account->parent ? deserved->amount : check->cluster->capacity;
    const struct balance *siblings = survey_children(check, account->parent);
    int64_t weights = siblings->weight_below + (quota_demand(queue, check->resource) > 0 ? 0 : weight_of(queue));
    amount_sum by_weight =
        (share_to_come(check, account->parent) - siblings->deserved_below) * weight_of(queue) / weights;
    amount_sum known = MAX(quota_min(queue, check->resource), quota_guarantee(queue, check->resource));
    return MAX(by_weight, known);
}

static amount_sum used_below_priority(const struct check *check, struct account *account, int32_t priority)
{
    struct cache *cache = check->ledger->cache;
    const struct quota *queue = cache_find_queue(cache, account->name);
    if (!queue || !quota_holds_lower_priority(cache, queue, priority))
        return 0;
    amount_sum sum = 0, firm = firmly_used(check, account);
    cleanup(map_free) struct map sums = { 0 };
    map_put(&sums, map_key(check->resource), &sum);
    quota_sum_lower_priority(cache, queue, priority, &sums);
    return MIN(sum, firm);
}

/* Pods that the group might evict do not count, or a full cluster would rule out preempting and reclaiming. */
static bool fits_cluster(const struct check *check, struct account *leaf, struct account *root, int32_t priority)
{
    const struct balance *cluster = check->cluster;
    amount_sum over = total_with_group(check, root) + cluster->size - cluster->capacity - overcommitted(cluster->size);
    if (over > 0)
        over -= used_below_priority(check, leaf, priority);
    return over <= 0 || (over <= firmly_used(check, root) - firmly_used(check, leaf) &&
                         total_with_group(check, leaf) <= share_to_come(check, leaf));
}

static struct excess check_resource(struct ledger *ledger, struct account *leaf, struct amount wanted, int32_t priority)
{
    struct check check = { ledger, wanted.resource, .wanted = wanted.amount };
    struct excess excess = { wanted.resource, .wanted = wanted.amount };
    struct account *root = leaf;
    for_each_upwards (account, leaf) {
        root = account;
        excess.queue = account->name;
        excess.amount = clamp_to_int64(quota_limit(queue_of(ledger, account), wanted.resource));
        if (excess.amount != INT64_MAX && total_with_group(&check, account) > excess.amount)
            return excess;
        ledger->cache->work += 20;
    }
    check.cluster = measure_cluster(ledger, root, wanted.resource);
    excess.limit = PAST_CLUSTER;
    excess.amount = clamp_to_int64(check.cluster->size);
    if (ledger->limits_to_cluster && !fits_cluster(&check, leaf, root, priority))
        return excess;
    excess.limit = PAST_CEILING;
    for (struct account *account = leaf; account != root; account = account->parent) {
        excess.queue = account->name;
        excess.amount = clamp_to_int64(ceiling_of(&check, account));
        if (total_with_group(&check, account) > excess.amount)
            return excess;
    }
    return (struct excess){ 0 };
}

struct excess ledger_check(struct ledger *ledger, const struct volcano_pod_group *group, int32_t priority)
{
    struct account *leaf = account_of(ledger, group->base.terms.queue);
    struct amounts least = group->base.terms.room;
    struct excess first = { 0 };
    for (const struct amount *each = least.items; each < least.items + least.count; each++) {
        if (each->amount == 0 || each->resource == ledger->cache->columns.pods->resource) /* No Queue counts pods. */
            continue;
        struct excess excess = check_resource(ledger, leaf, *each, priority);
        if (excess.resource && excess.limit == PAST_CAPABILITY) /* It goes first, since no new node would help. */
            return excess;
        first = first.resource ? first : excess;
    }
    return first;
}

/* It gives no usage, or every pod that came or went would outdate the conditions of all that wait. */
const char *excess_describe(struct excess excess, struct arena *arena)
{
    const char *amount = amount_describe(excess.resource, excess.amount, true, arena);
    const char *limit =
        excess.limit == PAST_CAPABILITY ? arena_printf(arena, "the capability of queue %s (%s)", excess.queue, amount)
        : excess.limit == PAST_CLUSTER
            ? arena_printf(arena, "1.2 times what the cluster has (%s)", amount)
            : arena_printf(arena, "what the cluster and other queues' guarantees leave to queue %s (%s)", excess.queue,
                           amount);
    amount_sum most = excess.limit == PAST_CLUSTER ? overcommitted(excess.amount) : excess.amount;
    bool is_too_large = excess.wanted > most;
    return arena_printf(arena, "its minResources (%.253s: %s)%s exceed %s%s", excess.resource,
                        amount_describe(excess.resource, excess.wanted, true, arena),
                        is_too_large ? "" : ", with what is in use or promised,", limit,
                        is_too_large && excess.limit == PAST_CLUSTER
                            ? "; if an autoscaler is to add the nodes, turn off limitToCluster in PodGroupAdmission"
                            : "");
}
