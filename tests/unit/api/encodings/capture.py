"""Stores objects in a real API server and saves its three encodings of each beside this file.

From the project's root: PYTHONPATH=deploy python3 tests/unit/api/encodings/capture.py
"""

from contextlib import closing
from pathlib import Path

from controlplane import ControlPlane, Object, path_of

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
}


def capture(plane: ControlPlane, obj: Object) -> None:
    plane.api.create(obj)
    plane.api.patch(obj, {"metadata": {"managedFields": [{}]}})  # They would double the size.
    for suffix, media_type in MEDIA_TYPES.items():
        headers = {"Accept": media_type, "Authorization": f"Bearer {plane.tokens['admin']}"}
        with closing(plane.api.connect()) as connection:
            connection.request("GET", path_of(obj), headers=headers)
            Path(__file__).with_name(f"{obj['kind']}.{suffix}").write_bytes(connection.getresponse().read())


if __name__ == "__main__":
    with ControlPlane() as started:
        for example in (PRIORITY_CLASS, NODE, POD):
            capture(started, example)
