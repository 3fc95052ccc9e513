/* profiles.c: the `profiles` list, with --scheduler-name and --strategy laid over it. */
#include <ctype.h>

#include "base/suggest.h"
#include "config/plan.h"
#include "plugins/extenders/extenders.h"
#include "plugins/registry.h"

static int check_args_type(const struct value *args, const char *plugin, struct arena *arena, struct error *err)
{
    int index;
    if (value_expect(args, VALUE_MAP, err) < 0 ||
        value_to_choice(value_get(args, "apiVersion"), NAMES(CONFIG_API_VERSION), &index, err) < 0)
        return -1;
    return value_to_choice(value_get(args, "kind"), NAMES(arena_printf(arena, "%sArgs", plugin)), &index, err);
}

static int read_args(struct profile_plan *plan, const struct value *list, struct config *config, struct error *err)
{
    if (check_list(list, err) < 0)
        return -1;
    for (size_t i = 0; list && i < list->count; i++) {
        const struct plugin *plugin;
        const struct value *name = plugin_entry_name(list, i, NAMES("name", "args"), err);
        if (!name || check_listed_once(list, i, "name", err) < 0 ||
            plugin_from_mentioned_name(name, &plugin, config, err) < 0)
            return -1;
        const struct value *args = value_get(list->items[i], "args");
        if (!plugin || !args)
            continue;
        /* Checked here and now, so that a mistake is reported even where a strategy replaces it. */
        if (check_args_type(args, plugin->name, &config->arena, err) < 0 ||
            (plugin->configure && !plugin->configure(args, &config->arena, err)))
            return -1;
        plan->args[plan->n_args++] = (struct plugin_args){ plugin, args };
    }
    return 0;
}

/* `entry` may be NULL, for the default profile. */
static int read_plan(struct profile_plan *plan, const struct value *entry, struct config *config, struct error *err)
{
    int64_t percentage;
    if (value_check_keys(entry, NAMES("schedulerName", "percentageOfNodesToScore", "plugins", "pluginConfig"), err) <
            0 ||
        value_to_string(value_get(entry, "schedulerName"), &plan->name, err) < 0 ||
        value_to_integer(value_get(entry, "percentageOfNodesToScore"), 0, 100, &percentage, err) < 0 ||
        plan_read_plugins(plan, value_get(entry, "plugins"), config, err) < 0)
        return -1;
    return read_args(plan, value_get(entry, "pluginConfig"), config, err);
}

/* The preset's args, and those of the file's that the preset does not set. */
static const struct value *overlay_args(const struct value *own, const struct value *preset, const char *warning,
                                        struct config *config)
{
    struct value *merged = arena_copy(&config->arena, own, sizeof(*own));
    merged->items = arena_array(&config->arena, const struct value *, own->count + preset->count);
    merged->count = 0;
    for (size_t i = 0; i < own->count; i++) {
        const struct value *replacement = value_get(preset, own->items[i]->key);
        if (!replacement)
            merged->items[merged->count++] = own->items[i];
        else if (replacement->type != VALUE_STRING || !string_equals(replacement->text, own->items[i]->text))
            config_warn(config, own->items[i], warning);
    }
    for (size_t i = 0; i < preset->count; i++)
        merged->items[merged->count++] = preset->items[i];
    return merged;
}

static bool has_default_scores(const struct plugin_list *scores)
{
    struct plugin_list defaults;
    plugin_list_defaults(&defaults);
    size_t n_matching = 0;
    for (const struct plugin_choice *usual = defaults.items; usual < defaults.items + defaults.count; usual++) {
        if (!plugin_serves(usual->plugin, POINT_SCORE))
            continue;
        const struct plugin_choice *chosen = plugin_list_find(scores, usual->plugin);
        if (!chosen || chosen->weight != (usual->weight ? usual->weight : 1))
            return false;
        n_matching++;
    }
    return n_matching == scores->count;
}

static void apply_preset(struct profile_plan *plan, const struct profile_plan *preset, const struct value *entry,
                         struct config *config)
{
    if (!has_default_scores(&plan->points[POINT_SCORE]))
        config_warn(config, value_get(entry, "plugins"), "its score plugins and weights are replaced by --strategy");
    plan->points[POINT_SCORE] = preset->points[POINT_SCORE];
    for (const struct plugin_args *wanted = preset->args; wanted < preset->args + preset->n_args; wanted++) {
        size_t i = 0;
        while (i < plan->n_args && plan->args[i].plugin != wanted->plugin)
            i++;
        if (i == plan->n_args)
            plan->args[plan->n_args++] = *wanted;
        else
            plan->args[i].args = overlay_args(plan->args[i].args, wanted->args, "replaced by --strategy", config);
    }
}

bool has_unseen_characters(const char *name)
{
    while (isgraph((unsigned char)*name))
        name++;
    return *name != '\0';
}

static int choose_name(struct profile_plan *plan, const struct value *list, size_t index, const char *wanted,
                       struct config *config, struct error *err)
{
    const struct value *entry = list ? list->items[index] : NULL, *name = value_get(entry, "schedulerName");
    bool several = list && list->count > 1;
    if (several && wanted)
        return value_error(list, err, "--scheduler-name cannot name %zu profiles; set schedulerName in each",
                           list->count);
    if (string_is_empty(plan->name) && (several || name))
        return value_error(entry, err, "schedulerName is required");
    if (list && check_listed_once(list, index, "schedulerName", err) < 0)
        return -1;
    if (wanted && name && !string_equals(wanted, plan->name))
        config_warn(config, name, "replaced by --scheduler-name");
    plan->name = wanted ? arena_strdup(&config->arena, wanted) : string_or(plan->name, "berth");
    if (has_unseen_characters(plan->name))
        config_warn(config, wanted ? NULL : name,
                    "the scheduler's name has white space or non-ASCII characters, which pods must match");
    if (string_equals(plan->name, "default-scheduler"))
        config_warn(config, wanted ? NULL : name,
                    "Berth will take the pods of default-scheduler; kube-scheduler must not serve them too");
    return 0;
}

static int ignore_managed_resources(struct profile *profile, const struct profile_plan *plan, struct config *config,
                                    struct error *err)
{
    const struct plugin *fit = plugin_find("NodeResourcesFit");
    const struct value *args = config->extenders_fit_args;
    for (size_t i = 0; args && i < plan->n_args; i++)
        if (plan->args[i].plugin == fit)
            args = overlay_args(plan->args[i].args, args, "replaced by the extenders' ignoredByScheduler", config);
    return args ? profile_configure(profile, fit, args, err) : 0;
}

static bool is_skipped(const struct config *config, const struct plugin *plugin)
{
    return config->only_reads && name_index(plugin->name, NAMES("Yield", "PodGroupStatus", "ElasticQuotaStatus",
                                                                "QueueStatus", "Consolidation")) >= 0;
}

static int build_profile(struct config *config, const struct profile_plan *plan, const struct value *entry,
                         struct error *err)
{
    struct profile *profile = profile_create(plan->name);
    config->scheduler.profiles[config->scheduler.n_profiles++] = profile;
    if (!config->only_reads)
        profile_add_extenders(profile, &config->extenders);
    for (enum extension_point point = 0; point < POINT_COUNT; point++)
        for (size_t i = 0; i < plan->points[point].count; i++)
            if (!is_skipped(config, plan->points[point].items[i].plugin))
                profile_enable(profile, point, plan->points[point].items[i].plugin,
                               plan->points[point].items[i].weight);
    for (size_t i = 0; i < plan->background.count; i++)
        if (!is_skipped(config, plan->background.items[i].plugin))
            profile_enable_background(profile, plan->background.items[i].plugin);
    for (size_t i = 0; i < plan->n_args; i++)
        if (profile_configure(profile, plan->args[i].plugin, plan->args[i].args, err) < 0)
            return -1;
    if (ignore_managed_resources(profile, plan, config, err) < 0)
        return -1;

    struct error cause;
    if (profile_finish(profile, &cause) < 0)
        return entry ? value_error(entry, err, "%s", cause.message) : error_set(err, "%s", cause.message);
    if (plan->points[POINT_QUEUE_SORT].items[0].plugin != config->plans[0].points[POINT_QUEUE_SORT].items[0].plugin)
        return value_error(entry, err, "all profiles share one queue, so they need the same queueSort plugin");
    return 0;
}

int config_read_profiles(struct config *config, const struct value *list, const struct config_source *source,
                         struct error *err)
{
    struct profile_plan *preset = NULL;
    if (source->strategy) {
        const struct value *entry = preset_read(source->strategy, &config->arena, err);
        preset = arena_new(&config->arena, struct profile_plan);
        if (!entry || read_plan(preset, entry, config, err) < 0)
            return -1;
    }
    if (check_list(list, err) < 0)
        return -1;
    if (list && list->count == 0)
        list = NULL;

    size_t count = list ? list->count : 1;
    config->plans = arena_array(&config->arena, struct profile_plan, count);
    config->scheduler.profiles = arena_array(&config->arena, struct profile *, count);
    for (size_t i = 0; i < count; i++) {
        const struct value *entry = list ? list->items[i] : NULL;
        struct profile_plan *plan = &config->plans[i];
        if (read_plan(plan, entry, config, err) < 0 ||
            choose_name(plan, list, i, source->scheduler_name, config, err) < 0)
            return -1;
        if (preset)
            apply_preset(plan, preset, entry, config);
        if (build_profile(config, plan, entry, err) < 0)
            return -1;
    }
    return 0;
}
