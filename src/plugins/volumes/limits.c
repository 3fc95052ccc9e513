/* NodeVolumeLimits: a CSI driver can attach only so many volumes to a node, and some must be installed first. */
#include "plugins/volumes/claims.h"

#define READS (READS_CLAIMS | KIND_BIT(KIND_CSI_NODE) | KIND_BIT(KIND_VOLUME_ATTACHMENT))
#define WATCHES (READS | KIND_BIT(KIND_CSI_DRIVER))

/* One volume. Until it exists, its claim stands for it. */
struct counted_volume {
    const char *driver;
    const void *identity;
    bool is_in_tree;
};

/* The pod's volumes. Nodes differ in whether they migrate Portworx, so it holds both cases. */
struct wanted_volumes {
    size_t count;      /* Repeats included. */
    struct map counts; /* By wanted_key(): of each volume, and with NULL for it, of a driver's distinct ones. */
    VEC(const char *) required_drivers; /* Those that must be installed on the node. */
};

static struct counted_volume from_attachable(struct attachable attachable)
{
    return (struct counted_volume){ attachable.driver, attachable.handle, attachable.is_in_tree };
}

/* The pod's claims come first, then its disks. */
static struct counted_volume nth_volume(const struct cache *cache, const struct pod *pod, size_t n)
{
    if (n >= pod->common->volumes->n_claims)
        return from_attachable(pod->common->volumes->disks[n - pod->common->volumes->n_claims].attachable);
    const struct volume_claim *claim = pod_claim(cache, pod, n);
    const struct volume *volume = claim ? claim_volume(cache, claim) : NULL;
    const struct storage_class *class = claim && !volume ? claim_class(cache, claim) : NULL;
    if (class)
        return (struct counted_volume){ string_or(class->migrated_driver, class->provisioner), claim,
                                        class->migrated_driver != NULL };
    return volume ? from_attachable(volume->attachable) : (struct counted_volume){ 0 };
}

static bool counts_for(struct counted_volume counted, bool migrates_portworx, const char *driver)
{
    return counted.driver == driver &&
           (!counted.is_in_tree || migrates_portworx || !string_equals(driver, DRIVER_PORTWORX));
}

static uint64_t wanted_key(const char *driver, bool migrates_portworx, const void *identity)
{
    return hash_combine(hash_combine(map_key(driver), migrates_portworx), map_key(identity));
}

static void add_wanted(const struct cache *cache, struct wanted_volumes *wanted, struct counted_volume counted)
{
    const struct csi_driver *driver = cache_find_object(cache, KIND_CSI_DRIVER, NULL, counted.driver);
    if (driver && driver->must_be_installed && !map_get(&wanted->counts, wanted_key(counted.driver, true, NULL)))
        vec_push(&wanted->required_drivers, counted.driver);
    wanted->count++;
    for (int migrates = 0; counted.identity && migrates <= 1; migrates++)
        if (counts_for(counted, migrates, counted.driver) &&
            !map_put(&wanted->counts, wanted_key(counted.driver, migrates, counted.identity), wanted))
            map_count(&wanted->counts, wanted_key(counted.driver, migrates, NULL), +1);
}

static void free_wanted(const void *wanted)
{
    map_free(&((struct wanted_volumes *)wanted)->counts);
    vec_free(&((struct wanted_volumes *)wanted)->required_drivers);
}

static struct verdict pre_filter(struct plugin_run *self, struct cycle *cycle)
{
    const struct pod_volumes *volumes = cycle->pod->common->volumes;
    if (!volumes)
        return SKIP;
    struct verdict readable = claims_require_views(cycle);
    if (readable.code != VERDICT_OK)
        return readable;
    size_t n_volumes = volumes->n_claims + volumes->n_disks;
    struct wanted_volumes *wanted = self->state = arena_new(cycle->scratch, struct wanted_volumes);
    arena_defer(cycle->scratch, free_wanted, wanted);
    cycle->cache->work += 15 * (int64_t)n_volumes;
    for (size_t i = 0; i < n_volumes; i++) {
        struct counted_volume counted = nth_volume(cycle->cache, cycle->pod, i);
        if (counted.driver)
            add_wanted(cycle->cache, wanted, counted);
    }
    if (wanted->count == 0)
        return SKIP;
    bool any_limits = cycle->cache->objects[KIND_CSI_NODE].count > 0;
    kind_set drivers =
        cycle->cache->kubernetes_minor >= 36 ? KIND_BIT(KIND_CSI_DRIVER) : 0; /* No older one can insist. */
    readable = cycle_require(cycle, drivers | (any_limits ? READS : KIND_BIT(KIND_CSI_NODE)));
    return readable.code == VERDICT_OK && !any_limits && wanted->required_drivers.count == 0 ? SKIP : readable;
}

static void add_to(struct map *set, const void *identity)
{
    if (identity)
        map_put(set, map_key(identity), (void *)identity);
}

static bool exceeds(struct cache *cache, const struct node_info *node, const struct csi_node *csi_node,
                    struct volume_limit limit, const struct wanted_volumes *wanted)
{
    const struct map *attachments = cache_find_group(cache, KIND_VOLUME_ATTACHMENT, name_key(NULL, node->name));
    if ((int64_t)(node->n_volumes + attachments->count + wanted->count) <= limit.count)
        return false;
    bool migrates = csi_node->migrates_portworx;
    intptr_t n_new = (intptr_t)map_get(&wanted->counts, wanted_key(limit.driver, migrates, NULL));
    if (n_new == 0)
        return false;
    cache->work += 8 * (int64_t)(node->n_volumes + attachments->count);
    cleanup(map_free) struct map used = { 0 };
    vec_for_each (user, &node->volume_users) {
        const struct pod *pod = (*user)->pod;
        for (size_t i = 0; i < pod->common->volumes->n_claims + pod->common->volumes->n_disks; i++) {
            struct counted_volume counted = nth_volume(cache, pod, i);
            if (counts_for(counted, migrates, limit.driver))
                add_to(&used, counted.identity);
        }
    }
    map_for_each (const struct volume_attachment, attachment, attachments) {
        const struct volume *volume = cache_find_object(cache, KIND_VOLUME, NULL, attachment->volume_name);
        if (attachment->attacher == limit.driver && volume && volume->attachable.driver &&
            !volume->attachable.is_in_tree)
            add_to(&used, volume->attachable.handle);
    }
    map_for_each (const void, identity, &used)
        n_new -= map_get(&wanted->counts, wanted_key(limit.driver, migrates, identity)) != NULL;
    return n_new > 0 && used.count + n_new > limit.count;
}

/* `csi_node` may be NULL. */
static bool lacks_driver(const struct csi_node *csi_node, const char *driver, const struct wanted_volumes *wanted)
{
    for (size_t i = 0; csi_node && i < csi_node->n_drivers; i++)
        if (csi_node->drivers[i] == driver)
            return false;
    return map_get(&wanted->counts, wanted_key(driver, csi_node && csi_node->migrates_portworx, NULL)) != NULL;
}

static struct verdict filter(struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    const struct csi_node *csi_node = cache_find_object(cycle->cache, KIND_CSI_NODE, NULL, node->name);
    const struct wanted_volumes *wanted = self->state;
    cycle->cache->work += 4 + wanted->required_drivers.count;
    vec_for_each (driver, &wanted->required_drivers)
        if (lacks_driver(csi_node, *driver, wanted))
            return UNSCHEDULABLE(arena_printf(cycle->scratch, "%s CSI driver is not installed on the node", *driver));
    for (size_t i = 0; csi_node && i < csi_node->n_limits; i++)
        if (exceeds(cycle->cache, node, csi_node, csi_node->limits[i], self->state))
            return UNSCHEDULABLE("node(s) exceed max volume count");
    return OK;
}

static void describe(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                     struct obstacles *obstacles)
{
    const struct csi_node *csi_node = cache_find_object(cycle->cache, KIND_CSI_NODE, NULL, node->name);
    const struct wanted_volumes *wanted = self->state;
    vec_for_each (driver, &wanted->required_drivers)
        if (!obstacles_are_full(obstacles) && lacks_driver(csi_node, *driver, wanted))
            obstacles_add(obstacles, "missing CSI driver", "does not have the CSI driver %s", *driver);
    if (!csi_node)
        return;
    for (const struct volume_limit *limit = csi_node->limits; limit < csi_node->limits + csi_node->n_limits; limit++)
        if (exceeds(cycle->cache, node, csi_node, *limit, self->state))
            obstacles_add(obstacles, "too many volumes", "would pass its limit of %d volume%s of %s", (int)limit->count,
                          limit->count == 1 ? "" : "s", limit->driver);
}

static bool share_a_volume(const struct cache *cache, const struct pod *a, const struct pod *b)
{
    cleanup(map_free) struct map of_b = { 0 };
    for (size_t i = 0; i < b->common->volumes->n_claims + b->common->volumes->n_disks; i++)
        add_to(&of_b, nth_volume(cache, b, i).identity);
    for (size_t i = 0; i < a->common->volumes->n_claims + a->common->volumes->n_disks; i++) {
        struct counted_volume counted = nth_volume(cache, a, i);
        if (counted.driver && map_get(&of_b, map_key(counted.identity)))
            return true;
    }
    return false;
}

/* A pod that arrives can help too: a volume that it brings is no longer a new one there. */
static bool queueing_hint(struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    if (change->what == CHANGE_POD_PLACED)
        return change->pod_after->common->volumes && share_a_volume(self->cache, pod, change->pod_after);
    return change->what != CHANGE_POD_REMOVED || change->pod_before->common->volumes;
}

const struct plugin node_volume_limits_plugin = {
    .name = "NodeVolumeLimits",
    .reads = WATCHES,
    .pre_filter = pre_filter,
    .filter = filter,
    .minds_pod = minds_pods_with_volumes,
    .describe = describe,
    .wakes_on = CHANGE_NODE_ADDED | CHANGE_POD_PLACED | CHANGE_POD_REMOVED | CHANGE_KINDS(WATCHES),
    .queueing_hint = queueing_hint,
};
