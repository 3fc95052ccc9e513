"""Gangs on the real API server: all of the minimum starts, or nothing does."""

from contextlib import closing

import pytest
from test_volumes import claim, late_class, start_controllers, user_of, volume

from harness.cluster import eventually
from harness.extender import Extender, keep, offered
from harness.gangs import (
    PREFERRED_TOPOLOGY,
    RACK,
    REQUIRED_TOPOLOGY,
    evicted,
    gang,
    members,
    nodes,
    racks,
    running,
    starts,
    stays,
)
from harness.objects import POD_GROUP, adopt, name_of, node, pod, pod_group, profile, resource
from harness.relay import Hold, answer, failure

pytestmark = pytest.mark.berth_only


def binds(name):
    return lambda request: request.binds() and f"/{name}/" in request.path


@pytest.mark.parametrize("objects", [gang("g", 3), [pod_group("g", 3), *members("g", 3)]], ids=["labels", "PodGroup"])
def test_a_gang_holds_nothing_until_all_of_it_fits(cluster, berth, objects):
    pods = objects[-3:]
    cluster.add(*nodes(2), *objects)
    berth.start()
    stays(cluster, pods, "gang default/g: 2 of 3 pods would fit")
    assert "2 Insufficient cpu" in cluster.waits(pods[0])
    passers = [pod(f"passer-{i}", "4") for i in range(2)]
    cluster.add(*passers)
    starts(cluster, passers)
    for each in passers:
        cluster.api.delete(each)
    cluster.add(node("n2"))
    assert sorted(starts(cluster, pods)) == ["n0", "n1", "n2"]


def test_a_gang_waits_for_its_pod_group_and_its_last_member(cluster, berth):
    pods = members("g", 3, "1")
    cluster.add(*nodes(1), *pods[:2])
    berth.start()
    stays(cluster, pods[:2], "PodGroup not found")
    cluster.add(pod_group("g", 3))
    stays(cluster, pods[:2], "it has 2 of the 3")
    cluster.add(pods[2])
    starts(cluster, pods)


def test_the_watch_of_all_finished_pods_takes_over_from_the_narrower_ones(cluster, berth):
    job = resource("batch/v1", "Job", "job", "default")
    done, last = (adopt(each, job) for each in gang("g", 2, "1"))
    prefix = "pod-group.scheduling.x-k8s.io/"
    labels = {prefix + "name": "x", prefix + "min-available": "2"}
    x_done, x_last = (adopt(pod(f"x-{i}", labels=labels), job) for i in range(2))
    done["spec"]["nodeName"] = x_done["spec"]["nodeName"] = "n0"
    cluster.add(*nodes(1), last)
    berth.start()
    stays(cluster, [last], "it has 1 of the 2")
    cluster.add(x_last)
    stays(cluster, [x_last], "it has 1 of the 2")
    cluster.api.delete(last)
    cluster.api.delete(x_last)
    for each in (done, x_done):
        cluster.set_status(cluster.add(each), phase="Succeeded")
    cluster.add(last, x_last)
    starts(cluster, [last, x_last])


def test_members_past_the_minimum_are_ordinary_pods(cluster, berth):
    pods = gang("g", 3, minimum=2)
    cluster.add(*nodes(2), *pods)
    berth.start()
    eventually(lambda: len(cluster.placements(pods)) == 2, "two members to be bound")
    (left,) = (each for each in pods if not cluster.host(each))
    cluster.waits(left, "0/2 nodes are available")
    cluster.add(node("late"))
    cluster.lands(left, "late")


def test_two_gangs_that_arrive_interleaved_take_turns(cluster, berth):
    first, second = gang("a", 3), gang("b", 3)
    cluster.add(*nodes(4))
    berth.start()
    cluster.add(*(each for pair in zip(first, second, strict=True) for each in pair))
    eventually(lambda: cluster.host(first[0]) or cluster.host(second[0]), "one gang to start")
    winner, loser = (first, second) if cluster.host(first[0]) else (second, first)
    starts(cluster, winner)
    stays(cluster, loser, "1 of 3 pods would fit")
    for each in winner:
        cluster.api.delete(each)
    starts(cluster, loser)


def test_members_of_different_shapes_are_packed_where_the_scores_would_leave_no_gap(cluster, berth):
    pods = [pod(f"p{i}", cpu, labels={POD_GROUP: "g"}) for i, cpu in enumerate("33222")]
    cluster.add(*nodes(2, "6"), pod_group("g", 5), *pods)
    berth.start()
    hosts = starts(cluster, pods)
    assert hosts[0] == hosts[1] != hosts[2] == hosts[3] == hosts[4]


def test_a_gang_preempts_only_if_all_of_it_then_fits(cluster, berth):
    lows = [pod(f"low-{i}", "4", priorityClassName="low") for i in range(2)]
    pods = gang("g", 3, priorityClassName="high")
    cluster.add(*nodes(2), *running(lows, "n0", "n1"), *pods)
    berth.start()
    stays(cluster, pods, "No set of victims was found")
    assert cluster.victims() == []
    cluster.add(node("n2"))
    eventually(lambda: len(cluster.victims()) == 2, "the evictions")
    assert not any(map(cluster.host, pods))
    assert evicted(cluster, 2) == ["low-0", "low-1"]
    starts(cluster, pods)


@pytest.mark.parametrize("size", [1, 2])
def test_victims_that_break_no_gang_are_preferred(cluster, berth, size):
    loners = [pod(f"loner-{i}", "4", priorityClassName="low") for i in range(size)]
    residents = [*gang("old", 2, priorityClassName="low"), *loners]
    pods = gang("new", size, priorityClassName="high")
    cluster.add(*nodes(2 + size), *running(residents, *map(name_of, nodes(2 + size))), *pods)
    for each in loners:  # Or they would be chosen for being the youngest.
        cluster.set_status(each, startTime="2020-01-01T00:00:00Z")
    berth.start()
    assert evicted(cluster, size) == list(map(name_of, loners))
    starts(cluster, pods)


def test_a_member_whose_binding_failed_goes_before_new_work(cluster, berth, relay):
    pods, rival = gang("g", 3), pod("rival", "4")
    cluster.add(*nodes(3), *pods)
    refusal = answer(binds("g-1"), failure(403, "Forbidden"))
    with Hold(binds("g-1")) as hold:
        relay.refuse = lambda request: hold(request) or refusal(request)
        berth.start(kubeconfig=relay.kubeconfig)
        starts(cluster, [pods[0], pods[2]])
        cluster.waits(cluster.add(rival))
    starts(cluster, pods)
    assert len(list(filter(binds("g-1"), relay.seen))) == 2
    cluster.waits(rival)


def test_a_gang_cut_short_by_a_crash_is_completed_before_older_work(cluster, berth, relay):
    pods = gang("g", 3)
    rival = pod("a-rival", "4", schedulingGates=[{"name": "example.test/wait"}])
    cluster.add(*nodes(3), rival, *pods)
    with Hold(binds("g-1")) as hold:
        relay.refuse = lambda request: hold(request) or (failure(403, "Forbidden") if binds("g-1")(request) else None)
        crashing = berth.start(kubeconfig=relay.kubeconfig)
        starts(cluster, [pods[0], pods[2]])
        crashing.kill()
    cluster.api.patch(rival, {"spec": {"schedulingGates": None}})
    berth.start()
    starts(cluster, pods)
    cluster.waits(rival, "Insufficient cpu")


def test_a_lost_members_room_is_kept_for_its_replacement(cluster, berth):
    job = resource("batch/v1", "Job", "train", "default")  # With no controller, the room is kept for only 5 s.
    *pods, replacement = (adopt(each, job) for each in gang("g", 3, minimum=2))
    cluster.add(*nodes(2), *pods)
    berth.start(profiles=[profile(args={"Coscheduling": {"replacementWait": "1m"}})])
    _, vacated = starts(cluster, pods)
    rival = cluster.add(pod("rival", "4"))
    cluster.waits(rival)
    cluster.api.delete(pods[1])
    cluster.waits(cluster.add(pod("newcomer", "4")))
    cluster.lands(cluster.add(replacement), vacated)
    cluster.waits(rival)


def test_after_hold_after_small_pods_no_longer_take_the_room_that_frees_up(cluster, berth):
    residents, pods = running([pod("first", "4"), pod("second", "4")], "n0", "n1"), gang("g", 2)
    cluster.add(*nodes(2), *residents, *pods)
    berth.start(profiles=[profile(args={"Coscheduling": {"holdAfter": "300ms"}})])
    stays(cluster, pods, "It holds the room that frees up")
    cluster.api.delete(residents[0])
    stays(cluster, pods, "1 of 2 pods would fit")
    cluster.waits(cluster.add(pod("small", "1")), "Insufficient cpu")
    cluster.api.delete(residents[1])
    starts(cluster, pods)


def test_a_gang_that_could_never_fit_holds_nothing_however_long_it_waits(cluster, berth):
    pods = gang("g", 3)
    cluster.add(*nodes(2), pod("resident", "4", nodeName="n0"), *pods)
    berth.start(profiles=[profile(args={"Coscheduling": {"holdAfter": "0s"}})])
    stays(cluster, pods, "1 of 3 pods would fit")
    cluster.lands(cluster.add(pod("small", "1")), "n1")


def test_a_gang_takes_the_tightest_rack_and_spills_only_if_it_may(cluster, berth):
    snug = members("snug", 2)
    cluster.add(*racks(a=1, b=2, c=3), pod_group("snug", 2, annotations={REQUIRED_TOPOLOGY: RACK}), *snug)
    berth.start()
    assert sorted(starts(cluster, snug)) == ["b0", "b1"]
    strict = gang("strict", 4, annotations={REQUIRED_TOPOLOGY: RACK})
    cluster.add(*strict)
    stays(cluster, strict, f"3 of 4 pods would fit in one {RACK}")
    lenient = gang("lenient", 4, annotations={PREFERRED_TOPOLOGY: RACK})
    cluster.add(*lenient)
    assert sorted(starts(cluster, lenient)) == ["a0", "c0", "c1", "c2"]


def test_members_get_distinct_volumes_and_take_none_until_there_are_enough(cluster, berth):
    pods, claims = members("g", 3, "1"), [claim(f"c{i}") for i in range(3)]
    for each, own in zip(pods, claims, strict=True):
        each["spec"]["volumes"] = user_of(name_of(own))["spec"]["volumes"]
    volumes = [volume("v0", on="n0"), volume("v1", on="n0")]
    cluster.add(*nodes(2), late_class("late", "kubernetes.io/no-provisioner"), *volumes, *claims)
    cluster.add(pod_group("g", 3), *pods)
    start_controllers(cluster)
    berth.start()
    stays(cluster, pods, "2 of 3 pods would fit")
    assert not any("claimRef" in cluster.live(each)["spec"] for each in volumes)
    cluster.add(volume("v2", on="n1"))
    assert sorted(cluster.lands(each, within=60) for each in pods) == ["n0", "n0", "n1"]
    assert sorted(cluster.live(each)["spec"]["volumeName"] for each in claims) == ["v0", "v1", "v2"]


def test_an_extender_filters_and_scores_for_every_member(cluster, berth):
    verbs = {
        "filter": lambda request: keep(request, "n1", "n2", "n3", "n4"),
        "prioritize": lambda request: [{"Host": name, "Score": 10 * (name > "n2")} for name in offered(request)],
    }
    pods, too_many = gang("g", 2), gang("h", 3)
    cluster.add(*nodes(5), *pods)
    with closing(Extender(verbs)) as extender:
        berth.start(extenders=[extender.config(weight=10)])
        assert sorted(starts(cluster, pods)) == ["n3", "n4"]
        cluster.add(*too_many)
        stays(cluster, too_many, "2 of 3 pods would fit")


def test_the_config_of_scheduler_plugins_works(cluster, berth):
    own = [{"name": "Coscheduling"}]
    plugins = {"multiPoint": {"enabled": own}, "queueSort": {"enabled": own, "disabled": [{"name": "*"}]}}
    args = {"Coscheduling": {"permitWaitingTimeSeconds": 10, "podGroupBackoffSeconds": 0}}
    urgent, casual = members("urgent", 2, priorityClassName="high"), members("casual", 2)
    cluster.add(*nodes(3), pod_group("casual", 2, scheduleTimeoutSeconds=10), *casual, pod_group("urgent", 2), *urgent)
    berth.start(profiles=[profile(args=args, plugins=plugins)])
    starts(cluster, urgent)
    stays(cluster, casual, "1 of 2 pods would fit")
    assert cluster.victims() == []
