/* The order of attempts while an extender is slow. */
#include "core/rig.h"

/* Ends the rig's profile, to reach the top level of the config. */
#define EXTENDER                                                                                        \
    "}], podMaxBackoffSeconds: 1, extenders: [{urlPrefix: 'http://extender.test', filterVerb: filter, " \
    "nodeCacheCapable: true"

/* The extender takes 400 ms over a call, and accepts only the pod `new`. */
static void serve_next(struct rig *rig)
{
    rig_step(rig);
    assert_true(rig->outbox.count > 0);
    struct action *action = rig_take(rig, rig->outbox.items[0]->type);
    if (action->type != ACTION_EXTENDER) {
        rig_serve(rig, action);
        return;
    }
    rig->now += 400 * MILLISECOND;
    const char *body = string_equals(action->pod->meta.name, "new") ? "{\"NodeNames\": [\"a\"]}" : "{}";
    action_finish(action, &(struct reply){ .status = 200, .message = "", .body = body, .length = strlen(body) });
}

/* Five calls outlast the back-off, so a refused pod is always in line. */
static void the_retries_of_refused_pods_do_not_starve_a_new_one(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(EXTENDER);
    rig_node(rig, "a", "cpu: 1", "", "");
    for (int i = 0; i < 5; i++)
        rig_pod(rig, arena_printf(&rig->arena, "refused%d", i), "", "", "priority: 1000");
    serve_next(rig);
    struct stored_pod *pod = rig_pod(rig, "new", "", "", "priority: 1");
    for (int64_t end = rig->now + 10 * SECOND; !pod->node && rig->now < end;)
        serve_next(rig);
    assert_on(pod, "a");
    assert_refused(rig->pods.items[0], "rejected by an extender");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_retries_of_refused_pods_do_not_starve_a_new_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
