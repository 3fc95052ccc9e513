#include "base/clock.h"
#include "daemon/turns.h"
#include "unit.h"

static void the_longest_turn_shows_for_one_to_two_minutes(UNUSED void **state)
{
    struct turns turns = { 0 };
    turns_note(&turns, MINUTE, SECOND);
    assert_int_equal(turns_longest(&turns), 0);
    turns_note(&turns, MINUTE + SECOND, SECOND + 40);
    turns_note(&turns, 2 * MINUTE + 59 * SECOND, SECOND + 45);
    assert_int_equal(turns_longest(&turns), 40);
    turns_note(&turns, 3 * MINUTE, SECOND + 46);
    assert_int_equal(turns_longest(&turns), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(the_longest_turn_shows_for_one_to_two_minutes) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
