"""Asks `berth explain` about a pod that kube-scheduler has just decided on."""

import json
from pathlib import Path

from controlplane import ControlPlane, Object
from harness.objects import name_of
from harness.scheduler import Schedulers, run_command

from .verdict import TOTAL, Verdict


class Explainer:
    def __init__(self, plane: ControlPlane, binary: Path, profile: Object, *flags: str) -> None:
        self.binary, self.home = binary, plane.dir
        config = Schedulers(plane, binary).write_config(plane.kubeconfig, {"profiles": [profile]})
        self.flags = (f"--config={config}", "--output=json", *flags)

    def ask(self, pod: Object, reason: str | None) -> Verdict:
        """A bound pod is explained as if it had no node. A report has no condition, so `reason` stands in."""
        arguments = ("explain", name_of(pod), "--namespace", pod["metadata"]["namespace"], *self.flags)
        result = run_command(self.binary, arguments, self.home)
        assert result.returncode in (0, 1), result.stderr
        report = json.loads(result.stdout)
        scores = {node["name"]: {**node["scores"], TOTAL: node["total"]} for node in report["nodes"] if node["fits"]}
        nominated = (report["preemption"] or {}).get("node")
        return Verdict(report["node"], scores, reason, report["message"], nominated)
