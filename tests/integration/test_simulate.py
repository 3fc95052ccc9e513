"""berth simulate with no cluster: workloads, claims and what-ifs."""

from collections import Counter

import pytest

from harness.objects import ZONE, adopt, node, pod, priority_class, repel, require_nodes, resource, taint, term
from harness.simulation import nodes_of, workload

pytestmark = pytest.mark.berth_only
GIB = 2**30


def stored(obj):
    obj["metadata"]["uid"] = f"{obj['kind']}-{obj['metadata']['name']}"
    return obj


def running(name, on, owner=None, cpu="1", **fields):
    made = stored(pod(name, cpu, nodeName=on, **fields))
    return adopt(made, owner) if owner else made


def test_the_report_has_placements_reasons_and_free_capacity(simulator):
    others = [resource("v1", "ConfigMap", name) for name in "ab"] + [resource("example.test/v1", "Deployment", "c")]
    objects = [node("a"), node("b", "1"), pod("fits", "2500m", "1Gi"), pod("big", "9"), *others]
    report = simulator.report(objects)
    fits, big = report["pods"]
    assert fits == {"namespace": "default", "name": "fits", "node": "a", "message": "", "previousNode": None}
    assert big["node"] is None
    assert big["message"].startswith("0/2 nodes are available: 2 Insufficient cpu.")
    assert (report["free"]["cpu"], report["free"]["memory"], report["nodesInUse"]) == (2.5, 31 * GIB, 1)
    assert report["skipped"] == {"ConfigMap": 2, "Deployment": 1}
    text = " ".join(simulator.run(objects).stdout.split())
    for expected in (
        "default/fits a",
        "default/big: 0/2 nodes",
        "Nodes in use 1 of 2",
        "Free cpu 2.5 of 5",
        "2 Config",
    ):
        assert expected in text


@pytest.mark.parametrize(
    ("kind", "spec", "numbers"),
    [
        ("Deployment", {}, [0]),
        ("Deployment", {"replicas": 0}, []),
        ("ReplicaSet", {"replicas": 2}, [0, 1]),
        ("ReplicationController", {"replicas": 2}, [0, 1]),
        ("StatefulSet", {"replicas": 2, "ordinals": {"start": 5}}, [5, 6]),
        ("Job", {"parallelism": 3, "completions": 2}, [0, 1]),
        ("Job", {"completions": 9}, [0]),
        ("Job", {"suspend": True}, []),
    ],
)
def test_a_workload_is_expanded(simulator, kind, spec, numbers):
    report = simulator.report([node("a"), workload(kind, "w", **spec)])
    assert nodes_of(report) == {f"w-{number}": "a" for number in numbers}


def test_a_finished_job_makes_no_pods(simulator):
    job = {**stored(workload("Job", "w")), "status": {"conditions": [{"type": "Complete", "status": "True"}]}}
    done = {**running("w-a", "a", job), "status": {"phase": "Succeeded"}}
    report = simulator.report([node("a"), job, done])
    assert (report["pods"], report["free"]["cpu"]) == ([], 4)


def test_a_daemon_set_covers_the_nodes_that_admit_it_and_lack_its_pod(simulator):
    agent = stored(workload("DaemonSet", "agent"))
    nodes = [node("a"), node("b", unschedulable=True), node("c", taints=[taint("own")]), node("d", "500m")]
    report = simulator.report([*nodes, agent, running("old", "a", agent)])
    assert nodes_of(report) == {"old": "a", "agent-b": "b", "agent-d": None}


@pytest.mark.parametrize("kind", ["ReplicaSet", "StatefulSet", "Job"])
def test_the_pods_of_a_dump_are_not_doubled(simulator, kind):
    owner = stored(workload(kind, "w", **{"parallelism" if kind == "Job" else "replicas": 2}))
    assert set(nodes_of(simulator.report([node("a"), owner, running("w-1", "a", owner)]))) == {"w-0", "w-1"}


@pytest.mark.parametrize("has_replica_set", [True, False])
def test_a_deployment_knows_its_pods(simulator, has_replica_set):
    web = workload("Deployment", "web", replicas=2)
    own = adopt(stored(workload("ReplicaSet", "web-abc", pod("", "1", labels={"app": "web"}), replicas=2)), web)
    stranger = running("stranger", "a", workload("ReplicaSet", "web-v2"))
    objects = [node("a"), web, stranger, running("old", "a", own, labels={"app": "web", "pod-template-hash": "abc"})]
    objects += [own] * has_replica_set
    assert set(nodes_of(simulator.report(objects))) == {"stranger", "old", "web-0"}
    assert "lacks a workload's whole stored template" in simulator.run(objects).stderr


def test_workloads_of_one_name_each_get_their_pods(simulator):
    kinds = ("Deployment", "Job", "StatefulSet")
    assert len(simulator.report([node("a"), *(workload(kind, "w") for kind in kinds)])["pods"]) == 3


def test_a_pod_on_an_unknown_node_is_remarked(simulator):
    assert "not in the input" in simulator.run([node("a"), pod("p", nodeName="b")]).stderr


def test_a_victim_with_a_controller_is_placed_again(simulator):
    victim = running("victim", "a", workload("ReplicaSet", "w"), cpu="2")
    urgent = pod("urgent", "3", priorityClassName="top")
    report = simulator.report([node("a"), node("b", "2"), priority_class("top", 9), victim, urgent])
    assert nodes_of(report) == {"victim": "b", "urgent": "a"}
    assert report["pods"][0]["message"] == "Preempted by default/urgent on a."


def database(replicas):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    templates = [{"metadata": {"name": "data"}, "spec": claim}]
    return workload("StatefulSet", "db", replicas=replicas, volumeClaimTemplates=templates)


def default_class(mode, provisioner, **fields):
    made = resource("storage.k8s.io/v1", "StorageClass", "disk", provisioner=provisioner, volumeBindingMode=mode)
    made["metadata"]["annotations"] = {"storageclass.kubernetes.io/is-default-class": "true"}
    return {**made, **fields}


ZONED = [node(name, labels={ZONE: name}) for name in "abc"]
MODES = ["Immediate", "WaitForFirstConsumer"]


@pytest.mark.parametrize("mode", MODES)
def test_claims_are_provisioned_where_their_class_allows(simulator, mode):
    topologies = [{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}]
    disk = default_class(mode, "example.test/csi", allowedTopologies=topologies)
    assert nodes_of(simulator.report([*ZONED, database(2), disk])) == {"db-0": "b", "db-1": "b"}


@pytest.mark.parametrize("mode", MODES)
def test_a_volume_serves_one_claim(simulator, mode):
    in_c = require_nodes({"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["c"]}]})
    spec = {
        "storageClassName": "disk",
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "local": {"path": "/disk"},
        "nodeAffinity": {"required": next(iter(in_c["nodeAffinity"].values()))},
    }
    volume = resource("v1", "PersistentVolume", "only", spec=spec)
    objects = [*ZONED, database(2), default_class(mode, "kubernetes.io/no-provisioner"), volume]
    assert nodes_of(simulator.report(objects)) == {"db-0": "c", "db-1": None}


def test_a_claim_that_nothing_can_serve_holds_its_pod(simulator):
    result = simulator.run([node("a"), database(1)])
    assert result.returncode == 1
    assert "unbound immediate PersistentVolumeClaims" in result.stdout
    assert "no StorageClass" in result.stderr


@pytest.fixture
def busy():
    """Three nodes of 4 cores, each with a DaemonSet pod and one other pod, of one core each."""
    agent = stored(workload("DaemonSet", "agent"))
    owners = {"p": workload("ReplicaSet", "p"), "agent": agent}
    pods = [running(f"{prefix}-{name}", name, owner) for name in "abc" for prefix, owner in owners.items()]
    return [*ZONED, agent, *pods]


def test_drain_moves_all_but_daemon_set_pods(simulator, busy):
    report = simulator.report(busy, "--drain", f"{ZONE} in (a,b)")
    assert nodes_of(report) == {f"p-{name}": "c" for name in "abc"} | {f"agent-{name}": name for name in "abc"}
    assert (report["pods"][0]["previousNode"], report["free"]["cpu"]) == ("a", 0)
    assert simulator.report(busy, "--drain=a", "--drain=b", "--drain=c")["pending"] == 3


def test_added_nodes_get_daemon_set_pods_and_host_names_of_their_own(simulator, busy):
    apart = workload("Deployment", "apart", pod("", affinity=repel(term("apart"))), replicas=5)
    assert simulator.report([*busy, apart])["pending"] == 2
    report = simulator.report([*busy, apart], "--drain=a", "--add-nodes", "a=3")
    assert (report["pending"], report["nodeCount"]) == (0, 6)
    assert nodes_of(report)["agent-a-copy-3"] == "a-copy-3"


def test_repack_compares_strategies(simulator, busy):
    runs = simulator.report(busy, "--repack", "--compare", "default,pack")["strategies"]
    assert [(run["strategy"], run["nodesInUse"]) for run in runs] == [("default", 3), ("pack", 1)]
    assert runs[1]["pods"] == simulator.report(busy, "--repack", "--strategy=pack")["pods"]
    assert simulator.report(busy, "--strategy=pack")["nodesInUse"] == 3


def test_pack_gathers_pods_too_small_to_change_a_score(simulator):
    objects = [node(f"n{number}", "64", "256Gi") for number in range(30)]
    objects.append(workload("Deployment", "w", pod("", "10m", "10Mi"), replicas=20))
    assert simulator.report(objects, "--strategy=pack")["nodesInUse"] == 1


def test_fill_counts_free_room_and_preempts_nobody(simulator, busy):
    top = priority_class("top", 9, preemptionPolicy="PreemptLowerPriority")
    filler = simulator.write([top, workload("Deployment", "w", pod("", "900m", priorityClassName="top"))], "fill.yaml")
    report = simulator.report(busy, "--fill", filler)
    assert report["fill"] == {"pod": "default/w", "count": 6, "message": "0/3 nodes are available: 3 Insufficient cpu."}
    assert (len(report["pods"]), report["free"]["cpu"]) == (6, 6)


def test_the_seed_breaks_ties_and_is_zero_by_default(simulator):
    objects = [*(node(f"n{number}") for number in range(9)), workload("Deployment", "w", replicas=9)]
    plain, zero, one = (nodes_of(simulator.report(objects, *flags)) for flags in ([], ["--seed=0"], ["--seed=1"]))
    assert plain == zero != one
    assert set(Counter(one.values()).values()) == {1}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--drain=worker-2"], 'did you mean "worker-1"'),
        (["--drain=zone=none"], "no node has such labels"),
        (["--add-nodes=worker-1"], "as in worker-1=3"),
        (["--add-nodes=worker-1=100000"], "limit of 100000"),
        (["--compare=default,pak"], 'did you mean "pack"'),
        (["--compare=pack", "--strategy=pack"], "not both"),
        (["--fill=/nonexistent"], "open /nonexistent"),
        (["-o", "xml"], "--output"),
    ],
)
def test_a_bad_what_if_is_an_error(simulator, flags, expected):
    assert expected in simulator.refusal([node("worker-1")], *flags)
