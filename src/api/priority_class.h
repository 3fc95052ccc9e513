/* priority_class.h: PriorityClass. */
#pragma once
#include "api/object.h"

struct priority_class {
    struct object meta;
    int32_t value;
    bool global_default;
    bool never_preempts;
};

object_converter priority_class_convert;
