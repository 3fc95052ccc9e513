#include "cli/queue_command.h"

#include "cli/reading.h"
#include "queue_report/listing.h"
#include "snapshot/device_claims.h"
#include "snapshot/terminal.h"

struct options {
    struct reading_options reading;
    struct flag_value from_cluster, output;
};

enum format {
    FORMAT_TEXT,
    FORMAT_WIDE,
    FORMAT_JSON
};

static const char *const formats[] = { "text", "wide", "json", NULL };

static const struct flag report_flags[] = {
    { "from-cluster", FLAG_SWITCH, NULL, "Read the cluster too, and apply the files of -f on top of it.",
      .offset = offsetof(struct options, from_cluster) },
    { "output", FLAG_CHOICE, "FORMAT", "text (the default), wide for every job, or json.",
      offsetof(struct options, output), .letter = 'o', .choices = formats },
    { 0 },
};

static int run(const void *parsed, const char *const *names, UNUSED struct arena *arena, struct error *err)
{
    const struct options *options = parsed;
    cleanup(reading_free) struct reading reading = { 0 };
    const char *const *files = options->reading.files.all;
    if (reading_start(&reading, &options->reading, NULL, err) < 0 ||
        ((!files || options->from_cluster.on) && reading_connect(&reading, &options->reading, err) < 0) ||
        reading_gather(&reading, files, err) < 0)
        return -1;
    manifests_settle(&reading.manifests);
    if (manifests_expand(&reading.manifests, err) < 0)
        return -1;
    snapshot_add_device_claims(&reading.snapshot);
    cleanup(queue_listing_free) struct queue_listing listing = { 0 };
    queue_listing_fill(&listing, &reading.snapshot, reading.config);
    progress_clear();
    if (queue_listing_narrow(&listing, names, err) < 0)
        return -1;
    if (options->output.number == FORMAT_JSON)
        queue_listing_print_json(&listing, stdout);
    else
        queue_listing_print(&listing, options->output.number == FORMAT_WIDE, stdout);
    return EXIT_SUCCESS;
}

static const struct flag_group groups[] = {
    { "Input", input_flags, offsetof(struct options, reading) },
    { "Scheduling", policy_flags, offsetof(struct options, reading.common) },
    { "Cluster", cluster_flags, offsetof(struct options, reading.common) },
    { "Report", report_flags, 0 },
    { "Output", output_flags, offsetof(struct options, reading.common) },
    { 0 },
};

const struct command queue_syntax = {
    .name = "queue",
    .summary = "Show each queue's share and usage, and the jobs that wait in it.",
    .description =
        NAMES("Show the Queues and ElasticQuotas with their shares and usage, and the jobs that wait in each.",
              "It only reads: the cluster, or else the files of -f. It exits with 0, or 2 on an error."),
    .usage = NAMES("berth queue [QUEUE...] [FLAGS]", "berth queue -f FILE... [QUEUE...] [FLAGS]"),
    .groups = groups,
};

int queue_command(char *const *arguments)
{
    struct options options = { 0 };
    const struct reading_command command = {
        .syntax = &queue_syntax,
        .options = &options,
        .common = &options.reading.common,
        .run = run,
    };
    return reading_run(&command, arguments);
}
