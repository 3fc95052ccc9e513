"""A client for a scheduler's HTTPS port."""

import http.client
import os
import shutil
import socket
import ssl
import subprocess
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from controlplane import KeyPair, free_port

from .cluster import PATIENCE, eventually
from .scheduler import Scheduler, Schedulers


class Answer(NamedTuple):
    status: int
    text: str
    content_type: str | None


def client_tls(identity: KeyPair | None = None) -> ssl.SSLContext:
    """Trusts any server, as the kubelet's probes do."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname = False
    tls.verify_mode = ssl.CERT_NONE
    if identity:
        tls.load_cert_chain(*identity)
    return tls


class Served:
    """Starts a scheduler on a free loopback port, and waits until it answers. Arguments are Schedulers.start()'s."""

    def __init__(self, schedulers: Schedulers, *flags: str, **settings: Any) -> None:
        self.port = free_port()
        self.process: Scheduler = schedulers.start(
            f"--secure-port={self.port}", "--bind-address=127.0.0.1", *flags, **settings
        )
        eventually(self._answers, "the HTTPS port")

    def _answers(self) -> bool:
        assert self.process.alive(), self.process.output()
        try:
            self.get("/livez")
        except ConnectionRefusedError:
            return False
        return True

    def get(self, path: str, token: str | None = None, identity: KeyPair | None = None, method: str = "GET") -> Answer:
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=client_tls(identity), timeout=PATIENCE)
        with closing(connection):
            connection.request(method, path, headers={"Authorization": f"Bearer {token}"} if token else {})
            response = connection.getresponse()
            return Answer(response.status, response.read().decode(), response.getheader("Content-Type"))

    def connect(self, source: str = "127.0.0.1") -> socket.socket:
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE, (source, 0))

    def connect_tls(self, tls: ssl.SSLContext | None = None) -> ssl.SSLSocket:
        return (tls or client_tls()).wrap_socket(self.connect())


def promtool_complaints(metrics: str) -> str:
    """What `promtool check metrics` finds wrong; empty if nothing."""
    return promtool_failure("check", "metrics", stdin=metrics)


def promtool_failure(*args: str | Path, stdin: str = "") -> str:
    """promtool's output if it fails; empty if it passes."""
    unpacked = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "berth/promtool/usr/bin/promtool"
    command = [shutil.which("promtool") or str(unpacked), *map(str, args)]
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    return f"status {result.returncode}: {result.stdout}{result.stderr}" if result.returncode else ""
