"""What a pod requests, what a node has left, and that no node is overfilled."""

from collections import Counter

import pytest

from harness.objects import GPU, container, node, pod, profile, resource

INFEASIBLE = {"type": "PodResizePending", "status": "True", "reason": "Infeasible"}


def sidecar(cpu):
    return container("sidecar", {"cpu": cpu}, restartPolicy="Always")


def init(cpu):
    return container("init", {"cpu": cpu})


def assert_exactly_free(cluster, millicores):
    """The only node has this much CPU left, and no more."""
    cluster.waits(cluster.add(pod("one-too-many", f"{millicores + 1}m")), "Insufficient cpu")
    cluster.lands(cluster.add(pod("the-rest", f"{millicores}m")))


@pytest.mark.parametrize(
    ("name", "amount"),
    [("cpu", "1500m"), ("memory", "1.5Gi"), ("ephemeral-storage", "1e9"), ("hugepages-2Mi", "64Mi"), (GPU, "2")],
)
def test_a_resource_is_handed_out_up_to_its_allocatable(cluster, berth, name, amount):
    cluster.add(node("n", extra={name: amount}))
    berth.start()
    cluster.lands(cluster.add(pod("all", "1m", extra={name: amount})))
    more = cluster.add(pod("more", "1m", extra={name: amount}))
    cluster.waits(more, f"0/1 nodes are available: 1 Insufficient {name}.")


def test_a_node_takes_no_more_pods_than_it_allows(cluster, berth):
    cluster.add(node("n", extra={"pods": "1"}))
    berth.start()
    cluster.lands(cluster.add(pod("first")))
    cluster.waits(cluster.add(pod("second")), "0/1 nodes are available: 1 Too many pods.")


def test_an_extended_resource_is_found_only_where_it_is_offered(cluster, berth):
    cluster.add(node("plain", "64"), node("gpu", "1", extra={GPU: "1"}))
    berth.start()
    cluster.lands(cluster.add(pod("trainer", "1", extra={GPU: "1"})), "gpu")
    cluster.waits(cluster.add(pod("exotic", extra={"example.test/fpga": "1"})), "2 Insufficient example.test/fpga")


@pytest.mark.parametrize("args", [{"ignoredResources": [GPU]}, {"ignoredResourceGroups": ["example.test"]}])
def test_an_ignored_resource_is_not_checked(cluster, berth, args):
    cluster.add(node("n"))
    berth.start(profiles=[profile(args={"NodeResourcesFit": args})])
    cluster.lands(cluster.add(pod("ignored", extra={GPU: "1"})))
    cluster.waits(cluster.add(pod("checked", extra={"other.test/gpu": "1"})), "Insufficient other.test/gpu")


@pytest.mark.parametrize(
    ("spec", "millicores"),
    [
        pytest.param({"containers": [container(name, {"cpu": "200m"}) for name in "ab"]}, 400, id="containers add up"),
        pytest.param({"initContainers": [init("300m")]}, 300, id="a larger init container"),
        pytest.param({"initContainers": [init("50m")]}, 100, id="a smaller init container"),
        pytest.param({"initContainers": [sidecar("150m")]}, 250, id="a sidecar"),
        pytest.param({"initContainers": [sidecar("150m"), init("200m")]}, 350, id="a sidecar, then init"),
        pytest.param({"initContainers": [init("300m"), sidecar("150m")]}, 300, id="init, then a sidecar"),
        pytest.param({"resources": {"requests": {"cpu": "700m"}}}, 700, id="pod level", marks=pytest.mark.since(34)),
        pytest.param({"runtimeClassName": "vm", "initContainers": [init("300m")]}, 550, id="overhead"),
    ],
)
def test_the_request_of_a_pod(cluster, berth, spec, millicores):
    runtime = resource("node.k8s.io/v1", "RuntimeClass", "vm", handler="vm", overhead={"podFixed": {"cpu": "250m"}})
    cluster.add(runtime, node("too-small", f"{millicores - 1}m"))
    measured = cluster.add(pod("measured", "100m", **spec))
    berth.start()
    cluster.waits(measured, "Insufficient cpu")
    cluster.add(node("exact", f"{millicores}m"))
    cluster.lands(measured, "exact")
    cluster.waits(cluster.add(pod("extra", "1m", nodeSelector={"kubernetes.io/hostname": "exact"})), "Insufficient cpu")


@pytest.mark.since(33)
@pytest.mark.parametrize(
    ("wanted", "granted", "conditions", "free"),
    [
        pytest.param("1", "3", [], 1000, id="shrinking"),
        pytest.param("3", "1", [], 1000, id="growing"),
        pytest.param("3", "1", [INFEASIBLE], 3000, id="infeasible"),
    ],
)
def test_a_pod_being_resized_holds_the_larger_amount_unless_refused(cluster, berth, wanted, granted, conditions, free):
    resized = cluster.add(pod("resized", wanted, nodeName="n"), node("n", "4"))
    cluster.grant(resized, {"cpu": granted}, conditions=conditions)
    berth.start()
    assert_exactly_free(cluster, free)


def test_other_schedulers_pods_count_but_are_left_alone(cluster, berth):
    cluster.add(node("n"), pod("theirs-bound", "3", nodeName="n", schedulerName="other"))
    theirs = cluster.add(pod("theirs", schedulerName="other"))
    default = cluster.add(pod("default", schedulerName="default-scheduler"))
    berth.start()
    assert_exactly_free(cluster, 1000)
    assert cluster.live(theirs) == theirs
    assert cluster.live(default) == default


def test_a_terminating_pod_holds_its_room_and_a_finished_one_does_not(cluster, berth):
    cluster.add(node("n"), pod("leaving", "1", nodeName="n"))
    cluster.api.request("DELETE", "/api/v1/namespaces/default/pods/leaving")
    for phase in ("Succeeded", "Failed"):
        cluster.set_status(cluster.add(pod(phase.lower(), "1", nodeName="n")), phase=phase)
    berth.start()
    assert_exactly_free(cluster, 3000)


def test_an_overcommitted_node_takes_a_pod_that_requests_nothing(cluster, berth):
    cluster.add(node("n", "1"), pod("hog", "2", nodeName="n"))
    berth.start()
    cluster.lands(cluster.add(pod("modest")))


@pytest.mark.berth_only
def test_huge_requests_do_not_wrap_around(cluster, berth):
    cluster.add(node("n"))
    berth.start()
    cluster.waits(cluster.add(pod("memory", memory="50E")), "Insufficient memory")
    cluster.waits(cluster.add(pod("cpu", "1E")), "Insufficient cpu")
    summed = pod("summed", containers=[container(name, {"memory": "4Ei"}) for name in "abcd"])
    cluster.waits(cluster.add(summed), "Insufficient memory")
    cluster.lands(cluster.add(pod("plain", "4", "16Gi")))


@pytest.mark.berth_only
def test_huge_pods_on_a_node_neither_wrap_around_nor_leave_a_trace(cluster, berth):
    hogs = [pod(f"hog{i}", memory="4Ei", nodeName="n") for i in range(4)]
    cluster.add(node("n"), *hogs)
    berth.start()
    cluster.waits(whole := cluster.add(pod("whole", memory="16Gi")), "Insufficient memory")
    for hog in hogs:
        cluster.api.delete(hog)
    cluster.lands(whole)
    cluster.waits(cluster.add(pod("byte", memory="1")), "Insufficient memory")


def test_a_burst_fills_every_node_and_overfills_none(cluster, berth):
    cluster.add(*[node(f"n{i}", "4") for i in range(5)])
    berth.start()
    pods = cluster.api.create_all(pod(f"p{i}", "1") for i in range(40))
    assert Counter(cluster.placements(pods).values()) == {f"n{i}": 4 for i in range(5)}
