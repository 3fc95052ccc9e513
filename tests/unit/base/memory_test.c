/* Arenas, atoms and pools: what is shared, and when it is freed. */
#include "base/arena.h"
#include "base/atom.h"
#include "base/hash.h"
#include "base/pool.h"
#include "base/text.h"
#include "unit.h"

enum {
    N_KEYS = 100,
    N_STEPS = 20000
};

static void arena_blocks_are_zeroed_aligned_and_apart(UNUSED void **state)
{
    cleanup_arena struct arena arena = { 0 };
    uint64_t seed = 1;
    for (int round = 0; round < 20; round++) {
        uint8_t *blocks[N_KEYS];
        size_t sizes[N_KEYS], n_wrong = 0;
        for (int i = 0; i < N_KEYS; i++) {
            sizes[i] = random_below(&seed, UINT64_C(1) << random_below(&seed, 17));
            blocks[i] = arena_alloc(&arena, sizes[i]);
            assert_int_equal((uintptr_t)blocks[i] % sizeof(int64_t), 0);
            for (size_t j = 0; j < sizes[i]; j++)
                n_wrong += blocks[i][j] != 0;
            memset(blocks[i], i + 1, sizes[i]);
        }
        for (int i = 0; i < N_KEYS; i++)
            for (size_t j = 0; j < sizes[i]; j++)
                n_wrong += blocks[i][j] != i + 1;
        assert_int_equal(n_wrong, 0);
        arena_reset(&arena);
    }
}

static struct text released;

static void note_release(const void *thing)
{
    text_add(&released, thing);
}

static void arena_releases_latest_first_and_once(UNUSED void **state)
{
    struct arena arena = { 0 };
    arena_defer(&arena, note_release, arena_strndup(&arena, "ax", 1));
    arena_defer(&arena, note_release, arena_printf(&arena, "%s", "b"));
    const char *held = arena_atom(&arena, "held");
    assert_ptr_equal(atom_find("held"), held);
    assert_null(arena_atom_nonempty(&arena, ""));
    arena_reset(&arena);
    assert_null(atom_find("held"));
    arena_defer(&arena, note_release, "c");
    arena_free(&arena);
    assert_string_equal(released.bytes, "bac");
    text_free(&released);
}

/* What atoms and pools both promise: one copy of a key for as long as it has references. */
struct interner {
    const void *(*get)(const char *key);
    void (*release)(const void *value);
    size_t (*count)(void);
};

static void check_interning(struct interner interner)
{
    const void *values[N_KEYS] = { 0 };
    int refs[N_KEYS] = { 0 };
    size_t alive = 0;
    uint64_t seed = 2;
    for (int step = 0; step < N_STEPS; step++) {
        int index = (int)random_below(&seed, N_KEYS);
        cleanup_free char *key = xasprintf("%*d", index, index);
        if (refs[index] > 0 && random_below(&seed, 5) < 3) {
            interner.release(values[index]);
            alive -= --refs[index] == 0;
        } else {
            const void *value = interner.get(key);
            assert_true(refs[index] == 0 || value == values[index]);
            assert_string_equal(value, key);
            values[index] = value;
            alive += refs[index]++ == 0;
        }
        assert_int_equal(interner.count(), alive);
    }
    for (int i = 0; i < N_KEYS; i++)
        while (refs[i]-- > 0)
            interner.release(values[i]);
    assert_int_equal(interner.count(), 0);
}

static const void *get_atom(const char *key)
{
    return atom_get(key);
}

static void release_atom(const void *atom)
{
    atom_unref(atom);
}

static void atoms_are_shared_and_freed(UNUSED void **state)
{
    check_interning((struct interner){ get_atom, release_atom, atom_count });
}

static void an_atom_may_be_assigned_to_its_own_slot(UNUSED void **state)
{
    const char *slot = atom_get_bytes("abc", 2);
    atom_assign(&slot, slot);
    assert_ptr_equal(atom_find("ab"), slot);
    atom_assign(&slot, NULL);
    assert_null(atom_find("ab"));
}

static size_t n_built;

static void build(UNUSED void *value, UNUSED const void *source)
{
    n_built++;
}

static void destroy(UNUSED const void *value)
{
    n_built--;
}

static const void *get_pooled(const char *key)
{
    static struct pool pool = { .build = build, .destroy = destroy };
    return pool_intern(&pool, key, strlen(key) + 1, NULL);
}

static size_t count_pooled(void)
{
    return n_built;
}

static void pooled_values_are_shared_and_freed(UNUSED void **state)
{
    check_interning((struct interner){ get_pooled, pool_unref, count_pooled });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arena_blocks_are_zeroed_aligned_and_apart),
        cmocka_unit_test(arena_releases_latest_first_and_once),
        cmocka_unit_test(atoms_are_shared_and_freed),
        cmocka_unit_test(an_atom_may_be_assigned_to_its_own_slot),
        cmocka_unit_test(pooled_values_are_shared_and_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
