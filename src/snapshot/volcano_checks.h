/* volcano_checks.h: what the API server or Volcano's webhook would refuse in a Queue or one of its PodGroups. */
#pragma once
#include "document/document.h"

/* `spec` may be NULL. Its fields have the right types, since the object has been decoded. */
int check_queue(const struct value *spec, struct error *err);
int check_volcano_pod_group(const struct value *spec, struct error *err);
