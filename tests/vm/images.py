"""Builds Berth's images with tests/image/build, and keeps them as archives that containerd can import."""

import hashlib
import json
import os
import subprocess
from pathlib import Path

from controlplane import LaunchError, locked_cache
from e2e.release import image_of

# The Dockerfile, and all that .dockerignore lets through.
INPUTS = ("Dockerfile", "CMakeLists.txt", "src", "deploy/install-dependencies", "deploy/package")


def _digest(source: Path) -> str:
    digest = hashlib.sha256(image_of(source).encode())
    for path in sorted(path for name in INPUTS for path in (source / name, *(source / name).rglob("*"))):
        if path.is_file():
            digest.update(bytes(path.relative_to(source)) + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:16]


def _build(source: Path, archive: Path) -> None:
    """In a store of its own, since every tests/image/build gives its image the same name."""
    with locked_cache("vm-containers") as store:
        store.mkdir(exist_ok=True)
        settings = store / "storage.conf"
        folders = "".join(f"{key} = {json.dumps(str(store / key))}\n" for key in ("graphroot", "runroot"))
        settings.write_text(f'[storage]\ndriver = "vfs"\n{folders}')
        environment = {**os.environ, "CONTAINERS_STORAGE_CONF": str(settings), "STORAGE_DRIVER": "vfs"}
        log, staged = store / "build.log", store / "image.tar"
        staged.unlink(missing_ok=True)
        print(f"Building the image {image_of(source)}, with its log in {log}", flush=True)
        with log.open("w") as errors:

            def run(*argv: str | Path) -> str:
                return subprocess.check_output(argv, stderr=errors, env=environment, text=True).strip()

            try:
                built = run(source / "tests/image/build")
                run("buildah", "push", built, f"docker-archive:{staged}:{image_of(source)}")
                run("buildah", "rmi", built)
            except subprocess.CalledProcessError as error:
                raise LaunchError(f"cannot build the image of {source}:\n{log.read_text()[-2000:]}") from error
        staged.replace(archive)


def _cached(source: Path, name: str, key: str) -> Path:
    with locked_cache(f"vm-image-{name}") as folder:
        archive = folder / f"{key}.tar"
        if not archive.exists():
            folder.mkdir(exist_ok=True)
            for outdated in folder.iterdir():
                outdated.unlink()
            _build(source, archive)
        return archive


def current_image(checkout: Path) -> Path:
    """Built again whenever a file that goes into it has changed."""
    return _cached(checkout, "current", _digest(checkout))


def previous_image(source: Path) -> Path:
    """Built once for each commit, which the folder's name holds."""
    return _cached(source, "previous", source.name)
