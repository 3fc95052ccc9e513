/* value.h: CEL's values, which never change, and the evaluation that pays for them and owns their memory. */
#pragma once
#include "base/text.h"
#include "cel/cel.h"

/* Letters, so that a function's parameters can be written as a string. */
enum cel_kind {
    KIND_BOOL = 'b',
    KIND_INT = 'i',
    KIND_UINT = 'u',
    KIND_DOUBLE = 'd',
    KIND_STRING = 's',
    KIND_BYTES = 'y',
    KIND_NULL = 'n',
    KIND_LIST = 'l',
    KIND_MAP = 'm',
    KIND_OPTIONAL = 'o',
    KIND_TYPE = 't',
    KIND_QUANTITY = 'q',
    KIND_SEMVER = 'v',
    KIND_ERROR = '!', /* A value like any other, because `&&` and `||` may discard it. */
    KIND_ANY = '*'    /* Not known until evaluation. */
};

struct cel_value {
    char kind;
    bool has_every_key; /* A map of domains: a key that it lacks gives an empty map. */
    uint32_t length;    /* In bytes, elements or entries. An optional has 0 or 1. */
    union {
        int64_t number; /* Also a boolean, as 0 or 1, and the kind that a type stands for. */
        uint64_t natural;
        double real;
        const char *text;              /* Also a version. Only an error's ends with NUL. */
        const struct cel_value *items; /* A map's keys and values alternate. */
        const struct cel_quantity *quantity;
    };
};

enum {
    CEL_BYTES_PER_COST = 16 /* Read or allocated, so the limit on cost bounds memory too. */
};

struct cel_run {
    const struct device *device;
    struct cel_value *variables;
    int64_t cost, most_cost;
    const char *fatal; /* Why it cannot go on. No operator discards this. */
    char *scratch;     /* Used up before the arena is touched. */
    size_t scratch_left;
    struct arena arena;
};

#define cel_bool(truth) ((struct cel_value){ .kind = KIND_BOOL, .number = (truth) ? 1 : 0 })
#define cel_int(value) ((struct cel_value){ .kind = KIND_INT, .number = (value) })
#define cel_uint(value) ((struct cel_value){ .kind = KIND_UINT, .natural = (value) })
#define cel_double(value) ((struct cel_value){ .kind = KIND_DOUBLE, .real = (value) })
#define cel_none() cel_collection(KIND_OPTIONAL, NULL, 0)
#define cel_no_overload() cel_fixed_error("no such overload")
/* The arguments for "%.*s". */
#define CEL_SHOWN(value) (int)((value).length < 100 ? (value).length : 100), (value).text

static inline struct cel_value cel_text(char kind, const char *text, size_t length)
{
    return (struct cel_value){ .kind = kind, .length = (uint32_t)length, .text = text };
}

static inline struct cel_value cel_string(const char *text)
{
    return cel_text(KIND_STRING, text, strlen(text));
}

static inline struct cel_value cel_collection(char kind, const struct cel_value *items, size_t length)
{
    return (struct cel_value){ .kind = kind, .length = (uint32_t)length, .items = items };
}

static inline struct cel_value cel_fixed_error(const char *message)
{
    return (struct cel_value){ .kind = KIND_ERROR, .text = message };
}

static inline bool cel_failed(struct cel_value value)
{
    return value.kind == KIND_ERROR;
}

static inline bool cel_is_true(struct cel_value value)
{
    return value.kind == KIND_BOOL && value.number;
}

static inline bool cel_is_number(struct cel_value value)
{
    return value.kind == KIND_INT || value.kind == KIND_UINT || value.kind == KIND_DOUBLE;
}

/* False once the evaluation must stop; the caller then returns cel_stopped(). */
static inline bool cel_charge(struct cel_run *run, size_t cost)
{
    run->cost += (int64_t)cost;
    if (run->cost > run->most_cost && !run->fatal)
        run->fatal = "operation cancelled: actual cost limit exceeded";
    return !run->fatal;
}

static inline struct cel_value cel_stopped(const struct cel_run *run)
{
    return cel_fixed_error(run->fatal);
}

/* Charged for, and not zeroed. NULL once the evaluation must stop. */
void *cel_allocate(struct cel_run *run, size_t size);
#define cel_allocate_values(run, count) ((struct cel_value *)cel_allocate((run), sizeof(struct cel_value) * (count)))

struct cel_value cel_error(struct cel_run *run, const char *format, ...) PRINTF_LIKE(2, 3);
/* Makes an error fatal: for where Kubernetes may have an answer and Berth has none. */
struct cel_value cel_abort(struct cel_run *run, struct cel_value error);
/* An error passes through. */
struct cel_value cel_some(struct cel_run *run, struct cel_value value);
struct cel_value cel_copy_string(struct cel_run *run, const char *text, size_t length);
const char *cel_kind_name(char kind);

/* A boolean, or an error if a quantity or version is on the left of something else. */
struct cel_value cel_equal(struct cel_run *run, struct cel_value a, struct cel_value b);
/* -1, 0 or 1, or an error. */
struct cel_value cel_order(struct cel_run *run, struct cel_value a, struct cel_value b);
/* The position of the first equal element, or -1. */
int64_t cel_list_find(struct cel_run *run, struct cel_value list, struct cel_value wanted);
/* NULL if the key is absent, even with has_every_key. */
const struct cel_value *cel_map_find(struct cel_run *run, struct cel_value map, struct cel_value key);
/* Sets a key in a map that is being built in `entries`, which has room. False if the key was there already. */
bool cel_map_put(struct cel_run *run, struct cel_value *entries, size_t *count, struct cel_value key,
                 struct cel_value value);
