/* PodGroupStatus: writes each PodGroup's phase, and how many of its members run, have succeeded and have failed.
 * That is for scheduler-plugins' kind; Kubernetes' own and Volcano's each have a file of their own. */
#include "plugins/status/pod_groups.h"

#define READS                                                                                        \
    (KIND_BIT(KIND_POD_GROUP) | KIND_BIT(KIND_NATIVE_POD_GROUP) | KIND_BIT(KIND_VOLCANO_POD_GROUP) | \
     KIND_BIT(KIND_FINISHED_MEMBER) | KIND_BIT(KIND_FINISHED_OTHER))

struct member_counts {
    int32_t unfinished, running, succeeded, failed;
    bool has_ours;
    const char *owner; /* The first by name. */
    int64_t newest;    /* When the last member was created. */
};

static void count_member(struct member_counts *counts, const struct plugin_run *self, const struct object *member,
                         const char *scheduler_name, const char *owner)
{
    counts->has_ours = counts->has_ours || scheduler_has_profile(self->scheduler, scheduler_name);
    if (owner && (!counts->owner || strcmp(owner, counts->owner) < 0))
        counts->owner = owner;
    if (member->created > counts->newest)
        counts->newest = member->created;
}

static struct member_counts count_members(const struct plugin_run *self, const struct object *group)
{
    static const struct map no_members;
    struct member_counts counts = { 0 };
    uint64_t key = gang_key(group->ns, group->name, group->kind);
    const struct gang *gang = cache_find_gang(self->cache, key);
    map_for_each (const struct pod_info, entry, gang ? &gang->members : &no_members) {
        count_member(&counts, self, &entry->pod->meta, entry->pod->common->scheduler_name,
                     entry->pod->common->owner_name);
        counts.unfinished++;
        counts.running += entry->pod->running;
    }
    const struct map *finished = cache_find_group(self->cache, KIND_FINISHED_MEMBER, key);
    map_for_each (const struct finished_member, member, finished) {
        if (!finished_member_counts(self->cache, member))
            continue;
        count_member(&counts, self, &member->meta, member->scheduler_name, member->owner_name);
        counts.succeeded += member->succeeded;
        counts.failed += !member->succeeded;
    }
    return counts;
}

static const char *phase_of(const struct cache *cache, const struct pod_group *group,
                            const struct member_counts *counts)
{
    uint32_t minimum = group->terms.minimum;
    struct finished_counts run =
        cache_count_finished(cache, gang_key(group->meta.ns, group->meta.name, group->meta.kind), minimum);
    if (counts->unfinished == 0 && run.failed == 0) /* All is over and went well, wherever the run began. */
        run.succeeded = counts->succeeded;
    uint32_t healthy = counts->running + run.succeeded, viable = counts->unfinished + run.succeeded;
    if (run.succeeded >= minimum)
        return "Finished";
    if (healthy >= minimum)
        return "Running";
    if (viable < minimum && healthy + run.failed >= minimum)
        return "Failed";
    return viable + run.failed >= minimum ? "Scheduling" : "Pending";
}

/* The outcome stays on record while the finished pods are cleared away. */
static bool is_final(const struct group_status *shown, const struct member_counts *counts)
{
    return (string_equals(shown->phase, "Finished") || string_equals(shown->phase, "Failed")) &&
           counts->unfinished == 0 && counts->succeeded <= shown->succeeded && counts->failed <= shown->failed;
}

static bool statuses_equal(const struct group_status *a, const struct group_status *b)
{
    return string_equals(a->phase, b->phase) && a->running == b->running && a->succeeded == b->succeeded &&
           a->failed == b->failed && string_equals(a->occupied_by, b->occupied_by) &&
           a->schedule_start == b->schedule_start;
}

static json_object *status_to_json(const struct group_status *status)
{
    json_object *json = json_object_new_object();
    json_set_text(json, "phase", status->phase);
    json_set_integer(json, "running", status->running);
    json_set_integer(json, "succeeded", status->succeeded);
    json_set_integer(json, "failed", status->failed);
    json_set_text(json, "occupiedBy", status->occupied_by);
    if (status->schedule_start)
        json_set_text(json, "scheduleStartTime", timestamp_format(status->schedule_start).text);
    return json;
}

static json_object *describe(const struct plugin_run *self, const struct object *object)
{
    const struct pod_group *group = (const struct pod_group *)object;
    struct member_counts counts = count_members(self, object);
    bool has_members = counts.unfinished + counts.succeeded + counts.failed > 0;
    if ((has_members && !counts.has_ours) || is_final(&group->status, &counts))
        return NULL;
    cleanup_free char *occupant = counts.owner ? xasprintf("%s/%s", object->ns, counts.owner) : NULL;
    struct group_status wanted = { .phase = phase_of(self->cache, group, &counts),
                                   .occupied_by = string_or(group->status.occupied_by, occupant),
                                   .running = counts.running,
                                   .succeeded = counts.succeeded,
                                   .failed = counts.failed,
                                   .schedule_start = group->status.schedule_start };
    if (!wanted.schedule_start && !string_equals(wanted.phase, "Pending"))
        wanted.schedule_start = counts.newest;
    return statuses_equal(&wanted, &group->status) ? NULL : status_to_json(&wanted);
}

static void mark_group_of(struct reporter *reporter, const struct object *member)
{
    if (!member)
        return;
    if (member->kind == KIND_FINISHED_MEMBER) {
        reporter_mark(reporter, member->ns, ((const struct finished_member *)member)->gang);
        return;
    }
    const struct membership *membership = ((const struct pod *)member)->constraints->membership;
    if (membership && membership->kind == KIND_POD_GROUP)
        reporter_mark(reporter, member->ns, membership->gang);
}

static void observe(struct plugin_run *self, const struct change *change)
{
    struct pod_group_reporters *shared = self->shared;
    conditions_observe(self, change);
    volcano_groups_observe(shared->volcano, change);
    if (change->what & CHANGE_OBJECT(KIND_POD_GROUP)) {
        reporter_follow(shared->phases, change);
    } else if (change->what & (CHANGE_MEMBERSHIP | CHANGE_MEMBER_PHASE | CHANGE_OBJECT(KIND_FINISHED_MEMBER))) {
        mark_group_of(shared->phases, change->before);
        mark_group_of(shared->phases, change->after);
    }
}

static void *start(struct plugin_run *self)
{
    static const struct status_source source = { KIND_POD_GROUP, KIND_BIT(KIND_FINISHED_MEMBER), .describe = describe };
    struct pod_group_reporters *shared = xmalloc(sizeof(*shared));
    *shared = (struct pod_group_reporters){ .phases = reporter_create(self, &source),
                                            .conditions = reporter_create(self, &conditions_source),
                                            .volcano = reporter_create(self, &volcano_groups_source) };
    return shared;
}

static void stop(void *state)
{
    cleanup_free struct pod_group_reporters *shared = state;
    reporter_destroy(shared->phases);
    reporter_destroy(shared->conditions);
    reporter_destroy(shared->volcano);
    map_free(&shared->disrupted);
}

static void on_timer(struct plugin_run *self)
{
    const struct pod_group_reporters *shared = self->shared;
    reporter_run(shared->phases);
    reporter_run(shared->conditions);
    reporter_run(shared->volcano);
}

const struct plugin pod_group_status_plugin = {
    .name = "PodGroupStatus",
    .is_background = true,
    .reads = READS,
    .start = start,
    .stop = stop,
    .observes = CHANGE_MEMBERSHIP | CHANGE_MEMBER_PHASE | CHANGE_ADMISSION | CHANGE_KINDS(READS),
    .observe = observe,
    .on_timer = on_timer,
};
