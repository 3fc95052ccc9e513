/* The metrics of each Queue and ElasticQuota. */
#include "core/queues.h"

#define GPU_LABEL ",resource=\"example.com/gpu\"} "

static const char *scrape(struct rig *rig)
{
    cleanup_text struct text metrics = { 0 };
    scheduler_write_metrics(rig->scheduler, &metrics);
    return arena_strdup(&rig->arena, metrics.bytes);
}

static void there_are_none_without_a_queue(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_pod(rig, "p", NULL, 1, "", "");
    rig_settle(rig);
    assert_null(strstr(scrape(rig), "berth_queue"));
}

static void a_gang_is_one_job_and_parents_sum_their_children(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 8, "");
    put_queue(rig, "a", "deserved: " GPUS(2) ", capability: " GPUS(7));
    put_queue(rig, "b", "deserved: " GPUS(6));
    add_job(rig, "running", "a", 7, 1, "m");
    add_job(rig, "waiting", "a", 3, 3, NULL);
    add_job(rig, "claiming", "b", 3, 3, NULL);
    rig_settle(rig);
    const char *page = scrape(rig);
    assert_contains(page, "berth_queue_borrowed{kind=\"Queue\",queue=\"a\"" GPU_LABEL "5\n");
    assert_contains(page, "berth_queue_capability{kind=\"Queue\",queue=\"a\"" GPU_LABEL "7\n");
    assert_null(strstr(page, "berth_queue_capability{kind=\"Queue\",queue=\"b\""));
    assert_contains(page, "berth_queue_waiting_pods{kind=\"Queue\",queue=\"root\"} 6\n");
    assert_contains(page, "berth_queue_waiting_jobs{kind=\"Queue\",queue=\"root\"} 2\n");
    rig_pass(rig, 11 * SECOND); /* Its victims count once, however often it is tried. */
    assert_contains(scrape(rig), "berth_queue_reclaimed_pods_total{kind=\"Queue\",queue=\"a\"} 2\n");
}

static void an_elastic_quota_demands_what_its_ungated_pods_request(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 8, "");
    put_quota(rig, "a", 2, 4);
    gpu_pod(rig, "running", "m", 2, IN_A, "");
    gpu_pod(rig, "waiting", NULL, 5, IN_A, "");
    gpu_pod(rig, "gated", NULL, 1, IN_A, "schedulingGates: [{name: g}]");
    rig_settle(rig);
    assert_contains(scrape(rig), "berth_queue_demand{kind=\"ElasticQuota\",queue=\"a\"" GPU_LABEL "7\n");
    assert_contains(scrape(rig), "berth_queue_waiting_pods{kind=\"ElasticQuota\",queue=\"a\"} 1\n");
}

static void names_from_pods_stay_text_and_displace_no_queue(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_queue(rig, "zoo", "");
    for (int i = 0; i < 1003; i++)
        gpu_pod(rig, arena_printf(&rig->arena, "p%d", i), "m", 1,
                arena_printf(&rig->arena, "annotations: {scheduling.volcano.sh/queue-name: 'a\"%d'}", i), "");
    rig_settle(rig);
    const char *page = scrape(rig);
    assert_contains(page, "berth_queue_waiting_pods{kind=\"Queue\",queue=\"a\\\"0\"} 0\n");
    assert_contains(page, "berth_queue_waiting_pods{kind=\"Queue\",queue=\"zoo\"} 0\n");
    assert_contains(page, "berth_queues_omitted 5\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(there_are_none_without_a_queue),
        cmocka_unit_test(a_gang_is_one_job_and_parents_sum_their_children),
        cmocka_unit_test(an_elastic_quota_demands_what_its_ungated_pods_request),
        cmocka_unit_test(names_from_pods_stay_text_and_displace_no_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
