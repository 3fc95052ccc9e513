/* gang_checks.h: what the API server would refuse in Kubernetes' own Workloads and PodGroups. */
#pragma once
#include "api/object.h"

/* Other kinds pass. The object has been decoded, so its fields have their types. */
int check_native_gang(enum kind kind, const struct value *object, struct error *err);
