/* volcano.h: Volcano's PodGroup, which a pod names in an annotation. */
#pragma once
#include "api/gangs.h"

#define ANNOTATION_VOLCANO_GROUP "scheduling.k8s.io/group-name"

struct volcano_pod_group {
    struct gang_object base;
    const VolcanoPodGroupStatus *status; /* Never NULL. */
};

object_converter volcano_pod_group_convert;
/* Files it under the name_key() of its Queue. */
object_grouper volcano_pod_group_queue;
