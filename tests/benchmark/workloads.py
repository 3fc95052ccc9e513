"""The nodes and pods of each case. They are seeded, so the same on every run."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from controlplane import Object
from harness.gangs import GANG_MINIMUM, GANG_NAME
from harness.objects import HOST, PREFERRED, REQUIRED, ZONE, container, node, pod

ZONES = ("z0", "z1", "z2")
NODE_SIZES = (("8", "32Gi"), ("16", "32Gi"), ("16", "64Gi"), ("32", "128Gi"))
VICTIMS_PER_NODE = 4

Workload = Callable[[int], Object]


@dataclass(frozen=True)
class Scale:
    """Every case's size follows from these two."""

    nodes: int = 5000
    pods: int = 10000


def nodes(count: int) -> Iterator[Object]:
    dice = random.Random(1)
    for i in range(count):
        yield node(f"n{i}", *dice.choice(NODE_SIZES), {ZONE: ZONES[i % 3], "pool": f"pool{i % 5}"})


def uniform(i: int) -> Object:
    return pod(f"p{i}", "100m", "200Mi")


def gang_member(i: int, size: int) -> Object:
    return pod(f"p{i}", "4", "8Gi", {GANG_NAME: "gang", GANG_MINIMUM: str(size)})


def distinct(i: int) -> Object:
    dice = random.Random(i)
    return pod(f"p{i}", f"{dice.randint(50, 1500)}m", f"{dice.randint(64, 4096)}Mi")


def services(i: int) -> Object:
    """Deployments of 20 replicas, interleaved, constrained as production charts constrain them."""
    group = i // 400 * 20 + i % 20
    labels, dice = {"app": f"app{group}"}, random.Random(group)
    by_host, by_zone = ({"labelSelector": {"matchLabels": labels}, "topologyKey": key} for key in (HOST, ZONE))
    spread = [
        {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", **by_zone},
        {"maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway", **by_host},
    ]
    constraints: list[Object] = [
        {"topologySpreadConstraints": spread},
        {"affinity": {"podAntiAffinity": {REQUIRED: [by_host]}}},
        {"affinity": {"podAntiAffinity": {PREFERRED: [{"weight": 100, "podAffinityTerm": by_host}]}}},
        {"nodeSelector": {"pool": f"pool{group % 5}"}},
    ]
    cpu, memory = f"{dice.randint(1, 10) * 100}m", f"{dice.randint(1, 16) * 128}Mi"
    return pod(f"p{i}", cpu, memory, labels, **constraints[group % 4])


def foreign(i: int, node_name: str = "") -> Object:
    """A pod of another scheduler, as large as real ones are: about 7 kB of JSON as the server returns it."""
    keys = ("name", "instance", "component", "part-of", "version")
    labels = {f"app.kubernetes.io/{key}": f"svc{i // 20}" for key in keys}
    details: Object = {
        "env": [{"name": f"SETTING_{j}", "value": "some-value"} for j in range(12)],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}},
        "volumeMounts": [{"name": "config", "mountPath": "/c"}],
    }
    containers = [container(name, {"cpu": "50m", "memory": "100Mi"}, **details) for name in ("app", "proxy")]
    volumes = [{"name": "config", "configMap": {"name": "config"}}]
    made = pod(
        f"r{i}", labels=labels, nodeName=node_name, schedulerName="other", containers=containers, volumes=volumes
    )
    made["metadata"]["annotations"] = {f"example.test/note{j}": f"{i:040}" for j in range(5)}
    return made


def full_nodes(count: int) -> Iterator[Object]:
    for i in range(count):
        yield node(f"n{i}", str(VICTIMS_PER_NODE))
    for i in range(count * VICTIMS_PER_NODE):
        yield pod(f"v{i}", "1", "1Gi", {"role": "victim"}, nodeName=f"n{i % count}", priorityClassName="low")


def preemptor(i: int) -> Object:
    """Needs the room of two victims."""
    return pod(f"p{i}", "2", "1Gi", priorityClassName="high")
