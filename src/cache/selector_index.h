/* selector_index.h: from a pod's labels to the selectors that may match them, without trying every selector.
 * Each is filed under one label that it requires. A zeroed struct is empty; it owns neither items nor selectors. */
#pragma once
#include "api/selector.h"

struct selector_index {
    struct map buckets;
};

/* Where an item is filed; keep it until the item is removed. */
struct filing {
    const char *ns;
    const struct requirement *anchor; /* NULL if it is filed under no label. */
};

/* `ns` is the one namespace in which the selector applies, or NULL. The selector must not be NULL. */
struct filing selector_index_add(struct selector_index *index, const char *ns, const struct selector *selector,
                                 void *item);
void selector_index_remove(struct selector_index *index, struct filing filing, void *item);

/* Visits, once each, every item whose selector matches, and some others. */
void selector_index_visit(const struct selector_index *index, const char *ns, const struct labels *labels,
                          void (*visit)(void *context, void *item), void *context);
