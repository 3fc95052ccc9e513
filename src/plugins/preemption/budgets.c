/* Which evictions PodDisruptionBudgets allow. */
#include "plugins/preemption/preemption.h"

struct balance {
    const struct disruption_budget *budget;
    int64_t left;
};

typedef VEC(struct balance) balance_list;

static struct balance *balance_of(const struct hunt *hunt, balance_list *balances,
                                  const struct disruption_budget *budget)
{
    vec_for_each (balance, balances)
        if (balance->budget == budget)
            return balance;
    int64_t spent = evictions_debited_to(hunt->self->shared, budget) + (intptr_t)map_get(&hunt->spent, map_key(budget));
    vec_push(balances, (struct balance){ budget, budget->allowed - spent });
    return &balances->items[balances->count - 1];
}

bool budgets_are_veto(const struct hunt *hunt)
{
    return hunt->self && ((const struct preemption_args *)hunt->self->args)->budgets_veto;
}

void hunt_spend_budgets(struct hunt *hunt, const struct pod *victim, int delta)
{
    if (!hunt->self || victim->meta.deleting)
        return;
    selecting_list budgets = cache_find_selecting(hunt->self->cache, KIND_DISRUPTION_BUDGET, victim);
    vec_for_each (budget, &budgets)
        map_count(&hunt->spent, map_key(*budget), delta);
    vec_free(&budgets);
}

size_t mark_violations(const struct hunt *hunt, struct pod_info *const *pods, size_t count, bool *violates)
{
    const struct plugin_run *self = hunt->self;
    bool is_veto = budgets_are_veto(hunt);
    balance_list balances = { 0 };
    size_t n_violations = 0;
    for (size_t i = 0; i < count; i++) {
        const struct pod *pod = pods[i]->pod;
        if (is_veto && (pod->meta.deleting || eviction_is_under_way(self->shared, pod)))
            continue; /* It is leaving whatever we decide. */
        selecting_list budgets = cache_find_selecting(self->cache, KIND_DISRUPTION_BUDGET, pod);
        vec_for_each (each, &budgets) {
            const struct disruption_budget *budget = (const struct disruption_budget *)*each;
            if (!disruption_budget_accounts_for(budget, pod->meta.name) &&
                --balance_of(hunt, &balances, budget)->left < 0)
                violates[i] = true;
        }
        vec_free(&budgets);
        n_violations += violates[i];
    }
    vec_free(&balances);
    return n_violations;
}
