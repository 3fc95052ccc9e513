/* entry.h: one object of the input, while it is being read. */
#pragma once
#include "snapshot/manifests.h"

struct entry {
    struct manifests *manifests;
    const struct value *value;
    const char *api_version, *kind;
    bool is_earlier; /* It counts as having come before all others. */
    struct arena scratch;
    struct error *err;
};

/* ---- manifests.c */

bool api_version_is_in_group(const char *api_version, const char *group_version);
/* With a name and, if it is namespaced, a namespace. NULL on error. */
void *entry_decode(struct entry *entry, const ProtobufCMessageDescriptor *type, bool namespaced);
/* Warns that it replaces an earlier object of that name. */
void entry_note_repeat(struct entry *entry, const char *name);

/* ---- recipes.c */

/* NULL unless it is a Pod, or a workload whose pods can be made. */
const struct workload_kind *entry_workload_kind(const struct entry *entry);
int entry_add_recipe(struct entry *entry, const struct workload_kind *kind);
