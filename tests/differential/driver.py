"""Plays one seed: a stream of placements in a changing cluster, then some preemptions, then pods with claims."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from controlplane import ControlPlane, Object
from harness.cluster import Cluster
from harness.scheduler import Schedulers

from .changes import change_something
from .claim_match import ClaimMatch
from .contestant import LONG_LAG, SHORT_LAG, Contestant
from .decision import Decision
from .explainer import Explainer
from .generators.claims import DeviceWorld
from .generators.crowds import PRIORITY_CLASSES, Crowd, random_crowd
from .generators.dice import Dice
from .generators.gated import GatedWorld, upstream_gates
from .generators.world import World
from .stage import install

CHANGE_RATE = 0.25


@dataclass(frozen=True)
class Plan:
    binary: Path | None  # None has kube-scheduler play both parts.
    flags: tuple[str, ...] = ()
    pods: int = 80
    preemptions: int = 3
    explain_every: int = 0  # `berth explain` is asked about every such placement too; 0 for none.
    claims: int = 0  # Pods with claims.
    gates: bool = False  # They use the gated features too, which the server must have on.


class Match:
    def __init__(self, cluster: Cluster, seed: int, oracle: Contestant, subject: Contestant) -> None:
        self.cluster, self.seed, self.oracle, self.subject = cluster, seed, oracle, subject

    def _decide(self, pod: Object, ask_both: Callable[[float], Decision]) -> Decision:
        decision = ask_both(SHORT_LAG)
        if not decision.fault:
            return decision
        self.subject.withdraw(pod)
        time.sleep(LONG_LAG)
        return replace(ask_both(LONG_LAG), asked_twice=True)

    def place(self, pod: Object, explainer: Explainer | None) -> Decision:
        """The subject's placement stays, so the cluster fills up."""

        def ask_both(lag: float) -> Decision:
            expected = self.oracle.ask(pod, lag)
            explained = explainer.ask(pod, expected.reason) if explainer else None
            self.oracle.withdraw(pod)
            return Decision(self.seed, pod, expected, self.subject.ask(pod, lag), explained)

        decision = self._decide(pod, ask_both)
        if not decision.actual.node:
            self.subject.withdraw(pod)
        return decision

    def preempt(self, crowd: Crowd) -> Decision:
        def ask_both(lag: float) -> Decision:
            expected = self.oracle.ask_among(crowd.residents, crowd.preemptor, lag)
            actual = self.subject.ask_among(crowd.residents, crowd.preemptor, lag)
            return Decision(self.seed, crowd.preemptor, expected, actual)

        self.cluster.empty()
        install(self.cluster, PRIORITY_CLASSES + crowd.setting)
        return self._decide(crowd.preemptor, ask_both)


def play(plane: ControlPlane, plan: Plan, seed: int) -> Iterator[Decision]:
    """Each decision is yielded while the cluster is still as the subject left it. Afterwards the cluster is empty."""
    world, cluster = World(seed), Cluster(plane)
    oracles, subjects = Schedulers(plane, None), Schedulers(plane, plan.binary)
    # With dice of their own, changes and crowds do not shift the stream of pods, nor depend on its length.
    change_dice, crowd_dice = Dice(f"changes {seed}"), Dice(f"crowds {seed}")
    try:
        install(cluster, world.namespaces)
        install(cluster, world.objects if plan.pods else [])
        oracle_profile = {**world.profile, "schedulerName": "oracle"}
        gates = upstream_gates(seed) if plan.gates else ()
        oracle = Contestant(cluster, oracles, oracle_profile, *gates)
        flags = (f"--seed={seed}", *plan.flags) if plan.binary else (*gates, *plan.flags)
        match = Match(cluster, seed, oracle, Contestant(cluster, subjects, world.profile, *flags))
        explainer = Explainer(plane, plan.binary, oracle_profile, *flags) if plan.binary else None
        for i in range(plan.pods):
            is_explained = plan.explain_every and i % plan.explain_every == 0
            yield match.place(world.next_pod(), explainer if is_explained else None)
            if change_dice.chance(CHANGE_RATE):
                change_something(cluster, change_dice)
                time.sleep(SHORT_LAG)
        for i in range(plan.preemptions):
            yield match.preempt(random_crowd(crowd_dice, f"s{seed}-preemptor{i}"))
        if plan.claims:
            devices = GatedWorld(seed) if plan.gates else DeviceWorld(seed)
            yield from ClaimMatch(cluster, devices, oracle, match.subject).play(plan.claims)
    finally:
        try:
            oracles.stop_all()
            subjects.stop_all()
        finally:
            cluster.empty()
        for scheduler in oracles.started + subjects.started:
            scheduler.log.unlink()  # Score lines add up to gigabytes over a long run.
