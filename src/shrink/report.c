#include "shrink/report.h"

#include "snapshot/terminal.h"

static void add_node(const struct shrink_report *report, struct node_totals *totals, const struct node_info *node)
{
    const struct allocatable *allocatable = node->object->allocatable;
    totals->n_nodes++;
    totals->price += report->prices ? report->prices[node->slot] : 0;
    for (const struct amount *each = allocatable->items; each < allocatable->items + allocatable->count; each++) {
        const char *last_part = strrchr(each->resource, '/');
        if (string_equals(each->resource, RESOURCE_CPU))
            totals->cores += (double)each->amount / 1000;
        else if (string_equals(each->resource, RESOURCE_MEMORY))
            totals->memory += (double)each->amount;
        else if (string_equals(last_part, "/gpu"))
            totals->gpus += (double)each->amount;
    }
}

static int compare_savings(const void *first, const void *second)
{
    const struct lifted_blocker *a = first, *b = second;
    if (a->saving.price != b->saving.price)
        return a->saving.price > b->saving.price ? -1 : 1;
    if (a->saving.cores != b->saving.cores)
        return a->saving.cores > b->saving.cores ? -1 : 1;
    return (int)a->blocker - (int)b->blocker;
}

void shrink_report_sum(struct shrink_report *report)
{
    bitset_for_each (slot, report->cache->nodes)
        add_node(report, &report->cluster, report->cache->by_slot[slot]);
    vec_for_each (freed, &report->plan->freed)
        add_node(report, &report->saving, freed->node);
    for (enum drain_blocker blocker = 0; blocker < BLOCKER_COUNT; blocker++) {
        struct lifted_blocker lifted = { blocker, .nodes = report->plan->freed_without[blocker] };
        vec_for_each (node, &lifted.nodes)
            add_node(report, &lifted.saving, *node);
        if (lifted.nodes.count > 0)
            report->lifted[report->n_lifted++] = lifted;
    }
    qsort(report->lifted, report->n_lifted, sizeof(*report->lifted), compare_savings);
    map_for_each (const struct pod_info, entry, &report->cache->pods)
        report->n_unplaced += !entry->node && !entry->pod->meta.deleting;
}

const char *node_totals_describe(const struct shrink_report *report, struct node_totals totals, struct arena *arena)
{
    return arena_printf(arena, COUNT_FORMAT ", %.6g cores, %.0f GiB%s%s", COUNT(totals.n_nodes, "node"), totals.cores,
                        totals.memory / (1 << 30),
                        report->cluster.gpus > 0 ? arena_printf(arena, ", %.0f GPUs", totals.gpus) : "",
                        report->prices ? arena_printf(arena, ", a price of %.2f", totals.price) : "");
}
