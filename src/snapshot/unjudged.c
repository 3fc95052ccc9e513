/* Objects whose pods are not made: Helm's tests, which make none, and those that may make some, which are named. */
#include "base/suggest.h"
#include "snapshot/intake.h"

bool is_helm_test(const struct value *object)
{
    const struct value *meta = value_get(object, "metadata"),
                       *hooks = value_get(value_get(meta, "annotations"), "helm.sh/hook");
    if (!hooks || value_get(meta, "uid"))
        return false;
    cleanup_free char *list = xstrdup(hooks->text);
    bool is_test = false;
    for (char *rest = list; rest;) {
        const char *hook = strsep(&rest, ", ");
        if (*hook && name_index(hook, NAMES("test", "test-success", "test-failure")) < 0)
            return false;
        is_test |= *hook != '\0';
    }
    return is_test;
}

/* Any operator may make pods, so a custom kind is suspect unless it is known to make none. */
static bool may_make_pods(const char *api_version, const char *kind)
{
    cleanup_free char *group = xstrndup(api_version, strcspn(api_version, "/"));
    if (!strchr(group, '.') || string_ends_with(group, ".k8s.io"))
        return name_index(kind, NAMES("CronJob", "Gateway", "VerticalPodAutoscaler")) >= 0;
    return name_index(group,
                      NAMES("cert-manager.io", "cilium.io", "external-secrets.io", "kyverno.io", "networking.gke.io",
                            "networking.istio.io", "projectcalico.org", "route.openshift.io",
                            "secrets-store.csi.x-k8s.io", "security.istio.io", "traefik.io")) < 0 &&
           name_index(kind, NAMES("AlertmanagerConfig", "AnalysisTemplate", "BackendConfig", "PodMonitor", "Probe",
                                  "PrometheusRule", "ScrapeConfig", "SealedSecret", "ServiceMonitor",
                                  "TriggerAuthentication")) < 0;
}

void note_if_unjudged(struct manifests *manifests, const char *api_version, const char *kind,
                      const struct value *object)
{
    const struct value *meta = value_get(object, "metadata"), *ns = value_get(meta, "namespace"),
                       *name = value_get(meta, "name");
    name = name ? name : value_get(meta, "generateName");
    /* The pods of a stored object are in the cluster already. */
    if (!name || value_get(meta, "uid") || !may_make_pods(api_version, kind))
        return;
    struct arena *arena = &manifests->arena;
    vec_push(&manifests->unjudged,
             (struct object_name){ arena_strdup(arena, kind), arena_strdup(arena, ns ? ns->text : manifests->ns),
                                   arena_strdup(arena, name->text) });
}

void manifests_name_unjudged(struct manifests *manifests)
{
    map_for_each (const struct autoscaler, each, &manifests->autoscalers)
        if (!each->is_stored && !manifests_find_recipe(manifests, each->target_kind, each->self.ns, each->target_name))
            vec_push(&manifests->unjudged, each->self);
    vec_for_each (each, &manifests->unjudged) {
        cleanup_free char *name = xasprintf("%s %s/%s", each->kind, each->ns, each->name);
        manifests_warn(manifests, "An object may make pods, and they were not judged", name);
    }
}
