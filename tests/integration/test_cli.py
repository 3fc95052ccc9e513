"""The command line and the config file, through the real binary. None of this needs a control plane."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from controlplane import find_binary
from harness.scheduler import run_command

pytestmark = pytest.mark.berth_only

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "manifests" / "scheduler-config.yaml"
HEADER = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
REFUSED = {
    "--feature-gates",
    "--cert-dir",
    "--tls-sni-cert-key",
    "--requestheader-client-ca-file",
    "--requestheader-allowed-names",
}


@pytest.fixture
def effective(run_berth):
    def write(*args):
        result = run_berth(*args, "--write-config-to=-")
        assert result.returncode == 0, result.stderr
        return result.stdout

    return write


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*", text))


def test_version_and_help(run_berth):
    assert re.fullmatch(r"berth \d+\.\d+\.\d+\n", run_berth("--version").stdout)
    result = run_berth("-h")
    assert (result.returncode, result.stderr) == (0, "")
    assert {"--config", "--strategy", "--kubeconfig"} <= flags_in(result.stdout)
    assert max(map(len, result.stdout.splitlines())) <= 100


def test_every_flag_of_kube_scheduler_is_accepted_or_refused_with_a_reason(run_berth):
    usage = subprocess.run([find_binary("kube-scheduler"), "--help"], capture_output=True, text=True, check=True).stdout
    upstream = set(re.findall(r"^ +(?:-\w, )?(--[a-z0-9-]+)", usage, re.MULTILINE))
    assert len(upstream) > 40
    assert upstream - flags_in(run_berth("--help").stdout) <= REFUSED
    for flag in REFUSED:
        result = run_berth(f"{flag}=x")
        assert result.returncode == 2
        assert f"{flag} is not supported: " in result.stderr


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--kubeconfg=x"], 'did you mean "--kubeconfig"?'),
        (["--strategy", "pakc"], 'did you mean "pack"?'),
        (["--leader-elect", "false"], "--leader-elect=false"),
        (["--secure-port=65536"], "from 0 to 65535"),
        (["--bind-address=localhost"], "expected an IP address"),
        (["--tls-cert-file=a.crt"], "must be given together"),
        (["--tls-min-version=VersionTLS14"], "did you mean"),
        (["--authorization-always-allow-paths=/a*,/*z"], "* may only end a path"),
        (["--scheduler-name="], "may not be empty"),
    ],
)
def test_a_bad_command_line_exits_2(run_berth, args, message):
    result = run_berth(*args)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_misspelt_or_misplaced_command_is_named(run_berth):
    assert 'did you mean "explain"?' in run_berth("explian", "web").stderr
    assert "the command comes before the flags" in run_berth("--context=prod", "explain", "web").stderr


@pytest.mark.parametrize("args", [[], ["--context=prod"]])
def test_the_kubectl_plugin_never_runs_the_scheduler(berth_binary, tmp_path, args):
    (plugin := tmp_path / "kubectl-berth").symlink_to(berth_binary)
    result = run_command(plugin, args, tmp_path)
    assert (result.returncode, "needs a command" in result.stderr) == (2, True)


def test_a_bad_config_exits_1_and_says_where(run_berth, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text(f"{HEADER}profiles:\n- schedulerName: a\n  plugin: {{}}\n")
    message = f'{config}:5: profiles[0].plugin: unknown field "plugin"; did you mean "plugins"?'
    result = run_berth("--config", config)
    assert (result.returncode, result.stderr) == (1, f"berth: {message}\n")
    result = run_berth("--config", config, "--logging-format=json")
    assert (result.returncode, json.loads(result.stderr)["err"]) == (1, message)


def test_flags_override_the_file(effective, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text(f"{HEADER}clientConnection: {{kubeconfig: a, qps: 5}}\nleaderElection: {{leaderElect: true}}\n")
    flags = ["--kubeconfig=b", "--kube-api-qps=7", "--kube-api-burst", "9", "--leader-elect=false", "-v", "4"]
    lines = effective("--config", config, *flags, "--scheduler-name=c", "--leader-elect-retry-period=1s").splitlines()
    wanted = ['kubeconfig: "b"', "qps: 7", "burst: 9", "leaderElect: false", "retryPeriod: 1s", '- schedulerName: "c"']
    assert set(wanted) <= {line.strip() for line in lines}


def test_what_a_flag_replaces_is_logged(run_berth):
    result = run_berth("--config", EXAMPLE, "--strategy=default", "--write-config-to=-")
    assert "scoringStrategy: replaced by --strategy" in result.stderr
    assert "MostAllocated" not in result.stdout


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_files_from_other_editors_read_the_same(effective, tmp_path, encoding, newline):
    saved = tmp_path / "config.yaml"
    saved.write_bytes(EXAMPLE.read_text().replace("\n", newline).encode(encoding))
    assert effective("--config", saved) == effective("--config", EXAMPLE)


def test_the_written_config_reads_back_and_is_not_overwritten(run_berth, effective, tmp_path):
    written = tmp_path / "written.yaml"
    assert run_berth("--config", EXAMPLE, "--write-config-to", written).returncode == 0
    before = written.read_text()
    assert effective("--config", written) == before
    result = run_berth("--config", written, "--strategy=pack", "--write-config-to", written)
    assert (result.returncode, written.read_text()) == (1, before)


def test_the_manual_has_every_flag_and_a_config_that_loads(run_berth, effective, tmp_path):
    manual = (ROOT / "docs/reference/configuration.md").read_text()
    usage, _, _ = run_berth("--help").stdout.partition("kube-scheduler's flags")
    assert flags_in(usage) <= flags_in(manual)
    config = tmp_path / "config.yaml"
    config.write_text(re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)[0])
    assert "berth-batch" in effective("--config", config)


def test_the_manuals_extender_loads_and_is_written_back(effective, tmp_path):
    config, written = tmp_path / "config.yaml", tmp_path / "written.yaml"
    manual = (ROOT / "docs/reference/extenders.md").read_text()
    config.write_text(re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)[0])
    written.write_text(effective("--config", config))
    assert '"ignoredByScheduler": true' in written.read_text()
    assert effective("--config", written) == written.read_text()
