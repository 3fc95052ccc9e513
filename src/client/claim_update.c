#include "client/claim_update.h"

#include "base/text.h"
#include "client/http.h"

struct write write_for_claim_read(const struct action *action)
{
    return (struct write){ .method = "GET",
                           .accept = MEDIA_PROTOBUF,
                           .path = object_path(KIND_RESOURCE_CLAIM, action->claim->ns, action->claim->name) };
}

static void edit_finalizers(ObjectMeta *meta, bool is_wanted, struct arena *arena)
{
    size_t kept = 0;
    for (size_t i = 0; i < meta->n_finalizers; i++)
        if (!string_equals(meta->finalizers[i], CLAIM_FINALIZER))
            meta->finalizers[kept++] = meta->finalizers[i];
    meta->n_finalizers = kept;
    if (is_wanted)
        message_append(meta, finalizers, CLAIM_FINALIZER, arena);
}

static void edit_consumers(ResourceClaimStatus *status, const struct object *pod, bool is_wanted, struct arena *arena)
{
    size_t kept = 0;
    for (size_t i = 0; i < status->n_reserved_for; i++)
        if (!string_equals(status->reserved_for[i]->uid, pod->uid))
            status->reserved_for[kept++] = status->reserved_for[i];
    status->n_reserved_for = kept;
    if (is_wanted) {
        ClaimConsumer *consumer = message_create(&claim_consumer__descriptor, arena);
        consumer->resource = "pods";
        consumer->name = (char *)pod->name;
        consumer->uid = (char *)pod->uid;
        message_append(status, reserved_for, consumer, arena);
    }
}

/* The envelope names no type, so the server takes it from the path. */
static struct text enclose(const ResourceClaim *claim, struct arena *arena)
{
    uint8_t *packed = arena_alloc_raw(arena, protobuf_c_message_get_packed_size(&claim->base));
    size_t size = protobuf_c_message_pack(&claim->base, packed), rest = size;
    struct text body = { 0 };
    text_add_bytes(&body, WIRE_MAGIC, sizeof(WIRE_MAGIC));
    text_add_bytes(&body, &(uint8_t){ ENVELOPE_OBJECT << 3 | 2 }, 1);
    for (; rest > 0x7f; rest >>= 7)
        text_add_bytes(&body, &(uint8_t){ (uint8_t)(rest | 0x80) }, 1);
    text_add_bytes(&body, &(uint8_t){ (uint8_t)rest }, 1);
    text_add_bytes(&body, packed, size);
    return body;
}

bool write_for_claim_update(const struct action *action, struct span envelope, struct write *write)
{
    cleanup_arena struct arena arena = { 0 };
    struct error err;
    struct span bare;
    if (!wire_open_envelope(envelope, &bare))
        return false;
    /* Fields that the schema lacks are kept, but a string would be cut at a NUL. */
    ResourceClaim *claim = message_unpack(&resource_claim__descriptor, bare.bytes, bare.length, &arena, &err);
    if (!claim || !claim->metadata || !claim->status || protobuf_c_message_get_packed_size(&claim->base) != bare.length)
        return false;
    claim->metadata->uid = (char *)action->claim->uid;
    if (claim_edit_is_of_finalizer(action->claim_edit)) {
        claim->metadata->resource_version = (char *)action->claim->version;
        edit_finalizers(claim->metadata, action->claim_edit == CLAIM_EDIT_ADD_FINALIZER, &arena);
    } else {
        edit_consumers(claim->status, &action->pod->meta, action->claim_edit == CLAIM_EDIT_JOIN, &arena);
    }
    struct text body = enclose(claim, &arena);
    *write = (struct write){ "PUT", MEDIA_JSON, MEDIA_PROTOBUF, xstrdup(action->path), .body_length = body.length };
    write->body = text_take(&body);
    return true;
}
