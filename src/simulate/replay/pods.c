/* The life of a pod in a replay. A write only sets an event, so the scheduler sees it afterwards, as through a watch.
 */
#include <sys/param.h>

#include "base/atom.h"
#include "simulate/replay/internal.h"

/* Thousands of years. What would end later runs for ever, so that no sum of times overflows. */
#define HORIZON (INT64_C(1) << 59)

/* Pods may evict each other in turn for ever. */
enum {
    MOST_EVICTIONS = 100
};

static struct replayed_pod *pod_at(const struct heap_link *link)
{
    return CONTAINER_OF(link, struct replayed_pod, link);
}

/* Pods that are created together queue in the order of the input. */
static bool is_due_before(const struct heap_link *first, const struct heap_link *second, UNUSED const void *context)
{
    const struct replayed_pod *a = pod_at(first), *b = pod_at(second);
    return a->due != b->due ? a->due < b->due : a < b;
}

static void set_phase(struct player *player, struct replayed_pod *pod, enum pod_phase phase, int64_t until)
{
    if (pod->due != NEVER)
        heap_remove(&player->events, &pod->link);
    pod->phase = phase;
    pod->due = until < HORIZON ? MAX(until, player->sandbox.now) : NEVER;
    if (pod->due != NEVER)
        heap_push(&player->events, &pod->link);
}

static int64_t steady_time_of(const struct player *player, int64_t wall)
{
    return wall ? wall - player->sandbox.wall_at_zero : REPLAY_START;
}

/* Takes over the reference. */
static void show(struct player *player, struct replayed_pod *pod, const struct pod *version)
{
    scheduler_put(player->sandbox.scheduler, &version->meta);
    object_unref(pod->shown);
    pod->shown = version;
}

static void hide(struct player *player, struct replayed_pod *pod)
{
    if (pod->node)
        meters_count_placed(player, pod, -1);
    scheduler_delete(player->sandbox.scheduler, &pod->shown->meta);
    sandbox_release_claims(&player->sandbox, pod->shown);
    object_unref(take_ptr(&pod->shown));
    atom_unref(take_ptr(&pod->node));
    pod->gone_by = 0;
}

static void create(struct player *player, struct replayed_pod *pod, int64_t created)
{
    struct pod *version = pod_clone(pod->original, NULL);
    version->meta.created = player->sandbox.wall_at_zero + created;
    show(player, pod, version);
    meters_count_waiting(player, pod, +1);
    set_phase(player, pod, PHASE_WAITING, pod->deadline);
}

static struct pod *running_version(const struct player *player, const struct replayed_pod *pod)
{
    struct pod *version = pod_clone(pod->shown, NULL);
    version->node_name = atom_ref(pod->node);
    version->started = player->sandbox.wall_at_zero + pod->started;
    version->running = true;
    return version;
}

static int64_t after(int64_t time, int64_t duration)
{
    return duration ? time + duration : NEVER;
}

static void run(struct player *player, struct replayed_pod *pod)
{
    struct replayed_job *job = pod->job->result;
    job->started = MIN(job->started, pod->started - REPLAY_START);
    meters_count_placed(player, pod, +1);
    int64_t limit = MIN(after(pod->started, pod->times.limit), pod->deadline);
    set_phase(player, pod, PHASE_RUNNING, MIN(after(pod->started, pod->times.run_time), limit));
}

static void arrive(struct player *player, struct replayed_pod *pod)
{
    const struct pod *original = pod->original;
    companions_enter(player, pod);
    if (!original->node_name) {
        create(player, pod, steady_time_of(player, pod->times.created));
        return;
    }
    pod->node = atom_ref(original->node_name);
    pod->started = steady_time_of(player, original->started);
    pod->shown = object_ref(original);
    show(player, pod, original->meta.deleting ? object_ref(original) : running_version(player, pod));
    run(player, pod);
    pod->gone_by = original->common->gone_by;
    if (original->meta.deleting) /* Its grace period ends, although the replay may have no clock like the dump's. */
        set_phase(player, pod, PHASE_TERMINATING,
                  player->replay->start ? steady_time_of(player, original->common->gone_by) : REPLAY_START);
}

static void retire(struct player *player, struct replayed_pod *pod)
{
    struct job_state *job = pod->job;
    set_phase(player, pod, PHASE_GONE, NEVER);
    companions_leave(player, pod);
    if (--job->n_left > 0)
        return;
    job->result->ended = player->sandbox.now - REPLAY_START;
    vec_for_each (member, &job->finished) {
        scheduler_delete(player->sandbox.scheduler, *member);
        object_unref(*member);
    }
    vec_free(&job->finished);
}

/* Its gang goes on counting a member that has succeeded. */
static void leave_record(struct player *player, const struct replayed_pod *pod, bool has_succeeded)
{
    struct job_state *job = pod->job;
    const struct membership *membership = pod->shown->constraints->membership;
    if (!membership)
        return;
    cleanup_free char *name = xasprintf("%s/%u", pod->shown->meta.name, job->finished.count);
    cleanup_arena struct arena scratch = { 0 };
    struct error err;
    Pod message = { .metadata = &(ObjectMeta){ .name = name, .namespace_ = (char *)pod->shown->meta.ns } };
    struct finished_member *member =
        (struct finished_member *)object_from_message(membership->finished_kind, &message, &scratch, &err);
    struct arena *arena = object_arena(&member->meta);
    *member = (struct finished_member){ member->meta,
                                        .gang = arena_atom(arena, membership->gang),
                                        .gang_kind = membership->kind,
                                        .role = arena_atom(arena, membership->role),
                                        .owner_name = arena_atom(arena, pod->shown->common->owner_name),
                                        .scheduler_name = arena_atom(arena, pod->shown->common->scheduler_name),
                                        .owner = pod_owner_id(pod->shown),
                                        .finished = sandbox_wall_time(&player->sandbox),
                                        .succeeded = has_succeeded };
    scheduler_put(player->sandbox.scheduler, &member->meta);
    vec_push(&job->finished, &member->meta);
}

static void finish(struct player *player, struct replayed_pod *pod)
{
    int64_t now = player->sandbox.now;
    bool has_succeeded = after(pod->started, pod->times.run_time) <= now;
    player->replay->n_timed_out_pods += !has_succeeded;
    leave_record(player, pod, has_succeeded);
    hide(player, pod);
    if (has_succeeded && pod->n_later_pods && *pod->n_later_pods > 0 && now < pod->deadline) {
        --*pod->n_later_pods;
        create(player, pod, now);
    } else {
        retire(player, pod);
    }
}

static void note_unplaced(struct player *player, struct replayed_pod *pod, const char *circumstance)
{
    struct replayed_job *job = pod->job->result;
    if (job->n_unplaced++ > 0)
        return;
    cleanup_arena struct arena scratch = { 0 };
    const struct pod_info *entry = cache_find_pod(player->sandbox.cache, pod->original->meta.uid);
    job->message = arena_printf(&player->replay->arena, "%s%s", circumstance,
                                entry ? outcome_why_pending(entry, &player->sandbox, &scratch) : "");
}

static void show_terminating(struct player *player, struct replayed_pod *pod)
{
    struct pod *version = running_version(player, pod);
    version->meta.deleting = version->preempted = true;
    struct pod_common common = *version->common;
    common.gone_by = pod->gone_by;
    pod_set_common(version, &common);
    show(player, pod, version);
    set_phase(player, pod, PHASE_TERMINATING, steady_time_of(player, pod->gone_by));
}

static void replace(struct player *player, struct replayed_pod *pod)
{
    int64_t now = player->sandbox.now;
    hide(player, pod);
    if (pod->original->meta.deleting) {
        retire(player, pod);
        return;
    }
    pod->job->result->n_evictions++;
    player->replay->lost +=
        pod_amount(pod->original, player->replay->resources->resource) * in_seconds(now - pod->started);
    if (++pod->n_evictions < MOST_EVICTIONS) {
        create(player, pod, now);
        return;
    }
    note_unplaced(player, pod, "It was evicted again and again, so it was not started any more.");
    retire(player, pod);
}

static void run_event(struct player *player, struct replayed_pod *pod)
{
    switch (pod->phase) {
    case PHASE_UNBORN:
        arrive(player, pod);
        break;
    case PHASE_WAITING:
        note_unplaced(player, pod, "Its Job's deadline passed while it waited: ");
        meters_count_waiting(player, pod, -1);
        hide(player, pod);
        retire(player, pod);
        break;
    case PHASE_BOUND:
        meters_count_waiting(player, pod, -1);
        pod->started = player->sandbox.now;
        show(player, pod, running_version(player, pod));
        run(player, pod);
        if (pod->gone_by)
            show_terminating(player, pod);
        break;
    case PHASE_RUNNING:
        finish(player, pod);
        break;
    case PHASE_EVICTED:
        show_terminating(player, pod);
        break;
    default:
        replace(player, pod);
    }
}

int64_t pods_next_event(const struct player *player)
{
    return heap_first(&player->events) ? pod_at(heap_first(&player->events))->due : NEVER;
}

void pods_run_events(struct player *player)
{
    while (pods_next_event(player) <= player->sandbox.now)
        run_event(player, pod_at(heap_first(&player->events)));
}

void pods_start(struct player *player)
{
    player->events.before = is_due_before;
    for (struct replayed_pod *pod = player->pods; pod < player->pods + player->n_pods; pod++) {
        const struct run_times *owner = run_times_of_owner(player->manifests, pod->original);
        int64_t created = steady_time_of(player, pod->times.created);
        pod->deadline =
            after(owner && owner->created ? steady_time_of(player, owner->created) : created, pod->times.job_limit);
        set_phase(player, pod, PHASE_UNBORN, pod->original->node_name ? REPLAY_START : created);
    }
}

void pods_stop(struct player *player)
{
    for (struct replayed_pod *pod = player->pods; pod < player->pods + player->n_pods; pod++) {
        if (pod->phase == PHASE_WAITING)
            note_unplaced(player, pod, "");
        player->replay->n_endless_pods += pod->phase == PHASE_RUNNING;
        object_unref(pod->shown);
        atom_unref(pod->node);
        vec_for_each (member, &pod->job->finished)
            object_unref(*member);
        vec_free(&pod->job->finished);
    }
    heap_free(&player->events);
    map_free(&player->by_uid);
}

static struct player *player_of(struct sandbox *sandbox)
{
    return CONTAINER_OF(sandbox, struct player, sandbox);
}

/* The scheduler asks by name alone only after a Binding of unknown outcome, and there is none here. */
static bool read_pod(struct sandbox *sandbox, UNUSED const char *ns, UNUSED const char *name, const char *uid,
                     struct pod_state *state)
{
    const struct replayed_pod *pod = uid ? map_get(&player_of(sandbox)->by_uid, hash_string(uid)) : NULL;
    if (!pod || !pod->shown)
        return false;
    *state = (struct pod_state){ pod->shown->meta.uid, pod->shown->meta.version, pod->node, .gone_by = pod->gone_by };
    return true;
}

static void write_pod(struct sandbox *sandbox, const struct action *action, const struct pod_state *state)
{
    struct player *player = player_of(sandbox);
    struct replayed_pod *pod = map_get(&player->by_uid, hash_string(state->uid));
    if (action->type == ACTION_BIND) {
        pod->node = atom_ref(state->node);
        set_phase(player, pod, PHASE_BOUND, sandbox->now);
    } else if (state->gone_by && pod->node) {
        pod->gone_by =
            pod->gone_by ? pod->gone_by : sandbox_wall_time(sandbox) + pod->shown->common->grace_seconds * SECOND;
        if (pod->phase == PHASE_RUNNING)
            set_phase(player, pod, PHASE_EVICTED, sandbox->now);
    }
}

const struct pod_store replayed_pods = { read_pod, write_pod };
