/* reporter.h: keeps the status of one custom kind's objects as a plugin wants it, with few writes. */
#pragma once
#include "framework/cycle.h"

struct status_source {
    enum kind kind;
    kind_set needs; /* The KIND_BIT()s of other views that must be current. */
    /* Adds the members of the whole status, as JSON. False if the object shows that already, or is not ours to write.
     */
    bool (*describe)(const struct plugin_run *self, const struct object *object, struct text *members);
};

/* The plugin's shared state. */
void *reporter_create(struct plugin_run *self, const struct status_source *source);
/* The hooks `stop` and `on_timer`. */
void reporter_destroy(void *shared);
void reporter_run(struct plugin_run *self);

/* Call it for each change of the kind itself. */
void reporter_follow(struct plugin_run *self, const struct change *change);
/* The status of that object, if there is one, may be out of date. `ns` and `name` are atoms. */
void reporter_mark(struct plugin_run *self, const char *ns, const char *name);
