"""Follows pods in protobuf, decoding only their metadata, so that watching costs almost nothing."""

import http.client
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from controlplane import ControlPlane

from .wire import PROTOBUF

NAME, RESOURCE_VERSION, DELETION_TIMESTAMP = 1, 6, 9  # Field numbers of ObjectMeta.

Watch = TypeVar("Watch", bound="PodWatch")


def _varint(message: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while message[at] & 0x80:
        value, shift, at = value | (message[at] & 0x7F) << shift, shift + 7, at + 1
    return value | message[at] << shift, at + 1


def field(message: bytes, number: int) -> bytes:
    """A length-delimited field, or b"". The server writes fields in ascending order."""
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        value, at = _varint(message, at)
        if tag >> 3 >= number:
            return message[at : at + value] if tag >> 3 == number else b""
        if tag & 7:
            at += value
    return b""


def event_metadata(frame: bytes) -> bytes:
    envelope = field(field(frame, 2), 1).removeprefix(b"k8s\0")
    return field(field(envelope, 2), 1)


class PodWatch:
    """A context manager. From now on, a thread calls `handle` with each event's type and its pod's metadata."""

    def __init__(self, plane: ControlPlane, selector: str, handle: Callable[[bytes, bytes], None]) -> None:
        self._plane, self._selector, self._handle = plane, selector, handle
        self._version = plane.api.request("GET", "/api/v1/pods?limit=1")["metadata"]["resourceVersion"]
        self._wanted = True
        self.thread = threading.Thread(target=self._follow, daemon=True)

    def __enter__(self: Watch) -> Watch:
        self.thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._wanted = False

    def _follow(self) -> None:
        while self._wanted:  # In a burst the server hangs up on watchers.
            connection = self._plane.api.connect()
            try:
                self._read(connection)
            except (OSError, http.client.HTTPException):
                time.sleep(0.01)
            finally:
                connection.close()

    def _read(self, connection: http.client.HTTPConnection) -> None:
        headers = {"Authorization": f"Bearer {self._plane.tokens['admin']}", "Accept": PROTOBUF}
        connection.request(
            "GET", f"/api/v1/pods?watch=1&{self._selector}&resourceVersion={self._version}", None, headers
        )
        stream = connection.getresponse()
        if stream.status != http.client.OK:
            raise ConnectionError(f"HTTP {stream.status}")
        while (size := stream.read(4)) and self._wanted:
            frame = stream.read(int.from_bytes(size, "big"))
            if (kind := field(frame, 1)) == b"ERROR":
                raise RuntimeError(f"the watch failed: {frame!r}")
            metadata = event_metadata(frame)
            self._handle(kind, metadata)
            self._version = field(metadata, RESOURCE_VERSION).decode()


class Bindings(PodWatch):
    """`times` says when each pod was seen to be bound."""

    def __init__(self, plane: ControlPlane, more_fields: str = "") -> None:
        super().__init__(plane, f"fieldSelector=spec.nodeName!%3D{more_fields}", self._record)
        self.times: dict[str, float] = {}

    def _record(self, kind: bytes, metadata: bytes) -> None:
        if kind == b"ADDED":
            self.times[field(metadata, NAME).decode()] = time.monotonic()
