#include "client/framing.h"

#include <arpa/inet.h>
#include <ctype.h>

enum {
    LIST_META_FIELD = 1,
    LIST_ITEM_FIELD = 2,
    KEPT_BUFFER_SIZE = 64 << 10
};

static int too_large(struct error *err)
{
    return error_set(err, "the reply holds an object larger than %d MiB", FRAME_MAX_SIZE >> 20);
}

/* The two protobuf steps return how many bytes they used: 0 if they need more, or -1. */
static ssize_t step_watch(struct framer *framer, struct span input, struct error *err)
{
    uint32_t size;
    if (input.length < sizeof(size))
        return 0;
    memcpy(&size, input.bytes, sizeof(size));
    size = ntohl(size);
    if (size > FRAME_MAX_SIZE)
        return too_large(err);
    if (input.length - sizeof(size) < size)
        return 0;
    framer->on_frame(framer->context, FRAME_EVENT, (struct span){ input.bytes + sizeof(size), size });
    return (ssize_t)(sizeof(size) + size);
}

static ssize_t step_list(struct framer *framer, struct span input, struct error *err)
{
    if (!framer->protobuf.saw_magic) {
        if (input.length < sizeof(WIRE_MAGIC))
            return 0;
        if (memcmp(input.bytes, WIRE_MAGIC, sizeof(WIRE_MAGIC)) != 0)
            return error_set(err, "the reply is not Kubernetes protobuf");
        framer->protobuf.saw_magic = true;
        return sizeof(WIRE_MAGIC);
    }
    struct wire_field field;
    enum wire_result result = wire_read_field(input, &field);
    if (result != WIRE_OK)
        return result == WIRE_INCOMPLETE ? 0 : error_set(err, "the list is malformed protobuf");

    bool in_list = framer->protobuf.list_left > 0;
    if (!in_list && field.number == ENVELOPE_OBJECT && field.delimited) {
        framer->protobuf.saw_list = true;
        framer->protobuf.list_left = field.size;
        return (ssize_t)field.header_size;
    }
    if (field.size > FRAME_MAX_SIZE)
        return too_large(err);
    size_t size = field.header_size + field.size;
    if (in_list && size > framer->protobuf.list_left)
        return error_set(err, "an item runs past the end of its list");
    if (size > input.length)
        return 0;
    if (in_list)
        framer->protobuf.list_left -= size;
    if (in_list && field.delimited && field.number <= LIST_ITEM_FIELD)
        framer->on_frame(framer->context, field.number == LIST_META_FIELD ? FRAME_LIST_META : FRAME_ITEM,
                         (struct span){ input.bytes + field.header_size, field.size });
    return (ssize_t)size;
}

/* Drops all but the last `count` pending bytes, and the room that a large object took. */
static void keep_last(struct text *pending, size_t count)
{
    if (count == pending->length)
        return;
    memmove(pending->bytes, pending->bytes + pending->length - count, count);
    pending->length = count;
    if (count == 0 && pending->capacity > KEPT_BUFFER_SIZE)
        text_free(pending);
}

static int feed_protobuf(struct framer *framer, struct span input, struct error *err)
{
    text_add_bytes(&framer->pending, input.bytes, input.length);
    struct span rest = { framer->pending.bytes, framer->pending.length };
    ssize_t used;
    while ((used = framer->stream == STREAM_LIST ? step_list(framer, rest, err) : step_watch(framer, rest, err)) > 0)
        rest = span_after(rest, (size_t)used);
    keep_last(&framer->pending, rest.length);
    return used < 0 ? -1 : 0;
}

static void scan_string(struct framer *framer, char byte)
{
    framer->json.in_string = framer->json.escaped || byte != '"';
    framer->json.escaped = !framer->json.escaped && byte == '\\';
    if (framer->json.in_string && framer->json.depth == 1 && framer->json.key_length < sizeof(framer->json.key))
        framer->json.key[framer->json.key_length++] = byte;
}

/* Follows only strings and brackets, which is enough to find where a frame ends. json-c checks what is inside. */
static int scan_json(struct framer *framer, char byte, struct error *err)
{
    if (framer->json.in_string) {
        scan_string(framer, byte);
    } else if (framer->json.depth == 0 && !isspace((unsigned char)byte)) {
        if (byte != '{' || (framer->stream == STREAM_LIST && framer->json.saw_root))
            return error_set(err, "the reply is not a JSON object");
        framer->json.saw_root = true;
        framer->json.depth = 1;
    } else if (byte == '"') {
        framer->json.in_string = true;
        if (framer->json.depth == 1)
            framer->json.key_length = 0;
    } else if (byte == '{' || byte == '[') {
        framer->json.depth++;
    } else if (byte == '}' || byte == ']') {
        framer->json.depth--;
    }
    return 0;
}

static bool is_under(const struct framer *framer, const char *key)
{
    return framer->json.key_length == strlen(key) && memcmp(framer->json.key, key, strlen(key)) == 0;
}

/* How deep the frames in this part of the stream are, or 0 if it has none. */
static size_t frame_depth(const struct framer *framer, enum frame_type *type)
{
    if (framer->stream == STREAM_WATCH) {
        *type = FRAME_EVENT;
        return 1;
    }
    if (is_under(framer, "items")) {
        *type = FRAME_ITEM;
        return 3;
    }
    *type = FRAME_LIST_META;
    return is_under(framer, "metadata") ? 2 : 0;
}

static int gather(struct framer *framer, const char *start, const char *end, struct error *err)
{
    if (framer->pending.length + (size_t)(end - start) > FRAME_MAX_SIZE)
        return too_large(err);
    text_add_bytes(&framer->pending, start, (size_t)(end - start));
    return 0;
}

static int feed_json(struct framer *framer, struct span input, struct error *err)
{
    const char *start = input.bytes, *end = input.bytes + input.length;
    for (const char *next = start; next < end; next++) {
        size_t before = framer->json.depth;
        if (scan_json(framer, *next, err) < 0)
            return -1;
        if (framer->json.depth == before)
            continue;
        enum frame_type type;
        size_t wanted = frame_depth(framer, &type);
        if (framer->json.depth > before && framer->json.depth == wanted) {
            framer->json.in_frame = true;
            start = next;
        } else if (framer->json.in_frame && framer->json.depth < wanted) {
            if (gather(framer, start, next + 1, err) < 0)
                return -1;
            framer->json.in_frame = false;
            framer->on_frame(framer->context, type, (struct span){ framer->pending.bytes, framer->pending.length });
            keep_last(&framer->pending, 0);
        }
    }
    return framer->json.in_frame ? gather(framer, start, end, err) : 0;
}

int framer_feed(struct framer *framer, struct span input, struct error *err)
{
    return framer->encoding == ENCODING_JSON ? feed_json(framer, input, err) : feed_protobuf(framer, input, err);
}

int framer_finish(const struct framer *framer, struct error *err)
{
    bool unfinished = framer->pending.length > 0 || framer->protobuf.list_left > 0 || framer->json.depth > 0;
    bool missing = framer->stream == STREAM_LIST && !framer->protobuf.saw_list && !framer->json.saw_root;
    return unfinished || missing ? error_set(err, "the reply was cut short") : 0;
}

void framer_free(struct framer *framer)
{
    text_free(&framer->pending);
}
