/* unit.h: cmocka, and what every unit test shares. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/alloc.h"

/* Runs each element of an array, which has a `name`, as a test of its own; `check` finds the row in *state. */
#define run_rows(rows, check)                                                          \
    ({                                                                                 \
        struct CMUnitTest row_tests[ARRAY_LEN(rows)];                                  \
        for (size_t i = 0; i < ARRAY_LEN(rows); i++)                                   \
            row_tests[i] = (struct CMUnitTest){ .name = (rows)[i].name,                \
                                                .test_func = (check),                  \
                                                .initial_state = (void *)&(rows)[i] }; \
        cmocka_run_group_tests_name(#rows, row_tests, NULL, NULL);                     \
    })

#define assert_contains(text, part)                                                      \
    do {                                                                                 \
        const char *whole_text = (text);                                                 \
        if (!whole_text || !strstr(whole_text, (part)))                                  \
            fail_msg("\"%s\" lacks \"%s\"", whole_text ? whole_text : "(null)", (part)); \
    } while (0)
