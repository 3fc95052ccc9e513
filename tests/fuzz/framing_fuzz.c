/* Lists and watches. The first byte picks the stream and the encoding, and the second how the rest is cut up.
 * Fed in pieces, it must give the same notices and the same outcome as fed whole. */
#include <sys/param.h>

#include "client/decoder.h"
#include "client/http.h"
#include "fuzz.h"

static void transcribe(void *transcript, const struct notice *notice)
{
    text_printf(transcript, "%d %s %s %s %s %d\n", notice->type, notice->object ? notice->object->name : "",
                string_or(notice->version, ""), string_or(notice->next_page, ""), string_or(notice->message, ""),
                notice->status);
}

/* A `rhythm` of 0 feeds it whole. */
static char *decode(enum stream_type stream, const char *media, struct span input, uint32_t rhythm)
{
    struct text transcript = { 0 };
    struct decoder decoder = { .kind = KIND_POD, .on_notice = transcribe, .context = &transcript };
    struct error err;
    int result = decoder_begin(&decoder, stream, media, &err);
    for (uint32_t state = rhythm; result == 0 && input.length > 0; state = state * 1664525 + 1013904223) {
        size_t length = rhythm ? MIN(input.length, 1 + (state >> 16) % rhythm) : input.length;
        cleanup_free char *piece = memcpy(xmalloc(length), input.bytes, length); /* Overruns must be caught. */
        result = framer_feed(&decoder.framer, (struct span){ piece, length }, &err);
        input = span_after(input, length);
    }
    text_add(&transcript, result == 0 && framer_finish(&decoder.framer, &err) == 0 ? "complete" : "broken");
    decoder_free(&decoder);
    return text_take(&transcript);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    enum stream_type stream = data[0] & 1 ? STREAM_WATCH : STREAM_LIST;
    const char *media = data[0] & 2 ? MEDIA_JSON : MEDIA_PROTOBUF;
    struct span body = { (const char *)data + 2, size - 2 };
    cleanup_free char *whole = decode(stream, media, body, 0);
    cleanup_free char *in_pieces = decode(stream, media, body, 1U + data[1]);
    assert(string_equals(whole, in_pieces));

    struct error refusal;
    decode_refusal(500, media, body, &refusal);
    assert(*refusal.message);
    return 0;
}
