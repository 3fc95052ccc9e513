/* plugin_lists.c: kube-scheduler's rules for merging `enabled` and `disabled` with the default plugins. */
#include <assert.h>

#include "config/missing_plugins.h"
#include "config/plan.h"
#include "plugins/registry.h"

/* What a file says of one extension point, or of multiPoint. */
struct plugin_set {
    struct plugin_list enabled, disabled;
    bool all_disabled;
};

#define MULTI_POINT POINT_COUNT

/* kube-scheduler's points for pod groups. The planner does that work, so they are only checked. */
static const char *const idle_points[] = { "placementGenerate", "placementScore", "podGroupPostFilter" };

const struct plugin_choice *plugin_list_find(const struct plugin_list *list, const struct plugin *plugin)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].plugin == plugin)
            return &list->items[i];
    return NULL;
}

/* A plugin that is already there keeps its place and weight. */
static void add(struct plugin_list *list, struct plugin_choice choice)
{
    if (!choice.plugin || plugin_list_find(list, choice.plugin))
        return;
    assert(list->count < ARRAY_LEN(list->items));
    list->items[list->count++] = choice;
}

void plugin_list_defaults(struct plugin_list *list)
{
    list->count = 0;
    for (const struct registration *entry = plugin_registry; entry->plugin; entry++)
        if (entry->by_default)
            add(list, (struct plugin_choice){ entry->plugin, entry->weight });
}

static const struct value *read_entry(const struct value *list, size_t index, int32_t *weight, struct error *err)
{
    const struct value *name = plugin_entry_name(list, index, NAMES("name", "weight"), err);
    int64_t number = 0;
    if (!name || value_to_integer(value_get(list->items[index], "weight"), 0, INT32_MAX, &number, err) < 0)
        return NULL;
    *weight = (int32_t)number;
    return name;
}

/* Warns, and returns the plugin that runs in its place at that point, or NULL. */
static const struct plugin *replace_missing(const struct missing_plugin *missing, const struct value *name,
                                            enum extension_point point, struct config *config)
{
    config_warn(
        config, name,
        arena_printf(&config->arena, "Berth lacks scheduler-plugins' %s, so %s", missing->name, missing->consequence));
    const struct plugin *plugin = missing->substitute ? plugin_find(missing->substitute) : NULL;
    return plugin && (point == MULTI_POINT || plugin_serves(plugin, point)) ? plugin : NULL;
}

static int read_enabled(struct plugin_set *set, const struct value *list, enum extension_point point,
                        struct config *config, struct error *err)
{
    for (size_t i = 0; list && i < list->count; i++) {
        struct plugin_choice choice;
        const struct value *name = read_entry(list, i, &choice.weight, err);
        if (!name || plugin_from_enabled_name(name, &choice.plugin, err) < 0 ||
            check_listed_once(list, i, "name", err) < 0)
            return -1;
        const struct missing_plugin *missing = missing_plugin_find(name->text);
        if (missing)
            choice.plugin = replace_missing(missing, name, point, config);
        if (choice.plugin && point != MULTI_POINT && !plugin_serves(choice.plugin, point))
            return value_error(name, err, "%s is not a %s plugin", name->text, extension_point_name(point));
        add(&set->enabled, choice);
    }
    return 0;
}

static int read_disabled(struct plugin_set *set, const struct value *list, struct config *config, struct error *err)
{
    for (size_t i = 0; list && i < list->count; i++) {
        struct plugin_choice choice = { 0 };
        const struct value *name = read_entry(list, i, &choice.weight, err);
        if (!name)
            return -1;
        if (string_equals(name->text, "*"))
            set->all_disabled = true;
        else if (plugin_from_mentioned_name(name, &choice.plugin, config, err) < 0)
            return -1;
        add(&set->disabled, choice);
    }
    return 0;
}

static int read_set(struct plugin_set *set, const struct value *value, enum extension_point point,
                    struct config *config, struct error *err)
{
    const struct value *enabled = value_get(value, "enabled"), *disabled = value_get(value, "disabled");
    *set = (struct plugin_set){ 0 };
    if (value_check_keys(value, NAMES("enabled", "disabled"), err) < 0 || check_list(enabled, err) < 0 ||
        check_list(disabled, err) < 0 || read_enabled(set, enabled, point, config, err) < 0)
        return -1;
    return read_disabled(set, disabled, config, err);
}

static bool survives(const struct plugin_set *set, const struct plugin *plugin)
{
    return !set->all_disabled && !plugin_list_find(&set->disabled, plugin);
}

/* An enabled default keeps its place but takes the file's weight; the rest go last. */
static void merge_multi_point(struct plugin_list *merged, const struct plugin_set *set)
{
    struct plugin_list defaults;
    plugin_list_defaults(&defaults);
    for (size_t i = 0; i < defaults.count; i++) {
        const struct plugin_choice *listed = plugin_list_find(&set->enabled, defaults.items[i].plugin);
        if (survives(set, defaults.items[i].plugin))
            add(merged, listed ? *listed : defaults.items[i]);
    }
    for (size_t i = 0; i < set->enabled.count; i++)
        add(merged, set->enabled.items[i]);
}

/* scheduler-plugins' configurations disable a default plugin to make way for one that does its work and more. Here the
 * default does that work, so the other stands for it wherever the file itself names it. */
static const struct plugin *doing_the_work_of(const struct plugin *plugin, enum extension_point point)
{
    if (point == POINT_QUEUE_SORT && string_equals(plugin->name, "Coscheduling"))
        return plugin_find("PrioritySort");
    if (point == POINT_POST_FILTER && string_equals(plugin->name, "CapacityScheduling"))
        return plugin_find("DefaultPreemption");
    return plugin;
}

static void substitute(struct plugin_list *list, const struct plugin_set *set, const struct plugin_list *named_for_all,
                       enum extension_point point)
{
    struct plugin_list given = *list;
    list->count = 0;
    for (struct plugin_choice *choice = given.items; choice < given.items + given.count; choice++) {
        const struct plugin *worker = doing_the_work_of(choice->plugin, point);
        if (worker == choice->plugin || plugin_list_find(&set->enabled, choice->plugin) ||
            plugin_list_find(named_for_all, choice->plugin))
            add(list, (struct plugin_choice){ worker, choice->weight });
    }
}

/* First the point's own mentions of multiPoint plugins, then the rest of multiPoint, then the rest of its own. */
static void merge_point(struct plugin_list *merged, const struct plugin_set *set, const struct plugin_list *multi_point,
                        enum extension_point point)
{
    for (size_t i = 0; i < set->enabled.count; i++)
        if (plugin_list_find(multi_point, set->enabled.items[i].plugin) && survives(set, set->enabled.items[i].plugin))
            add(merged, set->enabled.items[i]);
    for (size_t i = 0; i < multi_point->count; i++)
        if (plugin_serves(multi_point->items[i].plugin, point) && survives(set, multi_point->items[i].plugin))
            add(merged, multi_point->items[i]);
    for (size_t i = 0; i < set->enabled.count; i++)
        add(merged, set->enabled.items[i]);
    for (size_t i = 0; i < merged->count; i++)
        if (point != POINT_SCORE || merged->items[i].weight == 0)
            merged->items[i].weight = 1;
}

/* At any extension point. The lists need not have been checked. */
static bool is_enabled_anywhere(const struct value *plugins, const char *name)
{
    for (size_t i = 0; plugins && i < plugins->count; i++) {
        const struct value *list = value_get(plugins->items[i], "enabled");
        for (size_t j = 0; list && list->type == VALUE_LIST && j < list->count; j++) {
            const struct value *listed = value_get(list->items[j], "name");
            if (listed && string_equals(listed->text, name))
                return true;
        }
    }
    return false;
}

int plan_read_plugins(struct profile_plan *plan, const struct value *plugins, struct config *config, struct error *err)
{
    const char *keys[POINT_COUNT + ARRAY_LEN(idle_points) + 2] = { [MULTI_POINT] = "multiPoint" };
    memcpy(&keys[MULTI_POINT + 1], idle_points, sizeof(idle_points));
    for (enum extension_point point = 0; point < POINT_COUNT; point++)
        keys[point] = extension_point_name(point);

    struct plugin_set set;
    struct plugin_list multi_point = { 0 };
    if (value_check_keys(plugins, keys, err) < 0 ||
        read_set(&set, value_get(plugins, keys[MULTI_POINT]), MULTI_POINT, config, err) < 0)
        return -1;
    merge_multi_point(&multi_point, &set);
    if (is_enabled_anywhere(plugins, "GangScheduling")) /* Coscheduling does its work, at other points. */
        add(&multi_point, (struct plugin_choice){ .plugin = plugin_find("Coscheduling") });
    const struct plugin_list named_for_all = set.enabled;
    for (size_t i = 0; i < multi_point.count; i++)
        if (multi_point.items[i].plugin->is_background)
            add(&plan->background, multi_point.items[i]);
    for (enum extension_point point = 0; point < POINT_COUNT; point++) {
        if (read_set(&set, value_get(plugins, keys[point]), point, config, err) < 0)
            return -1;
        merge_point(&plan->points[point], &set, &multi_point, point);
        substitute(&plan->points[point], &set, &named_for_all, point);
    }
    for (size_t i = 0; i < ARRAY_LEN(idle_points); i++) {
        const struct value *value = value_get(plugins, idle_points[i]);
        if (read_set(&set, value, MULTI_POINT, config, err) < 0)
            return -1;
        if (set.all_disabled || set.enabled.count + set.disabled.count > 0)
            config_warn(config, value, "Berth has no such extension point, so this has no effect");
    }
    return 0;
}
