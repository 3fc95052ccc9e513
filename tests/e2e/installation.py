"""Berth as deploy/berth.yaml installs it."""

import os

from controlplane import Api, LaunchError, Object
from harness.objects import resource

from .sandbox import is_ready

NAMESPACE = os.environ.get("BERTH_E2E_NAMESPACE", "berth-system")
LEASE = resource("coordination.k8s.io/v1", "Lease", "berth", NAMESPACE)
DEPLOYMENT = resource("apps/v1", "Deployment", "berth", NAMESPACE)
PODS = f"/api/v1/namespaces/{NAMESPACE}/pods?labelSelector=app.kubernetes.io/name%3Dberth"


class Installation:
    def __init__(self, api: Api) -> None:
        self.api = api

    def replicas(self) -> list[Object]:
        """The pods that are ready."""
        return list(filter(is_ready, self.api.items(PODS)))

    def runs(self, image: str) -> bool:
        """Whether a rollout to that image is over: its replicas are ready, and no other is left, even terminating."""
        wanted = (self.api.get(DEPLOYMENT) or {})["spec"]["replicas"]
        found = [(pod["spec"]["containers"][0]["image"], is_ready(pod)) for pod in self.api.items(PODS)]
        return bool(found == [(image, True)] * wanted)

    def leader(self) -> str:
        """The Lease's holder: a host name, an underscore and a random part. Empty if there is none."""
        return str((self.api.get(LEASE) or {}).get("spec", {}).get("holderIdentity", ""))

    def require(self) -> None:
        if not self.replicas():
            raise LaunchError(f"no Berth pod is ready in {NAMESPACE}: install Berth, or set BERTH_E2E_NAMESPACE")
