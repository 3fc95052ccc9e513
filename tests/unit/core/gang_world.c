#include "core/gang_world.h"

#define EXCLUSIVE_CLAIM "exclusive"
#define JOB(uid) "{apiVersion: batch/v1, kind: Job, controller: true, name: j, uid: " uid "}"
#define GATE "schedulingGates: [{name: g}], "
#define TERM(key) "{topologyKey: " key ", labelSelector: {matchLabels: {app: a}}"
#define REQUIRED(field, key) "affinity: {" field ": {requiredDuringSchedulingIgnoredDuringExecution: [" TERM(key) "}]}}"
#define format(world, ...) arena_printf(&(world)->rig->arena, __VA_ARGS__)

enum {
    MOST_PODS = 24
};

/* Draws no number in a world without the feature, so that adding one leaves the other worlds as they were. */
static bool chance_with(struct world *world, enum world_feature feature, unsigned percent)
{
    return (world->features & feature) && chance(world, percent);
}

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
    if (chance_with(world, WITH_MIN_RESOURCES, 70))
        room = format(world, "minResources: {cpu: %u}", from_to(world, 2, 8));
    rig_put(world->rig, KIND_POD_GROUP,
            "{metadata: {name: %s, namespace: %s, annotations: {%s}}, spec: {minMember: %u, %s}}", name, ns,
            random_topology(world), minimum, room);
}

static const char *random_priority(struct world *world)
{
    const char *priority = ONE_OF(world, "0", "0", "5", "9");
    if (chance_with(world, WITH_SYSTEM_PODS, 8))
        priority = "2000000000";
    const char *limit =
        chance_with(world, WITH_TIME_LIMITS, 80)
            ? format(world, "activeDeadlineSeconds: %s, ", ONE_OF(world, "30", "30", "200", "900", "900"))
            : "";
    return format(world, "%spriority: %s, %s", limit, priority, chance(world, 15) ? "preemptionPolicy: Never, " : "");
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
static const char *metadata(struct world *world, const char *ns, const char *job, const char *annotations,
                            const char *labels)
{
    const char *owner = chance(world, 15) ? "{apiVersion: apps/v1, kind: ReplicaSet, controller: true, name: s}" : "";
    owner = string_or(job, owner);
    return format(world, "namespace: %s, ownerReferences: [%s], annotations: {%s}, labels: {app: %s, %s}", ns, owner,
                  annotations, ONE_OF(world, "a", "b"), labels);
}

static void add_pod(struct world *world, const char *node, const char *metadata, const char *spec)
{
    rig_add(world->rig, (struct stored_pod){ .name = format(world, "p%u", world->n_pods_made++),
                                             .metadata = metadata,
                                             .spec = spec,
                                             .node = node,
                                             .created = scheduler_wall_time(world->rig->scheduler),
                                             .is_stuck = chance_with(world, WITH_STUCK_PODS, 15) });
}

static void add_static_pod(struct world *world)
{
    const char *node = any_node(world), *ns = any_namespace(world);
    add_pod(world, node,
            format(world,
                   "namespace: %s, ownerReferences: [{apiVersion: v1, kind: Node, controller: true, name: %s}], "
                   "labels: {app: b}",
                   ns, node),
            "schedulerName: other, priority: 0, containers: [{name: c, resources: {requests: {cpu: 1}}}]");
}

static void put_claim(struct world *world, const char *ns, const char *name, const char *mode)
{
    rig_put(world->rig, KIND_VOLUME_CLAIM,
            "{metadata: {name: %s, namespace: %s, uid: %s-%s, resourceVersion: '1'}, spec: {storageClassName: k, "
            "accessModes: [%s], resources: {requests: {storage: 1}}}}",
            name, ns, ns, name, mode);
}

/* For the next pod: a claim of its own, which its replacements inherit, or the one that its namespace competes for. */
static const char *random_volumes(struct world *world, const char *ns)
{
    if (!chance_with(world, WITH_CLAIMS, 35))
        return "";
    const char *name = EXCLUSIVE_CLAIM;
    if (chance(world, 75)) {
        name = format(world, "c%u", world->n_pods_made);
        put_claim(world, ns, name, "ReadWriteOnce");
    }
    return format(world, "volumes: [{persistentVolumeClaim: {claimName: %s}}], ", name);
}

static void change_provisioner(struct world *world)
{
    static const int64_t delays[] = { 0, SECOND, 5 * SECOND, 20 * SECOND };
    world->rig->sandbox.provisioner.delay = delays[world_below(world, ARRAY_LEN(delays))];
    world->rig->sandbox.provisioner.declines = chance(world, 30);
}

static void add_storage(struct world *world)
{
    world->rig->applies_patches = true;
    rig_put(world->rig, KIND_STORAGE_CLASS,
            "{metadata: {name: k}, volumeBindingMode: WaitForFirstConsumer, provisioner: p.test}");
    for (const char *const *ns = (const char *const[]){ "a", "b", "c", NULL }; *ns; ns++)
        put_claim(world, *ns, EXCLUSIVE_CLAIM, "ReadWriteOncePod");
    change_provisioner(world);
}

static void add_single(struct world *world)
{
    const char *node = chance(world, 15) ? any_node(world) : NULL, *priority = random_priority(world);
    const char *spec = format(world, "%s%s%s", node ? "schedulerName: other, " : "", priority, random_shape(world));
    const char *ns = any_namespace(world), *meta = metadata(world, ns, NULL, "", "");
    add_pod(world, node, meta, format(world, "%s%s", node ? "" : random_volumes(world, ns), spec));
}

/* It is no stored pod, so the audit does not count it, and nor may the scheduler. */
static void add_earlier_run(struct world *world, const char *ns, const char *group)
{
    rig_put(world->rig, KIND_FINISHED_MEMBER,
            "{metadata: {name: old-%s, uid: old-%s, namespace: %s, ownerReferences: [" JOB(
                "earlier") "], labels: {" LABEL_POD_GROUP ": %s}}, status: {phase: Succeeded}}",
            group, group, ns, group);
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
    bool has_job = has_group && (world->features & WITH_FINISHED_PODS);
    if (has_job && chance(world, 25))
        add_earlier_run(world, ns, name);
    const char *meta =
        metadata(world, ns, has_job ? JOB("present") : NULL, has_group ? "" : random_topology(world), labels);
    const char *priority = random_priority(world), *shape = random_shape(world);
    for (unsigned i = 0; i < size; i++) {
        shape = chance(world, 40) ? random_shape(world) : shape;
        priority = chance(world, 4) || chance_with(world, WITH_MIXED_PRIORITY, 40) ? random_priority(world) : priority;
        const char *gate = chance(world, 4) ? GATE : "", *volumes = random_volumes(world, ns);
        add_pod(world, NULL, meta, format(world, "%s%s%s%s", gate, volumes, priority, shape));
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
    else if (!(world->features & WITH_FINISHED_PODS)) /* There, each PodGroup keeps to one Job. */
        relabel(world, pod);
    rig_show(world->rig, pod);
    if (pod->gone && pod_is_ours((const struct pod *)pod->shown) && chance(world, 25))
        add_pod(world, NULL, pod->metadata, pod->spec);
}

/* The pod leaves one watch and enters another, in either order. */
static void finish(struct world *world, struct stored_pod *pod)
{
    bool is_listed = strstr(pod->metadata, LABEL_POD_GROUP ":") != NULL, leaves_first = chance(world, 50);
    bool succeeds = chance(world, 70);
    pod->status = succeeds ? "phase: Succeeded" : "phase: Failed";
    if (leaves_first)
        rig_delete_pod(world->rig, pod);
    if (is_listed)
        rig_show_finished(world->rig, pod);
    if (!leaves_first)
        rig_delete_pod(world->rig, pod);
    if (pod_is_ours((const struct pod *)pod->shown) && chance(world, succeeds ? 40 : 80))
        add_pod(world, NULL, pod->metadata, pod->spec);
}

static void terminate(struct world *world, struct stored_pod *pod)
{
    pod->gone_by = scheduler_wall_time(world->rig->scheduler) + 30 * SECOND;
    rig_show(world->rig, pod);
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
    bool is_running = pod && pod->node && !pod->gone_by;
    uint64_t roll = world_below(world, 100);
    if (is_running && chance_with(world, WITH_FINISHED_PODS, 25))
        finish(world, pod);
    else if (is_running && chance_with(world, WITH_STUCK_PODS, 20))
        terminate(world, pod);
    else if (chance_with(world, WITH_SYSTEM_PODS, 4))
        add_static_pod(world);
    else if (chance_with(world, WITH_CLAIMS, 5))
        change_provisioner(world);
    else if (!pod || (roll < 24 && n_pods < MOST_PODS))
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

void gang_world_release(struct world *world, struct stored_pod *pod)
{
    if (pod->gone || !pod->gone_by || (pod->is_stuck && pod->node))
        return;
    rig_delete_pod(world->rig, pod);
    if (pod->is_victim && pod_is_ours((const struct pod *)pod->shown))
        add_pod(world, NULL, pod->metadata, pod->spec);
}

void gang_world_reap(struct world *world)
{
    for (uint32_t i = 0; i < world->rig->pods.count; i++)
        gang_world_release(world, world->rig->pods.items[i]);
}

struct world gang_world_create(struct rig *rig, uint64_t seed, unsigned features)
{
    struct world world = {
        .rig = rig, .random = seed, .n_node_names = 2 + seed % 5, .is_plain = seed & 1, .has_quotas = seed & 2
    };
    world.features = world.is_plain ? features & ~(unsigned)(WITH_MIN_RESOURCES | WITH_CLAIMS) : features;
    if (world.features & WITH_CLAIMS)
        add_storage(&world);
    for (unsigned i = 0; i < world.n_node_names; i++)
        put_node(&world, format(&world, "n%u", i));
    for (int i = 0; world.has_quotas && i < 4; i++)
        put_quota(&world, any_namespace(&world));
    return world;
}
