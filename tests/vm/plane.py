"""A control plane that real nodes can join."""

from controlplane import Authority, ControlPlane, LaunchError, until
from controlplane.plane import START_SECONDS


class FullControlPlane(ControlPlane):
    """It gives pods their tokens, and runs the controllers and kube-scheduler, as Berth's Deployment needs.

    `kubelet_ca` signs the kubelets' serving certificates and one client certificate, the API server's.
    """

    disabled_admission = ""

    def _create_credentials(self) -> None:
        super()._create_credentials()
        self.kubelet_ca = Authority(self.dir, "kubelet-ca")
        client = self.kubelet_ca.issue_client("kube-apiserver")
        self.apiserver_flags = [
            *self.apiserver_flags,
            f"--kubelet-certificate-authority={self.kubelet_ca.certificate}",
            f"--kubelet-client-certificate={client.certificate}",
            f"--kubelet-client-key={client.key}",
        ]

    def start_controllers(self) -> None:
        self.start_component("kube-scheduler")
        controllers = self.start_component(
            "kube-controller-manager",
            f"--root-ca-file={self.server_ca.certificate}",
            f"--flex-volume-plugin-dir={self.dir / 'flex'}",
            "--node-monitor-grace-period=5m",  # A busy host can starve a guest for a long time.
        )
        if not until(lambda: self.api.items("/api/v1/namespaces/default/serviceaccounts"), START_SECONDS, 0.5):
            raise LaunchError(f"kube-controller-manager did not start:\n{controllers.output()[-2000:]}")
