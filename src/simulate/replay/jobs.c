/* Sorting the input's pods into jobs, and the jobs by size. */
#include <sys/param.h>

#include "simulate/replay/internal.h"

/* For an input without times. Any would do, but a report must be repeatable. */
#define ARBITRARY_START (INT64_C(1700000000) * SECOND)

enum {
    MOST_RESOURCES = 8
};

double replay_amount(const char *resource, double amount)
{
    return string_equals(resource, RESOURCE_CPU) ? amount / 1000 : amount;
}

double pod_amount(const struct pod *pod, const char *resource)
{
    return replay_amount(resource, (double)requests_amount(pod->requests, resource));
}

struct demand {
    const char *resource;
    size_t n_pods;
};

/* Pods that ask for GPUs often ask for network adapters too. */
static int compare_demands(const void *first, const void *second)
{
    const struct demand *a = *(struct demand *const *)first, *b = *(struct demand *const *)second;
    int by_kind = string_ends_with(b->resource, "/gpu") - string_ends_with(a->resource, "/gpu");
    return by_kind                  ? by_kind
           : a->n_pods != b->n_pods ? (a->n_pods > b->n_pods ? -1 : 1)
                                    : strcmp(a->resource, b->resource);
}

static void choose_resources(struct player *player)
{
    struct replay *replay = player->replay;
    cleanup(map_free) struct map demands = { 0 };
    for (size_t i = 0; i < player->n_pods; i++) {
        const struct requests *requests = player->pods[i].original->requests;
        for (const struct request *each = requests->items + N_FIXED_REQUESTS; each < requests->items + requests->count;
             each++) {
            if (each->amount == 0 || !resource_may_be_devices(each->resource))
                continue;
            struct demand *demand = map_get(&demands, map_key(each->resource));
            if (!demand)
                map_put(&demands, map_key(each->resource), demand = arena_new(&player->arena, struct demand));
            *demand = (struct demand){ each->resource, demand->n_pods + 1 };
        }
    }
    cleanup_free void **sorted = map_values(&demands);
    qsort(sorted, demands.count, sizeof(*sorted), compare_demands);
    replay->n_resources = MAX(1, MIN(demands.count, MOST_RESOURCES));
    replay->resources = arena_array(&replay->arena, struct resource_history, replay->n_resources);
    for (size_t i = 0; i < replay->n_resources; i++)
        replay->resources[i].resource =
            arena_atom(&replay->arena, sorted[i] ? ((const struct demand *)sorted[i])->resource : RESOURCE_CPU);
}

/* When the first waiting pod was created; but a dump was not made before its running pods had started. */
static int64_t find_start(const struct player *player)
{
    int64_t first_created = NEVER, last_started = 0;
    for (const struct replayed_pod *pod = player->pods; pod < player->pods + player->n_pods; pod++) {
        if (pod->original->node_name)
            last_started = MAX(last_started, pod->original->started);
        else if (pod->times.created)
            first_created = MIN(first_created, pod->times.created);
    }
    return first_created == NEVER ? last_started : last_started ? MAX(first_created, last_started) : first_created;
}

static void make_pods(struct player *player)
{
    const struct snapshot *snapshot = player->manifests->snapshot;
    cleanup(map_free) struct map later_pods = { 0 };
    player->pods = arena_array(&player->arena, struct replayed_pod, snapshot->objects[KIND_POD].count);
    snapshot_for_each (struct pod, original, snapshot, KIND_POD) {
        if (original->finished || (original->meta.deleting && !original->node_name) ||
            map_get(&player->by_uid, hash_string(original->meta.uid)))
            continue;
        struct replayed_pod *pod = &player->pods[player->n_pods++];
        *pod = (struct replayed_pod){ original, .times = run_times_of(player->manifests, original), .due = NEVER };
        map_put(&player->by_uid, hash_string(original->meta.uid), pod);
        if (pod->times.n_later_pods == 0)
            continue;
        uint64_t key = map_key(run_times_of_owner(player->manifests, original));
        if (!map_get(&later_pods, key))
            map_put(&later_pods, key, arena_copy(&player->arena, &pod->times.n_later_pods, sizeof(int64_t)));
        pod->n_later_pods = map_get(&later_pods, key);
    }
}

static const char *name_of_owner(const struct pod *pod, struct arena *arena)
{
    cleanup_free char *deployment = deployment_of(pod);
    return deployment ? arena_strdup(arena, deployment) : string_or(pod->common->owner_name, pod->meta.name);
}

static void join_job(struct player *player, struct replayed_pod *pod, struct map *by_key)
{
    struct replay *replay = player->replay;
    const struct pod *original = pod->original;
    const struct membership *membership = original->constraints->membership;
    uint64_t key = membership ? gang_key(original->meta.ns, membership->gang, membership->kind)
                              : hash_combine(map_key(original->meta.ns), pod_owner_id(original).name);
    if (!(pod->job = map_get(by_key, key))) {
        map_put(by_key, key, pod->job = arena_new(&player->arena, struct job_state));
        pod->job->result = &replay->jobs[replay->n_jobs++];
        *pod->job->result =
            (struct replayed_job){ original->meta.ns,
                                   membership ? membership->gang : name_of_owner(original, &replay->arena),
                                   .created = NEVER, .started = NEVER, .ended = NEVER };
    }
    struct replayed_job *job = pod->job->result;
    int64_t created = pod->times.created ? pod->times.created - player->sandbox.wall_at_zero - REPLAY_START : 0;
    job->created = MIN(job->created, created);
    job->size += pod_amount(original, replay->resources->resource);
    job->was_running |= original->node_name || original->owner_kind == OWNER_DAEMON_SET;
    pod->job->n_left++;
}

void jobs_gather(struct player *player)
{
    struct replay *replay = player->replay;
    make_pods(player);
    choose_resources(player);
    replay->start = find_start(player);
    player->sandbox.wall_at_zero = (replay->start ? replay->start : ARBITRARY_START) - REPLAY_START;
    cleanup(map_free) struct map by_key = { 0 };
    replay->jobs = arena_array(&replay->arena, struct replayed_job, player->n_pods);
    for (size_t i = 0; i < player->n_pods; i++)
        join_job(player, &player->pods[i], &by_key);
}

struct wait {
    double most;
    int64_t length; /* NEVER if it did not start. */
};

static int compare_waits(const void *first, const void *second)
{
    const struct wait *a = first, *b = second;
    return a->most != b->most ? (a->most < b->most ? -1 : 1) : (a->length > b->length) - (a->length < b->length);
}

static double class_of(double size)
{
    double most = size > 0;
    while (most < size - 1e-6) /* Millicores do not add up exactly. */
        most *= 2;
    return most;
}

/* By nearest rank. */
static int64_t percentile(const struct wait *sorted, size_t count, size_t percent)
{
    return count > 0 ? sorted[(count * percent + 99) / 100 - 1].length : 0;
}

void jobs_conclude(struct replay *replay)
{
    cleanup_free struct wait *waits = xcalloc(replay->n_jobs + 1, sizeof(*waits));
    size_t count = 0;
    for (const struct replayed_job *job = replay->jobs; job < replay->jobs + replay->n_jobs; job++) {
        replay->n_unplaced_pods += job->n_unplaced;
        replay->n_evictions += job->n_evictions;
        replay->n_never_started += job->started == NEVER;
        if (!job->was_running || job->started == NEVER)
            waits[count++] =
                (struct wait){ class_of(job->size), job->started == NEVER ? NEVER : job->started - job->created };
    }
    qsort(waits, count, sizeof(*waits), compare_waits);
    VEC(struct size_class) sizes = { 0 };
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t n_started = 0;
        for (; end < count && waits[end].most == waits[first].most; end++)
            n_started += waits[end].length != NEVER;
        vec_push(&sizes, (struct size_class){
                             waits[first].most, end - first, n_started, percentile(waits + first, n_started, 50),
                             percentile(waits + first, n_started, 95), percentile(waits + first, n_started, 100) });
    }
    replay->sizes = arena_array(&replay->arena, struct size_class, sizes.count);
    vec_for_each (size, &sizes)
        replay->sizes[replay->n_sizes++] = *size;
    vec_free(&sizes);
}
