/* labels.h: interned sets of labels. Release one with pool_unref(). */
#pragma once
#include "api/schema.h"
#include "base/atom_set.h"

#define LABEL_HOSTNAME "kubernetes.io/hostname"
#define LABEL_ZONE "topology.kubernetes.io/zone"
#define LABEL_NAMESPACE_NAME "kubernetes.io/metadata.name"

struct label {
    const char *key, *value; /* Atoms. */
};

struct labels {
    size_t count;
    struct label items[]; /* By key, without repeats. */
};

extern const struct labels no_labels;

const struct labels *labels_from_entries(StringEntry *const *entries, size_t count, struct arena *scratch);

/* `key` is an atom or NULL. The value is an atom, or NULL if the key is absent. */
static inline const char *labels_get(const struct labels *labels, const char *key)
{
    const struct label *label = find_by_atom(labels->items, labels->count, sizeof(*label), key);
    return label ? label->value : NULL;
}

bool label_value_is_valid(const char *value);
