/* An explanation on one screen, however many nodes there are. */
#include <inttypes.h>
#include <sys/param.h>

#include "explain/explanation.h"
#include "snapshot/terminal.h"

enum {
    MOST_GROUPS = 6,
    MOST_RANKED = 5,
    MOST_MISSES = 3,
    MOST_VICTIMS = 5,
    MOST_PLACES = 5,
    MOST_DEVICE_LINES = 4,
    MOST_OBSTACLES = 6,
    LONGEST_LINE = 100,
    MOST_CLAUSES = 12 /* Over all groups. */
};

static void heading(FILE *out, const char *title)
{
    fputc('\n', out);
    say_line(out, TONE_HEADING, "%s", title);
}

static void print_verdict(const struct explanation *explanation, FILE *out)
{
    const struct diagnosis *diagnosis = explanation->diagnosis;
    const struct pod *pod = explanation->entry->pod;
    if (explanation->is_rejected)
        say_line(out, TONE_BAD,
                 POD_NAME_FORMAT " was bound to %s, whose kubelet rejected it. What follows is for a new pod like it.",
                 POD_NAME(pod), explanation->bound_to);
    else if (explanation->bound_to)
        say_line(out, TONE_GOOD, POD_NAME_FORMAT " is bound to %s. What follows is as if it were not.", POD_NAME(pod),
                 explanation->bound_to);
    if (diagnosis->choice && diagnosis->n_fitting == 0)
        say_line(out, explanation->is_held ? TONE_BAD : TONE_GOOD,
                 POD_NAME_FORMAT " fits only with its gang, and would go to %s%s.", POD_NAME(pod),
                 diagnosis->choice->name, explanation->is_held ? " if it were not held" : "");
    else if (diagnosis->choice)
        say_line(out, explanation->is_held ? TONE_BAD : TONE_GOOD,
                 POD_NAME_FORMAT " fits %zu of " COUNT_FORMAT ", and would go to %s%s.", POD_NAME(pod),
                 diagnosis->n_fitting, COUNT(diagnosis->n_nodes, "node"), diagnosis->choice->name,
                 explanation->is_held ? " if it were not held" : "");
    else if (diagnosis->n_fitting > 0)
        say_line(out, TONE_BAD, POD_NAME_FORMAT " fits %zu of " COUNT_FORMAT " by itself, but would stay pending.",
                 POD_NAME(pod), diagnosis->n_fitting, COUNT(diagnosis->n_nodes, "node"));
    else
        say_line(out, TONE_BAD, POD_NAME_FORMAT " fits none of " COUNT_FORMAT ".", POD_NAME(pod),
                 COUNT(diagnosis->n_nodes, "node"));
    vec_for_each (cause, &explanation->causes)
        say_line(out, TONE_PLAIN, "  %s", *cause);
}

/* The number of nodes, if none has that name. */
static size_t rank_of(const struct explanation *explanation, const char *node_name)
{
    size_t rank = 0;
    while (rank < explanation->diagnosis->n_nodes && !string_equals(explanation->ranked[rank]->node->name, node_name))
        rank++;
    return rank;
}

static int column_width(const struct node_finding *node)
{
    return MAX((int)strlen(node->node->name), 4) + 2;
}

/* A column for each of the best nodes, since plugins have long names. The last gives way to a bound pod's own. */
static void print_ranking(const struct explanation *explanation, FILE *out)
{
    const struct diagnosis *diagnosis = explanation->diagnosis;
    const struct node_finding *best[MOST_RANKED];
    int label_width = (int)strlen("Best nodes") - 2;
    for (size_t i = 0; i < diagnosis->n_scorers; i++)
        label_width = MAX(label_width, (int)strlen(diagnosis->scorers[i]));
    size_t count = 0;
    for (int width = label_width + 2; count < MIN(diagnosis->n_fitting, MOST_RANKED) &&
                                      (count < 2 || width + (int)strlen(explanation->ranked[count]->node->name) < 100);
         count++) {
        best[count] = explanation->ranked[count];
        width += column_width(best[count]);
    }
    size_t own = rank_of(explanation, explanation->bound_to);
    if (count > 0 && own >= count && own < diagnosis->n_fitting)
        best[count - 1] = explanation->ranked[own];
    fputc('\n', out);
    say(out, TONE_HEADING, "%-*s", label_width + 2, "Best nodes");
    for (size_t i = 0; i < count; i++)
        say(out, TONE_HEADING, "%*s", column_width(best[i]), best[i]->node->name);
    for (size_t row = 0; row <= diagnosis->n_scorers; row++) {
        bool is_total = row == diagnosis->n_scorers;
        fprintf(out, "\n  %-*s", label_width, is_total ? "Total" : diagnosis->scorers[row]);
        for (size_t i = 0; i < count; i++)
            fprintf(out, "%*" PRId64, column_width(best[i]), is_total ? best[i]->total : best[i]->scores[row]);
    }
    fputc('\n', out);
}

static void print_node(const struct node_finding *node, const char *lead, FILE *out)
{
    say(out, TONE_PLAIN, "%s%s: ", lead, node->node->name);
    size_t shown = 0;
    for (const struct obstacle *each = node->obstacles.first; each && shown < MOST_OBSTACLES; each = each->next)
        say(out, TONE_PLAIN, "%s%s", shown++ > 0 ? "; " : "", each->detail);
    if (shown < node->obstacles.count)
        say(out, TONE_PLAIN, "; and %s%zu more", obstacles_are_full(&node->obstacles) ? "at least " : "",
            node->obstacles.count - shown);
    fputc('\n', out);
}

/* Of a bound pod, or of one that was made for one node. */
static void print_own_node(const struct explanation *explanation, const char *name, FILE *out)
{
    size_t rank = rank_of(explanation, name), n_better = 0;
    heading(out, "Its own node");
    if (rank == explanation->diagnosis->n_nodes) {
        say_line(out, TONE_PLAIN, "  %s is not among the nodes.", name);
        return;
    }
    const struct node_finding *own = explanation->ranked[rank];
    for (size_t i = 0; i < explanation->diagnosis->n_fitting; i++)
        n_better += explanation->ranked[i]->total > own->total;
    if (own->fits)
        say_line(out, TONE_PLAIN, "  %s scores %" PRId64 ", and ranks %zu of %zu.", name, own->total, n_better + 1,
                 explanation->diagnosis->n_fitting);
    else if (own->obstacles.count > 0)
        print_node(own, "  ", out);
    else
        say_line(out, TONE_PLAIN, "  %s has no obstacle of its own.", name);
}

/* What is said of devices quotes selectors, and is too long to read on one line. */
static void print_node_by_clause(const struct node_finding *node, const char *lead, size_t most, FILE *out)
{
    cleanup_arena struct arena arena = { 0 };
    const char *line = obstacles_describe(&node->obstacles, &arena);
    if (strlen(lead) + strlen(node->node->name) + strlen(line) <= LONGEST_LINE) {
        print_node(node, lead, out);
        return;
    }
    say_line(out, TONE_PLAIN, "%s%s:", lead, node->node->name);
    struct clauses clauses = obstacles_clauses(&node->obstacles, &arena);
    for (size_t i = 0; i < MIN(clauses.count, most); i++)
        say_line(out, TONE_PLAIN, "             %s", clauses.items[i]);
    if (clauses.count > most)
        say_line(out, TONE_FAINT, "             and %zu more; -o json has them all", clauses.count - most);
}

static void print_groups(const struct explanation *explanation, FILE *out)
{
    heading(out, explanation->diagnosis->n_fitting > 0 ? "Other nodes, by cause" : "Nodes, by cause");
    size_t n_left = explanation->diagnosis->n_nodes - explanation->diagnosis->n_fitting,
           shown = MIN(explanation->groups.count, MOST_GROUPS);
    for (const struct cause_group *group = explanation->groups.items; group < explanation->groups.items + shown;
         group++) {
        say_line(out, TONE_PLAIN, "%7zu  %s", group->count, group->causes);
        const char *lead = group->count > 1 ? "           such as " : "           ";
        if (group->nearest->obstacles.count > 0 && explanation->entry->pod->common->claims)
            print_node_by_clause(group->nearest, lead, MOST_CLAUSES / shown, out);
        else if (group->nearest->obstacles.count > 0)
            print_node(group->nearest, lead, out);
        n_left -= group->count;
    }
    if (n_left > 0)
        say_line(out, TONE_FAINT, "%7zu  " COUNT_FORMAT "; -o json has every node", n_left,
                 COUNT(explanation->groups.count - shown, "other combination"));
}

static void print_misses(const struct explanation *explanation, FILE *out)
{
    /* With a group for each node, they have all been shown. */
    if (explanation->diagnosis->n_nodes <= MIN(explanation->groups.count, MOST_GROUPS) ||
        explanation->ranked[0]->obstacles.count == 0)
        return;
    heading(out, "Nearest misses");
    for (size_t i = 0; i < MIN(explanation->diagnosis->n_nodes, MOST_MISSES); i++)
        print_node(explanation->ranked[i], "  ", out);
}

static void print_gang(const struct gang_finding *gang, FILE *out)
{
    const struct gang_summary *summary = &gang->summary;
    fputc('\n', out);
    say_line(out, TONE_HEADING, "Gang %s/%s", summary->ns, summary->name);
    say(out, TONE_PLAIN, "  It has " COUNT_FORMAT ", %u placed", COUNT(summary->n_members, "member"),
        summary->n_placed);
    if (summary->n_succeeded > 0)
        say(out, TONE_PLAIN, ", and %u more that succeeded", summary->n_succeeded);
    if (summary->minimum > 0)
        say(out, TONE_PLAIN, "; its minimum is %u", summary->minimum);
    fputs(".\n", out);
    if (!gang->starts && gang->places.count == 0)
        return;
    say(out, TONE_PLAIN, "  %s",
        !gang->starts          ? "After preemption it would start"
        : summary->has_started ? "It has started"
                               : "It would start");
    for (size_t i = 0; i < gang->n_domains; i++)
        say(out, TONE_PLAIN, "%s %s=%s", i > 0 ? " and" : " in", gang->domains[i].key, gang->domains[i].value);
    for (size_t i = 0; i < MIN(gang->places.count, MOST_PLACES); i++)
        say(out, TONE_PLAIN, "%s %s on %s", i > 0 ? "," : ":", gang->places.items[i].name,
            gang->places.items[i].node->name);
    if (gang->places.count > MOST_PLACES)
        say(out, TONE_PLAIN, ", and %u more", gang->places.count - MOST_PLACES);
    fputs(".\n", out);
}

static void print_quota(const struct quota_summary *quota, FILE *out)
{
    cleanup_arena struct arena arena = { 0 };
    fputc('\n', out);
    say_line(out, TONE_HEADING, "ElasticQuota %s/%s", quota->ns, quota->name);
    for (const struct quota_line *line = quota->lines; line < quota->lines + quota->n_lines; line++)
        say_line(out, TONE_PLAIN, "  %s: %s used, %s asked; %s; %s idle in all quotas", line->resource,
                 amount_describe(line->resource, line->used, false, &arena),
                 amount_describe(line->resource, line->asked, false, &arena), quota_line_limits(quota, line, &arena),
                 amount_describe(line->resource, line->idle, false, &arena));
}

static void print_queues(const struct explanation *explanation, FILE *out)
{
    cleanup_arena struct arena arena = { 0 };
    fputc('\n', out);
    for (const struct quota_summary *queue = explanation->queues; queue < explanation->queues + explanation->n_queues;
         queue++) {
        say_line(out, TONE_HEADING, "%s %s", queue == explanation->queues ? "Queue" : "under", queue->name);
        for (const struct quota_line *line = queue->lines; line < queue->lines + queue->n_lines; line++)
            say_line(out, TONE_PLAIN, "  %s: %s used, %s asked; %s", line->resource,
                     amount_describe(line->resource, line->used, false, &arena),
                     amount_describe(line->resource, line->asked, false, &arena),
                     quota_line_limits(queue, line, &arena));
    }
}

/* A line for each run of one claim's devices from one pool. */
static void print_devices(const struct pod_devices *devices, FILE *out)
{
    heading(out, "Devices that it would get");
    const struct held_device *next = devices->items, *end = next + devices->count;
    for (size_t n_lines = 0; next < end && n_lines < MOST_DEVICE_LINES; n_lines++) {
        const struct held_device *first = next;
        say(out, TONE_PLAIN, "  %s:", first->claim);
        for (; next < end && next->claim == first->claim && next->driver == first->driver && next->pool == first->pool;
             next++)
            say(out, TONE_PLAIN, "%s %s", next > first ? "," : "", next->name);
        say_line(out, TONE_PLAIN, " (%s, pool %s)", first->driver, first->pool);
    }
    if (next < end)
        say_line(out, TONE_FAINT, "  and %td more; -o json has them all", end - next);
}

static void print_victims(const struct explanation *explanation, FILE *out)
{
    const char *only_node = explanation->victims.items[0]->node_name;
    vec_for_each (victim, &explanation->victims)
        only_node = (*victim)->node_name == only_node ? only_node : NULL;
    say(out, TONE_PLAIN,
        "  %s would %s " COUNT_FORMAT "%s%s:", explanation->diagnosis->gang_refusal ? "The gang" : "It",
        explanation->reclaims ? "reclaim borrowed quota from" : "preempt", COUNT(explanation->victims.count, "pod"),
        only_node ? " on " : "", string_or(only_node, ""));
    for (size_t i = 0; i < MIN(explanation->victims.count, MOST_VICTIMS); i++) {
        const struct pod *victim = explanation->victims.items[i];
        say(out, TONE_PLAIN, "%s " POD_NAME_FORMAT " (priority %d%s%s)", i > 0 ? "," : "", POD_NAME(victim),
            victim->priority, only_node ? "" : ", on ", only_node ? "" : string_or(victim->node_name, ""));
    }
    fputs(explanation->victims.count > MOST_VICTIMS ? ", and others\n" : "\n", out);
}

static void print_preemption(const struct explanation *explanation, FILE *out)
{
    const char *remark = explanation->preemption;
    if (explanation->victims.count == 0 && !remark)
        return;
    heading(out, "Preemption");
    if (explanation->victims.count == 0) {
        if (explanation->preempts_on)
            say_line(out, TONE_PLAIN, "  It is nominated to %s.", explanation->preempts_on);
        say_line(out, TONE_PLAIN, "  It would preempt nobody: %s", remark);
        return;
    }
    print_victims(explanation, out);
}

void explanation_print(const struct explanation *explanation, FILE *out)
{
    print_verdict(explanation, out);
    if (explanation->gang)
        print_gang(explanation->gang, out);
    if (explanation->n_queues > 0)
        print_queues(explanation, out);
    if (explanation->quota)
        print_quota(explanation->quota, out);
    if (explanation->devices && explanation->devices->count > 0)
        print_devices(explanation->devices, out);
    if (explanation->diagnosis->choice && explanation->diagnosis->n_fitting > 0)
        print_ranking(explanation, out);
    const char *only_node = explanation_only_node(explanation);
    if (only_node || explanation->bound_to)
        print_own_node(explanation, string_or(only_node, explanation->bound_to), out);
    if (only_node && explanation->diagnosis->n_nodes > 1)
        say_line(out, TONE_PLAIN, "  The pod was made for that node, and is of no use on another.");
    if (explanation->groups.count > 0 && !only_node)
        print_groups(explanation, out);
    if (explanation->diagnosis->n_fitting == 0 && explanation->diagnosis->n_nodes > 0 &&
        !explanation->entry->pod->common->claims && !only_node)
        print_misses(explanation, out);
    if (explanation->suggestions.count > 0)
        heading(out, explanation->diagnosis->gang_refusal
                         ? "The gang would start if, for this pod and the members like it, you"
                         : "It would fit if you");
    vec_for_each (suggestion, &explanation->suggestions)
        say_line(out, TONE_PLAIN, "  %s %s (on %s)", suggestion == explanation->suggestions.items ? "  " : "or",
                 suggestion->text, suggestion->node);
    print_preemption(explanation, out);
}
