/* Text in and out: quoting, numbers, times, suggestions and log lines. */
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/suggest.h"
#include "base/text.h"
#include "unit.h"

static void text_grows_without_losing_bytes(UNUSED void **state)
{
    cleanup_text struct text text = { 0 };
    char model[8000];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof(model); i++)
        model[i] = (char)random_below(&seed, 256);
    while (text.length < sizeof(model) - 100) {
        text_add_bytes(&text, model + text.length, random_below(&seed, 100));
        assert_memory_equal(text.bytes, model, text.length);
        assert_int_equal(text.bytes[text.length], 0);
    }
}

static void outside_text_is_escaped(UNUSED void **state)
{
    cleanup_text struct text text = { 0 };
    text_add_quoted(&text, "a\"\\\n\x1b é\xff\xc0\x80\xed\xa0");
    assert_string_equal(text.bytes, "\"a\\\"\\\\\\n\\u001b é\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\"");
    text_clear(&text);
    text_add_quoted(&text, "\x7f\xc2\x85\xc2\x9b\xe2\x80\xa8\xef\xbf\xbf€😀");
    assert_string_equal(text.bytes, "\"\\u007f\\u0085\\u009b\\u2028\\uffff€😀\"");
    text_clear(&text);
    text_add_url_part(&text, "a-b/c?d=é %");
    assert_string_equal(text.bytes, "a-b%2Fc%3Fd%3D%C3%A9%20%25");
}

static void integers_are_whole_and_in_range(UNUSED void **state)
{
    static const char *const bad[] = { "", "-", " 1", "1 ", "1.0", "0x1", "9223372036854775808" };
    int64_t number;
    assert_true(string_to_int64("-9223372036854775808", &number) && number == INT64_MIN);
    assert_true(string_to_int64("+010", &number) && number == 10);
    for (size_t i = 0; i < ARRAY_LEN(bad); i++)
        assert_false(string_to_int64(bad[i], &number));
}

static void times_and_durations_read_back(UNUSED void **state)
{
    uint64_t seed = 2;
    for (int i = 0; i < 5000; i++) {
        int64_t wall = (int64_t)random_below(&seed, 4000000000 * SECOND), read;
        int64_t duration = (int64_t)random_below(&seed, 100000) * (i % 3 == 0 ? SECOND : i % 3 == 1 ? MILLISECOND : -1);
        assert_true(timestamp_parse(timestamp_format_micro(wall).text, &read) && read == wall);
        assert_true(timestamp_parse(timestamp_format(wall).text, &read) && read == wall - wall % SECOND);
        assert_true(duration_parse(duration_format(duration).text, &read) && read == duration);
    }
}

static void times_and_durations_as_others_write_them(UNUSED void **state)
{
    static const char *const bad[] = { "", "15", "s", "1d", "1e3s", "1s ", "1.2.3s", "9999999h" };
    int64_t read;
    assert_true(timestamp_parse("1970-01-01T02:00:01.123456789+02:00", &read) && read == 1123456);
    assert_false(timestamp_parse("1970-01-01T00:00:00", &read));
    assert_true(duration_parse("1h1m1.5s", &read) && read == 61 * MINUTE + 1500 * MILLISECOND);
    assert_true(duration_parse("0", &read) && read == 0);
    for (size_t i = 0; i < ARRAY_LEN(bad); i++)
        assert_false(duration_parse(bad[i], &read));
}

static void slips_are_told_from_other_names(UNUSED void **state)
{
    static const char *const names[] = { "NodeName", "NodePorts", "NodeResourcesFit", "a", "b", "c", "d", NULL };
    assert_string_equal(suggest_near_miss("nodename", names), "NodeName");
    assert_string_equal(suggest_near_miss("NdoePort", names), "NodePorts");
    assert_null(suggest_near_miss("NodeLabel", names));
    assert_string_equal(suggest("NodeResourceFit", names).text, "did you mean \"NodeResourcesFit\"?");
    assert_string_equal(suggest("NodeResourcesAllocatable", names).text,
                        "the nearest valid name is \"NodeResourcesFit\"");
    assert_string_equal(suggest("other", names + 5).text, "expected one of c, d");
    char long_word[1000] = "";
    memset(long_word, 'x', sizeof(long_word) - 1);
    assert_null(suggest_near_miss(long_word, names));
}

/* Logs a warning, and details at levels 2 and 3, with -v=2. The caller frees the output. */
static char *capture_log(enum log_format format)
{
    FILE *file = tmpfile();
    int saved = dup(STDERR_FILENO);
    assert_true(file && saved >= 0 && dup2(fileno(file), STDERR_FILENO) >= 0);
    log_configure(format, 2);
    log_warning("Odd", LOG_NAME("pod", "ns", "a\"\nb"), LOG_NUMBER("n", -1), LOG_TEXT("none", NULL));
    log_detail(2, "Shown");
    log_detail(3, "Hidden");
    dup2(saved, STDERR_FILENO);
    close(saved);
    char *output = xcalloc(1000, 1);
    assert_true(pread(fileno(file), output, 999, 0) > 0);
    fclose(file);
    return output;
}

static void log_fields_stay_on_their_line(UNUSED void **state)
{
    cleanup_free char *text = capture_log(LOG_FORMAT_TEXT);
    cleanup_free char *json = capture_log(LOG_FORMAT_JSON);
    assert_contains(text, "Z warning \"Odd\" pod=\"ns/a\\\"\\nb\" n=-1 none=\"\"\n");
    assert_contains(json,
                    "\"level\":\"warning\",\"v\":0,\"msg\":\"Odd\",\"pod\":\"ns/a\\\"\\nb\",\"n\":-1,\"none\":\"\"}\n");
    assert_contains(text, "Shown");
    assert_null(strstr(text, "Hidden"));
}

static void repeated_warnings_are_limited(UNUSED void **state)
{
    struct log_limit limit = { 0 };
    int allowed = 0;
    for (int64_t now = 0; now < 3 * MINUTE; now += SECOND)
        allowed += log_limit_allows(&limit, now);
    assert_int_equal(allowed, 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_grows_without_losing_bytes),
        cmocka_unit_test(outside_text_is_escaped),
        cmocka_unit_test(integers_are_whole_and_in_range),
        cmocka_unit_test(times_and_durations_read_back),
        cmocka_unit_test(times_and_durations_as_others_write_them),
        cmocka_unit_test(slips_are_told_from_other_names),
        cmocka_unit_test(log_fields_stay_on_their_line),
        cmocka_unit_test(repeated_warnings_are_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
