"""Tar files and container images, made in memory."""

import hashlib
import io
import json
import tarfile
from collections.abc import Mapping

from controlplane import Object

Content = bytes | str | Object

OCI = "application/vnd.oci.image"
# Like the real pause, it exits on SIGTERM, and at once on -v.
PAUSE = '#!/bin/sh\n[ "$1" = -v ] && exit 0\ntrap "exit 0" TERM INT\nwhile :; do sleep 86400 & wait; done\n'


def _encode(content: Content) -> bytes:
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()


def tar(files: Mapping[str, Content], links: Mapping[str, str] | None = None) -> bytes:
    """Objects are written as JSON, and every file is executable."""
    with io.BytesIO() as buffer:
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for path, content in files.items():
                data, entry = _encode(content), tarfile.TarInfo(path)
                entry.size, entry.mode = len(data), 0o755
                archive.addfile(entry, io.BytesIO(data))
            for path, target in (links or {}).items():
                entry = tarfile.TarInfo(path)
                entry.type, entry.linkname = tarfile.SYMTYPE, target
                archive.addfile(entry)
        return buffer.getvalue()


def pause_image(name: str, busybox: bytes) -> bytes:
    """An OCI archive that stands in for the pause image, since a guest can pull nothing."""
    blobs: dict[str, Content] = {}

    def blob(kind: str, content: Content) -> Object:
        data = _encode(content)
        digest = hashlib.sha256(data).hexdigest()
        blobs[f"blobs/sha256/{digest}"] = data
        return {"mediaType": f"{OCI}.{kind}", "digest": f"sha256:{digest}", "size": len(data)}

    layer = blob("layer.v1.tar", tar({"bin/busybox": busybox, "pause": PAUSE}, {"bin/sh": "busybox"}))
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Env": ["PATH=/bin"], "Entrypoint": ["/pause"], "User": "65535:65535"},
        "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]},
    }
    contents = {"schemaVersion": 2, "config": blob("config.v1+json", config), "layers": [layer]}
    manifest = {**blob("manifest.v1+json", contents), "annotations": {"io.containerd.image.name": name}}
    index = {"schemaVersion": 2, "manifests": [manifest]}
    return tar({"oci-layout": {"imageLayoutVersion": "1.0.0"}, "index.json": index, **blobs})
