/* Objects of every kind, through a cache. The input is records with SEPARATOR between them. Each starts with its kind,
 * a colon and its encoding: 'p' for protobuf, 'j' for JSON, else YAML. */
#include "api/pod.h"
#include "base/text.h"
#include "cache/cache.h"
#include "fuzz.h"

#define SEPARATOR "\n====\n"

/* An unknown name still picks a kind, so that one kind's bytes reach another's decoder. */
static enum kind kind_named(const char *name)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (string_equals(name, kind_info(kind)->name) || string_equals(name, kind_title(kind)))
            return kind;
    return hash_string(name) % KIND_COUNT;
}

static struct object *decode(const char *record, size_t size)
{
    const char *colon = memchr(record, ':', size);
    if (!colon || colon + 1 == record + size)
        return NULL;
    const char *body = colon + 2;
    size_t length = (size_t)(record + size - body);
    cleanup_arena struct arena scratch = { 0 };
    struct error err;
    enum kind kind = kind_named(arena_strndup(&scratch, record, (size_t)(colon - record)));
    if (colon[1] == 'p')
        return object_from_protobuf(kind, body, length, &scratch, &err);
    const struct value *value;
    if (colon[1] == 'j') {
        value = document_read_json(&scratch, "fuzz", body, length, &err);
    } else {
        const struct value *documents = document_read_text(&scratch, "fuzz", body, length, &err);
        value = documents && documents->count > 0 ? documents->items[0] : NULL;
    }
    return value ? object_from_value(kind, value, &scratch, &err) : NULL;
}

static void put(struct cache *cache, const struct object *object)
{
    if (object->kind == KIND_POD) {
        const struct pod *pod = (const struct pod *)object;
        cache_put_pod(cache, pod);
        assert(cache_find_pod(cache, object->uid));
        selecting_list services = cache_find_selecting(cache, KIND_SERVICE, pod);
        selecting_list budgets = cache_find_selecting(cache, KIND_DISRUPTION_BUDGET, pod);
        vec_free(&services);
        vec_free(&budgets);
    } else if (object->kind == KIND_NODE) {
        cache_put_node(cache, (const struct node *)object);
        assert(cache_find_node(cache, object->name));
    } else {
        cache_put_object(cache, object);
        assert(cache_find_object(cache, object->kind, object->ns, object->name));
    }
}

static void take_out(struct cache *cache, const struct object *object)
{
    if (object->kind == KIND_NODE)
        cache_remove_node(cache, object->name);
    else if (object->kind != KIND_POD)
        cache_remove_object(cache, object->kind, object->ns, object->name);
    else if (cache_find_pod(cache, object->uid))
        cache_remove_pod(cache, cache_find_pod(cache, object->uid));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cache *cache = cache_create(NULL, NULL);
    object_list objects = { 0 };
    for (size_t start = 0; start < size;) {
        const char *record = (const char *)data + start;
        const char *end = memmem(record, size - start, SEPARATOR, strlen(SEPARATOR));
        size_t length = end ? (size_t)(end - record) : size - start;
        const struct object *object = decode(record, length);
        if (object) {
            put(cache, object);
            vec_push(&objects, object);
        }
        start += length + strlen(SEPARATOR);
    }
    for (size_t i = 0; i < objects.count; i++) {
        take_out(cache, objects.items[i]);
        object_unref(objects.items[i]);
    }
    assert(cache->n_nodes == 0 && cache->n_placed == 0);
    vec_free(&objects);
    cache_destroy(cache);
    return 0;
}
