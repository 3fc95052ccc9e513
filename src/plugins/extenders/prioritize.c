/* The prioritize verb. As in kube-scheduler, an extender that fails only loses its say. */
#include "base/atom.h"
#include "base/log.h"
#include "plugins/extenders/consultation.h"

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

static void add_score(struct consultation *consultation, const char *node, int64_t score)
{
    struct cycle *cycle = consultation->cycle;
    if (!cache_find_node(cycle->cache, atom_find(node)))
        return;
    log_detail(10, "Extender scored node for pod", LOG_POD("pod", cycle->pod),
               LOG_TEXT("extender", consultation->extender->url->text), LOG_TEXT("node", node),
               LOG_NUMBER("score", score));
    int64_t *sum = map_get(&consultation->scores, map_key(atom_find(node)));
    if (!sum) {
        sum = arena_new(&cycle->arena, int64_t);
        map_put(&consultation->scores, map_key(arena_atom(&cycle->arena, node)), sum);
    }
    const int64_t limit = INT32_MAX; /* Scores are added up as 32-bit numbers. */
    *sum += score * consultation->extender->weight * SCALE;
    *sum = *sum > limit ? limit : *sum < -limit ? -limit : *sum;
}

static int read_scores(struct consultation *consultation, const struct reply *reply, struct error *err)
{
    cleanup_arena struct arena arena = { 0 };
    const struct value *list = answer_parse(consultation->extender, VERB_PRIORITIZE, reply, &arena, err);
    if (!list)
        return -1;
    const char **nodes = arena_array(&arena, const char *, list->count);
    int64_t *scores = arena_array(&arena, int64_t, list->count);
    for (size_t i = 0; i < list->count; i++)
        if (read_entry(list->items[i], &nodes[i], &scores[i], err) < 0)
            return -1;
    for (size_t i = 0; i < list->count; i++)
        add_score(consultation, nodes[i], scores[i]);
    return 0;
}

static void take_reply(struct plugin_run *self, struct cycle *cycle, const struct reply *reply)
{
    struct consultation *consultation = self->state;
    struct error err;
    if (read_scores(consultation, reply, &err) < 0)
        consultation_warn_of_failure(self, cycle, consultation->extender, err.message);
    cycle_resume(cycle, self, OK);
}

struct verdict extenders_prioritize(struct plugin_run *self, struct cycle *cycle, struct bitset feasible)
{
    const struct extender_list *list = extenders_of(self);
    for (const struct extender *extender = list->items; extender < list->items + list->count; extender++) {
        if (!extender_serves(extender, VERB_PRIORITIZE, cycle->pod))
            continue;
        struct consultation *consultation = consultation_of(self, cycle);
        if (consultation->answers[extender->index].was_asked_for_scores)
            continue;
        struct verdict turn = consultation_take_turn(consultation, extender);
        if (turn.code != VERDICT_OK)
            return turn;
        consultation->answers[extender->index].was_asked_for_scores = true;
        struct question question = question_create(extender, VERB_PRIORITIZE, cycle->pod);
        question_add_pod_and_nodes(&question, cycle, feasible);
        return question_ask(&question, self, cycle, take_reply);
    }
    const struct consultation *consultation = self->state;
    return consultation && consultation->scores.count > 0 ? OK : SKIP;
}

int64_t extenders_score(struct plugin_run *self, UNUSED struct cycle *cycle, const struct node_info *node)
{
    const struct consultation *consultation = self->state;
    const int64_t *sum = map_get(&consultation->scores, map_key(node->name));
    return sum ? *sum : 0;
}
