#include "cli/reading.h"

#include <errno.h>

#include "base/log.h"
#include "base/suggest.h"
#include "snapshot/live_workloads.h"
#include "snapshot/terminal.h"

#define INTO(member) .offset = offsetof(struct reading_options, member)

static const char *const validations[] = {
    [VALIDATION_STRICT] = "strict", [VALIDATION_WARN] = "warn", [VALIDATION_IGNORE] = "ignore", NULL
};

const struct flag input_flags[] = {
    { "filename", FLAG_TEXT, "FILE",
      "Manifests or a dump, in YAML or JSON: a file, a folder, or - for standard input. May be repeated.", INTO(files),
      .letter = 'f', .least = 1 },
    { "namespace", FLAG_TEXT, "NAME", "The namespace of whatever names none (default the context's).", INTO(ns),
      .letter = 'n', .least = 1 },
    { "validate", FLAG_SWITCH, NULL,
      "Refuse misspelt kinds and fields (default true). With =false they are passed over, and with =warn also named.",
      INTO(validate), .choices = validations },
    { 0 },
};

struct config *reading_load_config(const struct reading_options *options, const char *strategy, struct error *err)
{
    struct common_options common = options->common;
    common.strategy.text = strategy ? strategy : common.strategy.text;
    common.seed.given = true; /* So that a report can be repeated. */
    return common_load_config(&common, (struct config_source){ .only_reads = true, .election.mode = ELECTION_OFF },
                              err);
}

static enum validation validation_of(const struct flag_value *flag)
{
    int index = flag->given ? name_index(flag->text, validations) : VALIDATION_STRICT;
    return index >= 0 ? (enum validation)index : flag->on ? VALIDATION_STRICT : VALIDATION_IGNORE;
}

int reading_start(struct reading *reading, const struct reading_options *options, const char *strategy,
                  struct error *err)
{
    common_configure_log(&options->common);
    log_for_a_person();
    reading->manifests = (struct manifests){ .snapshot = &reading->snapshot,
                                             .ns = string_or(options->ns.text, "default"),
                                             .on_progress = progress_reading,
                                             .validation = validation_of(&options->validate) };
    reading->config = reading_load_config(options, strategy, err);
    if (reading->config && reading->config->extenders.count > 0)
        log_warning("The configuration's extenders are not called, so what they would refuse is not shown");
    return reading->config ? 0 : -1;
}

int reading_connect(struct reading *reading, const struct reading_options *options, struct error *err)
{
    reading->live = live_connect(&reading->config->connection, err);
    if (!reading->live)
        return -1;
    reading->manifests.ns =
        arena_strdup(&reading->manifests.arena, string_or(options->ns.text, live_namespace(reading->live)));
    return 0;
}

/* Optional kinds are left to the pods that need them. */
static void warn_of_hidden_kinds(const struct snapshot *snapshot)
{
    cleanup_text struct text hidden = { 0 };
    const char *first = NULL;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (snapshot->problems[kind] && !kind_info(kind)->is_optional) {
            text_join(&hidden, ", ", kind_title(kind));
            first = first ? first : snapshot->problems[kind];
        }
    }
    if (first)
        log_warning("Part of the cluster is hidden", LOG_TEXT("resources", hidden.bytes), LOG_TEXT("problem", first));
}

int reading_gather(struct reading *reading, const char *const *paths, struct error *err)
{
    if (reading->live && live_read(reading->live, &reading->snapshot, progress_reading, err) < 0)
        return -1;
    live_disconnect(&reading->live);
    progress_clear();
    warn_of_hidden_kinds(&reading->snapshot);
    for (; paths && *paths; paths++)
        if (manifests_read(&reading->manifests, *paths, err) < 0)
            return -1;
    progress_clear();
    return 0;
}

/* It connects afresh, since reading the files may have taken any time. */
int reading_gather_workloads(struct reading *reading, struct error *err)
{
    if (reading->manifests.recipes.count == 0 && reading->manifests.autoscalers.count == 0)
        return 0;
    cleanup(live_disconnect) struct live *live = live_connect(&reading->config->connection, err);
    return live ? live_read_workloads(live, &reading->manifests, err) : -1;
}

void reading_free(struct reading *reading)
{
    live_disconnect(&reading->live);
    manifests_free(&reading->manifests);
    snapshot_free(&reading->snapshot);
    config_destroy(reading->config);
}

/* Prints the error, or checks that the report was written. */
static int finish(const char *command, int status, const struct error *err)
{
    progress_clear();
    if (status < 0)
        say_line(stderr, TONE_PLAIN, "berth %s: %s", command, err->message);
    else if (fflush(stdout) != 0 || ferror(stdout))
        say_line(stderr, TONE_PLAIN, "berth %s: cannot write the report: %s", command, strerror(errno));
    else
        return status;
    return EXIT_TROUBLE;
}

int reading_run(const struct reading_command *command, char *const *arguments)
{
    cleanup_arena struct arena arena = { 0 };
    struct flag_remainder rest;
    struct error err;
    int status = flags_parse(command->syntax->groups, command->options, arguments, &rest, &arena, &err);
    if (status == 0 && command->common->help.on)
        command_print_help(command->syntax, stdout);
    else if (status == 0)
        status = command->run(command->options, rest.operands, &arena, &err);
    return finish(command->syntax->name, status, &err);
}
