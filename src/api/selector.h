/* selector.h: requirements on labels, and label selectors made of them. */
#pragma once
#include "api/labels.h"
#include "base/text.h"

enum match_operator {
    MATCH_IN,
    MATCH_NOT_IN,
    MATCH_EXISTS,
    MATCH_DOES_NOT_EXIST,
    MATCH_GREATER,
    MATCH_LESS,
    MATCH_MALFORMED
};

struct requirement {
    enum match_operator op;
    const char *key;     /* An atom, */
    const char **values; /* as these are. */
    size_t n_values;
    int64_t bound;          /* For MATCH_GREATER and MATCH_LESS. */
    struct atom_set listed; /* The values again, for matching. */
};

/* Interned: release it with pool_unref(). NULL selects nothing; one without requirements selects everything. */
struct selector {
    struct arena arena;
    const char *text; /* As kubectl spells it. */
    struct requirement *requirements;
    size_t count;
    /* The same condition for matching: sorted by key, with one for each key and operator. Read `listed`, not `values`.
     */
    struct requirement *merged;
    size_t n_merged, n_needing_label;
};

/* The requirement's strings belong to `arena`. */
struct requirement requirement_from_message(const Requirement *message, struct arena *arena);
/* `value` is the label's value, or NULL if the label is absent. */
bool requirement_admits(const struct requirement *requirement, const char *value);
void requirement_describe(const struct requirement *requirement, struct text *text);
/* For messages: the same words, cut short if they are long. */
const char *requirement_summary(const struct requirement *requirement, struct arena *arena);
const char *selector_summary(const struct selector *selector, struct arena *arena);

/* These return a reference that `arena` holds. */
const struct selector *selector_from_message(const LabelSelector *message, struct arena *arena);
const struct selector *selector_from_entries(StringEntry *const *entries, size_t count, struct arena *arena);
const struct selector *selector_from_labels(const struct labels *labels, struct arena *arena);
/* Their `listed` is not read. */
const struct selector *selector_from_requirements(const struct requirement *requirements, size_t count,
                                                  struct arena *arena);
/* From kubectl's spelling, such as "pool=batch,tier in (a,b),!spot". NULL on error. */
const struct selector *selector_parse(const char *text, struct arena *arena, struct error *err);
/* Selects what all of them select. There is at least one, and none is NULL. If all are the same, it is borrowed. */
const struct selector *selector_and(const struct selector *const *parts, size_t n_parts, struct arena *arena);

bool selector_matches(const struct selector *selector, const struct labels *labels);
bool selector_mentions(const struct selector *selector, const char *key);

/* For selector.c alone. */
void selector_merge_requirements(struct selector *selector);
