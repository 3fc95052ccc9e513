#include "api/priority_class.h"

#include "base/text.h"

void priority_class_convert(struct object *object, const void *message, UNUSED struct arena *arena,
                            UNUSED struct arena *scratch)
{
    struct priority_class *converted = (struct priority_class *)object;
    const PriorityClass *wire = message;
    converted->value = wire->value;
    converted->global_default = wire->global_default;
    converted->never_preempts = string_equals(wire->preemption_policy, "Never");
}
