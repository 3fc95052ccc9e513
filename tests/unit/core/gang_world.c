#include "core/gang_world.h"

#define GATE "schedulingGates: [{name: g}], "
#define TERM(key) "{topologyKey: " key ", labelSelector: {matchLabels: {app: a}}"
#define REQUIRED(field, key) "affinity: {" field ": {requiredDuringSchedulingIgnoredDuringExecution: [" TERM(key) "}]}}"
#define format(world, ...) arena_printf(&(world)->rig->arena, __VA_ARGS__)

enum {
    MOST_PODS = 24
};

static const char *any_namespace(struct world *world)
{
    return ONE_OF(world, "a", "b", "c");
}

static unsigned from_to(struct world *world, unsigned least, unsigned most)
{
    return least + (unsigned)world_below(world, most - least + 1);
}

static const char *any_node(struct world *world)
{
    return format(world, "n%u", from_to(world, 0, world->n_node_names - 1));
}

static void put_node(struct world *world, const char *name)
{
    const char *cpu = ONE_OF(world, "2", "4", "4", "6"), *gpus = ONE_OF(world, "0", "0", "2");
    const char *labels =
        ONE_OF(world, "zone: x, rack: r1", "zone: x, rack: r1", "zone: x, rack: r2", "zone: z, rack: r3", "zone: z");
    rig_node(world->rig, name, format(world, "cpu: %s, a.test/gpu: %s", cpu, gpus), labels,
             !world->is_plain && chance(world, 15) ? "taints: [{key: t, effect: NoSchedule}]" : "");
}

static void put_quota(struct world *world, const char *ns)
{
    const char *name = ONE_OF(world, "q", "q", "q", "r");
    unsigned cpu = from_to(world, 0, 10), gpus = from_to(world, 0, 2);
    const char *max = chance(world, 50) ? "" : format(world, "max: {cpu: %u}", cpu + from_to(world, 0, 4));
    rig_put(world->rig, KIND_ELASTIC_QUOTA,
            "{metadata: {name: %s, namespace: %s}, spec: {min: {cpu: %u, a.test/gpu: %u}, %s}}", name, ns, cpu, gpus,
            max);
}

static const char *random_topology(struct world *world)
{
    return chance(world, 65) ? ""
                             : ONE_OF(world, ANNOTATION_REQUIRED_TOPOLOGY ": rack",
                                      ANNOTATION_REQUIRED_TOPOLOGY ": zone", ANNOTATION_PREFERRED_TOPOLOGY ": rack",
                                      ANNOTATION_REQUIRED_TOPOLOGY ": zone, " ANNOTATION_PREFERRED_TOPOLOGY ": rack");
}

static void put_group(struct world *world, const char *ns, const char *name, unsigned minimum)
{
    const char *room = !world->is_plain && chance(world, 10) ? "minResources: {cpu: 6}" : "";
    rig_put(world->rig, KIND_POD_GROUP,
            "{metadata: {name: %s, namespace: %s, annotations: {%s}}, spec: {minMember: %u, %s}}", name, ns,
            random_topology(world), minimum, room);
}

static const char *random_priority(struct world *world)
{
    const char *priority = ONE_OF(world, "0", "0", "5", "9");
    return format(world, "priority: %s, %s", priority, chance(world, 15) ? "preemptionPolicy: Never, " : "");
}

static const char *random_shape(struct world *world)
{
    const char *cpu = ONE_OF(world, "1", "1", "2", "3"), *gpu = chance(world, 10) ? "a.test/gpu: 1" : "";
    const char *ports = !world->is_plain && chance(world, 10) ? "ports: [{hostPort: 80}]" : "";
    const char *rule = world->is_plain || chance(world, 60)
                           ? ""
                           : ONE_OF(world, "nodeSelector: {zone: x}", "tolerations: [{operator: Exists}]",
                                    REQUIRED("podAffinity", "zone"), REQUIRED("podAntiAffinity", LABEL_HOSTNAME),
                                    "topologySpreadConstraints: [" TERM("zone") ", maxSkew: 1, "
                                                                                "whenUnsatisfiable: DoNotSchedule}]");
    return format(world, "containers: [{name: c, resources: {requests: {cpu: %s, %s}}, %s}], %s", cpu, gpu, ports,
                  rule);
}

/* The labels come last, so that they can be replaced. */
static const char *metadata(struct world *world, const char *ns, const char *annotations, const char *labels)
{
    const char *owner = chance(world, 15) ? "{apiVersion: apps/v1, kind: ReplicaSet, controller: true, name: s}" : "";
    return format(world, "namespace: %s, ownerReferences: [%s], annotations: {%s}, labels: {app: %s, %s}", ns, owner,
                  annotations, ONE_OF(world, "a", "b"), labels);
}

static void add_pod(struct world *world, const char *node, const char *metadata, const char *spec)
{
    rig_add(world->rig, (struct stored_pod){ .name = format(world, "p%u", world->n_pods_made++),
                                             .metadata = metadata,
                                             .spec = spec,
                                             .node = node,
                                             .created = scheduler_wall_time(world->rig->scheduler) });
}

static void add_single(struct world *world)
{
    const char *node = chance(world, 15) ? any_node(world) : NULL, *priority = random_priority(world);
    const char *spec = format(world, "%s%s%s", node ? "schedulerName: other, " : "", priority, random_shape(world));
    add_pod(world, node, metadata(world, any_namespace(world), "", ""), spec);
}

static void add_gang(struct world *world)
{
    const char *ns = any_namespace(world), *name = format(world, "g%u", world->n_pods_made);
    unsigned size = from_to(world, 2, 5), minimum = chance(world, 60) ? size : from_to(world, 1, size + 1);
    bool has_group = chance(world, 50);
    if (has_group && chance(world, 90))
        put_group(world, ns, name, minimum);
    const char *labels = has_group ? format(world, LABEL_POD_GROUP ": %s", name)
                                   : format(world, LABEL_GANG_NAME ": %s, " LABEL_GANG_MINIMUM ": '%u'", name, minimum);
    const char *meta = metadata(world, ns, has_group ? "" : random_topology(world), labels);
    const char *priority = random_priority(world), *shape = random_shape(world);
    for (unsigned i = 0; i < size; i++) {
        shape = chance(world, 40) ? random_shape(world) : shape;
        priority = chance(world, 4) ? random_priority(world) : priority;
        add_pod(world, NULL, meta, format(world, "%s%s%s", chance(world, 4) ? GATE : "", priority, shape));
    }
}

/* NULL if there is none. */
static struct stored_pod *any_pod(struct world *world, unsigned *n_pods)
{
    struct stored_pod *chosen = NULL;
    *n_pods = 0;
    vec_for_each (pod, &world->rig->pods)
        if (!(*pod)->gone && (*pod)->shown && world_below(world, ++*n_pods) == 0)
            chosen = *pod;
    return chosen;
}

static void relabel(struct world *world, struct stored_pod *pod)
{
    unsigned n_pods;
    const struct stored_pod *model = any_pod(world, &n_pods);
    pod->metadata = format(world, "%.*s%s", (int)(strstr(pod->metadata, "labels:") - pod->metadata), pod->metadata,
                           strstr(model->metadata, "labels:"));
}

static void change_pod(struct world *world, struct stored_pod *pod)
{
    uint64_t change = world_below(world, 10);
    if (strncmp(pod->spec, GATE, strlen(GATE)) == 0)
        pod->spec += strlen(GATE);
    else if (change < 6 || pod->gone_by)
        pod->gone = true;
    else if (change < 8)
        pod->gone_by = scheduler_wall_time(world->rig->scheduler) + 30 * SECOND;
    else
        relabel(world, pod);
    rig_show(world->rig, pod);
    if (pod->gone && pod_is_ours((const struct pod *)pod->shown) && chance(world, 25))
        add_pod(world, NULL, pod->metadata, pod->spec);
}

/* Or the remains of gangs would fill the cluster. */
static void end_job_of(struct world *world, const struct stored_pod *member)
{
    const char *labels = strstr(member->metadata, "labels:"), *gang = strstr(labels, ": g");
    vec_for_each (pod, &world->rig->pods)
        if (!(*pod)->gone && (*pod == member || (gang && strstr((*pod)->metadata, labels))))
            rig_delete_pod(world->rig, *pod);
}

static void change_group_of(struct world *world, const struct pod *pod)
{
    const struct membership *membership = pod->constraints->membership;
    if (!membership || membership->kind != KIND_POD_GROUP)
        return;
    if (chance(world, 20))
        rig_delete(world->rig, KIND_POD_GROUP, pod->meta.ns, membership->gang);
    else
        put_group(world, pod->meta.ns, membership->gang, from_to(world, 1, 5));
}

static void change_quota(struct world *world)
{
    const char *ns = any_namespace(world);
    if (chance(world, 75))
        put_quota(world, ns);
    else
        rig_delete(world->rig, KIND_ELASTIC_QUOTA, ns, ONE_OF(world, "q", "r"));
}

void gang_world_change(struct world *world)
{
    unsigned n_pods;
    struct stored_pod *pod = any_pod(world, &n_pods);
    uint64_t roll = world_below(world, 100);
    if (!pod || (roll < 24 && n_pods < MOST_PODS))
        add_gang(world);
    else if (roll < 36 && n_pods < MOST_PODS)
        add_single(world);
    else if (roll < 60)
        end_job_of(world, pod);
    else if (roll < 82)
        change_pod(world, pod);
    else if (roll < 87)
        change_group_of(world, (const struct pod *)pod->shown);
    else if (roll < 93 && world->has_quotas)
        change_quota(world);
    else if (roll < 99)
        put_node(world, any_node(world));
    else
        rig_delete(world->rig, KIND_NODE, NULL, any_node(world));
}

unsigned gang_world_reap(struct world *world)
{
    unsigned n_evicted = 0;
    for (uint32_t i = 0; i < world->rig->pods.count; i++) {
        struct stored_pod *pod = world->rig->pods.items[i];
        if (pod->gone || !pod->gone_by)
            continue;
        rig_delete_pod(world->rig, pod);
        n_evicted += pod->is_victim;
        if (pod->is_victim && pod_is_ours((const struct pod *)pod->shown))
            add_pod(world, NULL, pod->metadata, pod->spec);
    }
    return n_evicted;
}

struct world gang_world_create(struct rig *rig, uint64_t seed)
{
    struct world world = {
        .rig = rig, .random = seed, .n_node_names = 2 + seed % 5, .is_plain = seed & 1, .has_quotas = seed & 2
    };
    for (unsigned i = 0; i < world.n_node_names; i++)
        put_node(&world, format(&world, "n%u", i));
    for (int i = 0; world.has_quotas && i < 4; i++)
        put_quota(&world, any_namespace(&world));
    return world;
}
