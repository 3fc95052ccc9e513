"""The core alone, through `berth simulate`: time per decision, how it grows, and inputs that defeat caches."""

import argparse
import hashlib
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from controlplane import Object
from harness.gangs import RACK, REQUIRED_TOPOLOGY, gang
from harness.objects import HOST, REQUIRED, ZONE, container, node, pod, resource

from . import workloads

REPLICAS_PER_NODE = 30


class Figures(NamedTuple):
    microseconds: float  # Of processor time, for each decision.
    peak_bytes: int
    digest: str  # Of the report.
    attempts: int
    gang_started: bool


def simulate(binary: Path, objects: Iterable[Object], portable: bool = False, may_fail: bool = False) -> Figures:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as manifest, tempfile.TemporaryFile() as report:
        manifest.writelines(json.dumps(each) + "\n" for each in objects)
        manifest.flush()
        command = [str(binary), "simulate", "-f", manifest.name, "-o", "json", "-v=1", "--logging-format=json"]
        environment = {"BERTH_NO_AVX2": "1"} if portable else {}
        with subprocess.Popen(command, stdout=report, stderr=subprocess.PIPE, text=True, env=environment) as process:
            log = process.stderr.read() if process.stderr else ""
            _, status, usage = os.wait4(process.pid, 0)
        found = re.search(r'"attempts":(\d+),"cpuMicroseconds":(\d+)', log)
        if os.waitstatus_to_exitcode(status) not in (0, int(may_fail)) or not found:
            raise SystemExit(f"not every pod was placed:\n{log}")
        report.seek(0)
        text, attempts = report.read(), int(found[1])
        digest = hashlib.sha256(text).hexdigest()
        return Figures(int(found[2]) / attempts, usage.ru_maxrss * 1024, digest, attempts, b'"started": true' in text)


def running(nodes: int) -> Iterator[Object]:
    """A Deployment on each node."""
    for i in range(nodes):
        labels = {"app": f"running{i}"}
        spec = {"nodeName": f"n{i}", "containers": [container(requests={"cpu": "50m", "memory": "100Mi"})]}
        template = {"metadata": {"labels": labels}, "spec": spec}
        wanted = {"replicas": REPLICAS_PER_NODE, "selector": {"matchLabels": labels}, "template": template}
        yield resource("apps/v1", "Deployment", f"running{i}", "default", spec=wanted)


def every_shape(i: int) -> Object:
    tolerations = [{"key": f"own{i}", "operator": "Exists"}]
    return pod(f"p{i}", f"{50 + i % 300}m", f"{65536 + i}Ki", tolerations=tolerations)


def unique_label(i: int) -> Object:
    made = workloads.services(i)
    made["metadata"]["labels"] = {**made["metadata"]["labels"], "instance": f"p{i}"}
    return made


def own_selector(i: int) -> Object:
    selector: Object = {"labelSelector": {"matchLabels": {"app": f"p{i}"}}}
    spread = [{"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "topologyKey": ZONE, **selector}]
    apart = {"podAntiAffinity": {REQUIRED: [{"topologyKey": HOST, **selector}]}}
    return pod(f"p{i}", "100m", "200Mi", {"app": f"p{i}"}, topologySpreadConstraints=spread, affinity=apart)


def backlog(workload: workloads.Workload, nodes: int, pods: int) -> Iterator[Object]:
    return chain(workloads.nodes(nodes), map(workload, range(pods)))


def decisions(binary: Path, nodes: int, pods: int) -> None:
    for workload in (workloads.uniform, workloads.distinct, workloads.services):
        vector, portable = (simulate(binary, backlog(workload, nodes, pods), each) for each in (False, True))
        if vector.digest != portable.digest:
            raise SystemExit(f"{workload.__name__}: the vector and portable paths disagree")
        print(f"{workload.__name__:14} {vector.microseconds:7.1f} us, {portable.microseconds:7.1f} us without AVX2")


def job(i: int) -> Object:
    """One of a thousand that are alike, and come in a row."""
    return pod(f"j{i // 1000:03}-{i}", f"{100 + 10 * (i // 1000)}m", "200Mi")


def rankings(binary: Path, nodes: int, pods: int) -> None:
    for workload in (job, workloads.services, every_shape):
        few, many = (simulate(binary, backlog(workload, count, pods)) for count in (nodes, 20 * nodes))
        print(
            f"{workload.__name__:14} {few.microseconds:7.1f} us on {nodes}, {many.microseconds:7.1f} us on {20 * nodes}"
        )


def growth(binary: Path, nodes: int, pods: int) -> None:
    for count in (nodes, 10 * nodes):
        empty = simulate(binary, backlog(workloads.services, count, pods))
        full = simulate(binary, chain(backlog(workloads.services, count, pods), running(count)))
        replicas = count * REPLICAS_PER_NODE
        print(
            f"{count:6} nodes: {empty.microseconds:6.1f} us when empty, "
            f"{full.microseconds:6.1f} us with {replicas} pods; "
            f"{full.peak_bytes >> 20} MiB, {(full.peak_bytes - empty.peak_bytes) // replicas} bytes a replica"
        )


def uncacheable(binary: Path, nodes: int, pods: int) -> None:
    for workload in (every_shape, unique_label, own_selector):
        few, many = (simulate(binary, backlog(workload, nodes, count)) for count in (pods, 4 * pods))
        print(
            f"{workload.__name__:14} {few.microseconds:7.1f} us for {pods}, {many.microseconds:7.1f} us for {4 * pods}"
        )


def build_beside(binary: Path, target: str) -> str:
    subprocess.run(["cmake", "--build", binary.parent, "--target", target], check=True, capture_output=True)
    return str(binary.parent / target)


def parked(binary: Path, nodes: int, pods: int) -> None:
    program = build_beside(binary, "parked_benchmark")
    for variety in ("replicas", "distinct", "repelled"):
        for count in (pods, 2 * pods):
            command = [program, str(nodes), str(count), variety]
            print(f"{variety:9}{count:6} parked:", subprocess.check_output(command, text=True), end="")


def gangs(binary: Path, nodes: int, pods: int) -> None:
    """Each member takes a node. The nodes are in four racks."""
    size = min(pods // 10, nodes // 5)
    hosts = [node(f"n{i}", labels={RACK: f"r{i % 4}"}) for i in range(nodes)]
    residents = [pod(f"v{i}", "4", nodeName=f"n{i}", priority=0) for i in range(nodes)]
    in_one_rack = {REQUIRED_TOPOLOGY: RACK}
    for name, objects, starts in (
        ("fits", gang("g", size), True),
        ("one node short", gang("g", size) + residents[size - 1 :], False),
        ("one rack", gang("g", size, annotations=in_one_rack), True),
        ("preempts", gang("g", size, priority=1) + residents, True),
        ("preempts, one rack", gang("g", size, annotations=in_one_rack, priority=1) + residents, True),
    ):
        figures = simulate(binary, hosts + objects, may_fail=True)
        if figures.gang_started != starts:
            raise SystemExit(f"{name}: the gang {'did not start' if starts else 'started'}")
        total = figures.microseconds * figures.attempts / 1000
        print(f"{name:19}{total:8.1f} ms for {size} members; attempts: {figures.attempts}")


def turns(binary: Path, nodes: int, pods: int) -> None:
    """The longest turn of the loop while a gang of differing members is planned on full nodes."""
    program, size = build_beside(binary, "turns_benchmark"), min(pods // 10, nodes // 5)
    for variety in ("preempts", "holds", "reclaims", "claims", "one-zone", "fits"):
        figures = json.loads(subprocess.check_output([program, str(nodes), str(size), variety], text=True))
        if not figures["served"]:
            raise SystemExit(f"{variety}: the gang neither started nor holds room")
        total = f"{figures['total_ms']:5} ms in {figures['turns']} turns"
        print(f"{variety:9}{figures['longest_ms']:6.1f} ms at most, {total}")


def memory(binary: Path, nodes: int, pods: int) -> None:
    """What a cluster of 20 times the nodes and 100 times the pods keeps resident, once it has been listed."""
    program = build_beside(binary, "memory_benchmark")
    for variety in ("plain", "cloud"):
        command = [program, str(20 * nodes), str(100 * pods), variety]
        print(f"{variety:6}", subprocess.check_output(command, text=True), end="")


CASES: dict[str, Callable[[Path, int, int], None]] = {
    case.__name__: case for case in (decisions, rankings, growth, uncacheable, parked, gangs, turns, memory)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/benchmark/core", description=__doc__)
    parser.add_argument("--nodes", type=int, default=workloads.Scale.nodes)
    parser.add_argument("--pods", type=int, default=workloads.Scale.pods)
    parser.add_argument("binary", type=Path, help="an optimised build, in its build folder")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; by default all")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    for name in args.cases or CASES:
        print(f"== {name}")
        CASES[name](args.binary.resolve(), args.nodes, args.pods)


if __name__ == "__main__":
    main()
