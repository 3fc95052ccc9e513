"""Leader election: one replica writes at a time, and a new leader starts from a fresh view."""

import os
import signal
import threading
import time
from contextlib import closing

import pytest

from harness.cluster import eventually
from harness.objects import node, pod, resource
from harness.relay import HANG_UP, failure
from harness.tcp_relay import TcpRelay

pytestmark = pytest.mark.berth_only

LEASE = resource("coordination.k8s.io/v1", "Lease", "berth", "default")
BRISK = {"leaseDuration": "7s", "renewDeadline": "5s", "retryPeriod": "400ms"}  # Outlasts a busy machine's stalls.
ENDLESS = {"leaseDuration": "600s", "renewDeadline": "300s", "retryPeriod": "400ms"}  # Only a release ends it.


def replica(berth, periods, relay=None, leads=None, flags=()):
    election = {"leaderElect": True, "resourceNamespace": "default", **periods}
    started = berth.start(*flags, kubeconfig=relay and relay.kubeconfig, leaderElection=election)
    started.logs("Became the leader" if leads else "Another replica leads")
    started.logs("Caches are synced")
    return started


def writes(relay):
    return [request.path for request in relay.seen if request.method != "GET"]


def test_a_standby_writes_nothing_and_takes_over_a_released_lease(cluster, berth, relay):
    cluster.add(node("n"))
    leader = replica(berth, ENDLESS, leads=True)
    standby = replica(berth, ENDLESS, relay)
    cluster.lands(cluster.add(pod("first", "1")))
    cluster.waits(cluster.add(pod("too-big", "9")))
    cluster.api.patch(LEASE, {"metadata": {"labels": {"kept": "yes"}}})
    assert writes(relay) == []

    leader.stop()
    standby.logs("Became the leader")
    cluster.lands(cluster.add(pod("second", "1")))
    lease = cluster.live(LEASE)
    assert (lease["spec"]["leaseTransitions"], lease["metadata"]["labels"]) == (1, {"kept": "yes"})


def test_a_new_leader_lists_afresh_before_its_first_binding(cluster, berth, relay):
    cluster.add(node("n"))
    leader = replica(berth, ENDLESS, leads=True)
    standby = replica(berth, ENDLESS, relay, flags=["-v=4"])
    waiting = cluster.add(pod("waiting", "4", schedulingGates=[{"name": "g"}]))
    leader.kill()
    cluster.api.patch(waiting, {"spec": {"schedulingGates": None}})
    cluster.add(pod("marker", schedulingGates=[{"name": "g"}]))
    standby.logs("default/marker")  # The standby has seen all up to here, and sees nothing that follows.
    relay.stall_watches("pods")
    cluster.add(pod("last-binding", "4", nodeName="n"))
    cluster.api.patch(LEASE, {"spec": {"holderIdentity": ""}})
    standby.logs("Became the leader")
    cluster.waits(waiting, "Insufficient cpu")


def test_a_paused_leader_sends_no_write_when_it_wakes(cluster, berth, relay):
    cluster.add(node("n"))
    leader = replica(berth, BRISK, relay, leads=True)
    standby = replica(berth, BRISK)
    os.kill(leader.popen.pid, signal.SIGSTOP)
    try:
        pending = cluster.add(pod("pending", "1"))
        standby.logs("Became the leader")
        cluster.lands(pending)
        before = writes(relay)
    finally:
        os.kill(leader.popen.pid, signal.SIGCONT)
    assert leader.exits() == 1
    assert writes(relay) == before
    leader.logs("Lost the lease")


def test_a_leader_cut_off_from_its_lease_stops_retrying_its_writes(cluster, berth, relay):
    cluster.add(node("n"))
    leader = replica(berth, BRISK, relay, leads=True)

    def throttle_bindings(request):
        return failure(429, "TooManyRequests") if request.binds() else None

    relay.refuse = throttle_bindings
    held = cluster.add(pod("held", "1"))
    eventually(lambda: any(request.binds() for request in relay.seen), "a Binding")
    relay.refuse = lambda request: HANG_UP if "/leases" in request.path else throttle_bindings(request)
    assert leader.exits() == 1
    assert not cluster.host(held)


def test_renewals_go_on_while_bindings_and_lists_are_stuck(cluster, berth, relay):
    cluster.add(node("n", "100", extra={"pods": "200"}))
    leader = replica(berth, ENDLESS, relay, leads=True)
    unstuck = threading.Event()

    def hold_all_but_the_lease(request):
        if "/leases" not in request.path:
            unstuck.wait()

    relay.refuse = hold_all_but_the_lease
    try:
        pods = cluster.api.create_all(pod(f"p{i}") for i in range(80))
        relay.cut_watches("services")
        renewals = set()
        eventually(lambda: renewals.add(cluster.live(LEASE)["spec"]["renewTime"]) or len(renewals) > 4, "renewals")
    finally:
        unstuck.set()
    assert len(cluster.placements(pods)) == 80
    assert leader.alive()


def test_a_new_leader_opens_few_connections_at_a_time(cluster, berth, relay):
    cluster.add(node("n"))
    cluster.add({**LEASE, "spec": {"holderIdentity": "another", "leaseDurationSeconds": 600}})
    with closing(TcpRelay(relay.plane)) as tcp:
        standby = replica(berth, {**ENDLESS, "retryPeriod": "50ms"}, tcp)
        tcp.passing.clear()
        cluster.api.patch(LEASE, {"spec": {"holderIdentity": ""}})
        standby.logs("Became the leader")
        eventually(lambda: len(tcp.held) >= 4, "handshakes")
        renewals = set()
        eventually(lambda: renewals.add(cluster.live(LEASE)["spec"]["renewTime"]) or len(renewals) > 3, "renewals")
        assert len(tcp.held) == 4
        tcp.passing.set()
        cluster.lands(cluster.add(pod("p")))
        standby.stop()


def test_a_slow_server_does_not_cost_the_lease(berth, relay):
    """Each answer takes over a third of the renew deadline."""
    relay.refuse = lambda request: time.sleep(1.4) if request.method == "PUT" else None
    leader = replica(berth, {**BRISK, "renewDeadline": "4s"}, relay, leads=True)
    eventually(lambda: sum(request.method == "PUT" for request in relay.seen) > 3, "three renewals")
    assert leader.alive()
    relay.refuse = lambda _: None


def test_a_renewal_whose_reply_is_lost_does_not_cost_the_lease(cluster, berth, relay):
    leader = replica(berth, ENDLESS, relay, leads=True)
    lost = iter([failure(500, "InternalError")])
    relay.falsify = lambda request: next(lost, None) if request.method == "PUT" else None
    leader.logs("Cannot use the lease")
    renewed = cluster.live(LEASE)["spec"]["renewTime"]
    eventually(lambda: cluster.live(LEASE)["spec"]["renewTime"] != renewed, "another renewal")


def test_a_lease_that_was_won_unawares_is_released_too(cluster, berth, relay):
    relay.falsify = lambda request: failure(500, "InternalError") if request.method == "POST" else None
    election = {"leaderElect": True, "resourceNamespace": "default", **ENDLESS, "retryPeriod": "100s"}
    scheduler = berth.start(kubeconfig=relay.kubeconfig, leaderElection=election)
    scheduler.logs("Cannot use the lease")
    assert cluster.live(LEASE)["spec"]["holderIdentity"]
    scheduler.stop()
    assert not cluster.live(LEASE)["spec"].get("holderIdentity")


def test_a_leader_whose_lease_is_taken_exits(cluster, berth):
    leader = replica(berth, ENDLESS, leads=True)
    cluster.api.patch(LEASE, {"spec": {"holderIdentity": "another"}})
    assert leader.exits() == 1
    assert cluster.live(LEASE)["spec"]["holderIdentity"] == "another"


def test_a_forbidden_lease_is_explained_and_nothing_is_bound(cluster, berth, relay):
    cluster.add(node("n"))
    waiting = cluster.add(pod("waiting"))
    relay.refuse = lambda request: failure(403, "Forbidden") if "/leases" in request.path else None
    election = {"leaderElect": True, "resourceNamespace": "default", **ENDLESS}
    scheduler = berth.start(kubeconfig=relay.kubeconfig, leaderElection=election)
    scheduler.logs("resources: [leases], verbs: [get, create, update]")
    scheduler.logs("Caches are synced")
    assert writes(relay) == []
    relay.refuse = lambda _: None
    cluster.lands(waiting)


def test_the_lease_is_left_to_expire_while_a_binding_may_yet_land(cluster, berth, relay):
    cluster.add(node("n"))
    leader = replica(berth, ENDLESS, relay, leads=True)
    relay.refuse = lambda request: failure(504, "Timeout") if request.binds() else None
    cluster.add(pod("doubtful"))
    leader.logs("Binding may have failed")
    leader.stop()
    assert cluster.live(LEASE)["spec"]["holderIdentity"]
