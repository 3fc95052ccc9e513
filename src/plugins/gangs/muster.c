/* Members that have to prepare, by having a volume made or a claim written, can fail at that. So none of a plan with
 * such members is bound until all are ready, and if one drops out, the others give up their nodes. */
#include "plugins/gangs/gangs.h"

struct muster {
    struct plugin_run run; /* For the timer. */
    struct link broken_link;
    struct map seats;
    size_t n_unready;
    bool is_broken;
};

struct seat {
    struct muster *muster;
    struct cycle *cycle;
    struct plugin_run *run;
};

static void leave(const void *thing)
{
    const struct seat *seat = thing;
    struct muster *muster = seat->muster;
    struct records *records = muster->run.shared;
    map_remove(&muster->seats, map_key(seat));
    if (muster->n_unready > 0 && !muster->is_broken) {
        muster->is_broken = true;
        list_append(&records->broken_musters, &muster->broken_link);
        scheduler_set_timer(&muster->run, 0);
    }
    if (muster->seats.count > 0)
        return;
    if (muster->is_broken)
        list_remove(&records->broken_musters, &muster->broken_link);
    free(muster);
}

static bool has_to_prepare(const struct pod *pod)
{
    return pod->claims || (pod->volumes && pod->volumes->n_claims > 0);
}

void muster_call(struct lineup *lineup)
{
    bool is_needed = false;
    vec_for_each (member, &lineup->group_cycle->members)
        is_needed |= (*member)->entry->node && has_to_prepare((*member)->entry->pod);
    struct muster *muster = NULL;
    vec_for_each (member, &lineup->group_cycle->members) {
        struct cycle *cycle = (*member)->cycle;
        struct plugin_run *run =
            is_needed && (*member)->entry->node ? cycle_find_run_at(cycle, POINT_PRE_BIND, lineup->self->plugin) : NULL;
        if (!run)
            continue;
        if (!muster) {
            muster = xmalloc(sizeof(*muster));
            *muster = (struct muster){ .run = *lineup->self };
        }
        struct seat *seat = arena_new(&cycle->arena, struct seat);
        *seat = (struct seat){ muster, cycle, run };
        map_put(&muster->seats, map_key(seat), seat);
        muster->n_unready++;
        arena_defer(&cycle->arena, leave, seat);
        run->state = arena_copy(&cycle->arena, &(struct gang_state){ .seat = seat }, sizeof(struct gang_state));
    }
}

struct verdict muster_report(struct plugin_run *self, struct cycle *cycle)
{
    struct seat *seat = self->state ? ((struct gang_state *)self->state)->seat : NULL;
    if (!seat)
        return OK;
    struct muster *muster = seat->muster;
    if (muster->is_broken || --muster->n_unready > 0)
        return cycle_wait(cycle, self, NEVER, OK);
    map_for_each (const struct seat, other, &muster->seats)
        cycle_resume(other->cycle, other->run, OK);
    return OK;
}

void musters_disband(struct records *records)
{
    for (const struct muster *muster; (muster = list_first(&records->broken_musters, struct muster, broken_link));)
        scheduler_recall_pod(((const struct seat *)map_next(&muster->seats, &(uint32_t){ 0 }))->cycle->entry,
                             "another member of its gang could not prepare");
}
