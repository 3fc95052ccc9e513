/* reporter.h: keeps the status of one kind's objects as a plugin wants it, with few writes. */
#pragma once
#include "document/json_build.h"
#include "framework/cycle.h"

struct status_source {
    enum kind kind;
    kind_set needs; /* The KIND_BIT()s of other views that must be current. */
    enum {
        PATCH_WHOLE,
        PATCH_MERGE,    /* Fields that the status leaves out stay as they are. */
        PATCH_STRATEGIC /* So do other writers' conditions. */
    } patch;
    bool may_lack_subresource; /* It is written through the object itself, unless that has no effect. */
    /* The status, for the caller to free. NULL if the object shows that already, or is not ours to write. */
    json_object *(*describe)(const struct plugin_run *self, const struct object *object);
};

struct reporter;

struct reporter *reporter_create(struct plugin_run *self, const struct status_source *source);
/* For the hooks `stop` and `on_timer`. */
void reporter_destroy(void *shared);
void reporter_run(struct reporter *reporter);

/* Call it for each change of the kind itself. */
void reporter_follow(struct reporter *reporter, const struct change *change);
/* The status of that object, if there is one, may be out of date. `ns` and `name` are atoms. */
void reporter_mark(struct reporter *reporter, const char *ns, const char *name);
