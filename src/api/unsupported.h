/* unsupported.h: what pods ask of other batch schedulers, and would not get from a Binding alone. */
#pragma once
#include "api/schema.h"

#define ANNOTATION_KAI_REQUIRED_TOPOLOGY "kai.scheduler/topology-required-placement"

/* Sets `unsupported` and `alternative` if the pod has such a request. The shape's membership is filled in already. */
void unsupported_shape_from_pod(const ObjectMeta *meta, const PodSpec *spec, ConstraintsShape *shape,
                                struct arena *scratch);
