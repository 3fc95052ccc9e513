#include "cli/shrink_command.h"

#include <time.h>

#include "base/atom.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/log_record.h"
#include "cli/question.h"
#include "cli/reading.h"
#include "shrink/prices.h"
#include "shrink/report.h"
#include "snapshot/device_claims.h"
#include "snapshot/live_workloads.h"
#include "snapshot/resource_quotas.h"
#include "snapshot/terminal.h"

struct options {
    struct reading_options reading;
    struct flag_value from_cluster, candidates, spare, max_moves, prices, delete_emptydir_data, output;
};

enum format {
    FORMAT_TEXT,
    FORMAT_WIDE,
    FORMAT_JSON,
    FORMAT_HTML
};

#define INTO(member) .offset = offsetof(struct options, member)

static const struct flag plan_flags[] = {
    { "from-cluster", FLAG_SWITCH, NULL, "Read the cluster too, and add the files of -f to it.", INTO(from_cluster) },
    { "candidates", FLAG_TEXT, "SELECTOR", "Only the nodes with these labels may go. Others may still take pods.",
      INTO(candidates), .least = 1 },
    { "spare", FLAG_INTEGER, "PERCENT", "Keep this much of each resource free on the nodes that stay (default 0).",
      INTO(spare), .most = 100 },
    { "max-moves", FLAG_INTEGER, "N", "Move this many pods at most.", INTO(max_moves), .most = INT32_MAX },
    { "prices", FLAG_TEXT, "FILE", "A map from instance types to their prices, in YAML or JSON.", INTO(prices),
      .least = 1 },
    { "delete-emptydir-data", FLAG_SWITCH, NULL, "Also move pods that would lose the data in an emptyDir volume.",
      INTO(delete_emptydir_data) },
    { 0 },
};

static const char *const formats[] = { "text", "wide", "json", "html", NULL };

static const struct flag report_flags[] = {
    { "output", FLAG_CHOICE, "FORMAT", "text (the default), wide for every node, json or html.", INTO(output),
      .letter = 'o', .choices = formats },
    { 0 },
};

static int read_cluster(struct reading *reading, const struct options *options, const char *const *operands,
                        struct error *err)
{
    const char *const *files = options->reading.files.all;
    if (*operands && !files)
        return error_set(err, "unexpected argument \"%.100s\"; give files with -f", *operands);
    if (reading_start(reading, &options->reading, NULL, err) < 0 ||
        ((!files || options->from_cluster.on) && reading_connect(reading, &options->reading, err) < 0))
        return -1;
    reading->manifests.moves_pods = true;
    if ((reading->live && live_read_resource_quotas(reading->live, &reading->manifests, err) < 0) ||
        reading_gather(reading, files, err) < 0 || reading_gather(reading, operands, err) < 0)
        return -1;
    const char *problem = reading->snapshot.problems[KIND_DISRUPTION_BUDGET];
    if (problem)
        return error_set(err, "no plan is safe without the PodDisruptionBudgets: %s", problem);
    manifests_settle(&reading->manifests);
    if (manifests_expand(&reading->manifests, err) < 0)
        return -1;
    snapshot_add_device_claims(&reading->snapshot);
    return 0;
}

/* A plan starts from today's placement, so pending pods get only the room that is free. */
static void forbid_preemption(struct snapshot *snapshot)
{
    snapshot_for_each (struct pod, pod, snapshot, KIND_POD) {
        if (pod->node_name || pod->finished || pod->meta.deleting)
            continue;
        struct pod *clone = pod_clone(pod, NULL);
        clone->never_preempts = clone->has_preemption_policy = true;
        struct pod_common common = *clone->common;
        common.nominated_node = pod->common->nominated_node;
        pod_set_common(clone, &common);
        snapshot_put(snapshot, &clone->meta);
    }
}

static blocker_set find_quota_blockers(const void *usage, const struct pod *pod)
{
    return pod->node_name && quota_usage_refuses_replacement(usage, pod) ? BLOCKER_BIT(BLOCKER_RESOURCE_QUOTA) : 0;
}

static int make_rules(struct move_rules *rules, const struct options *options, const struct sandbox *sandbox,
                      struct arena *arena, struct error *err)
{
    const struct cache *cache = sandbox->cache;
    *rules = (struct move_rules){ scheduler_pool_nodes(sandbox->scheduler, arena),
                                  cache->nodes,
                                  .swap_work = 5 * WORK_SECOND,
                                  .is_for_report = true,
                                  .spare = (double)options->spare.number / 100,
                                  .most_moves = options->max_moves.given ? (size_t)options->max_moves.number : SIZE_MAX,
                                  .lifted = options->delete_emptydir_data.on ? BLOCKER_BIT(BLOCKER_EMPTY_DIR) : 0 };
    if (options->candidates.given) {
        const struct selector *selector = selector_parse(options->candidates.text, arena, err);
        if (!selector)
            return error_wrap(err, "--candidates %.100s", options->candidates.text);
        cache_narrow_to_labels(cache, selector, rules->candidates, arena);
        if (bitset_is_empty(rules->candidates))
            return error_set(err, "--candidates %.100s: no node has such labels", options->candidates.text);
    }
    if (options->prices.given && !(rules->prices = prices_read(cache, options->prices.text, arena, err)))
        return -1;
    return 0;
}

static void print_page(const struct shrink_report *report, const struct options *options, const char *const *operands,
                       const char *warnings)
{
    cleanup_text struct text question = { 0 };
    question_add_input(&question, &options->reading, options->from_cluster.on || !options->reading.files.given,
                       operands);
    if (options->candidates.given)
        text_printf(&question, "Only the nodes with %s may go.\n", options->candidates.text);
    if (options->spare.given)
        text_printf(&question, "Keep %d%% of each resource free.\n", (int)options->spare.number);
    if (options->max_moves.given)
        text_printf(&question, "Move " COUNT_FORMAT " at most.\n", COUNT((size_t)options->max_moves.number, "pod"));
    if (options->delete_emptydir_data.on)
        text_add(&question, "Pods may lose the data in their emptyDir volumes.\n");
    if (options->prices.given)
        text_printf(&question, "Take prices from %s.\n", options->prices.text);
    question_add_settings(&question, &options->reading.common);
    shrink_report_print_html(report, &(struct page_preface){ text_string(&question), warnings }, stdout);
}

static void stop_recording(struct text *warnings)
{
    log_record_warnings(NULL);
    text_free(warnings);
}

static int run(const void *parsed, const char *const *operands, struct arena *arena, struct error *err)
{
    const struct options *options = parsed;
    cleanup(reading_free) struct reading reading = { 0 };
    cleanup(stop_recording) struct text warnings = { 0 };
    if (options->output.number == FORMAT_HTML)
        log_record_warnings(&warnings);
    if (read_cluster(&reading, options, operands, err) < 0)
        return -1;
    if (reading.snapshot.objects[KIND_NODE].count == 0)
        return error_set(err, "the input has no nodes");
    forbid_preemption(&reading.snapshot);
    cleanup(quota_usage_free) struct quota_usage usage = quota_usage_start(&reading.manifests);
    clock_t started = clock();
    cleanup(sandbox_destroy) struct sandbox *sandbox = snapshot_open_sandbox(&reading.snapshot, reading.config);
    struct move_rules rules;
    if (make_rules(&rules, options, sandbox, arena, err) < 0)
        return -1;
    rules.further_blockers = find_quota_blockers;
    rules.context = &usage;
    sandbox_run(sandbox, progress_scheduling);
    progress_clear();
    cleanup(move_plan_free) struct move_plan plan = { 0 };
    move_plan_make(&plan, sandbox->scheduler, &rules);
    log_detail(1, "Planned", LOG_NUMBER("cpuMicroseconds", (clock() - started) * SECOND / CLOCKS_PER_SEC));
    struct shrink_report report = { sandbox->cache, rules.prices, .plan = &plan };
    shrink_report_sum(&report);
    if (options->output.number == FORMAT_JSON)
        shrink_report_print_json(&report, stdout);
    else if (options->output.number == FORMAT_HTML)
        print_page(&report, options, operands, text_string(&warnings));
    else
        shrink_report_print(&report, options->output.number == FORMAT_WIDE, stdout);
    return EXIT_SUCCESS;
}

static const struct flag_group groups[] = {
    { "Input", input_flags, offsetof(struct options, reading) },
    { "Plan", plan_flags, 0 },
    { "Scheduling", policy_flags, offsetof(struct options, reading.common) },
    { "Cluster", cluster_flags, offsetof(struct options, reading.common) },
    { "Report", report_flags, 0 },
    { "Output", output_flags, offsetof(struct options, reading.common) },
    { 0 },
};

const struct command shrink_syntax = {
    .name = "shrink",
    .summary = "Show which nodes can go, by which moves, and what that saves.",
    .description = NAMES("Show which nodes can go, which pods would move where, and why each other node stays.",
                         "It only reads: the cluster, or else the files of -f. It exits with 0, or 2 on an error."),
    .usage = NAMES("berth shrink [FLAGS]", "berth shrink -f FILE... [FLAGS]"),
    .groups = groups,
};

int shrink_command(char *const *arguments)
{
    struct options options = { 0 };
    const struct reading_command command = {
        .syntax = &shrink_syntax,
        .options = &options,
        .common = &options.reading.common,
        .run = run,
    };
    return reading_run(&command, arguments);
}
