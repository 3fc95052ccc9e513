/* schema.h: the wire form of objects, generated from kubernetes.proto. Its types are in CamelCase. They live only
 * until an object is converted to its compact struct. Absent strings and messages are NULL. */
#pragma once
#include "base/arena.h"
#include "base/error.h"
#include "base/pool.h"
#include "kubernetes.pb-c.h"

extern const uint64_t empty_message[128];

/* The message, or one of its type with every field absent. */
#define OR_EMPTY(message)                                                                        \
    ({                                                                                           \
        const __typeof__(*(message)) *present = (message);                                       \
        _Static_assert(sizeof(*present) <= sizeof(empty_message), "empty_message is too small"); \
        present ? present : (__typeof__(present))(const void *)empty_message;                    \
    })

/* Decodes a bare protobuf message into `arena`. NULL on error. */
void *message_unpack(const ProtobufCMessageDescriptor *type, const void *bytes, size_t size, struct arena *arena,
                     struct error *err);

/* A deep copy, which may be changed. */
void *message_copy(const void *message, struct arena *arena);
/* An empty message, and one more element at the end of a repeated field. */
void *message_create(const ProtobufCMessageDescriptor *type, struct arena *arena);
#define message_append(message, field, element, arena)                                             \
    ((message)->field = pointers_with((message)->field, (message)->n_##field, (element), (arena)), \
     (message)->n_##field++)
void *pointers_with(const void *pointers, size_t count, const void *last, struct arena *arena);

/* Interns the value that `message` describes, under its packed form. */
const void *message_intern(struct pool *pool, const ProtobufCMessage *message, struct arena *scratch);

/* The value of a key in a map field, or NULL. */
const char *entries_get(StringEntry *const *entries, size_t count, const char *key);
/* Gives the key that value. Both strings must last as long as the map. */
void entries_set(StringEntry ***entries, size_t *count, const char *key, const char *value, struct arena *arena);
#define message_set(message, field, key, value, arena) \
    entries_set(&(message)->field, &(message)->n_##field, (key), (value), (arena))

/* The owner that controls the object, or NULL. */
const OwnerReference *controller_of(const ObjectMeta *meta);

/* Microseconds of wall time; 0 if unset. */
int64_t time_from_message(const Time *time);
