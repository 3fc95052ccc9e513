/* NodeResourcesFitArgs. */
#include "framework/score_shape.h"
#include "plugins/resources/fit.h"

static int parse_names(const struct value *list, bool are_groups, struct name_list *names, struct arena *arena,
                       struct error *err)
{
    if (value_expect(list, VALUE_LIST, err) < 0)
        return -1;
    names->count = list ? list->count : 0;
    names->items = arena_array(arena, const char *, names->count);
    for (size_t i = 0; i < names->count; i++) {
        const char *name = "";
        if (value_to_string(list->items[i], &name, err) < 0)
            return -1;
        if (!*name || (are_groups && strchr(name, '/')))
            return value_error(list->items[i], err,
                               are_groups ? "want the part of a resource's name before the /"
                                          : "want the name of a resource");
        names->items[i] = arena_atom(arena, name);
    }
    return 0;
}

static int parse_strategy(const struct value *strategy, struct fit_args *parsed, struct error *err)
{
    const struct value *type = value_get(strategy, "type"), *ratio = value_get(strategy, "requestedToCapacityRatio");
    int choice = LEAST_ALLOCATED;
    if (value_check_keys(strategy, NAMES("type", "resources", "requestedToCapacityRatio"), err) < 0 ||
        value_to_choice(type, NAMES("LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"), &choice, err) < 0)
        return -1;
    parsed->strategy = choice;
    if (!type)
        return value_error(strategy, err, "type is required");
    if (!ratio && choice == REQUESTED_TO_CAPACITY_RATIO)
        return value_error(strategy, err, "requestedToCapacityRatio is required with that type");
    if (value_check_keys(ratio, NAMES("shape"), err) < 0)
        return -1;
    return ratio ? score_shape_parse(ratio, parsed->shape, err) : 0;
}

const void *fit_configure(const struct value *args, struct arena *arena, struct error *err)
{
    enum {
        HEAVIEST = 100
    };
    struct fit_args *parsed = arena_new(arena, struct fit_args);
    const struct value *strategy = value_get(args, "scoringStrategy");
    if ((args && value_check_keys(
                     args, NAMES("apiVersion", "kind", "ignoredResources", "ignoredResourceGroups", "scoringStrategy"),
                     err) < 0) ||
        parse_names(value_get(args, "ignoredResources"), false, &parsed->ignored_resources, arena, err) < 0 ||
        parse_names(value_get(args, "ignoredResourceGroups"), true, &parsed->ignored_groups, arena, err) < 0 ||
        (strategy && parse_strategy(strategy, parsed, err) < 0) ||
        resource_weights_parse(value_get(strategy, "resources"), HEAVIEST, &parsed->weights, arena, err) < 0)
        return NULL;
    return parsed;
}
