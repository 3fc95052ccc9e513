/* Pods and nodes with very long lists: limits, short messages, and memory and work that stay small. */
#include "base/atom.h"
#include "core/device_rig.h"

#define TERM "{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: a#}}}"
#define AVOIDS "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [@]}}"
#define NODE_TERMS \
    "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [@]}}}"
#define REQUESTS "containers: [{name: c, resources: {requests: {@}}}]"

/* `outer`, with `count` items in place of its @. Each has its number in place of #. */
static const char *listing(struct rig *rig, const char *outer, const char *item, int count)
{
    cleanup_text struct text text = { 0 };
    size_t before_list = strcspn(outer, "@"), before_number = strcspn(item, "#");
    text_add_bytes(&text, outer, before_list);
    for (int i = 0; i < count; i++)
        text_printf(&text, "%s%.*s%d%s", i > 0 ? ", " : "", (int)before_number, item, i, item + before_number + 1);
    text_add(&text, outer + before_list + 1);
    return arena_strdup(&rig->arena, text.bytes);
}

static const struct row {
    const char *name, *outer, *item;
    int count;
    const char *saying;
} limits[] = {
    { "resource names", REQUESTS, "a.b/r#: 0", 254, "more than 256 resource names" },
    { "affinity terms", AVOIDS, TERM, 64, "more than 64 pod affinity terms and spread constraints" },
    { "matchLabelKeys", "topologySpreadConstraints: [{topologyKey: kubernetes.io/hostname, labelSelector: {}, matchLabelKeys: [@]}]", "k#", 256, "more than 256 matchLabelKeys" },
    { "preferred terms", "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [@]}}",
      "{weight: 1, preference: {matchExpressions: [{key: k#, operator: Exists}]}}", 1000, "more than 1000 preferred node affinity terms" },
    { "comparisons", NODE_TERMS, "{matchExpressions: [{key: size, operator: Gt, values: ['#']}]}", 100, "more than 100 Gt and Lt requirements" },
}, messages[] = {
    { "resources", REQUESTS, "a.b/r#: 1", 200, "1 Insufficient other resources" },
    { "a nodeSelector", "nodeSelector: {@}", "k#: v", 2000, "; and more)." },
    { "node affinity values", "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: size, operator: In, values: [@]}]}]}}}", "v#", 2000, "..., but it has size=5" },
    { "pod affinity values", "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: size, labelSelector: {matchExpressions: [{key: app, operator: In, values: [@]}]}}]}}", "v#", 2000, "... finds no such pod" },
    { "host ports", "containers: [{name: c, ports: [@]}]", "{hostPort: 1#}", 2000, "host port 10/TCP in use by default/old" },
};

static void check_limit(void **state)
{
    const struct row *row = *state;
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "node", "cpu: 1", "size: '5'", "");
    struct stored_pod *within = rig_pod(rig, "within", "", "", listing(rig, row->outer, row->item, row->count));
    struct stored_pod *past = rig_pod(rig, "past", "", "", listing(rig, row->outer, row->item, row->count + 1));
    rig_settle(rig);
    assert_on(within, "node");
    assert_refused(past, row->saying);
}

static void check_message(void **state)
{
    const struct row *row = *state;
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "node", "cpu: 1", "size: '5'", "");
    const char *spec = listing(rig, row->outer, row->item, row->count);
    rig_resident(rig, "old", "node", "", "", spec);
    struct stored_pod *pod = rig_pod(rig, "new", "", "", spec);
    rig_settle(rig);
    assert_null(pod->node);
    assert_true(strlen(pod->message) < 1000);
    assert_contains(text_string(&rig->events), row->saying);
    assert_true(rig->events.length < 2500);
}

static void a_running_pod_past_a_limit_keeps_its_rules(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "node", "cpu: 1", "", "");
    rig_resident(rig, "old", "node", "", "", listing(rig, AVOIDS, TERM, 1000));
    struct stored_pod *avoided = rig_pod(rig, "avoided", "", "labels: {app: a999}", "");
    struct stored_pod *other = rig_pod(rig, "other", "", "labels: {app: b}", "");
    rig_settle(rig);
    assert_refused(avoided, "existing pods anti-affinity");
    assert_on(other, "node");
}

static void a_resource_without_arrays_is_still_charged(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "plain", "cpu: 1", "", "");
    rig_node(rig, "large", listing(rig, "@", "a.b/r#: 2", 1000), "", "");
    struct stored_pod *old = rig_resident(rig, "old", "large", listing(rig, "@", "a.b/r#: 1", 2000), "", "");
    assert_true(rig->cache->columns.by_resource.count <= 256);
    assert_int_equal(
        columns_at(&rig->cache->columns, atom_find("a.b/r999"), cache_find_node(rig->cache, atom_find("large"))->slot)
            .requested,
        1);
    assert_null(columns_find(&rig->cache->columns, atom_find("a.b/r1999")));
    struct stored_pod *first = rig_pod(rig, "first", "a.b/r999: 1", "", "");
    rig_settle(rig);
    struct stored_pod *second = rig_pod(rig, "second", "a.b/r999: 1", "", "");
    rig_settle(rig);
    assert_on(first, "large");
    assert_refused(second, "2 Insufficient a.b/r999");
    rig_delete_pod(rig, old);
    rig_pass(rig, MINUTE);
    assert_on(second, "large");
}

static int64_t work_to_count_other_tenants(struct rig *rig, int tenant, int64_t expected)
{
    struct error err;
    const struct selector *selector =
        selector_parse(arena_printf(&rig->arena, "tenant,tenant notin (t%d)", tenant), &rig->arena, &err);
    const struct pod_matcher *matcher =
        pod_matcher_create(selector, NULL, &(const char *){ atom_find("default") }, 1, &rig->arena);
    int64_t before = rig->cache->work;
    assert_int_equal(node_counts_get(cache_count_pods(rig->cache, &matcher, 1, TERMINATING_COUNT), 0), expected);
    return rig->cache->work - before;
}

static void tenants_that_avoid_all_others_share_a_counter(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "node", "cpu: 1", "", "");
    for (int i = 0; i < 300; i++)
        rig_resident(rig, arena_printf(&rig->arena, "p%d", i), "node", "",
                     arena_printf(&rig->arena, "labels: {tenant: t%d}", i), "");
    int64_t first = work_to_count_other_tenants(rig, 0, 299);
    assert_true(work_to_count_other_tenants(rig, 1, 299) < first / 10);
    assert_true(work_to_count_other_tenants(rig, 300, 300) < first / 10);
}

static void a_tenant_is_refused_only_by_the_terms_of_others(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    const char *term = "{topologyKey: kubernetes.io/hostname, labelSelector: {matchExpressions: "
                       "[{key: tenant, operator: Exists}, {key: tenant, operator: NotIn, values: [t#]}]}}";
    rig_node(rig, "node", "cpu: 1", "", "");
    struct stored_pod *old = rig_resident(rig, "old", "node", "", "", listing(rig, AVOIDS, term, 1));
    struct stored_pod *same = rig_pod(rig, "same", "", "labels: {tenant: t0}", "");
    struct stored_pod *other = rig_pod(rig, "other", "", "labels: {tenant: t1}", "");
    rig_settle(rig);
    assert_on(same, "node");
    assert_refused(other, "existing pods anti-affinity");
    assert_contains(text_string(&rig->events), "has anti-affinity to tenant,tenant!=t0");
    rig_delete_pod(rig, old);
    rig_pass(rig, MINUTE);
    assert_on(other, "node");
    assert_int_equal(rig->cache->terms.holders.count, 0);
}

#define VOLUMES "volumes: [@]"
#define READER "{name: v#, gcePersistentDisk: {pdName: d, readOnly: true}}"
#define MONITORS(last) "volumes: [{rbd: {pool: p, image: i, monitors: [@, " last "]}}]"

static const struct pair {
    const char *name, *old_outer, *old_item, *new_outer, *new_item;
    bool clashes;
} pairs[] = {
    { "different disks", VOLUMES, "{iscsi: {iqn: a#}}", VOLUMES, "{iscsi: {iqn: b#}}", false },
    { "one disk in common", VOLUMES, "{iscsi: {iqn: a#}}", "volumes: [@, {iscsi: {iqn: a7}}]", "{iscsi: {iqn: b#}}",
      true },
    { "one name for two types of disk", VOLUMES, "{iscsi: {iqn: a#}}", VOLUMES, "{gcePersistentDisk: {pdName: a#}}",
      false },
    { "readers of one disk", VOLUMES, READER, VOLUMES, READER, false },
    { "a writer among readers", "volumes: [" READER ", {gcePersistentDisk: {pdName: d}}, @]", READER, VOLUMES, READER,
      true },
    { "different monitors", MONITORS("x"), "a#", MONITORS("z"), "b#", false },
    { "one monitor in common", MONITORS("x"), "a#", MONITORS("x"), "b#", true },
};

static void check_pair(void **state)
{
    const struct pair *pair = *state;
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "node", "cpu: 1", "", "");
    rig_resident(rig, "old", "node", "", "", listing(rig, pair->old_outer, pair->old_item, 3000));
    struct stored_pod *pod = rig_pod(rig, "new", "", "", listing(rig, pair->new_outer, pair->new_item, 3000));
    rig_settle(rig);
    if (pair->clashes)
        assert_refused(pod, "no available disk");
    else
        assert_on(pod, "node");
}

static void repeats_of_a_disk_are_compared_once(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    assert_int_equal(
        rig_shown(rig_pod(rig, "p", "", "", listing(rig, VOLUMES, READER, 3000)))->common->volumes->n_disk_uses, 1);
}

static void one_shared_claim_is_found_among_thousands(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    const char *a = "{persistentVolumeClaim: {claimName: a#}}", *b = "{persistentVolumeClaim: {claimName: b#}}";
    const struct pod *first = rig_shown(rig_pod(rig, "first", "", "", listing(rig, VOLUMES, a, 3000)));
    const struct pod *apart = rig_shown(rig_pod(rig, "apart", "", "", listing(rig, VOLUMES, b, 3000)));
    const struct pod *sharing = rig_shown(rig_pod(
        rig, "sharing", "", "", listing(rig, "volumes: [@, {persistentVolumeClaim: {claimName: a7}}]", b, 3000)));
    assert_false(pod_volumes_share_a_claim(first->common->volumes, apart->common->volumes));
    assert_true(pod_volumes_share_a_claim(first->common->volumes, sharing->common->volumes));
}

static void each_of_thousands_of_topology_keys_keeps_its_own_domains(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "host", "cpu: 1", listing(rig, "@", "k#: a", 3000), "");
    rig_node(rig, "near", "cpu: 1", listing(rig, "@, k2999: a", "k#: b", 2999), "");
    rig_resident(rig, "old", "host", "", "", listing(rig, AVOIDS, "{topologyKey: k#, labelSelector: {}}", 3000));
    struct stored_pod *pod = rig_pod(rig, "new", "", "", "");
    rig_settle(rig);
    assert_refused(pod, "2 node(s) didn't satisfy existing pods anti-affinity");
    rig_node(rig, "far", "cpu: 1", listing(rig, "@", "k#: c", 3000), "");
    rig_pass(rig, MINUTE);
    assert_on(pod, "far");
}

static void long_slice_selectors_are_merged_without_repeats(UNUSED void **state)
{
    cleanup_device_rig struct device_rig devices = device_rig_create("");
    struct rig *rig = devices.rig;
    rig_node(rig, "node", "cpu: 1", "", "");
    const char *items[] = { "{key: k#, operator: NotIn, values: [a, b]}",
                            "{key: k#, operator: NotIn, values: [b, a, b]}" };
    for (int i = 0; i < 2; i++)
        rig_put(rig, KIND_RESOURCE_SLICE,
                "{metadata: {name: s%d}, spec: {driver: d.example, pool: {name: p%d, resourceSliceCount: 1}, "
                "devices: [{name: gpu}], nodeSelector: {nodeSelectorTerms: [{matchExpressions: [%s]}]}}}",
                i, i, listing(rig, "@", items[i], 2000 + i));
    put_device_pod(&devices, "p", "requests: [{name: r, exactly: {deviceClassName: gpu, count: 2}}]", "", "");
    settle_until(&devices, NULL);
    const char *allocation = claim_named(&devices, "p")->allocation;
    assert_non_null(allocation);
    int count = 0;
    for (const char *next = allocation; *next; next++)
        count += *next == 'N' && strncmp(next, "NotIn", strlen("NotIn")) == 0;
    assert_int_equal(count, 2001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_running_pod_past_a_limit_keeps_its_rules),
        cmocka_unit_test(a_resource_without_arrays_is_still_charged),
        cmocka_unit_test(tenants_that_avoid_all_others_share_a_counter),
        cmocka_unit_test(a_tenant_is_refused_only_by_the_terms_of_others),
        cmocka_unit_test(repeats_of_a_disk_are_compared_once),
        cmocka_unit_test(one_shared_claim_is_found_among_thousands),
        cmocka_unit_test(each_of_thousands_of_topology_keys_keeps_its_own_domains),
        cmocka_unit_test(long_slice_selectors_are_merged_without_repeats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows(limits, check_limit) +
           run_rows(messages, check_message) + run_rows(pairs, check_pair);
}
