/* selections.h: the selectors of a class and of a request together. Each expression is compiled once, and a slice
 * remembers what a selection made of its devices. */
#pragma once
#include "cel/cel.h"
#include "plugins/devices/pools.h"

enum {
    MOST_MATCH_CACHES = 64 /* Of one slice; so a pod can have no more different selections. */
};

struct selector_program {
    const char *expression;
    struct cel_program *program; /* NULL if it does not compile, */
    const char *problem;         /* for this reason. */
};

struct selection {
    uint64_t serial;
    size_t n_of_class, count; /* The class's come first. */
    const struct selector_program *selectors[];
};

/* A zeroed struct is empty. */
struct selections {
    struct arena arena;
    struct map programs, by_key;
    uint64_t n_made;
};

/* The first selector that does not accept a device. */
struct selector_result {
    size_t index; /* The selection's count if there is none. */
    enum cel_outcome outcome;
    struct error err;
};

void selections_clear(struct selections *selections);
/* Call it only while no selection is in use. */
void selections_trim(struct selections *selections);
const struct selection *selections_get(struct selections *selections, struct device_selectors of_class,
                                       struct device_selectors own);

/* The index of the first selector that does not compile; the count if all do. */
size_t selection_problem(const struct selection *selection);
void selection_evaluate(const struct selection *selection, const struct device *device, int64_t *cost,
                        struct selector_result *result);
/* With at least the devices of `wanted` known, unless *budget runs out first. Borrowed until the next call. */
const struct match_cache *selection_apply(const struct selection *selection, struct slice_info *info,
                                          device_mask wanted, int64_t *budget);
