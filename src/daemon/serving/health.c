#include "daemon/serving/health.h"

#include <event2/http.h>

struct check {
    const char *name;
    const char *fault; /* NULL if it passes. */
};

struct checks {
    struct check items[3];
    size_t count;
};

struct query {
    bool verbose;
    VEC(char *) excluded;
};

static void add_check(struct checks *checks, const char *name, bool passes, const char *fault)
{
    checks->items[checks->count++] = (struct check){ name, passes ? NULL : fault };
}

static struct checks run_checks(const struct server_hooks *hooks, const char *endpoint)
{
    struct checks checks = { 0 };
    if (hooks->elects && !string_equals(endpoint, "livez"))
        add_check(&checks, "leaderElection", hooks->lease_is_healthy(hooks->context), "the lease was not renewed");
    if (string_equals(endpoint, "readyz")) {
        add_check(&checks, "shutdown", !hooks->is_stopping(hooks->context), "process is shutting down");
        add_check(&checks, "sched-handler-sync", hooks->is_synced(hooks->context),
                  "handlers are not fully synchronized");
    }
    if (checks.count == 0)
        add_check(&checks, "ping", true, NULL);
    return checks;
}

/* evhttp's parser refuses a key with no value, such as ?verbose. */
static struct query parse_query(const char *text)
{
    struct query query = { 0 };
    cleanup_free char *copy = xstrdup(text);
    for (char *rest = copy; rest;) {
        char *value = strsep(&rest, "&");
        const char *key = strsep(&value, "=");
        query.verbose |= string_equals(key, "verbose");
        if (value && string_equals(key, "exclude"))
            vec_push(&query.excluded, evhttp_uridecode(value, 1, NULL));
    }
    vec_sort(&query.excluded, string_compare_indirect);
    return query;
}

static void free_query(struct query *query)
{
    vec_for_each (name, &query->excluded)
        free(*name);
    vec_free(&query->excluded);
}

/* Leaves NULL in place of each mention. */
static bool take_exclusion(struct query *query, const char *check)
{
    bool found = false;
    vec_for_each (name, &query->excluded) {
        if (string_equals(*name, check)) {
            free(take_ptr(name));
            found = true;
        }
    }
    return found;
}

static void warn_of_other_exclusions(const struct query *query, struct text *out)
{
    cleanup_text struct text names = { 0 };
    vec_for_each (name, &query->excluded) {
        if (*name) {
            text_add(&names, names.length > 0 ? "," : "");
            text_add_quoted(&names, *name);
        }
    }
    if (names.length > 0)
        text_printf(out, "warn: some health checks cannot be excluded: no matches for %s\n", names.bytes);
}

static int answer_all(const struct checks *checks, const char *endpoint, const char *query_text, struct text *out)
{
    cleanup(free_query) struct query query = parse_query(query_text);
    cleanup_text struct text lines = { 0 };
    bool failed = false;
    for (const struct check *check = checks->items; check < checks->items + checks->count; check++) {
        if (take_exclusion(&query, check->name)) {
            text_printf(&lines, "[+]%s excluded: ok\n", check->name);
        } else if (check->fault) {
            text_printf(&lines, "[-]%s failed: reason withheld\n", check->name);
            failed = true;
        } else {
            text_printf(&lines, "[+]%s ok\n", check->name);
        }
    }
    warn_of_other_exclusions(&query, &lines);
    if (failed || query.verbose)
        text_printf(out, "%s%s check %s\n", text_string(&lines), endpoint, failed ? "failed" : "passed");
    else
        text_add(out, "ok");
    return failed ? HTTP_INTERNAL : HTTP_OK;
}

static int answer_one(const struct checks *checks, const char *name, struct text *out)
{
    for (const struct check *check = checks->items; check < checks->items + checks->count; check++) {
        if (!string_equals(check->name, name))
            continue;
        if (check->fault)
            text_printf(out, "internal server error: %s\n", check->fault);
        else
            text_add(out, "ok");
        return check->fault ? HTTP_INTERNAL : HTTP_OK;
    }
    return 0;
}

int health_answer(const struct server_hooks *hooks, const char *path, const char *query, struct text *out)
{
    static const char *const roots[] = { "/healthz", "/livez", "/readyz" };
    for (size_t i = 0; i < ARRAY_LEN(roots); i++) {
        if (!string_starts_with(path, roots[i]))
            continue;
        const char *endpoint = roots[i] + 1, *rest = path + strlen(roots[i]);
        struct checks checks = run_checks(hooks, endpoint);
        if (!*rest)
            return answer_all(&checks, endpoint, query, out);
        return *rest == '/' ? answer_one(&checks, rest + 1, out) : 0;
    }
    return 0;
}
