/* regex.c: matches(), find() and findAll(), by PCRE2. It calls back at every step, which is how the work is charged. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/vec.h"
#include "cel/re2.h"
#include "cel/regex.h"
#include "cel/tree.h"
#include "cel/utf8.h"

enum {
    LONGEST_PATTERN = 4096,
    MOST_COMPILED_BYTES = 1 << 20, /* Of one expression's constant patterns. */
    COMPILING_COST = 4,            /* For each byte of a pattern. */
    MOST_FOLDED = 65536,
    MOST_MATCH_COST = 50000, /* Outside an expression. */
    HEAP_KIB = 256,
    BACKTRACKING_STEPS = 10000, /* Before matches() turns to the matcher that does not backtrack. */
    WORKSPACE_INTS = 3000,
    STEPS_PER_COST = 4,
    SINGLE_PASS_STEP_COST = 4 /* It compares each state with all the others. */
};

enum purpose {
    TO_MATCH,
    TO_MATCH_IN_ONE_PASS,
    TO_FIND
};

struct cel_regex {
    struct cel_value pattern;
    pcre2_code *code;
    size_t size;       /* With an allowance for the work of folding case. */
    size_t step_bytes; /* What a step is charged as. A counted item may read that far, and fail unseen. */
};

struct meter {
    struct cel_run *run;
    size_t step_bytes, position, unpaid_bytes, steps_left;
};

static void free_code(const void *code)
{
    pcre2_code_free((pcre2_code *)code);
}

static struct cel_value unsupported(struct cel_run *run, const char *what)
{
    return cel_abort(run, cel_error(run, "Berth does not support, in a regular expression, %s", what));
}

/* True, or an error. The run's arena owns the code. */
static struct cel_value compile(struct cel_run *run, struct cel_value pattern, enum purpose purpose,
                                struct cel_regex *regex)
{
    /* The optimisations that are off have had bugs that change results, or do work that makes no callback. */
    const uint32_t options = PCRE2_UTF | PCRE2_AUTO_CALLOUT | PCRE2_NO_AUTO_POSSESS | PCRE2_NO_START_OPTIMIZE;
    if (pattern.length > LONGEST_PATTERN)
        return unsupported(run, "more than 4096 bytes");
    if (!cel_charge(run, COMPILING_COST * pattern.length))
        return cel_stopped(run);
    struct re2_translation translation = re2_translate(pattern.text, pattern.length, purpose == TO_MATCH_IN_ONE_PASS);
    cleanup_text struct text translated = translation.pattern;
    if (translation.problem)
        return translation.is_valid ? unsupported(run, translation.problem)
                                    : cel_error(run, "error parsing regexp: %s", translation.problem);
    if (translation.n_folded > MOST_FOLDED)
        return unsupported(run, "ranges of more than 65536 code points under (?i)");
    if (purpose == TO_FIND && translation.loops_on_empty)
        return unsupported(run, "a loop over what may be empty, for find() or findAll()");
    int status;
    size_t offset;
    regex->code =
        pcre2_compile((PCRE2_SPTR)text_string(&translated), translated.length, options, &status, &offset, NULL);
    if (!regex->code)
        return unsupported(run, "more than compiles to 64 KiB");
    arena_defer(&run->arena, free_code, regex->code);
    pcre2_pattern_info(regex->code, PCRE2_INFO_SIZE, &regex->size);
    regex->size += 2 * translation.n_folded;
    regex->pattern = pattern;
    regex->step_bytes = (CEL_BYTES_PER_COST + (size_t)translation.most_repeats) / STEPS_PER_COST;
    return cel_charge(run, regex->size / CEL_BYTES_PER_COST) ? cel_bool(true) : cel_stopped(run);
}

/* A repeated item reads many bytes in one step, so the distance between steps is charged too. */
static int charge_step(pcre2_callout_block *step, void *data)
{
    struct meter *meter = data;
    size_t position = step->current_position;
    meter->unpaid_bytes += meter->step_bytes + (position > meter->position ? position - meter->position : 0);
    meter->position = position;
    size_t cost = meter->unpaid_bytes / CEL_BYTES_PER_COST;
    meter->unpaid_bytes %= CEL_BYTES_PER_COST;
    return cel_charge(meter->run, cost) && meter->steps_left-- > 0 ? 0 : PCRE2_ERROR_CALLOUT;
}

/* Made on first use and kept, so that a match does not allocate. The process has one thread. */
static struct {
    pcre2_match_context *context;
    pcre2_match_data *data;
} matcher;

static bool prepare_matcher(struct meter *meter)
{
    matcher.context = matcher.context ? matcher.context : pcre2_match_context_create(NULL);
    matcher.data = matcher.data ? matcher.data : pcre2_match_data_create(1, NULL);
    if (!matcher.context || !matcher.data)
        return false;
    pcre2_set_heap_limit(matcher.context, HEAP_KIB);
    pcre2_set_callout(matcher.context, charge_step, meter);
    return true;
}

/* Takes time in proportion to the text. Returns PCRE2's status. */
static int match_in_one_pass(struct meter *meter, struct cel_value pattern, struct cel_value text)
{
    struct cel_regex regex = { 0 };
    int workspace[WORKSPACE_INTS];
    if (cel_failed(compile(meter->run, pattern, TO_MATCH_IN_ONE_PASS, &regex)))
        return PCRE2_ERROR_NOMEMORY;
    meter->steps_left = SIZE_MAX;
    meter->step_bytes = SINGLE_PASS_STEP_COST * CEL_BYTES_PER_COST;
    return pcre2_dfa_match(regex.code, (PCRE2_SPTR)text.text, text.length, 0, PCRE2_NO_UTF_CHECK | PCRE2_DFA_SHORTEST,
                           matcher.data, matcher.context, workspace, ARRAY_LEN(workspace));
}

/* Looks for a match at or after `start`, and leaves it in the matcher. With `any_match`, it need not be the first. */
static bool search(struct cel_run *run, const struct cel_regex *regex, struct cel_value text, size_t start,
                   bool any_match)
{
    struct meter meter = { run, regex->step_bytes, start, 0, any_match ? BACKTRACKING_STEPS : SIZE_MAX };
    PCRE2_SPTR subject = (PCRE2_SPTR)text.text;
    int status = prepare_matcher(&meter) ? pcre2_match(regex->code, subject, text.length, start, PCRE2_NO_UTF_CHECK,
                                                       matcher.data, matcher.context)
                                         : PCRE2_ERROR_NOMEMORY;
    if (any_match && !run->fatal && (status == PCRE2_ERROR_CALLOUT || status == PCRE2_ERROR_HEAPLIMIT))
        status = match_in_one_pass(&meter, regex->pattern, text);
    if (status < 0 && status != PCRE2_ERROR_NOMATCH)
        unsupported(run, "a match that needs so much memory");
    return status >= 0;
}

/* As in Go, an empty match right after another match does not count. */
static struct cel_value find_all(struct cel_run *run, const struct cel_regex *regex, struct cel_value text,
                                 uint64_t most)
{
    VEC(struct cel_value) found = { 0 };
    size_t start = 0, last_end = SIZE_MAX;
    while (start <= text.length && found.count < most && cel_charge(run, 2) && search(run, regex, text, start, false)) {
        const size_t *span = pcre2_get_ovector_pointer(matcher.data);
        if (span[1] != last_end)
            vec_push(&found, cel_text(KIND_STRING, text.text + span[0], span[1] - span[0]));
        last_end = span[1];
        start = span[1] > start
                    ? span[1]
                    : start + (start < text.length ? utf8_offset(text.text + start, text.length - start, 1) : 1);
    }
    struct cel_value *items = cel_allocate_values(run, found.count);
    struct cel_value list = items ? cel_collection(KIND_LIST, items, found.count) : cel_stopped(run);
    if (items && found.count > 0)
        memcpy(items, found.items, found.count * sizeof(*items));
    vec_free(&found);
    return list;
}

/* The variant is the kind of the result. */
static struct cel_value apply(const struct cel_call *call)
{
    struct cel_run *run = call->run;
    struct cel_value text = call->args[0];
    struct cel_regex compiled = { 0 };
    const struct cel_regex *regex = call->node->regex ? call->node->regex : &compiled;
    if (!call->node->regex) {
        struct cel_value outcome =
            compile(run, call->args[1], call->variant == KIND_BOOL ? TO_MATCH : TO_FIND, &compiled);
        if (cel_failed(outcome))
            return outcome;
    }
    if (utf8_valid_length(text.text, text.length) != text.length)
        return unsupported(run, "text that is not UTF-8");
    if (call->variant == KIND_LIST)
        return find_all(run, regex, text, call->n_args > 2 ? call->args[2].natural : UINT64_MAX);
    bool found = search(run, regex, text, 0, call->variant == KIND_BOOL);
    if (call->variant == KIND_BOOL || !found)
        return call->variant == KIND_BOOL ? cel_bool(found) : cel_string("");
    const size_t *span = pcre2_get_ovector_pointer(matcher.data);
    return cel_text(KIND_STRING, text.text + span[0], span[1] - span[0]);
}

bool cel_prepare_regex(struct cel_compiler *compiler, struct cel_node *call)
{
    const struct cel_overload *overload = *call->overloads;
    if (overload->function != apply || call->operands[1]->form != FORM_CONSTANT ||
        call->operands[1]->constant.kind != KIND_STRING)
        return true;
    const struct cel_node *pattern = call->operands[1];
    struct cel_regex *regex = arena_new(&compiler->run.arena, struct cel_regex);
    struct cel_run run = { .most_cost = CEL_MOST_COST };
    struct cel_value outcome =
        compile(&run, pattern->constant, overload->variant == KIND_BOOL ? TO_MATCH : TO_FIND, regex);
    arena_adopt(&compiler->run.arena, &run.arena);
    if (cel_failed(outcome))
        return cel_reject(compiler, pattern->offset, "%s", outcome.text);
    call->regex = regex;
    compiler->regex_bytes += regex->size;
    return compiler->regex_bytes <= MOST_COMPILED_BYTES ||
           cel_reject(compiler, pattern->offset, "the regular expressions compile to more than 1 MiB");
}

const struct cel_regex *regex_compile(const char *pattern, struct arena *arena, const char **problem, int64_t *cost)
{
    struct cel_regex *regex = arena_new(arena, struct cel_regex);
    struct cel_run run = { .most_cost = CEL_MOST_COST };
    struct cel_value outcome = compile(&run, cel_string(arena_strdup(arena, pattern)), TO_MATCH, regex);
    arena_adopt(arena, &run.arena);
    *cost += run.cost;
    if (cel_failed(outcome))
        *problem = outcome.text;
    return cel_failed(outcome) ? NULL : regex;
}

int regex_match(const struct cel_regex *regex, const char *text, int64_t *cost)
{
    struct cel_run run = { .most_cost = MOST_MATCH_COST };
    struct cel_value subject = cel_string(text);
    bool is_found = utf8_valid_length(text, subject.length) == subject.length && search(&run, regex, subject, 0, true);
    *cost += run.cost + 1;
    int outcome = run.fatal ? -1 : is_found;
    arena_free(&run.arena);
    return outcome;
}

const struct cel_overload cel_regex_functions[] = {
    { "matches", "ss", apply, KIND_BOOL, KIND_BOOL },   { ".matches", "ss", apply, KIND_BOOL, KIND_BOOL },
    { ".find", "ss", apply, KIND_STRING, KIND_STRING }, { ".findAll", "ss", apply, KIND_LIST, KIND_LIST },
    { ".findAll", "ssi", apply, KIND_LIST, KIND_LIST }, { 0 },
};
