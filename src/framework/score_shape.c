#include "framework/score_shape.h"

struct shape_point {
    int64_t utilization, score;
};

static int parse_point(const struct value *item, struct shape_point *point, struct error *err)
{
    enum {
        HIGHEST_IN_FILE = 10
    };
    *point = (struct shape_point){ 0 };
    if (value_check_keys(item, NAMES("utilization", "score"), err) < 0 ||
        value_to_integer(value_get(item, "utilization"), 0, MAX_SCORE, &point->utilization, err) < 0 ||
        value_to_integer(value_get(item, "score"), 0, HIGHEST_IN_FILE, &point->score, err) < 0)
        return -1;
    point->score *= MAX_SCORE / HIGHEST_IN_FILE;
    return 0;
}

int score_shape_parse(const struct value *args, int32_t *table, struct error *err)
{
    const struct value *shape = value_get(args, "shape");
    if (value_expect(shape, VALUE_LIST, err) < 0)
        return -1;
    if (!shape || shape->count == 0)
        return value_error(args, err, "shape needs at least one point");
    struct shape_point from = { .utilization = -1 }, to;
    for (size_t i = 0; i < shape->count; i++, from = to) {
        if (parse_point(shape->items[i], &to, err) < 0)
            return -1;
        if (to.utilization <= from.utilization)
            return value_error(shape->items[i], err, "utilization must rise from point to point");
        from.score = i == 0 ? to.score : from.score;
        for (int64_t used = from.utilization + 1; used <= MAX_SCORE; used++) {
            int64_t along = (used < to.utilization ? used : to.utilization) - from.utilization;
            table[used] = (int32_t)(from.score + (to.score - from.score) * along / (to.utilization - from.utilization));
        }
    }
    return 0;
}
