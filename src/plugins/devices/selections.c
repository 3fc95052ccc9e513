#include "plugins/devices/selections.h"

enum {
    MOST_KEPT = 8192
};

void selections_clear(struct selections *selections)
{
    map_for_each (struct selector_program, each, &selections->programs)
        cel_destroy(each->program);
    map_free(&selections->programs);
    map_free(&selections->by_key);
    arena_free(&selections->arena);
}

void selections_trim(struct selections *selections)
{
    if (selections->programs.count + selections->by_key.count > MOST_KEPT)
        selections_clear(selections);
}

static const struct selector_program *program_for(struct selections *selections, const char *expression)
{
    struct selector_program *found = map_get(&selections->programs, map_key(expression));
    if (found)
        return found;
    struct error err;
    found = arena_new(&selections->arena, struct selector_program);
    found->expression = arena_atom(&selections->arena, expression);
    found->program = cel_compile(expression, &err);
    found->problem = found->program ? NULL : arena_strdup(&selections->arena, err.message);
    map_put(&selections->programs, map_key(expression), found);
    return found;
}

const struct selection *selections_get(struct selections *selections, struct device_selectors of_class,
                                       struct device_selectors own)
{
    uint64_t key = hash_combine(hash_bytes(of_class.expressions, of_class.count * sizeof(char *)) + of_class.count,
                                hash_bytes(own.expressions, own.count * sizeof(char *)));
    struct selection *selection = map_get(&selections->by_key, key);
    if (selection)
        return selection;
    size_t count = of_class.count + own.count;
    selection = arena_alloc(&selections->arena, sizeof(*selection) + count * sizeof(selection->selectors[0]));
    *selection = (struct selection){ ++selections->n_made, of_class.count, count };
    for (size_t i = 0; i < count; i++)
        selection->selectors[i] =
            program_for(selections, i < of_class.count ? of_class.expressions[i] : own.expressions[i - of_class.count]);
    map_put(&selections->by_key, key, selection);
    return selection;
}

void selection_judge(const struct selection *selection, const struct device *device, int64_t *cost,
                     struct objection *objection)
{
    objection->outcome = CEL_TRUE;
    for (objection->index = 0; objection->index < selection->count; objection->index++) {
        objection->outcome =
            cel_evaluate(selection->selectors[objection->index]->program, device, cost, &objection->err);
        if (objection->outcome != CEL_TRUE)
            return;
    }
}

static struct memo *memo_of(struct stock *stock, uint64_t serial)
{
    vec_for_each (memo, &stock->memos)
        if (memo->selection == serial)
            return memo;
    if (stock->memos.count < MOST_MEMOS)
        vec_push(&stock->memos, (struct memo){ 0 });
    struct memo *memo = &stock->memos.items[stock->next_memo++ % MOST_MEMOS];
    *memo = (struct memo){ .selection = serial };
    return memo;
}

const struct memo *selection_apply(const struct selection *selection, struct stock *stock, device_mask wanted,
                                   int64_t *budget)
{
    struct memo *memo = memo_of(stock, selection->serial);
    for (size_t i = 0; (wanted & ~memo->known) != 0 && *budget > 0; i++) {
        if (!(wanted & ~memo->known & DEVICE_BIT(i)))
            continue;
        struct objection objection;
        int64_t cost = 1;
        selection_judge(selection, &stock->slice->devices[i], &cost, &objection);
        *budget -= cost;
        memo->known |= DEVICE_BIT(i);
        memo->matches |= objection.outcome == CEL_TRUE ? DEVICE_BIT(i) : 0;
        memo->errors |= objection.outcome == CEL_ERROR ? DEVICE_BIT(i) : 0;
    }
    return memo;
}
