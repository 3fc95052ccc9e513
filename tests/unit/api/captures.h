/* captures.h: what encodings/capture.py saved from a real server. An encoding is "pb", "json", "yaml", or "reply" for
 * JSON read as the client reads it. What these return lives until the arena is freed. */
#pragma once
#include "fixtures.h"

struct bytes {
    const char *start;
    size_t size;
};

/* Without its envelope. */
struct bytes captured_protobuf(struct arena *arena, const char *name);
const struct value *captured_value(struct arena *arena, const char *name, const char *encoding);
const void *captured_object(struct arena *arena, enum kind kind, const char *encoding);
/* Decodes from protobuf too, and checks what every kind has. */
const void *captured_both(struct arena *arena, enum kind kind, const char *encoding, void *from_protobuf);
