"""ElasticQuotas on the real API server: ceilings, borrowing and reclaim."""

import itertools
from contextlib import closing

import pytest

from harness.cluster import eventually
from harness.extender import Extender, keep, offered
from harness.gangs import evicted, gang, nodes, running, starts, stays, team
from harness.objects import node, pod, profile

pytestmark = pytest.mark.berth_only
OVER = "QuotaExceeded"
OWN = [{"name": "CapacityScheduling"}]
STOCK = {"multiPoint": {"enabled": OWN}, "postFilter": {"enabled": OWN, "disabled": [{"name": "*"}]}}


def test_a_pod_over_max_is_held_with_a_reason_that_autoscalers_ignore(cluster, berth):
    space, quota = team("a", "2", "4")
    cluster.add(node("n", "64"), space, quota, *team("b", "20"))
    berth.start()
    first = cluster.add(pod("first", "3", namespace="a"))
    cluster.lands(first)
    second = cluster.add(pod("second", "2", namespace="a"))
    stays(cluster, [second], "ElasticQuota a is more than Max (cpu: max is 4)", OVER)
    cluster.lands(cluster.add(pod("no-quota", "30")))
    cluster.set_status(first, phase="Succeeded")
    cluster.lands(second)
    third = cluster.add(pod("third", "3", namespace="a"))
    stays(cluster, [third], "more than Max", OVER)
    cluster.api.patch(quota, {"spec": {"max": {"cpu": "5"}}})
    cluster.lands(third)


def test_a_pod_within_its_quota_that_lacks_room_is_unschedulable(cluster, berth):
    cluster.add(*nodes(1), *team("a", "20"))
    berth.start()
    cluster.waits(cluster.add(pod("large", "8", namespace="a")), "Insufficient cpu")


def test_only_idle_guarantees_can_be_borrowed(cluster, berth):
    cluster.add(node("n", "64"), *team("a", "2"), *team("b", "4"), pod("own", "1", namespace="b", nodeName="n"))
    berth.start()
    cluster.lands(cluster.add(pod("borrows", "5", namespace="a")))
    stays(cluster, [cluster.add(pod("more", "1", namespace="a"))], "total ElasticQuota used is more than min", OVER)
    assert cluster.victims() == []


@pytest.mark.parametrize("settings", [{}, {"profiles": [profile(plugins=STOCK)]}], ids=["default", "scheduler-plugins"])
def test_a_guarantee_is_reclaimed_from_a_borrower_of_any_priority(cluster, berth, settings):
    kept, lent = (
        pod(name, "4", namespace="a", priorityClassName=rank) for name, rank in (("kept", "high"), ("lent", "mid"))
    )
    cluster.add(*nodes(2), *team("a", "4"), *team("b", "4"), kept, lent)
    berth.start(**settings)
    _, vacated = starts(cluster, [kept, lent])
    owner = cluster.add(pod("owner", "4", namespace="b", priorityClassName="low"))
    assert evicted(cluster, 1) == ["lent"]
    cluster.add(lent)
    cluster.lands(owner, vacated)
    stays(cluster, [lent], "total ElasticQuota used is more than min", OVER)


def test_a_gang_over_its_quota_starts_no_member(cluster, berth):
    space, quota = team("a", "20", "10")
    pods = gang("g", 3, namespace="a")
    cluster.add(*nodes(3), space, quota, *pods)
    berth.start()
    stays(cluster, pods, "gang a/g is rejected in PreFilter because ElasticQuota a is more than Max", OVER)
    cluster.api.patch(quota, {"spec": {"max": {"cpu": "12"}}})
    starts(cluster, pods)


def test_a_gang_reclaims_only_if_all_of_it_then_starts(cluster, berth):
    loans = running([pod(f"loan-{i}", "4", namespace="a") for i in range(2)], "n0", "n1")
    pods = gang("g", 3, namespace="b")
    cluster.add(*nodes(2), *team("a", "0"), *team("b", "12"), *loans, *pods)
    berth.start()
    stays(cluster, pods, "No set of victims was found", OVER)
    assert cluster.victims() == []
    cluster.add(node("n2"))
    assert evicted(cluster, 2) == ["loan-0", "loan-1"]
    starts(cluster, pods)


def test_reclaim_spares_a_gang_if_a_lone_pod_will_do(cluster, berth):
    loner = pod("loner", "4", namespace="a")
    borrowers = running([loner, *gang("g", 2, namespace="a")], "n0", "n1", "n2")
    cluster.add(*nodes(3), *team("a", "4"), *team("b", "8"), *borrowers)
    cluster.set_status(loner, startTime="2020-01-01T00:00:00Z")  # Or it would be chosen for being the youngest.
    berth.start()
    owner = cluster.add(pod("owner", "4", namespace="b"))
    assert evicted(cluster, 1) == ["loner"]
    cluster.lands(owner, "n0")


def test_a_node_that_comes_while_an_extender_weighs_victims_is_put_to_it(cluster, berth):
    # A pod that fits nowhere is not put to the extender, and its verdict shows how many nodes have been seen.
    # No node wakes it, so each look takes a new one.
    witnesses = (pod(f"witness-{number}", "99") for number in itertools.count())

    def add_a_node_meanwhile(_):
        cluster.add(node("late", "4"))
        eventually(lambda: "0/2 nodes" in cluster.waits(cluster.add(next(witnesses))), "the node to be seen")
        return {"NodeNameToMetaVictims": {}}

    verbs = {"filter": lambda request: keep(request, *offered(request)), "preempt": add_a_node_meanwhile}
    cluster.add(*nodes(1), *team("a", "0"), *team("b", "8"), pod("lent", "4", namespace="a", nodeName="n0"))
    with closing(Extender(verbs)) as extender:
        berth.start(extenders=[extender.config(httpTimeout="30s")])
        cluster.lands(cluster.add(pod("owner", "4", namespace="b")), "late")
    assert cluster.victims() == []
