#include "explain/selection.h"

#include "base/suggest.h"
#include "snapshot/manifests.h"

static const struct {
    const char *names[4]; /* Singular, plural and short, as kubectl has them. */
    const char *group;
    const char *kind_name;
    enum owner_kind owner_kind;
} kinds[] = {
    { { "pod", "pods", "po" }, "", "Pod", OWNER_NONE },
    { { "deployment", "deployments", "deploy" }, ".apps", "Deployment", OWNER_REPLICA_SET },
    { { "rollout", "rollouts", "ro" }, ".argoproj.io", "Rollout", OWNER_REPLICA_SET },
    { { "replicaset", "replicasets", "rs" }, ".apps", "ReplicaSet", OWNER_REPLICA_SET },
    { { "statefulset", "statefulsets", "sts" }, ".apps", "StatefulSet", OWNER_STATEFUL_SET },
    { { "daemonset", "daemonsets", "ds" }, ".apps", "DaemonSet", OWNER_DAEMON_SET },
    { { "job", "jobs" }, ".batch", "Job", OWNER_JOB },
    { { "cronjob", "cronjobs", "cj" }, ".batch", "CronJob", OWNER_JOB },
    { { "replicationcontroller", "replicationcontrollers", "rc" },
      "",
      "ReplicationController",
      OWNER_REPLICATION_CONTROLLER },
};

/* `kubectl get -o name` adds the group, as in deployment.apps. */
static bool parse_kind(struct pod_query *query, const char *word)
{
    size_t length = strcspn(word, ".");
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        for (const char *const *name = kinds[i].names; *name; name++) {
            if (strlen(*name) != length || strncasecmp(word, *name, length) != 0 ||
                (word[length] && !string_equals(word + length, kinds[i].group)))
                continue;
            query->owner_kind = kinds[i].owner_kind;
            query->kind_name = kinds[i].kind_name;
            return true;
        }
    }
    return false;
}

int query_parse_operands(struct pod_query *query, const char *const *operands, struct error *err)
{
    if (operands[0] && operands[1] && parse_kind(query, operands[0]))
        operands++;
    if (operands[0] && operands[1])
        return error_set(err, "unexpected argument \"%.100s\"; it explains one pod or workload, or those of -l",
                         operands[1]);
    query->name = operands[0];
    const char *slash = operands[0] ? strchr(operands[0], '/') : NULL;
    if (slash) {
        cleanup_free char *kind = xstrndup(operands[0], slash - operands[0]);
        query->name = slash + 1;
        if (!parse_kind(query, kind))
            return error_set(err,
                             "\"%.100s\" is not pod, deploy, rollout, rs, sts, ds, job, cronjob or rc; select other "
                             "pods with -l, and give a namespace with -n",
                             kind);
    }
    return query->name && !*query->name ? error_set(err, "the name is empty") : 0;
}

/* A CronJob's Job has its name, and then the time of the run in minutes since 1970. */
static bool is_run_of(const char *job, const char *cron_job)
{
    const char *dash = strrchr(job, '-');
    return dash && (size_t)(dash - job) == strlen(cron_job) && string_starts_with(job, cron_job) &&
           strlen(dash + 1) == 8 && strspn(dash + 1, "0123456789") == 8;
}

static bool is_of_workload(const struct pod *pod, const struct pod_query *query)
{
    if (pod->owner_kind != query->owner_kind || !pod->common->owner_name)
        return false;
    if (string_equals(query->kind_name, owner_kind_name(pod->owner_kind)->kind))
        return string_equals(query->name, pod->common->owner_name);
    if (pod->owner_kind == OWNER_JOB)
        return is_run_of(pod->common->owner_name, query->name);
    cleanup_free char *deployment = deployment_of(pod);
    return string_equals(query->name, deployment) && string_equals(query->kind_name, deployment_kind_of(pod));
}

bool query_matches(const struct pod_query *query, const struct pod *pod)
{
    if ((query->ns && !string_equals(query->ns, pod->meta.ns)) ||
        (query->selector && !selector_matches(query->selector, pod->meta.labels)))
        return false;
    if (query->owner_kind == OWNER_NONE)
        return !query->name || string_equals(query->name, pod->meta.name);
    return is_of_workload(pod, query);
}

int query_error_no_pods(const struct pod_query *query, struct error *err)
{
    if (query_names_pod(query))
        return error_set(err, "there is no pod \"%.253s\" in the namespace \"%.100s\"", query->name, query->ns);
    cleanup_text struct text which = { 0 };
    if (query->name)
        text_printf(&which, " of the %s \"%.253s\"", query->kind_name, query->name);
    if (query->selector)
        text_printf(&which, " with %.200s", query->selector->text);
    if (query->ns)
        text_printf(&which, " in the namespace \"%.100s\"", query->ns);
    bool may_be_drafted = query->name && !string_equals(query->kind_name, "CronJob");
    return error_set(err, "there are no pending or bound pods%s%s", text_string(&which),
                     may_be_drafted ? "; to explain a pod that it would make, give its manifest with -f" : "");
}

bool pod_was_rejected(const Pod *pod)
{
    const PodStatus *status = OR_EMPTY(pod->status);
    if (string_is_empty(OR_EMPTY(pod->spec)->node_name) || !string_equals(status->phase, "Failed") ||
        string_is_empty(status->reason))
        return false;
    /* A kubelet gives these two both to a pod that it turns away and to one that it stops. */
    if (name_index(status->reason, NAMES("Evicted", "NodeShutdown")) >= 0)
        return status->n_container_statuses == 0;
    return string_starts_with(status->reason, "OutOf") ||
           name_index(status->reason,
                      NAMES("NodeAffinity", "NodeName", "NodePorts", "TaintToleration", "UnexpectedAdmissionError",
                            "TopologyAffinityError", "SMTAlignmentError", "SysctlForbidden", "AppArmor",
                            "PodOSNotSupported", "PodOSSelectorNodeLabelDoesNotMatch", "InvalidNodeInfo",
                            "VolumeAttachmentLimitExceeded", "PodFeatureUnsupported")) >= 0;
}

void selection_offer(void *context, const Pod *message)
{
    struct selection *selection = context;
    bool is_named = query_names_pod(&selection->query), is_rejected = pod_was_rejected(message);
    if (is_named ? !string_equals(message->metadata->name, selection->query.name)
                 : !is_rejected && !string_is_empty(OR_EMPTY(message->spec)->node_name))
        return;
    cleanup_arena struct arena scratch = { 0 };
    struct error err;
    const struct pod *pod = (const struct pod *)object_from_message(KIND_POD, message, &scratch, &err);
    if (!pod)
        return;
    if (query_matches(&selection->query, pod) && (is_named || is_rejected || (!pod->finished && !pod->meta.deleting))) {
        arena_defer(&selection->arena, object_unref, object_ref(&pod->meta));
        vec_push(&selection->pods, (struct selected_pod){ message_copy(message, &selection->arena), pod });
    }
    object_unref(pod);
}

void selection_free(struct selection *selection)
{
    vec_free(&selection->pods);
    arena_free(&selection->arena);
}
