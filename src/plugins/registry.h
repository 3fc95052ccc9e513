/* registry.h: every plugin that a configuration can name. */
#pragma once
#include "framework/plugin.h"

struct registration {
    const struct plugin *plugin;
    bool by_default; /* In the default profile, whose order is that of the registry. */
    int32_t weight;  /* Its score's weight there. */
};

/* Ends with an entry whose plugin is NULL. */
extern const struct registration plugin_registry[];

/* NULL if there is none of that name. */
const struct plugin *plugin_find(const char *name);
