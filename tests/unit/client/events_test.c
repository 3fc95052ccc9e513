#include "base/atom.h"
#include "client/event_queue.h"
#include "support.h"

static struct event_queue queue;
static struct pod_event event;
static struct write written;

static int set_up(UNUSED void **state)
{
    event = (struct pod_event){ EVENT_WARNING,        "Failed", "Scheduling", atom_get("berth"),
                                pod_named("p", "{}"), NULL,     "no room",    NULL };
    return 0;
}

static int tear_down(UNUSED void **state)
{
    write_free(&written);
    event_queue_free(&queue);
    object_unref(event.pod);
    atom_unref(event.reporter);
    return atom_count() == 0 ? 0 : -1;
}

static void add(int64_t now)
{
    event_queue_add(&queue, &event, now, now + SECOND);
}

/* Writes the oldest event, which the server answers with `status`. */
static void write_next(int status, int64_t now)
{
    struct event_record *record = event_queue_take(&queue, now);
    assert_non_null(record);
    write_free(&written);
    written = write_for_event(record, "host");
    event_queue_settle(&queue, record, status, now);
}

static void repeats_become_a_series(UNUSED void **state)
{
    add(0);
    write_next(201, 0);
    assert_string_equal(written.path, "/apis/events.k8s.io/v1/namespaces/team/events");
    assert_contains(written.body, "\"name\":\"p.3b9aca00\"");
    assert_null(strstr(written.body, "series"));

    add(SECOND);
    write_next(200, SECOND);
    assert_string_equal(written.path, "/apis/events.k8s.io/v1/namespaces/team/events/p.3b9aca00");
    assert_string_equal(written.body,
                        "{\"series\":{\"count\":2,\"lastObservedTime\":\"1970-01-01T00:00:02.000000Z\"}}");

    add(2 * SECOND);
    add(3 * SECOND);
    event_queue_sweep(&queue, SERIES_IDLE_TIME);
    assert_int_equal(queue.waiting.count, 0);
    event_queue_sweep(&queue, 3 * SECOND + SERIES_IDLE_TIME);
    write_next(404, SERIES_IDLE_TIME);
    write_next(201, SERIES_IDLE_TIME);
    assert_string_equal(written.method, "POST");
    assert_contains(written.body, "\"count\":4");
    assert_int_equal(queue.waiting.count + queue.recent.count + queue.dropped, 0);
}

static void a_refused_event_is_counted_and_not_retried(UNUSED void **state)
{
    add(0);
    write_next(403, 0);
    assert_int_equal(queue.dropped, 1);
    assert_int_equal(queue.waiting.count, 0);
}

static void the_table_of_series_is_bounded(UNUSED void **state)
{
    for (int i = 0; i < 2 * EVENTS_MAX_SERIES; i++) {
        cleanup_free char *note = xasprintf("%d", i);
        event.note = note;
        add(0);
    }
    assert_int_equal(queue.recent.count, EVENTS_MAX_SERIES);
    assert_int_equal(queue.waiting.count, 2 * EVENTS_MAX_SERIES);
}

static void events_fall_due_by_age_or_number_before_any_is_dropped(UNUSED void **state)
{
    event.bound_to = event.reporter;
    for (int i = 0; i < EVENTS_OVERDUE_COUNT; i++)
        add(0);
    assert_false(event_queue_is_overdue(&queue, EVENTS_OVERDUE_AGE - 1));
    assert_true(event_queue_is_overdue(&queue, EVENTS_OVERDUE_AGE));
    for (int i = EVENTS_OVERDUE_COUNT; i < EVENTS_MAX_WAITING + 3; i++)
        add(0);
    assert_true(event_queue_is_overdue(&queue, 0));
    assert_int_equal(queue.dropped, 3);
    write_next(201, 0);
    assert_contains(written.body, "\"note\":\"Successfully assigned team/p to berth\"");
}

static void long_names_and_notes_are_cut_to_valid_ones(UNUSED void **state)
{
    char name[254] = "", note[2000] = "";
    memset(name, 'a', sizeof(name) - 1);
    name[234] = name[235] = '-';
    memset(note, 'b', sizeof(note) - 1);
    note[1019] = '\xc3'; /* A character that straddles the cut. */
    note[1020] = '\xa9';
    object_unref(event.pod);
    event.pod = pod_named(name, "{}");
    event.note = note;
    add(0);
    write_next(201, 0);
    cleanup_free char *cut_name = xasprintf("\"%.234s.3b9aca00\"", name),
                      *cut_note = xasprintf("\"%.1019s ...\"", note);
    assert_contains(written.body, cut_name);
    assert_contains(written.body, cut_note);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(repeats_become_a_series, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_refused_event_is_counted_and_not_retried, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_table_of_series_is_bounded, set_up, tear_down),
        cmocka_unit_test_setup_teardown(events_fall_due_by_age_or_number_before_any_is_dropped, set_up, tear_down),
        cmocka_unit_test_setup_teardown(long_names_and_notes_are_cut_to_valid_ones, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
