#include "framework/profile.h"

#include <assert.h>

const char *extension_point_name(enum extension_point point)
{
    static const char *const names[POINT_COUNT] = { "preEnqueue", "queueSort", "preFilter", "filter",
                                                    "postFilter", "preScore",  "score",     "reserve",
                                                    "permit",     "preBind",   "bind",      "postBind" };
    return names[point];
}

const char *extension_point_title(enum extension_point point)
{
    static const char *const titles[POINT_COUNT] = { "PreEnqueue", "QueueSort", "PreFilter", "Filter",
                                                     "PostFilter", "PreScore",  "Score",     "Reserve",
                                                     "Permit",     "PreBind",   "Bind",      "PostBind" };
    return titles[point];
}

static bool has_hook(const struct plugin *plugin, enum extension_point point)
{
    const bool hooks[POINT_COUNT] = {
        [POINT_PRE_ENQUEUE] = plugin->pre_enqueue,
        [POINT_QUEUE_SORT] = plugin->queue_sort,
        [POINT_PRE_FILTER] = plugin->pre_filter,
        [POINT_FILTER] = plugin->filter || plugin->review || plugin->narrow_choice,
        [POINT_POST_FILTER] = plugin->post_filter,
        [POINT_PRE_SCORE] = plugin->pre_score,
        [POINT_SCORE] = plugin->score,
        [POINT_RESERVE] = plugin->reserve || plugin->unreserve,
        [POINT_PERMIT] = plugin->permit,
        [POINT_PRE_BIND] = plugin->pre_bind,
        [POINT_BIND] = plugin->bind,
        [POINT_POST_BIND] = plugin->post_bind,
    };
    return hooks[point];
}

bool plugin_serves(const struct plugin *plugin, enum extension_point point)
{
    return has_hook(plugin, point) || (plugin->also_named_at & POINT_BIT(point));
}

struct profile *profile_create(const char *name)
{
    struct profile *profile = xcalloc(1, sizeof(*profile));
    profile->name = arena_atom(&profile->arena, name);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    for (int point = 0; point < POINT_COUNT; point++)
        vec_free(&profile->order[point]);
    vec_free(&profile->plugins);
    arena_free(&profile->arena);
    free(profile);
}

static struct profile_plugin *entry_for(struct profile *profile, const struct plugin *plugin)
{
    vec_for_each (entry, &profile->plugins)
        if (entry->plugin == plugin)
            return entry;
    assert(profile->plugins.count < QUEUE_MAX_PLUGINS);
    vec_push(&profile->plugins, (struct profile_plugin){ .plugin = plugin, .weight = 1 });
    return &profile->plugins.items[profile->plugins.count - 1];
}

void profile_enable(struct profile *profile, enum extension_point point, const struct plugin *plugin, int32_t weight)
{
    struct profile_plugin *entry = entry_for(profile, plugin);
    if (!has_hook(plugin, point) || (entry->points & POINT_BIT(point)))
        return;
    entry->points |= POINT_BIT(point);
    if (point == POINT_SCORE && weight != 0)
        entry->weight = weight;
    vec_push(&profile->order[point], (uint8_t)(entry - profile->plugins.items));
}

void profile_enable_background(struct profile *profile, const struct plugin *plugin)
{
    entry_for(profile, plugin)->points |= POINT_BIT(POINT_COUNT);
}

int profile_configure(struct profile *profile, const struct plugin *plugin, const struct value *args, struct error *err)
{
    if (!plugin->configure)
        return args ? value_check_keys(args, NAMES("apiVersion", "kind"), err) : 0;
    const void *parsed = plugin->configure(args, &profile->arena, err);
    entry_for(profile, plugin)->args = parsed;
    return parsed ? 0 : -1;
}

int profile_finish(struct profile *profile, struct error *err)
{
    vec_for_each (entry, &profile->plugins) {
        if (!entry->args && profile_configure(profile, entry->plugin, NULL, err) < 0)
            return -1;
        if (entry->points & POINT_BIT(POINT_FILTER))
            profile_enable(profile, POINT_PRE_FILTER, entry->plugin, 0);
        if (entry->points & POINT_BIT(POINT_SCORE))
            profile_enable(profile, POINT_PRE_SCORE, entry->plugin, 0);
    }
    if (profile->order[POINT_QUEUE_SORT].count != 1)
        return error_set(err, "exactly one queueSort plugin is needed, and %u are enabled",
                         profile->order[POINT_QUEUE_SORT].count);
    if (profile->order[POINT_BIND].count == 0)
        return error_set(err, "at least one bind plugin is needed");
    return 0;
}
