#include "simulate/applying.h"

#include <inttypes.h>

#include "snapshot/terminal.h"

/* One rollout under way. A pod counts as available as soon as it has a node. */
struct rollout_state {
    const struct rollout *rollout;
    pod_vec outgoing;    /* In the order in which they go. */
    pod_vec unavailable; /* Of the incoming pods that have been created. */
    uint32_t n_deleted, n_created;
};

static uint64_t key_of(const struct pod *pod)
{
    return hash_string(pod->meta.uid);
}

/* Returns whether the API server takes it. */
static bool admit(struct applying *applying, const struct pod *pod)
{
    cleanup_arena struct arena scratch = { 0 };
    const struct manifests *manifests = applying->usage.manifests;
    const struct recipe *recipe = map_get(&manifests->outgoing, map_key(pod))
                                      ? manifests_stored_recipe_of(manifests, pod)
                                      : manifests_recipe_of(manifests, pod);
    const char *refusal =
        recipe && recipe->refusal ? recipe->refusal : quota_usage_admit(&applying->usage, pod, recipe, &scratch);
    if (!refusal) {
        map_remove(&applying->refusals, key_of(pod));
        return true;
    }
    if (!string_equals(refusal, map_get(&applying->refusals, key_of(pod))))
        map_put(&applying->refusals, key_of(pod), (void *)arena_atom(&applying->arena, refusal));
    vec_push(&applying->refused, pod);
    return false;
}

static void create(struct applying *applying, const struct pod *pod)
{
    map_remove(&applying->absent, key_of(pod));
    if (admit(applying, pod))
        scheduler_put(applying->sandbox->scheduler, &pod->meta);
}

static void take_out(struct applying *applying, const struct pod *pod)
{
    map_put(&applying->absent, key_of(pod), applying);
    scheduler_delete(applying->sandbox->scheduler, &pod->meta);
}

static void delete_old_pod(struct applying *applying, const struct pod *pod)
{
    take_out(applying, pod);
    sandbox_release_claims(applying->sandbox, pod);
    if (!map_get(&applying->refusals, key_of(pod)))
        quota_usage_release(&applying->usage, pod);
}

static bool is_stateful(const struct rollout *rollout)
{
    return rollout->recipe->kind == OWNER_STATEFUL_SET;
}

static void start(struct applying *applying, struct rollout_state *state, const struct rollout *rollout)
{
    *state = (struct rollout_state){ .rollout = rollout, .n_created = (uint32_t)rollout->n_existing };
    vec_for_each (pod, &rollout->outgoing) {
        /* A drain may have taken its node since. */
        const struct pod_info *entry = cache_find_pod(applying->sandbox->cache, (*pod)->meta.uid);
        if (!entry)
            continue;
        vec_push(&state->outgoing, object_ref(entry->pod));
        arena_defer(&applying->arena, object_unref, entry->pod);
    }
    if (is_stateful(rollout)) {
        vec_for_each (pod, &rollout->incoming)
            vec_push(&state->unavailable, *pod);
        for (uint32_t i = 0; rollout->recipe->strategy.is_ordered && i < state->outgoing.count; i++)
            vec_push(&state->unavailable, state->outgoing.items[i]);
        return;
    }
    pods_sort_for_deletion(&state->outgoing);
    for (uint32_t i = 0; i < rollout->incoming.count; i++) {
        if (i < rollout->n_existing)
            vec_push(&state->unavailable, rollout->incoming.items[i]);
        else
            take_out(applying, rollout->incoming.items[i]);
    }
}

static void drop_available(const struct applying *applying, struct rollout_state *state)
{
    for (uint32_t i = state->unavailable.count; i-- > 0;) {
        const struct pod_info *entry = cache_find_pod(applying->sandbox->cache, state->unavailable.items[i]->meta.uid);
        if (entry && entry->node)
            vec_swap_remove(&state->unavailable, i);
    }
}

/* Of a StatefulSet, each pod goes just before its successor comes. Returns whether any did. */
static bool advance_in_order(struct applying *applying, struct rollout_state *state)
{
    const struct rollout *rollout = state->rollout;
    uint32_t n_before = state->n_deleted;
    if (rollout->recipe->strategy.is_ordered && state->unavailable.count > 0)
        return false;
    while (state->n_deleted < state->outgoing.count && state->unavailable.count < rollout->unavailable) {
        const struct pod *pod = state->outgoing.items[state->n_deleted++],
                         *successor = map_get(&rollout->successors, hash_string(pod->meta.name));
        delete_old_pod(applying, pod);
        if (!successor) /* A Pod of the input has its name. */
            continue;
        map_put(&applying->successors, key_of(pod), (void *)successor);
        vec_push(&state->unavailable, successor);
        create(applying, successor);
    }
    return state->n_deleted > n_before;
}

static int64_t count_updated(const struct rollout_state *state)
{
    if (!is_stateful(state->rollout))
        return (int64_t)state->n_created - state->unavailable.count;
    int64_t count = state->n_deleted;
    vec_for_each (pod, &state->unavailable)
        count -= map_get(&state->rollout->successors, hash_string((*pod)->meta.name)) == *pod;
    return count;
}

/* The Deployment controller's two rules: at most replicas + surge pods exist, and an old one goes only if that leaves
 * replicas - unavailable. Returns whether anything changed. */
static bool advance(struct applying *applying, struct rollout_state *state)
{
    const struct rollout *rollout = state->rollout;
    int64_t n_available = count_updated(state), n_old = state->outgoing.count - state->n_deleted;
    uint32_t n_steps = state->n_deleted + state->n_created;
    bool keeps_old = rollout->recipe->strategy.keeps_old_pods && n_available < rollout->replicas;
    for (; !keeps_old && n_old > 0 && n_old + n_available > rollout->replicas - rollout->unavailable; n_old--)
        delete_old_pod(applying, state->outgoing.items[state->n_deleted++]);
    while (state->n_created < rollout->incoming.count &&
           n_old + state->n_created < rollout->replicas + rollout->surge) {
        const struct pod *pod = rollout->incoming.items[state->n_created++];
        vec_push(&state->unavailable, pod);
        create(applying, pod);
    }
    return state->n_deleted + state->n_created > n_steps;
}

static void retry_refused(struct applying *applying)
{
    pod_vec refused = applying->refused;
    applying->refused = (pod_vec){ 0 };
    vec_for_each (pod, &refused)
        if (!applying_has_left_out(applying, *pod))
            create(applying, *pod);
    vec_free(&refused);
}

static void finish(struct applying *applying, struct rollout_state *state)
{
    const struct recipe *recipe = state->rollout->recipe;
    const char *progress = recipe->kind == OWNER_DAEMON_SET
                               ? "at this pod's node"
                               : arena_printf(&applying->arena, "with %" PRId64 " of %" PRId64 " replicas updated",
                                              count_updated(state), state->rollout->replicas);
    const char *remark = arena_printf(&applying->arena, "The rollout of %s %s/%s stops %s.", recipe->kind_name,
                                      recipe->ns, recipe->name, progress);
    vec_for_each (pod, &state->unavailable)
        map_put(&applying->remarks, key_of(*pod), (void *)remark);
    vec_free(&state->outgoing);
    vec_free(&state->unavailable);
}

static bool advance_all(struct applying *applying, struct rollout_state *states, size_t count)
{
    bool has_changed = false;
    for (size_t i = 0; i < count; i++) {
        drop_available(applying, &states[i]);
        has_changed |=
            is_stateful(states[i].rollout) ? advance_in_order(applying, &states[i]) : advance(applying, &states[i]);
    }
    if (has_changed)
        retry_refused(applying);
    return has_changed;
}

void applying_run(struct applying *applying, const struct manifests *manifests, struct sandbox *sandbox)
{
    size_t count = manifests->rollouts.count;
    struct rollout_state *states = arena_array(&applying->arena, struct rollout_state, count);
    applying->sandbox = sandbox;
    applying->usage = quota_usage_start(manifests);
    for (size_t i = 0; i < count; i++)
        start(applying, &states[i], manifests->rollouts.items[i]);
    snapshot_for_each (struct pod, pod, manifests->snapshot, KIND_POD)
        if ((manifests->n_quota_lines > 0 || manifests->has_refusals) && pod_is_new(pod) && !pod->finished &&
            !applying_has_left_out(applying, pod) && !admit(applying, pod))
            scheduler_delete(sandbox->scheduler, &pod->meta);
    advance_all(applying, states, count);
    do /* It ends, because each pod is created or deleted once. */
        sandbox_run(sandbox, progress_scheduling);
    while (advance_all(applying, states, count));
    for (size_t i = 0; i < count; i++)
        finish(applying, &states[i]);
}

void applying_free(struct applying *applying)
{
    quota_usage_free(&applying->usage);
    map_free(&applying->absent);
    map_free(&applying->refusals);
    map_free(&applying->remarks);
    map_free(&applying->successors);
    vec_free(&applying->refused);
    arena_free(&applying->arena);
}

const struct pod *applying_successor(const struct applying *applying, const struct pod *pod)
{
    return applying->successors.count > 0 ? map_get(&applying->successors, key_of(pod)) : NULL;
}

bool applying_has_left_out(const struct applying *applying, const struct pod *pod)
{
    return applying->absent.count > 0 && map_get(&applying->absent, key_of(pod));
}

void applying_explain(const struct applying *applying, const struct pod *pod, struct text *message)
{
    const char *parts[] = { map_get(&applying->refusals, key_of(pod)), map_get(&applying->remarks, key_of(pod)) };
    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        if (parts[i])
            text_join(message, " ", parts[i]);
}
