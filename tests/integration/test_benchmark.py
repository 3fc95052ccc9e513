"""The benchmark's cases run and count correctly at a tiny scale. Nothing here depends on speed."""

from xml.etree import ElementTree

import pytest

from benchmark import chart, report, trials, workloads
from benchmark.cases import cases
from benchmark.rules import InvalidRunError, check_devices, check_placements
from benchmark.wire import create_all
from controlplane import ApiError
from harness.devices import allocation, claim
from harness.objects import node, pod

pytestmark = pytest.mark.berth_only

SCALE = workloads.Scale(nodes=20, pods=40)


def fill(plane, name):
    case = cases(SCALE)[name]
    create_all(plane, workloads.nodes(SCALE.nodes) if case.on_common_nodes else [])
    create_all(plane, case.objects() if case.objects else [])
    return case


@pytest.mark.parametrize(
    ("name", "counts", "pods_left"),
    [
        ("services", {"bound": 40, "events": 40}, 40),
        ("residents", {"bound": 8, "events": 8}, 208),
        ("churn", {"churned": 8}, 2),
        ("latency", {"bound": 4}, 5),
        ("storm", {"bound": 2, "victims": 4}, 14),
        ("gang", {"bound": 4, "events": 4}, 4),
        pytest.param("devices", {"bound": 8, "events": 8}, 8, marks=pytest.mark.since(34)),
    ],
)
def test_a_case_counts_its_work(cluster, berth_binary, name, counts, pods_left):
    figures = fill(cluster.plane, name).measure(trials.Trial(cluster.plane, berth_binary))
    assert counts.items() <= figures.items()
    assert len(cluster.api.items("/api/v1/pods")) == pods_left
    assert all(figures[target.figure] > 0 for target in report.TARGETS if target.case == name)


def test_the_gangs_of_the_queues_case_are_complete(simulator):
    objects = [*workloads.nodes(SCALE.nodes), *workloads.queued_gangs(SCALE.pods)]
    assert [(each["placed"], each["minimum"]) for each in simulator.report(objects)["gangs"]] == [(5, 5)] * 8


def test_the_limit_binds_every_pod_and_notices_a_refusal(cluster):
    fill(cluster.plane, "uniform")
    assert trials.limit(cluster.plane, SCALE.nodes, SCALE.pods)["bound"] == SCALE.pods
    with pytest.raises(ApiError, match="409"):
        trials.limit(cluster.plane, SCALE.nodes, SCALE.pods)


def test_the_binder_binds_every_pod(cluster):
    assert fill(cluster.plane, "latency").measure(trials.BinderTrial(cluster.plane, SCALE.nodes))["bound"] == 4


def test_an_overfilled_node_makes_a_run_invalid(cluster):
    cluster.add(node("n", cpu="1"), pod("a", "600m", nodeName="n"), pod("b", "600m", nodeName="n"))
    with pytest.raises(InvalidRunError, match="n is overfilled: cpu"):
        check_placements(cluster.api)


@pytest.mark.since(34)
def test_a_device_given_twice_makes_a_run_invalid(cluster):
    for name in "ab":
        cluster.set_status(cluster.add(claim(name)), allocation=allocation(("n0", "gpu-0")))
    with pytest.raises(InvalidRunError, match="n0/gpu-0 is given twice"):
        check_devices(cluster.api)


def test_ratios_are_judged_and_drawn():
    theirs = {"pods_per_s": 100, "cpu_ms_per_pod": 4, "peak_mib": 200}
    ours = {"pods_per_s": 400, "cpu_ms_per_pod": 1, "peak_mib": 20, "binding_pods_per_s": 480}
    limit = {"pods_per_s": 500, "binding_pods_per_s": 500}
    results = {"uniform": {"kube-scheduler": theirs, "berth": ours, "limit": limit}}
    rows = [line.split() for line in report.table(results).splitlines()[1:]]
    assert [(row[5], row[-1]) for row in rows] == [
        ("4x", "met"),
        ("80%", "MISSED"),
        ("96%", "met"),
        ("1/4", "MISSED"),
        ("1/10", "met"),
    ]
    assert {"1/4", "1/10", "400 pods/s"} <= set(ElementTree.fromstring(chart.draw(results)).itertext())


def test_latency_is_judged_by_what_berth_adds():
    results = {"latency": {"binder": {"p50_ms": 4, "p99_ms": 8}, "berth": {"p50_ms": 4.25, "p99_ms": 9.5}}}
    rows = [line.split() for line in report.table(results).splitlines()[1:]]
    assert [(row[5], row[-1]) for row in rows] == [("+0.25", "met"), ("+1.50", "MISSED")]
