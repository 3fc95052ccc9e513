/* vec.h: growable typed arrays. A zeroed struct is empty. The macros evaluate `vec` more than once. */
#pragma once
#include "base/alloc.h"

#define VEC(type)          \
    struct {               \
        type *items;       \
        uint32_t count;    \
        uint32_t capacity; \
    }

#define vec_push(vec, ...)                                                                      \
    do {                                                                                        \
        if ((vec)->count == (vec)->capacity) {                                                  \
            (vec)->capacity = (vec)->capacity ? (vec)->capacity * 2 : 4;                        \
            (vec)->items = xreallocarray((vec)->items, (vec)->capacity, sizeof(*(vec)->items)); \
        }                                                                                       \
        (vec)->items[(vec)->count] = (__VA_ARGS__);                                             \
        (vec)->count++;                                                                         \
    } while (0)

/* Moves the last element into the gap. */
#define vec_swap_remove(vec, index) ((vec)->items[index] = (vec)->items[--(vec)->count])

/* Removes one element equal to `value`, if there is any; the order changes. */
#define vec_remove_value(vec, value)                                \
    do {                                                            \
        for (uint32_t vec_index = (vec)->count; vec_index-- > 0;) { \
            if ((vec)->items[vec_index] == (value)) {               \
                vec_swap_remove((vec), vec_index);                  \
                break;                                              \
            }                                                       \
        }                                                           \
    } while (0)

#define vec_sort(vec, compare) \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), (compare)) : (void)0)

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* Declares `item`, a pointer to each element in turn. */
#define vec_for_each(item, vec) \
    for (__typeof__(*(vec)->items) *item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)
