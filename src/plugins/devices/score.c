/* From Kubernetes 1.35, a node scores higher the earlier the alternatives of firstAvailable that it can meet. */
#include "plugins/devices/devices.h"

enum {
    MOST_ALTERNATIVES = 8
};

static bool has_alternatives(const struct device_request *request)
{
    return request->n_asks > 0 && request->asks->name != request->asks->request;
}

struct verdict devices_pre_score(struct plugin_run *self, struct cycle *cycle, UNUSED struct bitset feasible)
{
    struct device_state *state = self->state;
    for (size_t i = 0; state && cycle->cache->kubernetes_minor >= 35 && i < state->n_uses; i++) {
        const struct claim_terms *terms = state->uses[i].claim->terms;
        for (size_t j = 0; j < terms->n_requests; j++)
            if (has_alternatives(&terms->requests[j]))
                return OK;
    }
    return SKIP;
}

static int64_t worth_of(size_t alternative)
{
    return alternative < MOST_ALTERNATIVES ? MOST_ALTERNATIVES - (int64_t)alternative : 0;
}

static bool has_result_for(const struct allocation *allocation, const struct device_ask *ask)
{
    for (size_t i = 0; i < allocation->n_devices; i++)
        if (allocation->devices[i].request == ask->name)
            return true;
    return false;
}

static int64_t score_allocated(const struct used_claim *use)
{
    const struct claim_terms *terms = use->claim->terms;
    int64_t sum = 0;
    for (const struct device_request *each = terms->requests; each < terms->requests + terms->n_requests; each++)
        for (size_t i = 0; has_alternatives(each) && i < each->n_asks; i++)
            sum += has_result_for(use->allocation, &each->asks[i]) ? worth_of(i) : 0;
    return sum;
}

int64_t devices_score(struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    struct device_state *state = self->state;
    if (!state || devices_turn_to_node(self, cycle, node).code != VERDICT_OK)
        return 0;
    int64_t sum = 0;
    for (const struct used_claim *use = state->uses; use < state->uses + state->n_uses; use++)
        sum += use->allocation ? score_allocated(use) : 0;
    struct chosen_devices chosen;
    if (state->n_requests == 0 || devices_search(self, cycle, node, &chosen).code != VERDICT_OK)
        return sum;
    for (size_t i = 0; i < chosen.count; i++) {
        const struct request_info *request = chosen.items[i].request;
        bool is_first = i == 0 || chosen.items[i - 1].request != request;
        sum += is_first && request->ask->name != request->ask->request ? worth_of(request->alternative) : 0;
    }
    return sum;
}
