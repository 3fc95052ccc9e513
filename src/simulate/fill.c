/* Counting how many more of one pod fit. The copies preempt nobody, or the count would not be of free room. */
#include <sys/param.h>

#include "framework/diagnosis.h"
#include "simulate/outcome.h"
#include "snapshot/device_claims.h"
#include "snapshot/terminal.h"

struct filling {
    const struct scenario *scenario;
    struct arena scratch;
    int64_t number;
    size_t gang_size;           /* 0 unless the copies come in gangs. */
    const struct object *group; /* NULL if the pods' labels give the terms. */
};

static Pod *make_message(struct filling *filling, struct snapshot *made)
{
    arena_reset(&filling->scratch);
    Pod *message = manifests_make_pod(filling->scenario->manifests, filling->scenario->filler, &filling->number, made,
                                      &filling->scratch);
    message->spec->node_name = NULL;
    message->spec->preemption_policy = "Never";
    message->metadata->deletion_timestamp = NULL;
    message->status = status_with_claims_only(message->status, &filling->scratch);
    return message;
}

static struct pod *convert(struct filling *filling, const Pod *message)
{
    struct error err;
    return (struct pod *)object_from_message(KIND_POD, message, &filling->scratch, &err);
}

static void find_terms(struct filling *filling, const struct cache *cache)
{
    cleanup(snapshot_free) struct snapshot unused = { 0 };
    struct pod *sample = convert(filling, make_message(filling, &unused));
    const struct membership *membership = pod_membership(sample);
    if (membership) {
        filling->group = cache_find_object(cache, membership->kind, sample->meta.ns, membership->object);
        const struct gang_terms *terms = gang_terms_in(filling->group, membership->part);
        terms = terms && terms->minimum > 0 ? terms : &membership->terms;
        /* Copies stand in for the members that are to come, unless room is kept for those. */
        filling->gang_size = MAX(terms->minimum, terms->room.count > 0 ? 0 : terms->size);
    }
    filling->number = 0;
    object_unref(sample);
}

static void copy_group(const struct object *model, const char *name, struct snapshot *made, struct arena *scratch)
{
    struct error err;
    ObjectMeta meta = { .name = (char *)name, .namespace_ = (char *)model->ns };
    void *message = message_create(kind_info(model->kind)->message, scratch);
    memcpy((char *)message + offsetof(AnyObject, metadata), &(ObjectMeta *){ &meta }, sizeof(ObjectMeta *));
    struct object *copy = object_from_message(model->kind, message, scratch, &err);
    arena_defer(object_arena(copy), object_unref, object_ref(model));
    ((struct gang_object *)copy)->terms = *gang_terms_in(model, NULL);
    snapshot_put(made, copy);
}

/* It keeps its labels, which its own affinity may select. */
static void move_to_own_gang(struct filling *filling, struct pod *copy, Pod *message, size_t round,
                             struct snapshot *made)
{
    const char *suffix = arena_printf(&filling->scratch, " (copy %zu)", round);
    membership_move(message, suffix, &filling->scratch);
    struct pod *renamed = convert(filling, message);
    const struct constraints *original = copy->constraints;
    copy->constraints = renamed->constraints;
    renamed->constraints = original;
    object_unref(renamed);
    const char *name = pod_membership(copy)->object;
    if (filling->group && name != filling->group->name && made->objects[filling->group->kind].count == 0)
        copy_group(filling->group, name, made, &filling->scratch);
}

/* NULL if all were placed. */
static const char *why_not_placed(const struct snapshot *made, const struct sandbox *sandbox, struct arena *arena)
{
    snapshot_for_each (struct pod, copy, made, KIND_POD) {
        const struct pod_info *entry = cache_find_pod(sandbox->cache, copy->meta.uid);
        if (entry && entry->node)
            continue;
        struct refusal refusal = entry ? scheduler_pending_refusal(entry) : (struct refusal){ 0 };
        if (refusal.preemption && !sandbox_missing_template(sandbox, copy, arena)) /* Copies are not to evict. */
            return arena_strdup(arena, refusal.cause);
        return arena_strdup(arena, entry ? outcome_why_pending(entry, sandbox, arena) : "it was preempted");
    }
    return NULL;
}

void outcome_fill(struct outcome *outcome, const struct scenario *scenario, struct applying *applying)
{
    struct sandbox *sandbox = applying->sandbox;
    struct filling filling = { .scenario = scenario };
    find_terms(&filling, sandbox->cache);
    outcome->filler = arena_printf(&outcome->arena, "%s/%s", scenario->filler->ns, scenario->filler->name);
    outcome->fill_gang_size = filling.gang_size;
    size_t step = MAX(filling.gang_size, 1);
    int64_t room = snapshot_size_room((struct snapshot_size){ 0 }, recipe_pod_size(scenario->filler));
    size_t most = (size_t)MIN(room, MOST_FILL);
    while (!outcome->fill_message && outcome->n_filled + step <= most) {
        cleanup(snapshot_free) struct snapshot made = { 0 };
        for (size_t i = 0; i < step; i++) {
            Pod *message = make_message(&filling, &made);
            struct pod *copy = convert(&filling, message);
            if (filling.gang_size > 0)
                move_to_own_gang(&filling, copy, message, outcome->n_filled / step + 1, &made);
            snapshot_put(&made, &copy->meta);
            if (!outcome->fill_message)
                outcome->fill_message = quota_usage_admit(&applying->usage, copy, scenario->filler, &outcome->arena);
        }
        if (outcome->fill_message)
            break;
        snapshot_load(&made, sandbox);
        sandbox_run(sandbox, progress_scheduling);
        outcome->fill_message = why_not_placed(&made, sandbox, &outcome->arena);
        outcome->n_filled += outcome->fill_message ? 0 : step;
    }
    outcome->fill_message = string_or(outcome->fill_message, "the count stops at its limit");
    arena_free(&filling.scratch);
}
