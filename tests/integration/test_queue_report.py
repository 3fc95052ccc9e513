"""berth queue, the metrics by queue, and Queues in explain and simulate."""

import json
import time
from pathlib import Path

import pytest
from test_explain import Explain
from test_faults_permissions import Account
from test_metrics import OPEN, samples

from controlplane import ControlPlane
from harness.chart import CHART
from harness.cluster import eventually
from harness.gangs import evicted, gang, nodes, running, team
from harness.objects import VOLCANO, node, pod, resource
from harness.objects import volcano_queue as queue
from harness.serving import Served, promtool_complaints

pytestmark = pytest.mark.berth_only
MANIFESTS = Path(__file__).resolve().parents[2] / "manifests"


@pytest.fixture(scope="module")
def plane():
    with ControlPlane() as started:
        started.install_definitions(CHART / "files" / "volcano-crds")
        yield started


def group(name, **spec):
    return resource(VOLCANO, "PodGroup", name, "default", spec=spec)


def within(name, *pods):
    for each in pods:
        each["metadata"].setdefault("annotations", {})["scheduling.volcano.sh/queue-name"] = name
    return list(pods)


def stamp(ago):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - ago))


def stored(ago, *objects):
    """As a dump has them, that many seconds after their creation."""
    for each in objects:
        each["metadata"] |= {"uid": each["metadata"]["name"], "creationTimestamp": stamp(ago)}
    return list(objects)


def borrowing():
    """The queue `a` has both nodes, and `b` deserves one."""
    tree = [queue("lab"), *(queue(name, parent="lab", deserved={"cpu": "4"}) for name in "ab")]
    return [*nodes(2), *tree, *within("a", *running([pod("a0", "4"), pod("a1", "4")], "n0", "n1"))]


def by_name(report):
    return {each["namespace"] or each["name"]: each for each in report["queues"]}


def states(jobs):
    return [(each["name"], each["state"]) for each in jobs]


@pytest.fixture
def show(run_berth, simulator):
    def run(objects, *args, status=0):
        result = run_berth("queue", "-f", simulator.write(objects), *args)
        assert result.returncode == status, result.stderr
        return json.loads(result.stdout) if "json" in args else result.stdout + result.stderr

    return run


def test_the_figures_are_those_before_anything_starts(show):
    objects = borrowing() + within("b", pod("b0", "4"))
    queues = by_name(show(objects, "-o", "json"))
    assert [(name, each["parent"]) for name, each in queues.items()] == [
        ("root", None),
        ("lab", "root"),
        ("a", "lab"),
        ("b", "lab"),
    ]
    assert queues["a"]["resources"]["cpu"].items() >= {"share": 4, "used": 8, "borrowed": 4, "waiting": 0}.items()
    assert queues["b"]["resources"]["cpu"].items() >= {"share": 4, "used": 0, "borrowed": 0, "waiting": 4}.items()
    assert (states(queues["b"]["jobs"]), queues["a"]["jobs"]) == ([("b0", "Preempts")], [])
    assert "It would start after evicting 1 pod." in show(objects)


def test_jobs_come_in_the_order_of_service_with_what_they_wait_for(show):
    gated = pod("gated", "1", schedulingGates=[{"name": "example.test/quota"}], priority=9)
    jobs = [gated, pod("old", "9"), *gang("pair", 2, "3"), pod("urgent", "9", priority=5), pod("small", "1")]
    objects = [node("n"), queue("q"), group("unborn", queue="q", minMember=2), *within("q", *jobs), pod("lone", "9")]
    report = show(objects, "-o", "json")
    listed = by_name(report)["q"]["jobs"]
    assert states(listed) == [
        ("small", "Starts"),
        ("urgent", "Waits"),
        ("old", "Waits"),
        ("pair", "Waits"),
        ("unborn", "NoPods"),
        ("gated", "Gated"),
    ]
    assert (listed[3]["kind"], listed[3]["waiting"], listed[3]["requests"]) == ("Gang", 2, {"cpu": 6})
    assert ("Insufficient cpu" in listed[2]["message"], "example.test/quota" in listed[5]["message"]) == (True, True)
    assert states(report["jobsWithoutQueue"]) == [("lone", "Waits")]
    text = show(objects)
    assert all(part in text for part in ("1. default/small", "It would start now.", "IN NO QUEUE"))


def test_a_holder_has_its_latest_start(show):
    (resident,) = stored(600, pod("resident", "4", nodeName="n0", activeDeadlineSeconds=3600))
    resident["status"] = {"phase": "Running", "startTime": stamp(600)}
    objects = [*nodes(2), resident, *stored(3600, *gang("big", 2))]
    (job,) = show(objects, "-o", "json")["jobsWithoutQueue"]
    assert job["state"] == "Holds"
    assert stamp(-2900) < job["latestStart"] < stamp(-3200)
    assert "Latest start: " in show(objects)


def test_names_choose_subtrees_and_namespaces(show):
    objects = [*borrowing(), queue("other"), *team("shop", "2", "3"), pod("web", "1", namespace="shop"), pod("lone")]
    assert list(by_name(show(objects, "lab", "-o", "json"))) == ["lab", "a", "b"]
    report = show(objects, "shop", "a", "-o", "json")
    assert (list(by_name(report)), report["jobsWithoutQueue"]) == (["a", "shop"], [])
    assert by_name(report)["shop"]["resources"]["cpu"].items() >= {"share": 2, "waiting": 1, "capability": 3}.items()
    assert 'did you mean "other"?' in show(objects, "othre", status=2)


def test_queues_that_are_missing_or_closed_are_said_to_be(show):
    assert show([node("n")]) == "There are no Queues or ElasticQuotas.\n"
    text = show([node("n"), {**queue("shut"), "status": {"state": "Closed"}}, group("g", queue="typo\x1b")])
    assert "It starts nothing: queue shut is not open." in text
    assert "typo?\n  There is no Queue of this name." in text


def test_the_text_cuts_long_lists_short(show):
    objects = [node("n"), *(pod(f"p{i}", "9") for i in range(12))]
    assert "and 2 more; -o wide" in show(objects)
    assert "12. default/p11" in show(objects, "-o", "wide")


def test_simulate_lists_the_example_queues(simulator):
    files = ("-f", MANIFESTS / "gpu/nodes.yaml", "-f", MANIFESTS / "queues.yaml")
    queues = by_name(simulator.report([], *files))
    used = {name: each["resources"]["nvidia.com/gpu"]["used"] for name, each in queues.items()}
    assert used == {"root": 48, "production": 16, "research": 32, "language": 32, "vision": 0}
    for form in ("text", "html"):
        assert "16 used (share 16, capability 24)" in simulator.run([], *files, "-o", form).stdout


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        (queue("q", weight=0), "spec.weight"),
        (queue("q", weight=65536), "spec.weight"),
        (queue("q", deserved={"cpu": "-1"}), "spec.deserved.cpu"),
        (queue("q", capability={"cpu": -1}), "spec.capability.cpu"),
        (queue("q", guarantee={"resource": {"cpu": "-1m"}}), "spec.guarantee.resource.cpu"),
        (group("g", minMember=-1), "spec.minMember"),
        (group("g", minTaskMember={"worker": -1}), "spec.minTaskMember.worker"),
        (group("g", minResources={"cpu": "-1"}), "spec.minResources.cpu"),
        (group("g", networkTopology={"mode": "strict"}), "spec.networkTopology.mode"),
        (group("g", subGroupPolicy=[{"name": "s", "subGroupSize": 0}]), "spec.subGroupPolicy[0].subGroupSize"),
    ],
)
def test_what_the_server_would_refuse_is_refused(simulator, bad, field):
    message = simulator.refusal([node("n"), bad])
    assert "input.yaml:3" in message
    assert field in message


def test_the_reports_and_the_metrics_follow_a_reclaim(cluster, berth, run_berth, berth_binary, tmp_path):
    def show(kubeconfig, *args):
        result = run_berth("queue", f"--kubeconfig={kubeconfig}", *args)
        assert result.returncode == 0, result.stderr
        return result.stdout

    claimant, huge = within("b", pod("b0", "4")) + within("a", pod("huge", "9"))
    cluster.add(*borrowing(), claimant, huge)
    queues = by_name(json.loads(show(cluster.plane.kubeconfig, "-o", "json")))
    assert (states(queues["b"]["jobs"]), states(queues["a"]["jobs"])) == ([("b0", "Preempts")], [("huge", "Waits")])
    assert "incomplete: cannot list queues" in show(Account(cluster, ["pods", "nodes"]).kubeconfig)
    explain = Explain(berth_binary, tmp_path, cluster.plane.kubeconfig)
    report = explain.report("b0")
    assert ([each["name"] for each in report["queues"]], report["quota"]) == (["b", "lab", "root"], None)
    text = explain("b0", status=1).stdout
    assert "Queue b\n  cpu: 0 used, 4 asked; share 4\nunder lab" in text
    assert "would reclaim borrowed quota from 1 pod" in text

    served = Served(berth, OPEN)
    evicted(cluster, 1)
    cluster.lands(claimant)
    expected = {
        'berth_queue_usage{kind="Queue",queue="b",resource="cpu"}': 4,
        'berth_queue_share{kind="Queue",queue="a",resource="cpu"}': 4,
        'berth_queue_borrowed{kind="Queue",queue="a",resource="cpu"}': 0,
        'berth_queue_demand{kind="Queue",queue="a",resource="cpu"}': 13,
        'berth_queue_waiting_jobs{kind="Queue",queue="lab"}': 1,
        'berth_queue_waiting_pods{kind="Queue",queue="b"}': 0,
        'berth_queue_reclaimed_pods_total{kind="Queue",queue="a"}': 1,
        "berth_queues_omitted": 0,
    }
    eventually(lambda: samples(served.get("/metrics").text).items() >= expected.items(), "the metrics")
    page = served.get("/metrics").text
    assert samples(page)['berth_queue_longest_wait_seconds{kind="Queue",queue="a"}'] > 0
    assert promtool_complaints(page) == ""
