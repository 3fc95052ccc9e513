"""`berth explain` for pods with resource claims."""

import json

import pytest
from test_devices import ATTRIBUTES, claimant, held, machine
from test_explain import Explain, details
from test_faults_devices import not_served

from harness.devices import DRIVER, claim_template, device_class, exactly, generate_claims, using
from harness.gangs import gang
from harness.objects import node, pod
from harness.simulation import workload

pytestmark = [pytest.mark.berth_only, pytest.mark.since(34)]
ONE = claim_template("one")


@pytest.fixture
def explain(berth_binary, tmp_path, cluster):
    return Explain(berth_binary, tmp_path, cluster.plane.kubeconfig)


def test_it_says_which_selector_ruled_out_which_device_on_one_screen(cluster, explain):
    selector = f"{ATTRIBUTES}.index > 200"
    cluster.api.create_all(each for i in range(8) for each in machine(f"n{i}", 1 + 18 * i))
    cluster.add(device_class(), node("bare"), *claimant("p", exactly("gpu", "true", selector)))
    (reason,) = details(explain.report("p"))["n0"]
    assert selector in reason
    assert "gpu0" in reason
    text = explain("p", status=1).stdout
    assert selector in text
    assert sum(1 + len(line) // 120 for line in text.splitlines()) <= 24


def test_many_obstacles_get_a_line_each_and_are_cut_short(cluster, explain):
    requests = [exactly(f"r{i}", f'{ATTRIBUTES}.index > 9 || "; " == "{i}"') for i in range(8)]
    cluster.add(device_class(), *machine("n", 2), *claimant("p", *requests))
    lines = [line.strip() for line in explain("p", status=1).stdout.splitlines()]
    assert f"""its selector `{ATTRIBUTES}.index > 9 || "; " == "0"` rules out gpu0, gpu1""" in lines
    assert "and 4 more; -o json has them all" in lines
    assert len(lines) <= 24


def test_a_pod_gets_the_devices_that_were_foretold_and_is_then_explained_as_if_they_were_free(cluster, berth, explain):
    cluster.add(device_class(), *machine("a", 1), *machine("b", 3))
    cluster.add(*claimant("p", exactly("gpu", f"{ATTRIBUTES}.index > 0", count=2)))
    foretold = [{"claim": "p", "driver": DRIVER, "pool": "b", "device": name} for name in ("gpu1", "gpu2")]
    assert explain.report("p", status=0)["devices"] == foretold
    assert f"p: gpu1, gpu2 ({DRIVER}, pool b)" in explain("p", status=0).stdout
    berth.start()
    cluster.lands(pod("p"), "b")
    assert held(cluster, "p") == ["b/gpu1", "b/gpu2"]
    cluster.add(node("c"))
    report = explain.report("p", status=0)
    assert (report["node"], report["devices"]) == ("b", foretold)


def test_a_bound_pod_lets_go_of_its_claim_and_so_does_one_that_a_draft_replaces(cluster, berth, explain):
    cluster.add(device_class(), ONE, *machine("a", 1))
    generate_claims(cluster, cluster.add(using(pod("p"), ONE)))
    berth.start()
    cluster.lands(pod("p"), "a")
    assert explain.draft(using(pod("p"), ONE), status=0)["node"] == "a"
    assert explain.draft(using(pod("other"), ONE))["node"] is None
    cluster.add(*machine("b", 1))
    assert [each["fits"] for each in explain.report("p", status=0)["nodes"]] == [True, True]


def test_a_draft_gang_gets_a_claim_for_each_member(cluster, explain):
    cluster.add(device_class(), ONE, *machine("a", 2))
    job = workload("Job", "g", using(gang("g", 3, "1")[0], ONE), parallelism=3)
    assert "2 of 3 pods would fit" in explain.draft(job)["message"]
    cluster.add(*machine("b", 1))
    report = explain.draft(job, status=0)
    assert sorted(report["gang"]["placements"].values()) == ["a", "a", "b"]
    assert [each["pool"] for each in report["devices"]] == [report["node"]]


def test_a_missing_template_is_named(cluster, explain):
    cluster.add(device_class(), *machine("n", 1), using(pod("p"), ONE))
    for report in (explain.report("p"), explain.draft(using(pod("draft"), ONE))):
        assert "ResourceClaimTemplate default/one does not exist" in report["causes"][0]


def test_only_a_pod_with_claims_hears_that_the_cluster_serves_none(cluster, explain, relay):
    cluster.add(node("n"), pod("plain"), *claimant("p"))
    relay.refuse, explain.kubeconfig = not_served, relay.kubeconfig
    assert explain("plain", status=0).stderr == ""
    assert "the API server does not serve" in json.dumps(explain.report("p")["causes"])
