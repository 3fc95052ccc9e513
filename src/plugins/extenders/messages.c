/* What the requests and replies of all verbs have in common. */
#include <strings.h>

#include "plugins/extenders/consultation.h"

/* The API server gives a container that limits an extended resource the same request. */
bool extender_serves(const struct extender *extender, enum extender_verb verb, const struct pod *pod)
{
    bool manages = extender->n_resources == 0;
    for (size_t i = 0; i < extender->n_resources && !manages; i++)
        manages = requests_find(pod->requests, extender->resources[i]) != NULL;
    return manages && extender->verbs[verb];
}

struct question question_create(const struct extender *extender, enum extender_verb verb, const struct pod *pod)
{
    struct question question = { .action = action_create(ACTION_EXTENDER, pod, NULL) };
    question.action->extender = extender;
    question.action->verb = verb;
    return question;
}

void question_add_whole(struct question *question, const struct object *object)
{
    vec_push(&question->action->insertions, (struct insertion){ question->body.length, object_ref(object) });
}

void question_add_pod_and_nodes(struct question *question, const struct cycle *cycle, struct bitset nodes)
{
    struct text *body = &question->body;
    bool by_name = question->action->extender->caches_nodes;
    text_add(body, "{\"Pod\":");
    question_add_whole(question, &cycle->pod->meta);
    text_add(body, by_name ? ",\"Nodes\":null,\"NodeNames\":[" : ",\"Nodes\":{\"metadata\":{},\"items\":[");
    const char *separator = "";
    bitset_for_each (slot, nodes) {
        const struct node_info *node = cycle->cache->by_slot[slot];
        text_add(body, separator);
        separator = ",";
        if (by_name)
            text_add_quoted(body, node->name);
        else
            question_add_whole(question, &node->object->meta);
    }
    text_add(body, by_name ? "]}" : "]},\"NodeNames\":null}");
}

struct verdict question_ask(struct question *question, struct plugin_run *self, struct cycle *cycle,
                            answer_reader *read)
{
    question->action->body = text_take(&question->body);
    cycle_send(cycle, self, question->action, read);
    return cycle_wait(cycle, self, NEVER, OK);
}

const struct value *answer_get(const struct value *map, const char *key)
{
    for (size_t i = map && map->type == VALUE_MAP ? map->count : 0; i-- > 0;)
        if (strcasecmp(map->items[i]->key, key) == 0)
            return map->items[i]->type == VALUE_NULL ? NULL : map->items[i];
    return NULL;
}

int answer_blame(const struct extender *extender, struct error *err)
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
        answer_blame(extender, err);
        return NULL;
    }
    if (string_is_empty(refusal))
        return answer;
    error_format(err, "%s", refusal);
    return NULL;
}
