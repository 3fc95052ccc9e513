"""Starts and stops etcd, kube-apiserver and, on demand, the other components."""

import http.client
import itertools
import json
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from .api import Api, ApiError, Object
from .binaries import find_binary
from .certificates import Authority, generate_key
from .errors import LaunchError
from .process import Process, free_port, until

SERVICE_ADDRESS = "10.96.0.1"  # That of the Service `kubernetes`.
SERVER_NAMES = ("IP:127.0.0.1", f"IP:{SERVICE_ADDRESS}", "DNS:localhost", "DNS:kubernetes.default.svc")
START_SECONDS = 120
DEFINITION_SECONDS = 30
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _scratch_parent() -> str | None:
    """Memory, if there is room: etcd syncs every write, and containers often have a tiny /dev/shm."""
    roomy = os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free > 2 << 30
    return "/dev/shm" if roomy else None


class ControlPlane:
    """A context manager. Nodes are plain API objects: nothing runs the pods.

    All state lives in the private folder `dir`, which goes away with the processes on exit. Meanwhile SIGTERM and
    SIGHUP raise KeyboardInterrupt, so that they clean up as Ctrl-C does.

    `users` maps extra user names to their groups; their static bearer tokens are in `tokens`, beside admin's.
    """

    etcd: Process
    apiserver: Process
    # Each of these waits for a controller or kubelet that does not run here.
    disabled_admission = "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection"

    def __init__(
        self,
        version: str | None = None,
        apiserver_flags: Sequence[str] = (),
        users: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.version = version
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.apiserver_flags = apiserver_flags
        self._groups: dict[str, Sequence[str]] = {"admin": ["system:masters"], **(users or {})}
        self.tokens = {user: secrets.token_hex(16) for user in self._groups}
        self._etcd_url = f"http://127.0.0.1:{free_port()}"
        self._etcd_peer_url = f"http://127.0.0.1:{free_port()}"
        self._serial = itertools.count()
        self._cleanup = ExitStack()

    def __enter__(self) -> "ControlPlane":
        try:
            self._interrupt_on_signals()
            self.dir = Path(tempfile.mkdtemp(prefix="berth-", dir=_scratch_parent()))
            self._cleanup.callback(shutil.rmtree, self.dir, ignore_errors=True)
            self.start_etcd()
            self._create_credentials()
            self.start_apiserver()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # A second Ctrl-C must not cut this short.
        try:
            self._cleanup.close()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    def _interrupt_on_signals(self) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
                self._cleanup.callback(signal.signal, number, signal.SIG_DFL)

    def _create_credentials(self) -> None:
        self.server_ca = Authority(self.dir, "server-ca")
        self.client_ca = Authority(self.dir, "client-ca")
        self._serving = self.server_ca.issue_server(*SERVER_NAMES)
        self._account_key = generate_key(self.dir / "service-account.key")
        rows = [f'{self.tokens[user]},{user},{user},"{",".join(groups)}"\n' for user, groups in self._groups.items()]
        self._token_file = self.write_file("tokens.csv", "".join(rows))
        self.api = Api(self.port, self.server_ca.certificate, self.tokens["admin"])
        self.kubeconfig = self.write_kubeconfig()

    def binary(self, name: str) -> Path:
        return find_binary(name, self.version)

    def new_path(self, name: str) -> Path:
        """An unused path in `dir` that ends in `name`."""
        return self.dir / f"{next(self._serial)}-{name}"

    def write_file(self, name: str, text: str) -> Path:
        path = self.new_path(name)
        path.write_text(text)
        return path

    def write_kubeconfig(self, user: Object | None = None, cluster: Object | None = None) -> Path:
        """A new kubeconfig, by default admin's for this server. The arguments replace those entries whole."""
        if user is None:
            user = {"token": self.tokens["admin"]}
        if cluster is None:
            cluster = {"server": self.url, "certificate-authority": str(self.server_ca.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "local", "user": user}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
        }
        return self.write_file("kubeconfig", json.dumps(config))

    def service_account_token(self, name: str, namespace: str = "default", seconds: int = 3600) -> str:
        """A new token for an existing ServiceAccount."""
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
        return str(self.api.request("POST", path, {"spec": {"expirationSeconds": seconds}})["status"]["token"])

    def spawn(self, argv: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Process:
        """Starts a process that ends with the control plane at the latest."""
        process = Process(argv, self.new_path(f"{Path(argv[0]).name}.log"), env)
        self._cleanup.callback(process.kill)
        return process

    def start_etcd(self) -> None:
        """After etcd.kill(), starts it again on the same data and ports."""
        self.etcd = self.spawn(
            [
                self.binary("etcd"),
                f"--data-dir={self.dir / 'etcd'}",
                f"--listen-client-urls={self._etcd_url}",
                f"--advertise-client-urls={self._etcd_url}",
                f"--listen-peer-urls={self._etcd_peer_url}",
                f"--initial-advertise-peer-urls={self._etcd_peer_url}",
                f"--initial-cluster=default={self._etcd_peer_url}",
            ],
            env={key: value for key, value in os.environ.items() if not key.startswith("ETCD_")},
        )

    def start_apiserver(self) -> None:
        """Returns once it is ready. After apiserver.kill(), starts it again on the same port."""
        self.apiserver = self.spawn(
            [
                self.binary("kube-apiserver"),
                f"--etcd-servers={self._etcd_url}",
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                f"--secure-port={self.port}",
                f"--tls-cert-file={self._serving.certificate}",
                f"--tls-private-key-file={self._serving.key}",
                f"--client-ca-file={self.client_ca.certificate}",
                f"--token-auth-file={self._token_file}",
                "--authorization-mode=RBAC",
                "--service-account-issuer=https://kubernetes.default.svc",
                f"--service-account-key-file={self._account_key}",
                f"--service-account-signing-key-file={self._account_key}",
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=10.96.0.0/16",
                f"--disable-admission-plugins={self.disabled_admission}",
                *self.apiserver_flags,
            ]
        )
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        self.api.forget_connections()
        if not until(self._ready, START_SECONDS, 0.1):
            raise LaunchError(f"kube-apiserver was not ready in {START_SECONDS} s:\n{self.apiserver.output()[-2000:]}")

    def _ready(self) -> bool:
        for process in (self.etcd, self.apiserver):
            if not process.alive():
                raise LaunchError(f"{process.argv[0]} exited:\n{process.output()[-2000:]}")
        try:
            self.api.request("GET", "/readyz")
            self.api.request("GET", "/api/v1/namespaces/default")
        except (OSError, ApiError, http.client.HTTPException):
            return False
        return True

    def start_component(self, name: str, *flags: str) -> Process:
        """Starts kube-scheduler or kube-controller-manager as admin, with no port and no election."""
        common = [f"--kubeconfig={self.kubeconfig}", "--secure-port=0", "--leader-elect=false"]
        return self.spawn([self.binary(name), *common, *flags])

    def kubectl_command(self) -> list[str]:
        """kubectl, kept away from the user's own kubeconfig and cache."""
        return [str(self.binary("kubectl")), f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.dir / 'kubectl'}"]

    def install_definitions(self, path: Path) -> None:
        """Applies the CustomResourceDefinitions in a file or folder, and waits until their kinds are served."""
        self.kubectl("apply", "-f", path)
        self.await_definitions()

    def await_definitions(self) -> None:
        """A custom resource's cache is filled on first use, also after a restart, and refuses watches until then."""
        for definition in self.api.items("/apis/apiextensions.k8s.io/v1/customresourcedefinitions"):
            spec = definition["spec"]
            collection = f"/apis/{spec['group']}/{spec['versions'][0]['name']}/{spec['names']['plural']}"
            if not until(partial(self._serves, collection), DEFINITION_SECONDS):
                raise LaunchError(f"{collection} is not served {DEFINITION_SECONDS} s after it was defined")

    def _serves(self, collection: str) -> bool:
        try:
            return bool(self.api.request("GET", collection))
        except ApiError:
            return False

    def kubectl(self, *args: str | Path) -> str:
        result = subprocess.run([*self.kubectl_command(), *args], capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise LaunchError(f"kubectl {' '.join(map(str, args))}: {result.stderr}")
        return result.stdout
