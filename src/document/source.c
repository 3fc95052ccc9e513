#include "document/source.h"

#include <errno.h>
#include <sys/param.h>
#include <unistr.h>

enum {
    CHUNK = 16 << 10,
    BYTE_ORDER_MARK = 0xfeff,
    INCOMPLETE = -2 /* As libunistring returns it. */
};

int source_line_at(const struct source *source, const char *position)
{
    int line = source->n_lines + 1;
    for (; position && *position; position++)
        line -= *position == '\n';
    return line;
}

bool source_fail(struct source *source, const char *position, const char *cause)
{
    error_format(&source->fault, "%s", cause);
    source->fault_line = source_line_at(source, position);
    return false;
}

static bool fail_to_decode(struct source *source)
{
    bool is_utf8 = source->encoding == ENCODING_UTF8;
    return source_fail(source, NULL, is_utf8 ? "not valid UTF-8; save the file as UTF-8" : "not valid UTF-16");
}

/* Returns the character's length in bytes, or a negative number. */
static int decode(enum encoding encoding, const uint8_t *bytes, size_t length, ucs4_t *character)
{
    if (encoding == ENCODING_UTF8) {
        *character = *bytes;
        return *bytes < 0x80 ? 1 : u8_mbtoucr(character, bytes, length);
    }
    uint16_t units[2];
    size_t count = MIN(length / 2, ARRAY_LEN(units));
    memcpy(units, bytes, count * 2);
    for (size_t i = 0; i < count; i++)
        units[i] = encoding == ENCODING_UTF16_BIG ? be16toh(units[i]) : le16toh(units[i]);
    int n_units = count > 0 ? u16_mbtoucr(character, units, count) : INCOMPLETE;
    return n_units < 0 ? n_units : n_units * 2;
}

static bool add_decoded(struct source *source, const uint8_t *bytes, size_t length)
{
    uint8_t utf8[2 * CHUNK + POD_LOGS_MOST_HELD], *end = utf8;
    int used;
    ucs4_t character;
    for (; length > 0; bytes += used, length -= used) {
        bool in_log = pod_logs_are_open(&source->logs);
        if ((used = decode(source->encoding, bytes, length, &character)) == INCOMPLETE)
            break;
        if (used < 0 && !in_log)
            return fail_to_decode(source);
        if (used < 0) {
            used = source->encoding == ENCODING_UTF8 ? 1 : 2;
            continue;
        }
        source->n_bytes += in_log ? 0 : used;
        if (character < ' ' && character != '\t' && character != '\n' && character != '\r' && !in_log)
            return source_fail(source, NULL, SOURCE_CONTROL_CHARACTER);
        /* Files joined by `cat` have one at the start of a later line too. */
        if (character == BYTE_ORDER_MARK && !source->is_in_line)
            continue;
        bool is_ordinary = source->is_in_line && !in_log && !source->logs.opening;
        if (is_ordinary || pod_logs_filter(&source->logs, character, !source->is_in_line, &end))
            end += u8_uctomb(end, character, (int)(utf8 + sizeof(utf8) - end));
        source->is_in_line = character != '\n';
        source->n_lines += character == '\n';
    }
    if (source->n_bytes > DOCUMENT_MOST_BYTES) {
        cleanup_free char *cause = xasprintf("larger than the limit of %d MiB", DOCUMENT_MOST_BYTES >> 20);
        return source_fail(source, NULL, cause);
    }
    text_add_bytes(&source->text, utf8, end - utf8);
    memcpy(source->partial, bytes, source->n_partial = length);
    return true;
}

/* Whether the end of the stream adds text, which the filter had held back. */
static bool finish(struct source *source)
{
    if (source->n_partial > 0 && !pod_logs_are_open(&source->logs))
        return fail_to_decode(source);
    uint8_t held[POD_LOGS_MOST_HELD], *end = held;
    pod_logs_filter(&source->logs, '\n', false, &end);
    if (pod_logs_are_open(&source->logs))
        return source_fail(source, NULL, "the dump ends inside a container's log, so it was cut short");
    if (end > held)
        text_add_bytes(&source->text, held, end - held);
    return end > held;
}

static enum encoding encoding_of(const uint8_t *bytes, size_t length)
{
    if (length >= 2 && memcmp(bytes, "\xff\xfe", 2) == 0)
        return ENCODING_UTF16_LITTLE;
    return length >= 2 && memcmp(bytes, "\xfe\xff", 2) == 0 ? ENCODING_UTF16_BIG : ENCODING_UTF8;
}

bool source_fill(struct source *source)
{
    if (source->n_taken > 0) {
        source->text.length = source_rest_length(source);
        memmove(source->text.bytes, source_rest(source), source->text.length + 1);
        source->n_taken = 0;
    }
    if (*source->fault.message)
        return false;
    uint8_t bytes[CHUNK];
    memcpy(bytes, source->partial, source->n_partial);
    size_t n_read = fread(bytes + source->n_partial, 1, sizeof(bytes) - source->n_partial, source->stream);
    if (ferror(source->stream))
        return source_fail(source, NULL, strerror(errno));
    if (n_read == 0)
        return finish(source);
    if (source->encoding == ENCODING_UNKNOWN)
        source->encoding = encoding_of(bytes, n_read);
    return add_decoded(source, bytes, source->n_partial + n_read);
}
