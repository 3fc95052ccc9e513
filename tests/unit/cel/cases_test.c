/* The tables in cases/, which tests/integration/test_cel.py holds to kube-scheduler. A row is
 *     VERDICT EXPRESSION [ => PART OF THE ERROR]
 * The verdict is true, false or error; invalid if the API server refuses it too; or unsupported if only Berth does.
 * In an expression @A and @C stand for the driver's attributes and capacity, and @N for a line break. */
#include <glob.h>
#include <stdio.h>

#include "base/text.h"
#include "base/vec.h"
#include "cel/cel.h"
#include "sample_device.h"
#include "unit.h"

static char *expand(const char *row, size_t length, struct arena *arena)
{
    cleanup_text struct text text = { 0 };
    for (size_t i = 0; i < length; i++) {
        if (row[i] != '@')
            text_add_bytes(&text, &row[i], 1);
        else if (row[++i] == 'N')
            text_add(&text, "\n");
        else
            text_printf(&text, "device.%s['gpu.example.com']", row[i] == 'A' ? "attributes" : "capacity");
    }
    return arena_strdup(arena, text_string(&text));
}

static void check_row(void **state)
{
    static const char *const verdicts[] = { [CEL_FALSE] = "false", [CEL_TRUE] = "true", [CEL_ERROR] = "error" };
    static struct arena arena; /* A failure jumps past any cleanup. */
    arena_reset(&arena);
    const char *row = *state, *start = strchr(row, ' ') + 1, *arrow = strstr(row, " => ");
    struct device device = sample_device(&arena);
    struct error err = { 0 };
    int64_t cost = 0;
    struct cel_program *program =
        cel_compile(expand(start, arrow ? (size_t)(arrow - start) : strlen(start), &arena), &err);
    const char *verdict = program ? verdicts[cel_evaluate(program, &device, &cost, &err)] : "invalid";
    cel_destroy(program);
    bool as_written = string_starts_with(row, "unsupported") ? strstr(err.message, "Berth does not support") != NULL
                                                             : string_starts_with(row, verdict);
    if (!as_written || (arrow && !strstr(err.message, arrow + strlen(" => "))))
        fail_msg("%s, but it gave %s %s", row, verdict, err.message);
}

int main(void)
{
    cleanup_arena struct arena arena = { 0 };
    VEC(struct CMUnitTest) tests = { 0 };
    glob_t files;
    assert_int_equal(glob(PROJECT_ROOT "/tests/unit/cel/cases/*.txt", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *file = fopen(files.gl_pathv[i], "re");
        assert_non_null(file);
        for (char line[1024]; fgets(line, sizeof(line), file);) {
            char *row = arena_strndup(&arena, line, strcspn(line, "\n"));
            if (*row && *row != '#')
                vec_push(&tests, (struct CMUnitTest){ .name = row, .test_func = check_row, .initial_state = row });
        }
        fclose(file);
    }
    globfree(&files);
    int failures = _cmocka_run_group_tests("cases", tests.items, tests.count, NULL, NULL);
    vec_free(&tests);
    return failures > 0;
}
