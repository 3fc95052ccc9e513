/* plan.h: a profile as the configuration describes it, once the defaults, the file and a preset are merged.
 * All of it lives in the config's arena. */
#pragma once
#include "config/config.h"

enum {
    CONFIG_LONGEST_LIST = 256 /* Of profiles, plugins or their args. */
};

struct plugin_choice {
    const struct plugin *plugin;
    int32_t weight;
};

struct plugin_list {
    struct plugin_choice items[QUEUE_MAX_PLUGINS];
    size_t count;
};

struct plugin_args {
    const struct plugin *plugin;
    const struct value *args; /* A map. */
};

struct profile_plan {
    const char *name;
    struct plugin_list points[POINT_COUNT];
    struct plugin_list background;
    struct plugin_args args[QUEUE_MAX_PLUGINS];
    size_t n_args;
};

/* ---- plugin_lists.c */

/* NULL if the list lacks it. */
const struct plugin_choice *plugin_list_find(const struct plugin_list *list, const struct plugin *plugin);
void plugin_list_defaults(struct plugin_list *list);
/* Merges a profile's `plugins`, which may be NULL, with the defaults. */
int plan_read_plugins(struct profile_plan *plan, const struct value *plugins, struct config *config, struct error *err);

/* ---- plugin_names.c */

/* Both leave *plugin NULL for a name that is accepted to no effect. A name that is only mentioned, in `disabled` or
 * `pluginConfig`, may belong to another scheduler's plugin: it is a warning, unless it looks like a slip. */
int plugin_from_enabled_name(const struct value *name, const struct plugin **plugin, struct error *err);
int plugin_from_mentioned_name(const struct value *name, const struct plugin **plugin, struct config *config,
                               struct error *err);
/* The `name` of the list's element at `index`, which is a map of the `known` fields. NULL on error. */
const struct value *plugin_entry_name(const struct value *list, size_t index, const char *const *known,
                                      struct error *err);
/* Accepts NULL, or a list within the limit. */
int check_list(const struct value *list, struct error *err);
/* Fails if an element before `index` has the same `key`. */
int check_listed_once(const struct value *list, size_t index, const char *key, struct error *err);

/* ---- extenders.c */

/* Before the profiles. `list` may be NULL. */
int config_read_extenders(struct config *config, const struct value *list, struct error *err);

/* ---- presets.c */

/* The preset as an element of `profiles`. NULL on error. */
const struct value *preset_read(const char *strategy, struct arena *arena, struct error *err);

/* ---- profiles.c */

/* Builds the config's profiles from the file's list, which may be NULL. */
int config_read_profiles(struct config *config, const struct value *list, const struct config_source *source,
                         struct error *err);

/* White space, control characters or anything outside ASCII. */
bool has_unseen_characters(const char *name);

/* ---- config.c */

/* `value` gives the place, and may be NULL. */
void config_warn(struct config *config, const struct value *value, const char *message);

/* ---- config_map.c */

/* The documents of the configuration that a ConfigMap among `documents` holds, if none of them is one itself; otherwise
 * `documents`. NULL on error. */
const struct value *config_unwrap(const struct value *documents, struct arena *arena, struct error *err);

bool document_has_kind(const struct value *document, const char *name);
