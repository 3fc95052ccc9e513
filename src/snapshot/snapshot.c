#include "snapshot/snapshot.h"

static uint64_t hash_of(const char *ns, const char *name)
{
    return hash_combine(hash_string(string_or(ns, "")), hash_string(name));
}

struct search {
    const object_list *objects;
    const char *ns, *name;
};

static bool has_name(const void *place, const void *wanted)
{
    const struct search *search = wanted;
    const struct object *object = search->objects->items[(uintptr_t)place - 1];
    return string_equals(object->ns, search->ns) && string_equals(object->name, search->name);
}

static uintptr_t place_of(const struct snapshot *snapshot, enum kind kind, const char *ns, const char *name)
{
    return (uintptr_t)map_find(&snapshot->places[kind], hash_of(ns, name), has_name,
                               &(struct search){ &snapshot->objects[kind], ns, name });
}

bool snapshot_put(struct snapshot *snapshot, const struct object *object)
{
    object_list *objects = &snapshot->objects[object->kind];
    uintptr_t place = place_of(snapshot, object->kind, object->ns, object->name);
    if (place) {
        object_unref(objects->items[place - 1]);
        objects->items[place - 1] = object;
        return true;
    }
    vec_push(objects, object);
    map_add(&snapshot->places[object->kind], hash_of(object->ns, object->name), (void *)(uintptr_t)objects->count);
    snapshot->n_objects++;
    return false;
}

const void *snapshot_find(const struct snapshot *snapshot, enum kind kind, const char *ns, const char *name)
{
    uintptr_t place = name ? place_of(snapshot, kind, ns, name) : 0;
    return place ? snapshot->objects[kind].items[place - 1] : NULL;
}

void snapshot_seal(struct snapshot *snapshot)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        map_free(&snapshot->places[kind]);
}

void snapshot_free(struct snapshot *snapshot)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        vec_for_each (object, &snapshot->objects[kind])
            object_unref(*object);
        vec_free(&snapshot->objects[kind]);
        free(snapshot->problems[kind]);
    }
    snapshot_seal(snapshot);
    *snapshot = (struct snapshot){ 0 };
}
