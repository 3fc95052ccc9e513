"""Replays a seeded week of GPU jobs on 1,024 GPUs, with and without backfill. It exits 1 if a target is missed."""

import argparse
import json
import math
import os
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from controlplane import Object
from harness.objects import profile, volcano_queue
from harness.replay import GPUS_PER_NODE, gpu_nodes, training_job

HOUR, DAY = 3600, 86400
NODES = 128
SIZES = {1: 45, 2: 12, 4: 12, 8: 16, 16: 8, 32: 4.5, 64: 2.5}  # In GPUs, with the percentage of jobs.
# Each Queue's weight, and what it submits, as a part of the cluster. They ask for more than there is, and unequally.
QUEUES = {"pretraining": (4, 0.42), "research": (3, 0.33), "product": (2, 0.22), "students": (1, 0.15)}
BACKLOG = 12 * HOUR  # The submissions of so long are waiting at the start.
LEAST_USE, MOST_DEVIATION, MOST_SECONDS = 0.92, 0.05, 10
STARVED_AFTER = DAY


def draw_run_time(dice: random.Random, size: int) -> int:
    """Log-normal, with a median of one hour for one GPU and four for 64."""
    return round(min(max(dice.lognormvariate(math.log(HOUR * size ** (1 / 3)), 1.2), 120), 2 * DAY))


def draw_creation_time(dice: random.Random, length: float) -> int:
    """Three times as many come in the afternoon as in the small hours."""
    while True:
        time = dice.uniform(-BACKLOG, length)
        if dice.uniform(0, 1.5) < 1 + 0.5 * math.cos(2 * math.pi * (time / DAY - 15 / 24)):
            return max(0, round(time))


def objects(seed: int, length: float, nodes: int = NODES) -> Iterator[Object]:
    dice = random.Random(seed)
    yield from gpu_nodes(nodes)
    jobs = []
    for name, (weight, load) in QUEUES.items():
        yield volcano_queue(name, weight=weight)
        left = load * nodes * GPUS_PER_NODE * (length + BACKLOG)
        while left > 0:
            (size,) = dice.choices(list(SIZES), list(SIZES.values()))
            run_time = draw_run_time(dice, size)
            left -= size * run_time
            jobs.append((draw_creation_time(dice, length), dice.uniform(1, 2), size, run_time, name))
    for i, (created, margin, size, run_time, name) in enumerate(sorted(jobs)):
        yield from training_job(
            f"j{i}", size, created, run_time, name, activeDeadlineSeconds=math.ceil(margin * run_time)
        )


class Run(NamedTuple):
    report: Object
    seconds: float  # Of processor time, reading the input included.
    length: float  # Of the submissions. What is left then runs too, but its use is not counted.

    def intervals(self, history: Object) -> list[Object]:
        return list(history["intervals"][: int(self.length // self.report["interval"])])

    def use(self) -> float:
        intervals = self.intervals(self.report["cluster"])
        return float(sum(each["used"] for each in intervals) / sum(each["share"] for each in intervals))

    def backlogged(self, history: Object) -> float:
        intervals = self.intervals(history)
        return float(sum(each["backlogged"] for each in intervals) / len(intervals))

    def shares_got(self) -> dict[str, float]:
        """Use over share, in the intervals throughout which the Queue had a job waiting."""
        got = {}
        for quota in self.report["quotas"]:
            if waited := [each for each in self.intervals(quota) if each["backlogged"] > 0.999]:
                got[quota["name"]] = sum(each["used"] for each in waited) / sum(each["share"] for each in waited)
        return got

    def waits_as_oldest(self) -> list[float]:
        """For how long each job went on waiting once all the earlier ones of its Queue had started."""
        all_started: defaultdict[str, float] = defaultdict(float)
        waits = []
        for job in sorted(self.report["jobs"], key=itemgetter("created")):
            if job["started"] is None:
                waits.append(math.inf)
                continue
            waits.append(max(0, job["started"] - max(job["created"], all_started[job["quota"]])))
            all_started[job["quota"]] = max(all_started[job["quota"]], job["started"])
        return waits

    def starved(self) -> int:
        return sum(wait > STARVED_AFTER for wait in self.waits_as_oldest())

    def misses(self) -> list[str]:
        met = {
            "use": self.use() >= LEAST_USE,
            "starvation": self.starved() == 0,
            "shares": all(abs(got - 1) <= MOST_DEVIATION for got in self.shares_got().values()),
            "time": self.seconds < MOST_SECONDS,
        }
        return [name for name, is_met in met.items() if not is_met]

    def figures(self) -> dict[str, str]:
        return {
            "GPUs in use": f"{self.use():.1%}",
            "Time with a backlog": f"{self.backlogged(self.report['cluster']):.1%}",
            "Jobs starved": f"{self.starved()} of {len(self.report['jobs']):,}",
            "Longest wait as a Queue's oldest": f"{max(self.waits_as_oldest()) / HOUR:.1f} h",
            **{f"Share that {name} got": f"{got:.1%}" for name, got in self.shares_got().items()},
            **{
                f"Wait of {size['sizeUpTo']}-GPU jobs, median and p95": (
                    f"{size['median'] / HOUR:.1f}, {size['p95'] / HOUR:.1f} h"
                )
                for size in self.report["waits"]
                if size["started"]
            },
            "Pods evicted": f"{self.report['evictions']:,}",
            "GPU time lost with them": f"{self.report['lostToEvictions']:.1%}",
            "Processor time": f"{self.seconds:.1f} s",
        }


def replay(binary: Path, folder: Path, length: float, backfill: bool) -> Run:
    config = folder / ("backfill.json" if backfill else "no-backfill.json")
    profiles = [profile(args={"Coscheduling": {"backfill": backfill}})]
    config.write_text(
        json.dumps(
            {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration", "profiles": profiles}
        )
    )
    flags = ["-f", str(folder / "jobs.json"), f"--config={config}", "--strategy=gpu", "-o", "json"]
    with subprocess.Popen([str(binary), "simulate", "--replay", *flags], stdout=subprocess.PIPE) as process:
        text = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1) or not text:
        raise SystemExit("the replay failed")
    return Run(json.loads(text), usage.ru_utime + usage.ru_stime, length)


def write_jobs(folder: Path, seed: int, length: float, nodes: int = NODES) -> None:
    (folder / "jobs.json").write_text("".join(json.dumps(each) + "\n" for each in objects(seed, length, nodes)))


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/benchmark/week", description=__doc__)
    parser.add_argument("--days", type=int, choices=range(1, 29), default=7, metavar="N", help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="default: %(default)s")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the jobs and configurations in this folder")
    parser.add_argument("binary", type=Path, metavar="BINARY", help="a release build")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        write_jobs(folder, options.seed, options.days * DAY)
        runs = [replay(options.binary.resolve(), folder, options.days * DAY, backfill) for backfill in (True, False)]
    first, second = (run.figures() for run in runs)
    print(f"{'':40}{'Backfill':16}Without")
    for name in first | second:
        print(f"{name:40}{first.get(name, '-'):16}{second.get(name, '-')}")
    misses = runs[0].misses()
    print(f"MISSED: {', '.join(misses)}" if misses else "All targets are met.")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
