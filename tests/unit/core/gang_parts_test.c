/* Roles, subgroups, and topology in several levels. */
#include "core/teams.h"

#define HARD(tier) "networkTopology: {mode: hard, highestTierAllowed: " #tier "}"
#define STAGES(minimum, more) \
    "subGroupPolicy: [{name: stage, matchLabelKeys: [stage], subGroupSize: 2, minSubGroups: " #minimum ", " more "}]"
#define ROLES "minMember: 3, minTaskMember: {ps: 1, worker: 2}"
#define IN_CPU_POOL "nodeSelector: {pool: cpu}"

static void put_group(struct rig *rig, const char *spec)
{
    rig_put(rig, KIND_VOLCANO_POD_GROUP, "{metadata: {name: g}, spec: {%s}}", spec);
}

/* They are named after their role, take one GPU each, and have it as their label `stage` too. */
static void add_members(struct rig *rig, const char *role, int first, int end, const char *spec)
{
    const char *metadata = arena_printf(
        &rig->arena, "labels: {stage: %s}, annotations: {scheduling.k8s.io/group-name: g, volcano.sh/task-spec: %s}",
        role, role);
    for (int i = first; i < end; i++)
        gpu_pod(rig, arena_printf(&rig->arena, "%s%d", role, i), NULL, 1, metadata, spec);
}

static void put_hyper_node(struct rig *rig, const char *name, int tier, const char *type, const char *selector)
{
    rig_put(rig, KIND_HYPER_NODE,
            "{metadata: {name: %s}, spec: {tier: %d, tierName: t%d, members: [{type: %s, selector: {%s}}]}}", name,
            tier, tier, type, selector);
}

/* With "21", block x has the racks x0 and x1, with the nodes x00, x01 and x10. Each node has one GPU. */
static void add_block(struct rig *rig, const char *block, const char *sizes)
{
    for (int i = 0; sizes[i]; i++) {
        const char *rack = arena_printf(&rig->arena, "%s%d", block, i);
        for (int n = 0; n < sizes[i] - '0'; n++)
            gpu_node(rig, arena_printf(&rig->arena, "%s%d", rack, n), 1,
                     arena_printf(&rig->arena, "block: %s, rack: %s, row: r%d", block, rack, i));
        put_hyper_node(rig, rack, 1, "Node",
                       arena_printf(&rig->arena,
                                    i % 2 ? "labelMatch: {matchLabels: {rack: %s}}" : "regexMatch: {pattern: '^%s'}",
                                    rack));
    }
    put_hyper_node(rig, block, 2, "HyperNode", arena_printf(&rig->arena, "regexMatch: {pattern: '^%s.$'}", block));
}

static void pass_backoff(struct rig *rig)
{
    rig_pass(rig, 15 * SECOND);
}

/* The start that the names of their nodes share, which is their rack or block. */
static const char *domain(struct rig *rig, const char *prefix)
{
    const char *nodes = places(rig, prefix);
    size_t length = strcspn(nodes, " ");
    for (const char *next = nodes; (next = strchr(next, ' ')); next++)
        while (strncmp(nodes, next + 1, length) != 0)
            length--;
    return arena_strndup(&rig->arena, nodes, length);
}

#define assert_within(rig, prefix, name) assert_string_equal(domain((rig), (prefix)), (name))

static void each_role_has_its_minimum(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 4, "");
    put_group(rig, ROLES);
    add_members(rig, "worker", 0, 4, "priority: 5");
    pass_backoff(rig);
    assert_refused(named(rig, "worker0"), "it has 0 of the 1 pods of role \"ps\" that must start together");
    add_members(rig, "ps", 0, 1, IN_CPU_POOL);
    pass_backoff(rig);
    assert_refused(named(rig, "worker0"), "2 of 3 pods would fit");
    gpu_node(rig, "cpu", 1, "pool: cpu");
    pass_backoff(rig);
    assert_places(rig, "", "m m m m cpu");
}

static void minimums_that_exceed_the_total_are_ignored(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 4, "");
    put_group(rig, "minMember: 2, minTaskMember: {ps: 1, worker: 2}");
    add_members(rig, "worker", 0, 2, "");
    pass_backoff(rig);
    assert_places(rig, "", "m m");
}

static struct rig *with_running_roles(void)
{
    struct rig *rig = rig_create("");
    gpu_node(rig, "m", 4, "");
    put_group(rig, ROLES);
    add_members(rig, "ps", 0, 1, "priority: 0");
    add_members(rig, "worker", 0, 3, "priority: 1");
    pass_backoff(rig);
    assert_places(rig, "", "m m m m");
    return rig;
}

static void a_preemptor_leaves_each_role_its_minimum(UNUSED void **state)
{
    cleanup_rig struct rig *rig = with_running_roles();
    gpu_pod(rig, "urgent", NULL, 1, "", "priority: 9");
    pass_backoff(rig);
    assert_contains(reap(rig), "worker");
}

static void room_is_kept_for_a_role_that_lost_its_member(UNUSED void **state)
{
    cleanup_rig struct rig *rig = with_running_roles();
    rig_delete_pod(rig, named(rig, "ps0"));
    struct stored_pod *other = gpu_pod(rig, "other", NULL, 1, "", "priority: 0");
    rig_pass(rig, SECOND);
    assert_null(other->node);
    pass_backoff(rig);
    assert_on(other, "m");
}

static void the_lowest_tier_that_fits_is_taken(UNUSED void **state)
{
    static const char *const cases[][3] = {
        { "minMember: 3, " HARD(2), "\3", "z1" },
        { "minMember: 4, " HARD(2), "\4", "x" },
        { "minMember: 3, networkTopology: {highestTierName: t1}", "\3", "z1" },
        { "minMember: 4, networkTopology: {mode: soft, highestTierAllowed: 1}", "\4", "x" },
        { "minMember: 4, " HARD(1), "\4", "-" },
        { "minMember: 2, " HARD(2), "\5", "z" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        cleanup_rig struct rig *rig = rig_create("");
        add_block(rig, "x", "22");
        add_block(rig, "z", "23");
        put_group(rig, cases[i][0]);
        add_members(rig, "w", 0, *cases[i][1], "");
        pass_backoff(rig);
        assert_within(rig, "w", cases[i][2]);
    }
}

static void later_members_stay_under_the_hyper_node_as_it_changes(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    add_block(rig, "x", "21");
    put_group(rig, "minMember: 2, " HARD(1));
    add_members(rig, "w", 0, 3, "");
    pass_backoff(rig);
    assert_refused(named(rig, "w2"), "outside the gang's tier-1 HyperNode=x0");
    put_hyper_node(rig, "x0", 1, "Node", "regexMatch: {pattern: x}");
    pass_backoff(rig);
    assert_on(named(rig, "w2"), "x10");
}

static void a_gang_says_what_is_wrong_with_the_hyper_nodes(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 2, "");
    put_group(rig, "minMember: 2, " HARD(2));
    add_members(rig, "w", 0, 2, "");
    pass_backoff(rig);
    assert_refused(named(rig, "w0"), "there is no HyperNode");
    put_hyper_node(rig, "a", 3, "HyperNode", "exactMatch: {name: b}");
    pass_backoff(rig);
    assert_refused(named(rig, "w0"), "no HyperNode has a tier of 2 or lower");
    put_hyper_node(rig, "b", 2, "HyperNode", "exactMatch: {name: a}");
    put_hyper_node(rig, "c", 1, "Node", "regexMatch: {pattern: '('}");
    pass_backoff(rig);
    assert_refused(named(rig, "w0"), "No node is in a tier-2 HyperNode. HyperNode c is left out for its pattern");
    scheduler_view_unavailable(rig->scheduler, KIND_HYPER_NODE, "it is forbidden", true);
    put_hyper_node(rig, "c", 1, "Node", "exactMatch: {name: m}");
    pass_backoff(rig);
    assert_refused(named(rig, "w0"), "its network topology is hard, but it is forbidden");
    scheduler_view_current(rig->scheduler, KIND_HYPER_NODE);
    pass_backoff(rig);
    assert_places(rig, "w", "m m");
}

static void costly_patterns_are_matched_in_slices(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    for (int i = 0; i < 40; i++)
        gpu_node(rig, arena_printf(&rig->arena, "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa%d", i), 1, "");
    put_hyper_node(rig, "rack", 1, "Node", "regexMatch: {pattern: '^(a|aa)*(b|1)$|a2$'}");
    put_group(rig, "minMember: 2, " HARD(1));
    add_members(rig, "w", 0, 2, "");
    int64_t before = rig->cache->work;
    rig_decide(rig);
    assert_in_range(rig->cache->work - before, WORK_MILLISECOND, 15 * WORK_MILLISECOND);
    pass_backoff(rig);
    assert_started(rig, "w");
}

static void annotations_name_tiers_and_levels(UNUSED void **state)
{
    static const char *const cases[][2] = {
        { "volcano.sh/network-topology-mode: hard, volcano.sh/network-topology-highest-tier: '1'", "-" },
        { "volcano.sh/network-topology-mode: hard, volcano.sh/network-topology-highest-tier: '2'", "z" },
        { "volcano.sh/network-topology-highest-tier: near", "-" },
        { "berth/preferred-topology: 'block, rack'", "z" },
        { "berth/required-topology: 'block,row'", "-" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        cleanup_rig struct rig *rig = rig_create("");
        add_block(rig, "x", "2");
        add_block(rig, "z", "21");
        add_gang(rig, "w", 3, 1, arena_printf(&rig->arena, "annotations: {%s}", cases[i][0]), "");
        pass_backoff(rig);
        assert_within(rig, "w", cases[i][1]);
    }
}

static void one_role_keeps_to_a_rack(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    add_block(rig, "x", "2232");
    gpu_node(rig, "cpu", 1, "pool: cpu");
    gpu_pod(rig, "launcher", NULL, 1, in_gang(rig, "g", 4, ""), IN_CPU_POOL);
    const char *worker = in_gang(rig, "g", 4, "annotations: {berth/role-required-topology: rack}");
    for (int i = 0; i < 3; i++)
        gpu_pod(rig, arena_printf(&rig->arena, "w%d", i), NULL, 1, worker, "");
    pass_backoff(rig);
    assert_places(rig, "launcher", "cpu");
    assert_within(rig, "w", "x2");
    struct stored_pod *later = gpu_pod(rig, "later", NULL, 1, worker, "");
    pass_backoff(rig);
    assert_refused(later, "outside role default's rack=x2");
}

static void add_stages(struct rig *rig, const char *spec)
{
    add_members(rig, "a", 0, 2, spec);
    add_members(rig, "b", 0, 2, spec);
    pass_backoff(rig);
}

static void assert_stages_in_racks_of(struct rig *rig, char block)
{
    assert_int_equal(*domain(rig, "a"), block);
    assert_int_equal(*domain(rig, "b"), block);
    assert_int_equal(strlen(domain(rig, "a")), 2);
    assert_int_equal(strlen(domain(rig, "b")), 2);
}

static void subgroups_have_racks_within_one_block(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    add_block(rig, "x", "31");
    add_block(rig, "z", "2211");
    struct stored_pod *busy = gpu_pod(rig, "other", "z11", 1, "", "");
    put_group(rig, "minMember: 4, " HARD(2) ", " STAGES(2, HARD(1)));
    add_stages(rig, "");
    assert_refused(named(rig, "a0"), "too little room for subgroup stage/b");
    rig_delete_pod(rig, busy);
    pass_backoff(rig);
    assert_stages_in_racks_of(rig, 'z');
}

static void subgroups_preempt_and_hold_within_racks(UNUSED void **state)
{
    for (int priority = 0; priority < 2; priority++) {
        cleanup_rig struct rig *rig = rig_create("");
        add_block(rig, "x", "12121");
        gpu_pod(rig, "other", "x31", 1, "", "priority: 0");
        put_group(rig, "minMember: 4, " STAGES(2, HARD(1)));
        add_stages(rig, priority ? "priority: 1" : "priority: 0");
        if (priority == 0) {
            rig_pass(rig, 3 * MINUTE);
            assert_refused(named(rig, "a0"), "It holds the room");
            rig_delete_pod(rig, named(rig, "other"));
        }
        assert_string_equal(reap(rig), priority ? "other" : "");
        pass_backoff(rig);
        assert_stages_in_racks_of(rig, 'x');
    }
}

static void further_subgroups_start_whole(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 3, "");
    put_group(rig, "minMember: 1, " STAGES(1, ""));
    add_members(rig, "a", 0, 1, "");
    pass_backoff(rig);
    assert_refused(named(rig, "a0"), "it has 0 of the 1 subgroups \"stage\", of 2 pods each,");
    add_members(rig, "b", 0, 2, "");
    pass_backoff(rig);
    assert_places(rig, "", "- m m");
    assert_refused(named(rig, "a0"), "gang default/g, subgroup stage/a is waiting for more pods: it has 1 of the 2");
    add_members(rig, "a", 1, 2, "");
    pass_backoff(rig);
    assert_refused(named(rig, "a0"), "subgroup stage/a: 1 of 2 pods would fit");
    gpu_node(rig, "m", 4, "");
    pass_backoff(rig);
    assert_places(rig, "", "m m m m");
}

static void a_subgroup_that_cannot_start_gives_way_to_another(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 5, "");
    add_members(rig, "a", 0, 1, "");
    add_members(rig, "a", 1, 2, IN_CPU_POOL);
    add_members(rig, "b", 0, 2, "");
    add_members(rig, "c", 0, 2, "");
    put_group(rig, "minMember: 3, " STAGES(0, ""));
    pass_backoff(rig);
    assert_places(rig, "", "- - m m m m");
}

static void many_subgroups_are_placed_without_a_search(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    add_block(rig, "x", "1323132313");
    add_block(rig, "z", "2222222222");
    put_group(rig, "minMember: 34, " STAGES(17, HARD(1)));
    for (int i = 0; i < 17; i++)
        add_members(rig, arena_printf(&rig->arena, "s%c", 'a' + i), 0, 2, "");
    int64_t before = rig->cache->work;
    pass_backoff(rig);
    assert_started(rig, "s");
    assert_in_range(rig->cache->work - before, 0, 5 * WORK_MILLISECOND);
}

static void too_few_racks_need_no_search_either(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    add_block(rig, "x", "33333333");
    put_group(rig, STAGES(9, HARD(1)));
    for (int i = 0; i < 9; i++)
        add_members(rig, arena_printf(&rig->arena, "s%c", 'a' + i), 0, 2, "");
    pass_backoff(rig);
    assert_refused(named(rig, "sa0"), "gang default/g: 16 of 18 pods would fit");
}

static void add_succeeded(struct rig *rig, const char *role, int number)
{
    rig_put(
        rig, KIND_FINISHED_OTHER,
        "{metadata: {name: done-%s%d, uid: done-%s%d, creationTimestamp: '2100-01-01T00:00:00Z', labels: {stage: %s}, "
        "annotations: {scheduling.k8s.io/group-name: g, volcano.sh/task-spec: %s}}, status: {phase: Succeeded}}",
        role, number, role, number, role, role);
}

static void succeeded_members_count_for_their_own_part(UNUSED void **state)
{
    static const char *const specs[] = { "minMember: 4, minTaskMember: {ps: 2, worker: 2}", STAGES(2, "") };
    for (size_t i = 0; i < ARRAY_LEN(specs); i++) {
        cleanup_rig struct rig *rig = rig_create("");
        gpu_node(rig, "m", 4, "");
        put_group(rig, specs[i]);
        add_members(rig, "worker", 0, 2, "");
        add_succeeded(rig, "worker", 0);
        add_succeeded(rig, "ps", 0);
        pass_backoff(rig);
        assert_refused(named(rig, "worker0"), "is waiting for more pods: it has 1 of the 2");
        add_succeeded(rig, "ps", 1);
        pass_backoff(rig);
        assert_places(rig, "worker", "m m");
    }
}

static void a_succeeded_member_costs_the_same_in_a_gang_of_any_size(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_group(rig, ROLES);
    add_members(rig, "worker", 0, 1, "");
    int64_t costs[200];
    for (int i = 0; i < (int)ARRAY_LEN(costs); i++) {
        int64_t before = rig->cache->work;
        add_succeeded(rig, "worker", i);
        costs[i] = rig->cache->work - before;
    }
    assert_in_range(costs[ARRAY_LEN(costs) - 1], 1, costs[10]);
    assert_int_equal(part_of(named(rig, "worker0")->entry, PART_ROLE)->n_succeeded, ARRAY_LEN(costs));
}

static uint32_t succeeded_beside(struct rig *rig, const char *member, enum part_kind kind)
{
    return part_of(named(rig, member)->entry, kind)->n_succeeded;
}

static void parts_follow_their_succeeded_members(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    for (int i = 0; i < 3; i++)
        add_succeeded(rig, "worker", i);
    add_members(rig, "worker", 0, 1, "");
    put_group(rig, ROLES);
    assert_int_equal(succeeded_beside(rig, "worker0", PART_ROLE), 3);
    rig_delete(rig, KIND_FINISHED_OTHER, "default", "done-worker0");
    add_succeeded(rig, "worker", 1);
    assert_int_equal(succeeded_beside(rig, "worker0", PART_ROLE), 2);
    put_group(rig, STAGES(2, ""));
    assert_int_equal(succeeded_beside(rig, "worker0", PART_SUBGROUP), 2);
    rig_delete_pod(rig, named(rig, "worker0"));
    rig_delete(rig, KIND_FINISHED_OTHER, "default", "done-worker1");
    add_members(rig, "worker", 1, 2, "");
    assert_int_equal(succeeded_beside(rig, "worker1", PART_SUBGROUP), 1);
}

static void parts_do_not_count_an_earlier_run(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_group(rig, ROLES);
    add_members(rig, "worker", 0, 1, "");
    /* Two are too few to have been a run, so they stand in for absent members. */
    static const uint32_t counted[] = { 1, 2, 0, 0 };
    for (size_t i = 0; i < ARRAY_LEN(counted); i++) {
        rig_put(rig, KIND_FINISHED_OTHER,
                "{metadata: {name: old%zu, uid: old%zu, annotations: {scheduling.k8s.io/group-name: g, "
                "volcano.sh/task-spec: worker}}, status: {phase: Succeeded}}",
                i, i);
        assert_int_equal(succeeded_beside(rig, "worker0", PART_ROLE), counted[i]);
    }
}

static void members_follow_a_change_of_policy(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 4, "");
    put_group(rig, "minMember: 2");
    add_members(rig, "a", 0, 2, "");
    pass_backoff(rig);
    put_group(rig, STAGES(2, ""));
    add_members(rig, "b", 0, 1, "");
    pass_backoff(rig);
    assert_refused(named(rig, "b0"), "it has 1 of the 2 subgroups");
    put_group(rig, "minMember: 2");
    pass_backoff(rig);
    assert_places(rig, "", "m m m");
}

/* Some nodes are taken by pods that may be evicted, and some for good. Gives the pairs that its racks could hold. */
static int add_random_block(struct rig *rig, const char *block, uint64_t *seed)
{
    char sizes[4] = "";
    for (size_t i = 0; i < 3; i++)
        sizes[i] = (char)('1' + random_below(seed, 4));
    add_block(rig, block, sizes);
    int n_pairs = 0;
    for (int i = 0; i < 3; i++) {
        int n_usable = 0;
        for (int n = 0; n < sizes[i] - '0'; n++) {
            const char *node = arena_printf(&rig->arena, "%s%d%d", block, i, n);
            uint64_t use = random_below(seed, 5);
            if (use < 2)
                gpu_pod(rig, arena_printf(&rig->arena, "o%s", node), node, 1, "", use ? "priority: 9" : "priority: 0");
            n_usable += use != 1;
        }
        n_pairs += n_usable / 2;
    }
    return n_pairs;
}

static void subgroups_start_exactly_when_a_block_can_hold_them(UNUSED void **state)
{
    for (uint64_t round = 0; round < 60; round++) {
        cleanup_rig struct rig *rig = rig_configure("");
        if (round % 2) /* It then pauses after every step. */
            rig->config->scheduler.slice = 1;
        rig_start(rig);
        uint64_t seed = round;
        int in_x = add_random_block(rig, "x", &seed), in_z = add_random_block(rig, "z", &seed);
        int minimum = 1 + (int)random_below(&seed, 4), n_started = 0;
        put_group(rig, arena_printf(&rig->arena,
                                    HARD(2) ", subGroupPolicy: [{name: s, matchLabelKeys: [stage], subGroupSize: 2, "
                                            "minSubGroups: %d, " HARD(1) "}]",
                                    minimum));
        static const char *const stages[] = { "a", "b", "c", "d" };
        for (size_t i = 0; i < ARRAY_LEN(stages); i++)
            add_members(rig, stages[i], 0, 2, "priority: 5");
        size_t n_evicted = 0;
        for (int i = 0; i < 5; i++) {
            pass_backoff(rig);
            n_evicted += strlen(reap(rig));
        }
        char block = 0;
        for (size_t i = 0; i < ARRAY_LEN(stages); i++) {
            const char *rack = domain(rig, stages[i]);
            if (*rack == '-')
                continue;
            assert_int_equal(strlen(rack), 2);
            assert_true(!block || block == *rack);
            block = *rack;
            n_started++;
        }
        int most = block == 'x' ? in_x : in_z;
        if (in_x < minimum && in_z < minimum)
            assert_int_equal((size_t)n_started + n_evicted, 0);
        else
            assert_int_equal(n_started, most < 4 ? most : 4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_role_has_its_minimum),
        cmocka_unit_test(minimums_that_exceed_the_total_are_ignored),
        cmocka_unit_test(a_preemptor_leaves_each_role_its_minimum),
        cmocka_unit_test(room_is_kept_for_a_role_that_lost_its_member),
        cmocka_unit_test(the_lowest_tier_that_fits_is_taken),
        cmocka_unit_test(later_members_stay_under_the_hyper_node_as_it_changes),
        cmocka_unit_test(a_gang_says_what_is_wrong_with_the_hyper_nodes),
        cmocka_unit_test(costly_patterns_are_matched_in_slices),
        cmocka_unit_test(annotations_name_tiers_and_levels),
        cmocka_unit_test(one_role_keeps_to_a_rack),
        cmocka_unit_test(subgroups_have_racks_within_one_block),
        cmocka_unit_test(subgroups_preempt_and_hold_within_racks),
        cmocka_unit_test(further_subgroups_start_whole),
        cmocka_unit_test(a_subgroup_that_cannot_start_gives_way_to_another),
        cmocka_unit_test(many_subgroups_are_placed_without_a_search),
        cmocka_unit_test(subgroups_start_exactly_when_a_block_can_hold_them),
        cmocka_unit_test(too_few_racks_need_no_search_either),
        cmocka_unit_test(succeeded_members_count_for_their_own_part),
        cmocka_unit_test(members_follow_a_change_of_policy),
        cmocka_unit_test(a_succeeded_member_costs_the_same_in_a_gang_of_any_size),
        cmocka_unit_test(parts_follow_their_succeeded_members),
        cmocka_unit_test(parts_do_not_count_an_earlier_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
