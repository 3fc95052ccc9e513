"""Allocating devices through refusals, lost replies, crashes and rivals; and clusters that serve no devices."""

from functools import partial

import pytest
from test_devices import NO_DEVICES, claimant, held, machine, traces
from test_election import ENDLESS, LEASE, replica
from test_metrics import OPEN, samples

from harness.allocations import device_faults
from harness.cluster import eventually
from harness.devices import FINALIZER, RESOURCE_API, allocation, claim, device_class
from harness.objects import node, pod
from harness.relay import HANG_UP, Hold, Request, answer, failure
from harness.serving import Served

pytestmark = pytest.mark.berth_only
needs_devices = pytest.mark.since(34)


def writes_finalizer(request):
    return request.method == "PATCH" and "/resourceclaims/" in request.path and not request.path.endswith("/status")


def writes_allocation(request):
    return request.method == "PATCH" and "/resourceclaims/" in request.path and request.path.endswith("/status")


each_write = pytest.mark.parametrize("write", [writes_finalizer, writes_allocation, Request.binds])


def one_device_for_two(cluster):
    """`first` is tried first."""
    cluster.add(device_class(), *machine("n", 1), *claimant("first", priorityClassName="polite"), *claimant("second"))


def assert_first_has_it(cluster):
    cluster.lands(pod("first"))
    cluster.waits(pod("second"), NO_DEVICES)
    assert (device_faults(cluster.api), traces(cluster, "second")) == ([], set())


@needs_devices
def test_a_refused_binding_undoes_all_and_another_pod_gets_the_device(cluster, berth, relay):
    cluster.add(device_class(), *machine("n", 1), *claimant("refused"))
    at_binding = []

    def refuse(request):
        if not request.binds() or "/refused/" not in request.path:
            return None
        at_binding.append(traces(cluster, "refused"))
        return failure(403, "Forbidden")

    relay.refuse = refuse
    berth.start(kubeconfig=relay.kubeconfig, podInitialBackoffSeconds=600, podMaxBackoffSeconds=600)
    assert eventually(lambda: at_binding, "the Binding")[0] == {FINALIZER, "allocation", "reservedFor"}
    eventually(lambda: not traces(cluster, "refused"), "the claim to be as it was")
    cluster.add(*claimant("next"))
    cluster.lands(pod("next"))
    assert held(cluster, "next") == ["n/gpu0"]


@needs_devices
@each_write
def test_a_write_whose_reply_is_lost_gives_no_device_twice(cluster, berth, relay, write):
    """The watch is stalled meanwhile, so Berth cannot see that the write was made."""
    one_device_for_two(cluster)
    stalls = [partial(relay.stall_watches, "resourceclaims")]
    relay.refuse = lambda request: stalls.pop()() if write(request) and stalls else None
    relay.falsify = answer(write, HANG_UP)
    berth.start(kubeconfig=relay.kubeconfig)
    eventually(lambda: any(map(write, relay.seen)) and not any(map(write, relay.unfinished)), "the write")
    cluster.lands(cluster.add(pod("plain")))
    assert device_faults(cluster.api) == []
    relay.resume_watches()
    assert_one_has_it(cluster)


def assert_one_has_it(cluster):
    (winner,) = eventually(lambda: [name for name in ("first", "second") if cluster.host(pod(name))], "a Binding")
    loser = "first" if winner == "second" else "second"
    eventually(lambda: NO_DEVICES in cluster.condition(pod(loser)).get("message", ""), "the other to be refused")
    assert (device_faults(cluster.api), held(cluster, loser)) == ([], [])


@needs_devices
@each_write
@pytest.mark.parametrize("hook", ["refuse", "falsify"], ids=["request", "reply"])
def test_a_delayed_write_keeps_its_device_and_holds_up_nobody(cluster, berth, relay, write, hook):
    one_device_for_two(cluster)
    with Hold(lambda request: write(request) and "/first" in request.path) as hold:
        setattr(relay, hook, hold)
        berth.start(kubeconfig=relay.kubeconfig)
        eventually(lambda: hold.held, "the write")
        cluster.waits(pod("second"), NO_DEVICES)
        cluster.lands(cluster.add(pod("plain")))
    assert_first_has_it(cluster)


@needs_devices
@pytest.mark.parametrize(("write", "winner"), [(writes_allocation, "urgent"), (Request.binds, "first")])
def test_a_crash_between_the_writes_gives_no_device_twice(cluster, berth, relay, write, winner):
    """The device is free until the allocation is written, and from then on it stays with that claim."""
    cluster.add(device_class(), *machine("n", 1), *claimant("first"))
    with Hold(write) as hold:
        relay.refuse = lambda request: hold(request) or (HANG_UP if write(request) else None)
        crashing = berth.start(kubeconfig=relay.kubeconfig)
        eventually(lambda: hold.held, "the write")
        crashing.kill()
    cluster.add(*claimant("urgent", priorityClassName="polite"))
    berth.start()
    assert list(cluster.placements([pod("first"), pod("urgent")])) == [winner]
    assert device_faults(cluster.api) == []


@needs_devices
def test_a_new_leader_sees_the_last_allocation_of_the_old_one(cluster, berth, new_relay):
    cluster.add(device_class(), *machine("n", 1), claim("first"), claim("second"))
    old, new = new_relay(), new_relay()
    leader = replica(berth, ENDLESS, old, leads=True)
    standby = replica(berth, ENDLESS, new)
    new.stall_watches("resourceclaims")
    with Hold(Request.binds) as hold:
        old.refuse = lambda request: hold(request) or (HANG_UP if request.binds() else None)
        cluster.add(claimant("first")[1])
        eventually(lambda: hold.held, "the Binding")
        leader.kill()
    cluster.add(claimant("second", priorityClassName="polite")[1])
    cluster.api.patch(LEASE, {"spec": {"holderIdentity": ""}})
    standby.logs("Became the leader")
    assert_first_has_it(cluster)


@needs_devices
@pytest.mark.parametrize("write", [writes_finalizer, writes_allocation])
def test_berth_backs_out_when_a_rival_takes_the_device_before_the_binding(cluster, berth, relay, write):
    cluster.add(device_class(), *machine("n", 2), *claimant("p"), claim("rival"))
    with Hold(write) as relay.refuse:
        berth.start(kubeconfig=relay.kubeconfig)
        eventually(lambda: relay.refuse.held, "the write")
        cluster.set_status(claim("rival"), allocation=allocation(("n", "gpu0"), on="n"))
    cluster.lands(pod("p"))
    assert (held(cluster, "p"), device_faults(cluster.api)) == (["n/gpu1"], [])


def is_about_devices(request):
    return request.path.startswith(f"/apis/{RESOURCE_API}")


def not_served(request):
    return failure(404, "NotFound") if is_about_devices(request) else None


def neither_served_nor_allowed(request):
    """As for the user system:kube-scheduler: only discovery says that the API is missing."""
    is_discovery = request.path == f"/apis/{RESOURCE_API}"
    return failure(403, "Forbidden") if is_about_devices(request) and not is_discovery else not_served(request)


@pytest.mark.parametrize("refusal", [not_served, neither_served_nor_allowed])
def test_a_cluster_without_devices_gets_no_warning_and_no_alert(cluster, berth, relay, refusal):
    cluster.add(node("n"))
    relay.refuse = refusal
    served = Served(berth, OPEN, kubeconfig=relay.kubeconfig)
    cluster.lands(cluster.add(pod("plain")))
    found = samples(served.get("/metrics").text)
    for plural in ("deviceclasses", "resourceslices", "resourceclaims"):
        assert found[f'berth_api_missing{{resource="{plural}"}}'] == 0
        assert found[f'berth_watch_stale_seconds{{resource="{plural}"}}'] == 0
        assert plural not in served.process.output()


def test_a_user_with_the_default_schedulers_role_hears_nothing_of_devices(cluster, berth):
    """On the older servers, that role has no rule for them."""
    user = {"token": cluster.plane.tokens["admin"], "as": "system:kube-scheduler"}
    cluster.add(node("n"))
    scheduler = berth.start(kubeconfig=cluster.plane.write_kubeconfig(user))
    cluster.lands(cluster.add(pod("plain")))
    assert "resource.k8s.io" not in scheduler.output()


@needs_devices
def test_a_pod_is_told_that_claims_are_not_served_and_goes_on_when_they_are(cluster, berth, relay):
    cluster.add(device_class(), *machine("n", 1), *claimant("p"))
    relay.refuse = not_served
    berth.start(kubeconfig=relay.kubeconfig)
    assert RESOURCE_API in cluster.waits(pod("p"), "the API server does not serve")
    relay.refuse = lambda _: None
    cluster.lands(pod("p"))


@needs_devices
def test_devices_that_are_served_but_forbidden_are_reported(cluster, berth, relay):
    cluster.add(device_class(), *machine("n", 1), *claimant("p"))
    relay.refuse = lambda request: failure(403, "Forbidden") if request.lists("resourceslices") else None
    berth.start(kubeconfig=relay.kubeconfig).logs("may not read resourceslices")
    cluster.waits(pod("p"), "may not read resourceslices")
