#include "client/whole_objects.h"

#include "base/text.h"
#include "document/json_build.h"

enum {
    MOST_FETCHES = 8, /* At once for one request, which leaves the writer room for Bindings. */
    SWEEP_SLACK = 64
};

struct whole {
    const struct object *object; /* A reference. An update is a new object, so this stands for one version. */
    char *json;
};

struct whole_objects {
    struct writer *writer;
    struct map wholes; /* By the address of the object. */
    size_t sweep_at;
};

struct fetch {
    struct expansion *expansion;
    struct action *action; /* NULL while it is free. */
    const struct object *object;
};

struct expansion {
    struct whole_objects *objects;
    const struct action *action;
    uint32_t next;
    struct fetch fetches[MOST_FETCHES];
    void (*done)(void *context, const char *failure);
    void *context;
};

static void sweep(struct whole_objects *objects, bool everything)
{
    cleanup_free void **wholes = map_values(&objects->wholes);
    for (void **each = wholes; *each; each++) {
        struct whole *whole = *each;
        if (!everything && whole->object->refs > 1)
            continue;
        map_remove(&objects->wholes, map_key(whole->object));
        object_unref(whole->object);
        free(whole->json);
        free(whole);
    }
    objects->sweep_at = objects->wholes.count + objects->wholes.count / 4 + SWEEP_SLACK;
}

/* An extender gets an object as kube-scheduler's cache has it. */
static bool keep(struct whole_objects *objects, const struct object *object, const char *body)
{
    if (map_get(&objects->wholes, map_key(object)))
        return true;
    json_object *root = json_tokener_parse(body), *metadata = json_object_object_get(root, "metadata");
    if (!json_object_is_type(metadata, json_type_object)) {
        json_object_put(root);
        return false;
    }
    json_object_object_del(root, "apiVersion");
    json_object_object_del(root, "kind");
    if (objects->wholes.count >= objects->sweep_at)
        sweep(objects, false);
    struct whole *whole = xmalloc(sizeof(*whole));
    *whole = (struct whole){ object_ref(object), json_finish(root) };
    map_put(&objects->wholes, map_key(object), whole);
    return true;
}

static void take_object(struct action *action, const struct reply *reply);

static const struct object *next_missing(struct expansion *expansion)
{
    while (expansion->next < expansion->action->insertions.count) {
        const struct object *object = expansion->action->insertions.items[expansion->next++].object;
        if (!map_get(&expansion->objects->wholes, map_key(object)))
            return object;
    }
    return NULL;
}

/* False if nothing is left to wait for. */
static bool fetch_more(struct expansion *expansion)
{
    bool waits = false;
    for (struct fetch *fetch = expansion->fetches; fetch < expansion->fetches + MOST_FETCHES; fetch++) {
        const struct object *object = fetch->action ? NULL : next_missing(expansion);
        if (object) {
            char *path = object_path(object->kind, object->ns, object->name);
            *fetch = (struct fetch){ expansion, action_create_request("GET", path, NULL, NULL), object };
            fetch->action->done = take_object;
            fetch->action->context = fetch;
            writer_send(expansion->objects->writer, fetch->action);
        }
        waits |= fetch->action != NULL;
    }
    return waits;
}

static void take_object(struct action *action, const struct reply *reply)
{
    struct fetch *fetch = action->context;
    struct expansion *expansion = fetch->expansion;
    fetch->action = NULL;
    cleanup_free char *failure = NULL;
    if (!reply_succeeded(reply) || !keep(expansion->objects, fetch->object, reply->body))
        failure = xasprintf("reading %s: %s", action->path, string_or(reply->message, "the reply is not an object"));
    else if (fetch_more(expansion))
        return;
    const struct expansion ended = *expansion;
    expansion_abort(expansion);
    ended.done(ended.context, failure);
}

struct expansion *expansion_start(struct whole_objects *objects, const struct action *action,
                                  void (*done)(void *context, const char *failure), void *context)
{
    struct expansion *expansion = xmalloc(sizeof(*expansion));
    *expansion = (struct expansion){ .objects = objects, .action = action, .done = done, .context = context };
    if (fetch_more(expansion))
        return expansion;
    free(expansion);
    return NULL;
}

void expansion_abort(struct expansion *expansion)
{
    for (size_t i = 0; expansion && i < MOST_FETCHES; i++)
        if (expansion->fetches[i].action)
            action_cancel(expansion->fetches[i].action);
    free(expansion);
}

char *whole_objects_expand(const struct whole_objects *objects, const struct action *action)
{
    vec_for_each (insertion, &action->insertions) {
        const struct whole *whole = map_get(&objects->wholes, map_key(insertion->object));
        json_object_set_serializer(insertion->placeholder, json_object_userdata_to_json_string, whole->json, NULL);
    }
    return json_finish(json_object_get(action->json));
}

struct whole_objects *whole_objects_create(struct writer *writer)
{
    struct whole_objects *objects = xcalloc(1, sizeof(*objects));
    objects->writer = writer;
    return objects;
}

void whole_objects_destroy(struct whole_objects *objects)
{
    sweep(objects, true);
    free(objects);
}
