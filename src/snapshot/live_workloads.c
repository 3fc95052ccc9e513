#include "snapshot/live_workloads.h"

#include "snapshot/intake.h"

/* NULL if there is none, or if it cannot be read. With NULL for `name` or `ns`, it is a list. */
static const struct value *get(struct live *live, struct manifests *manifests, const char *prefix, const char *ns,
                               const char *resource, const char *name, struct arena *arena)
{
    cleanup_text struct text path = { 0 };
    text_printf(&path, "%s%s", prefix, ns ? "/namespaces/" : "");
    text_add_url_part(&path, string_or(ns, ""));
    text_printf(&path, "/%s%s", resource, name ? "/" : "");
    text_add_url_part(&path, string_or(name, ""));
    const struct value *found = NULL;
    struct error err;
    if (live_get_document(live, path.bytes, &found, arena, &err) < 0)
        manifests_warn(manifests, "Part of the cluster is hidden, so what it would refuse is not shown", err.message);
    return found;
}

static int read_namespace(struct live *live, struct manifests *manifests, const char *ns, struct map *done,
                          struct error *err)
{
    static const char *const lists[][2] = { { "/api/v1", "resourcequotas" },
                                            { "/apis/autoscaling/v2", "horizontalpodautoscalers" } };
    if (map_put(done, hash_string(ns), done))
        return 0;
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        cleanup_arena struct arena arena = { 0 };
        const struct value *list = get(live, manifests, lists[i][0], ns, lists[i][1], NULL, &arena);
        if (list && manifests_visit(manifests, list, NULL, err) < 0)
            return -1;
    }
    return 0;
}

/* A Deployment that is kept at no replicas may be there to lend its template. */
static int read_referring_rollouts(struct live *live, struct manifests *manifests, struct object_name source,
                                   struct error *err)
{
    cleanup_arena struct arena arena = { 0 };
    const struct recipe *recipe = manifests_find_recipe(manifests, source.kind, source.ns, source.name);
    if (!recipe || !string_equals(source.kind, "Deployment") || recipe_unpack(recipe, &arena)->spec->replicas > 0)
        return 0;
    const struct value *items =
        value_get(get(live, manifests, "/apis/argoproj.io/v1alpha1", source.ns, "rollouts", NULL, &arena), "items");
    for (size_t i = 0; items && i < items->count; i++) {
        const struct value *name = value_get(value_get(value_get(items->items[i], "spec"), "workloadRef"), "name");
        if (name && string_equals(name->text, source.name) &&
            manifests_add_stored_workload(manifests, items->items[i], err) < 0)
            return -1;
    }
    return 0;
}

static int read_workload(struct live *live, struct manifests *manifests, struct object_name workload, struct error *err)
{
    static const char *const kinds[][3] = { { "Deployment", "/apis/apps/v1", "deployments" },
                                            { "StatefulSet", "/apis/apps/v1", "statefulsets" },
                                            { "DaemonSet", "/apis/apps/v1", "daemonsets" },
                                            { "Rollout", "/apis/argoproj.io/v1alpha1", "rollouts" } };
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        if (!string_equals(workload.kind, kinds[i][0]))
            continue;
        cleanup_arena struct arena arena = { 0 };
        const struct value *stored = get(live, manifests, kinds[i][1], workload.ns, kinds[i][2], workload.name, &arena);
        return stored ? manifests_add_stored_workload(manifests, stored, err) : 0;
    }
    return 0;
}

int live_read_workloads(struct live *live, struct manifests *manifests, struct error *err)
{
    cleanup(map_free) struct map namespaces = { 0 };
    VEC(struct object_name) wanted = { 0 };
    vec_for_each (recipe, &manifests->recipes) {
        if (!recipe->is_stored || !recipe->has_controller)
            vec_push(&wanted, (struct object_name){ recipe->kind_name, recipe->ns, recipe->name });
        if (recipe->source.name &&
            !manifests_find_recipe(manifests, recipe->source.kind, recipe->ns, recipe->source.name))
            vec_push(&wanted, recipe->source);
    }
    map_for_each (const struct autoscaler, each, &manifests->autoscalers)
        if (!manifests_find_recipe(manifests, each->target_kind, each->self.ns, each->target_name))
            vec_push(&wanted, (struct object_name){ each->target_kind, each->self.ns, each->target_name });
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < wanted.count; i++)
        if (read_namespace(live, manifests, wanted.items[i].ns, &namespaces, err) < 0 ||
            read_workload(live, manifests, wanted.items[i], err) < 0 ||
            read_referring_rollouts(live, manifests, wanted.items[i], err) < 0)
            status = -1;
    vec_free(&wanted);
    return status;
}

int live_read_resource_quotas(struct live *live, struct manifests *manifests, struct error *err)
{
    cleanup_arena struct arena arena = { 0 };
    const struct value *list = get(live, manifests, "/api/v1", NULL, "resourcequotas", NULL, &arena);
    return list ? manifests_visit(manifests, list, NULL, err) : 0;
}
