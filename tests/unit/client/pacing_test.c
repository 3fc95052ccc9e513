#include "client/pacing.h"

#include <sys/param.h>

#include "client/lanes.h"
#include "unit.h"

static void waits_double_up_to_the_cap_and_vary(UNUSED void **state)
{
    struct backoff backoff = { .random = 1 };
    int64_t span = BACKOFF_FIRST, previous = 0;
    for (int i = 0; i < 200; i++, span = MIN(2 * span, BACKOFF_CAP)) {
        int64_t wait = backoff_next(&backoff, BACKOFF_CAP);
        assert_in_range(wait, span / 2, span);
        assert_int_not_equal(wait, previous);
        previous = wait;
    }
}

static void retry_after_is_honoured_within_a_bound(UNUSED void **state)
{
    struct backoff backoff = { .random = 1 };
    assert_in_range(backoff_as_asked(&backoff, 3 * SECOND), 3 * SECOND, 3 * SECOND + BACKOFF_FIRST);
    assert_int_equal(backoff_as_asked(&backoff, 60 * MINUTE), BACKOFF_SLOW_CAP);
}

static int drain(struct bucket *bucket, int64_t now)
{
    int count = 0;
    for (; count < 1000 && bucket_wait(bucket, now) == 0; count++)
        bucket_take(bucket, now);
    return count;
}

static void a_bucket_gives_its_burst_and_then_its_rate(UNUSED void **state)
{
    struct bucket bucket = bucket_create(10, 5);
    assert_int_equal(drain(&bucket, MINUTE), 5);
    assert_int_equal(bucket_wait(&bucket, MINUTE), 100 * MILLISECOND);
    assert_int_equal(drain(&bucket, MINUTE + 250 * MILLISECOND), 2);
    assert_int_equal(drain(&bucket, 2 * MINUTE), 5);
    bucket = bucket_create(-1, 5);
    assert_int_equal(drain(&bucket, MINUTE), 1000);
}

static const struct row {
    const char *name;
    struct lanes lanes;
    const char *order; /* Of the first writes to start. */
} orders[] = {
    { "verdicts get a turn, events wait",
      { .ready = { true, true, false, true } },
      "UUUUUUUVUUUUUUUVUUUUUUUVUUUUUUUV" },
    { "overdue events alternate",
      { .ready = { true, false, false, true }, .events_overdue = true },
      "UEUEUEUEUEUEUEUEUEUEUEUEUUUUUUUU" },
    { "lesser lanes leave room", { .ready = { false, true, false, true } }, "VVVVVVVVVVVVEEEEEEEEEEEE" },
    { "statuses sit out a burst", { .ready = { false, false, true }, .in_flight = { 8 } }, "" },
    { "but not for ever",
      { .ready = { true, false, true }, .in_flight = { 28 }, .passed_over = { 0, 0, 125 } },
      "UUSU" },
    { "statuses go before events", { .ready = { false, false, true, true } }, "SSSSSSSSSSSSEEEEEEEEEEEE" },
    { "events sit out a burst", { .ready = { false, false, false, true }, .in_flight = { 8 } }, "" },
    { "but not a slow binding", { .ready = { false, false, false, true }, .in_flight = { 1 } }, "EEEEEEEEEEEE" },
};

static void check_order(void **state)
{
    const struct row *row = *state;
    struct lanes lanes = row->lanes;
    char order[2 * MAX_IN_FLIGHT] = "";
    size_t count = 0;
    for (enum lane lane; count < sizeof(order) - 1 && (lane = lanes_choose(&lanes)) != LANE_COUNT;)
        order[count++] = "UVSE"[lane];
    assert_string_equal(order, row->order);
}

static void replies_wait_only_in_a_burst_and_briefly(UNUSED void **state)
{
    const struct lanes burst = { .in_flight = { MAX_IN_FLIGHT } }, trickle = { .in_flight = { 2, 0, 0, 2 } };
    assert_int_equal(lanes_slack(&burst, 16 * MILLISECOND), 2 * MILLISECOND);
    assert_int_equal(lanes_slack(&burst, MINUTE), 5 * MILLISECOND);
    assert_int_equal(lanes_slack(&burst, MILLISECOND), 0);
    assert_int_equal(lanes_slack(&trickle, 16 * MILLISECOND), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_double_up_to_the_cap_and_vary),
        cmocka_unit_test(retry_after_is_honoured_within_a_bound),
        cmocka_unit_test(replies_wait_only_in_a_burst_and_briefly),
        cmocka_unit_test(a_bucket_gives_its_burst_and_then_its_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows(orders, check_order);
}
