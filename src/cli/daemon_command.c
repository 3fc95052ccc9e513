#include "cli/daemon_command.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/suggest.h"
#include "base/version.h"
#include "cli/common_flags.h"
#include "cli/dump_command.h"
#include "cli/explain_command.h"
#include "cli/queue_command.h"
#include "cli/serving_flags.h"
#include "cli/shrink_command.h"
#include "cli/simulate_command.h"
#include "cli/upstream_flags.h"
#include "daemon/daemon.h"

struct options {
    struct common_options common;
    struct flag_value write_config_to, max_parked, version, shadow, shadow_interval;
    struct flag_value elect, lease_duration, renew_deadline, retry_period, lock, lease_name, lease_namespace;
    struct serving_options serving;
};

#define INTO(member) .offset = offsetof(struct options, member)

static const struct flag daemon_flags[] = {
    { "write-config-to", FLAG_TEXT, "FILE", "Write the effective configuration and exit; - is standard output.",
      INTO(write_config_to) },
    { "pod-max-in-unschedulable-pods-duration", FLAG_DURATION, "DURATION",
      "Try an unschedulable pod again at least this often (default 5m).", INTO(max_parked) },
    { "version", FLAG_SWITCH, NULL, "Print the version and exit.", INTO(version) },
    { 0 },
};

static const struct flag shadow_flags[] = {
    { "shadow", FLAG_SWITCH, NULL, "Write nothing, and compare other schedulers' decisions with Berth's.",
      INTO(shadow) },
    { "shadow-interval", FLAG_DURATION, "DURATION", "How often to look at pending pods and log a summary (default 1m).",
      INTO(shadow_interval) },
    { 0 },
};

static const char *const commands[] = { "dump", "explain", "queue", "shrink", "simulate", NULL };
static const char *const lock_kinds[] = { "leases", NULL };

static const struct flag election_flags[] = {
    { "leader-elect", FLAG_SWITCH, NULL, "Whether replicas elect a leader (default true in a cluster).", INTO(elect) },
    { "leader-elect-lease-duration", FLAG_DURATION, "DURATION",
      "How long a standby waits for a silent leader (default 15s).", INTO(lease_duration) },
    { "leader-elect-renew-deadline", FLAG_DURATION, "DURATION",
      "How long a leader goes on without a renewal (default 10s).", INTO(renew_deadline) },
    { "leader-elect-retry-period", FLAG_DURATION, "DURATION",
      "The time between attempts to take or renew the Lease (default 2s).", INTO(retry_period) },
    { "leader-elect-resource-lock", FLAG_CHOICE, "KIND", "Only leases.", INTO(lock), .choices = lock_kinds },
    { "leader-elect-resource-name", FLAG_TEXT, "NAME", "The Lease's name (default the scheduler's name).",
      INTO(lease_name) },
    { "leader-elect-resource-namespace", FLAG_TEXT, "NAME", "The Lease's namespace (default kube-system).",
      INTO(lease_namespace) },
    { 0 },
};

static int refuse_operand(const char *operand, struct error *err)
{
    const char *command = suggest_near_miss(operand, commands);
    if (name_index(operand, commands) >= 0)
        return error_set(err, "the command comes before the flags: berth %s [FLAGS]", operand);
    if (command)
        return error_set(err, "unknown command \"%.100s\"; did you mean \"%s\"?", operand, command);
    bool is_bool = string_equals(operand, "true") || string_equals(operand, "false");
    return error_set(err, "unexpected argument \"%.100s\"%s", operand,
                     is_bool ? "; a switch takes its value after =, as in --leader-elect=false" : "");
}

static int check_arguments(const struct options *options, const struct flag_remainder *rest, struct error *err)
{
    if (rest->operands[0])
        return refuse_operand(rest->operands[0], err);
    /* A slip with kubectl must not start scheduling the user's cluster. */
    if (string_equals(program_invocation_short_name, "kubectl-berth") && !options->common.help.on &&
        !options->version.on)
        return error_set(err, "kubectl berth needs a command: dump, explain, queue, shrink or simulate. The scheduler "
                              "itself is run as berth");
    if (options->shadow_interval.given && !options->shadow.on)
        return error_set(err, "--shadow-interval needs --shadow");
    if (options->shadow_interval.given &&
        (options->shadow_interval.number < SECOND || options->shadow_interval.number > 24 * 60 * MINUTE))
        return error_set(err, "--shadow-interval must be from 1s to 24h");
    return serving_check_options(&options->serving, err);
}

static struct config *load_config(const struct options *options, struct error *err)
{
    struct election_config election = {
        .mode = !options->elect.given ? ELECTION_IN_CLUSTER
                : options->elect.on   ? ELECTION_ON
                                      : ELECTION_OFF,
        .lease_duration = options->lease_duration.number,
        .renew_deadline = options->renew_deadline.number,
        .retry_period = options->retry_period.number,
        .lease_namespace = options->lease_namespace.text,
        .lease_name = options->lease_name.text,
    };
    bool shadows = options->shadow.on && string_is_empty(options->write_config_to.text);
    struct config_source source = { .election = election, .only_reads = shadows };
    struct config *config = common_load_config(&options->common, source, err);
    if (!config)
        return NULL;
    if (shadows) {
        config->scheduler.serves_all = true;
        config->shadow_interval = options->shadow_interval.given ? options->shadow_interval.number : MINUTE;
    }
    if (shadows && config->extenders.count > 0)
        log_warning("The configuration's extenders are not called in shadow mode");
    if (options->max_parked.given)
        config->scheduler.max_parked = options->max_parked.number;
    serving_apply_options(&options->serving, &config->serving);
    return config;
}

static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static int write_config(const struct config *config, const char *path, const char *source, struct error *err)
{
    if (same_file(path, source) || same_file(path, config->connection.kubeconfig))
        return error_set(err, "--write-config-to would overwrite %s, which is also an input", path);
    cleanup_text struct text yaml = { 0 };
    config_write(config, &yaml);
    umask(S_IRWXG | S_IRWXO); /* It may hold an extender's private key. */
    FILE *file = string_equals(path, "-") ? stdout : fopen(path, "we");
    if (!file)
        return error_set(err, "open %s: %s", path, strerror(errno));
    bool written = fputs(yaml.bytes, file) >= 0;
    if ((file == stdout ? fflush(file) : fclose(file)) != 0 || !written)
        return error_set(err, "write %s: %s", path, strerror(errno));
    return 0;
}

static void warn_of_unused_settings(const struct flag **ignored)
{
    for (; *ignored; ignored++)
        log_info("Flag has no effect", LOG_TEXT("flag", (*ignored)->name), LOG_TEXT("reason", (*ignored)->help));
}

/* Plain for a person, and a log line where a program reads the log. */
static int report_failure(const struct options *options, const struct error *err)
{
    if (options->common.logging_format.number == LOG_FORMAT_JSON)
        log_error("Cannot start", LOG_TEXT("err", err->message));
    else
        fprintf(stderr, "berth: %s\n", err->message);
    return EXIT_FAILURE;
}

static int run(const struct options *options, const struct flag **ignored)
{
    struct error err;
    common_configure_log(&options->common);
    struct config *config = load_config(options, &err);
    if (!config)
        return report_failure(options, &err);
    int status;
    if (string_is_empty(options->write_config_to.text)) {
        warn_of_unused_settings(ignored);
        status = daemon_run(config, &err);
    } else {
        status = write_config(config, options->write_config_to.text, options->common.config.text, &err);
    }
    config_destroy(config);
    return status < 0 ? report_failure(options, &err) : status == DAEMON_LOST_LEASE ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct flag_group groups[] = {
    { "Scheduling", policy_flags, offsetof(struct options, common) },
    { "Cluster", cluster_flags, offsetof(struct options, common) },
    { "Output", output_flags, offsetof(struct options, common) },
    { "Shadow mode", shadow_flags, 0 },
    { "Other", daemon_flags, 0 },
    { "Leader election", election_flags, 0 },
    { "Serving", serving_flags, offsetof(struct options, serving) },
    { "kube-scheduler's flags that are accepted and have no effect", upstream_flags, 0 },
    { 0 },
};

const struct command daemon_syntax = {
    .description =
        NAMES("Berth is a secondary scheduler for Kubernetes. It places pods whose spec.schedulerName is berth."),
    .usage = NAMES("berth [FLAGS]", "berth COMMAND [FLAGS]"),
    .subcommands = (const struct command *const[]){ &dump_syntax, &explain_syntax, &queue_syntax, &shrink_syntax,
                                                    &simulate_syntax, NULL },
    .groups = groups,
};

int daemon_command(char *const *arguments)
{
    struct options options = { 0 };
    cleanup_arena struct arena arena = { 0 };
    struct flag_remainder rest;
    struct error err;
    if (flags_parse(groups, &options, arguments, &rest, &arena, &err) < 0 ||
        check_arguments(&options, &rest, &err) < 0) {
        fprintf(stderr, "berth: %s\nRun \"berth --help\" for the flags.\n", err.message);
        return EXIT_USAGE;
    }
    if (options.common.help.on) {
        command_print_help(&daemon_syntax, stdout);
    } else if (options.version.on) {
        printf("berth %s\n", berth_version);
    } else {
        return run(&options, rest.ignored);
    }
    return EXIT_SUCCESS;
}
