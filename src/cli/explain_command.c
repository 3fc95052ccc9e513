#include "cli/explain_command.h"

#include "base/log.h"
#include "base/suggest.h"
#include "cli/reading.h"
#include "explain/explanation.h"
#include "explain/overview.h"

struct options {
    struct reading_options reading;
    struct flag_value dump, selector, all, all_namespaces, output;
};

struct question {
    const struct options *options;
    struct reading reading;
    struct selection selection;
    enum pod_source source; /* Of the selected pods. */
    bool asks_for_all;      /* Those of -l, --all or -A, even if -f has pods. */
    bool is_alone;          /* The files of -f are all there is. */
};

#define INTO(member) .offset = offsetof(struct options, member)

static const struct flag pod_flags[] = {
    { "dump", FLAG_TEXT, "FILE", "Read the cluster from this dump, and connect to none. May be repeated.", INTO(dump),
      .least = 1 },
    { "selector", FLAG_TEXT, "SELECTOR", "Explain the pods with these labels, as in app=web,tier!=db.", INTO(selector),
      .letter = 'l', .least = 1 },
    { "all", FLAG_SWITCH, NULL, "Explain the pods of the namespace.", INTO(all) },
    { "all-namespaces", FLAG_SWITCH, NULL, "Explain the pods of every namespace.", INTO(all_namespaces),
      .letter = 'A' },
    { 0 },
};

static const char *const formats[] = { "text", "json", NULL };

static const struct flag report_flags[] = {
    { "output", FLAG_CHOICE, "FORMAT", "text (the default) or json.", INTO(output), .letter = 'o', .choices = formats },
    { 0 },
};

static void question_free(struct question *question)
{
    selection_free(&question->selection);
    reading_free(&question->reading);
}

static int parse_question(struct question *question, const char *const *operands, struct arena *arena,
                          struct error *err)
{
    const struct options *options = question->options;
    struct pod_query *query = &question->selection.query;
    question->asks_for_all = options->selector.given || options->all.on || options->all_namespaces.on;
    if (question->asks_for_all && *operands && name_index(*operands, NAMES("pod", "pods", "po")) >= 0)
        operands++; /* As in `kubectl get pods -l`. */
    if (query_parse_operands(query, operands, err) < 0)
        return -1;
    if (question->asks_for_all && query->name)
        return error_set(err, "give a name, or else -l, --all or -A, but not both");
    if (!question->asks_for_all && !query->name && !options->reading.ns.given && !options->reading.files.given &&
        !options->dump.given)
        return error_set(err, "name a pod or a workload, select pods with -l, -n or -A, or give one with -f; see berth "
                              "explain --help");
    if (options->selector.given && !(query->selector = selector_parse(options->selector.text, arena, err)))
        return error_wrap(err, "--selector");
    return 0;
}

/* A dump that was written by hand, or stripped of its uids, has its pods among the recipes. */
static void create_plain_pods(struct manifests *manifests, struct selection *selection)
{
    cleanup_arena struct arena scratch = { 0 };
    struct error err;
    manifests_settle(manifests);
    vec_for_each (recipe, &manifests->recipes) {
        if (recipe->kind != OWNER_NONE || snapshot_find(manifests->snapshot, KIND_POD, recipe->ns, recipe->name))
            continue;
        arena_reset(&scratch);
        const Pod *pod = manifests_make_pod(manifests, recipe, &(int64_t){ ORIGINAL }, manifests->snapshot, &scratch);
        snapshot_put(manifests->snapshot, object_from_message(KIND_POD, pod, &scratch, &err));
        selection_offer(selection, pod);
    }
}

/* It has manifests of its own, since its workloads are not drafts. */
static int read_dump(struct question *question, struct error *err)
{
    cleanup(manifests_free) struct manifests dump = question->reading.manifests; /* It has only settings so far. */
    dump.stored_pods = (struct pod_visitor){ selection_offer, &question->selection };
    for (const char **path = question->options->dump.all; *path; path++)
        if (manifests_read(&dump, *path, err) < 0)
            return -1;
    create_plain_pods(&dump, &question->selection);
    return dump.snapshot->objects[KIND_NODE].count > 0 ? 0 : error_set(err, "the dump has no nodes");
}

/* `err` says why there is no cluster, and stands unless the files have nodes. */
static int read_files_alone(struct question *question, struct error *err)
{
    struct reading *reading = &question->reading;
    struct error no_cluster = *err;
    reading->manifests.stored_pods = (struct pod_visitor){ selection_offer, &question->selection };
    if (reading_gather(reading, question->options->reading.files.all, err) < 0)
        return -1;
    if (reading->snapshot.objects[KIND_NODE].count == 0)
        return error_set(err, "the input has no nodes, and there is no cluster: %s", no_cluster.message);
    log_warning("There is no cluster, so the input is taken for one", LOG_TEXT("problem", no_cluster.message));
    create_plain_pods(&reading->manifests, &question->selection);
    return 0;
}

static int ask_cluster(struct question *question, struct arena *arena, struct error *err)
{
    struct selection *selection = &question->selection;
    bool has_files = question->options->reading.files.given;
    if (has_files && !question->asks_for_all && selection->query.owner_kind == OWNER_NONE)
        return 0;
    if (!query_names_pod(&selection->query))
        return live_visit_pending_and_failed(question->reading.live, selection->query.ns,
                                             (struct pod_visitor){ selection_offer, selection }, err);
    const Pod *pod = live_get_pod(question->reading.live, selection->query.ns, selection->query.name, arena, err);
    if (pod)
        vec_push(&selection->pods, (struct selected_pod){ .message = pod });
    return pod ? 0 : -1;
}

static int read_input(struct question *question, struct arena *arena, struct error *err)
{
    const struct options *options = question->options;
    const struct common_options *common = &options->reading.common;
    struct reading *reading = &question->reading;
    struct pod_query *query = &question->selection.query;
    if (reading_start(reading, &options->reading, NULL, err) < 0)
        return -1;
    if (!options->dump.given && reading_connect(reading, &options->reading, err) < 0) {
        if (!options->reading.files.given || common->kubeconfig.given || common->context.given || common->master.given)
            return -1;
        question->is_alone = true;
    }
    question->source = reading->live ? POD_FROM_CLUSTER : POD_FROM_DUMP;
    /* A dump has no context to give it a namespace. */
    bool is_everywhere = options->all_namespaces.on || (!reading->live && !query->name && !options->reading.ns.given);
    query->ns = is_everywhere ? NULL : reading->manifests.ns;
    if (question->is_alone)
        return read_files_alone(question, err);
    if ((reading->live ? ask_cluster(question, arena, err) : read_dump(question, err)) < 0)
        return -1;
    reading->manifests.keeps_pods_as_recipes = true;
    if (reading_gather(reading, options->reading.files.all, err) < 0)
        return -1;
    if (options->reading.files.given)
        manifests_settle(&reading->manifests);
    return 0;
}

/* Where the files stand for the cluster, what has a uid or a node is part of it, and no draft. */
static bool is_draft(const struct question *question, const struct recipe *recipe)
{
    cleanup_arena struct arena scratch = { 0 };
    if (!question->is_alone)
        return true;
    const Workload *workload = recipe_unpack(recipe, &scratch);
    return string_is_empty(workload->metadata->uid) && string_is_empty(workload->spec->template_->spec->node_name);
}

/* The pod or workload of -f that has that name; with no name, the first. NULL if there is none. */
static const struct recipe *find_draft(const struct question *question)
{
    const struct pod_query *query = &question->selection.query;
    const struct recipe *first = NULL;
    vec_for_each (recipe, &question->reading.manifests.recipes) {
        if ((query->name && !string_equals(recipe->name, query->name)) ||
            (query->owner_kind != OWNER_NONE && !string_equals(recipe->kind_name, query->kind_name)) ||
            !is_draft(question, recipe))
            continue;
        if (query->name)
            return recipe;
        if (first) {
            log_warning("The input has several pods or workloads, and this is the first; name another to explain it",
                        LOG_TEXT("name", first->name));
            break;
        }
        first = recipe;
    }
    return first;
}

static int explain_pod(const struct question *question, const Pod *pod, enum pod_source source)
{
    cleanup(explanation_destroy) struct explanation *explanation =
        explanation_create(question->reading.config, &question->reading.snapshot, pod, source);
    (question->options->output.number == 0 ? explanation_print : explanation_print_json)(explanation, stdout);
    return explanation_fits(explanation) ? EXIT_SUCCESS : EXIT_DOES_NOT_FIT;
}

static int explain_draft(struct question *question, const struct recipe *recipe, struct arena *arena, struct error *err)
{
    struct manifests *manifests = &question->reading.manifests;
    const Pod *pod = manifests_make_pod(manifests, recipe, &(int64_t){ recipe->kind == OWNER_NONE ? ORIGINAL : 0 },
                                        manifests->snapshot, arena);
    return manifests_expand_gang(manifests, pod, err) < 0 ? -1 : explain_pod(question, pod, POD_FROM_MANIFEST);
}

static int explain_many(struct question *question, struct error *err)
{
    cleanup(overview_free) struct overview overview = { .config = question->reading.config,
                                                        .snapshot = &question->reading.snapshot,
                                                        .source = question->source };
    overview_fill(&overview, &question->selection);
    if (overview.n_bound == 0 && overview.groups.count == 0)
        return query_error_no_pods(&question->selection.query, err);
    (question->options->output.number == 0 ? overview_print : overview_print_json)(&overview, stdout);
    return overview_fits(&overview) ? EXIT_SUCCESS : EXIT_DOES_NOT_FIT;
}

static int run(const void *parsed, const char *const *operands, struct arena *arena, struct error *err)
{
    const struct options *options = parsed;
    cleanup(question_free) struct question question = { .options = options };
    const struct selection *selection = &question.selection;
    const struct pod_query *query = &selection->query;
    if (parse_question(&question, operands, arena, err) < 0 || read_input(&question, arena, err) < 0)
        return -1;
    const struct recipe *draft = question.asks_for_all ? NULL : find_draft(&question);
    if (draft)
        return explain_draft(&question, draft, arena, err);
    if (query_names_pod(query) && selection->pods.count > 0)
        return explain_pod(&question, selection->pods.items[selection->pods.count - 1].message, question.source);
    if (options->reading.files.given && !question.is_alone && !question.asks_for_all && query->owner_kind == OWNER_NONE)
        return error_set(err, "the input has no pod or workload%s%.100s", query->name ? " named " : "",
                         string_or(query->name, ""));
    return query_names_pod(query) ? query_error_no_pods(query, err) : explain_many(&question, err);
}

static const struct flag_group groups[] = {
    { "Input", input_flags, offsetof(struct options, reading) },
    { "Pods", pod_flags, 0 },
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
              "It exits with 0 if the pod fits, or all the pending pods do, 1 if not, and 2 on an error."),
    .usage = NAMES("berth explain POD|KIND/NAME [FLAGS]", "berth explain -l SELECTOR|-n NAME|-A [FLAGS]",
                   "berth explain -f FILE [NAME] [FLAGS]"),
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
