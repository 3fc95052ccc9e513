/* A PodGroup that was there from the start would claim its minResources days before its job was submitted, and a Job's
 * time limit counts from its start. */
#include "api/job.h"
#include "simulate/replay/internal.h"

struct companion {
    const struct object *object; /* NULL if the input lacks it. */
    size_t n_pods;               /* That name it, and have not gone for good. */
    bool has_entered;
};

enum {
    MOST_COMPANIONS = 2
};

/* The gang_key() of each object that the pod names. Returns how many there are. */
static size_t find_keys(const struct pod *pod, uint64_t keys[MOST_COMPANIONS])
{
    const struct membership *membership = pod->constraints->membership;
    size_t count = 0;
    if (membership && membership->kind != KIND_POD)
        keys[count++] = gang_key(pod->meta.ns, membership->object, membership->kind);
    if (pod->owner_kind == OWNER_JOB)
        keys[count++] = gang_key(pod->meta.ns, pod->common->owner_name, KIND_JOB);
    return count;
}

void companions_set_aside(struct player *player, struct snapshot *rest)
{
    const struct snapshot *all = player->manifests->snapshot;
    uint64_t keys[MOST_COMPANIONS];
    for (const struct replayed_pod *pod = player->pods; pod < player->pods + player->n_pods; pod++) {
        for (size_t i = find_keys(pod->original, keys); i-- > 0;) {
            struct companion *companion = map_get(&player->companions, keys[i]);
            if (!companion)
                map_put(&player->companions, keys[i], companion = arena_new(&player->arena, struct companion));
            companion->n_pods++;
        }
    }
    rest->server_minor = all->server_minor;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        rest->problems[kind] = all->problems[kind];
        if (kind == KIND_POD)
            continue;
        snapshot_for_each (struct object, object, all, kind) {
            struct companion *companion = map_get(&player->companions, gang_key(object->ns, object->name, kind));
            if (companion)
                companion->object = object;
            else
                vec_push(&rest->objects[kind], object);
        }
    }
}

static void start_job(struct player *player, const struct job *given, int64_t deadline)
{
    cleanup_arena struct arena scratch = { 0 };
    struct error err;
    Job message = { .metadata = &(ObjectMeta){ .name = (char *)given->meta.name,
                                               .namespace_ = (char *)given->meta.ns,
                                               .uid = (char *)given->meta.uid } };
    struct job *job = (struct job *)object_from_message(KIND_JOB, &message, &scratch, &err);
    job->deadline_seconds = given->deadline_seconds;
    job->started = player->sandbox.wall_at_zero + deadline - given->deadline_seconds * SECOND;
    scheduler_put(player->sandbox.scheduler, &job->meta);
    object_unref(job);
}

void companions_enter(struct player *player, const struct replayed_pod *pod)
{
    uint64_t keys[MOST_COMPANIONS];
    for (size_t i = find_keys(pod->original, keys); i-- > 0;) {
        struct companion *companion = map_get(&player->companions, keys[i]);
        if (!companion->object || companion->has_entered)
            continue;
        companion->has_entered = true;
        if (companion->object->kind == KIND_JOB && pod->deadline != NEVER)
            start_job(player, (const struct job *)companion->object, pod->deadline);
        else
            scheduler_put(player->sandbox.scheduler, companion->object);
    }
}

void companions_leave(struct player *player, const struct replayed_pod *pod)
{
    uint64_t keys[MOST_COMPANIONS];
    for (size_t i = find_keys(pod->original, keys); i-- > 0;) {
        struct companion *companion = map_get(&player->companions, keys[i]);
        if (companion->object && --companion->n_pods == 0)
            scheduler_delete(player->sandbox.scheduler, companion->object);
    }
}
