#include "api/job.h"

void job_convert(struct object *object, const void *message, UNUSED struct arena *arena, UNUSED struct arena *scratch)
{
    const Job *wire = message;
    struct job *job = (struct job *)object;
    job->deadline_seconds = deadline_seconds_from(OR_EMPTY(wire->spec)->active_deadline_seconds);
    job->started = time_from_message(OR_EMPTY(wire->status)->start_time);
}
