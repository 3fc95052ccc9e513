/* What the API server would refuse of a workload, or of its pods, whatever room the nodes have. */
#include "snapshot/intake.h"

static uint64_t hash_items(const struct value *list, const char *const *outer_keys, const char *const *inner_keys)
{
    uint64_t hash = 1;
    for (size_t i = 0; list && i < list->count; i++) {
        for (size_t j = 0; outer_keys[j]; j++) {
            const struct value *part = value_get(list->items[i], outer_keys[j]);
            hash = hash_combine(hash, template_hash(*inner_keys[j] ? value_get(part, inner_keys[j]) : part));
        }
    }
    return hash;
}

/* Helm and Argo CD delete a hook's Job before they create it again. */
static bool is_hook(const struct value *object)
{
    const struct value *annotations = value_get(value_get(object, "metadata"), "annotations");
    return value_get(annotations, "helm.sh/hook") || value_get(annotations, "argocd.argoproj.io/hook");
}

/* Only the parts that a dump keeps, and that the API server adds nothing to. */
void recipe_note_immutable_fields(struct recipe *recipe, const struct value *object)
{
    const struct value *spec = value_get(object, "spec"), *pod = value_get(value_get(spec, "template"), "spec");
    uint64_t *hashes = recipe->immutable_hashes;
    if (recipe->kind != OWNER_JOB && recipe->kind != OWNER_REPLICATION_CONTROLLER)
        hashes[IMMUTABLE_SELECTOR] = template_hash(value_get(spec, "selector"));
    if (recipe->kind == OWNER_STATEFUL_SET)
        hashes[IMMUTABLE_CLAIM_TEMPLATES] =
            hash_items(value_get(spec, "volumeClaimTemplates"), NAMES("metadata", "spec", "spec"),
                       NAMES("name", "resources", "storageClassName"));
    bool is_suspended = value_get(spec, "suspend") && string_equals(value_get(spec, "suspend")->text, "true");
    if (recipe->kind == OWNER_JOB && !is_hook(object) && !is_suspended)
        hashes[IMMUTABLE_TEMPLATE] =
            hash_items(value_get(pod, "containers"), NAMES("image", "resources"), NAMES("", ""));
}

static int check_immutable_fields(const struct recipe *recipe, struct error *err)
{
    static const char *const names[IMMUTABLE_FIELDS] = { [IMMUTABLE_SELECTOR] = "selector",
                                                         [IMMUTABLE_CLAIM_TEMPLATES] = "volumeClaimTemplates",
                                                         [IMMUTABLE_TEMPLATE] = "template" };
    for (size_t i = 0; recipe->stored && i < IMMUTABLE_FIELDS; i++) {
        uint64_t given = recipe->immutable_hashes[i], stored = recipe->stored->immutable_hashes[i];
        if (given && stored && given != stored)
            return error_set(err, "%s: spec.%s: differs from that of the existing %s %s/%s, and cannot be changed",
                             recipe->place, names[i], recipe->kind_name, recipe->ns, recipe->name);
    }
    return 0;
}

static int check_selector(const struct recipe *recipe, struct error *err)
{
    cleanup_arena struct arena scratch = { 0 };
    const WorkloadSpec *spec = recipe_unpack(recipe, &scratch)->spec;
    const LabelSelector *selector = OR_EMPTY(spec->selector);
    const ObjectMeta *meta = OR_EMPTY(spec->template_->metadata);
    for (size_t i = 0; recipe->kind != OWNER_JOB && i < selector->n_match_labels; i++) {
        const StringEntry *wanted = selector->match_labels[i];
        if (!string_equals(wanted->value, entries_get(meta->labels, meta->n_labels, wanted->key)))
            return error_set(err, "%s: spec.selector: the template lacks the label %.100s=%.100s", recipe->place,
                             wanted->key, wanted->value);
    }
    return 0;
}

struct titled_amounts {
    const char *title;
    QuantityEntry *const *entries;
    size_t count;
};

#define AMOUNTS(title, message, field) ((struct titled_amounts){ (title), (message)->field, (message)->n_##field })

/* Describes a resource of which `lower` has more than `upper`. NULL if there is none. */
static const char *find_excess(struct titled_amounts lower, struct titled_amounts upper, struct arena *arena)
{
    for (size_t i = 0; i < lower.count; i++) {
        for (size_t j = 0; j < upper.count; j++) {
            const char *low = string_or(OR_EMPTY(lower.entries[i]->value)->text, "0"),
                       *high = string_or(OR_EMPTY(upper.entries[j]->value)->text, "0");
            quantity_t a, b;
            if (string_equals(lower.entries[i]->key, upper.entries[j]->key) && quantity_parse(low, &a) &&
                quantity_parse(high, &b) && a > b)
                return arena_printf(arena, "%s of %s=%s is above %s of %s", lower.title, lower.entries[i]->key, low,
                                    upper.title, high);
        }
    }
    return NULL;
}

static const char *check_container(const struct snapshot *snapshot, const char *ns, const Container *container,
                                   struct arena *arena)
{
    const ResourceRequirements *own = OR_EMPTY(container->resources);
    struct titled_amounts requests = AMOUNTS("its request", own, requests), limits = AMOUNTS("its limit", own, limits);
    const char *excess = find_excess(requests, limits, arena);
    snapshot_for_each (struct verbatim_object, range, snapshot, KIND_LIMIT_RANGE) {
        const LimitRangeSpec *spec = OR_EMPTY(((const LimitRange *)range->message)->spec);
        for (size_t i = 0; !excess && i < spec->n_limits && string_equals(range->meta.ns, ns); i++) {
            if (!string_equals(spec->limits[i]->type, "Container"))
                continue;
            excess = find_excess(limits, AMOUNTS("a LimitRange's maximum", spec->limits[i], max), arena);
            excess =
                excess ? excess : find_excess(AMOUNTS("a LimitRange's minimum", spec->limits[i], min), requests, arena);
        }
    }
    return excess;
}

static void note_refusal(struct manifests *manifests, struct recipe *recipe)
{
    cleanup_arena struct arena scratch = { 0 };
    Pod *pod = recipe_template(recipe, &scratch);
    const PodSpec *spec = pod->spec;
    admit_resources(manifests->snapshot, pod, &scratch);
    for (size_t i = 0; !recipe->refusal && i < spec->n_containers + spec->n_init_containers; i++) {
        const Container *each =
            i < spec->n_containers ? spec->containers[i] : spec->init_containers[i - spec->n_containers];
        const char *excess = check_container(manifests->snapshot, recipe->ns, each, &scratch);
        if (excess)
            recipe->refusal =
                arena_printf(&manifests->arena, "The API server refuses the pod: in the container %s, %s.",
                             string_or(each->name, "without a name"), excess);
    }
    manifests->has_refusals |= recipe->refusal != NULL;
}

int manifests_find_refusals(struct manifests *manifests, struct error *err)
{
    if (!manifests->applies || manifests->validation == VALIDATION_IGNORE)
        return 0;
    vec_for_each (recipe, &manifests->recipes) {
        if (recipe->is_stored || recipe->has_controller)
            continue;
        note_refusal(manifests, recipe);
        if (check_selector(recipe, err) == 0 && check_immutable_fields(recipe, err) == 0)
            continue;
        if (manifests->validation == VALIDATION_STRICT)
            return -1;
        manifests_warn(manifests, "The API server would refuse a manifest", err->message);
    }
    return 0;
}
