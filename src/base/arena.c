#include "base/arena.h"

#include <stdio.h>
#include <string.h>

#include "base/atom.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum {
    RED_ZONE = 8
};
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
enum {
    RED_ZONE = 0
};
#endif

/* Small at first, because thousands of objects each have an arena. A node or a ReplicaSet just fits. */
enum {
    FIRST_BLOCK = 192,
    LARGEST_DOUBLING = 1 << 24,
    ALIGNMENT = 8
};

struct arena_block {
    struct arena_block *older;
    size_t size, used;
    char bytes[];
};

struct arena_release {
    struct arena_release *older;
    void (*release)(const void *thing);
    const void *thing;
};

static void add_block(struct arena *arena, size_t needed)
{
    size_t size = arena->block ? arena->block->size * 2 : FIRST_BLOCK;
    size = size > LARGEST_DOUBLING ? LARGEST_DOUBLING : size;
    size = size < needed ? needed : size;
    struct arena_block *block = xmalloc(sizeof(*block) + size);
    *block = (struct arena_block){ .older = arena->block, .size = size };
    ASAN_POISON_MEMORY_REGION(block->bytes, size);
    arena->block = block;
}

void *arena_alloc_raw(struct arena *arena, size_t size)
{
    size_t padded = (size + RED_ZONE + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->block || arena->block->size - arena->block->used < padded)
        add_block(arena, padded);
    void *memory = arena->block->bytes + arena->block->used;
    arena->block->used += padded;
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    return memory;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    return memset(arena_alloc_raw(arena, size), 0, size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc_raw(arena, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *string)
{
    return string ? arena_copy(arena, string, strlen(string) + 1) : NULL;
}

char *arena_strndup(struct arena *arena, const char *string, size_t length)
{
    char *copy = memcpy(arena_alloc_raw(arena, length + 1), string, length);
    copy[length] = '\0';
    return copy;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    cleanup_free char *string = xvasprintf(format, arguments);
    return arena_strdup(arena, string);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return string;
}

void arena_defer(struct arena *arena, void (*release)(const void *thing), const void *thing)
{
    struct arena_release *record = arena_alloc_raw(arena, sizeof(*record));
    *record = (struct arena_release){ arena->releases, release, thing };
    arena->releases = record;
}

static void free_adopted(const void *arena)
{
    arena_free((struct arena *)arena);
}

void arena_adopt(struct arena *arena, struct arena *other)
{
    arena_defer(arena, free_adopted, arena_copy(arena, other, sizeof(*other)));
    *other = (struct arena){ 0 };
}

static void release_atom(const void *atom)
{
    atom_unref(atom);
}

const char *arena_atom(struct arena *arena, const char *string)
{
    const char *atom = atom_get(string);
    if (atom)
        arena_defer(arena, release_atom, atom);
    return atom;
}

const char *arena_atom_nonempty(struct arena *arena, const char *string)
{
    return string && *string ? arena_atom(arena, string) : NULL;
}

const char **arena_atoms(struct arena *arena, char *const *strings, size_t count)
{
    const char **atoms = arena_array(arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        atoms[i] = arena_atom(arena, strings[i]);
    return atoms;
}

void arena_reset(struct arena *arena)
{
    for (const struct arena_release *record = take_ptr(&arena->releases); record; record = record->older)
        record->release(record->thing);
    struct arena_block *largest = NULL;
    for (struct arena_block *block = arena->block, *older; block; block = older) {
        older = block->older;
        if (largest && largest->size >= block->size) {
            free(block);
        } else {
            free(largest);
            largest = block;
        }
    }
    if (largest) {
        *largest = (struct arena_block){ .size = largest->size };
        ASAN_POISON_MEMORY_REGION(largest->bytes, largest->size);
    }
    arena->block = largest;
}

void arena_free(struct arena *arena)
{
    /* The struct may live inside its own memory, so work on a copy. */
    struct arena copy = *arena;
    *arena = (struct arena){ 0 };
    arena_reset(&copy);
    free(copy.block);
}
