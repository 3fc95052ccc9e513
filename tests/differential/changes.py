"""Random changes to a running cluster, between decisions."""

from collections.abc import Callable

from controlplane import Object
from harness.cluster import Cluster
from harness.objects import ZONE, name_of, namespace

from .generators.dice import APPS, DISKS, ZONES, Dice
from .generators.nodes import CPUS, random_node, random_taints
from .generators.owners import random_service
from .generators.storage import csi_node, random_capacity

Change = Callable[[Cluster, Dice, Object], object]


def _resize(cluster: Cluster, dice: Dice, pod: Object) -> None:
    """Leaves the first container's wish and its grant apart, as in the middle of an in-place resize."""
    first = pod["spec"]["containers"][0]
    requests = first["resources"].get("requests", {})
    if requests.get("cpu", "0") != "0":  # Otherwise its QoS class might change, which the API forbids.
        wish = {"name": first["name"], "resources": {"requests": {"cpu": dice.choice(["100m", "1500m", "3"])}}}
        cluster.api.patch(pod, {"spec": {"containers": [wish]}}, "resize", strategic=True)
    pending = {"type": "PodResizePending", "status": "True", "reason": dice.choice(["Infeasible", "Deferred"])}
    cluster.grant(pod, {**requests, "cpu": dice.choice(["200m", "2"])}, **dice.maybe(0.5, conditions=[pending]))


def _relabel(cluster: Cluster, obj: Object, labels: Object) -> None:
    cluster.api.patch(obj, {"metadata": {"labels": labels}})


def _replace(cluster: Cluster, obj: Object) -> None:
    cluster.api.delete(obj)
    cluster.add(obj)


def _replace_node(cluster: Cluster, dice: Dice, node: Object) -> None:
    """Nodes with images stay, because kube-scheduler's count of the nodes that hold an image would lag."""
    if not node["status"].get("images"):
        cluster.api.delete(node)
    if dice.chance(0.7):
        name = dice.choice([name_of(node), f"late{dice.getrandbits(32)}"])
        if not cluster.api.get(fresh := random_node(dice, name, with_images=False)):
            cluster.add(fresh)


OF_PODS: list[Change] = [
    _resize,
    _resize,
    lambda cluster, _, pod: cluster.terminate(pod, 3600),
    lambda cluster, _, pod: cluster.terminate(pod, 3600),
    lambda cluster, _, pod: cluster.api.delete(pod),
    lambda cluster, _, pod: cluster.set_status(pod, phase="Succeeded"),
    lambda cluster, dice, pod: _relabel(cluster, pod, {"app": dice.choice(APPS)}),
]
OF_NODES: list[Change] = [
    _replace_node,
    lambda cluster, dice, node: _relabel(cluster, node, {ZONE: dice.choice([*ZONES, None])}),
    lambda cluster, dice, node: _relabel(cluster, node, {"disk": dice.choice(DISKS), "gen": str(dice.randint(1, 9))}),
    lambda cluster, dice, node: cluster.api.patch(node, {"spec": {"taints": random_taints(dice)}}),
    lambda cluster, dice, node: cluster.api.patch(node, {"spec": {"unschedulable": dice.chance(0.5)}}),
    lambda cluster, dice, node: cluster.set_status(node, allocatable={"cpu": dice.choice(CPUS)}),
    lambda cluster, dice, node: _replace(cluster, csi_node(dice, name_of(node))),
]
OF_OTHERS: list[Callable[[Cluster, Dice], object]] = [
    lambda cluster, dice: _relabel(cluster, namespace("team"), {"tier": dice.choice(["team", "other", None])}),
    lambda cluster, dice: _replace(cluster, random_service(dice, f"s{dice.randrange(3)}")),
    lambda cluster, dice: _replace(cluster, random_capacity(dice, f"capacity{dice.randrange(6)}")),
]


def change_something(cluster: Cluster, dice: Dice) -> None:
    kind = dice.choices(["pods", "nodes", "others"], [5, 4, 2])[0]
    if kind == "others":
        dice.choice(OF_OTHERS)(cluster, dice)
    elif targets := cluster.api.items(f"/api/v1/{kind}"):
        dice.choice(OF_PODS if kind == "pods" else OF_NODES)(cluster, dice, dice.choice(targets))
