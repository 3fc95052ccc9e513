/* Sorting each object of the input: into the snapshot, among the recipes, or among the kinds passed over. */
#include "snapshot/manifests.h"

#include "api/from_document.h"
#include "base/log.h"
#include "snapshot/entry.h"
#include "snapshot/gang_checks.h"
#include "snapshot/intake.h"
#include "snapshot/resource_quotas.h"
#include "snapshot/run_times.h"
#include "snapshot/spelling.h"
#include "snapshot/volcano_checks.h"

void snapshot_put_message(struct snapshot *snapshot, enum kind kind, const void *message)
{
    cleanup_arena struct arena scratch = { 0 };
    struct error err;
    snapshot_put(snapshot, object_from_message(kind, message, &scratch, &err));
}

void manifests_warn(struct manifests *manifests, const char *message, const char *detail)
{
    if (!map_put(&manifests->warned, hash_combine(map_key(message), hash_string(detail)), manifests))
        log_warning(message, LOG_TEXT("name", detail));
}

bool api_version_is_in_group(const char *api_version, const char *group_version)
{
    const char *slash = strchr(group_version, '/');
    return slash ? strncmp(api_version, group_version, slash - group_version + 1) == 0 : !strchr(api_version, '/');
}

static enum kind find_kind(struct entry *entry)
{
    enum kind kind = 0;
    for (; kind < KIND_COUNT; kind++) {
        const struct kind_info *info = kind_info(kind);
        if (string_equals(entry->kind, info->name) &&
            api_version_is_in_group(entry->api_version,
                                    *info->group ? arena_printf(&entry->scratch, "%s/", info->group) : ""))
            break;
    }
    return kind;
}

void *entry_decode(struct entry *entry, const ProtobufCMessageDescriptor *type, bool namespaced)
{
    void *message = message_from_value(type, entry->value, UNKNOWN_FIELDS_IGNORED, &entry->scratch, entry->err);
    AnyObject any = { 0 };
    if (message)
        memcpy(&any, message, sizeof(any));
    ObjectMeta *meta = any.metadata;
    if (meta && string_is_empty(meta->name) && !string_is_empty(meta->generate_name))
        meta->name = arena_printf(&entry->scratch, "%s%zu", meta->generate_name, entry->manifests->n_read);
    if (!meta || string_is_empty(meta->name)) {
        if (message)
            value_error(entry->value, entry->err, "this %s has no metadata.name", entry->kind);
        return NULL;
    }
    meta->namespace_ = namespaced ? (char *)string_or(meta->namespace_, entry->manifests->ns) : NULL;
    return message;
}

void entry_note_repeat(struct entry *entry, const char *name)
{
    manifests_warn(entry->manifests, "An object is given more than once, and the last one counts",
                   arena_printf(&entry->scratch, "%s %s", entry->kind, name));
}

/* Completes a message that has no uid as the API server would, by itself or over the object of that name. */
static void put_new_object(struct entry *entry, enum kind kind, void *message, ObjectMeta *meta)
{
    struct snapshot *snapshot = entry->manifests->snapshot;
    const struct object *stored = snapshot_find(snapshot, kind, meta->namespace_, meta->name);
    stored = stored && *stored->uid && kind != KIND_POD ? stored : NULL;
    if (stored)
        reapply_labels(meta, stored, &entry->scratch);
    if (kind == KIND_NODE)
        admit_node(message, &entry->scratch);
    if (kind == KIND_NAMESPACE)
        message_set(meta, labels, LABEL_NAMESPACE_NAME, meta->name, &entry->scratch);
    if (kind == KIND_VOLUME && !((PersistentVolume *)message)->status)
        ((PersistentVolume *)message)->status =
            arena_copy(&entry->scratch, &(PhaseStatus){ .phase = "Available" }, sizeof(PhaseStatus));
    struct object *object = object_from_message(kind, message, &entry->scratch, entry->err);
    if (stored)
        reapply(snapshot, object, stored, entry->value);
    else if (snapshot_put(snapshot, object))
        entry_note_repeat(entry, meta->name);
}

int refuse_negative_members(const struct value *amounts, struct error *err)
{
    for (size_t i = 0; amounts && i < amounts->count; i++)
        if (strtod(amounts->items[i]->text, NULL) < 0)
            return value_error(amounts->items[i], err, "may not be negative");
    return 0;
}

/* What the definitions of the custom kinds would refuse. */
static int check_custom_spec(enum kind kind, const struct value *spec, struct error *err)
{
    int64_t size;
    if (kind == KIND_QUEUE)
        return check_queue(spec, err);
    if (kind == KIND_VOLCANO_POD_GROUP)
        return check_volcano_pod_group(spec, err);
    if (kind == KIND_ELASTIC_QUOTA)
        return refuse_negative_members(value_get(spec, "min"), err) < 0
                   ? -1
                   : refuse_negative_members(value_get(spec, "max"), err);
    if (value_to_integer(value_get(spec, "minMember"), 1, INT32_MAX, &size, err) < 0)
        return -1;
    return refuse_negative_members(value_get(spec, "minResources"), err);
}

static bool is_of_devices(enum kind kind)
{
    return string_equals(kind_info(kind)->group, kind_info(KIND_RESOURCE_CLAIM)->group);
}

static int add_object(struct entry *entry, enum kind kind)
{
    struct manifests *manifests = entry->manifests;
    void *message = entry_decode(entry, kind_info(kind)->message, kind_info(kind)->namespaced);
    if (!message)
        return -1;
    AnyObject any;
    memcpy(&any, message, sizeof(any));
    bool is_new = string_is_empty(any.metadata->uid);
    if (is_new && kind_info(kind)->is_custom &&
        check_custom_spec(kind, value_get(entry->value, "spec"), entry->err) < 0)
        return -1;
    if (is_of_devices(kind) && check_device_object(kind, entry->value, entry->err) < 0)
        return -1;
    if (is_new && check_native_gang(kind, entry->value, entry->err) < 0)
        return -1;
    if (kind == KIND_POD && run_times_read(manifests, "Pod", any.metadata, entry->value, entry->err) < 0)
        return -1;
    if (kind == KIND_POD && manifests->stored_pods.visit)
        manifests->stored_pods.visit(manifests->stored_pods.context, message);
    if (kind == KIND_POD && finished_member_kind(message) != KIND_POD)
        snapshot_put_message(manifests->snapshot, finished_member_kind(message), message);
    if (is_new && kind == KIND_VOLUME_CLAIM)
        vec_push(&manifests->claims, message_copy(message, &manifests->arena));
    else if (is_new)
        put_new_object(entry, kind, message, any.metadata);
    else if (snapshot_put(manifests->snapshot, object_from_message(kind, message, &entry->scratch, entry->err)))
        entry_note_repeat(entry, any.metadata->name);
    return 0;
}

static void pass_over(struct manifests *manifests, const char *kind)
{
    enum {
        MOST_NAMED = 100
    };
    kind = manifests->skipped.count < MOST_NAMED ? kind : "other";
    vec_for_each (skipped, &manifests->skipped) {
        if (string_equals(skipped->name, kind)) {
            skipped->count++;
            return;
        }
    }
    vec_push(&manifests->skipped, (struct skipped_kind){ arena_strdup(&manifests->arena, kind), 1 });
}

/* The items of a list from the API itself, such as a PodList, do not repeat its kind. */
static int identify(struct entry *entry, const struct value *list)
{
    const struct value *list_kind = value_get(list, "kind");
    if (list_kind && strlen(list_kind->text) > strlen("List") && string_ends_with(list_kind->text, "List"))
        entry->kind = arena_strndup(&entry->scratch, list_kind->text, strlen(list_kind->text) - strlen("List"));
    if (value_expect(entry->value, VALUE_MAP, entry->err) < 0 ||
        value_to_string(entry->kind ? value_get(list, "apiVersion") : NULL, &entry->api_version, entry->err) < 0 ||
        value_to_string(value_get(entry->value, "apiVersion"), &entry->api_version, entry->err) < 0 ||
        value_to_string(value_get(entry->value, "kind"), &entry->kind, entry->err) < 0)
        return -1;
    if (string_is_empty(entry->kind) || string_is_empty(entry->api_version))
        return value_error(entry->value, entry->err, "this is not a Kubernetes object: it has no %s",
                           string_is_empty(entry->kind) ? "kind" : "apiVersion");
    return 0;
}

/* A list that the reader did not stream: one inside another, or a bare array. */
static int visit_items(struct manifests *manifests, const struct value *items, const struct value *list,
                       struct error *err)
{
    if (value_expect(items, VALUE_LIST, err) < 0)
        return -1;
    for (size_t i = 0; items && i < items->count; i++)
        if (manifests_visit(manifests, items->items[i], list, err) < 0)
            return -1;
    return 0;
}

static int validate(const struct entry *entry)
{
    struct manifests *manifests = entry->manifests;
    if (manifests->validation == VALIDATION_IGNORE ||
        check_spelling(entry->value, entry->api_version, entry->kind, &manifests->known_fields, entry->err) == 0)
        return 0;
    if (manifests->validation == VALIDATION_STRICT)
        return -1;
    manifests_warn(manifests, "A kind or field looks misspelt, and is passed over", entry->err->message);
    return 0;
}

static bool has_known_version(const struct entry *entry, enum kind kind)
{
    for (const char *const *version = kind_info(kind)->versions; *version; version++)
        if (string_equals(strchr(entry->api_version, '/') + 1, *version))
            return true;
    return false;
}

/* Before v1beta2, the fields of devices and requests were elsewhere. */
static bool has_older_shape(const struct entry *entry, enum kind kind)
{
    return kind < KIND_COUNT && is_of_devices(kind) && !has_known_version(entry, kind) &&
           !string_ends_with(entry->api_version, "/v1beta2");
}

static bool is_resource_quota(const struct entry *entry)
{
    return (entry->manifests->applies || entry->manifests->moves_pods) && string_equals(entry->api_version, "v1") &&
           string_equals(entry->kind, "ResourceQuota");
}

/* These bear on how many pods are made, and no scheduler reads them. */
static int add_policy(struct entry *entry)
{
    const AnyObject *any = entry_decode(entry, &any_object__descriptor, true);
    if (!any)
        return -1;
    return is_resource_quota(entry)
               ? resource_quota_read(entry->manifests, any->metadata, entry->value, entry->err)
               : autoscaler_read(entry->manifests, entry->kind, any->metadata, entry->value, entry->err);
}

static int sort_entry(struct entry *entry)
{
    if (string_ends_with(entry->kind, "List") && !value_get(value_get(entry->value, "metadata"), "name"))
        return visit_items(entry->manifests, value_get(entry->value, "items"), entry->value, entry->err);
    if (is_helm_test(entry->value) && !entry->manifests->keeps_pods_as_recipes) {
        pass_over(entry->manifests, entry->kind);
        return 0;
    }
    if (is_resource_quota(entry) || is_autoscaler(entry->api_version, entry->kind))
        return add_policy(entry);
    enum kind kind = find_kind(entry);
    const struct workload_kind *workload_kind = entry_workload_kind(entry);
    bool is_stored = value_get(value_get(entry->value, "metadata"), "uid") && !entry->manifests->keeps_pods_as_recipes;
    if (has_older_shape(entry, kind)) {
        manifests_warn(entry->manifests, "Objects of an older API than resource.k8s.io/v1 are passed over",
                       entry->api_version);
        pass_over(entry->manifests, entry->kind);
        return 0;
    }
    if (kind < KIND_COUNT && (KIND_BIT(kind) & GANG_KINDS) && !kind_info(kind)->is_custom &&
        !has_known_version(entry, kind)) {
        if (kind == KIND_NATIVE_POD_GROUP) /* Later Workloads are only templates for controllers. */
            manifests_warn(entry->manifests, "PodGroups of an unknown version are passed over", entry->api_version);
        pass_over(entry->manifests, entry->kind);
        return 0;
    }
    if (kind == KIND_POD)
        return is_stored ? add_object(entry, kind) : entry_add_recipe(entry, workload_kind);
    if (kind < KIND_COUNT && add_object(entry, kind) < 0)
        return -1;
    if (workload_kind)
        return entry_add_recipe(entry, workload_kind);
    if (kind == KIND_LEADER_WORKER_SET || kind == KIND_COUNT)
        note_if_unjudged(entry->manifests, entry->api_version, entry->kind, entry->value);
    /* A new LeaderWorkerSet's policy is read, but its pods are not made. */
    if (kind == KIND_COUNT || (kind == KIND_LEADER_WORKER_SET && !is_stored))
        pass_over(entry->manifests, entry->kind);
    return 0;
}

int manifests_visit(void *context, const struct value *value, const struct value *list, struct error *err)
{
    struct manifests *manifests = context;
    if (value->type == VALUE_LIST)
        return visit_items(manifests, value, NULL, err);
    struct entry entry = { .manifests = manifests, .value = value, .err = err };
    int status = identify(&entry, list) < 0 || sort_entry(&entry) < 0 ? -1 : validate(&entry);
    arena_free(&entry.scratch);
    if (++manifests->n_read > SNAPSHOT_MOST_OBJECTS)
        return value_error(value, err, "the input has more than the limit of %d objects", SNAPSHOT_MOST_OBJECTS);
    if (manifests->snapshot->objects[KIND_NODE].count > SNAPSHOT_MOST_NODES)
        return value_error(value, err, "the input has more than the limit of %d nodes", SNAPSHOT_MOST_NODES);
    if (manifests->on_progress)
        manifests->on_progress(manifests->n_read);
    return status;
}

int manifests_add_stored_workload(struct manifests *manifests, const struct value *value, struct error *err)
{
    struct entry entry = { .manifests = manifests, .value = value, .is_earlier = true, .err = err };
    int status = identify(&entry, NULL);
    const struct workload_kind *kind = status < 0 ? NULL : entry_workload_kind(&entry);
    status = kind ? entry_add_recipe(&entry, kind) : status;
    arena_free(&entry.scratch);
    return status;
}

void manifests_describe_skipped(const struct manifests *manifests, struct text *out)
{
    vec_for_each (skipped, &manifests->skipped)
        text_printf(out, "%s%zu %s", skipped == manifests->skipped.items ? "" : ", ", skipped->count, skipped->name);
}

void manifests_free(struct manifests *manifests)
{
    vec_for_each (rollout, &manifests->rollouts)
        rollout_destroy(*rollout);
    vec_for_each (pod, &manifests->deleted)
        object_unref(*pod);
    vec_free(&manifests->rollouts);
    vec_free(&manifests->deleted);
    vec_free(&manifests->unjudged);
    map_free(&manifests->outgoing);
    map_free(&manifests->autoscalers);
    map_free(&manifests->resource_quotas);
    vec_free(&manifests->recipes);
    vec_free(&manifests->claims);
    vec_free(&manifests->skipped);
    map_free(&manifests->recipes_by_name);
    map_free(&manifests->warned);
    map_free(&manifests->known_fields);
    map_free(&manifests->run_times);
    arena_free(&manifests->arena);
}
