"""The API server, etcd and Berth itself are killed. These tests have a control plane of their own."""

import itertools
import random
import signal
import threading
from contextlib import closing

import pytest

from controlplane import ControlPlane
from harness.audit import assert_fills_exactly
from harness.cluster import eventually
from harness.objects import node, pod
from harness.relay import Hold, Relay, Request
from harness.scheduler import Schedulers

pytestmark = pytest.mark.berth_only
RETURN_SECONDS = 10


@pytest.fixture(scope="module")
def plane():
    with ControlPlane() as started:
        yield started


@pytest.fixture(scope="module", autouse=True)
def stalled(plane, berth_binary):
    """A Berth whose pod watch goes silent. It takes up to 45 s to notice, which the other tests put to use."""
    schedulers = Schedulers(plane, berth_binary)
    with closing(Relay(plane)) as relay:
        relay.stall_watches("pods")
        scheduler = schedulers.start("--scheduler-name=stalled", kubeconfig=relay.kubeconfig)
        eventually(lambda: any(request.watches("pods") for request in relay.seen), "a watch")
        plane.api.delete(plane.api.create(pod("held-back")))
        yield scheduler, relay
        schedulers.stop_all()


def test_binding_resumes_after_the_api_server_restarts(cluster, berth, plane):
    cluster.add(node("n"))
    berth.start()
    cluster.lands(cluster.add(pod("before", "3")))
    plane.apiserver.kill()
    plane.start_apiserver()
    cluster.lands(cluster.add(pod("after", "1")), within=RETURN_SECONDS)
    cluster.waits(cluster.add(pod("surplus", "1")), "Insufficient cpu")


def test_a_binding_that_meets_a_dead_etcd_is_completed_after_its_restart(cluster, berth, relay, plane):
    cluster.add(node("n"))
    with Hold(Request.binds) as relay.refuse:
        berth.start(kubeconfig=relay.kubeconfig)
        during = cluster.add(pod("during", "3"))
        eventually(lambda: relay.refuse.held, "the Binding")
        plane.etcd.kill()
    plane.start_etcd()
    plane.wait_until_ready()
    cluster.lands(during, within=RETURN_SECONDS)
    cluster.lands(cluster.add(pod("after", "1")), within=RETURN_SECONDS)
    cluster.waits(cluster.add(pod("surplus", "1")), "Insufficient cpu")


@pytest.mark.parametrize("seed", range(2))
def test_no_node_is_overfilled_however_often_berth_is_killed(cluster, berth, relay, seed):
    """Each life ends at a random request: among its lists, or before or after the server carries out a write."""
    dice = random.Random(seed)
    cluster.api.create_all(node(f"n{number}") for number in range(7))
    pods = []
    for life in range(4):
        pods += cluster.api.create_all(pod(f"p{life}-{number}", "500m") for number in range(16))
        kill_at_request(berth, relay, dice.randrange(1, 45), dice.choice(["refuse", "falsify"]))
    berth.start()
    assert_fills_exactly(cluster.api, len(pods))


def kill_at_request(berth, relay, number, hook):
    requests, started = itertools.count(1), threading.Event()

    def kill(_):
        if next(requests) == number and started.wait():
            scheduler.popen.kill()

    relay.refuse = relay.falsify = lambda _: None
    setattr(relay, hook, kill)
    scheduler = berth.start(kubeconfig=relay.kubeconfig)
    started.set()
    assert scheduler.exits() == -signal.SIGKILL
    eventually(lambda: not relay.unfinished, "its last requests to end")  # As they do while a lease runs out.


def test_a_silent_watch_is_noticed_and_replaced(cluster, stalled):
    scheduler, relay = stalled
    scheduler.logs("the watch went silent", within=60)
    relay.resume_watches()
    cluster.lands(cluster.add(pod("p", schedulerName="stalled"), node("n")))
