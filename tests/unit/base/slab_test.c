/* The slab as an optimised build has it. Under the sanitizer, the library's copy only calls malloc(). */
#undef __SANITIZE_ADDRESS__
#include "base/slab.c" // NOLINT(bugprone-suspicious-include)
#include "unit.h"

static void records_are_zeroed_apart_and_reused(UNUSED void **state)
{
    char *records[LARGEST + 10];
    for (int round = 0; round < 2; round++) {
        size_t unused_before = n_unused;
        for (size_t size = 0; size < ARRAY_LEN(records); size++) {
            records[size] = slab_alloc(size);
            assert_int_equal((uintptr_t)records[size] % ALIGNMENT, 0);
            for (size_t i = 0; i < size; i++)
                assert_int_equal(records[size][i], 0);
            memset(records[size], (int)size, size);
        }
        assert_int_equal(n_unused == unused_before, round > 0);
        for (size_t size = 0; size < ARRAY_LEN(records); size++) {
            for (size_t i = 0; i < size; i++)
                assert_int_equal(records[size][i], (char)size);
            slab_free(records[size], size);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(records_are_zeroed_apart_and_reused) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
