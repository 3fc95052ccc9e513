/* Turning HyperNodes into one topology key for each tier. A node's domain there is the highest HyperNode above it that
 * is of that tier or a lower one. A HyperNode contains only those of lower tiers, so a cycle leads nowhere.
 *
 * Patterns have to be tried on every name, so the work is done in small steps, and a node's verdicts are kept. */
#include <sys/param.h>

#include "cache/internal.h"
#include "cel/regex.h"

#define TIER_KEY "tier-%d HyperNode" /* No label's key has a space. */

enum {
    MOST_TIERS = 16,
    WORK_PER_COST = 10
};

struct resolved {
    const struct hyper_node *object; /* The cache's. */
    struct arena arena;
    const struct cel_regex **patterns; /* By member; the first `n_compiled` are set. */
    size_t n_compiled;
    const char *problem; /* If it has one, it has no members. */
    bool has_node_patterns;
    struct bitset tested, matched; /* Nodes, by those patterns. */
    struct bitset nodes;           /* All that are under it. */
};

struct hyper_nodes {
    struct map by_name;
    bool is_current, is_sorted;
    VEC(struct resolved *) order; /* By tier and name. */
    size_t next;                  /* In that order; */
    size_t member, candidate;     /* and how far that one has come. */
    struct node_index index;
    int32_t tiers[MOST_TIERS];
    size_t n_tiers;
};

static void begin_again(struct hyper_nodes *all)
{
    all->is_current = false;
    all->next = all->member = all->candidate = 0;
}

static void add_resolved(struct hyper_nodes *all, const struct hyper_node *object)
{
    struct resolved *added = xcalloc(1, sizeof(*added));
    added->object = object;
    added->patterns = arena_array(&added->arena, const struct cel_regex *, object->n_members);
    map_put(&all->by_name, map_key(object->meta.name), added);
}

static void free_resolved(struct resolved *resolved)
{
    arena_free(&resolved->arena);
    free(resolved->tested.words);
    free(resolved->matched.words);
    free(resolved->nodes.words);
    free(resolved);
}

static bool have_one_spec(const struct hyper_node *a, const struct hyper_node *b)
{
    bool is_same = a->tier == b->tier && a->n_members == b->n_members;
    for (size_t i = 0; is_same && i < a->n_members; i++)
        is_same = a->members[i].is_node == b->members[i].is_node && a->members[i].name == b->members[i].name &&
                  a->members[i].pattern == b->members[i].pattern && a->members[i].labels == b->members[i].labels;
    return is_same;
}

void hyper_nodes_follow_object(struct cache *cache, const struct object *before, const struct object *after)
{
    struct hyper_nodes *all = cache->derived.hyper_nodes;
    if (!all)
        return;
    struct resolved *known = before ? map_get(&all->by_name, map_key(before->name)) : NULL;
    if (known && after && have_one_spec(known->object, (const struct hyper_node *)after)) {
        known->object = (const struct hyper_node *)after;
        return;
    }
    if (known)
        free_resolved(map_remove(&all->by_name, map_key(before->name)));
    if (after)
        add_resolved(all, (const struct hyper_node *)after);
    all->is_sorted = false;
    all->order.count = 0;
    begin_again(all);
}

void hyper_nodes_follow_node(struct cache *cache, uint32_t slot)
{
    struct hyper_nodes *all = cache->derived.hyper_nodes;
    if (!all)
        return;
    begin_again(all);
    node_index_grow(&all->index, cache->n_slots);
    if (cache->by_slot[slot])
        return;
    node_index_remove_labels(&all->index, slot);
    map_for_each (struct resolved, each, &all->by_name) {
        if (slot / 64 < each->tested.n_words) {
            bitset_remove(each->tested, slot);
            bitset_remove(each->matched, slot);
        }
    }
}

void hyper_nodes_free(struct cache *cache)
{
    cleanup_free struct hyper_nodes *all = take_ptr(&cache->derived.hyper_nodes);
    if (!all)
        return;
    map_for_each (struct resolved, each, &all->by_name)
        free_resolved(each);
    map_free(&all->by_name);
    vec_free(&all->order);
    node_index_clear_labels(&all->index);
}

static int compare_resolved(const void *first, const void *second)
{
    const struct hyper_node *a = (*(struct resolved *const *)first)->object,
                            *b = (*(struct resolved *const *)second)->object;
    return a->tier != b->tier ? (a->tier > b->tier) - (a->tier < b->tier) : strcmp(a->meta.name, b->meta.name);
}

static void fit_to_slots(const struct cache *cache, struct bitset *set)
{
    if (set->n_words < cache->nodes.n_words)
        *set = (struct bitset){ xgrow(set->words, set->n_words, cache->nodes.n_words, sizeof(*set->words)),
                                cache->nodes.n_words };
}

static void set_problem(struct resolved *resolved, size_t member, const char *cause)
{
    resolved->problem = arena_printf(&resolved->arena, "HyperNode %s is left out for its pattern \"%.63s\": %s",
                                     resolved->object->meta.name, resolved->object->members[member].pattern, cause);
}

static void compile_next(struct cache *cache, struct resolved *resolved)
{
    size_t index = resolved->n_compiled++;
    const struct hyper_member *member = &resolved->object->members[index];
    const char *problem = NULL;
    int64_t cost = 0;
    if (member->pattern)
        resolved->patterns[index] = regex_compile(member->pattern, &resolved->arena, &problem, &cost);
    if (problem)
        set_problem(resolved, index, problem);
    resolved->has_node_patterns |= member->pattern && member->is_node;
    cache->work += WORK_PER_COST * cost;
}

static bool matches(struct cache *cache, struct resolved *resolved, size_t member, const char *name)
{
    int64_t cost = 0;
    int outcome = regex_match(resolved->patterns[member], name, &cost);
    if (outcome < 0)
        set_problem(resolved, member, "it takes too long to match");
    cache->work += WORK_PER_COST * cost;
    return outcome > 0;
}

/* Tries one pattern on the first node that has no verdict. False if all have one. */
static bool test_next_node(struct cache *cache, struct hyper_nodes *all, struct resolved *resolved)
{
    uint32_t word = 0, n_words = resolved->has_node_patterns ? cache->nodes.n_words : 0;
    while (word < n_words && !(cache->nodes.words[word] & ~resolved->tested.words[word]))
        word++;
    if (word == n_words)
        return false;
    uint32_t slot = word * 64 + (uint32_t)__builtin_ctzll(cache->nodes.words[word] & ~resolved->tested.words[word]);
    size_t member = all->candidate++;
    if (resolved->patterns[member] && resolved->object->members[member].is_node &&
        matches(cache, resolved, member, cache->by_slot[slot]->name))
        bitset_add(resolved->matched, slot);
    if (bitset_has(resolved->matched, slot) || all->candidate == resolved->object->n_members) {
        bitset_add(resolved->tested, slot);
        all->candidate = 0;
    }
    return true;
}

static void add_lower(struct cache *cache, struct resolved *resolved, const struct resolved *lower)
{
    if (lower && lower->object->tier < resolved->object->tier)
        bitset_unite(resolved->nodes, lower->nodes);
    cache->work += cache->nodes.n_words / 8;
}

/* False if that member needs more steps. */
static bool add_member(struct cache *cache, struct hyper_nodes *all, struct resolved *resolved, size_t index)
{
    const struct hyper_member *member = &resolved->object->members[index];
    if (!member->is_node && member->pattern && all->candidate < all->next) {
        const struct resolved *lower = all->order.items[all->candidate++];
        if (matches(cache, resolved, index, lower->object->meta.name))
            add_lower(cache, resolved, lower);
        return false;
    }
    const struct node_info *node = member->is_node && member->name ? cache_find_node(cache, member->name) : NULL;
    if (node)
        bitset_add(resolved->nodes, node->slot);
    if (!member->is_node && member->name)
        add_lower(cache, resolved, map_get(&all->by_name, map_key(member->name)));
    if (member->labels) {
        cleanup_arena struct arena scratch = { 0 };
        struct bitset selected = bitset_clone(&scratch, cache->nodes);
        cache_narrow_to_labels(cache, member->labels, selected, &scratch);
        bitset_unite(resolved->nodes, selected);
        cache->work += 20 + cache->nodes.n_words;
    }
    return true;
}

/* True once its nodes are known. `all->member` is 0 while its patterns are tried on nodes, and then counts from 1. */
static bool advance(struct cache *cache, struct hyper_nodes *all, struct resolved *resolved)
{
    fit_to_slots(cache, &resolved->tested);
    fit_to_slots(cache, &resolved->matched);
    fit_to_slots(cache, &resolved->nodes);
    if (resolved->problem) {
        bitset_clear(resolved->nodes);
        return true;
    }
    if (resolved->n_compiled < resolved->object->n_members) {
        compile_next(cache, resolved);
    } else if (all->member > resolved->object->n_members) {
        return true;
    } else if (all->member > 0 && add_member(cache, all, resolved, all->member - 1)) {
        all->member++;
        all->candidate = 0;
    } else if (all->member == 0 && !test_next_node(cache, all, resolved)) {
        bitset_copy(resolved->nodes, resolved->matched);
        all->member++;
    }
    return false;
}

static const char *tier_key(int32_t tier, struct arena *arena)
{
    return arena_atom(arena, arena_printf(arena, TIER_KEY, tier));
}

/* Of two HyperNodes of one tier that share a node, the first by name has it. */
static void index_tiers(struct cache *cache, struct hyper_nodes *all)
{
    cleanup_arena struct arena arena = { 0 };
    const struct hyper_node **above = arena_array(&arena, const struct hyper_node *, cache->n_slots);
    node_index_clear_labels(&cache->derived.combined);
    node_index_clear_labels(&all->index);
    node_index_grow(&all->index, cache->n_slots);
    all->n_tiers = 0;
    for (size_t i = 0; i < all->order.count && all->n_tiers < MOST_TIERS; i++) {
        const struct hyper_node *object = all->order.items[i]->object;
        bitset_for_each (slot, all->order.items[i]->nodes)
            above[slot] = above[slot] && above[slot]->tier == object->tier ? above[slot] : object;
        if (i + 1 < all->order.count && all->order.items[i + 1]->object->tier == object->tier)
            continue;
        const char *key = tier_key(all->tiers[all->n_tiers++] = object->tier, &arena);
        bitset_for_each (slot, cache->nodes)
            if (above[slot])
                node_index_add_label(&all->index, slot, (struct label){ key, above[slot]->meta.name });
        cache->work += 10 * (int64_t)cache->n_nodes;
    }
}

bool cache_advance_tiers(struct cache *cache)
{
    struct hyper_nodes *all = cache->derived.hyper_nodes;
    if (!all) {
        all = cache->derived.hyper_nodes = xcalloc(1, sizeof(*all));
        map_for_each (const struct stored_object, stored, &cache->objects[KIND_HYPER_NODE])
            add_resolved(all, (const struct hyper_node *)stored->object);
    }
    if (all->is_current)
        return true;
    cache->work += 4;
    if (!all->is_sorted) {
        map_for_each (struct resolved, each, &all->by_name)
            vec_push(&all->order, each);
        vec_sort(&all->order, compare_resolved);
        cache->work += 20 * (int64_t)all->order.count;
        all->is_sorted = true;
    } else if (all->next == all->order.count) {
        index_tiers(cache, all);
        all->is_current = true;
    } else if (advance(cache, all, all->order.items[all->next])) {
        all->next++;
        all->member = all->candidate = 0;
    }
    return all->is_current;
}

const struct label_key *hyper_nodes_topology(struct cache *cache, const char *key)
{
    return cache->derived.hyper_nodes ? node_index_topology(&cache->derived.hyper_nodes->index, key) : NULL;
}

/* INT32_MIN if no HyperNode has its tier's name. */
static int32_t highest_tier(const struct cache *cache, struct network_topology network)
{
    if (!network.tier_name)
        return network.highest_tier;
    int32_t lowest = INT32_MAX;
    map_for_each (const struct stored_object, stored, &cache->objects[KIND_HYPER_NODE]) {
        const struct hyper_node *each = (const struct hyper_node *)stored->object;
        lowest = each->tier_name == network.tier_name ? MIN(lowest, each->tier) : lowest;
    }
    return lowest == INT32_MAX ? INT32_MIN : MIN(lowest, network.highest_tier);
}

struct levels hyper_nodes_levels(const struct cache *cache, struct network_topology network, struct arena *arena)
{
    struct levels levels = { 0 };
    if (network.mode == TIERS_UNUSED)
        return levels;
    const struct hyper_nodes *all = cache->derived.hyper_nodes;
    int32_t highest = network.mode == TIERS_HARD ? highest_tier(cache, network) : INT32_MAX;
    size_t count = 0;
    while (all && count < all->n_tiers && all->tiers[count] <= highest)
        count++;
    if (network.mode == TIERS_HARD)
        levels.required = tier_key(count > 0 ? all->tiers[--count] : highest, arena);
    for (; levels.n_preferred < MIN(count, MOST_LEVELS); levels.n_preferred++)
        levels.preferred[levels.n_preferred] = tier_key(all->tiers[levels.n_preferred], arena);
    return levels;
}

const char *cache_describe_missing_tier(const struct cache *cache, struct network_topology network, struct arena *arena)
{
    const struct hyper_nodes *all = cache->derived.hyper_nodes;
    int32_t highest = highest_tier(cache, network);
    if (!all || all->n_tiers == 0)
        return "there is no HyperNode";
    if (highest == INT32_MIN && network.tier_name)
        return arena_printf(arena, "no HyperNode has the tierName \"%.63s\"", network.tier_name);
    return all->tiers[0] > highest ? arena_printf(arena, "no HyperNode has a tier of %d or lower", highest) : NULL;
}

const char *cache_hyper_node_problem(const struct cache *cache)
{
    if (cache->derived.hyper_nodes)
        vec_for_each (each, &cache->derived.hyper_nodes->order)
            if ((*each)->problem)
                return (*each)->problem;
    return NULL;
}
