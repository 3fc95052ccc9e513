/* decoder.h: turns the bytes of a list or a watch, in either encoding, into objects and positions. No I/O. */
#pragma once
#include "api/object.h"
#include "client/framing.h"

enum notice_type {
    NOTICE_PUT,
    NOTICE_DELETE,    /* Its object may have nothing but metadata. */
    NOTICE_POSITION,  /* A bookmark, or a list's metadata. */
    NOTICE_FAILURE,   /* The server gives up on the watch. */
    NOTICE_MALFORMED, /* One object or event is skipped. */
};

/* Everything in it is borrowed. What does not apply, or is empty, is NULL or 0. */
struct notice {
    enum notice_type type;
    const struct object *object;
    const char *version;   /* Where a watch can resume. A list's items have none. */
    const char *next_page; /* A list's continue token. */
    const char *message;
    int status;
    int64_t retry_after;
};

/* Set the first three members and zero the rest. */
struct decoder {
    enum kind kind;
    void (*on_notice)(void *context, const struct notice *notice);
    void *context;

    struct framer framer;
    struct arena scratch;
};

/* Starts on a new reply, to be passed to framer_feed() and framer_finish(). Fails on an unknown content type. */
int decoder_begin(struct decoder *decoder, enum stream_type stream, const char *content_type, struct error *err);
void decoder_free(struct decoder *decoder);

/* The server's words in the body of a refusal: a Status in either encoding, or the start of any other text. */
void decode_refusal(int status, const char *content_type, struct span body, struct error *result);
