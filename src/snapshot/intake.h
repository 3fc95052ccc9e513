/* intake.h: what the files that read and complete manifests share. */
#pragma once
#include "snapshot/manifests.h"

#define TEMPLATE_HASH "pod-template-hash"

/* The pod must have metadata with a namespace, and a spec. */
void admit_pod(struct manifests *manifests, Pod *pod, struct arena *arena);
void admit_node(Node *node, struct arena *arena);

/* Puts a new claim into `made`, with the default class; and bound, if it would be at once. */
void admit_claim(struct manifests *manifests, const PersistentVolumeClaim *message, struct snapshot *made);

/* The message must have a name. */
void snapshot_put_message(struct snapshot *snapshot, enum kind kind, const void *message);
/* Logs a warning unless the same one has been logged. */
void manifests_warn(struct manifests *manifests, const char *message, const char *detail);
/* A key of `recipes_by_name`. */
uint64_t recipe_key(const char *kind, const char *ns, const char *name);
/* A document_visitor's `visit`, whose context is the manifests. */
int manifests_visit(void *context, const struct value *value, const struct value *list, struct error *err);

Workload *recipe_unpack(const struct recipe *recipe, struct arena *arena);
const char *recipe_pod_name(const struct recipe *recipe, int64_t number, struct arena *arena);
bool manifests_name_is_taken(const struct manifests *manifests, const struct recipe *recipe, const char *name);
