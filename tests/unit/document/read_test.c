#include "base/text.h"
#include "document/document.h"
#include "unit.h"

/* One line that shows the types too: strings are quoted, and booleans are <true> or <false>. */
static void show(struct text *out, const struct value *value)
{
    bool flag = false;
    if (value->key)
        text_printf(out, "%s:", value->key);
    if (value->type == VALUE_STRING) {
        text_printf(out, "'%s'", value->text);
    } else if (value->type == VALUE_BOOL) {
        assert_int_equal(value_to_bool(value, &flag, &(struct error){ 0 }), 0);
        text_add(out, flag ? "<true>" : "<false>");
    } else if (value->type == VALUE_LIST || value->type == VALUE_MAP) {
        text_add(out, value->type == VALUE_LIST ? "[" : "{");
        for (size_t i = 0; i < value->count; i++) {
            text_add(out, i ? " " : "");
            show(out, value->items[i]);
        }
        text_add(out, value->type == VALUE_LIST ? "]" : "}");
    } else {
        text_add(out, value->type == VALUE_NULL ? "~" : value->text);
    }
}

#define INPUT(literal) literal, sizeof(literal) - 1

struct row {
    const char *name;
    const char *input;
    size_t length;
    const char *want;
};

static const struct row accepted[] = {
    { "nothing", INPUT(""), "[]" },
    { "empty documents are left out", INPUT("# note\n---\n---\na: 1\n---\n...\n---\nb: 2\n"), "[{a:1} {b:2}]" },
    { "YAML 1.1 booleans", INPUT("[yes, No, on, OFF, y, 'yes', yEs]"),
      "[[<true> <false> <true> <false> <true> 'yes' 'yEs']]" },
    { "nulls", INPUT("a:\nb: ~\nc: null\nd: 'null'"), "[{a:~ b:~ c:~ d:'null'}]" },
    { "integers", INPUT("[0, -7, +7, 0x1F, 0644, 0o17, 0b11, 1_000]"), "[[0 -7 7 31 420 15 3 1000]]" },
    { "floats stay exact", INPUT("[0.10, 1e3, .5, 089]"), "[[0.10 1e3 .5 089]]" },
    { "not numbers", INPUT("[500m, 1.2.3, 12:30, 2024-01-02, 0x, 1e, 1E999, .]"),
      "[['500m' '1.2.3' '12:30' '2024-01-02' '0x' '1e' '1E999' '.']]" },
    { "tags", INPUT("[!!str 1, !!int '2']"), "[['1' 2]]" },
    { "CRLF", INPUT("a: 1\r\nb: |\r\n  x\r\n  y\r\n"), "[{a:1 b:'x\ny\n'}]" },
    { "joined files with BOMs", INPUT("\xef\xbb\xbfk: 1\n---\n\xef\xbb\xbfl: 2"), "[{k:1} {l:2}]" },
    { "UTF-16LE", INPUT("\xff\xfek\0:\0 \0\xe9\0\x3d\xd8\x00\xde"), "[{k:'é😀'}]" },
    { "UTF-16BE", INPUT("\xfe\xff\0k\0:\0 \0\xe9"), "[{k:'é'}]" },
    { "aliases", INPUT("a: &x [1]\nb: *x\nc: &x 2\nd: *x"), "[{a:[1] b:[1] c:2 d:2}]" },
    { "own keys beat merged ones", INPUT("a: &x {p: 1, q: 2}\nb: {p: 3, <<: *x}"), "[{a:{p:1 q:2} b:{p:3 q:2}}]" },
    { "earlier merges win", INPUT("<<: [{p: 1}, {p: 2, q: 2}]"), "[{p:1 q:2}]" },
    { "a quoted << is a key", INPUT("'<<': 1"), "[{<<:1}]" },
    { "JSON with tabs", INPUT("\t{\n\t\"a\":\t[1,\n\ttrue]\n}\t\n"), "[{a:[1 <true>]}]" },
    { "JSON escapes", INPUT("{\"a\":\"\\ud83d\\ude00\\/\\u00e9\\\"\\\\ud83d\"}"), "[{a:'😀/é\"\\ud83d'}]" },
    { "a pair from a high plane", INPUT("[\"\\ud876\\uDC00\"]"), "[['\U0002d800']]" },
    { "half a pair", INPUT("[\"\\ud83dx\", \"\\ude00\", \"\\ud83d\\n\"]"), "[['\ufffdx' '\ufffd' '\ufffd\n']]" },
    { "JSON has no other line breaks", INPUT("[\"a \u2028 b\x7f\"]"), "[['a \u2028 b\x7f']]" },
    { "a JSON key apart from its colon", INPUT("{\"a\"\n:\n1,\"b\":2}"), "[{a:1 b:2}]" },
    { "a JSON stream", INPUT("{\"a\":1}\n{\"b\":2}{\"c\":3}\n---\n{\"d\":4}"), "[{a:1} {b:2} {c:3} {d:4}]" },
    { "flow YAML is not JSON", INPUT("{a: 'x\"\ty', # \"\n \"b\": 2}"), "[{a:'x\"\ty' b:2}]" },
    { "YAML that starts as JSON", INPUT("{\"a\": [1, {\"cpu\": 500m}], \"b\": [true love, 012], c: 2}"),
      "[{a:[1 {cpu:'500m'}] b:['true love' 10] c:2}]" },
    { "a pair in a list", INPUT("[\"a\": 1]"), "[[{a:1}]]" },
    { "YAML after JSON", INPUT("---\n[\"\\ud83d\\ude00\"]\t\n---\nb: 2"), "[['😀'] {b:2}]" },
    { "trailing commas in JSON", INPUT("{\"a\":[1,],\"b\":\"\\ud83d\\ude00\",\n}{\"c\":3}"), "[{a:[1] b:'😀'} {c:3}]" },
    { "JSON in UTF-16", INPUT("\xff\xfe[\0\"\0\xe9\0\"\0]\0[\0]\0"), "[['é'] []]" },
    { "lines that start as a log does", INPUT("Cluster: 1\n==== S: 2\n---\nClu"), "[{Cluster:1 ==== S:2} 'Clu']" },
    { "a log between documents",
      INPUT("[1]\n==== START logs for container a\r\n\xff\x1b{==== END logs for container a\r\n[2]"), "[[1] [2]]" },
    { "a list of flow maps", INPUT("- {\"a\": 1}\n- {\"b\": 2}"), "[[{a:1} {b:2}]]" },
};

static void check_accepted(void **state)
{
    const struct row *row = *state;
    cleanup_arena struct arena arena = { 0 };
    cleanup_text struct text shown = { 0 };
    struct error err;
    const struct value *documents = document_read_text(&arena, "f", row->input, row->length, &err);
    if (documents)
        show(&shown, documents);
    assert_string_equal(documents ? text_string(&shown) : err.message, row->want);
}

static const struct row refused[] = {
    { "a repeated key", INPUT("a:\n- x: 1\n- b: 1\n  b: 2"), "f:4: a[1].b: repeated key, first set on line 3" },
    { "a repeated JSON key", INPUT("{\"a\": 1,\n\"a\": 2}"), "f:2: a: repeated key" },
    { "an unknown alias", INPUT("a: 1\nb: *x"), "f:2: b: alias *x has no anchor" },
    { "an alias inside its anchor", INPUT("a: &x [*x]"), "f:1: a[0]: alias *x has no anchor" },
    { "an anchor of another document", INPUT("a: &x 1\n---\nb: *x"), "f:3: b: alias *x" },
    { "merging a scalar", INPUT("a:\n  <<: 1"), "f:2: a.<<: only maps" },
    { "a template", INPUT("a: {{ .Values.a }}"), "f:1: a key must be text" },
    { "tab indentation", INPUT("a:\n\tb: 1"), "f:2: found a tab" },
    { "an open quote", INPUT("a: 1\nb: \"x\nc: 2\n"), "that starts on line 2" },
    { "a pasted no-break space", INPUT("a:\u00a0x\nb: 1"), "; line 1 has a no-break space" },
    { "a comment in JSON", INPUT("// note\n{\n\"a\": 1}"), "; line 1 has a comment" },
    { "truncated JSON", INPUT("{\"a\": [\"x"), "f:1: found unexpected end of stream" },
    { "lines in JSON", INPUT("{}{\r\n\"a\": 1,\r\"a\": 2}"), "f:3: a: repeated key, first set on line 2" },
    { "lines after JSON", INPUT("\n{\"a\": 1,\n\nb: 2,\n\"a\": 3}"), "f:5: a: repeated key, first set on line 2" },
    { "a missing comma", INPUT("[\n\n{\"a\": \"x\"\n\"b\": 2}]"),
      "f:4: did not find expected ',' or '}', while parsing a flow mapping that starts on line 3" },
    { "text after JSON", INPUT("{}\nb: 1"), "f:2: did not find expected <document start>" },
    { "a control character in YAML", INPUT("a: 1\nb: \x7f\nc: 2\n"), "f:2: contains a control character" },
    { "Latin-1", INPUT("a: 1\nb: caf\xe9 x\n"), "f:2: not valid UTF-8" },
    { "a NUL byte", INPUT("a: 1\n\nb: \0"), "f:3: contains a control character" },
    { "an escaped NUL", INPUT("a: \"x\\0y\""), "f:1: a: text may not contain a NUL" },
    { "truncated UTF-16", INPUT("\xff\xfek\0:"), "f:1: not valid UTF-16" },
};

static void assert_refused(const char *input, size_t length, const char *message)
{
    cleanup_arena struct arena arena = { 0 };
    struct error err;
    assert_null(document_read_text(&arena, "f", input, length, &err));
    assert_contains(err.message, message);
}

static void check_refused(void **state)
{
    const struct row *row = *state;
    assert_refused(row->input, row->length, row->want);
}

static const struct row manifests[] = {
    { "the last of repeated keys counts", INPUT("{p: 1, p: 2}"), "{p:2}" },
    { "a merge overrides the keys before it", INPUT("{p: 1, q: 1, <<: {p: 2, q: 2, r: 2}, q: 3, r: 3}"),
      "{p:2 q:3 r:3}" },
    { "the first map of a merge wins", INPUT("{p: 0, <<: [{p: 1, q: 1}, {p: 2, q: 2}]}"), "{p:1 q:1}" },
    { "the last merge wins", INPUT("{p: 0, <<: {p: 1, q: 1}, <<: {p: 2, q: 2}}"), "{p:2 q:2}" },
    { "keys are resolved", INPUT("{on: a, N: b, 'y': c, 0x10: d}"), "{true:'a' false:'b' y:'c' 16:'d'}" },
    { "keys of JSON are not", INPUT("{\"on\": 1}"), "{on:1}" },
    { "a NUL in YAML", INPUT("a: \"x\\0y\""), "{a:'x\uFFFDy'}" },
    { "a NUL in JSON", INPUT("{\"a\\u0000\": \"\\u0000y\"}"), "{a\uFFFD:'\uFFFDy'}" },
};

static int show_visited(void *shown, const struct value *value, UNUSED const struct value *list,
                        UNUSED struct error *err)
{
    show(shown, value);
    return 0;
}

static void check_manifest(void **state)
{
    const struct row *row = *state;
    cleanup_text struct text shown = { 0 };
    FILE *stream = fmemopen((void *)row->input, row->length, "r");
    int status = document_stream(stream, "f", &(struct document_visitor){ show_visited, &shown }, &(struct error){ 0 });
    fclose(stream);
    assert_int_equal(status, 0);
    assert_string_equal(shown.bytes, row->want);
}

static void add_repeated(struct text *text, const char *part, int times)
{
    for (int i = 0; i < times; i++)
        text_add(text, part);
}

static void nesting_is_limited(UNUSED void **state)
{
    cleanup_arena struct arena arena = { 0 };
    cleanup_text struct text text = { 0 };
    text_add(&text, "- &deep ");
    add_repeated(&text, "[", DOCUMENT_DEEPEST - 1);
    add_repeated(&text, "]", DOCUMENT_DEEPEST - 1);
    assert_non_null(document_read_text(&arena, "f", text.bytes, text.length, &(struct error){ 0 }));
    text_add(&text, "\n- [*deep]");
    assert_refused(text.bytes, text.length, "f:2: nested deeper than the limit of 100 levels");
    text_clear(&text);
    add_repeated(&text, "[", 100000);
    assert_refused(text.bytes, text.length, "f:1: nested deeper");
}

static void alias_expansion_is_limited(UNUSED void **state)
{
    cleanup_text struct text text = { 0 };
    text_add(&text, "- &a0 [x, x]\n");
    for (int i = 0; i < 60; i++)
        text_printf(&text, "- &a%d [*a%d, *a%d]\n", i + 1, i, i);
    assert_refused(text.bytes, text.length, "more than the limit of 1000000 values");
    text_clear(&text);
    text_add(&text, "- &a ");
    add_repeated(&text, "0123456789", 10000);
    add_repeated(&text, "\n- *a", 200);
    assert_refused(text.bytes, text.length, "aliases repeat more text than the limit of 16 MiB");
}

static void size_is_limited(UNUSED void **state)
{
    cleanup_free char *big = xcalloc(DOCUMENT_MOST_BYTES + 1, 1);
    assert_refused(big, DOCUMENT_MOST_BYTES + 1, "f: larger than the limit of 16 MiB");
}

static void long_json_strings_survive_buffering(UNUSED void **state)
{
    cleanup_arena struct arena arena = { 0 };
    cleanup_text struct text word = { 0 };
    add_repeated(&word, "é😀x", 20000);
    const char *json = arena_printf(&arena, "{\"%s\":\n\"%s\"}", word.bytes, word.bytes);
    const struct value *documents = document_read_text(&arena, "f", json, strlen(json), &(struct error){ 0 });
    assert_non_null(documents);
    assert_string_equal(value_get(documents->items[0], word.bytes)->text, word.bytes);
}

static void tokens_may_span_two_reads(UNUSED void **state)
{
    static const char tail[] = "---\n{\"a\": [1234, \"é\\ud83d\\ude00\",\r\n], \"b\": 500m}";
    for (int spaces = (16 << 10) - (int)sizeof(tail); spaces <= 16 << 10; spaces++) {
        cleanup_free char *input = xasprintf("%*s\n%s", spaces, "", tail);
        const struct row *row = &(struct row){ "", input, strlen(input), "[{a:[1234 'é😀'] b:'500m'}]" };
        check_accepted((void **)&row);
    }
}

static void unreadable_files_are_named(UNUSED void **state)
{
    cleanup_arena struct arena arena = { 0 };
    struct error err;
    assert_null(document_read_file(&arena, PROJECT_ROOT "/absent.yaml", &err));
    assert_contains(err.message, "absent.yaml: No such file");
    assert_null(document_read_file(&arena, PROJECT_ROOT "/src", &err));
    assert_contains(err.message, "src: Is a directory");
}

static void replies_are_read_by_json_c(UNUSED void **state)
{
    cleanup_arena struct arena arena = { 0 };
    cleanup_text struct text shown = { 0 };
    struct error err;
    const struct value *reply = document_read_json(&arena, "reply", INPUT("{\"a\":[0.10,null,false,\"x\"]}\n"), &err);
    assert_non_null(reply);
    show(&shown, reply);
    assert_string_equal(shown.bytes, "{a:[0.10 ~ <false> 'x']}");
    assert_int_equal(value_expect(value_get(reply, "a")->items[3], VALUE_MAP, &err), -1);
    assert_string_equal(err.message, "reply: a[3]: expected a map, found a string");
    for (const char *const *bad = NAMES("", "{\"a\":", "<html>", "{} x"); *bad; bad++) {
        assert_null(document_read_json(&arena, "reply", *bad, strlen(*bad), &err));
        assert_contains(err.message, "reply: not valid JSON");
    }
}

static void accessors_say_where_and_why(UNUSED void **state)
{
    cleanup_arena struct arena arena = { 0 };
    struct error err;
    const struct value *map =
        document_read_text(&arena, "f", INPUT("whole: 1e3\nhalf: 0.5\nmode: pakc\n\"a\\nb\":\n"), &err)->items[0];
    int64_t number = 7;
    assert_int_equal(value_to_integer(value_get(map, "a\nb"), 0, 9, &number, &err), 0);
    assert_int_equal(number, 7);
    assert_int_equal(value_to_integer(value_get(map, "whole"), 0, 1000, &number, &err), 0);
    assert_int_equal(number, 1000);
    assert_int_equal(value_to_integer(value_get(map, "whole"), 0, 999, &number, &err), -1);
    assert_int_equal(value_to_integer(value_get(map, "half"), 0, 9, &number, &err), -1);
    assert_string_equal(err.message, "f:2: half: expected a whole number from 0 to 9, found 0.5");
    assert_int_equal(value_to_duration(value_get(map, "whole"), &number, &err), -1);
    assert_int_equal(value_to_string(value_get(map, "half"), &(const char *){ NULL }, &err), -1);
    assert_string_equal(err.message, "f:2: half: expected a string, found a number; put it in quotes");
    assert_int_equal(value_to_choice(value_get(map, "mode"), NAMES("spread", "pack"), &(int){ 0 }, &err), -1);
    assert_string_equal(err.message, "f:3: mode: unknown value \"pakc\"; did you mean \"pack\"?");
    assert_int_equal(value_check_keys(map, NAMES("whole", "half", "mode"), &err), -1);
    assert_string_equal(err.message, "f:4: a?b: unknown field \"a?b\"; expected one of whole, half, mode");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(alias_expansion_is_limited),
        cmocka_unit_test(size_is_limited),
        cmocka_unit_test(long_json_strings_survive_buffering),
        cmocka_unit_test(tokens_may_span_two_reads),
        cmocka_unit_test(unreadable_files_are_named),
        cmocka_unit_test(replies_are_read_by_json_c),
        cmocka_unit_test(accessors_say_where_and_why),
    };
    return run_rows(accepted, check_accepted) + run_rows(refused, check_refused) + run_rows(manifests, check_manifest) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
