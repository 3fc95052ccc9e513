/* missing_plugins.h: the plugins of scheduler-plugins that Berth lacks. A file may enable them, and gets a warning. */
#pragma once

struct missing_plugin {
    const char *name;
    const char *consequence;
    const char *substitute; /* The plugin that runs in its place; may be NULL. */
};

/* The last has no name. */
extern const struct missing_plugin missing_plugins[];

/* NULL if it is not one of them. */
const struct missing_plugin *missing_plugin_find(const char *name);
