/* Which evictions PodDisruptionBudgets allow. */
#include "plugins/preemption/preemption.h"

struct balance {
    const struct disruption_budget *budget;
    int64_t left;
};

typedef VEC(struct balance) balance_list;

static bool is_accounted_for(const struct disruption_budget *budget, const struct pod *pod)
{
    for (size_t i = 0; i < budget->n_disrupted; i++)
        if (string_equals(budget->disrupted[i], pod->meta.name))
            return true;
    return false;
}

static struct balance *balance_of(struct plugin_run *self, balance_list *balances,
                                  const struct disruption_budget *budget)
{
    vec_for_each (balance, balances)
        if (balance->budget == budget)
            return balance;
    vec_push(balances, (struct balance){ budget, budget->allowed - evictions_debited_to(self->shared, budget) });
    return &balances->items[balances->count - 1];
}

size_t mark_violations(struct plugin_run *self, struct pod_entry *const *pods, size_t count, bool *violates)
{
    bool is_veto = ((const struct preemption_args *)self->args)->budgets_veto;
    balance_list balances = { 0 };
    size_t n_violations = 0;
    for (size_t i = 0; i < count; i++) {
        const struct pod *pod = pods[i]->pod;
        if (is_veto && (pod->meta.deleting || eviction_is_under_way(self->shared, pod)))
            continue; /* It is leaving whatever we decide. */
        selecting_list budgets = cache_find_selecting(self->cache, KIND_DISRUPTION_BUDGET, pod);
        vec_for_each (each, &budgets) {
            const struct disruption_budget *budget = (const struct disruption_budget *)*each;
            if (!is_accounted_for(budget, pod) && --balance_of(self, &balances, budget)->left < 0)
                violates[i] = true;
        }
        vec_free(&budgets);
        n_violations += violates[i];
    }
    vec_free(&balances);
    return n_violations;
}
