"""A seeded slice of tests/differential, and proof that it notices each kind of difference."""

import json
from dataclasses import replace

import pytest

from differential.driver import Plan, play
from differential.judge import fault_in
from differential.verdict import Verdict

pytestmark = [pytest.mark.berth_only, pytest.mark.since(34)]

PLACED = Verdict("a", {"a": {"Fit": 9, "total": 9}, "b": {"Fit": 9, "total": 9}, "c": {"Fit": 1, "total": 1}})
REFUSED = Verdict(reason="Unschedulable", message="0/1 nodes are available: 1 Insufficient cpu. preemption: none.")
PREEMPTED = Verdict(nominated="a", victims=("v",))


@pytest.mark.usefixtures("cluster")
@pytest.mark.parametrize("seed", [3, 4])
def test_berth_decides_as_kube_scheduler_does(plane, berth_binary, seed):
    decisions = list(play(plane, Plan(berth_binary, pods=60, preemptions=4, explain_every=5), seed))
    assert not [f"{each.fault}: {json.dumps(each.pod)}" for each in decisions if each.fault]
    assert {each.expected.outcome for each in decisions} == {"placed", "refused", "preempted"}
    assert any(each.explained and len(each.explained.scores) > 1 for each in decisions)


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
        (REFUSED, {"reason": "SchedulerError"}, "message"),
        (REFUSED, {"message": REFUSED.message.replace("none", "some")}, "message"),
        (PREEMPTED, {"nominated": "b"}, "victims"),
        (PREEMPTED, {"victims": ("v", "w")}, "victims"),
    ],
)
def test_the_judge_objects(expected, change, complaint):
    assert complaint in fault_in(replace(expected, **change), expected)


def test_the_judge_allows_either_of_two_best_nodes():
    assert fault_in(replace(PLACED, node="b"), PLACED) is None
