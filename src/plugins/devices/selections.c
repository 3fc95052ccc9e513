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

size_t selection_problem(const struct selection *selection)
{
    size_t index = 0;
    while (index < selection->count && !selection->selectors[index]->problem)
        index++;
    return index;
}

void selection_evaluate(const struct selection *selection, const struct device *device, int64_t *cost,
                        struct selector_result *result)
{
    result->outcome = CEL_TRUE;
    for (result->index = 0; result->index < selection->count; result->index++) {
        result->outcome = cel_evaluate(selection->selectors[result->index]->program, device, cost, &result->err);
        if (result->outcome != CEL_TRUE)
            return;
    }
}

static struct match_cache *match_cache_of(struct slice_info *info, uint64_t serial)
{
    vec_for_each (cached, &info->match_caches)
        if (cached->selection == serial)
            return cached;
    if (info->match_caches.count < MOST_MATCH_CACHES)
        vec_push(&info->match_caches, (struct match_cache){ 0 });
    struct match_cache *cached = &info->match_caches.items[info->next_match_cache++ % MOST_MATCH_CACHES];
    *cached = (struct match_cache){ .selection = serial };
    return cached;
}

const struct match_cache *selection_apply(const struct selection *selection, struct slice_info *info,
                                          device_mask wanted, int64_t *budget)
{
    struct match_cache *cached = match_cache_of(info, selection->serial);
    for (size_t i = 0; (wanted & ~cached->known) != 0 && *budget > 0; i++) {
        if (!(wanted & ~cached->known & DEVICE_BIT(i)))
            continue;
        struct selector_result result;
        int64_t cost = 1;
        selection_evaluate(selection, &info->slice->devices[i], &cost, &result);
        *budget -= cost;
        cached->known |= DEVICE_BIT(i);
        cached->matches |= result.outcome == CEL_TRUE ? DEVICE_BIT(i) : 0;
        cached->errors |= result.outcome == CEL_ERROR ? DEVICE_BIT(i) : 0;
    }
    return cached;
}
