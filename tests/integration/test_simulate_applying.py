"""berth simulate on what applying manifests does: rollouts, scaling, quotas, and objects that are not judged."""

import copy

import pytest

from harness.objects import adopt, container, node, pod, priority_class, resource
from harness.scheduler import run_command
from harness.simulation import nodes_of, workload

pytestmark = pytest.mark.berth_only


def web(cpu="1", kind="Deployment", env="1", **spec):
    app = container(requests={"cpu": cpu}, env=[{"name": "RELEASE", "value": env}])
    made = workload(kind, "web", pod("", containers=[app]), **spec)
    return {**made, "apiVersion": "argoproj.io/v1alpha1"} if kind == "Rollout" else made


def stored(obj):
    obj = copy.deepcopy(obj)
    obj["metadata"]["uid"] = f"{obj['kind']}-{obj['metadata']['name']}"
    return obj


def running(manifest, hosts):
    """The workload with the API server's defaults, and then a pod on each host."""
    owner = work = stored(manifest)
    template = work["spec"]["template"]
    template["spec"].update(dnsPolicy="ClusterFirst", restartPolicy="Always", securityContext={})
    template["spec"]["containers"][0].update(imagePullPolicy="IfNotPresent", terminationMessagePolicy="File")
    labels = template["metadata"]["labels"]
    if label := {"Deployment": "pod-template-hash", "Rollout": "rollouts-pod-template-hash"}.get(work["kind"]):
        owner, labels = workload("ReplicaSet", "web-abc"), {**labels, label: "abc"}
    prefix = "web" if work["kind"] == "StatefulSet" else "old"
    pods = [pod(f"{prefix}-{i}", labels=labels, **template["spec"], nodeName=host) for i, host in enumerate(hosts)]
    return [work, *(adopt(stored(each), owner) for each in pods)]


def rolling(surge, unavailable):
    return {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


def quota(hard, used=None, **spec):
    made = resource("v1", "ResourceQuota", "team", "default", spec={"hard": hard, **spec})
    return {**stored(made), "status": {"used": used}} if used else made


def autoscaler(least):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "minReplicas": least, "maxReplicas": 9}
    return resource("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec)


def tally(report):
    """How many old pods are left, and how many new ones are placed and pending."""
    old = sum(each["previousNode"] is not None for each in report["pods"])
    return old, len(report["pods"]) - old - report["pending"], report["pending"]


@pytest.mark.parametrize(
    ("cores", "manifest", "expected"),
    [
        ("3", web("1000m", replicas=3), (3, 0, 0)),
        ("3", web(), (3, 0, 0)),
        ("3", web(replicas=1), (1, 0, 0)),
        ("3", web(env="2", replicas=3), (3, 0, 1)),
        ("4", web(env="2", replicas=3), (0, 3, 0)),
        ("5", web("2", replicas=3), (2, 1, 1)),
        ("3", web(env="2", replicas=3, paused=True), (3, 0, 0)),
        ("3", web(env="2", replicas=3, strategy=rolling(0, "10%")), (0, 3, 0)),
        ("3", web(env="2", replicas=3, strategy={"type": "Recreate"}), (0, 3, 0)),
        ("3", web(env="2", replicas=2), (0, 2, 0)),
        ("4", web(kind="Rollout", env="2", replicas=3, strategy={"canary": {}}), (0, 3, 0)),
        ("3", web(kind="Rollout", env="2", replicas=3, strategy={"blueGreen": {}}), (3, 0, 3)),
        ("3", web(kind="StatefulSet", env="2", replicas=3), (0, 3, 0)),
        ("3", web(kind="StatefulSet", replicas=2), (2, 0, 0)),
        ("3", web("2", "StatefulSet", replicas=3, updateStrategy={"rollingUpdate": {"partition": 2}}), (2, 0, 1)),
        ("3", web("2", "StatefulSet", replicas=3, updateStrategy={"type": "OnDelete"}), (3, 0, 0)),
        ("3", web("2", "ReplicaSet", replicas=2), (2, 0, 0)),
    ],
)
def test_a_manifest_updates_three_running_pods(simulator, cores, manifest, expected):
    dump = running(web(kind=manifest["kind"], replicas=3), "aaa")
    assert tally(simulator.report([node("a", cores), *dump, manifest])) == expected


def test_a_blue_green_update_needs_room_for_both_versions(simulator):
    manifest = web(kind="Rollout", env="2", replicas=3, strategy={"blueGreen": {}})
    dump = running(web(kind="Rollout", replicas=3), "aaa")
    assert tally(simulator.report([node("a", "5"), *dump, manifest])) == (3, 2, 1)
    assert tally(simulator.report([node("a", "6"), *dump, manifest])) == (0, 3, 0)


def test_a_stopped_rollout_says_how_far_it_came(simulator):
    result = simulator.run([node("a", "5"), *running(web(replicas=3), "aaa"), web("2", replicas=3)])
    assert "The rollout of Deployment default/web stops with 1 of 3 replicas updated." in result.stdout
    assert not result.stderr


def test_without_a_stored_template_the_pods_are_compared(simulator):
    dump = [node("a", "3"), *running(web(replicas=3), "aaa")[1:]]
    same = simulator.run([*dump, web(replicas=3)])
    assert (same.returncode, "is not seen" in same.stderr) == (0, True)
    assert tally(simulator.report([*dump, web("900m", replicas=3)])) == (3, 0, 1)


def test_a_stateful_set_stops_at_the_first_pod_without_room(simulator):
    objects = [
        node("a", "4"),
        *running(web(kind="StatefulSet", replicas=3), "aaa"),
        web("2", "StatefulSet", replicas=3),
    ]
    report = simulator.report(objects)
    assert (nodes_of(report), tally(report)) == ({"web-0": "a", "web-1": None, "web-2": "a"}, (1, 1, 1))
    assert "stops with 1 of 3 replicas updated" in simulator.run(objects).stdout


@pytest.mark.parametrize(("policy", "pending"), [("OrderedReady", 1), ("Parallel", 0)])
def test_a_pending_pod_holds_up_an_ordered_stateful_set(simulator, policy, pending):
    dump = running(web("3", "StatefulSet", replicas=2), ["a", None])
    manifest = web("1", "StatefulSet", replicas=2, podManagementPolicy=policy)
    assert simulator.report([node("a", "4"), *dump, manifest])["pending"] == pending


@pytest.mark.parametrize(("cores", "is_stuck"), [("4", True), ("5", False)])
def test_a_deployment_scales_its_old_pods_before_it_rolls(simulator, cores, is_stuck):
    report = simulator.report([node("a", cores), *running(web(replicas=3), "aaa"), web("500m", replicas=5)])
    assert (report["pending"] > 0) == is_stuck


def test_an_edited_copy_of_a_stored_workload_is_applied(simulator):
    edited = running(web(env="2", replicas=3), "")[0]
    assert tally(simulator.report([node("a", "3"), *running(web(replicas=3), "aaa"), edited])) == (3, 0, 1)


def test_a_rollout_takes_its_template_from_its_workload_ref(simulator):
    spec = {"replicas": 3, "workloadRef": {"kind": "Deployment", "name": "web"}, "strategy": {"canary": {}}}
    rollout = resource("argoproj.io/v1alpha1", "Rollout", "web", "default", spec=spec)
    assert simulator.report([node("a", "2"), rollout])["notJudged"][0]["kind"] == "Rollout"
    assert tally(simulator.report([node("a", "2"), rollout, web(replicas=0)])) == (0, 2, 1)
    pods = running(web(kind="Rollout"), "aaa")[1:]
    dump = [node("a", "3"), stored(rollout), *running(web(replicas=0), ""), *pods]
    assert tally(simulator.report([*dump, web(replicas=0)])) == (3, 0, 0)
    assert tally(simulator.report([*dump, web(env="2", replicas=0)])) == (3, 0, 1)


@pytest.mark.parametrize(
    ("bounds", "cause"),
    [
        ({"default": {"cpu": "500m"}}, "its request of cpu=1 is above its limit of 500m"),
        ({"min": {"cpu": "2"}}, "a LimitRange's minimum of cpu=2 is above its request of 1"),
    ],
)
def test_a_limit_range_refuses_pods(simulator, bounds, cause):
    limits = resource("v1", "LimitRange", "range", spec={"limits": [{"type": "Container", **bounds}]})
    assert cause in simulator.report([node("a"), limits, web()])["pods"][0]["message"]
    assert simulator.report([node("a"), limits, web()], "--validate=false")["pending"] == 0


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        (web(selector={"matchLabels": {"app": "wbe"}}), "the template lacks the label app=wbe"),
        (web(selector={"matchExpressions": [{"key": "app", "operator": "Exists"}]}), "spec.selector: differs"),
        (web(kind="StatefulSet", volumeClaimTemplates=[{"metadata": {"name": "d"}}]), "ClaimTemplates: differs"),
        (web("2", "Job"), "spec.template: differs"),
        (web(kind="StatefulSet", updateStrategy={"rollingUpdate": {"partiton": 1}}), "partition"),
        ({**web(), "apiVersion": "apps/v1beta2"}, "no longer served"),
        (pod("p", containers=[container(requests={"memroy": "1Gi"})]), 'did you mean "memory"'),
        (pod("p", tolerations=[{"operator": "exists"}]), 'did you mean "Exists"'),
        (pod("p", affinity={"nodeAffinity": {"requiredDuringScheduling": {}}}), "IgnoredDuringExecution"),
    ],
)
def test_a_manifest_that_the_api_server_would_refuse_is_an_error(simulator, manifest, cause):
    objects = [node("a"), *running(web(kind=manifest["kind"].replace("Pod", "Job")), "a"), manifest]
    assert cause in simulator.refusal(objects)
    assert simulator.run(objects, "--validate=warn").returncode != 2


@pytest.mark.parametrize(("strategy", "expected"), [({}, (0, 2, 0)), (rolling(1, 0), (1, 1, 1))])
def test_a_daemon_set_surges_on_each_node(simulator, strategy, expected):
    dump = [node("a", "1"), node("b", "2"), *running(web(kind="DaemonSet"), "ab")]
    assert tally(simulator.report([*dump, web(kind="DaemonSet", env="2", updateStrategy=strategy)])) == expected


@pytest.mark.parametrize(
    ("strategy", "cause"),
    [
        (rolling("1", 1), "maxSurge: expected a number"),
        (rolling(0, "0%"), "may not both be 0"),
        ({"type": "X"}, "type"),
        ({"type": "Recreate", **rolling(1, 1)}, "may not be given with"),
    ],
)
def test_a_bad_strategy_is_refused(simulator, strategy, cause):
    assert cause in simulator.refusal([node("a"), web(strategy=strategy)])


@pytest.mark.parametrize(
    ("spec", "count"), [({}, 3), ({"replicas": 4}, 4), ({"replicas": 12}, 9), ({"replicas": 0}, 0)]
)
def test_an_autoscaler_bounds_the_replicas(simulator, spec, count):
    assert len(simulator.report([node("a"), autoscaler(3), web(**spec)])["pods"]) == count


@pytest.mark.parametrize(
    ("quotas", "refused"),
    [
        ([quota({"requests.cpu": "4"}, {"requests.cpu": "2"})], 1),
        ([quota({"cpu": "4"}, {"cpu": "2"}), quota({"cpu": "5"})], 0),
        ([quota({"cpu": "9"}, {"cpu": "3"}), quota({"cpu": "4"})], 2),
        ([quota({"pods": 2})], 2),
        ([quota({"limits.memory": "9Gi"})], 3),
        ([quota({"pods": 0}, scopes=["BestEffort"])], 0),
        (
            [
                quota(
                    {"pods": 0},
                    scopeSelector={"matchExpressions": [{"scopeName": "PriorityClass", "operator": "Exists"}]},
                )
            ],
            0,
        ),
    ],
)
def test_a_resource_quota_refuses_pods(simulator, quotas, refused):
    report = simulator.report([node("a"), stored(pod("old", nodeName="a")), *quotas, web(replicas=3)])
    messages = [each["message"] for each in report["pods"] if not each["node"]]
    assert [message.split(":")[0] for message in messages] == ["ResourceQuota default/team refuses the pod"] * refused


def test_a_quota_counts_the_limits_that_a_limit_range_gives(simulator):
    limits = resource("v1", "LimitRange", "range", spec={"limits": [{"type": "Container", "default": {"cpu": "2"}}]})
    assert simulator.report([node("a"), limits, quota({"limits.cpu": "5"}), web(replicas=3)])["pending"] == 1


@pytest.mark.parametrize(("strategy", "expected"), [({}, (3, 0, 1)), (rolling(1, 1), (0, 3, 0))])
def test_a_surge_needs_quota(simulator, strategy, expected):
    dump = [node("a", "9"), quota({"cpu": "3"}, {"cpu": "3"}), *running(web(replicas=3), "aaa")]
    assert tally(simulator.report([*dump, web(env="2", replicas=3, strategy=strategy)])) == expected


def test_a_quotas_scope_sees_the_default_priority_class(simulator):
    usual = {**priority_class("usual", 1), "globalDefault": True}
    selector = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["usual"]}]}
    assert (
        simulator.report([node("a"), usual, quota({"pods": 1}, scopeSelector=selector), web(replicas=2)])["pending"]
        == 1
    )


@pytest.mark.parametrize("flags", [("--drain=a",), ("--repack", "--compare=default,pack")])
def test_a_rollout_goes_with_other_what_ifs(simulator, flags):
    dump = [node("a"), node("b"), *running(web(replicas=3), "aab")]
    assert tally(simulator.report([*dump, web(env="2", replicas=3)], *flags)) == (0, 3, 0)


def test_fill_stops_at_a_resource_quota(simulator):
    filler = simulator.write([web()], "filler.yaml")
    assert simulator.report([node("a"), quota({"cpu": "2"})], "--fill", filler)["fill"]["count"] == 2


def test_only_helms_test_hooks_are_left_out(simulator):
    pods = {hook: pod(hook.replace(",", "-")) for hook in ("test", "test-success", "pre-install", "test,post-install")}
    for hook, each in pods.items():
        each["metadata"]["annotations"] = {"helm.sh/hook": hook}
    assert set(nodes_of(simulator.report([node("a"), *pods.values()]))) == {"pre-install", "test-post-install"}


def test_helms_notice_of_a_pulled_chart_is_passed_over(simulator):
    notice = {"Pulled": "example.test/shop:1", "Digest": "sha256:ab"}
    assert tally(simulator.report([notice, node("a"), web()])) == (0, 1, 0)


def test_the_manifest_of_an_existing_pod_is_not_judged(simulator):
    assert "is not judged" in simulator.run([node("a"), stored(pod("p", nodeName="a")), pod("p", "99")]).stderr


def test_what_may_make_pods_is_named(simulator):
    suspects = [
        resource("db.example.test/v1", "Cluster", "db"),
        resource("batch/v1", "CronJob", "nightly"),
        autoscaler(2),
    ]
    others = [
        resource("cert-manager.io/v1", "Certificate", "c"),
        stored(resource("db.example.test/v1", "Cluster", "x")),
    ]
    objects = [node("a"), *suspects, *others]
    assert [each["name"] for each in simulator.report(objects)["notJudged"]] == ["db", "nightly", "web"]
    assert "Cluster default/db" in simulator.run(objects).stderr


def test_the_clusters_own_templates_and_quotas_are_read(cluster, simulator):
    manifest = web(replicas=1)
    app = manifest["spec"]["template"]["spec"]["containers"][0]
    app.update(ports=[{"containerPort": 80, "hostPort": 80}], readinessProbe={"httpGet": {"port": 80}})
    app["env"].append({"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}})
    old = pod("old", "1", labels={"app": "web", "pod-template-hash": "abc"}, nodeName="a")
    cluster.add(node("a"), manifest, adopt(old, workload("ReplicaSet", "web-abc")))
    cluster.add(quota({"pods": "1"}))
    flags = ("--from-cluster", "--kubeconfig", cluster.plane.kubeconfig)
    assert tally(simulator.report([manifest], *flags)) == (1, 0, 0)
    dump = simulator.write(run_command(simulator.binary, ["dump", *flags[1:]], simulator.folder).stdout, "dump.yaml")
    assert tally(simulator.report([], "-f", dump, "-f", simulator.write([manifest]))) == (1, 0, 0)
    app["env"][0]["value"] = "2"
    assert "ResourceQuota default/team" in simulator.run([manifest], *flags).stdout
    assert "ResourceQuota default/team" in simulator.run([], "-f", dump, "-f", simulator.write([manifest])).stdout
