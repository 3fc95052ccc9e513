"""What a kind cluster has and the local control plane lacks: kubelets, and a provisioner of local volumes."""

from collections.abc import Mapping

from controlplane import ApiError, ControlPlane, Object, path_of
from harness.objects import HOST, expression, name_of, resource
from harness.scheduler import Scheduler, Schedulers

from .sandbox import is_ready

PROVISIONER = "example.test/local"


class StandIns:
    """Berth's pods become local processes, started by what `schedulers` has for their image.

    Others are only reported as running, as done if they never restart, or as failed if they have a deadline.
    """

    def __init__(self, plane: ControlPlane, schedulers: Mapping[str, Schedulers]) -> None:
        self._plane = plane
        self._api = plane.api
        self._schedulers = schedulers
        self._processes: dict[str, Scheduler] = {}

    def step(self) -> None:
        for plural, tend in (
            ("nodes", self._tend_node),
            ("pods", self._tend_pod),
            ("persistentvolumeclaims", self._tend_claim),
            ("persistentvolumes", self._tend_volume),
        ):
            for obj in self._api.items(f"/api/v1/{plural}"):
                try:
                    tend(obj)
                except ApiError as error:
                    if error.status not in (404, 409):  # It has changed since the list.
                        raise

    def _report(self, obj: Object, **status: object) -> None:
        unchanged = {"resourceVersion": obj["metadata"]["resourceVersion"]}
        self._api.patch(obj, {"metadata": unchanged, "status": status}, "status", strategic=True)

    def _tend_node(self, node: Object) -> None:
        if node["status"]["capacity"].keys() - node["status"]["allocatable"].keys():
            self._report(node, allocatable=node["status"]["capacity"])

    def _tend_pod(self, pod: Object) -> None:
        uid = pod["metadata"]["uid"]
        if not pod["spec"].get("nodeName"):
            return
        if "deletionTimestamp" in pod["metadata"]:
            if process := self._processes.pop(uid, None):
                process.stop()
            self._api.request("DELETE", path_of(pod), {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}})
        elif "activeDeadlineSeconds" in pod["spec"]:
            if pod["status"]["phase"] != "Failed":
                self._report(pod, phase="Failed", conditions=[{"type": "Ready", "status": "False"}])
        elif pod["spec"]["restartPolicy"] == "Never":
            if pod["status"]["phase"] != "Succeeded":
                self._report(pod, phase="Succeeded")
        elif not is_ready(pod) and self._has_started(pod):
            self._report(pod, phase="Running", conditions=[{"type": "Ready", "status": "True"}])

    def _has_started(self, pod: Object) -> bool:
        if pod["metadata"].get("labels", {}).get("app.kubernetes.io/name") != "berth":
            return True
        uid = pod["metadata"]["uid"]
        if uid not in self._processes:
            self._processes[uid] = self._start_berth(pod)
        return "Caches are synced" in self._processes[uid].output()

    def _start_berth(self, pod: Object) -> Scheduler:
        """With the pod's own arguments, configuration and ServiceAccount, but no port."""
        namespace = pod["metadata"]["namespace"]
        (container,) = pod["spec"]["containers"]
        name = pod["spec"]["volumes"][0]["configMap"]["name"]
        config = self._api.request("GET", f"/api/v1/namespaces/{namespace}/configmaps/{name}")["data"]["config.yaml"]
        token = self._plane.service_account_token(pod["spec"]["serviceAccountName"], namespace)
        local = {"--config": self._plane.write_file("config.yaml", config), "--secure-port": 0}
        kept = [arg for arg in container["args"] if arg.partition("=")[0] not in local]
        environment = {"KUBECONFIG": str(self._plane.write_kubeconfig({"token": token}))}
        flags = (f"{flag}={value}" for flag, value in local.items())
        return self._schedulers[container["image"]].spawn(*kept, *flags, env=environment)

    def _tend_claim(self, claim: Object) -> None:
        metadata = claim["metadata"]
        node = metadata.get("annotations", {}).get("volume.kubernetes.io/selected-node")
        if not node or claim["spec"].get("volumeName"):
            return
        spec = {
            "storageClassName": claim["spec"]["storageClassName"],
            "accessModes": claim["spec"]["accessModes"],
            "capacity": claim["spec"]["resources"]["requests"],
            "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
            "local": {"path": f"/volumes/{name_of(claim)}"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [expression(HOST, "In", node)]}]}},
        }
        self._api.create(resource("v1", "PersistentVolume", f"pvc-{metadata['uid']}", spec=spec))

    def _tend_volume(self, volume: Object) -> None:
        if volume["status"].get("phase") == "Released":
            self._api.delete(volume)
