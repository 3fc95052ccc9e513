/* kubeconfig.h: reads kubeconfig files by kubectl's rules. Only the entries in use have to be valid. */
#pragma once
#include "client/access.h"
#include "document/document.h"

/* `paths` is NULL-terminated; the first file to name an entry, or a current context, supplies it. */
int kubeconfig_load(struct access *access, const char *const *paths, const struct client_options *options,
                    struct arena *arena, struct error *err);
