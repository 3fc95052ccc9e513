#include "api/selecting.h"

void selecting_convert_plain(struct object *object, const void *message, struct arena *arena,
                             UNUSED struct arena *scratch)
{
    const PlainSelectorSpec *spec = OR_EMPTY(((const PlainSelecting *)message)->spec);
    if (spec->n_selector > 0)
        ((struct selecting_object *)object)->selector = selector_from_entries(spec->selector, spec->n_selector, arena);
}

void selecting_convert(struct object *object, const void *message, struct arena *arena, UNUSED struct arena *scratch)
{
    const SelectorSpec *spec = OR_EMPTY(((const Selecting *)message)->spec);
    ((struct selecting_object *)object)->selector = selector_from_message(spec->selector, arena);
}

void disruption_budget_convert(struct object *object, const void *message, struct arena *arena,
                               UNUSED struct arena *scratch)
{
    struct disruption_budget *budget = (struct disruption_budget *)object;
    const PodDisruptionBudget *wire = message;
    const PodDisruptionBudgetStatus *status = OR_EMPTY(wire->status);
    budget->base.selector = selector_from_message(OR_EMPTY(wire->spec)->selector, arena);
    budget->allowed = status->disruptions_allowed;
    budget->n_disrupted = status->n_disrupted_pods;
    budget->disrupted = arena_array(arena, const char *, budget->n_disrupted);
    for (size_t i = 0; i < budget->n_disrupted; i++)
        budget->disrupted[i] = arena_strdup(arena, status->disrupted_pods[i]->key);
    qsort(budget->disrupted, budget->n_disrupted, sizeof(*budget->disrupted), string_compare_indirect);
}

bool disruption_budget_accounts_for(const struct disruption_budget *budget, const char *pod_name)
{
    return bsearch(&pod_name, budget->disrupted, budget->n_disrupted, sizeof(pod_name), string_compare_indirect) !=
           NULL;
}
