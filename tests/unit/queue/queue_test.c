#include "queue/queue.h"

#include "base/clock.h"
#include "unit.h"

static const struct pod_common common;
static const struct pod low = { .common = &common, .priority = 1 }, high = { .common = &common, .priority = 2 };

static bool by_priority(const struct queued_pod *a, const struct queued_pod *b)
{
    return a->pod->priority != b->pod->priority ? a->pod->priority > b->pod->priority : a->arrival < b->arrival;
}

static int set_up(void **state)
{
    *state = queue_create(&(struct queue_options){ by_priority, .initial_backoff = SECOND, .max_backoff = 10 * SECOND,
                                                   .max_parked = 5 * MINUTE });
    return 0;
}

static int tear_down(void **state)
{
    queue_destroy(*state);
    return 0;
}

static void back_off_doubles_up_to_its_limit(void **state)
{
    struct queued_pod item = { .pod = &low };
    int64_t now = 0;
    for (const int *delay = (const int[]){ 1, 2, 4, 8, 10, 10, 0 }; *delay; delay++) {
        queue_retry_later(*state, &item, now);
        now += *delay * SECOND;
        queue_flush(*state, now - 1);
        assert_null(queue_pop(*state));
        queue_flush(*state, now);
        assert_ptr_equal(queue_pop(*state), &item);
    }
}

static void a_parked_pod_is_flushed_in_the_end(void **state)
{
    struct queued_pod patient = { .pod = &low }, timed = { .pod = &low };
    queue_reject(*state, &patient, 1, 0, NEVER);
    queue_reject(*state, &timed, 1, 0, MINUTE);
    queue_flush(*state, 5 * MINUTE - 1);
    assert_ptr_equal(queue_pop(*state), &timed);
    assert_null(queue_pop(*state));
    queue_flush(*state, 5 * MINUTE);
    assert_ptr_equal(queue_pop(*state), &patient);
}

static void woken_pods_go_by_priority_but_after_fresh_ones(void **state)
{
    struct queued_pod rested = { .pod = &low, .attempts = 1 }, backing_off = { .pod = &high, .attempts = 1 },
                      fresh = { .pod = &low };
    queue_add(*state, &fresh, "Test");
    queue_reject(*state, &rested, 1, 0, NEVER);
    queue_reject(*state, &backing_off, 1, MINUTE, NEVER);
    queue_wake(*state, &rested, MINUTE, "Test");
    queue_wake(*state, &backing_off, MINUTE, "Test");
    assert_int_equal(queue_length(*state, PLACE_BACKOFF), 1);
    assert_ptr_equal(queue_pop(*state), &fresh);
    assert_ptr_equal(queue_pop(*state), &backing_off);
    assert_ptr_equal(queue_pop(*state), &rested);
}

static void wake(void *queue, struct queued_pod *item)
{
    queue_wake(queue, item, 0, "Test");
}

static bool any(UNUSED void *queue, UNUSED const struct queued_pod *item)
{
    return true;
}

static void only_pods_that_the_plugin_blocks_are_visited(void **state)
{
    struct queued_pod items[9] = { 0 };
    for (size_t i = 0; i < ARRAY_LEN(items); i++) {
        items[i].pod = &low;
        queue_reject(*state, &items[i], i % 3 + 1, 0, NEVER);
    }
    queue_visit_parked(*state, &(struct parked_query){ 2, any, *state }, wake);
    for (size_t i = 0; i < ARRAY_LEN(items); i++)
        assert_int_equal(items[i].place, i % 3 == 0 ? PLACE_UNSCHEDULABLE : PLACE_BACKOFF);
    size_t blocked[QUEUE_MAX_PLUGINS] = { 0 };
    queue_count_blocked(*state, NULL, blocked);
    assert_int_equal(blocked[0], 3);
}

static void replicas_that_only_need_a_new_reason_do_not_delay_a_new_pod(void **state)
{
    struct queued_pod replicas[20] = { 0 }, fresh = { .pod = &low };
    for (size_t i = 0; i < ARRAY_LEN(replicas); i++) {
        replicas[i].pod = &low;
        queue_reject(*state, &replicas[i], 1, 0, NEVER);
    }
    queue_visit_parked(*state, &(struct parked_query){ 1, any, *state }, wake);
    assert_ptr_equal(queue_pop(*state), &replicas[0]);
    assert_null(queue_pop(*state));
    queue_reject(*state, &replicas[0], 2, MINUTE, NEVER);
    queue_add(*state, &fresh, "Test");
    assert_ptr_equal(queue_pop(*state), &fresh);
    for (size_t i = 1; i < ARRAY_LEN(replicas); i++)
        assert_ptr_equal(queue_pop(*state), &replicas[i]);
}

static void at_most_a_thousand_retries_go_ahead_of_a_new_pod(void **state)
{
    static struct queued_pod parked[3000];
    for (int by_flush = 0; by_flush < 2; by_flush++) {
        struct queued_pod fresh = { .pod = &low };
        for (size_t i = 0; i < ARRAY_LEN(parked); i++) {
            parked[i] = (struct queued_pod){ .pod = i + 1 < ARRAY_LEN(parked) ? &low : &high, .attempts = 1 };
            queue_reject(*state, &parked[i], 1, (int64_t)i, NEVER);
        }
        for (size_t i = 0; !by_flush && i < ARRAY_LEN(parked); i++)
            queue_wake(*state, &parked[i], MINUTE, "Test");
        queue_flush(*state, by_flush ? 6 * MINUTE : MINUTE);
        queue_add(*state, &fresh, "Test");
        assert_ptr_equal(queue_pop(*state)->pod, &high);
        for (size_t i = 0; i + 1 < ARRAY_LEN(parked); i++) {
            if (i == 1000)
                assert_ptr_equal(queue_pop(*state), &fresh);
            assert_ptr_equal(queue_pop(*state), &parked[i]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(back_off_doubles_up_to_its_limit, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_parked_pod_is_flushed_in_the_end, set_up, tear_down),
        cmocka_unit_test_setup_teardown(woken_pods_go_by_priority_but_after_fresh_ones, set_up, tear_down),
        cmocka_unit_test_setup_teardown(only_pods_that_the_plugin_blocks_are_visited, set_up, tear_down),
        cmocka_unit_test_setup_teardown(replicas_that_only_need_a_new_reason_do_not_delay_a_new_pod, set_up, tear_down),
        cmocka_unit_test_setup_teardown(at_most_a_thousand_retries_go_ahead_of_a_new_pod, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
