"""Plans a seeded cluster of 5,000 nodes and 150,000 pods with berth shrink. It exits 1 if a target is missed."""

import argparse
import json
import math
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from controlplane import Object
from harness.objects import adopt, controller, node, pod, repel, term

NODES, PODS, CORES = 5000, 150_000, 64
MILLICORES = (100, 250, 500, 500, 1000, 1000, 1500, 2000, 4000, 4000)
MOST_SECONDS, MOST_MIB = 30, 500


def objects(seed: int) -> Iterator[Object]:
    """ReplicaSets of 2 to 40 pods on random nodes. A third require separate hosts."""
    dice, free, made = random.Random(seed), [1000 * CORES] * NODES, 0
    yield from (node(f"n{i}", str(CORES), "256Gi") for i in range(NODES))
    while made < PODS:
        app, size = f"app{made}", dice.choice(MILLICORES)
        owner = controller("ReplicaSet", app, {"app": app})
        rule: Object = {"affinity": repel(term(app))} if dice.random() < 1 / 3 else {}
        for host in dice.sample(range(NODES), dice.choice((2, 3, 3, 4, 6, 12, 40))):
            if free[host] >= size and made < PODS:
                free[host] -= size
                made += 1
                replica = pod(f"p{made}", f"{size}m", f"{2 * size}Mi", {"app": app}, nodeName=f"n{host}", **rule)
                yield adopt(replica, owner)
    print(f"At most {math.floor(sum(free) / (1000 * CORES)):,} nodes could go.")


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/benchmark/shrink", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="default: %(default)s")
    parser.add_argument("binary", type=Path, metavar="BINARY", help="a release build")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        dump, report = Path(scratch, "dump.json"), Path(scratch, "plan.json")
        with dump.open("w") as file:
            file.writelines(json.dumps(each) + "\n" for each in objects(options.seed))
        command = [str(options.binary.resolve()), "shrink", "-f", str(dump), "-o", "json", "-v=1"]
        with report.open("w") as out, subprocess.Popen(command, stdout=out, stderr=subprocess.PIPE) as process:
            log = process.stderr.read().decode() if process.stderr else ""
            _, status, usage = os.wait4(process.pid, 0)
        planned = re.search(r"Planned cpuMicroseconds=(\d+)", log)
        if status != 0 or not planned:
            raise SystemExit(f"shrink failed: {log}")
        plan = json.loads(report.read_text())
    seconds, mib = int(planned[1]) / 1e6, usage.ru_maxrss / 1024
    print(f"{len(plan['freed']):,} go, by {len(plan['moves']):,} moves.")
    print(f"Planning took {seconds:.1f} s of processor time, and the whole command {mib:.0f} MiB.")
    return 0 if seconds < MOST_SECONDS and mib < MOST_MIB else 1


if __name__ == "__main__":
    sys.exit(main())
