/* What the writer reports after each kind of failure, with a scripted peer on loopback at the other end. */
#include "client/writer.h"

#include <arpa/inet.h>
#include <event2/bufferevent.h>
#include <event2/http.h>

#include "base/atom.h"
#include "client/extender_calls.h"
#include "client/timer.h"
#include "document/json_build.h"
#include "support.h"

enum {
    HANG_UP = 1
};

static struct fixture {
    struct event_base *loop;
    struct evhttp *peer;
    struct client *client;
    struct writer *writer;
    char url[32];
    const int *script; /* The peer's answers. */
    int received, finished;
    struct reply reply;
} the;

static void answer(struct evhttp_request *request, UNUSED void *context)
{
    int status = the.script[the.received++];
    if (status == HANG_UP)
        shutdown(bufferevent_getfd(evhttp_connection_get_bufferevent(evhttp_request_get_connection(request))),
                 SHUT_RDWR);
    evhttp_send_reply(request, status, "Scripted", NULL);
}

static int set_up(UNUSED void **state)
{
    the = (struct fixture){ .loop = event_base_new() };
    the.peer = evhttp_new(the.loop);
    evhttp_set_gencb(the.peer, answer, NULL);
    struct sockaddr_in address = { 0 };
    getsockname(evhttp_bound_socket_get_fd(evhttp_bind_socket_with_handle(the.peer, "127.0.0.1", 0)),
                (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
    snprintf(the.url, sizeof(the.url), "http://127.0.0.1:%d", ntohs(address.sin_port));
    struct error err;
    the.client = client_create(the.loop, &(struct client_options){ .server = the.url }, &err);
    the.writer = the.client ? writer_create(the.client) : NULL;
    return the.writer ? 0 : -1;
}

static int tear_down(UNUSED void **state)
{
    writer_destroy(the.writer);
    client_destroy(the.client);
    evhttp_free(the.peer);
    event_base_free(the.loop);
    return 0;
}

static void keep_reply(UNUSED struct action *action, const struct reply *reply)
{
    the.reply = *reply;
    the.finished++;
}

static struct action *post(void)
{
    struct action *action = action_create_request("POST", xstrdup("/"), "application/json", xstrdup("{}"));
    action->done = keep_reply;
    writer_send(the.writer, action);
    return action;
}

static void settle(void)
{
    while (writer_pending_actions(the.writer) > 0)
        event_base_loop(the.loop, EVLOOP_ONCE);
}

/* Each script first answers a request that only opens the connection. */
static const struct row {
    const char *name;
    int script[4];
    int received, status;
    bool uncertain;
} outcomes[] = {
    { "a conflict is certain", { 200, 409 }, 2, 409, false },
    { "a server error is not", { 200, 500 }, 2, 500, true },
    { "nor is a lost reply", { 200, HANG_UP, HANG_UP }, 3, 0, true },
    { "nor a conflict after libcurl's resend", { 200, HANG_UP, 409 }, 3, 409, true },
    { "a resend that succeeds is a success", { 200, HANG_UP, 201 }, 3, 201, false },
    { "a throttled try changed nothing", { 200, 429, 409 }, 3, 409, false },
    { "a 401 is tried once more", { 200, 401, 401 }, 3, 401, false },
};

static void check_outcome(void **state)
{
    const struct row *row = *state;
    assert_int_equal(set_up(NULL), 0);
    the.script = row->script;
    for (int i = 0; i < 2; i++) {
        post();
        settle();
    }
    assert_int_equal(the.received, row->received);
    assert_int_equal(the.reply.status, row->status);
    assert_int_equal(the.reply.uncertain, row->uncertain);
    tear_down(NULL);
}

static void a_refused_connection_changed_nothing(UNUSED void **state)
{
    evhttp_free(the.peer);
    the.peer = evhttp_new(the.loop);
    post();
    settle();
    assert_int_equal(the.finished, 1);
    assert_int_equal(the.reply.status, 0);
    assert_false(the.reply.uncertain);
}

static bool cancel_when_asked(void *action)
{
    action_cancel(action);
    return true;
}

static void a_cancelled_action_is_never_sent(UNUSED void **state)
{
    action_cancel(post());
    writer_set_gate(the.writer, cancel_when_asked, post()); /* This one is already on its way to a connection. */
    settle();
    assert_int_equal(the.received, 0);
}

/* Open, shut just before the first send, shut once more, then open for good. */
static bool shut_for_a_while(void *asked)
{
    int times = ++*(int *)asked;
    assert_int_equal(the.received, 0);
    return times == 1 || times > 3;
}

static void a_shut_gate_holds_a_write_back(UNUSED void **state)
{
    int asked = 0;
    the.script = (const int[]){ 409 };
    writer_set_gate(the.writer, shut_for_a_while, &asked);
    post();
    settle();
    assert_int_equal(asked, 5);
    assert_int_equal(the.reply.status, 409);
    assert_false(the.reply.uncertain);
}

static void room_is_bounded_and_everything_is_finished_at_the_end(UNUSED void **state)
{
    int count = 0;
    for (; count < 1000 && writer_has_room(the.writer); count++)
        post();
    assert_int_equal(count, 64);
    assert_int_equal(the.finished, 0);
    writer_destroy(take_ptr(&the.writer));
    assert_int_equal(the.finished, count);
}

typedef VEC(struct evhttp_request *) request_list;

static void hold(struct evhttp_request *request, void *held)
{
    vec_push((request_list *)held, request);
    the.received++;
}

static void only_32_requests_are_in_flight(UNUSED void **state)
{
    request_list held = { 0 };
    evhttp_set_gencb(the.peer, hold, &held);
    for (int i = 0; i < 64; i++)
        post();
    for (int answered = 0; answered < 64; answered++) {
        int expected = answered < 32 ? answered + 32 : 64;
        while (the.received < expected || the.finished < answered)
            event_base_loop(the.loop, EVLOOP_ONCE);
        assert_int_equal(the.received, expected);
        evhttp_send_reply(held.items[answered], 200, "Held", NULL);
    }
    settle();
    vec_free(&held);
}

static bool count_refusals(void *refusals)
{
    ++*(int *)refusals;
    return false;
}

static void the_gate_holds_back_an_extenders_bind(UNUSED void **state)
{
    struct extender extender = { .url = &(struct value){ .text = the.url },
                                 .verbs[VERB_BIND] = "bind",
                                 .timeout = MINUTE };
    struct error err;
    struct extender_calls *calls =
        extender_calls_create(the.loop, the.writer, &(struct extender_list){ &extender, 1 }, &err);
    struct action *action = action_create(ACTION_EXTENDER, NULL, NULL);
    action->extender = &extender;
    action->verb = VERB_BIND;
    action->json = json_object_new_object();
    action->done = keep_reply;
    the.script = (const int[]){ 200 };
    int refusals = 0;
    writer_set_gate(the.writer, count_refusals, &refusals);
    extender_calls_send(calls, action);
    while (refusals < 3 && !the.finished)
        event_base_loop(the.loop, EVLOOP_ONCE);
    assert_int_equal(the.received + the.finished, 0);
    writer_set_gate(the.writer, NULL, NULL);
    while (!the.finished)
        event_base_loop(the.loop, EVLOOP_ONCE);
    assert_int_equal(the.reply.status, 200);
    extender_calls_destroy(calls);
}

static bool always_shut(UNUSED void *context)
{
    return false;
}

static void cancelled_verdicts_do_not_pile_up_behind_stuck_ones(UNUSED void **state)
{
    struct pod *pod = pod_named("p", "{}");
    writer_set_gate(the.writer, always_shut, NULL);
    for (int i = 0; i < 1000; i++) {
        struct action *action = action_create(ACTION_VERDICT, pod, NULL);
        action->reason = atom_get("Unschedulable");
        action->message = atom_get("no room");
        writer_send(the.writer, action);
        if (i >= 20)
            action_cancel(action);
        event_base_loop(the.loop, EVLOOP_NONBLOCK);
    }
    assert_in_range(writer_pending_actions(the.writer), 20, 100);
    object_unref(pod);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_gate_holds_back_an_extenders_bind, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_refused_connection_changed_nothing, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_cancelled_action_is_never_sent, set_up, tear_down),
        cmocka_unit_test_setup_teardown(cancelled_verdicts_do_not_pile_up_behind_stuck_ones, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_shut_gate_holds_a_write_back, set_up, tear_down),
        cmocka_unit_test_setup_teardown(room_is_bounded_and_everything_is_finished_at_the_end, set_up, tear_down),
        cmocka_unit_test_setup_teardown(only_32_requests_are_in_flight, set_up, tear_down),
    };
    if (enter_scratch_folder(NULL) < 0)
        return 1;
    int failures = run_rows(outcomes, check_outcome) + cmocka_run_group_tests(tests, NULL, NULL);
    return leave_scratch_folder(NULL) < 0 || failures > 0;
}
