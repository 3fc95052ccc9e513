"""The command. It exits 1 if a pod that fits stays unbound, a node is overfilled, or memory grows."""

import argparse
import itertools
import random
import statistics
import sys
import time
from collections import Counter, deque
from contextlib import closing
from pathlib import Path

from controlplane import ControlPlane, LaunchError, Process, until
from harness.chart import CHART, DEFINITIONS
from harness.objects import profile
from harness.relay import Relay
from harness.scheduler import Schedulers

from .batch import Batch
from .churn import Generation
from .faults import Weather
from .pool import Pool
from .sparse import Sparse

STEP_SECONDS = 0.06
STEPS_PER_WEATHER = 16
LIVE_GENERATIONS = 4
SETTLE_SECONDS = 60  # A Binding of unknown outcome can hold its room for 35 s.
ALLOWED_GROWTH_KIB = 512
ROUND: tuple[type[Pool], ...] = (*(Generation, Batch) * 4, Sparse)
PROFILE = profile(
    args={"Consolidation": {"after": "1s"}}, plugins={"multiPoint": {"enabled": [{"name": "Consolidation"}]}}
)


def anonymous_kib(process: Process) -> int:
    """Resident memory without mapped files, which the kernel loads and evicts as it likes."""
    return int(Path(f"/proc/{process.popen.pid}/status").read_text().split("RssAnon:")[1].split()[0])


def retire(generation: Pool, weather: Weather) -> Counter[str]:
    """Faults pause only if the generation has yet to settle."""
    if generation.survey()["owed"]:
        weather.calm()
        if not until(lambda: not generation.survey()["owed"], SETTLE_SECONDS, 0.5):
            print(generation.describe(), file=sys.stderr)
            raise AssertionError(f"{generation.name} did not settle in {SETTLE_SECONDS} s: {dict(generation.survey())}")
    outcome = generation.survey()
    generation.remove()
    return outcome


def await_consolidation(generation: Pool, berth: Process, weather: Weather, moved_before: int) -> None:
    """A step whose replacement is deleted before Berth has seen it ready would last until it timed out."""

    def is_over() -> bool:
        states = generation.survey()
        return not states["owed"] and berth.output().count("Emptied a node") == moved_before + states["moved"]

    weather.calm()
    if not until(is_over, SETTLE_SECONDS, 0.5):
        raise AssertionError(f"{generation.name} was not consolidated in {SETTLE_SECONDS} s:\n{generation.describe()}")


def churn(plane: ControlPlane, berth: Process, weather: Weather, minutes: float, seed: int) -> list[int]:
    """Returns Berth's memory after each generation."""
    dice, started = random.Random(seed), time.monotonic()
    live: deque[Pool] = deque()
    totals: Counter[str] = Counter()
    memory: list[int] = []
    for number in itertools.count():
        kind = ROUND[number % len(ROUND)]
        while kind is Sparse and live:  # Nothing is consolidated while a pod is unschedulable.
            totals += retire(live.popleft(), weather)
        live.append(kind(plane.api, number, dice))
        for step, _ in enumerate(live[-1].arrivals()):
            if step % STEPS_PER_WEATHER == 0:
                weather.change()
            time.sleep(STEP_SECONDS)
        if not berth.alive():
            raise AssertionError("Berth exited")
        if kind is Sparse:
            await_consolidation(live[-1], berth, weather, totals["moved"])
        memory.append(anonymous_kib(berth))
        elapsed = time.monotonic() - started
        over = elapsed >= minutes * 60
        while len(live) > (0 if over or kind is Sparse else LIVE_GENERATIONS):
            totals += retire(live.popleft(), weather)
        if over or number % 10 == 9:
            counts = f"{totals['bound']} bound, {totals['refused']} refused, {totals['moved']} moved"
            counts += f", {weather.injected} faults"
            print(f"{elapsed:4.0f} s: {number + 1} generations, {counts}, {memory[-1]} KiB", flush=True)
        if over:
            break
    return memory


def check_memory(memory: list[int]) -> None:
    fifth = max(1, len(memory) // 5)
    before, after = statistics.median(memory[-3 * fifth :][:fifth]), statistics.median(memory[-fifth:])
    print(f"memory: {before:.0f} KiB in the middle fifth of the run, {after:.0f} KiB in the last")
    if after - before > ALLOWED_GROWTH_KIB:
        raise AssertionError(f"memory grew by more than {ALLOWED_GROWTH_KIB} KiB")


def soak(binary: Path, minutes: float, seed: int) -> None:
    with ControlPlane() as plane, closing(Relay(plane)) as relay:
        plane.install_definitions(DEFINITIONS)
        plane.install_definitions(CHART / "files" / "volcano-crds")
        berth = Schedulers(plane, binary).start(kubeconfig=relay.kubeconfig, profiles=[PROFILE])
        try:
            memory = churn(plane, berth, Weather(relay, seed), minutes, seed)
        except AssertionError:
            print(berth.output()[-4000:], file=sys.stderr)
            raise
        berth.stop()
    check_memory(memory)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/soak/run", description=__doc__)
    parser.add_argument("--minutes", type=float, default=15, help="how long to churn (default: 15)")
    parser.add_argument("--seed", type=int, default=1, help="for the objects and the faults (default: 1)")
    parser.add_argument("binary", type=Path, help="a release build; a sanitizer holds on to freed memory")
    arguments = parser.parse_args()
    if not arguments.binary.is_file():
        parser.error(f"{arguments.binary} does not exist")
    if not arguments.minutes > 0:
        parser.error("--minutes must be above zero")
    try:
        soak(arguments.binary.resolve(), arguments.minutes, arguments.seed)
    except (AssertionError, LaunchError) as failure:
        print(f"soak failed with seed {arguments.seed}: {failure}", file=sys.stderr)
        return 1
    print("soak passed")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
