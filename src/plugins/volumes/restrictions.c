/* VolumeRestrictions: some disks cannot be shared on a node, and a ReadWriteOncePod claim cannot be shared at all. */
#include "plugins/volumes/claims.h"

static bool exclusive_claim_is_used(const struct cycle *cycle)
{
    const struct pod *pod = cycle->pod;
    for (size_t i = 0; i < pod->volumes->n_claims; i++) {
        const struct claim_use *use = &pod->volumes->claims[i];
        if (!use->is_ephemeral && (pod_claim(cycle->cache, pod, i)->terms.access_modes & ACCESS_ONE_POD) &&
            cache_claim_is_used(cycle->cache, pod->meta.ns, use->name))
            return true;
    }
    return false;
}

static struct verdict pre_filter(UNUSED struct plugin_run *self, struct cycle *cycle)
{
    const struct pod_volumes *volumes = cycle->pod->volumes;
    if (!volumes)
        return SKIP;
    struct verdict readable = cycle_require(cycle, volumes->n_claims > 0 ? KIND_BIT(KIND_VOLUME_CLAIM) : 0);
    if (readable.code != VERDICT_OK)
        return readable;
    for (size_t i = 0; i < volumes->n_claims; i++)
        if (!volumes->claims[i].is_ephemeral && !pod_claim(cycle->cache, cycle->pod, i))
            return not_found(cycle, "persistentvolumeclaim", volumes->claims[i].name);
    return volumes->n_disks > 0 || exclusive_claim_is_used(cycle) ? OK : SKIP;
}

static struct verdict filter(UNUSED struct plugin_run *self, struct cycle *cycle, const struct host *host)
{
    for (uint32_t i = 0; cycle->pod->volumes->n_disks > 0 && i < host->volume_users.count; i++)
        if (pod_volumes_clash(cycle->pod->volumes, host->volume_users.items[i]->pod->volumes))
            return UNSCHEDULABLE("node(s) had no available disk");
    return exclusive_claim_is_used(cycle)
               ? UNSCHEDULABLE("node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode "
                               "already in-use by another pod")
               : OK;
}

static bool could_help(struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    if (!change->host)
        return change_touches_claims(self->cache, pod, change);
    if (change->what & CHANGES_OF_NODES)
        return true;
    const struct pod *other = change->pod_before;
    return pod_volumes_clash(pod->volumes, other->volumes) ||
           (pod->meta.ns == other->meta.ns && pod_volumes_share_a_claim(pod->volumes, other->volumes));
}

const struct plugin volume_restrictions_plugin = {
    .name = "VolumeRestrictions",
    .reads = KIND_BIT(KIND_VOLUME_CLAIM),
    .pre_filter = pre_filter,
    .filter = filter,
    .wakes_on = CHANGE_NODE_ADDED | CHANGE_NODE_REMOVED | CHANGE_POD_REMOVED | CHANGE_OBJECT(KIND_VOLUME_CLAIM),
    .could_help = could_help,
};
