"""Pods with resource claims: what is written, and what a pod that gets no devices is told."""

import pytest

from harness.allocations import device_faults
from harness.cluster import eventually
from harness.devices import (
    ALL,
    DRIVER,
    FINALIZER,
    RESOURCE_API,
    allocation,
    alternative,
    claim,
    claim_names,
    claim_template,
    consumer,
    device,
    device_class,
    exactly,
    first_available,
    gpus,
    resource_slice,
    results_of,
    same,
    using,
)
from harness.gangs import gang, starts, stays
from harness.objects import name_of, node, pod, taint
from harness.relay import Hold, Request

pytestmark = pytest.mark.since(34)
CLAIMS = f"/apis/{RESOURCE_API}/resourceclaims"
ATTRIBUTES = f'device.attributes["{DRIVER}"]'
NO_DEVICES = "cannot allocate all claims"


def machine(name, count, **spec):
    """A node and its GPUs."""
    return [node(name, **spec), resource_slice(name, gpus(count), on=name)]


def claimant(name, *requests, **spec):
    """A claim, and a pod of the same name that uses it."""
    own = claim(name, *requests)
    return [own, using(pod(name, **spec), own)]


def held(cluster, name):
    return [f"{each['pool']}/{each['device']}" for each in results_of(cluster.live(claim(name)))]


def traces(cluster, name):
    """Those of the finalizer, the allocation and the reservation that the claim has."""
    live = cluster.live(claim(name))
    return {*live["metadata"].get("finalizers", []), *(key for key, value in live.get("status", {}).items() if value)}


def test_the_finalizer_the_allocation_and_the_reservation_are_written(cluster, berth):
    request = exactly("gpu", f"{ATTRIBUTES}.index == 1")
    cluster.add(device_class(), *machine("a", 1), *machine("b", 2), *claimant("p", request))
    berth.start()
    cluster.lands(pod("p"), "b")
    live = cluster.live(claim("p"))
    assert live["metadata"]["finalizers"] == [FINALIZER]
    assert live["status"] == {
        "allocation": allocation(("b", "gpu1"), on="b"),
        "reservedFor": [consumer(cluster.live(pod("p")))],
    }


def test_the_real_controller_makes_a_claim_and_frees_its_device_for_the_next_pod(cluster, berth):
    template = claim_template("one")
    cluster.add(device_class(), *machine("n", 1), template)
    cluster.start_component("kube-controller-manager", "--controllers=resourceclaim-controller")
    berth.start()
    first = cluster.add(using(pod("first"), template))
    cluster.lands(first, "n", within=60)
    second = cluster.add(using(pod("second"), template))
    cluster.waits(second, NO_DEVICES)
    cluster.api.delete(first)
    cluster.lands(second, "n")
    assert held(cluster, *claim_names(cluster.live(second))) == ["n/gpu0"]
    assert device_faults(cluster.api) == []


def test_many_pods_share_a_claim_and_follow_it_to_its_node(cluster, berth):
    shared = claim("shared")
    cluster.add(device_class(), *machine("a", 1), *machine("b", 1), shared)
    pods = cluster.api.create_all(using(pod(f"p{i}"), shared) for i in range(30))
    berth.start()
    (host,) = set(starts(cluster, pods))
    assert held(cluster, "shared") == [f"{host}/gpu0"]
    reserved = cluster.live(shared)["status"]["reservedFor"]
    assert sorted(each["name"] for each in reserved) == sorted(map(name_of, pods))


def test_an_unused_allocation_on_a_node_that_the_pod_cannot_use_is_given_up(cluster, berth):
    cluster.add(device_class(), *machine("tainted", 1, taints=[taint("own")]), *machine("open", 1), *claimant("p"))
    cluster.api.patch(claim("p"), {"metadata": {"finalizers": [FINALIZER]}})
    cluster.set_status(claim("p"), allocation=allocation(("tainted", "gpu0"), on="tainted"))
    berth.start()
    cluster.lands(pod("p"), "open")
    assert held(cluster, "p") == ["open/gpu0"]


def told(cluster, name, saying):
    eventually(lambda: saying in cluster.condition(pod(name)).get("message", ""), f"a condition that says {saying!r}")
    assert not cluster.host(pod(name))


@pytest.mark.berth_only
def test_what_is_missing_or_unsupported_is_named_and_the_pod_goes_on_when_it_comes(cluster, berth):
    cluster.add(device_class(), *machine("n", 3), using(pod("no-claim"), claim("late-claim")))
    cluster.add(*claimant("no-class", exactly(of="late-class")))
    cluster.add(*claimant("odd", exactly("gpu", 'isURL("https://example.test")')))
    berth.start()
    told(cluster, "no-claim", "late-claim")
    told(cluster, "no-class", "device class late-class does not exist")
    told(cluster, "odd", "isURL")
    cluster.add(claim("late-claim"), device_class("late-class"))
    starts(cluster, [pod("no-claim"), pod("no-class")])
    assert traces(cluster, "odd") == set()


@pytest.mark.berth_only
def test_a_claim_that_is_too_hard_to_settle_holds_up_nobody(cluster, berth):
    """Sixteen pairs, each from one group, where only fifteen groups can give a pair. No two pairs are alike."""
    devices = [device(f"gpu{i}", {"index": i, "group": i // 3}) for i in range(45)]
    pairs = [exactly(f"r{i}", f"{ATTRIBUTES}.index != {i}", count=2) for i in range(16)]
    hard = claim("hard", *pairs, constraints=[same("group", each["name"]) for each in pairs])
    cluster.add(device_class(), hard, using(pod("hard", priorityClassName="high"), hard))
    cluster.api.create_all(
        each for i in range(4) for each in (node(f"n{i}"), resource_slice(f"n{i}", devices, f"n{i}"))
    )
    cluster.add(*claimant("easy"), pod("plain"))
    berth.start()
    starts(cluster, [pod("easy"), pod("plain")])
    cluster.waits(pod("hard"), "4 timed out trying to allocate devices")


@pytest.mark.berth_only
def test_a_gang_gets_all_its_devices_or_none(cluster, berth):
    claims = [claim(f"c{i}") for i in range(3)]
    members = list(map(using, gang("g", 3, "1"), claims))
    cluster.add(device_class(), *machine("a", 2), *claims, *members)
    berth.start()
    stays(cluster, members, "2 of 3 pods would fit")
    assert [traces(cluster, name_of(each)) for each in claims] == [set()] * 3
    cluster.add(*machine("b", 1))
    assert sorted(starts(cluster, members)) == ["a", "a", "b"]
    assert device_faults(cluster.api) == []


@pytest.mark.berth_only
def test_beside_the_default_scheduler_a_small_pool_is_used_up(cluster, berth, relay):
    """Both choose from the same free devices, and the default scheduler's writes land first."""
    cluster.add(device_class(), *(each for i in range(4) for each in machine(f"n{i}", 4)))
    cluster.add(*(each for i in range(16) for each in claimant(f"ours{i}")))
    cluster.start_component("kube-scheduler")
    with Hold(lambda request: request.method == "PATCH" and "/resourceclaims/" in request.path) as relay.refuse:
        berth.start(kubeconfig=relay.kubeconfig)
        eventually(lambda: len(relay.refuse.held) == 16, "Berth to choose every device")
        cluster.add(*(each for i in range(8) for each in claimant(f"theirs{i}", schedulerName="default-scheduler")))
        starts(cluster, [pod(f"theirs{i}") for i in range(8)])

    def is_used_up():
        bound = {name_of(each) for each in cluster.api.items("/api/v1/pods") if "nodeName" in each["spec"]}
        return len(bound) >= 16 and bound == {name_of(each) for each in cluster.api.items(CLAIMS) if results_of(each)}

    eventually(is_used_up, "each device to go to a bound pod", 60)
    assert device_faults(cluster.api) == []


@pytest.mark.berth_only
def test_a_device_that_a_rival_takes_after_the_binding_has_left_is_given_twice_and_reported(cluster, berth, relay):
    """No write is conditional on other claims, so nothing can prevent this."""
    cluster.add(device_class(), *machine("n", 1), *claimant("p"), claim("rival"))
    with Hold(Request.binds) as relay.refuse:
        berth.start(kubeconfig=relay.kubeconfig)
        eventually(lambda: relay.refuse.held, "the binding")
        relay.stall_watches("resourceclaims")
        cluster.set_status(claim("rival"), allocation=allocation(("n", "gpu0"), on="n"))
    cluster.lands(pod("p"))
    cluster.lands(cluster.add(pod("later")))  # So Berth has seen the first one bound.
    relay.resume_watches()
    bound = cluster.live(pod("p"))
    (event,) = eventually(
        lambda: [each for each in cluster.events(bound) if each["reason"] == "SchedulingCollision"], "the event"
    )
    assert "default/rival" in str(event)
    assert device_faults(cluster.api) == [f"{DRIVER}/n/gpu0 is given twice: to ['p', 'rival']"]


@pytest.mark.berth_only
@pytest.mark.parametrize("first_count", [1, 2, 33])
def test_a_later_alternative_gets_all_that_it_asks_for(cluster, berth, first_count):
    either = first_available("r", alternative("none", "false", count=first_count), alternative("all", count=ALL))
    cluster.add(device_class(), *machine("n", 2), wanting := claim("c", either))
    berth.start()
    cluster.lands(cluster.add(using(pod("p"), wanting)))
    assert [each["request"] for each in results_of(cluster.live(wanting))] == ["r/all", "r/all"]
