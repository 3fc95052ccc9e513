#include "plugins/yield/vigils.h"

#define LOOK_INTERVAL (25 * MILLISECOND)
/* Pods and claims come by different watches, and either may be the later. */
#define WATCH_SKEW (50 * MILLISECOND)

struct vigil {
    struct link link;
    struct list *list;
    struct plugin_run *run;
    struct cycle *cycle;
    int64_t since, last_contested;
};

static void end(const void *thing)
{
    struct vigil *vigil = (struct vigil *)thing;
    list_remove(vigil->list, &vigil->link);
}

struct verdict vigil_start(struct list *vigils, struct rivals *rivals, struct plugin_run *self, struct cycle *cycle,
                           int64_t longest)
{
    if (!cycle->pod->claims || !devices_were_promised(cycle))
        return OK;
    int64_t now = scheduler_now(self->scheduler);
    rivals_expire(rivals, now);
    if (!rivals_may_want_devices(rivals, now))
        return OK;
    struct vigil *vigil = arena_new(&cycle->arena, struct vigil);
    *vigil = (struct vigil){ .list = vigils, .run = self, .cycle = cycle, .since = now, .last_contested = now };
    list_append(vigils, &vigil->link);
    arena_defer(&cycle->arena, end, vigil);
    scheduler_set_timer(self, now + LOOK_INTERVAL);
    return cycle_wait(cycle, self, longest, OK);
}

void vigils_tend(struct list *vigils, struct rivals *rivals, struct plugin_run *self)
{
    int64_t now = scheduler_now(self->scheduler);
    rivals_expire(rivals, now);
    int64_t undecided_since = rivals_choosing_devices_since(rivals, now);
    list_for_each (struct vigil, vigil, vigils, link) {
        if (undecided_since <= vigil->since + WATCH_SKEW)
            vigil->last_contested = now;
        if (now - vigil->last_contested >= WATCH_SKEW)
            cycle_resume(vigil->cycle, vigil->run, OK);
        if (vigil->run->waiting)
            scheduler_set_timer(self, now + LOOK_INTERVAL);
    }
}
