"""How Berth finds the API server, verifies it and proves who it is."""

import base64
import json
import os
import pty
import select
import socket
import socketserver
import subprocess
import threading
from contextlib import suppress

import pytest

from controlplane.certificates import Authority
from harness.cluster import eventually
from harness.objects import node, pod
from harness.relay import failure

VERBOSE = "-v=10"
EXEC_VERSION = "client.authentication.k8s.io/v1"


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def trusting(plane, **fields):
    """A cluster entry for the real server. Underscores in the names stand for hyphens."""
    entry = {"server": plane.url, "certificate-authority-data": encoded(plane.server_ca.certificate)}
    return entry | {name.replace("_", "-"): value for name, value in fields.items()}


def schedules(cluster):
    cluster.add(node("n"))
    cluster.lands(cluster.add(pod("p")), on="n")


def assert_unsaid(scheduler, *secrets):
    scheduler.stop()
    log = scheduler.output()
    assert "Request finished" in log, "the log is not verbose"
    for secret in secrets:
        assert secret not in log


def key_material(pair):
    return pair.key.read_text().splitlines()[1], encoded(pair.key)[44:84]


def replace_whole(path, content):
    """Berth never sees it half written, so spends none of its ten warnings a minute on that."""
    draft = path.with_name("next")
    draft.write_bytes(content)
    draft.replace(path)


@pytest.fixture(scope="module")
def admin_pair(plane):
    return plane.client_ca.issue_client("berth", ["system:masters"])


def test_a_client_certificate_given_as_data(cluster, berth, plane, admin_pair):
    user = {"client-certificate-data": encoded(admin_pair.certificate), "client-key-data": encoded(admin_pair.key)}
    scheduler = berth.start(VERBOSE, kubeconfig=plane.write_kubeconfig(user, trusting(plane)))
    schedules(cluster)
    assert_unsaid(scheduler, *key_material(admin_pair))


def test_certificate_files_are_reloaded(cluster, berth, plane, admin_pair, tmp_path):
    pair = Authority(tmp_path, "stranger").issue_client("berth", ["system:masters"])
    user = {"client-certificate": str(pair.certificate), "client-key": str(pair.key)}
    scheduler = berth.start(VERBOSE, kubeconfig=plane.write_kubeconfig(user))
    scheduler.logs("status=401")
    replace_whole(pair.certificate, admin_pair.certificate.read_bytes())
    scheduler.logs("the client key does not match")
    replace_whole(pair.key, admin_pair.key.read_bytes())
    schedules(cluster)
    assert_unsaid(scheduler, *key_material(admin_pair))


def test_in_cluster_credentials_follow_a_rotated_token(cluster, berth, plane, tmp_path):
    (tmp_path / "ca.crt").write_bytes(plane.server_ca.certificate.read_bytes())
    (tmp_path / "old").write_text("expired-token")
    (tmp_path / "token").symlink_to("old")
    environment = {
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(plane.port),
        "BERTH_SERVICE_ACCOUNT_DIR": str(tmp_path),
    }
    scheduler = berth.spawn("--secure-port=0", "--leader-elect=false", VERBOSE, env=environment)
    scheduler.logs("status=401")
    (tmp_path / "new").write_text(plane.tokens["admin"] + "\n")
    (tmp_path / "next").symlink_to("new")
    (tmp_path / "next").replace(tmp_path / "token")
    schedules(cluster)
    assert_unsaid(scheduler, "expired-token", plane.tokens["admin"])


def test_a_context_is_chosen_from_the_files_in_the_environment(cluster, berth, plane):
    guest = {
        "users": [{"name": "guest", "user": {"token": plane.tokens["guest"]}}],
        "contexts": [{"name": "guest", "context": {"cluster": "local", "user": "guest"}}],
        "current-context": "guest",
    }
    environment = {"KUBECONFIG": f"{plane.write_file('guest', json.dumps(guest))}:{plane.kubeconfig}"}
    berth.spawn("--secure-port=0", env=environment).logs(r"User \"guest\" cannot list")
    berth.spawn("--secure-port=0", "--context=local", env=environment)
    schedules(cluster)


def test_impersonation(cluster, berth, plane):
    user = {"token": plane.tokens["admin"], "as": "alice", "as-uid": "1", "as-user-extra": {"example.test/k": ["v"]}}
    berth.start(kubeconfig=plane.write_kubeconfig(user)).logs(r"User \"alice\" cannot list")
    berth.start(kubeconfig=plane.write_kubeconfig({**user, "as-groups": ["other", "system:masters"]}))
    schedules(cluster)


def test_no_credential_is_sent_over_plain_http(cluster, berth, relay):
    berth.start(kubeconfig=relay.kubeconfig)
    schedules(cluster)
    assert not [request for request in relay.seen if "authorization" in request.headers]
    assert not [request for request in relay.seen if "accept-encoding" in request.headers]


def test_a_broken_kubeconfig_is_reported_with_its_line(run_berth, tmp_path):
    path = tmp_path / "kubeconfig"
    path.write_text("kind: Config\ncurrent-context: nowhere\n")
    result = run_berth(f"--kubeconfig={path}", "--secure-port=0")
    assert result.returncode != 0
    assert f"{path}:2: current-context: there is no context" in result.stderr


class Plugin:
    """A credential plugin that runs `prelude` in a shell and then prints what give() was last given."""

    def __init__(self, plane, folder, prelude="", command="sh", **fields):
        self.folder = folder
        script = f'cd "$FOLDER"; echo "$KUBERNETES_EXEC_INFO" >> runs; {prelude}\ncat output'
        config = {"apiVersion": EXEC_VERSION, "interactiveMode": "Never", "command": command, "args": ["-c", script]}
        config["env"] = [{"name": "FOLDER", "value": str(folder)}]
        self.kubeconfig = plane.write_kubeconfig({"exec": config | fields})

    def give(self, version=EXEC_VERSION, **status):
        credential = {"apiVersion": version, "kind": "ExecCredential", "status": status}
        replace_whole(self.folder / "output", json.dumps(credential).encode())

    def runs(self):
        log = self.folder / "runs"
        return log.read_text().splitlines() if log.exists() else []


def test_a_plugins_token_is_kept_until_it_is_rejected(cluster, berth, plane, tmp_path):
    plugin = Plugin(plane, tmp_path, provideClusterInfo=True)
    plugin.give(token="expired-token")
    scheduler = berth.start(VERBOSE, kubeconfig=plugin.kubeconfig)
    scheduler.logs("status=401")
    plugin.give(token=plane.tokens["admin"])
    schedules(cluster)
    runs = plugin.runs()
    cluster.lands(cluster.add(pod("later")))
    assert plugin.runs() == runs
    assert json.loads(runs[0])["spec"]["cluster"]["server"] == plane.url
    assert_unsaid(scheduler, "expired-token", plane.tokens["admin"])


def test_a_plugin_may_be_slow_and_give_a_certificate(cluster, berth, plane, admin_pair, tmp_path):
    plugin = Plugin(plane, tmp_path, "sleep 1")
    plugin.give(clientCertificateData=admin_pair.certificate.read_text(), clientKeyData=admin_pair.key.read_text())
    scheduler = berth.start(VERBOSE, kubeconfig=plugin.kubeconfig)
    schedules(cluster)
    assert len(plugin.runs()) == 1
    assert_unsaid(scheduler, *key_material(admin_pair))


def test_a_stuck_plugin_does_not_hold_up_sigterm(berth, plane, tmp_path):
    plugin = Plugin(plane, tmp_path, "sleep 600")
    scheduler = berth.start(kubeconfig=plugin.kubeconfig)
    eventually(plugin.runs, "the plugin to start")
    scheduler.stop()
    assert scheduler.popen.returncode == 0


def test_a_failing_plugin_is_reported_and_tried_again(cluster, berth, plane, tmp_path):
    plugin = Plugin(plane, tmp_path, "test -e output || exit 7")
    scheduler = berth.start(VERBOSE, kubeconfig=plugin.kubeconfig)
    scheduler.logs("credential plugin sh: exited with status 7")
    plugin.give(version="another/v1", token=plane.tokens["admin"])
    scheduler.logs(f"did not print an ExecCredential of {EXEC_VERSION}")
    plugin.give(token=plane.tokens["admin"])
    schedules(cluster)
    assert_unsaid(scheduler, plane.tokens["admin"])


@pytest.mark.parametrize(("mode", "source"), [("Always", ""), ("Never", "</dev/tty")])
def test_a_commands_plugin_may_ask_on_the_terminal(berth_binary, plane, tmp_path, mode, source):
    plugin = Plugin(plane, tmp_path, f'read answer {source}; test "$answer" = yes || exit 1', interactiveMode=mode)
    plugin.give(token=plane.tokens["admin"])
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard, "rb"), os.fdopen(terminal, "rb"):
        os.write(keyboard, b"yes\n")
        command = ["setsid", "--wait", "--ctty", berth_binary, "explain", "p", f"--kubeconfig={plugin.kubeconfig}"]
        result = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60, check=False)
    assert 'there is no pod "p"' in result.stderr
    assert json.loads(plugin.runs()[0])["spec"]["interactive"] == (mode == "Always")


def test_a_command_asks_a_busy_server_ten_times_more(run_berth, relay):
    relay.refuse = lambda _: failure(429, "TooManyRequests", retry_after=0)
    assert "TooManyRequests" in run_berth("explain", "p", f"--kubeconfig={relay.kubeconfig}").stderr
    assert len(relay.seen) == 11


@pytest.mark.parametrize("disabled", [False, True])
def test_a_command_asks_for_compression(run_berth, plane, relay, disabled):
    kubeconfig = plane.write_kubeconfig(cluster={"server": relay.url, "disable-compression": disabled})
    run_berth("explain", "p", f"--kubeconfig={kubeconfig}")
    assert relay.seen[0].headers.get("accept-encoding") == (None if disabled else "gzip")


def test_a_command_reads_a_compressed_list(cluster, run_berth, plane):
    large = node("n")
    large["metadata"]["annotations"] = {"padding": "x" * 200_000}  # The server compresses from 128 KiB.
    cluster.add(large)
    cluster.add(pod("p"))
    result = run_berth("explain", "p", f"--kubeconfig={plane.kubeconfig}")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_the_environment_may_name_the_roots(run_berth, plane, tmp_path, variable):
    root = tmp_path / "roots" / "any-name"
    root.parent.mkdir()
    kubeconfig = plane.write_kubeconfig({"token": plane.tokens["admin"]}, {"server": plane.url})
    environment = {variable: str(root) if variable == "SSL_CERT_FILE" else f"{tmp_path}/missing:{root.parent}"}
    for authority, outcome in (plane.client_ca, "SSL certificate"), (plane.server_ca, 'there is no pod "p"'):
        root.write_bytes(authority.certificate.read_bytes())
        assert outcome in run_berth("explain", "p", f"--kubeconfig={kubeconfig}", env=environment).stderr


def test_a_replaced_authority_is_read(cluster, berth, plane, tmp_path):
    path = tmp_path / "ca.crt"
    path.write_bytes(plane.client_ca.certificate.read_bytes())
    entry = {"server": plane.url, "certificate-authority": str(path)}
    berth.start(kubeconfig=plane.write_kubeconfig(cluster=entry)).logs("SSL certificate")
    replace_whole(path, plane.server_ca.certificate.read_bytes())
    schedules(cluster)


def test_a_missing_plugin_shows_its_install_hint(berth, plane, tmp_path):
    plugin = Plugin(plane, tmp_path, command="no-such-plugin", installHint="Install it first")
    berth.start(kubeconfig=plugin.kubeconfig).logs("No such file or directory. Install it first")


def test_tls_server_name_is_the_name_that_is_verified(cluster, berth, plane):
    wrong = berth.start(kubeconfig=plane.write_kubeconfig(cluster=trusting(plane, tls_server_name="wrong.test")))
    wrong.logs("no alternative certificate subject name matches")
    berth.start(kubeconfig=plane.write_kubeconfig(cluster=trusting(plane, tls_server_name="kubernetes.default.svc")))
    schedules(cluster)


@pytest.mark.parametrize("roots", ["another authority", "the system's"])
def test_an_untrusted_server_is_refused(berth, plane, roots):
    entry = {"server": plane.url}
    if roots == "another authority":
        entry["certificate-authority"] = str(plane.client_ca.certificate)
    scheduler = berth.start(VERBOSE, kubeconfig=plane.write_kubeconfig(cluster=entry))
    scheduler.logs("SSL certificate")
    assert "status=200" not in scheduler.output()


def test_verification_can_be_turned_off_with_a_warning(cluster, berth, plane):
    entry = {"server": plane.url, "insecure-skip-tls-verify": True}
    berth.start(kubeconfig=plane.write_kubeconfig(cluster=entry)).logs("certificate is not verified")
    schedules(cluster)


class Tunnel(socketserver.StreamRequestHandler):
    """An HTTP proxy that takes every CONNECT to the test's API server, whatever it names."""

    def handle(self):
        head = b"".join(iter(lambda: self.rfile.readline().strip(), b""))
        self.server.heads.append(head.decode())
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.target)) as upstream:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {upstream: self.connection, self.connection: upstream}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256  # Berth connects for all its lists at once, and a dropped SYN costs seconds.


@pytest.fixture
def proxy(plane):
    with Proxy(("127.0.0.1", 0), Tunnel) as server:
        server.heads, server.target = [], plane.port
        server.url = f"http://user:proxy-password@127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_proxy_from_the_kubeconfig(cluster, proxy, berth, plane):
    entry = trusting(plane, proxy_url=proxy.url, tls_server_name="kubernetes.default.svc")
    scheduler = berth.start(VERBOSE, kubeconfig=plane.write_kubeconfig(cluster=entry))
    schedules(cluster)
    basic = base64.b64encode(b"user:proxy-password").decode()
    assert proxy.heads[0].startswith(f"CONNECT 127.0.0.1:{plane.port} ")
    assert basic in proxy.heads[0]
    assert plane.tokens["admin"] not in "".join(proxy.heads)
    assert_unsaid(scheduler, "proxy-password", basic, plane.tokens["admin"])


@pytest.mark.parametrize(("host", "proxied"), [("berth.localhost", True), ("127.0.0.1", False)])
def test_a_proxy_from_the_environment_is_skipped_for_loopback(cluster, proxy, berth, plane, host, proxied):
    entry = trusting(plane, server=f"https://{host}:{plane.port}", tls_server_name="kubernetes.default.svc")
    kubeconfig = plane.write_kubeconfig(cluster=entry)
    berth.spawn(f"--kubeconfig={kubeconfig}", "--secure-port=0", env={"HTTPS_PROXY": proxy.url})
    schedules(cluster)
    assert bool(proxy.heads) == proxied
