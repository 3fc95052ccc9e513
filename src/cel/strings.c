/* strings.c: the standard string functions, and version 2 of cel-go's extension. Positions count code points. */
#include <ctype.h>
#include <inttypes.h>

#include "cel/functions.h"
#include "cel/utf8.h"

static struct cel_value slice(struct cel_value text, size_t start, size_t end)
{
    return cel_text(KIND_STRING, text.text + start, end - start);
}

static int64_t count_code_points(struct cel_value text)
{
    return (int64_t)utf8_count(text.text, text.length);
}

static size_t offset_of(struct cel_value text, int64_t index)
{
    return utf8_offset(text.text, text.length, (size_t)index);
}

/* The offset of the first `part` at or after `from`, or -1. */
static ptrdiff_t search(struct cel_value text, struct cel_value part, size_t from)
{
    const char *found = memmem(text.text + from, text.length - from, part.text, part.length);
    return found ? found - text.text : -1;
}

static struct cel_value out_of_range(const struct cel_call *call, int64_t index)
{
    return cel_error(call->run, "index out of range: %" PRId64, index);
}

static struct cel_value contains(const struct cel_call *call)
{
    return cel_bool(search(call->args[0], call->args[1], 0) >= 0);
}

/* The variant says whether it is at the end. */
static struct cel_value has_affix(const struct cel_call *call)
{
    struct cel_value text = call->args[0], part = call->args[1];
    return cel_bool(part.length <= text.length &&
                    memcmp(text.text + (call->variant ? text.length - part.length : 0), part.text, part.length) == 0);
}

static struct cel_value char_at(const struct cel_call *call)
{
    struct cel_value text = call->args[0];
    int64_t index = call->args[1].number;
    if (index < 0 || index > count_code_points(text))
        return out_of_range(call, index);
    return slice(text, offset_of(text, index), offset_of(text, index + 1));
}

static struct cel_value substring(const struct cel_call *call)
{
    struct cel_value text = call->args[0];
    int64_t count = count_code_points(text), start = call->args[1].number;
    int64_t end = call->n_args > 2 ? call->args[2].number : count;
    if (call->n_args > 2 && start > end)
        return cel_error(call->run, "invalid substring range. start: %" PRId64 ", end: %" PRId64, start, end);
    if (start < 0 || start > count || end > count)
        return out_of_range(call, start < 0 || start > count ? start : end);
    return slice(text, offset_of(text, start), offset_of(text, end));
}

static ptrdiff_t search_backwards(struct cel_run *run, struct cel_value text, struct cel_value part, size_t from)
{
    ptrdiff_t offset = (ptrdiff_t)text.length - part.length;
    for (offset = offset < (ptrdiff_t)from ? offset : (ptrdiff_t)from; offset >= 0; offset--)
        if (text.text[offset] == *part.text && (!cel_charge(run, part.length / CEL_BYTES_PER_COST) ||
                                                memcmp(text.text + offset, part.text, part.length) == 0))
            break;
    return offset;
}

/* The variant says whether it is the last. */
static struct cel_value index_of(const struct cel_call *call)
{
    struct cel_value text = call->args[0], part = call->args[1];
    int64_t count = count_code_points(text);
    int64_t from = call->n_args > 2 ? call->args[2].number
                   : !call->variant ? 0
                                    : count - (part.length > 0 && count > 0);
    if (part.length == 0)
        return cel_int(from);
    if (from < 0)
        return out_of_range(call, from);
    if (from >= count)
        return cel_int(-1);
    size_t start = offset_of(text, from);
    ptrdiff_t found = call->variant ? search_backwards(call->run, text, part, start) : search(text, part, start);
    return cel_int(found < 0 ? -1 : count_code_points(slice(text, 0, (size_t)found)));
}

/* The variant says whether it is to upper case. */
static struct cel_value change_case(const struct cel_call *call)
{
    struct cel_value text = call->args[0];
    char *changed = cel_allocate(call->run, text.length);
    if (!changed)
        return cel_stopped(call->run);
    for (size_t i = 0; i < text.length; i++)
        changed[i] =
            (char)(call->variant ? toupper((unsigned char)text.text[i]) : tolower((unsigned char)text.text[i]));
    return cel_text(KIND_STRING, changed, text.length);
}

static bool is_white_space(int32_t code)
{
    return (code >= '\t' && code <= '\r') || code == ' ' || code == 0x85 || code == 0xA0 || code == 0x1680 ||
           (code >= 0x2000 && code <= 0x200A) || code == 0x2028 || code == 0x2029 || code == 0x202F || code == 0x205F ||
           code == 0x3000;
}

static struct cel_value trim(const struct cel_call *call)
{
    struct cel_value text = call->args[0];
    const char *first = NULL, *last = NULL, *end = text.text + text.length;
    for (const char *at = text.text, *next = at; at < end; at = next)
        if (!is_white_space(utf8_next(&next, end))) {
            first = first ? first : at;
            last = next;
        }
    return first ? cel_text(KIND_STRING, first, (size_t)(last - first)) : cel_string("");
}

/* Cuts at up to `most_cuts` separators and returns the number of pieces, which `pieces` takes unless it is NULL.
 * An empty separator is found before each code point and at the end. */
static size_t cut_up(struct cel_value text, struct cel_value separator, uint64_t most_cuts, struct cel_value *pieces)
{
    size_t count = 0, start = 0;
    for (; count < most_cuts; count++) {
        ptrdiff_t found = search(text, separator, start);
        if (separator.length == 0 && count > 0)
            found = start < text.length ? (ptrdiff_t)(start + offset_of(slice(text, start, text.length), 1)) : -1;
        if (found < 0)
            break;
        if (pieces)
            pieces[count] = slice(text, start, (size_t)found);
        start = (size_t)found + separator.length;
    }
    if (pieces)
        pieces[count] = slice(text, start, text.length);
    return count + 1;
}

static struct cel_value pieces_of(const struct cel_call *call, uint64_t most_cuts)
{
    struct cel_value *pieces = cel_allocate_values(call->run, cut_up(call->args[0], call->args[1], most_cuts, NULL));
    return pieces ? cel_collection(KIND_LIST, pieces, cut_up(call->args[0], call->args[1], most_cuts, pieces))
                  : cel_stopped(call->run);
}

static struct cel_value split(const struct cel_call *call)
{
    int64_t most = call->n_args > 2 && call->args[2].number >= 0 ? call->args[2].number : INT64_MAX;
    if (call->args[1].length > 0)
        return most ? pieces_of(call, (uint64_t)most - 1) : cel_collection(KIND_LIST, NULL, 0);
    int64_t count = count_code_points(call->args[0]);
    struct cel_value list = pieces_of(call, (uint64_t)(most < count ? most : count));
    return cel_failed(list) ? list : cel_collection(KIND_LIST, list.items + 1, list.length - 1);
}

static struct cel_value join_with(struct cel_run *run, struct cel_value list, struct cel_value separator)
{
    size_t length = 0;
    if (!cel_charge(run, list.length))
        return cel_stopped(run);
    for (size_t i = 0; i < list.length; i++) {
        if (list.items[i].kind != KIND_STRING)
            return cel_no_overload();
        length += list.items[i].length + (i > 0 ? separator.length : 0);
    }
    char *joined = cel_allocate(run, length), *out = joined;
    if (!joined)
        return cel_stopped(run);
    for (size_t i = 0; i < list.length; i++)
        out = mempcpy(mempcpy(out, separator.text, i > 0 ? separator.length : 0), list.items[i].text,
                      list.items[i].length);
    return cel_text(KIND_STRING, joined, length);
}

static struct cel_value join(const struct cel_call *call)
{
    return join_with(call->run, call->args[0], call->n_args > 1 ? call->args[1] : cel_string(""));
}

static struct cel_value replace(const struct cel_call *call)
{
    struct cel_value list = pieces_of(call, call->n_args > 3 ? call->args[3].natural : UINT64_MAX);
    return cel_failed(list) ? list : join_with(call->run, list, call->args[2]);
}

static struct cel_value quote(const struct cel_call *call)
{
    static const char special[] = "\a\b\f\n\r\t\v\\\"", letters[] = "abfnrtv\\\"";
    struct cel_value text = call->args[0];
    char *quoted = cel_allocate(call->run, 2 * text.length + 2), *out = quoted;
    if (!quoted)
        return cel_stopped(call->run);
    *out++ = '"';
    for (size_t i = 0; i < text.length; i++) {
        const char *found = text.text[i] ? strchr(special, text.text[i]) : NULL;
        if (found)
            *out++ = '\\';
        *out++ = *(found ? &letters[found - special] : &text.text[i]);
    }
    *out++ = '"';
    return cel_text(KIND_STRING, quoted, (size_t)(out - quoted));
}

const struct cel_overload cel_string_functions[] = {
    { ".contains", "ss", contains, KIND_BOOL, 0 },
    { ".startsWith", "ss", has_affix, KIND_BOOL, false },
    { ".endsWith", "ss", has_affix, KIND_BOOL, true },
    { ".charAt", "si", char_at, KIND_STRING, 0 },
    { ".substring", "si", substring, KIND_STRING, 0 },
    { ".substring", "sii", substring, KIND_STRING, 0 },
    { ".indexOf", "ss", index_of, KIND_INT, false },
    { ".indexOf", "ssi", index_of, KIND_INT, false },
    { ".lastIndexOf", "ss", index_of, KIND_INT, true },
    { ".lastIndexOf", "ssi", index_of, KIND_INT, true },
    { ".lowerAscii", "s", change_case, KIND_STRING, false },
    { ".upperAscii", "s", change_case, KIND_STRING, true },
    { ".trim", "s", trim, KIND_STRING, 0 },
    { ".split", "ss", split, KIND_LIST, 0 },
    { ".split", "ssi", split, KIND_LIST, 0 },
    { ".join", "l", join, KIND_STRING, 0 },
    { ".join", "ls", join, KIND_STRING, 0 },
    { ".replace", "sss", replace, KIND_STRING, 0 },
    { ".replace", "sssi", replace, KIND_STRING, 0 },
    { "strings.quote", "s", quote, KIND_STRING, 0 },
    { 0 },
};
