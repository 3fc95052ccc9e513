"""One contestant's turn at a case, on a server that is already filled."""

import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from controlplane import ControlPlane, Object, Process, until
from harness.objects import SCHEDULER_NAME, pod
from harness.scheduler import Schedulers

from . import workloads
from .rules import check_devices, check_placements, require
from .server import cpu_seconds, settle
from .watch import DELETION_TIMESTAMP, NAME, Bindings, PodWatch, field
from .wire import Wire

STALL_SECONDS = 90
UPSTREAM_EVENT_STALL_SECONDS = 3
NO_RATE_LIMIT = {"qps": 10000, "burst": 10000}
STEADY_PODS_PER_SECOND = 50
CHURN_WAVE = 100
LULL_SECONDS = 1.2
LULL_CHANGES = 120  # To another scheduler's pod.

Figures = dict[str, float]


def _reaches(count: Callable[[], int], goal: int, patience: float, step: float) -> int:
    """Waits for as long as the count keeps rising, and returns it."""
    best, rose = 0, time.monotonic()
    while (now := count()) < goal and time.monotonic() - rose < patience:
        if now > best:
            best, rose = now, time.monotonic()
        time.sleep(step)
    return now


def _count(plane: ControlPlane, collection: str) -> int:
    page = plane.api.request("GET", f"/api/v1/namespaces/default/{collection}?limit=1")
    return len(page["items"]) + int(page["metadata"].get("remainingItemCount", 0))


def _pace(bindings: Bindings, started: float) -> Figures:
    times = bindings.times.values()
    return {
        "bound": len(times),
        "pods_per_s": len(times) / (max(times) - started),
        "first_bind_s": min(times) - started,
        "binding_pods_per_s": len(times) / max(max(times) - min(times), 1e-6),  # From the first to the last.
    }


def limit(plane: ControlPlane, nodes: int, pods: int) -> Figures:
    """Only posts Bindings: it lists nothing, decides nothing and writes no events."""
    with Bindings(plane) as bindings, Wire(plane) as wire:
        requests = [wire.binding(pod(f"p{i}"), f"n{i % nodes}") for i in range(pods)]
        started, cpu = time.monotonic(), time.thread_time()
        wire.send(requests)
        cpu = time.thread_time() - cpu
        require(until(lambda: len(bindings.times) == pods, STALL_SECONDS), "the watch missed some Bindings")
    return {**_pace(bindings, started), "cpu_ms_per_pod": 1000 * cpu / pods}


def _waits(bindings: Bindings, sent: dict[str, float]) -> Figures:
    waits = sorted(1000 * (bindings.times[name] - at) for name, at in sent.items())
    ranks = {f"p{rank}_ms": waits[math.ceil(len(waits) * rank / 100) - 1] for rank in (50, 90, 99)}
    return {"bound": len(waits), **ranks}


class Trial:
    """Without a `binary`, the scheduler is kube-scheduler, which gets `upstream_flags`."""

    def __init__(self, plane: ControlPlane, binary: Path | None, upstream_flags: Sequence[str] = ()) -> None:
        self.plane = plane
        self._schedulers = Schedulers(plane, binary)
        self._flags = () if binary else upstream_flags

    def _start(self) -> Process:
        return self._schedulers.start(*self._flags, clientConnection=NO_RATE_LIMIT)

    @contextmanager
    def _running(self) -> Iterator[Process]:
        scheduler = self._start()
        try:
            yield scheduler
        finally:
            scheduler.kill()
        check_placements(self.plane.api)

    def _await_bound(self, scheduler: Process, bindings: Bindings, pods: int) -> None:
        def count() -> int:
            if not scheduler.alive():
                require(False, f"the scheduler exited:\n{scheduler.output()[-1000:]}")
            require(bindings.thread.is_alive(), "the watch failed")
            return len(bindings.times)

        bound = _reaches(count, pods, STALL_SECONDS, 0.1)
        require(bound == pods, f"{bound} of {pods} pods were bound:\n{scheduler.output()[-1000:]}")

    def _await_events(self, pods: int) -> int:
        """kube-scheduler may drop some, which only lowers its cost. Berth may not."""
        upstream = self._schedulers.upstream
        patience = UPSTREAM_EVENT_STALL_SECONDS if upstream else STALL_SECONDS
        events = _reaches(lambda: _count(self.plane, "events"), pods, patience, 0.5)
        require(upstream or events >= pods, f"{events} of {pods} Scheduled events were written")
        return events

    def _probe(self, scheduler: Process, name: str) -> None:
        """Has one pod bound, which shows that the scheduler is up to date."""
        with Bindings(self.plane) as bindings:
            self.plane.api.create(pod(name, "100m"))
            self._await_bound(scheduler, bindings, 1)
        settle(scheduler)

    def backlog(self, pods: int) -> Figures:
        """Time and CPU count from the start of the process."""
        server = (self.plane.apiserver, self.plane.etcd)
        with Bindings(self.plane) as bindings:
            server_cpu, started = cpu_seconds(*server), time.monotonic()
            with self._running() as scheduler:
                self._await_bound(scheduler, bindings, pods)
                events = self._await_events(pods)
                return {
                    **_pace(bindings, started),
                    "events": events,
                    "cpu_ms_per_pod": 1000 * cpu_seconds(scheduler) / pods,
                    "peak_mib": scheduler.peak_mib(),
                    "server_cpu_ms_per_pod": 1000 * (cpu_seconds(*server) - server_cpu) / pods,
                }

    def claims(self, pods: int) -> Figures:
        figures = self.backlog(pods)
        check_devices(self.plane.api)
        return figures

    def churn(self, nodes: int, pods: int) -> Figures:
        """Another scheduler's pods are created, bound, started, made ready and deleted, in waves."""
        statuses: list[Object] = [{"phase": "Running"}, {"conditions": [{"type": "Ready", "status": "True"}]}]
        with self._running() as scheduler:
            self._probe(scheduler, "before")
            started, cpu = time.monotonic(), cpu_seconds(scheduler)
            with Wire(self.plane) as wire:
                for first in range(0, pods, CHURN_WAVE):
                    wave = [workloads.foreign(i) for i in range(first, min(first + CHURN_WAVE, pods))]
                    wire.send(map(wire.creation, wave))
                    wire.send(wire.binding(each, f"n{i % nodes}") for i, each in enumerate(wave, first))
                    for status in statuses:
                        wire.send(wire.status_change(each, status) for each in wave)
                    wire.send(map(wire.deletion, wave))
            settle(scheduler)
            figures = {"cpu_s": cpu_seconds(scheduler) - cpu, "seconds": time.monotonic() - started}
            self._probe(scheduler, "after")
            return {"churned": pods, **figures}

    def _send(self, made: Object, sent: dict[str, float]) -> None:
        sent[made["metadata"]["name"]] = time.monotonic()
        self.plane.api.create(made)

    def latency(self, pods: int) -> Figures:
        """From just before a pod is sent until a watch shows it bound."""
        with self._running() as scheduler:
            self._probe(scheduler, "before")
            sent: dict[str, float] = {}
            with Bindings(self.plane) as bindings:
                started = time.monotonic()
                for i in range(pods):
                    made = workloads.distinct(i)
                    time.sleep(max(0, started + (i + 1) / STEADY_PODS_PER_SECOND - time.monotonic()))
                    self._send(made, sent)
                self._await_bound(scheduler, bindings, pods)
        return _waits(bindings, sent)

    def lulls(self, pods: int) -> Figures:
        """The same, but before each pod there is a lull in which only another scheduler's pod changes."""
        other = workloads.foreign(0, "n0")
        self.plane.api.create(other)
        with self._running() as scheduler, Wire(self.plane) as wire:
            self._probe(scheduler, "before")
            sent: dict[str, float] = {}
            with Bindings(self.plane, f",spec.schedulerName%3D{SCHEDULER_NAME}") as bindings:
                for i in range(pods):
                    made = workloads.distinct(i)
                    for change in range(LULL_CHANGES):
                        due = time.monotonic() + LULL_SECONDS / LULL_CHANGES
                        wire.send([wire.status_change(other, {"message": str(change)})])
                        time.sleep(max(0, due - time.monotonic()))
                    self._send(made, sent)
                    self._await_bound(scheduler, bindings, i + 1)
        return _waits(bindings, sent)

    def storm(self, preemptors: int) -> Figures:
        """CPU counts from the start of the process until all are bound and it has fallen idle, events written."""

        def reap(kind: bytes, metadata: bytes) -> None:
            if kind == b"MODIFIED" and field(metadata, DELETION_TIMESTAMP):
                self.plane.api.delete(pod(field(metadata, NAME).decode()))

        before = _count(self.plane, "pods")
        with Bindings(self.plane) as bindings, PodWatch(self.plane, "labelSelector=role%3Dvictim", reap):
            started = time.monotonic()
            with self._running() as scheduler:
                self._await_bound(scheduler, bindings, preemptors)
                settle(scheduler, self.plane.apiserver)
                return {
                    "bound": len(bindings.times),
                    "victims": before - _count(self.plane, "pods"),
                    "events": _count(self.plane, "events"),
                    "cpu_s": cpu_seconds(scheduler),
                    "seconds": max(bindings.times.values()) - started,
                }


class BinderTrial(Trial):
    """The client that only watches and binds takes the scheduler's place. It uses the nodes in turn."""

    def __init__(self, plane: ControlPlane, nodes: int) -> None:
        super().__init__(plane, Path(sys.executable))
        self._nodes = nodes

    def _start(self) -> Process:
        plane = self.plane
        arguments = (str(plane.port), plane.server_ca.certificate, plane.tokens["admin"], str(self._nodes))
        return self._schedulers.spawn(
            "-m", "benchmark.binder", *arguments, env={"PYTHONPATH": os.pathsep.join(sys.path)}
        )
