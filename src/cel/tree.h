/* tree.h: an expression as a tree. The parser builds it, and the checker gives each node the way to evaluate it. */
#pragma once
#include "cel/functions.h"

enum {
    CEL_DEEPEST = 250, /* Brackets inside brackets, as in cel-go. */
    CEL_TALLEST = 500  /* Nodes from the root to a leaf, which chains such as a.b.c and a + b + c add to. */
};

enum cel_form {
    FORM_CONSTANT,
    FORM_NAME,
    FORM_FIELD, /* Its second operand is the name, as a constant. */
    FORM_INDEX,
    FORM_CALL,
    FORM_LIST,
    FORM_MAP,
    FORM_AND,
    FORM_OR,
    FORM_CHOICE
};

enum cel_lookup {
    LOOKUP_REQUIRED,
    LOOKUP_OPTIONAL, /* a.?b and a[?b] */
    LOOKUP_PRESENCE  /* has(a.b) */
};

/* All that the checker knows of a value. */
struct cel_type {
    char kind;
    char element; /* Of a list. */
};

typedef struct cel_value cel_evaluator(const struct cel_node *node, struct cel_run *run);

struct cel_node {
    cel_evaluator *evaluate;
    struct cel_node **operands;
    uint16_t n_operands, height, offset;
    uint16_t slot;                  /* Of the variable that it reads, or the first that it binds. */
    enum cel_form form, written_as; /* They differ once it is evaluated ahead of time. */
    enum cel_lookup lookup;
    struct cel_type type;
    bool if_present;  /* An element or key written after a question mark. */
    const char *name; /* Of a variable, field or function. A method's starts with a dot. */
    union {
        struct cel_value constant;
        const struct cel_macro *macro;
        struct {
            const struct cel_overload **overloads; /* Those that the types allow, and then NULL. */
            const struct cel_regex *regex;         /* Its pattern, if that is a constant. */
        };
        struct {
            const char *domain, *entry; /* Atoms. */
            bool in_capacity;
        };
    };
};

struct cel_compiler {
    const char *source;
    struct cel_run run; /* Evaluates constants. Its arena holds the tree. */
    size_t n_slots, regex_bytes;
    struct error *err;
};

/* Sets the error, with the line and column of that offset in the source, and returns false. */
bool cel_reject(const struct cel_compiler *compiler, size_t offset, const char *format, ...) PRINTF_LIKE(3, 4);
/* NULL on error. */
struct cel_node *cel_parse(struct cel_compiler *compiler);
bool cel_check(struct cel_compiler *compiler, struct cel_node *root);

bool cel_function_exists(const char *name);
/* Chooses the overloads of a call whose operands are checked. */
bool cel_resolve_call(struct cel_compiler *compiler, struct cel_node *call);
bool cel_prepare_regex(struct cel_compiler *compiler, struct cel_node *call);
/* Replaces a lookup in `device` by a direct read, where it can. */
bool cel_shorten_device_lookup(struct cel_compiler *compiler, struct cel_node *lookup);

cel_evaluator cel_evaluate_constant, cel_evaluate_variable, cel_evaluate_lookup, cel_evaluate_list, cel_evaluate_map,
    cel_evaluate_logic, cel_evaluate_choice, cel_evaluate_device;

static inline struct cel_value cel_operand(const struct cel_node *node, size_t index, struct cel_run *run)
{
    const struct cel_node *operand = node->operands[index];
    if (operand->form == FORM_CONSTANT)
        return operand->constant;
    return cel_charge(run, 1) ? operand->evaluate(operand, run) : cel_stopped(run);
}

/* Something that is no boolean where one is needed, as an error. */
static inline struct cel_value cel_misfit(struct cel_value value)
{
    return cel_failed(value) ? value : cel_no_overload();
}

/* One step of `&&`, `||`, all() or exists(). True if `term` is the `decisive` boolean, which outweighs any error. */
static inline bool cel_decides(struct cel_value term, bool decisive, struct cel_value *result)
{
    bool decides = term.kind == KIND_BOOL && term.number == decisive;
    if (decides)
        *result = term;
    else if (term.kind != KIND_BOOL && !cel_failed(*result))
        *result = cel_misfit(term);
    return decides;
}

/* What a lookup gives for the value that it found, or for NULL. */
struct cel_value cel_lookup_result(struct cel_run *run, enum cel_lookup lookup, struct cel_value key,
                                   const struct cel_value *found);

/* A call that decides for itself when to evaluate its operands. */
struct cel_macro {
    const char *name;
    /* A letter for each: r a list or map, o an optional, x a variable's name, = its value, b a condition,
     * e what becomes an element, and * anything. */
    const char *operands;
    char result;
    cel_evaluator *evaluate;
};

/* With `n_operands` 0, any of that name. NULL if there is none. */
const struct cel_macro *cel_find_macro(const char *name, size_t n_operands);
