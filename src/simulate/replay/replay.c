/* Moving the clock from one event or timer to the next. */
#include <sys/param.h>

#include "simulate/replay/internal.h"
#include "snapshot/terminal.h"

/* Some timers repeat for as long as a pod waits. Between two events they are followed only so many times, and after
 * the last only for so long, which is twice the longest that a hold goes without a new plan. */
enum {
    MOST_IDLE_STEPS = 2000,
    MOST_IDLE_STEPS_PER_POD = 16
};

#define LONGEST_SILENCE (48 * 60 * MINUTE)

static void open_sandbox(struct player *player, const struct config *config)
{
    struct scheduler_options options = config->scheduler;
    options.serves_all = true;
    options.waits.between_messages = 0; /* No server shows them, so no attempt is made just to renew one. */
    /* That retry is for changes that a scheduler misses, and here it misses none. */
    options.max_parked = NEVER / 2;
    sandbox_start(&player->sandbox, &options);
    struct snapshot rest = { 0 };
    companions_set_aside(player, &rest);
    snapshot_list(&rest, &player->sandbox);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        vec_free(&rest.objects[kind]);
}

/* It ends, because each pod has only so many events. */
static void play(struct player *player)
{
    struct sandbox *sandbox = &player->sandbox;
    int64_t n_idle = 0;
    for (;;) {
        bool has_events = pods_next_event(player) <= sandbox->now;
        if (has_events) {
            meters_advance(player);
            pods_run_events(player);
        }
        sandbox_run(sandbox, progress_scheduling);
        int64_t event = pods_next_event(player), timer = MAX(sandbox_next_deadline(sandbox), sandbox->now + 1);
        if (has_events)
            meters_read(player);
        n_idle = has_events ? 0 : n_idle + 1;
        if (n_idle > MOST_IDLE_STEPS + MOST_IDLE_STEPS_PER_POD * player->cluster.n_waiting)
            timer = NEVER;
        if (event == NEVER && (player->cluster.n_waiting == 0 || timer > player->metered_until + LONGEST_SILENCE))
            return;
        sandbox->now = MAX(sandbox->now, MIN(event, timer));
    }
}

void replay_run(struct replay *replay, const char *strategy, const struct manifests *manifests,
                const struct config *config)
{
    *replay = (struct replay){ .strategy = strategy };
    struct player player = { .sandbox = { .now = REPLAY_START, .pod_store = &replayed_pods },
                             .replay = replay,
                             .manifests = manifests };
    jobs_gather(&player);
    open_sandbox(&player, config);
    meters_start(&player, config->scheduler.pool);
    pods_start(&player);
    play(&player);
    replay->n_attempts = player.sandbox.n_attempts;
    meters_stop(&player);
    pods_stop(&player);
    jobs_conclude(replay);
    sandbox_free(&player.sandbox);
    map_free(&player.companions);
    arena_free(&player.arena);
}
