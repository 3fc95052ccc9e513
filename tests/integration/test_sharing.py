"""Berth beside the real kube-scheduler and controllers, on the same nodes."""

from collections import Counter

import pytest

from harness.cluster import eventually
from harness.objects import container, node, pod, resource

pytestmark = pytest.mark.berth_only

THEIRS = {"schedulerName": "default-scheduler"}
PATIENT = [{"schedulerName": "berth", "pluginConfig": [{"name": "Yield", "args": {"maxWait": "30s"}}]}]


def loads(cluster):
    return Counter(host for each in cluster.api.items("/api/v1/pods") if (host := each["spec"].get("nodeName")))


@pytest.mark.parametrize("strategy", ["default", "pack"])
def test_two_schedulers_fill_new_nodes_exactly(cluster, berth, strategy):
    cluster.start_component("kube-scheduler")
    berth.start(f"--strategy={strategy}", profiles=PATIENT)
    pods = [pod(f"p{i}", "2", **(THEIRS if i % 2 else {})) for i in range(10)]
    cluster.add(node("tiny", "100m"), *pods)
    assert cluster.placements(pods, within=40) == {}
    cluster.api.create_all(node(f"n{i}") for i in range(4))
    eventually(lambda: loads(cluster).total() >= 8, "the nodes to fill", 40)
    assert loads(cluster) == {f"n{i}": 2 for i in range(4)}


def test_a_daemon_set_gets_its_room_on_a_new_node(cluster, berth):
    labels = {"app": "agent"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container(requests={"cpu": "1"})]}}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    agent = cluster.add(resource("apps/v1", "DaemonSet", "agent", "default", spec=spec))
    cluster.start_component("kube-controller-manager", "--controllers=daemonset")
    cluster.start_component("kube-scheduler")
    berth.start(profiles=PATIENT)
    pods = [pod(f"p{i}", "1") for i in range(4)]
    cluster.add(*pods)
    assert cluster.placements(pods) == {}
    eventually(lambda: cluster.live(agent)["status"].get("observedGeneration"), "the controller to start", 40)
    cluster.add(node("new"))
    eventually(lambda: loads(cluster).total() >= 4, "the node to fill", 40)
    assert sum(bool(cluster.host(each)) for each in pods) == 3


def test_a_collision_leaves_an_event_that_names_the_other_pod(cluster, berth):
    cluster.add(node("n"))
    berth.start()
    ours = cluster.add(pod("ours", "3"))
    cluster.lands(ours)
    cluster.add(pod("theirs", "3", nodeName="n", **THEIRS))
    [event] = eventually(
        lambda: [each for each in cluster.events(ours) if each["reason"] == "SchedulingCollision"], "the event"
    )
    assert (event["type"], event["related"]["name"]) == ("Warning", "theirs")


def test_instances_split_a_cluster_by_node_selector(cluster, berth):
    cluster.add(node("small", "2", labels={"pool": "batch"}), node("large", "64"))
    berth.start("--scheduler-name=batch", "--node-selector=pool=batch")
    berth.start("--node-selector=pool notin (batch)")
    cluster.lands(cluster.add(pod("job", "1", schedulerName="batch")), "small")
    cluster.lands(cluster.add(pod("web", "1")), "large")
    cluster.waits(cluster.add(pod("big", "8", schedulerName="batch")), "1 node(s) didn't match the scheduler's")


def test_a_bad_node_selector_is_refused(run_berth):
    result = run_berth("--node-selector=pool:batch")
    assert result.returncode != 0
    assert 'invalid value "pool:batch" for --node-selector: expected an operator or "," at column 5' in result.stderr
