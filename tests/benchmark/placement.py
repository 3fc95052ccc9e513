"""Compares the strategies on two seeded workloads: by the GPUs that they leave idle, and by the nodes that they use."""

import argparse
import json
import random
import subprocess
from collections import defaultdict
from pathlib import Path

from controlplane import Object
from harness.objects import PREFERRED, ZONE, node, pod, spread, term

NVIDIA = "nvidia.com/gpu"
STRATEGIES = ["default", "first-fit", "pack", "gpu"]
GPU_NODES = [(96, 384, 8), (96, 768, 8), (64, 512, 8), (32, 128, 4), (64, 256, 2)]  # Cores, GiB and GPUs.
GPU_PODS = {0: 15, 1: 65, 2: 10, 4: 7, 8: 3}  # In GPUs, with the percentage of pods.

Figures = dict[str, dict[str, int]]  # By column, and then by strategy.


def simulate(binary: Path, objects: list[Object], seed: int) -> dict[str, dict[str, str]]:
    """Under each strategy, the node of each pod that was placed."""
    command = [str(binary), "simulate", "-f", "-", "-o", "json", f"--seed={seed}", f"--compare={','.join(STRATEGIES)}"]
    done = subprocess.run(
        command, input="\n".join(map(json.dumps, objects)), text=True, stdout=subprocess.PIPE, check=False
    )
    if done.returncode not in (0, 1):
        raise SystemExit("the simulation failed")
    runs = json.loads(done.stdout)["strategies"]
    return {run["strategy"]: {each["name"]: each["node"] for each in run["pods"] if each["node"]} for run in runs}


def idle_gpus(binary: Path, seed: int, n_nodes: int) -> Figures:
    """Pods arrive until they ask for every GPU, and none leaves."""
    rng = random.Random(seed)
    sizes = rng.choices(GPU_NODES, k=n_nodes)
    objects = [node(f"n{i}", str(cpu), f"{gib}Gi", extra={NVIDIA: str(n)}) for i, (cpu, gib, n) in enumerate(sizes)]
    total = sum(n for *_, n in sizes)
    asked: dict[str, int] = {}
    while sum(asked.values()) < total:
        name = f"p{len(asked):05}"
        gpus = asked[name] = rng.choices(list(GPU_PODS), list(GPU_PODS.values()))[0]
        cores = min(64, rng.choice([2, 4, 8, 12, 16]) * max(gpus, 1))
        extra = {NVIDIA: str(gpus)} if gpus else None
        objects.append(pod(name, str(cores), f"{cores * rng.choice([2, 4, 6])}Gi", extra=extra))
    runs = simulate(binary, objects, seed)
    return {f"Idle GPUs of {total}": {name: total - sum(asked[each] for each in on) for name, on in runs.items()}}


def nodes_in_use(binary: Path, seed: int, n_nodes: int) -> Figures:
    """Deployments that prefer separate hosts and zones ask for 40% of the CPU."""
    rng = random.Random(seed)
    objects = [node(f"n{i}", "32", "128Gi", {ZONE: f"z{i % 3}"}) for i in range(n_nodes)]
    apps: dict[str, str] = {}
    asked = 0
    while asked < 0.4 * 32 * n_nodes:
        app, cores = f"app{len(apps)}", rng.choice([1, 1, 2, 4])
        affinity = {"podAntiAffinity": {PREFERRED: [{"weight": 100, "podAffinityTerm": term(app)}]}}
        zones = [spread(app, ZONE, whenUnsatisfiable="ScheduleAnyway")]
        for _ in range(rng.choice([2, 3, 3, 5, 10, 2 * n_nodes // 3])):
            name = f"p{len(apps):05}"
            apps[name] = app
            asked += cores
            objects.append(
                pod(
                    name, str(cores), f"{2 * cores}Gi", {"app": app}, affinity=affinity, topologySpreadConstraints=zones
                )
            )

    def in_one_zone(on: dict[str, str]) -> int:
        zones = defaultdict(set)
        for name, host in on.items():
            zones[apps[name]].add(int(host[1:]) % 3)
        return sum(len(each) == 1 for each in zones.values())

    runs = simulate(binary, objects, seed)
    return {
        f"Nodes in use (at least {-(-asked // 32)})": {name: len(set(on.values())) for name, on in runs.items()},
        "Deployments in one zone": {name: in_one_zone(on) for name, on in runs.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/benchmark/placement", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="default: %(default)s")
    parser.add_argument("--nodes", type=int, default=120, metavar="N", help="default: %(default)s")
    parser.add_argument("binary", type=Path, metavar="BINARY")
    options = parser.parse_args()
    print(f"{'':32}" + "".join(f"{name:>12}" for name in STRATEGIES))
    for case in (idle_gpus, nodes_in_use):
        for title, row in case(options.binary.resolve(), options.seed, options.nodes).items():
            print(f"{title:32}" + "".join(f"{row[name]:12}" for name in STRATEGIES))


if __name__ == "__main__":
    main()
