"""berth --shadow, with the test as the other scheduler."""

import pytest
from test_devices import machine
from test_metrics import OPEN, samples

from harness.cluster import eventually
from harness.devices import (
    DRIVER,
    allocation,
    claim_template,
    consumer,
    device_class,
    exactly,
    generate_claims,
    gpus,
    resource_slice,
    using,
)
from harness.gangs import gang
from harness.objects import name_of, node, pod, taint
from harness.scheduler import run_command
from harness.serving import Served, promtool_complaints

pytestmark = pytest.mark.berth_only
OTHER = {"schedulerName": "default-scheduler"}


def bind(cluster, waiting, host):
    binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name_of(waiting)}, "target": {"name": host}}
    cluster.api.request("POST", f"/api/v1/namespaces/default/pods/{name_of(waiting)}/binding", binding)


def refuse(cluster, waiting):
    cluster.set_status(waiting, conditions=[{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}])


@pytest.fixture
def shadow(berth, relay):
    """Starts it, and returns a function that waits for metrics. It must have sent nothing but GETs by the end."""

    def start():
        served = Served(berth, OPEN, "--shadow", "--shadow-interval=1s", "--leader-elect", kubeconfig=relay.kubeconfig)
        berth.started[-1].logs("Shadow summary")

        def shows(expected):
            wanted = {f"berth_shadow_{name}": value for name, value in expected.items()}
            eventually(lambda: wanted.items() <= samples(served.get("/metrics").text).items(), f"the metrics {wanted}")
            return served.get("/metrics").text

        return shows

    yield start
    berth.stop_all()
    assert {request.method for request in relay.seen} == {"GET"}


def test_each_binding_is_judged_by_the_nodes_as_they_were(cluster, berth, shadow):
    cluster.add(node("large", "16"), node("small", "4"), node("tainted", taints=[taint("dedicated")]))
    pods = {host: cluster.add(pod(f"on-{host}", "3", **OTHER)) for host in ("large", "small", "tainted", "missing")}
    overfilling = cluster.add(pod("overfilling", "3", **OTHER))
    shows = shadow()
    for host, waiting in pods.items():
        bind(cluster, waiting, host)
    bind(cluster, overfilling, "small")
    text = shows(
        {
            'bindings_total{result="best"}': 1,
            'bindings_total{result="feasible"}': 1,
            'bindings_total{result="rejected"}': 2,
            'bindings_total{result="unknown"}': 1,
            'rejections_total{plugin="TaintToleration"}': 1,
            'rejections_total{plugin="NodeResourcesFit"}': 1,
            "node_rank_sum": 1 + 2,
        }
    )
    assert not promtool_complaints(text)
    berth.started[-1].logs('pod="default/overfilling" node="small"')


def test_a_pod_is_not_rejected_for_the_device_that_it_was_given(cluster, shadow):
    template = claim_template("one")
    cluster.add(device_class(), template, *machine("n", 1))
    waiting = cluster.add(using(pod("p", **OTHER), template))
    (own,) = generate_claims(cluster, waiting)
    cluster.set_status(own, allocation=allocation(("n", "gpu0"), on="n"), reservedFor=[consumer(waiting)])
    shows = shadow()
    bind(cluster, waiting, "n")
    shows({'bindings_total{result="best"}': 1})


def test_refused_pods_that_would_fit_are_counted_and_left_alone(cluster, berth, shadow):
    cluster.add(node("n", "4"))
    gangs = [*gang("fits", 2, "1", **OTHER), *gang("too-many", 3, "2", **OTHER)]
    cluster.add(*gangs, pod("untried", **OTHER), ours := pod("ours"))
    lone = [cluster.add(pod("small", "1", **OTHER)), cluster.add(pod("huge", "9", **OTHER))]
    for waiting in [*lone, *(each for each in gangs if each["kind"] == "Pod")]:
        refuse(cluster, waiting)
    shadow()({'unschedulable_pods{result="would_place"}': 3, 'unschedulable_pods{result="would_not_place"}': 4})
    berth.started[-1].logs("unschedulable=7 wouldPlace=3")
    assert not cluster.host(ours)


def test_members_past_a_gangs_minimum_count_only_if_they_fit(cluster, shadow):
    cluster.add(node("n", "4"))
    mixed = [*gang("mixed", 2, "1", minimum=1, **OTHER)[:1], *gang("mixed", 2, "9", minimum=1, **OTHER)[1:]]
    pods = [*gang("elastic", 7, "1", minimum=2, **OTHER), *mixed]
    cluster.add(*pods)
    for waiting in pods:
        refuse(cluster, waiting)
    shadow()({'unschedulable_pods{result="would_place"}': 4 + 1, 'unschedulable_pods{result="would_not_place"}': 3 + 1})


def test_a_node_has_no_rank_if_the_filters_fail_on_another(cluster, berth, shadow):
    template = claim_template("one", exactly("gpu", f'device.attributes["{DRIVER}"].model == "a"'))
    cluster.add(device_class(), template, node("n"), resource_slice("n", gpus(1, model="a"), on="n"))
    cluster.add(*machine("without-model", 1))
    waiting = cluster.add(using(pod("p", **OTHER), template))
    generate_claims(cluster, waiting)
    shows = shadow()
    bind(cluster, waiting, "n")
    shows({'bindings_total{result="unknown"}': 1, 'bindings_total{result="best"}': 0})
    berth.started[-1].logs("Could not rank a pod's node")


@pytest.mark.parametrize("flags", [["--shadow-interval=1m"], ["--shadow", "--shadow-interval=1ms"]])
def test_the_interval_is_checked(berth_binary, tmp_path, flags):
    result = run_command(berth_binary, flags, tmp_path)
    assert (result.returncode, "--shadow-interval" in result.stderr) == (2, True)
