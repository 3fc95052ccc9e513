"""The targets, and how results compare with them."""

import json
from dataclasses import dataclass
from pathlib import Path

from controlplane import Object

UPSTREAM, BERTH, LIMIT, BINDER = "kube-scheduler", "berth", "limit", "binder"

Results = dict[str, Object]  # By case: "scale", and each contestant's figures.


@dataclass(frozen=True)
class Target:
    """Berth is to be `factor` times as good as `rival`: that much faster, or that much cheaper.

    Against the binder, `factor` is instead the milliseconds that Berth may add.
    """

    case: str
    figure: str
    factor: float
    rival: str = UPSTREAM

    @property
    def more_is_better(self) -> bool:
        return self.figure.endswith("pods_per_s")

    def figures(self, results: Results) -> tuple[float, float] | None:
        """The rival's and Berth's, if both were measured."""
        sides = results.get(self.case, {})
        if self.rival not in sides or BERTH not in sides:
            return None
        return sides[self.rival][self.figure], sides[BERTH][self.figure]

    def advantage(self, theirs: float, ours: float) -> float:
        return ours / theirs if self.more_is_better else theirs / ours

    def ratio_text(self, advantage: float) -> str:
        if self.rival == LIMIT:
            return f"{advantage:.0%}"
        if self.more_is_better:
            return f"{advantage:.3g}x"
        return f"1/{advantage:.3g}" if advantage > 1 else f"{1 / advantage:.3g}x"

    def judge(self, theirs: float, ours: float) -> tuple[str, str, bool]:
        """How the two compare, how they should, and whether they do."""
        if self.rival == BINDER:
            return f"{ours - theirs:+.2f} ms", f"< {self.factor:+g} ms", ours - theirs < self.factor
        advantage = self.advantage(theirs, ours)
        goal = f"{'>=' if self.more_is_better else '<='} {self.ratio_text(self.factor)}"
        return self.ratio_text(advantage), goal, advantage >= self.factor


TARGETS = (
    Target("uniform", "pods_per_s", 3.5),
    Target("uniform", "pods_per_s", 0.85, LIMIT),
    Target("uniform", "binding_pods_per_s", 0.95, LIMIT),
    Target("uniform", "cpu_ms_per_pod", 8),
    Target("uniform", "peak_mib", 10),
    Target("distinct", "pods_per_s", 3.5),
    Target("distinct", "pods_per_s", 0.85, LIMIT),
    Target("distinct", "cpu_ms_per_pod", 8),
    Target("distinct", "peak_mib", 8),
    Target("services", "pods_per_s", 10),
    Target("services", "cpu_ms_per_pod", 30),
    Target("services", "peak_mib", 8),
    Target("residents", "peak_mib", 25),
    Target("residents", "first_bind_s", 1),
    Target("churn", "cpu_s", 10),
    Target("latency", "p50_ms", 1, BINDER),
    Target("latency", "p99_ms", 1, BINDER),
    Target("lulls", "p50_ms", 1, BINDER),
    Target("lulls", "p99_ms", 1, BINDER),
    Target("storm", "cpu_s", 10),
    Target("gang", "binding_pods_per_s", 0.85, LIMIT),
    Target("queues", "pods_per_s", 0.8, LIMIT),
    Target("devices", "cpu_ms_per_pod", 8),
    Target("extended", "cpu_ms_per_pod", 8),
    Target("partitions", "cpu_ms_per_pod", 8),
)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def load(path: Path) -> Results:
    try:
        results = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise SystemExit(f"{path}: {error}") from None
    if not isinstance(results, dict) or not all(
        isinstance(case, dict) and "scale" in case for case in results.values()
    ):
        raise SystemExit(f"{path}: not the results of tests/benchmark/run")
    return results


def table(results: Results) -> str:
    rows = [("Case", "Figure", "Against", "Theirs", "Berth", "Ratio", "Target", "")]
    for target in TARGETS:
        if figures := target.figures(results):
            ratio, goal, is_met = target.judge(*figures)
            theirs, ours = map(number, figures)
            verdict = "met" if is_met else "MISSED"
            rows.append((target.case, target.figure, target.rival, theirs, ours, ratio, goal, verdict))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
