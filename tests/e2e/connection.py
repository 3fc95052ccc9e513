"""Reaches a cluster through `kubectl proxy`, so that any credentials that kubectl accepts will do."""

import http.client
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from controlplane import Api, ApiError, LaunchError, Process, until

from .kubectl import Kubectl


class _SocketConnection(http.client.HTTPConnection):
    def __init__(self, path: Path, timeout: float) -> None:
        super().__init__("localhost", timeout=timeout)
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(str(self._path))


class _ProxiedApi(Api):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._credentials = {}
        self.forget_connections()

    def connect(self, timeout: float = 60) -> http.client.HTTPConnection:
        return _SocketConnection(self._path, timeout)


@contextmanager
def connect(kubeconfig: Path) -> Iterator[Api]:
    """The proxy listens in a private folder: on a port, it would lend the credentials to every local user."""
    with tempfile.TemporaryDirectory(prefix="berth-e2e-") as folder:
        kubectl = Kubectl(kubeconfig, Path(folder)).command
        # Given a file that names no cluster, kubectl would fall back on localhost or on the pod that it runs in.
        view = subprocess.run([*kubectl, "config", "view", "--minify"], capture_output=True, text=True, check=False)
        if view.returncode != 0 or 'server: ""' in view.stdout:
            raise LaunchError(f"{kubeconfig} names no cluster: {view.stderr.strip() or 'it has no server'}")
        path = Path(folder, "socket")
        proxy = Process([*kubectl, "proxy", f"--unix-socket={path}", "--append-server-path"], Path(folder, "log"))
        try:
            until(lambda: "Starting to serve" in proxy.output() or not proxy.alive(), 60)
            api = _ProxiedApi(path)
            try:
                api.request("GET", "/api")
            except (OSError, ApiError) as error:
                raise LaunchError(f"cannot use the cluster of {kubeconfig}: {error}\n{proxy.output()}") from error
            yield api
        finally:
            proxy.kill()
