"""Runs `tests/run --cluster` on a local likeness of the kind cluster, and checks that it leaves no trace there.

Usage: python3 -m e2e.local BERTH_BINARY [PYTEST ARGUMENTS]

The upgrade test runs if $BERTH_PREVIOUS_BINARY is a build of the release that it starts from.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from controlplane import Api, ControlPlane, LaunchError, Object, until
from harness import admission
from harness.objects import name_of, node, pod, priority_class, resource, taint
from harness.scheduler import Schedulers

from .installation import Installation
from .release import CHECKOUT, DEFINITIONS, MANIFEST, image_of, previous_source
from .stand_ins import PROVISIONER, StandIns

# Not the node lifecycle controller, which would miss the kubelets' heartbeats.
CONTROLLERS = (
    "deployment,replicaset,statefulset,job,disruption,namespace,serviceaccount,garbagecollector,persistentvolume-binder"
)
LISTED = (
    "/api/v1/namespaces",
    "/api/v1/persistentvolumes",
    "/apis/scheduling.k8s.io/v1/priorityclasses",
    "/apis/scheduling.volcano.sh/v1beta1/queues",
)
INTERRUPTED = 2  # pytest's exit status.
LINUX = {"kubernetes.io/os": "linux"}
WORKERS = ("worker", "worker2", "worker3")


def furnish(plane: ControlPlane) -> None:
    storage = resource("storage.k8s.io/v1", "StorageClass", "standard", provisioner=PROVISIONER)
    storage["metadata"]["annotations"] = {"storageclass.kubernetes.io/is-default-class": "true"}
    for obj in (
        node("control-plane", labels=LINUX, taints=[taint("node-role.kubernetes.io/control-plane")]),
        *(node(name, labels=LINUX) for name in WORKERS),
        {**storage, "volumeBindingMode": "WaitForFirstConsumer"},
        priority_class("expendable", -1000),
    ):
        admission.create(plane.api, obj)
    plane.kubectl("apply", *(f"--filename={CHECKOUT / name}" for name in (*DEFINITIONS, MANIFEST)))
    plane.await_definitions()
    rented = WORKERS[:-1]  # The suite drains the last.
    plane.api.create_all(pod(f"tenant-{name}", "1", nodeName=name, priorityClassName="expendable") for name in rented)
    plane.start_component("kube-controller-manager", f"--controllers={CONTROLLERS}", "--kube-api-qps=200")
    plane.start_component("kube-scheduler")


def inventory(api: Api) -> Object:
    """What the suite must leave as it found it."""
    found: Object = {path: list(map(name_of, api.items(path))) for path in LISTED}
    found["tenants"] = list(map(name_of, api.items("/api/v1/namespaces/default/pods")))
    for live in api.items("/api/v1/nodes"):
        found[name_of(live)] = (live["metadata"]["labels"], live["spec"], live["status"])
    return found


class LocalCluster:
    def __init__(self, plane: ControlPlane, schedulers: Mapping[str, Schedulers], settings: Mapping[str, str]) -> None:
        self._plane = plane
        self._settings = {"BERTH_E2E_PATIENCE": "40", "BERTH_E2E_DISPOSABLE": "1", **settings}
        self._stand_ins = StandIns(plane, schedulers)
        furnish(plane)
        self._serve_until(lambda: len(Installation(plane.api).replicas()) == 2, "two replicas of Berth", 60)

    def _serve_until(self, check: Callable[[], object], what: str, seconds: float) -> None:
        def served() -> object:
            self._stand_ins.step()
            return check()

        if not until(served, seconds, 0.05):
            raise LaunchError(f"waited {seconds} s for {what}")

    def run_suite(self, args: Sequence[str], interrupt_when: Callable[[], object] | None = None) -> int:
        """Returns pytest's exit status. The output of a run that is to be interrupted is dropped."""
        before = inventory(self._plane.api)
        suite = subprocess.Popen(
            [CHECKOUT / "tests/run", "--cluster", self._plane.kubeconfig, *args],
            env={**self._settings, **os.environ},
            stdout=subprocess.DEVNULL if interrupt_when else None,
            start_new_session=True,
        )
        try:
            if interrupt_when:
                self._serve_until(interrupt_when, "the moment to interrupt the suite", 60)
                os.killpg(suite.pid, signal.SIGINT)
            self._serve_until(lambda: suite.poll() is not None, "the suite to end", 600)
        finally:
            if suite.poll() is None:
                os.killpg(suite.pid, signal.SIGKILL)
        after = inventory(self._plane.api)
        if changes := [
            f"{key}: {before[key]} became {after.get(key)}" for key in before if before[key] != after.get(key)
        ]:
            raise LaunchError("the suite left a trace:\n" + "\n".join(changes))
        return suite.returncode

    def check_interruption(self) -> None:
        pods = "/api/v1/pods?labelSelector=app%3Dweb"
        status = self.run_suite(["-k", "deployment"], interrupt_when=lambda: self._plane.api.items(pods))
        if status != INTERRUPTED:
            raise LaunchError(f"an interrupted suite ended with status {status}")
        print("A run that was interrupted left no trace either.")


def main(binary: Path, args: Sequence[str]) -> int:
    binaries, settings = {image_of(CHECKOUT): binary}, {}
    if previous := os.environ.get("BERTH_PREVIOUS_BINARY"):
        if not Path(previous).is_file():
            raise LaunchError(f"BERTH_PREVIOUS_BINARY is {previous}, which does not exist")
        source = previous_source()
        binaries[image_of(source)] = Path(previous).resolve()
        settings["BERTH_E2E_PREVIOUS"] = str(source)
    with ControlPlane() as plane:
        schedulers = {image: Schedulers(plane, program) for image, program in binaries.items()}
        status = 1
        try:
            cluster = LocalCluster(plane, schedulers, settings)
            status = cluster.run_suite(args)
            if status == 0 and not args:
                cluster.check_interruption()
        finally:
            started = [scheduler for each in schedulers.values() for scheduler in each.started]
            for scheduler in started if status else ():
                print(f"$ {' '.join(scheduler.argv)}\n{scheduler.output()[-4000:]}")
        for each in schedulers.values():
            each.stop_all()
    return status


if __name__ == "__main__":
    try:
        sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
    except LaunchError as error:
        sys.exit(f"e2e: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
