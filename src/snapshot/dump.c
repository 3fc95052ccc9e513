#include "snapshot/dump.h"

#include <inttypes.h>

#include "base/log.h"
#include "snapshot/dump_fields.h"
#include "snapshot/live_list.h"
#include "snapshot/terminal.h"
#include "snapshot/updates.h"

#define LIST_START "{\"apiVersion\":\"v1\",\"kind\":\"List\",\"items\":["

/* The kinds that only a what-if reads. */
static const struct kind_info other_kinds[] = {
    { .name = "Deployment", .group = "apps", .resource = "deployments", .versions = { "v1" } },
    { .name = "Rollout", .group = "argoproj.io", .resource = "rollouts", .versions = { "v1alpha1" } },
    { .name = "ScaledObject", .group = "keda.sh", .resource = "scaledobjects", .versions = { "v1alpha1" } },
    { .name = "ResourceQuota", .group = "", .resource = "resourcequotas", .versions = { "v1" } },
    { .name = "HorizontalPodAutoscaler",
      .group = "autoscaling",
      .resource = "horizontalpodautoscalers",
      .versions = { "v2" } },
};

/* What is read of a kind in a file, beside its message in api/kinds.c. */
static const struct file_fields {
    const char *kind;
    const ProtobufCMessageDescriptor *message;
    const char *paths[8];
} file_fields[] = {
    { "Deployment", &workload__descriptor, { "spec.strategy", "spec.paused" } },
    { "ReplicaSet", &workload__descriptor, { NULL } },
    { "StatefulSet", &workload__descriptor, { "spec.updateStrategy", "spec.podManagementPolicy" } },
    { "DaemonSet", &workload__descriptor, { "spec.updateStrategy" } },
    { "ReplicationController", &workload__descriptor, { NULL } },
    { "Job", &workload__descriptor, { NULL } },
    { "Rollout",
      &workload__descriptor,
      { "spec.workloadRef", "spec.strategy.blueGreen.activeService", "spec.strategy.canary.maxSurge",
        "spec.strategy.canary.maxUnavailable", "spec.strategy.canary.trafficRouting",
        "spec.strategy.canary.dynamicStableScale" } },
    { "ResourceQuota", &any_object__descriptor, { "spec", "status" } },
    { "HorizontalPodAutoscaler",
      &any_object__descriptor,
      { "spec.scaleTargetRef", "spec.minReplicas", "spec.maxReplicas" } },
    { "ScaledObject",
      &any_object__descriptor,
      { "spec.scaleTargetRef", "spec.minReplicaCount", "spec.maxReplicaCount" } },
    { "PodDisruptionBudget", &any_object__descriptor, { "spec", "status" } },
};

struct dump {
    struct client *client;
    FILE *out;
    size_t n_objects;
    struct text hidden; /* The kinds that were refused. */
    const struct kind_info *kind;
    const char *api_version;
};

/* It shows that a manifest changes the template, even in a field that the dump leaves out. */
static void add_template_hash(json_object *copy, const struct value *item)
{
    const struct value *template = value_get(value_get(item, "spec"), "template");
    json_object *spec = json_object_object_get(copy, "spec");
    if (!spec || !template_is_whole(template))
        return;
    cleanup_free char *hash = xasprintf("%016" PRIx64, template_hash(template));
    json_set_text(spec, DUMPED_TEMPLATE_HASH, hash);
}

static void write_item(void *context, const struct value *item)
{
    struct dump *dump = context;
    json_object *copy = json_new_resource(dump->api_version, dump->kind->name);
    if (dump->kind->message)
        dump_copy_message(copy, item, dump->kind->message);
    for (const struct file_fields *fields = file_fields; fields < file_fields + ARRAY_LEN(file_fields); fields++) {
        if (!string_equals(fields->kind, dump->kind->name))
            continue;
        dump_copy_message(copy, item, fields->message);
        for (const char *const *path = fields->paths; *path; path++)
            dump_copy_path(copy, item, *path);
    }
    add_template_hash(copy, item);
    cleanup_free char *json = json_finish(copy);
    cleanup_text struct text printable = { 0 };
    text_add_printable(&printable, json);
    fprintf(dump->out, "%s\n%s", dump->n_objects++ > 0 ? "," : LIST_START, printable.bytes);
    progress_reading(dump->n_objects);
}

/* In the newest version that is served. */
static int write_kind(struct dump *dump, const struct kind_info *kind, bool is_essential, struct error *err)
{
    int status = REPLY_NOT_FOUND;
    for (const char *const *version = kind->versions; *version && status == REPLY_NOT_FOUND; version++) {
        cleanup_free char *api_version = xasprintf("%s%s%s", kind->group, *kind->group ? "/" : "", *version);
        cleanup_free char *path = xasprintf("/api%s/%s/%s", *kind->group ? "s" : "", api_version, kind->resource);
        dump->kind = kind;
        dump->api_version = api_version;
        status = live_list(dump->client, path, (struct list_visitor){ write_item, dump }, err);
    }
    const char *title = string_or(kind->alias, kind->resource);
    if (status != 200 && (is_essential || (status != REPLY_FORBIDDEN && status != REPLY_NOT_FOUND)))
        return error_wrap(err, "%s: cannot list %s in all namespaces", client_server(dump->client), title);
    if (status == REPLY_FORBIDDEN)
        text_join(&dump->hidden, ", ", title);
    return 0;
}

int dump_write(struct live *live, FILE *out, struct error *err)
{
    struct dump dump = { .client = live_client(live), .out = out };
    int status = 0;
    for (enum kind kind = 0; kind < KIND_COUNT && status == 0; kind++)
        if (!(KIND_BIT(kind) & FINISHED_KINDS)) /* The list of pods has them. */
            status = write_kind(&dump, kind_info(kind), KIND_BIT(kind) & ESSENTIAL_KINDS, err);
    for (size_t i = 0; i < ARRAY_LEN(other_kinds) && status == 0; i++)
        status = write_kind(&dump, &other_kinds[i], false, err);
    progress_clear();
    if (status == 0)
        fprintf(out, "%s\n]}\n", dump.n_objects > 0 ? "" : LIST_START);
    if (status == 0 && dump.hidden.length > 0)
        log_warning("The dump lacks what you may not list, and will be read as if the cluster had none",
                    LOG_TEXT("resources", dump.hidden.bytes));
    text_free(&dump.hidden);
    return status;
}
