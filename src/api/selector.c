#include "api/selector.h"

static const char *const operator_names[] = { "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt" };

enum {
    LONGEST_SUMMARY = 400 /* A key and a value of the greatest legal length fit. */
};

struct draft {
    const char *text;
    const struct requirement *requirements;
    size_t count;
};

static bool is_well_formed(struct requirement *requirement)
{
    switch (requirement->op) {
    case MATCH_IN:
    case MATCH_NOT_IN:
        return requirement->n_values > 0;
    case MATCH_EXISTS:
    case MATCH_DOES_NOT_EXIST:
        return requirement->n_values == 0;
    default:
        return requirement->n_values == 1 && string_to_int64(requirement->values[0], &requirement->bound);
    }
}

struct requirement requirement_from_message(const Requirement *message, struct arena *arena)
{
    struct requirement requirement = {
        .key = arena_atom(arena, message->key),
        .values = arena_atoms(arena, message->values, message->n_values),
        .n_values = message->n_values,
    };
    requirement.listed = atom_set_create(requirement.values, requirement.n_values, arena);
    while (requirement.op < MATCH_MALFORMED && !string_equals(message->operator_, operator_names[requirement.op]))
        requirement.op++;
    if (!is_well_formed(&requirement))
        requirement.op = MATCH_MALFORMED;
    return requirement;
}

bool requirement_admits(const struct requirement *requirement, const char *value)
{
    int64_t number;
    switch (requirement->op) {
    case MATCH_IN:
        return atom_set_has(requirement->listed, value);
    case MATCH_NOT_IN:
        return !atom_set_has(requirement->listed, value);
    case MATCH_EXISTS:
        return value != NULL;
    case MATCH_DOES_NOT_EXIST:
        return value == NULL;
    case MATCH_GREATER:
        return value && string_to_int64(value, &number) && number > requirement->bound;
    case MATCH_LESS:
        return value && string_to_int64(value, &number) && number < requirement->bound;
    default:
        return false;
    }
}

void requirement_describe(const struct requirement *requirement, struct text *text)
{
    static const char *const signs[] = { "=", "!=", "", "", ">", "<", " (malformed) " };
    bool several = requirement->op <= MATCH_NOT_IN && requirement->n_values > 1;
    text_add(text, requirement->op == MATCH_DOES_NOT_EXIST ? "!" : "");
    text_add(text, requirement->key);
    text_add(text, !several ? signs[requirement->op] : requirement->op == MATCH_IN ? " in (" : " notin (");
    for (size_t i = 0; i < requirement->n_values; i++) {
        text_add(text, i > 0 ? "," : "");
        /* Quoting what could pass for syntax keeps the text unique to the selector, which it interns. */
        (label_value_is_valid(requirement->values[i]) ? text_add : text_add_quoted)(text, requirement->values[i]);
    }
    text_add(text, several ? ")" : "");
}

static const char *shorten(const char *text, struct arena *arena)
{
    size_t length = strnlen(text, LONGEST_SUMMARY);
    while (length > 0 && (text[length] & 0xc0) == 0x80) /* Not within a character. */
        length--;
    return arena_printf(arena, "%.*s%s", (int)length, text, text[length] ? "..." : "");
}

const char *requirement_summary(const struct requirement *requirement, struct arena *arena)
{
    struct requirement start = *requirement;
    size_t length = 0;
    for (start.n_values = 0; start.n_values < requirement->n_values && length <= LONGEST_SUMMARY; start.n_values++)
        length += strlen(start.values[start.n_values]) + 1;
    cleanup_text struct text text = { 0 };
    requirement_describe(&start, &text);
    return shorten(text_string(&text), arena);
}

const char *selector_summary(const struct selector *selector, struct arena *arena)
{
    return shorten(selector->text, arena);
}

static void build_selector(void *value, const void *source)
{
    struct selector *selector = value;
    const struct draft *draft = source;
    selector->text = arena_strdup(&selector->arena, draft->text);
    selector->count = draft->count;
    selector->requirements =
        arena_copy(&selector->arena, draft->requirements, draft->count * sizeof(*draft->requirements));
    for (size_t i = 0; i < selector->count; i++) {
        struct requirement *copy = &selector->requirements[i];
        copy->key = arena_atom(&selector->arena, copy->key);
        copy->values = arena_atoms(&selector->arena, (char *const *)copy->values, copy->n_values);
        copy->listed = atom_set_create(copy->values, copy->n_values, &selector->arena);
    }
    selector_merge_requirements(selector);
}

static void destroy_selector(const void *value)
{
    arena_free(&((struct selector *)value)->arena);
}

const struct selector *selector_from_requirements(const struct requirement *requirements, size_t count,
                                                  struct arena *arena)
{
    static struct pool pool = { .build = build_selector,
                                .destroy = destroy_selector,
                                .value_size = sizeof(struct selector) };
    cleanup_text struct text text = { 0 };
    for (size_t i = 0; i < count; i++) {
        text_add(&text, i > 0 ? "," : "");
        requirement_describe(&requirements[i], &text);
    }
    struct draft draft = { text_string(&text), requirements, count };
    const struct selector *selector = pool_intern(&pool, draft.text, text.length, &draft);
    arena_defer(arena, pool_unref, selector);
    return selector;
}

static const struct selector *selector_from_parts(const struct labels *labels, Requirement *const *expressions,
                                                  size_t n_expressions, struct arena *arena)
{
    cleanup_arena struct arena scratch = { 0 };
    size_t count = labels->count;
    struct requirement *requirements = arena_array(&scratch, struct requirement, count + n_expressions);
    for (size_t i = 0; i < count; i++)
        requirements[i] = (struct requirement){
            .op = MATCH_IN, .key = labels->items[i].key, .values = (const char **)&labels->items[i].value, .n_values = 1
        };
    for (size_t i = 0; i < n_expressions; i++)
        requirements[count++] = requirement_from_message(expressions[i], &scratch);
    return selector_from_requirements(requirements, count, arena);
}

const struct selector *selector_from_labels(const struct labels *labels, struct arena *arena)
{
    return selector_from_parts(labels, NULL, 0, arena);
}

const struct selector *selector_from_message(const LabelSelector *message, struct arena *arena)
{
    if (!message)
        return NULL;
    cleanup_arena struct arena scratch = { 0 };
    const struct labels *labels = labels_from_entries(message->match_labels, message->n_match_labels, &scratch);
    arena_defer(&scratch, pool_unref, labels);
    return selector_from_parts(labels, message->match_expressions, message->n_match_expressions, arena);
}

const struct selector *selector_from_entries(StringEntry *const *entries, size_t count, struct arena *arena)
{
    return selector_from_message(&(LabelSelector){ .match_labels = (StringEntry **)entries, .n_match_labels = count },
                                 arena);
}

const struct selector *selector_and(const struct selector *const *parts, size_t n_parts, struct arena *arena)
{
    size_t count = parts[0]->count;
    for (size_t i = 1; i < n_parts; i++)
        count += parts[i] != parts[0] ? parts[i]->count : 0;
    if (count == parts[0]->count)
        return parts[0];
    cleanup_free struct requirement *all = xcalloc(count, sizeof(*all));
    struct requirement *next = all;
    for (size_t i = 0; i < n_parts; i++)
        if (i == 0 || parts[i] != parts[0])
            next = mempcpy(next, parts[i]->requirements, parts[i]->count * sizeof(*all));
    return selector_from_requirements(all, count, arena);
}
