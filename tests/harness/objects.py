"""Builders for the Kubernetes objects and config fragments that tests use. Keyword arguments go into the spec."""

from typing import Any

from controlplane import Object

SCHEDULER_NAME = "berth"
HOST = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
GPU = "example.test/gpu"
POD_GROUP = "scheduling.x-k8s.io/pod-group"  # The label by which a pod joins one.
SCHEDULER_PLUGINS = "scheduling.x-k8s.io/v1alpha1"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

Strings = dict[str, str]


def resource(api_version: str, kind: str, name: str, namespace: str | None = None, **fields: Any) -> Object:
    metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def node(
    name: str,
    cpu: str = "4",
    memory: str = "16Gi",
    labels: Strings | None = None,
    extra: Strings | None = None,
    **spec: Any,
) -> Object:
    """`extra` adds to the allocatable resources, or overrides them."""
    size = {"cpu": cpu, "memory": memory, "pods": "110", "ephemeral-storage": "100Gi", **(extra or {})}
    status = {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]}
    made = resource("v1", "Node", name, spec=spec, status=status)
    made["metadata"]["labels"] = {HOST: name, **(labels or {})}
    return made


def container(name: str = "app", requests: Strings | None = None, **fields: Any) -> Object:
    requests = requests or {}
    # The API server insists on equal limits for what cannot be overcommitted.
    limits = {key: value for key, value in requests.items() if "/" in key or key.startswith("hugepages-")}
    return {
        "name": name,
        "image": "example.test/app:1",
        "resources": {"requests": requests, "limits": limits},
        **fields,
    }


def pod(
    name: str,
    cpu: str | None = None,
    memory: str | None = None,
    labels: Strings | None = None,
    extra: Strings | None = None,
    namespace: str = "default",
    **spec: Any,
) -> Object:
    """A pod for Berth with one container. `extra` adds to its requests."""
    requests = {key: value for key, value in {"cpu": cpu, "memory": memory, **(extra or {})}.items() if value}
    spec = {"schedulerName": SCHEDULER_NAME, "containers": [container(requests=requests)], **spec}
    made = resource("v1", "Pod", name, namespace, spec=spec)
    made["metadata"]["labels"] = labels or {}
    return made


def priority_class(name: str, value: int, **fields: Any) -> Object:
    return resource("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **fields)


def pod_group(
    name: str, size: int, namespace: str = "default", annotations: Strings | None = None, **spec: Any
) -> Object:
    made = resource(SCHEDULER_PLUGINS, "PodGroup", name, namespace, spec={"minMember": size, **spec})
    made["metadata"]["annotations"] = annotations or {}
    return made


def elastic_quota(
    namespace: str, minimum: Strings | None = None, maximum: Strings | None = None, name: str = "quota"
) -> Object:
    spec = {key: amounts for key, amounts in {"min": minimum, "max": maximum}.items() if amounts is not None}
    return resource(SCHEDULER_PLUGINS, "ElasticQuota", name, namespace, spec=spec)


def service(name: str, selector: Strings, namespace: str = "default") -> Object:
    spec = {"selector": selector, "clusterIP": "None", "ports": [{"port": 80}]}
    return resource("v1", "Service", name, namespace, spec=spec)


def namespace(name: str, labels: Strings | None = None) -> Object:
    made = resource("v1", "Namespace", name)
    made["metadata"]["labels"] = labels or {}
    return made


def controller(kind: str, name: str, selector: Strings, namespace: str = "default") -> Object:
    """A ReplicaSet, StatefulSet or ReplicationController that wants no pods of its own."""
    legacy = kind == "ReplicationController"
    template: Object = {"metadata": {"labels": selector}, "spec": {"containers": [container()]}}
    spec: Object = {"replicas": 0, "selector": {"matchLabels": selector}, "template": template}
    if legacy:
        spec["selector"] = selector
    return resource("v1" if legacy else "apps/v1", kind, name, namespace, spec=spec)


def adopt(obj: Object, owner: Object) -> Object:
    """Makes `owner` the controller of `obj`, which it returns."""
    reference: Object = {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": name_of(owner),
        "controller": True,
    }
    obj["metadata"]["ownerReferences"] = [{**reference, "uid": owner["metadata"].get("uid", "unknown")}]
    return obj


def annotated(obj: Object, key: str, value: str) -> Object:
    """Makes that the only annotation of `obj`, which it returns."""
    obj["metadata"]["annotations"] = {key: value}
    return obj


def budget(name: str, selector: Object) -> Object:
    """A PodDisruptionBudget. It allows no disruption until its status says so."""
    return resource("policy/v1", "PodDisruptionBudget", name, "default", spec={"minAvailable": 1, "selector": selector})


def taint(key: str, effect: str = "NoSchedule", value: str = "") -> Object:
    return {"key": key, "value": value, "effect": effect}


def expression(key: str, operator: str, *values: str) -> Object:
    return {"key": key, "operator": operator, "values": list(values)}


def require_nodes(*terms: Object) -> Object:
    """A pod's `affinity` that requires one of the node selector terms."""
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}}


def prefer_nodes(*preferences: tuple[int, Object]) -> Object:
    """A pod's `affinity` from pairs of weight and expression."""
    terms = [{"weight": weight, "preference": {"matchExpressions": [match]}} for weight, match in preferences]
    return {"nodeAffinity": {PREFERRED: terms}}


def term(app: str, key: str = HOST, **fields: Any) -> Object:
    """An affinity term about the pods labelled app=`app`."""
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key, **fields}


def require_pods(*terms: Object) -> Object:
    return {"podAffinity": {REQUIRED: list(terms)}}


def repel(*terms: Object) -> Object:
    return {"podAntiAffinity": {REQUIRED: list(terms)}}


def spread(app: str, key: str = HOST, **fields: Any) -> Object:
    """A spread constraint, by default a hard one with a skew of 1."""
    return {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", **term(app, key), **fields}


def profile(
    name: str = SCHEDULER_NAME, score_only: str | None = None, args: dict[str, Object] | None = None, **fields: Any
) -> Object:
    """A scheduler profile. `args` maps plugin names to their arguments."""
    made: Object = {"schedulerName": name, **fields}
    if score_only:
        made["plugins"] = {"score": {"disabled": [{"name": "*"}], "enabled": [{"name": score_only, "weight": 1}]}}
    if args:
        made["pluginConfig"] = [{"name": plugin, "args": values} for plugin, values in args.items()]
    return made


def name_of(obj: Object) -> str:
    return str(obj["metadata"]["name"])


VOLCANO = "scheduling.volcano.sh/v1beta1"
VOLCANO_GROUP = "scheduling.k8s.io/group-name"


def volcano_group(name: str, minimum: int, queue: str = "default", **spec: Any) -> Object:
    return resource(VOLCANO, "PodGroup", name, "default", spec={"minMember": minimum, "queue": queue, **spec})


def volcano_queue(name: str, **spec: Any) -> Object:
    return resource(VOLCANO, "Queue", name, spec=spec)


def hyper_node(name: str, tier: int, *selectors: Object) -> Object:
    members = [{"type": "Node", "selector": each} for each in selectors]
    return resource("topology.volcano.sh/v1alpha1", "HyperNode", name, spec={"tier": tier, "members": members})
