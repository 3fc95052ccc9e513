"""A plain-HTTP relay on loopback in front of the real API server. It records, delays, cuts and falsifies traffic."""

import http.client
import json
import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from controlplane import ControlPlane

FORWARDED_HEADERS = ("accept", "content-type", "user-agent")


@dataclass(frozen=True, eq=False)
class Request:
    method: str
    path: str  # Without the query.
    query: dict[str, str]
    headers: dict[str, str]  # Names in lower case.
    body: bytes

    def watches(self, plural: str = "") -> bool:
        return self.query.get("watch") in ("1", "true") and plural in ("", self.path.rsplit("/", 1)[-1])

    def lists(self, plural: str) -> bool:
        return self.method == "GET" and self.path.endswith(f"/{plural}") and not self.watches()

    def binds(self) -> bool:
        return self.method == "POST" and self.path.endswith(("/binding", "/bindings"))


@dataclass(frozen=True)
class Reply:
    code: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


HANG_UP = Reply(0)  # Closes the connection instead of answering.
Hook = Callable[[Request], Reply | None]


def failure(code: int, reason: str, retry_after: int | None = None) -> Reply:
    """A Status such as the API server sends."""
    status = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code}
    headers = {"Content-Type": "application/json"}
    if retry_after is not None:
        headers["Retry-After"] = str(retry_after)
    return Reply(code, json.dumps({**status, "reason": reason, "message": reason}).encode(), headers)


def answer(matches: Callable[[Request], bool], *replies: Reply) -> Hook:
    """A hook that gives the replies, one each, to the first requests that match."""
    remaining = iter(replies)
    return lambda request: next(remaining, None) if matches(request) else None


def cut_short(body: bytes, content_type: str = "application/json") -> Reply:
    """A 200 whose connection closes before all that it promised has come."""
    return Reply(
        200, body, {"Content-Type": content_type, "Content-Length": str(len(body) + 99), "Connection": "close"}
    )


class Hold:
    """A hook that keeps the requests that match waiting, until release() or the end of its `with` block."""

    def __init__(self, matches: Callable[[Request], bool]) -> None:
        self.held: list[Request] = []
        self._matches = matches
        self._released = threading.Event()

    def __call__(self, request: Request) -> None:
        if not self._released.is_set() and self._matches(request):
            self.held.append(request)
            self._released.wait()

    def release(self) -> None:
        self._released.set()

    def __enter__(self) -> "Hold":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def _shut_down(connection: socket.socket) -> None:
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)  # Leaves any TLS state to the thread that reads it.


class Relay(ThreadingHTTPServer):
    """Clients reach it through `kubeconfig`, and it passes their requests on with `token`, at first admin's.

    `refuse` may answer in the server's place; `falsify` may replace the answer to a request that the server did carry
    out. Each runs on its request's own thread, so it may block to delay that request. `garble` may alter each piece of
    a real answer. `seen` lists every request, and `unfinished` those, other than watches, still being served.
    """

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, plane: ControlPlane) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.plane = plane
        self.token = plane.tokens["admin"]
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.kubeconfig = plane.write_kubeconfig(cluster={"server": self.url})
        self.seen: list[Request] = []
        self.refuse: Hook = lambda _: None
        self.falsify: Hook = lambda _: None
        self.garble: Callable[[Request, bytes], bytes] = lambda _, piece: piece
        self.reroute: Callable[[str], str] = lambda path: path  # Where on the real server a request goes.
        self.unfinished: list[Request] = []
        self._watches: list[tuple[Request, list[socket.socket]]] = []
        self._stalled: str | None = None
        self._changed = threading.Condition()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stall_watches(self, plural: str = "") -> None:
        """Holds back the events of that resource, or of all, until resume_watches()."""
        with self._changed:
            self._stalled = plural

    def resume_watches(self) -> None:
        with self._changed:
            self._stalled = None
            self._changed.notify_all()

    def cut_watches(self, plural: str = "") -> None:
        """Drops the open watches of that resource, or of all."""
        with self._changed:
            for request, ends in self._watches:
                if request.watches(plural):
                    for end in ends:
                        _shut_down(end)

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        self.cut_watches()
        self.resume_watches()

    def track_watch(self, request: Request, *ends: socket.socket) -> None:
        with self._changed:
            self._watches = [watch for watch in self._watches if watch[1][0].fileno() >= 0]
            self._watches.append((request, list(ends)))

    def wait_while_stalled(self, request: Request) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._stalled is None or not request.watches(self._stalled))


class _Handler(BaseHTTPRequestHandler):
    server: Relay
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        """Relay.seen is the log."""

    def handle(self) -> None:
        with suppress(OSError, http.client.HTTPException):  # Either side may hang up.
            super().handle()

    def _relay(self) -> None:
        target = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.command, target.path, dict(parse_qsl(target.query)), headers, body)
        ledger = [] if request.watches() else self.server.unfinished
        ledger.append(request)  # First, so that one that is seen and not unfinished has been answered.
        self.server.seen.append(request)
        try:
            if reply := self.server.refuse(request):
                self._send(reply)
            else:
                self._forward(request)
        finally:
            ledger.remove(request)

    def _forward(self, request: Request) -> None:
        headers = {name: request.headers[name] for name in FORWARDED_HEADERS if name in request.headers}
        headers["authorization"] = f"Bearer {self.server.token}"
        with closing(self.server.plane.api.connect(timeout=600)) as upstream:
            upstream.request(request.method, self.server.reroute(self.path), request.body or None, headers)
            if request.watches():
                self.server.track_watch(request, self.connection, upstream.sock)
            response = upstream.getresponse()
            if reply := self.server.falsify(request):
                self._send(reply)
            else:
                self._stream(request, response)

    def _stream(self, request: Request, response: http.client.HTTPResponse) -> None:
        self.send_response(response.status)
        for name in ("Content-Type", "Retry-After"):
            if value := response.getheader(name):
                self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while chunk := response.read1():
            self.server.wait_while_stalled(request)
            chunk = self.server.garble(request, chunk)
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def _send(self, reply: Reply) -> None:
        if reply is HANG_UP:
            self.close_connection = True
            return
        self.send_response(reply.code)
        for name, value in {"Content-Length": str(len(reply.body)), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _relay
