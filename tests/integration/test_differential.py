"""A seeded slice of tests/differential, and proof that it notices each kind of difference."""

import json
from dataclasses import replace

import pytest

from differential.driver import Plan, play
from differential.judge import fault_in
from differential.verdict import Verdict
from harness import devices
from harness.allocations import device_faults
from harness.objects import node, pod

pytestmark = [pytest.mark.berth_only, pytest.mark.since(34)]

PLACED = Verdict("a", {"a": {"Fit": 9, "total": 9}, "b": {"Fit": 9, "total": 9}, "c": {"Fit": 1, "total": 1}})
REFUSED = Verdict(reason="Unschedulable", message="0/1 nodes are available: 1 Insufficient cpu. preemption: none.")
PREEMPTED = Verdict(nominated="a", victims=("v",))
GIVEN = devices.allocation(("pool", "gpu0"), on="a", request="r/first")


def with_claim(allocation=GIVEN, finalizers=(devices.FINALIZER,), holders=("p",)):
    status = {"allocation": allocation, "reservedFor": [{"name": name} for name in holders]}
    return {"claims": {"c": {"metadata": {"finalizers": finalizers}, "status": status}}}


CLAIMED = replace(PLACED, **with_claim())


@pytest.mark.usefixtures("cluster")
@pytest.mark.parametrize("seed", [3, 4])
def test_berth_decides_as_kube_scheduler_does(plane, berth_binary, seed):
    decisions = list(play(plane, Plan(berth_binary, pods=60, preemptions=4, explain_every=5), seed))
    assert not [f"{each.fault}: {json.dumps(each.pod)}" for each in decisions if each.fault]
    assert {each.expected.outcome for each in decisions} >= {"placed", "refused", "preempted"}
    assert any(each.explained and len(each.explained.scores) > 1 for each in decisions)


@pytest.mark.usefixtures("cluster")
def test_berth_allocates_devices_as_kube_scheduler_does(plane, berth_binary):
    decisions = list(play(plane, Plan(berth_binary, pods=0, preemptions=0, claims=70), seed=1))
    assert not [f"{each.fault}: {json.dumps(each.pod)}" for each in decisions if each.fault]
    assert {each.expected.outcome for each in decisions} == {"placed", "refused", "failed"}
    claims = [claim for each in decisions for claim in each.actual.claims.values()]
    assert any(result["request"].endswith("/a1") for claim in claims for result in devices.results_of(claim))


@pytest.mark.usefixtures("cluster")
def test_another_strategy_is_found_out(plane, berth_binary):
    decisions = play(plane, Plan(berth_binary, ("--strategy=most-free",), explain_every=1), seed=3)
    wrong = next(each for each in decisions if each.fault)
    decisions.close()
    assert " score of " in fault_in(wrong.actual, wrong.expected)
    assert " score of " in wrong.explanation_fault


@pytest.mark.parametrize(
    ("expected", "change", "complaint"),
    [
        (PLACED, {"node": "c"}, "not among the best"),
        (PLACED, {"scores": {}}, "feasible nodes"),
        (PLACED, {"scores": {**PLACED.scores, "c": {"Other": 1, "total": 1}}}, "Fit score of c"),
        (PLACED, {"node": None}, "outcome"),
        (REFUSED, {"reason": "SchedulerError"}, "outcome"),
        (REFUSED, {"message": REFUSED.message.replace("none", "some")}, "message"),
        (PREEMPTED, {"nominated": "b"}, "victims"),
        (PREEMPTED, {"victims": ("v", "w")}, "victims"),
        (CLAIMED, {"invalid": ("claim c has no finalizer",)}, "invalid"),
        (CLAIMED, with_claim(devices.allocation(("pool", "gpu0"), on="a", request="r/second")), "results"),
        (CLAIMED, with_claim({"devices": GIVEN["devices"]}), "nodeSelector"),
        (CLAIMED, with_claim({**GIVEN, "devices": {**GIVEN["devices"], "config": [devices.opaque({})]}}), "config"),
        (CLAIMED, with_claim(finalizers=None), "finalizers"),
        (CLAIMED, with_claim(holders=()), "reservedFor"),
    ],
)
def test_the_judge_objects(expected, change, complaint):
    assert complaint in fault_in(replace(expected, **change), expected)


def test_the_judge_allows_either_of_two_best_nodes():
    assert fault_in(replace(PLACED, node="b"), PLACED) is None


def test_the_checker_of_allocations_objects(cluster):
    cards = [devices.device(f"gpu{i}", {"numa": i // 2, "good": i > 0}) for i in range(4)]
    cluster.add(node("a"), devices.device_class(), devices.resource_slice("a", cards, "a"))
    cluster.add(devices.resource_slice("b", cards, "b"))
    good = f'device.attributes["{devices.DRIVER}"].good'
    meanings = {good: lambda offer: offer.attribute(f"{devices.DRIVER}/good")["bool"]}
    claim = cluster.add(devices.claim("c", devices.exactly("gpu", good, count=2), constraints=[devices.same("numa")]))
    holder = devices.consumer(cluster.add(devices.using(pod("p", nodeName="a"), claim)))

    def faults(*indexes, pool="a", on="a"):
        cluster.set_status(claim, allocation=None, reservedFor=None)
        given = devices.allocation(*((pool, f"gpu{i}") for i in indexes), on=on)
        cluster.set_status(claim, allocation=given, reservedFor=[holder])
        return "; ".join(device_faults(cluster.api, meanings))

    assert "is not reserved" in "; ".join(device_faults(cluster.api))
    assert "no finalizer" in faults(2, 3)
    cluster.set_finalizers(claim, [devices.FINALIZER])
    assert faults(2, 3) == ""
    assert "has 1 devices" in faults(2)
    assert "against a selector" in faults(0, 1)
    assert "numa is" in faults(1, 2)
    assert "given twice" in faults(2, 2)
    assert "does not offer" in faults(2, 3, pool="b")
    assert "not available on a" in faults(2, 3, on="b")
    assert "node selector" in faults(2, 3, on=None)
