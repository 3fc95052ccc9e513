"""The parts of deploy/release that need no image. tests/release checks a whole release."""

import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
VERSIONED = ("CMakeLists.txt", "Dockerfile", "deploy/berth.yaml", "deploy/chart/Chart.yaml")


def run(*command, **environment):
    return subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True, check=False)


def output(*command, **environment):
    result = run(*command, **environment)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def version(usr):
    return output(usr / "bin/berth", "--version").split()[1]


@pytest.fixture(scope="module")
def image_root(usr, tmp_path_factory):
    root = tmp_path_factory.mktemp("image")
    output(ROOT / "deploy/package/image-root", usr / "bin/berth", "/", root)
    return root


def test_only_the_tag_of_the_binarys_version_is_taken(version):
    assert output(ROOT / "deploy/release/version", f"v{version}") == f"{version}\n"
    for tag in (version, f"v{version}-rc.1", "v0.0.1", ""):
        result = run(ROOT / "deploy/release/version", tag)
        assert (result.returncode, result.stdout) == (1, "")
        assert f'the tag is "{tag}"' in result.stderr


@pytest.mark.parametrize("stale", VERSIONED[1:])
def test_a_file_with_another_version_is_named(version, stale, tmp_path):
    for name in (*VERSIONED, "deploy/release/version"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / stale).write_text((ROOT / stale).read_text().replace(version, "0.0.1"))
    result = run(tmp_path / "deploy/release/version")
    assert result.returncode == 1
    assert stale in result.stderr


@pytest.mark.parametrize(
    ("destination", "url", "message"),
    [
        ("owner", "https://example.com/o/r", "is not REGISTRY/OWNER"),
        ("example.com/a|b", "https://example.com/o/r", "is not REGISTRY/OWNER"),
        ("example.com/o", 'https://example.com/"', "is not the URL"),
        ("example.com/Owner", "https://example.com/o/r", "is not empty"),
    ],
)
def test_a_build_refuses_bad_arguments(version, destination, url, message, tmp_path):
    (tmp_path / "mine").touch()
    result = run(ROOT / "deploy/release/build", f"v{version}", destination, url, tmp_path)
    assert result.returncode == 1
    assert message in result.stderr


def test_the_archive_uses_no_library_of_the_machine(image_root, version, tmp_path):
    archive, folder, link = tmp_path / "archive.tar.gz", tmp_path / "with a space", tmp_path / "kubectl-berth"
    output(ROOT / "deploy/release/archive", image_root, archive)
    with tarfile.open(archive) as members:
        assert all(member.isfile() or member.isdir() for member in members)  # krew unpacks nothing else.
    folder.mkdir()
    output("tar", "-xf", archive, "-C", folder)
    link.symlink_to(folder / "kubectl-berth")  # As krew installs it.
    result = run(link, "--version", LD_DEBUG="libs")
    assert result.stdout == f"berth {version}\n"
    _, loading = result.stderr.split("transferring control: readlink")[-1].split(str(folder), 1)
    loaded = re.findall(r"calling init: (.*)", loading)
    assert {Path(library).parent for library in loaded} == {folder / "lib"}


def test_the_bill_of_materials_has_the_package_of_each_library(image_root, version):
    bill = json.loads(output(ROOT / "deploy/release/sbom.py", image_root, version))
    listed = {each["name"]: each["version"] for each in bill["components"] if each["type"] == "library"}
    files = {Path(path).name for path in output("dpkg-query", "--listfiles", *listed).splitlines()}
    assert {library.name for library in image_root.glob("usr/lib/*/*")} <= files
    assert listed["libc6"] == output("dpkg-query", "--show", "--showformat=${Version}\n", "libc6").split()[0]
    assert all((image_root / "usr/share/doc" / name / "copyright").is_file() for name in listed)
