"""Runs berth simulate on objects, and builds the workloads that it expands."""

import json
import subprocess
from pathlib import Path
from typing import Any

from controlplane import Object

from .objects import pod, resource
from .scheduler import run_command


def workload(kind: str, name: str, template: Object | None = None, **spec: Any) -> Object:
    """Its pods are like the pod `template`, by default of one core, and are labelled app=`name`."""
    template = template or pod(name, "1")
    labels = {"app": name, **template["metadata"]["labels"]}
    spec = {
        "selector": {"app": name} if kind == "ReplicationController" else {"matchLabels": {"app": name}},
        "template": {"metadata": {"labels": labels}, "spec": template["spec"]},
        **spec,
    }
    version = {"Job": "batch/v1", "ReplicationController": "v1"}.get(kind, "apps/v1")
    return resource(version, kind, name, "default", spec=spec)


def nodes_of(report: Object) -> dict[str, str | None]:
    return {each["name"]: each["node"] for each in report["pods"]}


class Simulator:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary = binary
        self.folder = folder

    def write(self, content: str | list[Object], name: str = "input.yaml") -> Path:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else "\n---\n".join(map(json.dumps, content)))
        return path

    def run(self, content: str | list[Object], *flags: str | Path) -> subprocess.CompletedProcess[str]:
        files = ["-f", str(self.write(content))] if content else []
        return run_command(self.binary, ["simulate", *files, *flags], self.folder)

    def report(self, content: str | list[Object], *flags: str | Path) -> Object:
        """The JSON report, whose exit status must say whether any pod is pending or a drain fails."""
        result = self.run(content, "-o", "json", *flags)
        assert result.stdout, result.stderr
        report: Object = json.loads(result.stdout)
        runs = report.get("strategies", [report])
        is_pending = any(each["node"] is None for run in runs for each in run["pods"])
        is_blocked = any(each["effect"] == "Fails" for each in report.get("drainBlockers", []))
        assert result.returncode == (is_pending or is_blocked), result.stderr
        return report

    def refusal(self, content: str | list[Object], *flags: str | Path) -> str:
        result = self.run(content, *flags)
        assert (result.returncode, result.stdout) == (2, ""), result.stderr
        return result.stderr
