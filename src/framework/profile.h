/* profile.h: a scheduler name, and the plugins that serve it. Once finished it never changes. */
#pragma once
#include "framework/plugin.h"

struct profile_plugin {
    const struct plugin *plugin;
    const void *args;
    int32_t weight;
    unsigned points; /* The POINT_BIT()s at which it is enabled; that of POINT_COUNT for the background. */
};

struct profile {
    const char *name; /* An atom. */
    struct arena arena;
    VEC(struct profile_plugin) plugins;
    VEC(uint8_t) order[POINT_COUNT]; /* Indexes into `plugins`. */
};

struct profile *profile_create(const char *name);
void profile_destroy(struct profile *profile);

/* Appends the plugin, which must serve that point, to the point's list. Only POINT_SCORE uses `weight`. */
void profile_enable(struct profile *profile, enum extension_point point, const struct plugin *plugin, int32_t weight);
void profile_enable_background(struct profile *profile, const struct plugin *plugin);
/* Hands `args` to the plugin, enabled or not, in place of any earlier ones. The profile keeps no pointer into them. */
int profile_configure(struct profile *profile, const struct plugin *plugin, const struct value *args,
                      struct error *err);
/* Gives the remaining plugins their default args, turns on the PreFilter and PreScore that an enabled Filter or Score
 * depends on, and checks that there is one QueueSort plugin and some Bind plugin. */
int profile_finish(struct profile *profile, struct error *err);
