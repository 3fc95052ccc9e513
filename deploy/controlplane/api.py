"""A small JSON client for the API server. Objects are plain dictionaries."""

import http.client
import json
import ssl
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Object = dict[str, Any]

IDLE_SECONDS = 20  # The server hangs up on connections that stay idle much longer.


class ApiError(Exception):
    def __init__(self, request: str, status: int, body: str) -> None:
        super().__init__(f"{request}: HTTP {status}: {body[:400]}")
        self.status = status


def _plural(kind: str) -> str:
    if kind.endswith("s"):
        return kind.lower() + "es"
    if kind.endswith("y"):
        return kind.lower()[:-1] + "ies"
    return kind.lower() + "s"


def collection_of(obj: Object) -> str:
    group = "/api/v1" if obj["apiVersion"] == "v1" else f"/apis/{obj['apiVersion']}"
    namespace = obj["metadata"].get("namespace")
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"{group}{scope}/{_plural(obj['kind'])}"


def path_of(obj: Object) -> str:
    return f"{collection_of(obj)}/{obj['metadata']['name']}"


def condition_of(live: Object, kind: str = "PodScheduled") -> Object:
    """That condition of an object read from the server, or {}."""
    return next((found for found in live.get("status", {}).get("conditions", []) if found["type"] == kind), {})


class Api:
    """Safe to share between threads: each keeps a connection of its own."""

    def __init__(self, port: int, ca_file: Path, token: str) -> None:
        self._port = port
        self._credentials = {"Authorization": f"Bearer {token}"}
        self._tls = ssl.create_default_context(cafile=str(ca_file))
        self._local = threading.local()

    def connect(self, timeout: float = 120) -> http.client.HTTPConnection:
        """A new connection, for watches and other raw use. The caller closes it."""
        return http.client.HTTPSConnection("127.0.0.1", self._port, context=self._tls, timeout=timeout)

    def forget_connections(self) -> None:
        """For when the server has been restarted."""
        self._local = threading.local()

    def request(self, method: str, path: str, body: Object | None = None, media_type: str = "application/json") -> Any:
        """The decoded reply, or its text if it is not JSON. Raises ApiError unless the status is 2xx."""
        connection, last_used = getattr(self._local, "idle", (None, 0))
        if not connection or time.monotonic() - last_used > IDLE_SECONDS:
            connection = self.connect()
        self._local.idle = (None, 0)
        headers = {**self._credentials, "Content-Type": media_type}
        connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
        response = connection.getresponse()
        text = response.read().decode()
        self._local.idle = (connection, time.monotonic())
        if response.status >= 300:
            raise ApiError(f"{method} {path}", response.status, text)
        return json.loads(text) if text.startswith("{") else text

    def create(self, obj: Object) -> Object:
        created: Object = self.request("POST", collection_of(obj), obj)
        return created

    def create_all(self, objects: Iterable[Object]) -> list[Object]:
        """Creates them in parallel, so in no particular order."""
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(self.create, objects))

    def get(self, obj: Object) -> Object | None:
        """The object as the server has it now, or None if it is gone."""
        return self._unless_gone("GET", path_of(obj))

    def items(self, collection: str) -> list[Object]:
        """Lists a collection path. Unlike the server's, the items say what kind they are."""
        page = self.request("GET", collection)
        kind = {"apiVersion": page["apiVersion"], "kind": page["kind"].removesuffix("List")}
        return [{**kind, **item} for item in page["items"]]

    def patch(self, obj: Object, change: Object, subresource: str = "", strategic: bool = False) -> Object:
        path = f"{path_of(obj)}/{subresource}" if subresource else path_of(obj)
        flavour = "strategic-merge" if strategic else "merge"
        patched: Object = self.request("PATCH", path, change, f"application/{flavour}-patch+json")
        return patched

    def delete(self, obj: Object) -> Object | None:
        """Deletes with no grace period, as no kubelet would confirm. Returns None if it was already gone."""
        return self._unless_gone("DELETE", f"{path_of(obj)}?gracePeriodSeconds=0&propagationPolicy=Background")

    def _unless_gone(self, method: str, path: str) -> Object | None:
        try:
            reply: Object = self.request(method, path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None
        return reply
