"""Waits for the API server to act on an object, which is later than when it stores it.

Admission, authentication and authorization read from caches that follow storage by a watch. Each probe here asks one
of them a question that changes nothing, and tells whether the object had a part in the answer.
"""

from collections.abc import Callable, Iterable

from controlplane import Api, ApiError, Object, collection_of, path_of, until

from .objects import name_of, pod, resource

# Seconds. A LimitRange that admission once had to fetch for itself is remembered for 30, even if it is deleted.
PATIENCE = 45.0
DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"


def _dry_run(api: Api, obj: Object) -> tuple[Object, str]:
    """What would be stored, or else the refusal."""
    try:
        return api.request("POST", f"{collection_of(obj)}?dryRun=All", obj), ""
    except ApiError as error:
        if error.status not in (403, 404):
            raise
        return {}, str(error)


def _limits_pods(api: Api, limits: Object) -> bool:
    """The range must give a default to a pod that asks for nothing, or refuse it."""
    stored, refusal = _dry_run(api, pod("probe", namespace=limits["metadata"]["namespace"]))
    return " per " in refusal or "kubernetes.io/limit-ranger" in stored.get("metadata", {}).get("annotations", {})


def _knows_priority_class(api: Api, rank: Object) -> bool:
    return "no PriorityClass" not in _dry_run(api, pod("probe", priorityClassName=name_of(rank)))[1]


def _knows_runtime_class(api: Api, runtime: Object) -> bool:
    return "not found" not in _dry_run(api, pod("probe", runtimeClassName=name_of(runtime)))[1]


def _is_default_class(api: Api, storage: Object) -> bool:
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    stored, _ = _dry_run(api, resource("v1", "PersistentVolumeClaim", "probe", "default", spec=spec))
    return bool(stored.get("spec", {}).get("storageClassName") == name_of(storage))


def _takes_objects(api: Api, namespace: Object) -> bool:
    return not _dry_run(api, resource("v1", "ConfigMap", "probe", name_of(namespace)))[1]


def _authenticates(api: Api, account: Object) -> bool:
    """A new token is refused while the cache holds an earlier account of that name."""
    if not api.get(account):
        return False
    token = api.request("POST", f"{path_of(account)}/token", {"spec": {}})["status"]["token"]
    review = api.request("POST", "/apis/authentication.k8s.io/v1/tokenreviews", {"spec": {"token": token}})
    return bool(review["status"].get("authenticated"))


def _grants(api: Api, binding: Object) -> bool:
    """The role must exist, and its first rule must give the first subject something new."""
    namespace = binding["metadata"].get("namespace")
    kind, name = binding["roleRef"]["kind"], binding["roleRef"]["name"]
    role = api.get(resource(binding["apiVersion"], kind, name, namespace if kind == "Role" else None))
    if not role:
        return False
    rule, subject = role["rules"][0], binding["subjects"][0]
    who = {
        "User": {"user": subject["name"]},
        "Group": {"groups": [subject["name"]]},
        "ServiceAccount": {"user": f"system:serviceaccount:{subject.get('namespace')}:{subject['name']}"},
    }[subject["kind"]]
    action = {"verb": rule["verbs"][0], "namespace": namespace, "group": rule.get("apiGroups", [""])[0]}
    questions = [{"resourceAttributes": {**action, "resource": each}} for each in rule.get("resources", [])]
    questions += [
        {"nonResourceAttributes": {"verb": action["verb"], "path": each}} for each in rule.get("nonResourceURLs", [])
    ]
    reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    answers = (api.request("POST", reviews, {"spec": {**who, **each}})["status"] for each in questions)
    return any(f'Binding "{name_of(binding)}' in answer.get("reason", "") for answer in answers)


PROBES: dict[str, Callable[[Api, Object], bool]] = {
    "LimitRange": _limits_pods,
    "PriorityClass": _knows_priority_class,
    "RuntimeClass": _knows_runtime_class,
    "StorageClass": _is_default_class,
    "Namespace": _takes_objects,
    "ServiceAccount": _authenticates,
    "ClusterRoleBinding": _grants,
    "RoleBinding": _grants,
}


def _await(api: Api, obj: Object, in_force: bool) -> None:
    if obj["kind"] == "StorageClass" and obj["metadata"].get("annotations", {}).get(DEFAULT_CLASS) != "true":
        return
    if obj["kind"] in PROBES and not until(lambda: PROBES[obj["kind"]](api, obj) == in_force, PATIENCE, step=0.005):
        change = "heed" if in_force else "forget"
        raise AssertionError(f"waited {PATIENCE} s for the API server to {change} {obj['kind']} {name_of(obj)}")


def await_in_force(api: Api, objects: Iterable[Object]) -> None:
    for obj in objects:
        _await(api, obj, True)


def await_forgotten(api: Api, deleted: Object) -> None:
    if deleted["kind"] != "LimitRange" or not api.items(collection_of(deleted)):  # The probe cannot tell two apart.
        _await(api, deleted, False)


def create(api: Api, obj: Object) -> Object:
    """Creates any object, and returns it as stored once the server acts on it."""
    if obj["kind"] == "LimitRange":
        _limits_pods(api, obj)  # So that what admission fetches for itself, and keeps, is the state without it.
    stored = api.create(obj)
    _await(api, stored, True)
    return stored
