#include "snapshot/run_times.h"

#include <sys/param.h>

#include "base/clock.h"
#include "snapshot/intake.h"

static int read_run_time(const struct value *object, int64_t *run_time, struct error *err)
{
    const struct value *given = value_get(value_get(value_get(object, "metadata"), "annotations"), ANNOTATION_RUN_TIME);
    if (value_to_duration(given, run_time, err) < 0)
        return -1;
    return given && *run_time < SECOND ? value_error(given, err, "must be at least 1s") : 0;
}

static int read_limit(const struct value *spec, int64_t least, int64_t *limit, struct error *err)
{
    const struct value *given = value_get(spec, "activeDeadlineSeconds");
    int64_t seconds = 0;
    if (value_to_integer(given, least, INT64_MAX, &seconds, err) < 0)
        return -1;
    *limit = given ? MAX(1, MIN(seconds, INT32_MAX) * SECOND) : 0;
    return 0;
}

static int read_job(struct manifests *manifests, const struct value *job, struct run_times *times, struct error *err)
{
    const struct value *spec = value_get(job, "spec"), *wanted = value_get(spec, "completions");
    int64_t parallelism = 1, completions = 0, succeeded = 0;
    if (read_limit(spec, 0, &times->job_limit, err) < 0 ||
        value_to_integer(value_get(spec, "parallelism"), 0, INT32_MAX, &parallelism, err) < 0 ||
        value_to_integer(wanted, 0, INT32_MAX, &completions, err) < 0 ||
        value_to_integer(value_get(value_get(job, "status"), "succeeded"), 0, INT32_MAX, &succeeded, err) < 0)
        return -1;
    times->n_later_pods = MAX(0, completions - succeeded - parallelism);
    manifests->n_later_pods += times->n_later_pods;
    if (manifests->n_later_pods > SNAPSHOT_MOST_PODS)
        return value_error(wanted, err, "takes the pods past the limit of %d", SNAPSHOT_MOST_PODS);
    return 0;
}

int run_times_read(struct manifests *manifests, const char *kind, const ObjectMeta *meta, const struct value *object,
                   struct error *err)
{
    if (!manifests->reads_run_times)
        return 0;
    const struct value *pod = string_equals(kind, "Pod") ? object : value_get(value_get(object, "spec"), "template");
    struct run_times *times = arena_new(&manifests->arena, struct run_times);
    times->created = time_from_message(meta->creation_timestamp);
    if (read_run_time(object, &times->run_time, err) < 0 || read_run_time(pod, &times->run_time, err) < 0 ||
        read_limit(value_get(pod, "spec"), 1, &times->limit, err) < 0 ||
        (string_equals(kind, "Job") && read_job(manifests, object, times, err) < 0))
        return -1;
    map_put(&manifests->run_times, recipe_key(kind, meta->namespace_, meta->name), times);
    return 0;
}

const struct run_times *run_times_of_owner(const struct manifests *manifests, const struct pod *pod)
{
    const char *kind = owner_kind_name(pod->owner_kind)->kind;
    if (!kind || !pod->common->owner_name)
        return NULL;
    const struct run_times *times =
        map_get(&manifests->run_times, recipe_key(kind, pod->meta.ns, pod->common->owner_name));
    const struct recipe *recipe = times ? NULL : manifests_recipe_of(manifests, pod);
    return recipe && recipe->is_deployment
               ? map_get(&manifests->run_times, recipe_key(recipe->kind_name, recipe->ns, recipe->name))
               : times;
}

struct run_times run_times_of(const struct manifests *manifests, const struct pod *pod)
{
    const struct run_times *own = map_get(&manifests->run_times, recipe_key("Pod", pod->meta.ns, pod->meta.name)),
                           *owner = run_times_of_owner(manifests, pod);
    struct run_times times = owner ? *owner : (struct run_times){ 0 };
    if (pod->meta.created && pod->meta.created < FAR_FUTURE)
        times.created = pod->meta.created;
    times.run_time = own && own->run_time ? own->run_time : times.run_time;
    times.limit = own ? own->limit : times.limit;
    return times;
}
