/* serving_test.c: the parts of the HTTPS server that need no socket. */
#include "daemon/serving/gate.h"
#include "daemon/serving/health.h"
#include "unit.h"

static bool yes(UNUSED void *context)
{
    return true;
}

static bool no(UNUSED void *context)
{
    return false;
}

static const struct health_row {
    const char *name, *path, *query;
    int status;
    const char *body;
} health_rows[] = {
    { "liveness ignores the lease", "/livez", NULL, 200, "ok" },
    { "health does not", "/healthz", NULL, 500, "[-]leaderElection failed: reason withheld\nhealthz check failed\n" },
    { "stopping is not ready", "/readyz/shutdown", NULL, 500, "internal server error: process is shutting down\n" },
    { "one check runs alone", "/readyz/sched-handler-sync", NULL, 200, "ok" },
    { "exclusions add up", "/readyz", "exclude=shutdown&exclude=leader%45lection&exclude=shutdown", 200, "ok" },
    { "an unknown exclusion stays one line", "/livez", "&verbose&exclude&exclude=a%0A%22", 200,
      "[+]ping ok\nwarn: some health checks cannot be excluded: no matches for \"a\\n\\\"\"\nlivez check passed\n" },
    { "a longer name is another path", "/livezping", NULL, 0, "" },
};

static void check_health(void **state)
{
    const struct health_row *row = *state;
    struct server_hooks stopping = { .is_synced = yes, .is_stopping = yes, .lease_is_healthy = no, .elects = true };
    cleanup_text struct text body = { 0 };
    assert_int_equal(health_answer(&stopping, row->path, row->query, &body), row->status);
    assert_string_equal(text_string(&body), row->body);
}

static const struct path_row {
    const char *name, *list, *path;
    bool listed;
} path_rows[] = {
    { "a later entry", "/a,/b", "/b", true },          { "the slash is optional", "b", "/b", true },
    { "an entry is no prefix", "/a", "/a/b", false },  { "unless it ends in a star", "/a/*", "/a/b", true },
    { "a prefix must be whole", "/a/*", "/a", false }, { "an empty list opens nothing", "", "/", false },
};

static void check_path(void **state)
{
    const struct path_row *row = *state;
    assert_int_equal(path_is_listed(row->list, row->path), row->listed);
}

static void configz_hides_a_password_in_a_url(UNUSED void **state)
{
    struct error err;
    struct config *config =
        config_load(&(struct config_source){ .text = "apiVersion: " CONFIG_API_VERSION "\nkind: " CONFIG_KIND "\n"
                                                     "clientConnection: {qps: 0.5}\n"
                                                     "extenders: [{urlPrefix: 'http://me:secret@localhost/x'}]\n" },
                    &err);
    assert_non_null(config);
    cleanup_text struct text json = { 0 };
    server_describe_config(config, &json);
    config_destroy(config);
    assert_contains(json.bytes, "\"http://REDACTED@localhost/x\"");
    assert_contains(json.bytes, "\"qps\":0.5");
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(configz_hides_a_password_in_a_url) };
    return run_rows(health_rows, check_health) + run_rows(path_rows, check_path) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
