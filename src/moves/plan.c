/* Choosing the nodes to empty: first the one that costs the fewest moves for what it saves. */
#include <math.h>

#include "base/heap.h"
#include "moves/layout.h"

enum {
    MOST_FAILURES = 20, /* In a row; then the cluster is too full for swaps to pay. */
    MOST_RETURNS = 3    /* Of one node to the queue, for costing more than it seemed to. */
};

struct candidate_node {
    struct heap_link link;
    const struct node_info *node;
    double worth, cost, room;
    int n_returns;
};

struct search {
    struct layout *layout;
    struct move_plan *plan; /* Gets the nodes that stay; NULL for an estimate. */
    struct heap queue;
    node_list drained;
    int n_failures;
};

static bool is_cheaper(const struct heap_link *first, const struct heap_link *second, UNUSED const void *context)
{
    const struct candidate_node *a = CONTAINER_OF(first, struct candidate_node, link),
                                *b = CONTAINER_OF(second, struct candidate_node, link);
    if (a->cost != b->cost)
        return a->cost < b->cost;
    return a->room != b->room ? a->room > b->room : strcmp(a->node->name, b->node->name) < 0;
}

static struct candidate_node *cheapest(const struct search *search)
{
    struct heap_link *first = heap_first(&search->queue);
    return first ? CONTAINER_OF(first, struct candidate_node, link) : NULL;
}

static void keep(const struct search *search, const struct node_info *node, const char *cause, const char *reason)
{
    if (search->plan)
        vec_push(&search->plan->kept, (struct kept_node){ node, cause, arena_strdup(&search->plan->arena, reason) });
}

/* If so, it is kept for the first blocker. */
static bool is_blocked(const struct search *search, const struct node_info *node, const struct pod *pod,
                       blocker_set blockers)
{
    struct layout *layout = search->layout;
    blockers &= ~layout->rules.lifted;
    if (blockers) {
        enum drain_blocker first = (enum drain_blocker)__builtin_ctz(blockers);
        keep(search, node, drain_blocker_name(first),
             drain_blocker_describe(layout->cache, first, pod, &layout->scratch));
    }
    return blockers != 0;
}

static void enqueue(struct search *search, const struct node_info *node)
{
    struct layout *layout = search->layout;
    bool stays = is_blocked(search, node, NULL, node_drain_blockers(node));
    movable_list pods = layout_movables_on(layout, node);
    double n_moves = 0;
    vec_for_each (pod, &pods) {
        stays = stays || is_blocked(search, node, (*pod)->entry->pod, (*pod)->blockers);
        n_moves += movable_costs_a_move(*pod);
    }
    vec_free(&pods);
    if (stays)
        return;
    double worth = fmax(layout->rules.prices ? layout->rules.prices[node->slot] : layout_node_size(layout, node), 1e-9);
    struct candidate_node *candidate = arena_new(&layout->arena, struct candidate_node);
    *candidate = (struct candidate_node){
        .node = node, .worth = worth, .cost = n_moves / worth, .room = layout->room[node->slot]
    };
    heap_push(&search->queue, &candidate->link);
}

/* One of the node's resources of which too little would stay free, or NULL. */
static const char *find_lack_of_spare(const struct layout *layout, const struct node_info *node)
{
    for (size_t i = 0; i < layout->n_columns && layout->rules.spare > 0; i++) {
        const struct column *column = layout->columns[i];
        double offered = 0, unused = 0;
        bitset_for_each (slot, layout->open) {
            offered += (double)column->allocatable[slot];
            unused += fmax((double)column_free(column, slot), 0);
        }
        if (column->allocatable[node->slot] > 0 && (unused < layout->rules.spare * offered || offered == 0))
            return column->resource;
    }
    return NULL;
}

/* For a node whose pods have all found places. False if it stays after all, or has to wait for its turn. */
static bool accept(struct search *search, struct candidate_node *candidate, bool was_open, double n_moves)
{
    struct layout *layout = search->layout;
    const struct candidate_node *next = cheapest(search);
    if (next && n_moves / candidate->worth > fmax(next->cost, candidate->cost) &&
        candidate->n_returns++ < MOST_RETURNS) {
        candidate->cost = n_moves / candidate->worth;
        heap_push(&search->queue, &candidate->link);
        return false;
    }
    const char *lacking = was_open || n_moves > 0 ? find_lack_of_spare(layout, candidate->node) : NULL;
    if (lacking)
        keep(search, candidate->node, KEPT_SPARE,
             arena_printf(&layout->scratch, "less than %g%% of the %s would be spare without it",
                          100 * layout->rules.spare, lacking));
    else if (layout->n_moves > layout->rules.most_moves)
        keep(search, candidate->node, KEPT_MAX_MOVES, "emptying it would take the plan past the most moves allowed");
    return !lacking && layout->n_moves <= layout->rules.most_moves;
}

static void try_node(struct search *search, struct candidate_node *candidate)
{
    struct layout *layout = search->layout;
    const struct node_info *node = candidate->node;
    size_t n_steps = layout->trial.steps.count;
    double moves_before = (double)layout->n_moves;
    bool was_open = bitset_has(layout->open, node->slot);
    bitset_remove(layout->open, node->slot);
    const char *failure = layout_drain(layout, node, search->n_failures < MOST_FAILURES);
    if (failure) {
        keep(search, node, KEPT_NO_ROOM, failure);
        search->n_failures++;
    } else if (accept(search, candidate, was_open, (double)layout->n_moves - moves_before)) {
        vec_push(&search->drained, node);
        search->n_failures = 0;
        return;
    }
    layout_undo_to(layout, n_steps);
    if (was_open)
        bitset_add(layout->open, node->slot);
}

/* Returns the nodes that it has emptied, for the caller to free. */
static node_list search_among(struct layout *layout, struct bitset nodes, struct move_plan *plan)
{
    struct search search = { layout, plan, .queue.before = is_cheaper };
    bitset_for_each (slot, nodes)
        enqueue(&search, layout->cache->by_slot[slot]);
    for (struct candidate_node *next; (next = cheapest(&search));) {
        heap_remove(&search.queue, &next->link);
        try_node(&search, next);
    }
    heap_free(&search.queue);
    return search.drained;
}

static node_list estimate_without(struct layout *layout, enum drain_blocker blocker, const struct move_plan *plan)
{
    struct bitset blocked = bitset_in(&layout->arena, layout->open.n_words),
                  open = bitset_clone(&layout->arena, layout->open);
    vec_for_each (kept, &plan->kept)
        if (kept->cause == drain_blocker_name(blocker))
            bitset_add(blocked, kept->node->slot);
    size_t n_steps = layout->trial.steps.count;
    blocker_set lifted = layout->rules.lifted;
    layout->rules.lifted |= BLOCKER_BIT(blocker);
    node_list freed = search_among(layout, blocked, NULL);
    layout->rules.lifted = lifted;
    layout_undo_to(layout, n_steps);
    bitset_copy(layout->open, open);
    return freed;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct kept_node *)a)->node->name, ((const struct kept_node *)b)->node->name);
}

void move_plan_make(struct move_plan *plan, struct scheduler *scheduler, const struct move_rules *rules)
{
    struct layout layout;
    layout_init(&layout, scheduler, rules);
    bitset_for_each (slot, layout.cache->nodes)
        if (rules->is_for_report && !bitset_has(rules->candidates, slot))
            vec_push(&plan->kept, (struct kept_node){ layout.cache->by_slot[slot], KEPT_NOT_A_CANDIDATE,
                                                      "it is not among the candidates" });
    node_list drained = search_among(&layout, rules->candidates, plan);
    for (enum drain_blocker blocker = 0; rules->is_for_report && blocker < BLOCKER_COUNT; blocker++)
        if (blocker != BLOCKER_CONTROL_PLANE && blocker != BLOCKER_RESERVATION) /* Nobody can lift these. */
            plan->freed_without[blocker] = estimate_without(&layout, blocker, plan);
    layout_order_moves(&layout, drained, plan);
    vec_sort(&plan->kept, compare_names);
    vec_free(&drained);
    layout_free(&layout);
}

void move_plan_free(struct move_plan *plan)
{
    vec_free(&plan->moves);
    vec_free(&plan->freed);
    vec_free(&plan->kept);
    for (enum drain_blocker blocker = 0; blocker < BLOCKER_COUNT; blocker++)
        vec_free(&plan->freed_without[blocker]);
    arena_free(&plan->arena);
}
