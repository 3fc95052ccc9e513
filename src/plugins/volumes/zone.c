/* VolumeZone: a volume that is labelled with zones or regions can be used only there. */
#include "base/atom.h"
#include "plugins/volumes/claims.h"

/* The two older keys come first; where a node lacks one of them, its successor stands in. */
static const char *const topology_keys[] = { "failure-domain.beta.kubernetes.io/zone",
                                             "failure-domain.beta.kubernetes.io/region", LABEL_ZONE,
                                             "topology.kubernetes.io/region" };
enum {
    N_KEYS = ARRAY_LEN(topology_keys),
    N_OLD_KEYS = N_KEYS / 2
};

struct zone_rule {
    const struct volume_claim *claim;
    const char *label;
    size_t key;
    const char **values; /* Atoms, or NULL for one that no node has. */
    size_t n_values;
};

struct zones {
    const char *keys[N_KEYS]; /* Atoms, likewise. */
    size_t count;
    struct zone_rule items[];
};

/* The label holds values joined by "__". One with an empty member restricts nothing. */
static void add_zone_rule(struct zones *zones, const struct volume_claim *claim, size_t key, const char *label,
                          struct arena *arena)
{
    struct zone_rule zone_rule = { claim, label, key, arena_array(arena, const char *, strlen(label)), 0 };
    for (const char *next = label; next;) {
        const char *end = strstr(next, "__");
        const char *value = end ? arena_strndup(arena, next, end - next) : next;
        if (!*value)
            return;
        zone_rule.values[zone_rule.n_values++] = atom_find(value);
        next = end ? end + 2 : NULL;
    }
    zones->items[zones->count++] = zone_rule;
}

static struct verdict add_claim(struct zones *zones, struct map *seen, struct cycle *cycle, size_t index)
{
    const struct volume_claim *claim = pod_claim(cycle->cache, cycle->pod, index);
    if (!claim)
        return not_found(cycle, "persistentvolumeclaim", cycle->pod->common->volumes->claims[index].name);
    if (!claim->volume_name) {
        const struct storage_class *class = claim_class(cycle->cache, claim);
        if (!claim->terms.class_name)
            return UNRESOLVABLE("PersistentVolumeClaim had no pv name and storageClass name");
        if (!class)
            return not_found(cycle, "storageclass.storage.k8s.io", claim->terms.class_name);
        return class->waits_for_consumer ? OK : UNRESOLVABLE("PersistentVolume had no name");
    }
    const struct volume *volume = claim_volume(cycle->cache, claim);
    if (!volume)
        return not_found(cycle, "persistentvolume", claim->volume_name);
    for (size_t key = 0; key < N_KEYS; key++) {
        const char *label = labels_get(volume->meta.labels, zones->keys[key]);
        if (label && !map_put(seen, name_key(zones->keys[key], label), (void *)label))
            add_zone_rule(zones, claim, key, label, cycle->scratch);
    }
    return OK;
}

static struct verdict pre_filter(struct plugin_run *self, struct cycle *cycle)
{
    size_t n_claims = pod_claim_count(cycle->pod);
    if (n_claims == 0)
        return SKIP;
    struct zones *zones = self->state =
        arena_alloc(cycle->scratch, sizeof(*zones) + n_claims * N_KEYS * sizeof(zones->items[0]));
    for (size_t key = 0; key < N_KEYS; key++)
        zones->keys[key] = atom_find(topology_keys[key]);
    cleanup(map_free) struct map seen = { 0 }; /* Many volumes have the same label, and only the first is ever named. */
    cycle->cache->work += 10 * (int64_t)n_claims;
    struct verdict verdict = claims_require_views(cycle);
    for (size_t i = 0; i < n_claims && verdict.code == VERDICT_OK; i++)
        if (!cycle->pod->common->volumes->claims[i].is_ephemeral)
            verdict = add_claim(zones, &seen, cycle, i);
    return verdict.code == VERDICT_OK && zones->count == 0 ? SKIP : verdict;
}

static bool admits(const struct zone_rule *zone_rule, const char *const *node_values)
{
    const char *value = node_values[zone_rule->key];
    if (!value && zone_rule->key < N_OLD_KEYS)
        value = node_values[zone_rule->key + N_OLD_KEYS];
    for (size_t i = 0; value && i < zone_rule->n_values; i++)
        if (zone_rule->values[i] == value)
            return true;
    return false;
}

/* The first that the node is outside of, or NULL. */
static const struct zone_rule *find_violated(const struct zones *zones, const struct node_info *node)
{
    const char *values[N_KEYS];
    bool is_zoned = false;
    for (size_t key = 0; key < N_KEYS; key++)
        is_zoned |= (values[key] = labels_get(node->object->meta.labels, zones->keys[key])) != NULL;
    for (size_t i = 0; is_zoned && i < zones->count; i++)
        if (!admits(&zones->items[i], values))
            return &zones->items[i];
    return NULL;
}

static struct verdict filter(struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    cycle->cache->work += 3 + (int64_t)((const struct zones *)self->state)->count;
    return find_violated(self->state, node) ? UNRESOLVABLE("node(s) had no available volume zone") : OK;
}

static void describe(struct plugin_run *self, UNUSED struct cycle *cycle, const struct node_info *node,
                     struct obstacles *obstacles)
{
    const struct zone_rule *violated = find_violated(self->state, node);
    if (!violated)
        return;
    const char *cause = arena_printf(obstacles->arena, "claim %s", violated->claim->meta.name);
    obstacles_add(obstacles, cause, "%s is bound to the volume %s, in %s=%s", cause, violated->claim->volume_name,
                  topology_keys[violated->key], violated->label);
}

static bool queueing_hint(struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    return change->node || change_touches_claims(self->cache, pod, change);
}

const struct plugin volume_zone_plugin = {
    .name = "VolumeZone",
    .reads = READS_CLAIMS,
    .pre_filter = pre_filter,
    .filter = filter,
    .minds_pod = minds_no_pod,
    .describe = describe,
    .wakes_on = CHANGE_NODE_ADDED | CHANGE_NODE_LABELS | CHANGE_KINDS(READS_CLAIMS),
    .queueing_hint = queueing_hint,
};
