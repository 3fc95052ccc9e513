#include "api/eviction_guards.h"

#include "base/text.h"

uint8_t eviction_guards_of(const ObjectMeta *meta, const PodSpec *spec)
{
    uint8_t guards = 0;
    for (size_t i = 0; i < meta->n_annotations; i++) {
        const char *key = meta->annotations[i]->key, *value = meta->annotations[i]->value;
        bool is_true = string_equals(value, "true"), is_false = string_equals(value, "false");
        if (string_equals(key, ANNOTATION_DO_NOT_DISRUPT) && !is_false) /* It may also be a duration. */
            guards |= GUARD_DO_NOT_DISRUPT;
        else if (string_equals(key, ANNOTATION_SAFE_TO_EVICT) && (is_true || is_false))
            guards |= is_true ? GUARD_SAFE_TO_EVICT : GUARD_NOT_SAFE_TO_EVICT;
        else if (string_equals(key, ANNOTATION_SCALE_DOWN_DISABLED) && is_true)
            guards |= GUARD_SCALE_DOWN_DISABLED;
    }
    for (size_t i = 0; spec && i < spec->n_volumes; i++)
        if (OR_EMPTY(spec->volumes[i]->inline_source)->empty_dir)
            guards |= GUARD_EMPTY_DIR;
    return guards;
}
