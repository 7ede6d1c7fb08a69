"""Makes certificates with the openssl program."""

import ipaddress
import ssl
import subprocess
import time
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

    def issue_briefly(self, label, seconds):
        """Only `openssl ca` can end a certificate within a day."""
        unsigned = _make(self._folder, label)
        (self._folder / "index").touch()
        (self._folder / "ca.cnf").write_text(
            "[ca]\ndatabase=index\nserial=serial\npolicy=any\n[any]\nCN=supplied\n"
        )
        end = time.strftime("%Y%m%d%H%M%SZ", time.gmtime(time.time() + seconds))
        command = "openssl ca -batch -config ca.cnf -name ca -md sha256 -outdir . -rand_serial"
        signer = ["-cert", self._own.certificate, "-keyfile", self._own.key, "-enddate", end]
        command = [*command.split(), *signer, "-ss_cert", unsigned.certificate, "-notext"]
        signed = subprocess.run(command, cwd=self._folder, check=True, capture_output=True)
        unsigned.certificate.write_bytes(signed.stdout)
        return unsigned

    def client_context(self):
        return ssl.create_default_context(cafile=self.certificate)
