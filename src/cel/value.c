#include "cel/value.h"

#include <stdio.h>

void *cel_allocate(struct cel_run *run, size_t size)
{
    size_t units = size / CEL_BYTES_PER_COST + (size % CEL_BYTES_PER_COST != 0 || size == 0);
    if (!cel_charge(run, units > CEL_MOST_COST ? CEL_MOST_COST + 1 : units))
        return NULL;
    size_t padded = units * CEL_BYTES_PER_COST;
    if (padded > run->scratch_left)
        return arena_alloc_raw(&run->arena, size);
    run->scratch_left -= padded;
    return run->scratch + run->scratch_left;
}

struct cel_value cel_copy_string(struct cel_run *run, const char *text, size_t length)
{
    char *copy = cel_allocate(run, length + 1);
    if (!copy)
        return cel_stopped(run);
    memcpy(copy, text, length);
    copy[length] = '\0';
    return cel_text(KIND_STRING, copy, length);
}

struct cel_value cel_error(struct cel_run *run, const char *format, ...)
{
    char message[320];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    return cel_fixed_error(cel_copy_string(run, message, strlen(message)).text);
}

struct cel_value cel_abort(struct cel_run *run, struct cel_value error)
{
    run->fatal = run->fatal ? run->fatal : error.text;
    return cel_stopped(run);
}

struct cel_value cel_some(struct cel_run *run, struct cel_value value)
{
    if (cel_failed(value))
        return value;
    struct cel_value *held = cel_allocate_values(run, 1);
    if (!held)
        return cel_stopped(run);
    *held = value;
    return cel_collection(KIND_OPTIONAL, held, 1);
}

const char *cel_kind_name(char kind)
{
    static const char *const names[128] = {
        [KIND_BOOL] = "bool",
        [KIND_INT] = "int",
        [KIND_UINT] = "uint",
        [KIND_DOUBLE] = "double",
        [KIND_STRING] = "string",
        [KIND_BYTES] = "bytes",
        [KIND_NULL] = "null_type",
        [KIND_LIST] = "list",
        [KIND_MAP] = "map",
        [KIND_OPTIONAL] = "optional_type",
        [KIND_TYPE] = "type",
        [KIND_QUANTITY] = "kubernetes.Quantity",
        [KIND_SEMVER] = "kubernetes.Semver",
    };
    return string_or(names[(unsigned char)kind], "dyn");
}
