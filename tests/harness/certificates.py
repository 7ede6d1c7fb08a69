"""Makes certificates with the openssl program."""

import ipaddress
import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Identity:
    certificate: Path
    key: Path

    @property
    def flags(self):
        return ["--tls-cert", self.certificate, "--tls-key", self.key]


def _make(folder, label, *arguments):
    made = Identity(folder / f"{label}.crt", folder / f"{label}.key")
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", made.key]
    command = ["openssl", "req", "-x509", *key, "-out", made.certificate, "-subj", f"/CN={label}"]
    subprocess.run([*command, *arguments], check=True, capture_output=True, timeout=60)
    return made


def _alternative_name(host):
    try:
        return f"IP:{ipaddress.ip_address(host)}"
    except ValueError:
        return f"DNS:{host}"


class Authority:
    def __init__(self, folder, label="authority"):
        self._folder = folder
        self._own = _make(folder, label)
        self.certificate = self._own.certificate

    def issue(self, label="server", hosts=("localhost", "127.0.0.1")):
        names = ",".join(map(_alternative_name, hosts))
        signer = ["-CA", self._own.certificate, "-CAkey", self._own.key]
        extensions = ["-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE"]
        return _make(self._folder, label, *signer, *extensions)

    def client_context(self):
        return ssl.create_default_context(cafile=self.certificate)
