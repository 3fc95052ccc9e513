#include "api/selecting.h"

#include <sys/param.h>

#include "base/text.h"

void selecting_convert_plain(struct object *object, const void *message, struct arena *arena,
                             UNUSED struct arena *scratch)
{
    const PlainSelectorSpec *spec = OR_EMPTY(((const PlainSelecting *)message)->spec);
    if (spec->n_selector > 0)
        ((struct selecting_object *)object)->selector = selector_from_entries(spec->selector, spec->n_selector, arena);
}

void selecting_convert(struct object *object, const void *message, struct arena *arena, struct arena *scratch)
{
    struct selecting_object *owner = (struct selecting_object *)object;
    const LabelSelector *selector = OR_EMPTY(((const Selecting *)message)->spec)->selector;
    if (selector && selector->n_match_expressions == 0) {
        owner->match_labels = labels_from_entries(selector->match_labels, selector->n_match_labels, scratch);
        arena_defer(arena, pool_unref, owner->match_labels);
    } else {
        owner->selector = selector_from_message(selector, arena);
    }
}

const struct selector *owner_selector(const struct selecting_object *owner)
{
    struct selecting_object *lazy = (struct selecting_object *)owner;
    if (!owner->selector && owner->match_labels)
        lazy->selector = selector_from_labels(owner->match_labels, object_arena(&lazy->meta));
    return owner->selector;
}

static struct budget_terms terms_of(const PodDisruptionBudgetSpec *spec)
{
    const IntOrString *given = spec->max_unavailable ? spec->max_unavailable : spec->min_available;
    if (!given)
        return (struct budget_terms){ 0 };
    long number = given->type ? strtol(string_or(given->str_val, ""), NULL, 10) : given->int_val;
    return (struct budget_terms){ spec->max_unavailable ? BUDGET_MAX_UNAVAILABLE : BUDGET_MIN_AVAILABLE,
                                  (int32_t)MIN(MAX(number, 0), INT32_MAX), given->type != 0 };
}

/* `kubectl create pdb --dry-run` prints a status of zeros, which no controller wrote. */
static bool is_placeholder(const PodDisruptionBudgetStatus *status)
{
    return status->has_current_healthy && !status->observed_generation && !status->current_healthy &&
           !status->desired_healthy && !status->disruptions_allowed;
}

void disruption_budget_convert(struct object *object, const void *message, struct arena *arena,
                               UNUSED struct arena *scratch)
{
    struct disruption_budget *budget = (struct disruption_budget *)object;
    const PodDisruptionBudget *wire = message;
    const PodDisruptionBudgetStatus *status = OR_EMPTY(wire->status);
    const PodDisruptionBudgetSpec *spec = OR_EMPTY(wire->spec);
    budget->base.selector = selector_from_message(spec->selector, arena);
    budget->terms = terms_of(spec);
    budget->always_evicts_unready = string_equals(spec->unhealthy_pod_eviction_policy, "AlwaysAllow");
    budget->has_status = status->has_disruptions_allowed && !is_placeholder(status);
    budget->is_met = status->desired_healthy > 0 && status->current_healthy >= status->desired_healthy;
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
