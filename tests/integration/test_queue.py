"""The order in which pods are tried, and the changes that bring a refused pod back."""

import pytest

from harness.objects import GPU, container, node, pod, taint


def test_priority_comes_before_arrival(cluster, berth):
    early, late = pod("a", "4", priorityClassName="low"), pod("z", "4", priorityClassName="polite")
    cluster.add(node("n"), early, late)
    berth.start()
    cluster.lands(late)
    cluster.waits(early)


def test_a_refused_pod_does_not_hold_up_lower_priorities(cluster, berth):
    cluster.add(node("n"), pod("urgent", "9", priorityClassName="polite"), modest := pod("modest", "1"))
    berth.start()
    cluster.lands(modest)


def test_the_first_node_wakes_a_pod(cluster, berth):
    berth.start()
    cluster.waits(waiting := cluster.add(pod("p")), "no nodes available to schedule pods")
    cluster.add(node("n"))
    cluster.lands(waiting)


@pytest.mark.parametrize(
    ("unfit", "wants", "change"),
    [
        pytest.param({"unschedulable": True}, {}, {"spec": {"unschedulable": False}}, id="uncordon"),
        pytest.param({"taints": [taint("k")]}, {}, {"spec": {"taints": None}}, id="untaint"),
        pytest.param({}, {"nodeSelector": {"a": "b"}}, {"metadata": {"labels": {"a": "b"}}}, id="relabel"),
        pytest.param({}, {"cpu": "8"}, {"status": {"allocatable": {"cpu": "8"}}}, id="more cpu"),
        pytest.param({"extra": {"pods": "0"}}, {}, {"status": {"allocatable": {"pods": "1"}}}, id="more pods"),
        pytest.param({}, {"extra": {GPU: "1"}}, {"status": {"allocatable": {GPU: "1"}}}, id="a new resource"),
    ],
)
def test_a_change_to_a_node_wakes_a_pod(cluster, berth, unfit, wants, change):
    changing = cluster.add(node("n", **unfit))
    berth.start()
    cluster.waits(waiting := cluster.add(pod("p", **wants)))
    cluster.api.patch(changing, change, "status" if "status" in change else "")
    cluster.lands(waiting)


def test_a_pod_wakes_when_the_second_of_two_obstacles_goes(cluster, berth):
    blocker = cluster.add(pod("blocker", "4", nodeName="n"), node("n", taints=[taint("k")]))
    berth.start()
    cluster.waits(waiting := cluster.add(pod("p", "4")), "untolerated taint")
    cluster.api.patch(node("n"), {"spec": {"taints": None}})
    cluster.waits(waiting, "Insufficient cpu")
    cluster.api.delete(blocker)
    cluster.lands(waiting)


@pytest.mark.parametrize("ending", ["deleted", "Succeeded", "Failed"])
@pytest.mark.parametrize(
    "holding",
    [container(requests={"cpu": "4"}), container(ports=[{"containerPort": 80, "hostPort": 80}])],
    ids=["cpu", "port"],
)
def test_the_end_of_a_pod_wakes_the_next(cluster, berth, holding, ending):
    cluster.add(node("n"))
    berth.start()
    cluster.lands(first := cluster.add(pod("first", containers=[holding])))
    cluster.waits(second := cluster.add(pod("second", containers=[holding])))
    if ending == "deleted":
        cluster.api.delete(first)
    else:
        cluster.set_status(first, phase=ending)
    cluster.lands(second)


@pytest.mark.since(33)
def test_a_finished_shrink_wakes_a_pod(cluster, berth):
    shrinking = cluster.add(pod("shrinking", "1", nodeName="n"), node("n"))
    cluster.grant(shrinking, {"cpu": "3"})
    berth.start()
    cluster.waits(waiting := cluster.add(pod("p", "3")), "Insufficient cpu")
    cluster.grant(shrinking, {"cpu": "1"})
    cluster.lands(waiting)


@pytest.mark.since(33)
def test_a_pod_wakes_when_it_shrinks(cluster, berth):
    cluster.add(node("n"))
    berth.start()
    cluster.waits(waiting := cluster.add(pod("p", "5")), "Insufficient cpu")
    smaller = {"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "4"}}}]}}
    cluster.api.patch(waiting, smaller, "resize", strategic=True)
    cluster.lands(waiting)


def test_a_pod_wakes_when_it_gains_a_toleration(cluster, berth):
    cluster.add(node("n", taints=[taint("k")]))
    berth.start()
    cluster.waits(waiting := cluster.add(pod("p")))
    cluster.api.patch(waiting, {"spec": {"tolerations": [*waiting["spec"]["tolerations"], {"key": "k"}]}})
    cluster.lands(waiting)


def test_a_deleted_pod_leaves_the_queue(cluster, berth, relay):
    cluster.add(node("small", "1"))
    berth.start(kubeconfig=relay.kubeconfig)
    cluster.waits(gone := cluster.add(pod("gone", "4", priorityClassName="polite")))
    cluster.api.delete(gone)
    cluster.waits(waiting := cluster.add(pod("waiting", "4")))
    cluster.add(node("large", "4"))
    cluster.lands(waiting)
    assert [request.path.split("/")[-2] for request in relay.seen if request.binds()] == ["waiting"]


def test_a_node_that_returns_is_still_charged_for_its_pods(cluster, berth):
    cluster.add(node("n", "4"), node("tiny", "1"), pod("resident", "3", nodeName="n"))
    berth.start()
    cluster.waits(cluster.add(pod("large", "2")), "2 Insufficient cpu")
    cluster.api.delete(node("n"))
    cluster.add(node("n", "4", labels={"back": "yes"}))
    cluster.lands(cluster.add(pod("rest", "1", nodeSelector={"back": "yes"})), "n")
    cluster.waits(cluster.add(pod("extra", "1m", nodeSelector={"back": "yes"})), "1 Insufficient cpu")
    assert not cluster.host(pod("large"))
