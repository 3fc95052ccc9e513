"""The metrics, against what happened and against kube-scheduler's own."""

import re

import pytest

from controlplane import until
from harness.cluster import PATIENCE, eventually
from harness.objects import node, pod
from harness.relay import failure
from harness.scheduler import Schedulers
from harness.serving import Served, promtool_complaints

pytestmark = pytest.mark.berth_only

OPEN = "--authorization-always-allow-paths=/livez,/metrics"
SAMPLE = re.compile(r"^(\w+)(?:\{(.*)\})? (\S+)$", re.MULTILINE)


def samples(text):
    return {f"{name}{{{labels}}}" if labels else name: float(value) for name, labels, value in SAMPLE.findall(text)}


def shapes(text, family):
    """The family's series names with their label names, and its bucket bounds."""
    found = [(name, dict(re.findall(r'(\w+)="([^"]*)"', labels))) for name, labels, _ in SAMPLE.findall(text)]
    own = [(name, labels) for name, labels in found if re.fullmatch(f"{family}(_bucket|_sum|_count)?", name)]
    return {(name, *sorted(labels)) for name, labels in own}, {
        round(float(labels["le"]), 6) for _, labels in own if "le" in labels
    }


def exercise(cluster):
    cluster.lands(cluster.add(pod("victim", "3", priorityClassName="low")))
    cluster.waits(cluster.add(pod("too-big", "9")))
    urgent = cluster.add(pod("urgent", "3", priorityClassName="high"))
    eventually(lambda: cluster.live(pod("victim"))["metadata"].get("deletionTimestamp"), "the eviction")
    cluster.api.delete(pod("victim"))
    cluster.lands(urgent)


def test_the_metrics_count_what_happened(cluster, berth, relay):
    cluster.add(node("n"))
    relay.refuse = lambda request: failure(403, "Forbidden") if request.path.endswith("/csinodes") else None
    served = Served(
        berth, OPEN, "--leader-elect", "--leader-elect-resource-namespace=default", kubeconfig=relay.kubeconfig
    )
    exercise(cluster)
    bound = 'scheduler_schedule_attempts_total{profile="berth",result="scheduled"}'
    eventually(lambda: samples(served.get("/metrics").text)[bound] == 2, "both Bindings to be counted")
    expected = {
        'scheduler_pending_pods{queue="unschedulable"}': 1,
        'scheduler_unschedulable_pods{plugin="NodeResourcesFit",profile="berth"}': 1,
        'scheduler_queue_incoming_pods_total{event="UnschedulablePodAdd",queue="active"}': 3,
        "scheduler_preemption_victims_sum": 1,
        'berth_cluster_free_capacity{resource="cpu"}': 1,
        'berth_cluster_free_capacity{resource="memory"}': 16 << 30,
        'berth_api_missing{resource="csinodes"}': 1,
        'berth_api_missing{resource="pods"}': 0,
        'berth_watch_stale_seconds{resource="pods"}': 0,
        'leader_election_master_status{name="berth"}': 1,
        f'rest_client_requests_total{{code="200",host="127.0.0.1:{relay.server_port}",method="DELETE"}}': 1,
    }
    # The reply to the DELETE, for one, may come after the Binding that it made room for.
    until(lambda: samples(served.get("/metrics").text).items() >= expected.items(), PATIENCE)
    text = served.get("/metrics").text
    assert promtool_complaints(text) == ""
    found = samples(text)
    assert {name: found.get(name) for name in expected} == expected
    assert found['berth_watch_stale_seconds{resource="csinodes"}'] > 0


@pytest.mark.since(31)  # kube-scheduler 1.29 has a metric that later ones dropped.
def test_every_stable_metric_of_kube_scheduler_has_its_labels_and_buckets(cluster, berth):
    upstream, pages = Schedulers(cluster.plane, None), []
    for schedulers in (upstream, berth):
        cluster.add(node("n"))
        try:
            served = Served(schedulers, OPEN)
            exercise(cluster)
            pages.append(served.get("/metrics").text)
        finally:
            upstream.stop_all()
        cluster.empty()
    theirs, ours = pages
    stable = re.findall(r"^# HELP (scheduler_\w+) \[STABLE\]", theirs, re.MULTILINE)
    assert len(stable) >= 8
    assert {family: shapes(ours, family) for family in stable} == {family: shapes(theirs, family) for family in stable}
