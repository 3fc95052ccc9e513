/* What the requests and replies of all verbs have in common. */
#include <strings.h>

#include "plugins/extenders/extender_state.h"

/* The API server gives a container that limits an extended resource the same request. */
bool extender_serves(const struct extender *extender, enum extender_verb verb, const struct pod *pod)
{
    bool manages = extender->n_resources == 0;
    for (size_t i = 0; i < extender->n_resources && !manages; i++)
        manages = requests_find(pod->requests, extender->resources[i]) != NULL;
    return manages && extender->verbs[verb];
}

struct action *extender_request_create(const struct extender *extender, enum extender_verb verb, const struct pod *pod)
{
    struct action *request = action_create(ACTION_EXTENDER, pod, NULL);
    request->extender = extender;
    request->verb = verb;
    request->json = json_object_new_object();
    return request;
}

json_object *extender_request_whole(struct action *request, const struct object *object)
{
    json_object *placeholder = json_object_new_string("");
    vec_push(&request->insertions, (struct insertion){ placeholder, object_ref(object) });
    return placeholder;
}

void extender_request_set_pod_and_nodes(struct action *request, const struct cycle *cycle, struct bitset nodes)
{
    bool by_name = request->extender->caches_nodes;
    json_object *items = json_object_new_array(), *node_list = NULL;
    json_set(request->json, "Pod", extender_request_whole(request, &cycle->pod->meta));
    bitset_for_each (slot, nodes) {
        const struct node_info *node = cycle->cache->by_slot[slot];
        json_append(items, by_name ? json_new_text(node->name) : extender_request_whole(request, &node->object->meta));
    }
    if (!by_name) {
        node_list = json_object_new_object();
        json_set_map(node_list, "metadata");
        json_set(node_list, "items", items);
    }
    json_set(request->json, "Nodes", node_list);
    json_set(request->json, "NodeNames", by_name ? items : NULL);
}

struct verdict extender_request_send(struct action *request, struct plugin_run *self, struct cycle *cycle,
                                     answer_reader *read)
{
    cycle_send(cycle, self, request, read);
    return cycle_wait(cycle, self, NEVER, OK);
}

const struct value *answer_get(const struct value *map, const char *key)
{
    for (size_t i = map && map->type == VALUE_MAP ? map->count : 0; i-- > 0;)
        if (strcasecmp(map->items[i]->key, key) == 0)
            return map->items[i]->type == VALUE_NULL ? NULL : map->items[i];
    return NULL;
}

int answer_wrap_error(const struct extender *extender, struct error *err)
{
    return error_wrap(err, "extender \"%s\"", extender->url->text);
}

const struct value *answer_parse(const struct extender *extender, enum extender_verb verb, const struct reply *reply,
                                 struct arena *arena, struct error *err)
{
    enum {
        HTTP_OK = 200
    };
    const char *path = extender->verbs[verb], *url = extender->url->text;
    if (reply->status != HTTP_OK) {
        if (reply->status == 0)
            error_format(err, "failed %s with extender at URL %s: %s", path, url, reply->message);
        else
            error_format(err, "failed %s with extender at URL %s%s%s, code %d", path, url,
                         url[strlen(url) - 1] == '/' ? "" : "/", path, reply->status);
        return NULL;
    }
    const struct value *answer = document_read_json(arena, "reply", reply->body, reply->length, err);
    const char *refusal = NULL;
    enum value_type type = verb == VERB_PRIORITIZE ? VALUE_LIST : VALUE_MAP;
    if (!answer || (answer->type != VALUE_NULL && value_expect(answer, type, err) < 0) ||
        value_to_string(answer_get(answer, "Error"), &refusal, err) < 0) {
        answer_wrap_error(extender, err);
        return NULL;
    }
    if (string_is_empty(refusal))
        return answer;
    error_format(err, "%s", refusal);
    return NULL;
}
