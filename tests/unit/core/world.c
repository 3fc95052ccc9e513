#include "core/world.h"

#include <assert.h>

#include "base/hash.h"

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"
#define DRIVER "pd.csi.storage.gke.io"

enum {
    N_CLAIMS = 4
};

uint64_t world_below(struct world *world, uint64_t bound)
{
    return random_below(&world->random, bound);
}

bool chance(struct world *world, unsigned percent)
{
    return world_below(world, 100) < percent;
}

const char *world_pick(struct world *world, const char *const *choices)
{
    size_t count = 1;
    while (choices[count])
        count++;
    return choices[world_below(world, count)];
}

const char *world_profile(uint64_t seed)
{
    static const char *const profiles[] = {
        "",
        "pluginConfig: [{name: DefaultPreemption, args: {enforceDisruptionBudgets: true}}, {name: PodTopologySpread, "
        "args: {defaultingType: List, defaultConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, "
        "whenUnsatisfiable: DoNotSchedule}]}}]",
        "pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated, resources: [{name: cpu, "
        "weight: 2}, {name: memory}, {name: a.test/gpu, weight: 5}]}}},"
        " {name: NodeResourcesBalancedAllocation, args: {resources: [{name: cpu}, {name: memory}, {name: "
        "a.test/gpu}]}}]",
        "pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: RequestedToCapacityRatio, "
        "requestedToCapacityRatio: {shape: [{utilization: 10, score: 0}, {utilization: 70, score: 10}, {utilization: "
        "90, score: 3}]}}}}]",
    };
    return profiles[seed % ARRAY_LEN(profiles)];
}

static const char *any_node(struct world *world)
{
    return arena_printf(&world->rig->arena, "n%u", (unsigned)world_below(world, world->n_node_names));
}

static void put_node(struct world *world, const char *name)
{
    cleanup_text struct text text = { 0 };
    text_printf(&text, "{metadata: {name: %s, labels: {kubernetes.io/hostname: %s, gen: '%d', ", name, name,
                (int)world_below(world, 5));
    if (chance(world, 90))
        text_printf(&text, "topology.kubernetes.io/zone: %s", ONE_OF(world, "x", "w", "z"));
    text_printf(&text, "}}, spec: {unschedulable: %s, taints: [", chance(world, 8) ? "true" : "false");
    for (int i = 0; i < 2; i++)
        if (chance(world, 20))
            text_printf(&text, "{key: t%d, effect: %s}, ", i,
                        ONE_OF(world, "NoSchedule", "NoExecute", "PreferNoSchedule"));
    text_printf(&text, "]}, status: {allocatable: {pods: %s, ", ONE_OF(world, "2", "110", "110"));
    text_printf(&text, "cpu: %s, ", ONE_OF(world, "0", "2", "3920m", "8"));
    text_printf(&text, "memory: %s, ", chance(world, 1) ? "2Ei" : ONE_OF(world, "4Gi", "15e9", "7901244Ki"));
    text_printf(&text, "a.test/gpu: %s}, images: [", ONE_OF(world, "0", "0", "2"));
    for (int i = 1; i <= 2; i++)
        if (chance(world, 40))
            text_printf(&text, "{names: ['i%d:latest'], sizeBytes: %d}, ", i, i * 700000000);
    rig_put(world->rig, KIND_NODE, "%s]}}", text.bytes);
}

static void add_node_term(struct world *world, struct text *spec)
{
    if (chance(world, 15))
        text_printf(spec, "{matchFields: [{key: metadata.name, values: [%s], ", any_node(world));
    else
        text_printf(spec, "{matchExpressions: [{key: gen, values: ['%d'], ", (int)world_below(world, 5));
    text_printf(spec, "operator: %s}]}", ONE_OF(world, "In", "NotIn"));
}

static void add_node_affinity(struct world *world, struct text *spec)
{
    text_add(spec, "nodeAffinity: {");
    if (chance(world, 20)) {
        text_add(spec, REQUIRED ": {nodeSelectorTerms: [");
        add_node_term(world, spec);
        text_add(spec, ONE_OF(world, "", ", {}", ", {matchExpressions: [{key: gen, operator: Gt, values: ['2']}]}",
                              ", {matchExpressions: [{key: topology.kubernetes.io/zone, operator: DoesNotExist}]}"));
        text_add(spec, "]}, ");
    }
    text_add(spec, PREFERRED ": [");
    while (chance(world, 25)) {
        text_printf(spec, "{weight: %d, preference: ", 1 + (int)world_below(world, 100));
        add_node_term(world, spec);
        text_add(spec, "}, ");
    }
    text_add(spec, "]}, ");
}

static void add_selector(struct world *world, struct text *spec)
{
    if (chance(world, 70))
        text_printf(spec, "labelSelector: {matchLabels: {app: %s}}, ", ONE_OF(world, "a", "b", "c"));
    else
        text_add(spec, ONE_OF(world, "", "labelSelector: {}, ",
                              "labelSelector: {matchExpressions: [{key: app, operator: NotIn, values: [a]}]}, ",
                              "labelSelector: {matchExpressions: [{key: app, operator: In, values: [a, b, a]}]}, "));
    text_printf(spec, "topologyKey: %s, ", ONE_OF(world, LABEL_HOSTNAME, LABEL_ZONE));
}

static void add_pod_term(struct world *world, struct text *spec)
{
    text_add(spec, "{");
    add_selector(world, spec);
    text_add(spec, ONE_OF(world, "}", "}", "namespaces: [default, team]}", "namespaceSelector: {}}",
                          "namespaceSelector: {matchLabels: {tier: gold}}}"));
}

static void add_pod_affinity(struct world *world, const char *field, struct text *spec)
{
    text_printf(spec, "%s: {" REQUIRED ": [", field);
    for (unsigned percent = 12; chance(world, percent); percent = 30) {
        add_pod_term(world, spec);
        text_add(spec, ", ");
    }
    text_add(spec, "], " PREFERRED ": [");
    while (chance(world, 20)) {
        text_printf(spec, "{weight: %d, podAffinityTerm: ", 1 + (int)world_below(world, 100));
        add_pod_term(world, spec);
        text_add(spec, "}, ");
    }
    text_add(spec, "]}, ");
}

static void add_spread(struct world *world, struct text *spec)
{
    text_add(spec, "topologySpreadConstraints: [");
    while (chance(world, 30)) {
        text_printf(spec, "{maxSkew: %s, ", ONE_OF(world, "1", "1", "2"));
        add_selector(world, spec);
        text_add(spec, ONE_OF(world, "", "", "minDomains: 3, ", "nodeTaintsPolicy: Honor, ",
                              "nodeAffinityPolicy: Ignore, ", "matchLabelKeys: [app], "));
        text_printf(spec, "whenUnsatisfiable: %s}, ", ONE_OF(world, "DoNotSchedule", "ScheduleAnyway"));
    }
    text_add(spec, "], ");
}

static void add_volumes(struct world *world, struct text *spec)
{
    text_add(spec, "volumes: [");
    while (chance(world, 25)) {
        if (chance(world, 80))
            text_printf(spec, "{persistentVolumeClaim: {claimName: c%d}}, ", (int)world_below(world, N_CLAIMS));
        else
            text_add(spec, ONE_OF(world, "{gcePersistentDisk: {pdName: d}}, ",
                                  "{gcePersistentDisk: {pdName: e, readOnly: true}}, "));
    }
    text_add(spec, "], ");
}

static const char *random_spec(struct world *world)
{
    cleanup_text struct text spec = { 0 };
    text_printf(&spec, "containers: [{name: c, image: %s, ", ONE_OF(world, "i1", "i2", "i3"));
    text_add(&spec, chance(world, 15)
                        ? ONE_OF(world, "ports: [{hostPort: 80}], ", "ports: [{hostPort: 80, hostIP: 127.0.0.1}], ")
                        : "");
    text_printf(&spec, "resources: {requests: {%s",
                ONE_OF(world, "", "cpu: 0, ", "cpu: 700m, ", "cpu: 1, ", "cpu: 2500m, "));
    text_add(&spec, ONE_OF(world, "", "memory: 64Mi, ", "memory: 1.5Gi, ", "memory: 3e9, "));
    text_printf(&spec, "%s}}}], ", chance(world, 12) ? "a.test/gpu: 1" : "");
    text_printf(&spec, "priority: %s, ", ONE_OF(world, "0", "0", "5", "9"));
    text_add(&spec, ONE_OF(world, "", "", "tolerations: [{operator: Exists}], ", "tolerations: [{key: t1}], "));
    text_add(&spec, chance(world, 10) ? "nodeSelector: {topology.kubernetes.io/zone: x}, " : "");
    text_add(&spec, chance(world, 20) ? "preemptionPolicy: Never, " : "");
    add_spread(world, &spec);
    add_volumes(world, &spec);
    text_add(&spec, "affinity: {");
    add_pod_affinity(world, "podAffinity", &spec);
    add_pod_affinity(world, "podAntiAffinity", &spec);
    add_node_affinity(world, &spec);
    return arena_printf(&world->rig->arena, "%s}", spec.bytes);
}

static const char *random_metadata(struct world *world, const char *ns)
{
    return arena_printf(&world->rig->arena, "namespace: %s, labels: {app: %s}", ns, ONE_OF(world, "a", "b", "c"));
}

static void add_pod(struct world *world, const char *node, bool ours)
{
    const char *name = arena_printf(&world->rig->arena, "p%u", world->n_pods_made++);
    const char *spec =
        arena_printf(&world->rig->arena, "%s%s", ours ? "" : "schedulerName: other, ", random_spec(world));
    struct stored_pod *pod =
        rig_resident(world->rig, name, node, "", random_metadata(world, ONE_OF(world, "default", "team")), spec);
    for (int i = ours && chance(world, 3) ? 20 : 0; i > 0; i--)
        rig_pod(world->rig, arena_printf(&world->rig->arena, "%s-%d", name, i), "", pod->metadata, spec);
    if (!node && !ours) {
        pod->nominated = any_node(world);
        pod->reason = world->n_pods_made % 2 ? "Unschedulable" : NULL; /* A preemptor, or one that waits to bind. */
        rig_show(world->rig, pod);
    }
}

static void change_pod(struct world *world)
{
    struct rig *rig = world->rig;
    struct stored_pod *pod = rig->pods.count > 0 ? rig->pods.items[world_below(world, rig->pods.count)] : NULL;
    if (!pod || pod->gone || !pod->shown)
        return;
    uint64_t change = world_below(world, 10);
    if (change < 6 || pod->gone_by)
        pod->gone = true;
    else if (change == 6)
        pod->gone_by = scheduler_wall_time(rig->scheduler) + 30 * SECOND;
    else if (change == 7 && pod->node)
        pod->status = ONE_OF(world, "", "containerStatuses: [{name: c, resources: {requests: {cpu: 3}}}]");
    else
        pod->metadata = random_metadata(world, pod->shown->ns);
    rig_show(rig, pod);
}

static void change_other_kind(struct world *world)
{
    const char *ns = ONE_OF(world, "default", "team"), *app = ONE_OF(world, "a", "b", "c");
    uint64_t change = world_below(world, 4);
    if (change == 0)
        rig_put(world->rig, KIND_NAMESPACE, "{metadata: {name: %s, labels: {tier: %s}}}", ns,
                ONE_OF(world, "gold", "tin"));
    else if (change == 1)
        rig_put(world->rig, KIND_SERVICE, "{metadata: {name: s, namespace: %s}, spec: {selector: {app: %s}}}", ns, app);
    else if (change == 2)
        rig_put(world->rig, KIND_DISRUPTION_BUDGET,
                "{metadata: {name: s, namespace: %s}, spec: {selector: {matchLabels: {app: %s}}}, status: "
                "{disruptionsAllowed: %s}}",
                ns, app, ONE_OF(world, "0", "1"));
    else
        rig_delete(world->rig, chance(world, 50) ? KIND_SERVICE : KIND_DISRUPTION_BUDGET, ns, "s");
}

static void put_claim(struct world *world, int number)
{
    cleanup_text struct text text = { 0 };
    bool is_bound = chance(world, 50);
    text_printf(&text, "{metadata: {name: c%d, namespace: %s, annotations: {", number,
                ONE_OF(world, "default", "team"));
    if (is_bound)
        text_add(&text, "pv.kubernetes.io/bind-completed: 'yes'");
    else if (chance(world, 15))
        text_printf(&text, "volume.kubernetes.io/selected-node: %s", any_node(world));
    text_printf(&text, "}}, spec: {storageClassName: k, accessModes: [%s], ",
                ONE_OF(world, "ReadWriteOnce", "ReadWriteOncePod"));
    text_printf(&text, "resources: {requests: {storage: %s}}, ", ONE_OF(world, "1", "3"));
    if (is_bound)
        text_printf(&text, "volumeName: v%d", number);
    rig_put(world->rig, KIND_VOLUME_CLAIM, "%s}}", text.bytes);
}

static void put_volume(struct world *world, int number)
{
    cleanup_text struct text text = { 0 };
    text_printf(&text, "{metadata: {name: v%d, labels: {%s}}, ", number, ONE_OF(world, "", "", LABEL_ZONE ": x__w"));
    text_printf(&text,
                "spec: {storageClassName: k, accessModes: [ReadWriteOnce, ReadWriteOncePod], "
                "csi: {driver: " DRIVER ", volumeHandle: h%d}, capacity: {storage: %s}, ",
                number, ONE_OF(world, "2", "4"));
    if (chance(world, 20))
        text_printf(&text, "claimRef: {namespace: default, name: c%d}, ", (int)world_below(world, N_CLAIMS));
    if (chance(world, 60)) {
        text_add(&text, "nodeAffinity: {required: {nodeSelectorTerms: [");
        add_node_term(world, &text);
        text_add(&text, "]}}");
    }
    rig_put(world->rig, KIND_VOLUME, "%s}, status: {phase: Available}}", text.bytes);
}

static void put_storage(struct world *world, enum kind kind, int number)
{
    struct rig *rig = world->rig;
    if (kind == KIND_VOLUME_CLAIM)
        put_claim(world, number);
    else if (kind == KIND_VOLUME)
        put_volume(world, number);
    else if (kind == KIND_STORAGE_CLASS)
        rig_put(rig, kind, "{metadata: {name: k}, volumeBindingMode: WaitForFirstConsumer, %s}",
                ONE_OF(world, "", "provisioner: " DRIVER,
                       "provisioner: " DRIVER
                       ", allowedTopologies: [{matchLabelExpressions: [{key: gen, values: ['1', '2']}]}]"));
    else if (kind == KIND_CSI_NODE)
        rig_put(rig, kind, "{metadata: {name: n%d}, spec: {drivers: [{name: " DRIVER ", allocatable: {count: %s}}]}}",
                number, ONE_OF(world, "0", "1", "2"));
    else if (kind == KIND_CSI_DRIVER)
        rig_put(rig, kind, "{metadata: {name: " DRIVER "}, spec: {storageCapacity: %s}}",
                ONE_OF(world, "true", "false"));
    else if (kind == KIND_STORAGE_CAPACITY)
        rig_put(rig, kind,
                "{metadata: {name: s%d}, storageClassName: k, capacity: %s, nodeTopology: {matchLabels: {gen: '%d'}}}",
                number, ONE_OF(world, "2", "9"), number);
    else
        rig_put(rig, kind,
                "{metadata: {name: a%d}, spec: {attacher: " DRIVER
                ", nodeName: %s, source: {persistentVolumeName: v%d}}}",
                number, any_node(world), number);
}

static void change_storage(struct world *world)
{
    static const struct {
        enum kind kind;
        const char *prefix;
    } kinds[] = { { KIND_VOLUME_CLAIM, "c" },  { KIND_VOLUME_CLAIM, "c" },     { KIND_VOLUME, "v" },
                  { KIND_VOLUME, "v" },        { KIND_STORAGE_CLASS, "k" },    { KIND_CSI_NODE, "n" },
                  { KIND_CSI_DRIVER, DRIVER }, { KIND_STORAGE_CAPACITY, "s" }, { KIND_VOLUME_ATTACHMENT, "a" } };
    size_t which = world_below(world, ARRAY_LEN(kinds));
    int number = (int)world_below(world, N_CLAIMS);
    if (chance(world, 85))
        put_storage(world, kinds[which].kind, number);
    else
        rig_delete(world->rig, kinds[which].kind, NULL,
                   arena_printf(&world->rig->arena, "%s%d", kinds[which].prefix, number));
}

void world_change(struct world *world)
{
    uint64_t roll = world_below(world, 120);
    if (roll >= 100)
        change_storage(world);
    else if (roll < 35)
        add_pod(world, NULL, true);
    else if (roll < 40)
        add_pod(world, any_node(world), false);
    else if (roll < 43)
        add_pod(world, NULL, false);
    else if (roll < 80)
        change_pod(world);
    else if (roll < 86)
        change_other_kind(world);
    else if (roll < 97)
        put_node(world, any_node(world));
    else
        rig_delete(world->rig, KIND_NODE, NULL, any_node(world));
}

struct world world_create(struct rig *rig, uint64_t seed, unsigned n_node_names)
{
    assert(n_node_names > 0);
    struct world world = { .rig = rig, .random = seed, .n_node_names = n_node_names };
    for (unsigned i = 0; i < n_node_names; i++)
        put_node(&world, any_node(&world));
    for (int i = 0; i < 30; i++)
        change_storage(&world);
    return world;
}
