#include "document/json_report.h"
#include "shrink/report.h"

static json_object *make_move(const void *plan, size_t index)
{
    const struct move *move = &((const struct move_plan *)plan)->moves.items[index];
    json_object *json = json_object_new_object();
    json_set_text(json, "namespace", move->pod->meta.ns);
    json_set_text(json, "name", move->pod->meta.name);
    json_set_text(json, "from", move->from->name);
    json_set_text(json, "to", move->to->name);
    return json;
}

static json_object *make_freed(const void *plan, size_t index)
{
    return json_new_text(((const struct move_plan *)plan)->freed.items[index].node->name);
}

static json_object *make_step(const void *plan, size_t index)
{
    const struct freed_node *freed = &((const struct move_plan *)plan)->freed.items[index];
    json_object *json = json_object_new_object();
    json_set_text(json, "node", freed->node->name);
    json_set_integer(json, "afterMoves", (int64_t)freed->n_moves);
    return json;
}

static json_object *make_kept(const void *plan, size_t index)
{
    const struct kept_node *kept = &((const struct move_plan *)plan)->kept.items[index];
    json_object *json = json_object_new_object();
    json_set_text(json, "node", kept->node->name);
    json_set_text(json, "cause", kept->cause);
    json_set_text(json, "reason", kept->reason);
    return json;
}

static void set_totals(json_object *map, const char *key, const struct shrink_report *report, struct node_totals totals)
{
    json_object *json = json_set_map(map, key);
    json_set_integer(json, "nodes", (int64_t)totals.n_nodes);
    json_set_number(json, "cpu", totals.cores);
    json_set_number(json, "memory", totals.memory);
    json_set_number(json, "gpus", totals.gpus);
    if (report->prices)
        json_set_number(json, "price", totals.price);
}

void shrink_report_print_json(const struct shrink_report *report, FILE *out)
{
    const struct move_plan *plan = report->plan;
    json_object *root = json_object_new_object();
    set_totals(root, "cluster", report, report->cluster);
    set_totals(root, "saving", report, report->saving);
    json_set_integer(root, "unplacedPods", (int64_t)report->n_unplaced);
    json_set(root, "freed", json_new_lazy_list(out, plan->freed.count, make_freed, plan));
    json_set(root, "moves", json_new_lazy_list(out, plan->moves.count, make_move, plan));
    json_set(root, "steps", json_new_lazy_list(out, plan->freed.count, make_step, plan));
    json_set(root, "kept", json_new_lazy_list(out, plan->kept.count, make_kept, plan));
    json_object *blockers = json_set_list(root, "blockers");
    for (const struct lifted_blocker *each = report->lifted; each < report->lifted + report->n_lifted; each++) {
        json_object *json = json_append_map(blockers);
        json_set_text(json, "cause", drain_blocker_name(each->blocker));
        set_totals(json, "saving", report, each->saving);
        json_object *nodes = json_set_list(json, "nodes");
        vec_for_each (node, &each->nodes)
            json_append(nodes, json_new_text((*node)->name));
    }
    json_print(root, out);
}
