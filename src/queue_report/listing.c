/* The figures are taken before the sandbox runs, and what becomes of each job afterwards. */
#include "queue_report/listing.h"

#include <sys/param.h>

#include "api/gangs/volcano.h"
#include "api/priority_class.h"
#include "base/suggest.h"
#include "cache/admissions.h"
#include "framework/diagnosis.h"
#include "snapshot/terminal.h"

/* Thousands of jobs that all hold room would otherwise take minutes to plan. */
#define WORK_LIMIT (2 * WORK_SECOND)

struct gathering {
    struct queue_listing *listing;
    struct sandbox *sandbox;
    struct map by_quota, by_queue_name; /* struct listed_queue */
    struct map by_gang, by_pod;         /* struct waiting_job; the second by the hash of a uid. */
};

#define for_each_queue(each, listing)                                                        \
    for (uint32_t each##_index = 0; each##_index <= (listing)->queues.count; each##_index++) \
        for (struct listed_queue *each = each##_index < (listing)->queues.count              \
                                             ? (listing)->queues.items[each##_index]         \
                                             : &(listing)->no_queue;                         \
             each; each = NULL)

static struct listed_queue *add_queue(struct queue_listing *listing, struct quota_summary summary)
{
    struct listed_queue *queue = arena_new(&listing->arena, struct listed_queue);
    queue->summary = summary;
    vec_push(&listing->queues, queue);
    return queue;
}

static void add_queues(struct gathering *gathering)
{
    struct queue_listing *listing = gathering->listing;
    const struct cache *cache = gathering->sandbox->cache;
    const struct quota_summary *summaries = queue_summaries(cache, &listing->arena);
    for (const struct quota_summary *each = summaries; each < summaries + cache->queues.count; each++) {
        struct listed_queue *queue = add_queue(listing, *each);
        map_put(&gathering->by_quota, map_key(cache_find_queue(cache, each->name)), queue);
        map_put(&gathering->by_queue_name, map_key(each->name), queue);
    }
}

static bool is_waiting(const struct pod_info *entry)
{
    return entry->pending && !entry->node;
}

/* The cache keeps no demand for them, so it is summed from their namespaces' waiting pods. */
static void add_elastic_quotas(struct gathering *gathering)
{
    typedef VEC(const struct pod *) asker_list;
    struct queue_listing *listing = gathering->listing;
    const struct cache *cache = gathering->sandbox->cache;
    cleanup_free void **quotas = map_values(&cache->quotas);
    qsort(quotas, cache->quotas.count, sizeof(*quotas), quota_compare_names);
    cleanup(map_free) struct map by_namespace = { 0 };
    map_for_each (const struct quota, quota, &cache->quotas)
        map_put(&by_namespace, map_key(quota->name), arena_new(&listing->arena, asker_list));
    map_for_each (const struct pod_info, entry, &cache->pods) {
        asker_list *askers = map_get(&by_namespace, map_key(entry->pod->meta.ns));
        if (askers && is_waiting(entry) && entry->pod->constraints->n_gates == 0)
            vec_push(askers, entry->pod);
    }
    for (void **each = quotas; *each; each++) {
        const struct quota *quota = *each;
        asker_list *askers = map_get(&by_namespace, map_key(quota->name));
        map_put(&gathering->by_quota, map_key(quota),
                add_queue(listing, quota_summary_of(cache, quota, askers->items, askers->count, &listing->arena)));
        vec_free(askers);
    }
}

static struct waiting_job *add_job(struct queue_listing *listing, struct listed_queue *queue, const char *ns,
                                   const char *name)
{
    struct waiting_job *job = arena_new(&listing->arena, struct waiting_job);
    job->ns = arena_strdup(&listing->arena, ns);
    job->name = arena_strdup(&listing->arena, name);
    vec_push(&queue->jobs, job);
    return job;
}

/* An object from a manifest has no creation time, or one in the future. */
static void note_creation(const struct queue_listing *listing, struct waiting_job *job, int64_t created)
{
    if (created > 0 && created <= listing->now && (job->since == 0 || created < job->since))
        job->since = created;
}

static void note_if_next(const struct scheduler *scheduler, struct waiting_job *job, const struct pod_info *entry)
{
    if (!job->next || scheduler_serves_before(scheduler, entry, job->next))
        job->next = entry;
}

static void add_pod(struct gathering *gathering, const struct pod_info *entry, const struct pod *pod)
{
    struct queue_listing *listing = gathering->listing;
    const struct gang *gang = scheduler_filters_with(entry, "Coscheduling") ? gang_of(entry) : NULL;
    struct waiting_job *job = map_get(&gathering->by_gang, map_key(gang));
    if (!job) {
        struct listed_queue *queue = map_get(&gathering->by_quota, map_key(entry->quota));
        job = add_job(listing, queue ? queue : &listing->no_queue, pod->meta.ns, gang ? gang->name : pod->meta.name);
    }
    if (gang && !job->is_gang) {
        job->is_gang = true;
        job->minimum = gang_minimum(gang);
        job->n_placed = gang->root.n_placed;
        map_put(&gathering->by_gang, map_key(gang), job);
    }
    job->priority = job->pods.count > 0 ? MAX(job->priority, entry->pod->priority) : entry->pod->priority;
    vec_push(&job->pods, pod);
    map_put(&gathering->by_pod, hash_string(pod->meta.uid), job);
    note_creation(listing, job, pod->meta.created);
    note_if_next(gathering->sandbox->scheduler, job, entry);
}

static int compare_amounts(const void *first, const void *second)
{
    return strcmp(((const struct amount *)first)->resource, ((const struct amount *)second)->resource);
}

static struct amounts sum_requests(const struct waiting_job *job, struct arena *arena)
{
    VEC(struct amount) sums = { 0 };
    cleanup(map_free) struct map places = { 0 }; /* Index + 1, by resource. */
    vec_for_each (pod, &job->pods) {
        const struct requests *requests = (*pod)->requests;
        for (const struct request *each = requests->items; each < requests->items + requests->count; each++) {
            if (each->amount <= 0)
                continue;
            if (!map_get(&places, map_key(each->resource))) {
                vec_push(&sums, (struct amount){ .resource = each->resource });
                map_put(&places, map_key(each->resource), (void *)(uintptr_t)sums.count);
            }
            struct amount *sum = &sums.items[(uintptr_t)map_get(&places, map_key(each->resource)) - 1];
            sum->amount += MIN(each->amount, INT64_MAX - sum->amount);
        }
    }
    vec_sort(&sums, compare_amounts);
    struct amounts result = { .count = sums.count };
    if (sums.count > 0)
        result.items = arena_copy(arena, sums.items, sums.count * sizeof(*sums.items));
    vec_free(&sums);
    return result;
}

/* Of a group that another scheduler admits, its own status is all that is known. */
static const char *why_without_pods(const struct cache *cache, const struct volcano_pod_group *group,
                                    struct arena *arena)
{
    const struct admission *admission = cache_find_admission(cache, group->base.meta.ns, group->base.meta.name);
    if (admission && admission->obstacle)
        return arena_printf(arena, "It waits: %s.", admission->obstacle);
    if (admission ? admission->is_admitted : string_equals(group->status->phase, "Inqueue"))
        return "It is admitted, and waits for its pods to be created.";
    const char *said = NULL;
    for (size_t i = 0; i < group->status->n_conditions; i++)
        if (string_equals(group->status->conditions[i]->type, "Unschedulable") &&
            string_equals(group->status->conditions[i]->status, "True"))
            said = string_or(group->status->conditions[i]->message, said);
    return said ? arena_printf(arena, "It waits to be admitted: %s", said) : "It waits to be admitted.";
}

/* The cache knows no Queue that only a group names. */
static struct listed_queue *queue_of_group(struct gathering *gathering, const struct gang_object *group)
{
    const char *name = group->terms.queue;
    const struct quota *quota = cache_find_quota(gathering->sandbox->cache, group->meta.ns);
    if (quota && string_equals(name, DEFAULT_QUEUE))
        return map_get(&gathering->by_quota, map_key(quota));
    if (!map_get(&gathering->by_queue_name, map_key(name)))
        map_put(&gathering->by_queue_name, map_key(name),
                add_queue(gathering->listing, (struct quota_summary){ .name = name, .is_queue = true, .weight = 1 }));
    return map_get(&gathering->by_queue_name, map_key(name));
}

static void add_groups_without_pods(struct gathering *gathering, const struct snapshot *snapshot)
{
    struct queue_listing *listing = gathering->listing;
    snapshot_for_each (struct volcano_pod_group, group, snapshot, KIND_VOLCANO_POD_GROUP) {
        const struct object *meta = &group->base.meta;
        if (meta->deleting || name_index(string_or(group->status->phase, "Pending"), NAMES("Pending", "Inqueue")) < 0 ||
            cache_find_gang(gathering->sandbox->cache, gang_key(meta->ns, meta->name, meta->kind)))
            continue;
        struct waiting_job *job = add_job(listing, queue_of_group(gathering, &group->base), meta->ns, meta->name);
        const struct priority_class *class =
            snapshot_find(snapshot, KIND_PRIORITY_CLASS, NULL, group->base.terms.priority_class);
        job->is_gang = true;
        job->minimum = group->base.terms.minimum;
        job->priority = class ? class->value : 0;
        job->requests = group->base.terms.room;
        job->state = JOB_HAS_NO_PODS;
        job->message = why_without_pods(gathering->sandbox->cache, group, &listing->arena);
        note_creation(listing, job, meta->created);
    }
}

/* Those that start, those that wait for room, and then those that could not use any. */
static int rank_of(const struct waiting_job *job)
{
    return job->state >= JOB_HAS_NO_PODS ? (int)job->state : job->next != NULL;
}

static int compare_jobs(const void *first, const void *second, void *scheduler)
{
    const struct waiting_job *a = *(struct waiting_job *const *)first, *b = *(struct waiting_job *const *)second;
    if (a == b || rank_of(a) != rank_of(b))
        return rank_of(a) - rank_of(b);
    if (a->next)
        return scheduler_serves_before(scheduler, a->next, b->next) ? -1 : 1;
    if (a->state != JOB_HAS_NO_PODS)
        return a->position < b->position ? -1 : 1;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    if (a->since != b->since)
        return a->since < b->since ? -1 : 1;
    return string_equals(a->name, b->name) ? strcmp(a->ns, b->ns) : strcmp(a->name, b->name);
}

static void sort_jobs(struct listed_queue *queue, struct scheduler *scheduler)
{
    if (queue->jobs.count > 1)
        qsort_r(queue->jobs.items, queue->jobs.count, sizeof(*queue->jobs.items), compare_jobs, scheduler);
    for (uint32_t i = 0; i < queue->jobs.count; i++)
        queue->jobs.items[i]->position = i;
}

static const char *why_waiting(const struct pod_info *entry, const struct sandbox *sandbox, struct arena *arena)
{
    const struct pod *pod = entry->pod;
    cleanup_text struct text gates = { 0 };
    for (size_t i = 0; i < pod->constraints->n_gates; i++)
        text_join(&gates, ", ", pod->constraints->gates[i]);
    if (gates.length > 0)
        return arena_printf(arena, "It is held by spec.schedulingGates: %s.", gates.bytes);
    const char *message = string_or(sandbox_missing_template(sandbox, pod, arena), scheduler_pending_message(entry));
    if (message)
        return arena_atom(arena, message);
    return pod->common->verdict_message
               ? arena_printf(arena, "It was not tried. Its condition says: %s", pod->common->verdict_message)
               : "It was not tried.";
}

static void note_outcome(struct queue_listing *listing, struct waiting_job *job, const struct sandbox *sandbox)
{
    bool holds = false;
    job->next = NULL;
    job->requests = sum_requests(job, &listing->arena);
    vec_for_each (pod, &job->pods) {
        /* One that is gone has started, and been preempted by a later job. */
        const struct pod_info *entry = cache_find_pod(sandbox->cache, (*pod)->meta.uid);
        if (!entry || !is_waiting(entry)) {
            job->n_starting++;
            continue;
        }
        note_if_next(sandbox->scheduler, job, entry);
        holds |= entry->reservation != NULL;
        job->latest_start = MAX(job->latest_start, latest_start_of(entry));
    }
    job->message = job->next ? why_waiting(job->next, sandbox, &listing->arena) : NULL;
    if (job->n_starting > 0 || !job->next)
        job->state = job->n_victims > 0 ? JOB_PREEMPTS : JOB_STARTS;
    else if (scheduler_pod_is_gated(job->next))
        job->state = JOB_GATED;
    else
        job->state = !scheduler_pending_message(job->next) ? JOB_NOT_TRIED : holds ? JOB_HOLDS : JOB_WAITS;
    listing->n_not_tried += job->state == JOB_NOT_TRIED;
}

static void note_problems(struct queue_listing *listing, const struct snapshot *snapshot)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (snapshot->problems[kind] && (KIND_BIT(kind) & (QUOTA_KINDS | KIND_BIT(KIND_VOLCANO_POD_GROUP))))
            vec_push(&listing->problems, snapshot->problems[kind]);
}

void queue_listing_fill(struct queue_listing *listing, const struct snapshot *snapshot, const struct config *config)
{
    cleanup(sandbox_destroy) struct sandbox *sandbox = snapshot_open_sandbox(snapshot, config);
    struct gathering gathering = { .listing = listing, .sandbox = sandbox };
    listing->now = sandbox_wall_time(sandbox);
    note_problems(listing, snapshot);
    sandbox_continue(sandbox); /* It works out the shares. */
    add_queues(&gathering);
    add_elastic_quotas(&gathering);
    snapshot_for_each (struct pod, pod, snapshot, KIND_POD) {
        const struct pod_info *entry = pod->node_name ? NULL : cache_find_pod(sandbox->cache, pod->meta.uid);
        if (entry && is_waiting(entry))
            add_pod(&gathering, entry, pod);
    }
    add_groups_without_pods(&gathering, snapshot);
    for_each_queue (queue, listing)
        sort_jobs(queue, sandbox->scheduler);

    sandbox->work_limit = sandbox->cache->work + WORK_LIMIT;
    sandbox_run(sandbox, progress_scheduling);
    vec_for_each (preemption, &sandbox->preemptions) {
        struct waiting_job *job = map_get(&gathering.by_pod, hash_string(preemption->preemptor->meta.uid));
        if (job)
            job->n_victims++;
    }
    for_each_queue (queue, listing) {
        vec_for_each (job, &queue->jobs)
            if ((*job)->pods.count > 0)
                note_outcome(listing, *job, sandbox);
        sort_jobs(queue, sandbox->scheduler);
    }
    map_free(&gathering.by_quota);
    map_free(&gathering.by_queue_name);
    map_free(&gathering.by_gang);
    map_free(&gathering.by_pod);
}

static void free_jobs(struct listed_queue *queue)
{
    vec_for_each (job, &queue->jobs)
        vec_free(&(*job)->pods);
    vec_free(&queue->jobs);
}

static int refuse_unknown_names(struct queue_listing *listing, const char *const *names, struct error *err)
{
    const char **known = arena_array(&listing->arena, const char *, listing->queues.count + 1);
    for (uint32_t i = 0; i < listing->queues.count; i++)
        known[i] = quota_summary_key(&listing->queues.items[i]->summary);
    for (; *names; names++) {
        if (name_index(*names, known) >= 0)
            continue;
        if (listing->problems.count > 0)
            return error_set(err, "found no queue \"%.100s\": %s", *names, listing->problems.items[0]);
        const char *meant = suggest_near_miss(*names, known);
        return error_set(err, "there is no Queue \"%.100s\", nor an ElasticQuota in a namespace of that name%s", *names,
                         meant ? arena_printf(&listing->arena, "; did you mean \"%s\"?", meant) : "");
    }
    return 0;
}

int queue_listing_narrow(struct queue_listing *listing, const char *const *names, struct error *err)
{
    if (!*names)
        return 0;
    if (refuse_unknown_names(listing, names, err) < 0)
        return -1;
    uint32_t n_kept = 0, top = UINT32_MAX; /* The depth of the named Queue that the walk is under. */
    vec_for_each (each, &listing->queues) {
        struct quota_summary *summary = &(*each)->summary;
        if (summary->depth <= top)
            top = name_index(quota_summary_key(summary), names) >= 0 ? summary->depth : UINT32_MAX;
        if (top == UINT32_MAX) {
            free_jobs(*each);
            continue;
        }
        summary->depth -= top;
        listing->queues.items[n_kept++] = *each;
    }
    listing->queues.count = n_kept;
    free_jobs(&listing->no_queue);
    return 0;
}

void queue_listing_free(struct queue_listing *listing)
{
    for_each_queue (queue, listing)
        free_jobs(queue);
    vec_free(&listing->queues);
    vec_free(&listing->problems);
    arena_free(&listing->arena);
}
