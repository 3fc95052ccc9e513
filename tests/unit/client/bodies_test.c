#include "client/bodies.h"

#include "base/atom.h"
#include "support.h"

#define POD_PATH "/api/v1/namespaces/team/pods/p"
#define WHY "'reason':'Why','message':'a \\'b\\'\\n','observedGeneration':2"
#define NOW ",'lastTransitionTime':'1970-01-01T00:00:00Z'"
#define VERDICT "{'metadata':{'uid':'u1','resourceVersion':'7'},'status':{'conditions':[{'type':'PodScheduled',"

static const struct row {
    const char *name;
    enum action_type type;
    const char *status, *node, *method, *path;
    const char *body; /* With ' for ". */
} rows[] = {
    { "a binding", ACTION_BIND, "{}", "n", "POST", POD_PATH "/binding",
      "{'apiVersion':'v1','kind':'Binding','metadata':{'namespace':'team','name':'p','uid':'u1'},"
      "'target':{'kind':'Node','name':'n'}}" },
    { "a first verdict", ACTION_VERDICT, "{}", NULL, "PATCH", POD_PATH "/status",
      VERDICT "'status':'False'," WHY NOW "}],'nominatedNodeName':null}}" },
    { "a later verdict keeps the transition time", ACTION_VERDICT,
      "{\"conditions\": [{\"type\": \"PodScheduled\", \"status\": \"False\", \"reason\": \"Unschedulable\"}]}", "n",
      "PATCH", POD_PATH "/status", VERDICT "'status':'False'," WHY "}],'nominatedNodeName':'n'}}" },
    { "a victim", ACTION_MARK_VICTIM, "{}", NULL, "PATCH", POD_PATH "/status",
      "{'metadata':{'uid':'u1'},'status':{'conditions':[{'type':'DisruptionTarget','status':'True'," WHY NOW "}]}}" },
    { "a deletion", ACTION_DELETE, "{}", NULL, "DELETE", POD_PATH,
      "{'apiVersion':'v1','kind':'DeleteOptions','preconditions':{'uid':'u1'}}" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    struct pod *pod = pod_named("p", row->status);
    const char *node = atom_get(row->node);
    struct action *action = action_create(row->type, pod, node);
    action->reason = atom_get("Why");
    action->message = atom_get("a \"b\"\n");

    struct write write = write_for_action(action, 0);
    for (char *quote; (quote = strchr(write.body, '"'));)
        *quote = '\'';
    assert_string_equal(write.method, row->method);
    assert_string_equal(write.path, row->path);
    assert_string_equal(write.body, row->body);

    write_free(&write);
    action_finish(action, NULL);
    atom_unref(node);
    object_unref(pod);
}

int main(void)
{
    return run_rows(rows, check_row);
}
