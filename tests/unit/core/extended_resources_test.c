/* Extended resources that a DeviceClass meets. */
#include "core/device_rig.h"
#include "core/device_texts.h"
#include "core/teams.h"

#define GPUS(count) "example.com/gpu: " #count
#define CONTAINER(name, requests) "{name: " name ", resources: {requests: {" requests "}}}, "
#define SIDECAR(name, requests) "{name: " name ", restartPolicy: Always, resources: {requests: {" requests "}}}, "
#define SPEC(init, others) "initContainers: [" init "], containers: [" others "]"
#define assert_steps(rig, words) assert_string_equal(text_string(&(rig).steps), (words))

static void put_class(struct device_rig *rig, const char *name, const char *resource, char model, const char *metadata)
{
    rig_put(rig->rig, KIND_DEVICE_CLASS,
            "{metadata: {name: '%s', %s}, spec: {extendedResourceName: %s, selectors: [{cel: {expression: "
            "'device.attributes[\"d.example\"].model == \"%c\"'}}]}}",
            name, metadata, resource, model);
}

/* Devices of the model a are example.com/gpu, and those of the model n example.com/nic. */
static struct device_rig rig_with(const char *profile, const char *devices)
{
    struct device_rig rig = device_rig_create(profile);
    put_class(&rig, "a", "example.com/gpu", 'a', "");
    put_class(&rig, "n", "example.com/nic", 'n', "");
    put_gpu_node(&rig, "m", devices, "");
    return rig;
}

static unsigned n_claims(const struct device_rig *rig)
{
    return rig->rig->cache->objects[KIND_RESOURCE_CLAIM].count;
}

/* "container>request ...", without the requests' common words. */
static const char *mappings(struct device_rig *rig)
{
    struct arena *arena = &rig->rig->arena;
    struct error err;
    const struct value *patch = document_read_json(arena, "patch", rig->pod_status, strlen(rig->pod_status), &err);
    const struct value *status = value_get(value_get(patch, "status"), "extendedResourceClaimStatus");
    assert_string_equal(value_get(status, "resourceClaimName")->text, claim_named(rig, "p")->name);
    const struct value *list = value_get(status, "requestMappings");
    const char **entries = arena_array(arena, const char *, list->count);
    for (size_t i = 0; i < list->count; i++)
        entries[i] = arena_printf(arena, "%s>%s", value_get(list->items[i], "containerName")->text,
                                  value_get(list->items[i], "requestName")->text + strlen("container-"));
    qsort(entries, list->count, sizeof(*entries), string_compare_indirect);
    cleanup_text struct text text = { 0 };
    for (size_t i = 0; i < list->count; i++)
        text_join(&text, " ", entries[i]);
    return arena_strdup(arena, text_string(&text));
}

static const struct row {
    const char *name, *spec, *mappings, *result;
} rows[] = {
    { "one container", SPEC("", CONTAINER("c", GPUS(2))), "c>0-request-0",
      "container-0-request-0=gpu0 container-0-request-0=gpu1" },
    { "other resources count in the name",
      SPEC("", CONTAINER("idle", "") CONTAINER("c", "memory: 0, " GPUS(1) ", cpu: 1")), "c>1-request-1",
      "container-1-request-1=gpu0" },
    { "two resources", SPEC("", CONTAINER("c", "example.com/nic: 1") CONTAINER("d", "example.com/nic: 0, " GPUS(1))),
      "c>0-request-0 d>1-request-0", "container-0-request-0=gpu4 container-1-request-0=gpu0" },
    { "a sidecar has its own", SPEC(SIDECAR("s", GPUS(1)), CONTAINER("c", GPUS(1))), "c>1-request-0 s>0-request-0",
      "container-0-request-0=gpu0 container-1-request-0=gpu1" },
    { "an init container borrows no more than it needs",
      SPEC(CONTAINER("i", GPUS(1)), CONTAINER("c", GPUS(1)) CONTAINER("d", GPUS(1))),
      "c>1-request-0 d>2-request-0 i>1-request-0", "container-1-request-0=gpu0 container-2-request-0=gpu1" },
    { "but not from an earlier sidecar", SPEC(SIDECAR("s", GPUS(1)) CONTAINER("i", GPUS(1)), CONTAINER("c", "")),
      "i>1-request-0 s>0-request-0", "container-0-request-0=gpu0 container-1-request-0=gpu1" },
    { "the largest rest serves all", SPEC(CONTAINER("i", GPUS(2)) CONTAINER("j", GPUS(3)), CONTAINER("c", GPUS(1))),
      "c>2-request-0 i>1-request-0 i>2-request-0 j>1-request-0 j>2-request-0",
      "container-1-request-0=gpu0 container-1-request-0=gpu1 container-2-request-0=gpu2" },
    { "a class's implicit name", SPEC("", CONTAINER("c", "deviceclass.resource.kubernetes.io/n: 1")), "c>0-request-0",
      "container-0-request-0=gpu4" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    cleanup_device_rig struct device_rig rig = rig_with("", "aaaan");
    struct stored_pod *pod = rig_pod(rig.rig, "p", "", "", row->spec);
    settle_until(&rig, NULL);
    assert_on(pod, "m");
    assert_string_equal(mappings(&rig), row->mappings);
    assert_string_equal(claim_devices(&rig, "p"), row->result);
}

static void the_claim_is_created_allocated_and_mapped_before_the_binding(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", "a");
    gpu_pod(rig.rig, "p", NULL, 1, IN_A, "");
    settle_until(&rig, "Binding");
    assert_steps(rig, "create allocate map");
    const struct stored_claim *claim = claim_named(&rig, "p");
    assert_true(string_starts_with(claim->name, "p-extended-resources-"));
    assert_string_equal(claim->ns, "a");
    assert_string_equal(claim->consumers[0], "p");
    for (const char *const *part = NAMES(CLAIM_FINALIZER, "\"controller\":true", "extended-resource-claim\":\"true\"");
         *part; part++)
        assert_contains(claim->created, *part);
}

static const struct failure_row {
    const char *name, *write, *steps;
} failure_rows[] = {
    { "the creation fails", "ownerReferences", "" },
    { "the allocation fails", "allocationTimestamp", "create unprotect delete" },
    { "the pod's status fails", "requestMappings", "create allocate unmap unprotect delete" },
    { "the Binding fails", "Binding", "create allocate map unmap unprotect delete" },
};

static void check_failure_row(void **state)
{
    const struct failure_row *row = *state;
    cleanup_device_rig struct device_rig rig = rig_with("", "a");
    struct stored_pod *pod = gpu_pod(rig.rig, "p", NULL, 1, "", "");
    settle_until(&rig, row->write);
    rig_answer(rig_take(rig.rig, rig.rig->outbox.items[0]->type), 403);
    settle_until(&rig, NULL);
    assert_steps(rig, row->steps);
    assert_int_equal(n_claims(&rig), 0);
    pass_time(&rig, 5 * SECOND);
    assert_on(pod, "m");
    assert_int_equal(n_claims(&rig), 1);
}

static void check_restart_row(void **state)
{
    const struct failure_row *row = *state;
    cleanup_device_rig struct device_rig rig = rig_with("", "a");
    struct stored_pod *pod = gpu_pod(rig.rig, "p", NULL, 1, "", "");
    settle_until(&rig, row->write);
    rig_restart(rig.rig, false);
    pass_time(&rig, 5 * SECOND);
    assert_on(pod, "m");
    assert_string_equal(text_string(&rig.steps),
                        arena_printf(&rig.rig->arena, "%s%screate allocate map", row->steps, *row->steps ? " " : ""));
    assert_int_equal(n_claims(&rig), 1);
}

static void check_gang_row(void **state)
{
    const struct failure_row *row = *state;
    cleanup_device_rig struct device_rig rig = rig_with("", "aa");
    add_gang(rig.rig, "g", 2, 1, "", "");
    settle_until(&rig, row->write);
    rig_answer(rig_take(rig.rig, rig.rig->outbox.items[0]->type), 403);
    settle_until(&rig, NULL);
    assert_int_equal(n_claims(&rig), rig.rig->cache->n_placed);
    pass_time(&rig, 10 * SECOND);
    assert_places(rig.rig, "g", "m m");
    assert_int_equal(n_claims(&rig), 2);
    assert_string_not_equal(claim_devices(&rig, "g0"), claim_devices(&rig, "g1"));
}

static void the_claim_of_a_pod_that_goes_meanwhile_is_deleted(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", "a");
    struct stored_pod *pod = gpu_pod(rig.rig, "p", NULL, 1, "", ""), *next = gpu_pod(rig.rig, "q", NULL, 1, "", "");
    settle_until(&rig, "requestMappings");
    rig_delete_pod(rig.rig, pod);
    pass_time(&rig, 5 * SECOND);
    assert_on(next, "m");
    assert_int_equal(n_claims(&rig), 1);
}

static void a_pod_that_moves_to_a_device_plugins_node_names_no_claim(UNUSED void **state)
{
    for (const int *status = (const int[]){ 200, 500, 403, 0 }; *status; status++) {
        cleanup_device_rig struct device_rig rig = rig_with("", "a");
        struct stored_pod *pod = gpu_pod(rig.rig, "p", NULL, 1, "", "");
        settle_until(&rig, "Binding");
        rig_node(rig.rig, "m", GPUS(1), "", "");
        settle_until(&rig, "\"extendedResourceClaimStatus\":null");
        if (*status != 200)
            rig_answer(rig_take(rig.rig, ACTION_REQUEST), *status);
        pass_time(&rig, 10 * SECOND);
        assert_on(pod, "m");
        assert_steps(rig, *status == 403 ? "create allocate map unprotect delete"
                                         : "create allocate map unmap unprotect delete");
    }
}

static void a_creation_whose_reply_was_lost_is_undone(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", "a");
    struct stored_pod *pod = gpu_pod(rig.rig, "p", NULL, 1, "", "");
    settle_until(&rig, "ownerReferences");
    struct action *lost = rig_take(rig.rig, ACTION_REQUEST);
    struct arena *arena = &rig.rig->arena;
    const struct action late = { .type = ACTION_REQUEST,
                                 .method = "POST",
                                 .path = arena_strdup(arena, lost->path),
                                 .body = arena_strdup(arena, lost->body) };
    rig_answer(lost, 0);
    pass_time(&rig, SECOND);
    note_creation(&rig, &late);
    sandbox_apply(&rig.rig->sandbox, &late);
    pass_time(&rig, 10 * SECOND);
    assert_on(pod, "m");
    assert_steps(rig, "unprotect delete create allocate map");
}

static void a_device_that_another_claim_gets_meanwhile_is_given_up(UNUSED void **state)
{
    for (const char *const *stage = NAMES("ownerReferences", "allocationTimestamp", "requestMappings", "Binding");
         *stage; stage++) {
        cleanup_device_rig struct device_rig rig = rig_with("", "aa");
        struct stored_pod *pod = gpu_pod(rig.rig, "p", NULL, 1, "", "");
        settle_until(&rig, *stage);
        allocate_claim(&rig, put_claim(&rig, "theirs", ASK_ONE("")), "m", "gpu0", "somebody");
        pass_time(&rig, 10 * SECOND);
        assert_on(pod, "m");
        assert_string_equal(claim_devices(&rig, "p"), "container-0-request-0=gpu1");
        assert_int_equal(n_claims(&rig), 2);
    }
}

static void another_schedulers_pod_is_yielded_to_and_overfills_nothing(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", "aa");
    struct stored_pod *theirs = gpu_pod(rig.rig, "theirs", NULL, 1, "", "schedulerName: other");
    struct stored_pod *pod = gpu_pod(rig.rig, "p", NULL, 1, "", "");
    settle_until(&rig, NULL);
    assert_null(pod->node);
    pass_time(&rig, 10 * SECOND);
    assert_on(pod, "m");
    theirs->node = "m";
    rig_show(rig.rig, theirs);
    pass_time(&rig, SECOND);
    assert_null(strstr(text_string(&rig.rig->events), "SchedulingCollision"));
}

static void the_newer_class_wins_and_then_the_first_by_name(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", "axyz");
    put_class(&rig, "z", "example.com/gpu", 'z', "creationTimestamp: '2026-01-02T00:00:00Z'");
    put_class(&rig, "w", "example.com/gpu", 'y', "creationTimestamp: '2026-01-02T00:00:00Z'");
    put_class(&rig, "x", "example.com/gpu", 'x', "creationTimestamp: '2026-01-01T00:00:00Z'");
    gpu_pod(rig.rig, "p", NULL, 1, "", "");
    struct stored_pod *next = gpu_pod(rig.rig, "q", NULL, 1, "", "");
    settle_until(&rig, NULL);
    assert_string_equal(claim_devices(&rig, "p"), "container-0-request-0=gpu2");
    assert_null(next->node);
    rig_delete(rig.rig, KIND_DEVICE_CLASS, NULL, "w");
    pass_time(&rig, 2 * SECOND);
    assert_string_equal(claim_devices(&rig, "q"), "container-0-request-0=gpu3");
}

static void a_class_that_comes_later_wakes_the_pod(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", "t");
    struct stored_pod *pod = rig_pod(rig.rig, "p", "example.com/tpu: 1", "", "");
    pass_time(&rig, 5 * SECOND);
    assert_refused(pod, "1 Insufficient example.com/tpu");
    put_class(&rig, "t", "example.com/tpu", 't', "");
    pass_time(&rig, 2 * SECOND);
    assert_on(pod, "m");
}

static void a_device_plugins_node_needs_no_claim_even_when_it_is_full(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", "a");
    put_gpu_node(&rig, "plugin", "aaaa", "");
    gpu_node(rig.rig, "plugin", 2, "");
    gpu_pod(rig.rig, "p0", NULL, 2, "", "");
    for (const char *const *name = NAMES("p1", "p2"); *name; name++)
        gpu_pod(rig.rig, *name, NULL, 1, "", "");
    settle_until(&rig, NULL);
    assert_places(rig.rig, "p", "plugin m -");
    assert_int_equal(n_claims(&rig), 1);
    assert_refused(named(rig.rig, "p2"), "1 Insufficient example.com/gpu, 1 cannot allocate all claims");
}

static void each_resource_is_decided_by_itself(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", "an");
    rig_node(rig.rig, "m", GPUS(1) ", example.com/nic: 0", "", "");
    rig_pod(rig.rig, "p", GPUS(1) ", example.com/nic: 1", "", "");
    settle_until(&rig, NULL);
    assert_string_equal(claim_devices(&rig, "p"), "container-0-request-1=gpu1");
}

static void it_is_one_search_with_the_pods_own_claims(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", "an");
    struct stored_pod *pod = put_device_pod(&rig, "p", ASK_ONE(""), "", SPEC("", CONTAINER("c", GPUS(1))));
    settle_until(&rig, NULL);
    assert_on(pod, "m");
    assert_contains(rig.claims[0].allocation, "gpu1");
    assert_contains(rig.claims[1].allocation, "gpu0");
}

static void a_profile_without_the_plugin_says_insufficient(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig =
        rig_with("plugins: {multiPoint: {disabled: [{name: DynamicResources}]}}", "a");
    struct stored_pod *pod = gpu_pod(rig.rig, "p", NULL, 1, "", "");
    settle_until(&rig, NULL);
    assert_refused(pod, "1 Insufficient example.com/gpu");
}

static void a_gang_spans_both_kinds_of_node_or_waits(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", "aa");
    add_gang(rig.rig, "g", 3, 1, "", "");
    settle_until(&rig, NULL);
    assert_refused(named(rig.rig, "g0"), "2 of 3 pods would fit");
    assert_steps(rig, "");
    gpu_node(rig.rig, "plugin", 1, "");
    pass_time(&rig, 2 * SECOND);
    assert_started(rig.rig, "g");
    assert_int_equal(n_claims(&rig), 2);
}

static void priority_wins_no_devices(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", "a");
    gpu_pod(rig.rig, "low", NULL, 1, "", "");
    settle_until(&rig, NULL);
    struct stored_pod *high = gpu_pod(rig.rig, "high", NULL, 1, "", "priority: 9");
    pass_time(&rig, MINUTE);
    assert_refused(high, "1 cannot allocate all claims");
    assert_string_equal(reap(rig.rig), "");
}

static void priority_wins_cpu_where_devices_are_free(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", "a");
    struct stored_pod *low = rig_resident(rig.rig, "low", "m", "cpu: 4", "", "");
    struct stored_pod *high = rig_pod(rig.rig, "high", "cpu: 1, " GPUS(1), "", "priority: 9");
    pass_time(&rig, 2 * SECOND);
    struct stored_pod *rival = gpu_pod(rig.rig, "rival", NULL, 1, "", "");
    pass_time(&rig, 2 * SECOND);
    assert_true(low->is_victim);
    rig_delete_pod(rig.rig, low);
    pass_time(&rig, 2 * SECOND);
    assert_on(high, "m");
    assert_null(rival->node);
}

/* The garbage collector deletes a claim some time after its pod. */
static void finish(struct device_rig *rig, struct stored_pod *pod)
{
    rig_delete_pod(rig->rig, pod);
    pass_time(rig, 3 * SECOND);
    const struct stored_claim *claim = claim_named(rig, pod->name);
    rig_delete(rig->rig, KIND_RESOURCE_CLAIM, claim->ns, claim->name);
    pass_time(rig, 3 * SECOND);
}

static struct stored_pod *only_victim(const struct device_rig *rig)
{
    struct stored_pod *victim = NULL;
    vec_for_each (pod, &rig->rig->pods) {
        assert_false(victim && (*pod)->gone_by);
        victim = (*pod)->gone_by ? *pod : victim;
    }
    assert_non_null(victim);
    return victim;
}

/* The quota b takes its own device, and one of the two that a is guaranteed. */
static void start_borrowers(struct device_rig *rig)
{
    put_quota(rig->rig, "a", 2, -1);
    put_quota(rig->rig, "b", 1, -1);
    for (const char *const *name = NAMES("b0", "b1"); *name; name++)
        gpu_pod(rig->rig, *name, NULL, 1, IN_B, "");
    settle_until(rig, NULL);
}

static void a_quota_reclaims_devices_with_one_eviction(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", "aaa");
    start_borrowers(&rig);
    struct stored_pod *owner = gpu_pod(rig.rig, "owner", NULL, 2, IN_A, "");
    pass_time(&rig, 5 * SECOND);
    assert_string_equal(owner->nominated, "m");
    struct stored_pod *rival = gpu_pod(rig.rig, "rival", NULL, 1, "", "");
    pass_time(&rig, 5 * SECOND);
    finish(&rig, only_victim(&rig));
    assert_on(owner, "m");
    assert_null(rival->node);
    only_victim(&rig);
}

static void a_gang_reclaims_devices_too(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", "aaa");
    start_borrowers(&rig);
    add_gang(rig.rig, "g", 2, 1, IN_A, "");
    pass_time(&rig, 5 * SECOND);
    gpu_pod(rig.rig, "rival", NULL, 1, "", "");
    finish(&rig, only_victim(&rig));
    assert_places(rig.rig, "g", "m m");
    only_victim(&rig);
}

static void a_quota_evicts_nobody_for_devices_that_are_tainted(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", "a");
    put_quota(rig.rig, "a", 1, -1);
    put_quota(rig.rig, "b", 0, -1);
    struct stored_pod *borrower = gpu_pod(rig.rig, "borrower", NULL, 1, IN_B, "");
    settle_until(&rig, NULL);
    assert_on(borrower, "m");
    rig_put(rig.rig, KIND_DEVICE_TAINT_RULE, "{metadata: {name: rule}, spec: {taint: {key: k, effect: NoSchedule}}}");
    gpu_pod(rig.rig, "owner", NULL, 1, IN_A, "");
    pass_time(&rig, 5 * SECOND);
    assert_string_equal(reap(rig.rig), "");
}

static void a_quotas_maximum_counts_devices(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", "aaa");
    put_quota(rig.rig, "a", 1, 1);
    for (const char *const *name = NAMES("p0", "p1"); *name; name++)
        gpu_pod(rig.rig, *name, NULL, 1, IN_A, "");
    settle_until(&rig, NULL);
    assert_places(rig.rig, "p", "m -");
}

#define BY_GPUS(type)                                                              \
    "pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: " type \
    ", resources: [{name: example.com/gpu, weight: 1}]}}}]"
#define PACKING "plugins: {score: {enabled: [{name: ResourcePacking, weight: 100}]}}"

/* The nodes m and used have four devices each, and a claim has two of the latter's. */
static const struct score_row {
    const char *name, *profile, *requests, *node;
} score_rows[] = {
    { "MostAllocated", BY_GPUS("MostAllocated"), GPUS(1), "used" },
    { "LeastAllocated", BY_GPUS("LeastAllocated"), GPUS(1), "m" },
    { "packing", PACKING, GPUS(1), "used" },
    { "packing keeps other pods away", PACKING, "cpu: 1", "plain" },
};

static void check_score_row(void **state)
{
    const struct score_row *row = *state;
    cleanup_device_rig struct device_rig rig = rig_with(row->profile, "aaaa");
    put_gpu_node(&rig, "used", "aaaa", "");
    put_gpu_node(&rig, "plain", "", "");
    rig_resident(rig.rig, "resident", "plain", "cpu: 2", "", "");
    allocate_claim(&rig, put_claim(&rig, "first", ASK_ONE("")), "used", "gpu0", "somebody");
    allocate_claim(&rig, put_claim(&rig, "second", ASK_ONE("")), "used", "gpu1", "somebody");
    struct stored_pod *pod = rig_pod(rig.rig, "p", row->requests, "", "");
    settle_until(&rig, NULL);
    assert_on(pod, row->node);
}

static void devices_count_towards_min_resources(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", "aa");
    rig_put(rig.rig, KIND_POD_GROUP, "{metadata: {name: g}, spec: {minMember: 1, minResources: {" GPUS(3) "}}}");
    struct stored_pod *pod = gpu_pod(rig.rig, "g0", NULL, 1, "labels: {scheduling.x-k8s.io/pod-group: g}", "");
    pass_time(&rig, 2 * SECOND);
    assert_refused(pod, "example.com/gpu");
    put_gpu_node(&rig, "m", "aaa", "");
    pass_time(&rig, 5 * SECOND);
    assert_on(pod, "m");
}

static void a_starving_gang_holds_the_devices_that_free_up(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig =
        rig_with("pluginConfig: [{name: Coscheduling, args: {holdAfter: 10s}}]", "aa");
    for (const char *const *name = NAMES("s0", "s1", "s2"); *name; name++)
        gpu_pod(rig.rig, *name, NULL, 1, "", "");
    add_gang(rig.rig, "g", 2, 1, "", "");
    pass_time(&rig, 11 * SECOND);
    finish(&rig, named(rig.rig, "s0"));
    assert_refused(named(rig.rig, "s2"), "held for a gang");
    finish(&rig, named(rig.rig, "s1"));
    assert_started(rig.rig, "g");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_claim_is_created_allocated_and_mapped_before_the_binding),
        cmocka_unit_test(the_claim_of_a_pod_that_goes_meanwhile_is_deleted),
        cmocka_unit_test(the_newer_class_wins_and_then_the_first_by_name),
        cmocka_unit_test(a_class_that_comes_later_wakes_the_pod),
        cmocka_unit_test(a_device_plugins_node_needs_no_claim_even_when_it_is_full),
        cmocka_unit_test(each_resource_is_decided_by_itself),
        cmocka_unit_test(it_is_one_search_with_the_pods_own_claims),
        cmocka_unit_test(a_profile_without_the_plugin_says_insufficient),
        cmocka_unit_test(a_gang_spans_both_kinds_of_node_or_waits),
        cmocka_unit_test(priority_wins_no_devices),
        cmocka_unit_test(a_quota_reclaims_devices_with_one_eviction),
        cmocka_unit_test(a_quotas_maximum_counts_devices),
        cmocka_unit_test(devices_count_towards_min_resources),
        cmocka_unit_test(a_starving_gang_holds_the_devices_that_free_up),
        cmocka_unit_test(a_pod_that_moves_to_a_device_plugins_node_names_no_claim),
        cmocka_unit_test(a_creation_whose_reply_was_lost_is_undone),
        cmocka_unit_test(a_device_that_another_claim_gets_meanwhile_is_given_up),
        cmocka_unit_test(another_schedulers_pod_is_yielded_to_and_overfills_nothing),
        cmocka_unit_test(priority_wins_cpu_where_devices_are_free),
        cmocka_unit_test(a_gang_reclaims_devices_too),
        cmocka_unit_test(a_quota_evicts_nobody_for_devices_that_are_tainted),
    };
    return run_rows(rows, check_row) + run_rows(failure_rows, check_failure_row) +
           run_rows(failure_rows, check_restart_row) + run_rows(failure_rows, check_gang_row) +
           run_rows(score_rows, check_score_row) + cmocka_run_group_tests(tests, NULL, NULL);
}
