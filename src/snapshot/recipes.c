/* Checking a workload or a new pod of the input, and keeping it as a recipe from which pods are made later. */
#include "api/from_document.h"
#include "snapshot/entry.h"
#include "snapshot/intake.h"
#include "snapshot/run_times.h"

static const struct workload_kind {
    const char *api_version, *name;
    enum owner_kind kind;
    bool is_deployment;
} workload_kinds[] = {
    { "apps/v1", "Deployment", OWNER_REPLICA_SET, true },
    { "argoproj.io/v1alpha1", "Rollout", OWNER_REPLICA_SET, true },
    { "apps/v1", "ReplicaSet", OWNER_REPLICA_SET, false },
    { "apps/v1", "StatefulSet", OWNER_STATEFUL_SET, false },
    { "apps/v1", "DaemonSet", OWNER_DAEMON_SET, false },
    { "batch/v1", "Job", OWNER_JOB, false },
    { "v1", "ReplicationController", OWNER_REPLICATION_CONTROLLER, false },
    { "v1", "Pod", OWNER_NONE, false },
};

const struct workload_kind *entry_workload_kind(const struct entry *entry)
{
    for (size_t i = 0; i < ARRAY_LEN(workload_kinds); i++)
        if (string_equals(entry->kind, workload_kinds[i].name) &&
            api_version_is_in_group(entry->api_version, workload_kinds[i].api_version))
            return &workload_kinds[i];
    return NULL;
}

/* The API server would refuse it, and it would count as no request at all. */
static int refuse_negative_amounts(const struct value *value, struct error *err)
{
    bool holds_amounts = (string_equals(value->key, "requests") || string_equals(value->key, "limits")) &&
                         string_equals(value->parent->key, "resources");
    if (holds_amounts && refuse_negative_members(value, err) < 0)
        return -1;
    for (size_t i = 0; i < value->count; i++)
        if (refuse_negative_amounts(value->items[i], err) < 0)
            return -1;
    return 0;
}

/* NULL unless the entry is a Rollout whose template is another object's. */
static const struct value *workload_ref_of(const struct entry *entry)
{
    return string_equals(entry->kind, "Rollout") ? value_get(value_get(entry->value, "spec"), "workloadRef") : NULL;
}

static int check_workload(struct entry *entry, const Workload *workload, bool is_pod)
{
    const struct value *spec = value_get(entry->value, "spec");
    const WorkloadSpec *wanted = OR_EMPTY(workload->spec);
    if (!workload_ref_of(entry) &&
        (!wanted->template_ || !wanted->template_->spec || wanted->template_->spec->n_containers == 0))
        return value_error(entry->value, entry->err, "this %s has no %sspec.containers", entry->kind,
                           is_pod ? "" : "spec.template.");
    int64_t count;
    if (refuse_negative_amounts(spec, entry->err) < 0 ||
        check_claim_references(is_pod ? spec : value_get(value_get(spec, "template"), "spec"), entry->err) < 0 ||
        value_to_integer(value_get(spec, "replicas"), 0, SNAPSHOT_MOST_PODS, &count, entry->err) < 0)
        return -1;
    return value_to_integer(value_get(spec, "parallelism"), 0, SNAPSHOT_MOST_PODS, &count, entry->err);
}

/* A Pod is a workload whose template is itself. */
static Workload *decode_workload(struct entry *entry, bool is_pod)
{
    if (!is_pod)
        return entry_decode(entry, &workload__descriptor, true);
    Pod *pod = entry_decode(entry, &pod__descriptor, true);
    if (!pod)
        return NULL;
    Workload *workload = message_create(&workload__descriptor, &entry->scratch);
    workload->metadata = pod->metadata;
    workload->spec = message_create(&workload_spec__descriptor, &entry->scratch);
    workload->spec->template_ = pod;
    return workload;
}

uint64_t recipe_key(const char *kind, const char *ns, const char *name)
{
    return hash_combine(hash_combine(hash_string(kind), hash_string(ns)), hash_string(name));
}

static int read_update_terms(const struct entry *entry, struct recipe *recipe)
{
    if (workload_ref_read(entry->manifests, workload_ref_of(entry), recipe, entry->err) < 0)
        return -1;
    if (!entry->manifests->applies || recipe->kind == OWNER_NONE)
        return 0;
    const struct value *spec = value_get(entry->value, "spec"), *template = value_get(spec, "template");
    const struct value *dumped = recipe->is_stored ? value_get(spec, DUMPED_TEMPLATE_HASH) : NULL;
    recipe->has_whole_template = dumped || template_is_whole(template);
    recipe->template_hash = dumped ? strtoull(dumped->text, NULL, 16) : template_hash(template);
    recipe_note_immutable_fields(recipe, entry->value);
    int status = update_strategy_read(recipe->kind_name, spec, &recipe->strategy, entry->err);
    return recipe->is_stored ? 0 : status;
}

/* kubectl get, and kubectl with --dry-run, give a manifest that has the stored object's uid. */
static bool is_edited_copy(const struct recipe *later, const struct recipe *earlier, struct arena *scratch)
{
    return later->is_stored && earlier->is_stored && later->has_whole_template && !later->has_controller &&
           ((earlier->has_whole_template
                 ? later->template_hash != earlier->template_hash
                 : later->size != earlier->size || memcmp(later->packed, earlier->packed, later->size) != 0) ||
            recipe_unpack(later, scratch)->spec->replicas != recipe_unpack(earlier, scratch)->spec->replicas);
}

/* A manifest is applied to the stored workload, whose replicas stay unless it states them. */
static void replace_recipe(struct entry *entry, struct recipe *known, struct recipe given)
{
    struct recipe earlier = entry->is_earlier ? given : *known;
    *known = entry->is_earlier ? *known : given;
    if (is_edited_copy(known, &earlier, &entry->scratch))
        known->is_stored = false;
    if (!entry->is_earlier && (known->is_stored || !earlier.is_stored || !entry->manifests->applies))
        entry_note_repeat(entry, known->name);
    if (known->is_stored)
        return;
    known->stored =
        earlier.is_stored ? arena_copy(&entry->manifests->arena, &earlier, sizeof(earlier)) : earlier.stored;
    if (known->stored)
        known->unstated_replicas = recipe_unpack(known->stored, &entry->scratch)->spec->replicas;
}

int entry_add_recipe(struct entry *entry, const struct workload_kind *kind)
{
    struct manifests *manifests = entry->manifests;
    Workload *workload = decode_workload(entry, kind->kind == OWNER_NONE);
    if (!workload || check_workload(entry, workload, kind->kind == OWNER_NONE) < 0 ||
        run_times_read(manifests, kind->name, workload->metadata, entry->value, entry->err) < 0)
        return -1;
    if (workload_ref_of(entry))
        workload->spec->template_ = NULL;
    struct recipe recipe = { .kind = kind->kind,
                             .kind_name = kind->name,
                             .is_deployment = kind->is_deployment,
                             .unstated_replicas = 1,
                             .is_stored = !string_is_empty(workload->metadata->uid),
                             .has_controller = controller_of(workload->metadata) != NULL,
                             .place = arena_printf(&manifests->arena, "%s:%d", entry->value->file, entry->value->line),
                             .ns = arena_strdup(&manifests->arena, workload->metadata->namespace_),
                             .name = arena_strdup(&manifests->arena, workload->metadata->name) };
    recipe_pack(&recipe, workload, &manifests->arena);
    if (read_update_terms(entry, &recipe) < 0)
        return -1;
    uint64_t key = recipe_key(kind->name, recipe.ns, recipe.name);
    uintptr_t place = (uintptr_t)map_get(&manifests->recipes_by_name, key);
    if (place) {
        replace_recipe(entry, &manifests->recipes.items[place - 1], recipe);
    } else {
        vec_push(&manifests->recipes, recipe);
        map_put(&manifests->recipes_by_name, key, (void *)(uintptr_t)manifests->recipes.count);
    }
    return 0;
}
