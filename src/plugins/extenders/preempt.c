/* The preempt verb. */
#include "base/atom.h"
#include "plugins/extenders/extender_state.h"

enum {
    MOST_CALLS = 3 /* In one cycle, while the candidates keep changing under the extender's answers. */
};

/* A candidate that the extender was shown, and what it made of it. */
struct sent_candidate {
    uint64_t fingerprint;
    const char **shown; /* Uids. */
    size_t n_shown;
    const char **victims; /* Uids. With none, the extender turned the node down. */
    size_t n_victims;
    int64_t n_violations;
};

static uint64_t fingerprint_of(const struct candidate *candidate)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < candidate->n_victims; i++)
        sum += hash_string(candidate->victims[i]->pod->meta.uid);
    return sum;
}

static struct sent_candidate *sent_candidate_create(const struct candidate *candidate, struct arena *arena)
{
    struct sent_candidate *sent = arena_new(arena, struct sent_candidate);
    sent->fingerprint = fingerprint_of(candidate);
    sent->shown = arena_array(arena, const char *, candidate->n_victims);
    for (; sent->n_shown < candidate->n_victims; sent->n_shown++)
        sent->shown[sent->n_shown] = arena_strdup(arena, candidate->victims[sent->n_shown]->pod->meta.uid);
    return sent;
}

static struct pod_info *find_victim(const struct cache *cache, const char *uid, const char *node)
{
    struct pod_info *entry = cache_find_pod(cache, uid);
    return entry && entry->node && string_equals(entry->node->name, node) ? entry : NULL;
}

static bool is_among(const char *uid, const char *const *uids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (string_equals(uids[i], uid))
            return true;
    return false;
}

static int read_node_victims(struct extender_state *state, const struct value *member, struct error *err)
{
    const struct extender *extender = state->extender;
    struct cycle *cycle = state->cycle;
    struct sent_candidate *sent =
        map_get(&state->answers[extender->index].sent_candidates, map_key(atom_find(member->key)));
    const struct value *pods = answer_get(member, "Pods");
    if (!sent)
        return error_set(err, "claims to preempt on node \"%.253s\", which was not a candidate", member->key);
    if (value_expect(pods, VALUE_LIST, err) < 0 ||
        value_to_integer(answer_get(member, "NumPDBViolations"), 0, INT32_MAX, &sent->n_violations, err) < 0)
        return -1;
    if (!pods || pods->count == 0)
        return extender->ignorable ? 0 : error_set(err, "expected at least one victim pod on node \"%s\"", member->key);
    sent->victims = arena_array(&cycle->arena, const char *, pods->count);
    for (size_t i = 0; i < pods->count; i++) {
        const char *uid = "";
        if (value_to_string(answer_get(pods->items[i], "UID"), &uid, err) < 0)
            return -1;
        /* One that has left since it was shown is no fault of the extender's. */
        if (!is_among(uid, sent->shown, sent->n_shown) && !find_victim(cycle->cache, uid, member->key))
            return error_set(err,
                             "claims to preempt pod (UID: %.100s) on node: %s, but the pod is not found on that node",
                             uid, member->key);
        if (!is_among(uid, sent->victims, sent->n_victims))
            sent->victims[sent->n_victims++] = arena_strdup(&cycle->arena, uid);
    }
    return 0;
}

static int read_victims(struct extender_state *state, const struct reply *reply, struct error *err)
{
    cleanup_arena struct arena arena = { 0 };
    const struct value *answer = answer_parse(state->extender, VERB_PREEMPT, reply, &arena, err);
    const struct value *nodes = answer_get(answer, "NodeNameToMetaVictims");
    if (!answer)
        return -1;
    int status = value_expect(nodes, VALUE_MAP, err);
    for (size_t i = 0; status == 0 && nodes && i < nodes->count; i++)
        status = read_node_victims(state, nodes->items[i], err);
    return status < 0 ? answer_wrap_error(state->extender, err) : 0;
}

static void take_reply(struct plugin_run *self, struct cycle *cycle, const struct reply *reply)
{
    struct extender_state *state = self->state;
    const struct extender *extender = state->extender;
    struct answers *answers = &state->answers[extender->index];
    struct error err;
    bool failed = read_victims(state, reply, &err) < 0;
    answers->gave_no_victims = failed && extender->ignorable && !reply->unasked;
    if (answers->gave_no_victims)
        extender_warn_of_failure(self, cycle, extender, err.message);
    else if (failed)
        answers->preempt_failure = arena_strdup(&cycle->arena, err.message);
    cycle_resume(cycle, self, OK);
}

static json_object *candidate_to_json(struct action *request, const struct candidate *candidate)
{
    json_object *victims = json_object_new_object(), *pods = json_set_list(victims, "Pods");
    for (size_t i = 0; i < candidate->n_victims; i++) {
        const struct object *victim = &candidate->victims[i]->pod->meta;
        if (request->extender->caches_nodes)
            json_set_text(json_append_map(pods), "UID", victim->uid);
        else
            json_append(pods, extender_request_whole(request, victim));
    }
    json_set_integer(victims, "NumPDBViolations", candidate->n_violations);
    return victims;
}

static struct verdict ask(struct extender_state *state, const struct extender *extender,
                          const struct candidates *candidates)
{
    struct cycle *cycle = state->cycle;
    struct answers *answers = &state->answers[extender->index];
    if (answers->n_preempt_calls == MOST_CALLS)
        return FAILED("the candidates kept changing while an extender looked at them");
    struct verdict turn = extender_state_take_turn(state, extender);
    if (turn.code != VERDICT_OK)
        return turn;
    answers->n_preempt_calls++;
    map_free(&answers->sent_candidates);

    struct action *request = extender_request_create(extender, VERB_PREEMPT, cycle->pod);
    json_object *nodes = json_object_new_object();
    json_set(request->json, "Pod", extender_request_whole(request, &cycle->pod->meta));
    json_set(request->json, "NodeNameToVictims", extender->caches_nodes ? NULL : nodes);
    json_set(request->json, "NodeNameToMetaVictims", extender->caches_nodes ? nodes : NULL);
    for (size_t i = 0; i < candidates->count; i++) {
        const struct candidate *candidate = &candidates->items[i];
        struct sent_candidate *sent = sent_candidate_create(candidate, &cycle->arena);
        map_put(&answers->sent_candidates, map_key(arena_atom(&cycle->arena, candidate->node->name)), sent);
        /* This copies the name, since the node may be gone before the request is sent. */
        json_object_object_add(nodes, candidate->node->name, candidate_to_json(request, candidate));
    }
    return extender_request_send(request, state->run, cycle, take_reply);
}

/* False if one of the victims that the extender chose has left. */
static bool amend(struct cycle *cycle, struct candidate *candidate, const struct sent_candidate *sent)
{
    candidate->victims = arena_array(cycle->scratch, struct pod_info *, sent->n_victims);
    candidate->n_victims = sent->n_victims;
    candidate->n_violations = (size_t)sent->n_violations;
    for (size_t i = 0; i < sent->n_victims; i++) {
        candidate->victims[i] = find_victim(cycle->cache, sent->victims[i], candidate->node->name);
        if (!candidate->victims[i])
            return false;
    }
    return true;
}

/* An answer counts only for the candidates that are still as the extender saw them. */
static struct verdict review_with(struct extender_state *state, const struct extender *extender,
                                  struct candidates *candidates)
{
    const struct answers *answers = &state->answers[extender->index];
    if (answers->gave_no_victims)
        return OK;
    if (answers->preempt_failure)
        return FAILED(answers->preempt_failure);
    size_t n_kept = 0;
    bool any_unseen = false;
    for (size_t i = 0; i < candidates->count; i++) {
        struct candidate candidate = candidates->items[i];
        const struct sent_candidate *sent = map_get(&answers->sent_candidates, map_key(candidate.node->name));
        if (!sent || sent->fingerprint != fingerprint_of(&candidate) || !amend(state->cycle, &candidate, sent))
            any_unseen = true;
        else if (candidate.n_victims > 0)
            candidates->items[n_kept++] = candidate;
    }
    if (n_kept == 0 && any_unseen)
        return ask(state, extender, candidates);
    candidates->count = n_kept;
    return OK;
}

struct verdict extenders_preempt(struct plugin_run *self, struct cycle *cycle, struct candidates *candidates)
{
    const struct extender_list *list = extenders_of(self);
    for (const struct extender *extender = list->items; extender < list->items + list->count; extender++) {
        if (!extender_serves(extender, VERB_PREEMPT, cycle->pod))
            continue;
        struct verdict verdict = review_with(extender_state_of(self, cycle), extender, candidates);
        if (verdict.code == VERDICT_ERROR || candidates->count == 0)
            cycle_retry_after_backoff(cycle);
        if (verdict.code != VERDICT_OK || candidates->count == 0)
            return verdict;
    }
    return OK;
}
