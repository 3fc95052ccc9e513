/* The preempt verb. */
#include "base/atom.h"
#include "plugins/extenders/consultation.h"

enum {
    MOST_CALLS = 3 /* In one cycle, while the candidates keep changing under the extender's answers. */
};

/* A candidate that the extender was shown, and what it made of it. */
struct offer {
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

static struct offer *offer_create(const struct candidate *candidate, struct arena *arena)
{
    struct offer *offer = arena_new(arena, struct offer);
    offer->fingerprint = fingerprint_of(candidate);
    offer->shown = arena_array(arena, const char *, candidate->n_victims);
    for (; offer->n_shown < candidate->n_victims; offer->n_shown++)
        offer->shown[offer->n_shown] = arena_strdup(arena, candidate->victims[offer->n_shown]->pod->meta.uid);
    return offer;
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

static int read_offer(struct consultation *consultation, const struct value *member, struct error *err)
{
    const struct extender *extender = consultation->extender;
    struct cycle *cycle = consultation->cycle;
    struct offer *offer = map_get(&consultation->answers[extender->index].offers, map_key(atom_find(member->key)));
    const struct value *pods = answer_get(member, "Pods");
    if (!offer)
        return error_set(err, "claims to preempt on node \"%.253s\", which was not a candidate", member->key);
    if (value_expect(pods, VALUE_LIST, err) < 0 ||
        value_to_integer(answer_get(member, "NumPDBViolations"), 0, INT32_MAX, &offer->n_violations, err) < 0)
        return -1;
    if (!pods || pods->count == 0)
        return extender->ignorable ? 0 : error_set(err, "expected at least one victim pod on node \"%s\"", member->key);
    offer->victims = arena_array(&cycle->arena, const char *, pods->count);
    for (size_t i = 0; i < pods->count; i++) {
        const char *uid = "";
        if (value_to_string(answer_get(pods->items[i], "UID"), &uid, err) < 0)
            return -1;
        /* One that has left since it was shown is no fault of the extender's. */
        if (!is_among(uid, offer->shown, offer->n_shown) && !find_victim(cycle->cache, uid, member->key))
            return error_set(err,
                             "claims to preempt pod (UID: %.100s) on node: %s, but the pod is not found on that node",
                             uid, member->key);
        if (!is_among(uid, offer->victims, offer->n_victims))
            offer->victims[offer->n_victims++] = arena_strdup(&cycle->arena, uid);
    }
    return 0;
}

static int read_offers(struct consultation *consultation, const struct reply *reply, struct error *err)
{
    cleanup_arena struct arena arena = { 0 };
    const struct value *answer = answer_parse(consultation->extender, VERB_PREEMPT, reply, &arena, err);
    const struct value *nodes = answer_get(answer, "NodeNameToMetaVictims");
    if (!answer)
        return -1;
    int status = value_expect(nodes, VALUE_MAP, err);
    for (size_t i = 0; status == 0 && nodes && i < nodes->count; i++)
        status = read_offer(consultation, nodes->items[i], err);
    return status < 0 ? answer_blame(consultation->extender, err) : 0;
}

static void take_reply(struct plugin_run *self, struct cycle *cycle, const struct reply *reply)
{
    struct consultation *consultation = self->state;
    const struct extender *extender = consultation->extender;
    struct answers *answers = &consultation->answers[extender->index];
    struct error err;
    bool failed = read_offers(consultation, reply, &err) < 0;
    answers->gave_no_victims = failed && extender->ignorable && !reply->unasked;
    if (answers->gave_no_victims)
        consultation_warn_of_failure(self, cycle, extender, err.message);
    else if (failed)
        answers->preempt_failure = arena_strdup(&cycle->arena, err.message);
    cycle_resume(cycle, self, OK);
}

static void add_candidate(struct question *question, const struct candidate *candidate)
{
    struct text *body = &question->body;
    text_add_quoted(body, candidate->node->name);
    text_add(body, ":{\"Pods\":[");
    for (size_t i = 0; i < candidate->n_victims; i++) {
        const struct object *victim = &candidate->victims[i]->pod->meta;
        text_add(body, i > 0 ? "," : "");
        if (question->action->extender->caches_nodes) {
            text_add(body, "{\"UID\":");
            text_add_quoted(body, victim->uid);
            text_add(body, "}");
        } else {
            question_add_whole(question, victim);
        }
    }
    text_printf(body, "],\"NumPDBViolations\":%zu}", candidate->n_violations);
}

static struct verdict ask(struct consultation *consultation, const struct extender *extender,
                          const struct candidates *candidates)
{
    struct cycle *cycle = consultation->cycle;
    struct answers *answers = &consultation->answers[extender->index];
    if (answers->n_preempt_calls == MOST_CALLS)
        return FAILED("the candidates kept changing while an extender looked at them");
    struct verdict turn = consultation_take_turn(consultation, extender);
    if (turn.code != VERDICT_OK)
        return turn;
    answers->n_preempt_calls++;
    map_free(&answers->offers);

    struct question question = question_create(extender, VERB_PREEMPT, cycle->pod);
    text_add(&question.body, "{\"Pod\":");
    question_add_whole(&question, &cycle->pod->meta);
    text_add(&question.body, extender->caches_nodes ? ",\"NodeNameToVictims\":null,\"NodeNameToMetaVictims\":{"
                                                    : ",\"NodeNameToMetaVictims\":null,\"NodeNameToVictims\":{");
    for (size_t i = 0; i < candidates->count; i++) {
        const struct candidate *candidate = &candidates->items[i];
        struct offer *offer = offer_create(candidate, &cycle->arena);
        map_put(&answers->offers, map_key(arena_atom(&cycle->arena, candidate->node->name)), offer);
        text_add(&question.body, i > 0 ? "," : "");
        add_candidate(&question, candidate);
    }
    text_add(&question.body, "}}");
    return question_ask(&question, consultation->run, cycle, take_reply);
}

/* False if one of the offer's victims has left. */
static bool amend(struct cycle *cycle, struct candidate *candidate, const struct offer *offer)
{
    candidate->victims = arena_array(cycle->scratch, struct pod_info *, offer->n_victims);
    candidate->n_victims = offer->n_victims;
    candidate->n_violations = (size_t)offer->n_violations;
    for (size_t i = 0; i < offer->n_victims; i++) {
        candidate->victims[i] = find_victim(cycle->cache, offer->victims[i], candidate->node->name);
        if (!candidate->victims[i])
            return false;
    }
    return true;
}

/* An answer counts only for the candidates that are still as the extender saw them. */
static struct verdict review_with(struct consultation *consultation, const struct extender *extender,
                                  struct candidates *candidates)
{
    const struct answers *answers = &consultation->answers[extender->index];
    if (answers->gave_no_victims)
        return OK;
    if (answers->preempt_failure)
        return FAILED(answers->preempt_failure);
    size_t n_kept = 0;
    bool any_unseen = false;
    for (size_t i = 0; i < candidates->count; i++) {
        struct candidate candidate = candidates->items[i];
        const struct offer *offer = map_get(&answers->offers, map_key(candidate.node->name));
        if (!offer || offer->fingerprint != fingerprint_of(&candidate) ||
            !amend(consultation->cycle, &candidate, offer))
            any_unseen = true;
        else if (candidate.n_victims > 0)
            candidates->items[n_kept++] = candidate;
    }
    if (n_kept == 0 && any_unseen)
        return ask(consultation, extender, candidates);
    candidates->count = n_kept;
    return OK;
}

struct verdict extenders_preempt(struct plugin_run *self, struct cycle *cycle, struct candidates *candidates)
{
    const struct extender_list *list = extenders_of(self);
    for (const struct extender *extender = list->items; extender < list->items + list->count; extender++) {
        if (!extender_serves(extender, VERB_PREEMPT, cycle->pod))
            continue;
        struct verdict verdict = review_with(consultation_of(self, cycle), extender, candidates);
        if (verdict.code == VERDICT_ERROR || candidates->count == 0)
            cycle_retry_after_backoff(cycle);
        if (verdict.code != VERDICT_OK || candidates->count == 0)
            return verdict;
    }
    return OK;
}
