/* Seeded: the search with its shortcuts against a plain one, and no device given twice under faults. */
#include "core/device_rig.h"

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
            rig.rig->now += below(&random, 4) == 0 ? SECOND / 2 : 0;
            rig_step(rig.rig);
            if (in_the_air.count > 0 && below(&random, 6) == 0)
                apply_claim_patch(&rig, &in_the_air.items[--in_the_air.count]);
            else if (rig.rig->outbox.count > 0)
                serve_badly(&rig, &random, &in_the_air);
            assert_each_device_has_one_claim(&rig, seed);
        }
        vec_free(&in_the_air);
        pass_time(&rig, MINUTE);
        assert_each_device_has_one_claim(&rig, seed);
        assert_int_equal(rig.rig->cache->n_placed, 4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_search_finds_a_solution_whenever_there_is_one),
        cmocka_unit_test(no_device_is_given_twice_and_none_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
