"""The HTTPS server's port, TLS and limits."""

import select
import shutil
import socket
import ssl
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from controlplane import Authority
from harness.cluster import eventually
from harness.serving import Served, client_tls

pytestmark = pytest.mark.berth_only

MOST_CONNECTIONS = 128
PROBE = b"GET /livez HTTP/1.1\r\nHost: localhost\r\n\r\n"


def read_to_end(connection):
    received = b""
    with suppress(ConnectionError, ssl.SSLError):
        while chunk := connection.recv(65536):
            received += chunk
    return received


def exchange(server, request):
    with server.connect_tls() as connection:
        with suppress(ConnectionError, ssl.SSLError):
            connection.sendall(request)
        return read_to_end(connection)


def presented(server):
    with server.connect_tls() as connection:
        return connection.getpeercert(binary_form=True)


def der_of(pair):
    return ssl.PEM_cert_to_DER_cert(pair.certificate.read_text())


def test_the_self_signed_certificate_names_localhost(berth):
    server = Served(berth)
    tls = ssl.create_default_context(cadata=presented(server))
    with tls.wrap_socket(server.connect(), server_hostname="localhost", suppress_ragged_eofs=False) as connection:
        connection.sendall(PROBE)
        assert connection.makefile("rb").read().endswith(b"\r\n\r\nok")


def test_the_certificate_is_reloaded_once_its_key_matches(berth, plane, tmp_path):
    old, new = (plane.server_ca.issue_server("IP:127.0.0.1") for _ in range(2))
    certificate, key = shutil.copy(old.certificate, tmp_path / "tls.crt"), shutil.copy(old.key, tmp_path / "tls.key")
    server = Served(berth, f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}")
    shutil.copy(new.certificate, certificate)
    eventually(lambda: presented(server) and "does not match" in server.process.output(), "a warning")
    assert presented(server) == der_of(old)
    shutil.copy(new.key, key)
    eventually(lambda: presented(server) == der_of(new), "the new certificate")


def test_versions_and_ciphers_can_be_narrowed(berth):
    older = client_tls()
    older.maximum_version = ssl.TLSVersion.TLSv1_2
    suites = "--tls-cipher-suites=TLS_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305"
    with Served(berth, suites).connect_tls(older) as connection:
        assert connection.cipher()[0] == "ECDHE-ECDSA-CHACHA20-POLY1305"
    with pytest.raises(ssl.SSLError):
        Served(berth, "--tls-min-version=VersionTLS13").connect_tls(older)


def test_bad_serving_files_stop_the_start(run_berth, plane, tmp_path):
    one, other = (Authority(tmp_path, "ca").issue_server("DNS:localhost") for _ in range(2))
    cases = {
        "does not match": [f"--tls-cert-file={one.certificate}", f"--tls-private-key-file={other.key}"],
        "not a list of PEM certificates": [f"--tls-cert-file={one.key}", f"--tls-private-key-file={one.key}"],
        "not an unencrypted PEM key": [
            f"--tls-cert-file={one.certificate}",
            f"--tls-private-key-file={one.certificate}",
        ],
        f"--client-ca-file: open {tmp_path}/none": [f"--client-ca-file={tmp_path}/none"],
        "--authorization-kubeconfig: ": [f"--authorization-kubeconfig={tmp_path}/none"],
        '"TLS_RSA_WITH_NULL_SHA" is unknown or unsafe': ["--tls-cipher-suites=TLS_RSA_WITH_NULL_SHA"],
    }
    for message, flags in cases.items():
        result = run_berth("--kubeconfig", plane.kubeconfig, "--bind-address=127.0.0.1", *flags)
        assert (result.returncode, message in result.stderr) == (1, True), result.stderr


def test_a_taken_port_is_an_error_unless_it_is_the_default_outside_a_cluster(berth, run_berth, plane, tmp_path):
    address = "127.0.0.59"  # Leaves the default port free on the usual address.
    shutil.copy(plane.server_ca.certificate, tmp_path / "ca.crt")
    (tmp_path / "token").write_text(plane.tokens["admin"])
    in_cluster = {
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(plane.port),
        "BERTH_SERVICE_ACCOUNT_DIR": str(tmp_path),
    }
    outside = [f"--bind-address={address}", f"--kubeconfig={plane.kubeconfig}"]
    with socket.create_server((address, 10259)):
        for result in (run_berth(*outside, "--secure-port=10259"), run_berth(outside[0], env=in_cluster)):
            assert result.returncode == 1
            assert f"cannot listen on {address} port 10259: Address already in use" in result.stderr
        scheduler = berth.spawn(*outside)
        scheduler.logs("The port is taken")
        scheduler.logs("Caches are synced")


def test_odd_and_oversized_requests_are_refused(berth):
    server = Served(berth)
    refusals = [
        (b"nonsense\r\n\r\n", 400),
        (b"GET /livez HTTP/1.1\r\nA: %s\r\n\r\n" % (b"a" * 33000), 400),
        (b"GET /livez HTTP/1.1\r\nContent-Length: 5\r\n\r\nhello", 413),
        (b"POST /livez HTTP/1.1\r\nContent-Length: 0\r\n\r\n", 501),
        (b"GET /metrics HTTP/1.1\r\nAuthorization: Bearer \xff\x01\r\n\r\n", 401),
    ]
    for request, status in refusals:
        assert exchange(server, request).startswith(b"HTTP/1.1 %d " % status), request[:60]
    with server.connect_tls() as connection:
        connection.settimeout(5)  # Sooner than its lifetime would end it.
        with suppress(ConnectionError, ssl.SSLError):
            connection.sendall(b"GET /livez HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + b"0" * 100_000)
        assert read_to_end(connection) == b""
    with server.connect() as plain:
        plain.sendall(PROBE)
        assert b"HTTP" not in read_to_end(plain)
    assert exchange(server, PROBE * 3).count(b"200 OK") == 1
    assert exchange(server, PROBE.replace(b"GET", b"HEAD")).endswith(b"\r\n\r\n")
    assert exchange(server, b"GET /livez HTTP/1.0\r\nConnection: keep-alive\r\n\r\n").endswith(b"ok")


def test_idle_clients_push_out_only_their_own_and_slow_ones_are_cut_off(berth):
    server = Served(berth)
    with ExitStack() as stack:
        probe, slow = (stack.enter_context(server.connect_tls()) for _ in range(2))
        crowd = [stack.enter_context(server.connect("127.0.0.2")) for _ in range(2 * MOST_CONNECTIONS)]
        assert server.get("/livez").status == 200
        for connection in crowd[:MOST_CONNECTIONS]:
            connection.settimeout(5)
            assert read_to_end(connection) == b""
        probe.sendall(PROBE)
        assert read_to_end(probe).endswith(b"ok")

        def drip():
            with suppress(ConnectionError, ssl.SSLError):
                slow.sendall(b"a")
            return select.select([slow], [], [], 0.2)[0]

        eventually(drip, "the slow client to be cut off")
        assert read_to_end(slow) == read_to_end(crowd[-1]) == b""


def test_clients_may_leave_at_any_stage(berth):
    server = Served(berth)
    request = b"GET /metrics HTTP/1.1\r\nAuthorization: Bearer token-%d\r\n\r\n"

    def visit(number):
        with server.connect_tls() if number % 5 else server.connect() as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", number % 2, 0))
            connection.sendall([b"", PROBE[:9], PROBE, request % number, b"nonsense\r\n"][number % 5] or b"\x16")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(visit, range(300)))
    eventually(lambda: server.get("/metrics").status == 403, "the reviews to end")
