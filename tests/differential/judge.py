"""Whether a verdict agrees with kube-scheduler's."""

from .verdict import TOTAL, Verdict

# What kube-scheduler's DynamicResources plugin adds to the messages of pods that have no resource claims. After a
# rejection in PreFilter it fails with the second, and preemption never gets its say.
CLAIM_REMARK = "no new claims to deallocate, "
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
    wanted, given = (str(verdict.message).replace(CLAIM_REMARK, "") for verdict in (expected, actual))
    if wanted.endswith(CLAIM_ERROR):
        wanted, given = wanted.removesuffix(CLAIM_ERROR), given.removesuffix(CLAIM_ERROR).partition(" preemption: ")[0]
    if (actual.reason, given) != (expected.reason, wanted):
        return f"message: {actual.reason} {given!r}, not {expected.reason} {wanted!r}"
    return None


def _preemption_fault(expected: Verdict, actual: Verdict) -> str | None:
    wanted, given = (expected.nominated, expected.victims), (actual.nominated, actual.victims)
    return None if given == wanted else f"victims: {given}, not {wanted}"


def _summary(verdict: Verdict) -> str:
    return f"{verdict.outcome} ({verdict.node or verdict.nominated or verdict.message})"


def fault_in(actual: Verdict, expected: Verdict) -> str | None:
    """The first difference, or None if there is none."""
    if actual.outcome != expected.outcome:
        return f"outcome: {_summary(actual)}, not {_summary(expected)}"
    judges = {"placed": _placement_fault, "refused": _refusal_fault, "preempted": _preemption_fault}
    return judges[expected.outcome](expected, actual)
