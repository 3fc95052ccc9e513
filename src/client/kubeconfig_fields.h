/* kubeconfig_fields.h: what the readers of a kubeconfig's entries share. Absent and empty fields give NULL, and no
 * message quotes a value, which may be a credential. */
#pragma once
#include "client/kubeconfig.h"

int field_text(const struct value *map, const char *key, const char **result, struct error *err);
/* Relative to the file that holds the field. */
int field_path(const struct value *map, const char *key, const char **result, struct arena *arena, struct error *err);
/* A path in `key`, or base64 in `key`-data, but not both. */
int field_file_or_data(const struct value *map, const char *key, const char **path, const char **data,
                       struct arena *arena, struct error *err);

/* `entry` and `cluster` may be NULL. */
int kubeconfig_read_user(struct access *access, const struct value *entry, const struct value *cluster, bool is_command,
                         struct arena *arena, struct error *err);
/* The exec plugin in a user's entry. */
const struct exec_config *kubeconfig_read_exec(const struct value *exec, const struct value *cluster,
                                               const struct endpoint *endpoint, bool is_command, struct arena *arena,
                                               struct error *err);
