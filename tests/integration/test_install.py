"""Installs Berth on a real API server, and runs it as the kubelet would: $BERTH_IMAGE if set, else the binary."""

import json
import os
import re
import subprocess
from contextlib import closing

import pytest
from test_claim_spelling import PARAMETERS, allocate_as_kube_scheduler_does
from test_devices import claimant, machine, told
from test_volumes import DRIVER, claim, late_class, selected_node, user_of, volume

from controlplane import Api, ApiError, ControlPlane, free_port
from harness import devices, gates
from harness.admission import await_in_force
from harness.chart import CHART, DEPLOY, arguments, documents, grants, helm, only
from harness.cluster import PRIORITY_CLASSES, Cluster, eventually
from harness.gangs import evicted, members, starts, team
from harness.image import BUILDAH_EXIT_REPORT, image_command
from harness.objects import (
    GPU,
    PREFERRED,
    elastic_quota,
    namespace,
    node,
    pod,
    pod_group,
    resource,
    volcano_group,
    volcano_queue,
)
from harness.scheduler import Scheduler, Schedulers, isolated_environment
from harness.serving import Served

pytestmark = pytest.mark.berth_only

NAMESPACE = "berth-system"
LEASES = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases"
MANIFESTS = documents((DEPLOY / "berth.yaml").read_text())
ACCOUNT_MOUNT = "/run/secrets/kubernetes.io/serviceaccount"
CONTROLLERS = "deployment,replicaset,persistentvolume-binder"
STARTUP = 60  # Seconds, for a controller or a container.
# Granted, but out of a short and faultless run's reach.
RARELY_USED = {
    ("events.k8s.io", "events", "patch"),  # Counts an event that comes again.
}
# Granted for what this server lacks, or checks without a request of its own.
FOR_NEWER_SERVERS = {
    *(("resource.k8s.io", "resourceclaims/binding", verb) for verb in ("patch", "update")),
    *(("scheduling.k8s.io", plural, verb) for plural in ("podgroups", "workloads") for verb in ("list", "watch")),
    ("scheduling.k8s.io", "podgroups/status", "patch"),
    ("scheduling.volcano.sh", "podgroups/status", "patch"),  # For definitions that have the subresource.
    ("leaderworkerset.x-k8s.io", "leaderworkersets", "watch"),
}
RBAC = "rbac.authorization.k8s.io/v1"
OUTDATED = "outdated"  # A user with Berth's role, less resourceclaims/binding.


def add_outdated_user(cluster):
    (role,) = (each for each in MANIFESTS if (each["kind"], each["metadata"]["name"]) == ("ClusterRole", "berth"))
    rules = [
        {**rule, "resources": [each for each in rule["resources"] if each != "resourceclaims/binding"]}
        for rule in role["rules"]
    ]
    grant = {"roleRef": {"kind": "ClusterRole", "name": OUTDATED}, "subjects": [{"kind": "User", "name": OUTDATED}]}
    cluster.add(resource(RBAC, "ClusterRole", OUTDATED, rules=rules))
    cluster.add(resource(RBAC, "ClusterRoleBinding", OUTDATED, **grant))
    plane = cluster.plane
    return Api(plane.port, plane.server_ca.certificate, plane.tokens[OUTDATED])


@pytest.fixture(scope="module")
def audit_log(tmp_path_factory):
    return tmp_path_factory.mktemp("audit") / "log"


@pytest.fixture(scope="module")
def installed(audit_log):
    """A cluster of its own, with deploy/*.yaml applied. It records what Berth's ServiceAccounts ask for."""
    rule = {"level": "Metadata", "userGroups": [f"system:serviceaccounts:{NAMESPACE}"]}
    policy = audit_log.with_name("policy")
    policy.write_text(json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]}))
    flags = [f"--audit-policy-file={policy}", f"--audit-log-path={audit_log}"]
    flags += [*gates.SERVER_FLAGS, *gates.MUTATING_POLICY_FLAGS] if gates.has_gates() else []
    with ControlPlane(apiserver_flags=flags, users={OUTDATED: ["users"]}) as plane:
        cluster = Cluster(plane)
        cluster.start_component("kube-controller-manager", f"--controllers={CONTROLLERS}")
        cluster.start_component("kube-scheduler")
        linux = {"kubernetes.io/os": "linux"}
        cluster.add(node("large", "64", "256Gi", linux), node("small", "2", "2Gi", linux), *PRIORITY_CLASSES)
        plane.kubectl("apply", "--warnings-as-errors", "-f", DEPLOY / "berth.yaml")
        plane.install_definitions(DEPLOY / "crds.yaml")
        plane.install_definitions(DEPLOY / "volcano-crds.yaml")
        if gates.has_gates():
            gates.require_binding_permission(plane.api, add_outdated_user(cluster))
        yield cluster


class Replica(Served):
    """A pod of a Deployment: its arguments on a free port, its ConfigMap, and its ServiceAccount's token."""

    def __init__(self, plane, binary, name, namespace):
        deployment = plane.api.get(resource("apps/v1", "Deployment", name, namespace))
        spec = deployment["spec"]["template"]["spec"]
        (self.container,) = spec["containers"]
        self.port = free_port()
        port_flag = f"--secure-port={self.container['ports'][0]['containerPort']}"
        args = arguments(deployment)
        args[args.index(port_flag)] = f"--secure-port={self.port}"
        mounts = self._mounts(plane, spec, namespace)
        env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(plane.port)}
        if binary:
            for inside, outside in mounts.items():
                args = [arg.replace(f"={inside}/", f"={outside}/") for arg in args]
            env["BERTH_SERVICE_ACCOUNT_DIR"] = str(mounts[ACCOUNT_MOUNT])
            self._command, self._env = [binary], isolated_environment(plane.dir, env)
        else:
            self._command, self._env = image_command(os.environ["BERTH_IMAGE"], mounts, env, []), None
        self.process = Scheduler([*self._command, *args], plane.new_path("replica.log"), self._env)

    def run(self, *args):
        """As `kubectl exec POD -- berth ARGS` does."""
        result = subprocess.run(
            [*self._command, *args], env=self._env, capture_output=True, text=True, timeout=STARTUP, check=False
        )
        result.stderr = BUILDAH_EXIT_REPORT.sub("", result.stderr)
        return result

    def _mounts(self, plane, spec, namespace):
        token = plane.service_account_token(spec["serviceAccountName"], namespace)
        contents = {
            ACCOUNT_MOUNT: {"token": token, "namespace": namespace, "ca.crt": plane.server_ca.certificate.read_text()}
        }
        sources = {each["name"]: each["configMap"]["name"] for each in spec["volumes"]}
        for mount in self.container["volumeMounts"]:
            config_map = plane.api.get(resource("v1", "ConfigMap", sources[mount["name"]], namespace))
            contents[mount["mountPath"]] = config_map["data"]
        mounts = {inside: plane.new_path("volume") for inside in contents}
        for inside, files in contents.items():
            mounts[inside].mkdir()
            for name, text in files.items():
                (mounts[inside] / name).write_text(text)
        return mounts

    def passes_probes(self):
        eventually(self._answers, "the HTTPS port", STARTUP)
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            request = self.container[probe]["httpGet"]
            assert (request["scheme"], request["port"]) == ("HTTPS", self.container["ports"][0]["name"])
            eventually(lambda request=request: self.get(request["path"]).status == 200, probe)


@pytest.fixture
def start_replica(request, installed):
    binary = None if os.environ.get("BERTH_IMAGE") else request.getfixturevalue("berth_binary")
    replicas = []

    def start(name="berth", namespace=NAMESPACE):
        replicas.append(Replica(installed.plane, binary, name, namespace))
        replicas[-1].passes_probes()
        return replicas[-1]

    yield start
    for replica in replicas:
        print(replica.process.output()[-8000:])  # Shown if the test failed.
        replica.process.stop()


def helm_on(cluster, verb, release, namespace, values=None):
    chart = [] if verb == "uninstall" else [CHART]
    create = ["--create-namespace"] if verb == "install" else []
    where = [f"--namespace={namespace}", f"--kubeconfig={cluster.plane.kubeconfig}"]
    return helm(verb, release, *chart, *create, *where, values=values)


def holder(cluster, name="berth", namespace=NAMESPACE):
    lease = cluster.api.get(resource("coordination.k8s.io/v1", "Lease", name, namespace))
    return lease and lease["spec"].get("holderIdentity")


def add_pool(cluster, name):
    """Adds a node, and returns the fields that keep a pod on it."""
    cluster.add(node(name, labels={"pool": name}))
    return {"nodeSelector": {"pool": name}}


def binds_and_preempts(cluster):
    there = add_pool(cluster, "contested")
    victim = cluster.add(pod("victim", "3", priorityClassName="low", **there))
    cluster.lands(victim, "contested")
    urgent = cluster.add(pod("urgent", "3", priorityClassName="high", **there))
    assert eventually(cluster.victims, "the eviction") == ["victim"]
    cluster.api.delete(victim)
    cluster.lands(urgent, "contested")
    eventually(lambda: cluster.events(urgent), "an event")


def starts_a_gang_that_reclaims_quota(cluster):
    there = add_pool(cluster, "shared")
    cluster.add(*team("owner", "4"), *team("borrower", "0"))
    cluster.lands(cluster.add(pod("loan", "4", namespace="borrower", **there)))
    pods = members("g", 2, "2", namespace="owner", **there)
    cluster.add(pod_group("g", 2, "owner"), *pods)
    assert evicted(cluster, 1) == ["loan"]
    starts(cluster, pods)


def binds_volumes(cluster):
    add_pool(cluster, "disks")
    cluster.add(late_class("late", "kubernetes.io/no-provisioner"), volume("local", on="disks"), claim("static"))
    cluster.lands(cluster.add(user_of("static")), "disks", STARTUP)
    cluster.add(late_class("provisioned", DRIVER))
    dynamic = cluster.add(claim("dynamic", storageClassName="provisioned"), user_of("dynamic"))
    eventually(lambda: selected_node(cluster, dynamic), "a node to be named to the provisioner")


def allocates_devices(cluster):
    cluster.add(devices.device_class(), *machine("accelerated", 2), *claimant("trainer"))
    cluster.lands(pod("trainer"), "accelerated")
    fresh, shared = (cluster.add(devices.claim(name, config=[devices.opaque(PARAMETERS)])) for name in "ab")
    allocate_as_kube_scheduler_does(cluster, shared, on="accelerated")  # The server will patch neither.
    cluster.lands(cluster.add(devices.using(pod("tuner"), fresh, shared)))


def makes_and_deletes_a_claim(cluster):
    """The pod owns a claim from an earlier attempt, which Berth replaces."""
    cluster.add(devices.device_class("extended", extendedResourceName=GPU), *machine("extended", 3))
    gated = cluster.add(pod("legacy", extra={GPU: "1"}, schedulingGates=[{"name": "leftover"}]))
    leftover = cluster.add(devices.extended_claim("leftover", gated, of="extended"))
    cluster.add(*claimant("barrier"))
    cluster.lands(pod("barrier"))  # So Berth has seen the claim.
    cluster.api.patch(gated, {"spec": {"schedulingGates": None}})
    cluster.lands(gated)
    assert not cluster.api.get(leftover)


def writes_statuses(cluster):
    reported = [cluster.add(pod_group("idle", 1)), cluster.add(elastic_quota("kube-public", {"cpu": "1"}))]
    eventually(lambda: all("status" in cluster.live(each) for each in reported), "both statuses")
    cluster.api.delete(reported[1])


def reads_jobs_once_a_pod_has_one(cluster):
    owned = pod("owned", **add_pool(cluster, "jobs"))
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "job", "uid": "job", "controller": True}
    owned["metadata"]["ownerReferences"] = [owner]
    cluster.lands(cluster.add(owned))


def takes_the_place_of_volcano(cluster, berth_binary):
    """With the same ServiceAccount, under the name that makes Queues and empty groups Berth's."""
    reported = [cluster.add(volcano_queue("team")), cluster.add(volcano_group("empty", 1, "team"))]
    schedulers = Schedulers(cluster.plane, berth_binary)
    token = cluster.plane.service_account_token("berth", NAMESPACE)
    try:
        schedulers.start("--scheduler-name=volcano", kubeconfig=cluster.plane.write_kubeconfig({"token": token}))
        eventually(lambda: all("status" in cluster.live(each) for each in reported), "both statuses")
    finally:
        schedulers.stop_all()


def serves_only_its_scrapers(cluster, replica):
    cluster.add(*(resource("v1", "ServiceAccount", name, "default") for name in ("scraper", "stranger")))
    role = ["--clusterrole=berth:metrics-reader", "--serviceaccount=default:scraper"]
    cluster.plane.kubectl("create", "clusterrolebinding", "scraper", *role)
    await_in_force(
        cluster.api, [cluster.live(resource("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "scraper"))]
    )
    assert replica.get("/metrics", cluster.plane.service_account_token("stranger")).status == 403
    page = replica.get("/metrics", cluster.plane.service_account_token("scraper"))
    assert 'leader_election_master_status{name="berth"} 1' in page.text


def explains_without_a_warning(cluster, replica, name):
    cluster.add(pod(name, "1000"))
    result = replica.run("explain", name, "-n", "default")
    assert (result.returncode, result.stderr) == (1, "")
    assert "too little CPU" in result.stdout


def audited(audit_log, account="berth"):
    """Each group, resource and verb that was answered, with the status."""
    for line in audit_log.read_text().split("\n")[:-1]:
        entry = json.loads(line)
        if "responseStatus" in entry and entry["user"]["username"].endswith(f":{account}"):
            target = entry.get("objectRef", {"resource": entry["requestURI"]})
            plural = "/".join(target[part] for part in ("resource", "subresource") if part in target)
            yield (target.get("apiGroup", ""), plural, entry["verb"]), entry["responseStatus"]["code"]


def test_berth_does_all_its_work_with_these_permissions_and_needs_each(
    installed, start_replica, audit_log, berth_binary
):
    earlier = len(list(audited(audit_log)))
    replica = start_replica()
    eventually(lambda: holder(installed), "the Lease to be taken")
    reads_jobs_once_a_pod_has_one(installed)
    binds_and_preempts(installed)
    starts_a_gang_that_reclaims_quota(installed)
    binds_volumes(installed)
    unserved = {grant for grant in grants(MANIFESTS) if grant[0] == "resource.k8s.io"}
    if devices.RESOURCE_API in installed.plane.kubectl("api-versions").split():
        allocates_devices(installed)
        makes_and_deletes_a_claim(installed)
        unserved = set()
    writes_statuses(installed)
    takes_the_place_of_volcano(installed, berth_binary)
    serves_only_its_scrapers(installed, replica)
    explains_without_a_warning(installed, replica, "huge")
    replica.process.stop()
    assert not holder(installed)
    calls = list(audited(audit_log))[earlier:]
    assert {call for call, status in calls if status in (401, 403)} == set()
    assert grants(MANIFESTS) - {call for call, _ in calls} - RARELY_USED - FOR_NEWER_SERVERS - unserved == set()
    assert grants(MANIFESTS) >= RARELY_USED | FOR_NEWER_SERVERS


def test_a_shadow_with_no_role_in_kube_system_is_refused_nothing(installed, start_replica, audit_log):
    name = "berth-shadow"
    values = {"shadow": True, "authenticationSkipLookup": True, "replicas": 0}
    values["monitoring"] = {"scrapers": [{"name": name, "namespace": NAMESPACE}]}
    helm_on(installed, "install", name, NAMESPACE, values)
    bindings = [resource(RBAC, "ClusterRoleBinding", each) for each in (name, f"{name}:metrics-reader")]
    await_in_force(installed.api, map(installed.live, bindings))
    replica = start_replica(name)
    installed.lands(installed.add(pod("watched", schedulerName="default-scheduler")))
    token = installed.plane.service_account_token(name, NAMESPACE)
    judged = re.compile(r"^berth_shadow_bindings_total.* [1-9]", re.MULTILINE)
    eventually(lambda: judged.search(replica.get("/metrics", token).text), "the Binding to be judged")
    explains_without_a_warning(installed, replica, "vast")
    replica.process.stop()
    calls = list(audited(audit_log, name))
    assert {call for call, status in calls if status in (401, 403)} == set()
    assert {plural for (_, plural, verb), _ in calls if verb == "create"} == {"tokenreviews", "subjectaccessreviews"}


def test_a_pod_is_told_the_rule_that_an_outdated_role_lacks(installed, berth_binary):
    if not gates.has_gates():
        pytest.skip("needs Kubernetes 1.34")
    gpu = devices.device_class("outdated")
    asking = claimant("denied", devices.exactly(of="outdated"), schedulerName=OUTDATED)
    installed.add(gpu, *machine("guarded", 1), *asking)
    rule = '{apiGroups: ["resource.k8s.io"], resources: [resourceclaims/binding], verbs: [patch, update]}'
    schedulers = Schedulers(installed.plane, berth_binary)
    kubeconfig = installed.plane.write_kubeconfig({"token": installed.plane.tokens[OUTDATED]})
    try:
        schedulers.start(f"--scheduler-name={OUTDATED}", kubeconfig=kubeconfig)
        told(installed, "denied", f"it needs the RBAC rule {rule}")
    finally:
        schedulers.stop_all()


def ask_as_berth(cluster, path):
    headers = {"Authorization": f"Bearer {cluster.plane.service_account_token('berth', NAMESPACE)}"}
    with closing(cluster.api.connect()) as connection:
        connection.request("GET", path, headers=headers)
        return connection.getresponse()


@pytest.mark.parametrize(
    "path",
    [
        f"{LEASES}/another",
        "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/berth",
        "/api/v1/namespaces/kube-system/configmaps/another",
    ],
)
def test_named_objects_are_the_only_ones_of_their_kind_in_reach(installed, path):
    assert ask_as_berth(installed, path).status == 403


def test_lease_calls_have_a_priority_level_of_their_own(installed):
    def uid(kind, name):
        return installed.live(resource("flowcontrol.apiserver.k8s.io/v1", kind, name))["metadata"]["uid"]

    def flow(path):
        reply = ask_as_berth(installed, path)
        return [reply.getheader(f"X-Kubernetes-PF-{part}-UID") for part in ("FlowSchema", "PriorityLevel")]

    own = [uid("FlowSchema", "berth-leader-election"), uid("PriorityLevelConfiguration", "leader-election")]
    eventually(lambda: flow(f"{LEASES}/berth") == own, "lease calls to match the FlowSchema")
    assert flow("/api/v1/pods")[1] == uid("PriorityLevelConfiguration", "workload-low")


def test_the_default_scheduler_puts_the_replicas_on_different_nodes(installed):
    def placed():
        pods = installed.api.items(f"/api/v1/namespaces/{NAMESPACE}/pods")
        return len(pods) == 2 and all("nodeName" in each["spec"] for each in pods) and pods

    pods = eventually(placed, "both replicas to be placed", STARTUP)
    assert {each["spec"]["nodeName"] for each in pods} == {"large", "small"}
    assert {(each["spec"]["schedulerName"], each["spec"]["priority"]) for each in pods} == {
        ("default-scheduler", 1_000_000_000)
    }
    (preference,) = pods[0]["spec"]["affinity"]["podAntiAffinity"][PREFERRED]
    labels = pods[0]["metadata"]["labels"].items()
    assert labels >= only(MANIFESTS, "PodDisruptionBudget")["spec"]["selector"]["matchLabels"].items()
    assert labels >= preference["podAffinityTerm"]["labelSelector"]["matchLabels"].items()
    assert labels >= only(MANIFESTS, "Service")["spec"]["selector"].items()


def test_the_namespace_enforces_the_restricted_level_and_the_pod_meets_it(installed):
    spec = only(MANIFESTS, "Deployment")["spec"]["template"]["spec"]
    path = f"/api/v1/namespaces/{NAMESPACE}/pods?dryRun=All"
    installed.api.request("POST", path, resource("v1", "Pod", "as-given", spec=spec))
    with pytest.raises(ApiError, match=r"violates PodSecurity.*restricted"):
        installed.api.request("POST", path, resource("v1", "Pod", "lax", spec={**spec, "securityContext": {}}))


def test_a_change_of_configuration_rolls_the_pods(installed):
    def templates():
        return len(installed.api.items("/apis/apps/v1/namespaces/rolling/replicasets"))

    helm_on(installed, "install", "rolling", "rolling")
    eventually(lambda: templates() == 1, "the first ReplicaSet", STARTUP)
    helm_on(installed, "upgrade", "rolling", "rolling")
    assert installed.live(resource("apps/v1", "Deployment", "berth-rolling", "rolling"))["metadata"]["generation"] == 1
    helm_on(installed, "upgrade", "rolling", "rolling", {"config": {"podMaxBackoffSeconds": 5}})
    eventually(lambda: templates() == 2, "a second ReplicaSet")


def test_two_releases_share_a_namespace_and_one_outlives_the_other(installed, start_replica):
    """Helm refuses to install an object that belongs to another release, or to deploy/berth.yaml."""
    for pool in ("batch", "web"):
        add_pool(installed, pool)
        notes = helm_on(installed, "install", pool, "pools", {"nodePool": f"pool in ({pool}, spare)", "replicas": 0})
        assert f"schedulerName: berth-{pool}" in notes
    batch, _ = start_replica("berth-batch", "pools"), start_replica("berth-web", "pools")
    for pool in ("batch", "web"):
        installed.lands(installed.add(pod(f"for-{pool}", schedulerName=f"berth-{pool}")), pool)
        assert holder(installed, f"berth-{pool}", "pools")

    batch.process.stop()
    helm_on(installed, "uninstall", "batch", "pools")
    orphan = installed.add(pod("orphan", schedulerName="berth-batch"))
    installed.lands(installed.add(pod("later", schedulerName="berth-web")), "web")
    assert (installed.host(orphan), installed.condition(orphan)) == (None, {})
    assert installed.host(pod("for-batch")) == "batch"
    with pytest.raises(ApiError, match="pod updates may not change"):
        installed.api.patch(orphan, {"spec": {"schedulerName": "default-scheduler"}})


def test_a_labelled_namespace_gives_berth_its_ordinary_pods_until_the_release_goes(installed):
    if not gates.has_gates():
        pytest.skip("needs Kubernetes 1.34")
    label, default = "berth/scheduler-name", "default-scheduler"

    def scheduler_of(where="opted", metadata=None, **spec):
        probe = pod("probe", namespace=where, **{"schedulerName": None, **spec})
        probe["metadata"].update(metadata or {})
        return installed.api.request("POST", f"/api/v1/namespaces/{where}/pods?dryRun=All", probe)["spec"][
            "schedulerName"
        ]

    def owned_by(kind):
        return {
            "ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "name": "a", "uid": "a", "controller": True}]
        }

    installed.api.patch(namespace("kube-system"), {"metadata": {"labels": {label: "berth-opt"}}})
    asked = {"opt": "berth-opt", "opted": "berth-opt", "second": "extra", "unserved": "another"}
    installed.add(*(namespace(name, {label: value}) for name, value in asked.items()))
    earlier = installed.add(pod("earlier", "1000", namespace="opted", schedulerName=default))
    helm_on(
        installed, "install", "opt", "opt", {"namespaceOptIn": True, "extraSchedulerNames": ["extra"], "replicas": 0}
    )
    eventually(lambda: scheduler_of() == "berth-opt", "the policy to come into force")

    assert scheduler_of("second") == "extra"
    assert scheduler_of(metadata={**owned_by("ReplicaSet"), "annotations": {"a": "b"}}) == "berth-opt"
    assert scheduler_of(schedulerName="another") == "another"
    assert {scheduler_of(where) for where in ("default", "unserved", "kube-system", "opt")} == {default}
    assert scheduler_of(nodeName="large") == default
    assert scheduler_of(metadata=owned_by("DaemonSet")) == default
    assert scheduler_of(metadata={"annotations": {"kubernetes.io/config.mirror": "a"}}, nodeName="large") == default
    assert scheduler_of(metadata=only(MANIFESTS, "Deployment")["spec"]["template"]["metadata"]) == default
    assert scheduler_of(metadata={"labels": {label: default}}) == default
    installed.api.patch(earlier, {"metadata": {"labels": {"still": "editable"}}})

    policy = resource("admissionregistration.k8s.io/v1beta1", "MutatingAdmissionPolicy", "berth-opt")
    failing = "[JSONPatch{op: 'add', path: '/spec/schedulerName', value: namespaceObject.metadata.labels['absent']}]"
    installed.api.patch(
        policy, {"spec": {"mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": failing}}]}}
    )
    eventually(lambda: scheduler_of() == default, "a pod to be created although the policy fails")

    helm_on(installed, "uninstall", "opt", "opt")
    assert not installed.api.get(policy)
    assert not installed.api.get({**policy, "kind": "MutatingAdmissionPolicyBinding"})
