/* A pod is created a moment before the claims that come from its templates. To refuse each one for that moment would
 * double the writes, and alert autoscalers. So it is gated, but only briefly: then it is told what it lacks. */
#include "plugins/devices/devices.h"

struct gated_pod {
    const struct pod *pod;
    int64_t gated_until; /* 0 once that is over. */
};

static bool has_its_claims(const struct cache *cache, const struct pod *pod)
{
    for (size_t i = 0; pod->common->claims && i < pod->common->claims->count; i++)
        if (!claim_of(cache, pod, &pod->common->claims->items[i], NULL, NULL))
            return false;
    return true;
}

static bool may_be_gated(const struct cache *cache, const struct pod *pod)
{
    return pod->common->claims && !pod_was_refused(pod) && !has_its_claims(cache, pod);
}

struct verdict devices_pre_enqueue(struct plugin_run *self, const struct pod *pod)
{
    int64_t grace = scheduler_waits(self->scheduler)->for_claims;
    if (grace == 0 || !may_be_gated(self->cache, pod))
        return OK;
    struct devices *devices = self->shared;
    struct gated_pod *gated_pod = map_get(&devices->gated_pods, hash_string(pod->meta.uid));
    if (!gated_pod) {
        gated_pod = xmalloc(sizeof(*gated_pod));
        *gated_pod = (struct gated_pod){ object_ref(pod), scheduler_now(self->scheduler) + grace };
        map_put(&devices->gated_pods, hash_string(pod->meta.uid), gated_pod);
        scheduler_set_timer(self, gated_pod->gated_until);
    }
    return gated_pod->gated_until ? UNRESOLVABLE("waiting for its resource claims to be created") : OK;
}

static void forget(struct devices *devices, struct gated_pod *gated_pod)
{
    map_remove(&devices->gated_pods, hash_string(gated_pod->pod->meta.uid));
    object_unref(gated_pod->pod);
    free(gated_pod);
}

/* All are looked at together, twice in a grace period. */
void gated_pods_expire(struct devices *devices)
{
    struct plugin_run *run = &devices->run;
    int64_t now = scheduler_now(run->scheduler);
    if (now >= devices->gated_pods_due) {
        devices->gated_pods_due = now + scheduler_waits(run->scheduler)->for_claims / 2;
        cleanup_free void **all = map_values(&devices->gated_pods);
        for (void **each = all; *each; each++) {
            struct gated_pod *gated_pod = *each;
            struct pod_info *entry = cache_find_pod(run->cache, gated_pod->pod->meta.uid);
            bool stays = entry && entry->pending && may_be_gated(run->cache, entry->pod);
            if (gated_pod->gated_until && (gated_pod->gated_until <= now || !stays)) {
                gated_pod->gated_until = 0;
                if (entry && scheduler_pod_is_gated(entry))
                    scheduler_wake_pod(run->scheduler, entry);
            }
            if (!stays)
                forget(devices, gated_pod);
        }
    }
    if (devices->gated_pods.count > 0)
        scheduler_set_timer(run, devices->gated_pods_due);
}

void gated_pods_free(struct devices *devices)
{
    cleanup_free void **all = map_values(&devices->gated_pods);
    for (void **each = all; *each; each++)
        forget(devices, *each);
}
