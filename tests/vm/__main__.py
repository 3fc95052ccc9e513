"""`tests/run --vm`: installs Berth on two emulated nodes, and runs the end-to-end suite there."""

import argparse
import os
import platform
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from controlplane import LaunchError, until
from e2e.installation import NAMESPACE, Installation
from e2e.release import CHECKOUT, DEFINITIONS, MANIFEST, image_of, previous_source

from .guest import find_guest
from .images import current_image, previous_image
from .machine import Machine
from .plane import FullControlPlane

NODES = 2
BOOT_SECONDS = 1200
PATIENCE = 600  # Seconds for each later wait. A starved replica may lose its Lease, and then backs off.
LOGS = CHECKOUT / "build-vm-logs"
STARTED = time.monotonic()


def say(text: str) -> None:
    print(f"== {text} ({time.monotonic() - STARTED:.0f} s)", flush=True)


def install(plane: FullControlPlane) -> None:
    for name in DEFINITIONS:
        plane.install_definitions(CHECKOUT / name)
    plane.kubectl("apply", "--filename", CHECKOUT / MANIFEST)
    if not until(lambda: Installation(plane.api).runs(image_of(CHECKOUT)), PATIENCE, 1):
        raise LaunchError(f"Berth was not ready in {PATIENCE} s")


def count(report: Path) -> str:
    """A test that fails in its set-up or tear-down has failed."""
    outcomes: dict[tuple[str, str], set[str]] = {}
    for case in ElementTree.parse(report).iterfind(".//testcase[@name]"):
        outcomes.setdefault((case.attrib["classname"], case.attrib["name"]), set()).update(child.tag for child in case)
    failed = sum(bool(tags & {"failure", "error"}) for tags in outcomes.values())
    passed = sum(not tags & {"failure", "error", "skipped"} for tags in outcomes.values())
    return f"{passed} passed, {failed} failed"


def run_suite(
    plane: FullControlPlane, machines: Sequence[Machine], previous: Path, args: Sequence[str]
) -> tuple[int, str]:
    """Returns pytest's exit status, and the count of its tests."""
    environment = {
        "BERTH_E2E_PATIENCE": str(PATIENCE),
        **os.environ,
        "BERTH_E2E_DISPOSABLE": "1",
        "BERTH_E2E_PREVIOUS": str(previous),
        "BERTH_VM_KUBELET_CA": str(plane.kubelet_ca.certificate),
        "BERTH_VM_KUBELET_PORTS": " ".join(str(machine.port) for machine in machines),
    }
    report = plane.new_path("junit.xml")
    command: list[str | Path] = [CHECKOUT / "tests/run", "--cluster", plane.kubeconfig, "tests/vm", *args]
    status = subprocess.run([*command, f"--junitxml={report}"], env=environment, check=False).returncode
    if not report.exists():
        raise LaunchError(f"pytest ended with status {status}, and ran no test")
    return status, count(report)


def save_logs(plane: FullControlPlane) -> None:
    shutil.rmtree(LOGS, ignore_errors=True)
    LOGS.mkdir()
    for log in plane.dir.glob("*.log"):
        shutil.copy(log, LOGS)
    with suppress(LaunchError):  # A node may be down.
        plane.kubectl("cluster-info", "dump", f"--namespaces={NAMESPACE}", f"--output-directory={LOGS}")
    say(f"The logs are in {LOGS}")


def main(keep: bool, args: Sequence[str]) -> int:
    previous = previous_source()
    if platform.machine() != "x86_64" or os.geteuid() != 0:
        raise LaunchError("the nodes need an x86-64 host, and building the images needs root")
    guest, images = find_guest(), [current_image(CHECKOUT), previous_image(previous)]
    plane, status = FullControlPlane(), 1
    with plane:
        try:
            say(f"Starting {NODES} nodes")
            machines = [Machine(plane, guest, number, images) for number in range(1, NODES + 1)]
            plane.start_controllers()
            if not until(lambda: all(map(Machine.is_ready, machines)), BOOT_SECONDS, 1):
                raise LaunchError(f"the nodes were not ready in {BOOT_SECONDS} s")
            say(f"Installing {image_of(CHECKOUT)}")
            install(plane)
            say("Running the suite")
            status, summary = run_suite(plane, machines, previous, args)
        finally:
            if status != 0:
                save_logs(plane)
        if keep:
            with suppress(KeyboardInterrupt):
                say(f"The cluster runs until you press Ctrl-C: export KUBECONFIG={plane.kubeconfig}")
                signal.pause()
    print(summary)
    return status


if __name__ == "__main__":
    parser = argparse.ArgumentParser("tests/run --vm", epilog="Other arguments go to pytest.", allow_abbrev=False)
    parser.add_argument("--keep", action="store_true", help="leave the cluster up after the suite, until Ctrl-C")
    options, rest = parser.parse_known_args()
    try:
        sys.exit(main(options.keep, rest))
    except LaunchError as error:
        sys.exit(f"tests/run --vm: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
