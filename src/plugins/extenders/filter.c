/* The filter verb. */
#include "base/atom.h"
#include "plugins/extenders/extender_state.h"

#define UNEXPLAINED "node(s) were rejected by an extender"

enum {
    MOST_WHOLE_NODES = 500, /* In one request, since the reply repeats them and is limited in size. */
    LONGEST_REASON = 512
};

/* What a node has from the request until the reply is read. */
static struct verdict unanswered = { .code = VERDICT_UNRESOLVABLE, .reason = UNEXPLAINED };
static struct verdict accepted = { .code = VERDICT_OK };

static int read_accepted_nodes(struct answers *answers, const struct extender *extender, const struct value *answer,
                               struct error *err)
{
    const struct value *names = extender->caches_nodes ? answer_get(answer, "NodeNames") : NULL;
    const struct value *nodes = answer_get(answer, "Nodes"), *list = names ? names : answer_get(nodes, "items");
    if (value_expect(nodes, VALUE_MAP, err) < 0 || value_expect(list, VALUE_LIST, err) < 0)
        return answer_wrap_error(extender, err);
    for (size_t i = 0; list && i < list->count; i++) {
        const char *name = "";
        if (value_to_string(names ? list->items[i] : answer_get(answer_get(list->items[i], "metadata"), "name"), &name,
                            err) < 0)
            return answer_wrap_error(extender, err);
        if (!map_get(&answers->verdicts, map_key(atom_find(name))))
            return error_set(
                err, "extender \"%s\" claims a filtered node \"%.253s\" which is not found in the input node list",
                extender->url->text, name);
        map_put(&answers->verdicts, map_key(atom_find(name)), &accepted);
    }
    return 0;
}

/* A node keeps the first verdict that it gets. */
static int read_failures(struct answers *answers, const struct value *reasons, enum verdict_code code,
                         struct arena *arena, struct error *err)
{
    if (value_expect(reasons, VALUE_MAP, err) < 0)
        return -1;
    for (size_t i = 0; reasons && i < reasons->count; i++) {
        const struct value *reason = reasons->items[i];
        uint64_t node = map_key(atom_find(reason->key));
        if (reason->type != VALUE_NULL && value_expect(reason, VALUE_STRING, err) < 0)
            return -1;
        if (map_get(&answers->verdicts, node) != &unanswered)
            continue;
        struct verdict *verdict = arena_new(arena, struct verdict);
        const char *text = string_or(reason->text, UNEXPLAINED);
        *verdict = VERDICT(code, arena_strndup(arena, text, string_cut_length(text, LONGEST_REASON)));
        map_put(&answers->verdicts, node, verdict);
    }
    return 0;
}

static int read_verdicts(struct extender_state *state, const struct reply *reply, struct error *err)
{
    const struct extender *extender = state->extender;
    struct answers *answers = &state->answers[extender->index];
    struct arena *kept = &state->cycle->arena;
    cleanup_arena struct arena arena = { 0 };
    const struct value *answer = answer_parse(extender, VERB_FILTER, reply, &arena, err);
    if (!answer || read_accepted_nodes(answers, extender, answer, err) < 0)
        return -1;
    if (read_failures(answers, answer_get(answer, "FailedAndUnresolvableNodes"), VERDICT_UNRESOLVABLE, kept, err) < 0 ||
        read_failures(answers, answer_get(answer, "FailedNodes"), VERDICT_UNSCHEDULABLE, kept, err) < 0)
        return answer_wrap_error(extender, err);
    return 0;
}

static void take_reply(struct plugin_run *self, struct cycle *cycle, const struct reply *reply)
{
    struct extender_state *state = self->state;
    const struct extender *extender = state->extender;
    struct error err;
    bool failed = read_verdicts(state, reply, &err) < 0;
    bool is_ignored = failed && extender->ignorable && !reply->unasked;
    if (is_ignored) {
        state->answers[extender->index].gave_no_verdicts = true;
        extender_warn_of_failure(self, cycle, extender, err.message);
    }
    cycle_resume(cycle, self, failed && !is_ignored ? FAILED(err.message) : OK);
}

static struct verdict ask(struct extender_state *state, const struct extender *extender, struct bitset nodes)
{
    struct verdict turn = extender_state_take_turn(state, extender);
    if (turn.code != VERDICT_OK)
        return turn;
    struct cycle *cycle = state->cycle;
    struct answers *answers = &state->answers[extender->index];
    size_t count = 0;
    bitset_for_each (slot, nodes) {
        answers->has_more_to_filter = !extender->caches_nodes && ++count > MOST_WHOLE_NODES;
        if (answers->has_more_to_filter)
            bitset_remove(nodes, slot);
        else
            map_put(&answers->verdicts, map_key(arena_atom(&cycle->arena, cycle->cache->by_slot[slot]->name)),
                    &unanswered);
    }
    struct action *request = extender_request_create(extender, VERB_FILTER, cycle->pod);
    extender_request_set_pod_and_nodes(request, cycle, nodes);
    return extender_request_send(request, state->run, cycle, take_reply);
}

static struct verdict filter_with(struct extender_state *state, const struct extender *extender,
                                  struct filter_result *filtered)
{
    struct cycle *cycle = state->cycle;
    const struct answers *answers = &state->answers[extender->index];
    if (answers->gave_no_verdicts)
        return OK;
    struct bitset unasked = cycle_node_set(cycle);
    bitset_for_each (slot, filtered->nodes) {
        const struct verdict *verdict = map_get(&answers->verdicts, map_key(cycle->cache->by_slot[slot]->name));
        if (verdict)
            filter_result_apply(filtered, slot, *verdict);
        else
            bitset_add(unasked, slot);
    }
    /* Nodes that have come to fit since the request are worth another only if no other node is left. */
    bitset_subtract(filtered->nodes, unasked);
    bool must_ask = !bitset_is_empty(unasked) && (answers->has_more_to_filter || bitset_is_empty(filtered->nodes));
    return must_ask ? ask(state, extender, unasked) : OK;
}

struct verdict extenders_filter(struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered)
{
    const struct extender_list *list = extenders_of(self);
    for (const struct extender *extender = list->items; extender < list->items + list->count; extender++) {
        if (!extender_serves(extender, VERB_FILTER, cycle->pod))
            continue;
        struct verdict verdict = filter_with(extender_state_of(self, cycle), extender, filtered);
        if (verdict.code != VERDICT_OK)
            return verdict;
        if (bitset_is_empty(filtered->nodes)) {
            cycle_retry_after_backoff(cycle); /* No event says that an extender has changed its mind. */
            break;
        }
    }
    return OK;
}
