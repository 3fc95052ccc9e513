"""Runs Berth, or kube-scheduler in its place, and checks how it ends."""

import json
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from controlplane import ControlPlane, Object, Process, until

from .cluster import PATIENCE
from .objects import profile

SANITIZER_REPORT = re.compile(r"(Address|Leak|UndefinedBehavior)Sanitizer|: runtime error: ")
INHERITED = ("PATH", "LD_LIBRARY_PATH", "ASAN_OPTIONS", "LSAN_OPTIONS", "UBSAN_OPTIONS")


def isolated_environment(home: Path, extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """An environment in which a scheduler finds no kubeconfig, cluster or proxy but the test's own."""
    inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
    return {"UBSAN_OPTIONS": "print_stacktrace=1", **inherited, "HOME": str(home), **(extra or {})}


def run_command(
    binary: Path, args: Sequence[str | Path], home: Path, env: Mapping[str, str] | None = None, stdin: str = ""
) -> subprocess.CompletedProcess[str]:
    """Runs a command that exits by itself."""
    environment = isolated_environment(home, env)
    result = subprocess.run(
        [binary, *args], input=stdin, capture_output=True, text=True, env=environment, timeout=PATIENCE, check=False
    )
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    return result


class Scheduler(Process):
    """A running scheduler. It must stay up until stop(), unless the test calls kill() or exits()."""

    _accounted_for = False

    def logs(self, text: str, within: float = PATIENCE) -> None:
        assert until(lambda: text in self.output(), within), f"the log does not say {text!r}"

    def exits(self, within: float = PATIENCE) -> int:
        """Waits for it to end by itself, and returns its exit status."""
        self._accounted_for = True
        return self.popen.wait(within)

    def kill(self) -> None:
        self._accounted_for = True
        super().kill()

    def stop(self) -> None:
        """Sends SIGTERM, which must end it with status 0 and no sanitizer report."""
        expected = self._accounted_for
        self._accounted_for = True
        was_alive = self.alive()
        status = self.terminate(PATIENCE)
        output = self.output()
        assert not SANITIZER_REPORT.search(output), f"sanitizer report:\n{output[-8000:]}"
        if not expected:
            assert was_alive, f"the scheduler exited by itself with status {status}:\n{output[-4000:]}"
            assert status == 0, f"SIGTERM ended the scheduler with status {status}:\n{output[-4000:]}"


class UpstreamScheduler(Scheduler):
    def stop(self) -> None:
        """How kube-scheduler ends is not under test."""
        self.kill()


class Schedulers:
    """Starts schedulers against one control plane. With no `binary` they are kube-scheduler, serving Berth's name."""

    def __init__(self, plane: ControlPlane, binary: Path | None) -> None:
        self.plane = plane
        self.upstream = binary is None
        self.binary = binary or plane.binary("kube-scheduler")
        self.started: list[Scheduler] = []

    def spawn(self, *args: str | Path, env: Mapping[str, str] | None = None) -> Scheduler:
        """Starts it with exactly these arguments, and these variables added to an isolated environment."""
        environment = isolated_environment(self.plane.dir, env)
        kind = UpstreamScheduler if self.upstream else Scheduler
        self.started.append(kind([self.binary, *args], self.plane.new_path("scheduler.log"), environment))
        return self.started[-1]

    def start(self, *flags: str, kubeconfig: Path | None = None, **settings: Any) -> Scheduler:
        """Starts it as admin, or through `kubeconfig`. Any `settings`, such as profiles=[...], go in a config file."""
        kubeconfig = kubeconfig or self.plane.kubeconfig
        if settings or self.upstream:
            source = f"--config={self.write_config(kubeconfig, settings)}"
        else:
            source = f"--kubeconfig={kubeconfig}"
        return self.spawn(source, "--secure-port=0", *flags)

    def write_config(self, kubeconfig: Path, settings: Object) -> Path:
        connection: Object = {"kubeconfig": str(kubeconfig)}
        if self.upstream:  # Berth has no rate cap to lift.
            connection.update(qps=10000, burst=10000)
        config: Object = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": False},
            "profiles": [profile()],
            **settings,
            "clientConnection": {**connection, **settings.get("clientConnection", {})},
        }
        return self.plane.write_file("config.json", json.dumps(config, indent=2))

    def stop_all(self) -> None:
        try:
            for scheduler in self.started:
                scheduler.stop()
        finally:
            for scheduler in self.started:
                scheduler.kill()
