"""The part of deploy/demo that follows the build: schedules the examples and reports on them."""

import argparse
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from controlplane import ControlPlane, LaunchError, Object, Process, condition_of, until

MANIFESTS = Path(__file__).resolve().parents[1] / "manifests"
DEFINITIONS = Path(__file__).resolve().with_name("crds.yaml")
VERDICT_SECONDS = 30


def print_table(rows: list[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print()
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def node_row(node: Object) -> tuple[str, ...]:
    room = node["status"]["allocatable"]
    labels = ",".join(f"{key}={value}" for key, value in node["metadata"]["labels"].items() if "/" not in key)
    taints = ",".join(f"{taint['key']}:{taint['effect']}" for taint in node["spec"].get("taints", []))
    return node["metadata"]["name"], room["cpu"], room["memory"], labels or "-", taints or "-"


def pod_row(pod: Object) -> tuple[str, ...]:
    remark = condition_of(pod, "DisruptionTarget") or condition_of(pod)
    return pod["metadata"]["name"], pod["spec"].get("nodeName", "-"), remark.get("message", "")


def are_judged(pods: list[Object]) -> bool:
    """One of them is there to be preempted, which comes some time after its first verdict."""
    return all(map(condition_of, pods)) and any(condition_of(pod, "DisruptionTarget") for pod in pods)


def check_running(berth: Process) -> None:
    if not berth.alive():
        raise LaunchError(f"Berth exited with status {berth.popen.returncode}:\n{berth.output()}")


def await_verdicts(plane: ControlPlane, berth: Process) -> list[Object]:
    def judged_pods() -> list[Object]:
        check_running(berth)
        pods = plane.api.items("/api/v1/pods")
        return pods if are_judged(pods) else []

    pods = until(judged_pods, VERDICT_SECONDS)
    if not pods:
        raise LaunchError(f"some pods had no verdict after {VERDICT_SECONDS} s. Berth's log:\n{berth.output()}")
    return pods


def keep_running(plane: ControlPlane, berth: Process) -> None:
    with suppress(KeyboardInterrupt):
        print_instructions(plane, berth)
        berth.popen.wait()
    check_running(berth)


def print_instructions(plane: ControlPlane, berth: Process) -> None:
    print("\nThe cluster runs until you press Ctrl-C. In another terminal:\n")
    print(f"  alias kubectl={shlex.quote(shlex.join(plane.kubectl_command()))}")
    print("  kubectl get pods -o wide")
    print("  kubectl events")
    print(f"  tail -f {berth.log}")
    print("\nNo kubelet runs the pods, so they stay Pending once bound, and deleting one takes --force.")


def demonstrate(binary: Path, keep: bool) -> None:
    print("Starting etcd and kube-apiserver on loopback")
    with ControlPlane() as plane:
        plane.install_definitions(DEFINITIONS)
        plane.kubectl("apply", "-f", MANIFESTS / "demo-nodes.yaml", "-f", MANIFESTS / "priority-classes.yaml")
        print("Starting Berth and applying manifests/pods/")
        berth = plane.spawn([binary, f"--kubeconfig={plane.kubeconfig}", "--secure-port=0"])
        plane.kubectl("apply", "-f", MANIFESTS / "pods")
        pods = await_verdicts(plane, berth)
        print_table([("NODE", "CPU", "MEMORY", "LABELS", "TAINTS"), *map(node_row, plane.api.items("/api/v1/nodes"))])
        print_table([("POD", "NODE", "REMARK"), *map(pod_row, pods)])
        print("\n$ berth shrink", flush=True)
        subprocess.run([binary, "shrink", f"--kubeconfig={plane.kubeconfig}"], check=True)
        if keep:
            keep_running(plane, berth)
        berth.terminate()
    print("\nThe cluster is stopped and its files are removed.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--keep", action="store_true")
    args = parser.parse_args()
    try:
        demonstrate(args.binary.absolute(), args.keep)
    except LaunchError as error:
        sys.exit(f"demo: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
