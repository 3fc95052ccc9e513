"""A client that only watches and binds, to show how much of a pod's wait is the server's.

It is a process of its own, as a scheduler is. It reads nothing of a pod but its name, and writes no events.
"""

import itertools
import socket
import ssl
import sys

from harness.objects import SCHEDULER_NAME

from .watch import NAME, event_metadata, field
from .wire import ACCEPTED, connect, is_complete

CONNECTIONS = 4  # So that a slow reply does not delay the next pod.
SELECTOR = f"fieldSelector=spec.nodeName%3D,spec.schedulerName%3D{SCHEDULER_NAME}"
BINDING = b'{"apiVersion":"v1","kind":"Binding","metadata":{"name":"%b"},"target":{"kind":"Node","name":"n%d"}}'


def _await_reply(connection: socket.socket) -> None:
    reply = b""
    while not is_complete(reply):
        if not (data := connection.recv(1 << 15)):
            sys.exit("the API server closed a connection")
        reply += data
    if not reply.startswith(b"HTTP/1.1 2"):
        sys.exit(repr(reply))


def main(port: int, authority: str, token: str, nodes: int) -> None:
    tls = ssl.create_default_context(cafile=authority)
    watch, *writers = (connect(port, tls) for _ in range(1 + CONNECTIONS))
    headers = f"HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\nAccept: {ACCEPTED}\r\n"
    post = f"POST /api/v1/namespaces/default/pods/%b/binding {headers}Content-Type: application/json\r\n".encode()
    post += b"Content-Length: %d\r\n\r\n%b"
    watch.sendall(f"GET /api/v1/pods?watch=1&{SELECTOR} {headers}\r\n".encode())
    stream, pending, numbers = watch.makefile("rb"), b"", itertools.count()
    while stream.readline().strip():
        pass
    while size := int(stream.readline(), 16):  # A chunk of HTTP holds any part of the frames.
        pending += stream.read(size + 2)[:size]
        while len(pending) >= (end := 4 + int.from_bytes(pending[:4], "big")):
            frame, pending = pending[4:end], pending[end:]
            if field(frame, 1) != b"ADDED":
                continue
            name, number = field(event_metadata(frame), NAME), next(numbers)
            body = BINDING % (name, number % nodes)
            writers[number % CONNECTIONS].sendall(post % (name, len(body), body))
            if number + 1 >= CONNECTIONS:
                _await_reply(writers[(number + 1) % CONNECTIONS])


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], sys.argv[3], int(sys.argv[4]))
