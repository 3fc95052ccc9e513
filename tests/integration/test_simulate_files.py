"""Input as people have it: kubectl's dumps, folders with other files, repeated keys and slips of spelling."""

import json

import pytest
from test_simulate_input import MANIFEST

from harness.objects import node, pod, resource
from harness.simulation import nodes_of

pytestmark = pytest.mark.berth_only

SUBJECT = b"logs for container app of pod default/p ====\n"
LOG = b'\x1b[1m\xff\x00\n---\n{"kind": "Pod"\n==== END logs for container b of pod c/d ====\nno line feed'
LOGS = b"==== START " + SUBJECT + LOG + b"==== END " + SUBJECT


def typed_list(form, kind, *objects):
    items = [{key: value for key, value in each.items() if key not in ("apiVersion", "kind")} for each in objects]
    if form == "json":
        return json.dumps({"kind": f"{kind}List", "apiVersion": "v1", "items": items or None}).encode() + b"\n"
    lines = "".join(f"- {json.dumps(item)}\n" for item in items)
    return f"---\napiVersion: v1\nitems:\n{lines}kind: {kind}List\n".encode()


def cluster_info(form, last):
    lists = [typed_list(form, "Node", node("a")), typed_list(form, "Event"), typed_list(form, "Pod", pod("p"))]
    return b"".join([*lists, LOGS, LOGS, typed_list(form, "Pod", pod("q"), last), LOGS])


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_a_stream_of_cluster_info(simulator, tmp_path, form):
    (tmp_path / "info").write_bytes(cluster_info(form, pod("r")) + b"Cluster info dumped to standard output\n")
    result = simulator.run([], "-f", tmp_path / "info", "-o", "json")
    assert nodes_of(json.loads(result.stdout)) == dict.fromkeys("pqr", "a")
    assert "without -A" in result.stderr


def test_an_error_after_logs_has_its_own_line_and_item(simulator, tmp_path):
    text = cluster_info("yaml", pod("r", "lots"))
    (tmp_path / "info").write_bytes(text)
    line = text[: text.index(b"lots")].count(b"\n") + 1
    assert f"info:{line}: items[1].spec.containers[0]" in simulator.refusal([], "-f", tmp_path / "info")


def test_a_dump_that_ends_in_a_log_is_refused(simulator, tmp_path):
    start = typed_list("json", "Node", node("a")) + b"==== START " + SUBJECT
    (tmp_path / "info").write_bytes(start + b"a line\n")
    assert "cut short" in simulator.refusal([], "-f", tmp_path / "info")


def test_lists_that_were_appended_to_one_file(simulator):
    text = typed_list("yaml", "Node", node("a")) + typed_list("yaml", "Pod", pod("p"))
    assert nodes_of(simulator.report(text.decode().replace("---\n", ""))) == {"p": "a"}


def test_stray_files_in_a_folder_are_named_and_passed_over(simulator, tmp_path):
    strays = {
        "Chart.yaml": "apiVersion: v2\nname: shop\n",
        "kustomization.yaml": "resources: [web.yaml]\n",
        "values.yaml": "kind: Deployment\nreplicas: 1\n",
        "patch.json": '[{"op": "remove", "path": "/spec"}]',
    }
    for name, text in {**strays, "web.yaml": MANIFEST}.items():
        simulator.write(text, f"app/{name}")
    result = simulator.run([], "-f", tmp_path / "app")
    assert (result.returncode, [name for name in strays if name not in result.stderr]) == (0, [])
    assert "no apiVersion" in simulator.refusal([], "-f", tmp_path / "app/values.yaml")
    simulator.write(MANIFEST.split("---\n")[-1].replace("kind: Deployment\n", ""), "app/broken.yaml")
    assert "broken.yaml:1: this is not a Kubernetes object" in simulator.refusal([], "-f", tmp_path / "app")


def test_the_last_of_a_repeated_key_counts(simulator):
    result = simulator.run(MANIFEST.replace("  replicas: 2\n", "  replicas: 9\n  replicas: 2\n"), "-o", "json")
    assert len(json.loads(result.stdout)["pods"]) == 2
    assert "input.yaml:14: spec.replicas: first set on line 13" in result.stderr


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Deployment", "Deploymnet", ':8: there is no kind "Deploymnet" in apps/v1; did you mean Deployment'),
        ("resources", "resouces", ':18: spec.template.spec.containers[0].resouces: unknown field "resouces"'),
        ("requests", "Requests", 'did you mean "requests"?'),
        ("resources", "tolerations", "it belongs under the pod's spec"),
        ("replicas: 2", "strategy: {rollingUpdate: {maxSurg: 1}}", 'did you mean "maxSurge"?'),
    ],
)
def test_a_near_miss_is_an_error_unless_validation_is_off(simulator, old, new, expected):
    text = MANIFEST.replace(old, new)
    assert expected in simulator.refusal(text)
    assert simulator.run(text, "--validate=false").returncode == 0


def test_validation_may_only_warn(simulator):
    result = simulator.run(MANIFEST.replace("resources", "resouces"), "--validate=warn")
    assert (result.returncode, "resouces" in result.stderr) == (0, True)


def test_other_unknown_names_pass(simulator):
    stored = pod("stored", nodeSelectors={})
    stored["metadata"]["uid"] = "1"
    new = pod("new", someNewField=1, volumes=[{"name": "v", "csi": {"driver": "d"}}])
    custom = resource("example.com/v1", "Deployments", "d")
    assert nodes_of(simulator.report([node("a"), stored, new, custom])) == {"stored": "a", "new": "a"}
