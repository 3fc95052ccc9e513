/* priority_class.h: PriorityClass. */
#pragma once
#include "api/object.h"

struct priority_class {
    struct object meta;
    int32_t value;
    bool global_default;
    bool never_preempts;
};

void priority_class_convert(struct object *object, const void *message, struct arena *arena, struct arena *scratch);
