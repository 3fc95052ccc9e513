/* Writing a claim, taking that back, and never giving a device twice. */
#include "core/device_rig.h"
#include "core/teams.h"

#define ONE "requests: [{name: r, exactly: {deviceClassName: gpu}}]"
#define SHARES "resourceClaims: [{name: c, resourceClaimName: shared}]"
#define assert_steps(rig, words) assert_string_equal(text_string(&(rig).steps), (words))

static struct device_rig rig_with(const char *devices)
{
    struct device_rig rig = device_rig_create("pluginConfig: [{name: Coscheduling, args: {holdAfter: 10s}}]");
    put_gpu_node(&rig, "m", devices, "");
    return rig;
}

static void the_claim_is_written_before_the_binding(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("a");
    struct stored_pod *first = put_device_pod(&rig, "p", ONE, "", ""), *second = put_device_pod(&rig, "q", ONE, "", "");
    settle_until(&rig, "Binding");
    assert_steps(rig, "protect allocate");
    assert_string_equal(claim_named(&rig, "p")->consumers[0], "p");
    settle_until(&rig, NULL);
    assert_on(first, "m");
    assert_refused(second, "cannot allocate");
    rig_delete_pod(rig.rig, first);
    allocate_claim(&rig, claim_named(&rig, "p"), "m", NULL, NULL);
    settle_until(&rig, NULL);
    assert_on(second, "m");
}

static void a_refused_binding_undoes_it_all(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("a");
    put_device_pod(&rig, "p", ONE, "", "");
    struct stored_pod *second = put_device_pod(&rig, "q", ONE, "", "");
    settle_until(&rig, "Binding");
    rig_answer(rig_take(rig.rig, ACTION_BIND), 403);
    settle_until(&rig, NULL);
    assert_string_equal(claim_devices(&rig, "p"), "");
    assert_false(claim_named(&rig, "p")->has_finalizer);
    assert_on(second, "m");
}

static void a_write_whose_reply_was_lost_cannot_land_after_its_device_is_given_again(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("a");
    put_device_pod(&rig, "p", ONE, "", "");
    struct stored_pod *second = put_device_pod(&rig, "q", ONE, "", "");
    settle_until(&rig, "allocation");
    struct action *lost = rig_take(rig.rig, ACTION_REQUEST);
    const struct action late = copy_of_patch(&rig, lost);
    rig_answer(lost, 0);
    settle_until(&rig, "deleteFromPrimitiveList");
    assert_false(claim_named(&rig, "q")->has_finalizer);
    settle_until(&rig, NULL);
    assert_on(second, "m");
    assert_int_equal(apply_claim_patch(&rig, &late), 409);
}

static void a_device_that_another_claim_gets_meanwhile_is_given_up(UNUSED void **state)
{
    for (const char *const *stage = NAMES("finalizers", "allocation", "Binding"); *stage; stage++) {
        cleanup_device_rig struct device_rig rig = rig_with("aa");
        struct stored_pod *pod = put_device_pod(&rig, "p", ONE, "", "");
        settle_until(&rig, *stage);
        allocate_claim(&rig, put_claim(&rig, "theirs", ONE), "m", "gpu0", "somebody");
        pass_time(&rig, 2 * SECOND);
        assert_on(pod, "m");
        assert_string_equal(claim_devices(&rig, "p"), "r=gpu1");
        assert_null(strstr(text_string(&rig.rig->events), "SchedulingCollision"));
    }
}

static void a_collision_after_the_binding_is_reported(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("a");
    put_device_pod(&rig, "p", ONE, "", "");
    settle_until(&rig, NULL);
    allocate_claim(&rig, put_claim(&rig, "theirs", ONE), "m", "gpu0", "somebody");
    assert_contains(text_string(&rig.rig->events),
                    "SchedulingCollision p: Device d.example/m/gpu0 of claim p was given to claim default/theirs too");
}

static void it_yields_to_a_foreign_pod_with_claims_and_then_takes_the_last_device(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("aaa");
    put_device_pod(&rig, "theirs", ONE, "", "schedulerName: other");
    struct stored_pod *pod = put_device_pod(&rig, "p", ONE, "", "");
    for (int i = 0; i < 3; i++) { /* Their scheduler stays busy. */
        assert_null(pod->node);
        struct stored_pod *noise =
            rig_pod(rig.rig, arena_printf(&rig.rig->arena, "noise%d", i), "cpu: 0", "", "schedulerName: other");
        noise->node = "m";
        rig_show(rig.rig, noise);
        pass_time(&rig, SECOND);
    }
    assert_string_equal(claim_devices(&rig, "p"), "r=gpu2");
}

static void the_binding_waits_for_a_foreign_pod_that_may_not_have_seen_the_allocation(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("aa");
    struct stored_pod *pod = put_device_pod(&rig, "p", ONE, "", "");
    settle_until(&rig, "allocation");
    struct stored_pod *theirs = put_device_pod(&rig, "theirs", ONE, "", "schedulerName: other");
    pass_time(&rig, SECOND);
    assert_null(pod->node);
    allocate_claim(&rig, claim_named(&rig, "theirs"), "m", "gpu0", "theirs");
    theirs->node = "m";
    rig_show(rig.rig, theirs);
    pass_time(&rig, SECOND);
    assert_on(pod, "m");
    assert_string_equal(claim_devices(&rig, "p"), "r=gpu1");
}

static void a_freed_device_is_first_left_to_a_refused_foreign_pod(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("a");
    struct stored_claim *old = put_claim(&rig, "old", ONE);
    allocate_claim(&rig, old, "m", "gpu0", "somebody");
    struct stored_pod *theirs = put_device_pod(&rig, "theirs", ONE, "", "schedulerName: other");
    theirs->reason = "Unschedulable";
    rig_show(rig.rig, theirs);
    struct stored_pod *pod = put_device_pod(&rig, "p", ONE, "", "");
    pass_time(&rig, 10 * SECOND);
    allocate_claim(&rig, old, "m", NULL, NULL);
    pass_time(&rig, SECOND / 2);
    assert_steps(rig, "");
    pass_time(&rig, SECOND);
    assert_on(pod, "m");
}

static void pods_that_share_a_claim_go_to_its_node(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("a");
    put_gpu_node(&rig, "m2", "a", "");
    const struct stored_claim *claim = put_claim(&rig, "shared", ONE);
    struct stored_pod *first = rig_pod(rig.rig, "p", "cpu: 1", "", SHARES),
                      *second = rig_pod(rig.rig, "q", "cpu: 1", "", SHARES);
    settle_until(&rig, NULL);
    assert_steps(rig, "protect allocate join");
    assert_on(second, first->node);
    assert_int_equal(first->n_verdicts + second->n_verdicts, 0);

    rig.rig->bind_status = 403;
    rig_pod(rig.rig, "r", "cpu: 1", "", SHARES);
    settle_until(&rig, NULL);
    assert_steps(rig, "protect allocate join join leave");
    assert_null(claim->consumers[2]);
}

static void an_allocation_from_before_a_restart_is_used_or_released(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("aa");
    put_gpu_node(&rig, "m2", "a", "");
    struct stored_pod *stays = put_device_pod(&rig, "p", ONE, "", "");
    struct stored_pod *moves = put_device_pod(&rig, "q", ONE, "", "nodeSelector: {kubernetes.io/hostname: m2}");
    allocate_claim(&rig, claim_named(&rig, "p"), "m", "gpu1", "p");
    allocate_claim(&rig, claim_named(&rig, "q"), "m", "gpu0", "q");
    settle_until(&rig, NULL);
    assert_on(stays, "m");
    assert_on(moves, "m2");
    assert_steps(rig, "deallocate unprotect protect allocate");
}

static void a_claim_that_others_use_is_not_released(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("a");
    put_gpu_node(&rig, "m2", "a", "");
    allocate_claim(&rig, put_claim(&rig, "shared", ONE), "m", "gpu0", "somebody");
    struct stored_pod *pod = rig_pod(rig.rig, "p", "cpu: 1", "", SHARES ", nodeSelector: {kubernetes.io/hostname: m2}");
    settle_until(&rig, NULL);
    assert_refused(pod, "1 resourceclaim not available on the node");
    assert_steps(rig, "");
}

static void a_missing_claim_is_waited_for_quietly_and_then_named(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("a");
    struct stored_pod *pod = rig_pod(rig.rig, "p", "cpu: 1", "", SHARES);
    pass_time(&rig, SECOND);
    assert_null(pod->reason);
    pass_time(&rig, 2 * SECOND);
    assert_refused(pod, "could not find ResourceClaim \"default/shared\"");
    put_claim(&rig, "shared", ONE);
    settle_until(&rig, NULL);
    assert_on(pod, "m");
}

static void add_device_gang(struct device_rig *rig, int size, const char *metadata)
{
    for (int i = 0; i < size; i++)
        put_device_pod(rig, arena_printf(&rig->rig->arena, "g%d", i), ONE, in_gang(rig->rig, "g", size, metadata), "");
}

static void a_gang_gets_all_its_devices_or_none(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("aa");
    add_device_gang(&rig, 3, "");
    settle_until(&rig, NULL);
    assert_refused(named(rig.rig, "g0"), "2 of 3 pods would fit");
    assert_steps(rig, "");
    put_gpu_node(&rig, "m2", "a", "");
    settle_until(&rig, "allocation");
    rig_answer(rig_take(rig.rig, ACTION_REQUEST), 403);
    settle_until(&rig, NULL);
    assert_places(rig.rig, "g", "- - -");
    for (size_t i = 0; i < rig.n_claims; i++)
        assert_false(rig.claims[i].allocation || rig.claims[i].has_finalizer);
    pass_time(&rig, 2 * SECOND);
    assert_started(rig.rig, "g");
}

static void a_gang_takes_the_rack_with_the_fewest_devices_to_spare(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = device_rig_create("");
    put_gpu_node(&rig, "n1", "aaaa", "rack: a");
    put_gpu_node(&rig, "n2", "aa", "rack: b");
    put_gpu_node(&rig, "n3", "a", "rack: c");
    add_device_gang(&rig, 2, "annotations: {berth/required-topology: rack}");
    settle_until(&rig, NULL);
    assert_places(rig.rig, "g", "n2 n2");
}

static void a_gang_that_shares_a_claim_finds_the_node_that_holds_it(UNUSED void **state)
{
    for (int roomy = 0; roomy < 2; roomy++) {
        cleanup_device_rig struct device_rig rig = rig_with("a");
        put_gpu_node(&rig, "m2", "a", "");
        rig_node(rig.rig, roomy ? "m" : "m2", "cpu: 64", "", "");
        rig_resident(rig.rig, "big", roomy ? "m" : "m2", "cpu: 58", "", "");
        put_claim(&rig, "shared", ONE);
        for (int i = 0; i < 3; i++)
            rig_pod(rig.rig, arena_printf(&rig.rig->arena, "g%d", i), "cpu: 2", in_gang(rig.rig, "g", 3, ""), SHARES);
        settle_until(&rig, NULL);
        assert_started(rig.rig, "g");
    }
}

static void claims_that_differ_under_one_templates_name_are_woken_apart(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("");
    for (int i = 0; i < 20; i++)
        put_device_pod(&rig, arena_printf(&rig.rig->arena, "large%d", i),
                       "requests: [{name: r, exactly: {deviceClassName: gpu, count: 4}}]", "", "");
    struct stored_pod *small = put_device_pod(&rig, "small", ONE, "", "");
    pass_time(&rig, SECOND);
    put_gpu_node(&rig, "m", "a", "");
    pass_time(&rig, SECOND);
    assert_on(small, "m");
}

static void a_finalizer_that_lands_after_its_pod_has_gone_is_removed(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("a");
    struct stored_pod *pod = put_device_pod(&rig, "p", ONE, "", "");
    settle_until(&rig, "finalizers");
    const struct action late = copy_of_patch(&rig, rig.rig->outbox.items[0]);
    rig_delete_pod(rig.rig, pod);
    pass_time(&rig, SECOND);
    apply_claim_patch(&rig, &late);
    settle_until(&rig, NULL);
    assert_steps(rig, "protect unprotect");
}

static void finish(struct device_rig *rig, const char *name)
{
    rig_delete_pod(rig->rig, named(rig->rig, name));
    settle_until(rig, NULL);
    allocate_claim(rig, claim_named(rig, name), "m", NULL, NULL);
    pass_time(rig, SECOND);
}

static void a_starving_gang_holds_the_devices_that_free_up(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = rig_with("aa");
    for (const char *const *name = NAMES("s0", "s1", "s2"); *name; name++)
        put_device_pod(&rig, *name, ONE, "", "");
    add_device_gang(&rig, 2, "");
    pass_time(&rig, 11 * SECOND);
    finish(&rig, "s0");
    assert_refused(named(rig.rig, "s2"), "held for a gang");
    finish(&rig, "s1");
    assert_started(rig.rig, "g");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_claim_is_written_before_the_binding),
        cmocka_unit_test(a_refused_binding_undoes_it_all),
        cmocka_unit_test(a_write_whose_reply_was_lost_cannot_land_after_its_device_is_given_again),
        cmocka_unit_test(a_device_that_another_claim_gets_meanwhile_is_given_up),
        cmocka_unit_test(a_collision_after_the_binding_is_reported),
        cmocka_unit_test(it_yields_to_a_foreign_pod_with_claims_and_then_takes_the_last_device),
        cmocka_unit_test(the_binding_waits_for_a_foreign_pod_that_may_not_have_seen_the_allocation),
        cmocka_unit_test(a_freed_device_is_first_left_to_a_refused_foreign_pod),
        cmocka_unit_test(pods_that_share_a_claim_go_to_its_node),
        cmocka_unit_test(an_allocation_from_before_a_restart_is_used_or_released),
        cmocka_unit_test(a_claim_that_others_use_is_not_released),
        cmocka_unit_test(a_missing_claim_is_waited_for_quietly_and_then_named),
        cmocka_unit_test(a_gang_gets_all_its_devices_or_none),
        cmocka_unit_test(a_gang_takes_the_rack_with_the_fewest_devices_to_spare),
        cmocka_unit_test(a_gang_that_shares_a_claim_finds_the_node_that_holds_it),
        cmocka_unit_test(claims_that_differ_under_one_templates_name_are_woken_apart),
        cmocka_unit_test(a_finalizer_that_lands_after_its_pod_has_gone_is_removed),
        cmocka_unit_test(a_starving_gang_holds_the_devices_that_free_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
