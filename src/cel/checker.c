/* checker.c: resolves names, refuses what can never be evaluated, and evaluates constants ahead of time.
 * It knows less about types than the API server does, and lets pass what it cannot judge. */
#include "cel/tree.h"

struct scope {
    const struct scope *outer;
    const char *name;
    struct cel_type type;
    uint16_t slot;
};

static const struct cel_type unknown = { KIND_ANY, KIND_ANY };

static bool check(struct cel_compiler *compiler, struct cel_node *node, const struct scope *scope);

static bool check_operands(struct cel_compiler *compiler, const struct cel_node *node, const struct scope *scope)
{
    for (size_t i = 0; i < node->n_operands; i++)
        if (!check(compiler, node->operands[i], scope))
            return false;
    return true;
}

static bool require(const struct cel_compiler *compiler, const struct cel_node *node, const char *kinds,
                    const char *what)
{
    return node->type.kind == KIND_ANY || strchr(kinds, node->type.kind) ||
           cel_reject(compiler, node->offset, "expected %s but found %s", what, cel_kind_name(node->type.kind));
}

static void make_constant(struct cel_node *node, struct cel_value value)
{
    node->form = FORM_CONSTANT;
    node->evaluate = cel_evaluate_constant;
    node->constant = value;
    node->n_operands = 0;
}

/* What fails, or is beyond the budget for constants, is left to each evaluation. */
static bool fold(struct cel_compiler *compiler, struct cel_node *node)
{
    for (size_t i = 0; i < node->n_operands; i++)
        if (node->operands[i]->form != FORM_CONSTANT)
            return true;
    struct cel_run *run = &compiler->run;
    run->fatal = NULL;
    if (cel_charge(run, 1)) {
        struct cel_value value = node->evaluate(node, run);
        if (!cel_failed(value) && !run->fatal)
            make_constant(node, value);
    }
    return true;
}

static const struct scope *find_variable(const struct scope *scope, const char *name)
{
    while (scope && !string_equals(scope->name, name))
        scope = scope->outer;
    return scope;
}

static bool check_name(const struct cel_compiler *compiler, struct cel_node *node, const struct scope *scope)
{
    const struct scope *variable = find_variable(scope, node->name);
    if (variable) {
        node->evaluate = cel_evaluate_variable;
        node->slot = variable->slot;
        node->type = variable->type;
        return true;
    }
    node->evaluate = cel_evaluate_device;
    if (string_equals(node->name, "device"))
        return true;
    for (const char *kind = "biudsynlmot"; *kind; kind++)
        if (string_equals(node->name, cel_kind_name(*kind))) {
            make_constant(node, (struct cel_value){ .kind = KIND_TYPE, .number = *kind });
            node->type.kind = KIND_TYPE;
            return true;
        }
    return cel_reject(compiler, node->offset, "undeclared reference to '%s'", node->name);
}

static bool check_lookup(struct cel_compiler *compiler, struct cel_node *node)
{
    const struct cel_node *container = node->operands[0];
    if (!require(compiler, container, node->form == FORM_FIELD ? "mo" : "lmo", "something with fields or elements"))
        return false;
    node->evaluate = cel_evaluate_lookup;
    if (node->lookup == LOOKUP_PRESENCE)
        node->type.kind = KIND_BOOL;
    else if (node->lookup == LOOKUP_OPTIONAL || container->type.kind == KIND_OPTIONAL)
        node->type.kind = KIND_OPTIONAL;
    else
        node->type.kind = container->type.element;
    return cel_shorten_device_lookup(compiler, node);
}

static char common_kind(char a, char b)
{
    return (char)(a == b ? a : KIND_ANY);
}

static bool check_collection(struct cel_compiler *compiler, struct cel_node *node)
{
    bool is_list = node->form == FORM_LIST;
    node->evaluate = is_list ? cel_evaluate_list : cel_evaluate_map;
    node->type.kind = is_list ? KIND_LIST : KIND_MAP;
    for (size_t i = 0; i < node->n_operands; i++) {
        const struct cel_node *element = node->operands[i];
        if (element->if_present && !require(compiler, element, "o", "an optional"))
            return false;
        char kind = (char)(element->if_present || !is_list ? KIND_ANY : element->type.kind);
        node->type.element = common_kind(kind, (char)(i == 0 ? kind : node->type.element));
    }
    return fold(compiler, node);
}

static bool check_logic(const struct cel_compiler *compiler, struct cel_node *node)
{
    node->evaluate = cel_evaluate_logic;
    node->type.kind = KIND_BOOL;
    for (size_t i = 0; i < node->n_operands; i++)
        if (!require(compiler, node->operands[i], "b", "bool"))
            return false;
    return true;
}

static bool check_choice(const struct cel_compiler *compiler, struct cel_node *node)
{
    struct cel_type a = node->operands[1]->type, b = node->operands[2]->type;
    node->evaluate = cel_evaluate_choice;
    node->type = (struct cel_type){ common_kind(a.kind, b.kind), common_kind(a.element, b.element) };
    return require(compiler, node->operands[0], "b", "bool");
}

static bool check_has(struct cel_compiler *compiler, struct cel_node *node, const struct scope *scope)
{
    if (node->n_operands != 1 || node->operands[0]->form != FORM_FIELD || node->operands[0]->lookup != LOOKUP_REQUIRED)
        return cel_reject(compiler, node->offset, "invalid argument to has() macro");
    node->operands[0]->if_present = node->if_present;
    *node = *node->operands[0];
    node->lookup = LOOKUP_PRESENCE;
    return check(compiler, node, scope);
}

/* Operands that give the variables their values are outside their scope. */
static bool check_macro(struct cel_compiler *compiler, struct cel_node *node, const struct scope *scope)
{
    struct scope variables[2] = { 0 };
    const struct scope *inner = scope;
    size_t n_variables = 0;
    node->evaluate = node->macro->evaluate;
    node->type.kind = node->macro->result;
    node->slot = (uint16_t)(scope ? scope->slot + 1 : 0);
    for (size_t i = 0; i < node->n_operands; i++) {
        struct cel_node *operand = node->operands[i];
        char role = node->macro->operands[i];
        if (role == 'x') {
            if (operand->form != FORM_NAME || (n_variables == 1 && string_equals(operand->name, variables[0].name)))
                return cel_reject(compiler, operand->offset, "expected a new variable's name");
            variables[n_variables] =
                (struct scope){ inner, operand->name, unknown, (uint16_t)(node->slot + n_variables) };
            inner = &variables[n_variables++];
            if (inner->slot >= compiler->n_slots)
                compiler->n_slots = inner->slot + 1U;
            if (i > 0 && node->macro->operands[i + 1] != 'x')
                variables[n_variables - 1].type.kind = node->operands[0]->type.element;
            continue;
        }
        if (!check(compiler, operand, role == '=' ? scope : inner) ||
            (role == 'r' && !require(compiler, operand, "lm", "a list or map")) ||
            (role == 'o' && !require(compiler, operand, "o", "an optional")) ||
            (role == 'b' && !require(compiler, operand, "b", "bool")))
            return false;
        if (role == '=')
            variables[0].type = operand->type;
        if (node->type.kind == KIND_LIST && role != 'b')
            node->type.element = (char)(role == 'r' ? operand->type.element : operand->type.kind);
    }
    return true;
}

/* Turns sets.contains(a, b) from a method of `sets` into a function, if that is one or `sets` is no variable. */
static void absorb_namespace(struct cel_compiler *compiler, struct cel_node *call, const struct scope *scope)
{
    if (*call->name != '.' || call->operands[0]->form != FORM_NAME)
        return;
    const char *first = call->operands[0]->name;
    const char *whole = arena_printf(&compiler->run.arena, "%s%s", first, call->name);
    if (cel_function_exists(whole) || cel_find_macro(whole, 0) ||
        (!find_variable(scope, first) && !string_equals(first, "device"))) {
        call->name = whole;
        call->operands++;
        call->n_operands--;
    }
}

/* cel-go does not evaluate the left side of `in []`, so an error there goes unseen. */
static bool fold_call(struct cel_compiler *compiler, struct cel_node *call)
{
    if (!string_equals(call->name, "in") || call->operands[1]->written_as != FORM_LIST ||
        call->operands[1]->form != FORM_CONSTANT || call->operands[1]->constant.length > 0)
        return fold(compiler, call);
    make_constant(call, cel_bool(false));
    return true;
}

static bool check_call(struct cel_compiler *compiler, struct cel_node *node, const struct scope *scope)
{
    if (string_equals(node->name, "has"))
        return check_has(compiler, node, scope);
    absorb_namespace(compiler, node, scope);
    node->macro = node->n_operands > 0 ? cel_find_macro(node->name, node->n_operands) : NULL;
    if (node->macro)
        return check_macro(compiler, node, scope);
    if (cel_function_exists(node->name))
        return check_operands(compiler, node, scope) && cel_resolve_call(compiler, node) &&
               cel_prepare_regex(compiler, node) && fold_call(compiler, node);
    bool is_method = *node->name == '.';
    if (is_method && !check(compiler, node->operands[0], scope))
        return false;
    if (cel_find_macro(node->name, 0))
        return cel_reject(compiler, node->offset, "wrong number of arguments to '%s'", node->name + is_method);
    return cel_reject(compiler, node->offset, "Berth does not support the %s '%s'", is_method ? "method" : "function",
                      node->name + is_method);
}

static bool check(struct cel_compiler *compiler, struct cel_node *node, const struct scope *scope)
{
    node->type = unknown;
    node->written_as = node->form;
    if (node->form != FORM_CALL && !check_operands(compiler, node, scope))
        return false;
    switch (node->form) {
    case FORM_CONSTANT:
        node->type.kind = node->constant.kind;
        node->evaluate = cel_evaluate_constant;
        return true;
    case FORM_NAME:
        return check_name(compiler, node, scope);
    case FORM_FIELD:
    case FORM_INDEX:
        return check_lookup(compiler, node);
    case FORM_LIST:
    case FORM_MAP:
        return check_collection(compiler, node);
    case FORM_AND:
    case FORM_OR:
        return check_logic(compiler, node);
    case FORM_CHOICE:
        return check_choice(compiler, node);
    default:
        return check_call(compiler, node, scope);
    }
}

bool cel_check(struct cel_compiler *compiler, struct cel_node *root)
{
    return check(compiler, root, NULL) && require(compiler, root, "b", "bool");
}
