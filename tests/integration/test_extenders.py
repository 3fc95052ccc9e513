"""HTTP extenders. With --upstream, these check kube-scheduler's requests and outcomes against the same expectations."""

import base64
import ssl
from collections import Counter

import pytest

from controlplane.certificates import Authority
from harness.cluster import eventually
from harness.extender import Extender, Raw, keep, offered
from harness.objects import GPU, name_of, node, pod

both_forms = pytest.mark.parametrize("cached", [False, True], ids=["whole", "names"])
FPGA = "example.test/fpga"


@pytest.fixture
def serve():
    started = []

    def start(tls=None, **verbs):
        started.append(Extender(verbs, tls))
        return started[-1]

    yield start
    for extender in started:
        extender.close()


def errs(cluster, waiting, saying):
    eventually(lambda: saying in cluster.condition(waiting).get("message", ""), f"the condition to say {saying!r}")
    assert (cluster.condition(waiting)["reason"], cluster.host(waiting)) == ("SchedulerError", None)


def post_binding(cluster, request):
    binding = {"metadata": {"name": request["PodName"]}, "target": {"kind": "Node", "name": request["Node"]}}
    cluster.api.request("POST", f"/api/v1/namespaces/default/pods/{request['PodName']}/binding", binding)


def as_sent(live):
    return {key: value for key, value in live.items() if key not in ("apiVersion", "kind")}


@both_forms
def test_a_filter_gets_the_whole_pod_and_the_nodes_that_fit(cluster, berth, serve, cached):
    nodes = [cluster.add(made) for made in (node("a", "64"), node("b"), node("small", "1"))]
    extender = serve(filter=lambda request: keep(request, "b"))
    berth.start(extenders=[extender.config(nodeCacheCapable=cached, urlPrefix=f"{extender.url}/")])
    created = cluster.add(pod("p", "2", hostname="unread-by-any-plugin"))
    cluster.lands(created, "b")
    ((_, request, headers),) = extender.calls
    assert (set(request), request["Pod"], offered(request)) == (
        {"Pod", "Nodes", "NodeNames"},
        as_sent(created),
        ["a", "b"],
    )
    assert request["Nodes" if cached else "NodeNames"] is None
    if not cached:
        assert sorted(request["Nodes"]["items"], key=name_of) == list(map(as_sent, nodes[:2]))
    assert headers["Content-Type"] == "application/json"
    assert "Authorization" not in headers


@pytest.mark.berth_only
def test_a_node_is_fetched_once_for_each_version(cluster, berth, serve):
    changing = cluster.add(node("a"), node("b"))
    extender = serve(filter=lambda request: keep(request, "a"))
    scheduler = berth.start("-v=6", extenders=[extender.config()])
    for name in "pq":
        cluster.lands(cluster.add(pod(name)))
    cluster.api.patch(changing, {"metadata": {"labels": {"new": "yes"}}})
    cluster.lands(cluster.add(pod("r", nodeSelector={"new": "yes"})))
    assert extender.calls[-1].body["Nodes"]["items"][0]["metadata"]["labels"]["new"] == "yes"
    assert [scheduler.output().count(f'"/api/v1/nodes/{name}"') for name in "ab"] == [2, 1]


@pytest.mark.berth_only
def test_many_whole_nodes_are_filtered_in_batches(cluster, berth, serve):
    cluster.api.create_all(node(f"n{i:03}") for i in range(501))
    extender = serve(filter=lambda request: keep(request, "n000", "n500"), prioritize=lambda _: [])
    berth.start(extenders=[extender.config()])
    cluster.lands(cluster.add(pod("p")))
    assert [len(offered(request)) for request in extender.requests("filter")] == [500, 1]
    assert offered(extender.requests("prioritize")[0]) == ["n000", "n500"]


def test_refusals_are_reported_in_the_extenders_words(cluster, berth, serve):
    cluster.add(node("a"), node("b"), node("c"), node("small", "1"))
    reply = {"failedNodes": {"a": "busy", "b": "busy", "c": "busy"}, "failedAndUnresolvableNodes": {"c": "no licence"}}
    berth.start(extenders=[serve(filter=lambda _: reply).config()])
    message = cluster.waits(cluster.add(pod("p", "2")))
    assert message.replace("no new claims to deallocate, ", "") == (
        "0/4 nodes are available: 1 Insufficient cpu, 1 no licence, 2 busy. preemption: 0/4 nodes are available: "
        "2 No preemption victims found for incoming pod, 2 Preemption is not helpful for scheduling."
    )


@pytest.mark.berth_only
def test_a_refused_pod_is_tried_again_with_no_change_in_the_cluster(cluster, berth, serve):
    cluster.add(node("a"))
    extender = serve(filter=lambda _: {})
    berth.start(extenders=[extender.config()])
    refused = cluster.add(pod("p"))
    cluster.waits(refused, "1 node(s) were rejected by an extender")
    extender.verbs["filter"] = lambda request: keep(request, "a")
    cluster.lands(refused)


@pytest.mark.berth_only
def test_a_long_reason_is_cut_between_characters(cluster, berth, serve):
    cluster.add(node("a"))
    berth.start(extenders=[serve(filter=lambda _: {"FailedNodes": {"a": "€" * 200}}).config()])
    assert f"1 {'€' * 170}. " in cluster.waits(cluster.add(pod("p")))


@pytest.mark.parametrize(("weight", "winner"), [(1, "big"), (20, "tight")])
def test_scores_count_ten_times_their_weight(cluster, berth, serve, weight, winner):
    """The plugins favour the big node by about 90 points."""
    cluster.add(node("big", "64", "64Gi"), node("tight", "1100m", "1100Mi"))
    scorer = serve(prioritize=lambda _: [{"host": "tight", "score": 1}, {"host": "unknown", "score": 10}])
    broken = serve(prioritize=lambda _: Raw(b"", 500))
    berth.start(extenders=[broken.config(), scorer.config(weight=weight, nodeCacheCapable=True)])
    cluster.lands(cluster.add(pod("p", "1", "1Gi")), winner)
    assert offered(scorer.requests("prioritize")[0]) == offered(broken.requests("prioritize")[0]) == ["big", "tight"]


def test_filters_run_in_turn_with_the_ignorable_last(cluster, berth, serve):
    cluster.add(node("a"), node("b"), node("c"))
    last, first = serve(filter=lambda r: keep(r, "b", "c")), serve(filter=lambda r: keep(r, "a", "b"))
    berth.start(extenders=[last.config(ignorable=True), first.config()])
    cluster.lands(cluster.add(pod("p")), "b")
    assert offered(last.requests("filter")[0]) == ["a", "b"]


FAULTS = {
    "status": (Raw(b"{}", 201), "failed filter with extender at URL URL/filter, code 201"),
    "error": ({"error": "out of order"}, "out of order"),
    "stranger": (
        {"NodeNames": ["z"]},
        'extender "URL" claims a filtered node "z" which is not found in the input node list',
    ),
}
BERTH_FAULTS = {
    "malformed": (Raw(b'{"NodeNames": ['), "not valid JSON"),
    "mistyped": ({"NodeNames": "a"}, "NodeNames: expected a list"),
    "oversized": (Raw(b" " * (17 << 20)), "larger than 16 MiB"),
    "late": (None, "timed out"),
}


@pytest.mark.parametrize("ignorable", [False, True], ids=["required", "ignorable"])
def test_a_failing_filter_stops_the_pod_unless_it_is_ignorable(cluster, berth, serve, ignorable):
    faults = FAULTS if berth.upstream else FAULTS | BERTH_FAULTS
    cluster.add(node("a"))
    extender = serve(filter=lambda request: faults[name_of(request["Pod"])][0] or extender.released.wait())
    berth.start(extenders=[extender.config(ignorable=ignorable, nodeCacheCapable=True, httpTimeout="4s")])
    for name, (_, message) in faults.items():
        waiting = cluster.add(pod(name))
        if ignorable:
            cluster.lands(waiting)
        else:
            errs(cluster, waiting, message.replace("URL/", f"{extender.url}/").replace('"URL"', f'"{extender.url}"'))
            cluster.api.delete(waiting)


def test_only_pods_with_a_managed_resource_are_sent_and_an_ignored_one_needs_no_room(cluster, berth, serve):
    cluster.add(node("a"))
    extender = serve(filter=lambda request: keep(request, "a"))
    managed = [{"name": GPU, "ignoredByScheduler": True}, {"name": FPGA}]
    berth.start(extenders=[extender.config(managedResources=managed)])
    cluster.lands(cluster.add(pod("plain")))
    cluster.lands(cluster.add(pod("gpu", extra={GPU: "1"})))
    cluster.waits(cluster.add(pod("fpga", extra={FPGA: "1"})), f"Insufficient {FPGA}")
    assert [name_of(call.body["Pod"]) for call in extender.calls] == ["gpu"]


@pytest.mark.berth_only
def test_a_slow_extender_holds_up_only_its_own_pods_whose_room_is_checked_again(cluster, berth, serve):
    cluster.add(node("a", extra={GPU: "9", FPGA: "1"}))
    slow = serve(filter=lambda request: slow.released.wait() and keep(request, "a"))
    quick = serve(filter=lambda request: keep(request, "a"))
    berth.start(extenders=[quick.config(), slow.config(managedResources=[{"name": GPU}], httpTimeout="1m")])
    held = cluster.add(pod("held", "3", extra={GPU: "1"}))
    eventually(lambda: slow.calls, "the slow call")
    gone, low, high = (
        cluster.add(pod(name, extra={GPU: "1"}, priorityClassName=rank))
        for name, rank in [("gone", "mid"), ("low", "low"), ("high", "high")]
    )
    eventually(lambda: len(quick.calls) == 4, "the pods to line up")
    cluster.api.delete(gone)
    cluster.lands(cluster.add(pod("other", "3")))
    slow.released.set()
    cluster.waits(held, "Insufficient cpu")
    assert cluster.lands(low) == cluster.lands(high)
    assert [name_of(call.body["Pod"]) for call in slow.calls] == ["held", "high", "low"]


@pytest.mark.berth_only
def test_a_call_in_flight_does_not_delay_shutdown(cluster, berth, serve):
    cluster.add(node("a"), pod("p"), pod("q"))
    extender = serve(filter=lambda _: extender.released.wait())
    scheduler = berth.start(extenders=[extender.config(httpTimeout="1m")])
    eventually(lambda: extender.calls, "the call")
    scheduler.stop()


def test_a_burst_fills_the_accepted_nodes_exactly(cluster, berth, serve):
    cluster.add(node("a", "20"), node("b", "20"), node("c", "20"))
    pods = cluster.api.create_all(pod(f"p{i}", "1") for i in range(70))
    extender = serve(filter=lambda request: keep(request, "a", "b"), prioritize=lambda _: [{"Host": "a", "Score": 5}])
    berth.start(extenders=[extender.config()])
    assert Counter(cluster.placements(pods).values()) == {"a": 20, "b": 20}


def add_victims(cluster):
    cluster.add(node("a"), node("b"))
    return {
        host: cluster.add(pod(f"on-{host}", "3", nodeName=host, priorityClassName=rank))
        for host, rank in [("a", "low"), ("b", "mid")]
    }


def meta_victims(victim):
    return {"Pods": [{"UID": victim["metadata"]["uid"]}], "NumPDBViolations": 0}


@both_forms
def test_preempt_chooses_among_the_candidates(cluster, berth, serve, cached):
    victims = add_victims(cluster)
    extender = serve(preempt=lambda _: {"NodeNameToMetaVictims": {"b": meta_victims(victims["b"])}})
    berth.start(extenders=[extender.config(nodeCacheCapable=cached)])
    urgent = cluster.add(pod("urgent", "3", priorityClassName="high"))
    eventually(lambda: "deletionTimestamp" in cluster.live(victims["b"])["metadata"], "the eviction")
    cluster.api.delete(victims["b"])
    cluster.lands(urgent, "b")
    assert "deletionTimestamp" not in cluster.live(victims["a"])["metadata"]
    names = {host: meta_victims(victim) for host, victim in victims.items()}
    whole = {host: {"Pods": [as_sent(victim)], "NumPDBViolations": 0} for host, victim in victims.items()}
    assert extender.calls[0].body == {
        "Pod": as_sent(urgent),
        "NodeNameToVictims": None if cached else whole,
        "NodeNameToMetaVictims": names if cached else None,
    }


def test_preempt_can_spare_every_victim(cluster, berth, serve):
    victims = add_victims(cluster)
    replies = {
        "none": ({}, "preemption: no candidate node for preemption"),
        "stranger": ({"a": {"Pods": [{"UID": "x"}]}}, ") on node: a, but the pod is not found on that node"),
        "empty": ({"a": {"Pods": []}}, 'expected at least one victim pod on node "a"'),
    }
    extender = serve(preempt=lambda request: {"NodeNameToMetaVictims": replies[name_of(request["Pod"])][0]})
    berth.start(extenders=[extender.config()])
    for name, (_, message) in replies.items():
        cluster.waits(cluster.add(pod(name, "3", priorityClassName="high")), message)
    assert [cluster.live(victim) for victim in victims.values()] == list(victims.values())


@pytest.mark.berth_only
def test_a_victim_that_leaves_during_the_call_does_not_void_the_answer(cluster, berth, serve):
    victims = add_victims(cluster)
    cluster.add(node("c"))
    leaver = cluster.add(pod("on-c", "3", nodeName="c", priorityClassName="mid"))
    chosen = {"b": meta_victims(victims["b"]), "c": meta_victims(leaver)}
    extender = serve(preempt=lambda _: extender.released.wait() and {"NodeNameToMetaVictims": chosen})
    berth.start(extenders=[extender.config(ignorable=True, nodeCacheCapable=True, httpTimeout="1m")])
    urgent = cluster.add(pod("urgent", "3", priorityClassName="high"))
    eventually(lambda: extender.calls, "the call")
    cluster.api.delete(leaver)
    cluster.lands(cluster.add(pod("heir", "3", priorityClassName="high")), "c")
    extender.released.set()
    assert eventually(lambda: cluster.live(urgent)["status"].get("nominatedNodeName"), "the nomination") == "b"


def test_a_binding_extender_replaces_the_default_binder(cluster, berth, serve):
    cluster.add(node("a"))
    extender = serve(bind=lambda _: {"Error": "not yet"})
    berth.start(extenders=[extender.config()])
    created = cluster.add(pod("p"))
    errs(cluster, created, "not yet")
    extender.verbs["bind"] = lambda request: post_binding(cluster, request) or {}
    cluster.lands(created, "a")
    uid = created["metadata"]["uid"]
    assert extender.calls[-1].body == {"PodName": "p", "PodNamespace": "default", "PodUID": uid, "Node": "a"}
    eventually(lambda: "Scheduled" in [event["reason"] for event in cluster.events(created)], "the event")


def test_the_default_binder_stands_in_for_an_ignorable_one(cluster, berth, serve):
    cluster.add(node("a"))
    extender = serve(bind=lambda _: Raw(b"", 504))
    berth.start(extenders=[extender.config(ignorable=True)])
    cluster.lands(cluster.add(pod("p")))
    assert len(extender.calls) == 1


@pytest.mark.berth_only
def test_a_bind_that_times_out_keeps_its_room(cluster, berth, serve):
    cluster.add(node("a", extra={GPU: "1"}))
    extender = serve(bind=lambda _: extender.released.wait())
    berth.start(extenders=[extender.config(httpTimeout="1s", managedResources=[{"name": GPU}])])
    doubtful = cluster.add(pod("doubtful", "3", extra={GPU: "1"}))
    eventually(lambda: extender.calls, "the call")  # One that times out unsent leaves no doubt.
    errs(cluster, doubtful, "timed out")
    cluster.waits(cluster.add(pod("rival", "3")), "Insufficient cpu")
    post_binding(cluster, extender.calls[0].body)
    eventually(lambda: "Scheduled" in [event["reason"] for event in cluster.events(doubtful)], "the event")


@pytest.mark.parametrize("case", ["files", "data", "no-ca", "other-ca", "other-name", "no-certificate"])
def test_mutual_tls(cluster, berth, serve, tmp_path, case):
    authority = Authority(tmp_path, "extenders")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority.certificate)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_cert_chain(*authority.issue_server("DNS:extender.test"))
    client = authority.issue_client("scheduler")
    files = {"ca": authority.certificate, "cert": client.certificate, "key": client.key}
    tls = {f"{part}File": str(path) for part, path in files.items()} | {"serverName": "extender.test"}
    data = {f"{part}Data": base64.b64encode(path.read_bytes()).decode() for part, path in files.items()}
    tls |= {
        "data": {"caFile": "", "certFile": "", "keyFile": "", **data},
        "no-ca": {"caFile": "", "serverName": ""},
        "other-ca": {"caFile": str(Authority(tmp_path, "others").certificate)},
        "other-name": {"serverName": "other.test"},
        "no-certificate": {"certFile": "", "keyFile": ""},
    }.get(case, {})
    cluster.add(node("a"))
    extender = serve(context, filter=lambda request: keep(request, "a"))
    scheduler = berth.start("-v=10", extenders=[extender.config(enableHTTPS=True, tlsConfig=tls)])
    if case in ("files", "data", "no-ca"):
        cluster.lands(cluster.add(pod("p")))
    else:
        errs(cluster, cluster.add(pod("p")), extender.url)
        assert not extender.calls
    if not berth.upstream:
        assert data["keyData"][40:80] not in scheduler.output()
        assert ("certificate is not verified" in scheduler.output()) == (case == "no-ca")


@pytest.mark.berth_only
@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"urlPrefix": "ftp://127.0.0.1"}, "urlPrefix: must start with https:// or http://"),
        ({"tlsConfig": {"caFile": "/nonexistent/ca.crt"}}, "tlsConfig.caFile: "),
        ({"tlsConfig": {"certData": "YQ==", "keyData": "secret!"}}, "tlsConfig.keyData: is not valid base64"),
    ],
)
def test_an_unusable_extender_stops_the_start(berth, fields, message):
    scheduler = berth.start(extenders=[{"urlPrefix": "https://127.0.0.1", "filterVerb": "filter", **fields}])
    assert scheduler.exits() == 1
    assert f"extenders[0].{message}" in scheduler.output()
    assert "secret!" not in scheduler.output()
