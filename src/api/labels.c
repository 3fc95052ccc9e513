#include "api/labels.h"

#include <ctype.h>

#include "base/atom.h"
#include "base/text.h"

const struct labels no_labels;

static void retain_labels(void *value, UNUSED const void *source)
{
    const struct labels *labels = value;
    for (size_t i = 0; i < labels->count; i++) {
        atom_ref(labels->items[i].key);
        atom_ref(labels->items[i].value);
    }
}

static void release_labels(const void *value)
{
    const struct labels *labels = value;
    for (size_t i = 0; i < labels->count; i++) {
        atom_unref(labels->items[i].key);
        atom_unref(labels->items[i].value);
    }
}

const struct labels *labels_from_entries(StringEntry *const *entries, size_t count, struct arena *scratch)
{
    static struct pool pool = { .build = retain_labels, .destroy = release_labels };
    struct labels *draft = arena_alloc(scratch, sizeof(*draft) + count * sizeof(draft->items[0]));
    for (size_t i = 0; i < count; i++)
        draft->items[i] = (struct label){ entries[i]->key, entries[i]->value };
    qsort(draft->items, count, sizeof(draft->items[0]), string_compare_indirect);
    for (size_t i = 0; i < count; i++) {
        struct label label = draft->items[i];
        if (i + 1 == count || !string_equals(label.key, draft->items[i + 1].key))
            draft->items[draft->count++] = (struct label){ atom_get(label.key), atom_get(label.value) };
    }
    const struct labels *labels =
        pool_intern(&pool, draft, sizeof(*draft) + draft->count * sizeof(draft->items[0]), NULL);
    release_labels(draft);
    return labels;
}

bool label_value_is_valid(const char *value)
{
    enum {
        LONGEST = 63
    };
    size_t length = strlen(value);
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)value[i]) && (i == 0 || i == length - 1 || !strchr("-_.", value[i])))
            return false;
    return length <= LONGEST;
}
