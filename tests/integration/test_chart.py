"""What the chart makes of its values. test_install.py installs it."""

import json
import re
import subprocess

import pytest

from controlplane import find_binary
from harness.chart import CHART, DEPLOY, HelmError, arguments, documents, grants, helm, only, render

pytestmark = pytest.mark.berth_only

HEADER = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
SAMPLE = (DEPLOY.parent / "manifests/scheduler-config.yaml").read_text()
EVERYTHING = {"monitoring": {part: {"enabled": True} for part in ("serviceMonitor", "alerts", "dashboard")}}
EVERYTHING["monitoring"]["scrapers"] = [{"name": "prometheus", "namespace": "monitoring"}]
OPENSHIFT = ["security.openshift.io/v1"]
POLICY = "admissionregistration.k8s.io/{}/MutatingAdmissionPolicy".format
AWKWARD = 'yes: "a" #b\n- {{ .Release.Name }} $(HOME) $$ \\ é'


def pod_spec(objects):
    return only(objects, "Deployment")["spec"]["template"]["spec"]


def identities(objects):
    return {(obj["kind"], obj["metadata"].get("namespace"), obj["metadata"]["name"]) for obj in objects}


@pytest.fixture
def effective_config(run_berth, tmp_path):
    """What Berth makes of the arguments and the ConfigMap."""

    def read(objects):
        (tmp_path / "config.yaml").write_bytes(only(objects, "ConfigMap")["data"]["config.yaml"].encode())
        args = [arg.replace("/etc/berth", str(tmp_path)) for arg in arguments(only(objects, "Deployment"))]
        result = run_berth(*args, "--write-config-to=-")
        assert result.returncode == 0, result.stderr
        return documents(result.stdout)[0]

    return read


def test_the_manifests_are_what_the_chart_renders():
    result = subprocess.run([DEPLOY / "render", "--check"], capture_output=True, text=True, check=False)
    assert result.returncode == 0, f"run deploy/render\n{result.stdout}{result.stderr}"


def test_kustomize_gives_the_same_objects():
    built = documents(subprocess.check_output([find_binary("kubectl"), "kustomize", DEPLOY], text=True))
    assert identities(built) == identities(documents((DEPLOY / "berth.yaml").read_text()))


def test_the_chart_passes_lint_and_has_the_version_of_the_binary(run_berth):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, values=EVERYTHING)
    assert documents((CHART / "Chart.yaml").read_text())[0]["appVersion"] in run_berth("--version").stdout


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ({}, ["berth-batch"]),
        ({"schedulerName": "true"}, ["true"]),
        ({"config": {"profiles": [{"percentageOfNodesToScore": 100}]}}, ["berth-batch"]),
        ({"config": {"profiles": [{"schedulerName": "old"}]}}, ["old"]),
        ({"config": {"profiles": [{"schedulerName": "old"}]}, "schedulerName": "new"}, ["new"]),
        ({"config": SAMPLE}, ["berth", "berth-batch"]),
        ({"config": "\ufeff" + f"kind: Other\n---\n{SAMPLE}".replace("\n", "\r\n")}, ["berth", "berth-batch"]),
    ],
)
def test_berth_serves_the_names_given_under_the_lease_of_its_release(effective_config, values, names):
    config = effective_config(render(values, "batch", "pools"))
    assert [profile["schedulerName"] for profile in config["profiles"]] == names
    election = {"leaderElect": True, "resourceName": "berth-batch", "resourceNamespace": "pools"}
    assert config["leaderElection"].items() >= election.items()


def test_the_strategy_the_file_and_extra_arguments_take_effect(effective_config):
    values = {"strategy": "pack", "config": {"podMaxBackoffSeconds": 1000000}, "extraArgs": ["--kube-api-qps", "7"]}
    config = effective_config(render(values))
    assert "MostAllocated" in json.dumps(config["profiles"])
    assert (config["podMaxBackoffSeconds"], config["clientConnection"]["qps"]) == (1000000, 7)


def test_values_stay_text():
    text = f"{HEADER}# {{{{ .Release.Name }}}} $(HOME)\n\n---\nkind: Other\n"
    given = {
        "nodeSelector": {"on": "007"},
        "tolerations": [{"key": "no", "value": AWKWARD}],
        "imagePullSecrets": [{"name": "1e3"}],
    }
    values = {"config": text, "nodePool": AWKWARD, "extraArgs": [AWKWARD], "podAnnotations": {"note": AWKWARD}}
    objects = render({**values, **given, "priorityClassName": "null"}, release="123", namespace="456")
    deployment, spec = only(objects, "Deployment"), pod_spec(objects)
    assert arguments(deployment)[-2:] == [f"--node-selector={AWKWARD}", AWKWARD]
    assert "$$(HOME)" in spec["containers"][0]["args"][-1]
    assert only(objects, "ConfigMap")["data"] == {"config.yaml": text}
    assert deployment["spec"]["template"]["metadata"]["annotations"]["note"] == AWKWARD
    assert {key: spec[key] for key in given} == {**given, "nodeSelector": {"on": "007", "kubernetes.io/os": "linux"}}
    assert (deployment["metadata"]["namespace"], spec["priorityClassName"]) == ("456", "null")
    assert deployment["metadata"]["labels"]["app.kubernetes.io/instance"] == "123"
    assert "PriorityClass" not in {obj["kind"] for obj in objects}


def test_a_digest_wins_over_the_tag():
    image, digest = {"repository": "example.test:5000/berth", "tag": "1.10"}, f"sha256:{'a' * 64}"
    assert pod_spec(render({"image": image}))["containers"][0]["image"] == "example.test:5000/berth:1.10"
    pinned = pod_spec(render({"image": {**image, "digest": digest}}))
    assert pinned["containers"][0]["image"] == f"example.test:5000/berth@{digest}"


def test_nodes_can_be_read_singly_only_for_an_extender_that_is_sent_them():
    plain = grants(render())
    assert grants(render({"config": {"extenders": [{"nodeCacheCapable": True}]}})) == plain
    whole = render({"config": f"{HEADER}extenders: [{{nodeCacheCapable: true}}, {{filterVerb: filter}}]"})
    assert grants(whole) - plain == {("", "nodes", "get")}


ENABLED, DISABLED = "{enabled: [{name: Consolidation}]}", "{disabled: [{name: Consolidation}]}"


@pytest.mark.parametrize(
    ("plugins", "is_on"),
    [
        (f"{{multiPoint: {ENABLED}}}", True),
        (f"{{multiPoint: null, preEnqueue: {ENABLED}}}", True),
        (f"{{filter: {ENABLED}, preEnqueue: {DISABLED}}}", True),
        (f"{{multiPoint: {ENABLED}, filter: {DISABLED}}}", True),
        (f"{{multiPoint: {ENABLED}, filter: {DISABLED}, preEnqueue: {{disabled: [{{name: '*'}}]}}}}", False),
        ("{multiPoint: {enabled: null, disabled: [{name: Consolidation}]}}", False),
        ("null", False),
    ],
)
def test_eviction_is_granted_only_for_consolidation(plugins, is_on):
    profiles = f"[{{schedulerName: a}}, {{schedulerName: b, plugins: {plugins}}}, {{schedulerName: c}}]"
    granted = grants(render({"config": f"{HEADER}profiles: {profiles}"}))
    assert granted - grants(render()) == ({("", "pods/eviction", "create")} if is_on else set())


def test_extra_rules_and_volumes_are_added():
    rule = {"apiGroups": ["example.test"], "resources": ["things"], "verbs": ["list"]}
    volume, mount = {"name": "tls", "secret": {"secretName": "tls"}}, {"name": "tls", "mountPath": "/etc/tls"}
    objects = render({"extraRules": [rule], "extraVolumes": [volume], "extraVolumeMounts": [mount]})
    assert only(objects, "ClusterRole", "berth")["rules"][-1] == rule
    assert (pod_spec(objects)["volumes"][1], pod_spec(objects)["containers"][0]["volumeMounts"][1]) == (volume, mount)


@pytest.mark.parametrize(
    ("values", "apis", "is_fixed"),
    [({}, [], True), ({}, OPENSHIFT, False), ({"openShift": True}, [], False), ({"openShift": False}, OPENSHIFT, True)],
)
def test_openshift_gets_no_fixed_user_and_no_token_file(values, apis, is_fixed):
    objects = render({**EVERYTHING, **values}, apis=apis)
    context = pod_spec(objects)["securityContext"]
    (endpoint,) = only(objects, "ServiceMonitor")["spec"]["endpoints"]
    assert ["runAsUser" in context, "runAsGroup" in context, "bearerTokenFile" in endpoint] == [is_fixed] * 3
    assert context["runAsNonRoot"]


def test_without_the_lookup_nothing_is_put_in_kube_system(effective_config):
    objects = render({"authenticationSkipLookup": True})
    assert {namespace for _, namespace, _ in identities(objects)} == {None, "berth-system"}
    assert "--authentication-skip-lookup" in arguments(only(objects, "Deployment"))
    assert effective_config(objects)


def test_a_shadow_is_one_replica_that_can_neither_write_nor_preempt():
    config = f"{HEADER}profiles: [{{plugins: {{multiPoint: {ENABLED}}}}}]"
    objects = render({"shadow": True, "replicas": 3, "config": config})
    deployment = only(objects, "Deployment")
    assert deployment["spec"]["replicas"] == 1
    assert "--shadow" in arguments(deployment)
    writes = {plural for _, plural, verb in grants(objects) if verb not in ("get", "list", "watch")}
    assert writes == {"tokenreviews", "subjectaccessreviews"}
    assert "priorityClassName" not in pod_spec(objects)
    assert not {"PriorityClass", "FlowSchema", "PodDisruptionBudget"} & {obj["kind"] for obj in objects}


@pytest.mark.parametrize("versions", [["v1alpha1"], ["v1beta1", "v1alpha1"], ["v1", "v1beta1"]])
def test_the_policy_has_the_newest_version_that_is_served(versions):
    objects = render({"namespaceOptIn": True}, apis=map(POLICY, versions))
    for kind in ("MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"):
        assert only(objects, kind)["apiVersion"] == f"admissionregistration.k8s.io/{versions[0]}"


def test_a_name_that_no_namespace_could_ask_for_is_refused():
    with pytest.raises(HelmError, match=r"namespaceOptIn: the scheduler name .x+. cannot be the value of a label"):
        render({"namespaceOptIn": True, "schedulerName": "x" * 64}, apis=[POLICY("v1")])


def test_releases_have_no_object_in_common_even_with_the_longest_names():
    values, apis = {**EVERYTHING, "namespaceOptIn": True}, [*OPENSHIFT, POLICY("v1")]
    first, second = (render(values, "x" * 52 + last, apis=apis) for last in "ab")
    assert len(identities(first)) == len(first)
    assert not identities(first) & identities(second)
    assert re.fullmatch("[a-z][-a-z0-9]{,62}", only(first, "Service")["metadata"]["name"])


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"replica": 3}, "'replica' not allowed"),
        ({"strategy": "tight"}, "/strategy"),
        ({"image": {"digest": "latest"}}, "/image/digest"),
        ({"schedulerName": "Not A Name"}, "/schedulerName"),
        ({"schedulerName": "default-scheduler"}, "schedulerName: default-scheduler is taken"),
        ({"schedulerName": "one", "config": SAMPLE}, "schedulerName: config has several profiles"),
        ({"config": "scheduler.yaml"}, "config: "),
        ({"config": "kind: Pod"}, "config: it holds no KubeSchedulerConfiguration"),
        ({"config": f"{HEADER}profiles: ["}, "config: .*line 3"),
        ({"extraArgs": ["--leader-elect=false"]}, "extraArgs: the chart sets --leader-elect,"),
        ({"extraArgs": ["--secure-port", "1"]}, "extraArgs: the chart sets --secure-port,"),
        ({"extraArgs": ["--shadow"]}, "extraArgs: set the value shadow"),
        ({"namespaceOptIn": True}, "namespaceOptIn: the cluster does not serve MutatingAdmissionPolicy"),
        ({"namespaceOptIn": True, "shadow": True}, "namespaceOptIn: it cannot be combined with shadow"),
    ],
)
def test_bad_values_are_refused_by_name(values, complaint):
    with pytest.raises(HelmError, match=complaint):
        render(values)


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ({}, ["berth", "volcano", "yunikorn"]),
        ({"schedulerName": "volcano", "strategy": "pack"}, ["volcano", "yunikorn"]),
        (
            {"config": HEADER + "profiles: [{schedulerName: a}, {schedulerName: yunikorn}]"},
            ["a", "yunikorn", "volcano"],
        ),
    ],
)
def test_each_extra_scheduler_name_gets_a_copy_of_the_first_profile(effective_config, values, names):
    profiles = effective_config(render({**values, "extraSchedulerNames": ["volcano", "yunikorn"]}))["profiles"]
    assert [each.pop("schedulerName") for each in profiles] == names
    assert profiles[-1] == profiles[0]
