"""The harness does what the other tests rely on."""

import http.client
import json
import ssl
from contextlib import closing

import pytest

from controlplane import Api, ApiError
from harness.admission import DEFAULT_CLASS
from harness.cluster import eventually
from harness.objects import name_of, node, pod, priority_class, resource, service
from harness.relay import HANG_UP, answer, failure
from harness.scheduler import Scheduler

WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


def user_of(plane, token):
    return Api(plane.port, plane.server_ca.certificate, token).request("POST", WHO_AM_I, {})["status"]["userInfo"]


def through(relay, method, path, body=None):
    connection = http.client.HTTPConnection("127.0.0.1", relay.server_port, timeout=15)
    connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/json"})
    return connection.getresponse()


def test_a_client_certificate_authenticates(plane):
    tls = ssl.create_default_context(cafile=plane.server_ca.certificate)
    tls.load_cert_chain(*plane.client_ca.issue_client("carrier", ["system:masters"]))
    with closing(http.client.HTTPSConnection("127.0.0.1", plane.port, context=tls)) as connection:
        connection.request("POST", WHO_AM_I, "{}", {"Content-Type": "application/json"})
        user = json.load(connection.getresponse())["status"]["userInfo"]
    assert user["username"] == "carrier"
    assert "system:masters" in user["groups"]


def test_static_and_service_account_tokens_authenticate(plane, cluster):
    cluster.add(resource("v1", "ServiceAccount", "robot", "default"))
    assert user_of(plane, plane.tokens["guest"])["username"] == "guest"
    assert user_of(plane, plane.service_account_token("robot"))["username"] == "system:serviceaccount:default:robot"
    with pytest.raises(ApiError, match="HTTP 401"):
        user_of(plane, "unknown")


def test_emptying_removes_namespaces_and_objects_with_finalizers(cluster):
    held = pod("held", nodeName="n", namespace="team")
    held["metadata"]["finalizers"] = ["example.test/hold"]
    objects = [resource("v1", "Namespace", "team"), node("n"), held, service("web", {"app": "web"})]
    for _ in range(2):
        cluster.add(*objects)
        cluster.empty()
        assert [name_of(obj) for obj in objects if cluster.api.get(obj)] == []


def test_admission_heeds_what_was_added_and_forgets_what_was_removed(cluster):
    disk = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}

    def admitted():
        spec = cluster.add(pod("p"))["spec"]
        storage = cluster.add(resource("v1", "PersistentVolumeClaim", "c", "default", spec=disk))["spec"].get(
            "storageClassName"
        )
        return spec["containers"][0]["resources"].get("requests"), spec["priority"], storage

    for number in range(1, 6):
        limits = [{"type": "Container", "defaultRequest": {"cpu": str(number)}}]
        storage = resource("storage.k8s.io/v1", "StorageClass", f"s{number}", provisioner="example.test/disk")
        storage["metadata"]["annotations"] = {DEFAULT_CLASS: "true"}
        cluster.add(storage, priority_class("usual", number, globalDefault=True))
        cluster.add(resource("v1", "LimitRange", "range", "default", spec={"limits": limits}))
        assert admitted() == ({"cpu": str(number)}, number, f"s{number}")
        cluster.empty()
        assert admitted() == (None, 0, None)
        cluster.empty()


def test_the_relay_refuses_before_the_server_and_falsifies_after_it(cluster, relay):
    relay.refuse = answer(lambda request: request.method == "POST", failure(429, "TooManyRequests", retry_after=1))
    relay.falsify = answer(lambda request: request.method == "POST", HANG_UP)
    assert through(relay, "POST", "/api/v1/nodes", node("n")).getheader("Retry-After") == "1"
    assert not cluster.api.get(node("n"))
    with pytest.raises(ConnectionError):
        through(relay, "POST", "/api/v1/nodes", node("n"))
    assert cluster.api.get(node("n"))


def test_the_relay_streams_and_cuts_watches(cluster, relay):
    version = cluster.add(node("first"))["metadata"]["resourceVersion"]
    watch = through(relay, "GET", f"/api/v1/nodes?watch=1&resourceVersion={version}")
    cluster.add(node("second"))
    assert name_of(json.loads(watch.readline())["object"]) == "second"
    relay.cut_watches("nodes")
    with pytest.raises(http.client.IncompleteRead):
        watch.read()


@pytest.mark.parametrize(
    ("on_sigterm", "complaint"),
    [("exit 3", "status 3"), ("echo ERROR: LeakSanitizer; exit 0", "sanitizer report")],
)
def test_an_unclean_exit_fails_the_test(tmp_path, on_sigterm, complaint):
    script = f"trap '{on_sigterm}' TERM; echo ready; while :; do sleep 0.02; done"
    process = Scheduler(["sh", "-c", script], tmp_path / "log")
    process.logs("ready")
    with pytest.raises(AssertionError, match=complaint):
        process.stop()


def test_the_controller_manager_and_default_scheduler_start_on_demand(cluster):
    template = pod("web", labels={"app": "web"}, schedulerName="default-scheduler")
    spec = {
        "selector": {"matchLabels": {"app": "web"}},
        "template": {"metadata": {"labels": {"app": "web"}}, "spec": template["spec"]},
    }
    cluster.add(node("n"), resource("apps/v1", "Deployment", "web", "default", spec=spec))
    cluster.start_component("kube-controller-manager", "--controllers=deployment,replicaset")
    cluster.start_component("kube-scheduler")
    (replica,) = eventually(lambda: cluster.api.items("/api/v1/pods"), "the Deployment's pod", within=30)
    cluster.lands(replica, "n")
