/* The prioritize verb. As in kube-scheduler, an extender that fails just adds no scores. */
#include "base/atom.h"
#include "base/log.h"
#include "plugins/extenders/extender_state.h"

enum {
    SCALE = 10,             /* From an extender's 0 to 10, to a plugin's 0 to 100. */
    LARGEST_SCORE = 1000000 /* The range is not enforced, but the sums must not overflow. */
};

static int read_entry(const struct value *entry, const char **node, int64_t *score, struct error *err)
{
    *node = "";
    *score = 0;
    if (value_expect(entry, VALUE_MAP, err) < 0 || value_to_string(answer_get(entry, "Host"), node, err) < 0)
        return -1;
    return value_to_integer(answer_get(entry, "Score"), -LARGEST_SCORE, LARGEST_SCORE, score, err);
}

static void add_score(struct extender_state *state, const char *node, int64_t score)
{
    struct cycle *cycle = state->cycle;
    if (!cache_find_node(cycle->cache, atom_find(node)))
        return;
    log_detail(10, "Extender scored node for pod", LOG_POD("pod", cycle->pod),
               LOG_TEXT("extender", state->extender->url->text), LOG_TEXT("node", node), LOG_NUMBER("score", score));
    int64_t *sum = map_get(&state->scores, map_key(atom_find(node)));
    if (!sum) {
        sum = arena_new(&cycle->arena, int64_t);
        map_put(&state->scores, map_key(arena_atom(&cycle->arena, node)), sum);
    }
    const int64_t limit = INT32_MAX; /* Scores are added up as 32-bit numbers. */
    *sum += score * state->extender->weight * SCALE;
    *sum = *sum > limit ? limit : *sum < -limit ? -limit : *sum;
}

static int read_scores(struct extender_state *state, const struct reply *reply, struct error *err)
{
    cleanup_arena struct arena arena = { 0 };
    const struct value *list = answer_parse(state->extender, VERB_PRIORITIZE, reply, &arena, err);
    if (!list)
        return -1;
    const char **nodes = arena_array(&arena, const char *, list->count);
    int64_t *scores = arena_array(&arena, int64_t, list->count);
    for (size_t i = 0; i < list->count; i++)
        if (read_entry(list->items[i], &nodes[i], &scores[i], err) < 0)
            return -1;
    for (size_t i = 0; i < list->count; i++)
        add_score(state, nodes[i], scores[i]);
    return 0;
}

static void take_reply(struct plugin_run *self, struct cycle *cycle, const struct reply *reply)
{
    struct extender_state *state = self->state;
    struct error err;
    if (read_scores(state, reply, &err) < 0)
        extender_warn_of_failure(self, cycle, state->extender, err.message);
    cycle_resume(cycle, self, OK);
}

struct verdict extenders_prioritize(struct plugin_run *self, struct cycle *cycle, struct bitset feasible)
{
    const struct extender_list *list = extenders_of(self);
    for (const struct extender *extender = list->items; extender < list->items + list->count; extender++) {
        if (!extender_serves(extender, VERB_PRIORITIZE, cycle->pod))
            continue;
        struct extender_state *state = extender_state_of(self, cycle);
        if (state->answers[extender->index].was_asked_for_scores)
            continue;
        struct verdict turn = extender_state_take_turn(state, extender);
        if (turn.code != VERDICT_OK)
            return turn;
        state->answers[extender->index].was_asked_for_scores = true;
        struct action *request = extender_request_create(extender, VERB_PRIORITIZE, cycle->pod);
        extender_request_set_pod_and_nodes(request, cycle, feasible);
        return extender_request_send(request, self, cycle, take_reply);
    }
    const struct extender_state *state = self->state;
    return state && state->scores.count > 0 ? OK : SKIP;
}

int64_t extenders_score(struct plugin_run *self, UNUSED struct cycle *cycle, const struct node_info *node)
{
    const struct extender_state *state = self->state;
    const int64_t *sum = map_get(&state->scores, map_key(node->name));
    return sum ? *sum : 0;
}
