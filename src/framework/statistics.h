/* statistics.h: what the framework counts for its metrics. */
#pragma once
#include "base/metrics.h"
#include "framework/cycle.h"

enum attempt_result {
    RESULT_SCHEDULED,
    RESULT_UNSCHEDULABLE,
    RESULT_ERROR,
    RESULT_COUNT
};

enum {
    POINT_STATUSES = 4,
    ATTEMPT_CLASSES = 15
};

struct profile_statistics {
    struct histogram attempts[RESULT_COUNT];
    struct histogram points[POINT_COUNT][POINT_STATUSES];
};

struct statistics {
    struct histogram decisions, attempts_per_pod, time_to_bind[ATTEMPT_CLASSES];
    uint64_t collisions;
};

/* The cycle has been through an extension point, which began where the last one ended. Returns `verdict`. */
struct verdict statistics_note_point(struct cycle *cycle, enum extension_point point, struct verdict verdict);
void statistics_note_decision(struct cycle *cycle);
void statistics_note_result(struct cycle *cycle, enum attempt_result result);
/* In quota_metrics.c. It writes nothing if there is no Queue or ElasticQuota. */
void quota_metrics_write(const struct scheduler *scheduler, struct text *out);
