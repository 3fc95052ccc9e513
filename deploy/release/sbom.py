#!/usr/bin/env python3
"""Prints the bill of materials of the image's file system in CycloneDX, from the packages that image-root noted."""

import argparse
import hashlib
import json
import shlex
from email import message_from_bytes
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode


def component(status: Path, system: dict[str, str]) -> dict[str, Any]:
    package = message_from_bytes(status.read_bytes())
    name, version = package["Package"], package["Version"]
    qualifiers = {"arch": package["Architecture"], "distro": f"{system['ID']}-{system['VERSION_ID']}"}
    if source := package["Source"]:  # "NAME" or "NAME (VERSION)". Security advisories name the source package.
        qualifiers["upstream"] = source.replace(" (", "@").removesuffix(")")
    purl = f"pkg:deb/{system['ID']}/{quote(name)}@{quote(version)}?{urlencode(qualifiers)}"
    return {"type": "library", "bom-ref": purl, "name": name, "version": version, "purl": purl}


def bill(root: Path, version: str) -> dict[str, Any]:
    system = dict(word.split("=", 1) for word in shlex.split((root / "etc/os-release").read_text(), comments=True))
    packages = [component(status, system) for status in sorted((root / "var/lib/dpkg/status.d").iterdir())]
    digest = hashlib.sha256((root / "usr/bin/berth").read_bytes()).hexdigest()
    berth = {"type": "application", "bom-ref": "berth", "name": "berth", "version": version}
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {"component": {**berth, "hashes": [{"alg": "SHA-256", "content": digest}]}},
        "components": [{"type": "operating-system", "name": system["ID"], "version": system["VERSION_ID"]}, *packages],
        "dependencies": [{"ref": "berth", "dependsOn": [package["bom-ref"] for package in packages]}],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("version")
    arguments = parser.parse_args()
    print(json.dumps(bill(arguments.root, arguments.version), indent=2))
