/* PodGroupStatus: writes each PodGroup's phase, and how many of its members run, have succeeded and have failed. */
#include "plugins/status/reporter.h"

struct census {
    int32_t unfinished, running, succeeded, failed;
    bool has_ours;
    const char *owner; /* The first by name. */
    int64_t newest;    /* When the last member was created. */
};

static void count_member(struct census *census, const struct plugin_run *self, const struct object *member,
                         const char *scheduler_name, const char *owner)
{
    census->has_ours = census->has_ours || scheduler_has_profile(self->scheduler, scheduler_name);
    if (owner && (!census->owner || strcmp(owner, census->owner) < 0))
        census->owner = owner;
    if (member->created > census->newest)
        census->newest = member->created;
}

static struct census take_census(const struct plugin_run *self, const struct object *group)
{
    static const struct map nobody;
    struct census census = { 0 };
    const struct gang *gang = cache_find_gang(self->cache, gang_key(group->ns, group->name, true));
    map_for_each (const struct pod_info, entry, gang ? &gang->members : &nobody) {
        count_member(&census, self, &entry->pod->meta, entry->pod->scheduler_name, entry->pod->owner_name);
        census.unfinished++;
        census.running += entry->pod->running;
    }
    const struct map *finished = cache_find_group(self->cache, KIND_FINISHED_MEMBER, name_key(group->ns, group->name));
    map_for_each (const struct finished_member, member, finished) {
        if (!finished_member_counts(self->cache, member))
            continue;
        count_member(&census, self, &member->meta, member->scheduler_name, member->owner_name);
        census.succeeded += member->succeeded;
        census.failed += !member->succeeded;
    }
    return census;
}

static const char *phase_of(const struct census *census, int32_t minimum)
{
    int32_t sound = census->running + census->succeeded;
    if (census->succeeded >= minimum)
        return "Finished";
    if (census->failed > 0 && census->failed + sound >= minimum)
        return "Failed";
    if (sound >= minimum)
        return "Running";
    return census->unfinished + census->succeeded + census->failed >= minimum ? "Scheduling" : "Pending";
}

/* The outcome stays on record while the finished pods are cleared away. */
static bool is_history(const struct group_status *shown, const struct census *census)
{
    return (string_equals(shown->phase, "Finished") || string_equals(shown->phase, "Failed")) &&
           census->unfinished == 0 && census->succeeded <= shown->succeeded && census->failed <= shown->failed;
}

static bool statuses_equal(const struct group_status *a, const struct group_status *b)
{
    return string_equals(a->phase, b->phase) && a->running == b->running && a->succeeded == b->succeeded &&
           a->failed == b->failed && string_equals(a->occupied_by, b->occupied_by) &&
           a->schedule_start == b->schedule_start;
}

static void write_status(const struct group_status *status, struct text *out)
{
    text_printf(out, "\"phase\":\"%s\",\"running\":%d,\"succeeded\":%d,\"failed\":%d", status->phase, status->running,
                status->succeeded, status->failed);
    if (status->occupied_by) {
        text_add(out, ",\"occupiedBy\":");
        text_add_quoted(out, status->occupied_by);
    }
    if (status->schedule_start)
        text_printf(out, ",\"scheduleStartTime\":\"%s\"", timestamp_format(status->schedule_start).text);
}

static bool describe(const struct plugin_run *self, const struct object *object, struct text *members)
{
    const struct pod_group *group = (const struct pod_group *)object;
    struct census census = take_census(self, object);
    bool has_members = census.unfinished + census.succeeded + census.failed > 0;
    if ((has_members && !census.has_ours) || is_history(&group->status, &census))
        return false;
    cleanup_free char *occupant = census.owner ? xasprintf("%s/%s", object->ns, census.owner) : NULL;
    struct group_status wanted = { .phase = phase_of(&census, (int32_t)group->terms.minimum),
                                   .occupied_by = string_or(group->status.occupied_by, occupant),
                                   .running = census.running,
                                   .succeeded = census.succeeded,
                                   .failed = census.failed,
                                   .schedule_start = group->status.schedule_start };
    if (!wanted.schedule_start && !string_equals(wanted.phase, "Pending"))
        wanted.schedule_start = census.newest;
    write_status(&wanted, members);
    return !statuses_equal(&wanted, &group->status);
}

static void mark_group_of(struct plugin_run *self, const struct object *member)
{
    if (!member)
        return;
    if (member->kind == KIND_FINISHED_MEMBER) {
        reporter_mark(self, member->ns, ((const struct finished_member *)member)->gang);
        return;
    }
    const struct membership *membership = ((const struct pod *)member)->constraints->membership;
    if (membership && membership->has_pod_group)
        reporter_mark(self, member->ns, membership->gang);
}

static void observe(struct plugin_run *self, const struct change *change)
{
    if (change->what & CHANGE_OBJECT(KIND_POD_GROUP)) {
        reporter_follow(self, change);
    } else {
        mark_group_of(self, change->before);
        mark_group_of(self, change->after);
    }
}

static void *start(struct plugin_run *self)
{
    static const struct status_source source = { KIND_POD_GROUP, KIND_BIT(KIND_FINISHED_MEMBER), describe };
    return reporter_create(self, &source);
}

const struct plugin pod_group_status_plugin = {
    .name = "PodGroupStatus",
    .is_background = true,
    .reads = KIND_BIT(KIND_POD_GROUP) | KIND_BIT(KIND_FINISHED_MEMBER),
    .start = start,
    .stop = reporter_destroy,
    .observes =
        CHANGE_MEMBERSHIP | CHANGE_MEMBER_PHASE | CHANGE_OBJECT(KIND_POD_GROUP) | CHANGE_OBJECT(KIND_FINISHED_MEMBER),
    .observe = observe,
    .on_timer = reporter_run,
};
