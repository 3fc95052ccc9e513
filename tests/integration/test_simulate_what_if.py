"""berth simulate's what-ifs: where a drain fails, what a copied node is like, repacking, and the page."""

import pytest
from test_simulate import running, stored
from test_simulate_input import HOSTILE, Page

from harness.objects import PREFERRED, annotated, budget, node, pod, resource, service, taint, term
from harness.simulation import nodes_of, workload

pytestmark = pytest.mark.berth_only
WEB = workload("ReplicaSet", "web")
PAIR = [node("a"), node("b")]


def web(name="web", on="a", cpu="1", **fields):
    return running(name, on, WEB, cpu, labels={"app": "web"}, **fields)


def allowing(name, count):
    return {**stored(budget(name, {"matchLabels": {"app": "web"}})), "status": {"disruptionsAllowed": count}}


def blockers(report):
    return [(each["reason"], each["effect"]) for each in report["drainBlockers"]]


BLOCKED = {
    "no controller": ([running("web", "a")], "NoController", "--force", "a", {}),
    "emptyDir": ([web(volumes=[{"name": "v", "emptyDir": {}}])], "EmptyDir", "--delete-emptydir-data", "b", None),
    "spent budget": ([web(), allowing("x", 0)], "DisruptionBudget", "--disable-eviction", "b", None),
    "two budgets": ([web(), allowing("x", 1), allowing("y", 1)], "DisruptionBudget", "--disable-eviction", "b", None),
}


@pytest.mark.parametrize("case", BLOCKED.values(), ids=BLOCKED)
def test_a_drain_fails_where_kubectl_would_unless_its_flag_is_given(simulator, case):
    objects, reason, flag, shown_on, forced = case
    report = simulator.report([*PAIR, *objects], "--drain=a")
    assert (blockers(report), nodes_of(report)) == ([(reason, "Fails")], {"web": shown_on})
    assert flag in report["drainBlockers"][0]["message"]
    report = simulator.report([*PAIR, *objects], "--drain=a", flag)
    assert blockers(report) == [(reason, "Overridden")]
    assert nodes_of(report) == ({"web": "b"} if forced is None else forced)


@pytest.mark.parametrize("flag", ["--output=text", "--output=html", "--replay", "--repack"])
def test_every_report_says_why_a_drain_fails(simulator, flag):
    result = simulator.run([*PAIR, running("shell", "a")], "--drain=a", flag)
    assert result.returncode == 1
    assert "default/shell has no controller" in result.stdout + result.stderr


def test_a_drain_passes_over_what_does_not_stop_kubectl(simulator):
    agent = running("agent", "a", workload("DaemonSet", "agent"), volumes=[{"name": "v", "emptyDir": {}}])
    done = {**running("done", "a"), "status": {"phase": "Succeeded"}}
    objects = [*PAIR, web("one"), web("two"), allowing("x", 1), agent, done, running("elsewhere", "b")]
    assert blockers(simulator.report(objects, "--drain=a")) == []


def asking(**terms):
    return resource(
        "policy/v1", "PodDisruptionBudget", "x", "default", spec={"selector": {"matchLabels": {"app": "web"}}, **terms}
    )


def judged(healthy, desired, **terms):
    counts = {"currentHealthy": healthy, "desiredHealthy": desired, "disruptionsAllowed": max(healthy - desired, 0)}
    return {**stored(asking(**terms)), "status": counts}


def unready(made, phase="Running"):
    return {**made, "status": {"phase": phase, "conditions": [{"type": "Ready", "status": "False"}]}}


TWO = [web("one"), web("two", "b")]
SICK = [unready(web("one")), web("two", "b")]
BARE = [running(name, "a", labels={"app": "web"}) for name in ("x", "y")]
BUDGETS = {
    "one to spare": ([*TWO, asking(minAvailable=1)], 0),
    "none to spare": ([*TWO, asking(minAvailable=2)], 1),
    "half": ([*TWO, asking(minAvailable="50%")], 0),
    "a minimum rounds up": ([*TWO, asking(minAvailable="51%")], 1),
    "a maximum rounds up": ([*TWO, asking(maxUnavailable="1%")], 0),
    "none unavailable": ([*TWO, asking(maxUnavailable=0)], 1),
    "one is unavailable already": ([web("one"), unready(web("two", "b")), asking(maxUnavailable=1)], 1),
    "a Job has no scale": (
        [running("j", "a", workload("Job", "j"), labels={"app": "web"}), asking(maxUnavailable=1)],
        1,
    ),
    "kubectl's empty status": ([*TWO, {**judged(0, 0), **asking(minAvailable=1)}], 0),
    "tightened": ([*TWO, judged(2, 1, minAvailable=1), asking(minAvailable=2)], 1),
    "loosened": ([*TWO, judged(2, 2, minAvailable=2), asking(minAvailable=1)], 0),
    "a replica is added": ([*TWO, judged(2, 2, minAvailable=2), pod("three", labels={"app": "web"})], 0),
    "unready, and the budget is met": ([*SICK, judged(1, 1, minAvailable=1)], 0),
    "unready, and it is not": ([*SICK, judged(1, 2, minAvailable=2)], 1),
    "AlwaysAllow": ([*SICK, judged(1, 2, minAvailable=2, unhealthyPodEvictionPolicy="AlwaysAllow")], 0),
    "not started": ([unready(web(), "Pending"), allowing("x", 0), allowing("y", 0)], 0),
    "enough for pods that are lost": ([*BARE, allowing("x", 2)], 0),
    "spent on pods that are lost": ([*BARE, allowing("x", 1)], 1),
}


@pytest.mark.parametrize(("objects", "n_blocked"), BUDGETS.values(), ids=BUDGETS)
def test_a_budget_is_judged_as_the_controller_and_the_eviction_api_would(simulator, objects, n_blocked):
    report = simulator.report([*PAIR, *objects], "--drain=a", "--force")
    assert blockers(report).count(("DisruptionBudget", "Fails")) == n_blocked


@pytest.mark.parametrize(("hard", "expected"), [("2", []), ("1", [("ResourceQuota", "Fails")])])
def test_a_drain_fails_if_a_quota_would_refuse_the_replacement(simulator, hard, expected):
    quota = resource("v1", "ResourceQuota", "q", "default", spec={"hard": {"pods": hard}})
    assert blockers(simulator.report([*PAIR, *TWO, quota], "--drain=node/a")) == expected


def test_a_budgets_number_is_not_a_string(simulator):
    result = simulator.run([*PAIR, asking(minAvailable="1")])
    assert result.returncode == 2
    assert "minAvailable: expected a number of pods or a percentage" in result.stderr


def test_autoscalers_annotations_are_named_and_fail_nothing(simulator):
    objects = [
        annotated(node("a"), "cluster-autoscaler.kubernetes.io/scale-down-disabled", "true"),
        node("b"),
        annotated(web("one"), "karpenter.sh/do-not-disrupt", "true"),
        annotated(web("two"), "cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
    ]
    reasons = ["ScaleDownDisabled", "DoNotDisrupt", "NotSafeToEvict"]
    assert blockers(simulator.report(objects, "--drain=a")) == [(each, "StopsAutoscaler") for each in reasons]


def test_a_copy_gets_the_daemon_and_static_pods_of_its_model(simulator):
    agent = workload("DaemonSet", "agent")
    pods = [running("old", "a", agent), running("new", "a", agent), running("proxy", "a", resource("v1", "Node", "a"))]
    report = simulator.report([node("a"), *pods], "--add-nodes=a=1")
    copied = {name for name, on in nodes_of(report).items() if on == "a-copy-1"}
    assert (copied, report["free"]["cpu"], report["nodesInUse"]) == ({"agent-a-copy-1", "proxy-a-copy-1"}, 3, 0)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (["ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "node.kubernetes.io/not-ready"], "a-copy-1"),
        (["ToBeDeletedByClusterAutoscaler", "dedicated"], None),
    ],
)
def test_a_copy_has_only_the_taints_of_its_pool(simulator, keys, expected):
    objects = [node("a", taints=[taint(key) for key in keys]), pod("p")]
    assert nodes_of(simulator.report(objects, "--add-nodes=a=1")) == {"p": expected}


def test_a_copy_is_not_taken_for_its_model(simulator):
    own = {"topology.topolvm.io/node": "a"}
    objects = [node("a", labels=own, unschedulable=True), pod("p", nodeSelector=own)]
    assert nodes_of(simulator.report(objects, "--add-nodes=a=1")) == {"p": None}


def test_a_repack_strands_no_running_pod(simulator):
    pods = [web(f"{size}-{on}", on, cpu) for size, cpu in [("little", "1"), ("wide", "3")] for on in "ab"]
    runs = simulator.report([*PAIR, *pods], "--repack", "--compare=default,pack")["strategies"]
    assert [(run["pending"], run.get("leftInPlace")) for run in runs] == [(0, None), (0, 1)]


def test_a_repack_gives_no_running_pods_room_to_one_that_waits(simulator):
    report = simulator.report([node("a"), stored(pod("early", "3")), web(cpu="3")], "--repack")
    assert nodes_of(report) == {"early": None, "web": "a"}


def test_a_repack_is_measured_from_today(simulator):
    objects = [*PAIR, web("one", "a"), pod("two", "1", nodeName="b")]
    flags = ("--repack", "--strategy=pack", "--add-nodes=a=1")
    today = simulator.report(objects, *flags)["today"]
    assert (today["nodeCount"], today["nodesInUse"], today["free"]["cpu"]) == (2, 2, 6)
    lines = [" ".join(line.split()) for line in simulator.run(objects, *flags).stdout.splitlines()]
    assert {"Strategy today pack", "Nodes in use 2 of 2 1 of 3"} <= set(lines)


def test_a_repack_says_that_preferences_keep_nodes_in_use(simulator):
    apart = {"podAntiAffinity": {PREFERRED: [{"weight": 100, "podAffinityTerm": term("web")}]}}
    assert "anti-affinity" in simulator.run([*PAIR, web(affinity=apart)], "--repack").stdout


def test_the_page_has_the_question_the_warnings_and_the_moves(simulator):
    twice = service("twice", {"app": "web"})
    objects = [node(HOSTILE), node("b"), web(on=HOSTILE), twice, twice]
    page = Page(simulator.run(objects, "--drain", HOSTILE, "--force", "-o", "html").stdout)
    for part in ("Drain \"'><script>", "Drain with --force.", "twice", f"default/web from {HOSTILE} to b."):
        assert part in page.text
    assert "script" not in [tag for tag, _ in page.elements]
    assert "overflow:hidden" not in page.text, "cloud nodes' names differ only at their ends"


def test_captions_leave_out_only_a_domain_that_all_nodes_share(simulator):
    assert "<small>a</small>" in simulator.run([node("a.lan"), node("b.lan")], "-o", "html").stdout
    assert "<small>a.lan</small>" in simulator.run([node("a.lan"), node("a.wan")], "-o", "html").stdout
