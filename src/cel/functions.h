/* functions.h: the tables of functions and operators, and what their files share. */
#pragma once
#include "cel/value.h"

enum {
    CEL_MOST_ARGUMENTS = 4
};

struct cel_call {
    struct cel_run *run;
    const struct cel_node *node;
    int variant;
    size_t n_args;
    struct cel_value args[CEL_MOST_ARGUMENTS]; /* A method's receiver comes first. None is an error. */
};

typedef struct cel_value cel_function(const struct cel_call *call);

struct cel_overload {
    const char *name;       /* A method's starts with a dot. NULL ends a table. */
    const char *parameters; /* A cel_kind for each. */
    cel_function *function;
    enum cel_kind result;
    int variant; /* Tells apart the rows that share a function. */
};

extern const struct cel_overload cel_operators[], cel_conversions[], cel_string_functions[], cel_list_functions[],
    cel_optional_functions[], cel_quantity_functions[], cel_semver_functions[], cel_regex_functions[];

#define CEL_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* The variants of a comparison: a bit for each order that makes it true. */
enum {
    WHEN_LESS = 1,
    WHEN_EQUAL = 2,
    WHEN_GREATER = 4,
    THE_ORDER_ITSELF = 0
};

static inline struct cel_value cel_comparison(int variant, int64_t order)
{
    return variant == THE_ORDER_ITSELF ? cel_int(order) : cel_bool(variant & (1 << (order + 1)));
}

static inline bool cel_is_key(struct cel_value value)
{
    return value.kind == KIND_STRING || value.kind == KIND_BOOL || cel_is_number(value);
}

/* Of two numbers of one kind. `symbol` is one of + - * / %. */
struct cel_value cel_arithmetic(int symbol, struct cel_value a, struct cel_value b);
struct cel_value cel_to_string(struct cel_run *run, struct cel_value value);

struct cel_value cel_quantity_parse(struct cel_run *run, struct cel_value text);
int cel_quantity_order(struct cel_value a, struct cel_value b);
struct cel_value cel_semver_parse(struct cel_run *run, struct cel_value text);
int cel_semver_order(struct cel_value a, struct cel_value b);
