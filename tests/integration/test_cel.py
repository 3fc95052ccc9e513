"""Holds the tables that Berth's CEL evaluator is unit-tested by to the verdicts of the real binaries."""

from pathlib import Path

import pytest

from controlplane import ApiError, condition_of
from harness.cluster import eventually
from harness.objects import name_of, node, pod, resource
from harness.scheduler import Schedulers

pytestmark = pytest.mark.since(34)

API = "resource.k8s.io/v1"
NAMESPACE = "selectors"
CLAIMS = f"/apis/{API}/namespaces/{NAMESPACE}/resourceclaims"
TABLES = sorted((Path(__file__).parents[1] / "unit" / "cel" / "cases").glob("*.txt"))
SHORTHAND = {"@A": "device.attributes['gpu.example.com']", "@C": "device.capacity['gpu.example.com']", "@N": "\n"}
DEVICE = {  # As in tests/unit/cel/sample_device.h.
    "name": "gpu-0",
    "attributes": {
        "model": {"string": "A100"},
        "cores": {"int": 108},
        "healthy": {"bool": True},
        "firmware": {"version": "1.2.3-rc.1+b7"},
        "bus/root": {"string": "pci0"},
    },
    "capacity": {"memory": {"value": "80Gi"}, "bus/share": {"value": "1500m"}},
}


def read_rows():
    """By a name for its claim and pod: each row's verdict and expression."""
    rows = {}
    for table in TABLES:
        for number, line in enumerate(table.read_text(encoding="utf-8").split("\n"), 1):
            if line and not line.startswith("#"):
                verdict, _, expression = line.partition(" => ")[0].partition(" ")
                for short, long in SHORTHAND.items():
                    expression = expression.replace(short, long)
                rows[f"{table.stem}-{number}"] = (verdict, expression)
    return rows


def claim(name, expression):
    """With admin access, so that all claims can have the one device."""
    exactly = {"deviceClassName": "any", "adminAccess": True, "selectors": [{"cel": {"expression": expression}}]}
    return resource(
        API, "ResourceClaim", name, NAMESPACE, spec={"devices": {"requests": [{"name": "a", "exactly": exactly}]}}
    )


def verdict_on(live):
    condition = condition_of(live)
    if condition["status"] == "True":
        return "true", ""
    message = condition["message"]
    return "error" if "CEL runtime error" in message else "false" if "cannot allocate all" in message else "?", message


def publish_device(cluster):
    namespace = resource("v1", "Namespace", NAMESPACE)
    namespace["metadata"]["labels"] = {"resource.kubernetes.io/admin-access": "true"}
    pool = {"name": "pool", "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": "gpu.example.com", "nodeName": "host", "pool": pool, "devices": [DEVICE]}
    cluster.add(namespace, node("host", extra={"pods": "5000"}))
    cluster.add(resource(API, "DeviceClass", "any", spec={}), resource(API, "ResourceSlice", "slice", spec=spec))


@pytest.fixture
def kube_scheduler(cluster):
    schedulers = Schedulers(cluster.plane, None)
    yield schedulers
    schedulers.stop_all()
    cluster.api.request("DELETE", CLAIMS)
    for left in cluster.api.items(CLAIMS):
        cluster.api.patch(left, {"metadata": {"finalizers": None}})


def test_the_tables_say_what_kubernetes_does(cluster, kube_scheduler):
    publish_device(cluster)
    rows, found, pods = read_rows(), {}, []
    for name, (verdict, expression) in rows.items():
        try:
            cluster.api.create(claim(name, expression))
        except ApiError as error:
            found[name] = ("invalid" if "Invalid value" in str(error) else "?", str(error).partition("expression: ")[2])
            continue
        if verdict == "unsupported":
            found[name] = (verdict, "")
        else:
            pods.append(pod(name, namespace=NAMESPACE, resourceClaims=[{"name": "a", "resourceClaimName": name}]))
    cluster.api.create_all(pods)
    kube_scheduler.start(podInitialBackoffSeconds=600, podMaxBackoffSeconds=600)

    def judged():
        live = cluster.api.items(f"/api/v1/namespaces/{NAMESPACE}/pods")
        return all(map(condition_of, live)) and live

    found |= {name_of(live): verdict_on(live) for live in eventually(judged, "all verdicts", within=90, step=0.5)}
    wrong = [f"{name}: {rows[name]}, but {found[name]}" for name in rows if found[name][0] != rows[name][0]]
    assert not wrong, "\n".join(wrong)
