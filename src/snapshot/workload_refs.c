/* An Argo Rollout with a workloadRef makes its pods from another workload's template. */
#include "snapshot/intake.h"

int workload_ref_read(struct manifests *manifests, const struct value *ref, struct recipe *recipe, struct error *err)
{
    const char *kind = "Deployment", *name = "";
    if (value_to_string(value_get(ref, "kind"), &kind, err) < 0 ||
        value_to_string(value_get(ref, "name"), &name, err) < 0)
        return -1;
    if (ref)
        recipe->source = (struct object_name){ arena_strdup(&manifests->arena, kind), recipe->ns,
                                               arena_strdup(&manifests->arena, name) };
    return 0;
}

static void take_template(struct recipe *recipe, const struct recipe *source, struct arena *arena)
{
    cleanup_arena struct arena scratch = { 0 };
    Workload *workload = recipe_unpack(recipe, &scratch);
    const WorkloadSpec *theirs = recipe_unpack(source, &scratch)->spec;
    workload->spec->template_ = theirs->template_;
    workload->spec->selector = workload->spec->selector ? workload->spec->selector : theirs->selector;
    recipe_pack(recipe, workload, arena);
    recipe->has_whole_template = source->has_whole_template;
    recipe->template_hash = source->template_hash;
}

/* Returns whether the source is there. */
static bool resolve(struct manifests *manifests, struct recipe *recipe)
{
    const struct recipe *source =
        manifests_find_recipe(manifests, recipe->source.kind, recipe->source.ns, recipe->source.name);
    if (!source || source->source.name)
        return false;
    if (recipe->is_stored && !source->is_stored) { /* Applying the source is what rolls the Rollout. */
        recipe->stored = arena_copy(&manifests->arena, recipe, sizeof(*recipe));
        recipe->is_stored = false;
    }
    take_template(recipe, source, &manifests->arena);
    const struct recipe *stored_source = source->is_stored ? source : source->stored;
    if (recipe->stored && recipe->stored->source.name && stored_source)
        take_template(recipe->stored, stored_source, &manifests->arena);
    return true;
}

static bool has_template(const struct recipe *recipe)
{
    cleanup_arena struct arena scratch = { 0 };
    return recipe_unpack(recipe, &scratch)->spec->template_ != NULL;
}

void manifests_resolve_workload_refs(struct manifests *manifests)
{
    bool lacks_source = false;
    vec_for_each (recipe, &manifests->recipes) {
        lacks_source |= recipe->source.name && !resolve(manifests, recipe);
        if (recipe->stored && recipe->stored->source.name && !has_template(recipe->stored))
            recipe->stored = NULL;
    }
    if (!lacks_source)
        return;
    uint32_t n_kept = 0;
    vec_for_each (recipe, &manifests->recipes) {
        uint64_t key = recipe_key(recipe->kind_name, recipe->ns, recipe->name);
        if (!recipe->source.name || has_template(recipe)) {
            manifests->recipes.items[n_kept++] = *recipe;
            map_put(&manifests->recipes_by_name, key, (void *)(uintptr_t)n_kept);
            continue;
        }
        map_remove(&manifests->recipes_by_name, key);
        if (!recipe->is_stored)
            vec_push(&manifests->unjudged, (struct object_name){ recipe->kind_name, recipe->ns, recipe->name });
    }
    manifests->recipes.count = n_kept;
}
