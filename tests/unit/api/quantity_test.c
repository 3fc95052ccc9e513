#include <inttypes.h>

#include "api/quantity.h"
#include "base/hash.h"
#include "unit.h"

static const struct row {
    const char *name; /* The quantity. */
    int64_t millis, units;
} valid[] = {
    { "0", 0, 0 },
    { "2", 2000, 2 },
    { "+.5", 500, 1 },
    { "5.", 5000, 5 },
    { " 100m ", 100, 1 },
    { "1n", 1, 1 },
    { "1500u", 2, 1 },
    { "0.0000000000001", 1, 1 },
    { "1k", 1000000, 1000 },
    { "1.5Gi", 1610612736000, 1610612736 },
    { "0.1Ki", 102400, 103 },
    { "1E3", 1000000, 1000 },
    { "12e-1", 1200, 2 },
    { "1E", INT64_MAX, 1000000000000000000 },
    { "7Ei", INT64_MAX, INT64_C(7) << 60 },
    { "8Ei", INT64_MAX, INT64_MAX },
    { "9007199254740993", 9007199254740993000, 9007199254740993 },
    { "9223372036854775806", INT64_MAX, INT64_MAX - 1 },
    { "18446744073709551617", INT64_MAX, INT64_MAX },
    { "1e9223372036854775807", INT64_MAX, INT64_MAX },
    { "1e-9223372036854775807", 1, 1 },
    { "0e999999", 0, 0 },
    { "-1", 0, 0 },
};

static void check_valid(void **state)
{
    const struct row *row = *state;
    quantity_t quantity;
    assert_true(quantity_parse(row->name, &quantity));
    assert_int_equal(quantity_to_millis(quantity), row->millis);
    assert_int_equal(quantity_to_units(quantity), row->units);
}

static void malformed_text_is_refused(UNUSED void **state)
{
    static const char *const malformed[] = { "",      "m",     "1K",  "1ki", "1GB",  "1 Gi", "1e",
                                             "1e1.5", "1.2.3", "--1", "1,5", "0x10", "1mi" };
    quantity_t quantity;
    for (size_t i = 0; i < ARRAY_LEN(malformed); i++)
        if (quantity_parse(malformed[i], &quantity))
            fail_msg("accepted \"%s\"", malformed[i]);
}

static void length_is_limited(UNUSED void **state)
{
    char text[QUANTITY_LONGEST + 2] = "";
    quantity_t quantity;
    memset(text, '9', QUANTITY_LONGEST + 1);
    assert_false(quantity_parse(text, &quantity));
    memcpy(text + QUANTITY_LONGEST - 2, "Ei", 3);
    assert_true(quantity_parse(text, &quantity));
    assert_true(quantity == QUANTITY_MAX);
}

static void binary_suffixes_are_exact(UNUSED void **state)
{
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        uint64_t thousandths = random_below(&seed, 100000000), power = random_below(&seed, 6);
        cleanup_free char *text =
            xasprintf("%" PRIu64 ".%03" PRIu64 "%ci", thousandths / 1000, thousandths % 1000, "KMGTPE"[power]);
        quantity_t quantity, exact = ((quantity_t)thousandths * 1000000) << (10 * power + 10);
        assert_true(quantity_parse(text, &quantity));
        assert_true(quantity == (exact < QUANTITY_MAX ? exact : QUANTITY_MAX));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(malformed_text_is_refused),
        cmocka_unit_test(length_is_limited),
        cmocka_unit_test(binary_suffixes_are_exact),
    };
    return run_rows(valid, check_valid) + cmocka_run_group_tests(tests, NULL, NULL);
}
