/* Holding room for a pod that is placed by itself. It is planned for as a group of one. */
#include "api/signature.h"
#include "plugins/gangs/gangs.h"

/* Other pods are many and small, and soon find room. */
static bool is_worth_a_hold(const struct pod_info *entry)
{
    const struct gang *gang = gang_of(entry);
    return !entry->pod->exceeds_limit && (pod_asks_for_devices(entry->pod) || (gang && gang_shortfall(gang) > 0));
}

static bool has_waited_long_enough(const struct plugin_run *self, struct cycle *cycle)
{
    int64_t wait = ((const struct gang_args *)self->args)->hold_after;
    int64_t waited = scheduler_pod_waited(cycle->scheduler, cycle->entry);
    if (waited < wait && wait != NEVER)
        cycle_retry_within(cycle, wait - waited);
    return waited >= wait;
}

/* One member of a gang whose minimum is 1 holds for them all. */
static bool is_left_to_sibling(const struct plugin_run *self, const struct pod_info *entry, uint64_t key)
{
    const struct holder *holder = map_get(&holds_of(self)->by_key, key);
    const struct pod_info *other = holder ? holder_find_pod(self->cache, holder) : NULL;
    return other && other != entry && holder->state != HOLDER_RESTING;
}

static bool may_be_helped(struct holds *holds, const struct cycle *cycle, uint64_t signature)
{
    if (holds->hopeless_version != cycle->cache->version)
        map_free(&holds->hopeless);
    holds->hopeless_version = cycle->cache->version;
    return bitset_count(cycle->filtered->unresolvable) < cycle->cache->n_nodes || cycle->pod->common->claims
               ? cycle->entry->reservation || !map_get(&holds->hopeless, signature)
               : false;
}

static struct verdict hold(struct plugin_run *self, struct cycle *cycle, uint64_t key,
                           const struct quota_request *quota)
{
    struct holds *holds = holds_of(self);
    uint64_t signature = pod_signature(cycle->pod, SIGNATURE_ALL);
    if (!may_be_helped(holds, cycle, signature)) {
        holds_drop(self, key);
        return UNSCHEDULABLE(NULL);
    }
    struct gang_state *state = gang_state_of(self, cycle);
    state->lone_plan = state->lone_plan ? state->lone_plan : plan_create(cycle);
    if (!cycle->group_cycle || cycle->group_cycle->owner != self) {
        group_cycle_add(group_cycle_open(cycle, self), cycle->entry);
        plan_reset(state->lone_plan);
    }
    struct hold_request request = { self,         cycle, state->lone_plan, cycle->group_cycle, 1, NULL,
                                    cycle->entry, quota, &cycle->refusal };
    struct verdict verdict = hold_room(&request, key);
    if (verdict_rejects(verdict) && !map_get(&holds->by_key, key))
        map_put(&holds->hopeless, signature, holds);
    return verdict;
}

struct verdict lone_pod_hold(struct plugin_run *self, struct cycle *cycle)
{
    struct pod_info *entry = cycle->entry;
    uint64_t key = lone_holder_key(entry);
    bool may_hold = is_worth_a_hold(entry) && !nominated_node_name(entry) && has_waited_long_enough(self, cycle) &&
                    !is_left_to_sibling(self, entry, key);
    if (!may_hold && holds_of(self)->active.count == 0)
        return OK;
    bool has_quota = entry->quota && cycle_quota_enforcer(cycle);
    struct quota_request quota =
        has_quota ? quota_request_of(cycle->cache, cycle_claimant(cycle), cycle->scratch) : (struct quota_request){ 0 };
    struct verdict verdict = may_hold ? hold(self, cycle, key, has_quota ? &quota : NULL) : UNSCHEDULABLE(NULL);
    if (!verdict_rejects(verdict))
        return verdict;
    if (may_hold && !map_get(&holds_of(self)->by_key, key)) /* Not in line, so no turn will wake it. */
        cycle->filtered->rejected_by |= self->bit;
    if (reservation_is_hold(entry->reservation))
        cache_release(cycle->cache, entry);
    if (!entry->reservation && !entry->pod->exceeds_limit)
        holds_remark_on_obstacle(cycle, (struct claimant){ .pod = entry }, has_quota ? &quota : NULL, &cycle->refusal);
    return OK;
}
