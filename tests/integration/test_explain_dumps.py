"""`berth explain` with no cluster: its advice, bound and rejected pods, and many pods at once."""

import json

import pytest
from test_simulate import running, stored

from harness.objects import adopt, expression, node, pod, repel, require_nodes, resource, taint, term
from harness.simulation import workload

pytestmark = pytest.mark.berth_only
WEB = {"app": "web"}
AGENT = workload("DaemonSet", "agent")


class Explain:
    def __init__(self, run_berth, simulator):
        self.run_berth, self.write = run_berth, simulator.write

    def __call__(self, objects, *args, status, flag="--dump"):
        result = self.run_berth("explain", flag, self.write([stored(each) for each in objects]), *args)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def report(self, objects, *args, status=1, flag="--dump"):
        return json.loads(self(objects, *args, "-o", "json", status=status, flag=flag).stdout)

    def advice(self, objects):
        return [(each["node"], each["text"]) for each in self.report(objects, "p")["suggestions"]]


@pytest.fixture
def explain(run_berth, simulator):
    return Explain(run_berth, simulator)


def replica(name, cpu="1", deployment="web", **spec):
    made = pod(name, cpu, labels={"app": deployment, "pod-template-hash": "abc"}, **spec)
    return adopt(made, resource("apps/v1", "ReplicaSet", f"{deployment}-abc"))


def failed(made, **status):
    return {**made, "status": {"phase": "Failed", **status}}


def groups(report):
    return [(group["pods"], group["placed"]) for group in report["groups"]]


def test_no_taint_of_a_nodes_condition_or_removal_is_tolerated(explain):
    keys = [
        *(f"node.kubernetes.io/{name}" for name in ("unreachable", "not-ready", "disk-pressure", "unschedulable")),
        "node.cloudprovider.kubernetes.io/uninitialized",
        "ToBeDeletedByClusterAutoscaler",
        "karpenter.sh/disrupted",
        "node-role.kubernetes.io/control-plane",
        "node.cilium.io/agent-not-ready",
    ]
    nodes = [node(f"bad-{number}", taints=[taint(key)]) for number, key in enumerate(keys)]
    nodes.append(node("special", taints=[taint("dedicated")]))
    assert explain.advice([*nodes, pod("p")]) == [("special", "tolerate dedicated:NoSchedule")]


def test_no_pod_is_sent_to_a_platform_that_it_rules_out(explain):
    arch = "kubernetes.io/arch"
    nodes = [node("amd", labels={arch: "amd64"}), node("arm", labels={arch: "arm64"})]
    rules = require_nodes({"matchExpressions": [expression(arch, "In", "arm64"), expression("disk", "In", "ssd")]})
    assert explain.advice([*nodes, pod("p", affinity=rules)]) == [("arm", "drop the required node affinity")]
    assert explain.advice([*nodes, pod("p", nodeSelector={arch: "s390x"})]) == []


def test_a_pod_that_tolerates_everything_is_not_sent_to_a_dead_node(explain):
    nodes = [node("dead", "8", taints=[taint("node.kubernetes.io/unreachable")]), node("small")]
    tolerant = pod("p", "9", tolerations=[{"operator": "Exists"}])
    assert explain.advice([*nodes, tolerant]) == [("small", "ask for at most 4 CPU")]


def test_a_daemon_pod_is_neither_sent_elsewhere_nor_moved_away(explain):
    pin = require_nodes({"matchFields": [expression("metadata.name", "In", "full")]})
    agent = adopt(pod("p", "1", affinity=pin), AGENT)
    objects = [node("full"), node("roomy"), running("tenant", "full", cpu="3500m"), agent]
    assert explain.advice(objects) == [("full", "ask for at most 500m CPU")]
    text = explain(objects, "p", status=1).stdout
    assert "full: needs 1 CPU, 500m free" in text
    assert "roomy" not in text
    loner = running("loner", "n", AGENT, affinity=repel(term("web")))
    assert explain.advice([node("n"), loner, pod("p", labels=WEB)]) == []


def test_a_bound_pods_own_node_is_shown_however_it_ranks(explain):
    objects = [*map(node, "abcdefg"), running("tenant", "own", cpu="2900m"), running("p", "own")]
    last = explain.report([node("own"), *objects], "p", status=0)["nodes"][-1]
    text = " ".join(explain([node("own"), *objects], "p", status=0).stdout.split())
    assert " own TaintToleration" in text
    assert f"{last['total']} Its own node own scores {last['total']}, and ranks 8 of 8." in text
    assert (
        "Its own node\n  own: is cordoned" in explain([node("own", unschedulable=True), *objects], "p", status=0).stdout
    )


@pytest.mark.parametrize(
    ("status", "is_rejected"),
    [
        ({"reason": "OutOfcpu"}, True),
        ({"reason": "UnexpectedAdmissionError"}, True),
        ({"reason": "Evicted"}, True),
        ({"reason": "Evicted", "containerStatuses": [{"name": "app"}]}, False),
        ({"reason": "DeadlineExceeded"}, False),
    ],
)
def test_a_kubelets_rejection_is_told_from_other_failures(explain, status, is_rejected):
    objects = [node("n"), failed(running("p", "n"), message="Why", **status)]
    report = explain.report(objects, "p", status=0)
    assert report["rejection"] == ({"reason": status["reason"], "message": "Why"} if is_rejected else None)
    assert report["causes"][0].endswith(f"{status['reason']}: Why")
    assert ("whose kubelet rejected it" in explain(objects, "p", status=0).stdout) == is_rejected


def test_like_pods_are_explained_once_and_all_must_fit(explain):
    pending = [replica(f"web-{letter}") for letter in "abcd"]
    others = [replica("web-old", nodeName="n"), replica("api-a", "9", "web-api")]
    report = explain.report([node("n", "3"), *pending, *others, pending[0]], "deploy/web")
    assert (report["bound"], report["pending"], report["fits"]) == (1, 4, False)
    assert groups(report) == [(["web-a", "web-b", "web-c", "web-d"], 2)]
    assert report["groups"][0]["explanation"] == explain.report([node("n", "3"), *pending, *others], "web-a", status=0)
    text = explain([node("n", "3"), *pending, *others], "deployment.apps", "web", status=1).stdout
    assert "2 of 4 would get a node" in text
    assert text.count(" fits ") == 1
    assert explain.report([node("n", "5"), *pending, *others], "deploy/web", status=0)["fits"]


def test_a_cron_job_and_a_rollout_can_be_named(explain):
    runs = [adopt(pod(job), resource("batch/v1", "Job", job)) for job in ("web-29000000", "web-2", "web-x-29000000")]
    canary = adopt(
        pod("canary", labels={"rollouts-pod-template-hash": "def"}), resource("apps/v1", "ReplicaSet", "web-def")
    )
    objects = [node("n"), *runs, canary, replica("plain")]
    for kind, name in ("cronjob", "web-29000000"), ("rollout.argoproj.io", "canary"), ("deploy", "plain"):
        assert groups(explain.report(objects, f"{kind}/web", status=0)) == [([name], 1)]


def test_pods_are_selected_by_label_and_namespace(explain):
    objects = [node("n"), pod("a", "9", labels=WEB), pod("b", "1"), pod("c", "9", namespace="team", labels=WEB)]
    objects.append(running("d", "n", namespace="calm"))
    assert groups(explain.report(objects, "-l", "app=web", "-n", "default")) == [(["a"], 0)]
    assert groups(explain.report(objects, "-n", "default")) == [(["a"], 0), (["b"], 1)]
    assert groups(explain.report(objects, "pods", "-A")) == [(["a"], 0), (["c"], 0), (["b"], 1)]
    assert explain(objects, "-n", "calm", status=0).stdout == "1 pod: 1 bound, 0 pending.\n"


def test_groups_past_the_limit_are_listed_and_counted(explain):
    objects = [node("n"), *(pod(f"p{number:02}", f"{5000 + number}m") for number in range(21))]
    assert [bool(group["explanation"]) for group in explain.report(objects)["groups"]] == [True] * 20 + [False]
    assert "Not explained: 1 more group." in explain(objects, status=1).stdout


def test_a_manifest_is_explained_on_a_dump(explain):
    objects = [node("n"), running("tenant", "n", cpu="3500m"), pod("waiting")]
    manifest = explain.write([workload("Deployment", "web")], "web.yaml")
    for flag in "--dump", "-f":
        report = explain.report(objects, "-f", manifest, flag=flag)
        assert (report["name"], report["nodes"][0]["reasons"]) == (
            "web-0",
            ["Insufficient cpu: needs 1 CPU, 500m free"],
        )


def test_the_age_of_a_dump_is_not_blamed_on_the_scheduler(explain):
    old = pod("p")
    old["metadata"]["creationTimestamp"] = "2020-01-01T00:00:00Z"
    assert explain.report([node("n"), running("served", "n"), old], "p", status=0)["causes"] == []


def test_without_a_kubeconfig_the_files_stand_for_the_cluster(explain):
    objects = [node("n"), running("tenant", "n", cpu="3500m"), pod("p", "1")]
    assert explain.report(objects, "p", flag="-f") == explain.report(objects, "p")
    assert "no cluster" in explain([pod("p")], status=2, flag="-f").stderr
    assert "absent" in explain(objects, "p", "--kubeconfig=absent", status=2, flag="-f").stderr


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (["absent"], 'there is no pod "absent" in the namespace "default"'),
        (["deploy/absent"], 'no pending or bound pods of the Deployment "absent"'),
        (["-n", "absent"], 'in the namespace "absent"'),
        (["deploy/"], "the name is empty"),
        (["p", "-l", "a=b"], "not both"),
        (["-l", "a in"], "--selector"),
    ],
)
def test_an_error_exits_with_2(explain, args, complaint):
    result = explain([node("n"), pod("p")], *args, status=2)
    assert complaint in result.stderr
    assert not result.stdout
