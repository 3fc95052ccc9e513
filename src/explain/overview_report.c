/* An overview as text and as JSON. */
#include <sys/param.h>

#include "document/json_report.h"
#include "explain/explanation.h"
#include "explain/overview.h"
#include "snapshot/terminal.h"

enum {
    MOST_EXPLAINED = 20,
    MOST_NAMED = 3
};

static struct explanation *explain_group(const struct overview *overview, struct like_pods *group)
{
    struct explanation *explanation =
        explanation_create(overview->config, overview->snapshot, group->pods.items[0]->message, overview->source);
    group->fits &= explanation_fits(explanation);
    return explanation;
}

static void print_members(const struct like_pods *group, FILE *out)
{
    size_t count = group->pods.count;
    fputc('\n', out);
    say(out, TONE_HEADING, "== %zu %s pod%s in %s:", count, group->is_rejected ? "rejected" : "pending",
        count == 1 ? "" : "s", group->pods.items[0]->pod->meta.ns);
    for (size_t i = 0; i < MIN(count, MOST_NAMED); i++)
        say(out, TONE_HEADING, "%s %s", i > 0 ? "," : "", group->pods.items[i]->pod->meta.name);
    if (count > MOST_NAMED)
        say(out, TONE_HEADING, ", and %zu more", count - MOST_NAMED);
    fputc('\n', out);
}

void overview_print(struct overview *overview, FILE *out)
{
    say(out, TONE_HEADING, COUNT_FORMAT ": %zu bound, %zu pending",
        COUNT(overview->n_bound + overview->n_pending + overview->n_rejected, "pod"), overview->n_bound,
        overview->n_pending);
    if (overview->n_rejected > 0)
        say(out, TONE_HEADING, ", %zu rejected by a kubelet", overview->n_rejected);
    say_line(out, TONE_HEADING, ".");
    for (size_t i = 0; i < MIN(overview->groups.count, MOST_EXPLAINED); i++) {
        struct like_pods *group = &overview->groups.items[i];
        cleanup(explanation_destroy) struct explanation *explanation = explain_group(overview, group);
        print_members(group, out);
        /* Only where it adds to what is said of the first. */
        if (!group->is_rejected &&
            (explanation_fits(explanation) ? group->pods.count > 1 || !group->fits : group->n_placed > 0))
            say_line(out, group->fits ? TONE_GOOD : TONE_BAD,
                     "With every pending pod scheduled%s, %zu of %u would get a node.",
                     explanation->victims.count > 0 ? " and after preemption" : "", group->n_placed, group->pods.count);
        explanation_print(explanation, out);
    }
    if (overview->groups.count > MOST_EXPLAINED) {
        fputc('\n', out);
        say_line(out, TONE_FAINT, "Not explained: " COUNT_FORMAT ". -o json lists their pods, and -l selects fewer.",
                 COUNT(overview->groups.count - MOST_EXPLAINED, "more group"));
    }
}

/* As text, since a tree would point into the explanation. */
static json_object *explain_as_json(const struct overview *overview, struct like_pods *group)
{
    cleanup(explanation_destroy) struct explanation *explanation = explain_group(overview, group);
    cleanup_free char *json = json_finish(explanation_to_json(explanation, NULL));
    return json_new_raw(json);
}

void overview_print_json(struct overview *overview, FILE *out)
{
    json_object *root = json_object_new_object();
    json_set_integer(root, "bound", (int64_t)overview->n_bound);
    json_set_integer(root, "pending", (int64_t)overview->n_pending);
    json_set_integer(root, "rejected", (int64_t)overview->n_rejected);
    json_object *groups = json_set_list(root, "groups");
    vec_for_each (group, &overview->groups) {
        json_object *map = json_append_map(groups);
        json_set_text(map, "namespace", group->pods.items[0]->pod->meta.ns);
        json_object *names = json_set_list(map, "pods");
        vec_for_each (each, &group->pods)
            json_append(names, json_new_text((*each)->pod->meta.name));
        json_set_bool(map, "rejected", group->is_rejected);
        json_set_integer(map, "placed", (int64_t)group->n_placed);
        json_set(map, "explanation",
                 group < overview->groups.items + MOST_EXPLAINED ? explain_as_json(overview, group) : NULL);
        json_set_bool(map, "fits", group->fits);
    }
    json_set_bool(root, "fits", overview_fits(overview));
    json_print(root, out);
}
