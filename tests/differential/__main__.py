"""Offers the same random pods to kube-scheduler and to Berth, and exits with status 1 if any decision differs."""

import argparse
import json
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from controlplane import ControlPlane, LaunchError
from harness.gates import SERVER_FLAGS

from .driver import Plan, play


def count(text: str) -> int:
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/differential/run", description=__doc__)
    parser.add_argument("binary", metavar="BINARY", help='Berth, or "upstream" to compare kube-scheduler with itself')
    parser.add_argument("--seed", type=int, default=1, help="of the first cluster; each further one adds 1 (1)")
    parser.add_argument("--clusters", type=count, default=6, help="(6)")
    parser.add_argument("--pods", type=count, default=Plan.pods, help="placements in each cluster (%(default)s)")
    parser.add_argument("--preemptions", type=count, default=Plan.preemptions, help="after each cluster (%(default)s)")
    parser.add_argument("--claims", type=count, default=40, help="pods with devices, after those (%(default)s)")
    parser.add_argument("--gates", action="store_true", help="turn on the gated device features, and use them")
    parser.add_argument("--explain", action="store_true", help="check `berth explain` on each placement too")
    parser.add_argument("--flag", action="append", default=[], help="for BINARY, as in --flag=--strategy=pack")
    parser.add_argument("--record", type=argparse.FileType("w"), help="gets each pod and both verdicts, as JSON lines")
    args = parser.parse_args()
    if args.binary != "upstream" and not Path(args.binary).is_file():
        parser.error(f"{args.binary} does not exist")
    if args.binary == "upstream" and args.explain:
        parser.error("--explain needs Berth as BINARY")
    if args.clusters * (args.pods + args.preemptions + args.claims) == 0:
        parser.error("that leaves nothing to compare")
    return args


def compare(args: argparse.Namespace) -> bool:
    binary = None if args.binary == "upstream" else Path(args.binary).resolve()
    plan = Plan(binary, tuple(args.flag), args.pods, args.preemptions, int(args.explain), args.claims, args.gates)
    outcomes: Counter[str] = Counter()
    faults = asked_twice = explained = misexplained = 0
    with ControlPlane(apiserver_flags=SERVER_FLAGS if args.gates else ()) as plane:
        for seed in range(args.seed, args.seed + args.clusters):
            for decision in play(plane, plan, seed):
                outcomes[decision.expected.outcome] += 1
                asked_twice += decision.asked_twice
                explained += bool(decision.explained)
                misexplained += bool(decision.explanation_fault)
                if decision.fault:
                    faults += 1
                    print(f"seed {seed}: {decision.fault}\n  {json.dumps(decision.pod)}")
                    for name, claim in decision.expected.claims.items():
                        print(f"  {name}: {json.dumps(claim['spec'])}")
                if args.record:
                    print(json.dumps(asdict(decision)), file=args.record, flush=True)
    kinds = ", ".join(f"{number} {outcome}" for outcome, number in outcomes.most_common())
    print(f"{outcomes.total() - faults} of {outcomes.total()} decisions agree ({kinds}); {asked_twice} asked twice")
    if args.explain:
        print(f"{explained - misexplained} of {explained} explanations agree")
    return faults == 0


if __name__ == "__main__":
    try:
        sys.exit(0 if compare(parse_arguments()) else 1)
    except LaunchError as error:
        sys.exit(f"tests/differential/run: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
