/* conversions.c: int(), uint(), double(), string(), bytes(), bool(), dyn() and type(). Text is read as Go reads it. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "cel/functions.h"
#include "cel/utf8.h"

enum {
    DOUBLE_DIGITS = 17,
    NUMBER_TEXT = 40
};

static struct cel_value same(const struct cel_call *call)
{
    return call->args[0];
}

static struct cel_value number_to_int(const struct cel_call *call)
{
    struct cel_value value = call->args[0];
    if (value.kind == KIND_UINT ? value.natural > INT64_MAX : !(fabs(value.real) < 0x1p63))
        return cel_fixed_error("integer overflow");
    return cel_int(value.kind == KIND_UINT ? value.number : (int64_t)value.real);
}

static struct cel_value number_to_uint(const struct cel_call *call)
{
    struct cel_value value = call->args[0];
    if (value.kind == KIND_INT ? value.number < 0 : !(value.real >= 0 && value.real < 0x1p64))
        return cel_fixed_error("unsigned integer overflow");
    return cel_uint(value.kind == KIND_INT ? value.natural : (uint64_t)value.real);
}

static struct cel_value number_to_double(const struct cel_call *call)
{
    return cel_double(call->args[0].kind == KIND_INT ? (double)call->args[0].number : (double)call->args[0].natural);
}

static bool read_bool(const char *text, struct cel_value *value)
{
    static const char *const words[] = {
        "0", "1", "f", "t", "F", "T", "false", "true", "False", "True", "FALSE", "TRUE"
    };
    for (size_t i = 0; i < ARRAY_LEN(words); i++)
        if (string_equals(text, words[i])) {
            value->number = (int64_t)(i % 2);
            return true;
        }
    return false;
}

static bool read_value(const char *text, struct cel_value *value)
{
    if (value->kind == KIND_BOOL)
        return read_bool(text, value);
    char *end = NULL;
    errno = 0;
    if (value->kind == KIND_INT) {
        value->number = strtoll(text, &end, 10);
    } else if (value->kind == KIND_UINT) {
        value->natural = strtoull(text, &end, 10);
        errno = isdigit((unsigned char)*text) ? errno : EINVAL;
    } else {
        value->real = strtod(text, &end);
        errno = isnan(value->real) && strlen(text) != strlen("nan") ? EINVAL : isinf(value->real) ? errno : 0;
    }
    return !errno && end > text && !*end && !isspace((unsigned char)*text);
}

static struct cel_value from_string(const struct cel_call *call)
{
    struct cel_value copy = cel_copy_string(call->run, call->args[0].text, call->args[0].length);
    struct cel_value value = { .kind = (char)call->variant };
    if (cel_failed(copy))
        return copy;
    const char *digits = copy.text + (*copy.text == '+' || *copy.text == '-');
    if (value.kind == KIND_DOUBLE && (strncasecmp(digits, "0x", 2) == 0 || strchr(digits, '_')))
        return cel_abort(call->run, cel_fixed_error("Berth does not support double() of hexadecimal or underscores"));
    if (strlen(copy.text) == copy.length && read_value(copy.text, &value))
        return value;
    return cel_error(call->run, "type conversion error from 'string' to '%s'", cel_kind_name(value.kind));
}

/* The fewest digits that read back as the same number, laid out as by Go's %g. */
static void format_double(double real, char *out)
{
    if (!isfinite(real)) {
        snprintf(out, NUMBER_TEXT, "%s", isnan(real) ? "NaN" : real > 0 ? "+Inf" : "-Inf");
        return;
    }
    int decimals = -1;
    do
        snprintf(out, NUMBER_TEXT, "%.*e", ++decimals, real);
    while (decimals < DOUBLE_DIGITS - 1 && strtod(out, NULL) != real);
    int exponent = (int)strtol(strchr(out, 'e') + 1, NULL, 10);
    if (exponent >= -4 && exponent < 6)
        snprintf(out, NUMBER_TEXT, "%.*f", decimals > exponent ? decimals - exponent : 0, real);
}

struct cel_value cel_to_string(struct cel_run *run, struct cel_value value)
{
    char text[NUMBER_TEXT];
    switch (value.kind) {
    case KIND_STRING:
        return value;
    case KIND_BYTES:
        return utf8_valid_length(value.text, value.length) == value.length
                   ? cel_text(KIND_STRING, value.text, value.length)
                   : cel_fixed_error("invalid UTF-8 in bytes, cannot convert to string");
    case KIND_BOOL:
        return cel_string(value.number ? "true" : "false");
    case KIND_INT:
        snprintf(text, sizeof(text), "%" PRId64, value.number);
        break;
    case KIND_UINT:
        snprintf(text, sizeof(text), "%" PRIu64, value.natural);
        break;
    default:
        cel_charge(run, 4 * DOUBLE_DIGITS);
        format_double(value.real, text);
    }
    return cel_copy_string(run, text, strlen(text));
}

static struct cel_value to_string(const struct cel_call *call)
{
    return cel_to_string(call->run, call->args[0]);
}

static struct cel_value to_bytes(const struct cel_call *call)
{
    return cel_text(KIND_BYTES, call->args[0].text, call->args[0].length);
}

static struct cel_value type_of(const struct cel_call *call)
{
    return (struct cel_value){ .kind = KIND_TYPE, .number = call->args[0].kind };
}

const struct cel_overload cel_conversions[] = {
    { "int", "i", same, KIND_INT, 0 },
    { "int", "u", number_to_int, KIND_INT, 0 },
    { "int", "d", number_to_int, KIND_INT, 0 },
    { "int", "s", from_string, KIND_INT, KIND_INT },
    { "uint", "u", same, KIND_UINT, 0 },
    { "uint", "i", number_to_uint, KIND_UINT, 0 },
    { "uint", "d", number_to_uint, KIND_UINT, 0 },
    { "uint", "s", from_string, KIND_UINT, KIND_UINT },
    { "double", "d", same, KIND_DOUBLE, 0 },
    { "double", "i", number_to_double, KIND_DOUBLE, 0 },
    { "double", "u", number_to_double, KIND_DOUBLE, 0 },
    { "double", "s", from_string, KIND_DOUBLE, KIND_DOUBLE },
    { "bool", "b", same, KIND_BOOL, 0 },
    { "bool", "s", from_string, KIND_BOOL, KIND_BOOL },
    { "string", "s", same, KIND_STRING, 0 },
    { "string", "y", to_string, KIND_STRING, 0 },
    { "string", "b", to_string, KIND_STRING, 0 },
    { "string", "i", to_string, KIND_STRING, 0 },
    { "string", "u", to_string, KIND_STRING, 0 },
    { "string", "d", to_string, KIND_STRING, 0 },
    { "bytes", "y", same, KIND_BYTES, 0 },
    { "bytes", "s", to_bytes, KIND_BYTES, 0 },
    { "dyn", "*", same, KIND_ANY, 0 },
    { "type", "*", type_of, KIND_TYPE, 0 },
    { 0 },
};
