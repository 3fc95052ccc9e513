/* An explanation for programs, with every node. */
#include "document/json_report.h"
#include "explain/explanation.h"

static void append_reasons(json_object *reasons, const struct obstacles *obstacles)
{
    for (const struct obstacle *each = obstacles->first; each; each = each->next) {
        cleanup_free char *both =
            string_equals(each->reason, each->detail) ? NULL : xasprintf("%s: %s", each->reason, each->detail);
        json_append(reasons, json_new_text(both ? both : each->reason));
    }
}

static json_object *make_node(const void *context, size_t rank)
{
    const struct explanation *explanation = context;
    const struct diagnosis *diagnosis = explanation->diagnosis;
    const struct node_finding *finding = explanation->ranked[rank];
    json_object *node = json_object_new_object();
    json_set_text(node, "name", finding->node->name);
    json_set_bool(node, "fits", finding->fits);
    json_object *reasons = json_set_list(node, "reasons"), *scores = json_set_map(node, "scores");
    append_reasons(reasons, &finding->obstacles);
    if (!finding->fits)
        append_reasons(reasons, &diagnosis->refusals);
    for (size_t i = 0; finding->fits && i < diagnosis->n_scorers; i++)
        json_set_integer(scores, diagnosis->scorers[i], finding->scores[i]);
    json_set_integer(node, "total", finding->total);
    return node;
}

static json_object *make_list(FILE *out, size_t count, json_item_maker *make, const struct explanation *explanation)
{
    if (out)
        return json_new_lazy_list(out, count, make, explanation);
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < count; i++)
        json_append(list, make(explanation, i));
    return list;
}

static void set_texts(json_object *map, const char *key, const char *const *texts, size_t count)
{
    json_object *list = json_set_list(map, key);
    for (size_t i = 0; i < count; i++)
        json_append(list, json_new_text(texts[i]));
}

static json_object *make_victim(const void *context, size_t index)
{
    const struct pod *pod = ((const struct explanation *)context)->victims.items[index];
    json_object *victim = json_object_new_object();
    json_set(victim, "namespace", json_new_text(pod->meta.ns));
    json_set(victim, "name", json_new_text(pod->meta.name));
    json_set_integer(victim, "priority", pod->priority);
    json_set(victim, "node", json_new_text(pod->node_name));
    return victim;
}

static json_object *preemption_to_json(const struct explanation *explanation, FILE *out)
{
    if (!explanation->preempts_on && explanation->victims.count == 0)
        return NULL;
    json_object *preemption = json_object_new_object();
    json_set(preemption, "node", json_new_text(explanation->preempts_on));
    json_set_bool(preemption, "reclaims", explanation->reclaims);
    json_set(preemption, "victims", make_list(out, explanation->victims.count, make_victim, explanation));
    return preemption;
}

static json_object *gang_to_json(const struct gang_finding *finding)
{
    json_object *gang = gang_summary_to_json(&finding->summary);
    json_set_bool(gang, "starts", finding->starts);
    json_object *domains = json_set_map(gang, "domains"), *placements = json_set_map(gang, "placements");
    for (size_t i = 0; i < finding->n_domains; i++)
        json_set(domains, finding->domains[i].key, json_new_text(finding->domains[i].value));
    vec_for_each (place, &finding->places)
        json_set_text(placements, place->name, place->node->name);
    return gang;
}

static json_object *rejection_to_json(const PodStatus *status)
{
    json_object *rejection = json_object_new_object();
    json_set_text(rejection, "reason", status->reason);
    json_set_text(rejection, "message", string_or(status->message, ""));
    return rejection;
}

json_object *explanation_to_json(const struct explanation *explanation, FILE *out)
{
    const struct diagnosis *diagnosis = explanation->diagnosis;
    json_object *root = json_object_new_object();
    json_set(root, "namespace", json_new_text(explanation->entry->pod->meta.ns));
    json_set(root, "name", json_new_text(explanation->entry->pod->meta.name));
    json_set_bool(root, "fits", explanation_fits(explanation));
    json_set(root, "node", json_new_text(diagnosis->choice ? diagnosis->choice->name : NULL));
    json_set(root, "boundTo", json_new_text(explanation->bound_to));
    json_set(root, "rejection", explanation->is_rejected ? rejection_to_json(explanation->message->status) : NULL);
    json_set(root, "message", json_new_text(explanation->refusal));
    json_set(root, "reason", explanation->refusal ? json_new_text(refusal_reason(diagnosis->code)) : NULL);
    set_texts(root, "causes", explanation->causes.items, explanation->causes.count);
    json_object *suggestions = json_set_list(root, "suggestions");
    vec_for_each (each, &explanation->suggestions) {
        json_object *suggestion = json_append_map(suggestions);
        json_set(suggestion, "text", json_new_text(each->text));
        json_set(suggestion, "node", json_new_text(each->node));
        set_texts(suggestion, "changes", each->changes, each->n_changes);
    }
    json_set(root, "devices", explanation->devices ? pod_devices_to_json(explanation->devices) : NULL);
    json_set(root, "gang", explanation->gang ? gang_to_json(explanation->gang) : NULL);
    json_set(root, "quota", explanation->quota ? quota_summary_to_json(explanation->quota, true) : NULL);
    json_object *queues = json_set_list(root, "queues");
    for (size_t i = 0; i < explanation->n_queues; i++)
        json_append(queues, queue_summary_to_json(&explanation->queues[i], true));
    json_set(root, "preemption", preemption_to_json(explanation, out));
    json_set(root, "nodes", make_list(out, diagnosis->n_nodes, make_node, explanation));
    return root;
}

void explanation_print_json(const struct explanation *explanation, FILE *out)
{
    json_print(explanation_to_json(explanation, out), out);
}
