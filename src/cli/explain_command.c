#include "cli/explain_command.h"

#include "base/log.h"
#include "base/suggest.h"
#include "cli/reading.h"
#include "explain/explanation.h"

struct options {
    struct reading_options reading;
    struct flag_value output;
};

static const char *const formats[] = { "text", "json", NULL };

static const struct flag report_flags[] = {
    { "output", FLAG_CHOICE, "FORMAT", "text (the default) or json.", offsetof(struct options, output), .letter = 'o',
      .choices = formats },
    { 0 },
};

/* kubectl lets the kind come first. */
static int find_name(const char *const *operands, const char **name, struct error *err)
{
    if (operands[0] && operands[1] && name_index(operands[0], NAMES("pod", "pods", "po")) >= 0)
        operands++;
    if (operands[0] && operands[1])
        return error_set(err, "unexpected argument \"%.100s\"; it explains one pod", operands[1]);
    const char *slash = operands[0] ? strchr(operands[0], '/') : NULL;
    *name = operands[0];
    if (!slash)
        return 0;
    cleanup_free char *kind = xstrndup(operands[0], slash - operands[0]);
    *name = slash + 1;
    if (name_index(kind, NAMES("pod", "pods", "po")) >= 0 && **name)
        return 0;
    return error_set(
        err,
        "\"%.100s\" is not a pod's name; for a workload, name one of its pods or give its manifest with -f; "
        "give a namespace with -n",
        operands[0]);
}

/* The pod or workload of that name; with none, the first. */
static Pod *pod_from_files(struct manifests *manifests, const char *name, struct arena *arena, struct error *err)
{
    manifests_settle(manifests);
    vec_for_each (recipe, &manifests->recipes) {
        if (name && !string_equals(recipe->name, name))
            continue;
        if (!name && manifests->recipes.count > 1)
            log_warning("The input has several pods or workloads, and this is the first; name another to explain it",
                        LOG_TEXT("name", recipe->name));
        Pod *pod = manifests_make_pod(manifests, recipe, &(int64_t){ recipe->kind == OWNER_NONE ? ORIGINAL : 0 },
                                      manifests->snapshot, arena);
        return manifests_expand_gang(manifests, pod, err) < 0 ? NULL : pod;
    }
    error_format(err, "the input has no pod or workload%s%.100s", name ? " named " : "", string_or(name, ""));
    return NULL;
}

static int run(const void *parsed, const char *const *operands, struct arena *arena, struct error *err)
{
    const struct options *options = parsed;
    cleanup(reading_free) struct reading reading = { 0 };
    const char *name, *const *files = options->reading.files.all;
    if (find_name(operands, &name, err) < 0)
        return -1;
    if (string_is_empty(name) && !files)
        return error_set(err, "name a pod, or give one with -f; see berth explain --help");
    if (reading_start(&reading, &options->reading, NULL, err) < 0 ||
        reading_connect(&reading, &options->reading, err) < 0)
        return -1;
    const Pod *pod = files ? NULL : live_get_pod(reading.live, reading.manifests.ns, name, arena, err);
    reading.manifests.keeps_pods_as_recipes = true;
    if ((!files && !pod) || reading_gather(&reading, files, err) < 0)
        return -1;
    if (!pod && !(pod = pod_from_files(&reading.manifests, name, arena, err)))
        return -1;
    cleanup(explanation_destroy) struct explanation *explanation =
        explanation_create(reading.config, &reading.snapshot, pod, files != NULL);
    (options->output.number == 0 ? explanation_print : explanation_print_json)(explanation, stdout);
    return explanation_fits(explanation) ? EXIT_SUCCESS : EXIT_DOES_NOT_FIT;
}

static const struct flag_group groups[] = {
    { "Input", input_flags, offsetof(struct options, reading) },
    { "Scheduling", policy_flags, offsetof(struct options, reading.common) },
    { "Cluster", cluster_flags, offsetof(struct options, reading.common) },
    { "Report", report_flags, 0 },
    { "Output", output_flags, offsetof(struct options, reading.common) },
    { 0 },
};

const struct command explain_syntax = {
    .name = "explain",
    .summary = "Say why a pod is pending, or where it would go.",
    .description =
        NAMES("Say why a pod is pending, or where it would go. It only reads, and works for any scheduler's pods.",
              "It exits with 0 if the pod fits, 1 if it does not, and 2 on an error."),
    .usage = NAMES("berth explain POD [FLAGS]", "berth explain -f FILE [NAME] [FLAGS]"),
    .groups = groups,
};

int explain_command(char *const *arguments)
{
    struct options options = { 0 };
    const struct reading_command command = {
        .syntax = &explain_syntax,
        .options = &options,
        .common = &options.reading.common,
        .run = run,
    };
    return reading_run(&command, arguments);
}
