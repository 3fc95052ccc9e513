"""A pod or its node is deleted, or created again under its name, at each stage of the pod's cycle.

Each stage is a context that holds the pod `p`, which needs all of the node `n`, and lets it go on at its end.
"""

import itertools
import re
from contextlib import contextmanager

import pytest
from test_volumes import DRIVER, bound_claim, claim, late_class, selected_node, user_of, volume

from controlplane import until
from harness.cluster import eventually
from harness.extender import Extender, keep, offered
from harness.objects import HOST, node, pod, taint
from harness.relay import Hold, Request

pytestmark = pytest.mark.berth_only
MAX_IN_FLIGHT = 32
serial = itertools.count()
extenders = []


@pytest.fixture(autouse=True)
def close_extenders():
    yield
    while extenders:
        extenders.pop().close()


def subject(**spec):
    return pod("p", "4", **spec)


def catch_up(cluster, berth):
    """Returns once Berth has seen every change so far to pods and nodes. It reads the log, as writes may be held."""
    cluster.add(node(f"marker-{next(serial)}", taints=[taint("marker")]))
    markers = sum("taints" in live["spec"] for live in cluster.api.items("/api/v1/nodes"))

    def seen():
        cluster.add(pod(f"probe-{markers}-{next(serial)}", "99"))
        return until(lambda: re.search(verdict, berth.started[-1].output()), 0.2)

    verdict = rf"probe-{markers}-.* {markers} node\(s\) had untolerated taint"
    eventually(seen, "Berth to catch up")


@contextmanager
def queued(cluster, berth, relay):
    occupant = cluster.add(pod("occupant", "4", nodeName="n"))
    berth.start("-v=2", kubeconfig=relay.kubeconfig)
    cluster.waits(cluster.add(subject()), "Insufficient cpu")
    yield
    cluster.api.delete(occupant)


@contextmanager
def at_an_extender(cluster, berth, relay):
    def slow_filter(request):
        extender.released.wait()
        return keep(request, *offered(request))

    extender = Extender({"filter": slow_filter})
    extenders.append(extender)
    berth.start("-v=2", kubeconfig=relay.kubeconfig, extenders=[extender.config(httpTimeout="1m")])
    cluster.add(subject())
    eventually(lambda: extender.calls, "a call to the extender")
    yield
    extender.released.set()


@contextmanager
def waiting_for_volumes(cluster, berth, relay):
    data = cluster.add(claim("data"), late_class("late", DRIVER))
    berth.start("-v=2", kubeconfig=relay.kubeconfig)
    cluster.add(subject(volumes=user_of("data")["spec"]["volumes"]))
    eventually(lambda: selected_node(cluster, data), "the hand-over")
    yield
    cluster.add(volume("v", claimRef={key: data["metadata"][key] for key in ("namespace", "name", "uid")}))
    cluster.api.patch(data, bound_claim("data", "v"))


@contextmanager
def binding_queued(cluster, berth, relay):
    cluster.api.create_all(pod(f"ahead-{number}") for number in range(MAX_IN_FLIGHT))
    with Hold(Request.binds) as relay.refuse:
        berth.start("-v=2", kubeconfig=relay.kubeconfig)
        eventually(lambda: len(relay.refuse.held) == MAX_IN_FLIGHT, "the writer to be full")
        cluster.add(subject())
        catch_up(cluster, berth)
        yield


@contextmanager
def binding_in_flight(cluster, berth, relay):
    with Hold(Request.binds) as relay.refuse:
        berth.start("-v=2", kubeconfig=relay.kubeconfig)
        cluster.add(subject())
        eventually(lambda: relay.refuse.held, "the Binding")
        yield


@contextmanager
def evicting(cluster, berth, relay):
    victim = cluster.add(pod("victim", "4", nodeName="n", priorityClassName="low"))
    with Hold(lambda request: request.method == "DELETE") as relay.refuse:
        berth.start("-v=2", kubeconfig=relay.kubeconfig)
        cluster.add(subject(priorityClassName="high"))
        eventually(lambda: relay.refuse.held, "the eviction")
        yield
    cluster.api.delete(victim)


RECALLABLE = [queued, at_an_extender, waiting_for_volumes, binding_queued, evicting]
either_way = pytest.mark.parametrize("comes_back", [False, True], ids=["deleted", "recreated"])


@either_way
@pytest.mark.parametrize("stage", [*RECALLABLE, binding_in_flight])
def test_a_pod_that_goes_frees_its_room_and_passes_nothing_to_a_namesake(cluster, berth, relay, stage, comes_back):
    cluster.add(node("n"))
    with stage(cluster, berth, relay):
        cluster.api.delete(subject())
        if comes_back:
            cluster.add(subject(nodeSelector={HOST: "other"}))
        catch_up(cluster, berth)
    cluster.lands(cluster.add(pod("next", "4")), on="n")
    if comes_back:
        cluster.waits(subject(), "didn't match Pod's node affinity/selector")
        assert "nominatedNodeName" not in cluster.live(subject())["status"]
        cluster.add(node("other"))
        cluster.lands(subject(), on="other")


@either_way
@pytest.mark.parametrize("stage", RECALLABLE)
def test_a_pod_is_not_bound_to_a_node_that_has_gone(cluster, berth, relay, stage, comes_back):
    chosen = cluster.add(node("n"))
    with stage(cluster, berth, relay):
        cluster.api.delete(chosen)
        if comes_back:
            cluster.add(node("n", "2"))
        catch_up(cluster, berth)
    cluster.waits(subject())
    cluster.add(node("other"))
    cluster.lands(subject(), on="other")


@either_way
def test_a_binding_past_recall_is_charged_to_a_new_node_of_that_name(cluster, berth, relay, comes_back):
    chosen, replacement = cluster.add(node("n")), node("n", "5")
    with binding_in_flight(cluster, berth, relay):
        cluster.api.delete(chosen)
        if comes_back:
            cluster.add(replacement)
            cluster.waits(cluster.add(pod("early", "2")), "Insufficient cpu")
        catch_up(cluster, berth)
    cluster.lands(subject(), on="n")
    if not comes_back:
        cluster.add(replacement)
    catch_up(cluster, berth)
    cluster.waits(cluster.add(pod("too-big", "2")), "Insufficient cpu")
    cluster.lands(cluster.add(pod("small", "1")), on="n")
