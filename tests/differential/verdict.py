"""What a scheduler decided about one pod, in a form that does not depend on how it was asked."""

import re
from dataclasses import dataclass, field

from controlplane import Object

Scores = dict[str, dict[str, int]]

TOTAL = "total"
ERROR = "SchedulerError"
SCORE_LINE = re.compile(r'"(?:Plugin scored node|Calculated node\'s final score) for pod" (.*)')
LOG_FIELD = re.compile(r'(\w+)="?([^"\s]*)')


@dataclass(frozen=True)
class Verdict:
    node: str | None = None
    scores: Scores = field(default_factory=dict)  # By node, then by plugin or TOTAL. A lone feasible node has none.
    reason: str | None = None
    message: str | None = None
    nominated: str | None = None
    victims: tuple[str, ...] = ()
    claims: dict[str, Object] = field(default_factory=dict)  # The pod's ResourceClaims afterwards, by name.
    invalid: tuple[str, ...] = ()  # What the checker of allocations holds against them.

    @property
    def outcome(self) -> str:
        if self.reason == ERROR:
            return "failed"
        return "placed" if self.node else "preempted" if self.nominated else "refused"

    @property
    def feasible(self) -> set[str]:
        return set(self.scores) or ({self.node} if self.node else set())


def scores_in(log: str, pod: str) -> Scores:
    """Reads the score lines about `pod`, given as namespace/name. Both schedulers write them alike."""
    scores: Scores = {}
    for line in SCORE_LINE.findall(log):
        fields = dict(LOG_FIELD.findall(line))
        if fields["pod"] == pod:
            scores.setdefault(fields["node"], {})[fields.get("plugin", TOTAL)] = int(fields["score"])
    return scores
