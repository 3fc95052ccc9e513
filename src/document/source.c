#include "document/source.h"

#include <errno.h>

enum {
    END = -1,
    NO_BREAK_SPACE = 0xa0,
    BYTE_ORDER_MARK = 0xfeff,
    REPLACEMENT = 0xfffd
};

static int32_t fail(struct source *source, const char *cause)
{
    if (!*source->fault.message)
        error_format(&source->fault, "%s", cause);
    return END;
}

static int32_t next_byte(struct source *source)
{
    int byte = getc_unlocked(source->stream);
    if (byte == EOF)
        return ferror(source->stream) ? fail(source, strerror(errno)) : END;
    if (++source->n_bytes <= source->most_bytes)
        return byte;
    error_format(&source->fault, "larger than the limit of %zu MiB", source->most_bytes >> 20);
    return END;
}

static bool is_surrogate(int32_t unit)
{
    return unit >= 0xd800 && unit <= 0xdfff;
}

/* END unless they are a pair. */
static int32_t join_surrogates(int32_t high, int32_t low)
{
    bool pair = high >= 0xd800 && high < 0xdc00 && low >= 0xdc00 && low <= 0xdfff;
    return pair ? 0x10000 + (high - 0xd800) * 0x400 + low - 0xdc00 : END;
}

static int32_t next_utf16_unit(struct source *source)
{
    int32_t first = next_byte(source);
    if (first == END)
        return END;
    int32_t second = next_byte(source);
    if (second == END)
        return fail(source, "not valid UTF-16");
    return source->encoding == ENCODING_UTF16_BIG ? first << 8 | second : second << 8 | first;
}

static int32_t next_utf16(struct source *source)
{
    int32_t unit = next_utf16_unit(source);
    if (!is_surrogate(unit))
        return unit;
    int32_t character = join_surrogates(unit, next_utf16_unit(source));
    return character == END ? fail(source, "not valid UTF-16") : character;
}

static int32_t next_utf8(struct source *source)
{
    static const int32_t least[] = { 0, 0x80, 0x800, 0x10000 };
    int32_t lead = next_byte(source);
    if (lead < 0x80)
        return lead;
    if (source->n_bytes == 1 && lead >= 0xfe && next_byte(source) == (lead ^ 1)) {
        source->encoding = lead == 0xfe ? ENCODING_UTF16_BIG : ENCODING_UTF16_LITTLE;
        return BYTE_ORDER_MARK;
    }
    int following = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : 1;
    int32_t character = lead & (0x3f >> following);
    bool valid = lead >= 0xc0 && lead <= 0xf4;
    for (int i = 0; valid && i < following; i++) {
        int32_t byte = next_byte(source);
        valid = (byte & 0xc0) == 0x80;
        character = character << 6 | (byte & 0x3f);
    }
    if (!valid || character < least[following] || character > 0x10ffff || is_surrogate(character))
        return fail(source, "not valid UTF-8; save the file as UTF-8");
    return character;
}

/* Files joined by `cat` have a byte order mark at the start of a later line too. */
static int32_t next_character(struct source *source)
{
    int32_t character;
    do
        character = source->encoding == ENCODING_UTF8 ? next_utf8(source) : next_utf16(source);
    while (character == BYTE_ORDER_MARK && (source->previous == 0 || source->previous == '\n'));
    if (character >= 0 && character < ' ' && character != '\t' && character != '\n' && character != '\r')
        return fail(source, "contains a control character; is this a text file?");
    source->n_lines += character == '\n';
    source->previous = character;
    return character;
}

static bool yaml_allows(int32_t character)
{
    return (character < 0x7f || character > 0x9f || character == 0x85) && character != 0xfffe && character != 0xffff;
}

static void emit(struct source *source, int32_t character)
{
    static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
    if (!yaml_allows(character))
        character = fail(source, "contains a control character; is this a text file?");
    if (character == END)
        return;
    int following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    uint8_t bytes[4];
    for (int i = following; i > 0; i--, character >>= 6)
        bytes[i] = 0x80 | (character & 0x3f);
    bytes[0] = (uint8_t)(leads[following] | character);
    text_add_bytes(&source->ready, bytes, following + 1);
}

static int32_t next_escaped_unit(struct source *source)
{
    char digits[5] = "";
    for (int i = 0; i < 4; i++) {
        int32_t digit = next_character(source);
        if (digit <= 0 || digit > 'f' || !strchr("0123456789abcdefABCDEF", digit))
            return fail(source, "\\u needs four hexadecimal digits");
        digits[i] = (char)digit;
    }
    return (int32_t)strtol(digits, NULL, 16);
}

/* After a backslash. Half a surrogate pair becomes U+FFFD, as in Go. Returns the character that follows. */
static int32_t respell_escape(struct source *source, int32_t *high_surrogate)
{
    int32_t letter = next_character(source), unit = letter == 'u' ? next_escaped_unit(source) : END;
    int32_t joined = join_surrogates(*high_surrogate, unit);
    if (*high_surrogate)
        emit(source, joined == END ? REPLACEMENT : joined);
    *high_surrogate = unit >= 0xd800 && unit < 0xdc00 ? unit : 0;
    if (letter != 'u') {
        emit(source, '\\');
        emit(source, letter);
    } else if (joined == END && unit != END && !*high_surrogate) {
        text_printf(&source->ready, "\\u%04x", is_surrogate(unit) ? REPLACEMENT : unit);
    }
    return next_character(source);
}

static void respell_string(struct source *source)
{
    /* An implicit key may not be long, nor apart from its colon. An explicit one may. */
    text_add(&source->ready, source->json.key_is_next ? "? \"" : "\"");
    int32_t high_surrogate = 0, character = next_character(source);
    while (character != END) {
        if (character == '\\') {
            character = respell_escape(source, &high_surrogate);
            continue;
        }
        if (high_surrogate)
            emit(source, REPLACEMENT);
        high_surrogate = 0;
        if (!yaml_allows(character) || character == 0x85 || character == 0x2028 || character == 0x2029)
            text_printf(&source->ready, "\\u%04x", character);
        else
            emit(source, character);
        if (character == '"')
            return;
        character = next_character(source);
    }
}

/* JSON documents may follow one another with nothing between them; YAML wants a marker. */
static bool open_json_collection(struct source *source, bool is_object, bool starts_line)
{
    if (source->json.depth == DOCUMENT_DEEPEST || (source->json.dashes != 0 && source->json.dashes != 3))
        return false;
    if (source->json.depth == 0 && source->json.after_document && source->json.dashes == 0)
        text_add(&source->ready, starts_line ? "--- " : "\n--- ");
    source->json.dashes = 0;
    source->json.after_document = true;
    source->json.is_object[++source->json.depth] = is_object;
    return true;
}

/* Follows the structure outside strings. False once the input cannot be JSON. */
static bool follow_json(struct source *source, int32_t character, bool starts_line)
{
    if (character == '{' || character == '[')
        return open_json_collection(source, character == '{', starts_line);
    if (source->json.depth == 0)
        return character == '-' && ++source->json.dashes <= 3;
    source->json.depth -= character == '}' || character == ']';
    return character > 0 && character < 0x7f && strchr("}],:0123456789+-.Eaeflnrstu", character);
}

static void note_likely_slip(struct source *source, int32_t character)
{
    const char *slip = NULL;
    if (character == NO_BREAK_SPACE)
        slip = "a no-break space";
    else if (character == '/' && !source->json.ruled_out && source->json.dashes == 0)
        slip = "a comment, which JSON does not allow";
    if (slip && !*source->hint)
        snprintf(source->hint, sizeof(source->hint), "; line %d has %s", source->n_lines + 1, slip);
}

static bool advance(struct source *source)
{
    bool starts_line = source->previous == '\n';
    int32_t character = next_character(source);
    note_likely_slip(source, character);
    if (source->json.ruled_out || character == ' ' || character == '\n' || character == '\r') {
        emit(source, character);
    } else if (character == '\t') {
        emit(source, ' ');
    } else if (character == '"' && source->json.depth > 0) {
        respell_string(source);
        source->json.key_is_next = false;
    } else {
        source->json.ruled_out = !follow_json(source, character, starts_line);
        source->json.key_is_next = (character == '{' || character == ',') && source->json.is_object[source->json.depth];
        emit(source, character);
    }
    return character != END && !*source->fault.message;
}

int source_read(void *context, unsigned char *buffer, size_t size, size_t *n_read)
{
    struct source *source = context;
    struct text *ready = &source->ready;
    while (ready->length - source->n_delivered < size && advance(source))
        continue;
    if (*source->fault.message)
        return 0;
    size_t waiting = ready->length - source->n_delivered;
    *n_read = waiting < size ? waiting : size;
    memcpy(buffer, text_string(ready) + source->n_delivered, *n_read);
    source->n_delivered += *n_read;
    waiting -= *n_read;
    if (waiting < size && ready->bytes) {
        memmove(ready->bytes, ready->bytes + source->n_delivered, waiting + 1);
        ready->length = waiting;
        source->n_delivered = 0;
    }
    return 1;
}

void source_free(struct source *source)
{
    text_free(&source->ready);
}
