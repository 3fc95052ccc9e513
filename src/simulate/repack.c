/* A pod that finds no room is left on its present node, and the others are scheduled again around it. Pods that stay
 * are a part of today's placement, so they always fit, and at worst all of them stay. */
#include "simulate/repack.h"

#include "api/signature.h"
#include "simulate/what_if.h"
#include "snapshot/device_claims.h"

/* Each round is a whole simulation. In the later ones, pods that are like a stranded one stay too. */
enum {
    ROUNDS_BY_POD = 4,
    MOST_ROUNDS = 12
};

struct repack {
    const struct scenario *scenario;
    struct map kept_pods;       /* Two sets: of the scenario's pods, */
    struct map kept_signatures; /* and of their signatures. */
    bool keeps_all;
};

static uint64_t signature_of(const struct pod *pod)
{
    return pod_signature(pod, SIGNATURE_REQUESTS | SIGNATURE_RULES);
}

/* What a drain has left on its nodes cannot be moved. */
static bool may_move(const struct scenario *scenario, const struct pod *pod)
{
    return pod->node_name && !map_get(&scenario->drain.nodes, map_key(pod->node_name));
}

static enum pod_fate fate_of(const struct pod *pod, const void *context)
{
    const struct repack *repack = context;
    bool is_kept = repack->keeps_all || map_get(&repack->kept_pods, map_key(pod)) ||
                   map_get(&repack->kept_signatures, signature_of(pod));
    return may_move(repack->scenario, pod) && (pod->meta.deleting || !is_kept) ? POD_MOVES_TO_FREE_ROOM : POD_STAYS;
}

static void release_snapshot(const void *snapshot)
{
    snapshot_free((struct snapshot *)snapshot);
}

static void run_round(struct outcome *outcome, const struct repack *repack, const struct recipe *filler,
                      const struct config *config)
{
    arena_free(&outcome->arena);
    *outcome = (struct outcome){ .strategy = outcome->strategy };
    struct scenario round = *repack->scenario;
    round.filler = filler;
    round.origins = (struct map){ 0 };
    map_copy(&round.origins, &repack->scenario->origins);
    struct snapshot *original = round.manifests->snapshot, *copy = arena_new(&outcome->arena, struct snapshot);
    what_if_copy_snapshot(copy, original);
    arena_defer(&outcome->arena, release_snapshot, copy);
    what_if_displace(copy, fate_of, repack, &round.origins, &outcome->arena);
    snapshot_add_device_claims(copy);
    round.manifests->snapshot = copy;
    outcome_simulate(outcome, &round, config);
    round.manifests->snapshot = original;
    map_free(&round.origins);
}

/* False if no pod that had a node is pending. */
static bool keep_stranded(struct repack *repack, const struct outcome *outcome, int round)
{
    bool is_any_stranded = false;
    size_t n_kept = repack->kept_pods.count;
    for (const struct pod_outcome *each = outcome->pods; each < outcome->pods + outcome->n_pods; each++) {
        if (each->node || !each->previous)
            continue;
        is_any_stranded = true;
        const struct pod *pod =
            snapshot_find(repack->scenario->manifests->snapshot, KIND_POD, each->pod->meta.ns, each->pod->meta.name);
        if (!pod || !may_move(repack->scenario, pod))
            continue;
        map_put(&repack->kept_pods, map_key(pod), repack);
        if (round >= ROUNDS_BY_POD)
            map_put(&repack->kept_signatures, signature_of(pod), repack);
    }
    repack->keeps_all = is_any_stranded && (repack->kept_pods.count == n_kept || round == MOST_ROUNDS - 1);
    return is_any_stranded;
}

static bool prefers_to_be_apart(const struct pod *pod)
{
    const struct constraints *constraints = pod->constraints;
    for (size_t i = 0; i < constraints->terms[TERM_PREFERS].count; i++)
        if (constraints->terms[TERM_PREFERS].items[i].weight < 0)
            return true;
    for (size_t i = 0; i < constraints->spread.count; i++)
        if (!constraints->spread.items[i].is_hard)
            return true;
    return false;
}

void repack_simulate(struct outcome *outcome, const struct scenario *scenario, const struct config *config)
{
    struct repack repack = { .scenario = scenario };
    int round = 0;
    do
        run_round(outcome, &repack, NULL, config);
    while (!repack.keeps_all && keep_stranded(&repack, outcome, ++round));
    if (scenario->filler)
        run_round(outcome, &repack, scenario->filler, config);
    for (const struct pod_outcome *each = outcome->pods; each < outcome->pods + outcome->n_pods; each++) {
        if (pod_goes_with_its_node(each->pod))
            continue;
        outcome->n_kept += !each->is_scheduled && may_move(scenario, each->pod);
        outcome->n_preferring_apart += prefers_to_be_apart(each->pod);
    }
    map_free(&repack.kept_pods);
    map_free(&repack.kept_signatures);
}

static enum pod_fate fate_in_replay(const struct pod *pod, const void *scenario)
{
    return may_move(scenario, pod) ? POD_MOVES : POD_STAYS;
}

void repack_displace_all(struct scenario *scenario)
{
    what_if_displace(scenario->manifests->snapshot, fate_in_replay, scenario, &scenario->origins,
                     &scenario->manifests->arena);
}
