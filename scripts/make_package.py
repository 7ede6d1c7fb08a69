"""Makes a source archive of the last commit, and from that archive a Debian package, in dist/."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
DIST = CHECKOUT / "dist"
LOG = DIST / "build.log"


class Failure(Exception):
    pass


def output_of(*command: str | Path) -> str:
    ended = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    if ended.returncode != 0:
        raise Failure(f"{command[0]} failed: {(ended.stderr or ended.stdout).strip()}")
    return ended.stdout.strip()


def maintainer() -> tuple[str, str]:
    """The name and address of whoever builds the package, as far as they have given them."""

    def given(variable: str, setting: str) -> str:
        return os.environ.get(variable) or output_of("git", "config", "--default=", setting)

    return given("DEBFULLNAME", "user.name") or "pinshard", given("DEBEMAIL", "user.email")


def committed_version(scratch: Path) -> str:
    project = scratch / "meson.build"
    project.write_text(output_of("git", "show", "HEAD:meson.build"))
    return str(json.loads(output_of("meson", "introspect", "--projectinfo", project))["version"])


def make_archive(name: str) -> Path:
    """Git takes the times from the commit, so the same commit gives the same bytes."""
    archive = DIST / f"{name}.tar.gz"
    settings = ["-c", "tar.umask=022", "-c", "core.autocrlf=false"]
    output_of("git", *settings, "archive", f"--prefix={name}/", "--output", archive, "HEAD")
    return archive


def add_debian_folder(source: Path, version: str) -> None:
    debian = source / "debian"
    shutil.copytree(source / "packaging" / "debian", debian)
    name, address = maintainer()
    control = (debian / "control").read_text()
    (debian / "control").write_text(
        control.replace("@maintainer@", f"{name} <{address}>" if address else name)
    )
    commit, date = output_of("git", "log", "-1", "--format=%H%n%cD").splitlines()[-2:]
    (debian / "changelog").write_text(
        f"pinshard ({version}) unstable; urgency=medium\n\n"
        f"  * Built from commit {commit}.\n\n"
        f" -- {name} <{address}>  {date}\n"
    )


def build_package(source: Path) -> Path:
    print(f"Building the Debian package, with its log in {LOG.relative_to(CHECKOUT)}", flush=True)
    with LOG.open("w") as log:
        command = ["dpkg-buildpackage", "--build=binary", "--no-sign"]
        if subprocess.run(command, cwd=source, stdout=log, stderr=log).returncode != 0:
            ending = "\n".join(LOG.read_text(errors="replace").splitlines()[-20:])
            raise Failure(f"dpkg-buildpackage failed, and its log ends with:\n{ending}")
    (package,) = source.parent.glob("*.deb")
    return Path(shutil.copy(package, DIST))


def make_both() -> None:
    if not (CHECKOUT / ".git").exists():
        raise Failure("packages are made from a commit, and this folder is not a git checkout")
    if output_of("git", "status", "--porcelain"):
        print("package: leaving out the changes that are not committed", file=sys.stderr)
    DIST.mkdir(exist_ok=True)
    for older in DIST.glob("pinshard_*.deb"):  # So that this pattern names one package.
        older.unlink()
    with tempfile.TemporaryDirectory(prefix="pinshard-package-") as scratch:
        version = committed_version(Path(scratch))
        name = f"pinshard-{version}"
        archive = make_archive(name)
        print(f"Made {archive.relative_to(CHECKOUT)}")
        output_of("tar", "--extract", "--no-same-owner", "--file", archive, "--directory", scratch)
        source = Path(scratch) / name
        add_debian_folder(source, version)
        print(f"Made {build_package(source).relative_to(CHECKOUT)}")


def main() -> int:
    try:
        make_both()
    except (Failure, OSError) as failure:
        print(f"package: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
