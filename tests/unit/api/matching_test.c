/* Label selectors, node selectors, tolerations and host ports. */
#include "fixtures.h"

struct row {
    const char *name, *rule, *subject;
    bool matches;
};

#define ON(key, op, values) "{key: " key ", operator: " op ", values: [" values "]}"
#define LABELS(requirements) "{matchExpressions: [" requirements "]}"
#define FIELDS(requirements) "{matchFields: [" requirements "]}"

static const struct row selectors[] = {
    { "empty selects everything", "{}", "", true },
    { "matchLabels", "{matchLabels: {a: x}}", "a: x, b: z", true },
    { "all labels must match", "{matchLabels: {a: x, b: x}}", "a: x, b: z", false },
    { "an empty value is not an absent label", "{matchLabels: {a: ''}}", "", false },
    { "In", LABELS(ON("a", "In", "w, x")), "a: x", true },
    { "In needs the key", LABELS(ON("a", "In", "x")), "b: x", false },
    { "NotIn", LABELS(ON("a", "NotIn", "x")), "a: x", false },
    { "NotIn admits an absent key", LABELS(ON("a", "NotIn", "x")), "", true },
    { "Exists", LABELS(ON("a", "Exists", "")), "a: ''", true },
    { "DoesNotExist", LABELS(ON("a", "DoesNotExist", "")), "a: ''", false },
    { "labels and expressions both count", "{matchLabels: {a: x}, matchExpressions: [" ON("b", "Exists", "") "]}",
      "a: x", false },
    { "an unknown operator", LABELS(ON("a", "Like", "x")), "a: x", false },
};

static void check_selector(void **state)
{
    const struct row *row = *state;
    cleanup_arena struct arena arena = { 0 };
    const LabelSelector *message = yaml_message(&arena, &label_selector__descriptor, row->rule);
    const struct labels *labels = yaml_labels(&arena, row->subject);
    assert_int_equal(selector_matches(selector_from_message(message, &arena), labels), row->matches);
    assert_false(selector_matches(selector_from_message(NULL, &arena), labels));
}

/* The node's name is n1. */
static const struct row node_terms[] = {
    { "no terms", "", "a: x", false },
    { "an empty term", "{}", "a: x", false },
    { "any term will do", LABELS(ON("a", "In", "w")) "," LABELS(ON("a", "In", "x")), "a: x", true },
    { "a term needs all its parts", LABELS(ON("a", "In", "x") "," ON("b", "Exists", "")), "a: x", false },
    { "Gt compares numbers", LABELS(ON("a", "Gt", "'9'")), "a: '10'", true },
    { "Gt is strict", LABELS(ON("a", "Gt", "'10'")), "a: '10'", false },
    { "Lt", LABELS(ON("a", "Lt", "'10'")), "a: '9'", true },
    { "Lt needs a number", LABELS(ON("a", "Lt", "'10'")), "a: x", false },
    { "Gt needs one value", LABELS(ON("a", "Gt", "'1', '2'")), "a: '10'", false },
    { "a negative bound is malformed", LABELS(ON("a", "Gt", "'-1'")), "a: '10'", false },
    { "a malformed term spoils no other", LABELS(ON("a", "Gt", "x")) "," LABELS(ON("a", "Exists", "")), "a: x", true },
    { "by name", FIELDS(ON("metadata.name", "In", "n1")), "", true },
    { "not by name", FIELDS(ON("metadata.name", "NotIn", "n1")), "", false },
    { "a field takes one value", FIELDS(ON("metadata.name", "In", "n1, n2")), "", false },
};

static void check_node_terms(void **state)
{
    const struct row *row = *state;
    cleanup_arena struct arena arena = { 0 };
    const struct pod *pod =
        yaml_pod(&arena, arena_printf(&arena,
                                      "spec: {affinity: {nodeAffinity: "
                                      "{requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [%s]}}}}",
                                      row->rule));
    assert_int_equal(
        node_rules_admit(pod->common->node_rules, arena_atom(&arena, "n1"), yaml_labels(&arena, row->subject)),
        row->matches);
}

#define TAINT "{key: k, value: v, effect: NoSchedule}"

static const struct row tolerations[] = {
    { "none", "", TAINT, false },
    { "equal", TAINT, TAINT, true },
    { "another value", "{key: k, operator: Equal, value: w}", TAINT, false },
    { "another key", "{key: j, operator: Exists}", TAINT, false },
    { "another effect", "{key: k, value: v, effect: NoExecute}", TAINT, false },
    { "any value and effect", "{key: k, operator: Exists}", TAINT, true },
    { "any key", "{operator: Exists}", "{key: k, effect: NoExecute}", true },
    { "empty and absent values are equal", "{key: k, value: ''}", "{key: k, effect: NoExecute}", true },
    { "an unknown operator", "{key: k, operator: Gt, value: v}", TAINT, false },
    { "every taint needs one", TAINT, TAINT ", {key: j, effect: NoExecute}", false },
    { "PreferNoSchedule does not repel", "", "{key: k, effect: PreferNoSchedule}", true },
};

static void check_toleration(void **state)
{
    const struct row *row = *state;
    cleanup_arena struct arena arena = { 0 };
    const struct pod *pod = yaml_pod(&arena, arena_printf(&arena, "spec: {tolerations: [%s]}", row->rule));
    const NodeSpec *spec =
        yaml_message(&arena, &node_spec__descriptor, arena_printf(&arena, "taints: [%s]", row->subject));
    const struct taints *taints = taints_from_messages(spec->taints, spec->n_taints, &arena);
    arena_defer(&arena, pool_unref, taints);
    assert_int_equal(taints_first_repelling(taints, pod->constraints->tolerations) == NULL, row->matches);
}

static const struct row ports[] = {
    { "TCP is the default", "hostPort: 80", "hostPort: 80, protocol: TCP", true },
    { "another protocol", "hostPort: 80", "hostPort: 80, protocol: UDP", false },
    { "another number", "hostPort: 80", "hostPort: 81", false },
    { "another address", "hostPort: 80, hostIP: 10.0.0.1", "hostPort: 80, hostIP: 10.0.0.2", false },
    { "every address", "hostPort: 80, hostIP: 10.0.0.1", "hostPort: 80, hostIP: 0.0.0.0", true },
    { "no host port", "hostPort: 0", "hostPort: 0", false },
};

static const struct constraints *with_port(struct arena *arena, const char *port)
{
    return yaml_pod(arena, arena_printf(arena, "spec: {containers: [{ports: [{%s}]}]}", port))->constraints;
}

static void check_ports(void **state)
{
    const struct row *row = *state;
    cleanup_arena struct arena arena = { 0 };
    assert_int_equal(constraints_share_a_port(with_port(&arena, row->rule), with_port(&arena, row->subject)),
                     row->matches);
}

int main(void)
{
    return run_rows(selectors, check_selector) + run_rows(node_terms, check_node_terms) +
           run_rows(tolerations, check_toleration) + run_rows(ports, check_ports);
}
