"""Both schedulers' verdicts on one pod."""

from dataclasses import dataclass

from controlplane import Object

from .judge import fault_in
from .verdict import Verdict


@dataclass(frozen=True)
class Decision:
    seed: int
    pod: Object
    expected: Verdict
    actual: Verdict
    explained: Verdict | None = None
    asked_twice: bool = False

    @property
    def explanation_fault(self) -> str | None:
        fault = fault_in(self.explained, self.expected) if self.explained else None
        return fault and f"explain: {fault}"

    @property
    def fault(self) -> str | None:
        return fault_in(self.actual, self.expected) or self.explanation_fault
