"""The plugin Consolidation against a real server. The test is the controller and the kubelet."""

import pytest

from harness.cluster import eventually
from harness.objects import adopt, controller, node, pod, profile

pytestmark = pytest.mark.berth_only

READY = [{"type": "Ready", "status": "True"}]


def test_a_pod_is_evicted_and_its_replacement_goes_where_the_plan_says(cluster, berth):
    web = cluster.add(controller("ReplicaSet", "web", {"app": "web"}))
    # The scores alone would put the replacement on the empty node.
    cluster.add(node("a"), node("b"), node("empty", "16"), pod("bare", "1", nodeName="b"))
    old = cluster.add(adopt(pod("old", "1", nodeName="a"), web))
    cluster.set_status(old, phase="Running", conditions=READY)

    enabled = {"multiPoint": {"enabled": [{"name": "Consolidation"}]}}
    args = [{"name": "Consolidation", "args": {"after": "1s"}}]
    scheduler = berth.start(profiles=[{**profile(), "plugins": enabled, "pluginConfig": args}])
    assert (
        eventually(lambda: cluster.condition(old, "DisruptionTarget"), "the eviction")["reason"]
        == "EvictionByEvictionAPI"
    )
    new = cluster.add(adopt(pod("new", "1"), web))
    cluster.lands(new, "b")
    cluster.set_status(new, phase="Running", conditions=READY)
    scheduler.logs("Emptied a node")
