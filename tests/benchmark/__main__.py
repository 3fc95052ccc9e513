"""Measures Berth beside kube-scheduler, with the same server, config and work. It exits 1 if a run is invalid."""

import argparse
import functools
import json
import os
import shutil
import statistics
import sys
import time
from dataclasses import asdict
from pathlib import Path

from controlplane import ApiError, ControlPlane, LaunchError
from harness.admission import await_in_force
from harness.chart import CHART
from harness.cluster import PRIORITY_CLASSES

from . import report, trials, workloads
from .cases import Case, cases
from .report import BERTH, BINDER, LIMIT, UPSTREAM, Results
from .rules import InvalidRunError
from .server import restore, save
from .trials import Figures
from .wire import create_all
from .workloads import Scale

CONTESTANTS = (BERTH, LIMIT, BINDER, UPSTREAM)
SMALLEST = 10  # Some cases take a tenth of the scale.


class Benchmark:
    def __init__(self, plane: ControlPlane, options: argparse.Namespace, results: Results) -> None:
        self.plane, self.options, self.results = plane, options, results
        self.scale = Scale(options.nodes, options.pods)
        self.started = time.monotonic()
        self.valid = True
        create_all(plane, PRIORITY_CLASSES)
        await_in_force(plane.api, PRIORITY_CLASSES)
        self.empty = save(plane)

    def say(self, case: str, who: str, text: str) -> None:
        print(f"{time.monotonic() - self.started:4.0f} s  {case:10}  {who:14}  {text}")

    @functools.cached_property
    def common_nodes(self) -> Path:
        restore(self.plane, self.empty)
        create_all(self.plane, workloads.nodes(self.scale.nodes))
        return save(self.plane)

    def run(self, name: str, case: Case) -> None:
        self.plane.apiserver_flags = case.flags  # Each restore() starts the server again.
        snapshot = self.common_nodes if case.on_common_nodes else self.empty
        if case.objects:
            restore(self.plane, snapshot)
            if case.needs_volcano:
                self.plane.install_definitions(CHART / "files" / "volcano-crds")
            create_all(self.plane, case.objects())
            snapshot = save(self.plane)
        self.say(name, "server", "filled")
        if self.results.get(name, {}).get("scale") != asdict(self.scale):
            self.results[name] = {"scale": asdict(self.scale)}
        competes = {BERTH: True, LIMIT: case.limit_pods > 0, BINDER: case.has_binder, UPSTREAM: case.has_upstream}
        runs: dict[str, list[Figures | None]] = {who: [] for who in self.options.only or CONTESTANTS if competes[who]}
        for _ in range(self.options.runs):  # In rounds, so that a slow spell of the machine falls on all alike.
            for who, earlier in runs.items():
                earlier.append(self.take_turn(name, case, who, snapshot))
                self.record(name, who, earlier)
        if case.objects:
            shutil.rmtree(snapshot)

    def take_turn(self, name: str, case: Case, who: str, snapshot: Path) -> Figures | None:
        try:
            restore(self.plane, snapshot)
            if who == LIMIT:
                figures = trials.limit(self.plane, self.scale.nodes, case.limit_pods)
            elif who == BINDER:
                figures = case.measure(trials.BinderTrial(self.plane, self.scale.nodes))
            else:
                binary = self.options.binary if who == BERTH else None
                figures = case.measure(trials.Trial(self.plane, binary, case.flags))
        except (InvalidRunError, ApiError, OSError) as error:
            self.valid = False
            self.say(name, who, f"INVALID: {error}")
            return None
        self.say(name, who, "  ".join(f"{key}={report.number(value)}" for key, value in figures.items()))
        return figures

    def record(self, name: str, who: str, runs: list[Figures | None]) -> None:
        """Keeps each figure's median, or nothing if a run was invalid."""
        self.results[name].pop(who, None)
        if len(valid := [run for run in runs if run]) == len(runs):
            self.results[name][who] = {key: round(statistics.median(run[key] for run in valid), 6) for key in valid[0]}
        if self.options.json:
            self.options.json.write_text(json.dumps(self.results, indent=2) + "\n")


def parse_options() -> argparse.Namespace:
    names = list(cases(Scale()))
    parser = argparse.ArgumentParser(prog="tests/benchmark/run", description=__doc__)
    parser.add_argument("--nodes", type=int, default=Scale.nodes, metavar="N", help="default: %(default)s")
    parser.add_argument("--pods", type=int, default=Scale.pods, metavar="N", help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=1, metavar="N", help="report the medians of N runs; default: 1")
    parser.add_argument("--json", type=Path, metavar="FILE", help="add the figures to those in this file")
    parser.add_argument("--only", action="append", choices=CONTESTANTS, help="run this contestant; may be repeated")
    parser.add_argument("binary", type=lambda text: Path(text).resolve(), metavar="BINARY", help="a release build")
    parser.add_argument("cases", nargs="*", default=names, metavar="CASE", help=f"default: {' '.join(names)}")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.cases if name not in names]:
        parser.error(f"there is no case {unknown[0]}: choose from {', '.join(names)}")
    if min(options.nodes, options.pods) < SMALLEST:
        parser.error(f"--nodes and --pods must be at least {SMALLEST}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if not (options.binary.is_file() and os.access(options.binary, os.X_OK)):
        parser.error(f"{options.binary} is not a program")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"{options.json.parent} is not a folder")
    return options


def main() -> int:
    options = parse_options()
    results = report.load(options.json) if options.json and options.json.exists() else {}
    with ControlPlane() as plane:
        benchmark = Benchmark(plane, options, results)
        for name in options.cases:
            benchmark.run(name, cases(benchmark.scale)[name])
    print(f"\n{report.table(results)}")
    if any(case["scale"] != asdict(Scale()) for case in results.values()):
        print(f"The targets are meant for {Scale.nodes:,} nodes and {Scale.pods:,} pods.")
    return 0 if benchmark.valid else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (LaunchError, ApiError) as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit(130)
