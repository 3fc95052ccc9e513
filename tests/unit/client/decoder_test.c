#include "client/decoder.h"

#include <sys/param.h>

#include "base/hash.h"
#include "client/http.h"
#include "support.h"

static struct arena arena;

static struct span literal(const char *text)
{
    return (struct span){ text, strlen(text) };
}

static struct span join(struct span a, struct span b)
{
    char *bytes = arena_alloc(&arena, a.length + b.length + 1);
    memcpy(mempcpy(bytes, a.bytes, a.length), b.bytes, b.length);
    return (struct span){ bytes, a.length + b.length };
}

static struct span field(int number, struct span content)
{
    const char header[] = { (char)(number << 3 | 2), (char)(content.length | 0x80), (char)(content.length >> 7) };
    return join((struct span){ header, sizeof(header) }, content);
}

static struct span envelope(struct span object)
{
    struct span head = join((struct span){ WIRE_MAGIC, sizeof(WIRE_MAGIC) }, field(1, field(1, literal("v1"))));
    return join(head, join(field(2, object), field(3, literal(""))));
}

static struct span node(const char *name, const char *version)
{
    return field(1, join(field(1, literal(name)), field(6, literal(version))));
}

static struct span event(const char *type, struct span object)
{
    struct span frame = join(field(1, literal(type)), field(2, field(1, envelope(object))));
    const char size[] = { 0, 0, (char)(frame.length >> 8), (char)frame.length };
    return join((struct span){ size, sizeof(size) }, frame);
}

static struct span status_410(void)
{
    return join(field(3, literal("too old")), literal("\x30\x9a\x03"));
}

static void transcribe(void *transcript, const struct notice *notice)
{
    static const char *const verbs[] = { "put", "delete", "at", "failure", "malformed" };
    text_join(transcript, "; ", verbs[notice->type]);
    const char *details[] = { notice->object ? notice->object->name : NULL, notice->version, notice->next_page };
    for (size_t i = 0; i < ARRAY_LEN(details); i++)
        if (details[i])
            text_join(transcript, " ", details[i]);
    if (notice->type == NOTICE_FAILURE)
        text_printf(transcript, " %d %s", notice->status, notice->message);
}

/* Feeds `first` bytes, then the rest in pieces of `step`. The transcript ends with the error, if there is one. */
static char *decode(enum stream_type stream, const char *media, struct span input, size_t first, size_t step)
{
    struct text transcript = { 0 };
    struct decoder decoder = { .kind = KIND_NODE, .on_notice = transcribe, .context = &transcript };
    struct error err;
    int result = decoder_begin(&decoder, stream, media, &err);
    for (size_t size = first; result == 0 && input.length > 0; size = MIN(step, input.length)) {
        cleanup_free char *piece = memcpy(xmalloc(size), input.bytes, size); /* So that an overrun is caught. */
        result = framer_feed(&decoder.framer, (struct span){ piece, size }, &err);
        input = span_after(input, size);
    }
    if (result < 0 || framer_finish(&decoder.framer, &err) < 0)
        text_join(&transcript, "; ", err.message);
    decoder_free(&decoder);
    text_add(&transcript, "");
    return text_take(&transcript);
}

static void check_every_split(enum stream_type stream, const char *media, struct span input, const char *expected)
{
    for (size_t split = 0; split <= input.length; split++) {
        cleanup_free char *in_two = decode(stream, media, input, split, input.length);
        cleanup_free char *in_steps = decode(stream, media, input, 0, split + 1);
        assert_string_equal(in_two, expected);
        assert_string_equal(in_steps, expected);
    }
}

static struct span protobuf_list(void)
{
    struct span meta = field(1, join(field(2, literal("9")), field(3, literal("next"))));
    struct span items = join(field(2, node("a", "1")), join(field(2, literal("\xff")), field(2, node("b", "2"))));
    return envelope(join(join(meta, literal("\x78\x01")), items));
}

static struct span json_list(void)
{
    return literal("{\"kind\": \"items\", \"other\": [{\"items\": [{}]}], \"metadata\": {\"resourceVersion\": \"9\","
                   "\"continue\": \"next\"}, \"items\": [{\"metadata\": {\"name\": \"a\", \"labels\": {\"k\":"
                   "\"}]\\\"\\\\\"}}}, {\"metadata\": oops}, {\"metadata\": {\"name\": \"b\"}}]}\n");
}

static struct span protobuf_watch(void)
{
    struct span changes = join(event("ADDED", node("a", "1")), event("MODIFIED", literal("\xff")));
    changes = join(changes, join(event("DELETED", node("a", "3")), event("BOOKMARK", node("", "4"))));
    return join(changes, event("ERROR", status_410()));
}

static struct span json_watch(void)
{
    return literal("{\"type\":\"ADDED\",\"object\":{\"metadata\":{\"name\":\"a\",\"resourceVersion\":\"1\"}}}\n"
                   "{\"type\":\"MODIFIED\"}\r\n\n"
                   "{\"object\":{\"metadata\":{\"name\":\"a\",\"resourceVersion\":\"3\"}},\n\"type\":\"DELETED\"}"
                   "{\"type\":\"BOOKMARK\",\"object\":{\"metadata\":{\"resourceVersion\":\"4\"}}}\n"
                   "{\"type\":\"ERROR\",\"object\":{\"code\":410,\"message\":\"too old\"}}\n");
}

#define LISTED "at 9 next; put a; malformed; put b"
#define WATCHED "put a 1; malformed; delete a 3; at 4; failure 410 too old"

static const struct row {
    const char *name;
    enum stream_type stream;
    const char *media;
    struct span (*bytes)(void);
    const char *expected;
} streams[] = {
    { "a protobuf list", STREAM_LIST, MEDIA_PROTOBUF, protobuf_list, LISTED },
    { "a JSON list", STREAM_LIST, MEDIA_JSON "; charset=utf-8", json_list, LISTED },
    { "a protobuf watch", STREAM_WATCH, MEDIA_PROTOBUF ";stream=watch", protobuf_watch, WATCHED },
    { "a JSON watch", STREAM_WATCH, MEDIA_JSON, json_watch, WATCHED },
};

static void check_stream(void **state)
{
    const struct row *row = *state;
    check_every_split(row->stream, row->media, row->bytes(), row->expected);
}

static void damaged_streams_read_the_same_however_they_are_split(UNUSED void **state)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        const struct row *row = &streams[round % ARRAY_LEN(streams)];
        struct span input = join(row->bytes(), literal(""));
        for (int i = 0; i < 3; i++)
            ((char *)input.bytes)[random_below(&seed, input.length)] = (char)random_below(&seed, 256);
        cleanup_free char *whole = decode(row->stream, row->media, input, input.length, 1);
        cleanup_free char *split = decode(row->stream, row->media, input, 0, 1 + random_below(&seed, 20));
        assert_string_equal(whole, split);
        arena_reset(&arena);
    }
}

static void a_list_cut_anywhere_is_an_error(UNUSED void **state)
{
    for (const struct row *row = streams; row->stream == STREAM_LIST; row++) {
        struct span whole = row->bytes();
        size_t trailer = row->bytes == json_list ? 1 : 3;
        for (size_t length = 0; length < whole.length - trailer; length++) {
            cleanup_free char *seen = decode(STREAM_LIST, row->media, (struct span){ whole.bytes, length }, length, 1);
            assert_contains(seen, "cut short");
        }
    }
}

static void oversized_frames_are_refused(UNUSED void **state)
{
    const char *refusal = "the reply holds an object larger than 16 MiB";
    check_every_split(STREAM_WATCH, MEDIA_PROTOBUF, literal("\x01\x01\x01\x01"), refusal);
    const char list[] = "k8s\0\x12\xff\xff\xff\x7f\x12\xff\xff\xff\x3f";
    check_every_split(STREAM_LIST, MEDIA_PROTOBUF, (struct span){ list, sizeof(list) - 1 }, refusal);
    cleanup_free char *open = memset(xmalloc(FRAME_MAX_SIZE + 1), '{', FRAME_MAX_SIZE + 1);
    cleanup_free char *seen = decode(STREAM_WATCH, MEDIA_JSON, (struct span){ open, FRAME_MAX_SIZE + 1 }, 0, 1 << 16);
    assert_string_equal(seen, refusal);
}

static void other_replies_are_refused(UNUSED void **state)
{
    struct span page = literal("<html></html>");
    check_every_split(STREAM_LIST, MEDIA_PROTOBUF, page, "the reply is not Kubernetes protobuf");
    check_every_split(STREAM_LIST, MEDIA_JSON, page, "the reply is not a JSON object");
    check_every_split(STREAM_LIST, "text/html", page,
                      "the reply's content type is \"text/html\", not protobuf or JSON");
}

static void a_refusal_is_read_in_any_encoding(UNUSED void **state)
{
    struct error refusal;
    decode_refusal(410, MEDIA_PROTOBUF, envelope(status_410()), &refusal);
    assert_string_equal(refusal.message, "too old");
    decode_refusal(403, MEDIA_JSON, literal("{\"message\": \"no\"}"), &refusal);
    assert_string_equal(refusal.message, "no");
    decode_refusal(502, "text/plain", literal("Bad gateway\r\n"), &refusal);
    assert_string_equal(refusal.message, "HTTP 502: Bad gateway");
    decode_refusal(500, MEDIA_PROTOBUF, literal("\xff"), &refusal);
    assert_string_equal(refusal.message, "HTTP 500");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_streams_read_the_same_however_they_are_split),
        cmocka_unit_test(a_list_cut_anywhere_is_an_error),
        cmocka_unit_test(oversized_frames_are_refused),
        cmocka_unit_test(other_replies_are_refused),
        cmocka_unit_test(a_refusal_is_read_in_any_encoding),
    };
    int failures = run_rows(streams, check_stream) + cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
