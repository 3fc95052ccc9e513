#include "client/credentials.h"

#include <signal.h>
#include <unistd.h>

#include "client/subprocess.h"
#include "client/timer.h"
#include "support.h"

static struct event_base *loop;

static const struct row {
    const char *name, *script;
    int64_t time_limit;
    const char *outcome;
} children[] = {
    { "output is collected", "echo \"$HOME $A\"", MINUTE, "elsewhere 2\n" },
    { "a failure is reported", "exit 3", MINUTE, "exited with status 3" },
    { "a slow child is ended", "sleep 60", 50 * MILLISECOND, "did not finish" },
    { "a child may have no time limit", "sleep 0.05; echo done", 0, "done" },
    { "endless output is ended", "yes", MINUTE, "printed more than 100 bytes" },
    { "an ignored signal is not inherited", "kill -PIPE $$", MINUTE, "was ended by signal 13" },
    { "nor is a descriptor", "test -e /dev/fd/50 || echo closed", MINUTE, "closed" },
};

static void keep_outcome(void *outcome, const char *output, const char *failure)
{
    text_add(outcome, failure ? failure : output);
}

static void check_child(void **state)
{
    const struct row *row = *state;
    cleanup_text struct text outcome = { 0 };
    const struct subprocess_options options = { .argv = NAMES("sh", "-c", row->script),
                                                .environment = NAMES("A=1", "HOME=elsewhere", "A=2"),
                                                .time_limit = row->time_limit,
                                                .output_limit = 100,
                                                .on_exit = keep_outcome,
                                                .context = &outcome };
    struct error err;
    signal(SIGPIPE, SIG_IGN);
    assert_int_equal(dup2(STDERR_FILENO, 50), 50);
    assert_non_null(subprocess_start(loop, &options, &err));
    event_base_dispatch(loop);
    assert_contains(outcome.bytes, row->outcome);
}

static const struct identity *ready_at(struct credentials *credentials, int64_t now)
{
    const struct identity *identity = NULL;
    struct error err;
    assert_int_equal(credentials_get(credentials, now, &identity, &err), CREDENTIALS_READY);
    return identity;
}

static void a_token_file_is_reread_in_time_and_when_rejected(UNUSED void **state)
{
    const struct user user = { .token = "inline", .token_file = "token" };
    struct error err;
    put_file("token", "\xef\xbb\xbf first\r\n");
    struct credentials *credentials = credentials_create(loop, &user, &err);
    uint64_t first = ready_at(credentials, 0)->generation;
    put_file("token", "second");
    assert_string_equal(ready_at(credentials, SECOND)->headers, "Authorization: Bearer first\n");
    credentials_rejected(credentials, first);
    assert_contains(ready_at(credentials, SECOND)->headers, "second");
    put_file("token", "");
    assert_contains(ready_at(credentials, MINUTE)->headers, "second");
    put_file("token", "third");
    assert_contains(ready_at(credentials, 2 * MINUTE)->headers, "third");
    credentials_destroy(credentials);
}

static void put_plugin_output(const char *token, int64_t lifetime)
{
    cleanup_free char *output = xasprintf("{\"kind\": \"ExecCredential\", \"apiVersion\": \"v\", \"status\": "
                                          "{\"token\": \"%s\", \"expirationTimestamp\": \"%s\"}}",
                                          token, timestamp_format(clock_wall() + lifetime).text);
    put_file("output", output);
}

static void a_plugin_is_run_again_before_its_token_expires(UNUSED void **state)
{
    const char *argv[] = { "cat", "output", NULL }, *environment[] = { NULL };
    const struct user user = { .exec = &(struct exec_config){
                                   .api_version = "v", .argv = argv, .environment = environment } };
    const struct identity *identity = NULL;
    struct error err;
    struct credentials *credentials = credentials_create(loop, &user, &err);
    int64_t start = clock_steady();
    put_plugin_output("first", 10 * MINUTE);
    assert_int_equal(credentials_get(credentials, start, &identity, &err), CREDENTIALS_PENDING);
    event_base_dispatch(loop);

    put_plugin_output("second", 20 * MINUTE);
    ready_at(credentials, start + 7 * MINUTE);
    event_base_dispatch(loop);
    assert_contains(ready_at(credentials, start + 9 * MINUTE)->headers, "first");
    event_base_dispatch(loop);
    assert_contains(ready_at(credentials, start + 9 * MINUTE)->headers, "second");
    assert_int_equal(credentials_get(credentials, start + 30 * MINUTE, &identity, &err), CREDENTIALS_PENDING);
    credentials_destroy(credentials);
}

static void an_id_token_that_expires_in_use_is_explained(UNUSED void **state)
{
    struct user user = { .token = "abc", .id_token_expiry = clock_wall() + MINUTE };
    struct error err;
    struct credentials *credentials = credentials_create(loop, &user, &err);
    const struct identity *identity = ready_at(credentials, 0);
    user.id_token_expiry = SECOND;
    assert_int_equal(credentials_get(credentials, 0, &identity, &err), CREDENTIALS_FAILED);
    assert_contains(err.message, "id-token has expired: run a kubectl command");
    credentials_destroy(credentials);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_token_file_is_reread_in_time_and_when_rejected),
        cmocka_unit_test(a_plugin_is_run_again_before_its_token_expires),
        cmocka_unit_test(an_id_token_that_expires_in_use_is_explained),
    };
    loop = event_base_new();
    int failures =
        run_rows(children, check_child) + cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
    event_base_free(loop);
    return failures;
}
