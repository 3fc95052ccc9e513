/* Long lists are searched rather than walked. The answers must be those of a walk. */
#include "api/fixtures.h"
#include "base/atom.h"
#include "base/hash.h"

enum {
    ROUNDS = 2000,
    LONG = 3 * LONGEST_SCAN
};

static uint32_t below(uint64_t *seed, uint32_t limit)
{
    return (uint32_t)(hash_combine(++*seed, 1) >> 32) % limit;
}

static char *word(uint64_t *seed, uint32_t n_words, struct arena *arena)
{
    return (char *)arena_atom(arena, arena_printf(arena, "%u", below(seed, n_words)));
}

static const struct labels *draw_labels(uint64_t *seed, struct arena *arena)
{
    StringEntry entries[LONG], *pointers[LONG];
    size_t count = below(seed, below(seed, 4) ? 4 : LONG);
    for (size_t i = 0; i < count; i++) {
        entries[i] = (StringEntry){ .key = word(seed, LONG, arena), .value = word(seed, LONG, arena) };
        pointers[i] = &entries[i];
    }
    const struct labels *labels = labels_from_entries(pointers, count, arena);
    arena_defer(arena, pool_unref, labels);
    return labels;
}

static struct requirement draw_requirement(uint64_t *seed, struct arena *arena)
{
    struct requirement drawn = { .op = below(seed, MATCH_MALFORMED), .key = word(seed, LONG, arena) };
    drawn.n_values = drawn.op <= MATCH_NOT_IN ? 1 + below(seed, LONG) : drawn.op >= MATCH_GREATER;
    drawn.values = arena_array(arena, const char *, drawn.n_values);
    for (size_t i = 0; i < drawn.n_values; i++)
        drawn.values[i] = word(seed, LONG, arena);
    if (drawn.op >= MATCH_GREATER)
        assert_true(string_to_int64(drawn.values[0], &drawn.bound));
    return drawn;
}

static bool admits_by_walking(const struct requirement *requirement, const struct labels *labels)
{
    const char *value = NULL;
    for (size_t i = 0; i < labels->count; i++)
        value = labels->items[i].key == requirement->key ? labels->items[i].value : value;
    bool is_listed = false;
    for (size_t i = 0; i < requirement->n_values; i++)
        is_listed |= requirement->values[i] == value;
    return requirement->op <= MATCH_NOT_IN ? is_listed == (requirement->op == MATCH_IN)
                                           : requirement_admits(requirement, value);
}

/* Every requirement holds, except that one does not in every other round. */
static void a_selector_matches_where_each_requirement_does(UNUSED void **state)
{
    uint64_t seed = 0;
    for (int round = 0; round < ROUNDS / 4; round++) {
        cleanup_arena struct arena arena = { 0 };
        const struct labels *labels = draw_labels(&seed, &arena);
        struct requirement requirements[2 * LONG];
        size_t count = 1 + below(&seed, ARRAY_LEN(requirements)), unmet = round % 2 ? below(&seed, count) : count;
        for (size_t i = 0; i < count; i++) {
            do
                requirements[i] = draw_requirement(&seed, &arena);
            while (admits_by_walking(&requirements[i], labels) == (i == unmet));
        }
        assert_int_equal(selector_matches(selector_from_requirements(requirements, count, &arena), labels),
                         unmet == count);
    }
}

static void many_tolerations_tolerate_what_one_of_them_does(UNUSED void **state)
{
    static char *const effects[] = { "", "NoSchedule", "NoExecute" };
    uint64_t seed = 0;
    int n_tolerated = 0;
    for (int round = 0; round < ROUNDS; round++) {
        cleanup_arena struct arena arena = { 0 };
        struct taint taint = { word(&seed, 20, &arena), below(&seed, 4) ? word(&seed, 4, &arena) : NULL,
                               TAINT_NO_EXECUTE };
        Toleration messages[LONG], *pointers[LONG];
        bool by_one = false;
        for (size_t i = 0; i < LONG; i++) {
            messages[i] = (Toleration){ .key = below(&seed, 100) ? word(&seed, 20, &arena) : NULL,
                                        .operator_ = below(&seed, 8) ? "Equal" : "Exists",
                                        .value = below(&seed, 4) ? word(&seed, 4, &arena) : NULL,
                                        .effect = effects[below(&seed, ARRAY_LEN(effects))] };
            pointers[i] = &messages[i];
            by_one |= tolerates(tolerations_from_messages(&pointers[i], 1, &arena), &taint);
        }
        assert_int_equal(tolerates(tolerations_from_messages(pointers, LONG, &arena), &taint), by_one);
        n_tolerated += by_one;
    }
    assert_in_range(n_tolerated, ROUNDS / 4, ROUNDS * 3 / 4);
}

static void each_of_many_containers_adds_its_own_resource_and_status(UNUSED void **state)
{
    cleanup_arena struct arena arena = { 0 };
    cleanup_text struct text containers = { 0 };
    cleanup_text struct text statuses = { 0 };
    for (int i = 0; i < LONG; i++) {
        text_printf(&containers, "{name: c%d, resources: {requests: {a.b/r%d: 1, a.b/all: 1}}}, ", i, i);
        text_printf(&statuses, "{name: c%d, resources: {requests: {a.b/r%d: %d}}}, ", LONG - 1 - i, LONG - 1 - i,
                    LONG - i);
    }
    const struct pod *pod =
        yaml_pod(&arena, arena_printf(&arena, "spec: {containers: [%s]}, status: {containerStatuses: [%s]}",
                                      containers.bytes, statuses.bytes));
    for (int i = 0; i < LONG; i++)
        assert_int_equal(requests_amount(pod->requests, atom_find(arena_printf(&arena, "a.b/r%d", i))), i + 1);
    assert_int_equal(requests_amount(pod->requests, atom_find("a.b/all")), LONG);
    assert_non_null(requests_find(pod->requests, atom_find(RESOURCE_MEMORY)));
    assert_null(requests_find(pod->requests, arena_atom(&arena, "a.b/none")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_selector_matches_where_each_requirement_does),
        cmocka_unit_test(many_tolerations_tolerate_what_one_of_them_does),
        cmocka_unit_test(each_of_many_containers_adds_its_own_resource_and_status),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
