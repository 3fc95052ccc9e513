#include "cli/simulate_command.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/log_record.h"
#include "base/suggest.h"
#include "cli/question.h"
#include "cli/reading.h"
#include "simulate/outcome.h"
#include "simulate/repack.h"
#include "simulate/replay/replay.h"
#include "simulate/what_if.h"
#include "snapshot/device_claims.h"
#include "snapshot/live_workloads.h"
#include "snapshot/resource_quotas.h"
#include "snapshot/terminal.h"

enum format {
    FORMAT_TEXT,
    FORMAT_WIDE,
    FORMAT_JSON,
    FORMAT_HTML
};

enum {
    MOST_STRATEGIES = 8
};

struct options {
    struct reading_options reading;
    struct flag_value from_cluster, drain, add_nodes, repack, fill, replay, compare, output;
    struct flag_value force, delete_emptydir_data, disable_eviction;
};

struct simulation {
    struct reading reading;
    struct scenario scenario;
    struct recipe filler;
    struct outcome outcomes[MOST_STRATEGIES];
    struct replay replays[MOST_STRATEGIES];
    size_t count;
    added_nodes added;
    struct snapshot unchanged; /* For --repack: the cluster before any what-if, */
    struct outcome today;      /* and its figures. */
    struct text question, warnings;
};

#define INTO(member) .offset = offsetof(struct options, member)

static const struct flag what_if_flags[] = {
    { "from-cluster", FLAG_SWITCH, NULL, "Start from the live cluster, and add any files to it.", INTO(from_cluster) },
    { "drain", FLAG_TEXT, "NODE|SELECTOR", "Cordon these nodes and place their pods elsewhere. May be repeated.",
      INTO(drain), .least = 1 },
    { "force", FLAG_SWITCH, NULL, "Let --drain delete pods that have no controller.", INTO(force) },
    { "delete-emptydir-data", FLAG_SWITCH, NULL, "Let --drain move pods that have emptyDir volumes.",
      INTO(delete_emptydir_data) },
    { "disable-eviction", FLAG_SWITCH, NULL, "Let --drain pass over PodDisruptionBudgets.", INTO(disable_eviction) },
    { "add-nodes", FLAG_TEXT, "NODE=N", "Add N new nodes like this one. May be repeated.", INTO(add_nodes),
      .least = 1 },
    { "repack", FLAG_SWITCH, NULL, "Place every pod afresh, other than DaemonSet pods and static pods.", INTO(repack) },
    { "fill", FLAG_TEXT, "FILE", "Then count how many more of this pod or workload's pods fit.", INTO(fill),
      .least = 1 },
    { "replay", FLAG_SWITCH, NULL, "Play the jobs over time, from their creation times and berth/run-time.",
      INTO(replay) },
    { "compare", FLAG_TEXT, "NAME,NAME", "Run each of these strategies, and show them side by side.", INTO(compare),
      .least = 1 },
    { 0 },
};

static const char *const formats[] = { "text", "wide", "json", "html", NULL };

static const struct flag report_flags[] = {
    { "output", FLAG_CHOICE, "FORMAT", "text (the default), wide, json or html.", INTO(output), .letter = 'o',
      .choices = formats },
    { 0 },
};

static void simulation_free(struct simulation *simulation)
{
    for (size_t i = 0; i < simulation->count; i++) {
        arena_free(&simulation->outcomes[i].arena);
        arena_free(&simulation->replays[i].arena);
    }
    log_record_warnings(NULL);
    text_free(&simulation->question);
    text_free(&simulation->warnings);
    arena_free(&simulation->today.arena);
    snapshot_free(&simulation->unchanged);
    vec_free(&simulation->added);
    drain_free(&simulation->scenario.drain);
    map_free(&simulation->scenario.origins);
    reading_free(&simulation->reading);
}

static int list_strategies(struct simulation *simulation, const struct options *options, struct arena *arena,
                           struct error *err)
{
    const struct common_options *common = &options->reading.common;
    if (!options->compare.given) {
        simulation->outcomes[simulation->count++].strategy =
            string_or(common->strategy.text, common->config.given ? "configured" : "default");
        return 0;
    }
    if (common->strategy.given)
        return error_set(err, "give --compare or --strategy, not both");
    for (char *rest = arena_strdup(arena, options->compare.text); rest;) {
        const char *name = strsep(&rest, ",");
        name += strspn(name, " ");
        if (name_index(name, config_strategies) < 0)
            return error_set(err, "invalid strategy \"%.100s\" for --compare: %s", name,
                             suggest(name, config_strategies).text);
        if (simulation->count == MOST_STRATEGIES)
            return error_set(err, "--compare takes %d strategies at most", MOST_STRATEGIES);
        simulation->outcomes[simulation->count++].strategy = name;
    }
    return 0;
}

/* Its pod is not created, but whatever else the file holds is, such as a PriorityClass. */
static int read_filler(struct simulation *simulation, const char *path, struct error *err)
{
    struct manifests *manifests = &simulation->reading.manifests;
    struct manifests own = { .snapshot = manifests->snapshot,
                             .ns = manifests->ns,
                             .keeps_pods_as_recipes = true,
                             .validation = manifests->validation };
    int status = manifests_read(&own, path, err);
    if (status == 0 &&
        (own.recipes.count != 1 || own.recipes.items[0].kind == OWNER_DAEMON_SET || own.recipes.items[0].source.name))
        status = error_set(err, "%s: --fill needs exactly one Pod, Deployment, ReplicaSet, StatefulSet or Job", path);
    if (status == 0) {
        simulation->filler = own.recipes.items[0];
        simulation->scenario.filler = &simulation->filler;
        vec_for_each (claim, &own.claims)
            vec_push(&manifests->claims, *claim);
        arena_adopt(&manifests->arena, &own.arena);
    }
    manifests_free(&own);
    return status;
}

static void warn_of_missing_nodes(const struct snapshot *snapshot)
{
    if (snapshot->objects[KIND_NODE].count == 0) {
        log_warning("The input has no nodes; add the output of kubectl get nodes -o yaml, or --from-cluster");
        return;
    }
    snapshot_for_each (struct pod, pod, snapshot, KIND_POD) {
        if (pod->node_name && !pod->finished && !snapshot_find(snapshot, KIND_NODE, NULL, pod->node_name)) {
            log_warning("Some pods name a node that is not in the input, and are left there",
                        LOG_TEXT("pod", pod->meta.name), LOG_TEXT("node", pod->node_name));
            return;
        }
    }
}

static blocker_set overridden_blockers(const struct options *options)
{
    return (options->force.on ? BLOCKER_BIT(BLOCKER_NO_CONTROLLER) : 0) |
           (options->delete_emptydir_data.on ? BLOCKER_BIT(BLOCKER_EMPTY_DIR) : 0) |
           (options->disable_eviction.on ? BLOCKER_BIT(BLOCKER_BUDGET) : 0);
}

/* A pod without a uid has only just been made, but one that names its node stands for a pod that runs today. */
static void observe_today(struct simulation *simulation)
{
    struct snapshot *unchanged = &simulation->unchanged;
    snapshot_for_each (struct pod, pod, &simulation->reading.snapshot, KIND_POD)
        if (pod->node_name && !snapshot_find(unchanged, KIND_POD, pod->meta.ns, pod->meta.name))
            snapshot_put(unchanged, object_ref(pod));
    simulation->today.strategy = "today";
    outcome_observe(&simulation->today, unchanged, simulation->reading.config);
}

/* The nodes come first, so that their DaemonSet pods are counted before any pod is made. */
static int expand(struct simulation *simulation, const struct options *options, struct error *err)
{
    struct snapshot *snapshot = &simulation->reading.snapshot;
    struct manifests *manifests = &simulation->reading.manifests;
    struct drain *drain = &simulation->scenario.drain;
    drain->overridden = overridden_blockers(options);
    manifests_settle(manifests);
    bool shows_today = options->repack.on && !options->replay.on;
    if (shows_today)
        what_if_copy_snapshot(&simulation->unchanged, snapshot);
    /* Draining comes first, or a selector would catch the new nodes too. */
    for (const char **each = options->drain.all; each && *each; each++)
        if (what_if_cordon(snapshot, *each, &drain->nodes, err) < 0)
            return error_wrap(err, "--drain %.100s", *each);
    for (const char **each = options->add_nodes.all; each && *each; each++)
        if (what_if_add_nodes(snapshot, *each, &simulation->added, err) < 0)
            return error_wrap(err, "--add-nodes %.100s", *each);
    if (manifests_expand(manifests, err) < 0)
        return -1;
    if (simulation->scenario.filler)
        recipe_note_limits(manifests, &simulation->filler);
    manifests_name_unjudged(manifests);
    warn_of_missing_nodes(snapshot);
    if (shows_today)
        observe_today(simulation);
    drain_run(drain, manifests, &simulation->scenario.origins);
    if (options->repack.on && options->replay.on)
        repack_displace_all(&simulation->scenario);
    snapshot_add_daemon_pods(snapshot);
    if (what_if_copy_node_pods(snapshot, &simulation->added, err) < 0)
        return error_wrap(err, "--add-nodes");
    snapshot_add_device_claims(snapshot);
    return 0;
}

static int prepare(struct simulation *simulation, const struct options *options, const char *const *operands,
                   struct error *err)
{
    struct reading *reading = &simulation->reading;
    if (!options->reading.files.given && (*operands || !options->from_cluster.on))
        return error_set(err, "give files with -f, or --from-cluster; see berth simulate --help");
    if (options->replay.on && options->fill.given)
        return error_set(err, "give --replay or --fill, not both");
    simulation->scenario.manifests = &reading->manifests;
    if (reading_start(reading, &options->reading, options->compare.given ? simulation->outcomes[0].strategy : NULL,
                      err) < 0)
        return -1;
    reading->manifests.applies = !options->replay.on;
    reading->manifests.reads_run_times = options->replay.on;
    if ((options->from_cluster.on && reading_connect(reading, &options->reading, err) < 0) ||
        (reading->live && options->drain.given && reading->manifests.applies &&
         live_read_resource_quotas(reading->live, &reading->manifests, err) < 0) ||
        reading_gather(reading, options->reading.files.all, err) < 0 || reading_gather(reading, operands, err) < 0 ||
        (options->from_cluster.on && reading->manifests.applies && reading_gather_workloads(reading, err) < 0) ||
        (options->fill.given && read_filler(simulation, options->fill.text, err) < 0))
        return -1;
    return expand(simulation, options, err);
}

static void state_question(struct text *question, const struct options *options, const char *const *operands)
{
    question_add_input(question, &options->reading, options->from_cluster.on, operands);
    question_add(question, "Drain ", options->drain.all, ".");
    if (options->drain.given && overridden_blockers(options))
        text_printf(question, "Drain with%s%s%s.\n", options->force.on ? " --force" : "",
                    options->delete_emptydir_data.on ? " --delete-emptydir-data" : "",
                    options->disable_eviction.on ? " --disable-eviction" : "");
    question_add(question, "Add copies of a node: ", options->add_nodes.all, ".");
    if (options->repack.on)
        text_add(question, "Repack: place the running pods afresh.\n");
    if (options->fill.given)
        text_printf(question, "Fill the room that is left with the pod of %s.\n", options->fill.text);
    if (options->replay.on)
        text_add(question, "Replay the jobs over time.\n");
    question_add_settings(question, &options->reading.common);
}

static void print_outcomes(const struct simulation *simulation, enum format format, const struct page_preface *preface)
{
    struct report report = { .outcomes = simulation->outcomes,
                             .count = simulation->count,
                             .manifests = &simulation->reading.manifests,
                             .lists_every_pod = format == FORMAT_WIDE,
                             .drain = &simulation->scenario.drain,
                             .today = simulation->today.strategy ? &simulation->today : NULL,
                             .preface = preface };
    (format == FORMAT_JSON   ? report_print_json
     : format == FORMAT_HTML ? report_print_html
                             : report_print)(&report, stdout);
}

/* A replay's report has no place for them. */
static void warn_of_findings(const struct drain *drain)
{
    vec_for_each (finding, &drain->findings)
        log_warning(drain_effect_title(finding->effect), LOG_TEXT("node", finding->node),
                    LOG_TEXT("cause", finding->message));
}

static void print_replays(const struct simulation *simulation, enum format format, const struct page_preface *preface)
{
    struct replay_report report = { simulation->replays, simulation->count, &simulation->reading.manifests,
                                    format == FORMAT_WIDE, preface };
    (format == FORMAT_JSON   ? replay_print_json
     : format == FORMAT_HTML ? replay_print_html
                             : replay_print)(&report, stdout);
}

static int run(const void *parsed, const char *const *operands, struct arena *arena, struct error *err)
{
    const struct options *options = parsed;
    cleanup(simulation_free) struct simulation simulation = { 0 };
    enum format format = (enum format)options->output.number;
    if (format == FORMAT_HTML)
        log_record_warnings(&simulation.warnings);
    if (list_strategies(&simulation, options, arena, err) < 0 || prepare(&simulation, options, operands, err) < 0)
        return -1;
    if (options->replay.on)
        warn_of_findings(&simulation.scenario.drain);
    if (!simulation.scenario.filler && !options->repack.on) /* These look up classes, claims and names. */
        snapshot_seal(simulation.scenario.manifests->snapshot);
    size_t n_pending = 0;
    for (struct outcome *outcome = simulation.outcomes; outcome < simulation.outcomes + simulation.count; outcome++) {
        if (outcome > simulation.outcomes) {
            config_destroy(simulation.reading.config);
            if (!(simulation.reading.config = reading_load_config(&options->reading, outcome->strategy, err)))
                return -1;
        }
        struct replay *replay = &simulation.replays[outcome - simulation.outcomes];
        int64_t started = clock_processor();
        if (options->replay.on) {
            replay_run(replay, outcome->strategy, &simulation.reading.manifests, simulation.reading.config);
            outcome->n_attempts = replay->n_attempts;
            outcome->n_pending = replay->n_unplaced_pods;
            outcome->cpu_time = clock_processor() - started;
        } else {
            (options->repack.on ? repack_simulate : outcome_simulate)(outcome, &simulation.scenario,
                                                                      simulation.reading.config);
        }
        progress_clear();
        log_detail(1, "Simulated", LOG_TEXT("strategy", outcome->strategy), LOG_NUMBER("attempts", outcome->n_attempts),
                   LOG_NUMBER("cpuMicroseconds", outcome->cpu_time));
        n_pending += outcome->n_pending;
    }
    state_question(&simulation.question, options, operands);
    struct page_preface preface = { text_string(&simulation.question), text_string(&simulation.warnings) };
    (options->replay.on ? print_replays : print_outcomes)(&simulation, format, &preface);
    return n_pending > 0 || simulation.scenario.drain.counts[DRAIN_FAILS] > 0 ? EXIT_DOES_NOT_FIT : EXIT_SUCCESS;
}

static const struct flag_group groups[] = {
    { "Input", input_flags, offsetof(struct options, reading) },
    { "What if", what_if_flags, 0 },
    { "Scheduling", policy_flags, offsetof(struct options, reading.common) },
    { "Cluster", cluster_flags, offsetof(struct options, reading.common) },
    { "Report", report_flags, 0 },
    { "Output", output_flags, offsetof(struct options, reading.common) },
    { 0 },
};

const struct command simulate_syntax = {
    .name = "simulate",
    .summary = "Place the pods of manifests or a dump, with no cluster.",
    .description =
        NAMES("Place the pods of manifests or a dump on its nodes, with no cluster, and report what comes of it.",
              "It exits with 0 if every pod is placed, 1 if not or if a drain would fail, and 2 on an error."),
    .usage = NAMES("berth simulate -f FILE... [FLAGS]", "berth simulate --from-cluster [-f FILE...] [FLAGS]"),
    .groups = groups,
};

int simulate_command(char *const *arguments)
{
    struct options options = { 0 };
    const struct reading_command command = {
        .syntax = &simulate_syntax,
        .options = &options,
        .common = &options.reading.common,
        .run = run,
    };
    return reading_run(&command, arguments);
}
