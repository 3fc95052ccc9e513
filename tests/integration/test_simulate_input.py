"""What berth simulate reads and refuses, and what becomes of the text in it."""

import json
import subprocess
from html.parser import HTMLParser

import pytest

from harness.devices import gpus, resource_slice
from harness.objects import ZONE, node, pod, taint
from harness.simulation import nodes_of, workload

pytestmark = pytest.mark.berth_only

MANIFEST = """\
# Source: chart/templates/empty.yaml
---
apiVersion: v1
kind: Node
metadata: {name: a}
status: {capacity: {cpu: 2, memory: 1Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  template:
    spec:
      containers:
        - name: app
          resources:
            requests:
              cpu: 0.5
"""


def listed(*items, kind="List"):
    return {"apiVersion": "v1", "kind": kind, "items": list(items)}


def test_standard_input_with_a_namespace(berth_binary):
    saved = "\ufeff" + MANIFEST.replace("\n", "\r\n")
    command = [berth_binary, "simulate", "-f", "-", "-n", "shop", "-o", "json"]
    report = json.loads(subprocess.run(command, input=saved.encode(), capture_output=True, check=True).stdout)
    assert [(each["namespace"], each["node"]) for each in report["pods"]] == [("shop", "a")] * 2
    assert report["free"] == {**report["free"], "cpu": 1, "pods": 108}


def test_a_folder_is_read_with_those_below_it(simulator, tmp_path):
    simulator.write([node("a")], "all/nodes.JSON")
    simulator.write([pod("p")], "all/inner/pod.yml")
    simulator.write("{{", "all/NOTES.txt")
    assert nodes_of(simulator.report([], "-f", tmp_path / "all")) == {"p": "a"}


@pytest.mark.parametrize(
    "document",
    [
        listed(pod("p")),
        listed(listed(pod("p"))),
        listed({key: pod("p")[key] for key in ("metadata", "spec")}, kind="PodList"),
        [pod("p")],
    ],
    ids=["list", "nested", "typed", "array"],
)
def test_each_form_of_list(simulator, document):
    assert nodes_of(simulator.report([node("a"), document])) == {"p": "a"}


def test_the_size_limit_holds_for_each_item_and_not_the_list(simulator):
    def padded(name, mib):
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"a": "x" * (mib << 20)}}

    assert simulator.report([listed(node("a"), *(padded(name, 6) for name in "abc"))])["skipped"] == {"ConfigMap": 3}
    assert "limit of 16 MiB" in simulator.refusal([listed(padded("a", 17))])


@pytest.mark.parametrize(
    ("old", "new", "line", "expected"),
    [
        ("cpu: 0.5", "cpu: 1 core", 20, "requests.cpu"),
        ("cpu: 0.5", "cpu: -1", 20, "requests.cpu"),
        ("memory: 1Gi", "memory: 1GB", 6, "capacity.memory"),
        ("  name: web", "\tname: web", 11, "tab"),
        ("replicas: 2", "replicas: {{ .Values.count }}", 13, "template"),
        ("replicas: 2", "replicas: -1", 13, "spec.replicas"),
        ("replicas: 2", "replicas: 2000001", 13, "2000000"),
        ("kind: Deployment\n", "", 8, "no kind"),
        ("kind: Deployment", "kind: deployment", 8, "did you mean Deployment in apps/v1"),
        ("apps/v1", "extensions/v1beta1", 8, "did you mean Deployment in apps/v1"),
        pytest.param(MANIFEST, "kind:\xa0Pod\n", 1, "no-break space", id="pasted"),
        ("  name: web", "  nam: web", 8, "no metadata.name"),
        ("containers:", "container:", 8, "no spec.template.spec.containers"),
    ],
)
def test_an_error_names_the_file_and_line(simulator, old, new, line, expected):
    message = simulator.refusal(MANIFEST.replace(old, new))
    assert f"input.yaml:{line}: " in message
    assert expected in message


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
CROWD = [workload("Deployment", name, replicas=1500000) for name in "ab"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (LAUGHS, "limit of 1000000 values"),
        ("items: " + "[" * 100000, "limit of 100 levels"),
        (CROWD, "input.yaml:3: b takes the pods past the limit of 2000000"),
        ("# Nothing.\n", "no objects"),
        ("", "give files with -f"),
    ],
    ids=["aliases", "nesting", "replicas", "empty", "none"],
)
def test_input_past_a_limit_or_absent_is_refused(simulator, content, expected):
    assert expected in simulator.refusal(content)


def ten(**fields):
    return [{"name": f"c{i}", **fields} for i in range(10)]


FLEET = [node("n"), *(workload("DaemonSet", f"d{i}") for i in range(10))]
EPHEMERAL = pod("p", volumes=ten(ephemeral={"volumeClaimTemplate": {"spec": {}}}))
WITH_DEVICES = pod("p", resourceClaims=ten(resourceClaimTemplateName="t"))
LABELLED = pod("p", labels={f"label-{i}": "x" * 60 for i in range(100)})
OBJECTS = "takes the objects past the limit of 4000000"
EXPANSIONS = {
    "claim templates": (
        [workload("StatefulSet", "s", replicas=400000, volumeClaimTemplates=[{"metadata": each} for each in ten()])],
        [],
        f"input.yaml:1: s {OBJECTS}",
    ),
    "ephemeral volumes": ([workload("Job", "j", EPHEMERAL, parallelism=400000)], [], f"j {OBJECTS}"),
    "resource claims": ([workload("Deployment", "d", WITH_DEVICES, replicas=400000)], [], f"d {OBJECTS}"),
    "large template": ([workload("StatefulSet", "s", LABELLED, replicas=1000000)], [], "limit of 4096 MiB"),
    "daemon pods after replicas": (
        [*FLEET, workload("Deployment", "a", replicas=1999995)],
        [],
        "DaemonSet default/d5 takes the pods past the limit of 2000000",
    ),
    "daemon pods of added nodes": (
        [*FLEET, workload("Deployment", "a", replicas=1999000)],
        ["--add-nodes=n=999"],
        "DaemonSet default/d1 takes the pods past the limit of 2000000",
    ),
    "claims of daemon pods": (
        [node("n"), *(workload("DaemonSet", f"d{i}", WITH_DEVICES) for i in range(100))],
        ["--add-nodes=n=4000"],
        OBJECTS,
    ),
    "slices of added nodes": (
        [node("n"), *(resource_slice(f"s{i}", gpus(1), on="n") for i in range(50))],
        ["--add-nodes=n=90000"],
        f"--add-nodes n=90000: it {OBJECTS}",
    ),
}


@pytest.mark.parametrize(("content", "flags", "expected"), EXPANSIONS.values(), ids=EXPANSIONS)
def test_what_would_expand_past_a_limit_is_refused(simulator, content, flags, expected):
    assert expected in simulator.refusal(content, *flags)


HOSTILE = "\"'><script>&amp;%s\\\x1b[2J\x9b\nforged"
TAINTED = node("tainted", taints=[taint(HOSTILE)])
NAMED = [
    node(HOSTILE, labels={ZONE: HOSTILE}, extra={f"a/{HOSTILE}": "1"}),
    TAINTED,
    pod(HOSTILE, "1", extra={f"a/{HOSTILE}": "1"}, priorityClassName=HOSTILE),
    pod(f"big{HOSTILE}", "9"),
    {"apiVersion": "v1", "kind": HOSTILE},
]


def test_names_cannot_command_a_terminal(simulator):
    result = simulator.run(NAMED)
    assert "<script>" in result.stdout
    assert "<script>" in result.stderr
    for text in (result.stdout, result.stderr, simulator.refusal([pod("p", extra={HOSTILE: HOSTILE})])):
        assert not any(part in text for part in ("\x1b", "\x9b", "\nforged")), text


def test_names_survive_json(simulator):
    assert nodes_of(simulator.report(NAMED)) == {HOSTILE: HOSTILE, f"big{HOSTILE}": None}


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def tiles(self):
        return {attributes["title"]: attributes["style"] for tag, attributes in self.elements if tag == "i"}


def test_names_stay_text_in_a_page_that_loads_nothing(simulator):
    page = Page(simulator.run(NAMED, "-o", "html", "--compare=default,pack").stdout)
    assert [tag for tag, _ in page.elements if tag in ("script", "section")] == ["section"] * 2
    assert not any({"src", "href"} & set(attributes) for _, attributes in page.elements)
    assert f"default/big{HOSTILE}: 0/2 nodes" in page.text
    assert [style for title, style in page.tiles().items() if title.startswith(HOSTILE)] == ["--c:25%;--m:0%"]


def test_an_overfull_node_is_drawn_full(simulator):
    page = Page(simulator.run([node("a", "500m"), pod("p", "1", "32Gi", nodeName="a")], "-o", "html").stdout)
    assert list(page.tiles().values()) == ["--c:100%;--m:100%"]
