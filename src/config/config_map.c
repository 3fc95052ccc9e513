/* config_map.c: a configuration inside a ConfigMap, as `kubectl get configmap -o yaml` prints it. */
#include "config/plan.h"

bool document_has_kind(const struct value *document, const char *name)
{
    const struct value *kind = value_get(document, "kind");
    return kind && string_equals(kind->text, name);
}

/* A file of other manifests is more likely a slip than meant as the configuration. */
static bool has_other_kinds(const struct value *documents)
{
    for (size_t i = 0; i < documents->count; i++)
        if (!document_has_kind(documents->items[i], "ConfigMap") && !document_has_kind(documents->items[i], "List"))
            return true;
    return false;
}

static int find_entry(const struct value *objects, const struct value **found, struct error *err)
{
    for (size_t i = 0; objects && i < objects->count; i++) {
        const struct value *object = objects->items[i], *data = value_get(object, "data");
        if (document_has_kind(object, "List") && find_entry(value_get(object, "items"), found, err) < 0)
            return -1;
        for (size_t j = 0; document_has_kind(object, "ConfigMap") && data && data->type == VALUE_MAP && j < data->count;
             j++) {
            if (!strstr(data->items[j]->text, CONFIG_KIND))
                continue;
            if (*found)
                return value_error(data->items[j], err, "a second %s; the first is on line %d", CONFIG_KIND,
                                   (*found)->line);
            *found = data->items[j];
        }
    }
    return 0;
}

const struct value *config_unwrap(const struct value *documents, struct arena *arena, struct error *err)
{
    const struct value *entry = NULL;
    if (!has_other_kinds(documents) && find_entry(documents, &entry, err) < 0)
        return NULL;
    if (!entry)
        return documents;
    struct error place;
    value_error(entry, &place, "%s", "");
    /* Lines count from the entry's start, so errors name it as they would a file. */
    size_t length = strlen(place.message) - (string_ends_with(place.message, ": ") ? 2 : 0);
    return document_read_text(arena, arena_strndup(arena, place.message, length), entry->text, strlen(entry->text),
                              err);
}
