"""Short-lived certificate authorities, made with the openssl command."""

import secrets
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .errors import LaunchError


class KeyPair(NamedTuple):
    certificate: Path
    key: Path


def _openssl(*args: str | Path) -> None:
    result = subprocess.run(["openssl", *args], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise LaunchError(f"openssl {args[0]}: {result.stderr}")


def generate_key(path: Path) -> Path:
    _openssl("ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", path)
    return path


class Authority:
    """A self-signed CA whose files live in `folder`."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder = folder
        extensions = ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign"]
        self.certificate, self._key = self._create(f"/CN={name}", extensions, None)

    def issue_client(self, user: str, groups: Sequence[str] = ()) -> KeyPair:
        subject = "".join(f"/O={group}" for group in groups) + f"/CN={user}"
        return self._create(subject, ["extendedKeyUsage=clientAuth"], KeyPair(self.certificate, self._key))

    def issue_server(self, *names: str) -> KeyPair:
        """`names` are subject alternative names, such as IP:127.0.0.1 or DNS:localhost."""
        extensions = ["extendedKeyUsage=serverAuth", f"subjectAltName={','.join(names)}"]
        return self._create("/CN=server", extensions, KeyPair(self.certificate, self._key))

    def _create(self, subject: str, extensions: Sequence[str], signer: KeyPair | None) -> KeyPair:
        stem = self._folder / f"x509-{secrets.token_hex(4)}"
        pair = KeyPair(stem.with_suffix(".crt"), generate_key(stem.with_suffix(".key")))
        request, extension_file = stem.with_suffix(".csr"), stem.with_suffix(".ext")
        extension_file.write_text("\n".join([*extensions, "subjectKeyIdentifier=hash", "authorityKeyIdentifier=keyid"]))
        signing = ["-CA", signer.certificate, "-CAkey", signer.key] if signer else ["-signkey", pair.key]
        validity = ["-days", "30", "-set_serial", str(secrets.randbits(63))]
        _openssl("req", "-new", "-key", pair.key, "-subj", subject, "-out", request)
        _openssl(
            "x509", "-req", "-in", request, "-extfile", extension_file, "-out", pair.certificate,
            *validity, *map(str, signing),
        )  # fmt: skip
        return pair
