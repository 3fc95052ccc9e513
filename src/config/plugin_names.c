/* plugin_names.c: from a name in a file to a plugin. */
#include "base/suggest.h"
#include "config/missing_plugins.h"
#include "config/plan.h"
#include "plugins/registry.h"

static const char *const removed_plugins[] = { "AzureDiskLimits", "CinderLimits", "EBSLimits", "GCEPDLimits", NULL };

/* Behind feature gates in kube-scheduler. Coscheduling does the work of the first three. The last is for pods that have
 * a node already. */
static const char *const idle_plugins[] = { "GangScheduling", "TopologyPlacementGenerator", "PodGroupPodsCount",
                                            "DeferredPodScheduling", NULL };

/* The caller frees the list. */
static const char **valid_names(void)
{
    VEC(const char *) names = { 0 };
    for (const struct registration *entry = plugin_registry; entry->plugin; entry++)
        vec_push(&names, entry->plugin->name);
    for (const char *const *name = idle_plugins; *name; name++)
        vec_push(&names, *name);
    for (const struct missing_plugin *each = missing_plugins; each->name; each++)
        if (!plugin_find(each->name))
            vec_push(&names, each->name);
    vec_push(&names, NULL);
    return names.items;
}

int plugin_from_enabled_name(const struct value *name, const struct plugin **plugin, struct error *err)
{
    *plugin = plugin_find(name->text);
    if (*plugin || name_index(name->text, idle_plugins) >= 0 || missing_plugin_find(name->text))
        return 0;
    if (name_index(name->text, removed_plugins) >= 0)
        return value_error(name, err, "%s was removed from kube-scheduler; NodeVolumeLimits replaces it", name->text);
    cleanup_free const char **names = valid_names();
    return value_error(name, err, "unknown plugin \"%.100s\"; %s", name->text, suggest(name->text, names).text);
}

int plugin_from_mentioned_name(const struct value *name, const struct plugin **plugin, struct config *config,
                               struct error *err)
{
    if (name_index(name->text, idle_plugins) >= 0 || (missing_plugin_find(name->text) && !plugin_find(name->text)))
        config_warn(config, name,
                    arena_printf(&config->arena, "Berth does not run %s, so this has no effect", name->text));
    if (plugin_from_enabled_name(name, plugin, err) == 0)
        return 0;
    cleanup_free const char **names = valid_names();
    if (suggest_near_miss(name->text, names))
        return -1;
    config_warn(config, name,
                arena_printf(&config->arena, "no plugin is named \"%.100s\", so this has no effect", name->text));
    return 0;
}

const struct value *plugin_entry_name(const struct value *list, size_t index, const char *const *known,
                                      struct error *err)
{
    const struct value *entry = list->items[index], *name = value_get(entry, "name");
    if (entry->type == VALUE_STRING) {
        value_error(entry, err, "expected a map, such as {name: %.100s}", entry->text);
        return NULL;
    }
    if (value_check_keys(entry, known, err) < 0 || value_expect(name, VALUE_STRING, err) < 0)
        return NULL;
    if (!name)
        value_error(entry, err, "name is required");
    return name;
}

int check_listed_once(const struct value *list, size_t index, const char *key, struct error *err)
{
    const struct value *name = value_get(list->items[index], key);
    for (size_t i = 0; name && i < index; i++) {
        const struct value *earlier = value_get(list->items[i], key);
        if (earlier && string_equals(earlier->text, name->text))
            return value_error(name, err, "\"%.100s\" is already listed on line %d", name->text, earlier->line);
    }
    return 0;
}

int check_list(const struct value *list, struct error *err)
{
    if (value_expect(list, VALUE_LIST, err) < 0)
        return -1;
    if (list && list->count > CONFIG_LONGEST_LIST)
        return value_error(list, err, "longer than the limit of %d entries", CONFIG_LONGEST_LIST);
    return 0;
}
