"""Tells when a write has reached a scheduler, however busy the machine is. No scheduler says how far it has read."""

from contextlib import suppress
from pathlib import Path

from controlplane import ControlPlane, Process, until
from harness.cluster import PATIENCE

UNFINISHED = ("R", "D", "T")  # A thread that runs or waits for a core, waits for a disk, or is stopped.
POLL = 0.002


def _has_work(process: Process) -> bool:
    for thread in Path(f"/proc/{process.popen.pid}/task").glob("*"):
        with suppress(OSError):  # It has just ended.
            if (thread / "stat").read_text().rpartition(") ")[2][:1] in UNFINISHED:
                return True
    return False


def await_quiet(plane: ControlPlane, scheduler: Process) -> None:
    """Waits until no thread on a change's way has work. It looks twice, since one may hand over during a look."""
    way = (plane.etcd, plane.apiserver, scheduler)
    until(lambda: not any(map(_has_work, way * 2)), PATIENCE, POLL)
