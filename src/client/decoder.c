#include "client/decoder.h"

#include <strings.h>
#include <sys/param.h>

#include "api/from_document.h"
#include "base/clock.h"
#include "client/http.h"

enum {
    EVENT_TYPE_FIELD = 1,
    EVENT_OBJECT_FIELD = 2,
    EXTENSION_BYTES_FIELD = 1,
    METADATA_FIELD = 1,
    QUOTED_REFUSAL_SIZE = 200
};

/* A message still in its encoding: `value` for JSON, else `bytes`. */
struct payload {
    const struct value *value;
    struct span bytes;
};

static bool is_media(const char *content_type, const char *media)
{
    return strncasecmp(content_type, media, strlen(media)) == 0;
}

static int parse_json(struct span text, struct payload *payload, struct arena *arena, struct error *err)
{
    payload->value = document_read_json(arena, "reply", text.bytes, text.length, err);
    return payload->value ? 0 : -1;
}

static const void *unpack(const ProtobufCMessageDescriptor *type, struct payload payload, struct arena *arena,
                          struct error *err)
{
    if (payload.value)
        return message_from_value(type, payload.value, UNKNOWN_FIELDS_IGNORED, arena, err);
    return message_unpack(type, payload.bytes.bytes, payload.bytes.length, arena, err);
}

static int read_object(struct decoder *decoder, struct payload payload, struct notice *notice, struct error *err)
{
    struct arena *scratch = &decoder->scratch;
    notice->object = payload.value
                         ? object_from_value(decoder->kind, payload.value, scratch, err)
                         : object_from_protobuf(decoder->kind, payload.bytes.bytes, payload.bytes.length, scratch, err);
    return notice->object ? 0 : -1;
}

static int read_list_meta(struct payload payload, struct notice *notice, struct arena *arena, struct error *err)
{
    const ListMeta *meta = unpack(&list_meta__descriptor, payload, arena, err);
    if (!meta)
        return -1;
    notice->type = NOTICE_POSITION;
    notice->version = string_or(meta->resource_version, NULL);
    notice->next_page = string_or(meta->continue_, NULL);
    return 0;
}

static int read_bookmark(struct payload payload, struct notice *notice, struct arena *arena, struct error *err)
{
    const AnyObject *bookmark = unpack(&any_object__descriptor, payload, arena, err);
    if (!bookmark)
        return -1;
    notice->type = NOTICE_POSITION;
    notice->version = string_or(OR_EMPTY(bookmark->metadata)->resource_version, NULL);
    return 0;
}

static void read_failure(struct payload payload, struct notice *notice, struct arena *arena)
{
    struct error ignored;
    const Status *status = OR_EMPTY((const Status *)unpack(&status__descriptor, payload, arena, &ignored));
    notice->type = NOTICE_FAILURE;
    notice->status = status->code;
    notice->message = string_or(status->message, "the server gave up on the watch");
    notice->retry_after = MAX(OR_EMPTY(status->details)->retry_after_seconds, 0) * SECOND;
}

/* Replaces the event in *payload with the object inside it, and returns the event's type, or NULL. */
static const char *open_event(struct payload *payload, struct arena *arena)
{
    if (payload->value) {
        const struct value *type = value_get(payload->value, "type");
        payload->value = value_get(payload->value, "object");
        return type && payload->value ? type->text : NULL;
    }
    struct span type, extension, envelope;
    bool whole = wire_find(payload->bytes, EVENT_TYPE_FIELD, &type) &&
                 wire_find(payload->bytes, EVENT_OBJECT_FIELD, &extension) &&
                 wire_find(extension, EXTENSION_BYTES_FIELD, &envelope) &&
                 wire_open_envelope(envelope, &payload->bytes);
    return whole ? arena_strndup(arena, type.bytes, type.length) : NULL;
}

/* Only the identity of what is deleted matters, and it comes first. */
static void keep_metadata_only(struct payload *payload)
{
    struct span metadata;
    if (!payload->value && wire_find(payload->bytes, METADATA_FIELD, &metadata))
        payload->bytes.length = (size_t)(metadata.bytes + metadata.length - payload->bytes.bytes);
}

static int read_event(struct decoder *decoder, struct payload payload, struct notice *notice, struct error *err)
{
    const char *type = open_event(&payload, &decoder->scratch);
    if (string_equals(type, "BOOKMARK"))
        return read_bookmark(payload, notice, &decoder->scratch, err);
    if (string_equals(type, "ERROR")) {
        read_failure(payload, notice, &decoder->scratch);
        return 0;
    }
    if (string_equals(type, "DELETED")) {
        notice->type = NOTICE_DELETE;
        keep_metadata_only(&payload);
    } else if (!string_equals(type, "ADDED") && !string_equals(type, "MODIFIED")) {
        return error_set(err, "a watch event has no object or no known type");
    }
    if (read_object(decoder, payload, notice, err) < 0)
        return -1;
    notice->version = string_or(notice->object->version, NULL);
    return 0;
}

static int read_frame(struct decoder *decoder, enum frame_type type, struct span frame, struct notice *notice,
                      struct error *err)
{
    struct payload payload = { .bytes = frame };
    if (decoder->framer.encoding == ENCODING_JSON && parse_json(frame, &payload, &decoder->scratch, err) < 0)
        return -1;
    if (type == FRAME_LIST_META)
        return read_list_meta(payload, notice, &decoder->scratch, err);
    return type == FRAME_ITEM ? read_object(decoder, payload, notice, err) : read_event(decoder, payload, notice, err);
}

static void on_frame(void *context, enum frame_type type, struct span frame)
{
    struct decoder *decoder = context;
    struct notice notice = { .type = NOTICE_PUT };
    struct error err;
    if (read_frame(decoder, type, frame, &notice, &err) < 0)
        notice = (struct notice){ .type = NOTICE_MALFORMED, .message = err.message };
    decoder->on_notice(decoder->context, &notice);
    object_unref(notice.object);
    arena_reset(&decoder->scratch);
}

int decoder_begin(struct decoder *decoder, enum stream_type stream, const char *content_type, struct error *err)
{
    bool json = is_media(content_type, MEDIA_JSON);
    decoder_free(decoder);
    decoder->framer = (struct framer){
        .stream = stream, .encoding = json ? ENCODING_JSON : ENCODING_PROTOBUF, .on_frame = on_frame, .context = decoder
    };
    if (!json && !is_media(content_type, MEDIA_PROTOBUF))
        return error_set(err, "the reply's content type is \"%s\", not protobuf or JSON", content_type);
    return 0;
}

void decoder_free(struct decoder *decoder)
{
    framer_free(&decoder->framer);
    arena_free(&decoder->scratch);
}

void decode_refusal(int status, const char *content_type, struct span body, struct error *result)
{
    cleanup_arena struct arena arena = { 0 };
    struct payload payload = { 0 };
    bool protobuf = is_media(content_type, MEDIA_PROTOBUF);
    bool opened = protobuf ? wire_open_envelope(body, &payload.bytes) : parse_json(body, &payload, &arena, result) == 0;
    const Status *refusal = opened ? unpack(&status__descriptor, payload, &arena, result) : NULL;
    if (refusal && !string_is_empty(refusal->message)) {
        error_format(result, "%s", refusal->message);
        return;
    }
    size_t length = protobuf ? 0 : MIN(body.length, QUOTED_REFUSAL_SIZE);
    while (length > 0 && strchr("\r\n", body.bytes[length - 1]))
        length--;
    error_format(result, "HTTP %d%s%.*s", status, length > 0 ? ": " : "", (int)length, body.bytes);
}
