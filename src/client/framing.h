/* framing.h: cuts a list or a watch into its items or events as the bytes arrive, however they are split. No I/O.
 * It holds one frame at a time, so a list may be of any length. */
#pragma once
#include "api/wire.h"
#include "base/error.h"
#include "base/text.h"

enum {
    FRAME_MAX_SIZE = 16 << 20
};

enum stream_type {
    STREAM_LIST,
    STREAM_WATCH
};

enum encoding {
    ENCODING_PROTOBUF,
    ENCODING_JSON
};

enum frame_type {
    FRAME_LIST_META,
    FRAME_ITEM,
    FRAME_EVENT
};

/* Set the first four members and zero the rest. */
struct framer {
    enum stream_type stream;
    enum encoding encoding;
    void (*on_frame)(void *context, enum frame_type type, struct span frame); /* The bytes are borrowed. */
    void *context;

    struct text pending; /* The start of a frame. */
    struct {
        bool saw_magic, saw_list;
        uint64_t list_left;
    } protobuf;
    struct {
        size_t depth;
        bool in_string, escaped, in_frame, saw_root;
        char key[16]; /* The start of the root's latest string. */
        size_t key_length;
    } json;
};

/* After an error the framer can only be freed. */
int framer_feed(struct framer *framer, struct span input, struct error *err);
/* Fails if the stream cannot end here. */
int framer_finish(const struct framer *framer, struct error *err);
void framer_free(struct framer *framer);
