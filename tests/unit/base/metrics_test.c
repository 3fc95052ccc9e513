#include "base/metrics.h"

#include "unit.h"

static void a_histogram_is_cumulative(UNUSED void **state)
{
    const struct buckets buckets = { 0.001, 3 };
    struct histogram histogram = { 0 };
    histogram_observe(&histogram, buckets, 0.002);
    histogram_observe(&histogram, buckets, 9);
    cleanup_text struct text out = { 0 };
    metric_histogram(&out, "h", LABELS("a", "b"), buckets, &histogram);
    assert_string_equal(out.bytes, "h_bucket{a=\"b\",le=\"0.001\"} 0\nh_bucket{a=\"b\",le=\"0.002\"} 1\n"
                                   "h_bucket{a=\"b\",le=\"0.004\"} 1\nh_bucket{a=\"b\",le=\"+Inf\"} 2\n"
                                   "h_sum{a=\"b\"} 9.002\nh_count{a=\"b\"} 2\n");
}

static void a_label_stays_text_and_a_large_count_exact(UNUSED void **state)
{
    cleanup_text struct text out = { 0 };
    metric_sample(&out, "m", LABELS("name", "\"} 1\nx\\\xff"), 1234567890123456);
    assert_string_equal(out.bytes, "m{name=\"\\\"} 1\\nx\\\\?\"} 1234567890123456\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_histogram_is_cumulative),
        cmocka_unit_test(a_label_stays_text_and_a_large_count_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
