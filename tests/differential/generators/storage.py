"""Random classes, volumes, claims, capacities and attach limits, and the pod volumes that use them.

Berth differs from kube-scheduler on purpose for three inputs, so none is made: a pod with two claims of the class
whose driver reports capacity, a pod whose own volume is attached with no pod using it, and `matchFields` on a volume.
"""

from controlplane import Object
from harness.objects import HOST, ZONE, expression, name_of, resource

from .dice import NAMESPACES, ZONES, Dice
from .nodes import node_term

STORAGE = "storage.k8s.io/v1"
ZONAL, METERED = "zonal.example.test", "metered.example.test"
DRIVERS = [ZONAL, METERED, "ebs.csi.aws.com", "pd.csi.storage.gke.io"]
BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
CLAIMS = 24
METERED_CLAIMS = range(8)  # No other claim has that class.
FREE_VOLUMES = 16


def _classes(dice: Dice) -> list[Object]:
    def late(name: str, provisioner: str, restricted: float) -> Object:
        terms = dice.some(lambda: {"matchLabelExpressions": [{"key": ZONE, "values": [dice.choice(ZONES)]}]}, 2)
        distinct = [term for i, term in enumerate(terms) if term not in terms[:i]]
        fields = {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}
        return {
            **resource(STORAGE, "StorageClass", name),
            **fields,
            **dice.maybe(restricted, allowedTopologies=distinct),
        }

    return [
        late("local", "kubernetes.io/no-provisioner", 0),
        late("zonal", ZONAL, 0.8),
        late("metered", METERED, 0.2),
        resource(STORAGE, "StorageClass", "instant", provisioner=ZONAL),
        resource(STORAGE, "CSIDriver", METERED, spec={"storageCapacity": True}),
        resource(STORAGE, "CSIDriver", ZONAL, spec={}),
    ]


def random_capacity(dice: Dice, name: str) -> Object:
    made = resource(STORAGE, "CSIStorageCapacity", name, "default", capacity=f"{dice.randint(1, 12)}Gi")
    return {
        **made,
        "storageClassName": dice.choice(["metered", "metered", "metered", "zonal"]),
        **dice.maybe(0.9, nodeTopology={"matchLabels": {ZONE: dice.choice(ZONES)}}),
        **dice.maybe(0.3, maximumVolumeSize=f"{dice.randint(1, 12)}Gi"),
    }


def csi_node(dice: Dice, node: str) -> Object:
    drivers = [
        {"name": driver, "nodeID": node, **dice.maybe(0.8, allocatable={"count": dice.randint(0, 3)})}
        for driver in DRIVERS
        if dice.chance(0.8)
    ]
    return resource(STORAGE, "CSINode", node, spec={"drivers": drivers})


def volume(name: str, size: str = "1Gi", driver: str = ZONAL, **spec: object) -> Object:
    source = {"driver": driver, "volumeHandle": name}
    defaults = {"capacity": {"storage": size}, "accessModes": ["ReadWriteOnce"], "csi": source}
    return resource("v1", "PersistentVolume", name, spec={**defaults, **spec})


def _random_volume(dice: Dice, name: str, size: str, nodes: list[str]) -> Object:
    made = volume(name, size, dice.choice([ZONAL, METERED]))
    if dice.chance(0.6):
        on_hosts = {"matchExpressions": [expression(HOST, "In", *dice.sample(nodes, 2))]}
        made["spec"]["nodeAffinity"] = {"required": {"nodeSelectorTerms": [dice.choice([on_hosts, node_term(dice)])]}}
    made["metadata"]["labels"] = {"grade": dice.choice(["fast", "slow"])}
    if dice.chance(0.3):
        made["metadata"]["labels"][dice.choice([ZONE, BETA_ZONE])] = "__".join(dice.sample(ZONES, dice.randint(1, 2)))
    return made


def _free_volume(dice: Dice, number: int, nodes: list[str]) -> Object:
    """Sizes are distinct, since kube-scheduler breaks a tie between volumes at random."""
    made = _random_volume(dice, f"free{number}", f"{dice.randint(1, 12) * 1024 + number}Mi", nodes)
    made["spec"].update(
        storageClassName=dice.choice(["local", "local", "local", "zonal"]),
        accessModes=dice.choice([["ReadWriteOnce"], ["ReadWriteOnce", "ReadWriteMany"], ["ReadWriteOncePod"]]),
        **dice.maybe(0.1, volumeMode="Block"),
        **dice.maybe(0.15, claimRef={"namespace": "default", "name": f"c{number}"}),
    )
    return {**made, **dice.maybe(0.9, status={"phase": "Available"})}


def claim_spec(dice: Dice, may_be_metered: bool) -> Object:
    weights = [8, 8, 48 if may_be_metered else 0, 1, 1]
    return {
        "storageClassName": dice.choices(["local", "zonal", "metered", "instant", "absent"], weights)[0],
        "accessModes": dice.choices(["ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod"], [7, 1, 2]),
        "resources": {"requests": {"storage": f"{dice.randint(1, 8)}Gi"}},
        **dice.maybe(0.05, volumeMode="Block"),
        **dice.maybe(0.15, selector={"matchLabels": {"grade": "fast"}}),
    }


def bind(claim: Object, to: Object) -> None:
    claim["spec"]["volumeName"] = name_of(to)
    claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    to["spec"]["claimRef"] = {"namespace": claim["metadata"]["namespace"], "name": name_of(claim)}


def _claim(dice: Dice, number: int, namespace: str, nodes: list[str]) -> list[Object]:
    """A claim in any state, with its volume if it has one, and perhaps another volume that is left attached."""
    name = f"c{number}"
    claim = resource("v1", "PersistentVolumeClaim", name, namespace, spec=claim_spec(dice, number in METERED_CLAIMS))
    states = {"unbound": 45, "promised": 5, "terminating": 2, "bound": 35, "attached": 10, "dangling": 2, "lost": 1}
    state = dice.choices(list(states), list(states.values()))[0]
    if state == "promised":
        claim["metadata"]["annotations"] = {"volume.kubernetes.io/selected-node": dice.choice(nodes)}
    if state == "terminating":
        claim["metadata"].update(finalizers=["example.test/hold"], deletionGracePeriodSeconds=0)
    if state in ("unbound", "promised", "terminating"):
        return [claim]
    own = _random_volume(dice, f"{namespace}-{name}", "8Gi", nodes)
    bind(claim, own)
    if state == "attached":
        left = volume(f"{name_of(own)}-left", driver=own["spec"]["csi"]["driver"])
        spec = {"attacher": left["spec"]["csi"]["driver"], "source": {"persistentVolumeName": name_of(left)}}
        attachment = resource(STORAGE, "VolumeAttachment", name_of(left), spec={**spec, "nodeName": dice.choice(nodes)})
        return [claim, own, left, attachment]
    if state == "lost":
        claim["status"] = {"phase": "Lost"}
    return [claim, own] if state == "bound" else [claim]


def random_storage(dice: Dice, nodes: list[str]) -> list[Object]:
    objects = _classes(dice)
    objects += [random_capacity(dice, f"capacity{i}") for i in range(dice.randint(2, 6))]
    objects += [csi_node(dice, node) for node in nodes if dice.chance(0.8)]
    objects += [_free_volume(dice, number, nodes) for number in range(FREE_VOLUMES)]
    for namespace in NAMESPACES:
        for number in range(CLAIMS):
            objects += _claim(dice, number, namespace, nodes)
    return objects


def inline_disk(dice: Dice) -> Object:
    disk, read_only = dice.choice(["one", "two"]), {"readOnly": dice.chance(0.4)}
    monitors = dice.sample(["m0:6789", "m1:6789", "m2:6789"], dice.randint(1, 2))
    sources: list[Object] = [
        {"gcePersistentDisk": {"pdName": disk, **read_only}},
        {"awsElasticBlockStore": {"volumeID": f"vol-{disk}", **read_only}},
        {"iscsi": {"targetPortal": "portal:3260", "iqn": f"iqn.2001-04.test.example:{disk}", "lun": 0, **read_only}},
        {"rbd": {"monitors": monitors, "image": disk, **read_only}},
    ]
    return dice.choice(sources)


def pod_volumes(dice: Dice) -> list[Object]:
    def source(claim_number: int) -> Object:
        if dice.chance(0.2):
            return inline_disk(dice)
        if dice.chance(0.12):
            return {"ephemeral": {"volumeClaimTemplate": {"spec": claim_spec(dice, claim_number in METERED_CLAIMS)}}}
        return {"persistentVolumeClaim": {"claimName": f"c{claim_number}"}}

    numbers = dice.sample(range(CLAIMS + 1), dice.choice([1, 1, 1, 2, 2, 3]))  # The last claim does not exist.
    surplus = [number for number in numbers if number in METERED_CLAIMS][1:]
    numbers = [number for number in numbers if number not in surplus]
    return [{"name": f"v{i}", **source(number)} for i, number in enumerate(numbers)]
