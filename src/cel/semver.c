/* semver.c: Kubernetes' functions for Semantic Versioning 2.0.0. A version is held as its text, once that is checked.
 */
#include <ctype.h>

#include "cel/functions.h"

enum {
    CORE_PARTS = 3
};

/* Takes what comes before `separator` off the front of *rest, whose text becomes NULL if there is no separator. */
static struct cel_value cut(struct cel_value *rest, char separator)
{
    struct cel_value whole = *rest;
    size_t length = 0;
    while (length < whole.length && whole.text[length] != separator)
        length++;
    *rest = length < whole.length ? cel_text(KIND_STRING, whole.text + length + 1, whole.length - length - 1)
                                  : cel_text(KIND_STRING, NULL, 0);
    return cel_text(KIND_STRING, whole.text, length);
}

struct version {
    struct cel_value core, prerelease, build;
};

static struct version split(struct cel_value text)
{
    struct version version = { .build = text };
    version.prerelease = cut(&version.build, '+');
    version.core = cut(&version.prerelease, '-');
    return version;
}

static bool is_numeric(struct cel_value part)
{
    for (size_t i = 0; i < part.length; i++)
        if (part.text[i] < '0' || part.text[i] > '9')
            return false;
    return part.length > 0;
}

/* A uint64 without leading zeros. */
static bool is_number(struct cel_value part)
{
    static const char most[] = "18446744073709551615";
    return is_numeric(part) && (part.length == 1 || *part.text != '0') &&
           (part.length < strlen(most) || (part.length == strlen(most) && memcmp(part.text, most, part.length) <= 0));
}

static bool are_identifiers(struct cel_value rest, bool strict_numbers)
{
    while (rest.text) {
        struct cel_value part = cut(&rest, '.');
        if (part.length == 0 || (strict_numbers && is_numeric(part) && !is_number(part)))
            return false;
        for (size_t i = 0; i < part.length; i++)
            if (!isalnum((unsigned char)part.text[i]) && part.text[i] != '-')
                return false;
    }
    return true;
}

struct cel_value cel_semver_parse(struct cel_run *run, struct cel_value text)
{
    struct version version = split(text);
    bool valid = are_identifiers(version.prerelease, true) && are_identifiers(version.build, false);
    for (int i = 0; i < CORE_PARTS; i++)
        valid = valid && is_number(cut(&version.core, '.'));
    if (!valid || version.core.text)
        return cel_error(run, "not a semantic version (Major.Minor.Patch): %.*s", CEL_SHOWN(text));
    return cel_text(KIND_SEMVER, text.text, text.length);
}

static int order_parts(struct cel_value a, struct cel_value b)
{
    while (a.text && b.text) {
        struct cel_value left = cut(&a, '.'), right = cut(&b, '.');
        bool numeric = is_numeric(left);
        if (numeric != is_numeric(right))
            return numeric ? -1 : 1;
        int order = numeric && left.length != right.length
                        ? 0
                        : memcmp(left.text, right.text, left.length < right.length ? left.length : right.length);
        if (order || left.length != right.length)
            return order ? CEL_ORDER(order, 0) : CEL_ORDER(left.length, right.length);
    }
    return !b.text - !a.text;
}

int cel_semver_order(struct cel_value a, struct cel_value b)
{
    struct version left = split(a), right = split(b);
    int order = order_parts(left.core, right.core);
    if (order)
        return order;
    order = order_parts(left.prerelease, right.prerelease);
    return left.prerelease.text && right.prerelease.text ? order : -order; /* A release follows its prereleases. */
}

/* Drops a leading v and leading zeros, and supplies a missing minor or patch number. */
static struct cel_value normalize(struct cel_run *run, struct cel_value rest)
{
    char *start = cel_allocate(run, rest.length + sizeof("0.0.0")), *out = start;
    if (!start)
        return cel_stopped(run);
    if (rest.length > 0 && *rest.text == 'v')
        rest = cel_text(KIND_STRING, rest.text + 1, rest.length - 1);
    for (int i = 0; i < CORE_PARTS; i++) {
        struct cel_value part = !rest.text ? cel_string("0") : i == CORE_PARTS - 1 ? rest : cut(&rest, '.');
        while (part.length > 1 && *part.text == '0' && isdigit((unsigned char)part.text[1]))
            part = cel_text(KIND_STRING, part.text + 1, part.length - 1);
        if (i < CORE_PARTS - 1 && !is_numeric(part))
            return cel_fixed_error("not a semantic version: the major and minor must be numbers");
        if (part.length > 1 && !isdigit((unsigned char)*part.text))
            *out++ = '0';
        out = mempcpy(out, part.text, part.length);
        if (i < CORE_PARTS - 1)
            *out++ = '.';
    }
    return cel_text(KIND_STRING, start, (size_t)(out - start));
}

static struct cel_value parse(const struct cel_call *call)
{
    struct cel_value text =
        call->n_args > 1 && call->args[1].number ? normalize(call->run, call->args[0]) : call->args[0];
    return cel_failed(text) ? text : cel_semver_parse(call->run, text);
}

static struct cel_value is_semver(const struct cel_call *call)
{
    return cel_bool(!cel_failed(parse(call)));
}

static struct cel_value compare(const struct cel_call *call)
{
    return cel_comparison(call->variant, cel_semver_order(call->args[0], call->args[1]));
}

/* The variant is its position. Beyond int64 it wraps, as upstream's does. */
static struct cel_value core_part(const struct cel_call *call)
{
    struct cel_value core = split(call->args[0]).core, part = cut(&core, '.');
    for (int i = 0; i < call->variant; i++)
        part = cut(&core, '.');
    uint64_t number = 0;
    for (size_t i = 0; i < part.length; i++)
        number = number * 10 + (uint64_t)(part.text[i] - '0');
    return cel_int((int64_t)number);
}

const struct cel_overload cel_semver_functions[] = {
    { "semver", "s", parse, KIND_SEMVER, 0 },
    { "semver", "sb", parse, KIND_SEMVER, 0 },
    { "isSemver", "s", is_semver, KIND_BOOL, 0 },
    { "isSemver", "sb", is_semver, KIND_BOOL, 0 },
    { ".compareTo", "vv", compare, KIND_INT, THE_ORDER_ITSELF },
    { ".isLessThan", "vv", compare, KIND_BOOL, WHEN_LESS },
    { ".isGreaterThan", "vv", compare, KIND_BOOL, WHEN_GREATER },
    { ".major", "v", core_part, KIND_INT, 0 },
    { ".minor", "v", core_part, KIND_INT, 1 },
    { ".patch", "v", core_part, KIND_INT, 2 },
    { 0 },
};
