"""The HTTPS server: what it answers, and to whom."""

import base64
import json
import shutil
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from controlplane import Authority, free_port
from harness.cluster import PATIENCE, eventually
from harness.relay import HANG_UP, Reply, failure
from harness.scheduler import Schedulers
from harness.serving import Served, promtool_complaints

pytestmark = pytest.mark.berth_only

RBAC = "rbac.authorization.k8s.io"
AUTHENTICATION_MAP = "extension-apiserver-authentication"


def account_token(cluster, name):
    cluster.add({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": "default"}})
    return cluster.plane.service_account_token(name)


@pytest.fixture
def scraper(cluster):
    """The token of a service account that may get /metrics, as may the group `scrapers`."""
    name = f"scrape-{uuid.uuid4()}"  # The authorizer may still hold the last test's role.
    head = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": name}}
    subjects = [
        {"kind": "ServiceAccount", "name": "scraper", "namespace": "default"},
        {"kind": "Group", "name": "scrapers"},
    ]
    cluster.add(
        {**head, "kind": "ClusterRole", "rules": [{"nonResourceURLs": ["/metrics"], "verbs": ["get"]}]},
        {
            **head,
            "kind": "ClusterRoleBinding",
            "roleRef": {"kind": "ClusterRole", "name": name},
            "subjects": subjects,
        },
    )
    return account_token(cluster, "scraper")


@pytest.fixture
def upstream(plane):
    schedulers = Schedulers(plane, None)
    yield schedulers
    schedulers.stop_all()


def delegate_to(kubeconfig):
    return f"--authentication-kubeconfig={kubeconfig}", f"--authorization-kubeconfig={kubeconfig}"


def reviews_in(relay, plural="reviews"):
    return [request for request in relay.seen if request.path.endswith(plural)]


def gist(answer):
    if answer.content_type == "application/json" and answer.status != 200:
        return answer.status, {key: value for key, value in json.loads(answer.text).items() if key != "details"}
    return answer


@pytest.mark.parametrize("elects", [False, True])
@pytest.mark.since(31)  # kube-scheduler 1.29 has no /readyz.
def test_health_reads_as_kube_schedulers(berth, upstream, plane, elects):
    election = {"leaderElect": elects, "resourceNamespace": "default"}
    servers = [
        Served(schedulers, *delegate_to(plane.kubeconfig), leaderElection={**election, "resourceName": name})
        for name, schedulers in (("ours", berth), ("theirs", upstream))
    ]
    for server in servers:
        eventually(lambda server=server: server.get("/readyz").status == 200, "readiness")
    ends = [
        "",
        "?verbose",
        "?verbose=1&exclude=shutdown&exclude=ping",
        "?verbose&exclude=a%20b",
        "?exclude=x",
        "/",
        "z",
    ]
    ends += ["/ping", "/shutdown", "/leaderElection", "/sched-handler-sync", "/other"]
    paths = [root + end for root in ("/healthz", "/livez", "/readyz") for end in ends]
    ours, theirs = ({path: server.get(path, plane.tokens["admin"]) for path in paths} for server in servers)
    assert ours == theirs


def test_access_is_granted_and_refused_as_by_kube_scheduler(berth, upstream, cluster, plane, scraper, tmp_path):
    ours, theirs = Served(berth), Served(upstream, *delegate_to(plane.kubeconfig))
    member = plane.client_ca.issue_client("member", ["others", "scrapers"])
    forged = Authority(tmp_path, "client-ca").issue_client("root", ["system:masters"])
    eventually(
        lambda: all(server.get("/metrics", identity=member).status == 200 for server in (ours, theirs)),
        "the cluster's authority to be known",
    )
    cases = [
        (403, "/metrics", {}),
        (403, "/configz", {}),
        (403, "/healthz/../metrics", {}),
        (401, "/metrics", {"token": "wrong"}),
        (401, "/metrics", {"token": 'a"\\b'}),
        (403, "/metrics", {"token": account_token(cluster, "idler")}),
        (200, "/metrics", {"token": scraper}),
        (403, "/configz", {"token": scraper}),
        (200, "/configz", {"token": plane.tokens["admin"]}),
        (404, "/nothing", {"token": plane.tokens["admin"]}),
        (200, "/metrics", {"identity": member}),
        (403, "/configz", {"identity": member}),
        (200, "/configz", {"identity": plane.client_ca.issue_client("root", ["system:masters"])}),
        (401, "/metrics", {"identity": forged}),
        (401, "/metrics", {"identity": plane.client_ca.issue_server("DNS:localhost")}),
        (200, "/metrics", {"identity": forged, "token": scraper}),
    ]
    for status, path, credentials in cases:
        answer, reference = ours.get(path, **credentials), theirs.get(path, **credentials)
        assert (answer.status, reference.status) == (status, status), (path, credentials)
        if status != 200:
            assert gist(answer) == gist(reference)


def test_it_is_not_ready_until_synced(berth, relay):
    relay.refuse = lambda request: failure(503, "ServiceUnavailable") if request.path.endswith("/nodes") else None
    server = Served(berth, kubeconfig=relay.kubeconfig)
    answer = server.get("/readyz")
    assert (answer.status, "[-]sched-handler-sync failed: reason withheld\n" in answer.text) == (500, True)
    assert server.get("/readyz?exclude=sched-handler-sync").status == server.get("/healthz").status == 200
    relay.refuse = lambda _: None
    eventually(lambda: server.get("/readyz").text == "ok", "readiness")


def test_open_paths_replace_the_defaults_and_metrics_pass_promtool(berth):
    server = Served(berth, "--authorization-always-allow-paths=/metrics,/readyz/*")
    assert [server.get(path).status for path in ("/readyz/shutdown", "/configz", "/metricsx")] == [200, 403, 403]
    eventually(lambda: server.get("/readyz/sched-handler-sync").status == 200, "readiness")
    metrics = server.get("/metrics")
    assert metrics.content_type.startswith("text/plain; version=0.0.4")
    assert "scheduler_pending_pods" in metrics.text
    assert promtool_complaints(metrics.text) == ""


def test_configz_holds_no_key(berth, plane):
    pair = plane.client_ca.issue_client("berth")
    certificate, key = (base64.b64encode(path.read_bytes()).decode() for path in pair)
    extender = {
        "urlPrefix": "https://127.0.0.1:1/x",
        "enableHTTPS": True,
        "tlsConfig": {"certData": certificate, "keyData": key},
    }
    answer = Served(berth, extenders=[extender], podMaxBackoffSeconds=7).get("/configz", plane.tokens["admin"])
    config = json.loads(answer.text)["componentconfig"]
    assert (config["podMaxBackoffSeconds"], config["leaderElection"]["leaderElect"]) == (7, False)
    assert config["extenders"][0]["tlsConfig"] == {"certData": certificate, "keyData": "REDACTED"}
    assert key not in answer.text


def test_reviews_are_remembered_and_tokens_are_not_logged(berth, relay, scraper):
    ttls = ["--authentication-token-webhook-cache-ttl=1h", "--authorization-webhook-cache-authorized-ttl=1h"]
    server = Served(berth, "-v=10", *ttls, *delegate_to(relay.kubeconfig))
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: server.get("/metrics", scraper).status, range(16))) == {200}
    assert [server.get("/metrics", "not-a-token").status for _ in range(3)] == [401] * 3
    assert len(reviews_in(relay, "tokenreviews")) == 2
    (question,) = (json.loads(request.body)["spec"] for request in reviews_in(relay, "accessreviews"))
    assert question["user"] == "system:serviceaccount:default:scraper"
    assert question["uid"]
    assert scraper not in server.process.output()
    assert "not-a-token" not in server.process.output()


@pytest.mark.parametrize(("plural", "status"), [("tokenreviews", 401), ("accessreviews", 500)])
def test_a_review_that_fails_refuses_and_is_not_remembered(berth, relay, scraper, plural, status):
    ttls = ["--authentication-token-webhook-cache-ttl=1ms", "--authorization-webhook-cache-authorized-ttl=1ms"]
    server = Served(berth, *ttls, kubeconfig=relay.kubeconfig)
    yes = b'{"status": {"allowed": true, "authenticated": true, "user": {"username": "x"}}}'
    for fault in (HANG_UP, failure(403, "Forbidden"), Reply(500, yes), Reply(201, yes[:-1]), Reply(201, b"[]")):
        assert server.get("/metrics", scraper).status == 200
        relay.refuse = lambda request, fault=fault: fault if request.path.endswith(plural) else None
        eventually(lambda: server.get("/metrics", scraper).status == status, "the cached verdict to expire")
        assert server.get("/healthz", scraper).status == 200
        relay.refuse = lambda _: None
    server.process.logs("Berth needs the RBAC rule to create")


def test_with_no_api_server_only_health_is_served(berth, plane):
    server = Served(berth, kubeconfig=plane.write_kubeconfig(cluster={"server": f"http://127.0.0.1:{free_port()}"}))
    assert server.get("/metrics", plane.tokens["admin"]).status == 401
    assert [server.get(path).status for path in ("/metrics", "/livez", "/readyz")] == [500, 200, 500]
    server.process.logs("Client certificates are not accepted for now")


def test_stalled_reviews_are_bounded_and_hold_up_neither_probes_nor_exit(berth, relay):
    released = threading.Event()
    relay.refuse = lambda request: HANG_UP if request.path.endswith("reviews") and released.wait(PATIENCE) else None
    server = Served(berth, *delegate_to(relay.kubeconfig))
    waiting = [server.connect_tls() for _ in range(8)]
    try:
        for number, connection in enumerate(waiting):
            connection.sendall(b"GET /metrics HTTP/1.1\r\nAuthorization: Bearer token-%d\r\n\r\n" % number)
        eventually(lambda: len(reviews_in(relay)) == 8, "the reviews to start")
        assert (server.get("/metrics", "one-more").status, server.get("/healthz").status) == (429, 200)
        waiting[0].close()
        server.process.stop()
    finally:
        released.set()
        for connection in waiting:
            connection.close()


def test_a_client_ca_file_replaces_the_clusters_and_is_reloaded(berth, relay, plane, tmp_path):
    old, new = Authority(tmp_path, "old"), Authority(tmp_path, "new")
    identities = [authority.issue_client("root", ["system:masters"]) for authority in (old, new, plane.client_ca)]
    trusted = shutil.copy(old.certificate, tmp_path / "ca.crt")
    server = Served(berth, f"--client-ca-file={trusted}", kubeconfig=relay.kubeconfig)

    def statuses():
        return [server.get("/configz", identity=identity).status for identity in identities]

    assert statuses() == [200, 401, 401]
    trusted.write_bytes(b"\xef\xbb\xbf" + new.certificate.read_bytes().replace(b"\n", b"\r\n"))
    eventually(lambda: statuses() == [401, 200, 401], "the new authority")
    assert not reviews_in(relay) + reviews_in(relay, AUTHENTICATION_MAP)


def test_without_the_lookup_a_certificate_counts_for_nothing(berth, plane):
    root = plane.client_ca.issue_client("root", ["system:masters"])
    guest = plane.write_kubeconfig(user={"token": plane.tokens["guest"]})
    forbidden = Served(berth, f"--authentication-kubeconfig={guest}")
    forbidden.process.logs(f"{AUTHENTICATION_MAP}-reader")
    for server in (forbidden, Served(berth, "--authentication-skip-lookup")):
        assert "system:anonymous" in server.get("/configz", identity=root).text
