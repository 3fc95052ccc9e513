/* job.h: Job, for the time limit that it sets on its pods. */
#pragma once
#include "api/object.h"

struct job {
    struct object meta;
    int32_t deadline_seconds; /* 0 if it has none. */
    int64_t started;          /* Wall time; 0 if it has not started, or is suspended. */
};

object_converter job_convert;

/* An activeDeadlineSeconds as the structs keep it. One of many decades is as good as none. */
static inline int32_t deadline_seconds_from(int64_t seconds)
{
    return seconds > 0 && seconds <= INT32_MAX ? (int32_t)seconds : 0;
}
