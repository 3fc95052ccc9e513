"""Small full clusters, each with a pod that can only get in by preemption."""

from dataclasses import dataclass

from controlplane import Object
from harness.objects import (
    HOST,
    ZONE,
    budget,
    name_of,
    node,
    pod,
    priority_class,
    repel,
    require_pods,
    resource,
    spread,
    term,
)

from .dice import APPS, ZONES, Dice
from .pods import host_port
from .storage import bind, csi_node, inline_disk, volume

PRIORITY_CLASSES = [priority_class(f"p{rank}", rank * 10) for rank in range(5)]
CLAIMS = 4
LONG_GRACE = 3600  # Berth gives up on a victim that is overdue, and kube-scheduler never does.


@dataclass(frozen=True)
class Crowd:
    setting: list[Object]
    residents: list[Object]
    preemptor: Object


def _claims(dice: Dice) -> list[Object]:
    objects = []
    for number in range(CLAIMS):
        modes = [dice.choice(["ReadWriteOnce", "ReadWriteOncePod"])]
        spec = {"accessModes": modes, "resources": {"requests": {"storage": "1Gi"}}}
        claim, own = resource("v1", "PersistentVolumeClaim", f"c{number}", "default", spec=spec), volume(f"v{number}")
        bind(claim, own)
        objects += [claim, own]
    return objects


def _contend(dice: Dice, made: Object, probability: float, claim: int | None) -> None:
    """Gives the pod things other than room to compete for."""
    spec = made["spec"]
    if dice.chance(probability):
        spec["containers"][0]["ports"] = [host_port(dice)]
    if dice.chance(probability):
        spec["affinity"] = repel(term(dice.choice(APPS), dice.choice([HOST, HOST, HOST, ZONE])))
    if dice.chance(probability):
        spec["volumes"] = [{"name": "disk", **inline_disk(dice)}]
    elif claim is not None:
        spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": f"c{claim}"}}]


def _residents(dice: Dice, nodes: list[Object], may_terminate: bool) -> list[Object]:
    """Start times are distinct, since kube-scheduler breaks ties between victims and between nodes at random."""
    hosts = [name_of(host) for host in nodes for _ in range(dice.randint(2, 4))]
    holders = dice.sample(range(len(hosts)), CLAIMS)
    residents = []
    for i, minute in enumerate(dice.sample(range(60), len(hosts))):
        made = pod(f"r{i}", f"{dice.randint(6, 10) * 100}m", "64Mi", {"app": dice.choice(APPS)}, nodeName=hosts[i])
        made["spec"]["priorityClassName"] = name_of(dice.choices(PRIORITY_CLASSES, [4, 4, 4, 2, 1])[0])
        made["status"] = {"phase": "Running", "startTime": f"2026-01-01T00:{minute:02}:00Z"}
        _contend(dice, made, 0.1, holders.index(i) if i in holders else None)
        if may_terminate and dice.chance(0.1):
            made["metadata"]["deletionGracePeriodSeconds"] = LONG_GRACE
        residents.append(made)
    return residents


def random_crowd(dice: Dice, name: str) -> Crowd:
    nodes = [node(f"m{i}", labels={ZONE: dice.choice(ZONES)}) for i in range(dice.randint(2, 6))]
    limits = [csi_node(dice, name_of(host)) for host in nodes if dice.chance(0.4)]
    budgets = [
        {**budget(app, {"matchLabels": {"app": app}}), "status": {"disruptionsAllowed": dice.randint(0, 2)}}
        for app in dice.sample(APPS, dice.randint(0, 3))
    ]
    preemptor = pod(name, dice.choice(["2500m", "3", "3500m", "4"]), "64Mi", {"app": dice.choice(APPS)})
    preemptor["spec"]["priorityClassName"] = name_of(dice.choice(PRIORITY_CLASSES[-2:]))
    _contend(dice, preemptor, 0.25, dice.randrange(CLAIMS) if dice.chance(0.3) else None)
    if dice.chance(0.1):
        preemptor["spec"]["affinity"] = require_pods(term(dice.choice(APPS), ZONE))
    spreads = dice.chance(0.3)
    if spreads:
        preemptor["spec"]["topologySpreadConstraints"] = [spread(dice.choice(APPS), dice.choice([HOST, ZONE]))]
    # In a dry run kube-scheduler subtracts terminating pods that its spread counts never held, and Berth does not.
    return Crowd(nodes + limits + budgets + _claims(dice), _residents(dice, nodes, not spreads), preemptor)
