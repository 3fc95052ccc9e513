"""What drivers, administrators and the claim controller do to a cluster with devices, between decisions."""

from controlplane import Object
from harness.allocations import Inventory, id_of
from harness.cluster import Cluster
from harness.devices import DRIVER, RESOURCE_API, allocation, claim, claim_names, consumer, results_of
from harness.objects import ZONE, name_of

from .generators.claims import DRIVERS, DeviceWorld
from .generators.devices import FPGA, random_pool
from .generators.dice import ZONES, Dice
from .generators.gated import GatedWorld

LONG_AGO = "2025-01-01T00:00:00Z"
STRANGER = {"resource": "pods", "name": "stranger", "uid": "00000000-0000-0000-0000-000000000001"}


def claims_named_by(cluster: Cluster, pod: Object) -> list[Object]:
    return [cluster.live(claim(name, namespace=pod["metadata"]["namespace"])) for name in claim_names(pod)]


def _set_state(cluster: Cluster, live: Object, wanted: Object | None, holders: list[Object] | None) -> None:
    """An allocation cannot change in place, and a patch would change the spelling of its config."""
    current = live.get("status", {}).get("allocation")
    if current and wanted and (current != wanted or "config" in current["devices"]):
        cluster.set_status(live, allocation=None, reservedFor=None)
    cluster.set_status(live, allocation=wanted, reservedFor=holders)


def put_back(cluster: Cluster, earlier: Object) -> None:
    """Returns a claim to an earlier state."""
    live, status = cluster.live(earlier), earlier.get("status", {})
    if live.get("status", {}) != status:
        _set_state(cluster, live, status.get("allocation"), status.get("reservedFor"))
    if live["metadata"].get("finalizers") != (finalizers := earlier["metadata"].get("finalizers")):
        cluster.set_finalizers(earlier, finalizers)


def discard(cluster: Cluster, live_claim: Object) -> None:
    cluster.api.delete(live_claim)
    if live_claim["metadata"].get("finalizers"):
        cluster.set_finalizers(live_claim, None)


def _nodes(cluster: Cluster) -> list[Object]:
    return cluster.api.items("/api/v1/nodes")


def allocate_beforehand(cluster: Cluster, dice: Dice, wanting: Object) -> None:
    """Gives the claim a free GPU of some node, if it has one. Unless a stranger holds it, it can be taken back."""
    inventory, node = Inventory(cluster.api), dice.choice(_nodes(cluster))
    busy = {id_of(result) for each in inventory.claims.values() for result in results_of(each)}
    holders = dice.maybe(0.6, reservedFor=[STRANGER])
    if free := sorted(held[1:] for held in inventory.offers(node).keys() - busy if held[0] == DRIVER):
        given = {**allocation(free[0], on=name_of(node)), "allocationTimestamp": LONG_AGO}
        cluster.set_status(wanting, allocation=given, **holders)


def _end_a_pod(cluster: Cluster, dice: Dice, _: DeviceWorld) -> None:
    if not (pods := cluster.api.items("/api/v1/pods")):
        return
    cluster.api.delete(ended := dice.choice(pods))
    for each in claims_named_by(cluster, ended):
        if others := [holder for holder in each["status"]["reservedFor"] if holder != consumer(ended)]:
            _set_state(cluster, each, each["status"]["allocation"], others)
        elif name_of(each).startswith(name_of(ended)):
            discard(cluster, each)
        else:
            put_back(cluster, claim(name_of(each), namespace=each["metadata"]["namespace"]))


def _republish(cluster: Cluster, dice: Dice, _: DeviceWorld) -> None:
    """The new devices have the names of the old, so some are busy from the start."""
    name, driver = name_of(dice.choice(_nodes(cluster))), dice.choice([DRIVER, DRIVER, FPGA])
    selection = f"fieldSelector=spec.nodeName%3D{name},spec.driver%3D{driver}"
    old = {name_of(each): each for each in cluster.api.items(f"/apis/{RESOURCE_API}/resourceslices?{selection}")}
    for fresh in random_pool(dice, name, name, driver):
        if old.pop(name_of(fresh), None):
            cluster.api.patch(fresh, {"spec": fresh["spec"]})
        else:
            cluster.add(fresh)
    for each in old.values():
        cluster.api.delete(each)


def _redefine_a_class(cluster: Cluster, dice: Dice, world: DeviceWorld) -> None:
    changed = world.new_class(dice.choice([*DRIVERS, "choice-gpu", "choice-gpu"]), dice)
    cluster.api.patch(changed, {"spec": changed["spec"]})


def _move_a_node(cluster: Cluster, dice: Dice, _: DeviceWorld) -> None:
    labels = {ZONE: dice.choice([*ZONES, None]), "gen": str(dice.randint(1, 9))}
    cluster.api.patch(dice.choice(_nodes(cluster)), {"metadata": {"labels": labels}})


def _change_a_rule(cluster: Cluster, dice: Dice, world: GatedWorld) -> None:
    rule = world.new_rule(f"rule{dice.randrange(3)}", dice)
    if not cluster.api.delete(rule):
        cluster.add(rule)


def change_devices(cluster: Cluster, dice: Dice, world: DeviceWorld) -> None:
    if isinstance(world, GatedWorld) and dice.chance(0.2):
        _change_a_rule(cluster, dice, world)
        return
    dice.choices([_end_a_pod, _republish, _redefine_a_class, _move_a_node], [6, 2, 1, 1])[0](cluster, dice, world)
