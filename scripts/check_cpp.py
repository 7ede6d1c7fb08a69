"""Runs clang-tidy on every source file, and compiles every public header alone.

A pass is remembered in the user's cache folder under a digest of the command, the tool and every
file that the compiler reads, so only what has changed is checked again, in any clone.

clang-tidy spends most of its time in the headers that all files share, so it gets several source
files as one. It then misses the compiler's warnings of unused definitions, which fail the build.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

COMPILER = "clang++-19"
TIDY = "clang-tidy-19"
LAYERS = ("reactor", "sched", "net")
HIDDEN_LIBRARIES = (
    "liburing",
    "hwloc",
    "/CLI/",
    "/boost/",
    "/openssl/",
    "/dpdk/",
    "hiredis",
    "/ares",
)
BATCH_SIZE = 8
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


def hidden_library_in(check: Check, inputs: list[str]) -> str:
    for name in inputs if check.is_header else ():
        if name.startswith("/") and any(library in name for library in HIDDEN_LIBRARIES):
            return f"{check.file}: a public header must not include {name}\n"
    return ""


def record_of(check: Check, inputs: list[str], shared_key: str) -> Path:
    parts = [shared_key, *check.command(), *(digest_of(check.folder / name) for name in inputs)]
    return PASSES / hashlib.sha256("\0".join(parts).encode()).hexdigest()


def batches(checks: list[Check]) -> list[list[Check]]:
    """Source files of one folder and one program, a few at a time. Headers go alone."""
    alike = defaultdict(list)
    for check in checks:
        alike[check if check.is_header else (Path(check.file).parent, check.flags)].append(check)
    return [
        group[start : start + BATCH_SIZE]
        for group in alike.values()
        for start in range(0, len(group), BATCH_SIZE)
    ]


def pass_together(batch: list[Check]) -> bool:
    first = batch[0]
    sources = [(check.folder / check.file).resolve() for check in batch]
    text = "".join(
        f'#include "{each}" // NOLINT(bugprone-suspicious-include)\n' for each in sources
    )
    # The folder decides which .clang-tidy applies. The analyzer looks into included source files
    # only from a file with this name.
    with tempfile.NamedTemporaryFile("w", dir=sources[0].parent, prefix="UnifiedSource") as joined:
        joined.write(text)
        joined.flush()
        whole = Check(first.folder, joined.name, ("-xc++", *first.flags), is_header=False)
        return run(first.folder, whole.command()).returncode == 0


def complaints_of(batch: list[Check]) -> dict[Check, str]:
    """A batch also fails if two of its files use one private name, so halves get another try."""
    if len(batch) == 1:
        outcome = run(batch[0].folder, batch[0].command())
        words = outcome.stdout + outcome.stderr or f"{batch[0].file}: the check crashed\n"
        return {batch[0]: words if outcome.returncode != 0 else ""}
    if pass_together(batch):
        return dict.fromkeys(batch, "")
    return complaints_of(batch[: len(batch) // 2]) | complaints_of(batch[len(batch) // 2 :])


def main(build: str) -> int:
    PASSES.mkdir(parents=True, exist_ok=True)
    checks = header_checks() + source_checks(Path(build))
    shared_key = settings()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as workers:
        inputs = dict(zip(checks, workers.map(Check.inputs, checks)))
        records = {check: record_of(check, inputs[check], shared_key) for check in checks}
        due = [check for check in checks if not (inputs[check] and records[check].exists())]
        failures = 0
        for outcomes in workers.map(complaints_of, batches(due)):
            for check, found in outcomes.items():
                if complaint := found or hidden_library_in(check, inputs[check]):
                    print(complaint, end="", flush=True)
                    failures += 1
                else:
                    records[check].touch()
    print(f"C++ checks: {len(checks) - failures} of {len(checks)} files are clean")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
