"""berth simulate against what the real API server stores and what the daemon then does."""

import random
import time

import pytest

from harness.objects import (
    HOST,
    REQUIRED,
    ZONE,
    adopt,
    container,
    name_of,
    node,
    pod,
    priority_class,
    repel,
    resource,
    service,
    spread,
    taint,
    term,
)
from harness.simulation import nodes_of, workload

pytestmark = pytest.mark.berth_only


def random_pod(rng, name, **spec):
    app = rng.choice("abcd")
    rules = {"a": {"affinity": repel(term("a"))}, "b": {"topologySpreadConstraints": [spread("b", ZONE)]}}
    return pod(
        name, rng.choice(["100m", "500m"]), rng.choice(["1Gi", "2Gi"]), {"app": app}, **rules.get(app, {}), **spec
    )


@pytest.mark.parametrize("strategy", ["default", "pack"])
def test_a_dump_is_placed_as_the_daemon_then_places_it(cluster, berth, simulator, strategy):
    rng = random.Random(6)
    cluster.add(service("c", {"app": "c"}))
    cluster.add(*(node(f"n{n}", rng.choice(["4", "8"]), labels={ZONE: f"z{n % 3}"}) for n in range(9)))
    cluster.add(*(random_pod(rng, f"bound-{n}", nodeName=f"n{n}") for n in range(4)))
    pods = [random_pod(rng, f"p{rng.randrange(10**6)}") for _ in range(50)] + [pod("big", "9")]
    # Pods queue by the second of their creation and then by name. This makes both count, and alike in every run.
    cluster.add(*sorted(pods[:25], key=name_of))
    time.sleep(1 - time.time() % 1)
    cluster.add(*sorted(pods[25:], key=name_of))
    flags = ("--seed=7", f"--strategy={strategy}")
    dumps = [cluster.plane.kubectl("get", "nodes,pods,services", "-A", "-o", form) for form in ("yaml", "json")]
    reports = [simulator.report(dump, *flags) for dump in dumps]
    reports.append(simulator.report([], "--from-cluster", "--kubeconfig", cluster.plane.kubeconfig, *flags))
    berth.start(*flags)
    placed = cluster.placements(pods)
    assert len(placed) > 40
    for report in reports:
        assert {name: on for name, on in nodes_of(report).items() if on and "bound" not in name} == placed
    assert nodes_of(simulator.report(dumps[0], "--seed=8", flags[1])) != nodes_of(reports[0])


def test_from_cluster_only_reads(cluster, relay, simulator):
    cluster.add(node("a"), node("b"), adopt(pod("old", "3", nodeName="a"), workload("ReplicaSet", "old")))
    report = simulator.report([pod("new", "3")], "--from-cluster", "--kubeconfig", relay.kubeconfig, "--drain=a")
    assert nodes_of(report) == {"old": "b", "new": None}
    assert {request.method for request in relay.seen} == {"GET"}


def limited(name, **limits):
    return container(name, resources={"limits": limits})


def limit_range(**item):
    return resource("v1", "LimitRange", "range", "default", spec={"limits": [{"type": "Container", **item}]})


def versioned(name, version, field):
    affinity = {"podAntiAffinity": {REQUIRED: [term("w", **{field: ["version"]})]}}
    return pod(name, labels={"app": "w", "version": version}, affinity=affinity, nodeSelector={HOST: "a"})


def listening(name):
    ports = [{"containerPort": 80}]
    return pod(name, hostNetwork=True, containers=[container(ports=ports)], nodeSelector={HOST: "a"})


SANDBOXED = resource(
    "node.k8s.io/v1",
    "RuntimeClass",
    "sandboxed",
    handler="sandbox",
    overhead={"podFixed": {"cpu": "250m"}},
    scheduling={"nodeSelector": {HOST: "b"}, "tolerations": [{"key": "own", "operator": "Exists"}]},
)
FALLBACK = priority_class("fallback", 50, globalDefault=True)
LESSER = priority_class("lesser", 5)
SECOND_WINS = {"p": None, "q": "a"}

# The objects, where their pods go, and the cores that those take.
DEFAULTS = {
    "limits": ([pod("p", containers=[limited("c", cpu="1")], initContainers=[limited("i", cpu="2")])], {"p": "a"}, 2),
    "range-request": ([limit_range(defaultRequest={"cpu": "1"}, default={"cpu": "2"}), pod("p")], {"p": "a"}, 1),
    "range-max": ([limit_range(max={"cpu": "3"}, min={"cpu": "1"}), pod("p")], {"p": "a"}, 3),
    "range-min": ([limit_range(min={"cpu": "1"}), pod("p")], {"p": "a"}, 1),
    "range-and-limit": ([limit_range(max={"cpu": "3"}), pod("p", containers=[limited("c", cpu="2")])], {"p": "a"}, 2),
    "runtime-class": ([SANDBOXED, pod("p", "1", runtimeClassName="sandboxed")], {"p": "b"}, 1.25),
    "priority": ([LESSER, pod("p", "3"), pod("q", "4", priorityClassName="lesser")], SECOND_WINS, 4),
    "global-default": ([FALLBACK, LESSER, pod("p", "3", priorityClassName="lesser"), pod("q", "4")], SECOND_WINS, 4),
    "system-priority": ([pod("p", "3"), pod("q", "4", priorityClassName="system-node-critical")], SECOND_WINS, 4),
    "host-network": ([listening("p"), listening("q")], {"p": "a", "q": None}, 0),
    "match-keys": (
        [versioned(name, version, "matchLabelKeys") for name, version in ("p1", "q2", "r2")],
        {"p": "a", "q": "a", "r": None},
        0,
    ),
    "mismatch-keys": (
        [versioned(name, version, "mismatchLabelKeys") for name, version in ("p1", "q1", "r2")],
        {"p": "a", "q": "a", "r": None},
        0,
    ),
    "pod-limit": ([pod("p", resources={"limits": {"cpu": "2"}})], {"p": "a"}, 2),
    "pod-limit-and-request": ([pod("p", "1", resources={"limits": {"cpu": "2"}})], {"p": "a"}, 1),
}


@pytest.mark.since(34)
@pytest.mark.parametrize(("objects", "expected", "cores"), DEFAULTS.values(), ids=DEFAULTS)
def test_a_manifest_is_placed_like_what_the_server_makes_of_it(cluster, simulator, objects, expected, cores):
    nodes = [node("a"), node("b", taints=[taint("own")])]
    pods = [each for each in objects if each["kind"] == "Pod"]
    cluster.add(*objects)
    from_server = simulator.report([*nodes, *map(cluster.live, pods)])
    assert simulator.report([*nodes, *objects]) == from_server
    assert (nodes_of(from_server), 8 - from_server["free"]["cpu"]) == (expected, cores)
