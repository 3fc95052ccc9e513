/* An explanation for programs, with every node. */
#include "document/json_writer.h"
#include "explain/explanation.h"

static void write_reasons(struct json_writer *json, const struct obstacles *obstacles)
{
    for (const struct obstacle *each = obstacles->first; each; each = each->next) {
        cleanup_free char *both =
            string_equals(each->reason, each->detail) ? NULL : xasprintf("%s: %s", each->reason, each->detail);
        json_text(json, NULL, both ? both : each->reason);
    }
}

static void write_node(struct json_writer *json, const struct diagnosis *diagnosis, const struct node_finding *node)
{
    json_open_line(json, NULL, '{');
    json_text(json, "name", node->node->name);
    json_bool(json, "fits", node->fits);
    json_open(json, "reasons", '[');
    write_reasons(json, &node->obstacles);
    if (!node->fits)
        write_reasons(json, &diagnosis->refusals);
    json_close(json, ']');
    json_open(json, "scores", '{');
    for (size_t i = 0; node->fits && i < diagnosis->n_scorers; i++)
        json_number(json, diagnosis->scorers[i], (double)node->scores[i]);
    json_close(json, '}');
    json_number(json, "total", (double)node->total);
    json_close(json, '}');
}

static void write_texts(struct json_writer *json, const char *key, const char *const *texts, size_t count)
{
    json_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        json_text(json, NULL, texts[i]);
    json_close(json, ']');
}

static void write_preemption(struct json_writer *json, const struct explanation *explanation)
{
    if (!explanation->preempts_on && explanation->victims.count == 0) {
        json_text(json, "preemption", NULL);
        return;
    }
    json_open(json, "preemption", '{');
    json_text(json, "node", explanation->preempts_on);
    json_bool(json, "reclaims", explanation->reclaims);
    json_open(json, "victims", '[');
    vec_for_each (victim, &explanation->victims) {
        json_open_line(json, NULL, '{');
        json_text(json, "namespace", (*victim)->meta.ns);
        json_text(json, "name", (*victim)->meta.name);
        json_number(json, "priority", (*victim)->priority);
        json_text(json, "node", (*victim)->node_name);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void write_gang(struct json_writer *json, const struct gang_finding *gang)
{
    if (!gang) {
        json_text(json, "gang", NULL);
        return;
    }
    json_open(json, "gang", '{');
    gang_summary_write(&gang->summary, json);
    json_bool(json, "starts", gang->starts);
    json_open_line(json, "domains", '{');
    for (size_t i = 0; i < gang->n_domains; i++)
        json_text(json, gang->domains[i].key, gang->domains[i].value);
    json_close(json, '}');
    json_open(json, "placements", '{');
    vec_for_each (place, &gang->places)
        json_text(json, place->name, place->node->name);
    json_close(json, '}');
    json_close(json, '}');
}

static void write_quota(struct json_writer *json, const struct quota_summary *quota)
{
    if (!quota) {
        json_text(json, "quota", NULL);
        return;
    }
    json_open(json, "quota", '{');
    quota_summary_write(quota, true, json);
    json_close(json, '}');
}

void explanation_print_json(const struct explanation *explanation, FILE *out)
{
    const struct diagnosis *diagnosis = explanation->diagnosis;
    struct json_writer json = { .out = out };
    json_open(&json, NULL, '{');
    json_text(&json, "namespace", explanation->entry->pod->meta.ns);
    json_text(&json, "name", explanation->entry->pod->meta.name);
    json_bool(&json, "fits", explanation_fits(explanation));
    json_text(&json, "node", diagnosis->choice ? diagnosis->choice->name : NULL);
    json_text(&json, "boundTo", explanation->bound_to);
    json_text(&json, "message", explanation->refusal);
    json_text(&json, "reason", explanation->refusal ? string_or(diagnosis->reason, "Unschedulable") : NULL);
    write_texts(&json, "causes", explanation->causes.items, explanation->causes.count);
    json_open(&json, "suggestions", '[');
    vec_for_each (suggestion, &explanation->suggestions) {
        json_open_line(&json, NULL, '{');
        json_text(&json, "text", suggestion->text);
        json_text(&json, "node", suggestion->node);
        write_texts(&json, "changes", suggestion->changes, suggestion->n_changes);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    if (explanation->devices)
        pod_devices_write(explanation->devices, &json);
    else
        json_text(&json, "devices", NULL);
    write_gang(&json, explanation->gang);
    write_quota(&json, explanation->quota);
    write_preemption(&json, explanation);
    json_open(&json, "nodes", '[');
    for (size_t i = 0; i < diagnosis->n_nodes; i++)
        write_node(&json, diagnosis, explanation->ranked[i]);
    json_close(&json, ']');
    json_close(&json, '}');
}
