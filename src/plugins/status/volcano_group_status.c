/* The phase, counts and condition of Volcano's PodGroups. */
#include "cache/admissions.h"
#include "plugins/status/pod_groups.h"

struct member_states {
    uint32_t n_members, n_bound, n_running;
    const struct pod *refused; /* The first by name. */
};

/* Its status is always True. */
struct group_condition {
    const char *type, *reason, *message; /* NULL for none. */
};

static struct member_states survey_members(const struct gang *gang)
{
    struct member_states states = { .n_members = gang->members.count };
    map_for_each (const struct pod_info, entry, &gang->members) {
        const struct pod *pod = entry->pod;
        states.n_bound += pod->node_name != NULL;
        states.n_running += pod->running;
        if (!entry->node && pod->common->verdict_message && pod_was_refused(pod) &&
            (!states.refused || strcmp(pod->meta.name, states.refused->meta.name) < 0))
            states.refused = pod;
    }
    return states;
}

static const char *phase_of(const struct admission *admission, struct group_progress progress,
                            struct member_states states)
{
    uint32_t minimum = admission->group->base.terms.minimum;
    if (progress.is_completed)
        return "Completed";
    if (!admission->is_admitted)
        return "Pending";
    if (states.n_bound > 0 && states.n_bound + progress.run.succeeded + progress.run.failed >= minimum)
        return "Running";
    return states.n_bound > 0 && states.refused ? "Unknown" : "Inqueue";
}

static bool lacks_pods_of_a_role(const struct gang *gang)
{
    struct role_minimums roles = gang->root.terms.roles;
    size_t n_complete = 0;
    map_for_each (const struct gang_part, role, &gang->parts[PART_ROLE])
        n_complete += role->minimum > 0 && role->members.count + role->n_succeeded >= role->minimum;
    return n_complete < roles.count;
}

static struct group_condition condition_of(const struct admission *admission, struct group_progress progress,
                                           struct member_states states, const char *phase)
{
    if (admission->obstacle)
        return (struct group_condition){ "Unschedulable", "NotEnoughResources", admission->obstacle };
    if (progress.is_completed || string_equals(phase, "Running"))
        return (struct group_condition){ "Scheduled", "Scheduled", "enough of its pods have been scheduled" };
    if (!states.refused)
        return (struct group_condition){ 0 };
    bool has_too_few = states.n_members + progress.run.succeeded < admission->group->base.terms.minimum;
    const char *reason = has_too_few                           ? "NotEnoughTasks"
                         : lacks_pods_of_a_role(progress.gang) ? "NotEnoughPodsOfTask"
                                                               : "NotEnoughResources";
    return (struct group_condition){ "Unschedulable", reason, states.refused->common->verdict_message };
}

static bool shows(const VolcanoPodGroupStatus *status, struct group_condition wanted)
{
    if (status->n_conditions != 1 || !wanted.type)
        return status->n_conditions == 0 && !wanted.type;
    const Condition *shown = status->conditions[0];
    return string_equals(shown->type, wanted.type) && string_equals(shown->status, "True") &&
           string_equals(shown->reason, wanted.reason) && string_equals(shown->message, wanted.message);
}

static void set_condition(json_object *status, const struct plugin_run *self, const struct object *group,
                          struct group_condition wanted)
{
    json_object *conditions = json_set_list(status, "conditions");
    if (!wanted.type)
        return;
    json_object *condition = json_append_map(conditions);
    json_set_text(condition, "type", wanted.type);
    json_set_text(condition, "status", "True");
    json_set_text(condition, "reason", wanted.reason);
    json_set_text(condition, "message", wanted.message);
    json_set_text(condition, "transitionID", group->version);
    json_set_text(condition, "lastTransitionTime", timestamp_format(scheduler_wall_time(self->scheduler)).text);
}

static json_object *describe(const struct plugin_run *self, const struct object *object)
{
    const struct admission *admission = cache_find_admission(self->cache, object->ns, object->name);
    if (!admission || !admission->is_ours)
        return NULL;
    const VolcanoPodGroupStatus *shown = admission->group->status;
    struct group_progress progress = cache_group_progress(self->cache, admission->group);
    struct member_states states = progress.gang ? survey_members(progress.gang) : (struct member_states){ 0 };
    const char *phase = phase_of(admission, progress, states);
    struct group_condition condition = condition_of(admission, progress, states, phase);
    struct finished_counts finished = cache_group_finished(self->cache, admission->group);
    int32_t succeeded = (int32_t)finished.succeeded, failed = (int32_t)finished.failed;
    bool keeps_counts = progress.is_completed ? succeeded <= shown->succeeded && failed <= shown->failed
                                              : succeeded == shown->succeeded && failed == shown->failed;
    if (string_equals(phase, shown->phase) && keeps_counts && (int32_t)states.n_running == shown->running &&
        (progress.is_completed || shows(shown, condition)))
        return NULL;
    json_object *status = json_object_new_object();
    json_set_text(status, "phase", phase);
    json_set_integer(status, "running", states.n_running);
    json_set_integer(status, "succeeded", succeeded);
    json_set_integer(status, "failed", failed);
    if (!shows(shown, condition))
        set_condition(status, self, object, condition);
    return status;
}

const struct status_source volcano_groups_source = { KIND_VOLCANO_POD_GROUP, KIND_BIT(KIND_FINISHED_OTHER),
                                                     .patch = PATCH_MERGE, .may_lack_subresource = true,
                                                     .describe = describe };

static void mark_group_of(struct reporter *reporter, const struct object *member)
{
    const char *group = volcano_group_name_of(member);
    if (group)
        reporter_mark(reporter, member->ns, group);
}

void volcano_groups_observe(struct reporter *reporter, const struct change *change)
{
    if (change->what == CHANGE_OBJECT(KIND_VOLCANO_POD_GROUP)) {
        reporter_follow(reporter, change);
    } else if (change->what == CHANGE_ADMISSION) {
        reporter_mark(reporter, change->after->ns, change->after->name);
    } else {
        mark_group_of(reporter, change->before);
        mark_group_of(reporter, change->after);
    }
}
