/* device_capacity.h: what a device has of something, and how much of that one request consumes. */
#pragma once
#include "api/quantity.h"

/* Arenas align for 64 bits. */
typedef quantity_t device_quantity __attribute__((aligned(8)));

struct written_quantity {
    device_quantity value;
    const char *text; /* NULL if it was worked out. */
};

struct named_quantity {
    const char *name; /* An atom. */
    struct written_quantity amount;
};

struct named_quantities {
    struct named_quantity *items;
    size_t count;
};

struct capacity_policy {
    struct written_quantity by_default; /* These have no text if they are not given. */
    struct written_quantity min, max, step;
    struct written_quantity *valid_values;
    size_t n_valid_values;
};

struct device_capacity {
    const char *domain, *name; /* Atoms. A name that is written without a domain has the driver's. */
    const char *quantity;      /* As written. */
    const char *written_name;  /* An atom. Requests name it so. */
    device_quantity value;
    const struct capacity_policy *policy; /* May be NULL. */
};

/* An unreadable one has the value `malformed`. */
struct written_quantity written_quantity_from_message(const Quantity *message, quantity_t malformed,
                                                      struct arena *arena);
struct named_quantities named_quantities_from_entries(QuantityEntry *const *entries, size_t count, struct arena *arena);
const struct capacity_policy *capacity_policy_from_message(const CapacityPolicy *message, struct arena *arena);

/* NULL if it is not among them. `name` is an atom. */
const struct written_quantity *named_quantities_find(struct named_quantities quantities, const char *name);
/* What a request that asks for those consumes of the capacity. More than any device has, if the policy refuses it. */
struct written_quantity capacity_consumed(const struct device_capacity *capacity, struct named_quantities asked);
const char *written_quantity_text(struct written_quantity quantity, struct arena *arena);
