/* cel.h: device selectors, which are expressions in the Common Expression Language about the variable `device`. */
#pragma once
#include "api/devices.h"

enum {
    CEL_LONGEST = 10 * 1024, /* In bytes, as the API allows. */
    CEL_MOST_COST = 1000000  /* Of one evaluation, in units of about one operator. */
};

enum cel_outcome {
    CEL_FALSE,
    CEL_TRUE,
    CEL_ERROR
};

struct cel_program;

/* The caller owns the result. NULL on error, which gives the line and column, and names a function that is lacking. */
struct cel_program *cel_compile(const char *expression, struct error *err);
/* Accepts NULL. */
void cel_destroy(struct cel_program *program);

/* Adds what it cost to *cost. A result that is no boolean is an error. */
enum cel_outcome cel_evaluate(const struct cel_program *program, const struct device *device, int64_t *cost,
                              struct error *err);
