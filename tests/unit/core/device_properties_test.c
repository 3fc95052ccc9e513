/* Seeded: the search with its shortcuts against a plain one, and nothing given twice or overdrawn under faults. */
#include "core/device_rig.h"
#include "core/teams.h"

enum {
    MOST_DEVICES = 7,
    MOST_REQUESTS = 3
};

struct ask {
    char model; /* 0 for any. */
    int count;
};

struct puzzle {
    char models[MOST_DEVICES];
    int buses[MOST_DEVICES], n_devices;
    struct ask asks[MOST_REQUESTS][2];
    bool on_one_bus[MOST_REQUESTS];
    int n_requests;
};

static int below(uint64_t *random, int bound)
{
    return (int)(hash_mix(*random += 0x9e3779b97f4a7c15U) % (uint64_t)bound);
}

/* Tries every set of devices. `bus` is negative until a constrained request has one. */
static bool can_be_solved(const struct puzzle *puzzle, int request, unsigned taken, int bus)
{
    if (request == puzzle->n_requests)
        return true;
    for (const struct ask *ask = puzzle->asks[request]; ask < puzzle->asks[request] + 2; ask++) {
        for (unsigned set = 0; set < 1U << puzzle->n_devices; set++) {
            bool fits = __builtin_popcount(set) == ask->count && !(set & taken);
            int shared = bus;
            for (int i = 0; fits && i < puzzle->n_devices; i++) {
                if (!(set >> i & 1))
                    continue;
                shared = puzzle->on_one_bus[request] && shared < 0 ? puzzle->buses[i] : shared;
                fits = (!ask->model || ask->model == puzzle->models[i]) &&
                       (!puzzle->on_one_bus[request] || shared == puzzle->buses[i]);
            }
            if (fits && can_be_solved(puzzle, request + 1, taken | set, shared))
                return true;
        }
    }
    return false;
}

static void make_claim(struct puzzle *puzzle, uint64_t *random, struct text *claim)
{
    cleanup_text struct text constrained = { 0 };
    text_add(claim, "requests: [");
    for (int r = 0; r < puzzle->n_requests; r++) {
        text_printf(claim, "{name: r%d, firstAvailable: [", r);
        for (int a = 0; a < 2; a++) {
            struct ask *ask = &puzzle->asks[r][a];
            *ask = (struct ask){ "\0ab"[below(random, 3)], 1 + below(random, 3) };
            text_printf(claim, "{name: a%d, deviceClassName: gpu, count: %d, selectors: [", a, ask->count);
            if (ask->model)
                text_printf(claim, "{cel: {expression: 'device.attributes[\"d.example\"].model == \"%c\"'}}",
                            ask->model);
            text_add(claim, "]}, ");
        }
        text_add(claim, "]}, ");
        puzzle->on_one_bus[r] = below(random, 2);
        if (puzzle->on_one_bus[r])
            text_printf(&constrained, "r%d, ", r);
    }
    text_add(claim, "]");
    if (constrained.length > 0)
        text_printf(claim, ", constraints: [{requests: [%s], matchAttribute: d.example/bus}]", constrained.bytes);
}

static void the_search_finds_a_solution_whenever_there_is_one(UNUSED void **state)
{
    int n_solved = 0;
    for (uint64_t seed = 0; seed < 600; seed++) {
        uint64_t random = seed;
        struct puzzle puzzle = { .n_devices = 3 + below(&random, MOST_DEVICES - 2),
                                 .n_requests = 1 + below(&random, MOST_REQUESTS) };
        cleanup_text struct text devices = { 0 }, claim = { 0 };
        for (int i = 0; i < puzzle.n_devices; i++) {
            puzzle.models[i] = "ab"[below(&random, 2)];
            puzzle.buses[i] = below(&random, 2);
            text_printf(&devices, "%c%d", puzzle.models[i], puzzle.buses[i]);
        }
        make_claim(&puzzle, &random, &claim);
        cleanup_device_rig struct device_rig rig = device_rig_create("");
        put_gpu_node(&rig, "m", devices.bytes, "");
        const struct stored_pod *pod = put_device_pod(&rig, "p", claim.bytes, "", "");
        settle_until(&rig, NULL);
        if ((pod->node != NULL) != can_be_solved(&puzzle, 0, 0, -1))
            fail_msg("%s, with devices %s and %s", rig_outcome(pod), devices.bytes, claim.bytes);
        n_solved += pod->node != NULL;
    }
    assert_in_range(n_solved, 150, 450);
}

enum {
    N_PARTS = 5,
    N_COUNTERS = 2,
    N_PODS = 5
};

/* One pool, whose devices may be tainted, partitions and shared all at once. */
struct divided_pool {
    int counters[N_COUNTERS];
    struct part {
        int draws[N_COUNTERS], memory, bus;
        bool is_shared, is_tainted;
    } parts[N_PARTS];
    struct wish {
        int count, memory;
        bool tolerates;
    } wishes[N_PODS][2];
    bool is_distinct[N_PODS];
};

struct parts_in_use {
    int holders[N_PARTS], memory[N_PARTS];
};

/* Adds the set of devices for one request. False if that breaks a rule. `buses` are those of the claim so far. */
static bool take_parts(const struct divided_pool *pool, int pod, int request, unsigned set, struct parts_in_use *usage,
                       unsigned *buses)
{
    const struct wish *wish = &pool->wishes[pod][request];
    int drawn[N_COUNTERS] = { 0 };
    bool is_allowed = __builtin_popcount(set) == wish->count;
    for (int i = 0; i < N_PARTS; i++) {
        const struct part *part = &pool->parts[i];
        if (set >> i & 1) {
            is_allowed &= (wish->tolerates || !part->is_tainted) && (part->is_shared || usage->holders[i] == 0) &&
                          !(pool->is_distinct[pod] && (*buses >> part->bus & 1));
            *buses |= 1U << part->bus;
            usage->holders[i]++;
            usage->memory[i] += wish->memory;
        }
        is_allowed &= usage->memory[i] <= part->memory;
        for (int c = 0; c < N_COUNTERS; c++) {
            drawn[c] += usage->holders[i] > 0 ? part->draws[c] : 0;
            is_allowed &= drawn[c] <= pool->counters[c];
        }
    }
    return is_allowed;
}

static bool parts_suffice(const struct divided_pool *pool, int pod, int request, struct parts_in_use usage,
                          unsigned buses)
{
    for (unsigned set = 0; request < 2 && set < 1U << N_PARTS; set++) {
        struct parts_in_use next = usage;
        unsigned next_buses = buses;
        if (take_parts(pool, pod, request, set, &next, &next_buses) &&
            parts_suffice(pool, pod, request + 1, next, next_buses))
            return true;
    }
    return request == 2;
}

static void put_divided_pool(struct device_rig *rig, struct divided_pool *pool, uint64_t *random)
{
    cleanup_text struct text spec = { 0 };
    for (int c = 0; c < N_COUNTERS; c++)
        pool->counters[c] = 2 + below(random, 4);
    text_printf(&spec,
                "allNodes: true, sharedCounters: [{name: s, counters: {c0: {value: %d}, c1: {value: %d}}}], devices: [",
                pool->counters[0], pool->counters[1]);
    for (int i = 0; i < N_PARTS; i++) {
        struct part *part = &pool->parts[i];
        for (int c = 0; c < N_COUNTERS; c++)
            part->draws[c] = below(random, 3);
        part->memory = 2 + 2 * below(random, 3);
        part->bus = below(random, 4);
        part->is_shared = below(random, 2);
        part->is_tainted = below(random, 4) == 0;
        text_printf(&spec,
                    "{name: d%d, consumesCounters: [{counterSet: s, counters: {c0: {value: %d}, c1: {value: %d}}}], "
                    "capacity: {memory: {value: %d}}, attributes: {bus: {int: %d}}, allowMultipleAllocations: %s, "
                    "taints: [{key: k, effect: %s}]}, ",
                    i, part->draws[0], part->draws[1], part->memory, part->bus, part->is_shared ? "true" : "false",
                    part->is_tainted ? "NoSchedule" : "None");
    }
    text_add(&spec, "]");
    rig_node(rig->rig, "m1", "cpu: 4", "", "");
    rig_node(rig->rig, "m2", "cpu: 4", "", "");
    put_pool(rig, "pool", spec.bytes);
}

static void put_wishes(struct device_rig *rig, struct divided_pool *pool, int pod, uint64_t *random,
                       const char *metadata)
{
    cleanup_text struct text requests = { 0 };
    for (int r = 0; r < 2; r++) {
        struct wish *wish = &pool->wishes[pod][r];
        wish->count = (r == 0) + below(random, 2);
        wish->memory = 1 + below(random, 3);
        wish->tolerates = below(random, 2);
        if (wish->count > 0)
            text_printf(&requests,
                        "{name: r%d, exactly: {deviceClassName: gpu, count: %d, capacity: {requests: {memory: %d}}, "
                        "tolerations: [%s]}}, ",
                        r, wish->count, wish->memory, wish->tolerates ? "{operator: Exists}" : "");
    }
    pool->is_distinct[pod] = below(random, 4) == 0;
    struct arena *arena = &rig->rig->arena;
    put_device_pod(rig, arena_printf(arena, "p%d", pod),
                   arena_printf(arena, "requests: [%s], constraints: [%s]", requests.bytes,
                                pool->is_distinct[pod] ? "{distinctAttribute: d.example/bus}" : ""),
                   metadata, "");
}

/* Fails if the allocations that have been written break a rule. */
static struct parts_in_use usage_of_claims(struct device_rig *rig, const struct divided_pool *pool, uint64_t seed)
{
    struct parts_in_use usage = { 0 };
    for (int pod = 0; pod < (int)rig->n_claims; pod++) {
        const char *devices = claim_devices(rig, rig->claims[pod].name);
        unsigned sets[2] = { 0 }, buses = 0;
        for (const char *each = devices; (each = strchr(each, '=')); each++) /* As in "r0=d3". */
            sets[each[-1] - '0'] |= 1U << (each[2] - '0');
        for (int r = 0; r < 2 && (*devices || rig->rig->pods.items[pod]->node); r++)
            if (!take_parts(pool, pod, r, sets[r], &usage, &buses))
                fail_msg("seed %d: p%d cannot have \"%s\"", (int)seed, pod, devices);
    }
    return usage;
}

static void assert_no_waiting_pod_fits(struct device_rig *rig, const struct divided_pool *pool, int first,
                                       uint64_t seed)
{
    struct parts_in_use usage = usage_of_claims(rig, pool, seed);
    for (int pod = first; pod < (int)rig->n_claims; pod++)
        if (!rig->rig->pods.items[pod]->node && parts_suffice(pool, pod, 0, usage, 0))
            fail_msg("seed %d: p%d would fit, but %s", (int)seed, pod, rig_outcome(rig->rig->pods.items[pod]));
}

static void taints_partitions_and_shares_agree_with_brute_force(UNUSED void **state)
{
    int n_placed = 0;
    for (uint64_t seed = 0; seed < 150; seed++) {
        uint64_t random = seed;
        cleanup_device_rig struct device_rig rig = device_rig_create("");
        struct divided_pool pool;
        put_divided_pool(&rig, &pool, &random);
        for (int pod = 0; pod < N_PODS; pod++) {
            put_wishes(&rig, &pool, pod, &random, "");
            settle_until(&rig, NULL);
            assert_no_waiting_pod_fits(&rig, &pool, pod, seed);
        }
        n_placed += (int)rig.rig->cache->n_placed;
    }
    assert_in_range(n_placed, 150, 600);
}

typedef VEC(struct action) patch_list;

/* A write may be refused, or lose its reply and land now, later or never. */
static void serve_badly(struct device_rig *rig, uint64_t *random, patch_list *in_the_air)
{
    struct action *action = rig_take(rig->rig, rig->rig->outbox.items[0]->type);
    bool is_of_claim = action->path && strstr(action->path, "/resourceclaims/");
    int fate = below(random, 8);
    if (action_is_cancelled(action) || (!is_of_claim && (action->type != ACTION_BIND || fate > 1))) {
        rig_serve(rig->rig, action);
    } else if (fate == 0 || !is_of_claim) {
        rig_answer(action, 403);
    } else if (fate == 1) {
        vec_push(in_the_air, copy_of_patch(rig, action));
        rig_answer(action, 0);
    } else {
        int status = apply_claim_patch(rig, action);
        rig_answer(action, fate == 2 ? 500 : status);
    }
}

static void step_badly(struct device_rig *rig, uint64_t *random, patch_list *in_the_air)
{
    rig->rig->now += below(random, 4) == 0 ? SECOND / 2 : 0;
    rig_step(rig->rig);
    if (in_the_air->count > 0 && below(random, 6) == 0)
        apply_claim_patch(rig, &in_the_air->items[--in_the_air->count]);
    else if (rig->rig->outbox.count > 0)
        serve_badly(rig, random, in_the_air);
}

static void assert_each_device_has_one_claim(struct device_rig *rig, uint64_t seed)
{
    for (size_t i = 0; i < rig->n_claims; i++) {
        const struct stored_claim *claim = &rig->claims[i];
        if (rig->rig->pods.items[i]->node && !claim->allocation)
            fail_msg("seed %d: %s is bound without devices", (int)seed, claim->name);
        for (size_t j = 0; claim->allocation && j < i; j++)
            if (string_equals(claim->allocation, rig->claims[j].allocation))
                fail_msg("seed %d: %s and %s both have %s", (int)seed, claim->name, rig->claims[j].name,
                         claim->allocation);
    }
}

static void no_device_is_given_twice_and_none_is_lost(UNUSED void **state)
{
    for (uint64_t seed = 0; seed < 150; seed++) {
        uint64_t random = seed;
        cleanup_device_rig struct device_rig rig = device_rig_create("");
        patch_list in_the_air = { 0 };
        put_gpu_node(&rig, "m1", "aa", "");
        put_gpu_node(&rig, "m2", "aa", "");
        for (int i = 0; i < 7; i++)
            put_device_pod(&rig, arena_printf(&rig.rig->arena, "p%d", i),
                           "requests: [{name: r, exactly: {deviceClassName: gpu}}]", "", "");
        for (int step = 0; step < 120; step++) {
            step_badly(&rig, &random, &in_the_air);
            assert_each_device_has_one_claim(&rig, seed);
        }
        vec_free(&in_the_air);
        pass_time(&rig, MINUTE);
        assert_each_device_has_one_claim(&rig, seed);
        assert_int_equal(rig.rig->cache->n_placed, 4);
    }
}

/* In every other world the first two pods are a gang. */
static void nothing_is_overdrawn_under_faults(UNUSED void **state)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        uint64_t random = seed;
        cleanup_device_rig struct device_rig rig = device_rig_create("");
        struct divided_pool pool;
        patch_list in_the_air = { 0 };
        int n_members = seed % 2 ? 2 : 0;
        put_divided_pool(&rig, &pool, &random);
        for (int pod = 0; pod < N_PODS; pod++)
            put_wishes(&rig, &pool, pod, &random, pod < n_members ? in_gang(rig.rig, "g", n_members, "") : "");
        for (int step = 0; step < 60; step++) {
            step_badly(&rig, &random, &in_the_air);
            usage_of_claims(&rig, &pool, seed);
        }
        vec_free(&in_the_air);
        pass_time(&rig, MINUTE);
        assert_no_waiting_pod_fits(&rig, &pool, n_members ? N_PODS : 0, seed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_search_finds_a_solution_whenever_there_is_one),
        cmocka_unit_test(no_device_is_given_twice_and_none_is_lost),
        cmocka_unit_test(taints_partitions_and_shares_agree_with_brute_force),
        cmocka_unit_test(nothing_is_overdrawn_under_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
