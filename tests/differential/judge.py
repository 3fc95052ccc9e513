"""Whether a verdict agrees with kube-scheduler's."""

import re

from controlplane import Object
from harness.allocations import requirements_of
from harness.devices import results_of

from .generators.gated import LINK, TPU
from .verdict import TOTAL, Verdict

# What kube-scheduler's DynamicResources plugin adds to messages, and Berth leaves out on purpose. After another
# plugin's rejection in PreFilter it fails with the second, and preemption never gets its say.
CLAIM_REMARK = re.compile("(no new claims to deallocate|still not schedulable), ")
CLAIM_ERROR = " not found"


def _placement_fault(expected: Verdict, actual: Verdict) -> str | None:
    if actual.feasible != expected.feasible:
        extra, missing = sorted(actual.feasible - expected.feasible), sorted(expected.feasible - actual.feasible)
        return f"feasible nodes: {extra} should not be, and {missing} should"
    for node, wanted in expected.scores.items():
        given = actual.scores.get(node, {})
        for plugin in sorted(wanted.keys() | given.keys()):
            if given.get(plugin, 0) != wanted.get(plugin, 0):  # A plugin that skips gives every node 0.
                return f"{plugin} score of {node}: {given.get(plugin)}, not {wanted.get(plugin)}"
    totals = {node: scores[TOTAL] for node, scores in expected.scores.items()}
    if totals and totals[str(actual.node)] < max(totals.values()):
        return f"{actual.node} is not among the best of {totals}"
    return None


def _refusal_fault(expected: Verdict, actual: Verdict) -> str | None:
    wanted, given = (CLAIM_REMARK.sub("", str(verdict.message)) for verdict in (expected, actual))
    if wanted.endswith(CLAIM_ERROR):
        wanted, given = wanted.removesuffix(CLAIM_ERROR), given.removesuffix(CLAIM_ERROR).partition(" preemption: ")[0]
    if (actual.reason, given) != (expected.reason, wanted):
        return f"message: {actual.reason} {given!r}, not {expected.reason} {wanted!r}"
    return None


def _preemption_fault(expected: Verdict, actual: Verdict) -> str | None:
    wanted, given = (expected.nominated, expected.victims), (actual.nominated, actual.victims)
    return None if given == wanted else f"victims: {given}, not {wanted}"


def _shape(claim: Object, with_reach: bool) -> Object:
    """What a scheduler wrote into a claim, but for the choice among suitable devices. reservedFor is a map."""
    status = claim.get("status", {})
    allocation = status.get("allocation", {})
    apart = ("driver", "pool", "device", "shareID", "consumedCapacity", "tolerations")
    return {
        "spec": claim.get("spec"),
        "requestMappings": sorted(sorted(each.items()) for each in claim.get("requestMappings", [])),
        "results": [{key: value for key, value in each.items() if key not in apart} for each in results_of(claim)],
        "shares": [("shareID" in r, r.get("consumedCapacity")) for r in results_of(claim)] if with_reach else None,
        "config": allocation.get("devices", {}).get("config"),
        "nodeSelector": requirements_of(allocation.get("nodeSelector")) if with_reach else None,
        "allocation fields": sorted(allocation.keys() - {"nodeSelector"}),
        "finalizers": claim["metadata"].get("finalizers"),
        "reservedFor": {each["name"]: {**each, "uid": None} for each in status.get("reservedFor", [])},
    }


def _sources(claim: Object) -> set[tuple[object, ...]]:
    """Pools, and single devices where those of one pool differ in their reach or their capacities."""
    return {
        (each["driver"], each["pool"], (each["device"], i) if each["driver"] in (LINK, TPU) else None)
        for i, each in enumerate(results_of(claim))
    }


def claims_fault(actual: Verdict, expected: Verdict) -> str | None:
    """The node selector and shares follow from the sources. Where those differ, the checker holds each to its own."""
    if actual.claims.keys() != expected.claims.keys():
        return f"claims: {sorted(actual.claims)}, not {sorted(expected.claims)}"
    for name, claim in expected.claims.items():
        with_reach = _sources(claim) == _sources(actual.claims[name])
        wanted, given = _shape(claim, with_reach), _shape(actual.claims[name], with_reach)
        for part in wanted:
            if given[part] != wanted[part]:
                return f"{part} of claim {name}: {given[part]}, not {wanted[part]}"
    return None


def _summary(verdict: Verdict) -> str:
    return f"{verdict.outcome} ({verdict.node or verdict.nominated or verdict.message})"


def fault_in(actual: Verdict, expected: Verdict) -> str | None:
    """The first difference, or None if there is none."""
    if actual.invalid or expected.invalid:
        return f"invalid: {actual.invalid[0]}" if actual.invalid else f"kube-scheduler's {expected.invalid[0]}"
    if actual.outcome != expected.outcome:
        return f"outcome: {_summary(actual)}, not {_summary(expected)}"
    judges = {"placed": _placement_fault, "refused": _refusal_fault, "preempted": _preemption_fault}
    judges["failed"] = _refusal_fault
    return judges[expected.outcome](expected, actual) or claims_fault(actual, expected)
