"""A client that leaves the CPU to the server: requests are built beforehand, and replies are only delimited."""

import json
import selectors
import socket
import ssl
from collections.abc import Iterable

from controlplane import ApiError, ControlPlane, Object, path_of
from controlplane.api import collection_of

IN_FLIGHT = 32
PROTOBUF = "application/vnd.kubernetes.protobuf"
ACCEPTED = f"{PROTOBUF}, application/json"  # Custom resources have no protobuf.
REPLY_SECONDS = 120


def is_complete(reply: bytes) -> bool:
    head, separator, body = reply.partition(b"\r\n\r\n")
    _, sized, rest = head.partition(b"\r\nContent-Length: ")
    if separator and sized:
        return len(body) >= int(rest.partition(b"\r")[0])
    return body.endswith(b"\r\n0\r\n\r\n")


def connect(port: int, tls: ssl.SSLContext) -> ssl.SSLSocket:
    plain = socket.create_connection(("127.0.0.1", port), REPLY_SECONDS)
    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return tls.wrap_socket(plain, server_hostname="127.0.0.1")


class Wire:
    """A context manager that holds keep-alive connections, each with one request in flight."""

    def __init__(self, plane: ControlPlane) -> None:
        self._headers = f"Host: 127.0.0.1\r\nAuthorization: Bearer {plane.tokens['admin']}\r\nAccept: {ACCEPTED}\r\n"
        tls = ssl.create_default_context(cafile=str(plane.server_ca.certificate))
        self._selector = selectors.DefaultSelector()
        self._connections = [connect(plane.port, tls) for _ in range(IN_FLIGHT)]

    def __enter__(self) -> "Wire":
        return self

    def __exit__(self, *_: object) -> None:
        self._selector.close()
        for connection in self._connections:
            connection.close()

    def _request(self, method: str, path: str, body: Object, media_type: str = "application/json") -> bytes:
        text = json.dumps(body)
        content = f"Content-Type: {media_type}\r\nContent-Length: {len(text)}\r\n\r\n{text}"
        return f"{method} {path} HTTP/1.1\r\n{self._headers}{content}".encode()

    def creation(self, obj: Object) -> bytes:
        return self._request("POST", f"{collection_of(obj)}?fieldValidation=Ignore", obj)

    def binding(self, pod: Object, node: str) -> bytes:
        body = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": pod["metadata"]["name"]}}
        return self._request("POST", f"{path_of(pod)}/binding", {**body, "target": {"kind": "Node", "name": node}})

    def status_change(self, pod: Object, status: Object) -> bytes:
        return self._request("PATCH", f"{path_of(pod)}/status", {"status": status}, "application/merge-patch+json")

    def deletion(self, pod: Object) -> bytes:
        return self._request("DELETE", path_of(pod), {"gracePeriodSeconds": 0})

    def send(self, requests: Iterable[bytes]) -> None:
        """Returns once all have succeeded."""
        waiting = iter(requests)
        replies: dict[ssl.SSLSocket, bytes] = {}
        for connection, first in zip(self._connections, waiting, strict=False):
            connection.sendall(first)
            replies[connection] = b""
            self._selector.register(connection, selectors.EVENT_READ, connection)
        while replies:
            if not (ready := self._selector.select(REPLY_SECONDS)):
                raise TimeoutError(f"the API server sent no reply in {REPLY_SECONDS} s")
            for key, _ in ready:
                connection = key.data
                if not (data := connection.recv(1 << 15)):  # More than a TLS record, so none stays buffered.
                    raise ConnectionError("the API server closed a connection")
                reply = replies[connection] = replies[connection] + data
                if not is_complete(reply):
                    continue
                if not reply.startswith(b"HTTP/1.1 2"):
                    raise ApiError("a write", int(reply.split()[1]), repr(reply.partition(b"\r\n\r\n")[2]))
                if following := next(waiting, None):
                    connection.sendall(following)
                    replies[connection] = b""
                else:
                    self._selector.unregister(connection)
                    del replies[connection]


def create_all(plane: ControlPlane, objects: Iterable[Object]) -> None:
    with Wire(plane) as wire:
        wire.send(map(wire.creation, objects))
