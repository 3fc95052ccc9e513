#include "document/json_report.h"
#include "unit.h"

static void any_bytes_make_valid_json(UNUSED void **state)
{
    json_object *map = json_object_new_object();
    json_set_text(map, "k\xff", "\"\x1b/é\xe2\x82");
    cleanup_free char *json = json_finish(map);
    assert_string_equal(json, "{\"k\\ufffd\":\"\\\"\\u001b/é\\ufffd\\ufffd\"}");
}

static void raw_values_keep_their_bytes(UNUSED void **state)
{
    json_object *list = json_object_new_array();
    json_append(list, json_new_raw("{\"b\": 1.10, \"a\":\"\\u00e9\u2028\"}"));
    cleanup_free char *json = json_finish(list);
    assert_string_equal(json, "[{\"b\": 1.10, \"a\":\"\\u00e9\u2028\"}]");
}

/* Its item is how much had been printed when it was made. */
static json_object *make_position(const void *out, UNUSED size_t index)
{
    return json_object_new_int64(ftell((FILE *)out));
}

static void a_report_is_printed_as_it_is_made(UNUSED void **state)
{
    cleanup_free char *printed = NULL;
    size_t length;
    FILE *out = open_memstream(&printed, &length);
    json_object *root = json_object_new_object();
    json_set(root, "a", json_new_lazy_list(out, 2, make_position, out));
    json_set_text(root, "b", "\xc2\x9b\xff");
    json_print(root, out);
    fclose(out);
    assert_string_equal(printed, "{\n  \"a\": [\n    10,\n    17\n  ],\n  \"b\": \"\\u009b\\ufffd\"\n}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_make_valid_json),
        cmocka_unit_test(raw_values_keep_their_bytes),
        cmocka_unit_test(a_report_is_printed_as_it_is_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
