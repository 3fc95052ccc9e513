/* pod_defaults.h: what the API server fills in when it makes a pod from a template or a manifest. */
#pragma once
#include "api/schema.h"

/* A limit stands in for a missing request, and on the host's network every port is a host port. */
void pod_spec_apply_defaults(PodSpec *spec, struct arena *arena);

/* Adds to a map those of `defaults` whose keys it lacks. */
void quantities_fill_in(QuantityEntry ***entries, size_t *count, QuantityEntry *const *defaults, size_t n_defaults,
                        struct arena *arena);

/* `value` and `effect` may be NULL, for any. */
void pod_spec_tolerate(PodSpec *spec, const char *key, const char *value, const char *effect, struct arena *arena);
