/* Reserve: choosing the devices for a pod's claims, which count as taken from then on. */
#include "plugins/devices/devices.h"

static void release_user(const void *thing)
{
    struct claim_user *user = (struct claim_user *)thing;
    struct in_flight_claim *in_flight = take_ptr(&user->in_flight);
    if (!in_flight)
        return;
    list_remove(&in_flight->users, &user->link);
    in_flight_close_if_idle(user->run->shared, in_flight);
}

struct verdict devices_reserve(struct plugin_run *self, struct cycle *cycle)
{
    struct devices *devices = self->shared;
    struct device_state *state = self->state;
    if (!state)
        return OK;
    struct chosen_devices chosen = { 0 };
    devices_renew_budget(state, cycle);
    struct verdict verdict = devices_turn_to_node(self, cycle, cycle->node);
    if (verdict.code == VERDICT_OK && state->n_requests > 0)
        verdict = devices_search(self, cycle, cycle->node, &chosen);
    if (verdict.code != VERDICT_OK)
        return verdict;
    state->users = arena_array(&cycle->arena, struct claim_user, state->n_uses);
    for (uint32_t i = 0; i < state->n_uses; i++) {
        struct in_flight_claim *in_flight = in_flight_open(devices, state->uses[i].claim);
        if (!state->uses[i].allocation) {
            in_flight->message =
                result_from_chosen(devices, chosen, i, state->uses[i].claim, cycle->node, &in_flight->arena);
            in_flight->pending_allocation = allocation_from_message(in_flight->message, &in_flight->arena);
            in_flight_set_counted(devices, in_flight, true);
        }
        if (state->extended && i == state->extended->n_own_uses) {
            in_flight->to_create = message_copy(state->extended->current->message, &in_flight->arena);
            in_flight->pod_status = message_copy(state->extended->current->pod_status, &in_flight->arena);
            in_flight->extended_resources = state->extended->current->resources;
        }
        state->users[i] = (struct claim_user){ .in_flight = in_flight, .run = self, .cycle = cycle };
        cycle->has_new_devices |= in_flight->pending_allocation != NULL;
        list_append(&in_flight->users, &state->users[i].link);
        arena_defer(&cycle->arena, release_user, &state->users[i]);
    }
    return OK;
}

void devices_unreserve(struct plugin_run *self, struct cycle *cycle)
{
    const struct device_state *state = self->state;
    for (size_t i = 0; state && state->users && i < state->n_uses; i++) {
        if (state->users[i].in_flight && !cycle->part_of) /* A plan has written nothing. */
            undo_start(self->shared, state->users[i].in_flight, cycle->pod, false,
                       state->was_refused && state->n_uses == 1 ? NULL : state->users[i].patched_version);
        release_user(&state->users[i]);
    }
}
