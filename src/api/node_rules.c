#include "api/node_rules.h"

static struct node_term term_from_message(const NodeSelectorTerm *message, struct arena *arena)
{
    struct node_term term = {
        .on_labels = arena_array(arena, struct requirement, message->n_match_expressions),
        .n_on_labels = message->n_match_expressions,
        .on_name = arena_array(arena, struct requirement, message->n_match_fields),
        .n_on_name = message->n_match_fields,
    };
    for (size_t i = 0; i < term.n_on_labels; i++) {
        struct requirement requirement = term.on_labels[i] =
            requirement_from_message(message->match_expressions[i], arena);
        term.malformed |= requirement.op == MATCH_MALFORMED;
        for (size_t j = 0; j < requirement.n_values; j++)
            term.malformed |= !label_value_is_valid(requirement.values[j]);
    }
    for (size_t i = 0; i < term.n_on_name; i++) {
        struct requirement requirement = term.on_name[i] = requirement_from_message(message->match_fields[i], arena);
        term.malformed |= requirement.op > MATCH_NOT_IN || requirement.n_values != 1 ||
                          !string_equals(requirement.key, "metadata.name");
    }
    return term;
}

const struct node_selector *node_selector_from_message(const NodeSelector *message, struct arena *arena)
{
    if (!message)
        return NULL;
    struct node_selector *selector = arena_new(arena, struct node_selector);
    selector->count = message->n_node_selector_terms;
    selector->terms = arena_array(arena, struct node_term, selector->count);
    for (size_t i = 0; i < selector->count; i++)
        selector->terms[i] = term_from_message(message->node_selector_terms[i], arena);
    return selector;
}

size_t node_selector_size(const struct node_selector *selector)
{
    size_t size = 0;
    for (size_t i = 0; selector && i < selector->count; i++) {
        const struct node_term *term = &selector->terms[i];
        size += 1 + term->n_on_labels + term->n_on_name;
        for (size_t j = 0; j < term->n_on_labels; j++)
            size += term->on_labels[j].n_values;
    }
    return size;
}

static void build_rules(void *value, const void *source)
{
    struct node_rules *rules = value;
    const NodeRulesShape *shape = source;
    const NodeAffinity *affinity = OR_EMPTY(shape->affinity);
    if (shape->n_node_selector > 0)
        rules->labels = selector_from_entries(shape->node_selector, shape->n_node_selector, &rules->arena);
    rules->required =
        node_selector_from_message(affinity->required_during_scheduling_ignored_during_execution, &rules->arena);
    rules->n_required_items = shape->n_node_selector + node_selector_size(rules->required);

    size_t count = affinity->n_preferred_during_scheduling_ignored_during_execution;
    rules->preferred.terms = arena_array(&rules->arena, struct node_term, count);
    for (size_t i = 0; i < count; i++) {
        const PreferredSchedulingTerm *preferred = affinity->preferred_during_scheduling_ignored_during_execution[i];
        struct node_term term = term_from_message(OR_EMPTY(preferred->preference), &rules->arena);
        term.weight = preferred->weight;
        if (term.weight != 0 && term.n_on_labels + term.n_on_name > 0)
            rules->preferred.terms[rules->preferred.count++] = term;
    }
}

static void destroy_rules(const void *value)
{
    arena_free(&((struct node_rules *)value)->arena);
}

const struct node_rules *node_rules_from_messages(StringEntry **node_selector, size_t count, NodeAffinity *affinity,
                                                  struct arena *scratch)
{
    static struct pool pool = { .build = build_rules,
                                .destroy = destroy_rules,
                                .value_size = sizeof(struct node_rules) };
    NodeRulesShape shape = NODE_RULES_SHAPE__INIT;
    shape.node_selector = node_selector;
    shape.n_node_selector = count;
    shape.affinity = affinity;
    return message_intern(&pool, &shape.base, scratch);
}

bool node_term_matches(const struct node_term *term, const char *name, const struct labels *labels)
{
    for (size_t i = 0; i < term->n_on_labels; i++)
        if (!requirement_admits(&term->on_labels[i], labels_get(labels, term->on_labels[i].key)))
            return false;
    for (size_t i = 0; name && i < term->n_on_name; i++)
        if (!requirement_admits(&term->on_name[i], name))
            return false;
    return node_term_can_match(term);
}

bool node_selector_matches(const struct node_selector *selector, const char *name, const struct labels *labels)
{
    for (size_t i = 0; i < selector->count; i++)
        if (node_term_matches(&selector->terms[i], name, labels))
            return true;
    return false;
}

bool node_rules_admit(const struct node_rules *rules, const char *name, const struct labels *labels)
{
    return (!rules->labels || selector_matches(rules->labels, labels)) &&
           (!rules->required || node_selector_matches(rules->required, name, labels));
}
