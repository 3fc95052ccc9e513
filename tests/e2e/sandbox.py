"""One run's share of someone else's cluster: a namespace, PriorityClasses, and a label and a resource on some nodes."""

import os
import secrets
import signal
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeVar

from controlplane import Api, ApiError, LaunchError, Object, condition_of, path_of
from controlplane.plane import STOP_SIGNALS
from harness import admission, objects
from harness.cluster import eventually
from harness.objects import name_of

T = TypeVar("T")

IMAGE = os.environ.get("BERTH_E2E_IMAGE", "registry.k8s.io/pause:3.10")
PATIENCE = float(os.environ.get("BERTH_E2E_PATIENCE", "180"))  # Seconds: enough to pull an image or make a volume.
MOST_NODES = 3
# The lowest priorities there are, so that the suite's pods outrank nobody else's.
LOWEST = -(2**31)
CLASSES = {"low": (LOWEST, "Never"), "polite": (LOWEST + 1, "Never"), "high": (LOWEST + 1, "PreemptLowerPriority")}
COLLECTIONS = {
    "deployments": "/apis/apps/v1",
    "replicasets": "/apis/apps/v1",
    "statefulsets": "/apis/apps/v1",
    "jobs": "/apis/batch/v1",
    "pods": "/api/v1",
    "persistentvolumeclaims": "/api/v1",
}


def wait_for(check: Callable[[], T], what: str) -> T:
    return eventually(check, what, PATIENCE, step=0.1)


def host(pod: Object) -> str:
    """Empty while the pod is not bound."""
    return str(pod["spec"].get("nodeName", ""))


def uids(pods: list[Object]) -> set[str]:
    return {pod["metadata"]["uid"] for pod in pods}


def is_ready(live: Object) -> bool:
    return condition_of(live, "Ready").get("status") == "True" and "deletionTimestamp" not in live["metadata"]


def _takes_pods(node: Object) -> bool:
    repels = any(taint["effect"] != "PreferNoSchedule" for taint in node["spec"].get("taints", []))
    is_linux = node["metadata"].get("labels", {}).get("kubernetes.io/os") == "linux"
    return is_ready(node) and is_linux and not repels and not node["spec"].get("unschedulable")


class Sandbox:
    """A context manager. Each of `nodes` is labelled with a `zone` of its own, and has one `slot`."""

    def __init__(self, api: Api) -> None:
        self.api = api
        self.name = f"berth-e2e-{secrets.token_hex(4)}"
        self.zone = f"{self.name}.test/zone"
        self.slot = f"{self.name}.test/slot"
        self._nodes = list(filter(_takes_pods, api.items("/api/v1/nodes")))[:MOST_NODES]
        self.nodes = list(map(name_of, self._nodes))
        self._undo = ExitStack()

    def __enter__(self) -> "Sandbox":
        if not self.nodes:
            raise LaunchError("the cluster has no Linux node that is ready, uncordoned and untainted")
        try:
            self._move_in()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        """Takes every step, even if one fails or a Ctrl-C comes."""
        handlers = {number: signal.signal(number, signal.SIG_IGN) for number in STOP_SIGNALS}
        try:
            self._undo.close()
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def _move_in(self) -> None:
        """Each undoing is noted first, as an interrupted request may still take effect."""
        namespace = objects.namespace(self.name, {"pod-security.kubernetes.io/enforce": "restricted"})
        self._undo.callback(self._await_removal, namespace)
        for index, node in enumerate(self._nodes):
            self._undo.callback(self._unmark, node)
            self.api.patch(node, {"metadata": {"labels": {self.zone: f"zone-{index}"}}})
            self.api.patch(node, {"status": {"capacity": {self.slot: "1"}}}, "status")
        ranks = [
            objects.priority_class(f"{self.name}-{rank}", value, preemptionPolicy=policy)
            for rank, (value, policy) in CLASSES.items()
        ]
        for obj in (*ranks, namespace):
            self._undo.callback(self.api.delete, obj)
            admission.create(self.api, obj)
        account = objects.resource("v1", "ServiceAccount", "default", self.name)
        wait_for(lambda: self.api.get(account), "the controller manager to make a ServiceAccount")
        for node in self._nodes:
            wait_for(partial(self._offers_slot, node), f"the kubelet of {name_of(node)} to offer {self.slot}")

    def _offers_slot(self, node: Object) -> bool:
        return self.slot in self.live(node)["status"]["allocatable"]

    def _unmark(self, node: Object) -> None:
        """The status subresource takes labels too."""
        status = {"capacity": {self.slot: None}, "allocatable": {self.slot: None}}
        try:
            self.api.patch(node, {"metadata": {"labels": {self.zone: None}}, "status": status}, "status")
        except ApiError as error:
            if error.status != 404:
                raise

    def _await_removal(self, namespace: Object) -> None:
        wait_for(lambda: not self.api.get(namespace) and not self._volumes(), f"{self.name} and its volumes to go")

    def _volumes(self) -> list[Object]:
        volumes = self.api.items("/api/v1/persistentvolumes")
        return [volume for volume in volumes if volume["spec"].get("claimRef", {}).get("namespace") == self.name]

    def _collection(self, plural: str) -> str:
        return f"{COLLECTIONS[plural]}/namespaces/{self.name}/{plural}"

    def empty(self) -> None:
        """Deletes one test's objects, gracefully. It repeats, since a controller may make one more pod meanwhile."""

        def swept() -> bool:
            paths = map(self._collection, COLLECTIONS)
            left = [path for path in paths if self.api.items(path)]
            for path in left:
                self.api.request("DELETE", path, {"propagationPolicy": "Background"})
            return not left

        wait_for(swept, "the test's objects to go")

    def pod(self, name: str, rank: str = "low", on: str | None = None, slots: int = 0, **spec: Any) -> Object:
        """A pod for Berth, labelled app=`name`, that keeps to the sandbox's nodes or to the one named by `on`."""
        requests = {"cpu": "1m", "memory": "8Mi", **({self.slot: str(slots)} if slots else {})}
        confined = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
        zones = [f"zone-{index}" for index, node in enumerate(self.nodes) if on in (None, node)]
        defaults: Object = {
            "containers": [objects.container(requests=requests, image=IMAGE, securityContext=confined)],
            "affinity": objects.require_nodes({"matchExpressions": [objects.expression(self.zone, "In", *zones)]}),
            "priorityClassName": f"{self.name}-{rank}",
            "securityContext": {"runAsNonRoot": True, "runAsUser": 65535, "seccompProfile": {"type": "RuntimeDefault"}},
            "automountServiceAccountToken": False,
            "terminationGracePeriodSeconds": 5,
        }
        return objects.pod(name, labels={"app": name}, namespace=self.name, **{**defaults, **spec})

    def add_queue(self, name: str, slots: int) -> Object:
        """A Queue of Volcano's that deserves so many slots. Returns the annotation by which a pod joins it."""
        queue = objects.volcano_queue(f"{self.name}-{name}", deserved={self.slot: str(slots)})
        self._undo.callback(self.api.delete, queue)
        self.api.create(queue)
        return {"scheduling.volcano.sh/queue-name": name_of(queue)}

    def add_workload(self, kind: str, pod: Object, **spec: Any) -> Object:
        """Creates a Deployment, StatefulSet or Job of such pods."""
        labels, annotations = pod["metadata"]["labels"], pod["metadata"].get("annotations", {})
        spec["template"] = {"metadata": {"labels": labels, "annotations": annotations}, "spec": pod["spec"]}
        if kind != "Job":
            spec["selector"] = {"matchLabels": labels}
        group = "batch/v1" if kind == "Job" else "apps/v1"
        return self.api.create(objects.resource(group, kind, name_of(pod), self.name, spec=spec))

    def add_pod(self, name: str, **options: Any) -> Object:
        return self.api.create(self.pod(name, **options))

    def delete(self, pod: Object) -> None:
        """Leaves it to the kubelet to finish, and waits for that."""
        self.api.request("DELETE", path_of(pod))
        self.goes(pod)

    def goes(self, pod: Object) -> None:
        def is_gone() -> bool:
            found = self.api.get(pod)
            return not found or found["metadata"]["uid"] != pod["metadata"]["uid"]

        wait_for(is_gone, f"{name_of(pod)} to go")

    def live(self, obj: Object) -> Object:
        return self.api.get(obj) or {}

    def pods(self, app: str) -> list[Object]:
        return self.api.items(f"{self._collection('pods')}?labelSelector=app%3D{app}")

    def running(self, app: str, count: int = 1) -> list[Object]:
        """Waits until exactly that many of the app's pods are ready, and returns them."""

        def ready() -> list[Object]:
            found = list(filter(is_ready, self.pods(app)))
            return found if len(found) == count else []

        return wait_for(ready, f"{count} ready pod(s) of {app}")

    def refused(self, app: str) -> Object:
        """Waits for one of the app's pods to be marked as short of a slot, and returns it."""

        def is_refused(pod: Object) -> bool:
            verdict = condition_of(pod)
            return verdict.get("reason") == "Unschedulable" and f"Insufficient {self.slot}" in verdict["message"]

        return wait_for(lambda: list(filter(is_refused, self.pods(app))), f"a pod of {app} to be refused")[0]

    def events(self) -> list[Object]:
        return self.api.items(f"/apis/events.k8s.io/v1/namespaces/{self.name}/events")

    def about(self, reason: str) -> list[Object]:
        """Stubs of the pods that have had such an event."""
        subjects = [event["regarding"] for event in self.events() if event["reason"] == reason]
        return [{"apiVersion": "v1", "kind": "Pod", "metadata": subject} for subject in subjects]

    def reporters(self, pod: Object, reason: str) -> set[str]:
        """Waits for an event about the pod, and returns who has reported such events."""

        def found() -> set[str]:
            about = [event for event in self.events() if event["regarding"].get("uid") == pod["metadata"]["uid"]]
            return {event.get("reportingController", "") for event in about if event["reason"] == reason}

        return wait_for(found, f"a {reason} event about {name_of(pod)}")
