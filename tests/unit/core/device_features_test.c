/* Which devices a claim gets, given taints, pools, partitions, per-device nodes, shares and distinctAttribute. */
#include "core/device_rig.h"
#include "core/device_texts.h"
#include "core/teams.h"

#define ON_M(devices) "nodeName: m, devices: [" devices "]"
#define PER_DEVICE(devices) "perDeviceNodeSelection: true, devices: [" devices "]"
#define TAINTED(effect) "{name: a, taints: [{key: k, value: v, effect: " effect "}]}, "
#define TOLERATES(toleration) "tolerations: [{" toleration "}], "
#define RULE(selector) selector "taint: {key: k, value: v, effect: NoExecute}"
#define AB "{name: a}, {name: b}"
#define HALVES CHIP("8") ON_M(PART("whole", "8") PART("left", "4") PART("right", "4"))
#define IN_RACK(rack) \
    "nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: In, values: [" rack "]}]}]}"
#define WITH_POLICY(policy) \
    ON_M("{name: a, allowMultipleAllocations: true, capacity: {memory: {value: 8Gi, requestPolicy: {" policy "}}}}")
#define VALUES WITH_POLICY("default: 2Gi, validValues: [2Gi, 4Gi]")
#define RANGE WITH_POLICY("default: 1Gi, validRange: {min: 1Gi, step: 2Gi, max: 6Gi}")
#define BUS(name, value) "{name: " name ", attributes: {bus: {" value "}}}, "
#define DISTINCT(more) ", constraints: [{distinctAttribute: d.example/bus, " more "}]"
#define LIST "{name: a, attributes: {bus: {ints: [1, 2]}}}, "
#define CONSUMES(amount) "\"consumedCapacity\":{\"memory\":\"" amount "\"}"
#define ONLY_M "\"matchFields\":[{\"key\":\"metadata.name\",\"operator\":\"In\",\"values\":[\"m\"]}]"

static const struct row {
    const char *name, *pool, *claim;
    const char *result;       /* NULL if it is refused. */
    const char *says, *lacks; /* Of the allocation, or of the refusal. */
    const char *held, *rule;  /* Another claim's results; the spec of a DeviceTaintRule. */
} rows[] = {
    { "the time is written", ON_M(AB), ASK_ONE(""), "r=a", .says = "\"allocationTimestamp\":\"2027-01-15T08:00:01Z\"" },

    { "NoSchedule bars", ON_M(TAINTED("NoSchedule")), ASK_ONE(""), .result = NULL },
    { "NoExecute bars", ON_M(TAINTED("NoExecute")), ASK_ONE(""), .result = NULL },
    { "None does not", ON_M(TAINTED("None")), ASK_ONE(""), .result = "r=a" },
    { "nor an unknown effect", ON_M(TAINTED("PreferNoSchedule")), ASK_ONE(""), .result = "r=a" },
    { "a toleration is copied", ON_M(TAINTED("NoExecute")),
      ASK_ONE(TOLERATES("key: k, value: v, tolerationSeconds: 0")), "r=a", .says = "\"tolerationSeconds\":0" },
    { "Exists with no key", ON_M(TAINTED("NoExecute")), ASK_ONE(TOLERATES("operator: Exists")), .result = "r=a" },
    { "Equal with no key", ON_M(TAINTED("NoExecute")), ASK_ONE(TOLERATES("operator: Equal, value: v")),
      .result = "r=a" },
    { "another value", ON_M(TAINTED("NoExecute")), ASK_ONE(TOLERATES("key: k, value: w")), .result = NULL },
    { "another key", ON_M(TAINTED("NoExecute")), ASK_ONE(TOLERATES("key: j, operator: Exists")), .result = NULL },
    { "another effect", ON_M(TAINTED("NoExecute")), ASK_ONE(TOLERATES("operator: Exists, effect: NoSchedule")),
      .result = NULL },
    { "admin access is barred too", ON_M(TAINTED("NoSchedule")), ASK_ONE("adminAccess: true"), .result = NULL },
    { "a barred device fails All", ON_M(TAINTED("NoSchedule") "{name: b}"), ASK_ONE(ALL), .result = NULL },
    { "the chosen alternative's tolerations", ON_M(TAINTED("NoSchedule")),
      ASKS("{name: r, firstAvailable: [{name: x, deviceClassName: gpu, " TOLERATES(
          "key: wrong, operator: Exists") "}, {name: z, deviceClassName: gpu, " TOLERATES("key: k, operator: "
                                                                                          "Exists") "}]}"),
      "r/z=a", "\"key\":\"k\"", .lacks = "wrong" },
    { "a rule for one device", ON_M(AB), ASK_ONE(""), "r=b", .rule = RULE("deviceSelector: {device: a}, ") },
    { "a rule needs every field to match", ON_M(AB), ASK_ONE(""), "r=a",
      .rule = RULE("deviceSelector: {device: a, pool: other}, ") },
    { "a rule for another driver", ON_M(AB), ASK_ONE(""), "r=a",
      .rule = RULE("deviceSelector: {driver: e.example}, ") },
    { "an empty selector taints all", ON_M(AB), ASK_ONE(""), NULL, .rule = RULE("deviceSelector: {}, ") },
    { "and so does none", ON_M(AB), ASK_ONE(""), NULL, .rule = RULE("") },
    { "a rule by class", ON_M(AB), ASK_ONE(""), NULL, .rule = RULE("deviceSelector: {deviceClassName: gpu}, ") },
    { "a rule by expression", ON_M(BUS("a", "int: 0") BUS("b", "int: 1")), ASK_ONE(""), "r=b",
      .rule =
          RULE("deviceSelector: {selectors: [{cel: {expression: 'device.attributes[\"d.example\"].bus == 0'}}]}, ") },
    { "a rule can be tolerated", ON_M(AB), ASK_ONE(TOLERATES("key: k, value: v")), "r=a", .rule = RULE("") },

    { "the whole leaves no half", HALVES, ASK_ONE(""), NULL, .held = HOLDS("whole", "") },
    { "a half leaves the other", HALVES, ASK_ONE(""), "r=right", .held = HOLDS("left", "") },
    { "backtracking leaves no charge", HALVES, ASK_ONE("count: 2"), .result = "r=left r=right" },
    { "nor across requests", HALVES, ASKS(ASK("p", "") ASK("q", "")), .result = "p=left q=right" },
    { "All would overdraw", HALVES, ASK_ONE(ALL), .result = NULL },
    { "written admin access is not charged", HALVES, ASK_ONE(""), "r=whole",
      .held = HOLDS("left", "adminAccess: true") },
    { "admin access must fit", CHIP("8") ON_M(PART("a", "8") PART("b", "8")), ASK_ONE("adminAccess: true, count: 2"),
      .result = NULL },
    { "a device out of reach is charged",
      CHIP("8") PER_DEVICE("{name: a, nodeName: far, " DRAWS("5") "}, {name: b, nodeName: m, " DRAWS("4") "}"),
      ASK_ONE(""), NULL, .held = HOLDS("a", "") },
    { "another driver's pool of that name is not", HALVES, ASK_ONE(""), "r=whole",
      .held = "{request: r, driver: e.example, pool: pool, device: left}" },
    { "counters in thousandths", CHIP("1") ON_M(PART("a", "600m") PART("b", "500m") PART("c", "400m")),
      ASK_ONE("count: 2"), .result = "r=a r=c" },
    { "a shared partition is charged once", CHIP("8") ON_M(SHARED("a", "9", DRAWS("4")) PART("b", "4")),
      ASK_ONE("count: 1"), "r=b", .held = SHARE("a", "x", "1") SHARE("a", "z", "1") },
    { "also for one more share", CHIP("8") ON_M(SHARED("a", "9", DRAWS("8"))), ASK_ONE(MEMORY("1")), "r=a",
      .held = SHARE("a", "x", "1") },
    { "also within one search", CHIP("8") ON_M(SHARED("a", "9", DRAWS("8"))),
      ASKS(ASK("p", MEMORY("1")) ASK("q", MEMORY("1"))), .result = "p=a q=a" },
    { "but it is charged", CHIP("8") ON_M(SHARED("a", "1", DRAWS("8")) PART("b", "1")), ASK_ONE(""), NULL,
      .held = SHARE("a", "x", "1") },

    { "a device for this node", PER_DEVICE("{name: a, nodeName: far}, {name: b, nodeName: m}"), ASK_ONE(""), "r=b",
      .says = ONLY_M },
    { "All is what the node reaches", PER_DEVICE("{name: a, " IN_RACK("z") "}, {name: b, allNodes: true}"),
      ASK_ONE(ALL), "r=b", .lacks = "nodeSelector" },
    { "selectors are merged without repeats",
      PER_DEVICE("{name: a, " IN_RACK("x") "}, {name: b, " IN_RACK("x, z") "}, {name: c, " IN_RACK("x") "}"),
      ASK_ONE(ALL), "r=a r=b r=c",
      .says = "[{\"key\":\"rack\",\"operator\":\"In\",\"values\":[\"x\"]},{\"key\":\"rack\",\"operator\":\"In\","
              "\"values\":[\"x\",\"z\"]}]" },
    { "a node's name outdoes them", PER_DEVICE("{name: a, " IN_RACK("x") "}, {name: b, nodeName: m}"), ASK_ONE(ALL),
      "r=a r=b", ONLY_M, .lacks = "rack" },
    { "and so does bindsToNode", "allNodes: true, devices: [{name: a, bindsToNode: true}]", ASK_ONE(""), "r=a",
      .says = ONLY_M },

    { "a share", ON_M(SHARED("a", "8Gi", "")), ASK_ONE(MEMORY("3Gi")), "r=a", CONSUMES("3Gi"),
      .held = SHARE("a", "x", "5Gi") },
    { "one too large", ON_M(SHARED("a", "8Gi", "")), ASK_ONE(MEMORY("4Gi")), NULL, .held = SHARE("a", "x", "5Gi") },
    { "unasked, it is the whole", ON_M(SHARED("a", "8Gi", "")), ASK_ONE(""), "r=a", .says = CONSUMES("8Gi") },
    { "or the default", VALUES, ASK_ONE(""), "r=a", .says = CONSUMES("2Gi") },
    { "the next valid value", VALUES, ASK_ONE(MEMORY("3Gi")), "r=a", .says = CONSUMES("4Gi") },
    { "above every valid value", VALUES, ASK_ONE(MEMORY("5Gi")), .result = NULL },
    { "the range's minimum", RANGE, ASK_ONE(MEMORY("1Mi")), "r=a", .says = CONSUMES("1Gi") },
    { "steps start at the minimum", RANGE, ASK_ONE(MEMORY("2G")), "r=a", .says = CONSUMES("3Gi") },
    { "a step above the maximum", RANGE, ASK_ONE(MEMORY("6Gi")), .result = NULL },
    { "the rounded amount must fit", RANGE, ASK_ONE(MEMORY("2Gi")), NULL, .held = SHARE("a", "x", "6Gi") },
    { "a capacity that it lacks", ON_M(SHARED("a", "8", "")), ASK_ONE("capacity: {requests: {cores: 1}}"),
      .result = NULL },
    { "names are compared as written", ON_M(SHARED("a", "8", "")),
      ASK_ONE("capacity: {requests: {d.example/memory: 1}}"), .result = NULL },
    { "two requests share a device", ON_M(SHARED("a", "8", "") SHARED("b", "8", "")),
      ASKS(ASK("p", MEMORY("4")) ASK("q", MEMORY("4")) ASK("r", MEMORY("1"))), .result = "p=a q=a r=b" },
    { "one request does not", ON_M(SHARED("a", "8", "")), ASK_ONE("count: 2, " MEMORY("1")), .result = NULL },
    { "an earlier share moves", ON_M(SHARED("a", "8", "") SHARED("b", "4", "")),
      ASKS(ASK("p", MEMORY("4")) ASK("q", MEMORY("8"))), .result = "p=b q=a" },
    { "otherwise amounts only filter",
      ON_M("{name: a, capacity: {memory: {value: 1}}}, {name: b, capacity: {memory: {value: 8}}}"),
      ASK_ONE(MEMORY("2")), "r=b", .lacks = "consumedCapacity" },
    { "no shareID holds the whole", ON_M(SHARED("a", "8", "")), ASK_ONE(MEMORY("1")), NULL, .held = HOLDS("a", "") },
    { "a share holds what is no longer shared", ON_M("{name: a}"), ASK_ONE(""), NULL, .held = SHARE("a", "x", "1") },
    { "All leaves out what lacks the capacity", ON_M("{name: a}, " SHARED("b", "1", "") SHARED("c", "8", "")),
      ASK_ONE(ALL MEMORY("2")), .result = "r=c" },
    { "a selector can ask for sharing", ON_M("{name: a}, " SHARED("b", "8", "")),
      ASK_ONE("selectors: [{cel: {expression: device.allowMultipleAllocations}}]"), "r=b", .says = "shareID" },

    { "distinct values", ON_M(BUS("a", "int: 0") BUS("b", "int: 1") BUS("c", "int: 0") BUS("d", "int: 2")),
      ASK_ONE("count: 3") DISTINCT(""), .result = "r=a r=b r=d" },
    { "equal strings", ON_M(BUS("a", "string: x") BUS("b", "string: x")), ASK_ONE("count: 2") DISTINCT(""),
      .result = NULL },
    { "types differ", ON_M(BUS("a", "int: 1") BUS("b", "bool: true")), ASK_ONE("count: 2") DISTINCT(""),
      .result = "r=a r=b" },
    { "each must have it", ON_M("{name: a}, " BUS("b", "int: 1")), ASK_ONE("") DISTINCT(""), .result = "r=b" },
    { "it keeps shares apart",
      ON_M(SHARED("a", "8", "attributes: {bus: {int: 0}}") SHARED("b", "8", "attributes: {bus: {int: 1}}")),
      ASKS(ASK("p", MEMORY("1")) ASK("q", MEMORY("1"))) DISTINCT(""), .result = "p=a q=b" },
    { "only for the requests that it names", ON_M(BUS("a", "int: 0") BUS("b", "int: 0") BUS("c", "int: 1")),
      ASKS(ASK("p", "") ASK("q", "count: 2")) DISTINCT("requests: [q]"), .result = "p=a q=b q=c" },

    { "an unsupported device is passed over", ON_M(LIST "{name: b}"), ASK_ONE(""), .result = "r=b" },
    { "it fails All", ON_M(LIST "{name: b}"), ASK_ONE(ALL), NULL,
      .says = "attributes that are lists, which Berth does not support" },
    { "a device that uses the node's memory", ON_M("{name: a, nodeAllocatableResourceMappings: {memory: {}}}"),
      ASK_ONE(""), NULL, .says = "nodeAllocatableResourceMappings, which Berth does not support" },
    { "the same under its later name", ON_M("{name: a, nodeAllocatableResources: {memory: {}}}"), ASK_ONE(""), NULL,
      .says = "nodeAllocatableResources, which Berth does not support" },
    { "compatibility groups",
      CHIP("8") ON_M("{name: a, consumesCounters: [{counterSet: chip, compatibilityGroups: [g]}]}"), ASK_ONE(""), NULL,
      .says = "compatibilityGroups, which Berth does not support" },
    { "derived attributes", ON_M(AB), ASK_ONE("derivedAttributes: [{}]"), NULL,
      .says = "derivedAttributes, which Berth does not support" },
};

static struct device_rig rig_with(const char *pool)
{
    struct device_rig rig = device_rig_create("");
    rig_node(rig.rig, "m", "cpu: 8", "rack: x", "");
    put_pool(&rig, "pool", pool);
    return rig;
}

static void check_row(void **state)
{
    const struct row *row = *state;
    cleanup_device_rig struct device_rig rig = rig_with(row->pool);
    if (row->held)
        put_allocated_claim(&rig, "other", row->held);
    if (row->rule)
        rig_put(rig.rig, KIND_DEVICE_TAINT_RULE, "{metadata: {name: rule}, spec: {%s}}", row->rule);
    struct stored_pod *pod = put_device_pod(&rig, "p", row->claim, "", "");
    settle_until(&rig, NULL);
    assert_string_equal(claim_devices(&rig, "p"), string_or(row->result, ""));
    if (!row->result) {
        assert_refused(pod, string_or(row->says, "1 cannot allocate all claims"));
        return;
    }
    assert_on(pod, "m");
    const char *allocation = claim_named(&rig, "p")->allocation;
    assert_contains(allocation, string_or(row->says, ""));
    assert_false(row->lacks && strstr(allocation, row->lacks));
}

#define INVALID "1 invalid resource pools were encountered"

/* The pool `pool` says that it has two slices. The pool `spare` comes after it. */
static const struct pool_row {
    const char *name;
    int minor;
    const char *first, *second, *spare, *claim;
    const char *result, *refusal;
} pool_rows[] = {
    { "incomplete", 34, ON_M(AB), NULL, NULL, ASK_ONE(""), NULL, "1 cannot allocate all claims" },
    { "incomplete, with another", 37, ON_M(AB), NULL, ON_M("{name: s}"), ASK_ONE(""), "r=s", NULL },
    { "incomplete, for All", 37, ON_M(AB), NULL, ON_M("{name: s}"), ASK_ONE(ALL), NULL, "is currently being updated" },
    { "completed by another node's slice", 35, ON_M(AB), "nodeName: far, devices: [{name: c}]", NULL, ASK_ONE(ALL),
      "r=a r=b", NULL },
    { "a repeated device, in 1.34", 34, ON_M(AB), ON_M("{name: a}"), NULL, ASK_ONE(""), NULL,
      "pool pool is invalid: duplicate device name a" },
    { "a repeated device", 35, ON_M(AB), ON_M("{name: a}"), NULL, ASK_ONE(""), NULL, INVALID },
    { "an invalid pool is skipped", 35, ON_M(AB), ON_M("{name: a}"), ON_M("{name: s}"), ASK_ONE(""), "r=s", NULL },
    { "but not for All", 35, ON_M(AB), ON_M("{name: a}"), ON_M("{name: s}"), ASK_ONE(ALL), NULL,
      "asks for all devices, but resource pool d.example/pool is currently invalid" },
    { "a repeated counter set", 35, HALVES, CHIP("8") "nodeName: m", NULL, ASK_ONE(""), NULL, INVALID },
    { "a counter that is lacking", 35, ON_M(PART("a", "1")),
      "nodeName: m, sharedCounters: [{name: chip, counters: {cores: {value: 1}}}]", NULL, ASK_ONE(""), NULL, INVALID },
    { "counters in a slice for other nodes", 35, ON_M(PART("a", "8") PART("b", "4") PART("c", "4")),
      CHIP("8") "nodeName: far", NULL, ASK_ONE("count: 2"), "r=b r=c", NULL },
    { "pools are tried by name", 36, ON_M(AB), ON_M(""), ON_M("{name: s}"), ASK_ONE(""), "r=a", NULL },
    { "those with binding conditions last", 36, ON_M(AB), ON_M("{name: c, bindingConditions: [Ready]}"),
      ON_M("{name: s}"), ASK_ONE(""), "r=s", NULL },
};

static void put_half_of_pool(struct device_rig *rig, const char *name, const char *more)
{
    if (more)
        rig_put(rig->rig, KIND_RESOURCE_SLICE,
                "{metadata: {name: %s}, spec: {driver: d.example, pool: {name: pool, resourceSliceCount: 2}, %s}}",
                name, more);
}

static void check_pool_row(void **state)
{
    const struct pool_row *row = *state;
    cleanup_device_rig struct device_rig rig = device_rig_create("");
    scheduler_follow_version(rig.rig->scheduler, row->minor);
    rig_node(rig.rig, "m", "cpu: 4", "", "");
    put_half_of_pool(&rig, "first", row->first);
    put_half_of_pool(&rig, "second", row->second);
    if (row->spare)
        put_pool(&rig, "spare", row->spare);
    struct stored_pod *pod = put_device_pod(&rig, "p", row->claim, "", "");
    settle_until(&rig, NULL);
    assert_string_equal(claim_devices(&rig, "p"), string_or(row->result, ""));
    if (row->refusal)
        assert_refused(pod, row->refusal);
}

static void counters_that_grow_in_another_nodes_slice_wake_the_pod(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = device_rig_create("");
    rig_node(rig.rig, "m", "cpu: 4", "", "");
    put_half_of_pool(&rig, "first", ON_M(PART("a", "8")));
    struct stored_pod *pod = put_device_pod(&rig, "p", ASK_ONE(""), "", "");
    for (const char *const *each = NAMES(CHIP("4") "nodeName: far", CHIP("8") "nodeName: far"); *each; each++) {
        pass_time(&rig, 10 * SECOND);
        assert_refused(pod, "cannot allocate");
        put_half_of_pool(&rig, "second", *each);
    }
    pass_time(&rig, 10 * SECOND);
    assert_on(pod, "m");
}

static void a_rule_counts_from_when_it_comes_until_it_goes(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with(ON_M(AB));
    put_claim(&rig, "shared", ASK_ONE(""));
    rig_pod(rig.rig, "first", "", "", "resourceClaims: [{name: c, resourceClaimName: shared}]");
    settle_until(&rig, NULL);
    rig_put(rig.rig, KIND_DEVICE_TAINT_RULE, "{metadata: {name: rule}, spec: {" RULE("") "}}");
    struct stored_pod *joins =
        rig_pod(rig.rig, "joins", "", "", "resourceClaims: [{name: c, resourceClaimName: shared}]");
    struct stored_pod *pod = put_device_pod(&rig, "p", ASK_ONE(""), "", "");
    settle_until(&rig, NULL);
    assert_on(joins, "m"); /* An allocation is not checked again. */
    assert_refused(pod, "cannot allocate");
    assert_contains(text_string(&rig.rig->events), "tainted");
    rig_delete(rig.rig, KIND_DEVICE_TAINT_RULE, NULL, "rule");
    pass_time(&rig, 2 * SECOND);
    assert_on(pod, "m");
}

static void each_share_has_its_own_id_and_frees_its_capacity(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with(ON_M(SHARED("a", "8", "")));
    for (const char *const *name = NAMES("p0", "p1", "p2"); *name; name++)
        put_device_pod(&rig, *name, ASK_ONE(MEMORY("4")), "", "");
    settle_until(&rig, NULL);
    assert_places(rig.rig, "p", "m m -");
    assert_string_not_equal(claim_named(&rig, "p0")->allocation, claim_named(&rig, "p1")->allocation);
    rig_delete_pod(rig.rig, named(rig.rig, "p0"));
    allocate_claim(&rig, claim_named(&rig, "p0"), "m", NULL, NULL);
    pass_time(&rig, 2 * SECOND);
    assert_places(rig.rig, "p", "m m");
    assert_null(strstr(text_string(&rig.rig->events), "SchedulingCollision"));
}

static void a_search_that_times_out_is_an_error_from_1_36(UNUSED void **state)
{
    cleanup_text struct text pool = { 0 };
    text_add(&pool, "nodeName: m, devices: [");
    for (int i = 0; i < 64; i++)
        text_printf(&pool, BUS("gpu%d", "int: %d"), i, i);
    text_add(&pool, "]");
    for (int minor = 35; minor <= 36; minor++) {
        cleanup_device_rig struct device_rig rig = rig_with(pool.bytes);
        scheduler_follow_version(rig.rig->scheduler, minor);
        struct stored_pod *pod =
            put_device_pod(&rig, "p",
                           ASKS(ASK("p", "count: 20") ASK(
                               "q", "count: 2")) ", constraints: [{requests: [q], matchAttribute: d.example/bus}]",
                           "", "");
        settle_until(&rig, NULL);
        assert_refused(pod, minor == 36 ? "node m: timed out trying to allocate devices" : "1 timed out");
        assert_string_equal(pod->reason, minor == 36 ? "SchedulerError" : "Unschedulable");
    }
}

/* Each has room for two pods. */
static const struct scarce_row {
    const char *name, *pool, *claim;
} scarce_rows[] = {
    { "counters", CHIP("8") ON_M(PART("a", "4") PART("b", "4") PART("c", "4")), ASK_ONE("") },
    { "shares", ON_M(SHARED("a", "8", "")), ASK_ONE(MEMORY("4")) },
    { "shares of partitions", CHIP("8") ON_M(SHARED("a", "8", DRAWS("8")) SHARED("b", "8", DRAWS("8"))),
      ASK_ONE(MEMORY("4")) },
};

static void add_members(struct device_rig *rig, const char *claim, int size)
{
    for (int i = 0; i < size; i++)
        put_device_pod(rig, arena_printf(&rig->rig->arena, "g%d", i), claim, in_gang(rig->rig, "g", size, ""), "");
}

static void check_gang_that_is_too_large(void **state)
{
    const struct scarce_row *row = *state;
    cleanup_device_rig struct device_rig rig = rig_with(row->pool);
    add_members(&rig, row->claim, 3);
    settle_until(&rig, NULL);
    assert_refused(named(rig.rig, "g0"), "2 of 3 pods would fit");
    assert_string_equal(text_string(&rig.steps), "");
    put_device_pod(&rig, "p0", row->claim, "", "");
    put_device_pod(&rig, "p1", row->claim, "", "");
    settle_until(&rig, NULL);
    assert_places(rig.rig, "p", "m m");
}

static void check_gang_with_a_failed_write(void **state)
{
    const struct scarce_row *row = *state;
    cleanup_device_rig struct device_rig rig = rig_with(row->pool);
    add_members(&rig, row->claim, 2);
    settle_until(&rig, "allocation");
    struct action *first = rig_take(rig.rig, ACTION_REQUEST);
    rig_answer(first, apply_claim_patch(&rig, first));
    settle_until(&rig, "allocation");
    rig_answer(rig_take(rig.rig, ACTION_REQUEST), 403);
    settle_until(&rig, NULL);
    assert_places(rig.rig, "g", "- -");
    for (size_t i = 0; i < rig.n_claims; i++)
        assert_false(rig.claims[i].allocation || rig.claims[i].has_finalizer);
    pass_time(&rig, 3 * SECOND);
    assert_places(rig.rig, "g", "m m");
}

static void check_nominee(void **state)
{
    const struct scarce_row *row = *state;
    cleanup_device_rig struct device_rig rig = rig_with(row->pool);
    struct stored_pod *victim = rig_resident(rig.rig, "victim", "m", "cpu: 4", "", "");
    struct stored_pod *high = put_device_pod(&rig, "high", row->claim, "",
                                             "priority: 5, containers: [{name: c, resources: {requests: {cpu: 5}}}]");
    pass_time(&rig, 2 * SECOND);
    assert_string_equal(high->nominated, "m");
    for (const char *const *name = NAMES("p0", "p1"); *name; name++)
        put_device_pod(&rig, *name, row->claim, "", "containers: [{name: c}]");
    pass_time(&rig, 2 * SECOND);
    assert_places(rig.rig, "p", "m -");
    rig_delete_pod(rig.rig, victim);
    pass_time(&rig, 2 * SECOND);
    assert_on(high, "m");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_that_grow_in_another_nodes_slice_wake_the_pod),
        cmocka_unit_test(a_rule_counts_from_when_it_comes_until_it_goes),
        cmocka_unit_test(each_share_has_its_own_id_and_frees_its_capacity),
        cmocka_unit_test(a_search_that_times_out_is_an_error_from_1_36),
    };
    return run_rows(rows, check_row) + run_rows(pool_rows, check_pool_row) +
           run_rows(scarce_rows, check_gang_that_is_too_large) + run_rows(scarce_rows, check_gang_with_a_failed_write) +
           run_rows(scarce_rows, check_nominee) + cmocka_run_group_tests(tests, NULL, NULL);
}
