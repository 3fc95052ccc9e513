/* columns.h: what each node offers and what its pods request, as one array per resource, indexed by slot. */
#pragma once
#include "api/resources.h"
#include "base/bitset.h"
#include "cache/info.h"

/* Sums stop at INT64_MAX. Free slots hold zeros. */
struct column {
    const char *resource;
    int64_t *allocatable;
    int64_t *requested;
    int64_t *scored;  /* The sum of scored_when_placed. */
    uint32_t n_large; /* Values of VECTOR_EXACT_BELOW or more. */
    size_t users;
};

struct columns {
    uint32_t n_slots;
    struct map by_resource;
    struct column *cpu, *memory, *pods; /* These always exist. Each pod requests one of `pods`. */
};

void columns_init(struct columns *columns);
void columns_free(struct columns *columns);
void columns_grow(struct columns *columns, uint32_t n_slots);

/* NULL if no node offers the resource, an atom, and no placed pod requests it. */
static inline const struct column *columns_find(const struct columns *columns, const char *resource)
{
    return map_get(&columns->by_resource, map_key(resource));
}

/* Either may be NULL. */
void columns_set_allocatable(struct columns *columns, uint32_t slot, const struct allocatable *before,
                             const struct allocatable *after);
void columns_add_pod(struct columns *columns, const struct node_info *node, const struct requests *requests);
/* The pod must have left node->pods already. */
void columns_remove_pod(struct columns *columns, const struct node_info *node, const struct requests *requests);

/* Over `nodes`, in cores, bytes or units. An overcommitted node has none. */
double column_total_free(const struct columns *columns, const struct column *column, struct bitset nodes);

/* Negative if the node is overcommitted. */
static inline int64_t column_free(const struct column *column, uint32_t slot)
{
    return column ? column->allocatable[slot] - column->requested[slot] : 0;
}

/* What the pod takes from the column: its request, or 1 of the pod count. */
static inline int64_t column_charge(const struct columns *columns, const struct column *column, const struct pod *pod)
{
    return column == columns->pods ? 1 : requests_amount(pod->requests, column->resource);
}
