/* PodGroupAdmission: admits Volcano's PodGroups while their Queue can promise their minResources. Coscheduling places
 * no pod of the others. Nothing is stored but the groups' phases.
 *
 * A change marks the groups that it concerns. Those that wait are all checked again only if it may have made room. */
#include <sys/param.h>

#include "api/priority_class.h"
#include "base/atom.h"
#include "base/text.h"
#include "framework/cycle.h"
#include "plugins/admission/ledger.h"

#define READS (KIND_BIT(KIND_VOLCANO_POD_GROUP) | KIND_BIT(KIND_QUEUE) | KIND_BIT(KIND_FINISHED_OTHER))
#define CHANGES_OF_DEVICES CHANGE_KINDS(KIND_BIT(KIND_RESOURCE_SLICE) | KIND_BIT(KIND_DEVICE_CLASS))

/* Checking all that wait is followed by a rest of about twenty times what it took, unless it took next to nothing. */
#define REST_FACTOR 20
#define NEGLIGIBLE_WORK (100 * WORK_MICROSECOND)
/* How long a group lets later ones go before it. */
#define LONGEST_OVERTAKEN (2 * MINUTE)

struct admission_args {
    bool replaces_volcano, says_whether_it_replaces, limits_to_cluster;
};

struct record {
    struct admission admission;
    struct charge charge;
    bool has_run;       /* It has had its minimum since it was admitted. */
    bool is_unpromised; /* It was admitted for having been overtaken, and has no charge until a pod is placed. */
    int64_t waits_since;
    int32_t priority; /* These two are good only while it is being checked. */
    const struct quota *queue;
    struct excess excess; /* That `obstacle` describes. Its atoms are the ledger's. */
};

struct admitter {
    struct ledger ledger;
    /* Sets of records. A charge is brought up to date only once some group has to be checked against it. */
    struct map changed, uncharged, waiting, unchecked;
    bool may_have_room, has_new_queues;
    int64_t rests_until;
};

typedef VEC(struct record *) record_list;

static const void *configure(const struct value *args, struct arena *arena, struct error *err)
{
    const struct value *replaces = value_get(args, "replaceVolcano");
    struct admission_args parsed = { .says_whether_it_replaces = replaces != NULL, .limits_to_cluster = true };
    if (value_check_keys(args, NAMES("apiVersion", "kind", "replaceVolcano", "limitToCluster"), err) < 0 ||
        value_to_bool(replaces, &parsed.replaces_volcano, err) < 0 ||
        value_to_bool(value_get(args, "limitToCluster"), &parsed.limits_to_cluster, err) < 0)
        return NULL;
    return arena_copy(arena, &parsed, sizeof(parsed));
}

static void *start(struct plugin_run *self)
{
    const struct admission_args *args = self->args;
    const char *volcano = atom_find("volcano");
    self->cache->replaces_volcano = args->says_whether_it_replaces
                                        ? args->replaces_volcano
                                        : volcano && scheduler_has_profile(self->scheduler, volcano);
    struct admitter *admitter = xmalloc(sizeof(*admitter));
    *admitter = (struct admitter){ .ledger = { self->cache, .limits_to_cluster = args->limits_to_cluster } };
    return admitter;
}

static void forget(struct admitter *admitter, struct record *record)
{
    struct map *sets[] = { &admitter->changed, &admitter->uncharged, &admitter->waiting, &admitter->unchecked };
    for (size_t i = 0; i < ARRAY_LEN(sets); i++)
        map_remove(sets[i], map_key(record));
    ledger_remove(&record->charge);
    atom_unref(record->admission.obstacle);
    free(record);
}

static void stop(void *shared)
{
    cleanup_free struct admitter *admitter = shared;
    map_for_each (struct record, record, &admitter->ledger.cache->admissions)
        forget(admitter, record);
    map_free(&admitter->ledger.cache->admissions);
    ledger_clear(&admitter->ledger);
}

/* ---- Following changes */

static void add_to(struct map *set, struct record *record)
{
    map_put(set, map_key(record), record);
}

static void mark(struct plugin_run *self, const char *ns, const char *name)
{
    struct record *record = map_get(&self->cache->admissions, name_key(ns, name));
    if (!record)
        return;
    add_to(&((struct admitter *)self->shared)->changed, record);
    scheduler_set_timer(self, 0);
}

static void note_room(struct plugin_run *self)
{
    struct admitter *admitter = self->shared;
    admitter->may_have_room |= admitter->waiting.count > 0;
    if (admitter->may_have_room)
        scheduler_set_timer(self, admitter->rests_until);
}

static bool shows_running(const struct volcano_pod_group *group)
{
    return string_equals(group->status->phase, "Running") || string_equals(group->status->phase, "Unknown");
}

static bool shows_admitted(const struct volcano_pod_group *group)
{
    return shows_running(group) || string_equals(group->status->phase, "Inqueue");
}

static void follow_group(struct plugin_run *self, const struct volcano_pod_group *before,
                         const struct volcano_pod_group *after)
{
    const struct object *meta = &(after ? after : before)->base.meta;
    uint64_t key = name_key(meta->ns, meta->name);
    if (before && !(after && string_equals(before->base.meta.uid, meta->uid))) {
        forget(self->shared, map_remove(&self->cache->admissions, key));
        note_room(self);
        before = NULL;
    }
    if (!after)
        return;
    if (!before)
        map_put(&self->cache->admissions, key, xcalloc(1, sizeof(struct record)));
    struct record *record = map_get(&self->cache->admissions, key);
    record->admission.group = after;
    bool has_new_terms = !before || !gang_terms_equal(&before->base.terms, &after->base.terms);
    if (before && has_new_terms)
        note_room(self);
    if (before && before->base.terms.queue != after->base.terms.queue) /* The new one has promised nothing. */
        record->admission.is_admitted = false;
    if (shows_admitted(after) && !(before && shows_admitted(before)))
        record->admission.is_admitted = true;
    record->has_run |= !before && shows_running(after);
    if (has_new_terms || !string_equals(before->status->phase, after->status->phase))
        mark(self, meta->ns, meta->name);
}

static void follow_member(struct plugin_run *self, const struct object *member)
{
    const char *group = volcano_group_name_of(member);
    if (group)
        mark(self, member->ns, group);
}

static bool bears_on_all(const struct change *change)
{
    if (change->what == CHANGE_OBJECT(KIND_QUEUE)) /* Without either, the kind has become readable. */
        return change->before == change->after || !queue_terms_equal((const struct volcano_queue *)change->before,
                                                                     (const struct volcano_queue *)change->after);
    return change->what == CHANGE_TOOK_OVER ||
           (change->what == CHANGE_OBJECT(KIND_ELASTIC_QUOTA) && (!change->before || !change->after));
}

static void observe(struct plugin_run *self, const struct change *change)
{
    struct admitter *admitter = self->shared;
    if (change->what == CHANGE_OBJECT(KIND_VOLCANO_POD_GROUP)) {
        if (change->before || change->after)
            follow_group(self, (const struct volcano_pod_group *)change->before,
                         (const struct volcano_pod_group *)change->after);
    } else if (bears_on_all(change)) {
        admitter->has_new_queues = true;
        scheduler_set_timer(self, 0);
    } else if (self->cache->admissions.count == 0 || change->is_nominee || (change->what & CHANGES_OF_QUOTAS)) {
        return;
    } else if (change->what & (CHANGES_OF_NODES | CHANGES_OF_DEVICES | CHANGE_OBJECT(KIND_PRIORITY_CLASS))) {
        note_room(self);
    } else {
        follow_member(self, change->before);
        follow_member(self, change->after);
        /* What was only promised cannot be taken back, but a member's room may be. */
        if (change->what == CHANGE_POD_PLACED ? pod_membership(change->pod_after) != NULL
                                              : change->what != CHANGE_MEMBERSHIP)
            note_room(self);
    }
}

/* ---- Deciding */

static const struct gang *gang_of_group(const struct cache *cache, const struct volcano_pod_group *group)
{
    return cache_find_gang(cache, gang_key(group->base.meta.ns, group->base.meta.name, KIND_VOLCANO_POD_GROUP));
}

/* It takes over `obstacle`. */
static void conclude(struct plugin_run *self, struct record *record, struct admission wanted)
{
    struct admitter *admitter = self->shared;
    struct admission before = record->admission;
    record->admission = wanted;
    atom_unref(before.obstacle);
    const struct gang *gang = gang_of_group(self->cache, wanted.group);
    if (gang && before.obstacle && before.obstacle != wanted.obstacle)
        map_for_each (struct pod_info, member, &gang->members)
            scheduler_wake_pod(self->scheduler, member);
    if (!wanted.obstacle) {
        map_remove(&admitter->waiting, map_key(record));
        record->excess = (struct excess){ 0 };
    }
    if (before.obstacle != wanted.obstacle || before.is_admitted != wanted.is_admitted ||
        before.is_ours != wanted.is_ours)
        cache_announce_admission(self->cache, &record->admission);
}

static bool is_ours(const struct plugin_run *self, const struct record *record, struct group_progress progress)
{
    if (progress.gang) {
        map_for_each (const struct pod_info, member, &progress.gang->members)
            if (member->pending || scheduler_has_profile(self->scheduler, member->pod->common->scheduler_name))
                return true;
        return false;
    }
    const struct object *meta = &record->admission.group->base.meta;
    const struct map *finished =
        cache_find_group(self->cache, KIND_FINISHED_OTHER, gang_key(meta->ns, meta->name, meta->kind));
    map_for_each (const struct finished_member, member, finished)
        if (scheduler_has_profile(self->scheduler, member->scheduler_name))
            return true;
    return finished->count == 0 && self->cache->replaces_volcano;
}

/* Settles all that does not depend on other groups. */
static void review(struct plugin_run *self, struct record *record)
{
    struct admitter *admitter = self->shared;
    const struct volcano_pod_group *group = record->admission.group;
    struct group_progress progress = cache_group_progress(self->cache, group);
    struct admission wanted = { group, .is_ours = is_ours(self, record, progress) };
    bool decides = wanted.is_ours && !scheduler_is_standby(self->scheduler);
    bool has_placed = progress.gang && progress.gang->root.n_placed > 0;
    /* One that has lost all its pods takes its turn again. */
    bool is_still_admitted = decides ? record->admission.is_admitted && !record->has_run : shows_admitted(group);
    wanted.is_admitted = !progress.is_completed && (has_placed || is_still_admitted);
    record->has_run = has_placed && (record->has_run || gang_shortfall(progress.gang) == 0);
    record->is_unpromised &= wanted.is_admitted && !has_placed;
    if (record->admission.is_admitted && !wanted.is_admitted)
        note_room(self);
    add_to(&admitter->uncharged, record);
    if (decides && !wanted.is_admitted && !progress.is_completed) {
        wanted.obstacle = atom_ref(record->admission.obstacle);
        wanted.lacks_nodes = record->admission.lacks_nodes;
        add_to(&admitter->unchecked, record);
    } else {
        map_remove(&admitter->unchecked, map_key(record));
    }
    conclude(self, record, wanted);
}

/* As for its pods, a namespace's ElasticQuota says more than the default Queue. */
static bool is_in_a_queue(const struct cache *cache, const struct volcano_pod_group *group)
{
    return !cache_find_quota(cache, group->base.meta.ns) || !string_equals(group->base.terms.queue, DEFAULT_QUEUE);
}

static void update_charges(struct admitter *admitter)
{
    map_for_each (struct record, record, &admitter->uncharged) {
        if (record->admission.is_admitted && !record->is_unpromised &&
            is_in_a_queue(admitter->ledger.cache, record->admission.group))
            ledger_charge(&admitter->ledger, &record->charge, record->admission.group);
        else
            ledger_remove(&record->charge);
    }
    map_free(&admitter->uncharged);
}

static const char *problem_with_queue(const struct plugin_run *self, const char *name, struct arena *arena)
{
    const struct quota *queue = cache_find_queue(self->cache, name);
    const char *unread = queue && queue->queue ? NULL : scheduler_view_problem(self->scheduler, KIND_QUEUE);
    struct quota named = { .parent = (struct quota *)cache_root_queue(self->cache), .name = name };
    struct quota implied_root = { .name = ROOT_QUEUE };
    named.parent = named.parent ? named.parent : &implied_root;
    return unread ? unread : queue_problem(queue ? queue : &named, true, arena);
}

static bool is_same_excess(struct excess a, struct excess b)
{
    return a.resource == b.resource && a.limit == b.limit && a.queue == b.queue && a.wanted == b.wanted &&
           a.amount == b.amount;
}

/* If it must wait, it is told why. */
static bool can_be_admitted(struct plugin_run *self, struct record *record)
{
    struct admitter *admitter = self->shared;
    const struct volcano_pod_group *group = record->admission.group;
    if (!is_in_a_queue(self->cache, group))
        return true;
    cleanup_arena struct arena arena = { 0 };
    const char *problem = problem_with_queue(self, group->base.terms.queue, &arena);
    struct excess excess = { 0 };
    self->cache->work += 20;
    if (!problem && group->base.terms.room.count > 0) {
        update_charges(admitter);
        excess = ledger_check(&admitter->ledger, group, record->priority);
    }
    if (!problem && !excess.resource)
        return true;
    if (!problem && is_same_excess(excess, record->excess))
        return false;
    record->excess = excess;
    if (!record->admission.obstacle)
        record->waits_since = scheduler_now(self->scheduler);
    add_to(&admitter->waiting, record);
    const char *obstacle =
        arena_printf(&arena, "it is not admitted, because %s", problem ? problem : excess_describe(excess, &arena));
    conclude(self, record,
             (struct admission){ group, .is_ours = true, .obstacle = atom_get(obstacle),
                                 .lacks_nodes = !problem && excess.limit != PAST_CAPABILITY });
    return false;
}

/* That of its PriorityClass, or else of its pod with the highest. */
static int32_t priority_of(struct cache *cache, const struct volcano_pod_group *group)
{
    const char *name = group->base.terms.priority_class;
    const struct priority_class *class = name ? cache_find_object(cache, KIND_PRIORITY_CLASS, NULL, name) : NULL;
    const struct gang *gang = class ? NULL : gang_of_group(cache, group);
    if (!gang)
        return class ? class->value : 0;
    int32_t highest = INT32_MIN;
    map_for_each (const struct pod_info, member, &gang->members)
        highest = MAX(highest, member->pod->priority);
    cache->work += gang->members.count;
    return highest;
}

static int compare_records(const void *first, const void *second)
{
    const struct record *a = *(struct record *const *)first, *b = *(struct record *const *)second;
    const struct object *one = &a->admission.group->base.meta, *other = &b->admission.group->base.meta;
    int by_turn = quota_compare_turns(a->queue, b->queue);
    if (by_turn != 0)
        return by_turn;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    if (one->created != other->created)
        return one->created < other->created ? -1 : 1;
    return one->ns != other->ns ? strcmp(one->ns, other->ns) : strcmp(one->name, other->name);
}

static void admit(struct plugin_run *self, struct record *record)
{
    conclude(self, record, (struct admission){ record->admission.group, .is_ours = true, .is_admitted = true });
    add_to(&((struct admitter *)self->shared)->uncharged, record);
}

/* Small groups could take each bit of room that frees up, for ever. Only pods can hold room, so a group that they
 * overtake is allowed to have pods. A promise to it would keep its Queue idle without bound, and rule out backfill. */
static void admit_overtaken(struct plugin_run *self, const struct map *last_by_queue)
{
    struct admitter *admitter = self->shared;
    record_list overtaken = { 0 };
    self->cache->work += 2 * (int64_t)admitter->waiting.count;
    map_for_each (struct record, record, &admitter->waiting) {
        struct record *last = map_get(last_by_queue, map_key(record->admission.group->base.terms.queue));
        bool could_fit = record->excess.resource && record->excess.wanted <= record->excess.amount;
        if (!last || !could_fit || scheduler_now(self->scheduler) - record->waits_since < LONGEST_OVERTAKEN)
            continue;
        record->queue = last->queue;
        record->priority = priority_of(self->cache, record->admission.group);
        if (compare_records(&record, &last) < 0)
            vec_push(&overtaken, record);
    }
    vec_sort(&overtaken, compare_records);
    vec_for_each (each, &overtaken) {
        (*each)->is_unpromised = true;
        admit(self, *each);
    }
    vec_free(&overtaken);
}

/* An admission only takes room, so those that fail before any is made need no turn. */
static void admit_in_turn(struct plugin_run *self)
{
    struct admitter *admitter = self->shared;
    record_list candidates = { 0 };
    /* For a Queue that has neither an object nor a pod. */
    struct quota idle = { .parent = (struct quota *)cache_root_queue(self->cache), .is_queue = true };
    admitter->ledger.round++;
    map_for_each (struct record, record, &admitter->unchecked) {
        record->priority = priority_of(self->cache, record->admission.group);
        record->queue = cache_find_queue(self->cache, record->admission.group->base.terms.queue);
        record->queue = record->queue ? record->queue : &idle;
        if (can_be_admitted(self, record))
            vec_push(&candidates, record);
    }
    map_free(&admitter->unchecked);
    vec_sort(&candidates, compare_records);
    cleanup(map_free) struct map last_by_queue = { 0 };
    vec_for_each (each, &candidates) {
        if (!can_be_admitted(self, *each))
            continue;
        admit(self, *each);
        map_put(&last_by_queue, map_key((*each)->admission.group->base.terms.queue), *each);
    }
    if (last_by_queue.count > 0)
        admit_overtaken(self, &last_by_queue);
    vec_free(&candidates);
}

static void start_afresh(struct admitter *admitter)
{
    map_for_each (struct record, record, &admitter->ledger.cache->admissions) {
        ledger_remove(&record->charge);
        record->excess = (struct excess){ 0 };
        add_to(&admitter->changed, record);
    }
    ledger_clear(&admitter->ledger);
    admitter->has_new_queues = false;
}

static void on_timer(struct plugin_run *self)
{
    struct admitter *admitter = self->shared;
    if (admitter->has_new_queues)
        start_afresh(admitter);
    map_for_each (struct record, record, &admitter->changed)
        review(self, record);
    map_free(&admitter->changed);

    /* A newcomer does not wait for the rest to end, and must not get room before those that waited for it. */
    int64_t now = scheduler_now(self->scheduler), work = self->cache->work;
    bool checks_all = admitter->may_have_room && (now >= admitter->rests_until || admitter->unchecked.count > 0);
    if (checks_all)
        map_for_each (struct record, record, &admitter->waiting)
            add_to(&admitter->unchecked, record);
    admit_in_turn(self);
    work = self->cache->work - work;
    if (checks_all) {
        int64_t rest = work > NEGLIGIBLE_WORK ? REST_FACTOR * work / WORK_MICROSECOND : 0;
        admitter->rests_until = now + MIN(rest, scheduler_waits(self->scheduler)->longest_rest);
        admitter->may_have_room = false;
    } else if (admitter->may_have_room) {
        scheduler_set_timer(self, admitter->rests_until);
    }
}

const struct plugin pod_group_admission_plugin = {
    .name = "PodGroupAdmission",
    .is_background = true,
    .reads = READS,
    .configure = configure,
    .start = start,
    .stop = stop,
    .observes = CHANGE_KINDS(READS) | CHANGE_OBJECT(KIND_ELASTIC_QUOTA) | CHANGES_OF_NODES | CHANGES_OF_DEVICES |
                CHANGE_TOOK_OVER | CHANGE_MEMBERSHIP | CHANGE_POD_PLACED | CHANGE_POD_REMOVED | CHANGE_POD_REQUESTS |
                CHANGE_POD_TERMINATING | CHANGE_OBJECT(KIND_PRIORITY_CLASS),
    .observe = observe,
    .on_timer = on_timer,
};
