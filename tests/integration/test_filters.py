"""Which nodes a pod may use, resources apart: cordons, taints, affinity, host ports and gates."""

import pytest

from harness.objects import container, expression, node, pod, profile, require_nodes, taint

UNTOLERATED = "node(s) had untolerated taint"
UNMATCHED = "node(s) didn't match Pod's node affinity/selector"
NO_PORTS = "node(s) didn't have free ports for the requested pod ports"


def matching(*expressions):
    return {"affinity": require_nodes({"matchExpressions": list(expressions)})}


def named(operator, name):
    return {"matchFields": [expression("metadata.name", operator, name)]}


def listening(**port):
    return container("server", ports=[{"containerPort": 80, "hostPort": 80, **port}])


def test_a_cordoned_node_takes_only_pods_that_tolerate_it(cluster, berth):
    cluster.add(node("n", unschedulable=True))
    berth.start()
    cluster.waits(cluster.add(pod("plain")), "0/1 nodes are available: 1 node(s) were unschedulable.")
    cluster.lands(cluster.add(pod("agent", tolerations=[{"key": "node.kubernetes.io/unschedulable"}])))


@pytest.mark.parametrize("effect", ["NoSchedule", "NoExecute"])
def test_a_taint_admits_only_matching_tolerations(cluster, berth, effect):
    cluster.add(node("n", taints=[taint("team", effect, "a")]))
    tolerations = {
        "equal": [{"key": "team", "value": "a", "effect": effect}],
        "any-effect": [{"key": "team", "value": "a"}],
        "any-value": [{"key": "team", "operator": "Exists"}],
        "anything": [{"operator": "Exists"}],
        "none": [],
        "other-value": [{"key": "team", "value": "b"}],
        "other-key": [{"key": "pool", "operator": "Exists"}],
        "other-effect": [{"key": "team", "value": "a", "effect": "PreferNoSchedule"}],
    }
    pods = [pod(name, tolerations=listed) for name, listed in tolerations.items()]
    cluster.add(*pods)
    berth.start()
    assert set(cluster.placements(pods)) == {"equal", "any-effect", "any-value", "anything"}
    cluster.waits(pod("none"), f"0/1 nodes are available: 1 {UNTOLERATED}")


def test_node_affinity_picks_the_one_matching_node(cluster, berth):
    cluster.add(
        node("old", labels={"disk": "hdd", "gen": "2"}),
        node("new", labels={"disk": "ssd", "gen": "10", "fast": ""}),
        node("bare"),
    )
    nowhere = {"matchExpressions": [expression("disk", "In", "tape")]}
    cases = {
        "selector": ({"nodeSelector": {"disk": "hdd"}}, "old"),
        "in": (matching(expression("disk", "In", "nvme", "ssd")), "new"),
        "not-in": (matching(expression("disk", "NotIn", "hdd", "ssd")), "bare"),
        "exists": (matching(expression("fast", "Exists")), "new"),
        "does-not-exist": (matching(expression("disk", "DoesNotExist")), "bare"),
        "greater": (matching(expression("gen", "Gt", "9")), "new"),
        "less": (matching(expression("gen", "Lt", "10")), "old"),
        "all-expressions": (matching(expression("disk", "Exists"), expression("fast", "DoesNotExist")), "old"),
        "any-term": ({"affinity": require_nodes(nowhere, named("In", "bare"))}, "bare"),
        "by-name": ({"affinity": require_nodes(named("In", "old"))}, "old"),
        "not-by-name": ({"nodeSelector": {"disk": "hdd"}, "affinity": require_nodes(named("NotIn", "old"))}, None),
        "empty-term": ({"affinity": require_nodes({})}, None),
        "unmatched": ({"affinity": require_nodes(nowhere)}, None),
    }
    pods = [pod(name, **spec) for name, (spec, _) in cases.items()]
    cluster.add(*pods)
    berth.start()
    assert cluster.placements(pods) == {name: host for name, (_, host) in cases.items() if host}
    cluster.waits(pod("unmatched"), f"0/3 nodes are available: 3 {UNMATCHED}.")


def test_a_pod_pinned_by_name_counts_the_other_nodes_apart(cluster, berth):
    cluster.add(node("a", "1"), node("b"), node("c"))
    berth.start()
    cluster.waits(
        cluster.add(pod("p", "2", affinity=require_nodes(named("In", "a")))),
        "0/3 nodes are available: 1 Insufficient cpu, 2 node(s) didn't satisfy plugin(s) [NodeAffinity].",
    )


def test_added_affinity_binds_every_pod_of_the_profile(cluster, berth):
    cluster.add(node("ours", "1", labels={"pool": "ours"}), node("theirs", "64"))
    added = matching(expression("pool", "In", "ours"))["affinity"]["nodeAffinity"]
    berth.start(profiles=[profile(args={"NodeAffinity": {"addedAffinity": added}})])
    cluster.lands(cluster.add(pod("first", "1")), "ours")
    cluster.waits(cluster.add(pod("second", "1")), "1 node(s) didn't match scheduler-enforced node affinity")


@pytest.mark.parametrize(
    ("held", "wanted", "clash"),
    [
        pytest.param({}, {}, True, id="same"),
        pytest.param({}, {"hostPort": 81}, False, id="other port"),
        pytest.param({}, {"protocol": "UDP"}, False, id="other protocol"),
        pytest.param({"hostIP": "10.0.0.1"}, {"hostIP": "10.0.0.2"}, False, id="other address"),
        pytest.param({"hostIP": "10.0.0.1"}, {}, True, id="wants every address"),
        pytest.param({"hostIP": "0.0.0.0"}, {"hostIP": "10.0.0.1"}, True, id="holds every address"),
    ],
)
def test_host_ports(cluster, berth, held, wanted, clash):
    cluster.add(node("n"), pod("holder", nodeName="n", containers=[listening(**held)]))
    berth.start()
    newcomer = cluster.add(pod("newcomer", containers=[listening(**wanted)]))
    if clash:
        cluster.waits(newcomer, f"0/1 nodes are available: 1 {NO_PORTS}.")
    else:
        cluster.lands(newcomer)


def test_a_sidecar_holds_its_host_port_and_an_init_container_does_not(cluster, berth):
    cluster.add(
        node("with-sidecar", "64"),
        node("with-init", "1"),
        pod("a", nodeName="with-sidecar", initContainers=[{**listening(), "restartPolicy": "Always"}]),
        pod("b", nodeName="with-init", initContainers=[listening()]),
    )
    berth.start()
    cluster.lands(cluster.add(pod("c", containers=[listening()])), "with-init")
    cluster.waits(cluster.add(pod("d", containers=[listening()])), f"2 {NO_PORTS}")


def test_a_gated_pod_is_not_touched_until_its_last_gate_goes(cluster, berth, relay):
    gates = [{"name": "example.test/a"}, {"name": "example.test/b"}]
    gated = cluster.add(pod("gated", schedulingGates=gates), node("n"))
    berth.start(kubeconfig=relay.kubeconfig)
    cluster.lands(cluster.add(pod("first")))
    cluster.api.patch(gated, {"spec": {"schedulingGates": gates[:1]}})
    cluster.lands(cluster.add(pod("second")))
    assert not [request for request in relay.seen if "/gated" in request.path]
    assert not cluster.events(gated)
    cluster.api.patch(gated, {"spec": {"schedulingGates": None}})
    cluster.lands(gated)


def test_the_refusal_counts_each_nodes_first_failing_plugin(cluster, berth):
    cluster.add(
        node("cordoned", "1", unschedulable=True, taints=[taint("k")]),
        node("unlabelled", "1"),
        node("few-cores", "1", labels={"pool": "a"}),
        node("tiny", "1", "1Gi", labels={"pool": "a"}),
    )
    berth.start()
    reasons = f"1 Insufficient memory, 1 {UNMATCHED}, 1 node(s) were unschedulable, 2 Insufficient cpu"
    cluster.waits(cluster.add(pod("p", "2", "2Gi", nodeSelector={"pool": "a"})), f"0/4 nodes are available: {reasons}.")
