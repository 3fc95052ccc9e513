/* operators.c: arithmetic, comparisons, `in` and size(). */
#include "cel/tree.h"
#include "cel/utf8.h"

static struct cel_value integer_arithmetic(int symbol, struct cel_value a, struct cel_value b)
{
    bool is_signed = a.kind == KIND_INT;
    __int128 left = is_signed ? (__int128)a.number : a.natural, right = is_signed ? (__int128)b.number : b.natural;
    __int128 result = 0;
    bool overflows = false;
    if (symbol == '+' || symbol == '-') {
        result = symbol == '+' ? left + right : left - right;
    } else if (symbol == '*') {
        overflows = !is_signed && b.natural != 0 && a.natural > UINT64_MAX / b.natural;
        result = overflows ? 0 : left * right;
    } else if (right == 0) {
        return cel_fixed_error(symbol == '/' ? "division by zero" : "modulus by zero");
    } else {
        overflows = left == INT64_MIN && right == -1;
        result = symbol == '/' ? left / right : left % right;
    }
    if (is_signed)
        return overflows || result != (int64_t)result ? cel_fixed_error("integer overflow") : cel_int((int64_t)result);
    return overflows || result != (uint64_t)result ? cel_fixed_error("unsigned integer overflow")
                                                   : cel_uint((uint64_t)result);
}

struct cel_value cel_arithmetic(int symbol, struct cel_value a, struct cel_value b)
{
    if (a.kind != KIND_DOUBLE)
        return integer_arithmetic(symbol, a, b);
    if (symbol == '+' || symbol == '-')
        return cel_double(symbol == '+' ? a.real + b.real : a.real - b.real);
    return cel_double(symbol == '*' ? a.real * b.real : a.real / b.real);
}

static struct cel_value calculate(const struct cel_call *call)
{
    return cel_arithmetic(*call->node->name, call->args[0], call->args[1]);
}

static struct cel_value negate(const struct cel_call *call)
{
    struct cel_value value = call->args[0];
    if (value.kind == KIND_BOOL)
        return cel_bool(!value.number);
    return value.kind == KIND_DOUBLE ? cel_double(-value.real) : integer_arithmetic('-', cel_int(0), value);
}

static struct cel_value concatenate(const struct cel_call *call)
{
    struct cel_value a = call->args[0], b = call->args[1];
    if (a.length == 0 || b.length == 0)
        return a.length ? a : b;
    size_t size = a.kind == KIND_LIST ? sizeof(struct cel_value) : 1;
    char *joined = cel_allocate(call->run, size * (a.length + b.length));
    if (!joined)
        return cel_stopped(call->run);
    memcpy(mempcpy(joined, a.text, size * a.length), b.text, size * b.length);
    return cel_text(a.kind, joined, a.length + b.length);
}

static struct cel_value equal(const struct cel_call *call)
{
    return cel_equal(call->run, call->args[0], call->args[1]);
}

static struct cel_value unequal(const struct cel_call *call)
{
    return cel_bool(!cel_is_true(equal(call)));
}

static struct cel_value compare(const struct cel_call *call)
{
    struct cel_value order = cel_order(call->run, call->args[0], call->args[1]);
    return cel_failed(order) ? order : cel_comparison(call->variant, order.number);
}

/* cel-go hashes what it looks for in a literal map or a literal list of scalars, and gives up if it cannot. */
static bool fails_to_hash(const struct cel_call *call)
{
    struct cel_value wanted = call->args[0], container = call->args[1];
    enum cel_form form = call->node->operands[1]->written_as;
    if (wanted.kind != KIND_SEMVER && wanted.kind != KIND_BYTES)
        return false;
    bool hashes = form == FORM_MAP || (form == FORM_LIST && call->node->operands[1]->form == FORM_CONSTANT);
    for (size_t i = 0; hashes && form == FORM_LIST && i < container.length; i++)
        hashes = cel_is_key(container.items[i]) && cel_charge(call->run, 1);
    return hashes && container.length > 0;
}

static struct cel_value in(const struct cel_call *call)
{
    if (fails_to_hash(call))
        return cel_abort(call->run,
                         cel_error(call->run, "hash of unhashable type %s", cel_kind_name(call->args[0].kind)));
    if (call->args[1].kind == KIND_MAP)
        return cel_bool(cel_map_find(call->run, call->args[1], call->args[0]));
    return cel_bool(cel_list_find(call->run, call->args[1], call->args[0]) >= 0);
}

static struct cel_value size(const struct cel_call *call)
{
    struct cel_value value = call->args[0];
    return cel_int(value.kind == KIND_STRING ? (int64_t)utf8_count(value.text, value.length) : value.length);
}

/* clang-format off */
#define ARITHMETIC(name) \
    { name, "ii", calculate, KIND_INT, 0 }, { name, "uu", calculate, KIND_UINT, 0 }
#define COMPARISON(name, when) \
    { name, "ii", compare, KIND_BOOL, when }, { name, "iu", compare, KIND_BOOL, when }, \
    { name, "id", compare, KIND_BOOL, when }, { name, "ui", compare, KIND_BOOL, when }, \
    { name, "uu", compare, KIND_BOOL, when }, { name, "ud", compare, KIND_BOOL, when }, \
    { name, "di", compare, KIND_BOOL, when }, { name, "du", compare, KIND_BOOL, when }, \
    { name, "dd", compare, KIND_BOOL, when }, { name, "ss", compare, KIND_BOOL, when }, \
    { name, "yy", compare, KIND_BOOL, when }, { name, "bb", compare, KIND_BOOL, when }
#define SIZE(name) \
    { name, "s", size, KIND_INT, 0 }, { name, "y", size, KIND_INT, 0 }, \
    { name, "l", size, KIND_INT, 0 }, { name, "m", size, KIND_INT, 0 }
/* clang-format on */

const struct cel_overload cel_operators[] = {
    ARITHMETIC("+"),
    ARITHMETIC("-"),
    ARITHMETIC("*"),
    ARITHMETIC("/"),
    ARITHMETIC("%"),
    { "+", "dd", calculate, KIND_DOUBLE, 0 },
    { "-", "dd", calculate, KIND_DOUBLE, 0 },
    { "*", "dd", calculate, KIND_DOUBLE, 0 },
    { "/", "dd", calculate, KIND_DOUBLE, 0 },
    { "+", "ss", concatenate, KIND_STRING, 0 },
    { "+", "yy", concatenate, KIND_BYTES, 0 },
    { "+", "ll", concatenate, KIND_LIST, 0 },
    { "-", "i", negate, KIND_INT, 0 },
    { "-", "d", negate, KIND_DOUBLE, 0 },
    { "!", "b", negate, KIND_BOOL, 0 },
    { "==", "**", equal, KIND_BOOL, 0 },
    { "!=", "**", unequal, KIND_BOOL, 0 },
    COMPARISON("<", WHEN_LESS),
    COMPARISON("<=", WHEN_LESS | WHEN_EQUAL),
    COMPARISON(">", WHEN_GREATER),
    COMPARISON(">=", WHEN_GREATER | WHEN_EQUAL),
    { "in", "*l", in, KIND_BOOL, 0 },
    { "in", "*m", in, KIND_BOOL, 0 },
    SIZE("size"),
    SIZE(".size"),
    { 0 },
};
