/* Between choosing devices and the Binding: binding conditions, and other claims' allocations. Also the score. */
#include "core/device_rig.h"
#include "core/device_texts.h"
#include "core/teams.h"

#define SLOW(name) "{name: " name ", bindingConditions: [Attached, Powered], bindingFailureConditions: [Broken]}, "
#define REPORT(device, conditions) "{driver: d.example, pool: pool, device: " device ", conditions: [" conditions "]}, "
#define IS(type) "{type: " type ", status: 'True', reason: Why, message: so}, "
#define READY IS("Attached") IS("Powered")
#define JOINS "resourceClaims: [{name: c, resourceClaimName: shared}]"

static struct device_rig rig_with(const char *profile, const char *devices, const char *counters)
{
    struct device_rig rig = device_rig_create(profile);
    rig.awaits_drivers = true;
    rig_node(rig.rig, "m", "cpu: 2", "", "");
    put_pool(&rig, "pool", arena_printf(&rig.rig->arena, "nodeName: m, devices: [%s], %s", devices, counters));
    return rig;
}

static void report(struct device_rig *rig, const char *name, const char *reports)
{
    struct stored_claim *claim = claim_named(rig, name);
    claim->reports = reports;
    show_claim(rig, claim);
    settle_until(rig, NULL);
}

static bool has_event(const struct device_rig *rig, const char *text)
{
    return strstr(text_string(&rig->rig->events), text) != NULL;
}

static const struct report_row {
    const char *name, *reports;
    bool binds, fails;
} report_rows[] = {
    { "all are true", REPORT("b", READY) REPORT("a", READY), true, false },
    { "one device is silent", REPORT("a", READY), false, false },
    { "one condition is missing", REPORT("a", READY) REPORT("b", IS("Attached")), false, false },
    { "one is false", REPORT("a", READY) REPORT("b", IS("Attached") "{type: Powered, status: 'False'}"), false, false },
    { "only the first entry counts", REPORT("a", READY) REPORT("b", "") REPORT("b", READY), false, false },
    { "another pool's entry does not",
      REPORT("a", READY) "{driver: d.example, pool: other, device: b, conditions: [" READY "]}", false, false },
    { "a failure", REPORT("b", IS("Broken")), false, true },
    { "a failure outweighs the rest", REPORT("a", READY) REPORT("b", READY IS("Broken")), false, true },
    { "a failure that is false", REPORT("a", READY) REPORT("b", READY "{type: Broken, status: 'False'}"), true, false },
};

static void check_report_row(void **state)
{
    const struct report_row *row = *state;
    cleanup_device_rig struct device_rig rig = rig_with("", SLOW("a") SLOW("b"), "");
    struct stored_pod *pod = put_device_pod(&rig, "p", ASK_ONE("count: 2"), "", "");
    pass_time(&rig, MINUTE);
    assert_null(pod->node);
    assert_int_equal(rig_cpu_charged(rig.rig, "m"), 1000);
    assert_contains(claim_named(&rig, "p")->allocation,
                    "\"bindingConditions\":[\"Attached\",\"Powered\"],\"bindingFailureConditions\":[\"Broken\"]");
    assert_true(has_event(&rig, "BindingConditionsPending p: waiting for binding conditions for device on node m;"));
    assert_string_equal(pod->nominated, "m");
    report(&rig, "p", row->reports);
    assert_int_equal(pod->node != NULL, row->binds);
    assert_int_equal(has_event(&rig, "device binding failed: claim=p, reason=Why, message=\"so\""), row->fails);
}

static void after_a_failure_the_pod_starts_afresh(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", SLOW("a"), "");
    struct stored_pod *pod = put_device_pod(&rig, "p", ASK_ONE(""), "", "");
    settle_until(&rig, NULL);
    report(&rig, "p", REPORT("a", IS("Broken")));
    pass_time(&rig, MINUTE);
    assert_null(claim_named(&rig, "p")->reports);
    assert_string_equal(claim_devices(&rig, "p"), "r=a");
    report(&rig, "p", REPORT("a", READY));
    assert_on(pod, "m");
}

static void the_wait_ends_after_the_binding_timeout(UNUSED void **state)
{
    static const struct {
        const char *profile;
        int64_t timeout;
    } cases[] = { { "", 10 * MINUTE },
                  { "pluginConfig: [{name: DynamicResources, args: {bindingTimeout: 5s}}]", 5 * SECOND },
                  { "pluginConfig: [{name: DynamicResources, args: {bindingTimeout: 1h}}]", 60 * MINUTE } };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        cleanup_device_rig struct device_rig rig = rig_with(cases[i].profile, SLOW("a"), "");
        put_device_pod(&rig, "p", ASK_ONE(""), "", "");
        pass_time(&rig, cases[i].timeout - SECOND);
        assert_string_equal(text_string(&rig.steps), "protect allocate");
        pass_time(&rig, 3 * SECOND);
        assert_true(has_event(&rig, "device binding timeout: claim=p"));
        assert_contains(text_string(&rig.steps), "deallocate");
    }
}

static void a_restart_does_not_put_the_timeout_off(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", SLOW("a"), "");
    struct stored_pod *pod = put_device_pod(&rig, "p", ASK_ONE(""), "", "");
    pass_time(&rig, 9 * MINUTE);
    rig_restart(rig.rig, false);
    pass_time(&rig, 50 * SECOND);
    assert_null(pod->node);
    assert_string_equal(text_string(&rig.steps), "protect allocate");
    pass_time(&rig, 20 * SECOND);
    assert_true(has_event(&rig, "device binding timeout: claim=p"));
    assert_contains(text_string(&rig.steps), "deallocate");
}

static void a_pod_that_joins_waits_too(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", SLOW("a"), "");
    put_claim(&rig, "shared", ASK_ONE(""));
    for (const char *const *name = NAMES("p0", "p1"); *name; name++) {
        rig_pod(rig.rig, *name, "cpu: 1", "", JOINS);
        pass_time(&rig, MINUTE);
    }
    assert_places(rig.rig, "p", "- -");
    report(&rig, "shared", REPORT("a", READY));
    assert_places(rig.rig, "p", "m m");
}

static void a_failed_claim_that_another_pod_has_reserved_is_kept(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", SLOW("a"), "");
    put_allocated_claim(&rig, "shared",
                        HOLDS("a", "bindingConditions: [Attached], bindingFailureConditions: [Broken]"));
    report(&rig, "shared", REPORT("a", IS("Broken")));
    struct stored_pod *pod = rig_pod(rig.rig, "p", "cpu: 1", "", JOINS);
    pass_time(&rig, MINUTE);
    assert_refused(pod, "1 resourceclaim not available on the node");
    assert_string_equal(text_string(&rig.steps), "");
}

static void a_gang_waits_for_all_its_devices(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("", SLOW("a") SLOW("b"), "");
    for (const char *const *name = NAMES("g0", "g1"); *name; name++)
        put_device_pod(&rig, *name, ASK_ONE(""), in_gang(rig.rig, "g", 2, ""), "");
    settle_until(&rig, NULL);
    for (const char *const *second = NAMES(REPORT("b", IS("Broken")), REPORT("b", READY)); *second; second++) {
        report(&rig, "g0", REPORT("a", READY));
        pass_time(&rig, 5 * MINUTE);
        assert_places(rig.rig, "g", "- -");
        report(&rig, "g1", *second);
        pass_time(&rig, MINUTE);
    }
    assert_places(rig.rig, "g", "m m");
}

/* Berth's pod has chosen the device a when another claim is given `theirs`. */
static const struct conflict_row {
    const char *name, *devices, *claim, *theirs;
    const char *result; /* Other than r=a if the two do not go together. */
} conflict_rows[] = {
    { "the same device", "{name: a}, {name: z}", ASK_ONE(""), HOLDS("a", ""), "r=z" },
    { "admin access", "{name: a}, {name: z}", ASK_ONE(""), HOLDS("a", "adminAccess: true"), "r=a" },
    { "a share that fits", SHARED("a", "8", "") SHARED("z", "8", ""), ASK_ONE(MEMORY("4")), SHARE("a", "x", "4"),
      "r=a" },
    { "a share too many", SHARED("a", "8", "") SHARED("z", "8", ""), ASK_ONE(MEMORY("4")), SHARE("a", "x", "5"),
      "r=z" },
    { "the whole of a shared device", SHARED("a", "8", "") SHARED("z", "8", ""), ASK_ONE(MEMORY("4")), HOLDS("a", ""),
      "r=z" },
    { "a partition that fits", PART("a", "4") PART("b", "4") "{name: z}", ASK_ONE(""), HOLDS("b", ""), "r=a" },
    { "a partition that overlaps", PART("a", "4") PART("b", "5") "{name: z}", ASK_ONE(""), HOLDS("b", ""), "r=z" },
};

static void check_conflict_before_binding(void **state)
{
    const struct conflict_row *row = *state;
    for (const char *const *stage = NAMES("finalizers", "allocation", "Binding"); *stage; stage++) {
        cleanup_device_rig struct device_rig rig = rig_with("", row->devices, CHIP("8"));
        struct stored_pod *pod = put_device_pod(&rig, "p", row->claim, "", "");
        settle_until(&rig, *stage);
        put_allocated_claim(&rig, "theirs", row->theirs);
        pass_time(&rig, 5 * SECOND);
        assert_on(pod, "m");
        assert_string_equal(claim_devices(&rig, "p"), row->result);
        assert_false(has_event(&rig, "SchedulingCollision"));
    }
}

static void check_conflict_after_binding(void **state)
{
    const struct conflict_row *row = *state;
    cleanup_device_rig struct device_rig rig = rig_with("", row->devices, CHIP("8"));
    put_device_pod(&rig, "p", row->claim, "", "");
    settle_until(&rig, NULL);
    put_allocated_claim(&rig, "theirs", row->theirs);
    assert_int_equal(has_event(&rig, "SchedulingCollision p"), !string_equals(row->result, "r=a"));
}

/* The scheduler stops after both allocations are written, and before it has seen the other. */
static void check_conflict_across_a_restart(void **state)
{
    const struct conflict_row *row = *state;
    for (int backwards = 0; backwards < 2; backwards++) {
        cleanup_device_rig struct device_rig rig = rig_with("", row->devices, CHIP("8"));
        struct stored_pod *pod = put_device_pod(&rig, "p", row->claim, "", "");
        settle_until(&rig, "Binding");
        put_allocated_claim(&rig, "theirs", row->theirs);
        rig_restart(rig.rig, backwards);
        pass_time(&rig, 5 * SECOND);
        assert_on(pod, "m");
        assert_string_equal(claim_devices(&rig, "p"), row->result);
    }
}

#define MODEL(model)                                                                                             \
    "{name: " model                                                                                              \
    ", deviceClassName: gpu, selectors: [{cel: {expression: 'device.attributes[\"d.example\"].model == \"" model \
    "\"'}}]}, "
#define PREFERS(name, models) "{name: " name ", firstAvailable: [" models "]}, "

/* The other scores favour `idle` by a few points. */
static const struct score_row {
    const char *name;
    int minor;
    const char *busy, *idle, *claim, *node;
} score_rows[] = {
    { "no score in 1.34", 34, "a", "b", ASKS(PREFERS("r", MODEL("a") MODEL("b"))), "idle" },
    { "the earlier alternative", 35, "a", "b", ASKS(PREFERS("r", MODEL("a") MODEL("b"))), "busy" },
    { "the same alternative", 37, "b", "b", ASKS(PREFERS("r", MODEL("a") MODEL("b"))), "idle" },
    { "requests add up", 36, "bx", "az",
      ASKS(PREFERS("p", MODEL("a") MODEL("b")) PREFERS("q", MODEL("x") MODEL("w") MODEL("z"))), "busy" },
    { "a request counts once, whatever its count", 36, "a", "bb",
      ASKS(PREFERS("r", MODEL("a") "{name: two, deviceClassName: gpu, count: 2}")), "busy" },
};

static void check_score_row(void **state)
{
    const struct score_row *row = *state;
    cleanup_device_rig struct device_rig rig =
        device_rig_create("plugins: {score: {disabled: [{name: NodeResourcesBalancedAllocation}]}}");
    scheduler_follow_version(rig.rig->scheduler, row->minor);
    put_gpu_node(&rig, "busy", row->busy, "");
    put_gpu_node(&rig, "idle", row->idle, "");
    rig_resident(rig.rig, "resident", "busy", "cpu: 200m", "", "");
    struct stored_pod *pod = put_device_pod(&rig, "p", row->claim, "", "");
    settle_until(&rig, NULL);
    assert_on(pod, row->node);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(after_a_failure_the_pod_starts_afresh),
        cmocka_unit_test(the_wait_ends_after_the_binding_timeout),
        cmocka_unit_test(a_restart_does_not_put_the_timeout_off),
        cmocka_unit_test(a_pod_that_joins_waits_too),
        cmocka_unit_test(a_failed_claim_that_another_pod_has_reserved_is_kept),
        cmocka_unit_test(a_gang_waits_for_all_its_devices),
    };
    return run_rows(report_rows, check_report_row) + run_rows(conflict_rows, check_conflict_before_binding) +
           run_rows(conflict_rows, check_conflict_after_binding) +
           run_rows(conflict_rows, check_conflict_across_a_restart) + run_rows(score_rows, check_score_row) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
