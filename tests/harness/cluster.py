"""One test's use of a shared control plane: it adds objects, waits for outcomes, and leaves the cluster empty."""

from collections.abc import Callable
from typing import Any, TypeVar

from controlplane import ApiError, ControlPlane, Object, Process, condition_of, path_of, until

from . import admission
from .objects import name_of, priority_class

T = TypeVar("T")

PATIENCE = 15.0  # Seconds. Only a failing test waits this long.
PRIORITY_CLASSES = (
    priority_class("low", 1),
    priority_class("mid", 5),
    priority_class("high", 100),
    priority_class("polite", 100, preemptionPolicy="Never"),
)
# What schedulers, controllers and kubectl create without Cluster.add().
SWEPT = (
    "/apis/apps/v1/namespaces/{}/replicasets",
    "/apis/coordination.k8s.io/v1/namespaces/{}/leases",
    "/api/v1/namespaces/{}/pods",
    "/api/v1/namespaces/{}/persistentvolumeclaims",
    "/api/v1/namespaces/{}/events",
    "/apis/scheduling.x-k8s.io/v1alpha1/namespaces/{}/podgroups",
    "/apis/scheduling.x-k8s.io/v1alpha1/namespaces/{}/elasticquotas",
    "/apis/resource.k8s.io/v1/namespaces/{}/resourceclaims",
    "/apis/resource.k8s.io/v1/namespaces/{}/resourceclaimtemplates",
)
SWEPT_CLUSTER_WIDE = (
    "/api/v1/nodes",
    "/apis/resource.k8s.io/v1/resourceslices",
    "/apis/resource.k8s.io/v1/deviceclasses",
    "/apis/resource.k8s.io/v1alpha3/devicetaintrules",
)


def eventually(check: Callable[[], T], what: str, within: float = PATIENCE, step: float = 0.02) -> T:
    """The first truthy result of check(). Fails the test if none comes."""
    result = until(check, within, step)
    if result is None:
        raise AssertionError(f"waited {within} s for {what}")
    return result


class Cluster:
    def __init__(self, plane: ControlPlane) -> None:
        self.plane = plane
        self.api = plane.api
        self._created: list[Object] = []
        self._components: list[Process] = []

    def add(self, *objects: Object) -> Object:
        """Creates the objects in order, each in force before the next, and returns the first as it was stored."""
        stored = []  # A hook may be adding to `_created` on another thread.
        for obj in objects:
            stored.append(admission.create(self.api, obj))
            self._created.append(stored[-1])
        return stored[0]

    def start_component(self, name: str, *flags: str) -> Process:
        """Runs kube-scheduler or kube-controller-manager until the test ends."""
        self._components.append(self.plane.start_component(name, *flags))
        return self._components[-1]

    def live(self, obj: Object) -> Object:
        found = self.api.get(obj)
        assert found, f"{name_of(obj)} is gone"
        return found

    def set_status(self, obj: Object, **fields: Any) -> None:
        self.api.patch(obj, {"status": fields}, "status")

    def set_finalizers(self, obj: Object, finalizers: list[str] | None) -> None:
        try:
            self.api.patch(obj, {"metadata": {"finalizers": finalizers}})
        except ApiError as error:
            if (error.status, obj["kind"]) != (422, "ResourceClaim"):
                raise
            # A patch respells opaque parameters, which must keep their bytes. An update spells them as add() did.
            live = self.live(obj)
            self.api.request("PUT", path_of(obj), {**live, "metadata": {**live["metadata"], "finalizers": finalizers}})

    def grant(self, pod: Object, requests: dict[str, str], **status: Any) -> None:
        """Reports, as a kubelet does around an in-place resize, what the pod's first container really has."""
        spec = pod["spec"]["containers"][0]
        running = {"name": spec["name"], "image": spec["image"], "imageID": "", "ready": True, "restartCount": 0}
        granted = {"allocatedResources": requests, "resources": {"requests": requests}}
        self.set_status(pod, containerStatuses=[{**running, **granted}], **status)

    def terminate(self, obj: Object, grace_seconds: int = 30) -> None:
        """Starts a graceful deletion, which no kubelet will finish."""
        self.api.request("DELETE", f"{path_of(obj)}?gracePeriodSeconds={grace_seconds}")

    def victims(self) -> list[str]:
        """The names of the pods that were marked as preempted and are terminating, in order."""
        return sorted(
            name_of(live)
            for live in self.api.items("/api/v1/pods")
            if "deletionTimestamp" in live["metadata"]
            and condition_of(live, "DisruptionTarget").get("reason") == "PreemptionByScheduler"
        )

    def host(self, pod: Object) -> str | None:
        host: str | None = self.live(pod)["spec"].get("nodeName")
        return host

    def condition(self, pod: Object, kind: str = "PodScheduled") -> Object:
        return condition_of(self.live(pod), kind)

    def events(self, obj: Object) -> list[Object]:
        namespace = obj["metadata"].get("namespace", "default")
        events = self.api.items(f"/apis/events.k8s.io/v1/namespaces/{namespace}/events")
        name, uid = name_of(obj), obj["metadata"].get("uid")  # An earlier test's scheduler may have written one late.
        return [
            each for each in events if each["regarding"]["name"] == name and uid in (None, each["regarding"]["uid"])
        ]

    def lands(self, pod: Object, on: str | None = None, within: float = PATIENCE) -> str:
        """Waits for the pod to be bound, to the node `on` if that is given, and returns its node."""
        host = until(lambda: self.host(pod), within)
        assert host, f"{name_of(pod)} was not bound in {within} s; its condition is {self.condition(pod)}"
        assert on in (None, host), f"{name_of(pod)} was bound to {host}, not {on}"
        return host

    def waits(self, pod: Object, saying: str = "", within: float = PATIENCE) -> str:
        """Waits for the pod to be refused with the reason that autoscalers act on, and returns the message."""

        def settled() -> bool:
            verdict = self.condition(pod)
            return bool(verdict) and (verdict["status"] == "True" or saying in verdict.get("message", ""))

        until(settled, within)
        verdict, host = self.condition(pod), self.host(pod)
        assert not host, f"{name_of(pod)} was bound to {host}"
        assert (verdict.get("status"), verdict.get("reason")) == ("False", "Unschedulable"), f"condition is {verdict}"
        assert saying in verdict["message"], f"{verdict['message']!r} does not say {saying!r}"
        return str(verdict["message"])

    def placements(self, pods: list[Object], within: float = PATIENCE) -> dict[str, str]:
        """Waits for a verdict on every pod, and returns the nodes of the bound ones by pod name."""
        names = set(map(name_of, pods))

        def judged() -> list[Object]:
            found = [live for live in self.api.items("/api/v1/pods") if name_of(live) in names and condition_of(live)]
            return found if len(found) == len(pods) else []

        verdicts = eventually(judged, f"a verdict on {len(pods)} pods", within)
        return {name_of(live): live["spec"]["nodeName"] for live in verdicts if "nodeName" in live["spec"]}

    def empty(self) -> None:
        """Stops the components and deletes what the test created, directly or not."""
        while self._components:
            self._components.pop().kill()
        namespaces = {"default"} | {name_of(obj) for obj in self._created if obj["kind"] == "Namespace"}
        for namespace in namespaces:
            for collection in SWEPT:
                self._sweep(collection.format(namespace))
        for collection in SWEPT_CLUSTER_WIDE:
            self._sweep(collection)
        others = [obj for obj in reversed(self._created) if obj["kind"] not in ("Pod", "Node")]
        for obj in self.api.items("/api/v1/pods") + self.api.items("/api/v1/nodes") + others:
            self._remove(obj)
        self._created.clear()

    def _sweep(self, collection: str) -> None:
        try:
            self.api.request("DELETE", collection, {"gracePeriodSeconds": 0})
            if collection.endswith("/resourceclaims"):  # A scheduler gives these a finalizer.
                for held in self.api.items(collection):
                    self._remove(held)
        except ApiError as error:
            if error.status != 404:  # Not every cluster has the custom resources, or devices.
                raise

    def _remove(self, obj: Object) -> None:
        """Deletes an object, and stands in for the controllers that would release its finalizers."""
        self.api.delete(obj)
        if obj["kind"] == "CustomResourceDefinition":  # The API server finalizes these itself.
            eventually(lambda: not self.api.get(obj), f"{name_of(obj)} to go")
        elif remains := self.api.get(obj):
            if obj["kind"] == "Namespace":
                self.api.request("PUT", f"/api/v1/namespaces/{name_of(obj)}/finalize", {**remains, "spec": {}})
            else:
                self.set_finalizers(obj, None)
        admission.await_forgotten(self.api, obj)
