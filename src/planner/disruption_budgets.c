/* Which evictions PodDisruptionBudgets allow. */
#include "planner/victims.h"

struct balance {
    const struct disruption_budget *budget;
    int64_t left;
};

typedef VEC(struct balance) balance_list;

static struct balance *balance_of(const struct victim_policy *policy, balance_list *balances,
                                  const struct disruption_budget *budget)
{
    vec_for_each (balance, balances)
        if (balance->budget == budget)
            return balance;
    int64_t spent = evictions_debited_to(policy->evictions, budget) +
                    (policy->spent ? (intptr_t)map_get(policy->spent, map_key(budget)) : 0);
    vec_push(balances, (struct balance){ budget, budget->allowed - spent });
    return &balances->items[balances->count - 1];
}

bool budgets_are_veto(const struct victim_policy *policy)
{
    return policy->rules && policy->rules->budgets_veto;
}

static bool has_budgets(const struct victim_policy *policy)
{
    return policy->evictions && policy->cache->objects[KIND_DISRUPTION_BUDGET].count > 0;
}

void spend_budgets(const struct victim_policy *policy, struct map *spent, const struct pod *victim, int delta)
{
    if (!has_budgets(policy) || victim->meta.deleting)
        return;
    selecting_list budgets = cache_find_selecting(policy->cache, KIND_DISRUPTION_BUDGET, victim);
    vec_for_each (budget, &budgets)
        map_count(spent, map_key(*budget), delta);
    vec_free(&budgets);
}

size_t mark_violations(const struct victim_policy *policy, struct pod_info *const *pods, size_t count, bool *violates)
{
    if (!has_budgets(policy))
        return 0;
    policy->cache->work += 15 * (int64_t)count;
    bool is_veto = budgets_are_veto(policy);
    balance_list balances = { 0 };
    size_t n_violations = 0;
    for (size_t i = 0; i < count; i++) {
        const struct pod *pod = pods[i]->pod;
        if (is_veto && (pod->meta.deleting || eviction_is_under_way(policy->evictions, pod)))
            continue; /* It is leaving whatever we decide. */
        selecting_list budgets = cache_find_selecting(policy->cache, KIND_DISRUPTION_BUDGET, pod);
        vec_for_each (each, &budgets) {
            const struct disruption_budget *budget = (const struct disruption_budget *)*each;
            if (!disruption_budget_accounts_for(budget, pod->meta.name) &&
                --balance_of(policy, &balances, budget)->left < 0)
                violates[i] = true;
        }
        vec_free(&budgets);
        n_violations += violates[i];
    }
    vec_free(&balances);
    return n_violations;
}
