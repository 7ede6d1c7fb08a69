"""Runs clang-tidy on every source file, and compiles every public header alone.

A pass is remembered in the user's cache folder under a digest of the command, the tool and every
file that the compiler reads, so only what has changed is checked again, in any clone.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

COMPILER = "clang++-19"
TIDY = "clang-tidy-19"
LAYERS = ("reactor", "sched", "net")
HIDDEN_LIBRARIES = ("liburing", "hwloc", "/CLI/", "/boost/", "/openssl/", "/dpdk/", "hiredis")
PASSES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pinshard" / "lint"


@dataclass(frozen=True)
class Check:
    folder: Path
    file: str
    flags: tuple[str, ...]
    is_header: bool

    def command(self) -> list[str]:
        if self.is_header:
            return [COMPILER, "-fsyntax-only", *self.flags, self.file]
        return [TIDY, "--quiet", self.file, "--", *self.flags]

    def inputs(self) -> list[str]:
        rule = run(self.folder, [COMPILER, "-M", *self.flags, self.file]).stdout
        return shlex.split(rule.replace("\\\n", " "))[1:]


def run(folder: Path, command: list[str]) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def source_checks(build: Path) -> list[Check]:
    checks = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags = [word for word in words if word.startswith(("-I", "-isystem", "-D", "-std", "-W"))]
        generated = (build / entry["file"]).resolve().is_relative_to(build.resolve())
        if not generated:
            checks[entry["file"]] = Check(build, entry["file"], tuple(flags), is_header=False)
    return list(checks.values())


def header_checks() -> list[Check]:
    """A header is given its own layer and those below, so an upward include fails."""
    checks = []
    flags: tuple[str, ...] = ("-xc++-header", "-std=c++23", "-Wall", "-Wextra", "-Werror")
    for layer in LAYERS:
        flags += (f"-I{layer}/include",)
        for header in sorted(Path(layer, "include").rglob("*.hpp")):
            checks.append(Check(Path(), str(header), flags, is_header=True))
    return checks


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def settings() -> str:
    files = run(Path(), ["git", "ls-files", "-co", "--exclude-standard", "*.clang-tidy"]).stdout
    version = run(Path(), [TIDY, "--version"]).stdout
    return version + "".join(name + digest_of(Path(name)) for name in sorted(files.split()))


def complaint_of(check: Check, shared_key: str) -> str:
    inputs = check.inputs()
    if check.is_header:
        for name in inputs:
            if name.startswith("/") and any(library in name for library in HIDDEN_LIBRARIES):
                return f"{check.file}: a public header must not include {name}\n"
    parts = [shared_key, *check.command(), *(digest_of(check.folder / name) for name in inputs)]
    record = PASSES / hashlib.sha256("\0".join(parts).encode()).hexdigest()
    if inputs and record.exists():
        return ""
    outcome = run(check.folder, check.command())
    if outcome.returncode != 0:
        return outcome.stdout + outcome.stderr or f"{check.file}: the check crashed\n"
    record.touch()
    return ""


def main(build: str) -> int:
    PASSES.mkdir(parents=True, exist_ok=True)
    checks = header_checks() + source_checks(Path(build))
    check_one = functools.partial(complaint_of, shared_key=settings())
    failures = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as workers:
        for complaint in filter(None, workers.map(check_one, checks)):
            print(complaint, end="", flush=True)
            failures += 1
    print(f"C++ checks: {len(checks) - failures} of {len(checks)} files are clean")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
