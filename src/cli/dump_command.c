#include "cli/dump_command.h"

#include "cli/reading.h"
#include "snapshot/dump.h"

static int run(const void *options, const char *const *operands, UNUSED struct arena *arena, struct error *err)
{
    if (*operands)
        return error_set(err, "unexpected argument \"%.100s\"; the dump goes to standard output", *operands);
    cleanup(reading_free) struct reading reading = { 0 };
    if (reading_start(&reading, options, NULL, err) < 0 || reading_connect(&reading, options, err) < 0)
        return -1;
    return dump_write(reading.live, stdout, err);
}

static const struct flag_group groups[] = {
    { "Cluster", cluster_flags, offsetof(struct reading_options, common) },
    { "Output", output_flags, offsetof(struct reading_options, common) },
    { 0 },
};

const struct command dump_syntax = {
    .name = "dump",
    .summary = "Write what Berth reads of the cluster, for the other commands' -f.",
    .description = NAMES("Write the cluster's objects as JSON, with only the fields that Berth reads. That leaves out",
                         "Secrets, ConfigMaps, and containers' environments, commands and arguments.",
                         "It only reads. It exits with 0, or 2 on an error."),
    .usage = NAMES("berth dump [FLAGS] > FILE"),
    .groups = groups,
};

int dump_command(char *const *arguments)
{
    struct reading_options options = { 0 };
    const struct reading_command command = {
        .syntax = &dump_syntax,
        .options = &options,
        .common = &options.common,
        .run = run,
    };
    return reading_run(&command, arguments);
}
