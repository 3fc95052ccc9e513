/* ResourcePackingArgs. */
#include "plugins/resources/packing.h"

enum {
    MOST_RULES = 64,
    HEAVIEST = 100
};

#define ACCELERATOR(prefix)                                                      \
    {                                                                            \
        prefix, .is_prefix = true, .packs = true, .is_scarce = true, .weight = 1 \
    }

static const struct packing_rule accelerators[] = {
    ACCELERATOR("nvidia.com/gpu"),        ACCELERATOR("nvidia.com/mig-"),       ACCELERATOR("amd.com/gpu"),
    ACCELERATOR("gpu.intel.com/i915"),    ACCELERATOR("gpu.intel.com/xe"),      ACCELERATOR("habana.ai/gaudi"),
    ACCELERATOR("google.com/tpu"),        ACCELERATOR("aws.amazon.com/neuron"), ACCELERATOR("huawei.com/Ascend"),
    ACCELERATOR(RESOURCE_OF_CLASS "gpu"), ACCELERATOR(RESOURCE_OF_CLASS "mig"),
};

static bool covers(const struct packing_rule *rule, const char *resource)
{
    return rule->is_prefix ? string_starts_with(resource, rule->name) : string_equals(resource, rule->name);
}

const struct packing_rule *packing_rule_for(const struct packing_args *args, const char *resource)
{
    for (size_t i = 0; i < args->count; i++)
        if (covers(&args->rules[i], resource))
            return &args->rules[i];
    return NULL;
}

static int parse_name(const struct value *value, struct packing_rule *rule, struct arena *arena, struct error *err)
{
    const char *text = "";
    if (value_to_string(value, &text, err) < 0)
        return -1;
    char *name = arena_strdup(arena, text), *star = strchr(name, '*');
    if (star && star[1])
        return value_error(value, err, "* may only end a name");
    if (star)
        *star = '\0';
    rule->name = name;
    rule->is_prefix = star != NULL;
    if (!strchr(name, '/') && !string_starts_with(name, "hugepages-") && !string_equals(name, RESOURCE_CPU) &&
        !string_equals(name, RESOURCE_MEMORY) && !string_equals(name, RESOURCE_EPHEMERAL))
        return value_error(value, err,
                           "want cpu, memory, ephemeral-storage, hugepages-SIZE or a name with a domain, such as "
                           "nvidia.com/gpu; not \"%.100s\"",
                           text);
    return 0;
}

static int parse_rule(const struct value *item, struct packing_rule *rule, struct arena *arena, struct error *err)
{
    const struct value *name = value_get(item, "name"), *type = value_get(item, "type");
    int choice = 0;
    rule->weight = 1;
    if (value_check_keys(item, NAMES("name", "type", "weight", "scarce"), err) < 0)
        return -1;
    if (!name || !type)
        return value_error(item, err, "%s is required", name ? "type" : "name");
    if (parse_name(name, rule, arena, err) < 0 ||
        value_to_choice(type, NAMES("LeastAllocated", "MostAllocated"), &choice, err) < 0 ||
        value_to_integer(value_get(item, "weight"), 1, HEAVIEST, &rule->weight, err) < 0 ||
        value_to_bool(value_get(item, "scarce"), &rule->is_scarce, err) < 0)
        return -1;
    rule->packs = choice == 1;
    if (rule->is_scarce && !resource_is_scalar(rule->name))
        return value_error(value_get(item, "scarce"), err, "every node has %s, so no pod can keep away from it",
                           rule->name);
    return 0;
}

/* A rule that an earlier one hides would have no effect. */
static int check_reachable(const struct value *list, const struct packing_rule *rules, size_t index, struct error *err)
{
    for (size_t i = 0; i < index; i++)
        if (covers(&rules[i], rules[index].name) && (rules[i].is_prefix || !rules[index].is_prefix))
            return value_error(value_get(list->items[index], "name"), err, "already covered by the entry on line %d",
                               list->items[i]->line);
    return 0;
}

static int parse_rules(const struct value *list, struct packing_args *parsed, struct arena *arena, struct error *err)
{
    if (value_expect(list, VALUE_LIST, err) < 0)
        return -1;
    if (list->count == 0 || list->count > MOST_RULES)
        return value_error(list, err, "want 1 to %d entries; leave it out for the common accelerators", MOST_RULES);
    struct packing_rule *rules = arena_array(arena, struct packing_rule, list->count);
    for (size_t i = 0; i < list->count; i++)
        if (parse_rule(list->items[i], &rules[i], arena, err) < 0 || check_reachable(list, rules, i, err) < 0)
            return -1;
    *parsed = (struct packing_args){ .rules = rules, .count = list->count };
    return 0;
}

const void *packing_configure(const struct value *args, struct arena *arena, struct error *err)
{
    struct packing_args *parsed = arena_new(arena, struct packing_args);
    *parsed = (struct packing_args){ .rules = accelerators, .count = ARRAY_LEN(accelerators) };
    const struct value *list = value_get(args, "resources");
    int scoring = 0;
    if ((args && value_check_keys(args, NAMES("apiVersion", "kind", "resources", "scoring"), err) < 0) ||
        value_to_choice(value_get(args, "scoring"), NAMES("Allocation", "LeastStranding"), &scoring, err) < 0 ||
        (list && parse_rules(list, parsed, arena, err) < 0))
        return NULL;
    parsed->avoids_stranding = scoring == 1;
    return parsed;
}
