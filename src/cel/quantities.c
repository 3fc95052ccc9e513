/* quantities.c: Kubernetes' quantity functions. */
#include <ctype.h>
#include <math.h>

#include "cel/functions.h"

#define DIGITS "0123456789"

enum {
    NANO = -9,
    INT64_DIGITS = 18,
    PARSING_COST = 4
};

/* Kubernetes holds a quantity as an int64 times a power of ten if that is easy, and otherwise as a big number.
 * Which it is, and the power, show through isInteger() and asApproximateFloat(): 1000m is no integer. */
struct __attribute__((packed, aligned(8))) cel_quantity {
    quantity_t amount;
    int power;
    bool is_big;
};

static struct cel_value hold(struct cel_run *run, struct cel_quantity quantity)
{
    struct cel_quantity *held = cel_allocate(run, sizeof(*held));
    if (!held)
        return cel_stopped(run);
    *held = quantity;
    return (struct cel_value){ .kind = KIND_QUANTITY, .quantity = held };
}

static quantity_t mantissa(quantity_t amount, int power)
{
    for (int i = NANO; i < power && amount != 0; i++)
        amount /= 10;
    return amount;
}

static bool fits_int64(quantity_t number)
{
    return number == (int64_t)number;
}

/* Sets the power and is_big of a well-formed quantity, and says whether its suffix is binary. */
static bool choose_form(const char *text, struct cel_quantity *quantity)
{
    static const char binary[] = "KMGTPE", decimal[] = "num kMGTPE";
    text += strspn(text, "+-");
    text += strspn(text, "0");
    int n_whole = (int)strspn(text, DIGITS);
    const char *fraction = text + n_whole + (text[n_whole] == '.');
    int n_fraction = (int)strspn(fraction, DIGITS);
    const char *suffix = fraction + n_fraction;
    bool is_binary = *suffix && suffix[1] == 'i';
    n_whole += n_whole == 0;
    long power = 0;
    if (is_binary) {
        quantity->is_big = n_fraction > 0 || n_whole + 3 * (strchr(binary, *suffix) - binary + 1) > 14;
    } else {
        power = !*suffix    ? 0
                : suffix[1] ? strtol(suffix + 1, NULL, 10)
                            : 3 * (strchr(decimal, *suffix) - decimal) + NANO;
        power = power < NANO ? NANO - 1 : (power > 300 ? 300 : power) - n_fraction;
        quantity->is_big = n_whole + n_fraction > INT64_DIGITS || power < NANO;
    }
    quantity->power = quantity->is_big ? NANO : (int)power;
    return is_binary;
}

/* Kubernetes allows no blanks, and reads a missing number, as in "Gi", as zero unless the form is big.
 * `spelt` takes the text as it was read. */
static bool read_quantity(struct cel_run *run, struct cel_value text, char *spelt, quantity_t *amount)
{
    if (text.length >= QUANTITY_LONGEST) {
        cel_abort(run, cel_error(run, "Berth does not support quantities of %d characters or more", QUANTITY_LONGEST));
        return false;
    }
    for (size_t i = 0; i < text.length; i++)
        if (text.text[i] <= ' ')
            return false;
    if (text.length == 0 || !cel_charge(run, PARSING_COST))
        return false;
    size_t n_sign = *text.text == '+' || *text.text == '-';
    spelt[0] = *text.text;
    spelt[n_sign] = '0';
    *(char *)mempcpy(spelt + n_sign + 1, text.text + n_sign, text.length - n_sign) = '\0';
    if (!quantity_parse(spelt, amount))
        return false;
    struct cel_quantity form;
    if (*amount != 0 || isdigit((unsigned char)spelt[n_sign + 1 + (spelt[n_sign + 1] == '.')]))
        return true;
    choose_form(spelt, &form);
    return !form.is_big;
}

struct cel_value cel_quantity_parse(struct cel_run *run, struct cel_value text)
{
    char spelt[QUANTITY_LONGEST + 1];
    quantity_t amount;
    if (!read_quantity(run, text, spelt, &amount))
        return cel_error(run,
                         "quantities must match the regular expression "
                         "'^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$': %.*s",
                         CEL_SHOWN(text));
    struct cel_quantity quantity = { .amount = amount };
    bool is_binary = choose_form(spelt, &quantity);
    /* Kubernetes caps only binary quantities, and quantity_parse() all of them. */
    if (!is_binary && (amount == QUANTITY_MAX || amount == -QUANTITY_MAX) && !strstr(spelt, "9223372036854775807"))
        return cel_abort(run, cel_error(run, "Berth does not support quantities beyond 2^63: %.*s", CEL_SHOWN(text)));
    return hold(run, quantity);
}

int cel_quantity_order(struct cel_value a, struct cel_value b)
{
    return CEL_ORDER(a.quantity->amount, b.quantity->amount);
}

static struct cel_value parse(const struct cel_call *call)
{
    return cel_quantity_parse(call->run, call->args[0]);
}

static struct cel_value is_quantity(const struct cel_call *call)
{
    char spelt[QUANTITY_LONGEST + 1];
    quantity_t amount;
    return cel_bool(read_quantity(call->run, call->args[0], spelt, &amount));
}

static struct cel_value compare(const struct cel_call *call)
{
    return cel_comparison(call->variant, cel_quantity_order(call->args[0], call->args[1]));
}

static struct cel_value sign(const struct cel_call *call)
{
    return cel_int(CEL_ORDER(call->args[0].quantity->amount, 0));
}

static struct cel_value as_integer(const struct cel_call *call)
{
    const struct cel_quantity *quantity = call->args[0].quantity;
    if (quantity->is_big || quantity->power < 0 || !fits_int64(quantity->amount / QUANTITY_UNIT))
        return cel_fixed_error("cannot convert value to integer");
    return cel_int((int64_t)(quantity->amount / QUANTITY_UNIT));
}

static struct cel_value is_integer(const struct cel_call *call)
{
    return cel_bool(!cel_failed(as_integer(call)));
}

static struct cel_value as_double(const struct cel_call *call)
{
    const struct cel_quantity *quantity = call->args[0].quantity;
    double scale = quantity->power < 0 ? 1 / pow(10, -quantity->power) : pow(10, quantity->power);
    return cel_double((double)mantissa(quantity->amount, quantity->power) * scale);
}

/* The variant is the sign of the second term. */
static struct cel_value add(const struct cel_call *call)
{
    struct cel_value other = call->args[1];
    struct cel_quantity a = *call->args[0].quantity;
    struct cel_quantity b =
        other.kind == KIND_INT ? (struct cel_quantity){ .amount = other.number * QUANTITY_UNIT } : *other.quantity;
    struct cel_quantity sum = { a.amount + call->variant * b.amount, a.power < b.power ? a.power : b.power,
                                a.is_big || b.is_big };
    const quantity_t most = QUANTITY_MAX * QUANTITY_UNIT;
    if (sum.amount > most || sum.amount < -most)
        return cel_abort(call->run, cel_fixed_error("Berth does not support a sum of quantities so large"));
    if (!sum.is_big && (a.amount == 0 || b.amount == 0))
        sum.power = b.amount == 0 ? a.power : b.power;
    sum.is_big |= !fits_int64(mantissa(a.amount, sum.power)) || !fits_int64(mantissa(b.amount, sum.power)) ||
                  !fits_int64(mantissa(sum.amount, sum.power));
    cel_charge(call->run, PARSING_COST);
    return hold(call->run, sum);
}

const struct cel_overload cel_quantity_functions[] = {
    { "quantity", "s", parse, KIND_QUANTITY, 0 },
    { "isQuantity", "s", is_quantity, KIND_BOOL, 0 },
    { "sign", "q", sign, KIND_INT, 0 },
    { ".compareTo", "qq", compare, KIND_INT, THE_ORDER_ITSELF },
    { ".isLessThan", "qq", compare, KIND_BOOL, WHEN_LESS },
    { ".isGreaterThan", "qq", compare, KIND_BOOL, WHEN_GREATER },
    { ".isInteger", "q", is_integer, KIND_BOOL, 0 },
    { ".asInteger", "q", as_integer, KIND_INT, 0 },
    { ".asApproximateFloat", "q", as_double, KIND_DOUBLE, 0 },
    { ".add", "qq", add, KIND_QUANTITY, 1 },
    { ".add", "qi", add, KIND_QUANTITY, 1 },
    { ".sub", "qq", add, KIND_QUANTITY, -1 },
    { ".sub", "qi", add, KIND_QUANTITY, -1 },
    { 0 },
};
