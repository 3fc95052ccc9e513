/* columns.h: what each node offers and what its pods request, as one array per resource, indexed by slot.
 * One pod or node can name thousands of resources, so past a number of arrays a resource is stored only for the nodes
 * that have it, until columns_find() asks for it. */
#pragma once
#include "api/resources.h"
#include "base/bitset.h"
#include "cache/info.h"

/* What all the placed pods that request a resource ask for: of it, and of CPU and memory beside it. */
struct requester_totals {
    __int128 amount, cpu, memory;
};

/* Sums stop at INT64_MAX. Free slots hold zeros. */
struct column {
    const char *resource;
    int64_t *allocatable;
    int64_t *requested;
    int64_t *scored;  /* The sum of scored_when_placed. */
    uint32_t n_large; /* Values of VECTOR_EXACT_BELOW or more. */
    size_t users;
    size_t n_offers; /* The users that are nodes. */
    /* By slot; may be NULL. Where `allocatable` counts devices: 1 + those that `requested` holds beside pods' requests.
     */
    int64_t *claimed;
    struct map cells;                   /* By slot, in place of the arrays while it is sparse. */
    struct requester_totals requesters; /* Not kept for cpu, memory and pods. */
};

/* One slot of a column. */
struct column_cell {
    int64_t allocatable, requested, scored;
};

enum {
    JOURNAL_LENGTH = 2048
};

struct columns {
    uint32_t n_slots;
    struct map by_resource; /* Those with arrays. */
    struct map sparse;
    size_t n_device_offers;
    struct column *cpu, *memory, *pods; /* These always exist. Each pod requests one of `pods`. */
    uint32_t journal[JOURNAL_LENGTH];   /* The slots of the latest changes, trials included, in a ring. */
    uint64_t n_changes;
};

static inline void columns_note_change(struct columns *columns, uint32_t slot)
{
    columns->journal[columns->n_changes++ % JOURNAL_LENGTH] = slot;
}

void columns_init(struct columns *columns);
void columns_free(struct columns *columns);
void columns_grow(struct columns *columns, uint32_t n_slots);

/* For columns_find() alone. */
const struct column *columns_expand(const struct columns *columns, const char *resource);

/* `resource` is an atom. NULL means that no node offers it. */
static inline const struct column *columns_find(const struct columns *columns, const char *resource)
{
    const struct column *column = map_get(&columns->by_resource, map_key(resource));
    return column || columns->sparse.count == 0 ? column : columns_expand(columns, resource);
}

/* For walking the resources of a node or of a placed pod, which have no limit: it makes no arrays. */
struct column_cell columns_at(const struct columns *columns, const char *resource, uint32_t slot);

/* Either may be NULL. */
void columns_set_allocatable(struct columns *columns, uint32_t slot, const struct allocatable *before,
                             const struct allocatable *after);
/* A node that does not offer a resource may have devices that a class lets stand for it. Their number then takes the
 * place of its allocatable, for scores and sums; whether a pod gets them is for DynamicResources to say. `claimed` are
 * those that are unavailable other than through pods' requests. Setting the node's allocatable clears them too. */
void columns_offer_devices(struct columns *columns, uint32_t slot, const char *resource, int64_t count,
                           int64_t claimed);
void columns_clear_devices(struct columns *columns, uint32_t slot);
void columns_add_pod(struct columns *columns, const struct node_info *node, const struct requests *requests);
/* The pod must have left node->pods already. */
void columns_remove_pod(struct columns *columns, const struct node_info *node, const struct requests *requests);

/* Over `nodes`, in cores, bytes or units. An overcommitted node has none. */
double column_total_free(const struct columns *columns, const struct column *column, struct bitset nodes);
/* Whether it is named after a class, and no placed pod requests it. Reports leave those out. */
bool column_is_of_unused_class(const struct columns *columns, const struct column *column);

static inline bool column_counts_devices(const struct column *column, uint32_t slot)
{
    return column && column->claimed && column->claimed[slot] > 0;
}

/* Whether the node's own allocatable has the resource. */
static inline bool column_is_offered(const struct column *column, uint32_t slot)
{
    return column && column->allocatable[slot] > 0 && !column_counts_devices(column, slot);
}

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
