/* An upper bound on how many pods like this one a node's free devices could serve. Constraints and counters are left
 * out, and a device that has not been evaluated counts as a match. */
#include <sys/param.h>

#include "plugins/devices/devices.h"

/* The fewest devices that each pod takes for the request that starts at `first`; 0 if it may take none. */
static int64_t fewest_taken(const struct device_state *state, uint32_t first)
{
    if (state->uses[state->requests[first].use].is_shared)
        return 0;
    int64_t fewest = INT32_MAX;
    for (uint32_t i = first; i < MIN(state->requests[first].next, state->n_requests); i++) {
        const struct device_ask *ask = state->requests[i].ask;
        fewest = MIN(fewest, ask->is_admin ? 0 : ask->takes_all ? 1 : ask->count);
    }
    return MAX(fewest, 0);
}

device_mask devices_may_accept(struct cycle *cycle, struct device_state *state, uint32_t first, struct slice_info *info,
                               device_mask devices)
{
    device_mask accepted = 0;
    for (uint32_t i = first; i < MIN(state->requests[first].next, state->n_requests); i++) {
        device_mask open =
            devices & ~info->unsupported & ~slice_barred_devices(info, state->requests[i].ask->tolerations);
        const struct match_cache *cached = devices_evaluate(cycle, state, &state->requests[i], info, open);
        accepted |= (cached->matches | ~cached->known) & open;
    }
    return accepted;
}

int64_t devices_count_copies(struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    struct device_state *state = self->state;
    const struct node_slices *node_slices = devices_node_slices(self, cycle, node);
    if (!node_slices || devices_turn_to_node(self, cycle, node).code != VERDICT_OK)
        return INT64_MAX;
    cleanup_free device_mask *accepted_by_any = xcalloc(node_slices->slices.count + 1, sizeof(device_mask));
    int64_t copies = INT64_MAX, taken_in_all = 0, accepted_in_all = 0;
    for (uint32_t first = 0; first < state->n_requests; first = state->requests[first].next) {
        int64_t taken = fewest_taken(state, first), n_accepted = 0;
        if (taken == 0)
            continue;
        for (uint32_t i = 0; i < node_slices->slices.count; i++) {
            struct reached_slice reached = node_slices->slices.items[i];
            device_mask accepted =
                devices_may_accept(cycle, state, first, reached.info,
                                   reached.devices & ~devices_usage_in(cycle, state, reached.info).busy);
            if (accepted & reached.info->shareable)
                return INT64_MAX;
            n_accepted += mask_count(accepted);
            accepted_in_all += mask_count(accepted & ~accepted_by_any[i]);
            accepted_by_any[i] |= accepted;
        }
        bool takes_all = state->requests[first].next == first + 1 && state->requests[first].ask->takes_all;
        copies = MIN(copies, takes_all ? MIN(n_accepted, 1) : n_accepted / taken);
        taken_in_all += taken;
    }
    return taken_in_all > 0 ? MIN(copies, accepted_in_all / taken_in_all) : copies;
}
