/* Telling users why a pod is pending. The status is reconciled, not fired and forgotten: each patch is conditional on
 * the version that we saw, so it cannot land on a bound pod, and a patch that loses is made again on the next version.
 */
#include "base/atom.h"
#include "base/hash.h"
#include "framework/internal.h"

#define EVENT_REPEAT_INTERVAL MINUTE
#define FIRST_RETRY_DELAY SECOND
#define LONGEST_RETRY_DELAY (8 * SECOND)

void report_event(struct scheduler *scheduler, const struct pending *pending, struct pod_event event)
{
    event.reporter = pending->profile->profile->name;
    event.pod = event.pod ? event.pod : pending->entry->pod;
    scheduler_record(scheduler, &event);
}

static void set_failed(struct scheduler *scheduler, struct pending *pending, bool failed)
{
    if (pending->report->has_failed != failed)
        (failed ? list_append : list_remove)(&scheduler->failed_reports, &pending->report->failed_link);
    pending->report->has_failed = failed;
}

static void retry_later(struct scheduler *scheduler, struct pending *pending, const struct reply *reply)
{
    int64_t now = scheduler_now(scheduler);
    if (reply->status == REPLY_FORBIDDEN) {
        if (!scheduler->report_forbidden)
            log_warning(
                "Cannot update the pod's status",
                LOG_TEXT("problem",
                         "it needs the RBAC rule {apiGroups: [\"\"], resources: [pods/status], verbs: [patch]}"),
                LOG_TEXT("err", reply->message));
        scheduler->report_forbidden = true;
    } else if (log_limit_allows(&scheduler->report_warnings, now)) {
        log_warning("Cannot update the pod's status", LOG_POD("pod", pending->entry->pod),
                    LOG_NUMBER("status", reply->status), LOG_TEXT("err", reply->message));
    }
    if (scheduler->failed_reports.count == 0) {
        int64_t delay = scheduler->report_retry_delay ? scheduler->report_retry_delay * 2 : FIRST_RETRY_DELAY;
        scheduler->report_retry_delay = delay < LONGEST_RETRY_DELAY ? delay : LONGEST_RETRY_DELAY;
        scheduler->report_retry_at = now + scheduler->report_retry_delay;
    }
    pending->report->awaits_version = false;
    set_failed(scheduler, pending, true);
}

static void finish_report(struct action *action, const struct reply *reply)
{
    struct pending *pending = action->context;
    struct scheduler *scheduler = pending->profile->runs[0].scheduler;
    pending->report->patch = NULL;
    if (reply_succeeded(reply)) {
        scheduler->report_retry_delay = 0;
        scheduler->report_forbidden = false;
    }
    if (reply_succeeded(reply) || reply->status == REPLY_CONFLICT || reply->status == REPLY_NOT_FOUND)
        report_sync(scheduler, pending);
    else
        retry_later(scheduler, pending, reply);
}

void report_sync(struct scheduler *scheduler, struct pending *pending)
{
    if (!pending->report)
        return;
    const struct pod *pod = pending->entry->pod;
    const char *nominated = nominated_node_name(pending->entry);
    uint64_t version = hash_string(pod->meta.version) | 1;
    if ((!pending->report->reason && !pending->report->is_nomination_only) || pending->report->patch ||
        pending->report->is_shown || scheduler->draining ||
        (version == pending->report->patched_version && pending->report->awaits_version))
        return;
    set_failed(scheduler, pending, false);
    pending->report->is_shown =
        pod->common->nominated_node == nominated &&
        (!pending->report->reason || (pod->common->verdict_reason == pending->report->reason &&
                                      pod->common->verdict_message == pending->report->message));
    if (pending->report->is_shown)
        return;
    struct action *action = pending->report->patch = action_create(ACTION_VERDICT, pod, nominated);
    action->reason = atom_ref(pending->report->reason);
    action->message = atom_ref(pending->report->message);
    action->done = finish_report;
    action->context = pending;
    pending->report->patched_version = version;
    pending->report->awaits_version = true;
    atom_assign(&pending->report->sent_nomination, nominated);
    scheduler_send(scheduler, action);
}

static struct report *report_of(struct pending *pending)
{
    if (!pending->report) {
        pending->report = xmalloc(sizeof(*pending->report));
        *pending->report = (struct report){ .pending = pending };
    }
    return pending->report;
}

static void end_delay(struct scheduler *scheduler, struct report *report)
{
    if (report->due)
        list_remove(&scheduler->delayed_reports, &report->delayed_link);
    report->due = 0;
}

void report_nomination(struct scheduler *scheduler, struct pending *pending, int64_t delay)
{
    struct report *report = report_of(pending);
    if (delay == 0) {
        end_delay(scheduler, report);
        report->is_nomination_only = true;
        report->is_shown = false;
        report_sync(scheduler, pending);
    } else if (!report->due && !report->is_nomination_only) {
        report->due = scheduler_now(scheduler) + delay;
        list_append(&scheduler->delayed_reports, &report->delayed_link);
    }
}

int64_t report_next_due(const struct scheduler *scheduler)
{
    const struct report *delayed = list_first(&scheduler->delayed_reports, struct report, delayed_link);
    int64_t retry = scheduler->failed_reports.count > 0 ? scheduler->report_retry_at : NEVER;
    return scheduler->draining ? NEVER : delayed && delayed->due < retry ? delayed->due : retry;
}

void report_send_due(struct scheduler *scheduler, int64_t now)
{
    for (const struct report *report;
         (report = list_first(&scheduler->delayed_reports, struct report, delayed_link)) && report->due <= now;)
        report_nomination(scheduler, report->pending, 0);
    if (scheduler->report_retry_at > now || scheduler->draining)
        return;
    list_for_each (struct report, report, &scheduler->failed_reports, failed_link)
        report_sync(scheduler, report->pending);
}

static void keep_refusal(struct report *report, struct refusal refusal)
{
    struct refusal before = report->refusal;
    report->refusal = (struct refusal){ refusal.code,
                                        refusal.topic,
                                        atom_get(refusal.cause),
                                        atom_get(refusal.remarks),
                                        .kept_by = refusal.kept_by,
                                        atom_get(refusal.preemption) };
    atom_unref(before.cause);
    atom_unref(before.remarks);
    atom_unref(before.preemption);
}

void report_failure(struct cycle *cycle, struct pending *pending, struct refusal refusal)
{
    bool is_error = refusal.code == REFUSAL_ERROR;
    const char *message = refusal_message(refusal, cycle->scratch);
    struct scheduler *scheduler = cycle->scheduler;
    const struct pod *pod = pending->entry->pod;
    int64_t now = scheduler_now(scheduler);
    if (!is_error)
        log_detail(2, "Unable to schedule pod; no fit; waiting", LOG_POD("pod", pod), LOG_TEXT("err", message));
    else if (log_limit_allows(&scheduler->report_warnings, now))
        log_error("Error scheduling pod; retrying", LOG_POD("pod", pod), LOG_TEXT("err", message));

    end_delay(scheduler, report_of(pending));
    if (scheduler->driver.record &&
        (!string_equals(message, pending->report->message) || now >= pending->report->next_event)) {
        pending->report->next_event = now + EVENT_REPEAT_INTERVAL;
        const char *miss = !is_error && cycle->stage == STAGE_DECIDE ? cycle_nearest_miss(cycle) : NULL;
        const char *note = miss ? arena_printf(cycle->scratch, "%s %s", message, miss) : message;
        report_event(scheduler, pending,
                     (struct pod_event){
                         .type = EVENT_WARNING, .reason = "FailedScheduling", .action = "Scheduling", .note = note });
    }
    keep_refusal(pending->report, refusal);
    const char *reason = atom_get(refusal_reason(refusal.code));
    const char *text = atom_get_nonempty(message);
    atom_unref(pending->report->reason);
    atom_unref(pending->report->message);
    pending->report->reason = reason;
    pending->report->message = text;
    pending->report->is_shown = false;
    report_sync(scheduler, pending);
}

void report_withdraw(struct scheduler *scheduler, struct pending *pending)
{
    if (!pending->report)
        return;
    if (pending->report->patch) {
        action_cancel(take_ptr(&pending->report->patch));
        pending->report->patched_version = 0; /* It may never be sent, so no new version need come of it. */
    }
    set_failed(scheduler, pending, false);
    end_delay(scheduler, pending->report);
    pending->report->is_nomination_only = false;
    atom_assign(&pending->report->reason, NULL);
    atom_assign(&pending->report->message, NULL);
    keep_refusal(pending->report, (struct refusal){ 0 });
}

void report_discard(struct scheduler *scheduler, struct pending *pending)
{
    report_withdraw(scheduler, pending);
    if (pending->report)
        atom_unref(pending->report->sent_nomination);
    free(take_ptr(&pending->report));
}
