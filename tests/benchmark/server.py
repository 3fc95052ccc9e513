"""Gives each contestant an identical server, by restarting it on a copy of etcd's data."""

import shutil
import time
from pathlib import Path

from controlplane import ControlPlane, Process

QUIET_SHARE = 0.1  # Of one core.
QUIET_SECONDS = 0.3
SETTLE_SECONDS = 60


def cpu_seconds(*processes: Process) -> float:
    """Reads the clock that clock_getcpuclockid() names: /proc counts in ticks, too coarse for an idle Berth."""
    return sum(time.clock_gettime(~process.popen.pid << 3 | 2) for process in processes)


def settle(*processes: Process) -> None:
    """Waits until they are all but idle."""
    for _ in range(round(SETTLE_SECONDS / QUIET_SECONDS)):
        before = cpu_seconds(*processes)
        time.sleep(QUIET_SECONDS)
        if cpu_seconds(*processes) - before < QUIET_SHARE * QUIET_SECONDS:
            return
    raise TimeoutError(f"the processes were still busy after {SETTLE_SECONDS} s")


def _stop(plane: ControlPlane) -> None:
    plane.apiserver.kill()
    plane.etcd.kill()


def save(plane: ControlPlane) -> Path:
    """Stops the server, and returns a copy of its data."""
    _stop(plane)
    return Path(shutil.copytree(plane.dir / "etcd", plane.new_path("snapshot")))


def restore(plane: ControlPlane, snapshot: Path) -> None:
    """Returns once the server has filled its caches."""
    _stop(plane)
    shutil.rmtree(plane.dir / "etcd")
    shutil.copytree(snapshot, plane.dir / "etcd")
    plane.start_etcd()
    plane.start_apiserver()
    settle(plane.apiserver, plane.etcd)
