"""Volumes on the real API server, and the hand-over to the real controllers."""

from pathlib import Path

from harness.cluster import eventually
from harness.objects import HOST, ZONE, expression, node, pod, resource

ROOT = Path(__file__).resolve().parents[2]
STORAGE = "storage.k8s.io/v1"
DRIVER = "disks.example.test"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
CLAIMS = "/api/v1/namespaces/default/persistentvolumeclaims"
CLAIM_SPEC = {
    "storageClassName": "late",
    "accessModes": ["ReadWriteOnce"],
    "resources": {"requests": {"storage": "1Gi"}},
}


def late_class(name, provisioner):
    return resource(STORAGE, "StorageClass", name, provisioner=provisioner, volumeBindingMode="WaitForFirstConsumer")


def claim(name, **spec):
    return resource("v1", "PersistentVolumeClaim", name, "default", spec={**CLAIM_SPEC, **spec})


def volume(name, size="1Gi", on=None, labels=None, **spec):
    base = {"storageClassName": "late", "accessModes": ["ReadWriteOnce"], "capacity": {"storage": size}}
    if on:
        base["nodeAffinity"] = {"required": {"nodeSelectorTerms": [{"matchExpressions": [expression(HOST, "In", on)]}]}}
    made = resource(
        "v1", "PersistentVolume", name, spec={**base, "csi": {"driver": DRIVER, "volumeHandle": name}, **spec}
    )
    made["metadata"]["labels"] = labels or {}
    return made


def bound_claim(name, volume_name):
    made = claim(name, volumeName=volume_name)
    made["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return made


def user_of(claim_name, name=None):
    return pod(
        name or f"uses-{claim_name}", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": claim_name}}]
    )


def start_controllers(cluster, *names):
    cluster.start_component("kube-controller-manager", f"--controllers={','.join(['persistentvolume-binder', *names])}")


def selected_node(cluster, obj):
    return cluster.live(obj)["metadata"].get("annotations", {}).get(SELECTED_NODE)


def test_a_pod_waits_for_its_claim_and_then_follows_its_volume(cluster, berth):
    cluster.add(node("east", labels={ZONE: "east"}), node("west", "1", labels={ZONE: "west"}))
    berth.start()
    zonal, local = user_of("zonal"), user_of("local")
    cluster.add(zonal, local)
    cluster.waits(zonal, 'persistentvolumeclaim "zonal" not found')
    cluster.add(volume("z", labels={ZONE: "north__west"}), volume("l", on="west"))
    cluster.add(bound_claim("zonal", "z"), bound_claim("local", "l"))
    cluster.lands(zonal, "west")
    cluster.lands(local, "west")


def test_a_node_takes_no_more_volumes_than_its_driver_allows(cluster, berth):
    drivers = [{"name": DRIVER, "nodeID": "n", "allocatable": {"count": 1}}]
    cluster.add(node("n"), resource(STORAGE, "CSINode", "n", spec={"drivers": drivers}))
    cluster.add(volume("left"), volume("new"), bound_claim("data", "new"))
    attached = {"attacher": DRIVER, "nodeName": "n", "source": {"persistentVolumeName": "left"}}
    attachment = cluster.add(resource(STORAGE, "VolumeAttachment", "left", spec=attached))
    berth.start()
    user = cluster.add(user_of("data"))
    cluster.waits(user, "1 node(s) exceed max volume count")
    cluster.api.delete(attachment)
    cluster.lands(user, "n")


def test_inline_disks_are_not_shared_on_a_node(cluster, berth):
    disks = {
        "gcePersistentDisk": {"pdName": "d"},
        "awsElasticBlockStore": {"volumeID": "vol-1"},
        "iscsi": {"targetPortal": "192.0.2.1", "iqn": "iqn.2001-04.test.example:d", "lun": 0},
        "rbd": {"monitors": ["192.0.2.1"], "image": "d"},
    }
    volumes = [{"name": kind.lower(), kind: disk} for kind, disk in disks.items()]
    cluster.add(node("n"), pod("holder", nodeName="n", volumes=volumes))
    berth.start()
    for each in volumes:
        cluster.waits(cluster.add(pod(each["name"], volumes=[each])), "1 node(s) had no available disk")


def test_the_controller_completes_static_and_provisioned_bindings(cluster, berth):
    cluster.add(node("a"), node("b"), volume("large", "9Gi", on="b"), volume("snug", "2Gi", on="b"))
    cluster.add(late_class("late", "kubernetes.io/no-provisioner"), late_class("to-order", DRIVER))
    cluster.add(resource(STORAGE, "CSIDriver", DRIVER, spec={"storageCapacity": True}))
    static, dynamic = claim("static"), claim("dynamic", storageClassName="to-order")
    cluster.add(static, dynamic)
    start_controllers(cluster, "ephemeral-volume")
    eventually(  # Before the start, or the scheduler might know only one of them to be free.
        lambda: all(cluster.live(volume(name))["status"]["phase"] == "Available" for name in ("large", "snug")),
        "free volumes",
        40,
    )
    berth.start()

    slow = cluster.add(user_of("dynamic"))
    cluster.waits(slow, "2 node(s) did not have enough free storage")
    room = {"storageClassName": "to-order", "nodeTopology": {"matchLabels": {HOST: "a"}}, "capacity": "1Ti"}
    cluster.add(resource(STORAGE, "CSIStorageCapacity", "room", "default", **room))
    assert eventually(lambda: selected_node(cluster, dynamic), "the claim to be told its node") == "a"

    cluster.lands(cluster.add(user_of("static")), "b", within=40)
    assert cluster.live(static)["spec"]["volumeName"] == "snug"
    scratch = [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": CLAIM_SPEC}}}]
    cluster.lands(cluster.add(pod("job", volumes=scratch)), "b", within=40)
    assert cluster.live(claim("job-scratch"))["spec"]["volumeName"] == "large"

    assert not cluster.host(slow)
    reference = {"namespace": "default", "name": "dynamic", "uid": cluster.live(dynamic)["metadata"]["uid"]}
    cluster.add(volume("made", on="a", storageClassName="to-order", claimRef=reference))
    cluster.lands(slow, "a", within=40)


def test_the_example_stateful_set_gets_a_volume_for_each_pod(cluster, berth):
    example = ROOT / "manifests/statefulset.yaml"
    cluster.add(node("a"), node("b"))
    cluster.plane.kubectl("apply", "-f", example)
    try:
        start_controllers(cluster, "statefulset")
        berth.start()
        for replica in (pod("store-0"), pod("store-1")):
            eventually(lambda replica=replica: cluster.api.get(replica), "the controller to create the pod", 40)
            cluster.lands(replica, within=40)
        volumes = {each["spec"]["volumeName"] for each in cluster.api.items(CLAIMS)}
        assert volumes == {"berth-example-1", "berth-example-2"}
    finally:
        cluster.plane.kubectl("delete", "--wait=false", "-f", example)
