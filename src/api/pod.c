#include "api/pod.h"

#include <sys/param.h>

#include "api/eviction_guards.h"
#include "api/job.h"
#include "api/pod_limits.h"
#include "base/atom.h"
#include "base/slab.h"

const struct owner_name *owner_kind_name(enum owner_kind kind)
{
    static const struct owner_name names[OWNER_KINDS] = {
        [OWNER_REPLICATION_CONTROLLER] = { "v1", "ReplicationController" },
        [OWNER_REPLICA_SET] = { "apps/v1", "ReplicaSet" },
        [OWNER_STATEFUL_SET] = { "apps/v1", "StatefulSet" },
        [OWNER_DAEMON_SET] = { "apps/v1", "DaemonSet" },
        [OWNER_JOB] = { "batch/v1", "Job" },
        [OWNER_NODE] = { "v1", "Node" },
    };
    return &names[kind];
}

static enum owner_kind owner_kind_of(const OwnerReference *owner)
{
    for (enum owner_kind kind = OWNER_OTHER + 1; kind < OWNER_KINDS; kind++)
        if (string_equals(owner->api_version, owner_kind_name(kind)->api_version) &&
            string_equals(owner->kind, owner_kind_name(kind)->kind))
            return kind;
    return OWNER_OTHER;
}

static uint64_t hash_owner_name(enum owner_kind kind, const char *owner_name, const char *pod_name)
{
    return hash_combine(hash_string(string_or(owner_name, pod_name)), kind);
}

static uint64_t hash_owner_uid(const OwnerReference *owner, const ObjectMeta *meta)
{
    const char *uid = owner ? owner->uid : meta->uid;
    return string_is_empty(uid) ? 0 : hash_string(uid);
}

struct owner_id pod_owner_id(const struct pod *pod)
{
    bool owns_itself = pod->owner_kind == OWNER_NONE && pod->has_uid;
    return (struct owner_id){ hash_owner_name(pod->owner_kind, pod->common->owner_name, pod->meta.name),
                              owns_itself ? hash_string(pod->meta.uid) : pod->common->owner_uid };
}

struct owner_id owner_id_from_meta(const ObjectMeta *meta)
{
    const OwnerReference *owner = controller_of(meta);
    return (
        struct owner_id){ hash_owner_name(owner ? owner_kind_of(owner) : OWNER_NONE, OR_EMPTY(owner)->name, meta->name),
                          hash_owner_uid(owner, meta) };
}

static void retain_common(void *value, UNUSED const void *source)
{
    const struct pod_common *common = value;
    pool_ref(common->node_rules);
    pool_ref(common->volumes);
    pool_ref(common->claims);
    atom_ref(common->scheduler_name);
    atom_ref(common->priority_class);
    atom_ref(common->owner_name);
    atom_ref(common->nominated_node);
    atom_ref(common->verdict_reason);
    atom_ref(common->verdict_message);
}

static void release_common(const void *value)
{
    const struct pod_common *common = value;
    pool_unref(common->node_rules);
    pool_unref(common->volumes);
    pool_unref(common->claims);
    atom_unref(common->scheduler_name);
    atom_unref(common->priority_class);
    atom_unref(common->owner_name);
    atom_unref(common->nominated_node);
    atom_unref(common->verdict_reason);
    atom_unref(common->verdict_message);
}

void pod_set_common(struct pod *pod, const struct pod_common *common)
{
    static struct pool pool = { .build = retain_common, .destroy = release_common };
    const struct pod_common *before = pod->common;
    pod->common = pool_intern(&pool, common, sizeof(*common), NULL);
    pool_unref(before);
}

static void read_owner(struct pod *pod, struct pod_common *common, const ObjectMeta *meta)
{
    const OwnerReference *owner = controller_of(meta);
    if (owner) {
        pod->owner_kind = (uint8_t)owner_kind_of(owner);
        common->owner_name = atom_get_nonempty(owner->name);
        common->owner_uid = hash_owner_uid(owner, meta);
    }
}

static void read_status(struct pod *pod, struct pod_common *common, const PodStatus *status)
{
    pod->started = time_from_message(status->start_time);
    pod->finished = string_equals(status->phase, "Succeeded") || string_equals(status->phase, "Failed");
    pod->running = string_equals(status->phase, "Running");
    pod->starting = string_equals(status->phase, "Pending");
    if (!pod->node_name)
        common->nominated_node = atom_get_nonempty(status->nominated_node_name);
    for (size_t i = 0; i < status->n_conditions; i++) {
        const PodCondition *condition = status->conditions[i];
        if (string_equals(condition->type, "Ready")) {
            pod->ready = string_equals(condition->status, "True");
            pod->unready = !pod->ready;
        } else if (string_equals(condition->type, "DisruptionTarget")) {
            pod->preempted =
                string_equals(condition->status, "True") && string_equals(condition->reason, "PreemptionByScheduler");
        } else if (!pod->node_name && !common->verdict_reason && string_equals(condition->type, "PodScheduled") &&
                   string_equals(condition->status, "False")) {
            common->verdict_reason = atom_get(string_or(condition->reason, ""));
            common->verdict_message = atom_get_nonempty(condition->message);
        }
    }
}

static size_t size_with(const char *name, const char *uid, const char *version)
{
    size_t size = offsetof(struct pod, strings) + strlen(name) + strlen(uid) + strlen(version) + 3;
    return MAX(size, sizeof(struct pod));
}

static struct pod *allocate_named(const ObjectMeta *meta, const char *ns, struct arena *scratch)
{
    const char *uid = string_is_empty(meta->uid) ? arena_printf(scratch, "%s/%s", ns, meta->name) : meta->uid;
    const char *version = string_or(meta->resource_version, "");
    struct pod *pod = slab_alloc(size_with(meta->name, uid, version));
    char *uid_copy = stpcpy(pod->strings, meta->name) + 1, *version_copy = stpcpy(uid_copy, uid) + 1;
    pod->has_uid = !string_is_empty(meta->uid);
    pod->meta.name = pod->strings;
    pod->meta.uid = uid_copy;
    pod->meta.version = memcpy(version_copy, version, strlen(version) + 1);
    return pod;
}

struct pod *pod_create(const Pod *message, const char *ns, struct arena *scratch)
{
    const PodSpec *spec = OR_EMPTY(message->spec);
    const PodStatus *status = OR_EMPTY(message->status);
    struct pod *pod = allocate_named(message->metadata, ns, scratch);
    struct pod_common common = { 0 };
    pod->meta.kind = KIND_POD;
    pod->requests = requests_from_pod(spec, status, scratch);
    common.node_rules = node_rules_from_messages(spec->node_selector, spec->n_node_selector,
                                                 OR_EMPTY(spec->affinity)->node_affinity, scratch);
    const char *exceeded_limit = pod_exceeded_limit(spec, pod->requests, common.node_rules, scratch);
    pod->exceeds_limit = exceeded_limit != NULL;
    pod->constraints = constraints_from_pod(message->metadata, spec, ns, exceeded_limit, scratch);
    common.volumes = pod_volumes_from_spec(spec, pod->meta.name, scratch);
    common.scheduler_name = atom_get(string_or(spec->scheduler_name, "default-scheduler"));
    pod->node_name = atom_get_nonempty(spec->node_name);
    common.priority_class = atom_get_nonempty(spec->priority_class_name);
    common.claims = pod_claims_from_pod(spec, status, scratch);
    common.generation = message->metadata->generation;
    common.gone_by = time_from_message(message->metadata->deletion_timestamp);
    common.deadline_seconds = deadline_seconds_from(spec->active_deadline_seconds);
    common.grace_seconds = (int32_t)MIN(MAX(spec->termination_grace_period_seconds, 0), INT32_MAX);
    pod->priority = pod->rank = spec->priority;
    pod->has_priority = spec->has_priority;
    pod->never_preempts = string_equals(spec->preemption_policy, "Never");
    pod->has_preemption_policy = !string_is_empty(spec->preemption_policy);
    pod->guards = eviction_guards_of(message->metadata, spec);
    read_owner(pod, &common, message->metadata);
    read_status(pod, &common, status);
    pod_set_common(pod, &common);
    release_common(&common);
    return pod;
}

struct pod *pod_clone(const struct pod *pod, const char *name)
{
    cleanup_arena struct arena scratch = { 0 };
    struct pod *clone = allocate_named(
        &(ObjectMeta){ .name = (char *)(name ? name : pod->meta.name), .uid = name ? NULL : (char *)pod->meta.uid },
        pod->meta.ns, &scratch);
    struct object named = clone->meta;
    memcpy(clone, pod, offsetof(struct pod, strings)); /* The strings start within the struct's padding. */
    clone->meta = (struct object){ .kind = KIND_POD,
                                   .refs = 1,
                                   .ns = atom_ref(pod->meta.ns),
                                   .name = named.name,
                                   .uid = named.uid,
                                   .version = named.version,
                                   .labels = pool_ref(pod->meta.labels),
                                   .created = pod->meta.created };
    clone->has_uid &= !name;
    clone->node_name = NULL;
    clone->started = 0;
    clone->preempted = clone->running = clone->ready = clone->unready = clone->starting = false;
    pool_ref(pod->requests);
    pool_ref(pod->constraints);
    pool_ref(pod->common);
    struct pod_common common = *pod->common;
    common.nominated_node = common.verdict_reason = common.verdict_message = NULL;
    common.gone_by = 0;
    if (memcmp(&common, pod->common, sizeof(common)) != 0)
        pod_set_common(clone, &common);
    return clone;
}

int pod_compare_arrivals(const struct pod *a, const struct pod *b)
{
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    if (a->meta.created != b->meta.created)
        return a->meta.created < b->meta.created ? -1 : 1;
    int by_name = strcmp(a->meta.name, b->meta.name);
    return by_name != 0 ? by_name : strcmp(a->meta.ns, b->meta.ns);
}

bool pod_asks_for_devices(const struct pod *pod)
{
    for (size_t i = N_FIXED_REQUESTS; i < pod->requests->count; i++)
        if (pod->requests->items[i].amount > 0 && resource_may_be_devices(pod->requests->items[i].resource))
            return true;
    return pod->common->claims != NULL;
}

void pod_destroy(struct pod *pod)
{
    pool_unref(pod->requests);
    pool_unref(pod->constraints);
    pool_unref(pod->common);
    atom_unref(pod->node_name);
    slab_free(pod, size_with(pod->meta.name, pod->meta.uid, pod->meta.version));
}
