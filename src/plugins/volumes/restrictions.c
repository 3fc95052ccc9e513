/* VolumeRestrictions: some disks cannot be shared on a node, and a ReadWriteOncePod claim cannot be shared at all. */
#include "plugins/volumes/claims.h"

#define NO_DISK "node(s) had no available disk"
#define CLAIM_IN_USE \
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"

/* The names of the pod's ReadWriteOncePod claims. */
struct exclusive_claims {
    size_t count;
    const char *names[];
};

/* The name of a ReadWriteOncePod claim of the pod's that another pod has, or NULL. */
static const char *exclusive_claim_in_use(const struct plugin_run *self, const struct cycle *cycle)
{
    const struct exclusive_claims *claims = self->state;
    cycle->cache->work += (int64_t)claims->count;
    for (size_t i = 0; i < claims->count; i++)
        if (cache_claim_is_used(cycle->cache, cycle->pod->meta.ns, claims->names[i]))
            return claims->names[i];
    return NULL;
}

/* No eviction ends a reservation, and it holds the claim on every node. */
static struct verdict check_reservations(struct cycle *cycle, const struct exclusive_claims *claims)
{
    reservation_list order = cache_order_reservations(cycle->cache, cycle_claimant(cycle), pod_has_claims);
    struct verdict verdict = OK;
    for (uint32_t i = 0; i < order.count && order.items[i]->pod != cycle->entry && verdict.code == VERDICT_OK; i++) {
        const struct pod *other = order.items[i]->pod->pod;
        cycle->cache->work += 2 * (int64_t)claims->count;
        for (size_t j = 0; other->meta.ns == cycle->pod->meta.ns && j < claims->count && verdict.code == VERDICT_OK;
             j++)
            if (pod_volumes_use_claim(other->common->volumes, claims->names[j]))
                verdict = UNRESOLVABLE(arena_printf(
                    cycle->scratch,
                    "persistentvolumeclaim \"%s\" is ReadWriteOncePod, and reserved for pod " POD_NAME_FORMAT,
                    claims->names[j], POD_NAME(other)));
    }
    vec_free(&order);
    return verdict;
}

static struct verdict pre_filter(struct plugin_run *self, struct cycle *cycle)
{
    const struct pod_volumes *volumes = cycle->pod->common->volumes;
    if (!volumes)
        return SKIP;
    struct verdict readable = cycle_require(cycle, volumes->n_claims > 0 ? KIND_BIT(KIND_VOLUME_CLAIM) : 0);
    if (readable.code != VERDICT_OK)
        return readable;
    struct exclusive_claims *exclusive = self->state =
        arena_alloc(cycle->scratch, sizeof(*exclusive) + volumes->n_claims * sizeof(exclusive->names[0]));
    for (size_t i = 0; i < volumes->n_claims; i++) {
        if (volumes->claims[i].is_ephemeral)
            continue;
        const struct volume_claim *claim = pod_claim(cycle->cache, cycle->pod, i);
        if (!claim)
            return not_found(cycle, "persistentvolumeclaim", volumes->claims[i].name);
        if (claim->terms.access_modes & ACCESS_ONE_POD)
            exclusive->names[exclusive->count++] = claim->meta.name;
    }
    struct verdict unreserved = exclusive->count > 0 ? check_reservations(cycle, exclusive) : OK;
    if (unreserved.code != VERDICT_OK)
        return unreserved;
    return volumes->n_disks > 0 || exclusive_claim_in_use(self, cycle) ? OK : SKIP;
}

static struct pod_info *find_disk_holder(const struct cycle *cycle, const struct node_info *node)
{
    const struct pod *pod = cycle->pod;
    cycle->cache->work += pod->common->volumes->n_disks > 0 ? 1 + (int64_t)node->n_volumes : 0;
    for (uint32_t i = 0; pod->common->volumes->n_disks > 0 && i < node->volume_users.count; i++)
        if (pod_volumes_clash(pod->common->volumes, node->volume_users.items[i]->pod->common->volumes))
            return node->volume_users.items[i];
    return NULL;
}

static struct verdict filter(struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    if (find_disk_holder(cycle, node))
        return UNSCHEDULABLE(NO_DISK);
    return exclusive_claim_in_use(self, cycle) ? UNSCHEDULABLE(CLAIM_IN_USE) : OK;
}

static void filter_set(struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered)
{
    bitset_for_each (slot, filtered->nodes)
        if (find_disk_holder(cycle, cycle->cache->by_slot[slot]))
            filter_result_apply(filtered, slot, UNSCHEDULABLE(NO_DISK));
    if (exclusive_claim_in_use(self, cycle))
        filter_result_reject(filtered, cycle->cache->nodes, UNSCHEDULABLE(CLAIM_IN_USE));
}

static void describe(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                     struct obstacles *obstacles)
{
    struct pod_info *holder = find_disk_holder(cycle, node);
    const char *claim = exclusive_claim_in_use(self, cycle);
    if (holder)
        obstacles_add(obstacles, "a disk in use", POD_NAME_FORMAT " has one of the pod's disks", POD_NAME(holder->pod))
            ->remedy = (struct remedy){ REMEDY_MOVE_POD, .other = holder };
    if (claim)
        obstacles_add(obstacles, arena_printf(obstacles->arena, "claim %s", claim),
                      "claim %s is ReadWriteOncePod, and another pod uses it", claim)
            ->reason = CLAIM_IN_USE;
}

static bool queueing_hint(struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    if (!change->node)
        return change_touches_claims(self->cache, pod, change);
    if (change->what & CHANGES_OF_NODES)
        return true;
    const struct pod *other = change->pod_before;
    return pod_volumes_clash(pod->common->volumes, other->common->volumes) ||
           (pod->meta.ns == other->meta.ns && pod_volumes_share_a_claim(pod->common->volumes, other->common->volumes));
}

const struct plugin volume_restrictions_plugin = {
    .name = "VolumeRestrictions",
    .reads = KIND_BIT(KIND_VOLUME_CLAIM),
    .pre_filter = pre_filter,
    .filter = filter,
    .filter_set = filter_set,
    .minds_pod = minds_pods_with_volumes,
    .describe = describe,
    .wakes_on = CHANGE_NODE_ADDED | CHANGE_NODE_REMOVED | CHANGE_POD_REMOVED | CHANGE_OBJECT(KIND_VOLUME_CLAIM),
    .queueing_hint = queueing_hint,
};
