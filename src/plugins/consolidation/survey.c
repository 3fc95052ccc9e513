/* Finding a node to empty. Each round tries the nodes one by one, those with the fewest pods first. */
#include <sys/param.h>

#include "api/eviction_guards.h"
#include "framework/replacement.h"
#include "plugins/consolidation/consolidation.h"

#define REST (100 * MILLISECOND) /* Between slices. */
#define SWAP_WORK (2 * WORK_MILLISECOND)
#define PINNED_FOR (60 * MINUTE) /* After a move. */

/* Unlike cache->nodes_in_use, it leaves out pods that are terminating. */
static bool node_is_in_use(const struct node_info *node)
{
    vec_for_each (entry, &node->pods)
        if (!pod_goes_with_its_node((*entry)->pod))
            return true;
    return false;
}

struct pod_info *find_unschedulable_pod(struct cache *cache)
{
    struct pod_info *first = NULL;
    if (cache->pods.count == cache->n_placed)
        return NULL;
    cache->work += cache->pods.count;
    map_for_each (struct pod_info, entry, &cache->pods)
        if (!entry->node && !entry->pod->meta.deleting &&
            string_equals(entry->pod->common->verdict_reason, "Unschedulable") &&
            (!first || pod_compare_arrivals(entry->pod, first->pod) < 0))
            first = entry;
    return first;
}

/* Other controllers may count an eviction as a failure, or make no replacement. */
static bool is_replaced_at_no_cost(const struct pod *pod)
{
    return pod->owner_kind == OWNER_REPLICA_SET || pod->owner_kind == OWNER_REPLICATION_CONTROLLER ||
           pod->owner_kind == OWNER_STATEFUL_SET || (pod->guards & GUARD_SAFE_TO_EVICT);
}

bool pod_may_be_moved(const struct plugin_run *self, const struct pod *pod)
{
    const struct plugin_run *own = scheduler_run_for(self, pod);
    int64_t moved = time_in(&((const struct consolidation *)self->shared)->moved, pod->meta.uid);
    return own && pod->ready && is_replaced_at_no_cost(pod) &&
           ((const struct consolidation_args *)own->args)->is_dry_run ==
               ((const struct consolidation_args *)self->args)->is_dry_run &&
           (!moved || scheduler_now(self->scheduler) - moved >= PINNED_FOR);
}

static blocker_set exclude_others(const void *run, const struct pod *pod)
{
    return pod_may_be_moved(run, pod) ? 0 : BLOCKER_BIT(BLOCKER_EXCLUDED);
}

/* The plugin's run for the pods that would have to leave; NULL if there are none, or any must stay. */
static struct plugin_run *find_owner(struct plugin_run *self, const struct node_info *node)
{
    struct plugin_run *owner = NULL;
    self->cache->work += 5 * (int64_t)node->pods.count;
    vec_for_each (entry, &node->pods) {
        if (pod_goes_with_its_node((*entry)->pod))
            continue;
        owner = owner ? owner : scheduler_run_for(self, (*entry)->pod);
        if (!owner || !pod_may_be_moved(owner, (*entry)->pod))
            return NULL;
    }
    return owner;
}

static bool would_fit_if_emptied(struct plugin_run *self, struct pod_info *waiting, const struct node_info *node)
{
    vec_for_each (held, &node->reservations)
        if ((*held)->pod != waiting)
            return false;
    struct trial trial = { .cache = self->cache };
    for (uint32_t i = node->pods.count; i-- > 0;)
        if (!pod_goes_with_its_node(node->pods.items[i]->pod))
            trial_remove(&trial, node->pods.items[i]);
    bool fits = replacement_fits(self->scheduler, waiting, node);
    trial_roll_back(&trial);
    return fits;
}

/* The pods that move still count against quotas, and for rules that reach beyond one node. */
static bool would_fit_after(struct plugin_run *self, struct pod_info *waiting, const struct move_plan *plan)
{
    struct trial trial = { .cache = self->cache };
    vec_for_each (move, &plan->moves) {
        struct pod_info *entry = cache_find_pod(self->cache, move->pod->meta.uid);
        trial_remove(&trial, entry);
        trial_add(&trial, entry, self->cache->by_slot[move->to->slot]);
    }
    bool fits = replacement_fits(self->scheduler, waiting, plan->freed.items[0].node);
    trial_roll_back(&trial);
    return fits;
}

/* A pod that went to an empty node would free nothing. */
static struct bitset find_destinations(struct plugin_run *self, struct arena *arena)
{
    struct consolidation *state = self->shared;
    struct bitset nodes = bitset_in(arena, self->cache->nodes.n_words);
    self->cache->work += 10 * (int64_t)self->cache->n_nodes;
    bitset_for_each (slot, self->cache->nodes) {
        if (node_is_in_use(self->cache->by_slot[slot])) {
            bitset_add(nodes, slot);
            map_remove(&state->emptied, self->cache->name_hashes[slot]);
        }
    }
    return nodes;
}

static void try_node(struct plugin_run *self, const struct node_info *node, struct pod_info *waiting,
                     struct bitset destinations)
{
    struct consolidation *state = self->shared;
    cleanup_arena struct arena arena = { 0 };
    cleanup(move_plan_free) struct move_plan plan = { 0 };
    struct bitset only = bitset_in(&arena, destinations.n_words);
    bitset_add(only, node->slot);
    struct plugin_run *owner = find_owner(self, node);
    const struct consolidation_args *args = (owner ? owner : self)->args;
    if (owner && (!waiting || would_fit_if_emptied(self, waiting, node)))
        move_plan_make(&plan, self->scheduler,
                       &(struct move_rules){ only, destinations, .spare = waiting ? 0 : (double)args->spare / 100,
                                             .most_moves = SIZE_MAX, .swap_work = SWAP_WORK,
                                             .lifted = waiting ? BLOCKER_BIT(BLOCKER_RESERVATION) : 0,
                                             .further_blockers = exclude_others, .context = owner });
    int64_t now = scheduler_now(self->scheduler), since = time_in(&state->removable_since, node->name);
    if (!owner || plan.freed.count == 0 || (waiting && !would_fit_after(self, waiting, &plan)))
        map_remove(&state->removable_since, hash_string(node->name));
    else if (waiting ? scheduler_pod_waited(self->scheduler, waiting) >= args->after
                     : since && now - since >= args->after)
        step_begin(owner, &plan, waiting ? waiting->pod : NULL);
    else if (!since && !waiting)
        set_time_in(&state->removable_since, node->name, now);
}

static int compare_costs(const void *first, const void *second)
{
    const struct node_info *a = *(const struct node_info *const *)first, *b = *(const struct node_info *const *)second;
    return a->pods.count != b->pods.count ? (a->pods.count < b->pods.count ? 1 : -1) : strcmp(b->name, a->name);
}

static void begin_round(struct plugin_run *self, const struct pod_info *waiting)
{
    struct consolidation *state = self->shared;
    node_list nodes = { 0 };
    struct bitset pool = scheduler_pool_nodes(self->scheduler, &state->round_arena);
    bitset_for_each (slot, pool)
        vec_push(&nodes, self->cache->by_slot[slot]);
    vec_sort(&nodes, compare_costs);
    state->round = arena_array(&state->round_arena, const char *, nodes.count);
    vec_for_each (node, &nodes)
        state->round[state->n_left++] = arena_atom(&state->round_arena, (*node)->name);
    state->waiting_uid = waiting ? arena_strdup(&state->round_arena, waiting->pod->meta.uid) : NULL;
    vec_free(&nodes);
}

static bool is_worth_a_node(const struct plugin_run *self, const struct pod_info *entry)
{
    /* The pods of the node that it got may be slow to leave. */
    const struct consolidation *state = self->shared;
    if (state->served == hash_string(entry->pod->meta.uid) &&
        scheduler_now(self->scheduler) - state->served_at < PINNED_FOR)
        return false;
    return entry->pending && scheduler_run_for(self, entry->pod) && pod_asks_for_devices(entry->pod) &&
           !gang_of(entry) && !nominated_node_name(entry);
}

static bool may_survey(const struct plugin_run *self, const struct pod_info *waiting)
{
    return !scheduler_is_standby(self->scheduler) && scheduler_view_is_current(self->scheduler, KIND_POD) &&
           scheduler_view_is_current(self->scheduler, KIND_NODE) &&
           scheduler_view_is_current(self->scheduler, KIND_DISRUPTION_BUDGET) &&
           (!waiting || is_worth_a_node(self, waiting));
}

void survey_advance(struct plugin_run *self)
{
    struct consolidation *state = self->shared;
    int64_t now = scheduler_now(self->scheduler), ends = self->cache->work + DEFAULT_SLICE;
    if (now < state->resumes_at) {
        scheduler_set_timer(self, state->resumes_at);
        return;
    }
    struct pod_info *waiting = find_unschedulable_pod(self->cache);
    bool may_go_on = may_survey(self, waiting);
    if (!may_go_on || waiting)
        map_free(&state->removable_since);
    if (!may_go_on || state->n_left == 0 ||
        !string_equals(state->waiting_uid, waiting ? waiting->pod->meta.uid : NULL)) {
        arena_reset(&state->round_arena);
        state->n_left = 0;
        state->waiting_uid = NULL;
        if (may_go_on)
            begin_round(self, waiting);
    }
    cleanup_arena struct arena arena = { 0 };
    struct bitset destinations = find_destinations(self, &arena);
    for (bool is_first = true; state->n_left > 0 && !state->step && (is_first || self->cache->work < ends);
         is_first = false) {
        const struct node_info *node = cache_find_node(self->cache, state->round[--state->n_left]);
        if (node)
            try_node(self, node, waiting, destinations);
    }
    int64_t between_rounds = MIN(((const struct consolidation_args *)self->args)->after / 2, MINUTE);
    state->n_left = state->step ? 0 : state->n_left;
    state->resumes_at = MAX(state->resumes_at, now + (state->n_left > 0 ? REST : between_rounds));
    scheduler_set_timer(self, state->step ? 0 : state->resumes_at);
}
