#include "snapshot/spelling.h"

#include <strings.h>

#include "api/json_names.h"
#include "api/object.h"
#include "base/suggest.h"
#include "base/vec.h"

/* The kinds that matter beside those of api/kinds.c, or that have more fields in a file than there. */
static const struct known_kind {
    const char *name, *group, *version;
    const ProtobufCMessageDescriptor *message; /* May be NULL. */
} file_kinds[] = {
    { "Deployment", "apps", "v1", &workload__descriptor },
    { "ReplicaSet", "apps", "v1", &workload__descriptor },
    { "StatefulSet", "apps", "v1", &workload__descriptor },
    { "DaemonSet", "apps", "v1", &workload__descriptor },
    { "Job", "batch", "v1", &workload__descriptor },
    { "ReplicationController", "", "v1", &workload__descriptor },
    { "Rollout", "argoproj.io", "v1alpha1", &workload__descriptor },
    { "HorizontalPodAutoscaler", "autoscaling", "v2", &any_object__descriptor },
    { "ScaledObject", "keda.sh", "v1alpha1", &any_object__descriptor },
    { "ResourceQuota", "", "v1", &any_object__descriptor },
    { "CronJob", "batch", "v1", NULL },
    { "List", "", "v1", NULL },
};

static const char *const removed_versions[] = { "apps/v1beta1",
                                                "apps/v1beta2",
                                                "autoscaling/v2beta1",
                                                "autoscaling/v2beta2",
                                                "batch/v1beta1",
                                                "policy/v1beta1",
                                                NULL };

/* Fields that matter and that the kind's message may lack, by the keys that lead to their map. */
static const struct other_fields {
    const char *kind, *path[4], *names[5];
} other_fields[] = {
    { "Deployment", { "spec" }, { "strategy" } },
    { "Deployment", { "spec", "strategy" }, { "type", "rollingUpdate" } },
    { "Deployment", { "spec", "strategy", "rollingUpdate" }, { "maxSurge", "maxUnavailable" } },
    { "StatefulSet", { "spec" }, { "updateStrategy" } },
    { "StatefulSet", { "spec", "updateStrategy" }, { "type", "rollingUpdate" } },
    { "StatefulSet", { "spec", "updateStrategy", "rollingUpdate" }, { "partition", "maxUnavailable" } },
    { "Rollout", { "spec" }, { "strategy", "workloadRef" } },
    { "Rollout", { "spec", "strategy" }, { "canary", "blueGreen" } },
    { "Rollout", { "spec", "strategy", "canary" }, { "maxSurge", "maxUnavailable", "trafficRouting" } },
    { "ScaledObject", { "spec" }, { "scaleTargetRef", "minReplicaCount", "maxReplicaCount", "idleReplicaCount" } },
    { "DaemonSet", { "spec" }, { "updateStrategy" } },
    { "DaemonSet", { "spec", "updateStrategy" }, { "type", "rollingUpdate" } },
    { "DaemonSet", { "spec", "updateStrategy", "rollingUpdate" }, { "maxSurge", "maxUnavailable" } },
    { "HorizontalPodAutoscaler", { NULL }, { "spec" } },
    { "HorizontalPodAutoscaler", { "spec" }, { "scaleTargetRef", "minReplicas", "maxReplicas" } },
    { "ResourceQuota", { NULL }, { "spec" } },
    { "ResourceQuota", { "spec" }, { "hard", "scopes", "scopeSelector" } },
};

/* Real fields that Berth does not read, and that are spelled much like one that it does. */
static const struct {
    const ProtobufCMessageDescriptor *type;
    const char *name;
} lookalikes[] = {
    { &volume__descriptor, "csi" },
};

#define OF_POD_SPEC "nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "priorityClassName"

/* Fields that a slip in indentation puts in the wrong map. */
static const struct {
    const ProtobufCMessageDescriptor *type;
    const char *home, *names[8];
} misplaced[] = {
    { &container__descriptor, "the pod's spec", { OF_POD_SPEC } },
    { &pod__descriptor, "the pod's spec", { OF_POD_SPEC } },
    { &workload_spec__descriptor, "spec.template.spec", { OF_POD_SPEC } },
    { &workload_spec__descriptor, "a container", { "resources" } },
    { &pod__descriptor, "a container", { "resources" } },
    { &pod_spec__descriptor, "the workload's spec", { "replicas", "volumeClaimTemplates" } },
    { &pod__descriptor, "the workload's spec", { "replicas", "volumeClaimTemplates" } },
    { &container__descriptor, "resources", { "requests", "limits" } },
    { &resource_requirements__descriptor, "requests or limits", { "cpu", "memory" } },
    { &pod_spec__descriptor, "affinity", { "nodeAffinity", "podAffinity", "podAntiAffinity" } },
};

/* Values that a slip would turn into no rule, or another. */
static const struct {
    const ProtobufCMessageDescriptor *type;
    const char *field, *names[5];
} choices[] = {
    { &toleration__descriptor, "operator", { "Equal", "Exists" } },
    { &toleration__descriptor, "effect", { "NoSchedule", "PreferNoSchedule", "NoExecute" } },
    { &taint__descriptor, "effect", { "NoSchedule", "PreferNoSchedule", "NoExecute" } },
    { &topology_spread_constraint__descriptor, "whenUnsatisfiable", { "DoNotSchedule", "ScheduleAnyway" } },
};

struct checker {
    struct map *known; /* A field's descriptor, or the map itself for a harmless name. By message and name. */
    struct error *err;
};

static int refuse_field(const struct value *member, const char *meant, struct error *err)
{
    return value_error(member, err, "unknown field \"%.100s\"; did you mean \"%s\"?", member->key, meant);
}

struct fields {
    VEC(const ProtobufCFieldDescriptor *) descriptors;
    VEC(const char *) names;
    struct arena arena;
};

static void fields_free(struct fields *fields)
{
    vec_free(&fields->descriptors);
    vec_free(&fields->names);
    arena_free(&fields->arena);
}

static void collect_fields(const ProtobufCMessageDescriptor *type, struct fields *fields)
{
    for (const ProtobufCFieldDescriptor *field = type->fields; field < type->fields + type->n_fields; field++) {
        if (is_inline(field)) {
            collect_fields(field->descriptor, fields);
        } else {
            vec_push(&fields->descriptors, field);
            vec_push(&fields->names, arena_strdup(&fields->arena, json_name(field).text));
        }
    }
}

static int check_unknown(const ProtobufCMessageDescriptor *type, const struct value *member, const char *const *names,
                         struct error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(lookalikes); i++)
        if (lookalikes[i].type == type && string_equals(lookalikes[i].name, member->key))
            return 0;
    for (size_t i = 0; i < ARRAY_LEN(misplaced); i++)
        if (misplaced[i].type == type && name_index(member->key, misplaced[i].names) >= 0)
            return value_error(member, err, "unknown field \"%s\"; it belongs under %s", member->key,
                               misplaced[i].home);
    /* These names are so long that people cut them short. */
    bool is_of_affinity =
        string_starts_with(member->key, "requiredDuring") || string_starts_with(member->key, "preferredDuring");
    const char *meant = suggest_near_miss(member->key, names);
    for (; is_of_affinity && !meant && *names; names++)
        meant = strncmp(*names, member->key, strlen("required")) == 0 ? *names : NULL;
    return meant ? refuse_field(member, meant, err) : 0;
}

/* What `known` has for the member. NULL on error. */
static const void *look_up(const struct checker *checker, const ProtobufCMessageDescriptor *type,
                           const struct value *member)
{
    uint64_t key = hash_combine(map_key(type), hash_string(member->key));
    const void *found = map_get(checker->known, key);
    if (found)
        return found;
    cleanup(fields_free) struct fields fields = { 0 };
    collect_fields(type, &fields);
    vec_push(&fields.names, NULL);
    int index = name_index(member->key, fields.names.items);
    const void *field =
        index >= 0 && (uint32_t)index < fields.descriptors.count ? fields.descriptors.items[index] : NULL;
    if (!field && check_unknown(type, member, fields.names.items, checker->err) < 0)
        return NULL;
    found = field ? field : checker->known;
    map_put(checker->known, key, (void *)found);
    return found;
}

/* Any other name needs a domain, and without one would count as no request. */
static int check_resource_names(const struct value *amounts, struct error *err)
{
    for (size_t i = 0; amounts && amounts->type == VALUE_MAP && i < amounts->count; i++) {
        const char *name = amounts->items[i]->key, *const *usual =
                                                       NAMES("cpu", "memory", "ephemeral-storage", "storage");
        if (!strchr(name, '/') && !string_starts_with(name, "hugepages-") && name_index(name, usual) < 0)
            return value_error(amounts->items[i], err, "unknown resource \"%.100s\" without a domain; %s", name,
                               suggest(name, usual).text);
    }
    return 0;
}

static int check_values(const ProtobufCMessageDescriptor *type, const struct value *map, struct error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(choices); i++) {
        const struct value *given = choices[i].type == type ? value_get(map, choices[i].field) : NULL;
        const char *meant = given ? suggest_near_miss(given->text, choices[i].names) : NULL;
        if (meant && !string_equals(meant, given->text))
            return value_error(given, err, "unknown value \"%.100s\"; did you mean \"%s\"?", given->text, meant);
    }
    if (type != &resource_requirements__descriptor)
        return 0;
    return check_resource_names(value_get(map, "requests"), err) < 0
               ? -1
               : check_resource_names(value_get(map, "limits"), err);
}

static int check_message(const struct checker *checker, const ProtobufCMessageDescriptor *type,
                         const struct value *value);

static int check_field(const struct checker *checker, const ProtobufCFieldDescriptor *field, const struct value *member)
{
    if (field->type != PROTOBUF_C_TYPE_MESSAGE)
        return 0;
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return check_message(checker, field->descriptor, member);
    const ProtobufCMessageDescriptor *type = field->descriptor;
    if (is_map(field) && type->fields[1].type != PROTOBUF_C_TYPE_MESSAGE)
        return 0;
    for (size_t i = 0; i < member->count; i++)
        if (check_message(checker, is_map(field) ? type->fields[1].descriptor : type, member->items[i]) < 0)
            return -1;
    return 0;
}

static int check_message(const struct checker *checker, const ProtobufCMessageDescriptor *type,
                         const struct value *value)
{
    if (value->type != VALUE_MAP || type == &raw_extension__descriptor)
        return 0;
    for (size_t i = 0; i < value->count; i++) {
        const struct value *member = value->items[i];
        if (string_equals(member->key, "status") && type != &node__descriptor) /* People write only a node's. */
            continue;
        const void *field = look_up(checker, type, member);
        if (!field || (field != checker->known && check_field(checker, field, member) < 0))
            return -1;
    }
    return check_values(type, value, checker->err);
}

static int check_other_fields(const struct value *map, const struct other_fields *fields, struct error *err)
{
    for (const char *const *key = fields->path; *key; key++)
        map = value_get(map, *key);
    for (size_t i = 0; map && map->type == VALUE_MAP && i < map->count; i++) {
        const char *meant = suggest_near_miss(map->items[i]->key, fields->names);
        if (meant && !string_equals(meant, map->items[i]->key))
            return refuse_field(map->items[i], meant, err);
    }
    return 0;
}

static int check_fields(const struct checker *checker, const struct known_kind *kind, const struct value *object)
{
    for (size_t i = 0; i < ARRAY_LEN(other_fields); i++)
        if (string_equals(other_fields[i].kind, kind->name) &&
            check_other_fields(object, &other_fields[i], checker->err) < 0)
            return -1;
    return kind->message ? check_message(checker, kind->message, object) : 0;
}

enum {
    N_KNOWN_KINDS = ARRAY_LEN(file_kinds) + KIND_COUNT
};

static struct known_kind known_kind(size_t index)
{
    if (index < ARRAY_LEN(file_kinds))
        return file_kinds[index];
    const struct kind_info *info = kind_info((enum kind)(index - ARRAY_LEN(file_kinds)));
    return (struct known_kind){ info->name, info->group, info->versions[0], info->message };
}

/* A custom resource's group has a dot, and its kinds may have any name. */
static bool may_mean_group(const char *given, const char *group)
{
    return !strchr(given, '.') || suggest_near_miss(given, NAMES(group));
}

static int check_kind(const struct value *object, const char *api_version, const char *group, const char *name,
                      struct error *err)
{
    /* A kind that a server has stored is real, and so was ResourceClass before Kubernetes 1.31. */
    bool is_real = value_get(value_get(object, "metadata"), "uid") || string_equals(name, "ResourceClass");
    const char *bare = name + strspn(name, " ");
    for (size_t i = 0; i < N_KNOWN_KINDS; i++) {
        struct known_kind kind = known_kind(i);
        if ((is_real ? strcasecmp(bare, kind.name) == 0 : suggest_near_miss(bare, NAMES(kind.name)) != NULL) &&
            may_mean_group(group, kind.group))
            return value_error(object, err, "there is no kind \"%.50s\" in %.50s; did you mean %s in %s%s%s?", name,
                               api_version, kind.name, kind.group, *kind.group ? "/" : "", kind.version);
    }
    return 0;
}

int check_spelling(const struct value *object, const char *api_version, const char *kind, struct map *known,
                   struct error *err)
{
    cleanup_free char *group = xstrndup(api_version, strchr(api_version, '/') ? strcspn(api_version, "/") : 0);
    for (size_t i = 0; i < N_KNOWN_KINDS; i++) {
        struct known_kind each = known_kind(i);
        if (!string_equals(kind, each.name) || !string_equals(group, each.group))
            continue;
        if (value_get(value_get(object, "metadata"), "uid"))
            return 0;
        if (name_index(api_version, removed_versions) >= 0)
            return value_error(object, err, "%s is no longer served; did you mean %s in %s/%s?", api_version, each.name,
                               each.group, each.version);
        return check_fields(&(struct checker){ known, err }, &each, object);
    }
    return check_kind(object, api_version, group, kind, err);
}
