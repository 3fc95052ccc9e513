#include "plugins/yield/conflict_waits.h"

#define LOOK_INTERVAL (25 * MILLISECOND)
/* Pods and claims come by different watches, and either may be the later. */
#define WATCH_SKEW (50 * MILLISECOND)

struct conflict_wait {
    struct link link;
    struct list *list;
    struct plugin_run *run;
    struct cycle *cycle;
    int64_t since, last_contested, window;
};

static void end(const void *thing)
{
    struct conflict_wait *wait = (struct conflict_wait *)thing;
    list_remove(wait->list, &wait->link);
}

struct verdict conflict_wait_start(struct list *waits, struct foreign_pods *foreign_pods, struct plugin_run *self,
                                   struct cycle *cycle, int64_t longest)
{
    if (!cycle->has_new_devices)
        return OK;
    int64_t now = scheduler_now(self->scheduler);
    foreign_pods_expire(foreign_pods, now);
    if (!foreign_pods_may_want_devices(foreign_pods, now, longest))
        return OK;
    struct conflict_wait *wait = arena_new(&cycle->arena, struct conflict_wait);
    *wait = (struct conflict_wait){
        .list = waits, .run = self, .cycle = cycle, .since = now, .last_contested = now, .window = longest
    };
    list_append(waits, &wait->link);
    arena_defer(&cycle->arena, end, wait);
    scheduler_set_timer(self, now + LOOK_INTERVAL);
    return cycle_wait(cycle, self, longest, OK);
}

void conflict_waits_check(struct list *waits, struct foreign_pods *foreign_pods, struct plugin_run *self)
{
    int64_t now = scheduler_now(self->scheduler);
    foreign_pods_expire(foreign_pods, now);
    int64_t window = 0, undecided_since = NEVER;
    list_for_each (struct conflict_wait, wait, waits, link) {
        if (wait->window != window)
            undecided_since = foreign_pods_choosing_devices_since(foreign_pods, now, wait->window);
        window = wait->window;
        if (undecided_since <= wait->since + WATCH_SKEW)
            wait->last_contested = now;
        if (now - wait->last_contested >= WATCH_SKEW)
            cycle_resume(wait->cycle, wait->run, OK);
        if (wait->run->waiting)
            scheduler_set_timer(self, now + LOOK_INTERVAL);
    }
}
