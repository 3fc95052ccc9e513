"""A scheduler extender on loopback, whose verbs are functions that a test supplies."""

import json
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from controlplane import Object

from .objects import name_of


class Raw(NamedTuple):
    """A reply that goes out as it is. A verb's other results are sent as JSON."""

    body: bytes
    status: int = 200


class Call(NamedTuple):
    verb: str
    body: Object
    headers: dict[str, str]


def offered(request: Object) -> list[str]:
    """The names of the nodes in a filter or prioritize request."""
    return sorted(request["NodeNames"] or map(name_of, request["Nodes"]["items"]))


def keep(request: Object, *names: str, **fields: Any) -> Object:
    """A filter reply that accepts those nodes, in the form in which they were offered."""
    if request["NodeNames"]:
        return {"NodeNames": [name for name in request["NodeNames"] if name in names], **fields}
    return {"Nodes": {"items": [node for node in request["Nodes"]["items"] if name_of(node) in names]}, **fields}


class Extender:
    def __init__(self, verbs: dict[str, Callable[[Object], Any]], tls: ssl.SSLContext | None = None) -> None:
        self.verbs = verbs
        self.calls: list[Call] = []
        self.released = threading.Event()
        extender = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self) -> None:
                with suppress(OSError):  # The scheduler hangs up on what is late, too large or not trusted.
                    super().handle()

            def do_POST(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                reply = extender.answer(Call(self.path.removeprefix("/scheduler/"), body, dict(self.headers)))
                self.send_response(reply.status)
                self.send_header("Content-Length", str(len(reply.body)))
                self.end_headers()
                self.wfile.write(reply.body)

            def log_message(self, *_: Any) -> None:
                """Quiet."""

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}/scheduler"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def answer(self, call: Call) -> Raw:
        self.calls.append(call)
        result = self.verbs[call.verb](call.body)
        return result if isinstance(result, Raw) else Raw(json.dumps(result).encode())

    def requests(self, verb: str) -> list[Object]:
        return [call.body for call in self.calls if call.verb == verb]

    def config(self, **fields: Any) -> Object:
        """Its element of `extenders`."""
        return {"urlPrefix": self.url, "weight": 1, **{f"{verb}Verb": verb for verb in self.verbs}, **fields}

    def close(self) -> None:
        """Also sets `released`, on which a slow verb can wait."""
        self.released.set()
        self._server.shutdown()
        self._server.server_close()
