"""berth simulate with manifests of objects that a dump already has, as from `helm template`."""

import pytest
import test_volumes as volumes
from test_devices import machine
from test_simulate_devices import BASICS, ONE, devices_of, running, stored

from harness.devices import claim, using
from harness.objects import ZONE, budget, name_of, node, pod, priority_class, resource, taint
from harness.simulation import nodes_of

pytestmark = pytest.mark.berth_only


def test_a_claim_keeps_its_devices(simulator):
    user, held = running("old", "n")
    objects = [*BASICS, *machine("n", 2), user, held, claim(name_of(held)), using(pod("new"), ONE)]
    assert devices_of(simulator.report(objects)) == {"old": ["n/gpu0"], "new": ["n/gpu1"]}


def test_a_volume_stays_bound(simulator):
    taken = stored(volumes.volume("v", claimRef={"namespace": "default", "name": "old", "uid": "u"}))
    wanted = [volumes.late_class("late", "kubernetes.io/no-provisioner"), volumes.claim("new"), volumes.user_of("new")]
    assert nodes_of(simulator.report([node("n"), volumes.volume("v"), *wanted])) == {"uses-new": "n"}
    assert nodes_of(simulator.report([node("n"), taken, volumes.volume("v"), *wanted])) == {"uses-new": None}


def test_a_node_keeps_its_capacity_unless_the_manifest_gives_one(simulator):
    labelled = resource("v1", "Node", "n")
    labelled["metadata"]["labels"] = {"disk": "ssd"}
    result = simulator.run([stored(node("n", "4")), labelled, pod("p", "3", nodeSelector={"disk": "ssd"})])
    assert (result.returncode, result.stderr) == (0, "")
    assert nodes_of(simulator.report([stored(node("n", "4")), node("n", "2"), pod("p", "3")])) == {"p": None}


def test_a_node_keeps_its_labels_and_taints(simulator):
    dumped = stored(node("n", labels={ZONE: "x"}, taints=[taint("gpu")]))
    tolerant = pod("tolerant", nodeSelector={ZONE: "x"}, tolerations=[{"operator": "Exists"}])
    report = simulator.report([dumped, resource("v1", "Node", "n"), pod("plain"), tolerant])
    assert nodes_of(report) == {"plain": None, "tolerant": "n"}


def test_a_budget_keeps_what_it_allows(simulator):
    selector = {"matchLabels": {"app": "spare"}}
    dump = [node("a"), node("b"), {**stored(budget("b", selector)), "status": {"disruptionsAllowed": 1}}]
    dump.append(stored(pod("spare", "4", labels={"app": "spare"}, nodeName="a", priority=1)))
    dump.append(stored(pod("other", "4", nodeName="b", priority=2)))
    manifests = [budget("b", selector), priority_class("high", 9), pod("p", "4", priorityClassName="high")]
    assert nodes_of(simulator.report([*dump, *manifests]))["p"] == "a"


def test_thousands_of_labels_are_merged_and_the_manifests_win(simulator):
    dumped = stored(node("n", labels={f"k{i}": "old" for i in range(6000)}))
    given = node("n", labels={f"k{i}": "new" for i in range(3000, 9000)})
    wanting = pod("p", nodeSelector={"k0": "old", "k3000": "new", "k8999": "new"})
    assert nodes_of(simulator.report([dumped, given, wanting])) == {"p": "n"}
