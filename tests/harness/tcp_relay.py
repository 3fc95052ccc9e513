"""A relay of bytes on loopback in front of the real API server. TLS passes through it, so it can stall handshakes."""

import select
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from controlplane import ControlPlane


class TcpRelay(ThreadingTCPServer):
    """Clients reach it through `kubeconfig`. While `passing` is clear, new connections wait, and `held` lists them."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, plane: ControlPlane) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = ("127.0.0.1", plane.port)
        url, authority = f"https://127.0.0.1:{self.server_address[1]}", str(plane.server_ca.certificate)
        self.kubeconfig = plane.write_kubeconfig(cluster={"server": url, "certificate-authority": authority})
        self.held: list[socket.socket] = []
        self.passing = threading.Event()
        self.passing.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self.passing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseRequestHandler):
    server: TcpRelay

    def handle(self) -> None:
        if not self.server.passing.is_set():
            self.server.held.append(self.request)
            self.server.passing.wait()
        with suppress(OSError), socket.create_connection(self.server.upstream) as upstream:  # Either side may hang up.
            peers = {self.request: upstream, upstream: self.request}
            for end in peers:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                for end in select.select(list(peers), [], [])[0]:
                    if not (piece := end.recv(1 << 16)):
                        return
                    peers[end].sendall(piece)
