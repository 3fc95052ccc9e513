/* Members that have to prepare, by having a volume made or a claim written, can fail at that. So none of a plan with
 * such members is bound until all are ready, and if one drops out, the others give up their nodes. */
#include "framework/internal.h"

struct bind_barrier {
    struct list cycles;
    size_t n_unready;
    struct link broken_link;
    bool is_broken;
};

static bool has_to_prepare(const struct pod *pod)
{
    return pod->claims || (pod->volumes && pod->volumes->n_claims > 0);
}

void bind_barrier_create(struct cycle *const *cycles, size_t count)
{
    bool is_needed = false;
    for (size_t i = 0; i < count; i++)
        is_needed |= has_to_prepare(cycles[i]->pod);
    if (!is_needed)
        return;
    struct bind_barrier *barrier = xmalloc(sizeof(*barrier));
    *barrier = (struct bind_barrier){ .n_unready = count };
    for (size_t i = 0; i < count; i++) {
        cycles[i]->barrier = barrier;
        list_append(&barrier->cycles, &cycles[i]->barrier_link);
    }
}

void bind_barrier_leave(struct cycle *cycle)
{
    struct bind_barrier *barrier = take_ptr(&cycle->barrier);
    if (!barrier)
        return;
    struct list *broken = &cycle->scheduler->broken_barriers;
    list_remove(&barrier->cycles, &cycle->barrier_link);
    if (barrier->n_unready > 0 && !barrier->is_broken) {
        barrier->is_broken = true;
        list_append(broken, &barrier->broken_link);
    }
    if (barrier->cycles.count > 0)
        return;
    if (barrier->is_broken)
        list_remove(broken, &barrier->broken_link);
    free(barrier);
}

bool bind_barrier_arrive(struct cycle *cycle)
{
    struct bind_barrier *barrier = cycle->barrier;
    if (!barrier)
        return true;
    if (barrier->is_broken || --barrier->n_unready > 0) {
        cycle_wait_for_framework(cycle);
        return false;
    }
    list_for_each (struct cycle, other, &barrier->cycles, barrier_link) {
        if (other != cycle)
            cycle_resume_from_framework(other);
        bind_barrier_leave(other);
    }
    return true;
}

void bind_barriers_retract_broken(struct scheduler *scheduler)
{
    for (const struct bind_barrier *barrier;
         (barrier = list_first(&scheduler->broken_barriers, struct bind_barrier, broken_link));)
        binding_retract(list_first(&barrier->cycles, struct cycle, barrier_link),
                        "another member of its gang could not prepare");
}
