"""Stores objects in a real API server and saves its three encodings of each beside this file.

From the project's root: PYTHONPATH=deploy:tests python3 tests/unit/api/encodings/capture.py
"""

import json
from contextlib import closing
from pathlib import Path

from controlplane import ControlPlane, Object, path_of
from harness import devices
from harness.gates import SERVER_FLAGS
from harness.objects import adopt, namespace

MEDIA_TYPES = {"pb": "application/vnd.kubernetes.protobuf", "json": "application/json", "yaml": "application/yaml"}
LABELS = {"app": "web", "enabled": "yes", "build": "0123", "empty": ""}

PRIORITY_CLASS = {
    "apiVersion": "scheduling.k8s.io/v1",
    "kind": "PriorityClass",
    "metadata": {"name": "patient"},
    "value": -5,
    "globalDefault": True,
    "preemptionPolicy": "Never",
}
NODE = {
    "apiVersion": "v1",
    "kind": "Node",
    "metadata": {"name": "n1", "labels": LABELS},
    "spec": {
        "unschedulable": True,
        "taints": [{"key": "gpu", "effect": "NoSchedule"}, {"key": "team", "value": "a", "effect": "NoExecute"}],
    },
    "status": {
        "allocatable": {"cpu": "3.5", "memory": "1.5Gi", "pods": "110", "example.com/gpu": "2"},
        "images": [{"names": ["web:1", "web@sha256:0"], "sizeBytes": 5_000_000_000}],
    },
}
ZONE_TERM = {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a", "b"]}]}
NAME_TERM = {"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["n2"]}]}
OWNER = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": True}
PORTS = [{"containerPort": 80, "hostPort": 8080, "hostIP": "10.0.0.1"}, {"containerPort": 81, "hostPort": 8081}]
POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "web-0", "namespace": "default", "labels": LABELS, "ownerReferences": [OWNER]},
    "spec": {
        "schedulerName": "berth",
        "priorityClassName": "patient",
        "nodeSelector": {"os": "linux", "disk": "ssd"},
        "schedulingGates": [{"name": "example.com/wait"}],
        "tolerations": [{"key": "gpu", "operator": "Exists"}, {"key": "team", "value": "a", "effect": "NoExecute"}],
        "affinity": {
            "nodeAffinity": {
                "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [ZONE_TERM, NAME_TERM]},
                "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 7, "preference": ZONE_TERM}],
            }
        },
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
        "resourceClaims": [
            {"name": "shared", "resourceClaimName": "gpus"},
            {"name": "own", "resourceClaimTemplateName": "one-gpu"},
            {"name": "needless", "resourceClaimTemplateName": "one-gpu"},
        ],
        "initContainers": [
            {"name": "proxy", "image": "proxy", "restartPolicy": "Always", "resources": {"requests": {"cpu": "0.25"}}}
        ],
        "containers": [
            {
                "name": "web",
                "image": "web:1",
                "ports": PORTS,
                "env": [{"name": "GREETING", "value": "<ol\u00e1> \U0001f600\n"}],
                "resources": {"limits": {"cpu": "1", "memory": "1e9", "example.com/gpu": "1"}},
            }
        ],
    },
    "status": {
        "resourceClaimStatuses": [{"name": "own", "resourceClaimName": "web-0-own"}, {"name": "needless"}],
        "extendedResourceClaimStatus": {
            "resourceClaimName": "web-0-extended",
            "requestMappings": [{"containerName": "web", "resourceName": "example.com/gpu", "requestName": "first"}],
        },
    },
}

# Between them, the objects below set every field that Berth reads of their kinds.
HOT = {"key": "hot", "value": "very", "effect": "NoExecute"}
TOLERANT = {"tolerations": [{**HOT, "operator": "Equal", "tolerationSeconds": 60}]}
POLICIES = {
    "memory": {"value": "8Gi", "requestPolicy": {"default": "1Gi", "validValues": ["1Gi", "4Gi"]}},
    "cores": {"value": "9", "requestPolicy": {"default": "3", "validRange": {"min": "1", "max": "7", "step": "2"}}},
}
ATTRIBUTES = {"cores": -4, "ecc": True, "model": "0123", "other.example.test/firmware": devices.Version("1.2.3")}
DEVICES = [
    devices.device("plain", ATTRIBUTES, {"memory": "80Gi"}),
    {"name": "tainted", "taints": [HOT]},
    {"name": "part", "consumesCounters": [{"counterSet": "card", "counters": {"cores": {"value": "1"}}}]},
    {"name": "late", "bindingConditions": ["Attached"], "bindingFailureConditions": ["Failed"]},
    {"name": "tied", "bindsToNode": True},
    {"name": "shared", "allowMultipleAllocations": True, "capacity": POLICIES},
]
SLICE = devices.resource_slice("local", DEVICES, "n1", "pool", generation=7, slices=2)
SLICE["spec"]["sharedCounters"] = [{"name": "card", "counters": {"cores": {"value": "4"}}}]
CONFIG = devices.opaque({"sharing": {"slices": [1, 2]}}, ["some"])
CLASS = devices.device_class("gpu", 'device.driver != ""', config=[devices.opaque({"mode": "fast"})])
CLASS["spec"]["extendedResourceName"] = "example.com/gpu"
RULE = devices.taint_rule("hot", HOT, deviceClassName="gpu", driver=devices.DRIVER, pool="pool", device="plain")
RULE["spec"]["deviceSelector"]["selectors"] = CLASS["spec"]["selectors"]
OWN_NODES = [
    {"name": "local", "nodeName": "n1"},
    {"name": "selected", "nodeSelector": {"nodeSelectorTerms": [ZONE_TERM]}},
    {"name": "everywhere", "allNodes": True},
]
SOME = devices.first_available(
    "some", devices.alternative("two", "true", count=2), devices.alternative("all", count=devices.ALL)
)
WATCH = devices.exactly("watch", "1 < 2", count=3, admin=True)
CLAIM = devices.claim("gpus", SOME, WATCH, constraints=[devices.same("model", "some/two")], config=[CONFIG])
adopt(CLAIM, {**POD, "metadata": {"name": "web-0", "uid": "1"}})["metadata"]["finalizers"] = [devices.FINALIZER]
ALLOCATION = devices.allocation(("pool", "plain"), on="n1", request="watch")
ALLOCATION["devices"]["results"][0]["adminAccess"] = True
SHARED = {
    "driver": devices.DRIVER,
    "pool": "pool",
    "device": "shared",
    "shareID": "0a1b2c3d-0000-4000-8000-0123456789ab",
}
CONDITIONS = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Failed"]}
ALLOCATION["devices"]["results"].append(
    {"request": "some/two", "consumedCapacity": {"memory": "4Gi"}, **SHARED, **TOLERANT, **CONDITIONS}
)
ALLOCATION["allocationTimestamp"] = NOON = "2026-01-01T12:00:00Z"
ATTACHED = {"type": "Attached", "status": "True", "reason": "Done", "message": "ready", "observedGeneration": 1}
ALLOCATION["devices"]["config"] = [{"source": "FromClaim", **CONFIG}]
CLAIM["status"] = {"allocation": ALLOCATION, "reservedFor": [{"resource": "pods", "name": "web-0", "uid": "1"}]}
CLAIM["status"]["devices"] = [{**SHARED, "conditions": [{**ATTACHED, "lastTransitionTime": NOON}]}]
SHARE = {"capacity": {"requests": {"memory": "1Gi"}}, **TOLERANT}
TEMPLATE = devices.claim_template(
    "one-gpu",
    {"name": "exact", "exactly": {"deviceClassName": "gpu", **SHARE}},
    devices.first_available("either", {**devices.alternative("share"), **SHARE}),
    constraints=[{"distinctAttribute": "gpu.example.test/model"}],
)
EXAMPLES = {
    **{each["kind"]: each for each in (PRIORITY_CLASS, NODE, POD, SLICE, CLASS, CLAIM, TEMPLATE, RULE)},
    "ResourceSlice-per-device": devices.resource_slice("per-device", OWN_NODES, perDeviceNodeSelection=True),
    "ResourceSlice-selected": devices.resource_slice("selected", [], ZONE_TERM),
    "ResourceSlice-everywhere": devices.resource_slice("everywhere", []),
}


def capture(plane: ControlPlane, name: str, obj: Object) -> None:
    # Protobuf has opaque parameters as they were sent, and kubectl spells them as the server's JSON does.
    plane.kubectl("create", "-f", plane.write_file("object.json", json.dumps(obj)))
    if "status" in obj:
        plane.api.patch(obj, {"status": obj["status"]}, "status")
    plane.api.patch(obj, {"metadata": {"managedFields": [{}]}})  # They would double the size.
    for suffix, media_type in MEDIA_TYPES.items():
        headers = {"Accept": media_type, "Authorization": f"Bearer {plane.tokens['admin']}"}
        with closing(plane.api.connect()) as connection:
            connection.request("GET", path_of(obj), headers=headers)
            Path(__file__).with_name(f"{name}.{suffix}").write_bytes(connection.getresponse().read())


if __name__ == "__main__":
    with ControlPlane(apiserver_flags=SERVER_FLAGS) as started:
        started.api.patch(namespace("default"), {"metadata": {"labels": devices.ADMIN_LABELS}})
        for title, example in EXAMPLES.items():
            capture(started, title, example)
