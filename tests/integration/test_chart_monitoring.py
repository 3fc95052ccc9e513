"""The chart's alerts, dashboard and ServiceMonitor."""

import json
import re

import pytest
from test_chart import EVERYTHING, pod_spec
from test_metrics import OPEN, SAMPLE, exercise

from harness.chart import only, render
from harness.cluster import eventually
from harness.objects import GPU, elastic_quota, namespace, node
from harness.serving import Served, promtool_failure

pytestmark = pytest.mark.berth_only

JOB = "berth-batch"
LEADS, STANDS_BY = "1x40", "0x40"
LEADER = "leader_election_master_status{}"
ATTEMPTS = 'scheduler_schedule_attempts_total{{result="{}"}}'.format
ACTIVE = 'scheduler_pending_pods{queue="active"}'
STALE = 'berth_watch_stale_seconds{{resource="{}"}}'.format
MISSING = 'berth_api_missing{resource="csinodes"}'
COLLISIONS = "berth_collisions_total{}"
WAIT = 'berth_queue_longest_wait_seconds{kind="Queue",queue="a"}'
SHARE, DEMAND = (f'berth_queue_{name}{{kind="Queue",queue="a",resource="cpu"}}' for name in ("share", "demand"))
# A replica's series, a sample a minute, and the alerts that fire after half an hour.
HISTORIES = [
    ({LEADER: LEADS, ACTIVE: "100x40", STALE("pods"): "0x40", MISSING: "0x40", COLLISIONS: "0x20 2x20"}, []),
    ({}, ["BerthHasNoLeader"]),
    ({LEADER: STANDS_BY, ACTIVE: "500x40", COLLISIONS: "0+1x40"}, ["BerthHasNoLeader"]),
    ({LEADER: "1x27 0x12"}, []),
    ({LEADER: LEADS, STALE("nodes"): "0+60x40"}, ["BerthViewIsStale"]),
    ({LEADER: LEADS, STALE("csinodes"): "0+60x40", MISSING: "1x40"}, ["BerthCannotReadResource"]),
    ({LEADER: LEADS, ATTEMPTS("error"): "0+2x40", ATTEMPTS("scheduled"): "0+8x40"}, ["BerthAttemptsFail"]),
    ({LEADER: LEADS, ATTEMPTS("error"): "0+1x40", ATTEMPTS("unschedulable"): "0+99x40"}, []),
    ({LEADER: LEADS, ACTIVE: "500x40"}, ["BerthIsBehind"]),
    ({LEADER: LEADS, ACTIVE: "0x25 500x15"}, []),
    ({LEADER: LEADS, COLLISIONS: "0+1x40"}, ["BerthCollides"]),
    ({LEADER: LEADS, "berth_device_collisions_total{}": "0x25 1x15"}, ["BerthSharesADevice"]),
    ({LEADER: LEADS, WAIT: "3600+60x40", SHARE: "8x40", DEMAND: "8x40"}, ["BerthQueueIsStarved"]),
    ({LEADER: LEADS, WAIT: "3600+60x40", SHARE: "8x40", DEMAND: "9x40"}, []),
]


@pytest.fixture(scope="module")
def objects():
    return render(EVERYTHING, "batch")


@pytest.fixture(scope="module")
def rules(objects):
    return only(objects, "PrometheusRule")["spec"]


@pytest.fixture(scope="module")
def panel_queries(objects):
    dashboard = json.loads(only(objects, "ConfigMap", f"{JOB}.dashboard")["data"][f"{JOB}.json"])
    targets = [target for panel in dashboard["panels"] for target in panel["targets"]]
    return [target["expr"].replace("$__rate_interval", "5m") for target in targets]


def write_json(path, value):
    path.write_text(json.dumps(value))
    return path


def unit_test(history, firing):
    own = [
        {"series": series.replace("{", f'{{job="{JOB}",instance="a",'), "values": values}
        for series, values in history.items()
    ]
    neighbour = {"series": 'leader_election_master_status{job="berth",instance="b"}', "values": LEADS}
    check = {
        "expr": 'count by (alertname, job) (ALERTS{alertstate="firing"})',
        "eval_time": "30m",
        "exp_samples": [{"labels": f'{{alertname="{name}",job="{JOB}"}}', "value": 1} for name in firing],
    }
    return {"name": str(history), "interval": "1m", "input_series": [*own, neighbour], "promql_expr_test": [check]}


def test_each_alert_fires_when_it_should_and_only_then(rules, tmp_path):
    path = write_json(tmp_path / "rules.json", rules)
    assert promtool_failure("check", "rules", path) == ""
    suite = {"rule_files": [str(path)], "tests": [unit_test(*case) for case in HISTORIES]}
    assert promtool_failure("test", "rules", write_json(tmp_path / "suite.json", suite)) == ""
    tested = {name for _, firing in HISTORIES for name in firing}
    assert tested == {rule["alert"] for rule in rules["groups"][0]["rules"]}


def test_the_dashboard_queries_are_promql(panel_queries, tmp_path):
    records = [{"record": f"panel_{index}", "expr": query} for index, query in enumerate(panel_queries)]
    path = write_json(tmp_path / "rules.json", {"groups": [{"name": "panels", "rules": records}]})
    assert promtool_failure("check", "rules", path) == ""


def labels_in(text):
    return dict(re.findall(r'(\w+)=~?"([^"]*)"', text))


def is_served(query, page):
    """Whether each selector matches a sample that has the labels that the query groups by."""
    grouped = {label for labels in re.findall(r"by \((.*?)\)", query) for label in labels.split(", ")}
    target = {"job": JOB, "instance": "a"}  # Prometheus adds these.
    samples = [(name, {**labels_in(labels), **target}) for name, labels, _ in SAMPLE.findall(page)]
    selectors = re.findall(r"(\w+)\{(.*?)\}", query)
    assert selectors, query
    for metric, matchers in selectors:
        wanted = labels_in(matchers)
        assert wanted["job"] == JOB
        matches = [
            labels
            for name, labels in samples
            if name == metric and all(re.fullmatch(value, labels.get(key, "")) for key, value in wanted.items())
        ]
        if not matches:
            return False
        grouped -= set(matches[0])
    return not grouped


def test_berth_serves_every_series_that_the_alerts_and_the_dashboard_name(cluster, berth, rules, panel_queries):
    cluster.add(node("n"), namespace("team"), elastic_quota("team", {GPU: "1"}))
    served = Served(berth, OPEN, "--leader-elect", "--leader-elect-resource-namespace=default")
    exercise(cluster)
    eventually(lambda: "sli_duration_seconds_bucket" in served.get("/metrics").text, "a Binding to be counted")
    page = served.get("/metrics").text
    queries = panel_queries + [rule["expr"] for rule in rules["groups"][0]["rules"]]
    assert [query for query in queries if not is_served(query, page)] == []


def test_the_service_monitor_leads_to_berths_port_and_the_scrapers_may_read(objects):
    monitor, service = only(objects, "ServiceMonitor")["spec"], only(objects, "Service")
    assert service["metadata"]["name"] == JOB  # The operator names the job after the Service.
    assert service["metadata"]["labels"].items() >= monitor["selector"]["matchLabels"].items()
    (endpoint,), (port,) = monitor["endpoints"], service["spec"]["ports"]
    assert (endpoint["port"], endpoint["scheme"]) == (port["name"], "https")
    assert port["targetPort"] == pod_spec(objects)["containers"][0]["ports"][0]["name"]
    binding = only(objects, "ClusterRoleBinding", f"{JOB}:metrics-reader")
    assert binding["subjects"] == [{"kind": "ServiceAccount", "name": "prometheus", "namespace": "monitoring"}]
    assert only(objects, "ClusterRole", binding["roleRef"]["name"])["rules"][0]["nonResourceURLs"] == ["/metrics"]


def test_a_created_token_is_that_of_an_account_that_may_only_scrape():
    objects = render({"monitoring": {"serviceMonitor": {"enabled": True, "createToken": True}}})
    (endpoint,) = only(objects, "ServiceMonitor")["spec"]["endpoints"]
    secret = only(objects, "Secret", endpoint["authorization"]["credentials"]["name"])
    account = only(objects, "ServiceAccount", secret["metadata"]["annotations"]["kubernetes.io/service-account.name"])
    subject = {"kind": "ServiceAccount", "name": account["metadata"]["name"], "namespace": "berth-system"}
    assert [obj["roleRef"]["name"] for obj in objects if subject in obj.get("subjects", [])] == ["berth:metrics-reader"]


def test_a_shadow_has_only_the_alerts_about_reading_the_cluster(rules):
    (group,) = only(render({**EVERYTHING, "shadow": True}, "batch"), "PrometheusRule")["spec"]["groups"]
    kept = ("BerthViewIsStale", "BerthCannotReadResource")
    assert group["rules"] == [rule for rule in rules["groups"][0]["rules"] if rule["alert"] in kept]
