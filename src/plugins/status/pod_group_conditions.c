/* The conditions of Kubernetes' own PodGroups: whether each has started, and whether it was preempted whole. */
#include "api/gangs/native.h"
#include "plugins/status/pod_groups.h"

#define DISRUPTION_TARGET "DisruptionTarget"

struct progress {
    bool has_ours;
    uint32_t n_bound;          /* Victims are left out. */
    const struct pod *refused; /* The first by name. */
};

static const Condition *find_condition(const struct native_pod_group *group, const char *type)
{
    for (size_t i = 0; i < group->status->n_conditions; i++)
        if (string_equals(group->status->conditions[i]->type, type))
            return group->status->conditions[i];
    return NULL;
}

static bool shows(const struct native_pod_group *group, const char *type)
{
    return string_equals(OR_EMPTY(find_condition(group, type))->status, "True");
}

static struct progress find_progress(const struct plugin_run *self, const struct object *group)
{
    struct progress progress = { 0 };
    map_for_each (const struct gang, gang, cache_gangs_of_object(self->cache, group)) {
        map_for_each (const struct pod_info, entry, &gang->members) {
            const struct pod *pod = entry->pod;
            bool is_ours = scheduler_has_profile(self->scheduler, pod->common->scheduler_name);
            progress.has_ours |= is_ours;
            progress.n_bound += pod->node_name && !pod->preempted;
            if (is_ours && pod->common->verdict_message && pod_was_refused(pod) &&
                (!progress.refused || strcmp(pod->meta.name, progress.refused->meta.name) < 0))
                progress.refused = pod;
        }
    }
    return progress;
}

/* Unless the group shows it already. The merge keeps the old lastTransitionTime where none is sent. */
static void add_condition(json_object *conditions, const struct plugin_run *self, const struct native_pod_group *group,
                          const char *type, bool holds, const char *reason, const char *message)
{
    const Condition *shown = OR_EMPTY(find_condition(group, type));
    const char *status = holds ? "True" : "False";
    bool keeps_status = string_equals(shown->status, status);
    if (keeps_status && string_equals(shown->reason, reason) && string_equals(shown->message, message) &&
        shown->observed_generation == group->generation)
        return;
    json_object *condition = json_append_map(conditions);
    json_set_text(condition, "type", type);
    json_set_text(condition, "status", status);
    json_set_text(condition, "reason", reason);
    json_set_text(condition, "message", message);
    json_set_integer(condition, "observedGeneration", group->generation);
    if (!keeps_status)
        json_set_text(condition, "lastTransitionTime", timestamp_format(scheduler_wall_time(self->scheduler)).text);
}

static json_object *describe(const struct plugin_run *self, const struct object *object)
{
    const struct native_pod_group *group = (const struct native_pod_group *)object;
    const struct pod_group_reporters *shared = self->shared;
    const char *type = native_pod_group_condition(group), *started = "enough of its pods have been scheduled";
    struct progress progress = find_progress(self, object);
    bool is_scheduled = progress.has_ours && progress.n_bound >= group->base.terms.minimum;
    json_object *status = json_object_new_object(), *conditions = json_set_list(status, "conditions");
    if (is_scheduled) {
        add_condition(conditions, self, group, type, true, "Scheduled", started);
    } else if (progress.refused && !shows(group, type)) { /* Once it is true, it stays so. */
        bool is_error = string_equals(progress.refused->common->verdict_reason, "SchedulerError");
        add_condition(conditions, self, group, type, false, is_error ? "SchedulerError" : "Unschedulable",
                      progress.refused->common->verdict_message);
    }
    if (map_get(&shared->disrupted, name_key(object->ns, object->name)))
        add_condition(conditions, self, group, DISRUPTION_TARGET, true, "PreemptionByScheduler",
                      "its pods were preempted");
    else if (is_scheduled && shows(group, DISRUPTION_TARGET) &&
             string_equals(find_condition(group, DISRUPTION_TARGET)->reason, "PreemptionByScheduler"))
        add_condition(conditions, self, group, DISRUPTION_TARGET, false, "Scheduled", started);
    if (json_object_array_length(conditions) > 0)
        return status;
    json_object_put(status);
    return NULL;
}

const struct status_source conditions_source = { KIND_NATIVE_POD_GROUP, .patch = PATCH_STRATEGIC,
                                                 .describe = describe };

static void observe_group(struct pod_group_reporters *shared, const struct change *change)
{
    const struct object *before = change->before, *after = change->after;
    if (before && (!after || !string_equals(before->uid, after->uid) ||
                   shows((const struct native_pod_group *)after, DISRUPTION_TARGET)))
        map_remove(&shared->disrupted, name_key(before->ns, before->name));
    reporter_follow(shared->conditions, change);
}

static void observe_member(struct plugin_run *self, const struct pod *pod, bool is_new_victim)
{
    struct pod_group_reporters *shared = self->shared;
    const struct membership *membership = pod ? pod->constraints->membership : NULL;
    if (!membership || membership->kind != KIND_NATIVE_POD_GROUP)
        return;
    const struct native_pod_group *group =
        cache_find_object(self->cache, membership->kind, pod->meta.ns, membership->object);
    if (is_new_victim && group && group->base.terms.is_disrupted_whole && !shows(group, DISRUPTION_TARGET))
        map_put(&shared->disrupted, name_key(pod->meta.ns, membership->object), shared);
    reporter_mark(shared->conditions, pod->meta.ns, membership->object);
}

void conditions_observe(struct plugin_run *self, const struct change *change)
{
    if (change->what == CHANGE_OBJECT(KIND_NATIVE_POD_GROUP)) {
        observe_group(self->shared, change);
    } else if (change->what & (CHANGE_MEMBERSHIP | CHANGE_MEMBER_PHASE)) {
        const struct pod *before = change->pod_before, *after = change->pod_after;
        observe_member(self, after ? after : before, before && after && after->preempted && !before->preempted);
    }
}
