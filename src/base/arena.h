/* arena.h: memory and references that are released all at once. A zeroed struct is an empty arena. */
#pragma once
#include "base/alloc.h"

struct arena {
    struct arena_block *block;
    struct arena_release *releases;
};

#define cleanup_arena cleanup(arena_free)

/* Zeroed, aligned for pointers and 64-bit numbers, and never NULL. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
/* The same, but not zeroed. */
void *arena_alloc_raw(struct arena *arena, size_t size) __attribute__((returns_nonnull));
#define arena_array(arena, type, count) ((type *)arena_alloc((arena), sizeof(type) * (size_t)(count)))
#define arena_new(arena, type) arena_array(arena, type, 1)

void *arena_copy(struct arena *arena, const void *bytes, size_t size);
/* NULL gives NULL. */
char *arena_strdup(struct arena *arena, const char *string);
char *arena_strndup(struct arena *arena, const char *string, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* An atom that the arena holds a reference to. NULL gives NULL. */
const char *arena_atom(struct arena *arena, const char *string);
/* For optional fields: the empty string gives NULL too. */
const char *arena_atom_nonempty(struct arena *arena, const char *string);
const char **arena_atoms(struct arena *arena, char *const *strings, size_t count);

/* Calls release(thing) when the arena is reset or freed, latest first. */
void arena_defer(struct arena *arena, void (*release)(const void *thing), const void *thing);

/* Moves all that `other` holds into `arena`, and leaves it empty. */
void arena_adopt(struct arena *arena, struct arena *other);

/* Empties the arena but keeps its largest block, so that reuse does not allocate. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
